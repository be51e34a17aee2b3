//! Values on their way out of the server.

use super::*;

/// A type, a value of it, and the type and text that it has in PostgreSQL.
const VALUES: &[(&str, &str, &str, &str)] = &[
    ("tinyint(1)", "-3", "smallint", "-3"),
    ("tinyint(1)", "5", "smallint", "5"),
    ("tinyint unsigned", "200", "smallint", "200"),
    ("smallint unsigned", "65535", "integer", "65535"),
    ("mediumint", "-8388608", "integer", "-8388608"),
    ("int(8) zerofill", "4294967295", "bigint", "4294967295"),
    ("bigint", "-9223372036854775808", "bigint", "-9223372036854775808"),
    ("bigint unsigned", "18446744073709551614", "numeric(20,0)", "18446744073709551614"),
    ("bigint unsigned", "1", "numeric(20,0)", "1"),
    ("decimal(6,2) zerofill", "1.5", "numeric(6,2)", "1.50"),
    (
        "decimal(50,2)",
        "-100000000000000000000000000000000000000000.01",
        "numeric(50,2)",
        "-100000000000000000000000000000000000000000.01",
    ),
    ("float", "16777215", "real", "1.6777215e+07"),
    ("float", "1.2345678", "real", "1.2345678"),
    ("float", "3.4028234663852886e38", "real", "3.4028235e+38"),
    ("float(7,2)", "12.34", "real", "12.34"),
    ("double", "0.1e0 + 0.2e0", "double precision", "0.30000000000000004"),
    ("double", "5e-324", "double precision", "5e-324"),
    ("bit(1)", "b'0'", "bit varying", "0"),
    ("bit(10)", "b'101'", "bit varying", "0000000101"),
    (
        "bit(64)",
        "~0",
        "bit varying",
        "1111111111111111111111111111111111111111111111111111111111111111",
    ),
    ("date", "'0005-06-07'", "date", "0005-06-07"),
    (
        "datetime(6)",
        "'9999-12-31 23:59:59.999999'",
        "timestamp(6) without time zone",
        "9999-12-31 23:59:59.999999",
    ),
    ("datetime", "'2025-03-30 02:30'", "timestamp(0) without time zone", "2025-03-30 02:30:00"),
    (
        "timestamp(3) NULL",
        "'2025-03-29 20:45:00.5'",
        "timestamp(3) with time zone",
        "2025-03-29 20:45:00.5+00",
    ),
    ("time(2)", "'24:00:00'", "time(2) without time zone", "24:00:00"),
    ("year", "2155", "smallint", "2155"),
    ("year", "0", "smallint", "0"),
    ("enum('2','1','it''s')", "'1'", "text", "1"),
    ("set('a','b','c')", "'c,a'", "text", "a,c"),
    ("char(5)", "'é'", "character(5)", "é    "),
    ("varchar(9) CHARACTER SET latin1", "'€ '", "character varying(9)", "€ "),
    ("text CHARACTER SET utf8mb4", r"'😀\\N\t''\r'", "text", "😀\\N\t'\r"),
    ("text", "'NULL'", "text", "NULL"),
    ("json", r#"'{"a": [1, "é"]}'"#, "json", r#"{"a": [1, "é"]}"#),
    ("binary(3)", "x'ff'", "bytea", r"\xff0000"),
    ("varbinary(9)", "''", "bytea", r"\x"),
    ("blob", "x'00ff5c0a09'", "bytea", r"\x00ff5c0a09"),
    (
        "point",
        "ST_GeomFromText('POINT(1 2)')",
        "bytea",
        r"\x000000000101000000000000000000f03f0000000000000040",
    ),
];

#[test]
fn every_type_reaches_postgresql_and_comes_back() {
    let list = |part: &dyn Fn(usize) -> String, between| {
        (0..VALUES.len()).map(part).collect::<Vec<_>>().join(between)
    };
    let columns = list(&|place| format!("c{place} {}", VALUES[place].0), ", ");
    Sides::on_each_path(|sides| {
        sides.my.sql(&format!(
            "CREATE TABLE t ({columns}); CREATE TABLE back LIKE t; INSERT INTO t VALUES ({}); INSERT INTO t VALUES ()",
            list(&|place| VALUES[place].1.to_owned(), ", ")
        ));
        sides.copy("my t", "pg t", create()).output();
        let types = "SELECT replace(format_type(atttypid, atttypmod), 'timestamp w', 'timestamp(6) w') FROM pg_attribute \
                     WHERE attrelid = 't'::regclass AND attnum > 0 ORDER BY attnum";
        assert_eq!(sides.pg.sql(types), list(&|place| VALUES[place].2.to_owned(), "\n"));
        assert_eq!(
            sides.pg.sql("SELECT * FROM t ORDER BY 1"),
            list(&|place| VALUES[place].3.to_owned(), "|")
                + "\n"
                + &list(&|_| "NULL".to_owned(), "|")
        );

        sides.copy("pg t", "my back", json!({})).output();
        sides.copy("my t", "my twin", create()).output();
        let same = list(
            &|place| format!("CAST(t.c{place} AS BINARY) <=> CAST(o.c{place} AS BINARY)"),
            " AND ",
        );
        for other in ["back", "twin"] {
            assert_eq!(
                sides.my.sql(&format!("SELECT COUNT(*) FROM t, {other} o WHERE {same}")),
                "2",
                "{other}"
            );
        }
        sides.pg.sql("CREATE TABLE again (LIKE t)");
        sides.copy("my SELECT * FROM back", "pg again", json!({})).output();
        assert_eq!(sides.pg.checksum("again"), sides.pg.checksum("t"));
        let merged = sides
            .copy("pg SELECT * FROM t WHERE c0 = -3", "my back", json!({"MergeKeys": ["c0"]}))
            .output();
        assert_eq!([&merged["inserted"], &merged["updated"]], [0, 0]);
    });
}

#[test]
fn random_floats_and_dates_come_back_exactly() {
    Sides::on_each_path(|sides| {
        sides.pg.sql(
            "SELECT setseed(0.5);
             CREATE TABLE t AS SELECT ((random() - 0.5) * 10 ^ (n % 76 - 38))::real AS f, (random() - 0.5) * 10 ^ (n % 600 - 300) AS d,
                 date '0001-01-01' + (random() * 3652058)::int AS day FROM generate_series(1, 3000) n",
        );
        sides.copy("pg t", "my t", create()).output();
        sides.copy("my t", "pg back", create()).output();
        assert_eq!(sides.pg.checksum("back"), sides.pg.checksum("t"));
    });
}

#[test]
fn bits_keep_their_width_in_columns_and_expressions() {
    Sides::on_each_server(|sides| {
        sides.my.sql("CREATE TABLE t (a bit(1), b bit(10)); INSERT INTO t VALUES (b'0', b'101'), (b'1', b'1000000000')");
        sides.pg.sql("CREATE TABLE t (a bit(1), b bit(10)); CREATE TABLE u (a boolean, b text)");
        sides.copy("my t", "pg t", json!({})).output();
        sides.copy("my t", "pg u", json!({})).output();
        assert_eq!(
            sides.pg.sql("TABLE t; TABLE u"),
            "0|0000000101\n1|1000000000\nf|0000000101\nt|1000000000"
        );
        sides.copy("pg u", "my t", replace()).output();
        let query = "SELECT MIN(b) AS m, (SELECT b FROM t WHERE a = 0) AS s, MAX(a) AS a FROM t";
        assert_eq!(
            sides.script("my", query).output()["result"],
            json!([{"m": "0000000101", "s": "0000000101", "a": "1"}])
        );
    });
}

#[test]
fn zero_dates_and_nul_fail_by_row_or_are_set_aside() {
    Sides::on_each_server(|sides| {
        sides.my.sql(
            "SET sql_mode = 'ALLOW_INVALID_DATES'; CREATE TABLE t (d date NOT NULL); CREATE TABLE u (v text);
             INSERT INTO t VALUES ('0005-06-07'), ('0000-00-00'), ('2020-07-00'), ('2021-02-30'), ('0000-01-01');
             INSERT INTO u VALUES (CONCAT('left', CHAR(0), 'right'))",
        );
        sides.pg.sql("CREATE TABLE t (d date NOT NULL); CREATE TABLE u (v text)");
        sides
            .copy("my t", "pg t", json!({}))
            .failure()
            .assert("Transload.BadData", &["row 2, column d", "zero"]);
        assert_eq!(sides.copy("my t", "pg t", with_rejects()).output()["rejected"], 4);
        assert_eq!(sides.pg.sql("TABLE t"), "0005-06-07");
        sides
            .copy("my u", "pg u", json!({}))
            .failure()
            .assert("Transload.BadData", &["row 1", "column v", "NUL"]);
        sides.copy("my u", "my twin", create()).output();
        assert_eq!(sides.my.sql("SELECT HEX(v) FROM twin"), "6C656674007269676874");
    });
}

#[test]
fn a_time_beyond_a_day_becomes_an_interval_or_text_and_never_wraps() {
    Sides::on_each_server(|sides| {
        sides.my.sql("CREATE TABLE t (v time(1)); INSERT INTO t VALUES ('01:02:03'), ('838:59:58.5'), ('-00:00:01'), ('04:00')");
        sides
            .pg
            .sql("CREATE TABLE a (v interval); CREATE TABLE b (v text); CREATE TABLE c (v time)");
        for table in ["a", "b"] {
            sides.copy("my t", &format!("pg {table}"), json!({})).output();
            assert_eq!(
                sides.pg.sql(&format!("TABLE {table}")),
                "01:02:03\n838:59:58.5\n-00:00:01\n04:00:00"
            );
        }
        sides
            .copy("my t", "pg c", json!({}))
            .failure()
            .assert("Transload.BadData", &["row 2, column v"]);
    });
}

#[test]
fn a_result_that_is_cut_short_or_fails_midway_is_an_error() {
    Sides::on_each_server(|sides| {
        sides.my.sql(
            "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2), (3);
             DELIMITER //
             CREATE PROCEDURE p() BEGIN SELECT 1; SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'late'; END//",
        );
        for (query, words) in [
            ("SET group_concat_max_len = 4; SELECT GROUP_CONCAT(id) AS v FROM t", "was cut"),
            (
                "SELECT id, (SELECT id FROM t b WHERE b.id <= a.id) AS v FROM t a ORDER BY id",
                "more than 1 row",
            ),
        ] {
            sides
                .copy(&format!("my {query}"), "pg t", create())
                .failure()
                .assert("dFakto.SQL.QueryFailed", &[words]);
        }
        sides.script("my", "CALL p()").failure().assert("dFakto.SQL.QueryFailed", &["late"]);
    });
}

#[test]
fn rows_longer_than_a_packet_arrive_whole() {
    // With its row's head, the second fills a packet exactly.
    let rows = "SELECT REPEAT('x', n) AS v FROM (SELECT 1 AS n UNION ALL SELECT 16777209 \
                UNION ALL SELECT 16777216 UNION ALL SELECT 2) lengths";
    for (server, keywords) in SERVERS.into_iter().zip(["", ";UseCompression=true"]) {
        let sides = Sides::of(MyDb::create(server), keywords);
        sides.copy(&format!("my {rows}"), "pg t", create()).output();
        let lengths = "SELECT length(v) FROM t WHERE v = repeat('x', length(v)) ORDER BY 1";
        assert_eq!(sides.pg.sql(lengths), "1\n2\n16777209\n16777216");
    }
}

#[test]
fn an_error_after_many_rows_loads_none() {
    Sides::on_each_server(|sides| {
        sides.pg.sql("CREATE TABLE t (n int, v text, w int)");
        let ids = "pg SELECT n FROM generate_series(1, 3000) n";
        sides.copy(ids, "my t", create()).output();
        let query = "my SELECT n, REPEAT('x', 999) AS v, (SELECT b.n FROM t b WHERE a.n = 3000 AND b.n < 3) AS w FROM t a";
        let outcome = sides.copy(query, "pg t", json!({}));
        outcome.failure().assert("dFakto.SQL.QueryFailed", &["more than 1 row"]);
        assert_eq!(sides.pg.sql("SELECT count(*) FROM t"), "0");
    });
}

#[test]
fn a_table_is_not_copied_without_the_columns_that_its_user_cannot_see() {
    Sides::on_each_server(|mut sides| {
        sides.my.sql("CREATE TABLE t (a int, b int)");
        sides.add_store("partial", &sides.my.user("SELECT (a) ON t").connection_string());
        sides
            .copy("partial t", "pg t", create())
            .failure()
            .assert("dFakto.SQL.QueryFailed", &["every column"]);
        sides.copy("partial SELECT a FROM t", "pg t", create()).output();
    });
}

#[test]
fn a_row_that_commits_late_is_not_passed_by_the_watermark() {
    Sides::on_each_server(|sides| {
        sides.my.sql("CREATE TABLE t (id int PRIMARY KEY, at timestamp(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6))");
        sides.pg.sql("CREATE TABLE t (id int PRIMARY KEY, at timestamptz)");
        let mut input = Sides::input("my t", "pg t", json!({"MergeKeys": ["id"]}));
        input["Source"]["Incremental"] = json!({"Column": "at", "Overlap": 0});
        let late = Holder::start(&sides.my, "BEGIN; INSERT INTO t (id) VALUES (1)");
        sides.my.sql("INSERT INTO t (id) VALUES (2)");
        let first = sides.sandbox.call("SQLBulkInsert", &input).output();
        late.end("COMMIT");
        sides.sandbox.call("SQLBulkInsert", &input).output();
        assert_eq!(sides.pg.sql("SELECT id FROM t ORDER BY 1"), "1\n2");
        // The server's zone has not moved it by hours.
        let mark = first["watermark"].as_str().unwrap();
        assert_eq!(sides.pg.sql(&format!("SELECT now() - '{mark}' < '20 minutes'")), "t");
    });
}

#[test]
fn a_role_that_sees_no_transactions_must_give_an_overlap() {
    Sides::on_each_server(|mut sides| {
        sides.my.sql("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)");
        sides.pg.sql("CREATE TABLE t (id int PRIMARY KEY)");
        sides.add_store("blind", &sides.my.user("SELECT ON t").connection_string());
        let mut input = Sides::input("blind t", "pg t", json!({"MergeKeys": ["id"]}));
        input["Source"]["Incremental"] = json!({"Column": "id"});
        let failure = sides.sandbox.call("SQLBulkInsert", &input).failure();
        failure.assert("Transload.InvalidInput", &["open transactions", "Incremental.Overlap"]);
        assert_eq!(sides.pg.sql("TABLE t"), "");
        input["Source"]["Incremental"]["Overlap"] = 10.into();
        assert_eq!(sides.sandbox.call("SQLBulkInsert", &input).output()["rows"], 1);
    });
}

#[test]
fn a_forgotten_parameter_is_not_taken_for_an_empty_variable() {
    Sides::on_each_server(|sides| {
        sides.my.sql("CREATE TABLE t (id int); INSERT INTO t VALUES (1), (2)");
        sides
            .copy("my SELECT id FROM t WHERE id > @since", "my t", replace())
            .failure()
            .assert("Transload.InvalidInput", &["no value for @since"]);
        let script = "SET @a = 1; SELECT 2, COUNT(*) INTO @b, @c FROM t; DO @d := 4;
                      SELECT CONCAT(@A, @b, @c, @d, @e := 5, @e, @@wait_timeout > 0) AS v";
        assert_eq!(sides.script("my", script).output()["result"], json!([{"v": "1224551"}]));
    });
}

#[test]
fn a_colon_in_a_string_is_no_parameter() {
    Sides::on_each_server(|sides| {
        sides.copy("my SELECT 5-'1' AS a, 'urn:isbn' AS b", "pg t", create()).output();
        assert_eq!(sides.pg.sql("TABLE t"), "4|urn:isbn");
    });
}

#[test]
fn a_quotient_past_32_bits_is_kept_or_refused() {
    Sides::on_each_server(|sides| {
        sides.my.sql("CREATE TABLE t (d decimal(10,2)); INSERT INTO t VALUES (99999999.99)");
        let outcome = sides.copy("my SELECT d DIV 0.001 AS v FROM t", "pg t", create());
        if sides.is_mariadb() {
            outcome.failure().assert("Transload.BadData", &["column v"]);
            let with_float = "my SELECT d DIV 0.001 AS v, CAST(1 AS FLOAT) AS f FROM t";
            let outcome = sides.copy(with_float, "pg t", create());
            outcome.failure().assert("dFakto.SQL.QueryFailed", &["may cut the result of DIV"]);
            sides.copy("my SELECT TRUNCATE(d / 0.001, 0) AS v FROM t", "pg t", create()).output();
        }
        assert_eq!(sides.pg.sql("TABLE t"), "99999999990");
    });
}
