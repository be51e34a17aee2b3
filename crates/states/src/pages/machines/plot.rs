//! The plot of duration and rows per run.
//!
//! Its x is in percent and its y in pixels, so it fills any width while its text keeps its size.

use maud::{Markup, html};

use super::trend::Measure;
use crate::{
    pages::{
        lists,
        widgets::{self, Tone},
    },
    store::Summary,
};

pub(super) const RUNS: usize = 60;
/// Fewer runs leave the right side empty, in place of growing fat.
const FEWEST_LANES: usize = 24;
const HEIGHT: f64 = 96.0;
const NOTES: usize = 4;

/// A run, with the runs before it.
type Point<'a> = (&'a Summary, &'a [Summary]);

/// `runs` are in order of their start. Those before the last [`RUNS`] only tell what is usual.
pub(super) fn draw(runs: &[Summary]) -> Markup {
    let shown = runs.iter().enumerate().skip(runs.len().saturating_sub(RUNS));
    let points = Vec::from_iter(shown.map(|(index, run)| (run, &runs[..index])));
    let has_rows = points.iter().any(|(run, _)| run.rows.is_some());
    let strays = points.iter().rev().flat_map(|&(run, earlier)| {
        let stray =
            move |measure: Measure| Some((run, measure, measure.strays_from(run, earlier)?));
        [Measure::Rows, Measure::Duration].into_iter().filter_map(stray)
    });
    let strays = Vec::from_iter(strays.take(NOTES));
    html! {
        div.card {
            (chart(Measure::Duration, &points))
            @if has_rows { (chart(Measure::Rows, &points)) }
            @if let (Some((first, _)), Some((last, _))) = (points.first(), points.last()) {
                small.plot-span {
                    (widgets::counted(points.len() as u64, "run")) ", from " (widgets::time(first.started_at))
                    " to " (widgets::time(last.started_at))
                }
            }
            @if !strays.is_empty() {
                ul.plot-notes { @for (run, measure, usual) in strays { li { (note(run, measure, usual)) } } }
            }
        }
    }
}

fn note(run: &Summary, measure: Measure, usual: u64) -> Markup {
    let value = spell(measure, measure.of(run).unwrap_or(0));
    let (verdict, words) = match measure {
        Measure::Duration => ("Slowed", format!("took {value}")),
        Measure::Rows => ("Shrank", format!("moved {value} rows")),
    };
    html! {
        (widgets::badge(Tone::Warning, verdict)) " "
        a href=(lists::link(run)) { (run.name) }
        " " (words) ", against a usual " (spell(measure, usual)) "."
    }
}

fn chart(measure: Measure, points: &[Point<'_>]) -> Markup {
    let name = if measure == Measure::Rows { "Rows" } else { "Duration" };
    // A wait for a redrive would flatten every other bar.
    let sizes =
        points.iter().filter_map(|(run, _)| Some((measure.is_telling(run), measure.of(run)?)));
    let top = round_up(measure, sizes.max().map_or(0, |(_, greatest)| greatest));
    let y = |value: u64| (HEIGHT * (1.0 - value.min(top) as f64 / top as f64)).round();
    let lane = 100.0 / points.len().max(FEWEST_LANES) as f64;
    let percent = |lanes: f64| format!("{:.2}%", lanes * lane);
    let usual = points.last().and_then(|(run, earlier)| measure.usual(run, earlier));
    html! {
        figure.plot {
            figcaption {
                (name)
                @if let Some(usual) = usual { span.muted { "usually " (spell(measure, usual)) } }
            }
            svg height=(HEIGHT) role="img" aria-label={ (name) " of each run, the latest on the right" } {
                @for value in [0, top / 2, top] {
                    line x1="0" x2="100%" y1=(y(value)) y2=(y(value)) {}
                    text x="-8" y=(y(value) + 4.0) text-anchor="end" { (tick(measure, value)) }
                }
                @for (index, &(run, earlier)) in points.iter().enumerate() {
                    @let (left, value) = (index as f64, measure.of(run));
                    @let strays = measure.strays_from(run, earlier).is_some();
                    @let (tone, status) = match widgets::status_look(run.status) {
                        _ if strays => (Tone::Warning, "Unusual"),
                        (Tone::Good, _) if !measure.is_telling(run) => (Tone::Idle, "Redriven"),
                        (Tone::Good, status) => (Tone::Busy, status),
                        look => look,
                    };
                    // The notes and the list of executions have these links for the keyboard.
                    a class=(tone.class()) href=(lists::link(run)) tabindex="-1" {
                        title {
                            (value.map_or("No count".to_owned(), |value| spell(measure, value)))
                            " · " (status) " · " (widgets::time_text(run.started_at))
                        }
                        rect.lane x=(percent(left)) width=(percent(1.0)) height=(HEIGHT) {}
                        @if let Some(y) = value.map(|value| y(value).min(HEIGHT - 2.0)) {
                            rect.bar x=(percent(left + 0.15)) width=(percent(0.7)) y=(y) height=(HEIGHT - y) {}
                        }
                        @if strays || tone == Tone::Bad {
                            text x=(percent(left + 0.5)) y="-4" text-anchor="middle" {
                                @if !strays { "✕" } @else if measure == Measure::Rows { "▼" } @else { "▲" }
                            }
                        }
                    }
                }
                @if let Some(usual) = usual { line.usual x1="0" x2="100%" y1=(y(usual)) y2=(y(usual)) {} }
            }
        }
    }
}

fn spell(measure: Measure, value: u64) -> String {
    match measure {
        Measure::Duration => widgets::duration(value.try_into().unwrap_or(i64::MAX)),
        Measure::Rows => widgets::count(value),
    }
}

fn tick(measure: Measure, value: u64) -> String {
    let units = [(1_000_000_000, "G"), (1_000_000, "M"), (1_000, "k")];
    match units.into_iter().find(|(unit, _)| measure == Measure::Rows && value >= *unit) {
        Some((unit, prefix)) => format!("{} {prefix}", value as f64 / unit as f64),
        None if value == 0 => "0".to_owned(),
        None => spell(measure, value),
    }
}

/// The end of an axis: a round figure, whose half is round too.
fn round_up(measure: Measure, value: u64) -> u64 {
    let unit = match (measure, value) {
        (Measure::Duration, 3_600_001..) => 3_600_000,
        (Measure::Duration, 60_001..) => 60_000,
        _ => 1,
    };
    let powers = (0..19).map(|exponent| 10_u64.pow(exponent).saturating_mul(unit));
    let steps = |power: u64| [2, 4, 6, 8, 10].map(|step| power.saturating_mul(step));
    powers.flat_map(steps).find(|top| *top >= value).unwrap_or(value)
}
