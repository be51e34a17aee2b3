//! Values that other copy tools have changed in silence.

use super::*;

#[test]
fn decimals_keep_every_digit_at_every_scale() {
    let columns: Vec<_> = (0..=9).map(|scale| format!("v{scale} numeric(20,{scale})")).collect();
    for pair in both_ways() {
        pair.both(&format!("CREATE TABLE t ({})", columns.join(", ")));
        pair.source.sql(&format!(
            "INSERT INTO t SELECT v{} FROM unnest('{{3000000000.000007,71.654321,-0.000010,0,1e10}}'::numeric[]) v",
            ", v".repeat(9)
        ));
        assert_exact(&pair, "t", "binary");
    }
}

#[test]
fn values_beyond_arrow_are_kept_in_both_copy_formats() {
    for pair in both_ways() {
        pair.both(
            "CREATE TABLE t (a numeric(8,3), b numeric, c float8, d date, z timestamptz, s timestamp, h time)",
        );
        pair.source.sql(
            "INSERT INTO t VALUES
             ('NaN', 'Infinity', '-Infinity', 'infinity', 'infinity', 'infinity', '24:00'),
             (NULL, NULL, NULL, NULL, NULL, NULL, NULL),
             (1, '-Infinity', 'NaN', '-infinity', '-infinity', '-infinity', '00:00'),
             (0, 1e131071, '-0', '5874897-12-31', '294276-12-31 23:59:59.999999', '294276-12-31 23:59', NULL),
             (0, 1e-16383, 5e-324, '4714-11-24 BC', '4714-11-24 00:00 BC', '4714-11-24 00:00 BC', NULL)",
        );
        assert_exact(&pair, "t", "binary");
        pair.both("ALTER TABLE t ADD only_text xml");
        assert_exact(&pair, "t", "text");
    }
}

#[test]
fn zoneless_and_zoned_times_ignore_the_sessions_zones() {
    for mut pair in both_ways() {
        pair.sandbox.set("TZ", "Europe/Berlin");
        for (db, zone) in [(&pair.source, "America/St_Johns"), (&pair.target, "Europe/Berlin")] {
            db.sql(&format!("ALTER DATABASE {} SET TimeZone = '{zone}'", db.address.name));
        }
        pair.both("CREATE TABLE t (a timestamp, b timestamptz)");
        pair.source.sql(
            "INSERT INTO t SELECT '2025-03-30 02:30', '2025-03-30 02:30+05:45' FROM generate_series(1, 2)",
        );
        assert_exact(&pair, "t", "binary");
        load(&pair, Route::Fastest, "SELECT b AS a, a AS b FROM t", "t").output();
        assert_eq!(
            pair.target.sql("TABLE t"),
            ["2025-03-29 20:45:00|2025-03-30 02:30:00+00"; 2].join("\n")
        );
    }
}

#[test]
fn empty_text_and_empty_bytes_are_not_null() {
    for pair in both_ways() {
        pair.both("CREATE TABLE t (v text, b bytea)");
        pair.source.sql(
            r"INSERT INTO t VALUES ('', '\x'), (NULL, NULL), ('NULL', '\x00ff5c0a'), ('\N', '\x5c4e'), (' ', '\x20'),
              (E'\n\\.\r\n\t', NULL)",
        );
        assert_exact(&pair, "t", "binary");
        pair.both("ALTER TABLE t ADD only_text xml");
        assert_exact(&pair, "t", "text");
    }
}

#[test]
fn types_whose_ids_differ_between_the_servers_arrive() {
    for pair in both_ways() {
        pair.both(
            "CREATE TYPE e AS ENUM ('a', 'b'); CREATE DOMAIN d AS int; CREATE TYPE p AS (x e, y d);
             CREATE TABLE t (a e[], b d[], c p)",
        );
        let id = "SELECT 'e'::regtype::oid";
        if pair.source.sql(id) == pair.target.sql(id) {
            pair.target.sql(
                "ALTER TYPE e RENAME TO was; CREATE TYPE e AS ENUM ('a', 'b');
                             ALTER TABLE t ALTER a TYPE e[] USING NULL",
            );
        }
        pair.source
            .sql("INSERT INTO t VALUES ('{a,NULL}', '[0:1]={4,5}', '(b,3)'), ('{}', NULL, '(,)')");
        assert_exact(&pair, "t", "text");
    }
}

#[test]
fn an_infinite_interval_is_refused_by_a_server_that_has_none() {
    let query = "VALUES (interval '1 day'), ('infinity')";
    let [old, new] = [Cluster::Old, Cluster::New]
        .map(|cluster| Pair::of(Db::create(Cluster::New), Db::create(cluster)));
    if new.source.is_too_old(17, "an infinite interval") {
        return;
    }
    for pair in [&old, &new] {
        pair.target.sql("CREATE TABLE t (v interval)");
    }
    for route in ROUTES {
        load(&old, route, query, "t").failure().assert("Transload.BadData", &["row 2", "column v"]);
        load(&new, route, query, "t").output();
        assert_eq!(new.target.sql("TABLE t"), "1 day\ninfinity");
    }
}
