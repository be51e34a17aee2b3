//! State machines: their list, and the tabs of each.

mod editor;
mod faults;
mod list;
mod overview;
mod plot;
mod schedule_form;
mod schedules;
mod settings;
mod start;
mod trend;

use std::sync::Arc;

use axum::{
    Router,
    extract::{Path, Query, State},
    response::Html,
    routing::{get, post},
};
use maud::{Markup, html};
use protocol::Tag;

use super::{
    PageError, Visitor, address,
    layout::{self, Section},
    lists, require_operator,
    widgets::{self, Tone},
};
use crate::{
    api::Api,
    service::{CallResult, MachineHead, Service},
};

pub(super) fn routes() -> Router<Arc<Api>> {
    Router::new()
        .route("/machines", get(list::show))
        .route("/new-machine", get(editor::blank).post(editor::create))
        .route("/machines/{machine}", get(overview::show))
        .route("/machines/{machine}/executions", get(executions))
        .route("/machines/{machine}/definition", get(editor::open).post(editor::save))
        .route("/machines/{machine}/start", get(start::form).post(start::start))
        .route("/machines/{machine}/settings", get(settings::show))
        .route("/machines/{machine}/tag", post(settings::tag))
        .route("/machines/{machine}/untag", post(settings::untag))
        .route("/machines/{machine}/delete", post(settings::delete))
        .route("/machines/{machine}/schedules", get(schedules::show).post(schedule_form::save))
        .route("/machines/{machine}/new-schedule", get(schedule_form::blank))
        .route("/machines/{machine}/schedules/{name}", get(schedule_form::open))
        .route("/machines/{machine}/schedules/{name}/switch", post(schedules::switch))
        .route("/machines/{machine}/schedules/{name}/delete", post(schedules::delete))
}

/// A tab's address below its machine's, and its name.
#[derive(Clone, Copy, PartialEq)]
struct Tab(&'static str, &'static str);

impl Tab {
    const OVERVIEW: Self = Self("", "Overview");
    const EXECUTIONS: Self = Self("/executions", "Executions");
    const SCHEDULES: Self = Self("/schedules", "Schedules");
    const DEFINITION: Self = Self("/definition", "Definition");
    const SETTINGS: Self = Self("/settings", "Settings");
    /// It has a button in place of a tab.
    const START: Self = Self("/start", "Start");
    const ALL: [Self; 5] =
        [Self::OVERVIEW, Self::EXECUTIONS, Self::SCHEDULES, Self::DEFINITION, Self::SETTINGS];

    fn of(self, machine: &str) -> String {
        address::machine(machine) + self.0
    }
}

/// A machine's head, and whatever else a tab needs, as of one moment.
async fn read<T: Send + 'static>(
    api: &Api,
    machine: &str,
    more: impl Fn(&Service<'_>, &MachineHead) -> CallResult<T> + Send + 'static,
) -> Result<(MachineHead, T), PageError> {
    let machine = machine.to_owned();
    let reading = api.engine.call(move |service| {
        let head = service.machine_head(&machine)?;
        let more = more(service, &head)?;
        Ok((head, more))
    });
    Ok(reading.await?)
}

async fn head(api: &Api, machine: &str) -> Result<MachineHead, PageError> {
    Ok(read(api, machine, |_, _| Ok(())).await?.0)
}

/// A page with a machine's heading and tabs.
fn frame(visitor: &Visitor, head: &MachineHead, tab: Tab, content: Markup) -> Html<String> {
    let name = &head.machine.name;
    let actions = html! {
        @if head.machine.deleting {
            (widgets::badge(Tone::Warning, "Being deleted"))
        } @else if visitor.may_operate() && tab != Tab::START {
            a.button.primary href=(Tab::START.of(name)) { "Start…" }
        }
    };
    let content = html! {
        (widgets::heading(&[("/machines", "Machines")], html! { (name) }, actions))
        nav.tabs aria-label="State machine" {
            @for each in Tab::ALL {
                a href=(each.of(name)) aria-current=[(each == tab).then_some("page")] { (each.1) }
            }
        }
        (content)
    };
    layout::page(visitor, &format!("{name} · {}", tab.1), Section::Machines, content)
}

async fn executions(
    State(api): State<Arc<Api>>,
    visitor: Visitor,
    Path(machine): Path<String>,
    Query(filter): Query<lists::Filter>,
) -> Result<Html<String>, PageError> {
    let head = head(&api, &machine).await?;
    let list = lists::filtered(&api, Some(&machine), &filter).await?;
    Ok(frame(&visitor, &head, Tab::EXECUTIONS, list))
}

/// Each leads to the machines that have it too.
fn tag_links(tags: &[Tag]) -> Markup {
    html! {
        @if !tags.is_empty() {
            div.tags {
                @for tag in tags {
                    @let label = tag_label(tag);
                    a.tag href=(address::with_query("/machines", &[("tag", &label)])) { (label) }
                }
            }
        }
    }
}

fn tag_label(Tag { key, value }: &Tag) -> String {
    if value.is_empty() { key.clone() } else { format!("{key}={value}") }
}

fn refusal(error: &PageError) -> Markup {
    widgets::notice(Tone::Bad, html! { (error.message) })
}

/// What was typed into a `textarea`, whose line ends browsers send as CRLF.
fn typed(text: &str) -> String {
    text.replace("\r\n", "\n")
}

/// The input of executions as a field of a form.
fn input_field(input: &str) -> Markup {
    html! {
        label.field {
            "Input"
            // Browsers drop a line end that follows the tag.
            textarea name="input" rows="8" spellcheck="false" { "\n" (input) }
            small { "JSON. Left empty, it is " code { "{}" } "." }
        }
    }
}

/// What [`input_field`] gives.
fn given_input(text: &str) -> Option<String> {
    (!text.trim().is_empty()).then(|| typed(text))
}
