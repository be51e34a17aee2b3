//! The keys that requests to the orchestrator are signed with.

use std::fs::DirBuilder;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use rand::distr::{Alphanumeric, SampleString};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::layer::Layer;

const FORMAT_VERSION: u32 = 1;

/// An access key and its secret, as AWS Signature Version 4 uses them.
#[derive(Clone, Debug)]
pub struct KeyPair {
    /// Names the pair in requests.
    pub access_key: String,
    /// Signs requests.
    pub secret_key: SecretString,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct KeyFile {
    version: u32,
    access_key: String,
    secret_key: String,
}

impl KeyPair {
    /// A new random pair.
    pub fn generate() -> Self {
        let random = |length| Alphanumeric.sample_string(&mut rand::rng(), length);
        Self {
            access_key: format!("TL{}", random(18).to_ascii_uppercase()),
            secret_key: random(40).into(),
        }
    }

    /// The file of the generated pair.
    pub fn file(data_folder: &Path) -> PathBuf {
        data_folder.join("keys.json")
    }

    /// The generated pair, if the data folder has one.
    pub fn read(data_folder: &Path) -> Result<Option<Self>, Error> {
        let path = Self::file(data_folder);
        let bytes = match std::fs::read(&path) {
            Ok(bytes) => bytes,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(error) => {
                return Err(Error::new(path.display(), format!("cannot be read: {error}")));
            }
        };
        // The parser's own message is left out because it may quote the secret.
        let file = serde_json::from_slice::<KeyFile>(&bytes)
            .ok()
            .filter(|file| file.version == FORMAT_VERSION && !file.access_key.is_empty() && !file.secret_key.is_empty())
            .ok_or_else(|| {
                Error::new(path.display(), format!("is not a key file of version {FORMAT_VERSION}; delete it to have new keys made"))
            })?;
        Ok(Some(Self { access_key: file.access_key, secret_key: file.secret_key.into() }))
    }

    /// The generated pair, made on first use. Processes that start at once all get the same one.
    pub fn read_or_create(data_folder: &Path) -> Result<Self, Error> {
        if let Some(pair) = Self::read(data_folder)? {
            return Ok(pair);
        }
        let unwritable = |error| {
            let cause = format!(
                "cannot be written: {error}; set TRANSLOAD_DATA_DIR to a folder that this user owns"
            );
            Error::new(Self::file(data_folder).display(), cause)
        };
        let pair = Self::generate();
        match pair.write_new(data_folder) {
            Ok(()) => Ok(pair),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                Self::read(data_folder)?.ok_or_else(|| unwritable(error))
            }
            Err(error) => Err(unwritable(error)),
        }
    }

    /// Makes the whole file appear at once, unless it exists.
    fn write_new(&self, data_folder: &Path) -> io::Result<()> {
        let mut folder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        folder.recursive(true).create(data_folder)?;

        let content = KeyFile {
            version: FORMAT_VERSION,
            access_key: self.access_key.clone(),
            secret_key: self.secret_key.expose_secret().to_owned(),
        };
        // A temporary file is readable by its owner only.
        let mut file = tempfile::NamedTempFile::new_in(data_folder)?;
        writeln!(file, "{}", serde_json::to_string_pretty(&content)?)?;
        file.as_file().sync_all()?;
        file.persist_noclobber(Self::file(data_folder))?;
        Ok(())
    }

    /// The pair under two keys of the settings, which come together or not at all.
    pub(crate) fn given(
        settings: &Layer,
        access_key: &str,
        secret_key: &str,
    ) -> Result<Option<Self>, Error> {
        match (settings.given(access_key), settings.given(secret_key)) {
            (Some(access), Some(secret)) => Ok(Some(Self {
                access_key: access.text().trim().to_owned(),
                secret_key: secret.text().into(),
            })),
            (Some(access), None) => Err(access.fault(format!("is set, but {secret_key} is not"))),
            (None, Some(secret)) => Err(secret.fault(format!("is set, but {access_key} is not"))),
            (None, None) => Ok(None),
        }
    }
}
