//! The size of a page, and the token that leads to the next.

use std::str::FromStr;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use protocol::{ApiError, code};

pub(super) const MAX_PAGE: u32 = 1_000;

/// A list, named with its filters so that no other list's token passes for its own.
pub(super) struct List(pub(super) String);

impl List {
    /// Where the page starts. `None` is the start of the list.
    pub(super) fn position<T: FromStr>(&self, token: Option<&str>) -> Result<Option<T>, ApiError> {
        let read = |token| {
            let text = String::from_utf8(URL_SAFE_NO_PAD.decode(token).ok()?).ok()?;
            text.strip_prefix(&self.0)?.strip_prefix('\n')?.parse().ok()
        };
        let message = "Invalid Token: 'nextToken' is not from an earlier page of this list";
        token
            .map(|token| read(token).ok_or_else(|| ApiError::new(code::INVALID_TOKEN, message)))
            .transpose()
    }

    /// Turns the position that the service gave into a token.
    pub(super) fn seal(&self, next: &mut Option<String>) {
        if let Some(position) = next {
            *position = URL_SAFE_NO_PAD.encode(format!("{}\n{position}", self.0));
        }
    }
}

pub(super) fn page_size(max_results: Option<u32>, most: u32) -> Result<u32, ApiError> {
    match max_results {
        None | Some(0) => Ok(100),
        Some(size) if size <= most => Ok(size),
        Some(_) => {
            Err(ApiError::new(code::VALIDATION, format!("'maxResults' may be {most} at most")))
        }
    }
}
