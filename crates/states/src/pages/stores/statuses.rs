//! What each environment's workers say of a store.

use asl::Millis;
use maud::{Markup, html};
use protocol::{EnvironmentStatus, EpochTime, store_status};

use crate::pages::widgets::{self, Tone};

/// The colour, the word and the detail.
pub(in crate::pages) fn verdict(status: &EnvironmentStatus) -> (Tone, &'static str, &str) {
    let message = status.message.as_deref().unwrap_or_default();
    match status.status.as_deref() {
        _ if status.silent => (Tone::Warning, "Unknown", "Its workers have stopped reporting."),
        _ if status.pending => (Tone::Busy, "Checking", "Its workers have not answered yet."),
        Some(store_status::SUCCESS)
            if status.last_success_date.is_none() && !message.is_empty() =>
        {
            (Tone::Idle, "Not checked", message)
        }
        Some(store_status::SUCCESS) => (Tone::Good, "Up", message),
        Some(store_status::DISABLED) => (Tone::Idle, "Disabled", "A local store has its name."),
        _ => (Tone::Bad, "Down", message),
    }
}

fn environment(status: &EnvironmentStatus) -> &str {
    if status.environment_name.is_empty() { "(no environment)" } else { &status.environment_name }
}

/// For one cell of a list.
pub(super) fn summary(statuses: &[EnvironmentStatus]) -> Markup {
    html! {
        @if statuses.is_empty() { span.muted { "No worker has reported" } }
        @for status in statuses {
            @let (tone, word, detail) = verdict(status);
            div.verdict {
                (widgets::badge(tone, word)) " " (environment(status))
                @if tone == Tone::Bad { small { (widgets::clip(detail, 200)) } }
            }
        }
    }
}

pub(super) fn table(now: Millis, statuses: &[EnvironmentStatus]) -> Markup {
    if statuses.is_empty() {
        return widgets::empty(
            "No worker has reported",
            html! { "Workers check a store when it reaches them." },
        );
    }
    let when = |date: Option<EpochTime>| {
        date.map_or(html! { span.muted { "Never" } }, |date| {
            widgets::time_from(now, date.0.as_millisecond())
        })
    };
    let rows = html! {
        @for status in statuses {
            @let (tone, word, detail) = verdict(status);
            tr {
                td { span.name { (environment(status)) } }
                td { (widgets::badge(tone, word)) }
                td.cause { (detail) }
                td data-label="Checked" { (when(status.last_update_date)) }
                td data-label="Last up" { (when(status.last_success_date)) }
            }
        }
    };
    widgets::table(&["Environment", "Status", "Detail", "Checked", "Last up"], rows)
}
