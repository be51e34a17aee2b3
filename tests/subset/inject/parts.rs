//! PostgreSQL's partitions and inheritance.

use super::{counts, extract, inject};
use crate::support::{Pair, json};

#[test]
fn an_heirs_row_is_not_taken_for_one_of_the_table_itself() {
    let pair = Pair::create();
    pair.both(
        "CREATE TABLE t (id int PRIMARY KEY, name text); CREATE TABLE heir (PRIMARY KEY (id)) INHERITS (t);
         CREATE TABLE log (name text); CREATE TABLE old_log () INHERITS (log);
         INSERT INTO heir VALUES (1, 'heir'); INSERT INTO old_log VALUES ('a')",
    );
    pair.source.sql("INSERT INTO t VALUES (1, 'own'); INSERT INTO log VALUES ('a')");
    extract(&pair.sandbox, &["heir", "t", "log"], json!({}));
    assert_eq!(counts(inject(&pair.sandbox, json!({"OnConflict": "Skip"}))), [2, 0, 2]);
    pair.target.sql("UPDATE ONLY t SET name = 'changed'");
    assert_eq!(counts(inject(&pair.sandbox, json!({"OnConflict": "Update"}))), [0, 1, 3]);
    for table in ["t", "heir", "log"] {
        pair.assert_copied(table);
    }
}

#[test]
fn a_partitions_key_does_not_bind_those_that_refer_elsewhere() {
    let pair = Pair::create();
    pair.both(
        "CREATE TABLE ship (id int PRIMARY KEY); CREATE TABLE port (id int PRIMARY KEY);
         CREATE TABLE note (kind text, about int) PARTITION BY LIST (kind);
         CREATE TABLE on_ship PARTITION OF note (FOREIGN KEY (about) REFERENCES ship) FOR VALUES IN ('ship');
         CREATE TABLE on_port PARTITION OF note (FOREIGN KEY (about) REFERENCES port) FOR VALUES IN ('port');
         CREATE TABLE loose PARTITION OF note DEFAULT",
    );
    pair.source.sql(
        "INSERT INTO ship VALUES (1), (2); INSERT INTO port VALUES (1);
         INSERT INTO note VALUES ('ship', 1), ('ship', 2), ('port', 1), ('none', 9)",
    );
    let branches = json!([{"TableName": "ship"}, {"TableName": "note", "Filter": "about = 9"}]);
    let output = extract(&pair.sandbox, &[], json!({"Mode": "All", "Branches": branches}));
    assert_eq!(output["tables"], json!({"public.note": 3, "public.port": 0, "public.ship": 2}));
    assert_eq!(counts(inject(&pair.sandbox, json!({"CreateTables": false}))), [5, 0, 0]);
    assert_eq!(pair.target.sql("SELECT * FROM note ORDER BY about"), "ship|1\nship|2\nnone|9");
}
