//! Writing a draft with many requests under way, and renaming it over the old file.

use std::collections::VecDeque;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use russh_sftp::extensions::HardlinkExtension as TwoPaths;
use russh_sftp::protocol::{FileAttributes, OpenFlags, Packet, Status, StatusCode};
use stores::{FileToken, FileWriter, Result, draft_name};
use tracing::warn;

use super::connection::{
    Connection, Fault, Opened, POSIX_RENAME, REQUESTS_UNDER_WAY, Sent, if_granted, send, unless,
};
use super::server::Server;
use super::{is_file, require_base};
use crate::cleanup::Cleanup;
use crate::failure::WRITE_FAILED;
use crate::replacing::{Renames, publish};

/// A server says nothing while it puts a large file on its disk, so that may take this many time-outs.
const SAVING_PATIENCE: u32 = 10;

pub(super) struct Upload {
    server: Arc<Server>,
    token: FileToken,
    draft: String,
    file: Arc<Opened>,
    filling: Vec<u8>,
    offset: u64,
    under_way: VecDeque<Sent<Status>>,
    has_gap: bool,
    discard: Cleanup,
}

impl Upload {
    pub(super) async fn create(server: &Arc<Server>, token: &FileToken) -> Result<Self, Fault> {
        let connection = server.connection().await?;
        let draft = new_draft(server, token);
        let discard_after = |file| {
            server.cleanups.on_drop(discard(
                server.clone(),
                connection.clone(),
                file,
                draft.clone(),
            ))
        };
        let mut if_cancelled = discard_after(None);
        let flags = OpenFlags::CREATE | OpenFlags::WRITE | OpenFlags::TRUNCATE;
        let open = || connection.ask(connection.sftp.open(&draft, flags, FileAttributes::empty()));
        let opened = match if_granted(open().await)? {
            Some(opened) => Ok(opened),
            None => {
                if_cancelled.cancel();
                make_folders(server, &connection, token).await?;
                if_cancelled = discard_after(None);
                open().await
            }
        };
        if_cancelled.cancel();
        let file = Opened::new(&connection, opened?.handle);
        Ok(Self {
            server: server.clone(),
            token: token.clone(),
            discard: discard_after(Some(file.clone())),
            draft,
            file,
            filling: Vec::new(),
            offset: 0,
            under_way: VecDeque::new(),
            has_gap: false,
        })
    }

    async fn append(&mut self, mut bytes: &[u8]) -> Result<(), Fault> {
        if std::mem::replace(&mut self.has_gap, true) {
            return Err(Fault::other(WRITE_FAILED));
        }
        let block = self.file.connection.block_bytes;
        while !bytes.is_empty() {
            let (now, later) = bytes.split_at(bytes.len().min(block - self.filling.len()));
            self.filling.extend_from_slice(now);
            bytes = later;
            if self.filling.len() == block {
                self.settle(REQUESTS_UNDER_WAY - 1).await?;
                self.send_block();
            }
        }
        self.has_gap = false;
        Ok(())
    }

    fn send_block(&mut self) {
        let (file, offset) = (self.file.clone(), self.offset);
        let block = std::mem::take(&mut self.filling);
        self.offset += block.len() as u64;
        let writing = async move { file.connection.sftp.write(&file.handle, offset, block).await };
        self.under_way.push_back(send(writing));
    }

    /// Waits until at most `left` writes are under way.
    async fn settle(&mut self, left: usize) -> Result<(), Fault> {
        while self.under_way.len() > left
            && let Some(oldest) = self.under_way.pop_front()
        {
            self.file.connection.ask(oldest).await?;
        }
        Ok(())
    }

