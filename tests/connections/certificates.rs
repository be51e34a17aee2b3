//! Certificates, made by `openssl` for one test.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;
use xtask::process::capture;

/// A folder of `NAME.crt` and `NAME.key` files. It starts with the authority `ca`.
pub(crate) struct Certificates(TempDir);

impl Certificates {
    pub(crate) fn create() -> Self {
        let certificates = Self(TempDir::new().unwrap());
        certificates.self_signed("ca", "");
        certificates
    }

    pub(crate) fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    /// Without more arguments this is the PostgreSQL manual's: marked as an authority, with only a common name.
    pub(crate) fn self_signed(&self, name: &str, arguments: &str) {
        self.openssl(&format!(
            "req -new -x509 -days 2 -nodes -out {name}.crt -keyout {name}.key -subj /CN={name} {arguments}"
        ));
    }

    /// Signed by `ca`. Without extensions this is the manual's too, which OpenSSL 3.0 makes as X.509 version 1.
    pub(crate) fn signed(&self, name: &str, extensions: &str) {
        self.openssl(&format!("req -new -nodes -out request -keyout {name}.key -subj /CN={name}"));
        fs::write(self.path("extensions"), extensions).unwrap();
        let extend = if extensions.is_empty() { "" } else { "-extfile extensions" };
        self.openssl(&format!(
            "x509 -req -in request -days 2 -CA ca.crt -CAkey ca.key -CAcreateserial -out {name}.crt {extend}"
        ));
    }

    pub(crate) fn is_version_1(&self, name: &str) -> bool {
        self.openssl(&format!("x509 -noout -text -in {name}.crt")).contains("Version: 1 ")
    }

    pub(crate) fn openssl(&self, arguments: &str) -> String {
        capture(Command::new("openssl").current_dir(&self.0).args(arguments.split_whitespace()))
            .unwrap()
    }
}
