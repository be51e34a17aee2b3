//! A client for any orchestrator that speaks the protocol.

use std::{error::Error, sync::Arc, time::Duration};

use aws_keys::{KeySource, Keys, NoKeys};
use jiff::Timestamp;
use reqwest::{Certificate, StatusCode, Url, redirect};

use crate::signature::sign;
use crate::{ApiError, CONTENT_TYPE, Operation, TARGET_HEADER, TARGET_PREFIX, code};

/// beVault's own workers send this header.
const API_VERSION: (&str, &str) = ("x-amz-api-version", "2016-11-23");
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const CALL_TIMEOUT: Duration = Duration::from_secs(30);
const LONG_POLL_TIMEOUT: Duration = Duration::from_secs(70);
/// The refusals that only ask for fewer calls.
const THROTTLING: [&str; 3] =
    [code::THROTTLING, code::KMS_THROTTLING, code::ACTIVITY_WORKER_LIMIT_EXCEEDED];
/// What to do about faults of TLS, by words that the libraries use. They give no typed error.
const TLS_ADVICE: [(&str, &str); 4] = [
    ("UnknownIssuer", "set RootCertificate to the authority that signed its certificate"),
    ("CaUsedAsEndEntity", "make its certificate with basicConstraints=CA:false"),
    ("InvalidContentType", "it does not speak TLS, so ServiceUrl may need http://"),
    ("invalid HTTP version", "if it speaks TLS, ServiceUrl needs https://"),
];

/// Where the orchestrator is and how to sign for it.
#[derive(Debug, Clone)]
pub struct ClientOptions {
    /// An `http` or `https` URL.
    pub endpoint: String,
    /// The signing region.
    pub region: String,
    /// What signs each request.
    pub keys: KeySource,
    /// Skips the check of the server's TLS certificate.
    pub accept_invalid_certificates: bool,
    /// Who may sign the server's certificate, in place of the system's authorities.
    pub authorities: Option<Authorities>,
}

/// The certificates of private authorities.
#[derive(Debug, Clone)]
pub struct Authorities(Vec<Certificate>);

impl Authorities {
    /// `None` unless the text holds certificates in PEM form.
    pub fn from_pem(text: &str) -> Option<Self> {
        Certificate::from_pem_bundle(text.as_bytes()).ok().filter(|all| !all.is_empty()).map(Self)
    }
}

/// Why a call failed, by what the caller should do about it.
#[derive(Debug, Clone, thiserror::Error)]
pub enum ClientError {
    /// The network, the server or throttling: try again. The call may have taken effect.
    #[error("{0}")]
    Transient(String),
    /// The orchestrator has given the task up: stop working on it.
    #[error("{0}")]
    TaskGone(ApiError),
    /// Any other refusal.
    #[error("{0}")]
    Api(ApiError),
    /// Nothing was sent, as there are no keys to sign with for now.
    #[error(transparent)]
    NoKeys(#[from] NoKeys),
    /// The options are wrong, or what answers is not an orchestrator.
    #[error("{0}")]
    Invalid(String),
}

impl ClientError {
    /// Whether the orchestrator is there, and wants fewer calls.
    pub fn is_throttling(&self) -> bool {
        matches!(self, Self::Transient(why) if THROTTLING.iter().any(|code| why.starts_with(code)))
    }
}

/// Makes signed calls, one attempt each. Clones share their connections.
#[derive(Debug, Clone)]
pub struct Client {
    http: reqwest::Client,
    target: Arc<Target>,
}

#[derive(Debug)]
struct Target {
    endpoint: Url,
    region: String,
    keys: KeySource,
}

impl Client {
    /// Checks the options; connects only at the first call.
    pub fn new(options: ClientOptions) -> Result<Self, ClientError> {
        let endpoint = Url::parse(&options.endpoint)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .filter(|url| url.username().is_empty() && url.password().is_none())
            .ok_or_else(|| {
                let rule = "the orchestrator's URL must look like http://host:port or https://host";
                ClientError::Invalid(rule.to_owned())
            })?;
        let mut http = reqwest::Client::builder()
            .connect_timeout(CONNECT_TIMEOUT)
            .redirect(redirect::Policy::none())
            .tls_danger_accept_invalid_certs(options.accept_invalid_certificates);
        if endpoint.scheme() == "http" {
            // Plain HTTP must work on a machine that has no root certificates.
            http = http.tls_certs_only([]);
        } else if let Some(Authorities(certificates)) = options.authorities {
            http = http.tls_certs_only(certificates);
        }
        if matches!(endpoint.host_str(), Some("127.0.0.1" | "[::1]" | "localhost")) {
            http = http.no_proxy();
        }
        let http = http.build().map_err(|error| ClientError::Invalid(with_causes(&error)))?;
        let target = Target { endpoint, region: options.region, keys: options.keys };
        Ok(Self { http, target: Arc::new(target) })
    }

