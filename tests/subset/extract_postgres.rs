//! What `SubsetExtract` meets on PostgreSQL.

use std::fs;

use super::extract::{CUSTOMER_1, archived, company, extract, from, input, subset, with};
use crate::migrate::engines::{Engine, Stores};
use crate::support::{Db, Pair, Sandbox, json, sample_data};

/// A role that may select from these tables and do nothing else, as the store `source` of a new sandbox.
fn reader(db: &Db, tables: &str) -> (Db, Sandbox) {
    let (role, mut sandbox) = (db.create_role(), Sandbox::create());
    db.sql(&format!(
        "GRANT SELECT ON {tables} TO {}; REVOKE TEMPORARY ON DATABASE {} FROM PUBLIC",
        role.address.user, db.address.name
    ));
    sandbox.database("source", &role);
    (role, sandbox)
}

#[test]
fn what_a_role_cannot_read_whole_is_refused() {
    let stores = company(Engine::Postgres);
    let db = &stores.postgres[0];
    let (role, sandbox) = reader(db, "dept, emp, customer, orders, product");
    let (user, customer) = (&role.address.user, from("customer", "id = 1", "AllLimited"));
    let refused = |input, words: &[&str]| {
        extract(&sandbox, input).failure().assert("dFakto.SQL.QueryFailed", words);
    };
    refused(customer.clone(), &["may not read all of public.line", "as a child of", "Exclude"]);
    let without_lines = with(customer.clone(), "Exclude", json!([{"TableName": "line"}]));
    assert_eq!(subset(&sandbox, without_lines), "customer 1 dept 1,2 emp 1,2,3,4 orders 1,2");

    db.sql(&format!("GRANT SELECT ON line TO {user}"));
    assert_eq!(subset(&sandbox, customer.clone()), CUSTOMER_1);
    let refreshed = with(customer.clone(), "RefreshStatistics", json!(true));
    let notes = extract(&sandbox, refreshed).output()["notes"].to_string();
    assert!(notes.contains("statistics of public.line were not refreshed"), "{notes}");

    db.sql("ALTER TABLE product ENABLE ROW LEVEL SECURITY; CREATE POLICY one ON product USING (id = 1)");
    refused(customer, &["row-level security", "public.product", "as a parent of"]);
    let by_product = from("dept", "id IN (SELECT id FROM product)", "Referenced");
    refused(by_product, &["row-level security", "Branches[0]"]);
}

#[test]
fn changes_after_the_start_are_not_seen() {
    let stores = company(Engine::Postgres);
    let db = &stores.postgres[0];
    let mut writer = db.session();
    writer.sql("BEGIN; LOCK line");
    let customer = input(from("customer", "id = 1", "AllLimited"));
    let mut call = stores.sandbox.start_call("SubsetExtract", &customer);
    db.wait_for_backend("wait_event_type = 'Lock'");
    writer.sql(
        "INSERT INTO orders VALUES (9, 1); DELETE FROM line WHERE id = 1;
         UPDATE line SET product_id = 5; UPDATE customer SET rep_id = 6; COMMIT",
    );
    assert_eq!(call.wait().output()["rows"], 14);
    let tables = archived(&stores.sandbox);
    let lines = tables.iter().find(|(table, _)| table["name"]["table"] == "line");
    assert_eq!(lines.unwrap().1, ["1,1,1", "2,1,2", "3,2,1"]);
}

#[test]
fn a_table_that_was_emptied_or_swapped_under_the_snapshot_is_refused() {
    let stores = company(Engine::Postgres);
    let db = &stores.postgres[0];
    db.sql("CREATE TABLE wanted AS SELECT 1 AS id");
    let swap = "ALTER TABLE line RENAME TO old; CREATE TABLE line AS TABLE old";
    for (change, words) in
        [("TRUNCATE wanted", "wanted was truncated"), (swap, "line was replaced")]
    {
        let mut writer = db.session();
        writer.sql("BEGIN; LOCK line");
        let wanted = from("customer", "id IN (TABLE wanted)", "AllLimited");
        let estimate = input(with(wanted, "Estimate", json!(true)));
        let mut call = stores.sandbox.start_call("SubsetExtract", &estimate);
        db.wait_for_backend("wait_event_type = 'Lock'");
        writer.sql(&format!("{change}; COMMIT"));
        call.wait().failure().assert("dFakto.SQL.QueryFailed", &[words]);
    }
}

