//! The form that creates or changes a schedule.

use std::sync::Arc;

use asl::Millis;
use axum::{
    Form,
    extract::{Path, State},
    http::StatusCode,
    response::{Html, IntoResponse, Redirect, Response},
};
use maud::{Markup, html};
use protocol::{MissedRuns, Overlap, PutSchedule};
use serde::Deserialize;

use super::{
    Tab, frame, given_input, head, input_field, read, refusal, require_operator,
    schedules::times_from,
};
use crate::{
    api::Api,
    arn,
    pages::{
        PageError, Visitor, address,
        widgets::{self, Tone},
    },
    schedule::Plan,
    service::MachineHead,
    store::json_digest,
};

const TIMES: usize = 5;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Fields {
    name: String,
    cron: String,
    time_zone: String,
    input: String,
    enabled: bool,
    allows_overlap: bool,
    catches_up: bool,
    /// Of the schedule as the form first showed it. A new one has none.
    revision: Option<i64>,
    /// Somebody else's revision, which the author has seen and chosen to replace.
    replace: Option<i64>,
    /// Given to see the next times without saving.
    preview: Option<String>,
}

impl Fields {
    fn of(plan: &Plan) -> Self {
        Self {
            name: plan.name.clone(),
            cron: plan.cron.clone(),
            time_zone: plan.time_zone.clone(),
            input: plan.input.clone(),
            enabled: plan.enabled,
            allows_overlap: plan.overlap == Overlap::Allow,
            catches_up: plan.missed_runs == MissedRuns::CatchUp,
            ..Self::default()
        }
    }

    fn request(&self, machine: &str) -> PutSchedule {
        PutSchedule {
            state_machine_arn: arn::machine(machine),
            name: self.name.trim().to_owned(),
            cron: self.cron.trim().to_owned(),
            time_zone: Some(self.time_zone.trim().to_owned()).filter(|zone| !zone.is_empty()),
            input: given_input(&self.input),
            enabled: Some(self.enabled),
            overlap: Some(if self.allows_overlap { Overlap::Allow } else { Overlap::Skip }),
            missed_runs: Some(if self.catches_up { MissedRuns::CatchUp } else { MissedRuns::Skip }),
        }
    }
}

/// Changes whenever the plan does.
fn revision(plan: &Plan) -> i64 {
    let Plan { cron, time_zone, input, enabled, overlap, missed_runs, machine: _, name: _ } = plan;
    json_digest(
        &serde_json::json!([cron, time_zone, input, enabled, overlap, missed_runs]).to_string(),
    )
}

pub(super) async fn blank(
    State(api): State<Arc<Api>>,
    visitor: Visitor,
    Path(machine): Path<String>,
) -> Result<Html<String>, PageError> {
    require_operator(&visitor)?;
    let head = head(&api, &machine).await?;
    let mut fields = Fields::of(&Plan::new(machine, String::new(), String::new()));
    widgets::ZONE.iana_name().unwrap_or("UTC").clone_into(&mut fields.time_zone);
    Ok(page(&visitor, &head, &fields, html! {}))
}

pub(super) async fn open(
    State(api): State<Arc<Api>>,
    visitor: Visitor,
    Path((machine, name)): Path<(String, String)>,
) -> Result<Html<String>, PageError> {
    let (head, schedule) = read(&api, &machine, move |service, head| {
        service.require_schedule(&head.machine.name, &name)
    })
    .await?;
    // A digest of the input would let a viewer test guesses.
    let revision = visitor.may_operate().then(|| revision(&schedule.plan));
    let mut fields = Fields { revision, ..Fields::of(&schedule.plan) };
    visitor.veil(&mut fields.input);
    let notice = html! {
        @if let Some(file) = &schedule.file {
            (widgets::notice(Tone::Warning, html! {
                "This schedule comes from " code { (file) } " in the folder of machines. "
                "A change here lasts only until an orchestrator starts again."
            }))
        }
    };
    Ok(page(&visitor, &head, &fields, notice))
}

pub(super) async fn save(
    State(api): State<Arc<Api>>,
    visitor: Visitor,
    Path(machine): Path<String>,
    Form(mut fields): Form<Fields>,
) -> Result<Response, PageError> {
    let head = head(&api, &machine).await?;
    let seen = fields.replace.take().or(fields.revision);
    let refused = |error: PageError| (error.status, refusal(&error));
    let (status, notice) = match api.plan(fields.request(&machine)) {
        Err(error) => refused(error.into()),
        Ok(plan) if fields.preview.is_some() => (StatusCode::OK, preview(&plan, head.now)),
        Ok(plan) => match put(&api, plan, seen).await {
            Ok(Put::Done) => return Ok(Redirect::to(&Tab::SCHEDULES.of(&machine)).into_response()),
            Ok(Put::Gone) => {
                fields.revision = None;
                let message = "Somebody has deleted this schedule. Saving again creates it anew.";
                refused(PageError::new(StatusCode::CONFLICT, message))
            }
            Ok(Put::Differs(theirs)) => {
                fields.replace = Some(revision(&theirs));
                (StatusCode::CONFLICT, conflict(&theirs, seen.is_none()))
            }
            Err(error) => refused(error),
        },
    };
    Ok((status, page(&visitor, &head, &fields, notice)).into_response())
}

