//! Tables without a key, which do not keep a row as it was sent.

use super::{counts, extract, inject};
use crate::migrate::assert_notes;
use crate::migrate::engines::{Engine, Stores};
use crate::support::{Pair, json};

#[test]
fn rows_that_a_partitions_trigger_changes_are_not_added_twice() {
    let pair = Pair::create();
    pair.both(
        "CREATE TABLE t (n int, name text) PARTITION BY RANGE (n); CREATE TABLE part PARTITION OF t DEFAULT",
    );
    pair.source.sql("INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'C')");
    pair.target.sql(
        "CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.name = upper(NEW.name); RETURN NEW; END $$;
         CREATE TRIGGER f BEFORE INSERT ON part FOR EACH ROW EXECUTE FUNCTION f()",
    );
    let take = |filter: &str| {
        extract(&pair.sandbox, &[], json!({"Branches": [{"TableName": "t", "Filter": filter}]}))
    };
    for filter in ["n = 1", "n > 1"] {
        take(filter);
        assert_notes(&inject(&pair.sandbox, json!({})).output(), &["triggers changed 1 rows"]);
    }
    for (filter, rule) in [("n = 1", "Fail"), ("true", "Skip")] {
        take(filter);
        inject(&pair.sandbox, json!({"OnConflict": rule}))
            .failure()
            .assert("Transload.BadData", &["public.t", "may have some of them already"]);
    }
    assert_eq!(pair.target.sql("SELECT * FROM t ORDER BY n"), "1|A\n2|B\n3|C");
}

#[test]
fn a_value_that_the_engine_spells_otherwise_is_not_added_twice() {
    let mut stores = Stores::with_source(
        Engine::Postgres,
        "CREATE TABLE t (n int, x float8); INSERT INTO t VALUES (1, '-0'), (2, 0.5)",
    );
    extract(&stores.sandbox, &["t"], json!({}));
    stores.add("target", Engine::MariaDb);
    assert_eq!(counts(inject(&stores.sandbox, json!({}))), [2, 0, 0]);
    assert_eq!(counts(inject(&stores.sandbox, json!({"OnConflict": "Skip"}))), [0, 0, 2]);
    assert_eq!(stores.scalar("target", "SELECT COUNT(*) FROM t"), 2);
}

#[test]
fn a_rounded_row_is_not_added_twice() {
    let pair = Pair::create();
    pair.source.sql("CREATE TABLE t (x numeric); INSERT INTO t VALUES (1.23), (4.56)");
    pair.target.sql("CREATE TABLE t (x numeric(3, 1))");
    extract(&pair.sandbox, &["t"], json!({}));
    let run = |rule: &str| inject(&pair.sandbox, json!({"OnConflict": rule}));
    assert_eq!(counts(run("Fail")), [2, 0, 0]);
    run("Fail").failure().assert("Transload.BadData", &["already has 2"]);
    assert_eq!(counts(run("Skip")), [0, 0, 2]);
    pair.target.sql("DELETE FROM t WHERE x > 2");
    run("Skip").failure().assert("Transload.BadData", &["cannot be told"]);
    assert_eq!(pair.target.sql("TABLE t"), "1.2");
}