    /// Sends a request and reads its reply.
    pub async fn call<O: Operation>(&self, request: &O) -> Result<O::Output, ClientError> {
        let body =
            serde_json::to_vec(request).map_err(|error| ClientError::Invalid(error.to_string()))?;
        let timeout = if O::LONG_POLL { LONG_POLL_TIMEOUT } else { CALL_TIMEOUT };
        let keys = self.target.keys.keys().await?;
        let response =
            self.signed(&keys, O::NAME, body)?.timeout(timeout).send().await.map_err(unsent)?;
        let status = response.status();
        let body = response.bytes().await.map_err(unsent)?;
        if !status.is_success() {
            return Err(classify(status, &body));
        }
        let body: &[u8] = if body.is_empty() { b"{}" } else { &body };
        serde_json::from_slice(body).map_err(|error| {
            ClientError::Invalid(format!("the reply to {} is not understood: {error}", O::NAME))
        })
    }

    fn signed(
        &self,
        keys: &Keys,
        operation: &str,
        body: Vec<u8>,
    ) -> Result<reqwest::RequestBuilder, ClientError> {
        let Target { endpoint, region, .. } = &*self.target;
        let target = format!("{TARGET_PREFIX}{operation}");
        let headers =
            [("content-type", CONTENT_TYPE), API_VERSION, (TARGET_HEADER, target.as_str())];
        let (signature, _) =
            sign(keys, endpoint.as_str(), headers.into_iter(), &body, region, Timestamp::now())
                .map_err(|error| {
                    ClientError::Invalid(format!("cannot sign the request: {error}"))
                })?;
        let request = self.http.post(endpoint.clone()).body(body);
        let headers = headers.into_iter().chain(signature.headers());
        Ok(headers.fold(request, |request, (name, value)| request.header(name, value)))
    }
}

fn unsent(error: reqwest::Error) -> ClientError {
    let mut message = with_causes(&error);
    if let Some((_, advice)) = TLS_ADVICE.iter().find(|(words, _)| message.contains(words)) {
        message = format!("{message}; {advice}");
    }
    if error.is_builder() { ClientError::Invalid(message) } else { ClientError::Transient(message) }
}

/// An error and its sources in one line.
pub fn with_causes(error: &(dyn Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

fn classify(status: StatusCode, body: &[u8]) -> ClientError {
    let error = ApiError::from_body(body).unwrap_or_else(|| {
        let excerpt: String = String::from_utf8_lossy(body).chars().take(200).collect();
        ApiError::new(&format!("HTTP {}", status.as_u16()), excerpt)
    });
    match error.code.as_str() {
        code::TASK_TIMED_OUT | code::TASK_DOES_NOT_EXIST | code::INVALID_TOKEN => {
            ClientError::TaskGone(error)
        }
        // beVault States says so in words only.
        _ if error.message.contains("TaskToken is invalid") => ClientError::TaskGone(error),
        code if THROTTLING.contains(&code) => ClientError::Transient(error.to_string()),
        _ if matches!(status.as_u16(), 408 | 429 | 500..) => {
            ClientError::Transient(error.to_string())
        }
        _ => ClientError::Api(error),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reply(status: u16, body: &str) -> ClientError {
        classify(StatusCode::from_u16(status).unwrap(), body.as_bytes())
    }

    #[test]
    fn refusals_are_sorted_by_what_to_do_next() {
        let refusal = |code| reply(400, &ApiError::new(code, "why").to_body());
        assert!(matches!(refusal(code::TASK_TIMED_OUT), ClientError::TaskGone(_)));
        assert!(matches!(reply(500, "TaskToken is invalid"), ClientError::TaskGone(_)));
        assert!(matches!(refusal(code::THROTTLING), ClientError::Transient(_)));
        assert!(matches!(reply(502, "<html>"), ClientError::Transient(_)));
        assert!(matches!(refusal(code::INVALID_NAME), ClientError::Api(_)));
        assert_eq!(refusal(code::INVALID_NAME).to_string(), "InvalidName: why");
    }
}
