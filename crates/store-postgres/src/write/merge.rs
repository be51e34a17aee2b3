//! Moving rows from a temporary table into the destination, by insert or by merge.

use stores::{ErrorKind, Loaded, Result};

use super::clearing::CascadeGuard;
use super::target::Target;
use crate::catalog::Attribute;
use crate::connection::Connection;
use crate::quote::{identifier, list};

pub(super) const STAGE: &str = "pg_temp.transload_stage";
/// The keys of the rows merged so far, when they are merged a few at a time.
const SEEN: &str = "pg_temp.transload_seen";

/// A temporary table with the types of the columns that a load fills.
pub(super) struct Stage<'a> {
    target: &'a Target,
    columns: Vec<&'a Attribute>,
    /// Empty unless the load is a merge.
    keys: Vec<&'a Attribute>,
    in_parts: bool,
}

fn names(prefix: &str, columns: &[&Attribute]) -> String {
    list(columns.iter().map(|column| format!("{prefix}{}", identifier(&column.name))))
}

/// Compares stored bytes, so that it works for every type and tells 1.0 from 1.00.
fn differ(columns: &[&Attribute]) -> String {
    format!("record_image_ne(ROW({}), ROW({}))", names("t.", columns), names("s.", columns))
}

impl<'a> Stage<'a> {
    pub(super) async fn create(
        connection: &mut Connection,
        target: &'a Target,
        columns: Vec<&'a Attribute>,
        keys: Vec<&'a Attribute>,
        in_parts: bool,
    ) -> Result<Self> {
        let like = |name, columns| {
            format!(
                "CREATE TEMP TABLE {name} AS SELECT {} FROM {} WITH NO DATA",
                names("", columns),
                target.sql
            )
        };
        // The keys of a merge are looked up in an index that is mostly in memory.
        let mut sql = format!(
            "SET LOCAL jit = off; SET LOCAL random_page_cost = 0.5; {}",
            like(STAGE, &columns)
        );
        if in_parts {
            sql += &format!("; {}", like(SEEN, &keys));
        }
        connection.execute(&sql).await?;
        Ok(Self { target, columns, keys, in_parts })
    }

    /// Inserts the staged rows, called `s`. A `WHERE` may follow.
    pub(super) fn insert(&self) -> String {
        let (table, columns) = (&self.target.sql, names("", &self.columns));
        let list = if columns.is_empty() { String::new() } else { format!("({columns})") };
        format!(
            "INSERT INTO {table} {list} OVERRIDING SYSTEM VALUE SELECT {columns} FROM {STAGE} s"
        )
    }

    /// Applies the staged rows when they are all there is.
    pub(super) async fn apply_whole(
        &self,
        connection: &mut Connection,
        delete_missing: bool,
    ) -> Result<Loaded> {
        if self.keys.is_empty() {
            return self.apply(connection).await;
        }
        connection.execute(&format!("ANALYZE {STAGE} ({})", names("", &self.keys))).await?;
        self.refuse_null_keys(connection).await?;
        self.refuse_duplicates(connection, STAGE).await?;
        if !delete_missing {
            return self.apply(connection).await;
        }
        if connection.execute(&format!("SELECT FROM {STAGE} LIMIT 1")).await?.count == 0 {
            let cause = "the source has no rows, so DeleteMissing would empty the table";
            return Err(ErrorKind::BadData.because(cause));
        }
        // Deleting first frees unique values for other rows. Rows that refer to each other must be re-pointed first.
        let self_referring = format!(
            "{} SELECT FROM pg_constraint WHERE confrelid IN (TABLE tree) AND conrelid IN (TABLE tree)",
            self.target.with_tree()
        );
        if connection.execute(&self_referring).await?.count > 0 {
            let loaded = self.apply(connection).await?;
            Ok(Loaded { deleted: self.delete_missing(connection).await?, ..loaded })
        } else {
            let deleted = self.delete_missing(connection).await?;
            Ok(Loaded { deleted, ..self.apply(connection).await? })
        }
    }

    /// Applies the staged rows and makes room for more.
    pub(super) async fn apply_part(&self, connection: &mut Connection) -> Result<Loaded> {
        let mut next = format!("TRUNCATE {STAGE}");
        if !self.keys.is_empty() {
            self.refuse_null_keys(connection).await?;
            next =
                format!("INSERT INTO {SEEN} SELECT {} FROM {STAGE}; {next}", names("", &self.keys));
        }
        let loaded = self.apply(connection).await?;
        connection.execute(&next).await?;
        Ok(loaded)
    }

