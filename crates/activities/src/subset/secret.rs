//! A secret in a task's input.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use secrecy::{ExposeSecret, SecretString};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use stores::{ErrorKind, Result, Stores};

use crate::query::read_bytes;

/// Text that no error and no `Debug` shows.
#[derive(Clone, Debug)]
pub(crate) struct Secret(SecretString);

impl Secret {
    /// The secret under the input key `name`, or in the file that `<name>FileToken` names, without its line break.
    pub(crate) async fn given(
        stores: &Stores,
        name: &str,
        inline: &Option<Self>,
        token: &Option<String>,
    ) -> Result<Option<SecretString>> {
        let invalid = |cause: String| ErrorKind::InvalidInput.because(cause);
        let secret = match (inline, token) {
            (None, None) => return Ok(None),
            (Some(_), Some(_)) => {
                return Err(invalid(format!("give {name} or {name}FileToken, not both")));
            }
            (Some(Self(secret)), None) => secret.clone(),
            (None, Some(token)) => {
                let bytes = read_bytes(stores, &token.parse()?, 1, "the file of a secret").await?;
                let text = str::from_utf8(&bytes)
                    .map_err(|_| invalid(format!("{token} is not UTF-8 text")))?;
                text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).into()
            }
        };
        match secret.expose_secret().is_empty() {
            true => Err(invalid(format!("the {name} is empty"))),
            false => Ok(Some(secret)),
        }
    }
}

impl<'de> Deserialize<'de> for Secret {
    /// serde's own error for another type would quote the value.
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(text) => Ok(Self(text.into())),
            _ => Err(D::Error::custom("expected text: put it in quotes")),
        }
    }
}

impl JsonSchema for Secret {
    fn schema_name() -> Cow<'static, str> {
        "Secret".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "format": "password", "writeOnly": true})
    }
}