enum Put {
    Done,
    Gone,
    Differs(Plan),
}

/// Saves a plan if what is stored is still the revision that its author has seen.
async fn put(api: &Api, plan: Plan, seen: Option<i64>) -> Result<Put, PageError> {
    let putting = api.engine.call(move |service| {
        match service.store.schedule(&plan.machine, &plan.name)?.map(|stored| stored.plan) {
            None if seen.is_some() => Ok(Put::Gone),
            Some(theirs) if theirs != plan && Some(revision(&theirs)) != seen => {
                Ok(Put::Differs(theirs))
            }
            _ => service.put_schedule(&plan).map(|_| Put::Done),
        }
    });
    Ok(putting.await?)
}

fn preview(plan: &Plan, now: Millis) -> Markup {
    match plan.timetable().ok().and_then(|timetable| timetable.next_after(now)) {
        Some(first) => widgets::notice(
            Tone::Busy,
            html! { "It is not saved yet. It would next fire " (times_from(plan, now, first, TIMES)) },
        ),
        None => widgets::notice(Tone::Warning, html! { "All of its times have passed." }),
    }
}

fn conflict(theirs: &Plan, is_new: bool) -> Markup {
    let explanation = html! {
        @if is_new { "A schedule of this name exists." } @else { "Somebody else has changed this schedule." }
        " Nothing was saved. "
        a href=(address::schedule(&theirs.machine, &theirs.name)) target="_blank" { "Their version" }
        " is " @if theirs.enabled { "on" } @else { "off" } ", with "
        code { (theirs.cron) } " in " (theirs.time_zone) "."
    };
    widgets::notice(Tone::Bad, explanation)
}

fn page(visitor: &Visitor, head: &MachineHead, fields: &Fields, notice: Markup) -> Html<String> {
    let machine = &head.machine.name;
    let tick = |name: &str, is_on: bool, label: &str| {
        html! { label { input type="checkbox" name=(name) value="true" checked[is_on]; " " (label) } }
    };
    let content = html! {
        h2 { @if fields.revision.is_some() { "Schedule " (fields.name) } @else { "New schedule" } }
        (notice)
        form method="post" action={ (address::machine(machine)) "/schedules" } {
            (visitor.form_token())
            fieldset.fields disabled[!visitor.may_operate()] {
                @if let Some(revision) = fields.revision {
                    input type="hidden" name="revision" value=(revision);
                    input type="hidden" name="name" value=(fields.name);
                } @else {
                    label.field {
                        "Name" input name="name" value=(fields.name) placeholder="nightly" required;
                        small { "The names of its executions start with it." }
                    }
                }
                label.field {
                    "Cron expression"
                    input name="cron" value=(fields.cron) placeholder="30 2 * * *" spellcheck="false" required;
                    small {
                        "Minute, hour, day, month and weekday, as in " code { "30 2 * * mon-fri" } "; "
                        code { "@daily" } "; or AWS's " code { "cron(…)" } "."
                    }
                }
                label.field {
                    "Time zone" input name="time_zone" value=(fields.time_zone) placeholder="UTC";
                    small { "An IANA name, such as Europe/Brussels." }
                }
                (input_field(&fields.input))
                (tick("enabled", fields.enabled, "On"))
                (tick("allows_overlap", fields.allows_overlap, "Start even while another execution runs"))
                (tick("catches_up", fields.catches_up, "After an outage, run once for the times that were missed"))
                @if visitor.may_operate() {
                    div.actions {
                        button.primary { "Save" }
                        @if let Some(theirs) = fields.replace {
                            button.danger name="replace" value=(theirs) { "Replace their version" }
                        }
                        button name="preview" value="only" { "Show next times" }
                        a.button href=(Tab::SCHEDULES.of(machine)) { "Cancel" }
                    }
                }
            }
        }
        @if fields.revision.is_some() && visitor.may_operate() {
            details.below {
                summary { "Delete this schedule" }
                p { "Its executions stay." }
                (widgets::action(visitor, &(address::schedule(machine, &fields.name) + "/delete"), "danger", "Delete"))
            }
        }
    };
    frame(visitor, head, Tab::SCHEDULES, content)
}
