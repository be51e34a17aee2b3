//! What `SubsetExtract` meets on MySQL, MariaDB and SQLite, and keys of every type.

use super::extract::{CUSTOMER_1, company, extract, from, subset, with};
use crate::migrate::engines::{Engine, Stores};
use crate::support::{Sandbox, json};

/// For each type, a parent with two keys that are nearly the same, and a child of each without a key of its own.
/// The first of each must come, downward and upward.
fn follow_keys(engine: Engine, first: &str, options: &str, keys: &[(&str, &str, &str)]) {
    let mut script = first.to_owned();
    for (index, (kind, one, other)) in keys.iter().enumerate() {
        script += &format!(
            "CREATE TABLE p{index:02} (n int, k {kind} PRIMARY KEY){options};
             CREATE TABLE c{index:02} (n int, k {kind}, FOREIGN KEY (k) REFERENCES p{index:02} (k));
             CREATE INDEX i{index} ON c{index:02} (k);
             INSERT INTO p{index:02} VALUES (1, {one}), (2, {other});
             INSERT INTO c{index:02} SELECT * FROM p{index:02};"
        );
    }
    let stores = Stores::with_source(engine, &script);
    let tables = |side| (0..keys.len()).map(move |index| format!("{side}{index:02}"));
    let expected = Vec::from_iter(tables('c').chain(tables('p')).map(|table| table + " 1"));
    for side in ['p', 'c'] {
        let branches = tables(side).map(|table| json!({"TableName": table, "Filter": "n = 1"}));
        let found = subset(&stores.sandbox, json!({"Branches": Vec::from_iter(branches)}));
        assert_eq!(found, expected.join(" "), "{engine:?} from {side}");
    }
}

#[test]
fn postgresql_keys_of_every_type() {
    let first = "CREATE TYPE mood AS ENUM ('a', 'b'); CREATE TYPE pair AS (a int, b text);
                 CREATE DOMAIN code AS text;";
    let keys = [
        ("bigint", "9007199254740993", "9007199254740992"),
        ("numeric", "'NaN'", "1.0"),
        ("real", "1.1", "1.1000001"),
        ("char(3)", "'a'", "' a'"),
        ("varchar(9)", "'a''\\'", "'A''\\'"),
        ("bytea", "'\\x00'", "'\\x0000'"),
        ("uuid", "md5('a')::uuid", "md5('b')::uuid"),
        ("timestamptz", "'infinity'", "'2020-01-01 00:00:00.000001+00'"),
        ("interval", "'1 day'", "'25 hours'"),
        ("money", "1.01", "1.02"),
        ("inet", "'10.0.0.1/8'", "'10.0.0.1'"),
        ("jsonb", "'[1]'", "'[2]'"),
        ("int[]", "'{1,NULL}'", "'{1}'"),
        ("int4range", "'[1,2)'", "'empty'"),
        ("mood", "'a'", "'b'"),
        ("pair", "'(1,)'", "'(1,a)'"),
        ("code", "''", "' '"),
    ];
    follow_keys(Engine::Postgres, first, "", &keys);
}

#[test]
fn mysql_keys_of_every_type() {
    let keys = [
        ("bigint unsigned", "18446744073709551615", "18446744073709551614"),
        ("bigint", "-9007199254740993", "-9007199254740992"),
        ("decimal(40,20)", "1.00000000000000000001", "1"),
        ("float", "1.1", "1.1000001"),
        ("double", "0.1e0 + 0.2e0", "0.3"),
        ("char(3) CHARACTER SET latin1", "'é'", "'x'"),
        ("varchar(9) COLLATE utf8mb4_bin", "'#''\\\\😀'", "'#''\\\\😁'"),
        ("varchar(9) CHARACTER SET utf16", "''", "'a'"),
        ("varbinary(9)", "X'00'", "X'0000'"),
        ("bit(9)", "257", "1"),
        ("enum('2', '1')", "'2'", "'1'"),
        ("set('a', 'b')", "'a,b'", "'a'"),
        ("year", "0", "2000"),
        ("date", "'2020-01-01'", "'2020-01-02'"),
        ("time(6)", "'01:00:00.000001'", "'01:00:00'"),
        ("timestamp(6)", "'2020-01-01 00:00:00.000001'", "'2020-01-01 00:00:00'"),
    ];
    for engine in [Engine::MariaDb, Engine::MySql] {
        follow_keys(engine, "", "", &keys);
    }
    let own = [
        (
            "uuid",
            "'00000000-0000-1000-8000-000000000001'",
            "'00000000-0000-1000-8000-000000000002'",
        ),
        ("inet6", "'::1'", "'::2'"),
    ];
    follow_keys(Engine::MariaDb, "", "", &own);
}

