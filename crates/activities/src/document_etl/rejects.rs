//! The documents that one run has set aside.

use std::collections::HashSet;

use stores::{Rejects, Result, Stores};

use super::document::Document;
use super::input::RejectsInput;
use super::ledger::digest;
use super::output::Output;

#[derive(Default)]
pub(super) struct SetAside {
    file: Option<Rejects>,
    max: u64,
    /// A batch that is written anew does not list its documents again.
    listed: HashSet<u64>,
    hashes: HashSet<i64>,
}

impl SetAside {
    pub(super) fn new(input: Option<&RejectsInput>, stores: &Stores) -> Result<Self> {
        let Some(RejectsInput { file_token, max }) = input else { return Ok(Self::default()) };
        let token = file_token.parse()?;
        let file = Rejects::new(stores.files(&token)?, token, *max);
        Ok(Self { file: Some(file), max: *max, ..Self::default() })
    }

    /// How many more it takes, less one if that is all numbers.
    pub(super) fn room(&self) -> u64 {
        self.max.saturating_sub(self.listed.len() as u64).min(u64::MAX - 1)
    }

    pub(super) fn hashes(&self) -> &HashSet<i64> {
        &self.hashes
    }

    /// Lists those that have a refusal, and fails if they are too many.
    pub(super) async fn add(&mut self, documents: impl Iterator<Item = &Document>) -> Result<()> {
        for Document { id, hash, refusal, .. } in documents {
            let Some(refusal) = refusal else { continue };
            let Some(file) = &mut self.file else { return Err(refusal.error(id)) };
            let line = refusal.json(id);
            self.hashes.insert(*hash);
            if self.listed.insert(digest(&line.to_string())) {
                file.add(&line, refusal.error(id)).await?;
            }
        }
        Ok(())
    }

    pub(super) async fn finish(&mut self, output: &mut Output) -> Result<()> {
        if let Some(file) = &mut self.file {
            (output.rejected, output.rejects_token) = (Some(file.count()), file.finish().await?);
        }
        Ok(())
    }
}
