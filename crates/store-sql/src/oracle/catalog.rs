//! Questions to the `ALL_` views, which every user may read. A query about a table takes its owner and its name.

use std::time::Duration;

use oracledb::ToDbValue;
use stores::{Dialect, ErrorKind, ForeignKey, Generation, Result, Structure, TableName};

use super::fault::{code, fault};
use super::session::Session;
use super::structure::{self, Catalog, Record};
use super::syntax::OracleSyntax;
use super::{claims, syntax};
use crate::engine::Beneath;

pub(super) const CURRENT_SCHEMA: &str =
    "SELECT SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA') AS name FROM dual";
/// `DROPPED` can be NULL for a partitioned table.
pub(super) const TABLES: &str = "SELECT name, kind, num_rows FROM (\
    SELECT owner, table_name AS name, 'TABLE' AS kind, num_rows FROM all_tables \
    WHERE nested = 'NO' AND secondary = 'N' AND NVL(dropped, 'NO') = 'NO' AND NVL(iot_type, 'IOT') = 'IOT' \
    UNION ALL SELECT owner, view_name, 'VIEW', NULL FROM all_views) WHERE owner = :1";
/// Invisible columns hold data too. They come last.
pub(super) const COLUMNS: &str = "SELECT column_name, data_type, data_type_owner, data_length, \
    data_precision, data_scale, char_length, char_used, nullable, virtual_column, data_default \
    FROM all_tab_cols WHERE owner = :1 AND table_name = :2 AND (hidden_column = 'NO' \
    OR (user_generated = 'YES' AND SUBSTR(column_name, 1, 4) <> 'SYS_')) \
    ORDER BY column_id NULLS LAST, internal_column_id";
pub(super) const IDENTITY: &str = "SELECT i.column_name, i.generation_type, i.sequence_name, \
    c.default_on_null, s.last_number FROM all_tab_identity_cols i \
    JOIN all_tab_cols c ON c.owner = i.owner AND c.table_name = i.table_name AND c.column_name = i.column_name \
    LEFT JOIN all_sequences s ON s.sequence_owner = i.owner AND s.sequence_name = i.sequence_name \
    WHERE i.owner = :1 AND i.table_name = :2";
pub(super) const CONSTRAINTS: &str = "SELECT c.constraint_name, c.constraint_type, c.status, \
    c.deferrable, c.deferred, c.index_name, c.search_condition FROM all_constraints c \
    WHERE c.owner = :1 AND c.table_name = :2 AND c.constraint_type IN ('P', 'U', 'R', 'C') \
    ORDER BY c.constraint_name";
pub(super) const KEY_COLUMNS: &str = "SELECT k.constraint_name, k.column_name \
    FROM all_cons_columns k WHERE k.owner = :1 AND k.table_name = :2 ORDER BY k.position";
pub(super) const INDEXES: &str = "SELECT i.index_name, i.index_type, i.uniqueness, c.column_name, \
    c.descend, e.column_expression FROM all_indexes i \
    JOIN all_ind_columns c ON c.index_owner = i.owner AND c.index_name = i.index_name \
    LEFT JOIN all_ind_expressions e ON e.index_owner = c.index_owner \
    AND e.index_name = c.index_name AND e.column_position = c.column_position \
    WHERE i.table_owner = :1 AND i.table_name = :2 ORDER BY i.index_name, c.column_position";
pub(super) const TRIGGERS: &str = "SELECT trigger_name FROM all_triggers \
    WHERE table_owner = :1 AND table_name = :2 AND status = 'ENABLED' ORDER BY trigger_name";
/// A table's data object changes when it is truncated or moved.
pub(super) const GENERATION: &str = "SELECT subobject_name, object_id, data_object_id \
    FROM all_objects WHERE owner = :1 AND object_name = :2 \
    AND object_type IN ('TABLE', 'TABLE PARTITION', 'TABLE SUBPARTITION')";
/// Both times are in whole seconds.
pub(super) const OLDEST_TRANSACTION: &str =
    "SELECT NVL(CEIL(GREATEST(SYSDATE - MIN(start_date), 0) * 86400) + 1, 0) FROM gv$transaction";
