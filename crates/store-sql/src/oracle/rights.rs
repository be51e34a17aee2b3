//! What a user's rights and a table's policies would hide from a read or a delete.

use stores::{Dialect, Error, ErrorKind, ForeignKey, Reaction, Result, TableName};

use super::session::Session;
use super::structure::Record;

const ROW_FILTERS: &str = "SELECT policy_name FROM all_policies \
    WHERE object_owner = :1 AND object_name = :2 AND enable = 'YES' AND sel = 'YES' \
    AND NOT EXISTS (SELECT 1 FROM session_privs WHERE privilege = 'EXEMPT ACCESS POLICY')";
const REDACTIONS: &str = "SELECT policy_name FROM redaction_policies \
    WHERE object_owner = :1 AND object_name = :2 AND TRIM(enable) = 'YES' \
    AND NOT EXISTS (SELECT 1 FROM session_privs WHERE privilege = 'EXEMPT REDACTION POLICY')";
/// The foreign keys that a delete would follow, whoever may see their tables.
const CASCADES: &str = "SELECT c.owner, c.table_name FROM dba_constraints c \
    JOIN dba_constraints p ON p.owner = c.r_owner AND p.constraint_name = c.r_constraint_name \
    WHERE p.owner = :1 AND p.table_name = :2 AND c.constraint_type = 'R' \
    AND c.status = 'ENABLED' AND c.delete_rule <> 'NO ACTION'";
/// Only a key can be referred to, and only from its own schema or from one that was granted `REFERENCES`.
const MAY_HAVE_UNSEEN_REFERRERS: &str = "SELECT p.constraint_name FROM all_constraints p \
    WHERE p.owner = :1 AND p.table_name = :2 AND p.constraint_type IN ('P', 'U') \
    AND NOT EXISTS (SELECT 1 FROM session_privs WHERE privilege IN ('SELECT ANY TABLE', 'READ ANY TABLE')) \
    AND (p.owner <> USER OR p.table_name IN (\
    SELECT table_name FROM user_tab_privs_made WHERE privilege = 'REFERENCES' UNION ALL \
    SELECT table_name FROM user_col_privs_made WHERE privilege = 'REFERENCES'))";

impl Session {
    pub(super) fn check_readable(&self, name: &TableName) -> Result<()> {
        for (sql, does, right) in [
            (ROW_FILTERS, "filters its rows", "EXEMPT ACCESS POLICY"),
            (REDACTIONS, "redacts its values", "EXEMPT REDACTION POLICY"),
        ] {
            if let Some(policy) = self.about_if_allowed(sql, name)?.unwrap_or_default().pop() {
                return Err(ErrorKind::QueryFailed.because(format!(
                    "table {name} cannot be read whole: policy {} {does}. \
                     Grant {right}, or use a Query to copy what this user sees",
                    &policy["policy_name"]
                )));
            }
        }
        Ok(())
    }

    /// Fails if a delete from the table could change rows that the `seen` foreign keys do not lead to.
    pub(super) fn check_cascades(
        &self,
        name: &TableName,
        seen: &[(TableName, ForeignKey)],
    ) -> Result<()> {
        let any_row = format!("SELECT 1 AS one FROM {} WHERE ROWNUM = 1", self.syntax.table(name));
        if self.records(&any_row, &[])?.is_empty() {
            return Ok(());
        }
        let doubt = |why: String| -> Error {
            ErrorKind::QueryFailed.because(format!(
                "this user cannot see whether deleting from {name} would change another table: {why}"
            ))
        };
        if let Some(cascades) = self.about_if_allowed(CASCADES, name)? {
            if let Some(child) = unseen(&cascades, seen) {
                return Err(doubt(format!("{child} refers to it. Grant SELECT on that table")));
            }
        } else if !self.about(MAY_HAVE_UNSEEN_REFERRERS, name)?.is_empty() {
            let why = "tables that it has no right on may refer to it. \
                       Grant SELECT on SYS.DBA_CONSTRAINTS, or load as the table's owner";
            return Err(doubt(why.to_owned()));
        }
        for (child, _) in seen.iter().filter(|(_, key)| key.on_delete != Reaction::NoAction) {
            if !self.about(ROW_FILTERS, child)?.is_empty() {
                let why = format!("a policy filters {child}. Grant EXEMPT ACCESS POLICY");
                return Err(doubt(why));
            }
        }
        Ok(())
    }
}

/// The first table of [`CASCADES`] that has none of these foreign keys.
fn unseen(cascades: &[Record], seen: &[(TableName, ForeignKey)]) -> Option<TableName> {
    let table = |row: &Record| TableName {
        schema: Some(row["owner"].to_owned()),
        table: row["table_name"].to_owned(),
    };
    cascades.iter().map(table).find(|table| seen.iter().all(|(child, _)| child != table))
}
