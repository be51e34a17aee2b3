//! Archives in files.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use sha2::{Digest, Sha256};

use crate::support::{
    Cluster, Db, Outcome, Pair, S3Bucket, Sandbox, SftpFolder, Value, checkout, json,
};

const PASSWORD: &str = "made-up pässword 4711";
/// Hash cannot mask the NaN, so an extract with [`failing_mask`] fails at its second table.
pub(super) const SHOP: &str = "
    CREATE TABLE customer (id int PRIMARY KEY, nickname text);
    CREATE TABLE purchase (id int PRIMARY KEY, customer_id int REFERENCES customer, price numeric(8,2));
    INSERT INTO customer VALUES (1, 'first-buyer'), (2, NULL);
    INSERT INTO purchase VALUES (1, 1, 1.5), (2, 2, 'NaN')";
/// Values that a text format or another engine could change.
pub(super) const ODD_VALUES: &str = r#"
    CREATE TABLE customer (id int PRIMARY KEY, "a,""b" text, c char(4), d numeric, e numeric(9,3), f float8, g float4,
        h bytea, i date, j timestamptz, k timestamp(3), l time, m timetz, n interval, o uuid, p json, q jsonb,
        r text[], s int4range, t bit varying, u boolean, v xml, w inet, x bigint, y point);
    INSERT INTO customer (id) VALUES (0);
    INSERT INTO customer VALUES
        (1, '', '', 1e100, 'NaN', '-0', 'NaN', '', 'infinity', '-infinity', '0044-03-15 BC', '24:00', '01:02+05:45',
         '1 year -2 days 0.000001 s', gen_random_uuid(), '{"b": 1,  "b": 1e400}', 'null', '{NULL,"",",","\""}',
         'empty', '', true, '<a> </a>', '::1/64', -9223372036854775808, '(0.1,-0)'),
        (2, E' \\.\r\n"é😀\t', ' a', 1.500, -0.001, 5e-324, 3.4e38, '\x00ff', '5874897-12-31', '294276-12-31 23:59Z',
         '2025-03-30 02:30:00.123', '00:00', NULL, NULL, NULL, ' [] ', '"x"', '[2:2]={a}', '[1,)', '01', false,
         NULL, NULL, 9223372036854775807, NULL);
    CREATE TABLE lone (id int REFERENCES customer); INSERT INTO lone VALUES (1), (1), (NULL), (NULL)"#;

pub(super) fn request(archive: &Value) -> Value {
    json!({"ConnectionName": "source", "Branches": [{"TableName": "customer"}], "Archive": archive})
}

pub(super) fn extract_to(sandbox: &Sandbox, archive: &Value) -> Outcome {
    sandbox.call("SubsetExtract", &request(archive))
}

pub(super) fn inject_from(sandbox: &Sandbox, archive: &Value) -> Outcome {
    sandbox.call("SubsetInject", &json!({"Archive": archive, "ConnectionName": "target"}))
}

pub(super) fn failing_mask(archive: &Value) -> Value {
    let rule = json!({"TableName": "purchase", "Column": "price", "Rule": "Hash"});
    let mut input = request(archive);
    input["Mask"] = json!({"Key": PASSWORD, "Columns": [rule]});
    input
}

pub(super) fn assert_exact(pair: &Pair, archive: &Value) {
    let mut input = request(archive);
    input["Branches"] = json!([{"TableName": "customer"}, {"TableName": "lone"}]);
    assert_eq!(pair.sandbox.call("SubsetExtract", &input).output()["rows"], 7);
    inject_from(&pair.sandbox, archive).output();
    pair.assert_copied("customer");
    pair.assert_copied("lone");
    pair.target.sql("DROP TABLE lone, customer");
}

pub(super) fn shop() -> Pair {
    let pair = Pair::create();
    pair.source.sql(SHOP);
    pair
}

#[track_caller]
pub(super) fn assert_untouched(target: &Db) {
    assert_eq!(target.sql("SELECT count(*) FROM pg_tables WHERE schemaname = 'public'"), "0");
}

