//! What `DocumentEtl` reads from files and queries, from run to run.

use std::fs::{self, File};
use std::io::Write;
use std::ops::Deref;
use std::time::{Duration, UNIX_EPOCH};

use flate2::write::GzEncoder;

use crate::support::*;

/// A task that keeps the `n` of each document in the table `items` of the store `target`.
pub(super) struct Items {
    pub(super) pair: Pair,
    pub(super) task: Value,
}

impl Deref for Items {
    type Target = Pair;

    fn deref(&self) -> &Pair {
        &self.pair
    }
}

impl Items {
    pub(super) fn from(source: Value) -> Self {
        let pair = Pair::create();
        pair.target.sql("CREATE TABLE items (id text, n text, content bytea)");
        let task = json!({
            "Name": "Items", "ConnectionStringName": "target", "Source": source,
            "SqlTables": [{"TableName": "items", "DocumentIdColumn": "id"}],
            "Transforms": [{"Collections": ["Orders"], "Script": "loadToItems({ n: this.n })"}],
        });
        Self { pair, task }
    }

    pub(super) fn script(&mut self, script: &str) {
        self.task["Transforms"][0]["Script"] = script.into();
    }

    #[track_caller]
    pub(super) fn call(&self) -> Outcome {
        self.sandbox.call("DocumentEtl", &self.task)
    }

    /// Runs the task, asserts how many documents it wrote and what the table then has, and gives the output.
    #[track_caller]
    pub(super) fn check(&self, documents: u64, rows: &str) -> Value {
        let output = self.call().output();
        assert_eq!((&output["documents"], self.rows().as_str()), (&documents.into(), rows));
        output
    }

    pub(super) fn rows(&self) -> String {
        let rows = "SELECT id || '=' || coalesce(n, '') FROM items ORDER BY id COLLATE \"C\", n";
        self.target.sql(rows).replace('\n', " ")
    }

    fn reject(&mut self) {
        self.task["Rejects"] = json!({"FileToken": "file://files/rejects.out"});
    }

    /// Writes a file whose time is this many seconds after a moment long ago.
    fn old_file(&self, name: &str, content: &str, seconds: u64) {
        self.sandbox.file(name, content);
        let file = File::options().write(true).open(self.sandbox.path("files").join(name)).unwrap();
        file.set_modified(UNIX_EPOCH + Duration::from_secs(1_000_000 + seconds)).unwrap();
    }

    fn remove(&self, name: &str) {
        fs::remove_file(self.sandbox.path("files").join(name)).unwrap();
    }
}

fn files(pattern: &str) -> Value {
    json!({"FileToken": format!("file://files/{pattern}")})
}

fn query(text: &str) -> Value {
    json!({"ConnectionName": "source", "Query": {"Query": text}})
}

fn lines(documents: &[(&str, u8)]) -> String {
    documents.iter().map(|(id, n)| format!("{}\n", json!({"id": id, "n": n}))).collect()
}

fn notes(output: &Value) -> String {
    output["notes"].to_string()
}

