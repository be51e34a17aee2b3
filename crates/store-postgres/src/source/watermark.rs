//! Reading only what changed, without passing a row that commits late.
//!
//! The order matters. First the column's highest value is noted, then the open transactions, then the rows are read.
//! A row at or below that value is thus either read, or belongs to a transaction that was seen open.
//!
//! Where the start of such a transaction is known, the watermark stays behind it. Otherwise the value waits, with the
//! transaction's id, for a run that finds it ended.

use std::fmt;
use std::time::Duration;

use stores::{Increment, Result, Watermark};
use tokio::time::sleep;
use tokio_postgres::types::Type;

use super::{PostgresSource, column};
use crate::connection::Connection;
use crate::quote::literal;

/// Most writers end at once, and waiting for them lets the watermark of a busy table advance.
const PAUSE: Duration = Duration::from_millis(25);
const MAX_PAUSES: u32 = 40;

/// When the oldest transaction that this role may see began, and the transactions whose start says nothing.
///
/// For times (`$1`) those are all that it may not see, since `now()` is of their start whenever they come to write.
/// For numbers they are those that have written to the source's tables or drawn from any sequence. A standby knows only
/// the primary's transactions that have written, so there it is the id that all of them lie below.
const OPEN_TRANSACTIONS: &str = "
    WITH others AS (SELECT pid, xact_start FROM pg_stat_activity
                    WHERE datname = current_database() AND pid <> pg_backend_pid() AND usesysid IS NOT NULL),
         locks AS (TABLE pg_locks)
    SELECT (SELECT min(xact_start)::text FROM others),
           ARRAY(SELECT virtualtransaction FROM locks
                 WHERE mode = 'RowExclusiveLock' AND pid IS DISTINCT FROM pg_backend_pid()
                   AND ((database, relation) IN (SELECT database, relation FROM locks WHERE pid = pg_backend_pid())
                        OR NOT $1 AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
                                  AND relation IN (SELECT seqrelid FROM pg_sequence))
                   AND NOT ($1 AND EXISTS (SELECT FROM others WHERE others.pid = locks.pid AND xact_start IS NOT NULL))
                 UNION SELECT virtualtransaction FROM locks JOIN others USING (pid)
                       WHERE $1 AND locktype = 'virtualxid' AND xact_start IS NULL
                 UNION SELECT 'below:' || txid_snapshot_xmax(taken) FROM txid_current_snapshot() taken
                       WHERE pg_is_in_recovery() AND txid_snapshot_xmin(taken) < txid_snapshot_xmax(taken))";

const STILL_OPEN: &str = "
    SELECT FROM unnest($1) id
    WHERE id IN (SELECT virtualtransaction FROM pg_locks)
       OR pg_is_in_recovery()
          AND txid_snapshot_xmin(txid_current_snapshot()) < substring(id FROM '^below:([0-9]+)$')::bigint";

const HELD_BACK: &str =
    "The watermark stays behind a transaction that is still open and may write to the source.";

/// What a run leaves for the next. As text, the mark is the first line.
#[derive(Default)]
struct Position {
    /// Every row up to it has been read.
    mark: Option<String>,
    /// A later mark, and the transactions that were open when it was found.
    waiting: Option<(String, Vec<String>)>,
}

