//! Inserting a batch by TDS bulk load.
//!
//! The library declares some types wrongly to the server, names no collation, and takes no value over 64 KiB.
//! A batch that meets one of these limits goes into a carrier, a temporary table of types that it does get right,
//! and from there into its table by one `INSERT`.

use std::hash::{DefaultHasher, Hash, Hasher};

use rows::{Batch, Column, Value};
use stores::{ColumnStructure, Dialect, Error, ErrorKind, Result};
use tiberius::{ColumnData, SqlBulkCopyOption, TokenRow};

use super::connection::Session;
use super::syntax::{TransactSql, string};
use super::times::Precision;
use super::types::{MAX_BULK_UNITS, TRIMS, Text, Type, is_western};
use super::{encode, fault};
use crate::engine::{Insertion, Syntax};

/// Text of this many bytes is within the library's limit also as UTF-16.
const MAX_BULK_BYTES: usize = 32_767;
/// What code page 1252 has in place of Latin-1's control characters.
const WESTERN_EXTRAS: &str = "€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ";

impl Session {
    pub(super) async fn insert_batch(&mut self, into: &Insertion, batch: &Batch) -> Result<u64> {
        if into.columns.is_empty() {
            let one = format!("INSERT INTO {} DEFAULT VALUES;\n", into.table);
            let rows = batch.len();
            let all =
                format!("DECLARE @n bigint = 0; WHILE @n < {rows} BEGIN {one} SET @n += 1 END");
            return self.command(&all).await.map(|()| rows as u64);
        }
        let direct = (into.columns.iter().zip(batch.columns()))
            .all(|(column, values)| goes_directly(column, values, self.database.is_western));
        // A bulk load cannot stop half-way, so every value is checked before it starts.
        let Cells { rows, large } = cells(into, batch, self.syntax.times, !direct)?;
        if direct {
            let names = into.columns.iter().map(|column| self.syntax.identifier(&column.name));
            return self.bulk_load(&into.table, names.collect(), rows).await;
        }
        let carrier = Carrier::new(into);
        self.command(&carrier.prepare).await?;
        let names = (0..into.columns.len()).map(|index| format!("c{index}"));
        self.bulk_load(&carrier.name, names.chain(["n".to_owned()]).collect(), rows).await?;
        for (row, column, value) in large {
            let update = format!("UPDATE {} SET c{column} = @P1 WHERE n = @P2", carrier.name);
            self.client.execute(update, &[&value, &(row as i64)]).await.map_err(fault::of_rows)?;
        }
        if let Some(check) = &carrier.check
            && let Some(index) = self.number(check).await.map_err(fault::of_rows)?
            && let Some(column) = into.columns.get(index as usize)
        {
            return Err(refusal(
                column,
                "a character is missing from the code page, or the text is too long, for",
            ));
        }
        let insert = self.syntax.insert_from(into, &carrier.select);
        let count = self.number(&format!("{insert}; SELECT ROWCOUNT_BIG()")).await;
        Ok(count.map_err(fault::of_rows)?.unwrap_or(0).cast_unsigned())
    }

    async fn bulk_load(
        &mut self,
        table: &str,
        columns: Vec<String>,
        rows: Vec<TokenRow<'_>>,
    ) -> Result<u64> {
        use SqlBulkCopyOption::{CheckConstraints, FireTriggers, KeepIdentity, KeepNulls};
        let options = KeepNulls | KeepIdentity | CheckConstraints | FireTriggers;
        let columns: Vec<_> = columns.iter().map(String::as_str).collect();
        let load = self.client.bulk_insert_with_options(table, &columns, options, &[]);
        let mut load = load.await.map_err(fault::of_statement)?;
        for row in rows {
            load.send(row).await.map_err(fault::of_statement)?;
        }
        let counts = load.finalize().await.map_err(fault::of_rows)?;
        // Those before it are of triggers.
        Ok(counts.rows_affected().last().copied().unwrap_or(0))
    }
}

fn refusal(column: &ColumnStructure, reason: &str) -> Error {
    ErrorKind::BadData.because(format!("column {}: {reason} {}", column.name, column.declared))
}

