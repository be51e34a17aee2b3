//! The workers, and how each is.

use std::sync::Arc;

use asl::Millis;
use axum::{Form, extract::State, response::Redirect};
use maud::{Markup, html};
use serde::Deserialize;

use crate::{
    api::Api,
    pages::{
        PageError, Visitor, address,
        widgets::{self, Tone},
    },
    service::{Condition, Worker},
};

const MAX_SHOWN: usize = 200;

/// With an activity, only the tasks of that one are counted.
pub(super) fn table(
    visitor: &Visitor,
    now: Millis,
    workers: &[&Worker],
    activity: Option<&str>,
) -> Markup {
    if workers.is_empty() {
        let hint = html! { "Start " code { "transload workers" } ", or a worker of your own." };
        return widgets::empty("No workers", hint);
    }
    let rows = html! {
        @for worker in workers.iter().take(MAX_SHOWN) {
            @let counted = worker.activities.iter().filter(|(name, _)| activity.is_none_or(|one| one == *name));
            tr {
                td { span.name { (worker.name) } small { (what_it_is(worker)) } }
                td { (condition(worker)) }
                td.number data-label="Running" {
                    (counted.map(|(_, tasks)| tasks).sum::<u32>())
                    @if let (Some(_), Some(description)) = (activity, &worker.description) {
                        " of " (description.slots)
                    }
                }
                td data-label="Heard" { (widgets::time_from(now, worker.seen_at)) }
                td {
                    @if !worker.is_connected() && visitor.may_operate() {
                        form.actions method="post" action="/workers/forget" {
                            (visitor.form_token())
                            input type="hidden" name="id" value=(worker.id);
                            button.small aria-label={ "Forget " (worker.name) } { "Forget" }
                        }
                    }
                }
            }
        }
    };
    html! {
        (widgets::table(&["Worker", "Status", ">Running", "Last heard", ""], rows))
        @if workers.len() > MAX_SHOWN { p.muted { "There are " (workers.len() - MAX_SHOWN) " more." } }
    }
}

fn what_it_is(worker: &Worker) -> String {
    match &worker.description {
        Some(own) if own.environment.is_empty() => format!("Version {}", own.version),
        Some(own) => format!("{} · version {}", own.environment, own.version),
        None => {
            let names = Vec::from_iter(worker.activities.keys().map(String::as_str));
            format!("Polls {}", widgets::clip(&names.join(", "), 100))
        }
    }
}

fn condition(worker: &Worker) -> Markup {
    html! {
        @match worker.condition {
            Condition::Connected => (widgets::badge(Tone::Good, "Connected")),
            Condition::Silent => (widgets::badge(Tone::Bad, "Silent")),
            Condition::Unhealthy => {
                (widgets::badge(Tone::Warning, "Unhealthy"))
                small {
                    "Cannot use"
                    @for (index, store) in worker.description.iter().flat_map(|own| &own.down_stores).enumerate() {
                        (if index == 0 { " " } else { ", " })
                        a href=(address::store(store)) { (store) }
                    }
                }
            }
        }
    }
}

#[derive(Deserialize)]
pub(super) struct Chosen {
    id: String,
}

/// For a worker that is known to be gone for good.
pub(super) async fn forget(
    State(api): State<Arc<Api>>,
    Form(Chosen { id }): Form<Chosen>,
) -> Result<Redirect, PageError> {
    api.engine.call(move |service| Ok(service.store.forget_worker(&id)?)).await?;
    Ok(Redirect::to("/activities"))
}