impl Position {
    fn read(text: &str) -> Self {
        let mut lines = text.lines().map(str::to_owned);
        let mark = lines.next().filter(|mark| !mark.is_empty());
        Self { mark, waiting: lines.next().map(|later| (later, lines.collect())) }
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.mark.as_deref().unwrap_or_default())?;
        match &self.waiting {
            Some((later, open)) => write!(f, "\n{later}\n{}", open.join("\n")),
            None => Ok(()),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Scale {
    Instant,
    Timestamp,
    Date,
    Integer,
    Decimal,
}

impl Scale {
    fn is_time(self) -> bool {
        !matches!(self, Self::Integer | Self::Decimal)
    }

    /// The lowest value to read, in a type that the column's index can use.
    fn start(self, mark: &str, increment: &Increment) -> String {
        let mark = literal(mark);
        let seconds = format!("interval '{} seconds'", increment.overlap_seconds());
        let units = increment.overlap_units();
        match self {
            Self::Instant => format!("{mark}::timestamptz - {seconds}"),
            Self::Timestamp => format!("{mark}::timestamp - {seconds}"),
            Self::Date => format!("({mark}::date - {seconds})::date"),
            Self::Integer => format!("greatest({mark}::numeric - {units}, {})::bigint", i64::MIN),
            Self::Decimal => format!("{mark}::numeric - {units}"),
        }
    }

    /// Keeps out values that would carry the watermark past rows yet to come. Such rows are read every time.
    fn plausible(self, column: &str) -> String {
        // A time without a zone may be local or UTC.
        let now = "least(localtimestamp, timezone('UTC', now()))";
        match self {
            Self::Instant => format!("{column} <= statement_timestamp() AND isfinite({column})"),
            Self::Timestamp | Self::Date => format!("{column} <= {now} AND isfinite({column})"),
            Self::Integer => "true".to_owned(),
            Self::Decimal => format!("{column} BETWEEN -1e1000 AND 1e1000"),
        }
    }

    /// The watermark's text, given the highest value and the start of the oldest open transaction.
    fn behind(self, highest: &str, oldest: Option<&str>) -> String {
        let (highest, oldest) =
            (literal(highest), oldest.map_or_else(|| "NULL".to_owned(), literal));
        let age = format!("coalesce(clock_timestamp() - {oldest}::timestamptz, '0')");
        match self {
            Self::Instant => {
                format!("timezone('UTC', least({highest}::timestamptz, {oldest})) || '+00'")
            }
            Self::Timestamp => format!("{highest}::timestamp - {age}"),
            Self::Date => format!("({highest}::date - {age})::date"),
            Self::Integer | Self::Decimal => highest,
        }
    }
}

impl PostgresSource {
    pub(super) async fn narrow_to(&mut self, increment: &Increment) -> Result<Watermark> {
        let (scale, column) = (self.scale(increment.column)?, column(increment.column));
        // The query runs twice, so it must not change anything.
        let highest = format!(
            "SET TRANSACTION READ ONLY; SELECT max({column}) FROM {} WHERE {}",
            self.subquery(&self.query),
            scale.plausible(&column)
        );
        let mut watermark = Watermark::default();
        let mut found = None;
        let mut earlier = increment.after.as_deref().map(Position::read).unwrap_or_default();
        if let Some(mark) = &earlier.mark {
            let new = format!("{column} >= {}", scale.start(mark, increment));
            found =
                self.connection.execute(&format!("{highest} AND {new}")).await?.row.pop().flatten();
            if found.is_some() {
                (self.filter, self.expected_rows) =
                    (Some(format!("({new} OR {column} IS NULL)")), None);
            } else {
                watermark = Watermark::out_of_reach(mark);
                earlier = Position::default();
            }
        }
        if found.is_none() {
            found = self.connection.execute(&highest).await?.row.pop().flatten();
        }
        let Some(highest) = found else { return Ok(watermark) };

        let open = self
            .connection
            .query(OPEN_TRANSACTIONS, &[(&scale.is_time(), Type::BOOL)])
            .await?
            .remove(0);
        let (oldest, open): (Option<&str>, Vec<String>) = (open.get(0), open.get(1));
        let sql = format!("SELECT {}", scale.behind(&highest, oldest));
        let next = self.connection.execute(&sql).await?.row.pop().flatten();
        if end_soon(&mut self.connection, &open).await? {
            watermark.value = next;
            return Ok(watermark);
        }
        let waiting = next.map(|next| (next, open));
        let position = match earlier.waiting {
            // This run reads from the earlier mark, and so gets all that they have written.
            Some((later, then)) if have_ended(&mut self.connection, &then).await? => {
                Position { mark: Some(later), waiting }
            }
            longer => Position { mark: earlier.mark, waiting: longer.or(waiting) },
        };
        Ok(Watermark { value: Some(position.to_string()), note: Some(HELD_BACK.to_owned()) })
    }

    fn scale(&self, index: usize) -> Result<Scale> {
        match self.types[index].builtin() {
            Some(&Type::TIMESTAMPTZ) => Ok(Scale::Instant),
            Some(&Type::TIMESTAMP) => Ok(Scale::Timestamp),
            Some(&Type::DATE) => Ok(Scale::Date),
            Some(&Type::INT2 | &Type::INT4 | &Type::INT8) => Ok(Scale::Integer),
            Some(&Type::NUMERIC) => Ok(Scale::Decimal),
            _ => Err(Increment::unfit(&self.columns[index].name)),
        }
    }
}

async fn have_ended(connection: &mut Connection, transactions: &[String]) -> Result<bool> {
    Ok(transactions.is_empty()
        || connection.query(STILL_OPEN, &[(&transactions, Type::TEXT_ARRAY)]).await?.is_empty())
}

async fn end_soon(connection: &mut Connection, transactions: &[String]) -> Result<bool> {
    for _ in 0..MAX_PAUSES {
        if have_ended(connection, transactions).await? {
            return Ok(true);
        }
        sleep(PAUSE).await;
    }
    Ok(false)
}