#[test]
fn files_of_every_form_give_their_ids() {
    let items = Items::from(files("**/*.json*"));
    let mut gzip = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(br#"{"_id": {"$oid": "64f0"}, "n": 1}"#).unwrap();
    items.sandbox.file("a.jsonl.gz", gzip.finish().unwrap());
    let array = r#"[{"ID": 9007199254740993, "n": 2}, {"Id": "\u00e9", "_id": "no", "n": 3}]"#;
    items.sandbox.file("b/c.json.zst", zstd::encode_all(array.as_bytes(), 0).unwrap());
    items
        .sandbox
        .file("d.json", "{\n\"id\": \"no\", \"n\": 4,\n\"@metadata\": {\"@id\": \"o/1\"}\n}");
    items.sandbox.file("e.json", r#"{"@metadata": {"@collection": "People"}}"#);
    items.sandbox.file("f.json", "[]");
    items.check(4, "64f0=1 9007199254740993=2 o/1=4 é=3");
}

#[test]
fn keys_say_where_the_documents_their_ids_and_their_collection_are() {
    let mut items = Items::from(files("a.json"));
    items.sandbox.file("a.json", b"{\"data\": [{\"id\": 1, \"Code\": \"\xe9\", \"n\": 1}]}");
    for (key, value) in
        [("JsonPath", "data"), ("IdKey", "code"), ("Encoding", "latin1"), ("Collection", "People")]
    {
        items.task["Source"][key] = value.into();
    }
    items.check(0, "");
    items.task["Source"]["Collection"] = "orders".into();
    items.check(1, "é=1");
}

#[test]
fn old_files_are_read_again_only_when_one_has_changed() {
    let items = Items::from(files("*.jsonl"));
    items.old_file("1.jsonl", &lines(&[("a", 1), ("b", 1)]), 1);
    items.check(2, "a=1 b=1");
    // The same size and time: that the new text goes unseen shows that the file is not read.
    items.old_file("1.jsonl", &lines(&[("a", 7), ("b", 1)]), 1);
    items.old_file("2.jsonl", &lines(&[("b", 2), ("c", 2)]), 2);
    items.check(2, "a=1 b=2 c=2");
    items.check(0, "a=1 b=2 c=2");
    items.old_file("1.jsonl", &lines(&[("a", 7), ("b", 1)]), 3);
    items.check(1, "a=7 b=2 c=2");
    items.remove("2.jsonl");
    items.check(1, "a=7 b=1");
}

#[test]
fn a_young_file_is_compared_by_its_content() {
    let items = Items::from(files("a.jsonl"));
    let path = items.sandbox.path("files/a.jsonl");
    items.sandbox.file("a.jsonl", lines(&[("a", 1), ("b", 1)]));
    let time = fs::metadata(&path).unwrap().modified().unwrap();
    items.check(2, "a=1 b=1");
    items.sandbox.file("a.jsonl", lines(&[("a", 2), ("c", 1)]));
    File::options().write(true).open(path).unwrap().set_modified(time).unwrap();
    items.check(2, "a=2 c=1");
}

#[test]
fn what_a_failed_run_took_from_a_file_that_is_then_removed_is_undone() {
    let mut items = Items::from(files("*.jsonl"));
    items.task["BatchSize"] = 1.into();
    items.script("if (this.n == 9) throw 'no'; loadToItems({ n: this.n })");
    items.old_file("1.jsonl", &lines(&[("a", 1)]), 1);
    items.check(1, "a=1");
    items.old_file("2.jsonl", &lines(&[("a", 2), ("b", 2), ("c", 9)]), 2);
    items.call().failure();
    assert_eq!(items.rows(), "a=2 b=2");
    items.remove("2.jsonl");
    items.check(1, "a=1");
}

#[test]
fn a_file_that_is_cut_empty_or_gone_deletes_nothing() {
    let items = Items::from(files("*.json"));
    let array = r#"[{"id": "a", "n": 1}, {"id": "b", "n": 1}]"#;
    items.sandbox.file("a.json", array);
    items.check(2, "a=1 b=1");
    let packed = zstd::encode_all(array.as_bytes(), 0).unwrap();
    for (content, name, words) in [
        (&array.as_bytes()[..20], "Transload.BadData", "cut off"),
        (&packed[..packed.len() - 3], "Transload.FileFailed", "cut off"),
        (b"", "Transload.BadData", "SkipEmptyFiles"),
    ] {
        items.sandbox.file("a.json", content);
        items.call().failure().assert(name, &["file://files/a.json", words]);
    }
    items.remove("a.json");
    items.call().failure().assert("Transload.FileFailed", &["no file matches"]);
    assert_eq!(items.rows(), "a=1 b=1");
    items.sandbox.file("a.json", "[]");
    items.check(0, "");
}

#[test]
fn a_broken_line_puts_off_deletes_until_it_is_mended() {
    let mut items = Items::from(files("a.jsonl"));
    items.sandbox.file("a.jsonl", lines(&[("a", 1), ("b", 1), ("c", 1)]));
    items.check(3, "a=1 b=1 c=1");
    for (line, words) in [(r#"{"id": "b", "n""#, "not JSON"), (r#"{"n": 2}"#, "IdKey")] {
        items.sandbox.file("a.jsonl", format!("{}{line}\n", lines(&[("a", 1)])));
        items.call().failure().assert("Transload.BadData", &["a.jsonl, line 2", words]);
    }
    items.reject();
    assert!(notes(&items.check(0, "a=1 b=1 c=1")).contains("without a readable id"));
    items.sandbox.file("a.jsonl", lines(&[("a", 1), ("b", 2)]));
    items.check(1, "a=1 b=2");
}

#[test]
fn other_files_than_last_time_delete_only_when_asked() {
    let mut items = Items::from(files("monday.jsonl"));
    items.sandbox.file("monday.jsonl", lines(&[("a", 1)]));
    items.sandbox.file("tuesday.jsonl", lines(&[("b", 1)]));
    items.check(1, "a=1");
    items.task["Source"] = files("tuesday.jsonl");
    items.call().failure().assert("Transload.InvalidInput", &["monday.jsonl", "DeleteMissing"]);
    items.task["Source"]["DeleteMissing"] = false.into();
    items.check(1, "a=1 b=1");
    items.task["Source"]["DeleteMissing"] = true.into();
    items.check(0, "b=1");
}

#[test]
fn load_finds_the_last_document_of_an_id_and_prefers_its_case() {
    let mut items = Items::from(files("*.jsonl"));
    items.script("loadToItems({ n: load(this.n).n })");
    let other = |id, n| json!({"@metadata": {"@id": id, "@collection": "People"}, "n": n});
    let people = [other("p", 1), other("p", 2), other("P", 3), other("Q", 4)];
    items.sandbox.file("people.jsonl", people.map(|person| format!("{person}\n")).concat());
    let orders =
        ["p", "P", "q", "none"].map(|n| format!("{}\n", json!({"id": format!("o{n}"), "n": n})));
    items.sandbox.file("orders.jsonl", orders.concat());
    items.check(4, "oP=3 onone= op=2 oq=4");
}

#[test]
fn a_query_gives_changes_and_deletes_from_json_text_or_bytes() {
    for body in ["body", "body::text", "convert_to(body::text, 'UTF8')"] {
        let mut items = Items::from(query(&format!("SELECT {body} AS document, key FROM t")));
        items.task["Source"]["IdColumn"] = "KEY".into();
        items.source.sql(
            r#"CREATE TABLE t (key int, body jsonb); INSERT INTO t VALUES (1, '{"n": 1}'), (2, '{"n": 1}')"#,
        );
        items.check(2, "1=1 2=1");
        items.source.sql(r#"DELETE FROM t WHERE key = 1; INSERT INTO t VALUES (3, '{"n": 3}')"#);
        items.check(1, "2=1 3=3");
    }
}

#[test]
fn an_incremental_query_reads_new_rows_and_still_finds_deletes_and_old_documents() {
    let source = json!({
        "ConnectionName": "source", "TableName": "t", "Incremental": {"Column": "version", "Overlap": 0},
    });
    let mut items = Items::from(source);
    items.script("loadToItems({ n: this.of ? load(this.of).n : this.n })");
    items.source.sql(
        r#"CREATE TABLE t (version int, id text, body text);
           INSERT INTO t VALUES (1, 'a', '{"n": 1}'), (1, 'b', '{"n": 2}'), (1, 'c', '{"n": 3}'), (5, 'd', '{"n": 4}')"#,
    );
    items.check(4, "a=1 b=2 c=3 d=4");
    // That a change below the watermark goes unseen shows that the row is not read.
    items.source.sql(
        r#"UPDATE t SET body = '{"n": 9}' WHERE id = 'a'; DELETE FROM t WHERE id = 'b';
           INSERT INTO t VALUES (6, 'e', '{"of": "c"}')"#,
    );
    items.check(1, "a=1 c=3 d=4 e=3");
    items.task["Source"]["Incremental"]["Reset"] = true.into();
    items.check(1, "a=9 c=3 d=4 e=3");
}

#[test]
fn a_row_that_is_no_document_is_named_or_keeps_its_old_rows() {
    let mut items = Items::from(query("SELECT * FROM t ORDER BY id"));
    items.source.sql(
        r#"CREATE TABLE t (id text, body text); INSERT INTO t VALUES ('a', '{"n": 1}'), ('b', '{"n": 1}')"#,
    );
    items.check(2, "a=1 b=1");
    for (body, words) in [("NULL", "NULL"), ("'[]'", "object"), ("'{secret'", "not JSON")] {
        items.source.sql(&format!("UPDATE t SET body = {body} WHERE id = 'b'"));
        let failure = items.call().failure();
        failure.assert("Transload.BadData", &["row 2", words]);
        assert!(!failure.cause.contains("secret"));
    }
    items.reject();
    items.source.sql("DELETE FROM t WHERE id = 'a'");
    assert_eq!(items.check(0, "b=1")["rejected"], 1);
}

#[test]
fn a_query_reads_the_database_that_it_writes_through_one_connection() {
    let mut items = Items::from(json!({"ConnectionName": "one", "TableName": "t"}));
    let pooled = format!("{};Maximum Pool Size=1", items.target.address.connection_string());
    items.pair.sandbox.store("one", "postgresql", &[("Config__ConnectionString", &pooled)]);
    (items.task["ConnectionStringName"], items.task["BatchSize"]) = ("one".into(), 1.into());
    items
        .target
        .sql("CREATE TABLE t AS SELECT n, json_build_object('n', n) FROM generate_series(1, 3) n");
    items.check(3, "1=1 2=2 3=3");
}

#[test]
fn keys_that_do_not_fit_the_source_are_refused() {
    let mut items = Items::from(Value::Null);
    Raven::stand_in().add_to(&mut items.pair.sandbox, "raven");
    for (source, words) in [
        (json!({}), "ConnectionName or FileToken"),
        (json!({"ConnectionName": "source"}), "Query or TableName"),
        (json!({"ConnectionName": "raven", "TableName": "t"}), "TableName does not go"),
        (json!({"FileToken": "file://files/a", "Incremental": {"Column": "a"}}), "Incremental"),
        (query("SELECT 1 AS id, '{}'::json AS a, '{}'::json AS b"), "JsonColumn"),
    ] {
        items.task["Source"] = source;
        items.call().failure().assert("Transload.InvalidInput", &[words]);
    }
}
