//! The list of a machine's schedules, and its buttons.

use std::{iter, sync::Arc};

use asl::Millis;
use axum::{
    Form,
    extract::{Path, Query, State},
    response::{Html, Redirect},
};
use jiff::tz::TimeZone;
use maud::{Markup, html};
use protocol::DeleteSchedule;
use serde::Deserialize;

use super::{Tab, frame, read};
use crate::{
    api::{Api, Serve},
    arn,
    pages::{
        PageError, Visitor, address,
        widgets::{self, Tone},
    },
    schedule::Plan,
    store::StoredSchedule,
};

const PAGE: u32 = 50;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Position {
    after: String,
}

/// Says where to, so that two people who both switch a schedule off leave it off.
#[derive(Deserialize)]
pub(super) struct Switch {
    enabled: bool,
}

pub(super) async fn show(
    State(api): State<Arc<Api>>,
    visitor: Visitor,
    Path(machine): Path<String>,
    Query(Position { after }): Query<Position>,
) -> Result<Html<String>, PageError> {
    let (head, mut schedules) = read(&api, &machine, move |service, head| {
        service.schedules_of(&head.machine.name, &after, PAGE + 1)
    })
    .await?;
    let has_more = schedules.len() > PAGE as usize;
    schedules.truncate(PAGE as usize);
    let content = html! {
        @if schedules.is_empty() {
            (widgets::empty("No schedules", html! { "This machine runs only when something starts it." }))
        } @else {
            (widgets::table(
                &["Schedule", "State", "When", "Next times", "Last time", ""],
                html! { @for schedule in &schedules { (row(&visitor, head.now, schedule)) } },
            ))
        }
        div.actions.below {
            @if visitor.may_operate() {
                a.button href={ (address::machine(&machine)) "/new-schedule" } { "New schedule" }
            }
            @if let Some(last) = schedules.last().filter(|_| has_more) {
                @let next = address::with_query(&Tab::SCHEDULES.of(&machine), &[("after", &last.plan.name)]);
                a.button.apart rel="next" href=(next) { "Next" }
            }
        }
    };
    Ok(frame(&visitor, &head, Tab::SCHEDULES, content))
}

fn row(visitor: &Visitor, now: Millis, schedule: &StoredSchedule) -> Markup {
    let (plan, here) =
        (&schedule.plan, address::schedule(&schedule.plan.machine, &schedule.plan.name));
    html! {
        tr {
            td {
                a.name href=(here) { (plan.name) }
                @if let Some(file) = &schedule.file { small { "from " (file) } }
            }
            td { @if plan.enabled { (widgets::badge(Tone::Good, "On")) } @else { (widgets::badge(Tone::Idle, "Off")) } }
            td { code { (plan.cron) } small { (plan.time_zone) } }
            td { @if let Some(next) = schedule.next_at { (times_from(plan, now, next, 3)) } }
            td data-label="last" {
                @if let Some(time) = schedule.last_at {
                    @if let Some(reason) = &schedule.skip_reason {
                        (widgets::badge(Tone::Warning, "Skipped")) " " (widgets::time_from(now, time))
                        small { (reason) }
                    } @else {
                        a href=(address::execution(&plan.machine, &plan.execution_name(time))) {
                            (widgets::time_from(now, time))
                        }
                    }
                }
            }
            td {
                @if visitor.may_operate() {
                    form.actions method="post" action={ (here) "/switch" } {
                        (visitor.form_token())
                        button.small name="enabled" value=((!plan.enabled).to_string()) {
                            @if plan.enabled { "Switch off" } @else { "Switch on" }
                        }
                        a.button.small href=(here) { "Edit" }
                    }
                }
            }
        }
    }
}

/// A plan's firings from `first` on, in its own zone.
pub(super) fn times_from(plan: &Plan, now: Millis, first: Millis, count: usize) -> Markup {
    let (timetable, zone) = (plan.timetable().ok(), TimeZone::get(&plan.time_zone));
    let zone = zone.unwrap_or(TimeZone::UTC);
    let times = iter::successors(Some(first), |time| timetable.as_ref()?.next_after(*time));
    html! {
        (widgets::distance(now, first))
        @for time in times.take(count).map(|time| widgets::zoned(time, &zone)) {
            small { time datetime=(time.timestamp()) { (time.strftime("%a %Y-%m-%d %H:%M:%S %Z")) } }
        }
    }
}

pub(super) async fn switch(
    State(api): State<Arc<Api>>,
    Path((machine, name)): Path<(String, String)>,
    Form(Switch { enabled }): Form<Switch>,
) -> Result<Redirect, PageError> {
    let list = Tab::SCHEDULES.of(&machine);
    let switching = api.engine.call(move |service| {
        service.put_schedule(&Plan { enabled, ..service.require_schedule(&machine, &name)?.plan })
    });
    switching.await?;
    Ok(Redirect::to(&list))
}

pub(super) async fn delete(
    State(api): State<Arc<Api>>,
    Path((machine, name)): Path<(String, String)>,
) -> Result<Redirect, PageError> {
    DeleteSchedule { state_machine_arn: arn::machine(&machine), name }.serve(&api).await?;
    Ok(Redirect::to(&Tab::SCHEDULES.of(&machine)))
}
