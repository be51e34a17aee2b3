//! What is refused changes nothing.

use std::fs;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::{ARCHIVE, FLEET, FLEET_ROWS, extract, inject};
use crate::migrate::{assert_notes, relations};
use crate::support::{Pair, json};

fn fleet() -> Pair {
    let pair = Pair::create();
    pair.source.sql(&format!("{FLEET} {FLEET_ROWS}"));
    pair
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

#[test]
fn a_wrong_password() {
    let pair = fleet();
    let archive = |password: &str| json!({"Archive": {"FileToken": ARCHIVE, "Password": password}});
    extract(&pair.sandbox, &["ship"], archive("open sesame"));
    let outcome = inject(&pair.sandbox, archive("open barley"));
    outcome.failure().assert("Transload.InvalidInput", &["Password"]);
    assert!(!outcome.stderr.contains("barley"));
    assert_eq!(relations(&pair.target), "NULL");
    assert_eq!(inject(&pair.sandbox, archive("open sesame")).output()["rows"], 4);
}

#[test]
fn a_damaged_archive() {
    let pair = fleet();
    extract(&pair.sandbox, &["ship"], json!({}));
    let mut parts = files(&pair.sandbox.path("files/subset"));
    parts.retain(|path| path.file_name().unwrap().to_string_lossy().starts_with("table-"));
    assert_eq!(parts.len(), 2);
    for part in parts {
        let whole = fs::read(&part).unwrap();
        let mut damaged = whole.clone();
        damaged[whole.len() / 2] ^= 1;
        fs::write(&part, damaged).unwrap();
        inject(&pair.sandbox, json!({})).failure().assert("Transload.BadData", &["the archive"]);
        assert_eq!(relations(&pair.target), "NULL");
        fs::write(&part, whole).unwrap();
    }
}

#[test]
fn an_incompatible_target_hears_of_every_mismatch() {
    let pair = fleet();
    pair.source.sql("CREATE TABLE flag (id int); CREATE TABLE port (id int); INSERT INTO flag VALUES (1); INSERT INTO port VALUES (1)");
    extract(&pair.sandbox, &["ship", "flag", "port"], json!({}));
    pair.target.sql(
        "CREATE TABLE ship (id uuid, captain_id int GENERATED ALWAYS AS (1) STORED, owner text NOT NULL, spare int);
         CREATE TABLE \"Captain\" (\"ID\" bigint, ship_id int); CREATE VIEW flag AS SELECT 1 AS id",
    );
    let failure = inject(&pair.sandbox, json!({"CreateTables": false})).failure();
    failure.assert(
        "Transload.InvalidInput",
        &[
            "public.ship.id: integer cannot be converted to uuid",
            "public.ship has no column name",
            "public.ship.captain_id is generated",
            "public.ship.owner is NOT NULL",
            "public.flag is a view",
            "public.port does not exist",
        ],
    );
    assert_eq!(failure.cause.matches("; ").count(), 5, "{failure:?}");
    inject(&pair.sandbox, json!({}))
        .failure()
        .assert("Transload.InvalidInput", &["no column name"]);
    assert_eq!(relations(&pair.target), "Captain,ship");
    assert_eq!(pair.target.sql("TABLE \"Captain\""), "");
}

#[test]
fn a_value_that_does_not_fit_undoes_the_tables_before_it() {
    let pair = fleet();
    pair.source.sql("CREATE TABLE log (ship_id int REFERENCES ship, entry text); INSERT INTO log VALUES (1, 'too long')");
    extract(&pair.sandbox, &["log"], json!({}));
    pair.target.sql("CREATE TABLE log (ship_id int, entry varchar(3))");
    inject(&pair.sandbox, json!({}))
        .failure()
        .assert("Transload.BadData", &["public.log", "column entry"]);
    assert_eq!(relations(&pair.target), "log");
}

#[test]
fn sql_in_an_edited_archive_does_not_run() {
    let pair = Pair::create();
    pair.source.sql("CREATE TABLE t (id smallint CONSTRAINT positive CHECK (id > 0), n int DEFAULT 1 + 1); INSERT INTO t VALUES (1)");
    extract(&pair.sandbox, &["t"], json!({}));
    pair.target.sql("CREATE SEQUENCE untouched");
    let mark = pair.sandbox.path("files/subset/_subset.json");
    let index = files(mark.parent().unwrap())
        .into_iter()
        .find(|path| path.ends_with("tables.json"))
        .unwrap();
    let mut text = fs::read_to_string(&index).unwrap();
    let digest = |text: &str| hex::encode(Sha256::digest(text));
    let old_digest = digest(&text);
    for (old, new) in [
        ("\"smallint\"", "\"smallint); CREATE TABLE more (id int\""),
        ("(id > 0)", "setval('untouched', 9) > 0"),
        ("(1 + 1)", "1)); CREATE TABLE most (id int DEFAULT (1"),
    ] {
        assert!(text.contains(old), "{old}");
        text = text.replace(old, new);
    }
    fs::write(&mark, fs::read_to_string(&mark).unwrap().replace(&old_digest, &digest(&text)))
        .unwrap();
    fs::write(&index, text).unwrap();
    assert_notes(
        &inject(&pair.sandbox, json!({})).output(),
        &["type of column id", "check positive", "default of column n"],
    );
    assert_eq!(relations(&pair.target), "t");
    assert_eq!(pair.target.sql("SELECT nextval('untouched')"), "1");
    pair.assert_copied("t");
}
