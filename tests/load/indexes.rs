//! Replacing a table builds its indexes after the rows, and changes nothing else about it.

use crate::support::*;

/// Enough bytes for a rebuild to pay.
const ROWS: &str = "CREATE TABLE t AS
    SELECT g AS id, g % 100 AS a, -g AS b, 'code ' || g AS code, repeat(md5(g::text), 50) AS pad
    FROM generate_series(1, 10000) g; ANALYZE t";

const COLUMNS: &str = "id int NOT NULL, a int, b int NOT NULL, code text, pad text";

/// Every object that users made in a database, with names in place of the ids that a rebuild changes.
const SCHEMA: &str = "
    SELECT oid::regclass::text, relkind, relowner, reltablespace, relacl, reloptions, relreplident, relispartition,
        pg_get_indexdef(oid), pg_get_viewdef(oid)
    FROM pg_class WHERE oid >= 16384 ORDER BY 1;
    SELECT indexrelid::regclass::text, to_jsonb(i) - '{indexrelid, indexprs, indpred}'::text[]
    FROM pg_index i WHERE indexrelid >= 16384 ORDER BY 1;
    SELECT attrelid::regclass::text, attnum, to_jsonb(a) - 'attrelid'
    FROM pg_attribute a WHERE attrelid >= 16384 ORDER BY 1, 2;
    SELECT conrelid::regclass::text, conname, conindid::regclass, conislocal, coninhcount, pg_get_constraintdef(oid)
    FROM pg_constraint WHERE oid >= 16384 ORDER BY 1, 2;
    SELECT inhrelid::regclass::text, inhparent::regclass FROM pg_inherits ORDER BY 1;
    SELECT pg_describe_object(classoid, objoid, objsubid), description
    FROM pg_description WHERE objoid >= 16384 ORDER BY 1;
    SELECT pg_describe_object(classid, objid, objsubid), pg_describe_object(refclassid, refobjid, refobjsubid), deptype
    FROM pg_depend WHERE objid >= 16384 AND classid <> 'pg_trigger'::regclass ORDER BY 1, 2, 3";

const INDEX_IDS: &str =
    "SELECT relname, oid FROM pg_class WHERE relkind IN ('i', 'I') AND oid >= 16384 ORDER BY 1";

/// A source with rows, and an empty target, on each cluster.
fn pairs() -> impl Iterator<Item = Pair> {
    [Cluster::Old, Cluster::New].into_iter().map(pair_into)
}

fn pair_into(cluster: Cluster) -> Pair {
    let pair = Pair::of(Db::create(Cluster::Old), Db::create(cluster));
    pair.source.sql(ROWS);
    pair
}

/// Replaces `t` and checks its rows and the schema. Returns the reported count and the indexes that are new objects.
#[track_caller]
fn replace(pair: &Pair, store: &str) -> (u64, Vec<String>) {
    let (schema, ids) = (pair.target.sql(SCHEMA), pair.target.sql(INDEX_IDS));
    let destination = json!({"ConnectionName": store, "TableName": "t", "TruncateFirst": true});
    let output = pair.load(json!({"TableName": "t"}), destination).output();
    pair.assert_copied("(SELECT id, a, b, code, pad FROM t)");
    assert_eq!(pair.target.sql(SCHEMA), schema);
    let rebuilt = (ids.lines().zip(pair.target.sql(INDEX_IDS).lines()))
        .filter(|(before, after)| before != after)
        .map(|(before, _)| before.rsplit_once('|').unwrap().0.to_owned())
        .collect();
    (output["rebuiltIndexes"].as_u64().unwrap_or(0), rebuilt)
}

#[track_caller]
fn assert_rebuilds(pair: &Pair, names: &[&str]) {
    let (count, rebuilt) = replace(pair, "target");
    assert_eq!(rebuilt, names);
    assert_eq!(count, names.len() as u64);
}

/// A tablespace in the cluster's own folder. Dropping it drops the table `t` too.
struct Tablespace<'a>(&'a Db);

impl<'a> Tablespace<'a> {
    fn create(db: &'a Db) -> (Self, &'a str) {
        let name = &db.address.name;
        db.sql(&format!(
            "SET allow_in_place_tablespaces = on; CREATE TABLESPACE {name} LOCATION ''"
        ));
        (Self(db), name)
    }
}

