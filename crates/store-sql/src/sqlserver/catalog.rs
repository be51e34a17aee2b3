//! What `sys.*` tells about tables and queries.

use std::str::FromStr;

use rows::{LogicalType, TextReader};
use stores::{
    Check, ColumnStructure, Deferral, ErrorKind, Filling, ForeignKey, Generation, Index,
    IndexColumn, Reaction, Result, Structure, TableName,
};

use super::connection::Session;
use super::syntax::{TransactSql, string};
use super::times::Precision;
use super::types::{TRIMS, Type, declare};
use crate::engine::{Beneath, Connection, Field};
use crate::texts;

/// In milliseconds, rounded up. Without the right to see other sessions, it gives no row.
pub(crate) const OLDEST_TRANSACTION: &str = "\
    IF HAS_PERMS_BY_NAME(NULL, NULL, 'VIEW SERVER STATE') = 1
    SELECT COALESCE(MAX(DATEDIFF_BIG(MILLISECOND, a.transaction_begin_time, GETDATE())) + 10, 0)
    FROM sys.dm_tran_active_transactions a
    JOIN sys.dm_tran_session_transactions s ON s.transaction_id = a.transaction_id
    JOIN sys.dm_tran_database_transactions d ON d.transaction_id = a.transaction_id
    WHERE s.session_id <> @@SPID AND d.database_id = DB_ID() AND d.database_transaction_begin_time IS NOT NULL";

// In the queries below, `@id` is the table.

pub(super) const TABLE: &str = "\
    SELECT o.type, (SELECT SUM(p.rows) FROM sys.partitions p WHERE p.object_id = @id AND p.index_id < 2)
    FROM sys.objects o WHERE o.object_id = @id";

pub(super) const COLUMNS: &str = "\
    SELECT c.name,
        CASE WHEN c.system_type_id <> 240 THEN COALESCE(TYPE_NAME(c.system_type_id), t.name)
            WHEN t.is_user_defined = 0 THEN t.name
            ELSE COALESCE(QUOTENAME(SCHEMA_NAME(t.schema_id)) + '.' + QUOTENAME(t.name), '[unknown]') END,
        c.max_length, c.[precision], c.scale, c.collation_name, c.is_nullable,
        c.is_computed, x.definition, c.default_object_id, d.definition, c.generated_always_type,
        c.is_identity, CAST(i.seed_value AS varchar(40)), CAST(i.increment_value AS varchar(40)),
        CAST(i.last_value AS varchar(40)), c.encryption_type, c.is_ansi_padded
    FROM sys.columns c
    LEFT JOIN sys.types t ON t.user_type_id = c.user_type_id
    LEFT JOIN sys.computed_columns x ON x.object_id = c.object_id AND x.column_id = c.column_id
    LEFT JOIN sys.identity_columns i ON i.object_id = c.object_id AND i.column_id = c.column_id
    LEFT JOIN sys.default_constraints d ON d.object_id = c.default_object_id
    WHERE c.object_id = @id AND (c.is_hidden = 0 OR c.generated_always_type <> 0)
    ORDER BY c.column_id";

pub(super) const INDEXES: &str = "\
    SELECT i.name, i.is_primary_key, i.is_unique, i.is_unique_constraint, i.has_filter, i.filter_definition,
        COL_NAME(@id, k.column_id), k.is_descending_key
    FROM sys.indexes i
    JOIN sys.index_columns k ON k.object_id = i.object_id AND k.index_id = i.index_id AND k.key_ordinal > 0
    WHERE i.object_id = @id AND i.type IN (1, 2, 7) AND i.is_disabled = 0 AND i.is_hypothetical = 0
    ORDER BY i.index_id, k.key_ordinal";

const FOREIGN_KEYS: &str = "\
    SELECT f.object_id, f.name, OBJECT_SCHEMA_NAME(f.parent_object_id), OBJECT_NAME(f.parent_object_id),
        OBJECT_SCHEMA_NAME(f.referenced_object_id), OBJECT_NAME(f.referenced_object_id),
        f.delete_referential_action, f.update_referential_action,
        COL_NAME(k.parent_object_id, k.parent_column_id), COL_NAME(k.referenced_object_id, k.referenced_column_id)
    FROM sys.foreign_keys f
    JOIN sys.foreign_key_columns k ON k.constraint_object_id = f.object_id
    WHERE f.is_disabled = 0";

