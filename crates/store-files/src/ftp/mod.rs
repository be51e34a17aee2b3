//! The `ftp` store: a folder on an FTP server, with or without TLS.

mod fault;
mod folders;
mod lines;
mod options;
mod pool;
mod session;
mod tls;
mod transfer;
mod writer;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use settings::StoreSettings;
use stores::{
    ByteStream, Error, FileEntry, FileStore, FileToken, FileWriter, Listing, Result, Store,
    is_draft,
};

use self::fault::{Fault, Outcome, unless_refused};
use self::lines::Kind;
use self::options::Options;
use self::pool::Pool;
use self::session::Session;
use self::transfer::Transfer;
use self::writer::FtpWriter;
use crate::failure::{CHANGED, IS_A_FOLDER, IS_THE_STORE};
use crate::replacing::{displaced, recover, settle};

/// Opens an `ftp` store.
pub fn open(settings: &StoreSettings) -> Result<Store, settings::Error> {
    let pool = Arc::new(Pool::new(Options::read(settings)?));
    Ok(Store::Files(Arc::new(FtpFolder { pool, has_reached_data_port: AtomicBool::new(false) })))
}

struct FtpFolder {
    pool: Arc<Pool>,
    has_reached_data_port: AtomicBool,
}

#[async_trait]
impl FileStore for FtpFolder {
    async fn read(&self, token: &FileToken) -> Result<ByteStream> {
        let mut download = self.download(token.path()).await;
        if let (Ok(None), Some(path)) = (&download, token.unescaped_path()) {
            download = self.download(&path).await;
        }
        let download = download.map_err(self.cannot_be("read", token))?;
        let download = download.ok_or_else(|| self.pool.options.place.missing(token))?;
        Ok(stream::try_unfold(download, Download::next)
            .map_err(self.cannot_be("read", token))
            .boxed())
    }

    async fn stat(&self, token: &FileToken) -> Result<Option<FileEntry>> {
        if token.is_folder() {
            return Ok(None);
        }
        let found = async {
            let mut session = self.pool.take().await?;
            let mut found = session.stat(token).await?;
            if found.is_none() && recover(&mut session, token.path()).await? {
                found = session.stat(token).await?;
            }
            self.pool.put(session);
            Outcome::Ok(found)
        };
        found.await.map_err(self.cannot_be("looked up", token))
    }

    async fn list(&self, folder: &FileToken) -> Result<Listing> {
        let failed = &self.cannot_be("listed", folder);
        let mut session = self.pool.take().await.map_err(failed)?;
        let mut listing = Listing::default();
        let mut lines = session.content(folder.path()).await.map_err(failed)?;
        let missing = displaced(lines.iter().map(|line| line.name.as_str()));
        if !missing.is_empty() {
            for name in missing {
                recover(&mut session, folder.join(&name)?.path()).await.map_err(failed)?;
            }
            lines = session.content(folder.path()).await.map_err(failed)?;
        }
        for line in lines {
            let name = &line.name;
            if name.contains(char::REPLACEMENT_CHARACTER) {
                return Err(failed(Fault::Failed(format!("{name:?} is not UTF-8: rename it"))));
            } else if line.kind == Kind::Folder {
                listing.folders.push(folder.join(&format!("{name}/"))?);
            } else if !is_draft(name) {
                let file = session.as_file(&folder.join(name)?, &line).await;
                listing.files.extend(file.map_err(failed)?);
            }
        }
        self.pool.put(session);
        Ok(listing)
    }

    async fn create(&self, token: &FileToken) -> Result<Box<dyn FileWriter>> {
        let writer = FtpWriter::create(&self.pool, token).await;
        Ok(Box::new(writer.map_err(self.cannot_be("written", token))?))
    }

    async fn delete(&self, token: &FileToken) -> Result<()> {
        let deleted = async {
            if token.is_folder() {
                return Err(Fault::Failed(IS_A_FOLDER.to_owned()));
            }
            let mut session = self.pool.take().await?;
            settle(&mut session, token.path()).await?;
            session.delete(token.path()).await.map(|()| self.pool.put(session))
        };
        deleted.await.map_err(self.cannot_be("deleted", token))
    }

