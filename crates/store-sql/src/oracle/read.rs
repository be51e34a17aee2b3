//! The columns and rows of a query.

use oracledb::{Metadata, Row, Statement};
use rows::Value;
use stores::{Dialect, ErrorKind, Result};

use super::driver::shielded;
use super::fault::{self, fault, fault_in};
use super::session::{Locale, Session};
use super::types::{Type, Zone};
use super::values::{self, Checked};
use super::{json, syntax};
use crate::blocking::Outlet;
use crate::chunks::Gatherer;
use crate::engine::{Field, Reply};

/// Until then an answer has no end mark, so the driver parses it anew at each packet and only small ones are fast.
const FIRST_WITH_END_MARKS: usize = 23;
const SMALL_FETCH_BYTES: u32 = 64 * 1024;
const FETCH_BYTES: u32 = 1024 * 1024;
/// Large values come whole with their rows.
const LARGE_FETCH_ROWS: u32 = 16;
const MAX_FETCH_ROWS: u32 = 5000;
/// What text that may be longer is taken to hold.
const USUAL_BYTES: u32 = 200;
/// What the server says of a query that cannot be a subquery.
const NO_SUBQUERY: &[usize] = &[904, 907, 918, 972, 2287, 3001, 32034];

/// A column of a result.
pub(super) struct Output {
    pub(super) field: Field,
    kind: Type,
    bytes: u32,
}

impl Output {
    fn new(metadata: &Metadata, locale: &Locale) -> Result<Self> {
        let (name, declared) = (metadata.name().to_owned(), metadata.data_type());
        let kind = Type::parse(&declared);
        let is_national = ["NCHAR", "NVARCHAR2", "NCLOB"].iter().any(|n| declared.starts_with(n));
        let advice = match kind {
            Type::Xml => "Select it with XMLSERIALIZE",
            Type::Vector => "Select it with FROM_VECTOR",
            Type::Other => "Select its parts, or leave it out",
            _ if is_national && !locale.national_is_utf16 => {
                "The driver needs the national character set AL16UTF16; select it with TO_CHAR"
            }
            _ => {
                // The server does not tell whether a length counts bytes or characters.
                let is_known = !matches!(kind, Type::Varchar(_) | Type::Char(_) | Type::Float(_));
                let declared = is_known.then_some(declared);
                let field = Field { name, logical: kind.logical(), declared };
                return Ok(Self { field, kind, bytes: metadata.max_size().clamp(8, USUAL_BYTES) });
            }
        };
        let cause = format!("column {name} has the type {declared}, which cannot be read");
        Err(ErrorKind::InvalidInput.because(cause).and(advice))
    }
}

impl Session {
    /// Prepares a statement, which the server has not seen yet.
    pub(super) fn prepare(&mut self, sql: &str) -> Result<Statement> {
        if !self.has_characters(sql)? {
            let cause = "the statement has a character that the database's character set lacks";
            return Err(ErrorKind::InvalidInput.because(cause).and("Write it with UNISTR"));
        }
        // With locators, a LOB is described as what it is.
        self.db.statement(sql).and_then(|builder| builder.fetch_lobs().build()).map_err(fault)
    }

    /// Anything but a query has no columns. Parsing a definition would run it.
    pub(super) fn describe(&self, statement: Statement) -> Result<Vec<Output>> {
        shielded(statement, |statement| {
            if statement.is_query() {
                statement.ensure_fully_parsed().map_err(|e| fault_in(statement.sql(), e))?;
            }
            let columns = statement.out_metadata().iter();
            columns.map(|metadata| Output::new(metadata, &self.locale)).collect()
        })
    }

    pub(super) fn read(&self, sql: &str, columns: &[Output], outlet: &Outlet<Reply>) -> Result<()> {
        let named = |column: &Output| (self.syntax.identifier(&column.field.name), column.kind);
        let query = syntax::readable(sql, &columns.iter().map(named).collect::<Vec<_>>());
        let lobs = columns.iter().filter(|column| column.kind.is_lob()).count();
        let builder = self.db.statement(&query).map_err(fault)?;
        let statement = builder.prefetch_rows(0).fetch_array_size(self.fetch_rows(columns)).build();
        let cursor = statement.and_then(|statement| self.db.open(statement, &[])).map_err(|error| {
            match fault::code(&error) {
                Some(code) if query != sql && NO_SUBQUERY.contains(&code) => fault(error).and(
                    "A query with a LOB or JSON is read as a subquery, whose columns need plain names of their own",
                ),
                _ => fault(error),
            }
        })?;

        shielded(cursor, |cursor| {
            if cursor.columns().len() != columns.len() + lobs {
                return Err(ErrorKind::QueryFailed.because("the query's columns have just changed"));
            }
            outlet.send(Reply::Columns(columns.iter().map(|c| c.field.clone()).collect()))?;
            let mut gatherer = Gatherer::new(columns.iter().map(|c| c.field.logical.clone()));
            let mut text = String::new();
            for row in cursor {
                self.go_on()?;
                let mut row = row.map_err(fault)?;
                gather(&mut row, columns, &self.locale, &mut gatherer, &mut text).map_err(fault)?;
                gatherer.end_row().map_or(Ok(()), |chunk| outlet.send(Reply::Rows(chunk)))?;
            }
            gatherer.finish().map_or(Ok(()), |chunk| outlet.send(Reply::Rows(chunk)))
        })
    }