pub(super) const CHECKS: &str = "\
    SELECT name, definition FROM sys.check_constraints
    WHERE parent_object_id = @id AND is_disabled = 0 AND definition IS NOT NULL ORDER BY name";

pub(super) const LEFT_OUT: &str = "\
    SELECT 'trigger', name FROM sys.triggers WHERE parent_id = @id
    UNION ALL SELECT 'check', name FROM sys.check_constraints
        WHERE parent_object_id = @id AND (is_disabled = 1 OR definition IS NULL)
    UNION ALL SELECT 'disabled foreign key', name FROM sys.foreign_keys
        WHERE parent_object_id = @id AND is_disabled = 1
    UNION ALL SELECT 'index', name FROM sys.indexes
        WHERE object_id = @id AND (type NOT IN (0, 1, 2, 7) OR is_disabled = 1)
    UNION ALL SELECT 'the clustering by index', name FROM sys.indexes
        WHERE object_id = @id AND type = 1 AND is_primary_key = 0
    UNION ALL SELECT 'the included columns of index', i.name FROM sys.indexes i
        WHERE i.object_id = @id AND i.type = 2 AND EXISTS (SELECT 1 FROM sys.index_columns k
            WHERE k.object_id = @id AND k.index_id = i.index_id AND k.is_included_column = 1)
    UNION ALL SELECT 'the XML schema of column', name FROM sys.columns
        WHERE object_id = @id AND xml_collection_id <> 0
    UNION ALL SELECT 'the system versioning of column', name FROM sys.columns
        WHERE object_id = @id AND generated_always_type <> 0";

pub(super) const DELETE_TRIGGERS: &str = "\
    SELECT 'trigger ' + g.name FROM sys.triggers g JOIN sys.trigger_events e ON e.object_id = g.object_id
        WHERE g.parent_id = @id AND g.is_disabled = 0 AND e.type_desc = 'DELETE'
    UNION ALL SELECT 'a trigger that this user cannot see' WHERE OBJECTPROPERTY(@id, 'TableDeleteTriggerCount') > (
        SELECT COUNT(*) FROM sys.triggers g JOIN sys.trigger_events e ON e.object_id = g.object_id
        WHERE g.parent_id = @id AND e.type_desc = 'DELETE')";

pub(super) const GENERATION: &str =
    "SELECT object_id, create_date FROM sys.objects WHERE object_id = @id";

pub(super) struct Row(Vec<Option<String>>);

impl Row {
    fn get(&self, index: usize) -> Option<&str> {
        self.0.get(index)?.as_deref()
    }

    pub(super) fn text(&self, index: usize) -> String {
        self.get(index).unwrap_or_default().to_owned()
    }

    fn is(&self, index: usize) -> bool {
        !matches!(self.get(index), None | Some("false" | "0"))
    }

    fn number<T: FromStr>(&self, index: usize) -> Option<T> {
        self.get(index)?.parse().ok()
    }

    /// From its name and the `max_length`, `precision`, `scale` and `collation_name` that start at `index`.
    fn declared(&self, name: &str, index: usize) -> String {
        let digits = (self.number(index + 1).unwrap_or(0), self.number(index + 2).unwrap_or(0));
        declare(name, self.number(index).unwrap_or(-1), digits, self.get(index + 3))
    }

    fn table(&self, index: usize) -> TableName {
        TableName { schema: Some(self.text(index)), table: self.text(index + 1) }
    }
}

async fn rows(session: &mut dyn Connection, sql: &str) -> Result<Vec<Row>> {
    Ok(texts(session, sql).await?.into_iter().map(Row).collect())
}

pub(super) async fn about(
    session: &mut dyn Connection,
    name: &TableName,
    sql: &str,
) -> Result<Vec<Row>> {
    let sql = with_id(&session.syntax().table(name), sql);
    rows(session, &sql).await
}

