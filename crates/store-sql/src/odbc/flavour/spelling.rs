//! Values and statements in standard SQL.

use std::ops::Range;

use rows::{Digits, LogicalType, TextReader, Value};
use stores::{ColumnStructure, Dialect, ErrorKind, Index, NewType, Param, Result, Structure};

use crate::engine::Insertion;
use crate::odbc::insert::{Cell, Encoded};

const DAY: i128 = 86_400_000_000;
/// From 0001-01-01 to the end of 9999, in days from 1970.
const DAYS: Range<i128> = -719_162..2_932_897;
const BAD_DATE: &str = "the database has only the years 1 to 9999";
const NOT_FINITE: &str = "the database has no NaN and no infinity";

/// A value within the standard's limits. An instant becomes its time in UTC.
pub(super) fn cell<'a>(value: Option<Value<'a>>, scratch: &'a mut String) -> Encoded<'a> {
    let Some(value) = value else { return Ok(Cell::Null) };
    let real = |real: f64| real.is_finite().then_some(Cell::Real(real)).ok_or(NOT_FINITE);
    let value = match value {
        Value::Text(text) => return Ok(Cell::Text(text)),
        Value::Char(padded) => return Ok(Cell::Text(padded.trim_end_matches(' '))),
        Value::Binary(bytes) => return Ok(Cell::Bytes(bytes)),
        Value::Float32(float) => return real(float.into()),
        Value::Float64(float) => return real(float),
        Value::Numeric("NaN" | "Infinity" | "-Infinity") => return Err(NOT_FINITE),
        Value::Infinity | Value::MinusInfinity => return Err(BAD_DATE),
        Value::Date(days) if !DAYS.contains(&days.into()) => return Err(BAD_DATE),
        Value::Timestamp(micros) | Value::Instant(micros) => DAYS
            .contains(&micros.div_euclid(DAY))
            .then_some(Value::Timestamp(micros))
            .ok_or(BAD_DATE)?,
        Value::Time(micros) if i128::from(micros) == DAY => {
            return Err("the database has no time 24:00");
        }
        Value::Boolean(value) => Value::Integer(value.into()),
        _ => value,
    };
    value.spell(scratch);
    Ok(Cell::Text(scratch))
}

/// Refuses a number that a decimal float of so many digits would round.
pub(super) fn check_digits(value: Option<Value>, digits: i64) -> Result<(), &'static str> {
    let Some(Value::Numeric(text)) = value else { return Ok(()) };
    match Digits::parse(text).and_then(|number| number.span()) {
        Some((lowest, highest)) if highest - lowest >= digits => {
            Err("the number has more digits than the column keeps")
        }
        _ => Ok(()),
    }
}

pub(super) fn string(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// A literal of a type, for a database that quotes text and bytes in these ways.
pub(super) fn literal(
    text: &str,
    logical: &LogicalType,
    string: fn(&str) -> String,
    bytes: &str,
) -> Result<String> {
    let mut reader = TextReader::new(logical, 1, 0);
    reader.push(text).map_err(|unfit| ErrorKind::BadData.because(reader.explain(unfit)))?;
    let (column, mut scratch) = (reader.finish(), String::new());
    let cell = cell(column.get(0), &mut scratch).map_err(|why| ErrorKind::BadData.because(why))?;
    Ok(match (cell, logical) {
        (Cell::Null, _) => "NULL".to_owned(),
        (Cell::Integer(whole), _) => whole.to_string(),
        (Cell::Real(real), _) => format!("{real:E}"),
        (Cell::Bytes(value), _) => format!("{bytes}'{}'", hex::encode(value)),
        (Cell::Text(bit), LogicalType::Boolean) => {
            if bit == "1" { "TRUE" } else { "FALSE" }.to_owned()
        }
        (Cell::Text(date), LogicalType::Date) => format!("DATE '{date}'"),
        (Cell::Text(time), _) if logical.has_date() => format!("TIMESTAMP '{time}'"),
        (Cell::Text(number), _) if logical.is_number() => number.to_owned(),
        (Cell::Text(text), _) => string(text),
    })
}

/// Spaces keep it from its neighbours, since not every place takes parentheses.
pub(super) fn parameter(value: &Param, string: fn(&str) -> String) -> Result<String> {
    Ok(match value {
        Param::Null => " NULL ".to_owned(),
        Param::Bool(value) => format!(" {} ", value.to_string().to_uppercase()),
        Param::Number(number) => format!(" {number} "),
        Param::Text(text) if text.contains('\0') => {
            return Err(ErrorKind::InvalidInput.because("a parameter cannot hold a NUL character"));
        }
        Param::Text(text) => format!(" {} ", string(text)),
    })
}

pub(super) fn lacking(sql: impl Into<String>, lacks: &str) -> NewType {
    NewType { sql: sql.into(), lacks: Some(lacks.to_owned()) }
}

pub(super) fn names(dialect: &dyn Dialect, columns: &[ColumnStructure]) -> String {
    dialect.identifiers(&columns.iter().map(|column| column.name.clone()).collect::<Vec<_>>())
}

pub(super) fn insertion(dialect: &dyn Dialect, into: &Insertion) -> String {
    insertion_with(dialect, into, "", |_| "?")
}

/// The same with words before `VALUES`, and with each column's own `parameter`.
pub(super) fn insertion_with(
    dialect: &dyn Dialect,
    into: &Insertion,
    option: &str,
    parameter: fn(&ColumnStructure) -> &'static str,
) -> String {
    match into.columns.iter().map(parameter).collect::<Vec<_>>().join(", ") {
        none if none.is_empty() => format!("INSERT INTO {} DEFAULT VALUES", into.table),
        marks => format!(
            "INSERT INTO {} ({}){option} VALUES ({marks})",
            into.table,
            names(dialect, &into.columns)
        ),
    }
}

/// The statement that makes a constraint of a unique index.
pub(super) fn unique_key(dialect: &dyn Dialect, table: &Structure, index: &Index) -> String {
    let columns: Vec<_> = index.columns.iter().map(|column| column.name.clone()).collect();
    let (table, name) = (dialect.table(&table.name), dialect.identifier(&index.name));
    format!("ALTER TABLE {table} ADD CONSTRAINT {name} UNIQUE ({})", dialect.identifiers(&columns))
}

/// The columns of a stage.
pub(super) fn definitions(dialect: &dyn Dialect, columns: &[ColumnStructure]) -> String {
    let column = |column: &ColumnStructure| {
        format!("{} {}", dialect.identifier(&column.name), column.declared)
    };
    columns.iter().map(column).collect::<Vec<_>>().join(", ")
}

/// What follows `SET` to take these columns from `s`.
pub(super) fn assignments(dialect: &dyn Dialect, columns: &[String]) -> String {
    let column = |name: &String| format!("{0} = s.{0}", dialect.identifier(name));
    columns.iter().map(column).collect::<Vec<_>>().join(", ")
}

/// Holds when both are NULL, or else when they are `equal`.
pub(super) fn same(one: &str, other: &str, equal: &str) -> String {
    format!("({one} IS NULL AND {other} IS NULL) OR ({equal})")
}
