//! What servers showed at their first use: a host key, or that they have TLS.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Error, private_file};

const FORMAT_VERSION: u32 = 1;
/// The image sets it to the folder whose content ends with the container, unless a volume is mounted there.
const VOLUME: &str = "TRANSLOAD_VOLUME";

/// The file in the data folder that holds one server's key.
#[derive(Clone, Debug)]
pub struct KnownHost(PathBuf);

#[derive(Deserialize, Serialize)]
struct HostFile {
    version: u32,
    key: String,
}

impl KnownHost {
    /// `host` must be a host name or an IP address.
    pub fn new(data_folder: &Path, host: &str, port: u16) -> Self {
        Self(data_folder.join("host-keys").join(format!("{}-{port}.json", host.to_lowercase())))
    }

    /// Deleting this file forgets the key.
    pub fn file(&self) -> &Path {
        &self.0
    }

    /// The remembered key, if there is one.
    pub fn read(&self) -> Result<Option<String>, Error> {
        private_file::read(&self.0)?.map(|bytes| self.parse(&bytes)).transpose()
    }

    /// The remembered key, which is `key` if there was none. It refuses to keep one where it would not last.
    pub fn read_or_create(&self, key: String) -> Result<String, Error> {
        if let Some(volume) = std::env::var_os(VOLUME).map(PathBuf::from)
            && volume.is_absolute()
            && self.0.starts_with(&volume)
            && !mount_points().iter().any(|at| at.starts_with(&volume) && self.0.starts_with(at))
        {
            let cause =
                format!("would end with this container; mount a volume at {}", volume.display());
            return Err(Error::new(self.0.display(), cause));
        }
        let file = HostFile { version: FORMAT_VERSION, key };
        self.parse(&private_file::read_or_create(&self.0, &file)?)
    }

    fn parse(&self, bytes: &[u8]) -> Result<String, Error> {
        let file = serde_json::from_slice::<HostFile>(bytes).ok();
        file.filter(|file| file.version == FORMAT_VERSION).map(|file| file.key).ok_or_else(|| {
            let cause = format!("is not a host key file of version {FORMAT_VERSION}; delete it");
            Error::new(self.0.display(), cause)
        })
    }
}

fn mount_points() -> Vec<PathBuf> {
    let mounts = std::fs::read("/proc/self/mounts").unwrap_or_default();
    let point = |line: &str| Some(line.split(' ').nth(1)?.replace("\\040", " ").into());
    String::from_utf8_lossy(&mounts).lines().filter_map(point).collect()
}
