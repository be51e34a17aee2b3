//! The catalog queries, against the page of each view in the Database Reference.

use stores::TableName;

use super::super::structure::Record;
use super::super::{catalog, rights, session};
use crate::documented::{View, strangers};
use crate::engine::Syntax;

const CONSTRAINTS: &str = "owner constraint_name constraint_type table_name search_condition r_owner \
    r_constraint_name delete_rule status deferrable deferred index_name";
const VIEWS: &[View] = &[
    ("ALL_CONS_COLUMNS", "owner constraint_name table_name column_name position"),
    ("ALL_CONSTRAINTS", CONSTRAINTS),
    (
        "ALL_DEPENDENCIES",
        "owner name type referenced_owner referenced_name referenced_type referenced_link_name",
    ),
    ("ALL_IND_COLUMNS", "index_owner index_name column_name column_position descend"),
    ("ALL_IND_EXPRESSIONS", "index_owner index_name column_expression column_position"),
    ("ALL_INDEXES", "owner index_name index_type table_owner table_name uniqueness"),
    (
        "ALL_OBJECTS",
        "owner object_name subobject_name object_id data_object_id object_type last_ddl_time",
    ),
    ("ALL_POLICIES", "object_owner object_name policy_name sel upd del enable"),
    ("ALL_SEQUENCES", "sequence_owner sequence_name last_number"),
    (
        "ALL_TAB_COLS",
        "owner table_name column_name data_type data_type_owner data_length data_precision data_scale \
         nullable column_id data_default char_length char_used hidden_column virtual_column \
         internal_column_id user_generated default_on_null",
    ),
    ("ALL_TAB_IDENTITY_COLS", "owner table_name column_name generation_type sequence_name"),
    ("ALL_TAB_PRIVS", "table_schema table_name"),
    ("ALL_TABLES", "owner table_name num_rows iot_type secondary nested dropped"),
    ("ALL_TRIGGERS", "trigger_name triggering_event table_owner table_name status"),
    ("ALL_USERS", "username"),
    ("ALL_VIEWS", "owner view_name text_vc"),
    ("DBA_CONSTRAINTS", CONSTRAINTS),
    ("GV$TRANSACTION", "start_date"),
    ("NLS_DATABASE_PARAMETERS", "parameter value"),
    ("REDACTION_POLICIES", "object_owner object_name policy_name enable"),
    ("SESSION_PRIVS", "privilege"),
    ("USER_COL_PRIVS_MADE", "table_name privilege"),
    ("USER_TAB_PRIVS_MADE", "table_name privilege"),
    ("V$OPTION", "parameter value"),
    // The guide to Label Security has these.
    ("DBA_SA_TABLE_POLICIES", "policy_name schema_name table_name status"),
    ("USER_SA_SESSION", "policy_name privs"),
];

#[test]
fn queries_name_only_documented_views_and_columns() {
    let view = TableName { schema: Some("S".to_owned()), table: "V".to_owned() };
    let policies = ["upd", "del"].map(|column| rights::POLICIES.replace(":statement", column));
    for sql in [
        catalog::TABLES,
        catalog::COLUMNS,
        catalog::IDENTITY,
        catalog::CONSTRAINTS,
        catalog::KEY_COLUMNS,
        catalog::INDEXES,
        catalog::TRIGGERS,
        catalog::GENERATION,
        catalog::OLDEST_TRANSACTION,
        &catalog::foreign_keys('p'),
        &catalog::beneath(&view).query,
        &policies[0],
        &policies[1],
        rights::LABEL_POLICIES,
        rights::LABELLED,
        rights::NOT_EXEMPT,
        rights::REDACTIONS,
        rights::MAY_REDACT,
        rights::HAS_LABELS,
        rights::DELETE_TRIGGERS,
        &super::syntax(19).views(&|column| column.to_owned()).unwrap(),
        rights::CASCADES,
        rights::MAY_HAVE_UNSEEN_REFERRERS,
        session::FACTS,
        session::QUOTED_SCHEMAS,
    ] {
        assert_eq!(strangers(sql, VIEWS), [""; 0], "{sql}");
    }
}

