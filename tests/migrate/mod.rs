//! `Migrate`.

mod committing;
pub(crate) mod engines;
mod existing;
mod samples;
mod scenario;
mod snapshot;
mod structure;

use serde_json::Value;

use crate::support::{Db, Outcome, Pair, json};

/// From `source` to `target`, with more keys.
fn input(more: Value) -> Value {
    let mut input = json!({"Source": {"ConnectionName": "source"}, "Destination": {"ConnectionName": "target"}});
    input.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    input
}

#[track_caller]
fn migrate(pair: &Pair, more: Value) -> Outcome {
    pair.sandbox.call("Migrate", &input(more))
}

#[track_caller]
pub(crate) fn assert_notes(output: &Value, words: &[&str]) {
    let notes = output["notes"].to_string();
    for word in words {
        assert!(notes.contains(word), "expected {word:?} in {notes}");
    }
}

fn statuses(output: &Value) -> Vec<&str> {
    let tables = output["tables"].as_array().unwrap();
    tables.iter().map(|table| table["status"].as_str().unwrap()).collect()
}

/// The columns, keys and indexes of the tables in `public`, as the catalog prints them.
fn definitions(db: &Db) -> String {
    db.sql(
        "WITH t AS (SELECT oid, relname FROM pg_class WHERE relnamespace = 'public'::regnamespace
                    AND relkind IN ('r', 'p') AND NOT relispartition AND relname <> '_transload_records')
         SELECT concat_ws(' ', relname, attname, format_type(atttypid, atttypmod), attnotnull, attidentity,
                          attgenerated, attcollation::regcollation, pg_get_expr(adbin, adrelid)) COLLATE \"C\"
         FROM t JOIN pg_attribute ON attrelid = t.oid AND attnum > 0 AND NOT attisdropped
              LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
         UNION ALL SELECT concat_ws(' ', relname, conname, pg_get_constraintdef(k.oid))
                   FROM t JOIN pg_constraint k ON conrelid = t.oid AND contype <> 'n'
         UNION ALL SELECT replace(pg_get_indexdef(indexrelid), ' ONLY', '') FROM t JOIN pg_index ON indrelid = t.oid
         ORDER BY 1",
    )
}

pub(crate) fn relations(db: &Db) -> String {
    db.sql(
        "SELECT string_agg(relname, ',' ORDER BY relname) FROM pg_class
         WHERE relnamespace = 'public'::regnamespace AND relkind = 'r'",
    )
}
