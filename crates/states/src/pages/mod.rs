//! The web pages.
//!
//! A module gives its `routes` to [`guarded`]. The login's layer then lets through only a visitor who is
//! logged in, and anything but a GET only from an operator's own form. A handler takes a [`Visitor`] and
//! returns `Result<_, PageError>`.

mod activities;
mod address;
mod assets;
mod error;
mod execution;
mod graph;
mod home;
mod layout;
mod lists;
mod login;
mod machines;
mod stores;
mod veil;
mod widgets;

use std::sync::Arc;

use axum::{
    Router,
    extract::{DefaultBodyLimit, State},
    http::HeaderValue,
    middleware::{from_fn_with_state, map_response_with_state},
    response::Response,
};
use error::PageError;
pub(crate) use login::Login;
use login::{Gate, Visitor};

use crate::api::Api;

const HEADERS: [(&str, &str); 7] = [
    (
        "content-security-policy",
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; \
         connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    ),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
];

/// Every page that shows or changes something.
fn guarded() -> Router<Arc<Api>> {
    home::routes()
        .merge(activities::routes())
        .merge(execution::routes())
        .merge(lists::routes())
        .merge(machines::routes())
        .merge(stores::routes())
}

pub(crate) fn router(api: Arc<Api>, login: Login) -> Router {
    let gate = Arc::new(Gate { login, api: api.clone() });
    guarded()
        .fallback(async || PageError::not_found("There is no page at this address."))
        // The guard has bounded the body already.
        .layer(DefaultBodyLimit::disable())
        .layer(from_fn_with_state(gate.clone(), login::guard))
        .with_state(api)
        .merge(login::routes().with_state(gate.clone()))
        .merge(assets::routes())
        .layer(map_response_with_state(gate, with_headers))
}

async fn with_headers(State(gate): State<Arc<Gate>>, mut response: Response) -> Response {
    // It holds for every port of a host, so the orchestrator's own TLS is not reason enough.
    let only_https = ("strict-transport-security", "max-age=31536000");
    let only_https = gate.login.has_public_https().then_some(only_https);
    for (name, value) in HEADERS.into_iter().chain(only_https) {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// For a page that is only a form.
fn require_operator(visitor: &Visitor) -> Result<(), PageError> {
    let refusal = || PageError::forbidden("You are a viewer, and only operators change things.");
    visitor.may_operate().then_some(()).ok_or_else(refusal)
}

/// A page as a response.
fn html(page: maud::Markup) -> axum::response::Html<String> {
    axum::response::Html(page.into_string())
}