/// The server reads the bytes of a `varchar` in the code page of the database, whatever the column's is.
fn goes_directly(column: &ColumnStructure, values: &Column, western_database: bool) -> bool {
    let mut values = (0..values.len()).filter_map(|row| values.get(row));
    match Type::parse(&column.declared) {
        Type::Text(Text { unicode: true, padded, length, .. }) => match length {
            Some(length) => !padded && length <= MAX_BULK_UNITS,
            None => !values.any(is_large),
        },
        Type::Text(Text { legacy, collation, .. }) => {
            let fits = |value| match value {
                _ if is_large(value) => false,
                Value::Text(text) | Value::Char(text) => {
                    text.is_ascii() || (western_database && text.chars().all(is_western_character))
                }
                _ => false,
            };
            !legacy && collation.is_some_and(is_western) && values.all(fits)
        }
        Type::Binary { bytes, .. } => bytes.is_some() || !values.any(is_large),
        Type::Decimal { precision, scale } => scale < precision || precision == 38,
        Type::Time(digits) | Type::DateTimeOffset(digits) => digits == 7,
        Type::SmallDateTime | Type::Document | Type::Xml | Type::Opaque | Type::Variant => false,
        _ => true,
    }
}

fn is_western_character(character: char) -> bool {
    matches!(character, '\0'..='\x7f' | '\u{a0}'..='\u{ff}') || WESTERN_EXTRAS.contains(character)
}

fn is_large(value: Value) -> bool {
    match value {
        Value::Text(text) => text.len() > MAX_BULK_BYTES,
        Value::Binary(bytes) => bytes.len() > MAX_BULK_BYTES,
        _ => false,
    }
}

fn ends_in_padding(value: Value) -> bool {
    matches!(value, Value::Binary([.., 0]))
        || matches!(value, Value::Text(text) if text.ends_with(' '))
}

struct Cells<'a> {
    rows: Vec<TokenRow<'a>>,
    /// The values that are NULL in `rows` since they are too large, with their row and column.
    large: Vec<(usize, usize, ColumnData<'a>)>,
}

/// Rows for a carrier end in their number.
fn cells<'a>(
    into: &Insertion,
    batch: &'a Batch,
    times: Precision,
    for_carrier: bool,
) -> Result<Cells<'a>> {
    let types: Vec<_> = into.columns.iter().map(|column| Type::parse(&column.declared)).collect();
    let (mut rows, mut large) = (Vec::with_capacity(batch.len()), Vec::new());
    for row in 0..batch.len() {
        let mut cells = TokenRow::with_capacity(types.len() + 1);
        for (index, (column, values)) in into.columns.iter().zip(batch.columns()).enumerate() {
            let value = values.get(row);
            if value.is_none() && !column.nullable {
                return Err(refusal(column, "NULL is not allowed in this"));
            }
            if value.is_some_and(ends_in_padding) && column.declared.ends_with(TRIMS) {
                return Err(refusal(column, "the spaces or zeros at the end would be lost in"));
            }
            let cell = encode::cell(value, types[index], times);
            let cell = cell.map_err(|reason| refusal(column, reason))?;
            if for_carrier && value.is_some_and(is_large) {
                large.push((row, index, cell));
                cells.push(encode::null(types[index]));
            } else {
                cells.push(cell);
            }
        }
        if for_carrier {
            cells.push(ColumnData::I64(Some(row as i64)));
        }
        rows.push(cells);
    }
    Ok(Cells { rows, large })
}

/// The SQL of a carrier. Its columns are `c0`, `c1` and so on, and the row's number `n`.
struct Carrier {
    name: String,
    /// Creates or empties it. A savepoint may have undone either.
    prepare: String,
    /// Gives the index of a column whose code page would change a value, if there is one.
    check: Option<String>,
    /// Its rows, for the table.
    select: String,
}

impl Carrier {
    fn new(into: &Insertion) -> Self {
        let (mut columns, mut values, mut checks) = (String::new(), Vec::new(), String::new());
        for (index, column) in into.columns.iter().enumerate() {
            let (name, to) = (format!("c{index}"), Type::parse(&column.declared));
            columns += &format!("{name} {} NULL, ", carrying_type(to, &column.declared));
            values.push(match to {
                Type::Text(Text { unicode: false, length, collation, .. }) => {
                    let length = length.map_or("max".to_owned(), |length| length.to_string());
                    let collation = collation.unwrap_or("DATABASE_DEFAULT");
                    let narrow = format!("CAST({name} COLLATE {collation} AS varchar({length}))");
                    let same = TransactSql::same_text(&name, &narrow);
                    checks += &format!(" WHEN NOT ({same}) THEN {index}");
                    narrow
                }
                // Style 1 keeps white space.
                Type::Xml => format!("CONVERT(xml, {name}, 1)"),
                Type::Variant => "NULL".to_owned(),
                _ => name,
            });
        }
        let mut hasher = DefaultHasher::new();
        columns.hash(&mut hasher);
        let name = format!("#transload_{:016x}", hasher.finish());
        Self {
            prepare: format!(
                "IF OBJECT_ID({}) IS NULL CREATE TABLE {name} ({columns}n bigint NOT NULL PRIMARY KEY); \
                 TRUNCATE TABLE {name}",
                string(&format!("tempdb..{name}"))
            ),
            check: (!checks.is_empty())
                .then(|| format!("SELECT MIN(CASE{checks} END) FROM {name}")),
            select: format!("SELECT {} FROM {name} ORDER BY n", values.join(", ")),
            name,
        }
    }
}

