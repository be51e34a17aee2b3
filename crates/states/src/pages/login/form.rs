//! Protection against forms that another site makes a browser send.

use std::time::Duration;

use axum::{
    body::{Body, to_bytes},
    http::{HeaderMap, StatusCode},
};
use maud::{Markup, html};

use super::ticket::Ticket;
use crate::pages::PageError;

const FIELD: &str = "form_token";
const PURPOSE: &str = "form";
const TIMEOUT: Duration = Duration::from_secs(60);
/// Enough for the forms of the login itself.
pub(super) const SMALL: usize = 32 << 10;

/// The hidden field that [`read`] asks for.
pub(super) fn token(ticket: &Ticket) -> Markup {
    html! { input type="hidden" name=(FIELD) value=(ticket.derive(PURPOSE)); }
}

/// The URL-encoded fields of a form that was made for `ticket`, without its token.
pub(super) async fn read(
    ticket: Option<Ticket>,
    headers: &HeaderMap,
    body: Body,
    limit: usize,
) -> Result<Vec<u8>, PageError> {
    let Ok(Ok(body)) = tokio::time::timeout(TIMEOUT, to_bytes(body, limit)).await else {
        let message = format!("The form is incomplete or larger than {limit} bytes.");
        return Err(PageError::new(StatusCode::PAYLOAD_TOO_LARGE, message));
    };
    let (mut fields, mut token) = (Vec::with_capacity(body.len()), None);
    for field in body.split(|byte| *byte == b'&') {
        match field.strip_prefix(FIELD.as_bytes()).and_then(|rest| rest.strip_prefix(b"=")) {
            Some(value) => token = str::from_utf8(value).ok(),
            None => {
                fields.extend_from_slice(field);
                fields.push(b'&');
            }
        }
    }
    fields.pop();
    let is_foreign =
        headers.get("sec-fetch-site").is_some_and(|site| site != "same-origin" && site != "none");
    match ticket.zip(token) {
        Some((ticket, token)) if !is_foreign && ticket.derives(PURPOSE, token) => Ok(fields),
        _ => Err(PageError::forbidden(
            "This form is out of date, or came from another site. Nothing was changed. \
             Load its page again.",
        )),
    }
}

/// The first value of a field in a form or a query.
pub(super) fn field(fields: &[u8], name: &str) -> Option<String> {
    url::form_urlencoded::parse(fields).find(|field| field.0 == name).map(|field| field.1.into())
}
