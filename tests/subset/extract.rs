//! `SubsetExtract` on every engine.

use std::collections::BTreeMap;
use std::fs;

use crate::migrate::engines::{ENGINES, Engine, Stores};
use crate::support::{Outcome, Sandbox, Value, json, sample_data};

/// Extracts from the store `source` into the folder `subset`.
pub(super) fn extract(sandbox: &Sandbox, more: Value) -> Outcome {
    sandbox.call("SubsetExtract", &input(more))
}

pub(super) fn input(more: Value) -> Value {
    let mut input =
        json!({"ConnectionName": "source", "Archive": {"FileToken": "file://files/subset"}});
    input.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    input
}

pub(super) fn from(table: &str, filter: &str, mode: &str) -> Value {
    json!({"Branches": [{"TableName": table, "Filter": filter}], "Mode": mode})
}

pub(super) fn with(mut input: Value, key: &str, value: Value) -> Value {
    input[key] = value;
    input
}

/// Each archived table's entry and lines, read without the product's help.
pub(super) fn archived(sandbox: &Sandbox) -> Vec<(Value, Vec<String>)> {
    let read = |path: &str| fs::read(sandbox.path(&format!("files/subset/{path}"))).unwrap();
    let parse =
        |path: &str| serde_json::from_slice::<Value>(&read(path)).unwrap()["archive"].take();
    let run = parse("_subset.json")["run"].as_str().unwrap().to_owned();
    let contents = parse(&format!("{run}/tables.json"));
    let table = |entry: &Value| {
        let stored = read(&format!("{run}/{}", entry["stored"]["path"].as_str().unwrap()));
        let text = String::from_utf8(zstd::decode_all(&stored[..]).unwrap()).unwrap();
        (entry["structure"].clone(), text.lines().skip(1).map(str::to_owned).collect())
    };
    contents["tables"].as_array().unwrap().iter().map(table).collect()
}

/// The numbers in the first column of each table that has rows. Checks the output's counts against them.
#[track_caller]
pub(super) fn numbers(sandbox: &Sandbox, more: Value) -> BTreeMap<String, Vec<usize>> {
    let (output, mut tables) = (extract(sandbox, more).output(), BTreeMap::new());
    for (structure, lines) in archived(sandbox) {
        let table = structure["name"]["table"].as_str().unwrap();
        let schema = structure["name"]["schema"].as_str().map(|schema| format!("{schema}."));
        assert_eq!(output["tables"][schema.unwrap_or_default() + table], lines.len(), "{table}");
        let first = |line: &String| line.split(',').next().unwrap().parse().unwrap();
        let mut numbers: Vec<_> = lines.iter().map(first).collect();
        numbers.sort();
        tables.extend((!numbers.is_empty()).then(|| (table.to_owned(), numbers)));
    }
    assert_eq!(output["rows"], tables.values().map(Vec::len).sum::<usize>());
    tables
}

/// The same as text, such as `dept 1,2 emp 4`.
#[track_caller]
pub(super) fn subset(sandbox: &Sandbox, more: Value) -> String {
    let table = |(table, numbers): (String, Vec<usize>)| {
        format!("{table} {}", Vec::from_iter(numbers.iter().map(usize::to_string)).join(","))
    };
    Vec::from_iter(numbers(sandbox, more).into_iter().map(table)).join(" ")
}

/// A company with a self-reference and a cycle.
pub(super) fn company(engine: Engine) -> Stores {
    let head = "CONSTRAINT headed FOREIGN KEY (head_id) REFERENCES emp (id)";
    let (first, later) = match engine {
        Engine::Sqlite => (format!(", {head}"), String::new()),
        _ => (String::new(), format!("ALTER TABLE dept ADD {head};")),
    };
    let script = format!(
        "CREATE TABLE dept (id int PRIMARY KEY, head_id int{first});
         CREATE TABLE emp (id int PRIMARY KEY, dept_id int, boss_id int,
             FOREIGN KEY (dept_id) REFERENCES dept (id), FOREIGN KEY (boss_id) REFERENCES emp (id));
         {later}
         CREATE TABLE customer (id int PRIMARY KEY, rep_id int, FOREIGN KEY (rep_id) REFERENCES emp (id));
         CREATE TABLE orders (id int PRIMARY KEY, customer_id int,
             FOREIGN KEY (customer_id) REFERENCES customer (id));
         CREATE TABLE product (id int PRIMARY KEY);
         CREATE TABLE line (id int PRIMARY KEY, order_id int, product_id int,
             FOREIGN KEY (order_id) REFERENCES orders (id), FOREIGN KEY (product_id) REFERENCES product (id));
         CREATE INDEX line_order ON line (order_id);
         INSERT INTO dept (id) VALUES (1), (2), (3), (4);
         INSERT INTO emp VALUES (1,1,NULL), (2,1,1), (3,2,1), (4,2,3), (5,2,4), (6,3,NULL), (7,1,2);
         UPDATE dept SET head_id = id * 2 WHERE id < 4;
         INSERT INTO customer VALUES (1,3), (2,5), (3,NULL), (4,6), (5,7);
         INSERT INTO orders VALUES (1,1), (2,1), (3,2), (4,3), (5,4);
         INSERT INTO product VALUES (1), (2), (3), (4), (5);
         INSERT INTO line VALUES (1,1,1), (2,1,2), (3,2,1), (4,3,3), (5,4,2), (6,5,4);"
    );
    Stores::with_source(engine, &script)
}

