//! What loads, migrations and document tasks keep in their destination.

use std::fs;
use std::path::Path;

use sha2::{Digest, Sha256};

use super::{Dumpable, check_samples, read};
use crate::support::{Cluster, Db, Sandbox, Value, json};

const SOURCE: Dumpable = Dumpable::Sqlite("source.db");

#[test]
fn records_in_sqlite_still_count() {
    check("records-sqlite", || Dumpable::Sqlite("target.db"));
}

#[test]
fn records_in_postgresql_still_count() {
    check("records-postgresql", || Dumpable::Postgres(Db::create(Cluster::Old)));
}

fn check(format: &str, create: impl Fn() -> Dumpable) {
    check_samples(format, |sample| write(&create(), sample), |sample| open(&create(), sample));
}

fn sandbox_on(target: &Dumpable) -> Sandbox {
    let mut sandbox = Sandbox::create();
    for (name, database) in [("source", &SOURCE), ("target", target)] {
        match database {
            Dumpable::Postgres(db) => sandbox.database(name, db),
            Dumpable::Sqlite(file) => {
                sandbox.store_with_config(name, "sqlite", &[("Filename", (*file).to_owned())])
            }
        };
    }
    SOURCE.run(
        &sandbox,
        "CREATE TABLE events (id INTEGER PRIMARY KEY, name TEXT);
         INSERT INTO events VALUES (1, 'a'), (2, 'b'), (3, 'c');
         CREATE TABLE prices (id INTEGER PRIMARY KEY, price DECIMAL(9,2), since DATE, note TEXT);
         INSERT INTO prices VALUES (1, 1.5, '2024-02-29', 'é'), (2, NULL, NULL, '')",
    );
    sandbox.file(
        "orders/1.jsonl",
        r#"{"id": "same", "total": 1}
           {"id": "changes", "total": 2}
           {"id": "goes", "total": 3}"#,
    );
    sandbox
}

fn load(sandbox: &Sandbox, mut source: Value, mut destination: Value) -> Value {
    (source["ConnectionName"], source["TableName"]) = ("source".into(), "events".into());
    (destination["ConnectionName"], destination["CreateTable"]) = ("target".into(), true.into());
    sandbox.call("SQLBulkInsert", &json!({"Source": source, "Destination": destination})).output()
}

fn load_once(sandbox: &Sandbox) -> Value {
    load(sandbox, json!({}), json!({"TableName": "once", "LoadId": "january"}))
}

fn load_changes(sandbox: &Sandbox) -> Value {
    let source = json!({"Incremental": {"Column": "id", "Overlap": 0}});
    load(sandbox, source, json!({"TableName": "changes", "MergeKeys": ["id"]}))
}

fn migrate(sandbox: &Sandbox) -> Value {
    let input = json!({
        "Source": {"ConnectionName": "source"}, "Destination": {"ConnectionName": "target"},
        "Tables": ["prices"],
    });
    sandbox.call("Migrate", &input).output()
}

fn run_documents(sandbox: &Sandbox) -> Value {
    let script = "loadToOrders({ total: this.total });";
    let input = json!({
        "Name": "Orders to SQL", "ConnectionStringName": "target",
        "SqlTables": [{"TableName": "orders", "DocumentIdColumn": "id"}],
        "Transforms": [{"Name": "Orders", "ApplyToAllDocuments": true, "Script": script}],
        "Source": {"FileToken": "file://files/orders/*.jsonl"},
    });
    let output = sandbox.call("DocumentEtl", &input).output();
    json!([output["documents"], output["deletedDocuments"], output["notes"]])
}

/// The key of the watermark as version 1 makes it, and its digest. Both follow from the source's path.
fn watermark_keys(sandbox: &Sandbox) -> [String; 2] {
    let path = sandbox.path("source.db").canonicalize().unwrap();
    let origin = format!("sqlite\0{}\0\"events\"", path.display());
    let identity = json!([origin, "id", "bigint", [["id", "id"], ["name", "name"]]]);
    let key = hex::encode(Sha256::digest(identity.to_string()));
    let digest = hex::encode(&Sha256::digest(&key)[..20]);
    [key, digest]
}

/// Stand in a sample for the [`watermark_keys`].
const PLACEHOLDERS: [&str; 2] = ["<watermark key>", "<digest of the watermark key>"];

fn write(target: &Dumpable, sample: &Path) {
    let sandbox = sandbox_on(target);
    target.run(&sandbox, "CREATE TABLE orders (id text PRIMARY KEY, total integer)");
    for output in [load_once(&sandbox), load_changes(&sandbox)] {
        assert_eq!(output["rows"], 3);
    }
    assert_eq!(migrate(&sandbox)["tables"][0]["status"], "Created");
    assert_eq!(run_documents(&sandbox), json!([3, 0, []]));
    let keys = watermark_keys(&sandbox).into_iter().zip(PLACEHOLDERS);
    let dump = keys.fold(target.dump(&sandbox), |dump, (key, name)| dump.replace(&key, name));
    fs::write(sample.join("database.sql"), dump).unwrap();
}

fn open(target: &Dumpable, sample: &Path) {
    let sandbox = sandbox_on(target);
    let keys = watermark_keys(&sandbox).into_iter().zip(PLACEHOLDERS);
    let dump =
        keys.fold(read(sample, "database.sql"), |dump, (key, name)| dump.replace(name, &key));
    target.run(&sandbox, &dump);
    if let Dumpable::Postgres(db) = target {
        // An upgrade leaves the tables in their files, but a restore does not.
        db.sql(
            r#"SELECT format($$UPDATE _transload_records SET value =
                   regexp_replace(value::text, '"public.%s": "\d+/\d+"', '"public.%1$s": "%s/%s"')::jsonb$$,
                   relname, oid, relfilenode)
               FROM pg_class WHERE relname IN ('changes', 'orders') \gexec"#,
        );
    }
    SOURCE.run(&sandbox, "INSERT INTO events VALUES (4, 'd')");

    assert_eq!(load_once(&sandbox)["rows"], 3);
    assert_eq!(target.rows(&sandbox, "SELECT count(*) FROM once"), "3");

    // From the watermark on.
    let output = load_changes(&sandbox);
    assert_eq!(json!([output["rows"], output["inserted"]]), json!([2, 1]), "{output}");

    assert_eq!(migrate(&sandbox)["tables"][0]["status"], "Unchanged");

    // Only the checkpoint can tell that the file was read: the ledger no longer knows this document.
    let forget = "DELETE FROM _transload_documents WHERE id = 'same'";
    let keep = "CREATE TABLE kept AS SELECT * FROM _transload_documents WHERE id = 'same'";
    target.run(&sandbox, &format!("{keep}; {forget}"));
    assert_eq!(run_documents(&sandbox), json!([0, 0, []]));
    target.run(&sandbox, "INSERT INTO _transload_documents SELECT * FROM kept");

    let changed = r#"{"id": "same", "total": 1}
                     {"id": "changes", "total": 20}"#;
    sandbox.file("orders/1.jsonl", changed);
    assert_eq!(run_documents(&sandbox), json!([1, 1, []]));
    assert_eq!(target.rows(&sandbox, "SELECT * FROM orders ORDER BY id"), "changes|20\nsame|1");
}
