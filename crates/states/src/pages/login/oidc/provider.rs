//! Requests to the provider.

use std::{
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use jsonwebtoken::jwk::Jwk;
use reqwest::{Certificate, Client, RequestBuilder, header, redirect};
use secrecy::ExposeSecret;
use serde::{Deserialize, Deserializer, de::DeserializeOwned};
use serde_json::Value;
use settings::OidcSettings;
use tokio::sync::Semaphore;
use url::{Url, form_urlencoded};

use super::Claims;

const TIMEOUT: Duration = Duration::from_secs(10);
const METADATA_LIFE: Duration = Duration::from_mins(5);
const MAX_REPLY_BYTES: usize = 1 << 20;
/// Anybody can start a login, and must not use up the orchestrator's sockets that way.
const MAX_OPEN_REQUESTS: usize = 32;

/// What discovery tells.
#[derive(Clone, Deserialize)]
pub(super) struct Metadata {
    pub(super) issuer: String,
    #[serde(deserialize_with = "endpoint")]
    pub(super) authorization_endpoint: Url,
    #[serde(deserialize_with = "endpoint")]
    token_endpoint: Url,
    #[serde(deserialize_with = "endpoint")]
    jwks_uri: Url,
    #[serde(default, deserialize_with = "optional_endpoint")]
    pub(super) userinfo_endpoint: Option<Url>,
    #[serde(default)]
    token_endpoint_auth_methods_supported: Vec<String>,
}

fn endpoint<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Url, D::Error> {
    let text = String::deserialize(deserializer)?;
    let url = Url::parse(&text).ok().filter(OidcSettings::is_confidential);
    url.ok_or_else(|| serde::de::Error::custom(format!("{text:.200} is not an https address")))
}

fn optional_endpoint<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Url>, D::Error> {
    Ok(endpoint(Value::deserialize(deserializer)?).ok())
}

pub(super) struct Tokens {
    pub(super) id_token: String,
    pub(super) access_token: Option<String>,
}

pub(super) struct Provider {
    issuer: Url,
    http: Client,
    turns: Semaphore,
    discovered: Mutex<Option<(Instant, Metadata)>>,
}

impl Provider {
    /// It asks nothing yet, so that the orchestrator starts while the provider is down.
    pub(super) fn new(settings: &OidcSettings) -> Result<Self, String> {
        let mut http = Client::builder()
            .user_agent(concat!("transload/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none());
        if let Some(pem) = &settings.root_certificate {
            let text = pem.read().map_err(|error| error.to_string())?;
            let roots = Certificate::from_pem_bundle(text.as_bytes()).unwrap_or_default();
            if roots.is_empty() {
                return Err(pem.fault("must hold certificates in PEM form").to_string());
            }
            http = http.tls_certs_merge(roots);
        }
        // That is loopback, and a proxy would see the client's secret.
        if settings.issuer.scheme() == "http" {
            http = http.no_proxy();
        }
        Ok(Self {
            issuer: settings.issuer.clone(),
            http: http.build().map_err(|error| protocol::with_causes(&error))?,
            turns: Semaphore::new(MAX_OPEN_REQUESTS),
            discovered: Mutex::default(),
        })
    }

    pub(super) async fn discover(&self) -> Result<Metadata, String> {
        let discovered = || self.discovered.lock().unwrap_or_else(PoisonError::into_inner);
        let known = discovered().clone().filter(|(since, _)| since.elapsed() < METADATA_LIFE);
        if let Some((_, metadata)) = known {
            return Ok(metadata);
        }
        let issuer = self.issuer.as_str().trim_end_matches('/');
        let request = self.http.get(format!("{issuer}/.well-known/openid-configuration"));
        let metadata: Metadata = self.ask("discovery", request).await?;
        if metadata.issuer.trim_end_matches('/') != issuer {
            return Err(format!("discovery names the issuer {:.200}", metadata.issuer));
        }
        *discovered() = Some((Instant::now(), metadata.clone()));
        Ok(metadata)
    }

    pub(super) async fn redeem(
        &self,
        metadata: &Metadata,
        settings: &OidcSettings,
        grant: &[(&str, &str)],
    ) -> Result<Tokens, String> {
        let offers = |method: &str| {
            metadata.token_endpoint_auth_methods_supported.iter().any(|one| one == method)
        };
        let mut request = self.http.post(metadata.token_endpoint.clone());
        let mut fields = grant.to_vec();
        let id = settings.client_id.as_str();
        match settings.client_secret.as_ref().map(ExposeSecret::expose_secret) {
            None => fields.push(("client_id", id)),
            Some(secret) if offers("client_secret_post") && !offers("client_secret_basic") => {
                fields.extend([("client_id", id), ("client_secret", secret)]);
            }
            Some(secret) => {
                // OAuth has both encoded before they are joined.
                let [id, secret] = [id, secret].map(|text| {
                    String::from_iter(form_urlencoded::byte_serialize(text.as_bytes()))
                });
                request = request.basic_auth(id, Some(secret));
            }
        }
        let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        let request = request.header(header::CONTENT_TYPE, "application/x-www-form-urlencoded");
        // Read as any JSON, since the parser's message for another shape could quote a token.
        let reply: Value = self.ask("the token endpoint", request.body(body)).await?;
        let text = |name: &str| reply[name].as_str().map(str::to_owned);
        Ok(Tokens {
            id_token: text("id_token").ok_or("the token endpoint gave no ID token")?,
            access_token: text("access_token"),
        })
    }

    /// They are fetched for each login, so a new key holds and a withdrawn one fails at once.
    pub(super) async fn keys(&self, metadata: &Metadata) -> Result<Vec<Jwk>, String> {
        let set: Value = self.ask("the key set", self.http.get(metadata.jwks_uri.clone())).await?;
        // A key of an unknown kind must not spoil the others.
        let keys = set["keys"].as_array().into_iter().flatten();
        Ok(keys.filter_map(|key| Jwk::deserialize(key).ok()).collect())
    }

    pub(super) async fn user_info(&self, url: Url, access_token: &str) -> Result<Claims, String> {
        self.ask("the user info", self.http.get(url).bearer_auth(access_token)).await
    }

    async fn ask<T: DeserializeOwned>(
        &self,
        what: &str,
        request: RequestBuilder,
    ) -> Result<T, String> {
        let body = tokio::time::timeout(TIMEOUT, self.fetch(request))
            .await
            .unwrap_or_else(|_| Err(format!("no answer within {} s", TIMEOUT.as_secs())));
        body.and_then(|body| serde_json::from_slice(&body).map_err(|error| error.to_string()))
            .map_err(|cause| format!("{what} failed: {cause:.500}"))
    }

    async fn fetch(&self, request: RequestBuilder) -> Result<Vec<u8>, String> {
        let _turn = self.turns.acquire().await;
        let broken = |error: reqwest::Error| protocol::with_causes(&error);
        let request = request.header(header::ACCEPT, "application/json");
        let mut reply = request.send().await.map_err(broken)?;
        let mut body = Vec::new();
        while let Some(chunk) = reply.chunk().await.map_err(broken)? {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_REPLY_BYTES {
                return Err("the answer is larger than 1 MiB".to_owned());
            }
        }
        if reply.status().is_success() {
            return Ok(body);
        }
        // The description is left out, since some providers quote the request in it.
        let fault = serde_json::from_slice::<Value>(&body).unwrap_or_default();
        Err(format!("HTTP {} {:.100}", reply.status(), fault["error"].as_str().unwrap_or_default()))
    }
}
