//! The file stores, seen without the product and without a relay.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use url::Url;

use crate::trials::http::{Keys, Request};
use crate::trials::patiently;

const BUCKET: &str = "chaos";

/// Text files, by their paths in a store.
pub(super) trait Files {
    fn read(&self, path: &str) -> Result<Option<String>>;
    fn write(&self, path: &str, text: &str) -> Result<()>;
    fn delete(&self, path: &str) -> Result<()>;
    /// Every file in a folder and below it.
    fn list(&self, folder: &str) -> Result<Vec<String>>;
}

impl Files for PathBuf {
    fn read(&self, path: &str) -> Result<Option<String>> {
        match fs::read_to_string(self.join(path)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            text => Ok(Some(text?)),
        }
    }

    fn write(&self, path: &str, text: &str) -> Result<()> {
        let path = self.join(path);
        fs::create_dir_all(path.parent().context("a file has a folder")?)?;
        Ok(fs::write(path, text)?)
    }

    fn delete(&self, path: &str) -> Result<()> {
        Ok(fs::remove_file(self.join(path))?)
    }

    fn list(&self, folder: &str) -> Result<Vec<String>> {
        let mut paths = Vec::new();
        for entry in fs::read_dir(self.join(folder))? {
            let entry = entry?;
            let path = format!("{folder}/{}", entry.file_name().display());
            paths.extend(if entry.file_type()?.is_dir() { self.list(&path)? } else { vec![path] });
        }
        Ok(paths)
    }
}

/// The one bucket of a MinIO.
pub(super) struct Bucket {
    pub(super) port: u16,
    keys: Keys,
}

impl Bucket {
    pub(super) fn create(url: &str) -> Result<Self> {
        let url = Url::parse(url)?;
        let secret = url.password().context("the URL has no key")?.to_owned();
        let keys = Keys { access: url.username().to_owned(), secret };
        let bucket = Self { port: url.port().context("the URL has no port")?, keys };
        patiently(|| bucket.request("PUT", "", "", ""))?;
        Ok(bucket)
    }

    /// The settings of the store `s3`, which reaches it through another port.
    pub(super) fn store(&self, port: u16) -> Value {
        json!({"Name": "s3", "Type": "s3", "Config": {
            "ServiceUrl": format!("http://127.0.0.1:{port}"), "BucketName": BUCKET, "PartSizeMb": 5,
            "AccessKey": self.keys.access, "SecretKey": self.keys.secret,
        }})
    }

    /// The keys of the multipart uploads that are neither completed nor aborted.
    pub(super) fn uploads(&self) -> Result<Vec<String>> {
        let mut open = Vec::new();
        // MinIO's list of all uploads is a cache, and that of one key the truth.
        for key in self.keys("uploads=")? {
            open.extend(self.keys(&format!("prefix={}&uploads=", escaped(&key)))?);
        }
        Ok(open)
    }

    pub(super) fn begin_upload(&self, key: &str) -> Result<()> {
        self.request("POST", key, "uploads=", "").map(drop)
    }

    fn keys(&self, query: &str) -> Result<Vec<String>> {
        let page = self.request("GET", "", query, "")?.context("the bucket is gone")?;
        let keys = page.split("<Key>").skip(1).filter_map(|rest| rest.split('<').next());
        Ok(keys.map(str::to_owned).collect())
    }

    fn request(&self, method: &str, key: &str, query: &str, body: &str) -> Result<Option<String>> {
        let path = &format!("/{BUCKET}/{key}");
        let request = Request { port: self.port, method, path, query, headers: Vec::new(), body };
        let reply = request.send_signed(&self.keys, "s3")?;
        ensure!(matches!(reply.status, 200..300 | 404), "{method} {path}: {}", reply.body);
        Ok((reply.status != 404).then_some(reply.body))
    }
}

/// No key here has another character that a query must escape.
fn escaped(key: &str) -> String {
    key.replace('/', "%2F")
}

impl Files for Bucket {
    fn read(&self, path: &str) -> Result<Option<String>> {
        self.request("GET", path, "", "")
    }

    fn write(&self, path: &str, text: &str) -> Result<()> {
        self.request("PUT", path, "", text).map(drop)
    }

    fn delete(&self, path: &str) -> Result<()> {
        self.request("DELETE", path, "", "").map(drop)
    }

    fn list(&self, folder: &str) -> Result<Vec<String>> {
        let mut paths: Vec<String> = Vec::new();
        loop {
            let last = escaped(paths.last().map_or("", String::as_str));
            match self.keys(&format!("marker={last}&prefix={}%2F", escaped(folder)))? {
                page if page.is_empty() => return Ok(paths),
                page => paths.extend(page),
            }
        }
    }
}