/// The view is missing, or what its synonym names, or the right to it.
pub(super) const HIDDEN: &[usize] = &[942, 980, 1031, 41900];

fn if_allowed<T>(answer: Result<T, oracledb::Error>) -> Result<Option<T>> {
    match answer {
        Err(error) if code(&error).is_some_and(|code| HIDDEN.contains(&code)) => Ok(None),
        answer => answer.map(Some).map_err(fault),
    }
}

/// The columns of the foreign keys that a table has as the child `c`, or that refer to it as the parent `p`.
pub(super) fn foreign_keys(side: char) -> String {
    format!(
        "SELECT c.owner, c.table_name, c.constraint_name, c.delete_rule, c.deferrable, c.deferred, \
         ck.column_name, p.owner AS parent_owner, p.table_name AS parent_table, \
         pk.column_name AS parent_column FROM all_constraints c \
         JOIN all_constraints p ON p.owner = c.r_owner AND p.constraint_name = c.r_constraint_name \
         JOIN all_cons_columns ck ON ck.owner = c.owner AND ck.constraint_name = c.constraint_name \
         JOIN all_cons_columns pk ON pk.owner = p.owner AND pk.constraint_name = p.constraint_name \
         AND pk.position = ck.position \
         WHERE {side}.owner = :1 AND {side}.table_name = :2 \
         AND c.constraint_type = 'R' AND c.status = 'ENABLED' \
         ORDER BY c.owner, c.constraint_name, ck.position"
    )
}

/// A query with a table's owner and name in place of its parameters.
pub(crate) fn with_names(sql: &str, table: &TableName) -> String {
    let string = |text: &str| format!("'{}'", text.replace('\'', "''"));
    let pieces = sql.split(":1").map(|piece| piece.replace(":2", &string(&table.table)));
    pieces.collect::<Vec<_>>().join(&string(table.schema.as_deref().unwrap_or_default()))
}

/// A synonym is listed too, and then found to be no table.
pub(super) fn beneath(view: &TableName) -> Beneath {
    let sql = "SELECT referenced_owner, NVL2(referenced_link_name, NULL, referenced_name) FROM all_dependencies \
        WHERE owner = :1 AND name = :2 AND type = 'VIEW' \
        AND referenced_type NOT IN ('FUNCTION', 'PACKAGE', 'TYPE', 'NON-EXISTENT')";
    Beneath::listed(with_names(sql, view))
}

/// Describes a table, given a way to run the queries about it.
pub(crate) fn describe(
    name: TableName,
    about: impl Fn(&str) -> Result<Vec<Record>>,
) -> Result<Structure> {
    let catalog = Catalog {
        table: about(&format!("{TABLES} AND name = :2"))?.pop().ok_or_else(|| name.missing())?,
        columns: about(COLUMNS)?,
        identity: about(IDENTITY)?.pop(),
        constraints: about(CONSTRAINTS)?,
        key_columns: about(KEY_COLUMNS)?,
        foreign_keys: about(&foreign_keys('c'))?,
        indexes: about(INDEXES)?,
        triggers: about(TRIGGERS)?,
    };
    Ok(catalog.structure(name))
}

impl Session {
    fn ask(&self, sql: &str, binds: &[&dyn ToDbValue]) -> Result<Vec<Record>, oracledb::Error> {
        let record = |row: oracledb::Row| {
            let names = row.columns().iter().map(|column| column.name().to_lowercase());
            let value = |at| row.get::<Option<String>>(at).map(Option::unwrap_or_default);
            names.enumerate().map(|(at, name)| Ok((name, value(at)?))).collect::<Result<_, _>>()
        };
        self.db.query(sql, binds)?.into_iter().map(|row| record(row).map(Record)).collect()
    }

    fn records(&self, sql: &str, binds: &[&dyn ToDbValue]) -> Result<Vec<Record>> {
        self.ask(sql, binds).map_err(fault)
    }

    fn about(&self, sql: &str, table: &TableName) -> Result<Vec<Record>> {
        self.records(sql, &[&self.owner(table.schema.as_deref())?, &table.table])
    }

