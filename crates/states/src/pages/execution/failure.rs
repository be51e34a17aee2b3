//! Why an execution did not succeed.

use maud::{Markup, html};
use protocol::ExecutionStatus;
use serde_json::Value;

use super::{Names, payload, places::Places};
use crate::{
    pages::widgets,
    service::inspection::{Origin, Overview},
    store::Setback,
};

pub(super) fn notice(names: &Names, places: &Places<'_>, overview: &Overview) -> Markup {
    let Overview { subject, error, cause, culprit, caught, .. } = overview;
    if matches!(subject.status, ExecutionStatus::Running | ExecutionStatus::Succeeded) {
        return Markup::default();
    }
    let (tone, word) = widgets::status_look(subject.status);
    let error = error.as_ref().map(|error| error.text.as_str());
    let cause_of_child = cause.as_ref().and_then(|cause| of_child(&cause.text));
    // A Fail state mostly stands for what was caught before it.
    let is_fail_state =
        culprit.as_ref().is_some_and(|it| places.kind(&it.visit.visit.state) == "Fail");
    let content = html! {
        h2 {
            (word)
            @if let Some(culprit) = culprit { " in " (place(names, places, culprit)) }
        }
        @if let Some(error) = error { p { code.error { (error) } } }
        @if let Some(told) = cause_of_child {
            (told)
        } @else if let Some(cause) = cause {
            (payload::block(cause, &names.address("/whole/cause")))
        } @else if error.is_none() {
            p { "No reason was given." }
        }
        @if let Some(caught) = caught.as_ref().filter(|_| is_fail_state) {
            h3 { "Before that, an error was caught from " (place(names, places, caught)) }
            (setback(&caught.setback))
        }
        @match overview.redrive_obstacle {
            Some(obstacle) => p.muted { "It cannot be redriven: " (obstacle) "." },
            None if is_fail_state => p.muted {
                "A redrive takes it up at the Fail state, and does not repeat the steps before that."
            },
            None => p.muted { "A redrive runs again only what has not succeeded." },
        }
        @if overview.redrive_obstacle.is_none() && !overview.has_current_definition {
            p {
                strong { "The machine has changed since, and a redrive does not take that change. " }
                "To run the new definition, start again."
            }
        }
    };
    html! { div.failure { (widgets::notice(tone, content)) } }
}

fn place(names: &Names, places: &Places<'_>, origin: &Origin) -> Markup {
    let step = &origin.visit;
    html! {
        a href=(names.step_address(&step.key)) { (step.visit.state) }
        (places.items(names, step))
        @if let Some(input) = &step.visit.input_start { small { code { (widgets::clip(input, 120)) } } }
        @if let Some(child) = step.visit.child.as_deref().and_then(Names::of_arn) {
            small { (child_link(&child)) }
        }
    }
}

pub(super) fn child_link(child: &Names) -> Markup {
    html! { "Child execution " a href=(child.address("")) { (child.machine) " / " (child.name) } }
}

/// An attempt's error and cause.
pub(super) fn setback(setback: &Setback) -> Markup {
    html! {
        p { code.error { (setback.error.as_deref().unwrap_or("An error without a name")) } }
        @if let Some(cause) = &setback.cause {
            (of_child(cause).unwrap_or_else(|| widgets::json(cause)))
        }
    }
}

/// The same on one line.
pub(super) fn brief(setback: &Setback) -> String {
    let cause = setback.cause.as_deref();
    let parts = match cause.and_then(child_failure) {
        Some(parts) => parts,
        None => [setback.error.as_deref(), cause].map(|part| part.map(str::to_owned)),
    };
    widgets::clip(&Vec::from_iter(parts.into_iter().flatten()).join(": "), 160)
}

fn of_child(cause: &str) -> Option<Markup> {
    let [error, own_cause] = child_failure(cause)?;
    Some(html! {
        p {
            "The child execution did not succeed"
            @if let Some(error) = error { ": " code.error { (error) } } @else { "." }
        }
        @if let Some(own_cause) = own_cause { (widgets::json(&own_cause)) }
        details { summary { "Its whole report" } (widgets::json(cause)) }
    })
}

/// The error and cause within the report that a failed child execution gives as its parent's cause.
fn child_failure(cause: &str) -> Option<[Option<String>; 2]> {
    let report: Value = serde_json::from_str(cause).ok()?;
    report.get("ExecutionArn")?;
    let own = ["Error", "Cause"].map(|member| report[member].as_str().map(str::to_owned));
    own[1].as_deref().and_then(child_failure).or(Some(own))
}
