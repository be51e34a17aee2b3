//! A request that gets an explanation in place of its page.

use axum::{
    body::to_bytes,
    http::{StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use maud::{Markup, html};
use protocol::ApiError;

use super::{
    Visitor,
    layout::{self, Section},
};

const MAX_REJECTION_BYTES: usize = 4096;

#[derive(Clone, Debug)]
pub(super) struct PageError {
    pub(super) status: StatusCode,
    pub(super) message: String,
}

impl PageError {
    pub(super) fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    pub(super) fn not_found(message: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    pub(super) fn bad_request(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub(super) fn forbidden(message: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, message)
    }

    /// Puts the navigation around a handler's error, or around the plain text of an extractor's.
    pub(super) async fn framed(mut response: Response, visitor: &Visitor) -> Response {
        let status = response.status();
        let kind = response.headers().get(CONTENT_TYPE);
        let is_plain = kind.is_none_or(|kind| kind.as_bytes().starts_with(b"text/plain"));
        let error = match response.extensions_mut().remove::<Self>() {
            Some(error) => error,
            None if status.is_client_error() && is_plain => {
                let text = to_bytes(response.into_body(), MAX_REJECTION_BYTES).await;
                Self::new(status, String::from_utf8_lossy(&text.unwrap_or_default()))
            }
            None => return response,
        };
        (status, layout::page(visitor, error.title(), Section::None, error.content()))
            .into_response()
    }

    fn title(&self) -> &'static str {
        match self.status {
            StatusCode::NOT_FOUND => "Not found",
            StatusCode::UNAUTHORIZED => "Not logged in",
            StatusCode::FORBIDDEN => "Not allowed",
            status if status.is_server_error() => "Something failed",
            _ => "That did not work",
        }
    }

    fn content(&self) -> Markup {
        html! {
            h1 { (self.title()) }
            p role="alert" { (self.message) }
            p { a href="/" { "Go to the home page" } }
        }
    }
}

impl From<ApiError> for PageError {
    fn from(error: ApiError) -> Self {
        if error.code.ends_with("DoesNotExist") || error.code.ends_with("NotFound") {
            return Self::not_found(error.message);
        }
        match StatusCode::from_u16(error.status()) {
            Ok(status) if status.is_server_error() => Self::new(status, error.message),
            _ => Self::bad_request(error.message),
        }
    }
}

impl IntoResponse for PageError {
    fn into_response(self) -> Response {
        let page = layout::bare(self.title(), self.content());
        (self.status, axum::Extension(self), page).into_response()
    }
}
