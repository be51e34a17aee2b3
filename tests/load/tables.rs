//! Destinations that are more than a plain table, and roles with few rights.

use crate::support::*;

fn load(pair: &Pair, query: &str, mut destination: Value) -> Outcome {
    destination.as_object_mut().unwrap().entry("TableName").or_insert("t".into());
    pair.load(json!({"Query": {"Query": query}}), destination)
}

fn replace(pair: &Pair, query: &str) -> Outcome {
    load(pair, query, json!({"TruncateFirst": true}))
}

/// Adds the store `limited`, whose role has these rights on the target.
fn limit(pair: &mut Pair, rights: &str) -> Db {
    let role = pair.target.create_role();
    pair.target.sql(&format!("GRANT {rights} TO {}", role.address.user));
    pair.sandbox.database("limited", &role);
    role
}

#[test]
fn identities_keep_their_values_and_generated_columns_are_computed() {
    Pair::each_way(|pair| {
        pair.both(
            "CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY, g int GENERATED ALWAYS AS (id * 2) STORED);
             CREATE TABLE bare (g int GENERATED ALWAYS AS (1) STORED)",
        );
        pair.source.sql("INSERT INTO t (id) OVERRIDING SYSTEM VALUE VALUES (50); INSERT INTO bare DEFAULT VALUES");
        pair.replace("t").output();
        pair.replace("bare").output();
        assert_eq!(
            pair.target.sql("INSERT INTO t DEFAULT VALUES; TABLE t; TABLE bare"),
            "50|100\n51|102\n1"
        );
    });
}

