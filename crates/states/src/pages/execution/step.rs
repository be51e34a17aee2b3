//! The page of one visit to a state.

use std::sync::Arc;

use asl::{VisitKey, VisitStatus};
use axum::{
    extract::{Path, Query, State},
    response::{Html, Redirect},
};
use maud::{Markup, html};
use serde::Deserialize;

use super::{Names, away, failure, look, payload, places::Places, timeline, veiled};
use crate::{
    api::Api,
    pages::{
        PageError, Visitor, address,
        layout::{self, Section},
        widgets,
    },
    service::inspection::{Step, StepDetails},
    store::StoredVisit,
};

#[derive(Deserialize)]
pub(super) struct StateName {
    name: String,
}

/// Where a box of the graph leads: to the state's one visit, or to the list of them.
pub(super) async fn of_state(
    State(api): State<Arc<Api>>,
    Path(names): Path<Names>,
    Query(StateName { name }): Query<StateName>,
) -> Result<Redirect, PageError> {
    let (asked, list) = (names.clone(), names.timeline_address(&[("state", &name)]));
    let only = api.engine.call(move |service| service.only_visit(asked.pair(), &name)).await?;
    Ok(Redirect::to(&only.map_or(list, |key| names.step_address(&key))))
}

pub(super) async fn show(
    State(api): State<Arc<Api>>,
    visitor: Visitor,
    Path((machine, name, key)): Path<(String, String, String)>,
) -> Result<Html<String>, PageError> {
    let names = Names { machine, name };
    let (asked, key) = (names.clone(), VisitKey(key));
    let details = api.engine.call(move |service| service.step_details(asked.pair(), &key)).await?;
    let gone =
        "The execution has no such step. A Map or Parallel that retries starts its steps anew.";
    let mut details = details.ok_or_else(|| PageError::not_found(gone))?;
    away(move || {
        veiled::details(&visitor, &mut details);
        let title = format!("{} in {}", details.step.stored.visit.state, names.name);
        layout::page(&visitor, &title, Section::Executions, content(&visitor, &names, &details))
    })
    .await
}

fn content(visitor: &Visitor, names: &Names, details: &StepDetails) -> Markup {
    let StepDetails { subject, step, .. } = details;
    let StoredVisit { key, visit, .. } = &step.stored;
    let definition = serde_json::from_str(&subject.definition).unwrap_or_default();
    let places = Places::new(&definition);
    let (machine, execution) = (address::machine(&names.machine), names.address(""));
    let around = places.around(&step.stored);
    let addresses = Vec::from_iter(around.iter().map(|it| names.step_address(&it.key)));
    let mut crumbs: Vec<(&str, &str)> = vec![(&machine, &names.machine), (&execution, &names.name)];
    crumbs.extend(addresses.iter().zip(&around).map(|(address, it)| (address.as_str(), it.state)));
    let title =
        html! { (visit.state) (places.items(names, &step.stored)) " " (look::badge(visit.status)) };
    let within = html! {
        @if visit.threads.is_some() {
            a.button href=(names.timeline_address(&[("within", &key.0)])) { "The steps within" }
        }
    };
    let state = places.definition(&visit.state);
    let mut definition = state.to_string();
    visitor.veil(&mut definition);
    html! {
        div #step data-live[visit.status.is_open()] {
            (widgets::heading(&crumbs, title, within))
            div.card #facts {
                dl.facts {
                    div { dt { "Type" } dd { (places.kind(&visit.state)) } }
                    @if let Some(activity) = state["Resource"].as_str().and_then(asl::activity_name) {
                        div { dt { "Activity" } dd { a href=(address::activity(activity)) { (activity) } } }
                    }
                    div { dt { "Entered" } dd { (widgets::time(visit.entered_at)) } }
                    @if let Some(time) = visit.started_at {
                        div { dt { "Taken by a worker" } dd { (widgets::time(time)) } }
                    }
                    div {
                        dt { "Duration" }
                        dd { (widgets::duration(timeline::end(subject, visit) - visit.entered_at)) }
                    }
                }
                div.doing { (timeline::doing(&places, subject, step)) }
            }
            section #attempts { (attempts(step)) }
            div.columns #payloads { (payloads(names, details)) }
            details #definition { summary { "The state's definition" } (widgets::json(&definition)) }
        }
    }
}

/// The last is open, unless the step got over it.
fn attempts(step: &Step) -> Markup {
    let (total, status) = (step.stored.setbacks, step.stored.visit.status);
    html! {
        @if total > 0 {
            h2 {
                (widgets::counted(total, "failed attempt"))
                @if total > step.setbacks.len() as u64 {
                    span.muted { "The last " (step.setbacks.len()) " are shown." }
                }
            }
        }
        @for (number, setback) in (1..=total).rev().zip(&step.setbacks) {
            details.card.attempt id={ "attempt-" (number) } open[number == total && status != VisitStatus::Succeeded] {
                summary {
                    "Attempt " (number) " failed at " (widgets::time(setback.time)) " "
                    span.fault { (widgets::clip(setback.error.as_deref().unwrap_or_default(), 80)) }
                }
                (failure::setback(setback))
            }
        }
    }
}

/// What went in and came out. A task's own are left out where they are the state's.
fn payloads(names: &Names, details: &StepDetails) -> Markup {
    let visit = &details.step.stored.visit;
    let [input, task, result, output] = details
        .events
        .each_ref()
        .map(|event| payload::members(event.as_deref().unwrap_or_default()));
    let arguments = if task.get("parameters").is_some() { "parameters" } else { "input" };
    let parts = [
        ("Input", visit.input_event, &input, "input"),
        (
            "Task's input",
            visit.task_event.filter(|_| task[arguments] != input["input"]),
            &task,
            arguments,
        ),
        (
            "Task's result",
            visit.result_event.filter(|_| result["output"] != output["output"]),
            &result,
            "output",
        ),
        ("Output", visit.output_event, &output, "output"),
        ("Assigned variables", visit.output_event, &output, "assignedVariables"),
    ];
    html! {
        @for (title, event, members, member) in parts {
            @if let Some(event) = event.filter(|_| members.get(member).is_some()) {
                section { h2 { (title) } (payload::of_member(names, event, members, member)) }
            }
        }
        @for (title, start) in [("Input", &visit.input_start), ("Output", &visit.output_start)] {
            @if let Some(start) = start.as_ref().filter(|_| visit.input_event.is_none()) {
                section {
                    h2 { (title) }
                    (widgets::json(start))
                    @if start.ends_with('…') { p.muted { "Within a distributed Map, only the start is kept." } }
                }
            }
        }
    }
}
