//! Starting an execution by hand.

use std::sync::Arc;

use axum::{
    Form,
    extract::{Path, Query, State},
    response::{Html, IntoResponse, Redirect, Response},
};
use maud::{Markup, html};
use protocol::{StartExecution, code};
use serde::Deserialize;

use super::{Tab, frame, given_input, input_field, read, refusal, require_operator};
use crate::{
    api::{Api, Serve},
    arn,
    pages::{
        PageError, Visitor, address,
        widgets::{self, Tone},
    },
};

const OFFERED_SCHEDULES: u32 = 10;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Fields {
    name: String,
    input: String,
}

/// Whose input to fill in.
#[derive(Deserialize)]
pub(super) struct Template {
    execution: Option<String>,
    schedule: Option<String>,
}

pub(super) async fn form(
    State(api): State<Arc<Api>>,
    visitor: Visitor,
    Path(machine): Path<String>,
    Query(template): Query<Template>,
) -> Result<Html<String>, PageError> {
    require_operator(&visitor)?;
    let name = machine.clone();
    let reading = api.engine.call(move |service| match &template {
        Template { execution: Some(execution), .. } => {
            Ok(service.describe_execution(&name, execution)?.input)
        }
        Template { schedule: Some(schedule), .. } => {
            Ok(Some(service.require_schedule(&name, schedule)?.plan.input))
        }
        _ => Ok(None),
    });
    let input = reading.await?.unwrap_or_else(|| "{}".to_owned());
    page(&api, &visitor, &machine, &Fields { name: fresh_name(), input }, html! {}).await
}

/// The form brings its name along, so that sending it twice starts one execution.
fn fresh_name() -> String {
    format!("manual-{:012x}", rand::random::<u64>() >> 16)
}

pub(super) async fn start(
    State(api): State<Arc<Api>>,
    visitor: Visitor,
    Path(machine): Path<String>,
    Form(fields): Form<Fields>,
) -> Result<Response, PageError> {
    let name = Some(fields.name.trim().to_owned()).filter(|name| !name.is_empty());
    let name = name.unwrap_or_else(fresh_name);
    let execution = address::execution(&machine, &name);
    let start = StartExecution {
        state_machine_arn: arn::machine(&machine),
        name: Some(name),
        input: given_input(&fields.input),
    };
    let Err(error) = start.serve(&api).await else {
        return Ok(Redirect::to(&execution).into_response());
    };
    let is_taken = error.code == code::EXECUTION_ALREADY_EXISTS;
    let error = PageError::from(error);
    let taken = html! {
        a href=(execution) { "An execution of this name" } " has already been started. "
        "To start another, give it another name."
    };
    let notice = if is_taken { widgets::notice(Tone::Bad, taken) } else { refusal(&error) };
    Ok((error.status, page(&api, &visitor, &machine, &fields, notice).await?).into_response())
}

async fn page(
    api: &Api,
    visitor: &Visitor,
    machine: &str,
    fields: &Fields,
    notice: Markup,
) -> Result<Html<String>, PageError> {
    let (head, (running, last, schedules)) = read(api, machine, |service, head| {
        let name = &head.machine.name;
        Ok((
            service.store.running_execution(name)?,
            service.latest_executions(name, 1)?.pop(),
            service.schedules_of(name, "", OFFERED_SCHEDULES)?,
        ))
    })
    .await?;
    let here = Tab::START.of(machine);
    let content = html! {
        h2 { "Start an execution" }
        (notice)
        @if let Some(running) = &running {
            (widgets::notice(Tone::Warning, html! {
                a href=(address::execution(machine, running)) { (running) }
                " is still running. A new execution would run beside it."
            }))
        }
        form.fields method="post" action=(here) {
            (visitor.form_token())
            label.field { "Name" input name="name" value=(fields.name); }
            (input_field(&fields.input))
            @if last.is_some() || !schedules.is_empty() {
                div.actions {
                    span.muted { "Take the input of" }
                    @if let Some(last) = &last {
                        a.button.small href=(address::with_query(&here, &[("execution", &last.name)])) {
                            "the last execution"
                        }
                    }
                    @for name in schedules.iter().map(|schedule| &schedule.plan.name) {
                        a.button.small href=(address::with_query(&here, &[("schedule", name)])) {
                            "the schedule " (name)
                        }
                    }
                }
            }
            div.actions {
                button.primary { "Start" }
                a.button href=(address::machine(machine)) { "Cancel" }
            }
        }
    };
    Ok(frame(visitor, &head, Tab::START, content))
}