/// "ALL_TABLES": `DROPPED` is NULL for a partitioned table, and `IOT_TYPE` for any that is not organized by an index.
#[test]
fn no_table_is_missed_for_a_null() {
    let db = rusqlite::Connection::open_in_memory().unwrap();
    db.execute_batch(
        "CREATE TABLE all_views (owner, view_name);
         CREATE TABLE all_tables (table_name, dropped, iot_type, owner DEFAULT 'S', nested DEFAULT 'NO', secondary DEFAULT 'N', num_rows);
         INSERT INTO all_tables (table_name, dropped, iot_type) VALUES
             ('heap', 'NO', NULL), ('parted', NULL, NULL), ('bin', 'YES', NULL), ('iot', 'NO', 'IOT'), ('rest', 'NO', 'IOT_OVERFLOW')",
    )
    .unwrap();
    let sql =
        format!("SELECT group_concat(name) FROM ({})", catalog::TABLES.replace("NVL", "ifnull"));
    assert_eq!(
        db.query_row(&sql, ["S"], |row| row.get::<_, String>(0)).unwrap(),
        "heap,parted,iot"
    );
}

#[test]
fn a_counter_restarts_only_when_it_is_behind() {
    let name = TableName { schema: Some("S".to_owned()), table: "T".to_owned() };
    let find = |user, kind: &str, behind: &str| {
        let row = [("column_name", "ID"), ("generation_type", kind), ("behind", behind)];
        let row = || Record(row.map(|(name, value)| (name.to_owned(), value.to_owned())).into());
        catalog::Restart::find(&super::syntax(19), user, &name, |_| Ok(vec![row()])).unwrap()
    };
    assert!(find("S", "BY DEFAULT", "0").is_none() && find("S", "ALWAYS", "1").is_none());
    let restart = find("S", "BY DEFAULT", "1").unwrap();
    assert!(restart.sql.contains("START WITH LIMIT VALUE") && restart.note.is_none());
    assert!(find("OTHER", "BY DEFAULT", "1").unwrap().note.unwrap().ends_with(&restart.sql));
}

/// With SQLite to run the queries, as the user `U`.
#[test]
fn redaction_and_triggers_are_ruled_out_only_by_the_catalog() {
    let name = TableName { schema: Some("S".to_owned()), table: "T".to_owned() };
    let granted = "INSERT INTO all_tab_privs VALUES ('S', 'T');";
    let trigger = |event, status| {
        format!("{granted} INSERT INTO all_triggers VALUES ('G', 'S', 'T', '{event}', '{status}')")
    };
    for (sql, facts, has_rows) in [
        (rights::MAY_REDACT, "", true),
        (rights::MAY_REDACT, "INSERT INTO v$option VALUES ('Data Redaction', 'TRUE')", true),
        (rights::MAY_REDACT, "INSERT INTO v$option VALUES ('Data Redaction', 'FALSE')", false),
        (rights::MAY_REDACT, "INSERT INTO session_privs VALUES ('EXEMPT REDACTION POLICY')", false),
        (rights::DELETE_TRIGGERS, "", true),
        (rights::DELETE_TRIGGERS, granted, false),
        (rights::DELETE_TRIGGERS, &trigger("INSERT OR DELETE", "ENABLED"), true),
        (rights::DELETE_TRIGGERS, &trigger("DELETE", "DISABLED"), false),
        (rights::DELETE_TRIGGERS, &trigger("UPDATE", "ENABLED"), false),
    ] {
        let db = rusqlite::Connection::open_in_memory().unwrap();
        db.execute_batch(&format!(
            "CREATE TABLE dual AS SELECT 'U' AS user; CREATE TABLE v$option (parameter, value);
             CREATE TABLE session_privs (privilege); CREATE TABLE all_tab_privs (table_schema, table_name);
             CREATE TABLE all_triggers (trigger_name, table_owner, table_name, triggering_event, status); {facts}"
        ))
        .unwrap();
        let found = db.prepare(&catalog::with_names(sql, &name)).unwrap().exists([]).unwrap();
        assert_eq!(found, has_rows, "{facts}: {sql}");
    }
}
