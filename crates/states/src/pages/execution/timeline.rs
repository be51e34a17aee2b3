//! The list of an execution's steps, with a bar for the time of each.

use asl::{Millis, Visit, VisitStatus};
use maud::{Markup, html};
use serde::Deserialize;

use super::{Names, failure, look, places::Places};
use crate::{
    pages::{
        PageError, activities,
        widgets::{self, Tone},
    },
    service::{
        Waiting,
        inspection::{Overview, Step, Subject},
    },
    store::{StoredVisit, VisitFilter, VisitPlace},
};

/// So that a short step has a bar to see, in percent.
const LEAST_WIDTH: f64 = 0.8;
const DEEPEST_INDENT: usize = 4;

/// Which steps the query asks for.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Selection {
    status: String,
    state: String,
    within: String,
    /// A [`VisitPlace`], with its parts joined by commas.
    from: String,
}

impl Selection {
    pub(super) fn filter(&self) -> Result<Option<VisitFilter>, PageError> {
        if !self.within.is_empty() {
            return Ok(Some(VisitFilter::Within(self.within.clone())));
        }
        let status = VisitStatus::ALL.into_iter().find(|status| self.has(*status));
        if status.is_none() && !self.status.is_empty() {
            let known = VisitStatus::ALL.map(|status| look::of(status).word).join(", ");
            return Err(PageError::bad_request(format!("A step's status is one of {known}.")));
        }
        let state = Some(self.state.clone()).filter(|state| !state.is_empty());
        Ok((status.is_some() || state.is_some()).then_some(VisitFilter::Having { status, state }))
    }

    pub(super) fn place(&self) -> Result<VisitPlace, PageError> {
        let read = || {
            let (status, rest) = self.from.split_once(',')?;
            let (key, state) = rest.split_once(',')?;
            Some(VisitPlace { status: status.parse().ok()?, state: state.into(), key: key.into() })
        };
        let place = if self.from.is_empty() { Some(VisitPlace::default()) } else { read() };
        place.ok_or_else(|| PageError::bad_request("'from' names no place in the list of steps."))
    }

    fn has(&self, status: VisitStatus) -> bool {
        look::of(status).word.eq_ignore_ascii_case(&self.status)
    }

    fn address(&self, names: &Names, from: &str) -> String {
        let Self { status, state, within, .. } = self;
        names.timeline_address(&[
            ("status", status),
            ("state", state),
            ("within", within),
            ("from", from),
        ])
    }
}

pub(super) fn section(
    names: &Names,
    places: &Places<'_>,
    selection: &Selection,
    overview: &Overview,
) -> Markup {
    let Overview { subject, steps, is_outline, next, .. } = overview;
    let depths = steps.iter().map(|step| step.stored.key.surroundings().len());
    let top = depths.min().unwrap_or_default();
    let rows = html! {
        @for step in steps {
            @let depth = if *is_outline { step.stored.key.surroundings().len() - top } else { 0 };
            (row(names, places, subject, step, depth))
        }
    };
    html! {
        h2 { "Timeline" @if !is_outline { span.muted { "Failed and running steps come first." } } }
        @if !overview.has_all_visits {
            p.muted {
                "It started under an earlier version, which noted no steps. "
                a href=(names.address("/events")) { "Its events" } " tell what happened."
            }
        }
        (chips(names, selection, overview))
        @if !steps.is_empty() {
            div.timeline #steps { (widgets::table(&["Step", "Status", ">Duration", "When"], rows)) }
        } @else if overview.has_all_visits {
            (widgets::empty("No steps", html! { "The execution has entered no such state." }))
        }
        div.pager #pager {
            @if !selection.from.is_empty() { a.button href=(selection.address(names, "")) { "First" } }
            @if let Some(VisitPlace { status, state, key }) = next {
                a.button rel="next" href=(selection.address(names, &format!("{status},{key},{state}"))) { "Next" }
            }
        }
    }
}

fn chips(names: &Names, selection: &Selection, overview: &Overview) -> Markup {
    let state = selection.state.as_str();
    let tallies = overview.tallies.iter().filter(|it| state.is_empty() || it.state == state);
    let is_whole = selection.within.is_empty();
    let chip = |status: &str, is_current: bool, label: Markup| {
        let address = names.timeline_address(&[("state", state), ("status", status)]);
        html! { a.chip href=(address) aria-current=[is_current.then_some("true")] { (label) } }
    };
    html! {
        nav.filters #chips aria-label="Steps by status" {
            @if !is_whole || !state.is_empty() {
                span { "Only " strong { @if is_whole { (state) } @else { "one part" } } "." }
                a href=(names.timeline_address(&[])) { "Show every step" }
            }
            @if is_whole && tallies.clone().next().is_some() {
                (chip("", selection.status.is_empty(), html! { "All " (look::total(tallies.clone())) }))
                @for status in VisitStatus::ALL {
                    @let own = tallies.clone().filter(|tally| tally.status == status);
                    @let look::Look { sign, word, .. } = look::of(status);
                    @if own.clone().next().is_some() {
                        @let label = html! { (sign) " " (word) " " (look::total(own)) };
                        (chip(&word.to_lowercase(), selection.has(status), label))
                    }
                }
            }
        }
    }
}

