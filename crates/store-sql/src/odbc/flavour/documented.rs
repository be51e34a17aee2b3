//! The statements of Db2 and Snowflake, each against the page that its test names.

use rows::LogicalType as T;
use stores::{Error, ddl};

use super::db2::Db2Sql;
use super::snowflake::SnowflakeSql;
use super::tests::{column, table};
use super::*;
use crate::documented::strangers;

/// "SET CURRENT LOCK TIMEOUT statement", which takes -1 to 32767, and "SET CURRENT ISOLATION statement".
#[test]
fn db2_opens_a_transaction_within_the_range_of_its_registers() {
    for (purpose, seconds, timeout, isolation) in [
        (Purpose::Write, 0.0, "-1", "CS"),
        (Purpose::Read, 0.2, "1", "CS"),
        (Purpose::Snapshot, 86_400.0, "32767", "RR"),
    ] {
        assert_eq!(
            db2::opening(purpose, Duration::from_secs_f64(seconds)),
            [
                format!("SET CURRENT LOCK TIMEOUT {timeout}"),
                format!("SET CURRENT ISOLATION {isolation}")
            ]
        );
    }
}

/// "SAVEPOINT statement", whose clause on cursors is not optional, and "FORCE APPLICATION command using the
/// ADMIN_CMD procedure".
#[test]
fn db2_undoes_a_part_and_ends_a_session() {
    let savepoint = Db2Sql.savepoint().unwrap();
    assert_eq!(
        [savepoint.set, savepoint.undo],
        ["SAVEPOINT part ON ROLLBACK RETAIN CURSORS", "ROLLBACK TO SAVEPOINT part"]
    );
    assert_eq!(db2::force("41408"), "CALL SYSPROC.ADMIN_CMD('FORCE APPLICATION (41408)')");
}

/// "HASH scalar function" takes character, graphic and binary strings, and its algorithm 2 is SHA-256.
#[test]
fn db2_compares_strings_by_their_hashes() {
    for (logical, declared, equal) in [
        (T::TEXT, "CLOB(1G OCTETS)", "HASH(a, 2) = HASH(b, 2)"),
        (T::Binary, "BLOB(1G)", "HASH(a, 2) = HASH(b, 2)"),
        (T::TEXT, "XML", "1 = 0"),
        (T::Int32, "INTEGER", "a = b"),
    ] {
        let same = Db2Sql.same("a", "b", &column("c", logical, declared));
        assert_eq!(same, format!("(a IS NULL AND b IS NULL) OR ({equal})"));
    }
}

