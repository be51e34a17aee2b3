//! Where settings are read from.

use std::fmt;
use std::path::PathBuf;

use crate::Error;

const DATA_FOLDER_VARIABLE: &str = "TRANSLOAD_DATA_DIR";

/// The files and variables that settings are read from.
#[derive(Clone, Default)]
pub struct Sources {
    /// Holds `appsettings.json` and `stores.json`; relative paths start here.
    pub folder: PathBuf,
    /// A stores file to read in place of `stores.json`. It must exist.
    pub stores_file: Option<PathBuf>,
    /// Environment variables, as names and values.
    pub variables: Vec<(String, String)>,
}

impl Sources {
    /// The working folder and the environment of this process.
    pub fn of_process(stores_file: Option<PathBuf>) -> Self {
        let variables = std::env::vars_os()
            .map(|(name, value)| {
                (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned())
            })
            .collect();
        Self { folder: std::env::current_dir().unwrap_or_default(), stores_file, variables }
    }

    pub(crate) fn data_folder(&self) -> Result<PathBuf, Error> {
        let given = self
            .variables
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(DATA_FOLDER_VARIABLE))
            .map(|(_, path)| unquote(path))
            .filter(|path| !path.is_empty());
        if let Some(path) = given {
            return Ok(self.folder.join(path));
        }
        let platform = directories::ProjectDirs::from("", "", "transload").ok_or_else(|| {
            Error::new(
                format!("variable {DATA_FOLDER_VARIABLE}"),
                "must be set, as this user has no home folder",
            )
        })?;
        Ok(platform.data_local_dir().to_owned())
    }
}

impl fmt::Debug for Sources {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Sources")
            .field("folder", &self.folder)
            .field("stores_file", &self.stores_file)
            .finish_non_exhaustive()
    }
}

/// Takes off one pair of quotes, which Compose lists and Docker's env files leave in a variable.
pub(crate) fn unquote(text: &str) -> &str {
    ['"', '\'']
        .into_iter()
        .find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote))
        .unwrap_or(text)
}
