//! The login: who is let in, how that is remembered, and the layer that asks for it.

mod cookies;
mod form;
mod guard;
mod oidc;
mod password;
mod return_path;
mod sessions;
mod throttle;
mod ticket;
mod visitor;

use std::{sync::Arc, time::Duration};

use aws_lc_rs::hmac;
use axum::{
    Router,
    routing::{get, post},
};
use cookies::Cookies;
pub(super) use guard::guard;
use oidc::Oidc;
use password::Password;
use secrecy::{ExposeSecret, SecretString};
use settings::LoginSettings;
use url::Url;
pub(super) use visitor::Visitor;

use crate::api::Api;

/// The ways in.
pub(crate) struct Login {
    password: Option<Password>,
    oidc: Option<Oidc>,
    public_url: Option<Url>,
    cookies: Cookies,
    session_length: Duration,
}

impl Login {
    /// `shared_secret` is one that all orchestrators of a database have, and that the database lacks.
    pub(crate) fn new(
        settings: LoginSettings,
        shared_secret: &SecretString,
        serves_tls: bool,
    ) -> Result<Self, String> {
        let LoginSettings { public_url, password, oidc, session_length } = settings;
        let key = hmac::Key::new(hmac::HMAC_SHA256, shared_secret.expose_secret().as_bytes());
        let oidc = oidc.zip(public_url.as_ref()).map(|(oidc, url)| Oidc::new(oidc, url, &key));
        let mut login = Self {
            password: password.map(|password| Password::new(&password, key)),
            oidc: oidc.transpose()?,
            public_url,
            cookies: Cookies::default(),
            session_length,
        };
        login.cookies.are_secure = serves_tls || login.has_public_https();
        Ok(login)
    }

    pub(super) fn has_public_https(&self) -> bool {
        self.public_url.as_ref().is_some_and(|url| url.scheme() == "https")
    }

    /// What a session may rest on. A way in that is closed has an empty one.
    fn bases(&self) -> [&[u8]; 2] {
        let password = self.password.as_ref().map(|password| password.basis.as_ref());
        let oidc = self.oidc.as_ref().map(|oidc| oidc.basis.as_ref());
        [password, oidc].map(Option::unwrap_or_default)
    }
}

/// What the login's own handlers work with.
pub(super) struct Gate {
    pub(super) login: Login,
    pub(super) api: Arc<Api>,
}

/// The routes that work without a session.
pub(super) fn routes() -> Router<Arc<Gate>> {
    Router::new()
        .route("/login", get(password::show).post(password::submit))
        .route(oidc::START, get(oidc::start))
        .route(oidc::CALLBACK, get(oidc::finish))
        .route("/logout", post(sessions::log_out))
}
