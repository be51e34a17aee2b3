//! The list of state machines.

use std::sync::Arc;

use asl::Millis;
use axum::{
    extract::{Query, State},
    response::Html,
};
use maud::{Markup, html};
use protocol::Tag;
use serde::Deserialize;

use super::{tag_label, tag_links};
use crate::{
    api::Api,
    pages::{
        PageError, Visitor, address,
        layout::{self, Section},
        lists,
        widgets::{self, Tone},
    },
    store::{Machine, Summary},
};

const PAGE: usize = 50;
const OUTCOMES: u32 = 10;
/// A search reads so many machines at a time, so that tasks get their turn in between.
const PORTION: u32 = 500;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Search {
    q: String,
    tag: String,
    after: String,
}

impl Search {
    /// Every word must be part of the name or of a tag, in any letter case.
    fn matches(&self, machine: &Machine, tags: &[Tag]) -> bool {
        let labels = Vec::from_iter(tags.iter().map(tag_label));
        let text = format!("{} {}", machine.name, labels.join(" ")).to_lowercase();
        (self.tag.is_empty() || labels.contains(&self.tag))
            && self.q.to_lowercase().split_whitespace().all(|word| text.contains(word))
    }

    /// More than a page, if there is more.
    async fn run(&self, api: &Api) -> Result<Vec<(Machine, Vec<Tag>)>, PageError> {
        let (mut found, mut position) = (Vec::new(), Some(self.after.clone()));
        while let Some(after) = position.filter(|_| found.len() <= PAGE) {
            let portion =
                api.engine.call(move |service| service.tagged_machines(&after, PORTION)).await?;
            position = portion.get(PORTION as usize - 1).map(|(last, _)| last.name.clone());
            found.extend(portion.into_iter().filter(|(machine, tags)| self.matches(machine, tags)));
        }
        Ok(found)
    }
}

pub(super) async fn show(
    State(api): State<Arc<Api>>,
    visitor: Visitor,
    Query(search): Query<Search>,
) -> Result<Html<String>, PageError> {
    let mut machines = search.run(&api).await?;
    let has_more = machines.len() > PAGE;
    machines.truncate(PAGE);
    let names = Vec::from_iter(machines.iter().map(|(machine, _)| machine.name.clone()));
    let reading = api.engine.call(move |service| {
        let mut runs = Vec::new();
        for name in &names {
            let latest = service.latest_executions(name, OUTCOMES)?;
            runs.push((latest, service.store.next_firing_of(name)?));
        }
        Ok((service.now, runs))
    });
    let (now, runs) = reading.await?;
    let rows = html! {
        @for ((machine, tags), (latest, next)) in machines.iter().zip(&runs) {
            (row(now, machine, tags, latest, *next))
        }
    };
    let page = |tag: &str, after: &str| {
        address::with_query("/machines", &[("q", &search.q), ("tag", tag), ("after", after)])
    };
    let is_filtered = page(&search.tag, &search.after) != "/machines";
    let create = html! {
        @if visitor.may_operate() { a.button.primary href="/new-machine" { "New state machine" } }
    };
    let content = html! {
        (widgets::heading(&[], html! { "State machines" }, create))
        @if is_filtered || !machines.is_empty() {
            form.filters action="/machines" role="search" {
                input type="search" name="q" value=(search.q) placeholder="Name or tag" aria-label="Name or tag";
                button { "Search" }
                @if !search.tag.is_empty() {
                    input type="hidden" name="tag" value=(search.tag);
                    a.tag href=(page("", "")) title="Drop this filter" { (search.tag) " ✕" }
                }
            }
        }
        @if !machines.is_empty() {
            (widgets::table(&["Name", "Last run", "Started", "Recent runs", "Next run"], rows))
        } @else if is_filtered {
            (widgets::empty("No state machine matches", html! { a href="/machines" { "Show all" } }))
        } @else {
            (widgets::empty("No state machines yet", html! {
                "Create one here or through the API, or give the orchestrator a folder of them."
            }))
        }
        nav.pager aria-label="Pages" {
            @if !search.after.is_empty() { a.button href=(page(&search.tag, "")) { "First" } }
            @if let Some((last, _)) = machines.last().filter(|_| has_more) {
                a.button rel="next" href=(page(&search.tag, &last.name)) { "Next" }
            }
        }
    };
    Ok(layout::page(&visitor, "State machines", Section::Machines, content))
}

fn row(
    now: Millis,
    machine: &Machine,
    tags: &[Tag],
    latest: &[Summary],
    next: Option<Millis>,
) -> Markup {
    html! {
        tr {
            td {
                a.name href=(address::machine(&machine.name)) { (machine.name) }
                @if machine.deleting { " " (widgets::badge(Tone::Warning, "Being deleted")) }
                (tag_links(tags))
            }
            @if let Some(last) = latest.first() {
                td { a href=(lists::link(last)) { (widgets::status(last.status)) } }
                td.when { (widgets::time_from(now, last.started_at)) }
            } @else {
                td.muted { "None" } td {}
            }
            td { @if !latest.is_empty() { (outcomes(latest)) } }
            td.when data-label="next" { @if let Some(next) = next { (widgets::time_from(now, next)) } }
        }
    }
}

fn outcomes(latest: &[Summary]) -> Markup {
    html! {
        span.outcomes {
            @for run in latest.iter().rev() {
                @let (tone, status) = widgets::status_look(run.status);
                // Ten stops a row would wear out a keyboard's user, who has the machine's own list.
                a class=(tone.class()) href=(lists::link(run)) tabindex="-1"
                    title={ (status) ", " (widgets::time_text(run.started_at)) } {}
            }
        }
    }
}
