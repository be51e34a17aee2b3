//! The page of an execution.

use std::sync::Arc;

use axum::{
    extract::{Path, Query, State},
    response::Html,
};
use maud::{Markup, html};

use super::{
    Names, actions, away, failure, look, payload,
    places::Places,
    timeline::{self, Selection},
    veiled,
};
use crate::{
    api::Api,
    pages::{
        PageError, Visitor, address, graph,
        layout::{self, Section},
        widgets,
    },
    service::inspection::Overview,
};

pub(super) async fn show(
    State(api): State<Arc<Api>>,
    visitor: Visitor,
    Path(names): Path<Names>,
    Query(selection): Query<Selection>,
) -> Result<Html<String>, PageError> {
    let (asked, filter, from) = (names.clone(), selection.filter()?, selection.place()?);
    let mut overview =
        api.engine.call(move |it| it.overview(asked.pair(), filter.as_ref(), &from)).await?;
    away(move || {
        veiled::overview(&visitor, &mut overview);
        let (_, status) = widgets::status_look(overview.subject.status);
        let title = format!("{status}: {} / {}", names.machine, names.name);
        let content = content(&visitor, &names, &selection, &overview);
        layout::page(&visitor, &title, Section::Executions, content)
    })
    .await
}

fn content(visitor: &Visitor, names: &Names, selection: &Selection, overview: &Overview) -> Markup {
    let subject = &overview.subject;
    let definition = serde_json::from_str(&subject.definition).unwrap_or_default();
    let places = Places::new(&definition);
    let standings = overview.has_all_visits.then(|| look::standings(&overview.tallies));
    let link = |state: &str| address::with_query(&names.address("/state"), &[("name", state)]);
    let machine = address::machine(&names.machine);
    html! {
        div #execution data-live[subject.stopped_at.is_none()] {
            (widgets::heading(
                &[("/machines", "Machines"), (&machine, &names.machine)],
                html! { (names.name) " " (widgets::status(subject.status)) },
                actions::buttons(visitor, names, overview),
            ))
            div #failure { (failure::notice(names, &places, overview)) }
            div #unserved { (timeline::unserved(&overview.steps, subject.now)) }
            div.card #facts { (facts(names, overview)) }
            section #graph {
                h2 {
                    "Graph"
                    @if !overview.has_current_definition {
                        span.muted { "As it was at the start. The machine has changed since." }
                    }
                }
                (graph::draw(&subject.definition, standings.as_ref(), &link))
            }
            section #timeline { (timeline::section(names, &places, selection, overview)) }
            div.columns #payloads {
                @for (title, excerpt) in [("Input", &overview.input), ("Output", &overview.output)] {
                    @if let Some(excerpt) = excerpt {
                        @let whole = names.address(&format!("/whole/{}", title.to_lowercase()));
                        section { h2 { (title) } (payload::block(excerpt, &whole)) }
                    }
                }
            }
        }
    }
}

fn facts(names: &Names, overview: &Overview) -> Markup {
    let subject = &overview.subject;
    let took = subject.stopped_at.unwrap_or(subject.now) - subject.started_at;
    html! {
        dl.facts {
            div { dt { "Started" } dd { (widgets::time(subject.started_at)) } }
            @if let Some(time) = subject.stopped_at { div { dt { "Ended" } dd { (widgets::time(time)) } } }
            div { dt { "Duration" } dd { (widgets::duration(took)) } }
            @if let Some(rows) = overview.rows { div { dt { "Rows" } dd { (widgets::count(rows)) } } }
            @if let (count, Some(last)) = overview.redrives {
                div {
                    dt { "Redriven" }
                    dd { (widgets::counted(count.into(), "time")) ", last " (widgets::time(last)) }
                }
            }
            @if let Some((machine, name)) = &overview.parent {
                div {
                    dt { "Started by" }
                    dd { a href=(address::execution(machine, name)) { (machine) " / " (name) } }
                }
            }
            div { dt { "History" } dd { a href="#timeline" { "Timeline" } " · " a href=(names.address("/events")) { "All events" } } }
        }
    }
}