pub(super) const CUSTOMER_1: &str =
    "customer 1 dept 1,2 emp 1,2,3,4 line 1,2,3 orders 1,2 product 1,2";

#[test]
fn every_mode_gives_its_rows() {
    const ALL: &str =
        "customer 1,2,3,5 dept 1,2 emp 1,2,3,4,5,7 line 1,2,3,4,5 orders 1,2,3,4 product 1,2,3";
    let not_by_head = json!([{"TableName": "dept", "Columns": ["HEAD_ID"]}]);
    let cases = [
        (from("customer", "id = 1", "Referenced"), "customer 1 dept 1,2 emp 1,2,3,4"),
        (from("customer", "id = 1", "AllLimited"), CUSTOMER_1),
        (from("customer", "id = 1", "All"), ALL),
        (from("emp", "id = 4", "All"), ALL),
        (from("emp", "id = 4", "Referenced"), "dept 1,2 emp 1,2,3,4"),
        // Employee 3 is met as a parent first, and only later as a child.
        (
            from("emp", "id = 4", "AllLimited"),
            "customer 1,2 dept 1,2 emp 1,2,3,4,5 line 1,2,3,4 orders 1,2,3 product 1,2,3",
        ),
        (
            with(from("emp", "id = 4", "AllLimited"), "Exclude", not_by_head),
            "customer 2 dept 1,2 emp 1,2,3,4,5 line 4 orders 3 product 3",
        ),
    ];
    for engine in ENGINES {
        let stores = company(engine);
        for (input, expected) in &cases {
            assert_eq!(subset(&stores.sandbox, input.clone()), *expected, "{engine:?} {input}");
        }
    }
}

#[test]
fn branches_take_parameters_and_give_their_union() {
    for engine in ENGINES {
        let stores = company(engine);
        let params = json!([{"Name": "id", "Value": 4}, {"Name": "text", "Value": "'); --"}]);
        let branches = json!([
            {"TableName": "ORDERS", "Filter": "WHERE orders.id = @id AND @text <> '' -- one", "Params": params},
            {"TableName": "orders", "Filter": "id IN (SELECT order_id FROM line WHERE id = 5);"},
            {"TableName": "product"},
        ]);
        let found = subset(&stores.sandbox, json!({"Branches": branches, "Mode": "referenced"}));
        assert_eq!(found, "customer 3 orders 4 product 1,2,3,4,5", "{engine:?}");

        let refused = |filter| extract(&stores.sandbox, from("line", filter, "All")).failure();
        refused("id = @unset").assert("Transload.InvalidInput", &["Branches[0]", "@unset"]);
        refused("1 = 1); DELETE FROM line WHERE (1 = 1")
            .assert("Transload.InvalidInput", &["one condition"]);
        refused("nonsense = 1").assert("dFakto.SQL.QueryFailed", &["Branches[0]", "nonsense"]);
        assert_eq!(archived(&stores.sandbox).len(), 5, "the earlier archive stays");
        assert_eq!(subset(&stores.sandbox, from("line", "id < 0", "All")), "");
    }
}

#[test]
fn pruning_cuts_only_downward_steps() {
    const STAFF: &str = "dept 1,2 emp 1,2,3,4";
    let customer = |mode, key, value| with(from("customer", "id = 1", mode), key, value);
    let switch = |table, follow| json!([{"TableName": table, "Follow": follow}]);
    let filter = |table, level: Option<u32>| {
        let params = json!([{"Name": "id", "Value": 2}]);
        json!([{"TableName": table, "Level": level, "Filter": "id = @id", "Params": params}])
    };
    let orders_only = format!("customer 1 {STAFF} orders 1,2");
    let cases = [
        (customer("AllLimited", "Exclude", json!([{"TableName": "line"}])), orders_only.clone()),
        (customer("AllLimited", "Exclude", json!([{"TableName": "emp"}])), CUSTOMER_1.to_owned()),
        (customer("AllLimited", "Children", switch("orders", false)), orders_only.clone()),
        (customer("Referenced", "Children", switch("customer", true)), orders_only.clone()),
        (customer("AllLimited", "MaxLevel", json!(1)), orders_only),
        (
            customer("AllLimited", "Children", switch("product", true)),
            format!("customer 1,3 {STAFF} line 1,2,3,5 orders 1,2,4 product 1,2"),
        ),
        (
            customer("AllLimited", "LevelFilters", filter("orders", Some(1))),
            format!("customer 1 {STAFF} line 3 orders 2 product 1"),
        ),
        (customer("AllLimited", "LevelFilters", filter("orders", Some(2))), CUSTOMER_1.to_owned()),
        (customer("AllLimited", "LevelFilters", filter("product", None)), CUSTOMER_1.to_owned()),
    ];
    for engine in [Engine::Postgres, Engine::Sqlite] {
        let stores = company(engine);
        for (input, expected) in &cases {
            assert_eq!(subset(&stores.sandbox, input.clone()), *expected, "{engine:?} {input}");
        }
    }
}

