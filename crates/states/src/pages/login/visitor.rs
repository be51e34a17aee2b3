//! Who asks for a page.

use axum::{
    extract::FromRequestParts,
    http::{StatusCode, request::Parts},
};
use maud::Markup;

use super::{form, ticket::Ticket};
use crate::pages::PageError;

/// Somebody who is logged in.
#[derive(Clone)]
pub(in crate::pages) struct Visitor {
    pub(in crate::pages) name: String,
    pub(super) may_operate: bool,
    pub(super) ticket: Ticket,
}

impl Visitor {
    /// Whether to show the controls that change something. The guard refuses a viewer's POST anyway.
    pub(in crate::pages) fn may_operate(&self) -> bool {
        self.may_operate
    }

    /// The hidden field that every form with `method="post"` needs. Handlers do not see it.
    pub(in crate::pages) fn form_token(&self) -> Markup {
        form::token(&self.ticket)
    }
}

impl<S: Sync> FromRequestParts<S> for Visitor {
    type Rejection = PageError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, PageError> {
        parts.extensions.get().cloned().ok_or_else(not_logged_in)
    }
}

pub(super) fn not_logged_in() -> PageError {
    let message = "You are not logged in, or your session has ended. Nothing was changed.";
    PageError::new(StatusCode::UNAUTHORIZED, message)
}
