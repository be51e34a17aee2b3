//! Home: what needs somebody first, then what runs, what ran and what will.

use std::sync::Arc;

use asl::Millis;
use axum::{
    Form, Router,
    extract::{Path, State},
    response::{Html, Redirect},
    routing::{get, post},
};
use maud::{Markup, html};
use protocol::{ListStores, ListStoresOutput, store_status};
use serde::Deserialize;

use super::{
    PageError, Visitor, activities, address,
    layout::{self, Section},
    lists,
    widgets::{self, Tone},
};
use crate::{
    api::{Api, Serve},
    service::{Condition, Situation, Waiting, Worker},
    store::{Backlog, Summary},
};

const MAX_ACTIVITIES: u32 = 1_000;
const MAX_ROWS: usize = 20;

pub(super) fn routes() -> Router<Arc<Api>> {
    Router::new().route("/", get(show)).route("/machines/{machine}/dismiss", post(dismiss))
}

async fn show(State(api): State<Arc<Api>>, visitor: Visitor) -> Result<Html<String>, PageError> {
    let reading = api.engine.call(|service| {
        let workforce = service.workforce()?;
        let queues = service.store.backlogs(MAX_ACTIVITIES)?.into_iter();
        let queues = queues.filter(|queue| queue.depth > 0);
        let queues = queues.map(|queue| (workforce.why_waiting(&queue.activity), queue));
        Ok((service.situation()?, workforce.troubled(), Vec::from_iter(queues)))
    });
    let ((situation, workers, mut queues), stores) =
        tokio::try_join!(reading, ListStores {}.serve(&api))?;
    queues.sort_by_key(|(why, queue)| (!is_unserved(why), -queue.oldest_age));
    let (now, unhealthy) = (situation.now, unhealthy(situation.now, &workers, &stores));
    let waiting = queues.iter().map(|(_, queue)| queue.depth.unsigned_abs()).sum();
    let is_stuck = queues.iter().any(|(why, _)| is_unserved(why));
    let as_of = html! { span #as-of.muted data-live { "As of " (widgets::time(now)) } };
    let content = html! {
        (widgets::heading(&[], html! { "Home" }, as_of))
        div #situation data-live {
            div.tiles {
                (tile("/executions?status=standing", Tone::Bad, situation.failure_count, "Failed"))
                (tile("/executions?status=running", Tone::Busy, situation.running_count, "Running"))
                (tile("/activities", if is_stuck { Tone::Warning } else { Tone::Busy }, waiting, "Tasks waiting"))
                (tile("#unhealthy", Tone::Bad, unhealthy.len() as u64, "Unhealthy"))
            }
            (failures(&visitor, &situation))
            @if !unhealthy.is_empty() {
                h2 #unhealthy { "Unhealthy stores and workers" }
                (widgets::table(&["Name", "Status", "Detail"], html! {
                    @for row in unhealthy.iter().take(MAX_ROWS) { (row) }
                }))
                (more(unhealthy.len()))
            }
            @if !queues.is_empty() { h2 { "Tasks that wait for a worker" } (queue_table(now, &queues)) }
            (skipped(&situation))
            @if situation.has_machines { (runs(&situation)) } @else {
                div.below {
                    (widgets::empty("No state machines yet", html! {
                        @if visitor.may_operate() { a href="/new-machine" { "Create the first one" } ". " }
                        "What fails, runs and comes next will show here."
                    }))
                }
            }
        }
    };
    Ok(layout::page(&visitor, "Home", Section::Home, content))
}

fn is_unserved(why: &Waiting) -> bool {
    matches!(why, Waiting::Unserved { .. })
}

fn tile(address: &str, tone: Tone, count: u64, label: &str) -> Markup {
    let tone = if count == 0 { Tone::Idle } else { tone };
    html! { a.tile.(tone.class()) href=(address) { strong { (widgets::count(count)) } (label) } }
}

fn more(rows: usize) -> Markup {
    html! { @if rows > MAX_ROWS { p.muted { "There are " (rows - MAX_ROWS) " more." } } }
}

fn failures(visitor: &Visitor, situation: &Situation) -> Markup {
    let rows = html! {
        @for (latest, count) in &situation.failing {
            @let machine = address::machine(&latest.machine);
            // With an id, a live update cannot hand the focused button to another machine.
            tr id={ "failed-" (latest.machine) } {
                td {
                    (lists::titled_link(latest))
                    @if *count > 1 {
                        small {
                            a href={ (machine) "/executions?status=standing" } {
                                "and " (widgets::counted(count - 1, "earlier failure"))
                            }
                        }
                    }
                }
                (failure_cells(situation.now, latest))
                td {
                    @if visitor.may_operate() {
                        form.actions method="post" action={ (machine) "/dismiss" } {
                            (visitor.form_token())
                            button.small name="until" value=(situation.now)
                                aria-label={ "Dismiss the failures of " (latest.machine) } {
                                @if *count > 1 { "Dismiss all" } @else { "Dismiss" }
                            }
                        }
                    }
                }
            }
        }
    };
    let shown: u64 = situation.failing.iter().map(|(_, count)| count).sum();
    html! {
        @if shown > 0 {
            h2 { "Failures that stand" }
            (widgets::table(&["Execution", "Status", "Ended", "Error", ""], rows))
            @if shown < situation.failure_count {
                p { a href="/executions?status=standing" { "More machines have failures." } }
            }
        }
    }
}

fn failure_cells(now: Millis, failure: &Summary) -> Markup {
    let (tone, label) = widgets::status_look(failure.status);
    html! {
        td { (widgets::badge(if failure.stands { tone } else { Tone::Idle }, label)) }
        td.when { (widgets::time_from(now, failure.stopped_at.unwrap_or(now))) }
        td.cause { (lists::reason(failure)) }
    }
}

