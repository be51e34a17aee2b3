//! One activity: its workers, its tasks and its keys.

use std::sync::Arc;

use axum::{
    extract::{Path, State},
    response::Html,
};
use maud::{Markup, html};
use protocol::{ActivityReference, SchemaKey};
use serde_json::Value;

use super::{tasks, why_waiting, workers};
use crate::{
    api::Api,
    pages::{
        PageError, Visitor,
        layout::{self, Section},
        widgets::{self, Tone},
    },
    service::Waiting,
};

const MAX_RUNNING: u32 = 50;
const MAX_WAITING: u32 = 20;

pub(super) async fn show(
    State(api): State<Arc<Api>>,
    visitor: Visitor,
    Path(name): Path<String>,
) -> Result<Html<String>, PageError> {
    let activity = name.clone();
    let read = api.engine.call(move |service| {
        let store = service.store;
        let mut tasks = store.tasks_of_activity(&activity, true, MAX_RUNNING)?;
        tasks.extend(store.tasks_of_activity(&activity, false, MAX_WAITING)?);
        if tasks.is_empty() && store.activity(&activity)?.is_none() {
            return Ok(None);
        }
        let (depth, reference) = (store.queue_depth(&activity)?, store.reference(&activity)?);
        Ok(Some((service.now, tasks, depth, service.workforce()?, reference)))
    });
    let Some((now, tasks, depth, workforce, reference)) = read.await? else {
        return Err(PageError::not_found(format!(
            "No worker has registered '{name}', and no task waits for it."
        )));
    };
    let workers = Vec::from_iter(workforce.of(&name));
    let running: u64 = workers.iter().map(|worker| u64::from(worker.activities[&name])).sum();
    let waiting = workforce.why_waiting(&name);
    let content = html! {
        (widgets::heading(&[("/activities", "Activities")], html! { (name) }, html! {}))
        @if let Some(reference) = &reference { p.muted { (reference.summary) } }
        div #activity data-live {
            @if depth > 0 && matches!(waiting, Waiting::Unserved { .. }) {
                (widgets::notice(Tone::Warning, why_waiting(now, &name, &waiting)))
            }
            h2 {
                "Tasks "
                span.muted { (widgets::count(running)) " running, " (widgets::count(depth)) " waiting" }
            }
            (tasks::table(now, &tasks))
            @if running + depth > tasks.len() as u64 { p.muted { "These are the oldest." } }
            h2 { "Workers" }
            (workers::table(&visitor, now, &workers, Some(&name)))
        }
        (keys(reference.as_ref()))
    };
    Ok(layout::page(&visitor, &name, Section::Activities, content))
}

fn keys(reference: Option<&ActivityReference>) -> Markup {
    html! {
        h2 #input { "Input" }
        @if let Some(reference) = reference {
            (key_table(&reference.input, true))
            h2 #output { "Output" }
            (key_table(&reference.output, false))
        } @else {
            (widgets::empty("No reference", html! { "No worker has said what this activity takes." }))
        }
    }
}

fn key_table(schema: &Value, marks_required: bool) -> Markup {
    let keys = SchemaKey::all(schema);
    if keys.is_empty() {
        return widgets::empty("No keys", html! { "It has no fixed keys." });
    }
    let rows = html! {
        @for key in keys {
            tr {
                td.key {
                    code {
                        @for parent in &key.parents { span.muted { (parent) "." } wbr; }
                        strong { (key.name) }
                    }
                    @if marks_required && key.required { " " span.tag { "required" } }
                }
                td.muted { (key.kind.replace('|', " | ")) }
                td.cause {
                    @for (index, part) in key.description.split('`').enumerate() {
                        @if index % 2 == 1 { code { (part) } } @else { (part) }
                    }
                }
            }
        }
    };
    widgets::table(&["Key", "Type", "Meaning"], rows)
}