#[test]
fn partitions_are_one_table_with_all_their_keys() {
    let stores = Stores::with_source(
        Engine::Postgres,
        "CREATE SCHEMA \"Far off\";
         CREATE TABLE \"Far off\".shop (id int PRIMARY KEY);
         CREATE TABLE sale (id int PRIMARY KEY, shop int) PARTITION BY RANGE (id);
         CREATE TABLE early PARTITION OF sale FOR VALUES FROM (0) TO (10);
         CREATE TABLE late (shop int REFERENCES \"Far off\".shop, id int NOT NULL);
         ALTER TABLE sale ATTACH PARTITION late DEFAULT;
         CREATE TABLE item (id int, sale int REFERENCES sale) PARTITION BY HASH (id);
         CREATE TABLE even PARTITION OF item FOR VALUES WITH (MODULUS 2, REMAINDER 0);
         CREATE TABLE odd PARTITION OF item FOR VALUES WITH (MODULUS 2, REMAINDER 1);
         CREATE TABLE refund (id int, sale int REFERENCES late (id));
         INSERT INTO \"Far off\".shop VALUES (1), (2);
         INSERT INTO sale VALUES (1, 1), (2, 2), (11, 2), (12, 1);
         INSERT INTO item VALUES (1, 1), (2, 2), (3, 11), (4, 12), (4, 12), (5, 12);
         INSERT INTO refund VALUES (1, 11), (2, 12);",
    );
    let db = &stores.postgres[0];
    let (role, only_roots) = reader(db, "\"Far off\".shop, sale, item, refund, odd");
    db.sql(&format!("GRANT USAGE ON SCHEMA \"Far off\" TO {}", role.address.user));
    let shop =
        json!({"Branches": [{"SchemaName": "far off", "TableName": "shop", "Filter": "id = 1"}]});
    for sandbox in [&stores.sandbox, &only_roots] {
        assert_eq!(subset(sandbox, shop.clone()), "item 1,4,4,5 refund 2 sale 1,12 shop 1");
        let up = subset(sandbox, from("refund", "id = 1", "Referenced"));
        assert_eq!(up, "refund 1 sale 11 shop 2");
    }
    let failure = extract(&stores.sandbox, from("late", "true", "All")).failure();
    failure.assert("Transload.InvalidInput", &["late is a partition", "Name its table, sale"]);
}

#[test]
fn a_table_that_inherits_is_one_of_its_own_with_its_parents_keys() {
    let stores = Stores::with_source(
        Engine::Postgres,
        "CREATE TABLE payer (id int PRIMARY KEY);
         CREATE TABLE pay (id int PRIMARY KEY, payer int REFERENCES payer);
         CREATE TABLE pay_a (FOREIGN KEY (payer) REFERENCES payer) INHERITS (pay);
         CREATE TABLE pay_b (more text) INHERITS (pay_a);
         INSERT INTO payer VALUES (1), (2); INSERT INTO pay VALUES (1, 1), (2, 2);
         INSERT INTO pay_a VALUES (3, 2), (4, 1); INSERT INTO pay_b VALUES (5, 1), (6, 2);",
    );
    let payer = from("payer", "id = 1", "All");
    assert_eq!(subset(&stores.sandbox, payer.clone()), "pay 1 pay_a 4 pay_b 5 payer 1");
    assert_eq!(subset(&stores.sandbox, from("pay", "id = 6", "Referenced")), "pay_b 6 payer 2");
    let excluded = json!([{"TableName": "pay", "Relation": "pay_payer_fkey"}]);
    assert_eq!(subset(&stores.sandbox, with(payer, "Exclude", excluded)), "payer 1");
}

#[test]
fn keys_compare_as_the_server_checks_them() {
    let pair = Pair::create();
    pair.source.sql(
        "CREATE SCHEMA aside; CREATE EXTENSION citext SCHEMA aside;
         CREATE TABLE mail (n int, k aside.citext PRIMARY KEY); CREATE TABLE padded (n int, k char(3) PRIMARY KEY);
         CREATE TABLE exact (n int, k numeric PRIMARY KEY); CREATE TABLE sorted (n int, k text COLLATE \"C\" UNIQUE);
         INSERT INTO mail VALUES (1, 'a@b'); INSERT INTO padded VALUES (1, 'a');
         INSERT INTO exact VALUES (1, 7.0); INSERT INTO sorted VALUES (1, 'a');
         CREATE TABLE child (n int, mail aside.citext REFERENCES mail, padded text REFERENCES padded,
             exact int REFERENCES exact, sorted text COLLATE \"POSIX\");
         INSERT INTO child VALUES (1, 'A@B', 'a ', 7, 'a'), (2, NULL, NULL, NULL, 'orphan');
         ALTER TABLE child ADD FOREIGN KEY (sorted) REFERENCES sorted (k) NOT VALID;",
    );
    let all = "child 1 exact 1 mail 1 padded 1 sorted 1";
    for table in ["mail", "padded", "exact", "sorted"] {
        assert_eq!(subset(&pair.sandbox, from(table, "true", "AllLimited")), all, "{table}");
    }
    let output = extract(&pair.sandbox, from("child", "n = 2", "All")).output();
    assert!(output["notes"][0].as_str().unwrap().contains("child_sorted_fkey"), "{output}");
}

#[test]
fn a_key_with_a_period_brings_all_parents_that_it_overlaps() {
    let stores = Stores::with_source(Engine::Postgres, "");
    let db = &stores.postgres[0];
    if db.sql("SELECT current_setting('server_version_num')::int < 180000") == "t" {
        return eprintln!("skipped: keys with periods need PostgreSQL 18");
    }
    db.sql(
        "CREATE TABLE rate (n int, k int4range, at int4range, PRIMARY KEY (k, at WITHOUT OVERLAPS));
         CREATE TABLE stay (n int, k int4range, at int4range, FOREIGN KEY (k, PERIOD at) REFERENCES rate);
         INSERT INTO rate VALUES (1, '[1,1]', '[0,5)'), (2, '[1,1]', '[5,9)'), (3, '[1,1]', '[9,20)');
         INSERT INTO stay VALUES (1, '[1,1]', '[4,6)');",
    );
    assert_eq!(subset(&stores.sandbox, from("rate", "n = 1", "AllLimited")), "rate 1,2 stay 1");
}

#[test]
fn no_table_is_scanned_where_keys_are_indexed() {
    let pair = Pair::create();
    pair.source.sql(
        "CREATE TABLE a WITH (autovacuum_enabled = off) AS SELECT generate_series(1, 20000) AS id;
         CREATE TABLE b WITH (autovacuum_enabled = off) AS SELECT id, id % 2 AS part, id::bigint AS a FROM a;
         CREATE TABLE c WITH (autovacuum_enabled = off) AS SELECT id, part FROM b;
         ALTER TABLE a ADD PRIMARY KEY (id);
         ALTER TABLE b ADD PRIMARY KEY (id, part), ADD FOREIGN KEY (a) REFERENCES a; CREATE INDEX ON b (a);
         ALTER TABLE c ADD FOREIGN KEY (id, part) REFERENCES b; CREATE INDEX ON c (part, id);",
    );
    let read = || -> u64 {
        // A session has reported its counts when it is gone.
        pair.source.wait_for_no_backend("true");
        let sql = "SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_user_tables";
        pair.source.sql(sql).parse().unwrap()
    };
    let before = read();
    let params = json!([{"Name": "last", "Value": 300}]);
    let branches = json!([{"TableName": "a", "Filter": "id <= @last", "Params": params}]);
    let output = extract(&pair.sandbox, json!({"Branches": branches, "Mode": "All"})).output();
    assert_eq!(output["rows"], 900);
    let rows = read() - before;
    assert!((600..3_000).contains(&rows), "{rows} rows were read");
}

#[test]
fn rental_shops_give_all_payments_of_a_customer() {
    for (sample, scripts) in [
        ("sakila", ["postgres-sakila-schema.sql", "postgres-sakila-insert-data-using-copy.sql"]),
        ("pagila", ["pagila-schema.sql", "pagila-data.sql"]),
    ] {
        let Some(folder) = sample_data(sample) else { return };
        let pair = Pair::create();
        for script in scripts {
            pair.source.sql(&fs::read_to_string(folder.join(script)).unwrap());
        }
        let output =
            extract(&pair.sandbox, from("customer", "customer_id = 1", "AllLimited")).output();
        let tables = output["tables"].as_object().unwrap().iter();
        let payments = tables.filter(|(name, _)| name.starts_with("public.payment"));
        let expected = pair.source.sql(
            "SELECT count(*) FROM payment
             WHERE customer_id = 1 OR rental_id IN (SELECT rental_id FROM rental WHERE customer_id = 1)",
        );
        let payments: u64 = payments.map(|(_, rows)| rows.as_u64().unwrap()).sum();
        assert_eq!(payments.to_string(), expected, "{output}");
    }
}
