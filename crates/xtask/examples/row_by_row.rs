//! The baseline of the benchmark's route `documents`: `row_by_row TASK.json DOCUMENTS.jsonl URL`.
//!
//! It runs the task's script on Transload's own engine, and writes as RavenDB's SQL ETL does. A batch of 8,192 documents is
//! transformed and then written in one transaction: table by table, deletes of 1,000 ids and then an insert for each row.
//! Each statement has parameters, is not prepared, and takes one round trip.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use scripts::{Engine, Limits, NoHost, Row, Script, Value};
use serde::Deserialize;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, NoTls};

const BATCH_DOCUMENTS: usize = 8192;
const IDS_PER_DELETE: usize = 1000;

#[derive(Deserialize)]
struct Document {
    #[serde(rename = "@metadata")]
    metadata: Metadata,
}

#[derive(Deserialize)]
struct Metadata {
    #[serde(rename = "@id")]
    id: String,
}

struct Table {
    name: String,
    id_column: String,
    inserts: Vec<Statement>,
}

struct Statement {
    sql: String,
    parameters: Vec<(Box<dyn ToSql + Sync>, Type)>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [task, documents, url] = &arguments[..] else {
        bail!("usage: row_by_row TASK.json DOCUMENTS.jsonl URL")
    };
    let task: serde_json::Value = serde_json::from_slice(&fs::read(task)?)?;
    let script = Script::compile(task["Transforms"][0]["Script"].as_str().context("no script")?)?;
    let tables = script.tables().iter().map(|name| {
        let listed =
            task["SqlTables"].as_array()?.iter().find(|table| table["TableName"] == **name)?;
        Some(Table {
            name: name.clone(),
            id_column: listed["DocumentIdColumn"].as_str()?.into(),
            inserts: Vec::new(),
        })
    });
    let mut tables: Vec<_> = tables.collect::<Option<_>>().context("a table is not listed")?;
    let mut engine = Engine::new(&[script], Limits::default(), Arc::default(), Box::new(NoHost))?;
    let (client, connection) = tokio_postgres::connect(url, NoTls).await?;
    tokio::spawn(connection);

    let mut lines = BufReader::new(File::open(documents)?).lines().peekable();
    while lines.peek().is_some() {
        let mut ids = Vec::new();
        for line in lines.by_ref().take(BATCH_DOCUMENTS) {
            let line = line?;
            let id = serde_json::from_str::<Document>(&line)?.metadata.id;
            for row in engine.run(0, &id, line.as_bytes())?.iter() {
                let table = &mut tables[row.table()];
                table.inserts.push(insert(table, &id, row)?);
            }
            ids.push(id);
        }
        client.batch_execute("BEGIN").await?;
        for table in &mut tables {
            for ids in ids.chunks(IDS_PER_DELETE) {
                execute(&client, &delete(table, ids)).await?;
            }
            for statement in table.inserts.drain(..) {
                execute(&client, &statement).await?;
            }
        }
        client.batch_execute("COMMIT").await?;
    }
    Ok(())
}

async fn execute(client: &Client, statement: &Statement) -> Result<()> {
    let parameters: Vec<_> =
        statement.parameters.iter().map(|(value, kind)| (&**value, kind.clone())).collect();
    client.query_typed(&statement.sql, &parameters).await?;
    Ok(())
}

fn delete(table: &Table, ids: &[String]) -> Statement {
    Statement {
        sql: format!(
            r#"DELETE FROM "{}" WHERE "{}" IN ({})"#,
            table.name,
            table.id_column,
            marks(ids.len())
        ),
        parameters: ids.iter().map(|id| parameter(id.clone(), Type::TEXT)).collect(),
    }
}

fn insert(table: &Table, id: &str, row: Row<'_>) -> Result<Statement> {
    let (mut columns, mut parameters) =
        (vec![&*table.id_column], vec![parameter(id.to_owned(), Type::TEXT)]);
    for cell in row.cells() {
        columns.push(cell.name);
        parameters.push(match cell.value {
            Value::Integer(number) => parameter(number, Type::INT8),
            Value::Float(number) => parameter(number, Type::FLOAT8),
            // RavenDB binds text of this shape as a time.
            Value::Text(text) if text.len() == 27 && text.as_bytes()[10] == b'T' => {
                let time: jiff::Timestamp = format!("{text}Z").parse()?;
                parameter(std::time::SystemTime::try_from(time)?, Type::TIMESTAMP)
            }
            Value::Text(text) => parameter(text.to_owned(), Type::TEXT),
            other => bail!("the baseline cannot bind {other:?}"),
        });
    }
    let sql = format!(
        r#"INSERT INTO "{}" ("{}") VALUES ({})"#,
        table.name,
        columns.join(r#"", ""#),
        marks(columns.len())
    );
    Ok(Statement { sql, parameters })
}

fn parameter(value: impl ToSql + Sync + 'static, kind: Type) -> (Box<dyn ToSql + Sync>, Type) {
    (Box::new(value), kind)
}

fn marks(count: usize) -> String {
    (1..=count).map(|number| format!("${number}")).collect::<Vec<_>>().join(", ")
}