/// A row for each store that is down in an environment, and for each worker in trouble.
fn unhealthy(now: Millis, workers: &[Worker], stores: &ListStoresOutput) -> Vec<Markup> {
    let row = |address: &str, name: &str, kind: &str, badge: Markup, detail: Markup| {
        html! { tr { td { a.name href=(address) { (name) small { (kind) } } } td { (badge) } td.cause { (detail) } } }
    };
    let mut rows = Vec::from_iter(stores.key_fault.iter().map(|fault| {
        row(
            "/stores",
            "Central stores",
            "",
            widgets::badge(Tone::Bad, "Unreadable"),
            html! { (fault) },
        )
    }));
    let central = stores.stores.iter().map(|store| (&store.name, &store.environments));
    let local = stores.local_stores.iter().map(|store| (&store.name, &store.environments));
    for (name, environments) in central.chain(local) {
        // Of an environment that has fallen silent, its workers are the news.
        for report in environments.iter().filter(|report| !report.silent) {
            if report.status.as_deref() == Some(store_status::ERROR) {
                let kind = match report.environment_name.as_str() {
                    "" => "Store".to_owned(),
                    environment => format!("Store in {environment}"),
                };
                let detail = widgets::clip(report.message.as_deref().unwrap_or_default(), 240);
                let badge = widgets::badge(Tone::Bad, "Down");
                rows.push(row(&address::store(name), name, &kind, badge, html! { (detail) }));
            }
        }
    }
    rows.extend(workers.iter().map(|worker| {
        let (badge, detail) = if worker.condition == Condition::Silent {
            let heard = html! { "Last heard " (widgets::time_from(now, worker.seen_at)) };
            (widgets::badge(Tone::Bad, "Silent"), heard)
        } else {
            let down = worker.description.as_ref().map(|own| own.down_stores.join(", "));
            (
                widgets::badge(Tone::Warning, "Unhealthy"),
                html! { "Cannot use " (down.unwrap_or_default()) },
            )
        };
        row("/activities#workers", &worker.name, "Worker", badge, detail)
    }));
    rows
}

fn queue_table(now: Millis, queues: &[(Waiting, Backlog)]) -> Markup {
    let rows = html! {
        @for (why, Backlog { activity, depth, oldest_age }) in queues.iter().take(MAX_ROWS) {
            tr {
                td { a.name href=(address::activity(activity)) { (activity) } }
                td.when {
                    (widgets::counted(depth.unsigned_abs(), "task"))
                    small { "the oldest for " (widgets::duration(*oldest_age)) }
                }
                td.cause { (activities::why_waiting(now, activity, why)) }
            }
        }
    };
    html! { (widgets::table(&["Activity", "Waiting", "Why"], rows)) (more(queues.len())) }
}

fn skipped(situation: &Situation) -> Markup {
    let rows = html! {
        @for schedule in &situation.skipped {
            tr {
                td { (schedule_link(&schedule.plan.machine, &schedule.plan.name)) }
                td.when { @if let Some(time) = schedule.last_at { (widgets::time_from(situation.now, time)) } }
                td.cause { @if let Some(reason) = &schedule.skip_reason { "Nothing was started: " (reason) } }
            }
        }
    };
    html! {
        @if !situation.skipped.is_empty() {
            h2 { "Skipped" }
            (widgets::table(&["Schedule", "Was due", "Why"], rows))
        }
    }
}

fn schedule_link(machine: &str, name: &str) -> Markup {
    html! { a.name href={ (address::machine(machine)) "/schedules" } { (machine) small { (name) } } }
}

fn runs(situation: &Situation) -> Markup {
    let Situation { now, running, ended, upcoming, made_good, .. } = situation;
    let running_rows = html! {
        @for run in running {
            tr {
                td { (lists::titled_link(run)) }
                td.when { (widgets::duration(lists::elapsed(*now, run))) small { (widgets::time(run.started_at)) } }
            }
        }
    };
    let upcoming_rows = html! {
        @for next in upcoming {
            tr { td { (schedule_link(&next.machine, &next.name)) } td.when { (widgets::time_from(*now, next.time)) } }
        }
    };
    let made_good_rows = html! {
        @for failure in made_good { tr { td { (lists::titled_link(failure)) } (failure_cells(*now, failure)) } }
    };
    html! {
        div.columns {
            section {
                h2 {
                    "Running"
                    @if situation.running_count > running.len() as u64 { a href="/executions?status=running" { "Show all" } }
                }
                @if running.is_empty() {
                    (widgets::empty("Nothing is running", html! {}))
                } @else { (widgets::table(&["Execution", "Running for"], running_rows)) }
            }
            section {
                h2 { "Next scheduled" }
                @if upcoming.is_empty() {
                    (widgets::empty("Nothing is scheduled", html! {}))
                } @else { (widgets::table(&["Schedule", "Starts"], upcoming_rows)) }
            }
        }
        @if !made_good.is_empty() {
            h2 { "Failures made good" }
            (widgets::table(&["Execution", "Status", "Ended", "Error"], made_good_rows))
        }
        @if !ended.is_empty() {
            h2 { "Ended last" a href="/executions" { "Show all" } }
            (lists::table(*now, ended, true))
        }
    }
}

/// Carries the time of its page, so that no failure is dismissed before it could be seen.
#[derive(Deserialize)]
struct Dismissal {
    until: Millis,
}

async fn dismiss(
    State(api): State<Arc<Api>>,
    Path(machine): Path<String>,
    Form(Dismissal { until }): Form<Dismissal>,
) -> Result<Redirect, PageError> {
    api.engine.call(move |service| service.dismiss_failures(&machine, until)).await?;
    Ok(Redirect::to("/"))
}
