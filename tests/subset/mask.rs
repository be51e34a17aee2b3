//! `Mask`. Each subset is injected with its keys, so the target itself checks joins and uniqueness.

use super::extract::{archived, extract};
use crate::migrate::engines::{ENGINES, Engine, Stores};
use crate::support::{Outcome, Value, json};

const KEY: &str = "made-up key 0815 for tests";

/// Rules such as `person.email Email`, or `person.note Constant x`.
fn mask(rules: &[&str]) -> Value {
    let rule = |rule: &&str| {
        let words: Vec<_> = rule.splitn(4, ['.', ' ']).collect();
        json!({"TableName": words[0], "Column": words[1], "Rule": words[2], "Value": words.get(3)})
    };
    json!({"Key": KEY, "Columns": Vec::from_iter(rules.iter().map(rule))})
}

fn from_person(stores: &Stores, mask: Value) -> Outcome {
    let input = json!({"Branches": [{"TableName": "person"}], "Mode": "All", "Mask": mask});
    extract(&stores.sandbox, input)
}

fn stores(engine: Engine, script: &str) -> Stores {
    let mut stores = Stores::with_source(engine, script);
    stores.add("target", engine);
    stores
}

fn inject(stores: &Stores) {
    let input =
        json!({"Archive": {"FileToken": "file://files/subset"}, "ConnectionName": "target"});
    stores.sandbox.call("SubsetInject", &input).output();
}

/// All that the archive holds, in lower case.
fn content(stores: &Stores) -> String {
    format!("{:?}", archived(&stores.sandbox)).to_lowercase()
}

/// Asserts that a query gives the same, and not nothing, on both sides.
#[track_caller]
fn assert_same(stores: &Stores, sql: &str) {
    let [source, target] = ["source", "target"].map(|store| stores.scalar(store, sql));
    assert!(source == target && source != 0 && !source.is_null(), "{sql}: {source}, {target}");
}

#[test]
fn joins_and_unique_keys_hold_on_every_engine() {
    let code = |n: u32| format!("{}{}", char::from(b'a' + (n / 10) as u8), n % 10);
    let rows = |row: &dyn Fn(u32) -> String| Vec::from_iter((0..260).map(row)).join(",");
    let script = format!(
        "CREATE TABLE person (id int PRIMARY KEY, n int, code varchar(2) UNIQUE, email varchar(24) UNIQUE,
             name varchar(30) UNIQUE, note varchar(20), card varchar(20), boss int, UNIQUE (id, code),
             FOREIGN KEY (boss) REFERENCES person (id));
         CREATE TABLE visit (n int, person_id int, code varchar(9), FOREIGN KEY (person_id, code) REFERENCES person (id, code));
         INSERT INTO person VALUES {}; UPDATE person SET boss = 7700000; INSERT INTO visit VALUES {}, (999, NULL, 'z9')",
        rows(&|n| format!("({}, {n}, '{}', 'secret{n}@corp.test', 'Secret {n}', 'secret', 'secret', NULL)", 7_700_000 + n, code(n))),
        rows(&|n| format!("({n}, {}, '{}')", 7_700_000 + n, code(n))),
    );
    let rules = mask(&[
        "visit.person_id Hash",
        "person.Code hash",
        "person.email Email",
        "person.name Name",
        "person.note Constant n/a",
        "person.card Null",
    ]);
    let mut people = Vec::new();
    for engine in ENGINES {
        let stores = stores(engine, &script);
        from_person(&stores, rules.clone()).output();
        let content = content(&stores);
        assert!(
            !content.contains("secret")
                && !content.contains("\"7700")
                && !content.contains(",7700"),
            "{content}"
        );
        inject(&stores);
        assert_same(
            &stores,
            "SELECT count(*) FROM visit v JOIN person p ON p.id = person_id AND p.code = v.code AND p.n = v.n",
        );
        assert_same(
            &stores,
            "SELECT count(*) FROM person p JOIN person b ON b.id = p.boss AND b.n = 0",
        );
        let masked = "SELECT count(*) FROM person WHERE email LIKE '%@example.com' AND note = 'n/a' AND card IS NULL";
        assert_eq!(stores.scalar("target", masked), 260);
        people.push(stores.lines("target", "person"));
    }
    assert!(people.iter().all(|lines| *lines == people[0]));
}

