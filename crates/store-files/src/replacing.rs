//! Replacing a file on a server that renames onto no existing one.
//!
//! The old file has to step aside, which leaves its name empty. So the new one first takes a name that tells what it is
//! to become, and whoever misses the file makes the last rename, should the writer have been killed before it.

use std::collections::HashSet;
use std::fmt::Display;

use async_trait::async_trait;
use stores::{awaited_name, draft_name, ready_name};
use tracing::warn;

/// What a replacement needs of a server.
#[async_trait]
pub(crate) trait Renames: Send {
    type Fault: Display + Send;

    /// Whether the server declined, so that nothing has changed.
    fn is_refusal(fault: &Self::Fault) -> bool;

    /// A refusal counts as no.
    async fn has_file(&mut self, path: &str) -> Result<bool, Self::Fault>;

    async fn remove_file(&mut self, path: &str) -> Result<(), Self::Fault>;

    async fn rename(&mut self, from: &str, to: &str) -> Result<(), Self::Fault>;
}

/// Gives a whole draft its name, in place of any earlier file.
pub(crate) async fn publish<S: Renames>(
    server: &mut S,
    draft: &str,
    path: &str,
) -> Result<(), S::Fault> {
    settle(server, path).await?;
    let Err(fault) = server.rename(draft, path).await else { return Ok(()) };
    if !S::is_refusal(&fault) || !server.has_file(path).await? {
        return Err(fault);
    }
    let (ready, aside) = (beside(path, ready_name), beside(path, |_| draft_name()));
    server.rename(draft, &ready).await?;
    if let Err(fault) = server.rename(path, &aside).await {
        if S::is_refusal(&fault) {
            server.remove_file(&ready).await?;
        }
        return Err(fault);
    }
    if let Err(fault) = server.rename(&ready, path).await {
        if !S::is_refusal(&fault) {
            return Err(fault);
        }
        // A reader may have been quicker.
        if !server.has_file(path).await? {
            server.rename(&aside, path).await?;
            settle(server, path).await?;
            return Err(fault);
        }
    }
    if let Err(fault) = server.remove_file(&aside).await {
        warn!("{aside}, which was replaced, stays on the server: {fault}");
    }
    Ok(())
}

/// Ends any unfinished replacement of a file that is about to be written or deleted, so that none follows later.
pub(crate) async fn settle<S: Renames>(server: &mut S, path: &str) -> Result<(), S::Fault> {
    let ready = beside(path, ready_name);
    if !server.has_file(&ready).await? {
        return Ok(());
    }
    match server.has_file(path).await? {
        true => server.remove_file(&ready).await,
        false => recover(server, path).await.map(drop),
    }
}

/// Completes any replacement of a file that was found missing. Gives whether it is there now.
pub(crate) async fn recover<S: Renames>(server: &mut S, path: &str) -> Result<bool, S::Fault> {
    let ready = beside(path, ready_name);
    let renamed = match server.has_file(&ready).await? {
        true => server.rename(&ready, path).await,
        false => Ok(()),
    };
    match server.has_file(path).await? {
        true => Ok(true),
        false => renamed.map(|()| false),
    }
}

/// The files that a folder with these names lacks because they are being replaced.
pub(crate) fn displaced<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let names: HashSet<_> = names.collect();
    let awaited = names.iter().filter_map(|name| awaited_name(name));
    awaited.filter(|name| !name.is_empty() && !names.contains(name)).map(str::to_owned).collect()
}

fn beside(path: &str, named: impl FnOnce(&str) -> String) -> String {
    let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    format!("{folder}{}", named(name))
}
