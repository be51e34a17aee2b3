//! The `s3` store: a bucket of AWS S3 or of a compatible server.

mod bucket;
mod download;
mod listing;
mod options;
mod transport;
mod upload;

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::{StreamExt, stream};
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::path::Path;
use object_store::{GetResult, ListResult, ObjectMeta, ObjectStore, ObjectStoreExt};
use settings::StoreSettings;
use stores::{
    ByteStream, FileEntry, FileStore, FileToken, FileWriter, Listing, Result, Store, is_draft,
};
use tracing::warn;

use self::bucket::{Bucket, Fault};
use self::options::Options;
use self::transport::{Refusal, cause};
use self::upload::Upload;
use crate::failure::IS_THE_STORE;

/// Opens an `s3` store.
pub fn open(settings: &StoreSettings) -> Result<Store, settings::Error> {
    let bucket = Bucket::new(&settings.name, Options::read(settings)?)
        .map_err(|fault| settings.fault(cause(&*fault)))?;
    Ok(Store::Files(Arc::new(S3(Arc::new(bucket)))))
}

struct S3(Arc<Bucket>);

#[async_trait]
impl FileStore for S3 {
    async fn read(&self, token: &FileToken) -> Result<ByteStream> {
        let failed = |fault| self.0.cannot_be("read", token, fault);
        let mut reply = self.get(token).await.map_err(failed)?;
        if reply.is_none()
            && let Some(path) = token.unescaped_path()
        {
            reply = self.get(&token.root().join(&path)?).await.map_err(failed)?;
        }
        let reply = reply.ok_or_else(|| self.0.place.missing(token))?;
        Ok(download::stream(self.0.clone(), token.clone(), reply))
    }

    async fn stat(&self, token: &FileToken) -> Result<Option<FileEntry>> {
        if token.is_folder() {
            return Ok(None);
        }
        let found = self.head(token).await;
        let found = found.map_err(|fault| self.0.cannot_be("looked up", token, fault))?;
        Ok(found.map(|object| entry(token.clone(), &object)))
    }

    async fn list(&self, folder: &FileToken) -> Result<Listing> {
        let folder = folder.join("")?;
        let mut pages = Pages::new(&self.0, &folder, Some("/"));
        let mut listing = Listing::default();
        let failed = |fault| self.0.cannot_be("listed", &folder, fault);
        while let Some(page) = pages.next().await.map_err(failed)? {
            for path in &page.common_prefixes {
                if let Some(name) = pages.name(path) {
                    listing.folders.push(folder.join(&format!("{name}/"))?);
                }
            }
            for object in &page.objects {
                if let Some(name) = pages.name(&object.location).filter(|name| !is_draft(name)) {
                    listing.files.push(entry(folder.join(name)?, object));
                }
            }
        }
        Ok(listing)
    }

    async fn create(&self, token: &FileToken) -> Result<Box<dyn FileWriter>> {
        let path = self.0.file(token).map_err(|fault| self.0.cannot_be("written", token, fault))?;
        Ok(Box::new(Upload::new(self.0.clone(), token.clone(), path)))
    }

    async fn delete(&self, token: &FileToken) -> Result<()> {
        let path = self.0.file(token).map_err(|fault| self.0.cannot_be("deleted", token, fault))?;
        self.remove(vec![path]).await.map_err(|fault| self.0.cannot_be("deleted", token, fault))
    }

    async fn delete_folder(&self, folder: &FileToken) -> Result<()> {
        let folder = folder.join("")?;
        self.empty(&folder).await.map_err(|fault| self.0.cannot_be("deleted", &folder, fault))?;
        // No reader sees these, and the right to list them is one that many keys lack.
        if let Err(fault) = self.0.abort_uploads(&self.0.key(&folder)).await {
            warn!("unfinished uploads in {}", self.0.cannot_be("aborted", &folder, fault));
        }
        Ok(())
    }

