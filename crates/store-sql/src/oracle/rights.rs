//! What a user's rights and a table's policies would hide from a read or a delete.

use stores::{Error, ErrorKind, ForeignKey, Result, TableName};

use super::catalog::{HIDDEN, with_names};
use crate::engine::Connection;
use crate::policies::partly_hidden;

/// The policies on queries or on another `:statement`. Every user can read this view, and beside those of Virtual
/// Private Database it has those of Real Application Security, as the types `XDS1` to `XDS3`.
pub(super) const POLICIES: &str = "SELECT policy_name FROM all_policies \
    WHERE object_owner = :1 AND object_name = :2 AND enable = 'YES' AND 'YES' IN (sel, :statement)";
/// The policies of Label Security in the whole database, of which every user can learn.
pub(super) const LABEL_POLICIES: &str =
    "SELECT policy_name FROM user_sa_session WHERE NVL(privs, '-') NOT LIKE '%FULL%'";
/// Their `ALL_` view shows only those that the user administers.
pub(super) const LABELLED: &str = "SELECT policy_name FROM dba_sa_table_policies \
    WHERE schema_name = :1 AND table_name = :2 AND status = 'ENABLED'";
pub(super) const NOT_EXEMPT: &str =
    "AND NOT EXISTS (SELECT 1 FROM session_privs WHERE privilege = 'EXEMPT ACCESS POLICY')";
pub(super) const REDACTIONS: &str = "SELECT policy_name FROM redaction_policies \
    WHERE object_owner = :1 AND object_name = :2 AND TRIM(enable) = 'YES' \
    AND NOT EXISTS (SELECT 1 FROM session_privs WHERE privilege = 'EXEMPT REDACTION POLICY')";
/// Gives a row unless the edition lacks Data Redaction, or the user is exempt from it.
pub(super) const MAY_REDACT: &str = "SELECT 'x' FROM dual \
    WHERE NOT EXISTS (SELECT 1 FROM v$option WHERE parameter = 'Data Redaction' AND value = 'FALSE') \
    AND NOT EXISTS (SELECT 1 FROM session_privs WHERE privilege = 'EXEMPT REDACTION POLICY')";
/// Gives a row where Label Security is turned on.
pub(super) const HAS_LABELS: &str =
    "SELECT 'x' FROM v$option WHERE parameter = 'Oracle Label Security' AND value = 'TRUE'";
/// `ALL_TRIGGERS` leaves out the tables that a user reaches only by a right on any table.
pub(super) const DELETE_TRIGGERS: &str = "SELECT 'trigger ' || trigger_name FROM all_triggers \
    WHERE table_owner = :1 AND table_name = :2 AND status = 'ENABLED' AND triggering_event LIKE '%DELETE%' \
    UNION ALL SELECT 'triggers that this user sees only with a right on the table itself' FROM dual WHERE USER <> :1 \
    AND NOT EXISTS (SELECT 1 FROM all_tab_privs WHERE table_schema = :1 AND table_name = :2) \
    AND NOT EXISTS (SELECT 1 FROM session_privs WHERE privilege = 'CREATE ANY TRIGGER')";
/// The foreign keys that a delete would follow, whoever may see their tables.
pub(super) const CASCADES: &str = "SELECT c.owner, c.table_name FROM dba_constraints c \
    JOIN dba_constraints p ON p.owner = c.r_owner AND p.constraint_name = c.r_constraint_name \
    WHERE p.owner = :1 AND p.table_name = :2 AND c.constraint_type = 'R' \
    AND c.status = 'ENABLED' AND c.delete_rule <> 'NO ACTION'";
/// Only a key can be referred to, and only from its own schema or from one that was granted `REFERENCES`.
pub(super) const MAY_HAVE_UNSEEN_REFERRERS: &str = "SELECT p.constraint_name FROM all_constraints p \
    WHERE p.owner = :1 AND p.table_name = :2 AND p.constraint_type IN ('P', 'U') \
    AND NOT EXISTS (SELECT 1 FROM session_privs WHERE privilege IN ('SELECT ANY TABLE', 'READ ANY TABLE')) \
    AND (p.owner <> USER OR p.table_name IN (\
    SELECT table_name FROM user_tab_privs_made WHERE privilege = 'REFERENCES' UNION ALL \
    SELECT table_name FROM user_col_privs_made WHERE privilege = 'REFERENCES'))";

/// The values of each row, or `None` if the user may not ask.
async fn ask(
    session: &mut dyn Connection,
    sql: &str,
    table: &TableName,
) -> Result<Option<Vec<Vec<String>>>> {
    let is_hidden = |error: &Error| {
        HIDDEN.iter().any(|code| error.to_string().contains(&format!("ORA-{code:05}")))
    };
    match crate::texts(session, &with_names(sql, table)).await {
        Ok(rows) => {
            Ok(Some(rows.into_iter().map(|row| row.into_iter().flatten().collect()).collect()))
        }
        Err(error) if is_hidden(&error) => Ok(None),
        Err(error) => Err(error),
    }
}

