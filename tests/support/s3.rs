//! A bucket of its own on the S3 server, seen through plain signed requests.

use std::collections::BTreeSet;

use http::Method;
use object_store::aws::{AwsAuthorizer, AwsCredential};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Url;
use reqwest::blocking::Client;
use serde::Deserialize;

use super::{Sandbox, variable, wait_until};

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b'/');

/// An empty bucket. Its methods block, so async code calls them through `block_in_place`.
pub struct S3Bucket {
    /// The bucket's name.
    pub name: String,
    /// The server's port on 127.0.0.1.
    pub port: u16,
    keys: AwsCredential,
    client: Client,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Page {
    #[serde(alias = "Upload")]
    contents: Vec<Object>,
    is_truncated: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Object {
    key: String,
}

impl S3Bucket {
    /// A new bucket on the shared server.
    pub fn create() -> Self {
        let url = variable("TRANSLOAD_TEST_S3");
        assert!(!url.is_empty(), "the tests of S3 need micromamba on the PATH, to install MinIO");
        Self::create_on(&url)
    }

    /// A new bucket on the server of [`xtask::minio::Minio::url`].
    pub fn create_on(url: &str) -> Self {
        let test = std::thread::current().name().unwrap_or("s3").to_owned();
        assert!(
            test.contains("s3"),
            "`xtask test` skips tests without MinIO by the s3 in their names"
        );
        let url = Url::parse(url).unwrap();
        let bucket = Self {
            name: format!("test-{:016x}", rand::random::<u64>()),
            port: url.port().unwrap(),
            keys: AwsCredential {
                key_id: url.username().to_owned(),
                secret_key: url.password().unwrap().to_owned(),
                token: None,
            },
            client: Client::builder().no_proxy().tls_certs_only([]).build().unwrap(),
        };
        wait_until("a bucket", || bucket.request(Method::PUT, "", &[], b"").is_ok());
        bucket
    }

    /// The `Config` of a store on it.
    pub fn config(&self) -> Vec<(&'static str, String)> {
        vec![
            ("serviceUrl", format!("http://127.0.0.1:{}", self.port)),
            ("bucketName", self.name.clone()),
            ("accessKey", self.keys.key_id.clone()),
            ("secretKey", self.keys.secret_key.clone()),
        ]
    }

    /// Adds it to a sandbox as the store `name`.
    pub fn add_to(&self, sandbox: &mut Sandbox, name: &str) {
        sandbox.store_with_config(name, "s3", &self.config());
    }

    /// Writes an object.
    pub fn put(&self, key: &str, content: impl AsRef<[u8]>) {
        self.request(Method::PUT, key, &[], content.as_ref()).unwrap();
    }

    /// Begins a multipart upload, and leaves it.
    pub fn begin_upload(&self, key: &str) {
        self.request(Method::POST, key, &[("uploads", "")], b"").unwrap();
    }

    /// Reads an object that must exist.
    pub fn get(&self, key: &str) -> Vec<u8> {
        self.request(Method::GET, key, &[], b"").unwrap()
    }

    /// Deletes an object.
    pub fn delete(&self, key: &str) {
        self.request(Method::DELETE, key, &[], b"").unwrap();
    }

    /// Every key, in order.
    pub fn keys(&self) -> Vec<String> {
        let mut keys: Vec<String> = Vec::new();
        loop {
            let page = self.page(&[("marker", keys.last().map_or("", String::as_str))]);
            keys.extend(page.contents.into_iter().map(|object| object.key));
            if !page.is_truncated {
                return keys;
            }
        }
    }

    /// The keys of the multipart uploads that are neither completed nor aborted.
    pub fn uploads(&self) -> Vec<String> {
        let keys = |key: &str| {
            let page = self.page(&[("uploads", ""), ("prefix", key)]);
            Vec::from_iter(page.contents.into_iter().map(|upload| upload.key))
        };
        // Asked for all, MinIO also names those of other buckets.
        BTreeSet::from_iter(keys("")).iter().flat_map(|key| keys(key)).collect()
    }

    fn page(&self, query: &[(&str, &str)]) -> Page {
        quick_xml::de::from_reader(&*self.request(Method::GET, "", query, b"").unwrap()).unwrap()
    }

    fn request(
        &self,
        method: Method,
        key: &str,
        query: &[(&str, &str)],
        body: &[u8],
    ) -> reqwest::Result<Vec<u8>> {
        let key = utf8_percent_encode(key, ESCAPED);
        let url = format!("http://127.0.0.1:{}/{}/{key}", self.port, self.name);
        let url = Url::parse_with_params(&url, query).unwrap();
        let signed = http::Request::builder().method(&method).uri(url.as_str());
        let mut signed = signed.body(Vec::new().into()).unwrap();
        let signer = AwsAuthorizer::new(&self.keys, "s3", "us-east-1").with_sign_payload(false);
        signer.try_authorize(&mut signed, None).unwrap();
        let request = self.client.request(method, url).headers(signed.headers().clone());
        Ok(request.body(body.to_vec()).send()?.error_for_status()?.bytes()?.into())
    }
}

impl Drop for S3Bucket {
    fn drop(&mut self) {
        let Self { name, port, keys, client } = self;
        let url = format!("http://127.0.0.1:{port}/{name}");
        let signed = http::Request::delete(&url).header("x-minio-force-delete", "true");
        let mut signed = signed.body(Vec::new().into()).unwrap();
        AwsAuthorizer::new(keys, "s3", "us-east-1").try_authorize(&mut signed, None).unwrap();
        let _ = client.delete(url).headers(signed.headers().clone()).send();
    }
}
