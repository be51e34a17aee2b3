//! A machine's first tab: its last runs, their plot and its graph.

use std::sync::Arc;

use axum::{
    extract::{Path, Query, State},
    http::StatusCode,
    response::Html,
};
use maud::{Markup, html};
use serde::Deserialize;
use serde_json::Value;

use super::{Tab, editor, frame, plot, read, tag_links, trend};
use crate::{
    api::Api,
    pages::{PageError, Visitor, address, graph, lists, widgets},
};

const LISTED: u32 = 5;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct View {
    /// The one whose definition is shown.
    state: Option<String>,
    /// What the editor has just done.
    done: String,
}

pub(super) async fn show(
    State(api): State<Arc<Api>>,
    visitor: Visitor,
    Path(machine): Path<String>,
    Query(view): Query<View>,
) -> Result<Html<String>, PageError> {
    let (head, (definition, latest, runs, next)) = read(&api, &machine, |service, head| {
        let name = &head.machine.name;
        let mut runs = service.latest_executions(name, (plot::RUNS + trend::COMPARED) as u32)?;
        runs.retain(|run| run.stopped_at.is_some());
        runs.reverse();
        Ok((
            service.store.definition(head.machine.definition)?,
            service.latest_executions(name, LISTED)?,
            runs,
            service.store.next_firing_of(name)?,
        ))
    })
    .await?;
    let here = address::machine(&machine);
    let viewing = visitor.clone();
    let drawing =
        tokio::task::spawn_blocking(move || states(&viewing, &definition, &here, view.state));
    let states = drawing.await.map_err(|_| {
        PageError::new(StatusCode::INTERNAL_SERVER_ERROR, "The graph broke off; the log says why.")
    })?;
    let content = html! {
        (editor::confirmation(&machine, &view.done))
        div #runs data-live {
            dl.facts {
                div {
                    dt { "Next run" }
                    dd {
                        @if let Some(next) = next {
                            (widgets::time(next)) ", " (widgets::distance(head.now, next))
                        } @else { "None is scheduled" }
                    }
                }
                @if let Some(file) = &head.file { div { dt { "From the folder of machines" } dd { code { (file) } } } }
                @if !head.tags.is_empty() { div { dt { "Tags" } dd { (tag_links(&head.tags)) } } }
            }
            h2 { "Latest executions" @if !latest.is_empty() { a href=(Tab::EXECUTIONS.of(&machine)) { "Show all" } } }
            @if latest.is_empty() { (lists::none_yet()) } @else { (lists::table(head.now, &latest, false)) }
            @if !runs.is_empty() { h2 { "Run by run" } (plot::draw(&runs)) }
        }
        (states)
    };
    Ok(frame(&visitor, &head, Tab::OVERVIEW, content))
}

/// The graph, and the definition of the state that was chosen in it.
fn states(visitor: &Visitor, definition: &str, here: &str, chosen: Option<String>) -> Markup {
    let link = |state: &str| address::with_query(here, &[("state", state)]) + "#state";
    let document: Value = serde_json::from_str(definition).unwrap_or_default();
    let chosen = chosen.and_then(|name| {
        let mut state = find_state(&document, &name)?.to_string();
        visitor.veil(&mut state);
        Some((state, name))
    });
    html! {
        h2 { "Graph" }
        @if let Some(comment) = document["Comment"].as_str() { p.muted { (widgets::clip(comment, 1000)) } }
        (graph::draw(definition, None, &link))
        @if let Some((state, name)) = chosen { h2 #state { (name) } (widgets::json(&state)) }
    }
}

/// At any depth.
fn find_state<'a>(level: &'a Value, name: &str) -> Option<&'a Value> {
    let states = level["States"].as_object()?;
    let mut inner = states.values().flat_map(graph::inner_graphs);
    states.get(name).or_else(|| inner.find_map(|level| find_state(level, name)))
}
