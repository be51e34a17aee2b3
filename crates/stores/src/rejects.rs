//! The file in which a load sets bad rows aside.

use std::sync::Arc;

use serde_json::Value;

use crate::{Error, FileStore, FileToken, FileWriter, Result};

/// Rejected rows, one JSON object a line. The file is written only if there are any.
pub struct Rejects {
    files: Arc<dyn FileStore>,
    /// The file that the user named, which the next run replaces.
    token: FileToken,
    own: Option<FileToken>,
    max: u64,
    count: u64,
    writers: Vec<Box<dyn FileWriter>>,
}

impl Rejects {
    /// Allows up to `max` bad rows.
    pub fn new(files: Arc<dyn FileStore>, token: FileToken, max: u64) -> Self {
        Self { files, token, own: None, max, count: 0, writers: Vec::new() }
    }

    /// Also writes the rows to a file that no other run replaces, with `run` before its extension.
    pub fn with_own_file(self, run: &str) -> Result<Self> {
        let (whole, name) = (self.token.to_string(), self.token.name());
        let extension = name.rfind('.').map_or("", |dot| &name[dot..]);
        let stem = whole.strip_suffix(extension).unwrap_or(&whole);
        let own = Some(format!("{stem}.{run}{extension}").parse()?);
        Ok(Self { own, ..self })
    }

    fn lasting_token(&self) -> &FileToken {
        self.own.as_ref().unwrap_or(&self.token)
    }

    /// The rows set aside so far.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Completes the file, and gives its token if there is one.
    pub async fn finish(&mut self) -> Result<Option<String>> {
        let has_rows = !self.writers.is_empty();
        while let Some(writer) = self.writers.pop() {
            writer.finish().await?;
        }
        Ok(has_rows.then(|| self.lasting_token().to_string()))
    }

    /// Sets a row aside. If it is one too many, fails with the reason for its refusal.
    pub async fn add(&mut self, line: &Value, refusal: Error) -> Result<()> {
        if self.writers.is_empty() {
            self.writers.push(self.files.create(&self.token).await?);
            if let Some(own) = &self.own {
                self.writers.push(self.files.create(own).await?);
            }
        }
        for writer in &mut self.writers {
            writer.write(format!("{line}\n").into()).await?;
        }
        self.count += 1;
        if self.count <= self.max {
            return Ok(());
        }
        self.finish().await?;
        Err(refusal.and(format_args!(
            "That is more bad rows than the {} of Rejects.Max; they are in {}",
            self.max,
            self.lasting_token()
        )))
    }
}
