//! The editor of definitions. Whatever goes wrong, its answer holds the text that was typed.

use std::{collections::HashSet, sync::Arc};

use axum::{
    Form,
    extract::{Path, Query, State},
    http::StatusCode,
    response::{Html, IntoResponse, Redirect, Response},
};
use maud::{Markup, html};
use protocol::CreateStateMachine;
use serde::Deserialize;

use super::{
    Tab,
    faults::{self, Fault},
    frame, read, refusal, require_operator, typed,
};
use crate::{
    api::{Api, Serve, checks},
    pages::{
        PageError, Visitor, address,
        layout::{self, Section},
        widgets::{self, Tone},
    },
    service::MachineHead,
    store::DefinitionId,
};

const NEW: &str = "/new-machine";
/// Numbers beyond the last line, for text that is added without the script.
const SPARE_LINES: usize = 200;
const EXAMPLE: &str = r#"{
  "StartAt": "Load",
  "States": {
    "Load": {
      "Type": "Task",
      "Resource": "Production-SQLBulkInsert",
      "Parameters": {
        "Source": { "ConnectionName": "source", "TableName": "orders" },
        "Destination": { "ConnectionName": "target", "TableName": "orders" }
      },
      "End": true
    }
  }
}
"#;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Draft {
    /// Of a new machine.
    name: String,
    definition: String,
    /// The one that the editor was opened on.
    revision: DefinitionId,
    /// Somebody else's revision, which the author has seen and chosen to replace.
    replace: Option<DefinitionId>,
    /// Given to validate without saving.
    check: Option<String>,
}

/// What became of a draft that is shown again.
#[derive(Default)]
struct Verdict {
    status: StatusCode,
    notice: Markup,
    faults: Vec<Fault>,
    /// The revision that somebody else has saved.
    rival: Option<DefinitionId>,
}

impl Verdict {
    /// `None` if the draft is to be saved.
    async fn of_text(draft: &Draft) -> Option<Self> {
        let text = draft.definition.clone();
        // Without a list of faults, saving still checks the text.
        let faults = tokio::task::spawn_blocking(move || faults::find(&text)).await.ok()?;
        if faults.is_empty() {
            let valid = html! { "The definition is valid. It is not saved yet." };
            let notice = widgets::notice(Tone::Good, valid);
            return draft.check.is_some().then(|| Self { notice, ..Self::default() });
        }
        let list = html! {
            strong { "The definition is not valid, and nothing was saved." }
            ul {
                @for Fault { line, place, message } in &faults {
                    li {
                        a href={ "#line-" (line) } data-line=(line) { "Line " (line) } ": " (message)
                        @if !place.is_empty() { " " code.muted { (place) } }
                    }
                }
            }
        };
        let notice = widgets::notice(Tone::Bad, list);
        Some(Self { status: StatusCode::BAD_REQUEST, notice, faults, rival: None })
    }

    fn of_error(error: &PageError) -> Self {
        Self { status: error.status, notice: refusal(error), ..Self::default() }
    }

    fn of_conflict(revision: DefinitionId, theirs: &str, mine: &str) -> Self {
        let mine: HashSet<_> = mine.lines().map(str::trim).collect();
        let explanation = html! {
            strong { "Somebody else has changed this definition since you opened it." }
            p { "Nothing was saved, and your text is below. Work their change into it, then replace their version." }
            details open {
                summary { "Their version, with the lines marked that yours lacks" }
                pre.json tabindex="0" {
                    @for line in readable(theirs).lines() {
                        @if mine.contains(line.trim()) { (line) } @else { mark.warning { (line) } }
                        "\n"
                    }
                }
            }
        };
        let notice = widgets::notice(Tone::Bad, explanation);
        Self { status: StatusCode::CONFLICT, notice, faults: Vec::new(), rival: Some(revision) }
    }
}

#[derive(Deserialize)]
pub(super) struct Template {
    /// The machine to copy.
    like: Option<String>,
}

