//! Large loads on several connections: the same rows, from one snapshot, all or nothing.

use std::fs;

use nix::sys::signal::Signal;

use crate::support::*;

const READING: &str = "reading in parallel";
const WRITING: &str = "writing in parallel";
const TWINS: &str = "SELECT count(*) FROM pg_class WHERE relname LIKE '\\_transload\\_new%'";

/// 40 MB of pages, but only a tenth of that in rows.
fn large_table(name: &str, first: u32) -> String {
    format!(
        "CREATE TABLE {name} WITH (fillfactor = 10) AS
         SELECT g AS id, 0 AS version, repeat(md5(g::text), 20) AS body FROM generate_series({first}, {first} + 4999) g;"
    )
}

fn logging(mut pair: Pair) -> Pair {
    pair.sandbox.set("RUST_LOG", "store_postgres=debug");
    pair
}

fn with_large_table() -> Pair {
    let pair = logging(Pair::create());
    pair.source.sql(&large_table("t", 1));
    pair
}

/// Exports a query, and gives the file and whether several connections read it.
fn export(pair: &Pair, store: &str, query: &str) -> (String, bool) {
    let outcome = pair.sandbox.call(
        "SQLExport",
        &json!({
            "Source": {"ConnectionName": store, "Query": {"Query": query}},
            "Destination": {"FileToken": "file://files/rows.jsonl"},
        }),
    );
    outcome.output();
    (
        fs::read_to_string(pair.sandbox.path("files/rows.jsonl")).unwrap(),
        outcome.stderr.contains(READING),
    )
}

fn add_store(pair: &mut Pair, name: &str, connection_string: &str) {
    pair.sandbox.store(name, "postgresql", &[("Config__ConnectionString", connection_string)]);
}

fn create(table: &str) -> Value {
    json!({"TableName": table, "CreateTable": true})
}

#[test]
fn simple_queries_give_the_same_rows_in_the_same_order() {
    Pair::each_way(|pair| {
        let mut pair = logging(pair);
        let alone = format!("{};Max Parallelism=1", pair.source.address.connection_string());
        add_store(&mut pair, "alone", &alone);
        pair.source.sql(&format!(
            "{} {}
             CREATE TABLE whole (body text, id int, version int) PARTITION BY RANGE (id);
             ALTER TABLE whole ATTACH PARTITION t FOR VALUES FROM (1) TO (10000);
             ALTER TABLE whole ATTACH PARTITION u FOR VALUES FROM (10000) TO (20000);
             CREATE TABLE empty PARTITION OF whole DEFAULT;
             ALTER DATABASE {} SET parallel_setup_cost = 1e9",
            large_table("t", 1),
            large_table("u", 10_000),
            pair.source.address.name,
        ));
        for query in [
            "SELECT * FROM t",
            "select upper(left(x.body, 9)) AS start, id * 2 AS twice from public.t x where id % 3 = 0 -- some",
            "SELECT * FROM whole WHERE version = 0",
        ] {
            let (rows, in_parallel) = export(&pair, "source", query);
            assert!(in_parallel && rows.lines().count() > 1000, "{query}");
            assert!((rows, false) == export(&pair, "alone", query), "{query}");
        }
    });
}

#[test]
fn a_query_that_slices_would_change_is_read_on_one_connection() {
    let pair = with_large_table();
    pair.source.sql(
        "CREATE VIEW v AS TABLE t; CREATE SEQUENCE s;
         CREATE FUNCTION stamp(t) RETURNS timestamptz STABLE LANGUAGE plpgsql AS 'BEGIN RETURN now(); END'",
    );
    for (query, different_rows) in [
        ("SELECT count(*) FROM t", 1),
        ("SELECT DISTINCT version FROM t", 1),
        ("SELECT id FROM t LIMIT 7", 7),
        ("SELECT now() FROM t", 1),
        ("SELECT 'now'::timestamptz FROM t", 1),
        ("SELECT t.stamp FROM t", 1),
        ("SELECT nextval('s') FROM t", 5000),
        ("SELECT id FROM v", 5000),
        ("SET LOCAL TimeZone = 'Asia/Tokyo'; SELECT id FROM t", 5000),
    ] {
        let (rows, in_parallel) = export(&pair, "source", query);
        let rows: std::collections::BTreeSet<_> = rows.lines().collect();
        assert_eq!((rows.len(), in_parallel), (different_rows, false), "{query}");
    }
}

