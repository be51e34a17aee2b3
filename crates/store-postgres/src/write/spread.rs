//! Filling a new table through several connections, all or nothing.
//!
//! Other connections cannot see a table that an open transaction has created. So they fill a twin of it, and commit.
//! The load's transaction then gives the twin the table's name, and only its commit makes the table appear.
//! If it fails, the twin is dropped. If the worker dies, the next load of this kind finds that the transaction in the
//! twin's name has ended, and drops it.

use stores::{Error, ErrorKind, Result};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tracing::Instrument;

use super::target::Target;
use crate::companions::{self, Companion, Wish};
use crate::connection::Connection;
use crate::copy::{self, Block};
use crate::pool::Lease;
use crate::quote::{identifier, literal};

/// Starts the name of a twin. The id of the load's transaction follows.
pub(crate) const TWIN: &str = "_transload_new_";

const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED";

pub(super) struct Spread {
    /// The twin's name, quoted.
    twin: String,
    lanes: Vec<mpsc::Sender<Parcel>>,
    tasks: JoinSet<Result<u64>>,
    turn: usize,
    rows_sent: u64,
}

struct Parcel {
    block: Block,
    /// The rows of the load that began in earlier blocks.
    rows_before: u64,
    /// Those that begin in this one.
    rows: u64,
}

impl Spread {
    /// Starts to copy into the `columns` of a twin, or gives none if the leader is to write alone.
    /// Each connection first runs `setting`.
    pub(super) async fn start(
        leader: &mut Lease,
        target: &Target,
        columns: &str,
        binary: bool,
        setting: Option<&str>,
    ) -> Result<Option<Self>> {
        let Some((id, definition)) = describe(leader, target).await? else { return Ok(None) };
        let schema = identifier(target.relation.name.schema.as_deref().unwrap_or_default());
        let twin = format!("{schema}.{TWIN}{id}");
        let turns = leader.server().writers.clone();
        // They cannot see a schema that the load has created.
        let trial =
            format!("SELECT FROM pg_namespace WHERE oid = {}::regnamespace", literal(&schema));
        let wish = Wish { turns, count: usize::MAX, begin: BEGIN, trial: &trial };
        let mut companions = companions::gather(leader, wish).await?;
        let Some(Companion { connection, .. }) = companions.first_mut() else { return Ok(None) };

        leader.undo = Some(format!("DROP TABLE IF EXISTS {twin}"));
        if let Err(error) = create(connection, &twin, &definition).await {
            tracing::debug!("writing on one connection: {error}");
            return Ok(None);
        }
        tracing::debug!(connections = companions.len(), "writing in parallel");
        let sql = format!("COPY {twin} {columns} FROM STDIN (FORMAT {})", copy::format(binary));
        let (mut lanes, mut tasks) = (Vec::new(), JoinSet::new());
        for mut companion in companions {
            if let Some(sql) = setting {
                companion.connection.wire.defer(sql.to_owned());
            }
            let (lane, parcels) = mpsc::channel(2);
            tasks.spawn(fill(companion, sql.clone(), binary, parcels).in_current_span());
            lanes.push(lane);
        }
        Ok(Some(Self { twin, lanes, tasks, turn: 0, rows_sent: 0 }))
    }

    /// Sends a block, with which so many rows of the load have begun. The rest of a row follows on the same connection.
    pub(super) async fn send(&mut self, block: Block, rows: u64, ends_row: bool) -> Result<()> {
        let parcel = Parcel { block, rows_before: self.rows_sent, rows: rows - self.rows_sent };
        self.rows_sent = rows;
        if self.lanes[self.turn].send(parcel).await.is_err() {
            self.join().await?;
            return Err(stopped(()));
        }
        self.turn = (self.turn + usize::from(ends_row)) % self.lanes.len();
        Ok(())
    }

