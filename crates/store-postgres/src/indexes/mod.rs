//! Building a table's indexes after its rows, which is several times faster than keeping them up row by row.
//!
//! An index is dropped only when nothing could miss it during the load, and when a rehearsal on the empty table has
//! brought it back unchanged. Every other index stays in place.

mod definition;

use stores::{ErrorKind, Result};
use tokio_postgres::types::Type;

use self::definition::Definition;
use crate::catalog::Relation;
use crate::connection::Connection;
use crate::quote::{self, list, literal};

/// The first version with `pg_partition_tree`.
const OLDEST_VERSION: u32 = 12;

/// Settings for reading and replaying definitions, as SQL expressions.
const SETTINGS: [(&str, &str); 4] = [
    // Makes the server print every name of the user's with its schema.
    ("search_path", "'pg_catalog, pg_temp'"),
    ("default_tablespace", "''"),
    // The catalog queries look costly to the planner, and compiling them takes longer than running them.
    ("jit", "'off'"),
    // With less than 64 MB a build takes no parallel worker. More memory is no faster, and more workers than the
    // server has cores are slower, so beyond that the server's own settings stand.
    (
        "maintenance_work_mem",
        "greatest(pg_size_bytes(current_setting('maintenance_work_mem')) / 1024, 64 * 1024)::text",
    ),
];

/// Indexes that were dropped in the current transaction. It must not commit before [`Suspended::restore`].
#[derive(Default)]
#[must_use]
pub(crate) struct Suspended {
    table: String,
    indexes: Vec<Definition>,
}

impl Suspended {
    /// Drops the indexes that can be put back exactly. The transaction must have just truncated the table.
    pub(crate) async fn suspend(connection: &mut Connection, table: &Relation) -> Result<Self> {
        if connection.version() < OLDEST_VERSION || !matches!(table.kind, 'r' | 'p') {
            return Ok(Self::default());
        }
        let reset = apply_settings(connection).await?;
        let indexes = choose(connection, table).await?;
        let drops: String = indexes.iter().map(|index| format!("{};", index.removal())).collect();
        connection.execute(&format!("{drops}{reset}")).await?;
        Ok(Self { table: quote::table(&table.name), indexes })
    }

    /// How many indexes were dropped. A partitioned index counts once.
    pub(crate) fn len(&self) -> usize {
        self.indexes.len()
    }

    /// Builds the indexes again. Rows that break one of them are `BadData`.
    pub(crate) async fn restore(self, connection: &mut Connection) -> Result<()> {
        if self.indexes.is_empty() {
            return Ok(());
        }
        let reset = apply_settings(connection).await?;
        for index in &self.indexes {
            index.build(connection).await?;
        }
        connection.execute(&reset).await?;
        // The planner's statistics on an expression belong to its index, and went with it.
        if self.indexes.iter().any(Definition::has_expressions) {
            connection.execute(&format!("ANALYZE {}", self.table)).await?;
        }
        Ok(())
    }
}

/// Applies [`SETTINGS`], and returns the statement that undoes them.
async fn apply_settings(connection: &mut Connection) -> Result<String> {
    let set = |name: &str, value: &str| format!("set_config('{name}', {value}, true)");
    let read = list(SETTINGS.map(|(name, _)| format!("current_setting('{name}')")));
    let before = connection.execute(&format!("SELECT {read}")).await?.row;
    let apply = list(SETTINGS.map(|(name, value)| set(name, value)));
    connection.execute(&format!("SELECT {apply}")).await?;
    let reset = SETTINGS.iter().zip(before.iter().flatten());
    Ok(format!("SELECT {}", list(reset.map(|((name, _), value)| set(name, &literal(value))))))
}

/// The indexes to drop, oldest first.
async fn choose(connection: &mut Connection, table: &Relation) -> Result<Vec<Definition>> {
    let candidates =
        connection.query(include_str!("candidates.sql"), &[(&table.oid, Type::OID)]).await?;
    let mut chosen = Vec::new();
    for row in candidates {
        let (name, droppable, deferrable): (&str, bool, bool) =
            (row.get("name"), row.get("droppable"), row.get("deferrable"));
        match if droppable { rehearse(connection, name).await? } else { None } {
            Some(index) => chosen.push(index),
            // Its checks may be pending after the rows, and the server builds no index until they have run.
            None if deferrable => return Ok(Vec::new()),
            None => tracing::debug!(index = name, "the index stays in place during the load"),
        }
    }
    Ok(chosen)
}

/// Drops and builds an index, and undoes both. Returns its definition if it came back the same.
///
/// This finds missing rights on tablespaces and schemas, and expressions that do not parse back to themselves.
async fn rehearse(connection: &mut Connection, name: &str) -> Result<Option<Definition>> {
    let before = Definition::read(connection, name).await?;
    connection.execute("SAVEPOINT rehearsal").await?;
    let rebuilt = async {
        connection.execute(before.removal()).await?;
        before.build(connection).await
    };
    let same = match rebuilt.await {
        Ok(()) => Definition::read(connection, name).await? == before,
        Err(error) if error.kind() == ErrorKind::ConnectionFailed => return Err(error),
        Err(error) => {
            tracing::debug!(%error, "the index cannot be rebuilt");
            false
        }
    };
    connection.execute("ROLLBACK TO rehearsal; RELEASE rehearsal").await?;
    Ok(same.then_some(before))
}