#[test]
fn a_virtual_column_is_computed_as_the_named_table_does() {
    let pair = logging(Pair::of(Db::create(Cluster::New), Db::create(Cluster::Old)));
    if pair.source.is_too_old(18, "a virtual column") {
        return;
    }
    pair.source.sql(&format!(
        "{} CREATE TABLE parent (id int, sign int GENERATED ALWAYS AS (id / id) VIRTUAL);
         ALTER TABLE t ADD sign int GENERATED ALWAYS AS (-id / id) VIRTUAL, INHERIT parent",
        large_table("t", 1)
    ));
    for (table, sign, in_parallel) in [("parent", 1, false), ("t", -1, true)] {
        let exported = export(&pair, "source", &format!("SELECT sign FROM {table}"));
        assert!(
            exported == (format!("{{\"sign\":{sign}}}\n").repeat(5000), in_parallel),
            "{table}"
        );
    }
}

#[test]
fn a_migration_reads_in_parallel_after_a_query_with_a_preparation() {
    let pair = with_large_table();
    pair.target.sql("CREATE TABLE one (id int); CREATE TABLE t (id int, version int, body text)");
    let scenario = pair.sandbox.file(
        "scenario.xml",
        "<scenario><sources>
           <source><name>one</name><extract><sql>SET LOCAL work_mem = 9000; SELECT 1 AS id</sql></extract></source>
           <source><name>t</name><extract><sql>SELECT * FROM t</sql></extract></source>
         </sources><destinations>
           <destination><name>one</name></destination><destination><name>t</name></destination>
         </destinations></scenario>",
    );
    let connections = json!({"source": "source", "dest": "target"});
    let input = json!({"ScenarioFileToken": scenario, "Connections": connections, "Parallel": 1});
    let outcome = pair.sandbox.call("Migrate", &input);
    assert_eq!(outcome.output()["rows"], 5001);
    assert!(outcome.stderr.contains(READING));
    pair.assert_copied("t");
}

#[test]
fn a_role_with_few_connections_or_rights_reads_alone() {
    let mut pair = with_large_table();
    let roles = [(); 3].map(|()| pair.source.create_role());
    let [limited, some_columns, filtered] = roles.each_ref().map(|role| &role.address.user);
    pair.source.sql(&format!(
        "GRANT SELECT ON t TO {limited}, {filtered}; ALTER ROLE {limited} CONNECTION LIMIT 5 BYPASSRLS;
         GRANT SELECT (id) ON t TO {some_columns}; ALTER ROLE {some_columns} BYPASSRLS;
         ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON t USING (id <= 10)"
    ));
    for (role, count) in roles.iter().zip([5000, 5000, 10]) {
        pair.sandbox.database(&role.address.user, role);
        let (rows, in_parallel) = export(&pair, &role.address.user, "SELECT id FROM t");
        assert_eq!((rows.lines().count(), in_parallel), (count, false));
    }
}

/// A source whose readers stop at row 1 and at row 300, which lie in different slices, while advisory lock 1 is held.
fn stalling(pair: &Pair) -> (Session, Value) {
    pair.source.sql(
        "CREATE FUNCTION stall(id int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS
         'BEGIN IF id IN (1, 300) THEN PERFORM pg_advisory_xact_lock_shared(1); END IF; RETURN id; END'",
    );
    let mut lock = pair.source.session();
    lock.sql("SELECT pg_advisory_lock(1)");
    (lock, json!({"Query": {"Query": "SELECT stall(id) AS id, version, body FROM public.t"}}))
}