impl Drop for Tablespace<'_> {
    fn drop(&mut self) {
        let name = &self.0.address.name;
        let script = format!("DROP TABLE IF EXISTS t CASCADE; DROP TABLESPACE {name}");
        if let Err(error) = self.0.try_sql(&script) {
            eprintln!("cannot clean up: {error}");
        }
    }
}

#[test]
fn every_property_of_an_index_comes_back() {
    for pair in pairs() {
        let reader = pair.target.create_role();
        let (_tablespace, space) = Tablespace::create(&pair.target);
        let (database, reader) = (&pair.target.address.name, &reader.address.user);
        pair.target.sql(&format!(
            r#"CREATE SCHEMA lib;
            CREATE EXTENSION pg_trgm SCHEMA lib;
            CREATE COLLATION lib.plain FROM "C";
            CREATE FUNCTION lib.twice(int) RETURNS int IMMUTABLE LANGUAGE sql SET search_path = '' AS 'SELECT $1 * 2';
            CREATE TABLE t (id int CONSTRAINT has_id NOT NULL, b int, a int NOT NULL, label text, pad text);
            ALTER TABLE t ADD CONSTRAINT "The ""key""; 100%" PRIMARY KEY (id) INCLUDE (b)
                WITH (fillfactor = 70, deduplicate_items = off) USING INDEX TABLESPACE {space};
            ALTER TABLE t ADD CONSTRAINT deferred UNIQUE NULLS NOT DISTINCT (label)
                WITH (fillfactor = 60) DEFERRABLE INITIALLY DEFERRED;
            ALTER TABLE t ADD CONSTRAINT immediate UNIQUE (a, b) DEFERRABLE;
            CREATE UNIQUE INDEX identity ON t (a) TABLESPACE {space};
            CREATE INDEX ordered ON t (label COLLATE lib.plain text_pattern_ops DESC NULLS LAST, b) INCLUDE (id);
            CREATE INDEX partial ON t (b) WHERE label <> E'it''s \\ ;' AND id > 5;
            CREATE INDEX computed ON t (id, lib.twice(b), lower(label));
            CREATE INDEX hashed ON t USING hash (label);
            CREATE INDEX ranges ON t USING brin (id int4_minmax_multi_ops (values_per_range = 16))
                WITH (pages_per_range = 4);
            CREATE INDEX similar_gin ON t USING gin (label lib.gin_trgm_ops) WITH (fastupdate = off);
            CREATE INDEX similar_gist ON t USING gist (label lib.gist_trgm_ops (siglen = 32));
            ALTER INDEX computed ALTER COLUMN 3 SET STATISTICS 500;
            ALTER TABLE t CLUSTER ON ordered, REPLICA IDENTITY USING INDEX identity;
            COMMENT ON INDEX partial IS E'it''s\n\\ partial';
            COMMENT ON INDEX deferred IS 'the index';
            COMMENT ON CONSTRAINT deferred ON t IS 'the constraint';
            ALTER TABLE t RENAME label TO code;
            ALTER TABLE t RENAME a TO spare; ALTER TABLE t RENAME b TO a; ALTER TABLE t RENAME spare TO b;
            CREATE VIEW v AS SELECT id, code FROM t;
            GRANT SELECT (id), INSERT ON t TO {reader}; GRANT SELECT ON v TO {reader};
            ALTER DATABASE {database} SET search_path = public, lib;
            ALTER DATABASE {database} SET default_tablespace = {space}"#
        ));
        let all = [
            "The \"key\"; 100%",
            "computed",
            "deferred",
            "hashed",
            "identity",
            "immediate",
            "ordered",
            "partial",
            "ranges",
            "similar_gin",
            "similar_gist",
        ];
        assert_rebuilds(&pair, &all);
        assert_eq!(
            pair.target.sql("SELECT count(*) FROM pg_stats WHERE tablename = 'computed'"),
            "2"
        );
        assert_eq!(
            pair.target.sql("SET enable_seqscan = off; SELECT code FROM v WHERE id = 7"),
            "code 7"
        );
    }
}

