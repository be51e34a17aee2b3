//! File tokens: `<type>://<store>/<path>`.

use std::fmt;
use std::str::FromStr;

use percent_encoding::percent_decode_str;

use crate::{Error, ErrorKind, Result};

const MAX_BYTES: usize = 4096;
const FORM: &str =
    "write <type>://<store>/<path>, such as file://source-code/extracts/companies.sql";

/// Names a file in a store. It is not a URL: spaces, `#`, `?` and `%` are part of the path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileToken {
    kind: String,
    store: String,
    path: String,
}

impl FileToken {
    /// The store type, in lower case.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// The store's name, as written.
    pub fn store(&self) -> &str {
        &self.store
    }

    /// The path inside the store: names joined by `/`, none of them `.` or `..`.
    /// A folder's path ends in `/`, or is empty for the store's own folder.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// Whether it names a folder.
    pub fn is_folder(&self) -> bool {
        self.path.is_empty() || self.path.ends_with('/')
    }

    /// Whether it has a wildcard.
    pub fn is_pattern(&self) -> bool {
        self.path.contains(['*', '?'])
    }

    /// The last name of the path, be it a file's or a folder's.
    pub fn name(&self) -> &str {
        self.path.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
    }

    /// The folder that a file is in. A folder gives itself.
    pub fn folder(&self) -> Self {
        let end = self.path.rfind('/').map_or(0, |slash| slash + 1);
        Self { path: self.path[..end].to_owned(), ..self.clone() }
    }

    /// The store's own folder.
    pub fn root(&self) -> Self {
        Self { path: String::new(), ..self.clone() }
    }

    /// What lies at a relative path below this one. The path is taken as it is, so one that a token would read in
    /// another way, such as with `..` or a backslash, is refused.
    pub fn join(&self, below: &str) -> Result<Self> {
        let slash = if self.is_folder() { "" } else { "/" };
        match normalize(below) {
            Ok(plain) if plain == below => {
                Ok(Self { path: format!("{}{slash}{below}", self.path), ..self.clone() })
            }
            _ => Err(ErrorKind::FileFailed
                .because(format!("no file token can name {below:?} in {self}: rename it"))),
        }
    }

    /// What the path means if it was escaped as a URL, as .NET does to the tokens that it prints.
    pub fn unescaped_path(&self) -> Option<String> {
        let unescaped = percent_decode_str(&self.path).decode_utf8().ok()?;
        normalize(&unescaped).ok().filter(|path| *path != self.path)
    }
}

impl FromStr for FileToken {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.len() > MAX_BYTES {
            return Err(ErrorKind::InvalidInput
                .because(format!("a file token has at most {MAX_BYTES} bytes")));
        }
        let invalid = |cause| {
            ErrorKind::InvalidInput.because(format!("'{text}' is not a valid file token: {cause}"))
        };
        let (kind, rest) = text.split_once("://").ok_or_else(|| invalid(FORM))?;
        let (store, path) = rest.split_once(['/', '\\']).unwrap_or((rest, ""));
        if store.contains(':') && store.contains('@') {
            return Err(has_login());
        }
        if kind.is_empty()
            || !kind.bytes().all(|byte| byte.is_ascii_alphanumeric())
            || store.is_empty()
        {
            return Err(invalid(FORM));
        }
        Ok(Self {
            kind: kind.to_ascii_lowercase(),
            store: store.to_owned(),
            path: normalize(path).map_err(invalid)?,
        })
    }
}

/// The refusal of a URL with a password, which it does not repeat.
pub(crate) fn has_login() -> Error {
    ErrorKind::InvalidInput.because(format!("a file token holds no login: {FORM}"))
}

impl fmt::Display for FileToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}/{}", self.kind, self.store, self.path)
    }
}

/// Reads backslashes as slashes and resolves `.` and `..`.
fn normalize(path: &str) -> Result<String, &'static str> {
    let path = path.replace('\\', "/");
    if path.starts_with('/') {
        return Err("the path is absolute, and must start from the store's folder");
    }
    if path.contains(char::is_control) {
        return Err("the path holds a control character; in JSON a backslash is written twice");
    }
    let mut names = Vec::new();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." => drop(names.pop().ok_or("'..' leads outside the store's folder")?),
            name => names.push(name),
        }
    }
    if path.ends_with('/') {
        names.push("");
    }
    Ok(names.join("/"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn paths_are_read_as_users_type_them() {
        for (typed, path) in [
            ("extracts/odoo/companies.sql", "extracts/odoo/companies.sql"),
            ("my files/#1 été 100%?.sql", "my files/#1 été 100%?.sql"),
            ("growth 5%2024.sql", "growth 5%2024.sql"),
            (r"extracts\odoo\a.sql", "extracts/odoo/a.sql"),
            ("./a//b/../c..sql", "a/c..sql"),
            ("exports/", "exports/"),
            ("", ""),
        ] {
            let token: FileToken = format!("FILE://Source Code/{typed}").parse().unwrap();
            assert_eq!((token.kind(), token.store(), token.path()), ("file", "Source Code", path));
        }
    }

    #[test]
    fn bad_tokens_are_refused_with_the_reason() {
        for (text, reason) in [
            ("extracts/a.sql", "<type>://<store>/<path>"),
            ("://code/a.sql", "<type>://<store>/<path>"),
            ("file:///a.sql", "<type>://<store>/<path>"),
            ("file://code//a.sql", "absolute"),
            ("file://code/a/../../b.sql", "outside"),
            (r"file://code/..\b.sql", "outside"),
            ("file://code/a\tb.sql", "control character"),
            ("sftp://ann:hunter2@server/a.sql", "holds no login"),
            (&format!("file://code/{}", "a".repeat(MAX_BYTES)), "at most 4096 bytes"),
        ] {
            let error = text.parse::<FileToken>().unwrap_err();
            assert_eq!(error.kind(), ErrorKind::InvalidInput);
            assert!(
                error.to_string().contains(reason) && !error.to_string().contains("hunter2"),
                "{error}"
            );
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn plain_paths_are_kept(names in prop::collection::vec("[a-z0-9é密 #%?+][a-z0-9é密 #%?+.:]{0,8}", 1..5)) {
            let text = format!("file://code/{}", names.join("/"));
            let token: FileToken = text.parse().unwrap();
            prop_assert_eq!(token.path(), names.join("/"));
            prop_assert_eq!(token.to_string(), text);
        }

        #[test]
        fn an_accepted_token_stays_inside_and_prints_as_itself(path in r"(a|é|\.|\.\.|/|\\|%2e|%2F|%){0,10}") {
            if let Ok(token) = format!("file://code/{path}").parse::<FileToken>() {
                for path in token.unescaped_path().into_iter().chain([token.path().to_owned()]) {
                    prop_assert!(!path.starts_with('/') && path.split('/').all(|name| name != ".."), "{path}");
                }
                prop_assert_eq!(token.to_string().parse(), Ok(token));
            }
        }
    }
}
