//! What `information_schema` says of a table of MariaDB or MySQL.

use stores::TableName;

use crate::mysql::snapshot::OTHER_ENGINE;
use crate::mysql::syntax::{Flavour, string};
use crate::odbc::structure::Queries;

pub(super) const TABLE: [&str; 2] = ["table_schema", "table_name"];
/// Holds for a group of `statistics` that indexes whole columns in the usual way.
const IS_PLAIN: &str =
    "MIN(index_type IN ('BTREE', 'HASH') AND sub_part IS NULL AND column_name IS NOT NULL)";

pub(super) fn row_of(table: &TableName, [schema_column, name_column]: [&str; 2]) -> String {
    let schema = table.schema.as_deref().map_or_else(|| "DATABASE()".to_owned(), string);
    format!("{schema_column} = {schema} AND {name_column} = {}", string(&table.table))
}

pub(super) fn listing(schema: &str) -> String {
    format!(
        "SELECT table_schema, '', table_name, table_type FROM information_schema.tables \
         WHERE table_schema = {} AND table_type NOT IN ('SEQUENCE', 'TEMPORARY') ORDER BY 3",
        string(schema)
    )
}

pub(super) fn queries(table: &TableName, flavour: Flavour, has_checks: bool) -> Queries {
    let own = row_of(table, TABLE);
    let statistics = format!("information_schema.statistics WHERE {own}");
    let checks = match flavour {
        Flavour::MariaDb => format!(
            "check_constraints WHERE {}",
            row_of(table, ["constraint_schema", "table_name"])
        ),
        Flavour::MySql => format!(
            "table_constraints JOIN information_schema.check_constraints USING (constraint_schema, constraint_name) \
             WHERE {own} AND constraint_type = 'CHECK' AND enforced = 'YES'"
        ),
    };
    // InnoDB refuses the change for all other rules alike.
    let rule = |column: &str| {
        format!(
            "(SELECT CASE {column} WHEN 'CASCADE' THEN 0 WHEN 'SET NULL' THEN 2 ELSE 3 END \
             FROM information_schema.referential_constraints r WHERE {} AND r.constraint_name = k.constraint_name)",
            row_of(table, ["r.constraint_schema", "r.table_name"])
        )
    };
    Queries {
        // MariaDB spells expressions by the session's `sql_mode`, which another server may not have.
        around: (flavour == Flavour::MariaDb).then_some([
            "SET @transload_mode = @@sql_mode, sql_mode = ''",
            "SET sql_mode = @transload_mode",
        ]),
        columns: Some(format!(
            "SELECT column_name, CONCAT(column_type, COALESCE(CONCAT(' COLLATE ', collation_name), '')), is_nullable, \
             IF(extra LIKE '%auto_increment%', (SELECT CAST(auto_increment AS CHAR) FROM information_schema.tables WHERE {own}), \
             COALESCE(NULLIF(generation_expression, ''), column_default)), \
             CASE WHEN extra LIKE '%auto_increment%' THEN 'counter' WHEN generation_expression <> '' THEN 'generated' \
             WHEN column_default IS NOT NULL THEN CONCAT('default ', extra) END \
             FROM information_schema.columns WHERE {own} ORDER BY ordinal_position"
        )),
        indexes: Some(format!(
            "SELECT IF(index_name = 'PRIMARY', CONCAT(table_name, '_pkey'), index_name), \
             IF(index_name = 'PRIMARY', 'primary', IF(non_unique = 0, 'unique', '')), column_name, collation, '', '' FROM {statistics} \
             AND (index_name = 'PRIMARY' OR index_name IN (SELECT index_name FROM {statistics} GROUP BY index_name HAVING {IS_PLAIN})) \
             ORDER BY index_name, seq_in_index"
        )),
        checks: has_checks.then(|| {
            format!("SELECT constraint_name, check_clause FROM information_schema.{checks}")
        }),
        // MariaDB's driver can miss a table's keys without an error.
        foreign_keys: Some(format!(
            "SELECT referenced_table_schema, '', referenced_table_name, referenced_column_name, '', '', '', column_name, \
             ordinal_position, {}, {}, constraint_name FROM information_schema.key_column_usage k \
             WHERE {own} AND referenced_table_name IS NOT NULL",
            rule("update_rule"),
            rule("delete_rule")
        )),
        left_out: Some(vec![
            format!(
                "SELECT CONCAT('trigger ', trigger_name) FROM information_schema.triggers WHERE {}",
                row_of(table, ["event_object_schema", "event_object_table"])
            ),
            format!(
                "SELECT CONCAT(IF(MIN(non_unique) = 0, 'unique index ', 'index '), index_name) FROM {statistics} \
                 AND index_name <> 'PRIMARY' GROUP BY index_name HAVING NOT {IS_PLAIN}"
            ),
            format!(
                "SELECT CONCAT('the ON UPDATE time of column ', column_name) FROM information_schema.columns \
                 WHERE {own} AND extra LIKE '%on update%'"
            ),
            format!(
                "SELECT 'its partitions' FROM information_schema.tables WHERE {own} AND create_options LIKE '%partitioned%' \
                 UNION ALL SELECT 'its history' FROM information_schema.tables WHERE {own} AND table_type = 'SYSTEM VERSIONED' \
                 UNION ALL SELECT CONCAT('{OTHER_ENGINE}', engine) FROM information_schema.tables WHERE {own} AND engine <> 'InnoDB'"
            ),
        ]),
    }
}