    fn fetch_rows(&self, columns: &[Output]) -> u32 {
        if columns.iter().any(|column| column.kind.is_large()) {
            return LARGE_FETCH_ROWS;
        }
        let has_end_marks = self.syntax.version >= FIRST_WITH_END_MARKS;
        let bytes = if has_end_marks { FETCH_BYTES } else { SMALL_FETCH_BYTES };
        let width: u32 = columns.iter().map(|column| column.bytes).sum();
        (bytes / width.max(1)).clamp(LARGE_FETCH_ROWS, MAX_FETCH_ROWS)
    }
}

/// The row has the length of each LOB after its own columns.
fn gather(
    row: &mut Row,
    columns: &[Output],
    locale: &Locale,
    gatherer: &mut Gatherer,
    text: &mut String,
) -> Result<(), oracledb::Error> {
    let mut length_at = columns.len();
    for (at, column) in columns.iter().enumerate() {
        let is_empty = column.kind.is_lob() && row.get::<Option<u64>>(length_at)? == Some(0);
        length_at += usize::from(column.kind.is_lob());
        text.clear();
        let read = match column.kind {
            Type::Number(limits) => row.get::<Option<_>>(at)?.map(|number| {
                values::spell_number(number, limits.map(|(_, scale)| scale), text).map(|()| None)
            }),
            Type::Float(_) => row
                .get::<Option<_>>(at)?
                .map(|number| values::spell_number(number, None, text).map(|()| None)),
            Type::BinaryFloat => row.get::<Option<_>>(at)?.map(Value::Float32).map(typed),
            Type::BinaryDouble => row.get::<Option<_>>(at)?.map(Value::Float64).map(typed),
            Type::Boolean => row.get::<Option<_>>(at)?.map(Value::Boolean).map(typed),
            // It may be a ROWID, which the driver does not lend.
            Type::Varchar(None) => row.take::<Option<String>>(at)?.map(|owned| {
                *text = owned;
                Ok(None)
            }),
            Type::Char(_) => row.get::<Option<_>>(at)?.map(Value::Char).map(typed),
            Type::Varchar(_) | Type::Clob | Type::Long | Type::Xml | Type::Vector | Type::Other => {
                row.get::<Option<_>>(at)?.or(is_empty.then_some("")).map(Value::Text).map(typed)
            }
            Type::Raw | Type::Blob | Type::LongRaw => {
                let bytes = row.get::<Option<&[u8]>>(at)?.or(is_empty.then_some(&[]));
                bytes.map(Value::Binary).map(typed)
            }
            Type::Date | Type::Timestamp(..) => row.get::<Option<_>>(at)?.map(|time| {
                moment(time, column.kind, locale)
                    .map(Some)
                    .inspect_err(|_| *text = time.to_string())
            }),
            Type::YearToMonth => row.get::<Option<_>>(at)?.map(|interval| {
                values::spell_months(interval, text);
                Ok(None)
            }),
            Type::DayToSecond(_) => row.get::<Option<_>>(at)?.map(|interval| {
                let spelled = values::spell_days(interval, text);
                spelled.map(|()| None).inspect_err(|_| *text = interval.to_string())
            }),
            Type::Json => row.get::<Option<&str>>(at)?.map(|document| {
                *text = json::sorted(document);
                Ok(None)
            }),
        };
        match read {
            None => gatherer.push(None),
            Some(Ok(None)) => gatherer.push_text(text),
            Some(Ok(value)) => gatherer.push(value),
            Some(Err(reason)) => {
                gatherer.push_flaw(reason, Some(text.clone()).filter(|text| !text.is_empty()));
            }
        }
    }
    Ok(())
}

/// A value that needs no spelling. `None` in its place stands for the text that was spelled.
fn typed(value: Value) -> Checked<Option<Value>> {
    Ok(Some(value))
}

fn moment(time: oracledb::OracleTimestamp, kind: Type, locale: &Locale) -> Checked<Value<'static>> {
    let (digits, zone) =
        if let Type::Timestamp(digits, zone) = kind { (digits, zone) } else { (0, Zone::None) };
    let micros = values::micros(time, digits)?;
    Ok(match zone {
        Zone::None => Value::Timestamp(micros),
        // The server sends these in UTC, whatever their zone.
        Zone::Own => Value::Instant(micros),
        Zone::Local => Value::Instant(
            micros
                - locale.local_offset.ok_or(
                    "the database's time zone is a region; select the column AT TIME ZONE 'UTC'",
                )?,
        ),
    })
}
