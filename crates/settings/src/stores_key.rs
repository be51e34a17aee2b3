//! The key that the orchestrator encrypts central stores with.

use std::path::{Path, PathBuf};

use secrecy::{ExposeSecret, SecretSlice};
use serde::{Deserialize, Serialize};

use crate::{Error, Value, private_file};

const FORMAT_VERSION: u32 = 1;
const BYTES: usize = 32;

/// A key of 32 bytes.
#[derive(Clone, Debug)]
pub struct StoresKey(pub SecretSlice<u8>);

#[derive(Deserialize, Serialize)]
struct KeyFile {
    version: u32,
    key: String,
}

impl StoresKey {
    /// A new random key.
    pub fn generate() -> Self {
        Self(rand::random::<[u8; BYTES]>().to_vec().into())
    }

    /// The file of the generated key.
    pub fn file(data_folder: &Path) -> PathBuf {
        data_folder.join("stores-key.json")
    }

    /// The generated key, made on first use.
    pub fn read_or_create(data_folder: &Path) -> Result<Self, Error> {
        let path = Self::file(data_folder);
        let key = hex::encode(Self::generate().0.expose_secret());
        let bytes = private_file::read_or_create(&path, &KeyFile { version: FORMAT_VERSION, key })?;
        // The parser's own message is left out because it may quote the key.
        let file = serde_json::from_slice::<KeyFile>(&bytes).ok();
        let file = file.filter(|file| file.version == FORMAT_VERSION);
        file.and_then(|file| Self::from_hex(&file.key)).ok_or_else(|| {
            let cause = format!(
                "is not a key file of version {FORMAT_VERSION}; restore it, or delete it and \
                 with it the use of the central stores that it encrypted"
            );
            Error::new(path.display(), cause)
        })
    }

    pub(crate) fn given(value: &Value) -> Result<Self, Error> {
        Self::from_hex(value.text().trim()).ok_or_else(|| {
            value.fault("must be 64 hexadecimal digits, such as `openssl rand -hex 32` prints")
        })
    }

    fn from_hex(text: &str) -> Option<Self> {
        hex::decode(text).ok().filter(|bytes| bytes.len() == BYTES).map(|bytes| Self(bytes.into()))
    }
}
