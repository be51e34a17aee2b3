//! Requests to one database on one node, and their failures.

use std::error::Error as _;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use reqwest::header::LOCATION;
use reqwest::{Client, RequestBuilder, Response, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use stores::{ByteStream, Error, ErrorKind, Result};
use url::Url;

/// The pauses before further attempts, which bridge the loading of an idle database.
const PAUSES: [Duration; 3] =
    [Duration::from_millis(200), Duration::from_millis(600), Duration::from_millis(1800)];
/// Of one document, attachment or answer that is held whole. RavenDB warns of documents over 5 MB.
pub(crate) const MAX_MEBIBYTES: usize = 256;
const MAX_ERROR_MEBIBYTES: usize = 1;

pub(crate) struct Api {
    pub(crate) client: Client,
    pub(crate) database: Url,
    /// How long the server may be silent.
    pub(crate) timeout: Duration,
    pub(crate) store: String,
}

impl Api {
    pub(crate) fn get(&self, below: &str, query: &[(&str, &str)]) -> RequestBuilder {
        self.client.get(self.url(below, query))
    }

    /// For what the server says of the database from outside it.
    pub(crate) fn get_about(&self) -> RequestBuilder {
        let (mut url, path) = (self.database.clone(), self.database.path());
        let (databases, name) = path.rsplit_once('/').unwrap_or_default();
        url.set_path(databases);
        url.query_pairs_mut().append_pair("name", name);
        self.client.get(url)
    }

    /// For requests that only read, since it may be sent again.
    pub(crate) fn post(
        &self,
        below: &str,
        query: &[(&str, &str)],
        body: &serde_json::Value,
    ) -> RequestBuilder {
        self.client.post(self.url(below, query)).json(body)
    }

    fn url(&self, below: &str, query: &[(&str, &str)]) -> Url {
        let mut url = self.database.clone();
        url.set_path(&format!("{}/{below}", self.database.path()));
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        url
    }

    /// An answer of any status, after further attempts at what may pass.
    pub(crate) async fn exchange(&self, request: RequestBuilder) -> Result<Response> {
        let mut pauses = PAUSES.into_iter();
        loop {
            let attempt = request.try_clone().ok_or_else(|| self.strange())?.send();
            let outcome = tokio::time::timeout(self.timeout, attempt).await;
            let outcome = outcome.map_err(|_| self.silent())?.map_err(cause);
            let may_pass = match &outcome {
                Ok(response) => matches!(response.status().as_u16(), 429 | 502..=504),
                Err(cause) => !cause.to_lowercase().contains("certificate"),
            };
            let Some(pause) = pauses.next().filter(|_| may_pass) else {
                return outcome.map_err(|cause| self.unreachable(&cause));
            };
            tracing::debug!(store = self.store, "RavenDB is asked again in {pause:?}");
            tokio::time::sleep(pause).await;
        }
    }

    /// The content of an answer of 200.
    pub(crate) async fn stream(&self, request: RequestBuilder) -> Result<ByteStream> {
        self.accept(self.exchange(request).await?).await
    }

    pub(crate) async fn accept(&self, response: Response) -> Result<ByteStream> {
        match response.status() {
            StatusCode::OK => Ok(self.content(response)),
            _ => Err(self.refusal(response).await),
        }
    }

    pub(crate) async fn json<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        let body = self.whole(self.stream(request).await?, MAX_MEBIBYTES).await?;
        serde_json::from_slice(&body).map_err(|_| self.strange())
    }

    pub(crate) async fn whole(&self, mut content: ByteStream, mebibytes: usize) -> Result<Bytes> {
        let mut body = Vec::new();
        while let Some(chunk) = content.try_next().await? {
            body.extend_from_slice(&chunk);
            if body.len() > mebibytes << 20 {
                return Err(self.too_large());
            }
        }
        Ok(body.into())
    }

    fn content(&self, response: Response) -> ByteStream {
        let (timeout, silent) = (self.timeout, self.silent());
        let broken = self.error(ErrorKind::ConnectionFailed, "RavenDB's answer is cut off");
        let step = move |mut response: Response| {
            let (silent, broken) = (silent.clone(), broken.clone());
            async move {
                let chunk = tokio::time::timeout(timeout, response.chunk()).await;
                let chunk = chunk.map_err(|_| silent)?.map_err(|error| broken.and(cause(error)))?;
                Ok(chunk.map(|chunk| (chunk, response)))
            }
        };
        stream::try_unfold(response, step).boxed()
    }

    /// What RavenDB's JSON says, and never a page of a proxy.
    async fn refusal(&self, response: Response) -> Error {
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "PascalCase")]
        struct Said {
            r#type: String,
            message: String,
        }
        let status = response.status();
        let target = response.headers().get(LOCATION).and_then(|to| to.to_str().ok());
        if let Some(target) = target.and_then(|to| self.database.join(to).ok()) {
            let cause = format!("it redirects to {}", target.origin().ascii_serialization());
            return self.error(ErrorKind::ConnectionFailed, cause).and("Check Url");
        }
        let body = self.whole(self.content(response), MAX_ERROR_MEBIBYTES).await;
        let said: Said = serde_json::from_slice(&body.unwrap_or_default()).unwrap_or_default();
        let cause = match first_line(&said.message) {
            message if message.is_empty() => format!("the server answers {status}"),
            message => format!("RavenDB answers {status} ({message})"),
        };
        let unusable = self.error(ErrorKind::ConnectionFailed, &cause);
        match status.as_u16() {
            _ if said.r#type.ends_with("DatabaseDoesNotExistException") => {
                unusable.and("Check Database")
            }
            401 | 403 => unusable.and("Check ClientCertificate, which must be allowed to read it"),
            404 => unusable.and("Check Url"),
            429 | 502..=504 => unusable,
            _ => self.error(ErrorKind::QueryFailed, cause),
        }
    }

    pub(crate) fn error(&self, kind: ErrorKind, cause: impl Into<String>) -> Error {
        let origin = self.database.origin().ascii_serialization();
        kind.because(cause).at(format_args!("store '{}' at {origin}", self.store))
    }

    /// The error for an answer that ends early or has another form.
    pub(crate) fn strange(&self) -> Error {
        self.error(ErrorKind::ConnectionFailed, "the answer is cut off, or is not RavenDB's")
    }

    pub(crate) fn too_large(&self) -> Error {
        let cause = format!("a document or an attachment is over {MAX_MEBIBYTES} MiB");
        self.error(ErrorKind::BadData, cause)
    }

    fn silent(&self) -> Error {
        let cause = format!("no answer within the Timeout of {:?}", self.timeout);
        self.error(ErrorKind::ConnectionFailed, cause)
    }

    fn unreachable(&self, cause: &str) -> Error {
        let error =
            self.error(ErrorKind::ConnectionFailed, format!("the connection fails: {cause}"));
        match cause.contains("invalid peer certificate") {
            true => error.and("Check the name in Url, or give the authority as RootCertificate"),
            false => error,
        }
    }
}

/// The innermost cause says most, and holds no address with a document's id.
pub(crate) fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    causes.last().map_or_else(|| error.to_string(), ToString::to_string)
}

/// A message of the server, without its stack trace.
pub(crate) fn first_line(message: &str) -> String {
    format!("{:.300}", message.split(char::is_control).next().unwrap_or_default())
}
