//! Inputs, outputs and causes: their start on a page, and all of them as a file.

use std::sync::Arc;

use axum::{
    extract::{Path, Query, State},
    http::header::{CONTENT_DISPOSITION, CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use maud::{Markup, html};
use serde::Deserialize;
use serde_json::Value;

use super::{Names, away};
use crate::{
    api::Api,
    pages::{PageError, Visitor, activities, widgets},
    service::inspection::EXCERPT_CHARACTERS,
    store::{Excerpt, Part},
};

/// `whole` is the address of all of it.
pub(super) fn block(excerpt: &Excerpt, whole: &str) -> Markup {
    html! {
        (widgets::json(&excerpt.text))
        @if (excerpt.text.len() as u64) < excerpt.bytes {
            p.muted {
                "This is only the start. "
                a href=(whole) { "Download all " (activities::bytes(excerpt.bytes)) }
            }
        }
    }
}

pub(super) fn excerpt(text: &str) -> Excerpt {
    let start = text.chars().take(EXCERPT_CHARACTERS as usize).collect();
    Excerpt { text: start, bytes: text.len() as u64 }
}

/// The members of an event's stored details.
pub(super) fn members(details: &str) -> Value {
    let wrapped: serde_json::Map<_, _> = serde_json::from_str(details).unwrap_or_default();
    wrapped.into_values().next().unwrap_or_default()
}

/// A member of an event as a block.
pub(super) fn of_member(names: &Names, event: u64, members: &Value, member: &str) -> Markup {
    let whole = names.address(&format!("/events/{event}?member={member}"));
    block(&excerpt(&text_of(&members[member])), &whole)
}

fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

#[derive(Deserialize)]
pub(super) struct Member {
    member: Option<String>,
}

pub(super) async fn of_event(
    State(api): State<Arc<Api>>,
    visitor: Visitor,
    Path((machine, name, event)): Path<(String, String, u64)>,
    Query(Member { member }): Query<Member>,
) -> Result<Response, PageError> {
    let details = api.engine.call(move |it| it.event_details((&machine, &name), event)).await?;
    let text = away(move || {
        let mut details = details?;
        visitor.veil(&mut details);
        let members = members(&details);
        member.map_or(Some(&members), |member| members.get(member)).map(text_of)
    });
    download(text.await?, &format!("event-{event}"))
}

pub(super) async fn of_execution(
    State(api): State<Arc<Api>>,
    visitor: Visitor,
    Path((machine, name, part)): Path<(String, String, Part)>,
) -> Result<Response, PageError> {
    let text = api.engine.call(move |service| service.whole_part((&machine, &name), part)).await?;
    let veiled = away(move || {
        let mut text = text?;
        match part {
            Part::Input | Part::Output => visitor.veil(&mut text),
            Part::Error | Part::Cause => visitor.veil_cause(&mut text),
        }
        Some(text)
    });
    download(veiled.await?, &format!("{part:?}").to_lowercase())
}

fn download(text: Option<String>, name: &str) -> Result<Response, PageError> {
    let text = text.ok_or_else(|| PageError::not_found("The execution has no such text."))?;
    let ending = if text.starts_with(['{', '[']) { "json" } else { "txt" };
    let headers = [
        (CONTENT_TYPE, "text/plain; charset=utf-8".to_owned()),
        (CONTENT_DISPOSITION, format!("attachment; filename=\"{name}.{ending}\"")),
    ];
    Ok((headers, text).into_response())
}
