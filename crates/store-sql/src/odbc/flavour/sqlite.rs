//! SQLite, over sqliteodbc.
//!
//! The driver prints doubles with 15 digits, ends text at a NUL and hides each value's class. So a query spells
//! its values in a code, from which the `sqlite` engine's own reader takes them.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use rows::LogicalType;
use rusqlite::types::ValueRef;
use stores::{Access, ColumnStructure, Filling, Result, Rival, Structure};

use super::{Flavour, Words, patience};
use crate::chunks::Gatherer;
use crate::engine::{Field, Purpose, Syntax};
use crate::odbc::driver::Plan;
use crate::odbc::fetch::Form;
use crate::odbc::insert::{Cell, Encoder};
use crate::odbc::wire::Wire;
use crate::sqlite::syntax::SqliteSyntax;
use crate::sqlite::types::{self, Affinity};
use crate::sqlite::{read, write};

/// After SQLite's own wait for a lock, the driver would try again for `Timeout` milliseconds.
pub(super) const ATTRIBUTES: &[(&str, &str)] = &[
    ("StepAPI", "1"),
    ("Timeout", "1"),
    ("FKSupport", "1"),
    ("ShortNames", "1"),
    ("LongNames", "0"),
];
const VIEW: &str = "transload_query";

/// A transaction takes the file's one write lock only when it needs it, so that a reader holds up no commit.
#[derive(Default)]
pub(super) struct Sqlite {
    is_put_off: bool,
}

impl Sqlite {
    async fn hold(&mut self, wire: &Wire) -> Result<()> {
        match std::mem::take(&mut self.is_put_off) {
            true => wire.execute("BEGIN IMMEDIATE").await,
            false => Ok(()),
        }
    }
}

/// A query that selects from another, whose columns it calls by their numbers.
fn around(query: &str, width: usize, values: impl Iterator<Item = String>) -> String {
    let names: Vec<_> = (0..width).map(|place| format!("c{place}")).collect();
    let values: Vec<_> = values.collect();
    format!(
        "SELECT {} FROM (WITH q({}) AS ({query}\n) SELECT * FROM q)",
        values.join(", "),
        names.join(", ")
    )
}

/// A letter for the value's class, and then the value. A double is a whole number and a power of two.
fn encode(value: &str) -> String {
    let power = format!("max(CAST(log2(abs({value})) AS INTEGER) - 56, -1074)");
    format!(
        "CASE typeof({value}) WHEN 'integer' THEN 'i' || {value} WHEN 'blob' THEN 'b' || hex({value}) \
         WHEN 'text' THEN iif(instr({value}, char(0)), 'h' || hex({value}), 't' || {value}) \
         WHEN 'real' THEN iif(abs({value}) IN (0, 9e999), 'r' || {value}, \
         'p' || CAST({value} / pow(2, {power}) AS INTEGER) || ' ' || {power}) END"
    )
}

fn decode(code: &[u8], logical: &LogicalType, gatherer: &mut Gatherer, scratch: &mut String) {
    let (class, rest) = code.split_first().unwrap_or((&0, code));
    let text = || str::from_utf8(rest).ok();
    let bytes = matches!(class, b'b' | b'h').then(|| hex::decode(rest).ok()).flatten();
    let product = |(whole, power): (&str, &str)| {
        let (whole, power) = (whole.parse::<i64>().ok()? as f64, power.parse::<i32>().ok()?);
        // In two steps, since the smallest powers are below what `powi` reaches.
        Some(whole * 2_f64.powi(power / 2) * 2_f64.powi(power - power / 2))
    };
    let value = match class {
        b't' => Some(ValueRef::Text(rest)),
        b'h' => bytes.as_deref().map(ValueRef::Text),
        b'b' => bytes.as_deref().map(ValueRef::Blob),
        b'i' => text().and_then(|text| text.parse().ok()).map(ValueRef::Integer),
        b'r' => text().and_then(|text| text.parse().ok()).map(ValueRef::Real),
        _ => text().and_then(|text| product(text.split_once(' ')?)).map(ValueRef::Real),
    };
    match value {
        Some(value) => read::push(gatherer, value, logical, scratch),
        None => gatherer.push_flaw("the driver changed the value", None),
    }
}

#[async_trait]
impl Flavour for Sqlite {
    fn syntax(&self) -> Arc<dyn Syntax> {
        Arc::new(SqliteSyntax)
    }

    async fn begin(&mut self, wire: &Wire, purpose: Purpose, lock_timeout: Duration) -> Result<()> {
        wire.execute(&format!(
            "PRAGMA busy_timeout = {}",
            patience(lock_timeout, 1000, i32::MAX.into())
        ))
        .await?;
        self.is_put_off = purpose != Purpose::Snapshot;
        if purpose == Purpose::Snapshot {
            wire.execute("BEGIN").await?;
        }
        wire.execute("SELECT 1 FROM sqlite_master LIMIT 1").await
    }

