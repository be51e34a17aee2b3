//! The keys that requests to the orchestrator are signed with.

use std::path::{Path, PathBuf};

use rand::distr::{Alphanumeric, SampleString};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};

use crate::layer::Layer;
use crate::{Error, private_file};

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
        private_file::read(&path)?.map(|bytes| Self::parse(&path, &bytes)).transpose()
    }

    /// The generated pair, made on first use. Processes that start at once all get the same one.
    pub fn read_or_create(data_folder: &Path) -> Result<Self, Error> {
        let (path, pair) = (Self::file(data_folder), Self::generate());
        let content = KeyFile {
            version: FORMAT_VERSION,
            access_key: pair.access_key,
            secret_key: pair.secret_key.expose_secret().to_owned(),
        };
        Self::parse(&path, &private_file::read_or_create(&path, &content)?)
    }

    fn parse(path: &Path, bytes: &[u8]) -> Result<Self, Error> {
        // The parser's own message is left out because it may quote the secret.
        let file = serde_json::from_slice::<KeyFile>(bytes)
            .ok()
            .filter(|file| file.version == FORMAT_VERSION && !file.access_key.is_empty() && !file.secret_key.is_empty())
            .ok_or_else(|| {
                Error::new(path.display(), format!("is not a key file of version {FORMAT_VERSION}; delete it to have new keys made"))
            })?;
        Ok(Self { access_key: file.access_key, secret_key: file.secret_key.into() })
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
