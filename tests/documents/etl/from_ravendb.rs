//! What only a store of documents has: attachments, and ids that ignore case.

use super::*;

on_each_engine!(attachments_fill_a_binary_column, an_id_in_another_case_finds_its_rows);

fn reading(raven: &Raven, mut etl: Etl) -> Etl {
    raven.add_to(&mut etl.bench.sandbox, "raven");
    etl.task["Source"] = json!({"ConnectionName": "raven"});
    etl
}

fn attachments_fill_a_binary_column(etl: Etl) {
    let script = "var attachments = this['@metadata']['@attachments'];
        for (var i = 0; i < attachments.length; i++) {
            loadToItems({ Name: attachments[i].Name, Content: loadAttachment(attachments[i].Name) });
        }";
    let (binary, hex) = match etl.engine.kind {
        "postgresql" => ("BYTEA", "encode(content, 'hex')"),
        _ => ("BLOB", "lower(hex(content))"),
    };
    let raven = Raven::stand_in();
    let etl =
        reading(&raven, etl.with_items(&format!("name VARCHAR(20), content {binary}"), script));
    raven.put_all("Orders", ["with", "without"].map(|id| (id.to_owned(), json!({}))));
    raven.attach("with", "a.bin", b"\0\xff\\\n");
    assert_eq!(etl.run(), [2, 1, 0]);
    raven.attach("with", "b.bin", b"b");
    assert_eq!(etl.run(), [1, 2, 1]);
    assert_eq!(
        etl.sql(&format!("SELECT id, name, {hex} AS digits FROM items ORDER BY name")),
        "with|a.bin|00ff5c0a with|b.bin|62"
    );
}

fn an_id_in_another_case_finds_its_rows(etl: Etl) {
    let raven = Raven::stand_in();
    let etl = reading(&raven, etl.with_items(NAMES.0, NAMES.1));
    raven.put_all("Orders", ["Orders/1-A", "Orders/2-A"].map(|id| (id.to_owned(), named("old"))));
    etl.run();
    raven.delete("Orders/1-A");
    raven.delete("Orders/2-A");
    raven.put("Orders", "ORDERS/2-a", named("new"));
    assert_eq!(etl.run(), [1, 1, 2]);
    assert_eq!(etl.items(), "ORDERS/2-a|new");
}