#[test]
fn partitions_keep_their_own_index_names_and_properties() {
    for pair in pairs() {
        pair.target.sql(&format!(
            "CREATE SCHEMA other;
            CREATE TABLE t ({COLUMNS}) PARTITION BY RANGE (id);
            CREATE TABLE other.low PARTITION OF t FOR VALUES FROM (0) TO (5000);
            CREATE TABLE high PARTITION OF t DEFAULT PARTITION BY HASH (id);
            CREATE TABLE even PARTITION OF high FOR VALUES WITH (MODULUS 2, REMAINDER 0);
            CREATE TABLE odd PARTITION OF high FOR VALUES WITH (MODULUS 2, REMAINDER 1);
            CREATE INDEX attached ON other.low (a) WITH (fillfactor = 50);
            ALTER TABLE t ADD PRIMARY KEY (id);
            CREATE INDEX by_a ON t (a);
            CREATE INDEX only_odd ON odd (a);
            ALTER INDEX even_pkey RENAME TO renamed;
            COMMENT ON CONSTRAINT renamed ON even IS 'a part';
            ALTER TABLE other.low CLUSTER ON attached;
            ALTER TABLE t REPLICA IDENTITY USING INDEX t_pkey;
            ALTER TABLE odd REPLICA IDENTITY USING INDEX odd_pkey;
            CREATE INDEX unfinished ON ONLY t (b)"
        ));
        let (count, rebuilt) = replace(&pair, "target");
        assert_eq!(
            rebuilt.join(" "),
            "attached by_a even_a_idx high_a_idx high_pkey low_pkey odd_a_idx odd_pkey only_odd renamed t_pkey"
        );
        assert_eq!(count, 3);
    }
}

#[test]
fn a_partition_keeps_the_indexes_of_its_parent() {
    for pair in pairs() {
        pair.target.sql(&format!(
            "CREATE TABLE parent ({COLUMNS}, PRIMARY KEY (id)) PARTITION BY RANGE (id);
            CREATE TABLE t PARTITION OF parent DEFAULT;
            CREATE INDEX own ON t (a)"
        ));
        assert_rebuilds(&pair, &["own"]);
    }
}