    /// Puts the twin in the table's place, and gives its number of rows.
    pub(super) async fn finish(mut self, leader: &mut Connection, target: &Target) -> Result<u64> {
        self.lanes.clear();
        let mut rows = 0;
        while !self.tasks.is_empty() {
            rows += self.join().await?;
        }
        if rows != self.rows_sent {
            let cause = format!("the server stored {rows} of {} rows", self.rows_sent);
            return Err(ErrorKind::QueryFailed.because(cause));
        }
        let (table, name) = (&target.sql, identifier(&target.relation.name.table));
        let sql = format!(
            "DROP TABLE {table}; ALTER TABLE {} RENAME TO {name}; SELECT {}::regclass::oid",
            self.twin,
            literal(table)
        );
        let [oid] = leader.execute(&sql).await?.numbers()?;
        target.twin.get_or_init(|| oid as u32);
        Ok(rows)
    }

    /// Waits for the next connection to end.
    async fn join(&mut self) -> Result<u64> {
        self.tasks.join_next().await.ok_or(()).map_err(stopped)?.map_err(stopped)?
    }
}

fn stopped<E>(_: E) -> Error {
    ErrorKind::Unhandled.because("a writer has stopped")
}

/// The transaction's id and the table's columns, if the table is nothing but those. Logical decoding and event
/// triggers would tell others of the twin, so they rule it out.
async fn describe(leader: &mut Connection, target: &Target) -> Result<Option<(String, String)>> {
    let oid = target.relation.oid;
    let sql = format!(
        "SELECT txid_current(), string_agg(format('%I %s', attname, format_type(atttypid, atttypmod)), ', ' ORDER BY attnum)
         FROM pg_attribute WHERE attrelid = {oid} AND attnum > 0
         HAVING pg_relation_size({oid}) = 0 AND current_setting('wal_level') <> 'logical'
            AND NOT EXISTS (SELECT FROM pg_event_trigger WHERE evtenabled <> 'D')
            AND NOT EXISTS (SELECT FROM pg_depend WHERE (refclassid, refobjid) = ('pg_class'::regclass, {oid}) AND deptype <> 'i')"
    );
    let mut row = leader.execute(&sql).await?.row.into_iter().flatten();
    Ok(row.next().zip(row.next()))
}

/// Drops the twins that dead workers have left, and creates this one.
async fn create(connection: &mut Connection, twin: &str, definition: &str) -> Result<()> {
    let orphans = format!(
        "SELECT oid::regclass::text FROM pg_class, substring(relname FROM '^{TWIN}([0-9]{{1,18}})$') AS id
         WHERE starts_with(relname, '{TWIN}') AND relkind = 'r' AND pg_has_role(relowner, 'USAGE')
           AND CASE WHEN id::bigint < txid_current() THEN txid_status(id::bigint) IS DISTINCT FROM 'in progress' END"
    );
    for orphan in connection.query(&orphans, &[]).await? {
        // A backup may hold it for hours.
        let orphan: &str = orphan.get(0);
        let drop = format!("SAVEPOINT orphan; LOCK {orphan} NOWAIT; DROP TABLE {orphan}");
        if connection.execute(&drop).await.is_err() {
            connection.execute("ROLLBACK TO orphan").await?;
        }
    }
    // One request, so that a pooler leaves the connection its server process.
    let sql = format!("CREATE TABLE {twin} ({definition}); COMMIT; {BEGIN}");
    connection.begin_with(&sql, connection.lock_timeout).await
}

async fn fill(
    mut companion: Companion,
    sql: String,
    binary: bool,
    mut parcels: mpsc::Receiver<Parcel>,
) -> Result<u64> {
    let wire = &mut companion.connection.wire;
    // For each block, the rows before it in this COPY and in the load.
    let (mut starts, mut lines) = (Vec::new(), 0);
    let copying = async {
        copy::start_in(wire, &sql).await?;
        while let Some(mut parcel) = parcels.recv().await {
            starts.push((lines, parcel.rows_before));
            lines += parcel.rows;
            copy::send(wire, &mut parcel.block).await?;
        }
        copy::end_in(wire, binary).await
    };
    let rows = copying.await.map_err(|fault| {
        fault.in_some_rows(|line| {
            let start = starts.iter().rfind(|(lines, _)| *lines < line);
            start.map_or(line, |(lines, rows)| line - lines + rows)
        })
    })?;
    companion.commit().await?;
    Ok(rows)
}
