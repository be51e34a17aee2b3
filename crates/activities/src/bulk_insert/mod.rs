//! `SQLBulkInsert`: copies the rows of a query or a table into a table, in one transaction.

mod columns;

use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stores::{Error, ErrorKind, Load, Result, Selection, Session, Stores, TableName};

use crate::query::{QueryInput, given};
use crate::{Activity, Task};

pub(crate) fn activity() -> Activity {
    Activity::new(
        "SQLBulkInsert",
        "Copies the rows of a query or a table into a table, all or nothing",
        run,
    )
    .fails_as_in_bevault(&[])
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct Input {
    /// Where the rows come from.
    source: Source,
    /// The table that they go to.
    destination: Destination,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct Source {
    /// The database store to read.
    connection_name: String,
    /// The query to read. Give this or `TableName`.
    query: Option<QueryInput>,
    /// The schema of `TableName`.
    schema_name: Option<String>,
    /// A table or view to read whole.
    table_name: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct Destination {
    /// The database store to write.
    connection_name: String,
    /// The table's schema. Without it, the connection's search path applies.
    schema_name: Option<String>,
    /// The table.
    table_name: String,
    /// Replace the table's rows. A load that fails leaves the old ones.
    #[serde(default)]
    truncate_first: bool,
    /// The seconds to wait for a lock: 600 by default, 0 for no limit.
    timeout: Option<u64>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Output {
    /// The rows written.
    rows: u64,
    /// The bytes read from the source.
    bytes: u64,
    /// The time that the load took.
    seconds: f64,
    /// The way that the rows took: `binary` or `text` COPY.
    route: &'static str,
    /// How the source's columns were matched with the table's.
    matched_by: columns::MatchedBy,
    /// The table's columns that the source does not fill, and that took their defaults.
    defaulted_columns: Vec<String>,
}

async fn run(task: Task, Input { source, destination }: Input) -> Result<Output> {
    let started = Instant::now();
    let lock_timeout = Duration::from_secs(destination.timeout.unwrap_or(600));
    let name = TableName { schema: given(destination.schema_name), table: destination.table_name };
    task.progress.set_label(name.to_string());
    let (selection, origin) = match (source.query, given(source.table_name)) {
        (Some(query), None) => query
            .read(&task.stores)
            .await
            .map(|(query, origin)| (Selection::Query(query), origin))?,
        (None, Some(table)) => (
            Selection::Table(TableName { schema: given(source.schema_name), table }),
            "table".to_owned(),
        ),
        _ => return Err(ErrorKind::InvalidInput.because("Source needs either Query or TableName")),
    };
    let in_source = |error: Error| {
        error.at(format_args!("source {origin} on store '{}'", source.connection_name))
    };
    let in_load = |error: Error| {
        error.at(format_args!("loading {name} on store '{}'", destination.connection_name))
    };

    let [reading, writing] =
        connect(&task.stores, &source.connection_name, &destination.connection_name).await?;
    let mut transaction = writing.begin(lock_timeout).await.map_err(in_load)?;
    let table = transaction.table(&name).await.map_err(in_load)?;
    let rows = reading.select(&selection, lock_timeout).await.map_err(in_source)?;
    if let Some(expected) = rows.expected_rows() {
        task.progress.expect_rows(expected);
    }
    let matching = columns::match_columns(rows.columns(), &table.columns).map_err(in_load)?;
    let defaulted_columns = matching.defaulted(&table.columns);
    let load = Load { table, columns: matching.pairs, replace: destination.truncate_first };
    let loaded = transaction.load(&load, rows, &task.progress).await.map_err(in_load)?;
    task.supervisor.confirm(None).await?;
    transaction.commit().await.map_err(in_load)?;
    Ok(Output {
        rows: loaded.rows,
        bytes: task.progress.bytes(),
        seconds: started.elapsed().as_millis() as f64 / 1000.0,
        route: loaded.route,
        matched_by: matching.by,
        defaulted_columns,
    })
}

/// Connects in the order of the stores' names, so that loads in opposite directions cannot each hold what the other
/// waits for.
async fn connect(
    stores: &Stores,
    source: &str,
    destination: &str,
) -> Result<[Box<dyn Session>; 2]> {
    let (reading, writing) = (stores.database(source)?, stores.database(destination)?);
    match source.to_lowercase().cmp(&destination.to_lowercase()) {
        std::cmp::Ordering::Equal => reading.connect_twice().await,
        std::cmp::Ordering::Less => Ok([reading.connect().await?, writing.connect().await?]),
        std::cmp::Ordering::Greater => {
            let writer = writing.connect().await?;
            Ok([reading.connect().await?, writer])
        }
    }
}
