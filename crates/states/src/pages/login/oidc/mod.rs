//! Logging in through OpenID Connect, by the code flow with PKCE.
//!
//! The state, the nonce and the verifier all derive from one cookie. So nothing is stored for somebody who
//! is not logged in yet, and any orchestrator can finish what another has started.

mod claims;
mod id_token;
mod provider;

use std::{sync::Arc, time::Duration};

use aws_lc_rs::{digest, hmac};
use axum::{
    extract::{RawQuery, State},
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Redirect, Response},
};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use claims::Claims;
use provider::Provider;
use serde_json::json;
use settings::OidcSettings;
use url::Url;

use super::{Gate, cookies, form, password, return_path::ReturnPath, ticket::Ticket};
use crate::{pages::PageError, store::Session};

pub(super) const START: &str = "/login/oidc";
pub(super) const CALLBACK: &str = "/login/oidc/callback";
const ATTEMPT_LIFE: Duration = Duration::from_mins(15);
const STATE: &str = "state";
const NONCE: &str = "nonce";
const VERIFIER: &str = "verifier";

pub(super) struct Oidc {
    settings: OidcSettings,
    provider: Provider,
    /// On the public address, where the cookie of an attempt must be when the browser comes back.
    pub(super) start_url: String,
    callback_url: String,
    pub(super) basis: hmac::Tag,
}

/// Why somebody is not let in.
enum Refusal {
    /// The provider or its settings are at fault. Only the log gets the cause.
    Provider(String),
    /// What to tell the visitor.
    Visitor(String),
}

impl From<String> for Refusal {
    fn from(cause: String) -> Self {
        Self::Provider(cause)
    }
}

impl Oidc {
    pub(super) fn new(
        settings: OidcSettings,
        public_url: &Url,
        key: &hmac::Key,
    ) -> Result<Self, String> {
        let OidcSettings { issuer, client_id, roles_claim, operators, viewers, .. } = &settings;
        let rules = json!([issuer.as_str(), client_id, roles_claim, operators, viewers]);
        let origin = public_url.origin().ascii_serialization();
        Ok(Self {
            provider: Provider::new(&settings)?,
            start_url: format!("{origin}{START}"),
            callback_url: format!("{origin}{CALLBACK}"),
            basis: hmac::sign(key, rules.to_string().as_bytes()),
            settings,
        })
    }

    async fn authorization_url(&self, attempt: Ticket) -> Result<Url, String> {
        let mut url = self.provider.discover().await?.authorization_endpoint;
        let challenge = digest::digest(&digest::SHA256, attempt.derive(VERIFIER).as_bytes());
        url.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", &self.settings.client_id),
            ("redirect_uri", &self.callback_url),
            ("scope", &self.settings.scopes.join(" ")),
            ("state", &attempt.derive(STATE)),
            ("nonce", &attempt.derive(NONCE)),
            ("code_challenge", &URL_SAFE_NO_PAD.encode(challenge)),
            ("code_challenge_method", "S256"),
        ]);
        Ok(url)
    }

    /// The session that the provider's answer in `query` is good for.
    async fn session(&self, attempt: Option<Ticket>, query: &str) -> Result<Session, Refusal> {
        let field = |name| form::field(query.as_bytes(), name);
        let state = field("state").unwrap_or_default();
        let Some(attempt) = attempt.filter(|attempt| attempt.derives(STATE, &state)) else {
            let fault = "This login took too long, or was started elsewhere. Try again.";
            return Err(Refusal::Visitor(fault.to_owned()));
        };
        let Some(code) = field("code") else {
            let [error, description] =
                ["error", "error_description"].map(|name| field(name).unwrap_or_default());
            let fault = format!("The provider refused the login: {error:.100} {description:.300}");
            return Err(Refusal::Visitor(fault));
        };
        let claims = self.claims(attempt, &code).await?;
        let name = claims.name();
        let Some(may_operate) = claims.may_operate(&self.settings) else {
            let claim = &self.settings.roles_claim;
            let values = claims.values(claim);
            tracing::warn!(user = name, claim, ?values, "an account without a role was refused");
            return Err(Refusal::Visitor(format!(
                "The account {name} is neither a viewer nor an operator. Ask whoever runs \
                 Transload for a role."
            )));
        };
        Ok(Session { basis: self.basis.as_ref().to_vec(), name, may_operate })
    }

    async fn claims(&self, attempt: Ticket, code: &str) -> Result<Claims, String> {
        let (provider, settings) = (&self.provider, &self.settings);
        let metadata = provider.discover().await?;
        let grant = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", &self.callback_url),
            ("code_verifier", &attempt.derive(VERIFIER)),
        ];
        let tokens = provider.redeem(&metadata, settings, &grant).await?;
        let expected = id_token::Expected {
            issuer: &metadata.issuer,
            client_id: &settings.client_id,
            nonce: &attempt.derive(NONCE),
        };
        let keys = provider.keys(&metadata).await?;
        let mut claims = id_token::verify(&tokens.id_token, &keys, &expected)
            .map_err(|cause| format!("its ID token is refused: {cause}"))?;
        // Some providers keep the ID token small, and give groups only on request.
        if claims.find(&settings.roles_claim).is_none()
            && let Some((url, token)) = metadata.userinfo_endpoint.zip(tokens.access_token)
        {
            match provider.user_info(url, &token).await {
                Ok(more) => claims.add(more)?,
                Err(cause) => tracing::warn!(cause, "the provider gave no further claims"),
            }
        }
        Ok(claims)
    }
}

impl Gate {
    fn oidc(&self) -> Result<&Oidc, PageError> {
        self.login.oidc.as_ref().ok_or_else(|| PageError::not_found("No provider is set up."))
    }

    fn turn_away(&self, refusal: Refusal, headers: &HeaderMap, next: &ReturnPath) -> Response {
        let (status, fault) = match &refusal {
            Refusal::Visitor(fault) => (StatusCode::FORBIDDEN, fault.as_str()),
            Refusal::Provider(cause) => {
                tracing::warn!(cause, "a login through the provider failed");
                let fault = "Single sign-on failed. The orchestrator's log says why.";
                (StatusCode::BAD_GATEWAY, fault)
            }
        };
        (status, password::page(&self.login, headers, next, Some(fault))).into_response()
    }
}

pub(super) async fn start(
    State(gate): State<Arc<Gate>>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Result<Response, PageError> {
    let (attempt, next) = (Ticket::draw(), ReturnPath::of_query(query.as_deref()));
    Ok(match gate.oidc()?.authorization_url(attempt).await {
        Ok(url) => {
            let value = next.after(&attempt.text());
            let cookie = gate.login.cookies.set(cookies::OIDC_ATTEMPT, value, ATTEMPT_LIFE);
            (cookie, Redirect::to(url.as_str())).into_response()
        }
        Err(cause) => gate.turn_away(cause.into(), &headers, &next),
    })
}

pub(super) async fn finish(
    State(gate): State<Arc<Gate>>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Result<Response, PageError> {
    let cookie = gate.login.cookies.read(&headers, cookies::OIDC_ATTEMPT).unwrap_or_default();
    let (attempt, next) = cookie.split_once('?').unwrap_or((&cookie, ""));
    let next = ReturnPath::of_query(Some(next));
    Ok(match gate.oidc()?.session(Ticket::parse(attempt), &query.unwrap_or_default()).await {
        Ok(session) => {
            let spent = gate.login.cookies.remove(cookies::OIDC_ATTEMPT);
            (spent, gate.let_in(session, &headers, &next).await?).into_response()
        }
        Err(refusal) => gate.turn_away(refusal, &headers, &next),
    })
}
