//! An export's folder, read as the manual tells other tools to.

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::files::Files;
use super::rows::{HEADER, Rows};

pub(super) struct Export<'a> {
    pub(super) files: &'a dyn Files,
    pub(super) folder: &'a str,
}

impl Export<'_> {
    pub(super) fn manifest_path(&self) -> String {
        format!("{}/_manifest.json", self.folder)
    }

    /// `Null` before the first run is published.
    pub(super) fn manifest(&self) -> Result<Value> {
        let text = self.files.read(&self.manifest_path())?;
        serde_json::from_str(text.as_deref().unwrap_or("null")).context("the manifest is damaged")
    }

    /// The path in the store and the checksum of each part that a manifest names.
    pub(super) fn parts<'m>(&self, manifest: &'m Value) -> Vec<(String, &'m Value)> {
        let items = |list: &'m Value| list.as_array().into_iter().flatten();
        let path =
            |part: &Value| format!("{}/{}", self.folder, part["path"].as_str().unwrap_or(""));
        let parts = items(&manifest["runs"]).flat_map(|run| items(&run["parts"]));
        parts.map(|part| (path(part), &part["sha256"])).collect()
    }

    pub(super) fn rows(&self) -> Result<Rows> {
        let mut rows = Rows::default();
        for (path, checksum) in self.parts(&self.manifest()?) {
            let text = self.files.read(&path)?.with_context(|| format!("{path} is missing"))?;
            ensure!(*checksum == hex::encode(Sha256::digest(&text)), "{path} has changed");
            ensure!(text.lines().next() == Some(HEADER), "{path} lacks its header");
            rows.extend(text.lines().skip(1));
        }
        Ok(rows)
    }

    /// Does what the manual asks for a run in doubt whose rows were never deleted.
    pub(super) fn give_up(&self, run: &str) -> Result<()> {
        for file in self.files.list(&format!("{}/{run}", self.folder))? {
            self.files.delete(&file)?;
        }
        self.edit(|runs| runs.retain(|listed| listed["name"] != run))
    }

    /// Changes the runs of the manifest, if there is one.
    pub(super) fn edit(&self, change: impl FnOnce(&mut Vec<Value>)) -> Result<()> {
        let mut manifest = self.manifest()?;
        let Some(runs) = manifest["runs"].as_array_mut() else { return Ok(()) };
        change(runs);
        self.files.write(&self.manifest_path(), &manifest.to_string())
    }
}
