//! Stopping, redriving and starting again.

use std::sync::Arc;

use axum::{
    Form,
    extract::{Path, State},
    response::Redirect,
};
use maud::{Markup, html};
use protocol::{ExecutionStatus, RedriveExecution, StartExecution, StopExecution, code};
use serde::Deserialize;

use super::Names;
use crate::{
    api::{Api, Serve},
    arn,
    pages::{PageError, Visitor, address},
    service::inspection::Overview,
    store::Part,
};

/// The buttons that fit how the execution stands. Each is safe to press twice.
pub(super) fn buttons(visitor: &Visitor, names: &Names, overview: &Overview) -> Markup {
    let form = |action: &str, fields: Markup| {
        html! { form id=(action) method="post" action=(names.address(&format!("/{action}"))) { (visitor.form_token()) (fields) } }
    };
    let start = address::machine(&names.machine) + "/start";
    html! {
        @if !visitor.may_operate() {
        } @else if overview.subject.status == ExecutionStatus::Running {
            details.confirm #stopping {
                summary.button.danger { "Stop…" }
                (form("stop", html! {
                    p { "Its running tasks are cancelled. A redrive can take it up later." }
                    label.field { "Reason (optional)" input name="reason" maxlength="1000"; }
                    button.danger { "Stop the execution" }
                }))
            }
        } @else {
            @if overview.redrive_obstacle.is_none() {
                (form("redrive", html! {
                    input type="hidden" name="after" value=(overview.redrives.0);
                    button.primary title="Runs again only what has not succeeded" { "Redrive" }
                }))
            }
            (form("again", html! {
                input type="hidden" name="name" value=(uuid::Uuid::new_v4());
                button title="A new execution of the machine's current definition" {
                    "Start again with this input"
                }
            }))
            a.button href=(address::with_query(&start, &[("execution", &names.name)])) { "Edit and start…" }
        }
    }
}

#[derive(Deserialize)]
pub(super) struct Stop {
    #[serde(default)]
    reason: String,
}

pub(super) async fn stop(
    State(api): State<Arc<Api>>,
    visitor: Visitor,
    Path(names): Path<Names>,
    Form(Stop { reason }): Form<Stop>,
) -> Result<Redirect, PageError> {
    let cause = match reason.trim() {
        "" => format!("Stopped by {}", visitor.name),
        reason => format!("Stopped by {}: {reason}", visitor.name),
    };
    let request = StopExecution { execution_arn: names.arn(), error: None, cause: Some(cause) };
    request.serve(&api).await?;
    Ok(Redirect::to(&names.address("")))
}

#[derive(Deserialize)]
pub(super) struct Redrive {
    /// How many redrives the page had seen.
    after: Option<u32>,
}

pub(super) async fn redrive(
    State(api): State<Arc<Api>>,
    Path(names): Path<Names>,
    Form(Redrive { after }): Form<Redrive>,
) -> Result<Redirect, PageError> {
    let client_token = after.map(|after| format!("page-after-{after}"));
    RedriveExecution { execution_arn: names.arn(), client_token }.serve(&api).await?;
    Ok(Redirect::to(&names.address("")))
}

#[derive(Deserialize)]
pub(super) struct Again {
    name: Option<String>,
}

pub(super) async fn start_again(
    State(api): State<Arc<Api>>,
    Path(names): Path<Names>,
    Form(Again { name }): Form<Again>,
) -> Result<Redirect, PageError> {
    let name = name.unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
    let new = Names { machine: names.machine.clone(), name };
    let input = api.engine.call(move |service| service.whole_part(names.pair(), Part::Input));
    let request = StartExecution {
        state_machine_arn: arn::machine(&new.machine),
        name: Some(new.name.clone()),
        input: input.await?,
    };
    match request.serve(&api).await {
        Err(error) if error.code != code::EXECUTION_ALREADY_EXISTS => Err(error.into()),
        _ => Ok(Redirect::to(&new.address(""))),
    }
}