#[test]
fn sequences_move_past_the_loaded_values_and_never_back() {
    Pair::each_way(|pair| {
        pair.both(
            r#"CREATE SEQUENCE "Down" INCREMENT -1; CREATE SEQUENCE ahead START 900;
               CREATE TABLE "Order" ("Id" serial PRIMARY KEY, "select" int DEFAULT nextval('"Down"'), "a""b" int DEFAULT nextval('ahead'))"#,
        );
        pair.source.sql(r#"INSERT INTO "Order" VALUES (41, -7, 2)"#);
        pair.replace("Order").output();
        assert_eq!(
            pair.target.sql(r#"INSERT INTO "Order" DEFAULT VALUES; TABLE "Order""#),
            "41|-7|2\n42|-8|900"
        );
    });
}

#[test]
fn a_partitioned_table_is_replaced() {
    Pair::each_way(|pair| {
        pair.target.sql(
            "CREATE TABLE t (k int) PARTITION BY LIST (k); CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1);
             CREATE TABLE t0 PARTITION OF t DEFAULT; INSERT INTO t VALUES (1), (9)",
        );
        replace(&pair, "VALUES (1), (2)").output();
        assert_eq!(pair.target.sql("TABLE t1; TABLE t0"), "1\n2");
    });
}

#[test]
fn a_role_needs_no_more_rights_than_its_load() {
    Pair::each_way(|mut pair| {
        pair.target.sql("CREATE TABLE t (id serial, v int); INSERT INTO t VALUES (1, 9)");
        let role = limit(&mut pair, "INSERT (id, v) ON t");
        let output = load(&pair, "SELECT 5, 1", json!({"ConnectionName": "limited"})).output();
        assert!(output["notes"][0].as_str().unwrap().contains("t_id_seq was not moved"));
        let replace = || {
            load(&pair, "SELECT 6, 2", json!({"ConnectionName": "limited", "TruncateFirst": true}))
        };
        replace().failure().assert("dFakto.SQL.QueryFailed", &["permission denied"]);
        assert_eq!(pair.target.sql("SELECT v FROM t"), "9\n1");
        pair.target.sql(&format!("GRANT DELETE ON t TO {}", role.address.user));
        replace().output();
        assert_eq!(pair.target.sql("SELECT v FROM t"), "2");
    });
}

#[test]
fn triggers_and_defaults_run_in_the_destinations_own_time_zone() {
    Pair::each_way(|pair| {
        pair.target.sql(
            "CREATE TABLE t (v int, zone text DEFAULT current_setting('TimeZone'));
             CREATE FUNCTION odd() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                 RAISE NOTICE '%', repeat('chatty', 100); RETURN CASE WHEN NEW.v % 2 = 1 THEN NEW END; END $$;
             CREATE TRIGGER odd BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION odd()",
        );
        let output = replace(&pair, "SELECT generate_series(1, 60000) v").output();
        assert!(output["notes"][0].as_str().unwrap().contains("30000 rows"));
        assert_eq!(pair.target.sql("SELECT count(*) FROM t WHERE zone <> 'UTC'"), "30000");
    });
}

#[test]
fn a_view_takes_rows_as_it_does_from_insert() {
    Pair::each_way(|pair| {
        pair.target.sql(
            "CREATE TABLE base (v int); INSERT INTO base VALUES (-9), (9);
             CREATE VIEW t AS SELECT v FROM base WHERE v > 0 WITH CHECK OPTION",
        );
        replace(&pair, "SELECT -1").failure().assert("Transload.BadData", &["check option"]);
        replace(&pair, "SELECT 1").output();
        assert_eq!(pair.target.sql("TABLE base ORDER BY 1"), "-9\n1");
    });
}

#[test]
fn a_table_that_others_refer_to_is_replaced_if_their_keys_come_back() {
    Pair::each_way(|pair| {
        pair.target.sql(
            "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'old'), (2, 'old');
             CREATE TABLE child (id int REFERENCES t); INSERT INTO child VALUES (1)",
        );
        assert!(replace(&pair, "SELECT 2, 'new'").failure().cause.contains("child"));
        replace(&pair, "SELECT 1, 'new'").output();
        assert_eq!(pair.target.sql("TABLE t; TABLE child"), "1|new\n1");
        load(&pair, "SELECT 7", json!({"TableName": "child"}))
            .failure()
            .assert("Transload.BadData", &["(id)=(7)"]);
    });
}

#[test]
fn a_replace_never_changes_another_table() {
    Pair::each_way(|pair| {
        pair.target.sql("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1); CREATE VIEW over AS TABLE t");
        let children = [
            "(id int REFERENCES t ON DELETE CASCADE)",
            "(id int REFERENCES t ON DELETE SET NULL)",
            "() INHERITS (t)",
        ];
        for child in children {
            pair.target.sql(&format!("CREATE TABLE child {child}; INSERT INTO child VALUES (1)"));
            replace(&pair, "SELECT 1")
                .failure()
                .assert("Transload.InvalidInput", &["would also change child"]);
            for destination in [
                json!({"TableName": "over", "TruncateFirst": true}),
                json!({"MergeKeys": ["id"], "DeleteMissing": true}),
            ] {
                load(&pair, "SELECT 2 id", destination)
                    .failure()
                    .assert("Transload.InvalidInput", &["child"]);
            }
            assert_eq!(pair.target.sql("TABLE child; DELETE FROM child"), "1");
            replace(&pair, "SELECT 1").output();
            pair.target.sql("DROP TABLE child");
        }
    });
}

#[test]
fn a_cascade_within_the_table_cannot_take_new_rows() {
    let pair = Pair::create();
    pair.target.sql(
        "CREATE TABLE t (id int PRIMARY KEY, up int REFERENCES t ON DELETE CASCADE); INSERT INTO t VALUES (1, NULL), (2, 1);
         CREATE TABLE other (id int REFERENCES t)",
    );
    replace(&pair, "VALUES (1, NULL), (3, 1)")
        .failure()
        .assert("Transload.InvalidInput", &["foreign key to itself"]);
    pair.target.sql("DROP TABLE other");
    replace(&pair, "VALUES (3, 1), (1, NULL)").output();
    assert_eq!(pair.target.sql("TABLE t"), "3|1\n1|NULL");
}

#[test]
fn row_security_never_makes_a_copy_incomplete_in_silence() {
    Pair::each_way(|mut pair| {
        pair.target.sql(
            "CREATE TABLE t (k int, v text); INSERT INTO t VALUES (1, 'a'), (2, 'a'); CREATE TABLE copy (LIKE t);
             ALTER TABLE t ENABLE ROW LEVEL SECURITY;
             CREATE POLICY sees ON t FOR SELECT USING (k <> 2); CREATE POLICY adds ON t FOR INSERT WITH CHECK (k <> 2)",
        );
        let _role = limit(&mut pair, "SELECT, INSERT, UPDATE, DELETE ON t");
        let read = |source| pair.load(source, json!({"TableName": "copy"}));
        read(json!({"ConnectionName": "limited", "TableName": "t"}))
            .failure()
            .assert("dFakto.SQL.QueryFailed", &["row-level security"]);
        assert_eq!(
            read(json!({"ConnectionName": "limited", "Query": {"Query": "TABLE t"}})).output()["rows"],
            1
        );

        let write = |query, mut destination: Value| {
            destination["ConnectionName"] = "limited".into();
            load(&pair, query, destination)
        };
        write("SELECT 3 k, 'b' v", json!({})).output();
        assert!(
            write("SELECT 2 k, 'b' v", json!({})).failure().cause.contains("row-level security")
        );
        // No policy lets the role update or delete, which PostgreSQL passes over without a word.
        let unseen = [
            json!({"MergeKeys": ["k"]}),
            json!({"MergeKeys": ["k", "v"], "DeleteMissing": true}),
            json!({"TruncateFirst": true, "ReplaceBy": "Delete"}),
        ];
        for destination in unseen {
            assert!(write("SELECT 1 k, 'c' v", destination).failure().cause.contains("from being"));
        }
        assert_eq!(pair.target.sql("TABLE t"), "1|a\n2|a\n3|b");
    });
}

const DEFINITION: &str =
    "SELECT string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum)
    FROM pg_attribute WHERE attnum > 0 AND attrelid = ";

#[test]
fn a_created_table_has_the_sources_declared_types() {
    Pair::each_way(|pair| {
        pair.both("CREATE TYPE shared AS ENUM ('a')");
        pair.source.sql(
            "CREATE TYPE own AS ENUM ('b'); CREATE DOMAIN code AS varchar(3);
             CREATE TABLE t (\"Id\" int, n numeric(9, 2), at timestamptz(3), tags varchar(5)[], s shared, o own, c code);
             INSERT INTO t VALUES (1, 1.5, '2024-01-01', '{x}', 'a', 'b', 'abc')",
        );
        let destination = json!({"SchemaName": "New", "TableName": "T", "CreateTable": true, "MergeKeys": ["id"]});
        let output = pair.load(json!({"TableName": "t"}), destination.clone()).output();
        assert!(output["notes"][1].as_str().unwrap().contains("no type own"));
        assert_eq!(
            pair.target.sql(&format!("{DEFINITION} '\"New\".\"T\"'::regclass")),
            "Id integer, n numeric(9,2), at timestamp(3) with time zone, tags character varying(5)[], s shared, o text, c character varying(3)"
        );
        assert_eq!(pair.target.checksum("\"New\".\"T\""), pair.source.checksum("t"));
        assert_eq!(
            pair.target
                .sql("SELECT count(*) FROM pg_index WHERE indrelid = '\"New\".\"T\"'::regclass"),
            "1"
        );
        assert_eq!(pair.load(json!({"TableName": "t"}), destination).output()["notes"], json!([]));
    });
}

#[test]
fn loads_may_create_their_schema_and_tables_at_the_same_time() {
    let pair = Pair::create();
    let start = |table| {
        let destination = json!({"SchemaName": "stg", "TableName": table, "CreateTable": true, "LoadId": format!("{}", rand::random::<u64>())});
        pair.sandbox.start_call(
            "SQLBulkInsert",
            &pair.input(json!({"Query": {"Query": "SELECT 1 v FROM pg_sleep(0.2)"}}), destination),
        )
    };
    for mut load in ["a", "a", "b", "c"].map(start) {
        load.wait().output();
    }
    assert_eq!(
        pair.target.sql(
            "SELECT count(*) FROM (TABLE stg.a UNION ALL TABLE stg.b UNION ALL TABLE stg.c) rows"
        ),
        "4"
    );
}

#[test]
fn nothing_is_created_by_a_load_that_fails() {
    let pair = Pair::create();
    let long = "é".repeat(32);
    let create = |query, more: Value| {
        let mut destination = json!({"SchemaName": "stg", "CreateTable": true});
        destination.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        load(&pair, query, destination).failure()
    };
    create("SELECT 1 v", json!({"TableName": long}))
        .assert("Transload.InvalidInput", &["64 bytes"]);
    create("SELECT 1 v", json!({"Columns": {format!("{long}1"): "v"}}))
        .assert("Transload.InvalidInput", &["65 bytes"]);
    create("SELECT 1 / g FROM generate_series(0, 0) g", json!({}))
        .assert("dFakto.SQL.QueryFailed", &["zero"]);
    assert_eq!(pair.target.sql("SELECT to_regnamespace('stg')"), "NULL");
}

#[test]
fn add_columns_follows_the_source() {
    Pair::each_way(|pair| {
        pair.target.sql("CREATE TABLE t (id int, gone text); INSERT INTO t VALUES (1, 'x')");
        load(&pair, "SELECT 2 \"ID\", 1.5::numeric(3, 1) price", json!({"AddColumns": true}))
            .output();
        assert_eq!(
            pair.target.sql(&format!("{DEFINITION} 't'::regclass")),
            "id integer, gone text, price numeric(3,1)"
        );
        assert_eq!(pair.target.sql("TABLE t"), "1|x|NULL\n2|NULL|1.5");
        let from_itself =
            json!({"ConnectionName": "target", "Query": {"Query": "SELECT *, 1 more FROM t"}});
        let outcome = pair.load(from_itself, json!({"TableName": "t", "AddColumns": true}));
        outcome.failure().assert("Transload.InvalidInput", &["that the source reads"]);
    });
}

#[test]
fn a_replace_by_delete_fails_where_rows_would_pile_up() {
    Pair::each_way(|pair| {
        pair.target.sql(
            "CREATE TABLE base (v int); CREATE VIEW few AS SELECT v FROM base WHERE v > 0;
             CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1); CREATE TABLE child (id int REFERENCES t);
             CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
             CREATE TRIGGER keep BEFORE DELETE ON t FOR EACH ROW EXECUTE FUNCTION keep()",
        );
        replace(&pair, "SELECT 2").failure().assert("dFakto.SQL.QueryFailed", &["kept old rows"]);
        let into_view =
            load(&pair, "SELECT -1", json!({"TableName": "few", "TruncateFirst": true}));
        into_view.failure().assert("Transload.BadData", &["hides"]);
        assert_eq!(pair.target.sql("TABLE t UNION ALL TABLE base"), "1");
    });
}

#[test]
fn a_view_that_a_policy_filters_is_no_whole_table() {
    let mut pair = Pair::create();
    pair.target.sql(
        "CREATE TABLE t AS SELECT 1 v; CREATE TABLE guarded AS TABLE t; ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
         CREATE VIEW over WITH (security_invoker) AS TABLE guarded",
    );
    let _role = limit(&mut pair, "SELECT ON guarded, over");
    let outcome = pair
        .load(json!({"ConnectionName": "limited", "TableName": "over"}), json!({"TableName": "t"}));
    outcome.failure().assert("dFakto.SQL.QueryFailed", &["row-level security"]);
}
