//! The usual setting of a load test.

use serde_json::{Value, json};

use super::{Cluster, Db, Outcome, Sandbox};

/// Two databases, and a sandbox that has them as the stores `source` and `target`.
pub struct Pair {
    /// Where the binary runs.
    pub sandbox: Sandbox,
    /// The store `source`.
    pub source: Db,
    /// The store `target`.
    pub target: Db,
}

impl Pair {
    /// From the old server to the new one.
    pub fn create() -> Self {
        Self::of(Db::create(Cluster::Old), Db::create(Cluster::New))
    }

    /// Runs a test from the old server to the new one, and then the other way.
    pub fn each_way(test: impl Fn(Self)) {
        test(Self::create());
        test(Self::of(Db::create(Cluster::New), Db::create(Cluster::Old)));
    }

    /// Between any two databases.
    pub fn of(source: Db, target: Db) -> Self {
        let mut sandbox = Sandbox::create();
        sandbox.database("source", &source).database("target", &target);
        Self { sandbox, source, target }
    }

    /// Runs a script on both sides.
    #[track_caller]
    pub fn both(&self, script: &str) {
        self.source.sql(script);
        self.target.sql(script);
    }

    /// The input of `SQLBulkInsert`, with each `ConnectionName` filled in where it is missing.
    pub fn input(&self, mut source: Value, mut destination: Value) -> Value {
        for (side, store) in [(&mut source, "source"), (&mut destination, "target")] {
            side.as_object_mut().unwrap().entry("ConnectionName").or_insert(store.into());
        }
        json!({"Source": source, "Destination": destination})
    }

    /// Calls `SQLBulkInsert` with [`Pair::input`].
    #[track_caller]
    pub fn load(&self, source: Value, destination: Value) -> Outcome {
        self.sandbox.call("SQLBulkInsert", &self.input(source, destination))
    }

    /// Replaces the rows of a table with those of the source's table of the same name.
    #[track_caller]
    pub fn replace(&self, table: &str) -> Outcome {
        self.load(json!({"TableName": table}), json!({"TableName": table, "TruncateFirst": true}))
    }

    /// Asserts that a table, or a query in parentheses, has the same rows on both sides.
    #[track_caller]
    pub fn assert_copied(&self, rows: &str) {
        let sample = |db: &Db| {
            db.sql(&format!(
                "SELECT left(ROW(r.*)::text, 300) COLLATE \"C\" FROM {rows} r ORDER BY 1 LIMIT 20"
            ))
        };
        assert_eq!(
            self.source.checksum(rows),
            self.target.checksum(rows),
            "{rows} differs\nsource:\n{}\ntarget:\n{}",
            sample(&self.source),
            sample(&self.target)
        );
    }
}
