use super::{into_t, target};
use crate::support::*;

const TABLE: &str = "CREATE TABLE t (id int, price numeric, tags text, raw jsonb)";

fn insert(sandbox: &Sandbox, keys: Value) -> Outcome {
    sandbox.call("sqlInsertFromJson", &into_t(keys))
}

#[test]
fn bevaults_keys_give_bevaults_answer() {
    let (sandbox, db) = target(TABLE);
    let text = r#"[{"Nr":1,"p":0.10000000000000000001,"t":["a"]},{"Nr":2,"p":null,"t":"b","x":0}]"#;
    let keys = json!({
        "schemaName": "public", "jsonColumn": "raw", "columns": {"tags": "t", "id": "Nr", "price": "p"},
        "json": text.parse::<Value>().unwrap()
    });
    let mut from_file = keys.clone();
    (from_file["fileToken"], from_file["json"]) = (sandbox.file("reply", text).into(), json!([{}]));
    for keys in [keys, from_file] {
        assert_eq!(
            insert(&sandbox, keys).output(),
            "INSERT INTO public.t (raw,tags,id,price) VALUES (@js,@p0,@p1,@p2);"
        );
        assert_eq!(
            db.sql("SELECT id, price, tags, raw ->> 'Nr', raw -> 'x' FROM t; TRUNCATE t"),
            "1|0.10000000000000000001|[\"a\"]|1|NULL\n2|NULL|b|2|0"
        );
    }
}

#[test]
fn the_json_column_takes_any_element_and_a_wrapper() {
    let (sandbox, db) = target(TABLE);
    for json in [json!([1, "a", null]), json!({"data": [{"id": 1}]}), json!([])] {
        insert(&sandbox, json!({"Json": json, "JsonColumn": "RAW"})).output();
    }
    assert_eq!(db.sql("SELECT raw FROM t"), "1\n\"a\"\nnull\n{\"data\": [{\"id\": 1}]}");
}

#[test]
fn keys_match_by_name_unless_told() {
    let (sandbox, db) = target(TABLE);
    for json in [json!({"ID": 1}), json!(r#"[{"id": 2}]"#), json!([])] {
        assert_eq!(insert(&sandbox, json!({"Json": json})).output(), "INSERT INTO t BY NAME;");
    }
    for _ in 0..2 {
        insert(&sandbox, json!({"Json": {"id": 3}, "LoadId": "once"})).output();
    }
    let other = insert(&sandbox, json!({"Json": {"id": 4}, "LoadId": "once"})).failure();
    assert!(other.cause.contains("another source"), "{}", other.cause);
    assert_eq!(db.sql("SELECT id FROM t"), "1\n2\n3");
}

#[test]
fn a_failure_has_bevaults_name_and_inserts_nothing() {
    let (sandbox, db) = target(TABLE);
    for (mut keys, name, words) in [
        (json!({"Json": [{"n": 1}, {}]}), "BadData", "Json, record 2, it has no key n"),
        (json!({"Json": [{"n": 1}, {"n": "x"}]}), "BadData", "record 2, column id: key n"),
        (json!({"Json": {"value": [{"n": 1}]}}), "BadData", "under the key value"),
        (json!({"FileToken": sandbox.file("empty.json", "")}), "BadData", "empty.json is empty"),
        (json!({"Json": 7}), "InvalidInput", "an array or an object"),
        (json!({"Json": [], "JsonColumn": "id"}), "InvalidInput", "in Columns too"),
    ] {
        keys["Columns"] = json!({"id": "n"});
        let failure = insert(&sandbox, keys).failure();
        assert_eq!(failure.name, "dFakto.Worker.UnhandledError");
        failure.assert(&format!("Transload.{name}"), &[words]);
    }
    assert_eq!(db.sql("SELECT count(*) FROM t"), "0");
}

#[test]
fn a_retry_after_the_commit_inserts_nothing_more() {
    let (mut sandbox, db) = target(
        "CREATE TABLE t (id int);
         CREATE FUNCTION trap() RETURNS trigger LANGUAGE plpgsql AS $$
             BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NEW; END $$;
         CREATE CONSTRAINT TRIGGER trap AFTER INSERT ON t INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION trap()",
    );
    sandbox.set("DFAKTO_WORKERS_STEPFUNCTIONS__DefaultHeartbeatDelay", "1");
    let mut lock = db.session();
    lock.sql("SELECT pg_advisory_lock(1)");
    let (_states, mut first, mut sdk) = (sandbox.states(), sandbox.workers(), sandbox.sdk());
    let machine = json!({"StartAt": "Insert", "States": {"Insert": {
        "Type": "Task", "Resource": "Production-sqlInsertFromJson", "End": true, "HeartbeatSeconds": 3,
        "Retry": [{"ErrorEquals": ["States.Timeout"], "MaxAttempts": 5, "BackoffRate": 1}]
    }}});
    let execution =
        sdk.start(&machine, &into_t(json!({"Json": [{"n": 1}, {"n": 2}], "Columns": {"id": "n"}})));
    db.wait_for_backend("wait_event = 'advisory'");
    first.signal(Signal::SIGSTOP);
    drop(lock);
    db.wait_until("SELECT count(*) > 0 FROM t");
    first.signal(Signal::SIGKILL);

    let _second = sandbox.workers();
    assert_eq!(sdk.finish(&execution).unwrap(), "INSERT INTO t (id) VALUES (@p0);");
    assert_eq!(db.sql("TABLE t"), "1\n2");
}
