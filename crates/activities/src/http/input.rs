//! The keys of `Http`. Any of their values may be a secret, so no error repeats one.

use std::collections::BTreeMap;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use reqwest::Method;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use stores::{Error, ErrorKind, Result, Stores};
use url::Url;

use super::request::{Body, Request};
use crate::files::{Original, Place};
use crate::query::given;

const DEFAULT_TIMEOUT_MINUTES: f64 = 60.0;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Input {
    /// The `http` or `https` address.
    uri: String,
    /// The method; `GET` by default.
    method: Option<String>,
    /// The request's headers, by name.
    #[schemars(with = "Option<BTreeMap<String, Value>>")]
    http_headers: Option<Value>,
    /// Parameters that are escaped and added to the query, by name.
    #[schemars(with = "Option<BTreeMap<String, Value>>")]
    http_query_params: Option<Value>,
    /// A body of JSON. It wins over `ContentFileToken`.
    json_content: Option<Value>,
    /// A file that is the body.
    content_file_token: Option<String>,
    /// The store that gets the reply's body. Without it, the body is in the output.
    output_file_store_name: Option<String>,
    /// The path in that store. Without it, or after a closing `/`, the server or the address gives the name.
    output_file_name: Option<String>,
    /// The older spelling of `OutputFileName`.
    output_content_file_name: Option<String>,
    /// The minutes that the request and its whole reply may take (60).
    timeout: Option<f64>,
    /// Whether a status other than 2xx fails the task (true).
    pub(super) fail_if_error: Option<bool>,
    /// Put the reply's cookies into the output, and thus into the execution's history.
    #[serde(default)]
    pub(super) return_cookies: bool,
    /// Take a body of any type whose end only the closing of the connection marks, although a cut looks the same.
    #[serde(default)]
    pub(super) allow_unknown_length: bool,
    /// How many times its size a compressed reply may grow (500).
    pub(super) max_compression_ratio: Option<u32>,
}

impl Input {
    pub(super) async fn request(&self, stores: &Stores) -> Result<Request> {
        let method = given(self.method.clone()).map_or(Ok(Method::GET), |method| {
            method.trim().to_uppercase().parse().map_err(|_| invalid("Method is no HTTP method"))
        })?;
        let (mut url, mut headers) = (self.url()?, self.headers()?);
        if let Some(login) = take_login(&mut url) {
            headers.entry(AUTHORIZATION).or_insert(login);
        }
        let body = match (&self.json_content, given(self.content_file_token.clone())) {
            (Some(json), _) => Some(Body::Json(json.to_string().into())),
            (None, Some(token)) => {
                let place = Place::new(stores, token.parse()?)?;
                let entry = place.find().await?.ok_or_else(|| place.missing())?;
                Some(Body::File(Original::new(&place, entry, false)))
            }
            (None, None) => None,
        };
        Ok(Request { method, url, headers, body })
    }

    /// The file or the folder that gets the reply.
    pub(super) fn target(&self, stores: &Stores) -> Result<Option<Place>> {
        let path = given(self.output_file_name.clone().or(self.output_content_file_name.clone()));
        match (given(self.output_file_store_name.clone()), path) {
            (Some(store), path) => {
                Place::new(stores, stores.token_in(&store, &path.unwrap_or_default())?).map(Some)
            }
            (None, Some(_)) => Err(invalid("OutputFileName needs OutputFileStoreName")),
            (None, None) => Ok(None),
        }
    }

    pub(super) fn time_limit(&self) -> Result<Duration> {
        let limit =
            Duration::try_from_secs_f64(self.timeout.unwrap_or(DEFAULT_TIMEOUT_MINUTES) * 60.0);
        let limit = limit.ok().filter(|limit| !limit.is_zero());
        limit.ok_or_else(|| invalid("Timeout must be a number of minutes above 0"))
    }

    fn url(&self) -> Result<Url> {
        let form = "Uri must start with http:// or https:// and a host";
        let mut url = Url::parse(&self.uri).map_err(|error| invalid(format!("{form}: {error}")))?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(invalid(form));
        }
        let escape = |text: &str| utf8_percent_encode(text, ESCAPED).to_string();
        let added = pairs(self.http_query_params.as_ref(), "HttpQueryParams")?;
        let added = added.iter().map(|(name, value)| format!("{}={}", escape(name), escape(value)));
        let own = url.query().filter(|query| !query.is_empty()).map(str::to_owned);
        let query: Vec<_> = own.into_iter().chain(added).collect();
        if !query.is_empty() {
            url.set_query(Some(&query.join("&")));
        }
        Ok(url)
    }

    fn headers(&self) -> Result<HeaderMap> {
        let mut headers = HeaderMap::new();
        for (name, value) in pairs(self.http_headers.as_ref(), "HttpHeaders")? {
            let name: HeaderName = name.trim().parse().map_err(|_| {
                invalid("a name in HttpHeaders is empty, or has a character such as ':' or a space")
            })?;
            let value = HeaderValue::from_bytes(value.trim().as_bytes()).map_err(|_| {
                invalid(format!("the header {name} has a line break or another control character"))
            })?;
            headers.try_append(name, value).map_err(|_| invalid("HttpHeaders has too many"))?;
        }
        Ok(headers)
    }
}

/// The names and values of an object. A list repeats its name, and null leaves it out.
fn pairs<'a>(object: Option<&'a Value>, key: &str) -> Result<Vec<(&'a str, String)>> {
    let wrong = || invalid(format!("{key} must be an object of strings, numbers or lists of them"));
    let mut pairs = Vec::new();
    let object = object.map(|object| object.as_object().ok_or_else(wrong)).transpose()?;
    for (name, values) in object.into_iter().flatten() {
        for value in values.as_array().map_or(std::slice::from_ref(values), Vec::as_slice) {
            match value {
                Value::Null => {}
                Value::String(text) => pairs.push((name.as_str(), text.clone())),
                Value::Bool(_) | Value::Number(_) => pairs.push((name.as_str(), value.to_string())),
                Value::Array(_) | Value::Object(_) => return Err(wrong()),
            }
        }
    }
    Ok(pairs)
}

/// Takes `user:password@` out of a URL, and gives it as a header.
pub(super) fn take_login(url: &mut Url) -> Option<HeaderValue> {
    let login = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    url.set_username("").and_then(|()| url.set_password(None)).ok().filter(|()| login != ":")?;
    let login: Vec<_> = percent_decode_str(&login).collect();
    format!("Basic {}", BASE64_STANDARD.encode(login)).parse().ok()
}

fn invalid(cause: impl Into<String>) -> Error {
    ErrorKind::InvalidInput.because(cause)
}