    async fn delete_folder(&self, folder: &FileToken) -> Result<()> {
        let deleted = async {
            if folder.path().is_empty() {
                return Err(Fault::Failed(IS_THE_STORE.to_owned()));
            }
            let mut session = self.pool.take().await?;
            session.delete_folder(folder.path()).await.map(|()| self.pool.put(session))
        };
        deleted.await.map_err(self.cannot_be("deleted", folder))
    }

    async fn check(&self) -> Result<()> {
        let checked = async {
            let mut session = self.pool.take().await?;
            if self.has_reached_data_port.load(Ordering::Relaxed) {
                self.pool.put(session);
            } else {
                // A firewall often lets the login through and no data. The listing itself may be long, or denied.
                unless_refused(session.begin("LIST").await)?;
                self.has_reached_data_port.store(true, Ordering::Relaxed);
            }
            Outcome::Ok(())
        };
        checked.await.map_err(|fault| self.pool.options.place.unusable(fault))
    }

    async fn close(&self) {
        self.pool.cleanups.wait().await;
    }
}

impl FtpFolder {
    fn cannot_be(&self, done: &'static str, token: &FileToken) -> impl Fn(Fault) -> Error + use<> {
        let (options, token) = (self.pool.options.clone(), token.clone());
        move |fault| options.place.cannot_be(done, &token, fault)
    }

    /// `None` if the file is missing.
    async fn download(&self, path: &str) -> Outcome<Option<Download>> {
        let folder = || Fault::Failed(IS_A_FOLDER.to_owned());
        if path.is_empty() || path.ends_with('/') {
            return Err(folder());
        }
        let mut session = self.pool.take().await?;
        let mut size = session.size(path).await?;
        if size.is_none() && recover(&mut session, path).await? {
            size = session.size(path).await?;
        }
        let refusal = match session.begin(&session.about("RETR", path)).await {
            Ok(transfer) => {
                let (pool, path) = (self.pool.clone(), path.to_owned());
                return Ok(Some(Download { pool, session, transfer, path, size }));
            }
            Err(Fault::Refused(reply)) if reply.starts_with('5') => Fault::Refused(reply),
            Err(fault) => return Err(fault),
        };
        if size.is_none() {
            match session.look_up(path).await? {
                Some(line) if line.kind == Kind::Folder => return Err(folder()),
                Some(_) => {}
                None => {
                    self.pool.put(session);
                    return Ok(None);
                }
            }
        }
        Err(refusal.during("it exists, but access is denied"))
    }
}

struct Download {
    pool: Arc<Pool>,
    session: Session,
    transfer: Transfer,
    path: String,
    size: Option<u64>,
}

impl Download {
    async fn next(mut self) -> Outcome<Option<(Bytes, Self)>> {
        let received = self.transfer.bytes;
        let cut = |fault: Fault| fault.during(format!("it breaks off after {received} bytes"));
        if let Some(chunk) = self.session.receive(&mut self.transfer).await.map_err(cut)? {
            return Ok(Some((chunk, self)));
        }
        self.session.end(self.transfer).await.map_err(cut)?;
        // Without TLS, a data connection that something on the way has cut looks complete to both sides.
        if let Some(size) = self.size.filter(|size| received < *size) {
            return Err(cut(Fault::Failed(format!("the server gave its size as {size}"))));
        }
        // Someone who is still uploading it must not have half of their file loaded. Some servers remove a file
        // once it is fetched, or hang up after a long transfer, so only another size counts.
        match self.session.size(&self.path).await {
            Ok(Some(now)) if self.size.is_some_and(|before| before != now) => {
                return Err(Fault::Failed(CHANGED.to_owned()));
            }
            Ok(_) => self.pool.put(self.session),
            Err(_) => {}
        }
        Ok(None)
    }
}