    async fn in_transaction(&mut self, wire: &Wire) -> Result<bool> {
        if self.is_put_off || wire.refusal("BEGIN").await?.is_some() {
            return Ok(true);
        }
        wire.execute("COMMIT").await.map(|()| false)
    }

    async fn commit(&mut self, wire: &Wire) -> Result<()> {
        match std::mem::take(&mut self.is_put_off) {
            true => Ok(()),
            false => {
                wire.call(true, |driver| driver.rows("COMMIT", Duration::ZERO).map(drop)).await
            }
        }
    }

    /// The one writer holds every key.
    async fn claim(&mut self, wire: &Wire, _key: &str, _rival: Rival) -> Result<bool> {
        self.hold(wire).await.map(|()| true)
    }

    async fn lock(&mut self, wire: &Wire, _table: &Structure, _access: Access) -> Result<()> {
        self.hold(wire).await
    }

    /// A view tells the declared types. For a column without one, the query is run to see its values' classes.
    async fn describe(&mut self, wire: &Wire, query: &str, words: &Words) -> Result<Vec<Field>> {
        let mut fields =
            if words.first() == "values" { Vec::new() } else { wire.describe(query).await? };
        if !words.is_query() {
            return Ok(fields);
        }
        wire.execute(&format!("CREATE TEMP VIEW {VIEW} AS {query}")).await?;
        let columns =
            wire.rows(&format!("SELECT name, type FROM pragma_table_info('{VIEW}', 'temp')")).await;
        wire.execute(&format!("DROP VIEW temp.{VIEW}")).await?;
        let mut open = Vec::new();
        for (place, column) in columns?.iter().enumerate() {
            let logical = types::logical(&column[1]);
            open.extend(logical.is_none().then_some(place));
            // The view renames a column whose name comes twice.
            let is_repeated = fields
                .get(place)
                .is_some_and(|field| column[0].starts_with(&format!("{}:", field.name)));
            let name = if is_repeated { fields[place].name.clone() } else { column[0].clone() };
            let field = Field {
                name,
                declared: logical.as_ref().map(|_| column[1].clone()),
                logical: logical.unwrap_or(LogicalType::TEXT),
            };
            match fields.get_mut(place) {
                Some(own) => *own = field,
                None => fields.push(field),
            }
        }
        if !open.is_empty() {
            let classes =
                open.iter().map(|place| format!("group_concat(DISTINCT typeof(c{place}))"));
            let classes = wire.rows(&around(query, fields.len(), classes)).await?.concat();
            for (place, classes) in open.into_iter().zip(classes) {
                fields[place].logical = match ["text", "integer", "real", "blob"]
                    .map(|class| classes.contains(class))
                {
                    [false, true, true, _] => LogicalType::Numeric { limits: None },
                    [false, true, ..] => LogicalType::Int64,
                    [false, _, true, _] => LogicalType::Float64,
                    [false, .., true] => LogicalType::Binary,
                    _ => LogicalType::TEXT,
                };
            }
        }
        Ok(fields)
    }

    async fn plan(&mut self, wire: &Wire, sql: &str, words: &Words) -> Result<Option<Plan>> {
        if !words.is_query() {
            self.hold(wire).await?;
            return Ok(Some(Plan::as_written(sql)));
        }
        let mut fields = self.describe(wire, sql, words).await?;
        fields.iter_mut().for_each(|field| field.logical = read::loosened(field.logical.clone()));
        let sql =
            around(sql, fields.len(), (0..fields.len()).map(|place| encode(&format!("c{place}"))));
        Ok(Some(Plan { sql, fields: Some(fields), form: Form::Coded(decode) }))
    }

    fn encoder(&self, column: &ColumnStructure) -> Encoder {
        let affinity = Affinity::of(&column.declared);
        let counts = matches!(column.filling, Some(Filling::Counter { .. }));
        Box::new(move |value, scratch| {
            let Some(value) = value else {
                return if counts {
                    Err("NULL would become the next row number")
                } else {
                    Ok(Cell::Null)
                };
            };
            Ok(match write::store(value, affinity, scratch)? {
                ValueRef::Null => Cell::Null,
                ValueRef::Integer(whole) => Cell::Integer(whole),
                ValueRef::Real(real) => Cell::Real(real),
                ValueRef::Blob(bytes) => Cell::Bytes(bytes),
                ValueRef::Text(text) => Cell::Text(str::from_utf8(text).expect("it was text")),
            })
        })
    }

    async fn spare_reader(&mut self, wire: &Wire) -> Result<()> {
        wire.execute("PRAGMA cache_spill = 2147483647").await
    }

    async fn oldest_transaction(&mut self, _wire: &Wire) -> Result<Option<Duration>> {
        Ok(Some(Duration::ZERO))
    }

    async fn advance_counter(&mut self, _wire: &Wire, _table: &Structure) -> Result<Vec<String>> {
        Ok(Vec::new())
    }
}
