//! Rows into a table, many at a time through array binds.

use std::time::Duration;

use oracledb::{
    DbType, ErrorKind as Kind, JsonValue, OracleIntervalDS, OracleIntervalYM, OracleNumber,
    OracleTimestamp, ToDbValue,
};
use rows::{Batch, Value};
use stores::{ColumnStructure, Dialect, ErrorKind, Result};

use super::driver::shielded;
use super::fault::fault;
use super::json;
use super::session::Session;
use super::syntax::STAGE_PREFIX;
use super::types::{Type, Zone};
use super::values::{self, Checked};
use crate::engine::Insertion;

const MAX_ROWS: usize = 32_768;
/// The driver declares four times as much, in 31 bits.
const MAX_VALUE_BYTES: usize = 500 * 1024 * 1024;
/// Oracle cannot limit the wait for a row. An insert that takes this much longer than the limit is taken to wait.
const WORKING_TIME: Duration = Duration::from_secs(30);
pub(super) const EMPTY: &str = "Oracle would turn the empty value into NULL. \
    To allow that, set Empty As Null=true on the store";

/// A value as the driver takes it.
#[derive(Debug)]
pub(super) enum Bind<'a> {
    Null(&'static DbType),
    Text(&'a str),
    Spelled(String),
    Bytes(&'a [u8]),
    Number(OracleNumber),
    Float(f32),
    Double(f64),
    Boolean(bool),
    Timestamp(OracleTimestamp),
    Months(OracleIntervalYM),
    Days(OracleIntervalDS),
    Json(JsonValue),
}

impl<'a> Bind<'a> {
    /// All binds of one type have one type of the driver's, as an array needs.
    pub(super) fn new(
        value: Option<Value<'a>>,
        kind: Type,
        empty_as_null: bool,
        scratch: &mut String,
    ) -> Checked<Self> {
        let Some(value) = value else { return Ok(Self::null(kind)) };
        let mut spelled = || {
            scratch.clear();
            value.spell(scratch);
        };
        Ok(match (kind, value) {
            (Type::Number(_), Value::Boolean(value)) => {
                Self::Number(values::number(if value { "1" } else { "0" }, 1)?)
            }
            (Type::Number(_) | Type::Float(_), _) => {
                spelled();
                let digits = if let Type::Float(digits) = kind { digits } else { u8::MAX };
                Self::Number(values::number(scratch, digits)?)
            }
            (Type::BinaryFloat, Value::Float32(value)) => Self::Float(value),
            (Type::BinaryDouble, Value::Float64(value)) => Self::Double(value),
            (Type::Boolean, Value::Boolean(value)) => Self::Boolean(value),
            (Type::Date | Type::Timestamp(..), _) => Self::Timestamp(values::timestamp(value)?),
            (Type::YearToMonth, Value::Text(text)) => Self::Months(values::months(text)?),
            (Type::DayToSecond(digits), Value::Text(text)) => {
                Self::Days(values::days(text, digits)?)
            }
            (Type::Json, Value::Text(text)) => Self::Json(json::document(text)?),
            // Padded text that is empty equals a space.
            (_, Value::Char(text)) => match text.trim_end_matches(' ') {
                "" => Self::Text(" "),
                text => Self::Text(text),
            },
            (_, Value::Text("") | Value::Binary([])) if !empty_as_null => return Err(EMPTY),
            (_, Value::Text(text)) if text.len() <= MAX_VALUE_BYTES => Self::Text(text),
            (_, Value::Binary(bytes)) if bytes.len() <= MAX_VALUE_BYTES => Self::Bytes(bytes),
            (_, Value::Text(_) | Value::Binary(_)) => return Err("the value is over 500 MiB"),
            _ => Self::Spelled(value.to_string()),
        })
    }

    fn null(kind: Type) -> Self {
        Self::Null(match kind {
            Type::Number(_) | Type::Float(_) => oracledb::DB_TYPE_NUMBER,
            Type::BinaryFloat => oracledb::DB_TYPE_BINARY_FLOAT,
            Type::BinaryDouble => oracledb::DB_TYPE_BINARY_DOUBLE,
            Type::Boolean => oracledb::DB_TYPE_BOOLEAN,
            Type::Date | Type::Timestamp(..) => oracledb::DB_TYPE_TIMESTAMP,
            Type::YearToMonth => oracledb::DB_TYPE_INTERVAL_YM,
            Type::DayToSecond(_) => oracledb::DB_TYPE_INTERVAL_DS,
            Type::Json => oracledb::DB_TYPE_JSON,
            Type::Raw | Type::Blob | Type::LongRaw => return Self::Bytes(&[]),
            _ => return Self::Text(""),
        })
    }

    pub(super) fn as_value(&self) -> &dyn ToDbValue {
        match self {
            Self::Null(value) => value,
            Self::Text(value) => value,
            Self::Spelled(value) => value,
            Self::Bytes(value) => value,
            Self::Number(value) => value,
            Self::Float(value) => value,
            Self::Double(value) => value,
            Self::Boolean(value) => value,
            Self::Timestamp(value) => value,
            Self::Months(value) => value,
            Self::Days(value) => value,
            Self::Json(value) => value,
        }
    }
}

/// The statement, and the columns in the order of its binds. Large ones must come last (ORA-24816).
pub(super) fn statement(dialect: &dyn Dialect, into: &Insertion) -> (String, Vec<(usize, Type)>) {
    let kinds = into.columns.iter().map(|column| Type::parse(&column.declared));
    let mut order: Vec<_> = kinds.enumerate().collect();
    order.sort_by_key(|(_, kind)| kind.is_large());
    let names: Vec<_> = order.iter().map(|(at, _)| into.columns[*at].name.clone()).collect();
    let binds = order.iter().zip(1..).map(|((_, kind), number)| match kind {
        Type::Timestamp(_, Zone::Own | Zone::Local) => format!("FROM_TZ(:{number}, '+00:00')"),
        _ => format!(":{number}"),
    });
    let (names, binds) = (dialect.identifiers(&names), binds.collect::<Vec<_>>().join(", "));
    (format!("INSERT INTO {} ({names}) VALUES ({binds})", into.table), order)
}

/// With `DEFAULT ON NULL`, the server would put in another value.
pub(super) fn may_replace_null(column: &ColumnStructure) -> bool {
    !column.nullable && column.filling.is_some()
}

impl Session {
    pub(super) fn insert(&mut self, into: &Insertion, batch: &Batch) -> Result<u64> {
        if into.columns.is_empty() {
            return Err(ErrorKind::InvalidInput.because("a load into Oracle must fill a column"));
        }
        let (sql, order) = statement(&*self.syntax, into);
        // A stage's rows go on into the locked table.
        let is_stage = into.table.starts_with(STAGE_PREFIX);
        let refuses_null = |column: &ColumnStructure| {
            may_replace_null(column) || (is_stage && self.replacing_null.contains(&column.name))
        };
        let refuses_null: Vec<_> = into.columns.iter().map(refuses_null).collect();
        let (mut binds, mut scratch, mut inserted) = (Vec::new(), String::new(), 0);
        for first in (0..batch.len()).step_by(MAX_ROWS) {
            binds.clear();
            for row in first..batch.len().min(first + MAX_ROWS) {
                for (at, kind) in &order {
                    let (column, value) = (&into.columns[*at], batch.columns()[*at].get(row));
                    binds.push(self.bind(value, refuses_null[*at], *kind, &mut scratch)?.map_err(
                        |why| {
                            let error = ErrorKind::BadData.because(why);
                            match batch.len() {
                                1 => error.at(format_args!("column {}", column.name)),
                                _ => error.at(format_args!(
                                    "row {} of them, column {}",
                                    row + 1,
                                    column.name
                                )),
                            }
                        },
                    )?);
                }
            }
            inserted += self.send(&sql, &binds, order.len())?;
        }
        Ok(inserted)
    }

    /// The inner error refuses the value.
    fn bind<'a>(
        &mut self,
        value: Option<Value<'a>>,
        refuses_null: bool,
        kind: Type,
        scratch: &mut String,
    ) -> Result<Checked<Bind<'a>>> {
        let is_empty = matches!(value, Some(Value::Text("") | Value::Binary([])));
        let is_null = value.is_none() || (is_empty && self.options.empty_as_null);
        if is_null && refuses_null {
            return Ok(Err("it cannot be NULL"));
        }
        Ok(match Bind::new(value, kind, self.options.empty_as_null, scratch) {
            Ok(Bind::Text(text)) if !self.has_characters(text)? => {
                Err("the text has a character that the database's character set lacks")
            }
            bind => bind,
        })
    }

    fn send(&self, sql: &str, binds: &[Bind], width: usize) -> Result<u64> {
        self.go_on()?;
        let values: Vec<_> = binds.iter().map(Bind::as_value).collect();
        let rows: Vec<_> = values.chunks(width).collect();
        let usual = self.options.call_timeout;
        let limit = (!self.lock_timeout.is_zero()).then(|| self.lock_timeout + WORKING_TIME);
        let limit = limit.filter(|limit| usual.is_none_or(|usual| *limit < usual));

        let statement =
            self.db.statement(sql).and_then(|builder| builder.build()).map_err(fault)?;
        self.db.set_call_timeout(limit.or(usual)).map_err(fault)?;
        let sent = shielded(statement, |statement| statement.execute_batch(rows.as_slice().into()));
        let restored = self.db.set_call_timeout(usual);
        match (sent, limit) {
            (Ok(result), _) => restored.map(|()| result.rows_affected()).map_err(fault),
            (Err(error), Some(limit)) if *error.kind() == Kind::CallTimeoutExceeded => {
                Err(ErrorKind::QueryFailed.because(format!(
                    "an insert took over {} s, so it probably waits for another transaction that \
                     has one of its keys. Have the lock released, or raise Timeout",
                    limit.as_secs()
                )))
            }
            (Err(error), _) => Err(fault(error)),
        }
    }
}