    fn owner(&self, schema: Option<&str>) -> Result<String> {
        Ok(match schema {
            Some(schema) => self.syntax.schema(schema),
            None => self.records(CURRENT_SCHEMA, &[])?.iter().map(|row| &row["name"]).collect(),
        })
    }

    pub(super) fn tables(
        &self,
        schema: Option<&str>,
        name: Option<&str>,
    ) -> Result<Vec<TableName>> {
        let owner = self.owner(schema)?;
        let found = match name {
            Some(name) => {
                self.records(&format!("{TABLES} AND UPPER(name) = UPPER(:2)"), &[&owner, &name])?
            }
            None => self.records(&format!("{TABLES} ORDER BY name"), &[&owner])?,
        };
        let names = found.iter().map(|row| &row["name"]).filter(|name| *name != claims::TABLE);
        Ok(names
            .map(|name| TableName { schema: Some(owner.clone()), table: name.into() })
            .collect())
    }

    pub(super) fn structure(&self, name: &TableName) -> Result<Structure> {
        let schema = Some(self.owner(name.schema.as_deref())?);
        describe(TableName { schema, table: name.table.clone() }, |sql| self.about(sql, name))
    }

    pub(super) fn referrers(&self, name: &TableName) -> Result<Vec<(TableName, ForeignKey)>> {
        Ok(structure::foreign_keys(&self.about(&foreign_keys('p'), name)?))
    }

    pub(super) fn generation(&self, name: &TableName) -> Result<Generation> {
        let part = |row: &Record| {
            let ids = format!("{}.{}", &row["object_id"], &row["data_object_id"]);
            (row["subobject_name"].to_owned(), ids)
        };
        Ok(self.about(GENERATION, name)?.iter().map(part).collect())
    }

    pub(super) fn oldest_transaction(&self) -> Result<Option<Duration>> {
        let seconds = self.db.query_row(OLDEST_TRANSACTION, &[]).and_then(|row| row.get(0));
        if_allowed(seconds.map(Duration::from_secs))
    }

    pub(super) fn advance_counter(&mut self, name: &TableName) -> Result<Vec<String>> {
        let restart = Restart::find(&self.syntax, &self.user, name, |sql| self.records(sql, &[]))?;
        let Some(Restart { sql, note }) = restart else { return Ok(Vec::new()) };
        self.after_commit.push(sql);
        Ok(note.into_iter().collect())
    }
}

/// What moves a counter past the loaded numbers. Only a definition does, so it must wait for the commit.
pub(crate) struct Restart {
    pub(crate) sql: String,
    /// For a user who does not own the table.
    pub(crate) note: Option<String>,
}

impl Restart {
    /// `None` if the counter is past them. Taking a number shows where it stands.
    pub(crate) fn find(
        dialect: &OracleSyntax,
        user: &str,
        name: &TableName,
        ask: impl Fn(&str) -> Result<Vec<Record>>,
    ) -> Result<Option<Self>> {
        let identity = ask(&with_names(IDENTITY, name))?.pop();
        let Some(identity) = identity.filter(|row| row["generation_type"] != *"ALWAYS") else {
            return Ok(None);
        };
        let (table, column) = (dialect.table(name), &identity["column_name"]);
        let quoted = dialect.identifier(column);
        let sequence = TableName { table: identity["sequence_name"].to_owned(), ..name.clone() };
        match ask(&is_behind(&table, &quoted, &dialect.table(&sequence))) {
            Ok(rows) if rows.iter().all(|row| row["behind"] == *"0") => return Ok(None),
            Err(error) if error.kind() != ErrorKind::QueryFailed => return Err(error),
            _ => {}
        }
        let sql = syntax::restart(&table, &quoted, identity["default_on_null"] == *"YES");
        let note = format!(
            "The counter of column {column} may be behind the loaded numbers. \
             Unless this user may alter the table, its owner must run: {sql}"
        );
        Ok(Some(Self { sql, note: (name.schema.as_deref() != Some(user)).then_some(note) }))
    }
}

pub(super) fn is_behind(table: &str, column: &str, sequence: &str) -> String {
    format!(
        "SELECT CASE WHEN {sequence}.NEXTVAL < (SELECT MAX({column}) FROM {table}) \
         THEN 1 ELSE 0 END AS behind FROM dual"
    )
}
