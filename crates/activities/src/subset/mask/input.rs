//! The input key `Mask`.

use std::collections::HashSet;

use schemars::JsonSchema;
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::Value;
use stores::{ErrorKind, Result, Stores, TableName};

use super::cipher::Cipher;
use crate::query::given;
use crate::subset::secret::Secret;

const MIN_KEY_CHARS: usize = 16;
const MIN_DIFFERENT_CHARS: usize = 6;

/// Replaces values before they reach the archive.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
pub(crate) struct Rules {
    /// A secret of at least 16 characters. The same key gives the same masks.
    key: Option<Secret>,
    /// A file that holds the key, which keeps it out of the execution's history.
    key_file_token: Option<String>,
    /// A rule for each column. It also applies to the columns that foreign keys tie to it.
    pub(super) columns: Vec<ColumnRule>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
pub(super) struct ColumnRule {
    /// The table's schema, if it is not the connection's default.
    schema_name: Option<String>,
    /// The table.
    table_name: String,
    /// The column.
    pub(super) column: String,
    /// What its values become. NULL stays NULL.
    pub(super) rule: Rule,
    /// The value of a `Constant`.
    #[serde(default)]
    value: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
pub(super) enum Rule {
    /// Another text, number, UUID or binary value of the same kind.
    Hash,
    /// An address at example.com.
    Email,
    /// A made-up name.
    Name,
    /// NULL.
    Null,
    /// `Value`.
    Constant,
}

impl Rules {
    /// The table and the column of each rule, as the user wrote them.
    pub(crate) fn named(&self) -> impl Iterator<Item = (TableName, &str)> {
        self.columns.iter().map(|rule| {
            let schema = given(rule.schema_name.clone());
            (TableName { schema, table: rule.table_name.clone() }, rule.column.as_str())
        })
    }

    /// Refuses what is wrong whatever the tables are. Gives no cipher if no rule needs one.
    pub(crate) async fn cipher(&self, stores: &Stores) -> Result<Option<Cipher>> {
        let invalid = |cause: &str| ErrorKind::InvalidInput.because(cause).at("Mask");
        if self.columns.is_empty() {
            return Err(invalid("Columns is empty, so nothing would be masked"));
        }
        let key = Secret::given(stores, "Key", &self.key, &self.key_file_token).await;
        let Some(key) = key.map_err(|error| error.at("Mask"))? else {
            let is_keyed = |rule: &ColumnRule| !matches!(rule.rule, Rule::Null | Rule::Constant);
            return match self.columns.iter().any(is_keyed) {
                true => Err(invalid("Hash, Email and Name need a Key or a KeyFileToken")),
                false => Ok(None),
            };
        };
        let key = key.expose_secret();
        let different: HashSet<_> = key.chars().collect();
        if key.chars().count() < MIN_KEY_CHARS || different.len() < MIN_DIFFERENT_CHARS {
            return Err(invalid(
                "the Key is too easy to guess, and whoever guesses it can undo the masks. \
                 Give at least 16 random characters, such as those of `openssl rand -hex 16`",
            ));
        }
        Ok(Some(Cipher::new(key.as_bytes())))
    }
}

impl ColumnRule {
    /// The text of a `Constant`.
    pub(super) fn constant(&self) -> Result<Option<String>, &'static str> {
        match (self.rule, &self.value) {
            (Rule::Constant, Value::Null) => {
                Err("Constant needs a Value. For NULL, take the rule Null")
            }
            (Rule::Constant, Value::String(text)) => Ok(Some(text.clone())),
            (Rule::Constant, other) => Ok(Some(other.to_string())),
            (_, Value::Null) => Ok(None),
            _ => Err("only the rule Constant takes a Value"),
        }
    }
}