/// "SYSCAT.COLUMNS catalog view": a default is a constant, a special register or a cast function, and no expression.
#[test]
fn a_default_goes_from_db2_to_db2_as_the_catalog_has_it() {
    for (default, logical, declared) in [
        ("CURRENT SCHEMA", T::TEXT, "VARCHAR(128 OCTETS)"),
        (r#""SYSIBM"."BLOB"('')"#, T::Binary, "BLOB(1024)"),
    ] {
        let filling = db2::filling(default, &logical);
        let columns = vec![ColumnStructure { filling, ..column("c", logical, declared) }];
        let table = Structure { engine: "ibmdb2".to_owned(), columns, ..table() };
        let create = ddl::define(&table, &Db2Sql).create;
        assert!(create.ends_with(&format!("{declared} DEFAULT {default})")), "{create}");
    }
}

/// "SYSCAT.TABDEP catalog view".
#[test]
fn db2_lists_what_lies_beneath_a_view() {
    let views = [("SYSCAT.TABDEP", "tabschema tabname btype bschema bname")];
    assert_eq!(strangers(&Db2Sql.beneath(&table().name).unwrap().query, &views), [""; 0]);
}

/// The pages of these catalog views.
#[test]
fn db2_finds_triggers_masks_and_views() {
    let views = [
        ("SYSCAT.TRIGGERS", "trigname tabschema tabname trigevent"),
        ("SYSCAT.TABLES", "tabschema tabname control"),
        ("SYSCAT.VIEWS", "viewname text"),
    ];
    for sql in [
        Db2Sql.delete_triggers(&table().name).unwrap().listed.unwrap(),
        db2::masks(&table().name),
        Db2Sql.views(&|column| column.to_owned()).unwrap(),
    ] {
        assert_eq!(strangers(&sql, &views), [""; 0], "{sql}");
    }
}

/// "SYSCAT.COLIDENTATTRIBUTES catalog view", with SQLite to run the query.
#[test]
fn a_counter_of_db2_restarts_past_the_loaded_numbers_and_never_goes_back() {
    let db = rusqlite::Connection::open_in_memory().unwrap();
    db.execute_batch(
        r#"ATTACH ':memory:' AS syscat; ATTACH ':memory:' AS s; CREATE TABLE s."a""b" (id);
           CREATE TABLE syscat.colidentattributes AS
           SELECT 's' tabschema, 'a"b' tabname, 1 start, 1 increment, 20 cache, 101 nextcachefirstvalue"#,
    )
    .unwrap();
    let sql = db2::restart_point(&table().name, "id");
    for (highest, next) in [(50, None), (81, Some(101)), (101, Some(102)), (500, Some(501))] {
        db.execute(r#"INSERT INTO s."a""b" VALUES (?)"#, [highest]).unwrap();
        let mut query = db.prepare(&sql).unwrap();
        let found = query.query_map([], |row| row.get::<_, i64>(0)).unwrap().next();
        assert_eq!(found.map(Result::unwrap), next, "{highest}");
    }
}

/// "DESCRIBE TABLE": its output has a column `policy name`.
#[test]
fn snowflake_finds_a_masking_policy() {
    let mask = |name: &str, policy: &str| {
        let rows =
            vec![vec!["A".to_owned(), String::new()], vec!["B".to_owned(), policy.to_owned()]];
        snowflake::mask(&(vec!["name".to_owned(), name.to_owned()], rows))
    };
    assert_eq!(mask("policy name", "D.S.P").unwrap(), "policy D.S.P masks its values");
    assert_eq!(mask("policy name", ""), None);
    assert!(mask("comment", "").unwrap().contains("does not tell"));
}

/// "COLUMNS view" of the Information Schema.
#[test]
fn snowflake_describes_columns_by_documented_names() {
    let views = [(
        "INFORMATION_SCHEMA.COLUMNS",
        "table_schema table_name column_name ordinal_position column_default is_nullable data_type is_identity",
    )];
    assert_eq!(strangers(&snowflake::columns(&table().name), &views), [""; 0]);
}

/// "DESCRIBE TABLE": its `type` is the whole declaration.
#[test]
fn snowflake_takes_a_type_with_its_collation_or_fails() {
    let (mut table, declared) = (table(), "VARCHAR(9) COLLATE 'en-ci'");
    let answer = |column: &str| {
        (
            ["name", "type"].map(String::from).into(),
            vec![[column, declared].map(String::from).into()],
        )
    };
    assert!(snowflake::declare(&mut table, &answer("other")).is_err());
    snowflake::declare(&mut table, &answer("id")).unwrap();
    assert_eq!(table.columns[0].declared, declared);
}

/// "EQUAL_NULL" follows its arguments' collations. "Collation support": `utf8` compares code points, and a column
/// that names no collation takes the default of its table, schema, database or account.
#[test]
fn snowflake_compares_text_by_no_collation_but_the_tables_own() {
    let same = |declared| SnowflakeSql.same("a", "b", &column("c", T::TEXT, declared));
    assert_eq!(
        same("VARCHAR(9) COLLATE 'en-ci'"),
        "EQUAL_NULL(COLLATE(a, 'utf8'), COLLATE(b, 'utf8'))"
    );
    assert_eq!(same("VARIANT"), "EQUAL_NULL(a, b)");
    let stage = SnowflakeSql.stage(&table(), &table().columns, &[]);
    assert!(stage.create[0].ends_with(" DEFAULT_DDL_COLLATION = ''"));
}

/// "ALTER SESSION". Its list is partial, and lacks the last two.
#[test]
fn snowflake_sets_only_parameters_of_a_session() {
    let known = "AUTOCOMMIT DATE_INPUT_FORMAT ROWS_PER_RESULTSET TIME_INPUT_FORMAT TIMESTAMP_INPUT_FORMAT TIMEZONE \
                 QUOTED_IDENTIFIERS_IGNORE_CASE ODBC_USE_CUSTOM_SQL_DATA_TYPES";
    for setting in snowflake::SETTINGS.strip_prefix("ALTER SESSION SET ").unwrap().split(", ") {
        let (name, _) = setting.split_once(" = ").unwrap();
        assert!(known.split(' ').any(|known| known == name), "{name}");
    }
}

/// "Transactions", under "Read consistency across sessions". `SHOW PARAMETERS` gives a key, its value and its default.
#[test]
fn snowflake_takes_turns_only_where_a_session_sees_the_commits_of_others() {
    let mode =
        |value| Ok(vec![["READ_CONSISTENCY_MODE", value, "SESSION"].map(String::from).into()]);
    let refusal = |answer| snowflake::check_consistency(Some(&answer)).map_err(|e| e.to_string());
    assert_eq!(refusal(mode("GLOBAL")), Ok(()));
    for answer in [mode("SESSION"), Ok(Vec::new())] {
        assert!(refusal(answer).unwrap_err().contains("SET READ_CONSISTENCY_MODE = 'GLOBAL'"));
    }
    let denied: Error = ErrorKind::QueryFailed.because("denied");
    assert!(refusal(Err(denied)).unwrap_err().contains("READ_CONSISTENCY_MODE: denied"));
}

/// "Understanding row access policies", under "Query profile". A step's operation comes right before its objects.
#[test]
fn snowflake_finds_a_row_access_policy_in_the_plan_of_a_query() {
    let filter = |operation, objects| {
        let result = ["1", "0", "", "Result", "", "", "T.\"RowAccessPolicy\""];
        let plan = [result, ["1", "1", "0", operation, objects, "", ""]];
        snowflake::row_filter(&plan.map(|step| step.map(String::from).into()).into())
    };
    let found = filter("DynamicSecureView", "\"T (+ RowAccessPolicy)\"");
    assert_eq!(found.unwrap(), "a row access policy filters its rows");
    assert_eq!(filter("TableScan", "DB.PUBLIC.\"RowAccessPolicy\""), None);
}