#[test]
fn an_estimate_tells_counts_and_ways_and_stores_nothing() {
    for engine in ENGINES {
        let stores = company(engine);
        let estimate = with(from("customer", "id = 1", "AllLimited"), "Estimate", json!(true));
        let refreshed = with(estimate.clone(), "RefreshStatistics", json!(true));
        let output = extract(&stores.sandbox, with(refreshed, "MaxRows", json!(14))).output();
        assert_eq!((&output["rows"], &output["notes"]), (&json!(14), &json!([])), "{engine:?}");
        let gain = |gain: &Value| {
            let bare = |key| gain[key].as_str().unwrap_or("-").rsplit('.').next().unwrap();
            let (level, rows) = (&gain["level"], &gain["rows"]);
            format!("{level} {} {rows} {} {}", bare("table"), bare("role"), bare("from"))
        };
        assert_eq!(
            Vec::from_iter(output["levels"].as_array().unwrap().iter().map(gain))[..4],
            [
                "0 customer 1 Entry -",
                "1 orders 2 Child customer",
                "1 emp 1 Parent customer",
                "2 line 3 Child orders"
            ]
        );
        assert!(output["levels"][1]["relation"].as_str().unwrap().starts_with("orders_"));
        assert!(!stores.sandbox.path("files/subset").exists());
        let analyzed = match engine {
            Engine::Postgres => Some("pg_stats WHERE tablename = 'line'"),
            Engine::Sqlite => Some("sqlite_stat1 WHERE tbl = 'line'"),
            Engine::MariaDb | Engine::MySql => None,
        };
        if let Some(rows) = analyzed {
            assert_ne!(stores.scalar("source", &format!("SELECT count(*) FROM {rows}")), 0);
        }

        let failure = extract(&stores.sandbox, with(estimate, "MaxRows", json!(4))).failure();
        failure.assert("Transload.InvalidInput", &["more than 4 rows", "level 2", "as a child of"]);
    }
}

#[test]
fn wrong_input_names_its_place() {
    let stores = company(Engine::Postgres);
    stores.postgres[0].sql("CREATE VIEW shown AS TABLE line");
    let relation = |columns: Value| json!([{"TableName": "line", "Columns": columns, "ParentTableName": "emp"}]);
    for (key, value, words) in [
        ("Branches", json!([]), "at least one"),
        ("Branches", json!([{"TableName": "lines"}]), "Branches[0]: table lines does not exist"),
        ("Branches", json!([{"TableName": "shown"}]), "takes only tables"),
        ("Branches", json!([{"TableName": "line", "Filter": " "}]), "Filter is empty"),
        ("Archive", Value::Null, "give an Archive"),
        ("Exclude", json!([{"TableName": "dept", "Relation": "x"}]), "headed (head_id)"),
        ("Children", json!([{"TableName": "x", "Follow": true}]), "Children[0]"),
        ("Relations", relation(json!(["x"])), "Relations[0]: Columns: x is not"),
        ("Relations", relation(json!(["id", "order_id"])), "as many as the parent's (id)"),
        ("MaxRows", json!(0), "MaxRows must be"),
    ] {
        let input = with(from("emp", "id = 4", "All"), key, value);
        let cause = extract(&stores.sandbox, input).failure().cause;
        assert!(cause.contains(words), "{cause}");
    }
}