fn plain() -> Value {
    json!({"FileToken": "file://files/subset/"})
}

fn encrypted(password: &str) -> Value {
    json!({"FileToken": "file://files/subset", "Password": password})
}

/// The folder of the archive's one run.
fn run_of(sandbox: &Sandbox) -> PathBuf {
    let [mark, run] = &entries(&sandbox.path("files/subset"))[..] else { panic!("not one run") };
    assert!(mark.ends_with("_subset.json"));
    run.clone()
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

/// Changes the list of tables, as someone would who also mends its checksum.
fn rewrite(sandbox: &Sandbox, list: &Path, old: &str, new: &str) {
    let before = fs::read(list).unwrap();
    let at = before.windows(old.len()).position(|window| window == old.as_bytes()).unwrap();
    let after = [&before[..at], new.as_bytes(), &before[at + old.len()..]].concat();
    let [from, to] = [&before, &after].map(|bytes| hex::encode(Sha256::digest(bytes)));
    let mark = sandbox.path("files/subset/_subset.json");
    fs::write(&mark, fs::read_to_string(&mark).unwrap().replace(&from, &to)).unwrap();
    fs::write(list, after).unwrap();
}

#[test]
fn every_value_comes_back_from_a_folder_sftp_and_s3() {
    let (mut pair, bucket, sftp) = (Pair::create(), S3Bucket::create(), SftpFolder::create());
    bucket.add_to(&mut pair.sandbox, "lake");
    sftp.add_to(&mut pair.sandbox, "partner");
    pair.source.sql(ODD_VALUES);
    // More than a block of the cipher and of the writer.
    pair.source.sql("UPDATE customer SET h = (SELECT string_agg(sha256(int4send(n)), '') FROM generate_series(1, 20000) n) WHERE id = 0");
    assert_exact(&pair, &plain());
    assert_exact(&pair, &json!({"FileToken": "sftp://partner/a/b/_subset.json"}));
    assert_exact(&pair, &json!({"FileToken": "s3://lake/a", "Password": PASSWORD}));
}

#[test]
fn only_a_finished_extract_replaces_an_archive() {
    let pair = shop();
    extract_to(&pair.sandbox, &plain()).output();
    let first = run_of(&pair.sandbox);
    pair.source.sql("INSERT INTO customer VALUES (3)");
    pair.sandbox
        .call("SubsetExtract", &failing_mask(&plain()))
        .failure()
        .assert("Transload.BadData", &["purchase", "price"]);
    assert_eq!(run_of(&pair.sandbox), first);
    assert_eq!(inject_from(&pair.sandbox, &plain()).output()["rows"], 4);

    let killed = "subset/subset-1000000000-0123456789abcdef/table-0001.csv.zst";
    let running = "subset/subset-4000000000-0123456789abcdef/table-0001.csv.zst";
    let kept = [running, "subset/own/table-0001.csv.zst", "subset/notes.txt"];
    for file in kept.iter().chain([&killed]) {
        pair.sandbox.file(file, "x");
    }
    fs::write(first.join("own.txt"), "x").unwrap();
    assert_eq!(extract_to(&pair.sandbox, &plain()).output()["rows"], 5);
    let exists = |file: &str| pair.sandbox.path(&format!("files/{file}")).exists();
    assert!(kept.into_iter().all(exists) && !exists(killed));
    assert_eq!(entries(&first), [first.join("own.txt")]);
}

#[test]
fn damage_is_named_and_changes_nothing() {
    let pair = shop();
    let refused =
        |kind, words: &[&str]| inject_from(&pair.sandbox, &plain()).failure().assert(kind, words);
    refused("Transload.FileFailed", &["there is no _subset.json"]);
    extract_to(&pair.sandbox, &plain()).output();
    let (mark, files) =
        (pair.sandbox.path("files/subset/_subset.json"), entries(&run_of(&pair.sandbox)));
    for (file, other) in files.iter().zip(files.iter().cycle().skip(1)) {
        let (whole, name) = (fs::read(file).unwrap(), file.file_name().unwrap().to_str().unwrap());
        let mut changed = whole.clone();
        changed[whole.len() / 2] ^= 1;
        for bytes in [whole[..whole.len() - 1].to_vec(), changed, fs::read(other).unwrap()] {
            fs::write(file, bytes).unwrap();
            refused("Transload.BadData", &[name, "cut, changed or swapped"]);
        }
        fs::remove_file(file).unwrap();
        refused("Transload.BadData", &[name, "is missing"]);
        fs::write(file, whole).unwrap();
    }
    let whole = fs::read_to_string(&mark).unwrap();
    for (text, kind, words) in [
        (whole[..40].to_owned(), "Transload.BadData", "_subset.json cannot be read"),
        (whole.replace("\"subset-", "\"../subset-"), "Transload.BadData", "no extract writes"),
        (
            whole.replace("\"version\": 1", "\"version\": 2"),
            "Transload.InvalidInput",
            "a newer Transload",
        ),
    ] {
        fs::write(&mark, &text).unwrap();
        refused(kind, &[words]);
        extract_to(&pair.sandbox, &plain()).failure().assert(kind, &[words]);
        assert_eq!(fs::read_to_string(&mark).unwrap(), text);
    }
    fs::write(&mark, whole).unwrap();
    inject_from(&pair.sandbox, &encrypted(PASSWORD))
        .failure()
        .assert("Transload.InvalidInput", &["it is not encrypted"]);
    rewrite(&pair.sandbox, &files[2], "\"customer_id\"", "\"other\"");
    refused("Transload.BadData", &["purchase has a foreign key on missing columns"]);
    assert_untouched(&pair.target);
}

#[test]
fn a_password_hides_everything_and_shows_nowhere() {
    let mut pair = shop();
    pair.sandbox.set("RUST_LOG", "trace");
    // A temporary file would fail here.
    let nowhere = pair.sandbox.path("nowhere").display().to_string();
    pair.sandbox.set("TMPDIR", &nowhere);
    let outcome = extract_to(&pair.sandbox, &encrypted(PASSWORD));
    assert!(!format!("{outcome:?}").contains("made-up"));
    outcome.output();
    let files = entries(&run_of(&pair.sandbox));
    for file in files.iter().chain([&pair.sandbox.path("files/subset/_subset.json")]) {
        let text = format!("{file:?} {}", String::from_utf8_lossy(&fs::read(file).unwrap()));
        assert!(
            !["customer", "nickname", "buyer", "made-up"].iter().any(|word| text.contains(word))
        );
        assert!(text.contains("age-encryption.org/v1") || file.ends_with("_subset.json"));
    }
    let refused = |archive: Value, kind, words: &str| {
        let outcome = inject_from(&pair.sandbox, &archive);
        assert!(!format!("{outcome:?}").contains("made-up"));
        outcome.failure().assert(kind, &[words]);
    };
    refused(plain(), "Transload.InvalidInput", "give its Password");
    refused(encrypted("made-up other"), "Transload.InvalidInput", "the Password is wrong");
    let whole = fs::read(&files[1]).unwrap();
    fs::write(&files[1], &whole[..whole.len() - 1]).unwrap();
    refused(encrypted(PASSWORD), "Transload.BadData", "table-0002.csv.zst.age was cut");
    fs::write(&files[1], whole).unwrap();
    rewrite(&pair.sandbox, &files[2], " 18\n", " 40\n");
    refused(encrypted(PASSWORD), "Transload.BadData", "work factor 40");
    rewrite(&pair.sandbox, &files[2], " 40\n", " 18\n");
    assert_untouched(&pair.target);

    let token = pair.sandbox.file("secret.txt", format!("{PASSWORD}\r\n"));
    inject_from(
        &pair.sandbox,
        &json!({"FileToken": "file://files/subset", "PasswordFileToken": token}),
    )
    .output();
    pair.assert_copied("purchase");
}

#[test]
fn input_that_would_leave_an_archive_open_is_refused() {
    let pair = shop();
    let folder = "file://files/subset";
    for (archive, words) in [
        (json!({"FileToken": folder, "Passphrase": PASSWORD}), "unknown key Passphrase"),
        (json!({"FileToken": folder, "Password": ""}), "the Password is empty"),
        (json!({"FileToken": folder, "Password": 987654321}), "Password: expected text"),
        (json!({"ConnectionName": "target", "Password": PASSWORD}), "encrypts only files"),
        (json!({"FileToken": folder, "ConnectionName": "target"}), "not both"),
        (json!({"FileToken": pair.sandbox.file("taken", "x")}), "is a file"),
    ] {
        let failure = extract_to(&pair.sandbox, &archive).failure();
        failure.assert("Transload.InvalidInput", &[words]);
        assert!(!failure.cause.contains("987654321") && !failure.cause.contains(PASSWORD));
    }
    assert!(!pair.sandbox.path("files/subset").exists());
}

/// The program reads a password only from a terminal.
const AGE_IN_A_TERMINAL: &str = r#"
import os, pty, sys
process, terminal = pty.fork()
if process == 0:
    os.execv(sys.argv[2], sys.argv[2:])
os.read(terminal, 1024)
os.write(terminal, os.fsencode(sys.argv[1]) + b"\n")
sys.exit(os.waitstatus_to_exitcode(os.waitpid(process, 0)[1]))"#;

#[test]
fn the_age_program_opens_an_archive() {
    let Some(age) = std::env::var("TRANSLOAD_TEST_AGE").ok().filter(|path| !path.is_empty()) else {
        let note = b"skipped: the age program needs micromamba\n";
        return std::io::Write::write_all(&mut std::io::stderr(), note).unwrap();
    };
    let Pair { sandbox, source: _source, .. } = shop();
    extract_to(&sandbox, &encrypted(PASSWORD)).output();
    let files = entries(&run_of(&sandbox));
    let (list, key) = (sandbox.path("tables.json"), sandbox.path("key"));
    let mut opening = sandbox.python(&["-c", AGE_IN_A_TERMINAL, PASSWORD, &age, "-d", "-o"]);
    assert!(opening.arg(&list).arg(&files[2]).status().unwrap().success());
    let list: Value = serde_json::from_slice(&fs::read(list).unwrap()).unwrap();
    fs::write(&key, list["archive"]["key"].as_str().unwrap()).unwrap();
    let table = Command::new(age).args(["-d", "-i"]).arg(key).arg(&files[0]).output().unwrap();
    assert_eq!(zstd::decode_all(&table.stdout[..]).unwrap(), b"id,nickname\n1,first-buyer\n2,\n");
}

#[test]
fn archives_of_version_1_are_injected() {
    let (mut sandbox, target) = (Sandbox::create(), Db::create(Cluster::New));
    let folder = checkout("tests/subset/version-1");
    sandbox.database("target", &target).store(
        "old",
        "file",
        &[("Config__BasePath", folder.to_str().unwrap())],
    );
    target.sql(&fs::read_to_string(folder.join("schema.sql")).unwrap());
    for archive in [
        json!({"FileToken": "file://old/plain"}),
        json!({"FileToken": "file://old/encrypted", "Password": PASSWORD}),
        json!({"ConnectionName": "target", "SchemaName": "kept"}),
    ] {
        inject_from(&sandbox, &archive).output();
        let rows = "SELECT nickname, price FROM purchase p JOIN customer c ON c.id = customer_id ORDER BY p.id";
        assert_eq!(target.sql(rows), "first-buyer|1.50\nNULL|NaN");
        assert!(target.try_sql("DELETE FROM customer").unwrap_err().contains("foreign key"));
        target.sql("DROP TABLE purchase, customer");
    }
}
