//! `SQLQuery`, and how inputs are read.

mod inputs;
mod results;
mod scripts;

use crate::support::*;

/// A database with an empty table `t`, as the store `db`.
struct Store {
    sandbox: Sandbox,
    db: Db,
}

impl Store {
    fn create(cluster: Cluster) -> Self {
        Self::with(cluster, "")
    }

    /// With more keywords in the connection string.
    fn with(cluster: Cluster, keywords: &str) -> Self {
        let (mut sandbox, db) = (Sandbox::create(), Db::create(cluster));
        db.sql("CREATE TABLE t (k int PRIMARY KEY)");
        let string = format!("{};{keywords}", db.address.connection_string());
        sandbox.store("db", "postgresql", &[("Config__ConnectionString", &string)]);
        Self { sandbox, db }
    }

    fn call(&self, mut input: Value) -> Outcome {
        input["ConnectionName"] = "db".into();
        self.sandbox.call("SQLQuery", &input)
    }

    fn execute(&self, sql: &str) -> Outcome {
        self.call(json!({"Query": sql}))
    }

    #[track_caller]
    fn scalar(&self, sql: &str) -> Value {
        self.call(json!({"Query": sql, "Type": "Scalar"})).output()["scalar"].clone()
    }

    fn keys(&self) -> String {
        self.db.sql("SELECT coalesce(string_agg(k::text, ',' ORDER BY k), '') FROM t")
    }
}

/// A machine whose one task is `SQLQuery`.
fn machine() -> Value {
    json!({"StartAt": "Ask", "States": {"Ask": {"Type": "Task", "Resource": "SQLQuery", "End": true}}})
}
