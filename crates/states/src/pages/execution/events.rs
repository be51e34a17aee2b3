//! An execution's history, as the API gives it.

use std::sync::Arc;

use axum::{
    extract::{Path, Query, State},
    response::Html,
};
use maud::{Markup, html};
use protocol::HistoryEvent;
use serde::Deserialize;

use super::{Names, away, payload};
use crate::{
    api::Api,
    pages::{
        PageError, Visitor, address,
        layout::{self, Section},
        widgets,
    },
    store::HistoryPage,
};

const MAX_EVENTS: u32 = 100;
const MAX_BYTES: usize = 256 << 10;

#[derive(Deserialize)]
pub(super) struct Position {
    from: Option<u32>,
}

/// The latest come first, since that is where a failure is.
pub(super) async fn show(
    State(api): State<Arc<Api>>,
    visitor: Visitor,
    Path(names): Path<Names>,
    Query(Position { from }): Query<Position>,
) -> Result<Html<String>, PageError> {
    let (asked, first) = (names.clone(), from.unwrap_or(u32::MAX));
    let page =
        HistoryPage { from: first, backwards: true, max_events: MAX_EVENTS, max_bytes: MAX_BYTES };
    let history = api.engine.call(move |it| it.history(&asked.machine, &asked.name, page)).await?;
    away(move || {
        let (machine, execution) = (address::machine(&names.machine), names.address(""));
        let crumbs = [(machine.as_str(), names.machine.as_str()), (&execution, &names.name)];
        let rows = html! { @for event in &history.events { (row(&visitor, &names, event)) } };
        let content = html! {
            (widgets::heading(&crumbs, html! { "Events" }, html! {}))
            div.events { (widgets::table(&["Event", "Time", "Details"], rows)) }
            div.pager {
                @if from.is_some() { a.button href=(names.address("/events")) { "Latest" } }
                @if let Some(next) = &history.next_token {
                    a.button rel="next" href={ "?from=" (next) } { "Earlier" }
                }
            }
        };
        layout::page(&visitor, &format!("Events of {}", names.name), Section::Executions, content)
    })
    .await
}

fn row(visitor: &Visitor, names: &Names, event: &HistoryEvent) -> Markup {
    let members = event.details.values().next();
    let gist = ["name", "error", "resource", "workerName"]
        .into_iter()
        .find_map(|member| members?[member].as_str());
    let mut text = members.map(ToString::to_string).unwrap_or_default();
    visitor.veil(&mut text);
    html! {
        tr {
            td { span.muted { (event.id) } " " span.name { (event.kind) } }
            td { (widgets::time(event.timestamp.0.as_millisecond())) }
            td.cause {
                @if members.is_some() {
                    @let whole = names.address(&format!("/events/{}", event.id));
                    details {
                        summary { (widgets::clip(gist.unwrap_or("Details"), 100)) }
                        (payload::block(&payload::excerpt(&text), &whole))
                    }
                }
            }
        }
    }
}
