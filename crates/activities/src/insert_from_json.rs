//! `sqlInsertFromJson`: beVault's keys for a load of JSON.

use std::collections::BTreeMap;

use formats::{Format, JsonOptions, ReadOptions};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};
use stores::{ErrorKind, Result};

use crate::bulk_insert::{self, Columns, Destination, Request, Rows};
use crate::query::given;
use crate::source::{FileSupply, Supply};
use crate::{Activity, Task};

/// The source column that holds each record whole.
const WHOLE: &str = "(the whole record)";

pub(crate) fn activity() -> Activity {
    Activity::new(
        "sqlInsertFromJson",
        "Appends a row for each JSON object to a table, all or nothing",
        run,
    )
    .repeatable()
    .fails_as_in_bevault(&[])
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct Input {
    /// The database store to write.
    connection_name: String,
    /// The table's schema. Without it, the connection's search path applies.
    schema_name: Option<String>,
    /// The table.
    table_name: String,
    /// An array of objects, one object, or a string that holds either.
    json: Option<Value>,
    /// A file of JSON or JSON Lines, or a pattern. It wins over `Json`.
    file_token: Option<String>,
    /// The keys that lead to the array of objects, such as `data` or `$.result.items`.
    json_path: Option<String>,
    /// The column that gets each object whole.
    json_column: Option<String>,
    /// Table columns with the key that fills each. Without this and `JsonColumn`, keys match columns by name.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, String>")]
    columns: Map<String, Value>,
    /// A name for this load. The table takes each name once: it skips a repeat, and refuses another source.
    load_id: Option<String>,
}

async fn run(task: Task, input: Input) -> Result<String> {
    let invalid = |cause: &str| ErrorKind::InvalidInput.because(cause);
    let json_column = given(input.json_column);
    let mut map = BTreeMap::from_iter(json_column.clone().map(|column| (column, WHOLE.to_owned())));
    for (column, key) in &input.columns {
        let key =
            key.as_str().ok_or_else(|| invalid(&format!("Columns.{column} must name a key")))?;
        if map.insert(column.clone(), key.to_owned()).is_some() {
            return Err(invalid(&format!("{column} is the JsonColumn, and is in Columns too")));
        }
    }
    let options = Box::new(ReadOptions {
        format: Some(Format::Json),
        skips_empty: Some(false),
        json: JsonOptions {
            path: given(input.json_path),
            whole: json_column.as_ref().map(|_| WHOLE.to_owned()),
            keys_required: !map.is_empty(),
        },
        ..ReadOptions::default()
    });
    let rows = match (given(input.file_token), input.json) {
        (Some(token), _) => Rows::Of(Supply::Files(FileSupply { token: token.parse()?, options })),
        (None, Some(Value::String(text))) => Rows::Json(text, options),
        (None, Some(json @ (Value::Array(_) | Value::Object(_)))) => {
            Rows::Json(json.to_string(), options)
        }
        (None, _) => return Err(invalid("give FileToken, or an array or an object as Json")),
    };
    let columns = (!map.is_empty()).then_some(Columns::Map(map));
    let to = Destination::append(
        input.connection_name,
        (input.schema_name, input.table_name),
        columns,
        input.load_id,
    );
    to.check(false)?;
    let statement = statement(&to.name().to_string(), json_column, &input.columns);
    bulk_insert::load(task, Request { rows, incremental: None, to }).await?;
    Ok(statement)
}

/// What beVault runs for each row, and answers with. It is never run here.
fn statement(table: &str, json_column: Option<String>, columns: &Map<String, Value>) -> String {
    let whole = json_column.iter().map(|column| (column.as_str(), "@js".to_owned()));
    let keyed = columns.keys().enumerate().map(|(at, column)| (column.as_str(), format!("@p{at}")));
    let (names, values): (Vec<_>, Vec<_>) = whole.chain(keyed).unzip();
    match names.is_empty() {
        true => format!("INSERT INTO {table} BY NAME;"),
        false => {
            format!("INSERT INTO {table} ({}) VALUES ({});", names.join(","), values.join(","))
        }
    }
}