pub(super) fn with_id(table: &str, sql: &str) -> String {
    format!("DECLARE @id int = OBJECT_ID({}); {sql}", string(table))
}

pub(super) async fn describe(session: &mut Session, query: &str) -> Result<Vec<Field>> {
    let sql = format!("EXEC sys.sp_describe_first_result_set @tsql = {}", string(query));
    let columns = rows(session, &sql).await.map_err(|error| match query.contains('#') {
        true if error.kind() == ErrorKind::QueryFailed => error
            .and("A query that reads a temporary table needs a GO line after that table's making"),
        _ => error,
    })?;
    let field = |row: &Row| {
        let is_clr = row.get(4) == Some("240");
        let name = if is_clr { "varbinary" } else { row.get(5).unwrap_or_default() };
        let declared = row.declared(name.split('(').next().unwrap_or_default(), 6);
        let of = Type::parse(&declared);
        // A new column of these types could not take the values.
        let fills = !is_clr && of != Type::Variant && declared != "rowversion";
        let logical = of.logical(session.syntax.times);
        Field { name: row.text(2), logical, declared: fills.then_some(declared) }
    };
    Ok(columns.iter().filter(|row| !row.is(0)).map(field).collect())
}

/// A name without a schema is looked for in the user's default schema and then in `dbo`, as the server does.
pub(super) fn listing(schema: Option<&str>, name: Option<&str>) -> String {
    let schemas = match (schema, name) {
        (Some(schema), _) => string(schema),
        (None, Some(_)) => "SCHEMA_NAME(), N'dbo'".to_owned(),
        (None, None) => "SCHEMA_NAME()".to_owned(),
    };
    let named = name.map_or("o.is_ms_shipped = 0".to_owned(), |name| {
        format!("o.name COLLATE Latin1_General_100_CI_AS = {}", string(name))
    });
    // With locks, this would wait for every transaction that has created a table.
    format!(
        "SELECT s.name, o.name FROM sys.objects o WITH (NOLOCK) \
         JOIN sys.schemas s WITH (NOLOCK) ON s.schema_id = o.schema_id \
         WHERE o.type IN ('U', 'V') AND s.name IN ({schemas}) AND {named} \
         ORDER BY CASE WHEN s.name = SCHEMA_NAME() THEN 0 ELSE 1 END, o.name"
    )
}

pub(super) async fn tables(
    session: &mut Session,
    schema: Option<&str>,
    name: Option<&str>,
) -> Result<Vec<TableName>> {
    let mut tables = Vec::new();
    for found in rows(session, &listing(schema, name)).await?.iter().map(|row| row.table(0)) {
        // This waits until a table that is being created has been committed or is gone.
        if name.is_none()
            || (name.map(str::to_lowercase) == Some(found.table.to_lowercase())
                && !about(session, &found, GENERATION).await?.is_empty())
        {
            tables.push(found);
        }
    }
    let first = tables.first().and_then(|table| table.schema.clone());
    tables.retain(|table| table.schema == first);
    Ok(tables)
}

pub(crate) async fn structure(
    session: &mut dyn Connection,
    syntax: TransactSql,
    name: &TableName,
) -> Result<Structure> {
    let table = about(session, name, TABLE).await?.pop().ok_or_else(|| name.missing())?;
    let left_out = about(session, name, LEFT_OUT).await?;
    let mut left_out = left_out.iter().map(|row| row.text(0) + " " + &row.text(1)).collect();
    let columns = about(session, name, COLUMNS).await?;
    if let Some(encrypted) = columns.iter().find(|row| row.is(16)) {
        let column = encrypted.text(0);
        return Err(ErrorKind::QueryFailed.because(format!(
            "column {column} of {name} is Always Encrypted, which is not supported"
        )));
    }
    let columns = columns.iter().map(|row| column(row, syntax.times, &mut left_out)).collect();
    let (mut primary_key, mut indexes) = (None, Vec::new());
    for rows in about(session, name, INDEXES).await?.chunk_by(|one, other| one.0[0] == other.0[0]) {
        match index(rows, syntax) {
            key if rows[0].is(1) => primary_key = key,
            Some(index) => indexes.push(index),
            None => left_out.push(format!("index {}", rows[0].text(0))),
        }
    }
    let foreign_keys = foreign_keys(session, name, "parent_object_id").await?;
    let checks = about(session, name, CHECKS).await?;
    Ok(Structure {
        engine: super::ENGINE.to_owned(),
        name: name.clone(),
        is_view: table.text(0).trim_end() == "V",
        columns,
        primary_key,
        indexes,
        foreign_keys: foreign_keys.into_iter().map(|(_, key)| key).collect(),
        checks: checks.iter().map(|row| Check { name: row.text(0), sql: row.text(1) }).collect(),
        estimated_rows: table.number(1),
        left_out,
    })
}