pub(super) async fn blank(
    State(api): State<Arc<Api>>,
    visitor: Visitor,
    Query(template): Query<Template>,
) -> Result<Html<String>, PageError> {
    require_operator(&visitor)?;
    let definition = match template.like {
        Some(machine) => stored(&api, &machine).await?.1,
        None => EXAMPLE.to_owned(),
    };
    Ok(new_page(&visitor, &Draft { definition, ..Draft::default() }, &Verdict::default()))
}

pub(super) async fn create(
    State(api): State<Arc<Api>>,
    visitor: Visitor,
    Form(mut draft): Form<Draft>,
) -> Response {
    draft.definition = typed(&draft.definition);
    let verdict = match Verdict::of_text(&draft).await {
        Some(verdict) => verdict,
        None => {
            let (name, definition) = (draft.name.trim(), draft.definition.clone());
            let create = CreateStateMachine { name: name.into(), definition, ..Default::default() };
            match create.serve(&api).await {
                Ok(_) => return saved(name, "created"),
                Err(error) => Verdict::of_error(&error.into()),
            }
        }
    };
    (verdict.status, new_page(&visitor, &draft, &verdict)).into_response()
}

pub(super) async fn open(
    State(api): State<Arc<Api>>,
    visitor: Visitor,
    Path(machine): Path<String>,
) -> Result<Html<String>, PageError> {
    let (head, mut definition) = stored(&api, &machine).await?;
    visitor.veil(&mut definition);
    let draft = Draft { definition, revision: head.machine.definition, ..Draft::default() };
    Ok(machine_page(&visitor, &head, &draft, &Verdict::default()))
}

pub(super) async fn save(
    State(api): State<Arc<Api>>,
    visitor: Visitor,
    Path(machine): Path<String>,
    Form(mut draft): Form<Draft>,
) -> Response {
    draft.definition = typed(&draft.definition);
    let verdict = match Verdict::of_text(&draft).await {
        Some(verdict) => verdict,
        None => match update(&api, &machine, &draft).await {
            Ok(None) => return saved(&machine, "saved"),
            Ok(Some((revision, theirs))) => {
                Verdict::of_conflict(revision, &theirs, &draft.definition)
            }
            Err(error) => Verdict::of_error(&error),
        },
    };
    match super::head(&api, &machine).await {
        Ok(head) => {
            (verdict.status, machine_page(&visitor, &head, &draft, &verdict)).into_response()
        }
        // The machine may be gone, and the text can then make a new one.
        Err(error) => {
            let draft = Draft { name: machine, ..draft };
            (error.status, new_page(&visitor, &draft, &Verdict::of_error(&error))).into_response()
        }
    }
}

/// Saves the draft, or gives the revision and the text that somebody else has saved meanwhile.
async fn update(
    api: &Api,
    machine: &str,
    draft: &Draft,
) -> Result<Option<(DefinitionId, String)>, PageError> {
    checks::definition(&draft.definition)?;
    let (machine, text) = (machine.to_owned(), draft.definition.clone());
    let seen = draft.replace.unwrap_or(draft.revision);
    let updating = api.engine.call(move |service| {
        let revision = service.machine_head(&machine)?.machine.definition;
        let current = service.store.definition(revision)?;
        if revision != seen && current != text {
            return Ok(Some((revision, current)));
        }
        service.update_machine(&machine, Some(&text), None).map(|_| None)
    });
    Ok(updating.await?)
}

fn saved(machine: &str, done: &str) -> Response {
    Redirect::to(&address::with_query(&address::machine(machine), &[("done", done)]))
        .into_response()
}

/// What a machine's page says after [`saved`]. The script then forgets its copy of the draft.
pub(super) fn confirmation(machine: &str, done: &str) -> Markup {
    let (editor, words) = match done {
        "created" => (NEW.to_owned(), "The state machine is created."),
        "saved" => {
            (Tab::DEFINITION.of(machine), "The definition is saved. New executions will use it.")
        }
        _ => return html! {},
    };
    widgets::notice(Tone::Good, html! { span data-saved=(editor) { (words) } })
}

