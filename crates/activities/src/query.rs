//! The keys that give SQL, inline or in a file, with its parameters.

use futures_util::TryStreamExt;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use stores::{ErrorKind, FileToken, Param, Query, Result, Stores};

const MAX_QUERY_FILE_MEBIBYTES: usize = 16;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
// beVault has these two here as well, where they do nothing.
#[schemars(extend("x-ignored" = ["Type", "MaxResults"]))]
pub(crate) struct QueryInput {
    /// The SQL text.
    pub(crate) query: Option<String>,
    /// A file that holds the SQL, such as `file://source-code/extracts/orders.sql`. It wins over `Query`.
    pub(crate) query_file_token: Option<String>,
    /// Values for the `@name` parameters.
    #[serde(default)]
    pub(crate) params: Vec<ParamInput>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct ParamInput {
    /// The name: `p1` fills `@p1`.
    name: String,
    /// A string, a number, a boolean or null.
    #[serde(default)]
    value: Value,
}

impl QueryInput {
    /// Gives the query, and words that say where it came from.
    pub(crate) async fn read(self, stores: &Stores) -> Result<(Query, String)> {
        let (text, origin) = match (given(self.query_file_token), given(self.query)) {
            (Some(token), _) => (read_file(stores, &token.parse()?).await?, token),
            (None, Some(text)) => (text, "query".to_owned()),
            (None, None) => {
                return Err(ErrorKind::InvalidInput.because("give Query or QueryFileToken"));
            }
        };
        Ok((Query { text, params: params(self.params)? }, origin))
    }
}

pub(crate) fn params(given: Vec<ParamInput>) -> Result<Vec<(String, Param)>> {
    let mut params: Vec<(String, Param)> = Vec::new();
    for ParamInput { name, value } in given {
        let invalid = |why| ErrorKind::InvalidInput.because(format!("parameter {name} {why}"));
        let value = param(value).map_err(invalid)?;
        let bare = name.trim_start_matches(['@', ':']);
        if params.iter().any(|(known, _)| known == bare) {
            return Err(invalid("is given twice"));
        }
        params.push((bare.to_owned(), value));
    }
    Ok(params)
}

/// Takes a blank value for one that was left out, as beVault does.
pub(crate) fn given(value: Option<String>) -> Option<String> {
    value.filter(|value| !value.trim().is_empty())
}

/// An error completes a sentence about the value.
pub(crate) fn param(value: Value) -> Result<Param, &'static str> {
    match value {
        Value::Null => Ok(Param::Null),
        Value::Bool(value) => Ok(Param::Bool(value)),
        Value::Number(number) => Ok(Param::Number(number)),
        Value::String(text) => Ok(Param::Text(text)),
        Value::Array(_) | Value::Object(_) => Err("must be a string, number, boolean or null"),
    }
}

async fn read_file(stores: &Stores, token: &FileToken) -> Result<String> {
    let bytes = read_bytes(stores, token, MAX_QUERY_FILE_MEBIBYTES, "a query file").await?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (_, _, true) => {
            Err(ErrorKind::FileFailed
                .because(format!("{token} is not UTF-8 text: save it as UTF-8")))
        }
    }
}

/// A whole file, of a `kind` that is small.
pub(crate) async fn read_bytes(
    stores: &Stores,
    token: &FileToken,
    max_mebibytes: usize,
    kind: &str,
) -> Result<Vec<u8>> {
    let mut chunks = stores.files(token)?.read(token).await?;
    let mut bytes = Vec::new();
    while let Some(chunk) = chunks.try_next().await? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() > max_mebibytes << 20 {
            return Err(ErrorKind::FileFailed.because(format!(
                "{token} is larger than the {max_mebibytes} MiB that {kind} may have"
            )));
        }
    }
    Ok(bytes)
}
