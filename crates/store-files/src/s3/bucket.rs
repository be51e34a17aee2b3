//! The library's client of one bucket, and the few requests that it lacks.

use std::error::Error as StdError;
use std::sync::Arc;

use async_trait::async_trait;
use aws_keys::KeySource;
use bytes::Bytes;
use http::{Method, Request, StatusCode};
use object_store::aws::{AmazonS3, AmazonS3Builder, AwsAuthorizer, AwsCredential, Checksum};
use object_store::client::{HttpError, HttpErrorKind, HttpRequestBody, HttpService};
use object_store::path::Path;
use object_store::{CredentialProvider, RetryConfig};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use secrecy::ExposeSecret;
use serde::Deserialize;
use stores::FileToken;
use tokio::time::{Instant, sleep};
use url::Url;

use super::options::Options;
use super::transport::{Refusal, Transport, cause};
use crate::cleanup::Cleanups;
use crate::failure::{IS_A_FOLDER, Place};

/// What a signature needs escaped in a key.
const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b'/');

const MAX_KEY_BYTES: usize = 1024;

pub(super) type Fault = Box<dyn StdError + Send + Sync>;

pub(super) struct Bucket {
    pub(super) client: AmazonS3,
    pub(super) options: Options,
    pub(super) place: Place,
    pub(super) cleanups: Cleanups,
    transport: Transport,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Uploads {
    upload: Vec<Upload>,
    is_truncated: bool,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Upload {
    pub(super) key: String,
    upload_id: String,
}

impl Bucket {
    pub(super) fn new(name: &str, options: Options) -> Result<Self, Fault> {
        let transport = Transport::new(&options)?;
        let mut client = AmazonS3Builder::new()
            .with_bucket_name(&options.bucket)
            .with_region(&options.region)
            // This makes the library take the address as it is.
            .with_virtual_hosted_style_request(true)
            .with_endpoint(&options.url)
            .with_credentials(Arc::new(Credentials(options.keys.clone())))
            // Some compatible servers cannot delete many keys in one request.
            .with_disable_bulk_delete(!options.is_aws)
            .with_http_connector(transport.clone())
            .with_retry(retries(&options));
        if options.sends_checksums {
            client = client.with_checksum_algorithm(Checksum::SHA256);
        }
        let client = client.build()?;
        let place = Place::new(name, format_args!("{}/{}", options.url, options.prefix));
        Ok(Self { client, options, place, cleanups: Cleanups::default(), transport })
    }

    /// A file's key, or the start of all keys in a folder.
    pub(super) fn key(&self, token: &FileToken) -> String {
        format!("{}{}", self.options.prefix, token.path())
    }

    /// `Path::from` would escape characters such as `%` and `#`, and store the file under another name.
    pub(super) fn file(&self, token: &FileToken) -> Result<Path, Fault> {
        if token.is_folder() {
            return Err(IS_A_FOLDER.into());
        }
        let key = self.key(token);
        if key.len() > MAX_KEY_BYTES {
            Err(format!(
                "its key has {} bytes with the Prefix, and S3 takes {MAX_KEY_BYTES}",
                key.len()
            ))?;
        }
        Ok(Path::parse(key)?)
    }

    pub(super) fn cannot_be(
        &self,
        done: &str,
        token: &FileToken,
        fault: impl Into<Fault>,
    ) -> stores::Error {
        self.place.cannot_be(done, token, cause(&*fault.into()))
    }

    /// One attempt to list, so that a check learns the reason before its time is up.
    pub(super) async fn probe(&self) -> Result<(), Fault> {
        let query = [("list-type", "2"), ("max-keys", "1"), ("prefix", &self.options.prefix)];
        self.attempt(Method::GET, "", &query).await.map(drop)
    }

    /// Deletes the empty object by which consoles show a folder. A `Path` cannot end in a slash.
    pub(super) async fn delete_marker(&self, folder: &Path) -> Result<(), Fault> {
        self.delete_if_there(&format!("{folder}/"), &[]).await
    }

    /// Aborts every unfinished upload whose key starts with `prefix`.
    pub(super) async fn abort_uploads(&self, prefix: &str) -> Result<(), Fault> {
        for upload in self.uploads(prefix).await? {
            self.delete_if_there(&upload.key, &[("uploadId", &upload.upload_id)]).await?;
        }
        Ok(())
    }

    /// Those that are neither completed nor aborted.
    pub(super) async fn uploads(&self, prefix: &str) -> Result<Vec<Upload>, Fault> {
        // MinIO takes a prefix as the whole key.
        let asked = if self.options.is_aws { prefix } else { "" };
        let (mut found, mut last) = (Vec::new(), None::<Upload>);
        loop {
            let mut query = vec![("uploads", ""), ("prefix", asked)];
            if let Some(Upload { key, upload_id }) = &last {
                query.extend([("key-marker", key.as_str()), ("upload-id-marker", upload_id)]);
            }
            let reply = self.request(Method::GET, "", &query).await?;
            let mut page: Uploads = quick_xml::de::from_reader(&*reply)?;
            found.extend(
                page.upload.iter().filter(|upload| upload.key.starts_with(prefix)).cloned(),
            );
            let is_new = |next: &Upload| last.is_none_or(|last| last.upload_id != next.upload_id);
            last = page.upload.pop().filter(is_new);
            if !page.is_truncated || last.is_none() {
                return Ok(found);
            }
        }
    }

    async fn delete_if_there(&self, key: &str, query: &[(&str, &str)]) -> Result<(), Fault> {
        let is_gone = |refusal: &Refusal| refusal.status == StatusCode::NOT_FOUND;
        match self.request(Method::DELETE, key, query).await {
            Err(fault) if !Refusal::of(&*fault).is_some_and(is_gone) => Err(fault),
            _ => Ok(()),
        }
    }

    /// Is repeated as the library's requests are.
    async fn request(
        &self,
        method: Method,
        key: &str,
        query: &[(&str, &str)],
    ) -> Result<Bytes, Fault> {
        let RetryConfig { backoff, max_retries, retry_timeout } = retries(&self.options);
        let may_pass = |error: &HttpError| error.kind() == HttpErrorKind::Request;
        let (start, mut pause) = (Instant::now(), backoff.init_backoff);
        for _ in 0..max_retries {
            match self.attempt(method.clone(), key, query).await {
                Err(fault)
                    if fault.downcast_ref().is_some_and(may_pass)
                        && start.elapsed() < retry_timeout => {}
                outcome => return outcome,
            }
            sleep(pause).await;
            pause = backoff.max_backoff.min(pause * 2);
        }
        self.attempt(method, key, query).await
    }

    async fn attempt(
        &self,
        method: Method,
        key: &str,
        query: &[(&str, &str)],
    ) -> Result<Bytes, Fault> {
        let mut url =
            Url::parse(&format!("{}/{}", self.options.url, utf8_percent_encode(key, ESCAPED)))?;
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        let mut request =
            Request::builder().method(method).uri(url.as_str()).body(HttpRequestBody::empty())?;
        let credential = self.client.credentials().get_credential().await?;
        AwsAuthorizer::new(&credential, "s3", &self.options.region)
            .try_authorize(&mut request, None)?;
        Ok(self.transport.call(request).await?.into_body().bytes().await?)
    }
}

fn retries(options: &Options) -> RetryConfig {
    RetryConfig { retry_timeout: options.timeout * 3, ..Default::default() }
}

#[derive(Debug)]
struct Credentials(KeySource);

#[async_trait]
impl CredentialProvider for Credentials {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let none = |fault| object_store::Error::Generic { store: "S3", source: Box::new(fault) };
        let keys = self.0.keys().await.map_err(none)?;
        Ok(Arc::new(AwsCredential {
            key_id: keys.access_key.clone(),
            secret_key: keys.secret_key.expose_secret().to_owned(),
            token: keys.session_token.as_ref().map(|token| token.expose_secret().to_owned()),
        }))
    }
}