    pub(super) async fn finish(self, connection: &mut Connection) -> Result<()> {
        if self.in_parts && !self.keys.is_empty() {
            self.refuse_duplicates(connection, SEEN).await?;
        }
        connection.execute(&format!("DROP TABLE IF EXISTS {STAGE}, {SEEN}")).await.map(drop)
    }

    async fn apply(&self, connection: &mut Connection) -> Result<Loaded> {
        let (mut insert, mut updated) = (self.insert(), 0);
        if !self.keys.is_empty() {
            updated = self.update(connection).await?;
            insert += &format!(
                " WHERE NOT EXISTS (SELECT FROM {} t WHERE {})",
                self.target.sql,
                self.same_key()
            );
        }
        let inserted =
            connection.wire.execute(&insert).await.map_err(|fault| fault.in_rows())?.count;
        Ok(Loaded { inserted, updated, ..Loaded::default() })
    }

    async fn update(&self, connection: &mut Connection) -> Result<u64> {
        let (table, same_key) = (&self.target.sql, self.same_key());
        let changed = |columns: &[&Attribute]| {
            format!(
                "SELECT count(*) FROM {table} t, {STAGE} s WHERE {same_key} AND {} HAVING count(*) > 0",
                differ(columns)
            )
        };
        let (mut fixed, free): (Vec<&Attribute>, Vec<_>) =
            self.columns.iter().partition(|column| column.always_identity);
        fixed.retain(|column| self.keys.iter().all(|key| key.name != column.name));
        if !fixed.is_empty() && connection.execute(&changed(&fixed)).await?.count > 0 {
            return Err(ErrorKind::BadData.because(format!(
                "a row has another value in {}, and an identity that is GENERATED ALWAYS cannot be updated",
                names("", &fixed)
            )));
        }
        if free.is_empty() {
            return Ok(0);
        }
        let due = match self.target.relation.row_security {
            true => connection.execute(&changed(&free)).await?.row.pop().flatten(),
            false => None,
        };
        let sql = format!(
            "UPDATE {table} t SET ({}) = ROW({}) FROM {STAGE} s WHERE {same_key} AND {}",
            names("", &free),
            names("s.", &free),
            differ(&free)
        );
        let updated = connection.wire.execute(&sql).await.map_err(|fault| fault.in_rows())?.count;
        if due.is_some_and(|due| due != updated.to_string()) {
            return Err(ErrorKind::BadData
                .because("row-level security keeps a changed row from being updated"));
        }
        Ok(updated)
    }

    async fn delete_missing(&self, connection: &mut Connection) -> Result<u64> {
        let missing = format!(
            "FROM {} t WHERE NOT EXISTS (SELECT FROM {STAGE} s WHERE {})",
            self.target.sql,
            self.same_key()
        );
        let guard = CascadeGuard::start(connection, self.target).await?;
        let deleted = connection.execute(&format!("DELETE {missing}")).await?.count;
        guard.check(connection, deleted).await?;
        if self.target.relation.row_security
            && connection.execute(&format!("SELECT {missing} LIMIT 1")).await?.count > 0
        {
            return Err(ErrorKind::BadData
                .because("row-level security keeps a missing row from being deleted"));
        }
        Ok(deleted)
    }

    fn same_key(&self) -> String {
        let equal = |key: &&Attribute| format!("t.{0} = s.{0}", identifier(&key.name));
        self.keys.iter().map(equal).collect::<Vec<_>>().join(" AND ")
    }

    async fn refuse_null_keys(&self, connection: &mut Connection) -> Result<()> {
        for key in &self.keys {
            let sql =
                format!("SELECT FROM {STAGE} WHERE {} IS NULL LIMIT 1", identifier(&key.name));
            if connection.execute(&sql).await?.count > 0 {
                return Err(
                    ErrorKind::BadData.because(format!("column {}: a merge key is NULL", key.name))
                );
            }
        }
        Ok(())
    }

    async fn refuse_duplicates(&self, connection: &mut Connection, rows: &str) -> Result<()> {
        let keys = names("", &self.keys);
        let sql = format!(
            "SELECT left(ROW({keys})::text, 200) FROM {rows} GROUP BY {keys} HAVING count(*) > 1 LIMIT 1"
        );
        match connection.execute(&sql).await?.row.pop().flatten() {
            Some(key) => Err(ErrorKind::BadData
                .because(format!("the source has a duplicate merge key: ({keys})={key}"))),
            None => Ok(()),
        }
    }
}