#[test]
fn declared_relations_keep_duplicates_and_orphans_and_compare_as_the_parent_does() {
    for engine in ENGINES {
        let (first, blind, exact) = match engine {
            Engine::Postgres => (
                "CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false);",
                "blind",
                "\"C\"",
            ),
            Engine::Sqlite => ("", "NOCASE", "BINARY"),
            _ => ("", "latin1_swedish_ci", "utf8mb4_bin"),
        };
        let script = format!(
            "{first}
             CREATE TABLE land (n int, code varchar(9) COLLATE {blind} NOT NULL UNIQUE);
             CREATE TABLE town (n int, land varchar(9) COLLATE {blind}, FOREIGN KEY (land) REFERENCES land (code));
             CREATE TABLE visit (n int, land varchar(9) COLLATE {exact});
             INSERT INTO land VALUES (1, 'be'), (2, 'fr');
             INSERT INTO town VALUES (1, 'BE'), (1, 'BE'), (2, 'be'), (3, 'fr'), (4, NULL);
             INSERT INTO visit VALUES (1, 'Be'), (1, 'Be'), (2, 'FR'), (3, 'xx'), (4, NULL);"
        );
        let stores = Stores::with_source(engine, &script);
        let relations = json!([{"Name": "went", "TableName": "visit", "Columns": ["Land"],
                                "ParentTableName": "land", "ParentColumns": ["code"]}]);
        let declared = |input| with(input, "Relations", relations.clone());
        let found = subset(&stores.sandbox, declared(from("town", "n = 2", "All")));
        assert_eq!(found, "land 1 town 1,1,2 visit 1,1", "{engine:?}");
        let visits = declared(from("visit", "n > 1", "Referenced"));
        assert_eq!(subset(&stores.sandbox, visits.clone()), "land 2 visit 2,3,4", "{engine:?}");
        let key = &archived(&stores.sandbox)[0].0["foreign_keys"][0];
        assert_eq!((&key["name"], &key["is_virtual"]), (&json!("went"), &json!(true)));
        let notes = extract(&stores.sandbox, visits).output()["notes"].to_string();
        assert!(notes.contains("no parent in the source for 1 of the rows"), "{notes}");
    }
}

#[test]
fn more_rows_than_one_statement_takes_arrive_once() {
    for engine in ENGINES {
        let keyed = if engine == Engine::Sqlite { " WITHOUT ROWID" } else { "" };
        let script = format!(
            "CREATE TABLE d (n int); INSERT INTO d VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9), (10);
             CREATE TABLE a (n int PRIMARY KEY);
             CREATE TABLE b (n int, tag varchar(9), PRIMARY KEY (n, tag), FOREIGN KEY (n) REFERENCES a (n)){keyed};
             CREATE TABLE c (n int, tag varchar(9), FOREIGN KEY (n, tag) REFERENCES b (n, tag));
             CREATE INDEX c_b ON c (n, tag);
             INSERT INTO a SELECT w.n + 11 * x.n + 121 * y.n + 1331 * z.n FROM d w, d x, d y, d z;
             INSERT INTO b SELECT n, 'é' FROM a WHERE n % 10 = 0;
             INSERT INTO c SELECT * FROM b;"
        );
        let stores = Stores::with_source(engine, &script);
        let found = numbers(&stores.sandbox, from("a", "n < 12000", "AllLimited"));
        let tens = Vec::from_iter((0..12_000).step_by(10));
        assert!(found["a"] == Vec::from_iter(0..12_000), "{engine:?}");
        assert!(found["b"] == tens && found["c"] == tens, "{engine:?}");
    }
}

#[test]
fn a_long_ring_with_two_self_references_is_followed_to_its_end() {
    let stores = Stores::with_source(
        Engine::Postgres,
        "CREATE TABLE n (id int PRIMARY KEY, up int REFERENCES n, top int REFERENCES n);
         INSERT INTO n SELECT id, (id + 1) % 300, 0 FROM generate_series(0, 299) id;
         INSERT INTO n VALUES (999, NULL, NULL);",
    );
    let found = numbers(&stores.sandbox, from("n", "id = 2", "Referenced"));
    assert_eq!(found["n"], Vec::from_iter(0..300));
}

#[test]
fn chinook_gives_the_known_counts() {
    let Some(folder) = sample_data("chinook") else { return };
    for (engine, file, start, id) in [
        (Engine::Postgres, "Chinook_PostgreSql.sql", r"\c chinook;", "customer_id"),
        (Engine::MariaDb, "Chinook_MySql.sql", "USE `Chinook`;", "CustomerId"),
        (Engine::MySql, "Chinook_MySql.sql", "USE `Chinook`;", "CustomerId"),
        (Engine::Sqlite, "Chinook_Sqlite.sql", "*/", "CustomerId"),
    ] {
        let script = fs::read_to_string(folder.join(file)).unwrap();
        let stores = Stores::with_source(engine, script.split_once(start).unwrap().1);
        for (mode, rows) in [("Referenced", 4), ("AllLimited", 135), ("All", 15_532)] {
            let output = extract(&stores.sandbox, from("customer", &format!("{id} = 1"), mode));
            assert_eq!(output.output()["rows"], rows, "{engine:?} {mode}");
            let stored = archived(&stores.sandbox).into_iter().map(|(_, lines)| lines.len());
            assert_eq!(stored.sum::<usize>(), rows, "{engine:?} {mode}");
        }
    }
}
