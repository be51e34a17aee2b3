//! The activities, with their queues and the workers that serve them.

mod one;
mod tasks;
mod workers;

use std::{collections::HashMap, sync::Arc};

use axum::{
    Router,
    extract::State,
    response::Html,
    routing::{get, post},
};
use maud::{Markup, html};
pub(super) use tasks::{bytes, progress, why_waiting};

use super::{
    PageError, Visitor, address,
    layout::{self, Section},
    widgets::{self, Tone},
};
use crate::{
    api::Api,
    service::{Waiting, Workforce},
    store::Backlog,
};

const MAX_ACTIVITIES: u32 = 1_000;

pub(super) fn routes() -> Router<Arc<Api>> {
    Router::new()
        .route("/activities", get(list))
        .route("/activities/{name}", get(one::show))
        .route("/workers/forget", post(workers::forget))
}

async fn list(State(api): State<Arc<Api>>, visitor: Visitor) -> Result<Html<String>, PageError> {
    let read = api.engine.call(|service| {
        let queues = service.store.backlogs(MAX_ACTIVITIES)?;
        Ok((service.now, queues, service.workforce()?, service.store.summaries()?))
    });
    let (now, mut queues, workforce, summaries) = read.await?;
    queues.sort_by_cached_key(|queue| (queue.depth == 0, queue.activity.to_lowercase()));
    let workers = Vec::from_iter(&workforce.workers);
    let content = html! {
        (widgets::heading(&[], html! { "Activities" }, html! {}))
        div #activities data-live {
            @for queue in queues.iter().filter(|queue| queue.depth > 0) {
                @let waiting = workforce.why_waiting(&queue.activity);
                @if matches!(waiting, Waiting::Unserved { .. }) {
                    (widgets::notice(Tone::Warning, why_waiting(now, &queue.activity, &waiting)))
                }
            }
            h2 #workers { "Workers" }
            (workers::table(&visitor, now, &workers, None))
            h2 { "Queues" }
            @if queues.is_empty() {
                (widgets::empty("No activities", html! { "Workers register theirs when they start." }))
            } @else {
                (queue_table(&queues, &workforce, &summaries))
            }
            @if queues.len() == MAX_ACTIVITIES as usize {
                p.muted { "These are the first " (widgets::count(MAX_ACTIVITIES.into())) " by name." }
            }
        }
    };
    Ok(layout::page(&visitor, "Activities", Section::Activities, content))
}

fn queue_table(
    queues: &[Backlog],
    workforce: &Workforce,
    summaries: &HashMap<String, String>,
) -> Markup {
    let rows = html! {
        @for Backlog { activity, depth, oldest_age } in queues {
            @let connected = workforce.of(activity).filter(|worker| worker.is_connected()).count();
            @let running: u32 = workforce.of(activity).map(|worker| worker.activities[activity]).sum();
            tr {
                td {
                    a.name href=(address::activity(activity)) { (activity) }
                    @if let Some(summary) = summaries.get(activity) { small { (summary) } }
                }
                td.number data-label="Workers" {
                    @match (connected, depth) {
                        (0, 0) => (widgets::badge(Tone::Idle, "None")),
                        (0, _) => (widgets::badge(Tone::Warning, "None")),
                        _ => (connected),
                    }
                }
                td.number.muted[running == 0] data-label="Running" { (widgets::count(running.into())) }
                td.number.muted[*depth == 0] data-label="Waiting" {
                    (widgets::count(depth.unsigned_abs()))
                    @if *depth > 0 { small { "the oldest for " (widgets::duration(*oldest_age)) } }
                }
            }
        }
    };
    widgets::table(&["Activity", ">Workers", ">Running", ">Waiting"], rows)
}
