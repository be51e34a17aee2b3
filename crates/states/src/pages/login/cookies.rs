//! The cookies of the login. Script can read none of them.

use std::time::Duration;

use axum::{
    http::{HeaderMap, HeaderName, header},
    response::AppendHeaders,
};
use cookie::{Cookie, SameSite};

use super::ticket::Ticket;

pub(super) const SESSION: &str = "transload-session";
/// Ties the login form to the browser that asked for it.
pub(super) const LOGIN_FORM: &str = "transload-login";
/// Shows that a browser has known the password.
pub(super) const KNOWN_BROWSER: &str = "transload-browser";
/// Ties the provider's answer to the browser that went there.
pub(super) const OIDC_ATTEMPT: &str = "transload-oidc";

pub(super) type SetCookie = AppendHeaders<[(HeaderName, String); 1]>;

#[derive(Default)]
pub(super) struct Cookies {
    pub(super) are_secure: bool,
}

impl Cookies {
    pub(super) fn read(&self, headers: &HeaderMap, name: &str) -> Option<String> {
        let name = self.full_name(name);
        // Another application on the host may have set a cookie that is not ASCII.
        let lines = headers.get_all(header::COOKIE).into_iter();
        let lines = lines.map(|line| String::from_utf8_lossy(line.as_bytes()));
        let cookie = lines.flat_map(Cookie::split_parse).flatten().find(|one| one.name() == name);
        cookie.map(|cookie| cookie.value().to_owned())
    }

    pub(super) fn ticket(&self, headers: &HeaderMap, name: &str) -> Option<Ticket> {
        Ticket::parse(&self.read(headers, name)?)
    }

    pub(super) fn set(&self, name: &str, value: String, life: Duration) -> SetCookie {
        // `Strict` would drop the session on a link from an alert, and on the way back from a provider.
        let cookie = Cookie::build((self.full_name(name), value))
            .path("/")
            .http_only(true)
            .same_site(SameSite::Lax)
            .secure(self.are_secure)
            .max_age(life.try_into().unwrap_or_default());
        AppendHeaders([(header::SET_COOKIE, cookie.to_string())])
    }

    pub(super) fn remove(&self, name: &str) -> SetCookie {
        self.set(name, String::new(), Duration::ZERO)
    }

    /// Browsers let no other host of the domain set a cookie with the prefix.
    fn full_name(&self, name: &str) -> String {
        if self.are_secure { format!("__Host-{name}") } else { name.to_owned() }
    }
}
