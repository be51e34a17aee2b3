//! Removing a table's rows without changing another table.

use std::collections::HashMap;

use stores::{Error, ErrorKind, Result};
use tokio_postgres::types::Type;

use super::target::Target;
use crate::connection::Connection;

/// How a replace gets rid of the old rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Clearing {
    Truncate,
    Delete,
    /// Other tables refer to this one. Their keys hold if one statement deletes the rows and inserts the new ones.
    Swap,
}

pub(super) struct Surroundings {
    /// Whether the source's own connection holds a lock on the table, which TRUNCATE would wait for for ever.
    pub(super) read_by_source: bool,
    referenced: bool,
    /// The quoted names of tables that inherit from it and are not partitions.
    children: Vec<String>,
}

pub(super) async fn surroundings(
    connection: &mut Connection,
    target: &Target,
    reader: Option<i32>,
) -> Result<Surroundings> {
    let sql = format!(
        "{} SELECT
             EXISTS (SELECT FROM pg_locks WHERE pid = $1 AND relation IN (TABLE tree)
                     AND database = (SELECT oid FROM pg_database WHERE datname = current_database())),
             EXISTS (SELECT FROM pg_constraint WHERE confrelid IN (TABLE tree) AND conrelid NOT IN (TABLE tree)),
             ARRAY(SELECT inhrelid::regclass::text FROM pg_inherits WHERE inhparent = $2 AND $3)",
        target.with_tree()
    );
    let plain = target.relation.kind == 'r';
    let params = [
        (&reader as _, Type::INT4),
        (&target.relation.oid as _, Type::OID),
        (&plain as _, Type::BOOL),
    ];
    let row = connection.query(&sql, &params).await?.remove(0);
    Ok(Surroundings { read_by_source: row.get(0), referenced: row.get(1), children: row.get(2) })
}

pub(super) async fn choose(
    connection: &mut Connection,
    target: &Target,
    reader: Option<i32>,
    by_delete: bool,
) -> Result<Clearing> {
    let Surroundings { read_by_source, referenced, children } =
        surroundings(connection, target, reader).await?;
    for child in children {
        if connection.execute(&format!("SELECT FROM {child} LIMIT 1")).await?.count > 0 {
            return Err(would_change(&child, "which inherits from it"));
        }
    }
    let relation = &target.relation;
    // Under row security a DELETE may miss rows in silence, so only the user can choose it.
    let may_only_delete = !relation.may_truncate && relation.may_delete && !relation.row_security;
    Ok(if referenced && relation.is_table() {
        Clearing::Swap
    } else if by_delete || read_by_source || may_only_delete || !relation.is_table() {
        Clearing::Delete
    } else {
        Clearing::Truncate
    })
}

/// Deletes every row, and gives their number.
pub(super) async fn delete_all(connection: &mut Connection, target: &Target) -> Result<u64> {
    let table = &target.sql;
    let guard = CascadeGuard::start(connection, target).await?;
    let deleted = connection.execute(&format!("DELETE FROM {table}")).await?.count;
    guard.check(connection, deleted).await?;
    if target.relation.may_select
        && connection.execute(&format!("SELECT FROM {table} LIMIT 1")).await?.count > 0
    {
        let cause = "a policy, rule or trigger kept old rows from being deleted";
        return Err(ErrorKind::QueryFailed.because(cause));
    }
    Ok(deleted)
}

/// Deletes every row and runs the `INSERT … SELECT` in one statement. Gives the rows deleted and inserted.
pub(super) async fn swap(
    connection: &mut Connection,
    target: &Target,
    insert: &str,
) -> Result<(u64, u64)> {
    let guard = CascadeGuard::start(connection, target).await?;
    // The count makes the delete end before the first insert meets a unique index.
    let sql = format!(
        "WITH gone AS (DELETE FROM {} RETURNING 1),
              added AS ({insert} WHERE (SELECT count(*) FROM gone) >= 0 RETURNING 1)
         SELECT (SELECT count(*) FROM gone), (SELECT count(*) FROM added)",
        target.sql
    );
    let row = connection.query(&sql, &[]).await?.remove(0);
    let [deleted, inserted] = [0, 1].map(|index| row.get::<_, i64>(index).cast_unsigned());
    guard.check(connection, deleted).await?;
    Ok((deleted, inserted))
}

/// Notices when a delete reaches further rows through foreign keys, by the server's counts for this transaction.
/// Those need no right on the other tables, and no policy hides rows from them.
pub(super) struct CascadeGuard {
    sql: String,
    before: HashMap<String, Changes>,
}

struct Changes {
    rows: i64,
    in_target: bool,
}

impl CascadeGuard {
    pub(super) async fn start(connection: &mut Connection, target: &Target) -> Result<Self> {
        let sql = format!(
            "{} SELECT DISTINCT conrelid::regclass::text, conrelid IN (TABLE tree),
                    pg_stat_get_xact_tuples_deleted(conrelid) + pg_stat_get_xact_tuples_updated(conrelid),
                    current_setting('track_counts')::bool
                FROM pg_constraint WHERE confrelid IN (TABLE tree) AND confdeltype IN ('c', 'n', 'd')",
            target.with_tree()
        );
        Ok(Self { before: changes(connection, &sql).await?, sql })
    }

    /// Fails if more has changed than the rows that the statement itself deleted.
    pub(super) async fn check(self, connection: &mut Connection, deleted: u64) -> Result<()> {
        if self.before.is_empty() {
            return Ok(());
        }
        let mut own = 0;
        for (table, after) in changes(connection, &self.sql).await? {
            let changed = after.rows - self.before.get(&table).map_or(0, |before| before.rows);
            if after.in_target {
                own += changed;
            } else if changed > 0 {
                return Err(would_change(
                    &table,
                    "through the ON DELETE action of its foreign key",
                ));
            }
        }
        if own.cast_unsigned() > deleted {
            return Err(would_change(
                "rows that should stay",
                "through the table's foreign key to itself",
            ));
        }
        Ok(())
    }
}

async fn changes(connection: &mut Connection, sql: &str) -> Result<HashMap<String, Changes>> {
    let table = |row: tokio_postgres::Row| match row.get(3) {
        true => Ok((row.get(0), Changes { in_target: row.get(1), rows: row.get(2) })),
        false => {
            Err(would_change(row.get(0), "for all that a server with track_counts off can tell"))
        }
    };
    connection.query(sql, &[]).await?.into_iter().map(table).collect()
}

fn would_change(what: &str, how: &str) -> Error {
    ErrorKind::InvalidInput.because(format!(
        "removing the table's rows would also change {what}, {how}. \
         Use MergeKeys without DeleteMissing, or remove those rows first"
    ))
}