    async fn uploads(&self, folder: &FileToken) -> Result<Vec<FileToken>> {
        let folder = folder.join("")?;
        let prefix = self.0.key(&folder);
        let uploads = self.0.uploads(&prefix).await;
        let uploads = uploads.map_err(|fault| self.0.cannot_be("listed", &folder, fault))?;
        Ok(uploads
            .iter()
            .filter_map(|upload| folder.join(&upload.key[prefix.len()..]).ok())
            .collect())
    }

    async fn check(&self) -> Result<()> {
        self.0.probe().await.map_err(|fault| self.0.place.unusable(cause(&*fault)))
    }

    fn shows_unfinished_files(&self) -> bool {
        false
    }

    async fn close(&self) {
        self.0.cleanups.wait().await;
    }
}

impl S3 {
    async fn get(&self, token: &FileToken) -> Result<Option<GetResult>, Fault> {
        match self.0.client.get(&self.0.file(token)?).await {
            Err(error) if Refusal::is_missing_key(&error) => Ok(None),
            reply => Ok(Some(reply?)),
        }
    }

    async fn head(&self, token: &FileToken) -> Result<Option<ObjectMeta>, Fault> {
        match self.0.client.head(&self.0.file(token)?).await {
            // The answer to HEAD has no body, so a missing bucket looks like a missing file.
            Err(error) if Refusal::of(&error).is_some_and(|no| !no.status.is_server_error()) => {
                Ok(self.get(token).await?.map(|reply| reply.meta))
            }
            object => Ok(Some(object?)),
        }
    }

    async fn empty(&self, folder: &FileToken) -> Result<(), Fault> {
        if folder.path().is_empty() {
            return Err(IS_THE_STORE.into());
        }
        let mut pages = Pages::new(&self.0, folder, None);
        while let Some(ListResult { objects, .. }) = pages.next().await? {
            // The library lists the marker `a/` as `a`, which may also be a file.
            for object in objects.iter().filter(|object| object.size == 0) {
                self.0.delete_marker(&object.location).await?;
            }
            let paths = objects.into_iter().map(|object| object.location);
            self.remove(paths.filter(|path| pages.name(path).is_some()).collect()).await?;
        }
        Ok(())
    }

    async fn remove(&self, paths: Vec<Path>) -> Result<(), Fault> {
        let mut outcomes = self.0.client.delete_stream(stream::iter(paths).map(Ok).boxed());
        while let Some(outcome) = outcomes.next().await {
            if let Some(error) = outcome.err().filter(|error| !Refusal::is_missing_key(error)) {
                return Err(error.into());
            }
        }
        Ok(())
    }
}

/// The keys of a folder, a thousand at a time.
struct Pages<'a> {
    bucket: &'a Bucket,
    prefix: String,
    next: Option<PaginatedListOptions>,
}

impl<'a> Pages<'a> {
    fn new(bucket: &'a Bucket, folder: &FileToken, delimiter: Option<&'static str>) -> Self {
        let first =
            PaginatedListOptions { delimiter: delimiter.map(Into::into), ..Default::default() };
        Self { bucket, prefix: bucket.key(folder), next: Some(first) }
    }

    async fn next(&mut self) -> Result<Option<ListResult>, Fault> {
        let Some(options) = self.next.take() else { return Ok(None) };
        let page = self.bucket.client.list_paginated(Some(&self.prefix), options.clone()).await;
        let page = page.map_err(|error| match error {
            object_store::Error::InvalidPath { source } => {
                Fault::from(format!("no file token can name one of its keys; rename it: {source}"))
            }
            error => error.into(),
        })?;
        let page_token = page.page_token.filter(|token| !token.is_empty());
        self.next = page_token.is_some().then(|| PaginatedListOptions { page_token, ..options });
        Ok(Some(page.result))
    }

    /// The path below the folder. The folder's own marker has none.
    fn name<'p>(&self, path: &'p Path) -> Option<&'p str> {
        path.as_ref().strip_prefix(&self.prefix).filter(|name| !name.is_empty())
    }
}

fn entry(token: FileToken, object: &ObjectMeta) -> FileEntry {
    FileEntry { token, bytes: Some(object.size), modified: Some(object.last_modified.into()) }
}