#[test]
fn sqlite_keys_of_every_type() {
    let keys = [
        ("integer", "9007199254740993", "9007199254740992"),
        ("real", "0.1 + 0.2", "0.3"),
        ("text", "'a''' || char(0) || 'b'", "'a'''"),
        ("blob", "X'00'", "X''"),
        ("datetime", "'2020-01-01T00:00'", "'2020-01-01 00:00:00'"),
        ("", "1", "'1'"),
    ];
    for options in ["", " WITHOUT ROWID"] {
        follow_keys(Engine::Sqlite, "", options, &keys);
    }
}

#[test]
fn sqlite_keys_follow_the_parents_affinity_and_may_lead_nowhere() {
    let stores = Stores::with_source(
        Engine::Sqlite,
        "CREATE TABLE p (n int, k text PRIMARY KEY, rowid int);
         CREATE TABLE gone (id integer PRIMARY KEY);
         CREATE TABLE c (n int, k REFERENCES P, lost int REFERENCES gone);
         INSERT INTO p VALUES (1, '7', 0), (2, '07', 0); INSERT INTO c VALUES (1, 7, NULL); DROP TABLE gone;",
    );
    assert_eq!(subset(&stores.sandbox, from("c", "n = 1", "All")), "c 1 p 1");
    let notes = extract(&stores.sandbox, from("p", "n = 1", "All")).output()["notes"].to_string();
    assert!(notes.contains("refers to gone, which does not exist"), "{notes}");
}

#[test]
fn mysql_tables_that_a_user_cannot_see_are_not_missed_in_silence() {
    for engine in [Engine::MariaDb, Engine::MySql] {
        let stores = company(engine);
        let (db, mut sandbox) = (&stores.mysql[0], Sandbox::create());
        let user = db.user("SELECT ON customer");
        let grant = |on: &str| db.sql(&format!("GRANT SELECT ON {on} TO {}", user.user));
        sandbox.store(
            "source",
            "mysql",
            &[("Config__ConnectionString", &user.connection_string())],
        );
        let customer = |mode| from("customer", "id = 1", mode);

        let failure = extract(&sandbox, customer("Referenced")).failure();
        failure.assert("dFakto.SQL.QueryFailed", &["emp", "may not read", "as a parent of"]);
        for table in ["emp", "dept", "orders"] {
            grant(table);
        }
        assert_eq!(subset(&sandbox, customer("Referenced")), "customer 1 dept 1,2 emp 1,2,3,4");
        let failure = extract(&sandbox, customer("AllLimited")).failure();
        failure.assert("dFakto.SQL.QueryFailed", &["cannot see", "VisibleTablesOnly"]);
        let visible = with(customer("AllLimited"), "VisibleTablesOnly", json!(true));
        assert_eq!(subset(&sandbox, visible), "customer 1 dept 1,2 emp 1,2,3,4 orders 1,2");

        grant(&format!("{}.*", user.name));
        assert_eq!(subset(&sandbox, customer("AllLimited")), CUSTOMER_1);
        let refreshed = with(customer("AllLimited"), "RefreshStatistics", json!(true));
        let notes = extract(&sandbox, refreshed).output()["notes"].to_string();
        assert!(
            notes.contains("not refreshed") && notes.contains("only in the schemas"),
            "{notes}"
        );
    }
}

#[test]
fn mysql_keys_lead_into_other_databases() {
    for engine in [Engine::MariaDb, Engine::MySql] {
        let mut stores = company(engine);
        stores.add("other", engine);
        stores.mysql[1].sql(&format!(
            "CREATE TABLE review (id int, product int, FOREIGN KEY (product) REFERENCES {}.product (id));
             INSERT INTO review VALUES (1, 5), (2, 4)",
            stores.mysql[0].address.name
        ));
        let found = subset(&stores.sandbox, from("product", "id = 5", "AllLimited"));
        assert_eq!(found, "product 5 review 1", "{engine:?}");
        // The child's database must go first.
        stores.mysql.reverse();
    }
}