fn carrying_type(to: Type, declared: &str) -> String {
    match to {
        Type::Text(_) | Type::Document | Type::Xml | Type::Variant => "nvarchar(max)".to_owned(),
        Type::Binary { .. } | Type::Opaque => "varbinary(max)".to_owned(),
        Type::Decimal { scale, .. } => format!("decimal(38,{scale})"),
        Type::Time(_) => "time(7)".to_owned(),
        Type::DateTimeOffset(_) => "datetimeoffset(7)".to_owned(),
        Type::SmallDateTime => "datetime".to_owned(),
        _ => declared.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use rows::{ColumnBuilder, LogicalType};

    use super::super::syntax::tests::column;
    use super::*;

    #[test]
    fn only_what_the_library_declares_rightly_goes_directly() {
        let (western, large) = ("varchar(max) COLLATE French_CI_AS", "a".repeat(40_000));
        for (declared, text, western_database, expected) in [
            ("nvarchar(2000)", "密", false, true),
            ("nvarchar(2001)", "a", true, false),
            ("nvarchar(max)", &large, true, false),
            (western, "a", false, true),
            (western, "é€", true, true),
            (western, "é", false, false),
            (western, "ł", true, false),
            ("varchar(9) COLLATE Latin1_General_100_CI_AS_SC_UTF8", "a", true, false),
            ("varchar(9) COLLATE SQL_Latin1_General_CP1250_CI_AS", "a", true, false),
            ("time(3)", "", true, false),
            ("datetimeoffset(7)", "", true, true),
            ("xml", "", true, false),
        ] {
            let mut values = ColumnBuilder::new(&LogicalType::TEXT, 1, 0);
            values.push(Some(Value::Text(text)));
            let direct = goes_directly(&column("c", declared), &values.finish(), western_database);
            assert_eq!(direct, expected, "{declared}");
        }
    }

    #[test]
    fn a_column_without_ansi_padding_refuses_what_it_would_cut() {
        for (declared, value, is_cut) in [
            ("varchar(9)", Value::Text("a "), true),
            ("varchar(9)", Value::Text(" a"), false),
            ("varbinary(9)", Value::Binary(&[1, 0]), true),
            ("varbinary(9)", Value::Binary(&[0, 1]), false),
        ] {
            let is_refused = |declared: &str| {
                let column = column("c", declared);
                let mut values = ColumnBuilder::new(&column.logical, 1, 0);
                values.push(Some(value));
                let into = Insertion { table: "[t]".to_owned(), columns: vec![column] };
                cells(&into, &Batch::new(1, [values.finish()]), Precision::Exact, false).is_err()
            };
            assert!(!is_refused(declared));
            assert_eq!(is_refused(&format!("{declared}{TRIMS}")), is_cut, "{value}");
        }
    }

    #[test]
    fn a_carrier_lets_the_server_check_each_code_page() {
        let columns = ["xml", "char(3) COLLATE Greek_CI_AS", "time(0)"].map(|sql| column("c", sql));
        let carrier = Carrier::new(&Insertion { table: "[t]".to_owned(), columns: columns.into() });
        let named = |sql: &str| sql.replace(&carrier.name, "#c");
        assert_eq!(
            named(&carrier.prepare),
            "IF OBJECT_ID(N'tempdb..#c') IS NULL CREATE TABLE #c (c0 nvarchar(max) NULL, \
             c1 nvarchar(max) NULL, c2 time(7) NULL, n bigint NOT NULL PRIMARY KEY); TRUNCATE TABLE #c"
        );
        let narrow = "CAST(c1 COLLATE Greek_CI_AS AS varchar(3))";
        let select = format!("SELECT CONVERT(xml, c0, 1), {narrow}, c2 FROM #c ORDER BY n");
        assert_eq!(named(&carrier.select), select);
        let check = named(carrier.check.as_ref().unwrap());
        assert!(check.contains(narrow) && check.ends_with("THEN 1 END) FROM #c"), "{check}");
    }
}