/// A row of [`COLUMNS`]. Definitions are NULL for a role without `VIEW DEFINITION`.
fn column(row: &Row, times: Precision, left_out: &mut Vec<String>) -> ColumnStructure {
    let (name, mut declared) = (row.text(0), row.declared(&row.text(1), 2));
    let varies = matches!(
        (row.get(1), row.is(6)),
        (Some("varchar" | "varbinary"), _) | (Some("binary"), true)
    );
    if varies && row.get(17) == Some("false") && !declared.contains("(max)") {
        declared += TRIMS;
    }
    let logical = Type::parse(&declared).logical(times);
    if matches!(logical, LogicalType::Instant { .. }) {
        left_out.push(format!("the offsets of column {name}, whose times come in UTC"));
    }
    let filling = if row.is(7) {
        Some(Filling::Generated(row.get(8).unwrap_or("/* needs VIEW DEFINITION */").to_owned()))
    } else if declared == "rowversion" {
        Some(Filling::Generated(declared.clone()))
    } else if row.is(12) {
        let step = row.number::<i64>(14).unwrap_or(1);
        if step != 1 {
            left_out.push(format!("the step of {step} of the counter of column {name}"));
        }
        let next = row.number::<i64>(15).map_or(row.number(13), |last| last.checked_add(step));
        Some(Filling::Counter { next, always: true })
    } else if let Some(sql) = row.get(10) {
        default(sql, &logical)
    } else if row.is(9) || row.is(11) {
        left_out.push(format!("the default of column {name}"));
        Some(Filling::Expression("NULL".to_owned()))
    } else {
        None
    };
    ColumnStructure { name, logical, declared, nullable: row.is(6), filling }
}

/// The server keeps a default as `((7))`, `(N'it''s')` or `(getdate())`.
fn default(sql: &str, logical: &LogicalType) -> Option<Filling> {
    let bare = sql.trim_start_matches('(').trim_end_matches(')');
    let quoted =
        bare.trim_start_matches('N').strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
    let text = match (quoted, bare) {
        (Some(text), _) if !text.replace("''", "").contains('\'') => Some(text.replace("''", "'")),
        (_, "NULL") => return None,
        (_, "getdate(" | "sysdatetime(" | "sysdatetimeoffset(") if logical.has_date() => {
            return Some(Filling::Now);
        }
        _ => bare.parse::<f64>().ok().map(|_| bare.trim_end_matches('.').to_owned()),
    };
    let spelled = text.and_then(|text| {
        let mut reader = TextReader::new(logical, 1, 0);
        reader.push(&text).ok()?;
        reader.finish().get(0).map(|value| value.to_string())
    });
    Some(spelled.map_or_else(|| Filling::Expression(sql.to_owned()), Filling::Constant))
}

/// The rows of one of [`INDEXES`]. `None` if the role may not see its filter.
fn index(rows: &[Row], syntax: TransactSql) -> Option<Index> {
    let first = &rows[0];
    let columns: Vec<_> =
        rows.iter().map(|row| IndexColumn { name: row.text(6), descending: row.is(7) }).collect();
    let special = match first.is(4) {
        true => Some(format!("{} WHERE {}", syntax.index_columns(&columns), first.get(5)?)),
        false => None,
    };
    let constraint = (first.is(1) || first.is(3)).then_some(Deferral::Never);
    Some(Index { name: first.text(0), unique: first.is(2), constraint, columns, special })
}

