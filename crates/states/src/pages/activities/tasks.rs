//! Open tasks: how far they have come, or why they wait.

use asl::Millis;
use maud::{Markup, html};
use protocol::TaskProgress;

use crate::{
    pages::{
        address,
        widgets::{self, Tone},
    },
    service::Waiting,
    store::OpenTask,
};

pub(super) fn table(now: Millis, tasks: &[OpenTask]) -> Markup {
    if tasks.is_empty() {
        return widgets::empty("No tasks", html! { "None runs or waits at the moment." });
    }
    let rows = html! {
        @for task in tasks {
            tr {
                td {
                    a.name href=(address::execution(&task.machine, &task.execution)) { (task.machine) }
                    small { (task.execution) }
                }
                td data-label="State" { (task.state) }
                td {
                    @if task.is_held {
                        (widgets::badge(Tone::Busy, "Running"))
                    } @else {
                        (widgets::badge(Tone::Idle, "Waiting"))
                    }
                    @if let Some(worker) = &task.worker_name { small { (worker) } }
                }
                td.cause {
                    @if let Some(news) = &task.progress { (progress(news)) }
                    @if let Some(time) = task.heard_at { small { "heard " (widgets::distance(now, time)) } }
                }
                td.number data-label="Open for" { (widgets::duration(now - task.scheduled_at)) }
            }
        }
    };
    widgets::table(&["Execution", "State", "Status", "Progress", ">Open for"], rows)
}

/// A task's rows, bytes and rate, in one line.
pub(in crate::pages) fn progress(progress: &TaskProgress) -> Markup {
    let mut parts = Vec::from_iter(progress.label.clone());
    // An estimate that the rows have outgrown says nothing about the end.
    parts.push(match (progress.files, progress.expected_rows.filter(|&all| all > progress.rows)) {
        (Some(files), _) => widgets::counted(files, "file"),
        (None, Some(all)) => {
            format!("{} of about {}", widgets::count(progress.rows), widgets::counted(all, "row"))
        }
        (None, None) => widgets::counted(progress.rows, "row"),
    });
    if progress.files.is_none() {
        parts.push(format!("{}/s", widgets::counted(progress.rows_per_second, "row")));
    }
    if progress.bytes > 0 {
        parts.push(format!("{} at {}/s", bytes(progress.bytes), bytes(progress.bytes_per_second)));
    }
    html! { (parts.join(" · ")) }
}

pub(in crate::pages) fn bytes(count: u64) -> String {
    let units = [(1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    let unit = units.into_iter().find(|(size, _)| count as f64 >= *size);
    unit.map_or(format!("{count} B"), |(size, name)| format!("{:.1} {name}", count as f64 / size))
}

/// Why the tasks of an activity have not been taken, and what to do about it.
pub(in crate::pages) fn why_waiting(now: Millis, activity: &str, waiting: &Waiting) -> Markup {
    let link = |name: &str| html! { a href=(address::activity(name)) { (name) } };
    html! {
        @match waiting {
            Waiting::ForItsTurn(workers) => {
                "Waiting for a free slot: " (link(activity)) " has " (widgets::counted(*workers as u64, "worker")) "."
            }
            Waiting::Unserved { last_seen_at, near } => {
                strong { "No worker serves " (link(activity)) "." }
                @if let Some(near) = near {
                    " Did you mean " (link(near)) "?"
                    @if environment(near) != environment(activity) {
                        " The state's " code { "Resource" } " must start with the workers' "
                        code { "EnvironmentName" } ", in the same letter case."
                    }
                } @else if let Some(time) = last_seen_at {
                    " The last one was heard " (widgets::distance(now, *time))
                    ". Its tasks go on when one is back."
                } @else {
                    " Its tasks wait until one starts."
                }
            }
        }
    }
}

fn environment(activity: &str) -> Option<&str> {
    activity.rsplit_once('-').map(|(environment, _)| environment)
}
