//! An execution as a visitor may see it.

use crate::{
    pages::Visitor,
    service::inspection::{Overview, Step, StepDetails},
    store::{Excerpt, Setback, StoredVisit},
};

pub(super) fn overview(visitor: &Visitor, overview: &mut Overview) {
    for payload in overview.input.iter_mut().chain(&mut overview.output) {
        excerpt(payload, |text| visitor.veil(text));
    }
    if let Some(cause) = &mut overview.cause {
        excerpt(cause, |text| visitor.veil_cause(text));
    }
    for origin in overview.culprit.iter_mut().chain(&mut overview.caught) {
        visit(visitor, &mut origin.visit);
        setback(visitor, &mut origin.setback);
    }
    overview.steps.iter_mut().for_each(|it| step(visitor, it));
}

pub(super) fn details(visitor: &Visitor, details: &mut StepDetails) {
    step(visitor, &mut details.step);
    details.events.iter_mut().flatten().for_each(|event| visitor.veil(event));
}

/// One that was whole stays so.
fn excerpt(excerpt: &mut Excerpt, veil: impl Fn(&mut String)) {
    let missing = excerpt.bytes.saturating_sub(excerpt.text.len() as u64);
    veil(&mut excerpt.text);
    excerpt.bytes = excerpt.text.len() as u64 + missing;
}

fn step(visitor: &Visitor, step: &mut Step) {
    visit(visitor, &mut step.stored);
    step.setbacks.iter_mut().for_each(|it| setback(visitor, it));
}

fn visit(visitor: &Visitor, StoredVisit { visit, .. }: &mut StoredVisit) {
    visit.input_start.iter_mut().chain(&mut visit.output_start).for_each(|text| visitor.veil(text));
}

fn setback(visitor: &Visitor, setback: &mut Setback) {
    setback.cause.iter_mut().for_each(|cause| visitor.veil_cause(cause));
}