fn wait_for_stalled_readers(pair: &Pair) {
    pair.source.wait_until(
        "SELECT count(*) >= 2 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'",
    );
}

#[test]
fn rows_that_change_and_move_meanwhile_arrive_once_as_they_were() {
    let pair = with_large_table();
    let before = pair.source.checksum("t");
    let (lock, source) = stalling(&pair);
    let mut load = pair.sandbox.start_call("SQLBulkInsert", &pair.input(source, create("t")));
    wait_for_stalled_readers(&pair);
    // Rows move to the end, within their page, and into the room that others leave.
    pair.source.sql(
        "UPDATE t SET version = 1 WHERE id % 2 = 0; DELETE FROM t WHERE id % 5 = 0;
         VACUUM t; UPDATE t SET version = 2, body = repeat(body, 2); INSERT INTO t SELECT -id, 3, body FROM t",
    );
    drop(lock);
    let outcome = load.wait();
    assert_eq!(outcome.output()["rows"], 5000);
    assert!(outcome.stderr.contains(READING) && outcome.stderr.contains(WRITING));
    assert_eq!(pair.target.checksum("t"), before);
}

#[test]
fn a_reader_that_is_lost_or_led_to_another_table_fails_the_load() {
    for (mishap, name, words) in [
        (
            "SELECT pg_terminate_backend(max(pid)) FROM pg_stat_activity
             WHERE datname = current_database() AND wait_event = 'advisory'",
            "dFakto.SQL.ConnectionFailed",
            "store 'source'",
        ),
        (
            "ALTER SCHEMA public RENAME TO old; CREATE SCHEMA public; CREATE TABLE t (LIKE old.t);
             ALTER FUNCTION old.stall SET SCHEMA public",
            "dFakto.SQL.QueryFailed",
            "the table was replaced",
        ),
    ] {
        let pair = with_large_table();
        let (lock, source) = stalling(&pair);
        let mut load = pair.sandbox.start_call("SQLBulkInsert", &pair.input(source, create("t")));
        wait_for_stalled_readers(&pair);
        pair.source.sql(mishap);
        drop(lock);
        load.wait().failure().assert(name, &[words]);
        assert_eq!(pair.target.sql("SELECT count(*) FROM pg_stat_user_tables"), "0");
        pair.source.wait_for_no_backend("application_name = 'transload'");
    }
}

#[test]
fn a_new_table_is_filled_in_parallel_with_rows_of_any_length() {
    Pair::each_way(|pair| {
        let pair = logging(pair);
        pair.source.sql(
            "CREATE TABLE t AS SELECT g AS id, (g / 8.0)::numeric(12, 3) AS price,
                    repeat(md5(g::text), CASE WHEN g % 500 = 0 THEN 30000 ELSE 10 END) AS body
             FROM generate_series(1, 4000) g",
        );
        let source = json!({"TableName": "t", "Incremental": {"Column": "id", "Overlap": 0}});
        let outcome = pair.load(json!({"TableName": "t"}), create("t"));
        assert!(outcome.stderr.contains(WRITING), "{}", outcome.stderr);
        assert_eq!(outcome.output()["rows"], 4000);
        pair.assert_copied("t");
        pair.assert_copied(
            "(SELECT attname, atttypid, atttypmod FROM pg_attribute WHERE attrelid = 't'::regclass AND attnum > 0)",
        );
        assert_eq!(pair.target.sql(TWINS), "0");

        // Neither a table that is there nor one with a key is ever swapped.
        let keyed = json!({"TableName": "keyed", "CreateTable": true, "MergeKeys": ["id"]});
        for outcome in [pair.load(json!({"TableName": "t"}), create("t")), pair.load(source, keyed)]
        {
            assert_eq!(outcome.output()["rows"], 4000);
            assert!(!outcome.stderr.contains(WRITING));
        }
        assert_eq!(pair.target.sql("SELECT count(*) FROM t"), "8000");
    });
}

