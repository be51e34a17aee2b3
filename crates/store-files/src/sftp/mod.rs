//! The `sftp` store: a folder of an SSH server.

mod connection;
mod dialect;
mod download;
mod host_key;
mod login;
mod options;
mod server;
mod upload;

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt, stream};
use russh_sftp::protocol::{File, FileAttributes, FileType, StatusCode};
use settings::StoreSettings;
use stores::{
    ByteStream, FileEntry, FileStore, FileToken, FileWriter, Listing, Result, Store, is_draft,
};

use self::connection::{Connection, Fault, Opened, REQUESTS_UNDER_WAY, unless};
use self::download::Download;
use self::options::Options;
use self::server::Server;
use self::upload::Upload;
use crate::failure::{IS_A_FOLDER, IS_THE_STORE};
use crate::replacing::{displaced, recover, settle};

const FILE_TYPE_BITS: u32 = 0o170_000;

/// Opens an `sftp` store.
pub fn open(settings: &StoreSettings) -> Result<Store, settings::Error> {
    let server = Server::new(&settings.name, Options::read(settings)?);
    Ok(Store::Files(Arc::new(Sftp(Arc::new(server)))))
}

struct Sftp(Arc<Server>);

#[async_trait]
impl FileStore for Sftp {
    async fn read(&self, token: &FileToken) -> Result<ByteStream> {
        let (server, named) = (self.0.clone(), token.clone());
        let failed = move |fault| server.place.cannot_be("read", &named, fault);
        let download = self.download(token).await.map_err(&failed)?;
        let download = download.ok_or_else(|| self.0.place.missing(token))?;
        let chunks = stream::try_unfold(download, |mut download| async move {
            Ok(download.next().await?.map(|chunk| (chunk, download)))
        });
        Ok(chunks.map_err(failed).boxed())
    }

    async fn stat(&self, token: &FileToken) -> Result<Option<FileEntry>> {
        let found = async { self.find(&self.0.connection().await?, &self.0.path(token)).await };
        let found =
            found.await.map_err(|fault| self.0.place.cannot_be("looked up", token, fault))?;
        let file = found.filter(|found| is_file(found) && !token.is_folder());
        Ok(file.map(|file| entry(token.clone(), &file)))
    }

    async fn list(&self, folder: &FileToken) -> Result<Listing> {
        self.listing(folder).await.map_err(|fault| self.0.place.cannot_be("listed", folder, fault))
    }

    async fn create(&self, token: &FileToken) -> Result<Box<dyn FileWriter>> {
        if token.is_folder() {
            return Err(self.0.place.cannot_be("written", token, IS_A_FOLDER));
        }
        let upload = Upload::create(&self.0, token).await;
        Ok(Box::new(upload.map_err(|fault| self.0.place.cannot_be("written", token, fault))?))
    }

    async fn delete(&self, token: &FileToken) -> Result<()> {
        if token.is_folder() {
            return Err(self.0.place.cannot_be("deleted", token, IS_A_FOLDER));
        }
        let removed = async {
            let (mut connection, path) = (self.0.connection().await?, self.0.path(token));
            if !connection.can_replace {
                settle(&mut connection, &path).await?;
            }
            connection.remove(&path).await
        };
        removed.await.map_err(|fault| self.0.place.cannot_be("deleted", token, fault))
    }

    async fn delete_folder(&self, folder: &FileToken) -> Result<()> {
        let removed = self.remove_tree(folder).await;
        removed.map_err(|fault| self.0.place.cannot_be("deleted", folder, fault))
    }

    async fn check(&self) -> Result<()> {
        let checked = async { require_base(&self.0, &*self.0.connection().await?).await };
        checked.await.map_err(|fault| self.0.place.unusable(fault))
    }

    async fn close(&self) {
        self.0.cleanups.wait().await;
    }
}

impl Sftp {
    /// A file is missing only while the store's folder is there.
    async fn find(
        &self,
        connection: &Arc<Connection>,
        path: &str,
    ) -> Result<Option<FileAttributes>, Fault> {
        let mut found = connection.stat(path).await?;
        if found.is_none()
            && !connection.can_replace
            && recover(&mut connection.clone(), path).await?
        {
            found = connection.stat(path).await?;
        }
        if found.is_none() {
            require_base(&self.0, connection).await?;
        }
        Ok(found)
    }

    async fn download(&self, token: &FileToken) -> Result<Option<Download>, Fault> {
        if token.is_folder() {
            return Err(Fault::other(IS_A_FOLDER));
        }
        let connection = self.0.connection().await?;
        for path in [token.path().to_owned()].into_iter().chain(token.unescaped_path()) {
            let path = self.0.path_of(&path);
            match self.find(&connection, &path).await? {
                Some(found) if is_file(&found) => {
                    return Download::open(&self.0, &connection, &path).await.map(Some);
                }
                // Opening a pipe would stall the whole connection.
                Some(_) => return Err(Fault::other("it is not a regular file")),
                None => {}
            }
        }
        Ok(None)
    }

