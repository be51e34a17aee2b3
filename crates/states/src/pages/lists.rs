//! Lists of executions: of all machines, or of one.

use std::sync::Arc;

use asl::Millis;
use axum::{
    Router,
    extract::{Query, State},
    response::Html,
    routing::get,
};
use jiff::civil::Date;
use maud::{Markup, html};
use protocol::ExecutionStatus;
use serde::Deserialize;

use super::{
    PageError, Visitor, address,
    layout::{self, Section},
    widgets::{self, Tone},
};
use crate::{
    api::Api,
    service::Selection,
    store::{ExecutionId, Only, Summary},
};

const PAGE: u32 = 50;
const CAUSE_CHARACTERS: usize = 240;
/// Each filter's value in an address, and its name.
const FILTERS: [(&str, &str, Only); 7] = [
    ("", "Any status", Only::All),
    ("running", "Running", Only::Status(ExecutionStatus::Running)),
    ("succeeded", "Succeeded", Only::Status(ExecutionStatus::Succeeded)),
    ("standing", "Failures that stand", Only::StandingFailures),
    ("failed", "Failed", Only::Status(ExecutionStatus::Failed)),
    ("timed-out", "Timed out", Only::Status(ExecutionStatus::TimedOut)),
    ("stopped", "Stopped", Only::Status(ExecutionStatus::Aborted)),
];

pub(super) fn routes() -> Router<Arc<Api>> {
    Router::new().route("/executions", get(all))
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Filter {
    status: String,
    name: String,
    /// The last day of starts.
    until: String,
    before: Option<ExecutionId>,
}

impl Filter {
    fn selection(&self, machine: Option<&str>) -> Result<Selection, PageError> {
        let filter = FILTERS.iter().find(|filter| filter.0.eq_ignore_ascii_case(&self.status));
        let Some(&(.., only)) = filter else {
            let known = Vec::from_iter(FILTERS[1..].iter().map(|filter| filter.0)).join(", ");
            let message = format!("'{:.100}' is no status. There are: {known}.", self.status);
            return Err(PageError::bad_request(message));
        };
        let end_of_day = |day: &str| {
            let next = day.parse::<Date>().and_then(|day| day.tomorrow());
            let end = next.and_then(|next| next.to_zoned_datetime(widgets::ZONE.clone()));
            end.map(|end| end.timestamp().as_millisecond()).map_err(|_| {
                PageError::bad_request(format!("'{day:.100}' is no date such as 2027-01-31."))
            })
        };
        let given = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        Ok(Selection {
            machine: machine.map(str::to_owned),
            only,
            name: given(&self.name),
            started_before: given(&self.until).as_deref().map(end_of_day).transpose()?,
            before: self.before.unwrap_or(ExecutionId::MAX),
        })
    }
}

async fn all(
    State(api): State<Arc<Api>>,
    visitor: Visitor,
    Query(filter): Query<Filter>,
) -> Result<Html<String>, PageError> {
    let content = html! {
        (widgets::heading(&[], html! { "Executions" }, html! {}))
        (filtered(&api, None, &filter).await?)
    };
    Ok(layout::page(&visitor, "Executions", Section::Executions, content))
}

/// The filter's form, one page of executions, and the way to the next.
pub(super) async fn filtered(
    api: &Api,
    machine: Option<&str>,
    filter: &Filter,
) -> Result<Markup, PageError> {
    let selection = filter.selection(machine)?;
    let only = selection.only;
    let (now, mut rows) = api
        .engine
        .call(move |service| Ok((service.now, service.select_executions(&selection, PAGE + 1)?)))
        .await?;
    let has_more = rows.len() > PAGE as usize;
    rows.truncate(PAGE as usize);
    let path = format!("{}/executions", machine.map(address::machine).unwrap_or_default());
    let page = |before: &str| {
        let Filter { status, name, until, .. } = filter;
        let fields = [("status", &**status), ("name", name), ("until", until), ("before", before)];
        address::with_query(&path, &fields)
    };
    let is_filtered = page("") != path || filter.before.is_some();
    Ok(html! {
        div.filters {
            form.actions action=(path) {
                select name="status" aria-label="Status" {
                    @for (value, label, choice) in FILTERS {
                        option value=(value) selected[choice == only] { (label) }
                    }
                }
                label.muted { "up to " input type="date" name="until" title="The last day of the start" value=(filter.until); }
                button { "Filter" }
            }
            form.actions.apart action=(path) role="search" {
                input name="name" value=(filter.name) placeholder="Exact name" aria-label="Exact name";
                button { "Find" }
            }
        }
        div #executions data-live {
            @if !rows.is_empty() {
                (table(now, &rows, machine.is_none()))
            } @else if is_filtered {
                (widgets::empty("No execution matches", html! { a href=(path) { "Show all" } }))
            } @else {
                (none_yet())
            }
            nav.pager aria-label="Pages" {
                @if filter.before.is_some() { a.button href=(page("")) { "Newest" } }
                @if let Some(last) = rows.last().filter(|_| has_more) {
                    a.button rel="next" href=(page(&last.id.to_string())) { "Older" }
                }
            }
        }
    })
}

pub(super) fn none_yet() -> Markup {
    widgets::empty("No executions yet", html! { "Each run of a state machine shows here." })
}

pub(super) fn table(now: Millis, rows: &[Summary], names_machine: bool) -> Markup {
    let rows = html! {
        @for row in rows {
            tr {
                td {
                    @if names_machine { (titled_link(row)) } @else { a.name href=(link(row)) { (row.name) } }
                }
                td { (widgets::status(row.status)) }
                td.when { (widgets::time_from(now, row.started_at)) }
                td.number data-label="for" { (widgets::duration(elapsed(now, row))) }
                td.number data-label="rows" { @if let Some(rows) = row.rows { (widgets::count(rows)) } }
                td.cause { (reason(row)) }
            }
        }
    };
    widgets::table(&["Execution", "Status", "Started", ">Duration", ">Rows", "Error"], rows)
}

pub(super) fn link(execution: &Summary) -> String {
    address::execution(&execution.machine, &execution.name)
}

/// A link to an execution that leads with the name of its machine.
pub(super) fn titled_link(execution: &Summary) -> Markup {
    html! { a.name href=(link(execution)) { (execution.machine) small { (execution.name) } } }
}

pub(super) fn elapsed(now: Millis, execution: &Summary) -> Millis {
    execution.stopped_at.unwrap_or(now) - execution.started_at
}

/// The error and the start of the cause, and the run that made it good.
pub(super) fn reason(execution: &Summary) -> Markup {
    html! {
        @if let Some(error) = &execution.error { code.fault[execution.stands] { (error) } }
        @if let Some(cause) = &execution.cause { small { (widgets::clip(&super::veil::cause(cause), CAUSE_CHARACTERS)) } }
        @if let Some(later) = &execution.made_good_by {
            a href=(address::execution(&execution.machine, later)) title=(later) {
                (widgets::badge(Tone::Good, "Made good by a later run"))
            }
        }
    }
}
