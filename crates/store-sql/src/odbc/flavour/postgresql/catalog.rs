//! The catalog queries of the `postgresql` store, in the shapes that flavours give.

use store_postgres::reuse::{self, COLUMNS, CONSTRAINTS, INDEXES, LEFT_OUT, USES, literal};
use stores::{Dialect, Result, Structure, TableName};

use super::SQL;
use crate::odbc::structure::Queries;
use crate::odbc::wire::Wire;

/// The engine of a table that needs more than its own definition. Its copy goes by logical types.
const WITH_OWN_TYPES: &str = "postgresql with a database's own types or code";
const DEFERRAL: &str =
    "CASE WHEN condeferred THEN 5 WHEN condeferrable THEN 6 WHEN NOT condeferrable THEN 7 END";

pub(super) fn relation(table: &TableName) -> String {
    format!("{}::regclass", literal(&SQL.table(table)))
}

/// A query about a table, as an item of `FROM`.
fn about(query: &str, table: &TableName) -> String {
    let lines: Vec<_> = query.lines().filter(|line| !line.starts_with("--")).collect();
    format!("({}) q", lines.join("\n").replace("$1", &format!("{}::oid", relation(table))))
}

pub(in crate::odbc) fn listing(schema: &str) -> String {
    format!(
        "SELECT '', nspname, relname, CASE WHEN relkind IN ('v', 'm') THEN 'VIEW' WHEN relispartition THEN 'PARTITION' END \
         FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace \
         WHERE nspname = {} AND relkind IN ('r', 'p', 'f', 'v', 'm') ORDER BY 3",
        literal(schema)
    )
}

/// The partitions and heirs, at any depth, to which a foreign key of their own refers.
pub(super) async fn referred_parts(wire: &Wire, table: &TableName) -> Result<Vec<TableName>> {
    let sql = format!(
        "WITH RECURSIVE parts(id) AS (SELECT inhrelid FROM pg_inherits WHERE inhparent = {} \
         UNION SELECT inhrelid FROM pg_inherits JOIN parts ON inhparent = id) \
         SELECT nspname, relname FROM parts JOIN pg_class c ON c.oid = id JOIN pg_namespace n ON n.oid = relnamespace \
         WHERE id IN (SELECT confrelid FROM pg_constraint WHERE conparentid = 0)",
        relation(table)
    );
    let name =
        |row: &Vec<String>| TableName { schema: Some(row[0].clone()), table: row[1].clone() };
    Ok(wire.rows(&sql).await?.iter().map(name).collect())
}

/// With those of its partitions. An heir's rows have columns that a query on the table does not give.
pub(super) fn delete_triggers(table: &TableName) -> String {
    const ON_DELETE: u8 = 1 << 3;
    format!(
        "WITH RECURSIVE tree(id) AS (SELECT {0}::oid UNION SELECT inhrelid FROM pg_inherits JOIN tree ON inhparent = id) \
         SELECT 'trigger ' || tgname FROM pg_trigger JOIN tree ON tgrelid = id \
         WHERE tgtype & {ON_DELETE} > 0 AND tgenabled <> 'D' AND NOT tgisinternal \
         UNION ALL SELECT 'rule ' || rulename FROM pg_rewrite WHERE ev_class = {0} AND ev_type = '4' AND ev_enabled <> 'D' \
         UNION ALL SELECT 'the table ' || relname || ' that inherits from it' FROM pg_class JOIN tree ON oid = id \
         WHERE id <> {0} AND NOT relispartition",
        relation(table)
    )
}

pub(super) fn queries(table: &TableName) -> Queries {
    let [columns, indexes, constraints, left_out] =
        [COLUMNS, INDEXES, CONSTRAINTS, LEFT_OUT].map(|query| about(query, table));
    Queries {
        around: None,
        columns: Some(format!(
            "SELECT name, declared, CASE WHEN NOT nullable THEN 'NO' END, \
             CASE WHEN sequence IS NULL THEN expression WHEN has_sequence_privilege(sequence, 'SELECT, USAGE') \
             THEN (SELECT coalesce(pg_sequence_last_value(sequence)::numeric + seqincrement, seqstart)::text \
             FROM pg_sequence WHERE seqrelid = sequence) END, \
             CASE WHEN generated THEN 'generated' WHEN always THEN 'always' WHEN sequence IS NOT NULL THEN 'counter' END \
             FROM {columns}"
        )),
        indexes: Some(format!(
            "SELECT name, CASE WHEN is_primary THEN 'primary' WHEN is_unique THEN 'unique' END, \
             part, CASE WHEN descends THEN 'D' END, special, {DEFERRAL} FROM {indexes} \
             LEFT JOIN LATERAL unnest(columns, descending) WITH ORDINALITY p(part, descends, place) ON true ORDER BY name, place"
        )),
        checks: Some(format!(
            "SELECT name, condition FROM {constraints} WHERE condition IS NOT NULL"
        )),
        foreign_keys: Some(format!(
            "SELECT '', parent_schema, parent, theirs, '', '', '', own, place, \
             translate(confupdtype::text, 'crnad', '01234'), translate(confdeltype::text, 'crnad', '01234'), name, '', {DEFERRAL} \
             FROM {constraints}, unnest(columns, parent_columns) WITH ORDINALITY p(own, theirs, place) WHERE condition IS NULL"
        )),
        left_out: Some(vec![format!("SELECT unnest(left_out) FROM {left_out}")]),
    }
}

/// Gives columns the types that the `postgresql` store would, by which a load refuses what the server would cut.
pub(super) async fn refine(wire: &Wire, table: &mut Structure) -> Result<()> {
    let types = format!(
        "WITH RECURSIVE types(name, id, modifier) AS (\
         SELECT attname, atttypid, atttypmod FROM pg_attribute WHERE attrelid = {} AND attnum > 0 UNION ALL \
         SELECT name, typbasetype, typtypmod FROM types JOIN pg_type ON oid = id WHERE typtype = 'd') \
         SELECT name, id::text, modifier, scale(0::money::numeric) FROM types",
        relation(&table.name)
    );
    for row in wire.rows(&types).await? {
        let column = table.columns.iter_mut().find(|column| column.name == row[0]);
        let logical =
            || reuse::logical(row[1].parse().ok()?, row[2].parse().ok()?, row[3].parse().ok()?);
        if let (Some(column), Some(logical)) = (column, logical()) {
            column.logical = logical;
        }
    }
    let uses = format!("SELECT kind, part, name FROM {}", about(USES, &table.name));
    let counts = |name: &str| super::counters(&table.columns).any(|column| column.name == name);
    if wire
        .rows(&uses)
        .await?
        .iter()
        .any(|row| row[0] != "sequence" || row[1] != "filling" || !counts(&row[2]))
    {
        WITH_OWN_TYPES.clone_into(&mut table.engine);
    }
    Ok(())
}