async fn stored(api: &Api, machine: &str) -> Result<(MachineHead, String), PageError> {
    let (head, text) = read(api, machine, |service, head| {
        Ok(service.store.definition(head.machine.definition)?)
    })
    .await?;
    Ok((head, readable(&text)))
}

/// Programs send a definition as one line. One that a person has laid out stays so.
fn readable(text: &str) -> String {
    let is_one_line = !text.trim().contains('\n');
    let value = serde_json::from_str::<serde_json::Value>(text).ok().filter(|_| is_one_line);
    let indented = value.map(|value| format!("{value:#}"));
    let fits = |indented: &String| indented.len() <= checks::MAX_DEFINITION_BYTES;
    indented.filter(fits).unwrap_or_else(|| text.to_owned())
}

fn new_page(visitor: &Visitor, draft: &Draft, verdict: &Verdict) -> Html<String> {
    let title = "New state machine";
    let content = html! {
        (widgets::heading(&[("/machines", "Machines")], html! { (title) }, html! {}))
        (verdict.notice)
        form method="post" action=(NEW) {
            (visitor.form_token())
            p.fields { label.field { "Name" input name="name" value=(draft.name) required; } }
            label.field for="definition" { "Definition" }
            (text_area(visitor, draft, verdict))
            div.actions { button.primary { "Create" } (check_button()) }
        }
    };
    layout::page(visitor, title, Section::Machines, content)
}

fn machine_page(
    visitor: &Visitor,
    head: &MachineHead,
    draft: &Draft,
    verdict: &Verdict,
) -> Html<String> {
    let name = &head.machine.name;
    let content = html! {
        @if let Some(file) = &head.file {
            (widgets::notice(Tone::Warning, html! {
                "This machine comes from " code { (file) } " in the folder of machines. "
                "A change here lasts only until an orchestrator starts again."
            }))
        }
        (verdict.notice)
        form method="post" action=(Tab::DEFINITION.of(name)) {
            (visitor.form_token())
            input type="hidden" name="revision" value=(draft.revision);
            (text_area(visitor, draft, verdict))
            @if visitor.may_operate() {
                div.actions {
                    @if let Some(rival) = verdict.rival {
                        button.danger name="replace" value=(rival) { "Replace their version" }
                    } @else {
                        button.primary { "Save" }
                    }
                    (check_button())
                    a.apart href=(address::with_query(NEW, &[("like", name)])) { "Copy to a new machine" }
                }
            }
        }
    };
    frame(visitor, head, Tab::DEFINITION, content)
}

fn check_button() -> Markup {
    html! { button name="check" value="only" formnovalidate { "Validate" } }
}

fn text_area(visitor: &Visitor, draft: &Draft, verdict: &Verdict) -> Markup {
    let lines = draft.definition.lines().count();
    let faulty: HashSet<_> = verdict.faults.iter().map(|fault| fault.line).collect();
    html! {
        @if visitor.may_operate() {
            div.notice.warning #draft hidden {
                "This tab has text that you typed here and did not save. "
                button.small type="button" value="restore" { "Restore it" } " "
                button.small type="button" value="discard" { "Discard it" }
            }
        }
        div.editor {
            div {
                pre aria-hidden="true" {
                    @for line in 1..=lines + SPARE_LINES {
                        @if faulty.contains(&line) { mark id={ "line-" (line) } { (line) } } @else { (line) }
                        "\n"
                    }
                }
                textarea #definition name="definition" aria-label="Definition" rows=(lines + 10)
                    wrap="off" spellcheck="false" autocomplete="off" autocapitalize="off"
                    readonly[!visitor.may_operate()] { "\n" (draft.definition) }
            }
        }
    }
}
