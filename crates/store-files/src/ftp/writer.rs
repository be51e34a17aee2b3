//! Uploading a file under a draft's name, and renaming it once the server has all of it.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::FutureExt;
use stores::{FileToken, FileWriter, Result, draft_name};

use super::fault::{Fault, Outcome, unless_refused};
use super::pool::Pool;
use super::session::Session;
use super::transfer::Transfer;
use crate::cleanup::Cleanup;
use crate::failure::{IS_A_FOLDER, WRITE_FAILED};
use crate::replacing;

/// Windows keeps a file until it has noticed that its upload is over.
const RELEASE_TIME: Duration = Duration::from_secs(1);

pub(super) struct FtpWriter {
    pool: Arc<Pool>,
    token: FileToken,
    draft: String,
    /// Gone after a failure.
    upload: Option<(Session, Transfer)>,
    removal: Cleanup,
}

impl FtpWriter {
    pub(super) async fn create(pool: &Arc<Pool>, token: &FileToken) -> Outcome<Self> {
        if token.is_folder() {
            return Err(Fault::Failed(IS_A_FOLDER.to_owned()));
        }
        let mut session = pool.take().await?;
        session.make_folder(token.folder().path()).await?;
        let draft = format!("{}{}", token.folder().path(), draft_name());
        let mut removal = pool.cleanups.on_drop(remove(pool.clone(), draft.clone()).map(drop));
        let begun = session.begin(&session.about("STOR", &draft)).await;
        if let Err(Fault::Refused(_)) = begun {
            removal.cancel();
        }
        let upload = Some((session, begun?));
        Ok(Self { pool: pool.clone(), token: token.clone(), draft, upload, removal })
    }

    fn upload(&mut self) -> Outcome<(Session, Transfer)> {
        self.upload.take().ok_or_else(|| Fault::Failed(WRITE_FAILED.to_owned()))
    }

    async fn append(&mut self, bytes: &[u8]) -> Outcome<()> {
        let (mut session, mut transfer) = self.upload()?;
        session.send(&mut transfer, bytes).await?;
        self.upload = Some((session, transfer));
        Ok(())
    }

    async fn publish(&mut self) -> Outcome<()> {
        let (mut session, transfer) = self.upload()?;
        let (sent, draft) = (transfer.bytes, self.draft.as_str());
        session.close(transfer).await?;
        if let Some(stored) = session.size(draft).await?.filter(|stored| *stored < sent) {
            return Err(Fault::Failed(format!("the server has {stored} of its {sent} bytes")));
        }
        let published = replacing::publish(&mut session, draft, self.token.path()).await;
        published.map_err(|fault| fault.during("its draft cannot take its name"))?;
        self.removal.cancel();
        self.pool.put(session);
        Ok(())
    }
}

async fn remove(pool: Arc<Pool>, draft: String) -> Outcome<()> {
    let mut session = pool.take().await?;
    if unless_refused(session.on("DELE", &draft).await)?.is_none() {
        tokio::time::sleep(RELEASE_TIME).await;
        session.on("DELE", &draft).await?;
    }
    Ok(())
}

#[async_trait]
impl FileWriter for FtpWriter {
    async fn write(&mut self, bytes: Bytes) -> Result<()> {
        self.append(&bytes)
            .await
            .map_err(|fault| self.pool.options.place.cannot_be("written", &self.token, fault))
    }

    async fn finish(mut self: Box<Self>) -> Result<()> {
        self.publish()
            .await
            .map_err(|fault| self.pool.options.place.cannot_be("written", &self.token, fault))
    }
}