#[test]
fn masks_never_change_and_follow_the_key() {
    let stores = Stores::with_source(
        Engine::Postgres,
        "CREATE TABLE person (a int, b text, c uuid, d text, e text, f numeric, g bytea, h text);
         INSERT INTO person VALUES (42, 'AB-1234 x', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', 'a@b.test', 'A B', -10.25, 'ab', 'é')",
    );
    let mut rules = mask(&[
        "person.a Hash",
        "person.b Hash",
        "person.c Hash",
        "person.d Email",
        "person.e Name",
        "person.f Hash",
        "person.g Hash",
        "person.h Hash",
    ]);
    let row = |rules: &Value| {
        from_person(&stores, rules.clone()).output();
        archived(&stores.sandbox).remove(0).1.remove(0)
    };
    let known = row(&rules);
    assert_eq!(
        known,
        r"1067707256,SZ-1057 h,597f470c-2d80-4d80-b327-999121cf5860,tkghpdjjcnziyydt@example.com,Corerta Marelvin,-875131472.14,\x0db4,kxlgcrrvnpwwyspf"
    );
    rules["Key"] = Value::Null;
    rules["KeyFileToken"] = stores.sandbox.file("key", format!("{KEY}\n")).into();
    assert_eq!(row(&rules), known);
    stores.sandbox.file("key", format!("{KEY}!"));
    assert!(row(&rules).split(',').zip(known.split(',')).all(|(other, known)| other != known));
}

#[test]
fn the_two_sides_of_a_key_may_differ_in_type() {
    let stores = stores(
        Engine::Postgres,
        "CREATE TABLE person (id bigint PRIMARY KEY, n int, token uuid UNIQUE, code char(6) UNIQUE, amount numeric(9,2) UNIQUE);
         CREATE TABLE visit (n int, small smallint REFERENCES person, token uuid REFERENCES person (token),
             code varchar(9) REFERENCES person (code), amount int REFERENCES person (amount));
         INSERT INTO person SELECT id, id % 1000, gen_random_uuid(), 'k' || id % 1000, id % 1000
             FROM unnest('{-32768,0,1,32767,32770,9223372036854775807}'::bigint[]) id;
         INSERT INTO visit SELECT n, id, token, code, amount FROM person WHERE id <= 32767",
    );
    from_person(
        &stores,
        mask(&["person.id Hash", "visit.token Hash", "visit.code Hash", "person.amount Hash"]),
    )
    .output();
    inject(&stores);
    assert_same(
        &stores,
        "SELECT count(*) FROM visit v JOIN person p
             ON (p.id, p.token, p.code, p.amount, p.n) = (small, v.token, v.code, v.amount, v.n)",
    );
    for column in ["id", "token", "code", "amount"] {
        let [source, target] = [0, 1].map(|side| {
            stores.postgres[side].sql(&format!("SELECT {column} FROM person ORDER BY n"))
        });
        assert!(
            source.lines().zip(target.lines()).all(|(source, target)| source != target),
            "{column}"
        );
    }
}

#[test]
fn letter_case_counts_exactly_where_it_did() {
    for rule in ["Hash", "Email", "Name"] {
        let rules = mask(&[&format!("person.code {rule}")]);
        for (engine, collation, people, visits) in [
            (
                Engine::Postgres,
                "",
                "(1, 'ann'), (2, 'Ann'), (3, 'ann '), (4, 'é'), (5, 'É')",
                "(2, 'Ann'), (5, 'É')",
            ),
            (
                Engine::MariaDb,
                "COLLATE utf8mb4_general_ci",
                "(1, 'ann'), (2, 'José')",
                "(1, 'ANN '), (2, 'JOSÉ')",
            ),
        ] {
            let stores = stores(engine, &format!(
                "CREATE TABLE person (n int, code varchar(40) {collation} PRIMARY KEY);
                 CREATE TABLE visit (n int, code varchar(50) {collation}, FOREIGN KEY (code) REFERENCES person (code));
                 INSERT INTO person VALUES {people}; INSERT INTO visit VALUES {visits}"
            ));
            from_person(&stores, rules.clone()).output();
            inject(&stores);
            assert_same(
                &stores,
                "SELECT sum(p.n * 10 + v.n) FROM visit v JOIN person p ON p.code = v.code",
            );
        }
    }
}

#[test]
fn a_mask_that_would_break_a_key_fails_without_a_value() {
    let stores = Stores::with_source(
        Engine::MariaDb,
        "CREATE TABLE person (code varchar(20) COLLATE utf8mb4_general_ci PRIMARY KEY, tag varchar(1) COLLATE utf8mb4_bin UNIQUE);
         CREATE TABLE visit (code varchar(20) COLLATE utf8mb4_general_ci, CONSTRAINT by_code FOREIGN KEY (code) REFERENCES person (code));
         INSERT INTO person SELECT concat('sécret', seq), char(19968 + seq USING ucs2) FROM seq_1_to_30;
         INSERT INTO visit VALUES ('secret1')",
    );
    for (rule, words) in [
        ("person.code Hash", "by_code"),
        ("person.tag Hash", "tag: two values of a key got the same mask"),
    ] {
        let outcome = from_person(&stores, mask(&[rule]));
        outcome.failure().assert("Transload.BadData", &[words]);
        assert!(!outcome.stderr.contains("cret1"));
        assert!(
            std::fs::read_dir(stores.sandbox.path("files/subset"))
                .is_ok_and(|mut left| left.next().is_none())
        );
    }
}

#[test]
fn nothing_beside_a_column_gives_it_away() {
    let stores = stores(
        Engine::Postgres,
        r#"CREATE TABLE person (id int GENERATED BY DEFAULT AS IDENTITY (START 7700000) PRIMARY KEY,
               "E Mail" text UNIQUE CHECK ("E Mail" LIKE '%@%'), loud text NOT NULL GENERATED ALWAYS AS (upper("E Mail")) STORED);
           CREATE TABLE former () INHERITS (person);
           CREATE TABLE letter (address text REFERENCES person ("E Mail"));
           INSERT INTO person ("E Mail") VALUES ('secret@corp.test'); INSERT INTO former VALUES (7700005, 'secret2@corp.test')"#,
    );
    let rules = mask(&["person.id Hash", "letter.address Email"]);
    // The subset lacks the table of the last rule, and its key still leads to the parent.
    let input = json!({"Branches": [{"TableName": "person"}], "Mode": "Referenced", "Mask": rules});
    let output = extract(&stores.sandbox, input).output();
    assert_eq!(output["masked"]["public.person"], json!(["id", "E Mail", "loud"]));
    assert!(output["notes"].to_string().contains("reads the masked column E Mail"), "{output}");
    let content = content(&stores);
    assert!(!content.contains("secret") && !content.contains("77000"), "{content}");
    inject(&stores);
    assert_eq!(stores.postgres[1].sql(r#"SELECT loud = upper("E Mail") FROM ONLY person"#), "t");
    stores.postgres[1].sql(r#"INSERT INTO person ("E Mail") VALUES ('new@example.com')"#);
}

#[test]
fn a_declared_relation_carries_a_mask() {
    let stores = stores(
        Engine::Sqlite,
        "CREATE TABLE person (id integer PRIMARY KEY); CREATE TABLE visit (who text);
         INSERT INTO person VALUES (7700001); INSERT INTO visit VALUES ('7700001')",
    );
    let relation = json!({"TableName": "visit", "Columns": ["who"], "ParentTableName": "person"});
    let input = json!({"Branches": [{"TableName": "person"}], "Relations": [relation], "Mask": mask(&["person.id Hash"])});
    extract(&stores.sandbox, input).output();
    let lines: Vec<_> =
        archived(&stores.sandbox).into_iter().map(|(_, lines)| lines.concat()).collect();
    assert!(lines.len() == 2 && lines[0] == lines[1] && lines[0] != "7700001", "{lines:?}");
}

#[test]
fn a_row_that_had_no_parent_is_no_reason_to_fail() {
    let stores = Stores::with_source(
        Engine::Sqlite,
        "CREATE TABLE office (code text PRIMARY KEY); CREATE TABLE person (office text);
         INSERT INTO office VALUES ('Liège'); INSERT INTO person VALUES ('Liège'), ('gone')",
    );
    let relation =
        json!({"TableName": "person", "Columns": ["office"], "ParentTableName": "office"});
    let input = json!({"Branches": [{"TableName": "person"}], "Relations": [relation], "Mask": mask(&["office.code Hash"])});
    assert_eq!(extract(&stores.sandbox, input).output()["rows"], 3);
}

#[test]
fn bad_rules_are_refused_before_anything_is_written() {
    let stores = Stores::with_source(
        Engine::Postgres,
        "CREATE TABLE person (id int PRIMARY KEY, email text UNIQUE, tag varchar(3), born date, nick text,
             loud text GENERATED ALWAYS AS (upper(tag)) STORED);
         CREATE UNIQUE INDEX ON person (lower(nick)) WHERE born IS NULL;
         CREATE TABLE visit (email text NOT NULL REFERENCES person (email))",
    );
    let with = |key: &str, value: Value| {
        let mut mask = mask(&["person.email Email"]);
        mask[key] = value;
        mask
    };
    for (mask, words) in [
        (mask(&["person.emial Email"]), "emial is not one column"),
        (mask(&["person.email Scramble"]), "unknown variant `Scramble`"),
        (
            mask(&["person.email Null"]),
            "public.visit.email, which follows public.person.email, cannot be NULL",
        ),
        (mask(&["person.email Email", "visit.email Hash"]), "need the same"),
        (mask(&["person.tag Null", "person.tag Hash"]), "already has a rule"),
        (mask(&["person.nick Constant x"]), "is part of a key"),
        (mask(&["person.tag Constant long"]), "cannot hold the Value"),
        (mask(&["person.tag Constant"]), "needs a Value"),
        (mask(&["person.tag Email"]), "too short for Email"),
        (mask(&["person.born Hash"]), "has the type date"),
        (mask(&["person.id Name"]), "has the type integer"),
        (mask(&["person.loud Hash"]), "Mask what it is computed from"),
        (mask(&[]), "nothing would be masked"),
        (with("Key", Value::Null), "need a Key"),
        (with("Key", "made-up".into()), "too easy to guess"),
        (with("Rules", json!([])), "unknown key Rules"),
    ] {
        let failure = from_person(&stores, mask).failure();
        failure.assert("Transload.InvalidInput", &[words]);
        assert!(!failure.cause.contains("made-up"));
    }
    from_person(&stores, mask(&["persn.id Hash"]))
        .failure()
        .assert("", &["Mask.Columns[0]", "persn does not exist"]);
    let misnamed =
        json!({"Branches": [{"TableName": "person"}], "Masking": mask(&["person.id Hash"])});
    extract(&stores.sandbox, misnamed)
        .failure()
        .assert("Transload.InvalidInput", &["did you mean Mask?"]);
    assert!(!stores.sandbox.path("files/subset").exists());
}
