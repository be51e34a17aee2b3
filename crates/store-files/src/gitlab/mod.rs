//! The `gitlab` store: the repository of one project, with tokens of the form `gitlab://<store>/<branch>/<path>`.

mod api;
mod commit;
mod location;
mod tree;
mod writer;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use reqwest::Response;
use settings::StoreSettings;
use stores::{
    ByteStream, Error, FileEntry, FileStore, FileToken, FileWriter, Listing, Result, Store,
    is_draft,
};
use tokio::sync::Mutex;

use self::api::{Api, failure, header, within};
use self::commit::Change;
use self::location::Location;
use self::writer::GitlabWriter;
use crate::failure::{IS_A_FOLDER, Place};

const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";
const MAX_LFS_POINTER_BYTES: u64 = 1024;

/// Opens a `gitlab` store.
pub fn open(settings: &StoreSettings) -> Result<Store, settings::Error> {
    let api = Arc::new(Api::read(settings)?);
    let place = Arc::new(Place::new(&settings.name, api.origin()));
    Ok(Store::Files(Arc::new(Project { place, api, committing: Arc::default() })))
}

#[derive(Clone)]
struct Project {
    place: Arc<Place>,
    api: Arc<Api>,
    /// Of commits that race for a branch, GitLab refuses all but one.
    committing: Arc<Mutex<()>>,
}

#[async_trait]
impl FileStore for Project {
    async fn read(&self, token: &FileToken) -> Result<ByteStream> {
        let mut found = self.content(token).await;
        if let (Ok(None), Some(path)) = (&found, token.unescaped_path()) {
            found = self.content(&token.root().join(&path)?).await;
        }
        let response = found
            .map_err(self.cannot_be("read", token))?
            .ok_or_else(|| self.place.missing(token))?;
        let (size, timeout) = (size(&response), self.api.timeout);
        let chunks =
            stream::try_unfold(Download { response, size, received: 0, timeout }, Download::next);
        let chunks = chunks.map_err(self.cannot_be("read", token));
        if size.is_none_or(|size| size > MAX_LFS_POINTER_BYTES) {
            return Ok(chunks.boxed());
        }
        let content = chunks.try_collect::<Vec<_>>().await?.concat();
        if content.starts_with(LFS_POINTER) {
            return Err(failure(format!("GitLab gives an LFS pointer in place of {token}"))
                .and("Switch on Git LFS for the project, or upgrade GitLab"));
        }
        // Git keeps a link as a file that holds a path.
        if !content.is_empty() && !content.contains(&b'\n') && self.is_link(token).await {
            let cause = failure("it is a link. Name the file that it points to");
            return Err(self.cannot_be("read", token)(cause));
        }
        Ok(stream::iter([Ok(content.into())]).boxed())
    }

    async fn stat(&self, token: &FileToken) -> Result<Option<FileEntry>> {
        // The file's metadata would give the size of an LFS pointer, and no reason for a 404.
        let found = self.content(token).await.map_err(self.cannot_be("looked up", token))?;
        Ok(found.map(|found| FileEntry {
            token: token.clone(),
            bytes: size(&found),
            modified: None,
        }))
    }

    async fn list(&self, folder: &FileToken) -> Result<Listing> {
        let nodes = async { self.api.tree(&self.locate_folder(folder).await?, false).await };
        let mut listing = Listing::default();
        for node in nodes.await.map_err(self.cannot_be("listed", folder))? {
            if node.is_folder() {
                listing.folders.push(folder.join(&format!("{}/", node.name))?);
            } else if node.is_file() && !is_draft(&node.name) {
                let token = folder.join(&node.name)?;
                listing.files.push(FileEntry { token, bytes: None, modified: None });
            }
        }
        Ok(listing)
    }

    async fn create(&self, token: &FileToken) -> Result<Box<dyn FileWriter>> {
        let writer = async {
            GitlabWriter::create(self.clone(), token, self.locate_file(token).await?).await
        };
        Ok(Box::new(writer.await.map_err(self.cannot_be("written", token))?))
    }

    async fn delete(&self, token: &FileToken) -> Result<()> {
        let deleted = async { self.commit(&self.locate_file(token).await?, Change::Delete).await };
        deleted.await.map_err(self.cannot_be("deleted", token))
    }

    async fn delete_folder(&self, folder: &FileToken) -> Result<()> {
        let deleted = async {
            match self.locate_folder(folder).await? {
                location if location.path.is_empty() => Err(failure("it is a whole branch")),
                location => self.commit(&location, Change::DeleteFolder).await,
            }
        };
        deleted.await.map_err(self.cannot_be("deleted", folder))
    }

    fn shows_unfinished_files(&self) -> bool {
        false
    }

    async fn check(&self) -> Result<()> {
        self.api.check().await.map_err(|error| self.place.unusable(error))
    }
}

impl Project {
    fn cannot_be(&self, done: &'static str, token: &FileToken) -> impl Fn(Error) -> Error + use<> {
        let (place, token) = (self.place.clone(), token.clone());
        move |error| place.cannot_be(done, &token, error)
    }

    async fn locate_file(&self, token: &FileToken) -> Result<Location> {
        if token.is_folder() {
            return Err(failure(IS_A_FOLDER));
        }
        self.api.locate(token).await
    }

    async fn locate_folder(&self, folder: &FileToken) -> Result<Location> {
        self.api.locate(&folder.join("")?).await
    }

    /// Only its folder's listing tells, to which a token that reads files may have no right.
    async fn is_link(&self, token: &FileToken) -> bool {
        let nodes =
            async { self.api.tree(&self.locate_folder(&token.folder()).await?, false).await };
        nodes
            .await
            .is_ok_and(|nodes| nodes.iter().any(|node| node.is_link() && node.name == token.name()))
    }

    /// The start of a file's download, or `None` if there is no such file.
    async fn content(&self, token: &FileToken) -> Result<Option<Response>> {
        if token.is_folder() {
            return Ok(None);
        }
        match self.api.get_content(&self.api.locate(token).await?.raw_url(&self.api)).await {
            Err(refusal) if refusal.lacks("File") => Ok(None),
            // All else has just been found.
            Err(refusal) if refusal.status.is_some_and(|status| status == 404) => {
                Err(failure("GitLab lacks its content. If it is in Git LFS, push its object"))
            }
            found => Ok(Some(found?)),
        }
    }

    async fn commit(&self, location: &Location, change: Change) -> Result<()> {
        let _turn = self.committing.lock().await;
        self.api.commit(location, &change).await
    }
}

fn size(content: &Response) -> Option<u64> {
    content.content_length().or_else(|| header(content, "x-gitlab-size")?.parse().ok())
}

struct Download {
    response: Response,
    size: Option<u64>,
    received: u64,
    timeout: Duration,
}

impl Download {
    async fn next(mut self) -> Result<Option<(Bytes, Self)>> {
        let received = self.received;
        let cut = |error: Error| error.at(format!("it breaks off after {received} bytes"));
        let chunk = within(self.timeout, self.response.chunk()).await;
        match (chunk.map_err(|refusal| cut(refusal.into()))?, self.size) {
            (Some(chunk), _) => {
                self.received += chunk.len() as u64;
                Ok(Some((chunk, self)))
            }
            (None, Some(size)) if received < size => {
                Err(cut(failure(format!("GitLab gave its size as {size}"))))
            }
            (None, _) => Ok(None),
        }
    }
}