    async fn listing(&self, folder: &FileToken) -> Result<Listing, Fault> {
        let (mut connection, path) = (self.0.connection().await?, self.0.path(folder));
        let mut listing = Listing::default();
        let Some(mut entries) = self.entries(&connection, &path).await? else {
            return require_base(&self.0, &connection).await.map(|()| listing);
        };
        let missing = displaced(entries.iter().map(|file| file.filename.as_str()));
        if !missing.is_empty() {
            for name in missing {
                recover(&mut connection, &self.0.path(&folder.join(&name)?)).await?;
            }
            entries = self.entries(&connection, &path).await?.unwrap_or_default();
        }
        for File { filename, mut attrs, .. } in entries {
            if attrs.file_type() == FileType::Dir {
                listing.folders.push(folder.join(&format!("{filename}/"))?);
                continue;
            }
            let token = folder.join(&filename)?;
            if attrs.file_type() == FileType::Symlink {
                attrs = connection.stat(&self.0.path(&token)).await?.unwrap_or(attrs);
            }
            if is_file(&attrs) && !is_draft(&filename) {
                listing.files.push(entry(token, &attrs));
            }
        }
        Ok(listing)
    }

    /// What lies in a folder, with links as links.
    async fn entries(
        &self,
        connection: &Arc<Connection>,
        path: &str,
    ) -> Result<Option<Vec<File>>, Fault> {
        let sftp = &connection.sftp;
        let opened = unless(StatusCode::NoSuchFile, connection.ask(sftp.opendir(path)).await)?;
        let Some(opened) = opened else { return Ok(None) };
        let folder = Opened::new(connection, opened.handle);
        let _closing = self.0.cleanups.on_drop(folder.clone().release());
        let mut entries = Vec::new();
        while let Some(page) =
            unless(StatusCode::Eof, connection.ask(sftp.readdir(&folder.handle)).await)?
        {
            entries.extend(
                page.files.into_iter().filter(|file| !matches!(&*file.filename, "." | "..")),
            );
        }
        folder.release().await;
        // OpenSSH leaves out what it may not look at, which is everything in a folder that it may read but not enter.
        if entries.is_empty()
            && let Err(Fault::Refused(status)) = connection.stat(&format!("{path}/.")).await
            && status.status_code == StatusCode::PermissionDenied
        {
            return Err(Fault::Refused(status));
        }
        let is_odd = |file: &&File| file.filename.contains(['/', char::REPLACEMENT_CHARACTER]);
        if let Some(File { filename, .. }) = entries.iter().find(is_odd) {
            let cause = format!("{filename:?} in {path} is not a name in UTF-8: rename it");
            return Err(Fault::other(cause));
        }
        Ok(Some(entries))
    }

    async fn remove_tree(&self, folder: &FileToken) -> Result<(), Fault> {
        if folder.path().is_empty() {
            return Err(Fault::other(IS_THE_STORE));
        }
        let (connection, top) = (self.0.connection().await?, self.0.path(folder));
        match connection.lstat(&top).await?.map(|found| found.file_type()) {
            Some(FileType::Dir) => {}
            Some(FileType::Symlink) => return connection.remove(&top).await,
            _ => return Ok(()),
        }
        let (mut unread, mut emptied) = (vec![top], Vec::new());
        while let Some(path) = unread.pop() {
            let mut files = Vec::new();
            for file in self.entries(&connection, &path).await?.unwrap_or_default() {
                let is_folder = file.attrs.file_type() == FileType::Dir;
                let kind = if is_folder { &mut unread } else { &mut files };
                kind.push(format!("{path}/{}", file.filename));
            }
            let remove = |file: String| {
                let connection = &connection;
                async move { connection.remove(&file).await }
            };
            stream::iter(files).map(Ok).try_for_each_concurrent(REQUESTS_UNDER_WAY, remove).await?;
            emptied.push(path);
        }
        while let Some(path) = emptied.pop() {
            unless(StatusCode::NoSuchFile, connection.ask(connection.sftp.rmdir(path)).await)?;
        }
        Ok(())
    }
}

async fn require_base(server: &Server, connection: &Connection) -> Result<(), Fault> {
    match connection.stat(&server.path_of("")).await? {
        Some(found) if found.file_type() != FileType::File => Ok(()),
        _ => Err(Fault::other("BasePath is not a folder on the server")),
    }
}

/// Some servers tell no type for a file.
fn is_file(found: &FileAttributes) -> bool {
    found.file_type() == FileType::File || found.permissions.unwrap_or(0) & FILE_TYPE_BITS == 0
}

fn entry(token: FileToken, file: &FileAttributes) -> FileEntry {
    FileEntry { token, bytes: file.size, modified: file.modified().ok() }
}