/// Whether a query has rows, or might have.
async fn may_find(session: &mut dyn Connection, sql: &str, table: &TableName) -> Result<bool> {
    Ok(ask(session, sql, table).await?.is_none_or(|rows| !rows.is_empty()))
}

/// The policies that a query names, or `None` if the user may not ask.
async fn policies(
    session: &mut dyn Connection,
    sql: &str,
    table: &TableName,
) -> Result<Option<Vec<String>>> {
    Ok(ask(session, &format!("{sql} {NOT_EXEMPT}"), table).await?.map(|rows| rows.concat()))
}

/// Why queries, or the `statement` that the catalog's column of this name stands for, may not reach all rows.
async fn filter(
    session: &mut dyn Connection,
    name: &TableName,
    statement: &str,
) -> Result<Option<String>> {
    let filters = |policy: &String| {
        format!("policy {policy} filters its rows, and this user lacks EXEMPT ACCESS POLICY")
    };
    let sql = POLICIES.replace(":statement", statement);
    match policies(session, &sql, name).await?.as_deref() {
        None => return Ok(Some(unknown("SYS.ALL_POLICIES", "a policy filters its rows"))),
        Some([policy, ..]) => return Ok(Some(filters(policy))),
        Some([]) => {}
    }
    let Some(binding) = policies(session, LABEL_POLICIES, name).await? else {
        let may_bind = may_find(session, &format!("{HAS_LABELS} {NOT_EXEMPT}"), name).await?;
        return Ok(may_bind.then(|| unknown("LBACSYS.USER_SA_SESSION", "labels filter its rows")));
    };
    let Some(any) = binding.first() else { return Ok(None) };
    Ok(match policies(session, LABELLED, name).await? {
        Some(applied) => applied.iter().find(|policy| binding.contains(policy)).map(filters),
        None => Some(unknown(
            "LBACSYS.DBA_SA_TABLE_POLICIES",
            &format!("policy {any} filters its rows"),
        )),
    })
}

fn unknown(view: &str, what: &str) -> String {
    format!("without SELECT on {view}, this user cannot see whether {what}")
}

/// Why a query may give other values than the table has.
async fn redaction(session: &mut dyn Connection, name: &TableName) -> Result<Option<String>> {
    let redacts = |policy| {
        format!("policy {policy} redacts its values, and this user lacks EXEMPT REDACTION POLICY")
    };
    Ok(match ask(session, REDACTIONS, name).await? {
        Some(policies) => policies.concat().pop().map(redacts),
        None => may_find(session, MAY_REDACT, name)
            .await?
            .then(|| unknown("SYS.REDACTION_POLICIES", "a policy redacts its values")),
    })
}

pub(crate) async fn update_filter(
    session: &mut dyn Connection,
    name: &TableName,
) -> Result<Option<String>> {
    filter(session, name, "upd").await
}

pub(crate) async fn row_filter(
    session: &mut dyn Connection,
    name: &TableName,
) -> Result<Option<String>> {
    filter(session, name, "del").await
}

pub(crate) async fn check_readable(session: &mut dyn Connection, name: &TableName) -> Result<()> {
    let disguise = match filter(session, name, "sel").await? {
        None => redaction(session, name).await?,
        filter => filter,
    };
    let Some(disguise) = disguise else { return Ok(()) };
    Err(partly_hidden(name, &disguise))
}

/// Fails if a delete from the table could change rows that the `seen` foreign keys do not lead to.
pub(crate) async fn check_cascades(
    session: &mut dyn Connection,
    name: &TableName,
    seen: &[(TableName, ForeignKey)],
) -> Result<()> {
    let any_row = format!("SELECT 'x' FROM {} WHERE ROWNUM = 1", session.syntax().table(name));
    if crate::texts(session, &any_row).await?.is_empty() {
        return Ok(());
    }
    let doubt = |why: String| -> Error {
        ErrorKind::QueryFailed.because(format!(
            "this user cannot see whether deleting from {name} would change another table: {why}"
        ))
    };
    if let Some(cascades) = ask(session, CASCADES, name).await? {
        if let Some(child) = unseen(&cascades, seen) {
            return Err(doubt(format!("{child} refers to it. Grant SELECT on that table")));
        }
    } else if may_find(session, MAY_HAVE_UNSEEN_REFERRERS, name).await? {
        let why = "tables that it has no right on may refer to it. \
                   Grant SELECT on SYS.DBA_CONSTRAINTS, or load as the table's owner";
        return Err(doubt(why.to_owned()));
    }
    Ok(())
}

/// The first table of [`CASCADES`] that has none of these foreign keys.
fn unseen(cascades: &[Vec<String>], seen: &[(TableName, ForeignKey)]) -> Option<TableName> {
    let table = |row: &Vec<String>| {
        Some(TableName { schema: row.first().cloned(), table: row.get(1)?.clone() })
    };
    cascades.iter().filter_map(table).find(|table| seen.iter().all(|(child, _)| child != table))
}