    async fn complete(&mut self) -> Result<(), Fault> {
        if self.has_gap {
            return Err(Fault::other(WRITE_FAILED));
        }
        if !self.filling.is_empty() {
            self.send_block();
        }
        self.settle(0).await?;
        let Opened { connection, handle, .. } = &*self.file;
        let patience = connection.timeout * SAVING_PATIENCE;
        if connection.can_sync {
            let synced = connection.ask_within(patience, connection.sftp.fsync(handle)).await;
            unless(StatusCode::OpUnsupported, synced)?;
        }
        self.file.close(patience).await?;

        let (draft, target) = (self.draft.clone(), self.server.path(&self.token));
        if connection.can_replace {
            replace(connection, draft, target).await?;
        } else {
            // A task of its own, so that a cancelled caller cannot leave the name without a file.
            let mut connection = connection.clone();
            let publishing = async move { publish(&mut connection, &draft, &target).await };
            self.server.cleanups.spawn(publishing).await??;
        }
        self.discard.cancel();
        Ok(())
    }
}

#[async_trait]
impl FileWriter for Upload {
    async fn write(&mut self, bytes: Bytes) -> Result<()> {
        let outcome = self.append(&bytes).await;
        outcome.map_err(|fault| self.server.place.cannot_be("written", &self.token, fault))
    }

    async fn finish(mut self: Box<Self>) -> Result<()> {
        let outcome = self.complete().await;
        outcome.map_err(|fault| self.server.place.cannot_be("written", &self.token, fault))
    }
}

fn new_draft(server: &Server, beside: &FileToken) -> String {
    server.path_of(&format!("{}{}", beside.folder().path(), draft_name()))
}

async fn make_folders(
    server: &Server,
    connection: &Connection,
    token: &FileToken,
) -> Result<(), Fault> {
    require_base(server, connection).await?;
    for (slash, _) in token.path().match_indices('/') {
        let folder = server.path_of(&token.path()[..slash]);
        let made = connection.ask(connection.sftp.mkdir(&folder, FileAttributes::empty())).await;
        match made {
            Ok(_) => {}
            Err(fault) => match connection.stat(&folder).await?.as_ref().map(is_file) {
                Some(true) => return Err(Fault::other(format!("{folder} is a file"))),
                Some(false) => {}
                None => return Err(fault),
            },
        }
    }
    Ok(())
}

/// OpenSSH's rename, which replaces a file in one step.
async fn replace(connection: &Connection, draft: String, target: String) -> Result<(), Fault> {
    let paths = TwoPaths { oldpath: draft, newpath: target }.try_into()?;
    match connection.ask(connection.sftp.extended(POSIX_RENAME, paths)).await? {
        Packet::Status(status) if status.status_code == StatusCode::Ok => Ok(()),
        Packet::Status(status) => Err(Fault::Refused(status)),
        _ => Err(Fault::other("the server's answer to a rename makes no sense")),
    }
}

/// The protocol's own rename replaces nothing.
#[async_trait]
impl Renames for Arc<Connection> {
    type Fault = Fault;

    fn is_refusal(fault: &Fault) -> bool {
        matches!(fault, Fault::Refused(_))
    }

    async fn has_file(&mut self, path: &str) -> Result<bool, Fault> {
        Ok(if_granted(self.stat(path).await)?.flatten().as_ref().is_some_and(is_file))
    }

    async fn remove_file(&mut self, path: &str) -> Result<(), Fault> {
        self.remove(path).await
    }

    async fn rename(&mut self, from: &str, to: &str) -> Result<(), Fault> {
        self.ask(self.sftp.rename(from, to)).await.map(drop)
    }
}

async fn discard(
    server: Arc<Server>,
    connection: Arc<Connection>,
    file: Option<Arc<Opened>>,
    draft: String,
) {
    if let Some(file) = file {
        file.release().await;
    }
    let removed = async {
        let sound = if connection.is_sound() { connection } else { server.connection().await? };
        sound.remove(&draft).await
    };
    if let Err(fault) = removed.await {
        warn!("the draft {draft} may stay on {}: {fault}", server.options.host);
    }
}