pub(super) fn keys_at(end: &str) -> String {
    format!("{FOREIGN_KEYS} AND f.{end} = @id ORDER BY f.object_id, k.constraint_column_id")
}

/// The keys that have the table at this `end`, each with the table that holds it.
pub(super) async fn foreign_keys(
    session: &mut dyn Connection,
    name: &TableName,
    end: &str,
) -> Result<Vec<(TableName, ForeignKey)>> {
    let reaction = |code| match code {
        Some("1") => Reaction::Cascade,
        Some("2") => Reaction::SetNull,
        Some("3") => Reaction::SetDefault,
        _ => Reaction::NoAction,
    };
    let rows = about(session, name, &keys_at(end)).await?;
    let keys = rows.chunk_by(|one, other| one.0[0] == other.0[0]).map(|rows| {
        let key = ForeignKey {
            name: rows[0].text(1),
            columns: rows.iter().map(|row| row.text(8)).collect(),
            parent: rows[0].table(4),
            parent_columns: rows.iter().map(|row| row.text(9)).collect(),
            on_delete: reaction(rows[0].get(6)),
            on_update: reaction(rows[0].get(7)),
            deferral: Deferral::Never,
            is_virtual: false,
        };
        (rows[0].table(2), key)
    });
    Ok(keys.collect())
}

/// The view's name is quoted. An id is that of an object in whichever database has it.
pub(super) fn beneath(view: &str) -> Beneath {
    Beneath::listed(format!(
        "SELECT DISTINCT OBJECT_SCHEMA_NAME(referenced_id), \
         CASE WHEN COALESCE(referenced_database_name, DB_NAME()) = DB_NAME() THEN OBJECT_NAME(referenced_id) END \
         FROM sys.dm_sql_referenced_entities({}, 'OBJECT') WHERE referenced_class = 1",
        string(view)
    ))
}

/// The catalog keeps no trace of a `TRUNCATE`.
pub(super) async fn generation(session: &mut Session, name: &TableName) -> Result<Generation> {
    let made = about(session, name, GENERATION).await?;
    Ok(made.iter().map(|row| (name.table.clone(), row.text(0) + " " + &row.text(1))).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_the_columns_that_cut_the_ends_of_values() {
        for (name, bytes, is_padded, expected) in [
            ("varchar", "9", "false", "varchar(9) COLLATE c /* ANSI_PADDING OFF */"),
            ("varbinary", "9", "false", "varbinary(9) /* ANSI_PADDING OFF */"),
            ("varchar", "9", "true", "varchar(9) COLLATE c"),
            ("varchar", "-1", "false", "varchar(max) COLLATE c"),
            ("int", "4", "false", "int"),
        ] {
            let mut row = vec![None; 18];
            for (at, text) in [(1, name), (2, bytes), (5, "c"), (17, is_padded)] {
                row[at] = Some(text.to_owned());
            }
            let declared = column(&Row(row), Precision::Exact, &mut Vec::new()).declared;
            assert_eq!(declared, expected);
            assert_eq!(Type::parse(&declared), Type::parse(&declared.replace(TRIMS, "")));
        }
    }

    #[test]
    fn reads_defaults_as_the_server_keeps_them() {
        let constant = |text: &str| Some(Filling::Constant(text.to_owned()));
        for (sql, declared, expected) in [
            ("((1))", "bit", constant("true")),
            ("((-1.5))", "money", constant("-1.5000")),
            ("((10000000000.))", "bigint", constant("10000000000")),
            ("(N'(it''s)')", "nvarchar(9)", constant("(it's)")),
            ("('')", "varchar(9)", constant("")),
            ("('2024-01-02')", "datetime", constant("2024-01-02 00:00:00")),
            ("(getdate())", "datetime", Some(Filling::Now)),
            ("(NULL)", "int", None),
        ] {
            assert_eq!(default(sql, &Type::parse(declared).logical(Precision::Exact)), expected);
        }
        for sql in ["('a'+'b')", "((1)+(2))", "(newid())", "(getutcdate())", "(0x00)"] {
            assert_eq!(default(sql, &LogicalType::TEXT), Some(Filling::Expression(sql.to_owned())));
        }
    }
}