#[test]
fn an_index_that_is_needed_or_would_change_stays_while_others_are_rebuilt() {
    for pair in pairs() {
        pair.target.sql(&format!(
            "CREATE TABLE t ({COLUMNS}, PRIMARY KEY (id), UNIQUE (b), parent int REFERENCES t (b), kind varchar(5));
            CREATE VIEW grouped AS SELECT id, code FROM t GROUP BY id;
            CREATE INDEX named ON t (a);
            CREATE VIEW size AS SELECT pg_relation_size('named');
            CREATE INDEX tied ON t (a);
            ALTER INDEX tied DEPENDS ON EXTENSION plpgsql;
            ALTER TABLE t ADD EXCLUDE (code WITH =);
            CREATE FUNCTION inner_step(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT $1';
            CREATE FUNCTION outer_step(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN inner_step($1); END';
            CREATE INDEX needs_path ON t (outer_step(a));
            CREATE INDEX parses_differently ON t (a) WHERE kind IN ('x', 'y');
            CREATE UNIQUE INDEX published ON t (id, b);
            ALTER TABLE t REPLICA IDENTITY USING INDEX published;
            SET client_min_messages = error; CREATE PUBLICATION changes FOR TABLE t;
            CREATE INDEX free ON t (a);
            INSERT INTO t (id, a, b) VALUES (1, 1, 1), (2, 1, 2)"
        ));
        pair.target.try_sql("CREATE UNIQUE INDEX CONCURRENTLY invalid ON t (a)").unwrap_err();
        assert_rebuilds(&pair, &["free"]);
    }
}

#[test]
fn a_key_without_overlaps_stays() {
    let pair = pair_into(Cluster::New);
    if pair.target.is_too_old(18, "WITHOUT OVERLAPS") {
        return;
    }
    pair.target.sql(&format!(
        "CREATE EXTENSION btree_gist;
        CREATE TABLE t ({COLUMNS}, during int4range DEFAULT '[1,2)', PRIMARY KEY (id, during WITHOUT OVERLAPS));
        CREATE INDEX free ON t (a)"
    ));
    assert_rebuilds(&pair, &["free"]);
}

#[test]
fn all_indexes_stay_when_something_could_miss_them_or_see_them_go() {
    let trigger =
        "CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
        CREATE TRIGGER pass BEFORE";
    let watcher = "CREATE FUNCTION watch() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN END';
        CREATE EVENT TRIGGER watch ON";
    let cases = [
        (false, format!("{trigger} INSERT ON t FOR EACH ROW EXECUTE FUNCTION pass()")),
        (true, format!("{trigger} UPDATE ON t FOR EACH ROW EXECUTE FUNCTION pass()")),
        (false, format!("{watcher} sql_drop EXECUTE FUNCTION watch()")),
        (true, format!("{watcher} sql_drop WHEN TAG IN ('DROP VIEW') EXECUTE FUNCTION watch()")),
        (false, "ALTER TABLE t ADD extra int DEFAULT look_up(1)".into()),
        (true, "ALTER TABLE t ADD extra serial, ADD CHECK (abs(b) > 0)".into()),
        (false, "ALTER TABLE t ADD CHECK (look_up(id) > 0)".into()),
        (
            false,
            "CREATE DOMAIN d AS int CHECK (look_up(VALUE) > 0); ALTER TABLE t ADD extra d".into(),
        ),
        (false, "ALTER TABLE t ADD FOREIGN KEY (a) REFERENCES kinds INITIALLY DEFERRED".into()),
        (true, "ALTER TABLE t ADD FOREIGN KEY (a) REFERENCES kinds".into()),
        (false, "ALTER TABLE t ADD EXCLUDE (b WITH =) INITIALLY DEFERRED".into()),
        (false, "CREATE EXTENSION tcn; ALTER EXTENSION tcn ADD TABLE t".into()),
    ];
    for pair in pairs() {
        for (rebuilds, change) in &cases {
            pair.target.sql(&format!(
                "DROP SCHEMA public CASCADE; CREATE SCHEMA public;
                CREATE FUNCTION look_up(int) RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT max(a) FROM kinds); END';
                CREATE TABLE kinds (a int PRIMARY KEY); INSERT INTO kinds SELECT generate_series(0, 99);
                CREATE TABLE t ({COLUMNS}, PRIMARY KEY (id)); {change}"
            ));
            let (count, rebuilt) = replace(&pair, "target");
            assert_eq!(
                (count, rebuilt.len()),
                ((*rebuilds).into(), (*rebuilds).into()),
                "{change}"
            );
        }
    }
}

#[test]
fn a_role_rebuilds_only_what_it_has_the_rights_to_build() {
    for mut pair in pairs() {
        let loader = pair.target.create_role();
        pair.sandbox.database("loader", &loader);
        let (_tablespace, space) = Tablespace::create(&pair.target);
        let role = &loader.address.user;
        pair.target.sql(&format!(
            "CREATE TABLE t ({COLUMNS}, PRIMARY KEY (id)); CREATE INDEX elsewhere ON t (a) TABLESPACE {space}"
        ));
        for (grant, rebuilt) in [
            (format!("GRANT INSERT, TRUNCATE ON t TO {role}"), &[][..]),
            (format!("ALTER TABLE t OWNER TO {role}"), &[]),
            (format!("GRANT CREATE ON SCHEMA public TO {role}"), &["t_pkey"]),
            (format!("GRANT CREATE ON TABLESPACE {space} TO {role}"), &["elsewhere", "t_pkey"]),
        ] {
            pair.target.sql(&grant);
            assert_eq!(replace(&pair, "loader").1, rebuilt, "{grant}");
        }
    }
}

#[test]
fn a_failed_load_leaves_the_rows_and_the_indexes() {
    for pair in pairs() {
        pair.target.sql(&format!(
            "CREATE TABLE t ({COLUMNS}, PRIMARY KEY (id)); CREATE INDEX share ON t ((100 / b));
            INSERT INTO t VALUES (1, 2, 3, 'old')"
        ));
        let state = || pair.target.sql(&format!("{SCHEMA}; {INDEX_IDS}; TABLE t"));
        let before = state();
        for (last_row, words) in [
            ("77, 1, 1", &["could not create unique index", "t_pkey", "(id)=(77)"][..]),
            ("0, 1, 0", &["index public.share", "division by zero"]),
            ("0, 1, NULL", &["row 10001", "null value"]),
        ] {
            let query = format!("TABLE t UNION ALL SELECT {last_row}, '', ''");
            let destination = json!({"TableName": "t", "TruncateFirst": true});
            let failure = pair.load(json!({"Query": {"Query": query}}), destination).failure();
            failure.assert("Transload.BadData", words);
            assert_eq!(state(), before);
        }
    }
}
