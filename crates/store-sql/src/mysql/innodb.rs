//! Queries on InnoDB's own dictionary, which knows tables by the names of their files.

use stores::TableName;

use super::syntax::Flavour;
use crate::engine::HiddenCascades;

/// The flags of `ON DELETE CASCADE` and `ON DELETE SET NULL`.
const ACTS_ON_DELETE: u8 = 1 | 2;

/// Before a delete, MariaDB opens each table that a cascade or a trigger could change.
pub(super) const OPENED: &str = "SELECT variable_value FROM information_schema.session_status \
    WHERE variable_name IN ('TABLE_OPEN_CACHE_HITS', 'TABLE_OPEN_CACHE_MISSES')";

/// A condition that holds when a column names the table or a partition of it.
pub(super) fn names(column: &str, table: &TableName) -> String {
    // Some lists have a character as it is, and others its code.
    let file = |name: &str| -> String {
        let pattern = |character: char| match character {
            'a'..='z' | 'A'..='Z' | '0'..='9' | '_' => character.to_string(),
            _ if character.is_ascii() => format!("(@{:04x}|[^0-9A-Za-z_])", u32::from(character)),
            _ => "(@..|@[0-9a-f]{4}|[^ -~])".to_owned(),
        };
        name.chars().map(pattern).collect()
    };
    format!(
        "{column} REGEXP CONCAT(IF(@@lower_case_table_names = 0, '(?-i)', '(?i)'), '^{}/{}(#.*)?$')",
        file(table.schema.as_deref().unwrap_or_default()),
        file(&table.table)
    )
}

pub(super) fn hidden_cascades(
    flavour: Flavour,
    table: &TableName,
    seen: &[TableName],
) -> HiddenCascades {
    let (list, opened) = match flavour {
        Flavour::MySql => ("innodb_foreign", None),
        Flavour::MariaDb => ("innodb_sys_foreign", Some(OPENED)),
    };
    let mut listed = format!(
        "SELECT REPLACE(for_name, '/', '.') FROM information_schema.{list} WHERE type & {ACTS_ON_DELETE} AND {}",
        names("ref_name", table)
    );
    listed.extend(seen.iter().map(|child| format!(" AND NOT ({})", names("for_name", child))));
    HiddenCascades { listed, right: "PROCESS", opened }
}
