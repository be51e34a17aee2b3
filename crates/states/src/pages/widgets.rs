//! The small parts that pages are made of. `assets/style.css` gives them their look.

use std::sync::LazyLock;

use asl::Millis;
use jiff::{Timestamp, ZonedDateTime, tz::TimeZone};
use maud::{Markup, html};
use protocol::ExecutionStatus;

use super::Visitor;

/// More of a payload would slow the page down, and nobody reads it there.
const MAX_JSON_CHARACTERS: usize = 64 << 10;

/// The zone of every time on a page.
pub(super) static ZONE: LazyLock<TimeZone> =
    LazyLock::new(|| TimeZone::try_system().unwrap_or(TimeZone::UTC));

/// What a colour means. Its class sets the CSS variables `--tone` and `--tint`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tone {
    Good,
    Bad,
    Warning,
    Busy,
    Idle,
}

impl Tone {
    pub(super) fn class(self) -> &'static str {
        match self {
            Self::Good => "good",
            Self::Bad => "bad",
            Self::Warning => "warning",
            Self::Busy => "busy",
            Self::Idle => "idle",
        }
    }
}

/// A word with a colour and a sign.
pub(super) fn badge(tone: Tone, label: &str) -> Markup {
    html! { span.badge.(tone.class()) { (label) } }
}

pub(super) fn status_look(status: ExecutionStatus) -> (Tone, &'static str) {
    match status {
        ExecutionStatus::Running => (Tone::Busy, "Running"),
        ExecutionStatus::Succeeded => (Tone::Good, "Succeeded"),
        ExecutionStatus::Failed => (Tone::Bad, "Failed"),
        ExecutionStatus::TimedOut => (Tone::Bad, "Timed out"),
        ExecutionStatus::Aborted => (Tone::Idle, "Stopped"),
    }
}

pub(super) fn status(status: ExecutionStatus) -> Markup {
    let (tone, label) = status_look(status);
    badge(tone, label)
}

/// A message that stands out from its page.
pub(super) fn notice(tone: Tone, content: Markup) -> Markup {
    let role = if tone == Tone::Bad { "alert" } else { "status" };
    html! { div.notice.(tone.class()) role=(role) { (content) } }
}

/// The top of a page: the addresses and names of the pages above it, its title and its buttons.
pub(super) fn heading(above: &[(&str, &str)], title: Markup, actions: Markup) -> Markup {
    html! {
        div.heading {
            div {
                @if !above.is_empty() {
                    nav.crumbs aria-label="Breadcrumb" {
                        @for (address, name) in above { a href=(address) { (name) } }
                    }
                }
                h1 { (title) }
            }
            div.actions { (actions) }
        }
    }
}

/// A button that posts to an address. A viewer gets none.
pub(super) fn action(visitor: &Visitor, address: &str, class: &str, label: &str) -> Markup {
    html! {
        @if visitor.may_operate() {
            form method="post" action=(address) {
                (visitor.form_token())
                button class=(class) { (label) }
            }
        }
    }
}

/// `rows` are `tr`s. On a phone each becomes a block, in which a cell's `data-label` names it.
///
/// A column whose name starts with `>` is aligned to the right, for cells of the class `number`.
pub(super) fn table(columns: &[&str], rows: Markup) -> Markup {
    html! {
        div.table {
            table {
                thead {
                    tr {
                        @for column in columns {
                            th.number[column.starts_with('>')] scope="col" {
                                (column.trim_start_matches('>'))
                            }
                        }
                    }
                }
                tbody { (rows) }
            }
        }
    }
}

/// What stands in place of a list without entries.
pub(super) fn empty(title: &str, hint: Markup) -> Markup {
    html! { div.empty { strong { (title) } p { (hint) } } }
}

/// Indented if it is JSON, and cut if it is huge.
pub(super) fn json(text: &str) -> Markup {
    let text = indented(text);
    let shown = clip(&text, MAX_JSON_CHARACTERS);
    html! {
        pre.json tabindex="0" { (shown) }
        @if shown != text { p.muted { "This is only the start. The API gives all of it." } }
    }
}

/// JSON with a line for each value. Other text, and huge text, stays as it is.
pub(super) fn indented(text: &str) -> String {
    let small = Some(text).filter(|text| text.len() <= MAX_JSON_CHARACTERS);
    let value = small.and_then(|text| serde_json::from_str::<serde_json::Value>(text).ok());
    value.map_or_else(|| text.to_owned(), |value| format!("{value:#}"))
}

/// The start of a text, with an ellipsis if there is more.
pub(super) fn clip(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

pub(super) fn zoned(time: Millis, zone: &TimeZone) -> ZonedDateTime {
    Timestamp::from_millisecond(time).unwrap_or_default().to_zoned_datetime(zone.clone())
}

/// As `2027-01-04 07:00:00 CET`.
pub(super) fn time_text(time: Millis) -> String {
    zoned(time, &ZONE).strftime("%Y-%m-%d %H:%M:%S %Z").to_string()
}

pub(super) fn time(time: Millis) -> Markup {
    let instant = Timestamp::from_millisecond(time).unwrap_or_default();
    html! { time datetime=(instant) { (time_text(time)) } }
}

/// As `3 h ago` or `in 5 min`, with the exact time below it.
pub(super) fn time_from(now: Millis, then: Millis) -> Markup {
    html! { (distance(now, then)) small { (time(then)) } }
}

/// As `3 h ago` or `in 5 min`.
pub(super) fn distance(now: Millis, then: Millis) -> String {
    let span = match (now - then).abs() / 1000 {
        0 => return "now".to_owned(),
        seconds @ ..60 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", seconds / 60),
        seconds @ ..172_800 => format!("{} h", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    };
    if then < now { format!("{span} ago") } else { format!("in {span}") }
}

/// In its two largest units, as `850 ms`, `4.2 s` or `3 min 5 s`.
pub(super) fn duration(millis: Millis) -> String {
    let seconds = millis / 1000;
    let (large, unit, small, small_unit) = match seconds {
        ..1 => return format!("{} ms", millis.max(0)),
        1..10 if millis % 1000 >= 100 => return format!("{seconds}.{} s", millis % 1000 / 100),
        1..60 => return format!("{seconds} s"),
        60..3600 => (seconds / 60, "min", seconds % 60, "s"),
        3600..86_400 => (seconds / 3600, "h", seconds / 60 % 60, "min"),
        86_400.. => (seconds / 86_400, "d", seconds / 3600 % 24, "h"),
    };
    match small {
        0 => format!("{large} {unit}"),
        _ => format!("{large} {unit} {small} {small_unit}"),
    }
}

/// As `1,234,567`.
pub(super) fn count(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}

/// As `1 task` or `2 tasks`.
pub(super) fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_read_as_people_say_them() {
        let durations = [-5, 999, 1000, 4250, 59_999, 60_000, 185_000, 3_660_000, 90_000_000];
        assert_eq!(
            durations.map(duration).join(", "),
            "0 ms, 999 ms, 1 s, 4.2 s, 59 s, 1 min, 3 min 5 s, 1 h 1 min, 1 d 1 h"
        );
        assert_eq!([0, 999, 1000, 1_002_030].map(count), ["0", "999", "1,000", "1,002,030"]);
        let distances = [-500, -90_000, 7_200_000, -200_000_000].map(|then| distance(0, then));
        assert_eq!(distances, ["now", "1 min ago", "in 2 h", "2 days ago"]);
        assert_eq!([clip("héé", 2), clip("héé", 3)], ["hé…", "héé"]);
    }
}