fn row(names: &Names, places: &Places<'_>, subject: &Subject, step: &Step, depth: usize) -> Markup {
    let StoredVisit { key, visit, setbacks } = &step.stored;
    let is_item = places.around(&step.stored).last().is_some_and(|around| around.item.is_some());
    let shows_error = match visit.status {
        VisitStatus::Succeeded | VisitStatus::Running => false,
        // The step within it, where the error arose, has a row of its own.
        VisitStatus::Failed => {
            visit.ended_threads.is_none_or(|ended| ended == 0) || key.surroundings().is_empty()
        }
        _ => true,
    };
    html! {
        tr id={ "step-" (key.0) } {
            td class={ "depth-" (depth.min(DEEPEST_INDENT)) } {
                a.name href=(names.step_address(key)) { (visit.state) }
                (places.items(names, &step.stored))
                @if let Some(input) = visit.input_start.as_ref().filter(|_| is_item) {
                    small.preview { code { (widgets::clip(input, 120)) } }
                }
                @if let Some(last) = step.setbacks.first().filter(|_| shows_error) {
                    small.fault { (failure::brief(last)) }
                }
                (doing(places, subject, step))
            }
            td {
                (look::badge(visit.status))
                @if *setbacks > u64::from(matches!(visit.status, VisitStatus::Failed | VisitStatus::Caught)) {
                    small { (widgets::counted(*setbacks, "failed attempt")) }
                }
            }
            td.number { (widgets::duration(end(subject, visit) - visit.entered_at)) }
            td.when { (bar(subject, step)) }
        }
    }
}

/// What a step does or waits for, and what it has started.
pub(super) fn doing(places: &Places<'_>, subject: &Subject, step: &Step) -> Markup {
    let (visit, now) = (&step.stored.visit, subject.now);
    let noun = match places.kind(&visit.state) {
        "Map" => Some("items"),
        _ => visit.status.is_open().then_some("branches"),
    };
    let verb = match visit.status {
        VisitStatus::Retrying => Some("Next attempt"),
        VisitStatus::Running if places.kind(&visit.state) == "Wait" => Some("Goes on"),
        _ => None,
    };
    html! {
        @if let (Some(noun), Some(total), Some(ended)) = (noun, visit.threads, visit.ended_threads) {
            small {
                @if visit.status == VisitStatus::Running { progress max=(total) value=(ended) {} " " }
                (widgets::count(ended)) " of " (widgets::count(total)) " " (noun) " ended"
            }
        }
        @if let Some((verb, due)) = verb.zip(visit.due_at) {
            small { (verb) " " (widgets::distance(now, due.max(now))) ", at " (widgets::time(due)) }
        }
        @if let Some(task) = &step.task {
            @if let Some(progress) = &task.progress { small.progress { (activities::progress(progress)) } }
            @if let Some(waiting) = &step.waiting {
                small { (activities::why_waiting(now, &task.activity, waiting)) }
            }
            @if let Some(time) = task.heard_at {
                small {
                    "On " (task.worker_name.as_deref().unwrap_or("a worker without a name"))
                    ", heard " (widgets::distance(now, time))
                }
            }
        }
        @if let Some(child) = visit.child.as_deref().and_then(Names::of_arn) {
            small { (failure::child_link(&child)) }
        }
    }
}

/// A warning for each activity of these steps that no worker serves.
pub(super) fn unserved(steps: &[Step], now: Millis) -> Markup {
    let stuck = steps.iter().filter_map(|step| {
        let waiting = step.waiting.as_ref().filter(|it| matches!(it, Waiting::Unserved { .. }))?;
        Some((&step.task.as_ref()?.activity, waiting))
    });
    html! {
        @for (activity, waiting) in std::collections::BTreeMap::from_iter(stuck) {
            (widgets::notice(Tone::Warning, activities::why_waiting(now, activity, waiting)))
        }
    }
}

pub(super) fn end(subject: &Subject, visit: &Visit) -> Millis {
    if visit.status.is_open() { subject.now } else { visit.changed_at }
}

/// Thin while the step waits for a worker or a retry, with a tick at each failed attempt.
fn bar(subject: &Subject, step: &Step) -> Markup {
    let visit = &step.stored.visit;
    let length = (subject.stopped_at.unwrap_or(subject.now) - subject.started_at).max(1) as f64;
    let share = |time: Millis| (time - subject.started_at) as f64 / length * (100.0 - LEAST_WIDTH);
    let piece = |class: &str, from: Millis, to: Millis, (y, height): (u8, u8)| {
        let width = (share(to) - share(from)).max(0.0) + LEAST_WIDTH;
        let [x, width] = [share(from), width].map(|share| format!("{share:.2}%"));
        html! { rect class=(class) x=(x) width=(width) y=(y) height=(height) {} }
    };
    let end = end(subject, visit);
    let works = !matches!(visit.status, VisitStatus::Queued | VisitStatus::Retrying);
    let start = widgets::duration(visit.entered_at - subject.started_at);
    html! {
        svg class=(look::of(visit.status).tone.class()) role="img" height="14" {
            title { "From " (widgets::time_text(visit.entered_at)) ", " (start) " after the start" }
            (piece("waited", visit.entered_at, end, (5, 4)))
            @if works { (piece("worked", visit.started_at.unwrap_or(visit.entered_at), end, (2, 10))) }
            @for setback in &step.setbacks { (piece("setback", setback.time, setback.time, (0, 14))) }
        }
    }
}