#[test]
fn a_row_that_one_writer_refuses_is_named_and_nothing_is_left() {
    let pair = logging(Pair::create());
    pair.source.sql("CREATE DOMAIN small AS int");
    pair.target.sql("CREATE DOMAIN small AS int CHECK (VALUE <> 14321)");
    pair.source.sql("CREATE TABLE t AS SELECT g::small AS id, ARRAY[g::small] AS ids, repeat('x', 400) AS body FROM generate_series(1, 20000) g");
    let outcome = pair.load(json!({"TableName": "t"}), create("t"));
    assert!(outcome.stderr.contains(WRITING), "{}", outcome.stderr);
    outcome.failure().assert("Transload.BadData", &["row 14321, column id"]);
    assert_eq!(pair.target.sql("SELECT count(*) FROM pg_stat_user_tables"), "0");
}

#[test]
fn a_stopped_load_drops_its_twin_and_a_killed_one_leaves_it_to_the_next() {
    let pair = logging(Pair::create());
    let query = "SELECT g AS id, CASE WHEN g = 9000 THEN pg_advisory_xact_lock(1)::text ELSE repeat('x', 400) END AS body
                 FROM generate_series(1, 10000) g";
    let input = pair.input(json!({"Query": {"Query": query}}), create("t"));
    let mut lock = pair.source.session();
    lock.sql("SELECT pg_advisory_lock(1)");
    for (signal, twins) in [(Signal::SIGTERM, "0"), (Signal::SIGKILL, "1")] {
        let mut load = pair.sandbox.start_call("SQLBulkInsert", &input);
        load.wait_for_log(WRITING);
        load.signal(signal);
        load.wait();
        pair.target.wait_for_no_backend("application_name = 'transload'");
        assert_eq!(
            pair.target.sql(&format!("SELECT to_regclass('t'), ({TWINS})")),
            format!("NULL|{twins}")
        );
    }
    // A twin that autovacuum holds is passed over, so that must have no reason to come.
    let twin = pair.target.sql("SELECT relname FROM pg_class WHERE starts_with(relname, '_transload_new_') AND relkind = 'r'");
    pair.target.sql(&format!("ALTER TABLE {twin} SET (autovacuum_enabled = false)"));
    let mut load = pair.sandbox.start_call("SQLBulkInsert", &input);
    load.wait_for_log(WRITING);
    drop(lock);
    assert_eq!(load.wait().output()["rows"], 10000);
    assert_eq!(pair.target.sql(&format!("SELECT count(DISTINCT id), ({TWINS}) FROM t")), "10000|0");
}

#[test]
fn a_left_twin_that_another_holds_is_not_waited_for() {
    let pair = with_large_table();
    pair.target.sql("CREATE TABLE _transload_new_3 (id int)");
    let mut backup = pair.target.session();
    backup.sql("BEGIN; LOCK _transload_new_3 IN ACCESS SHARE MODE");
    let destination = json!({"TableName": "t", "CreateTable": true, "Timeout": 0});
    let outcome = pair.load(json!({"TableName": "t"}), destination);
    assert_eq!(outcome.output()["rows"], 5000);
    assert!(outcome.stderr.contains(WRITING));
    assert_eq!(pair.target.sql(TWINS), "1");
}

#[test]
fn a_new_schema_or_an_event_trigger_means_one_writer() {
    let pair = with_large_table();
    let mut destination = create("t");
    destination["SchemaName"] = "fresh".into();
    let in_new_schema = pair.load(json!({"TableName": "t"}), destination);
    pair.target.sql(
        "CREATE FUNCTION watch() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN END';
         CREATE EVENT TRIGGER watch ON ddl_command_end EXECUTE FUNCTION watch()",
    );
    for outcome in [in_new_schema, pair.load(json!({"TableName": "t"}), create("t"))] {
        assert_eq!(outcome.output()["rows"], 5000);
        assert!(!outcome.stderr.contains(WRITING));
    }
    assert_eq!(pair.target.checksum("fresh.t"), pair.source.checksum("t"));
    pair.assert_copied("t");
}
