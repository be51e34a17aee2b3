//! The `workers` daemon: registration, health, heartbeats and shutdown.

mod losses;
mod mock;
mod with_mock;
mod with_states;

use crate::support::{Pair, Session, Value, json};

const BLOCKED: &str = "wait_event = 'advisory'";

/// A replace of one old row by three new ones, whose source query blocks until it is released.
pub(crate) struct HeldLoad {
    holder: Session,
    pub(crate) pair: Pair,
}

impl HeldLoad {
    pub(crate) fn create() -> Self {
        let mut pair = Pair::create();
        pair.sandbox.set("DFAKTO_WORKERS_STEPFUNCTIONS__DefaultHeartbeatDelay", "0.1");
        pair.target.sql("CREATE TABLE t AS SELECT 0 AS id");
        let mut holder = pair.source.session();
        holder.sql("SELECT pg_advisory_lock(1)");
        Self { holder, pair }
    }

    pub(crate) fn input(&self) -> Value {
        let query = "SELECT id FROM generate_series(1, 3) id, pg_advisory_xact_lock_shared(1)";
        let destination = json!({"TableName": "t", "TruncateFirst": true});
        self.pair.input(json!({"Query": {"Query": query}}), destination)
    }

    pub(crate) fn machine(&self) -> Value {
        json!({"StartAt": "Load", "States": {"Load": {
            "Type": "Task", "Resource": "Production-SQLBulkInsert", "Parameters": self.input(), "End": true,
        }}})
    }

    pub(crate) fn wait_until_blocked(&self) {
        self.pair.source.wait_for_backend(BLOCKED);
    }

    pub(crate) fn release(&mut self) {
        self.holder.sql("SELECT pg_advisory_unlock(1)");
    }

    /// Makes the load's COMMIT block too, until the session is dropped.
    pub(crate) fn hold_commit(&self) -> Session {
        let mut holder = self.pair.target.session();
        holder.sql(
            "CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql
                 AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
             CREATE CONSTRAINT TRIGGER hold AFTER INSERT ON t INITIALLY DEFERRED
                 FOR EACH ROW EXECUTE FUNCTION hold();
             SELECT pg_advisory_lock(1)",
        );
        holder
    }

    pub(crate) fn wait_until_committing(&self) {
        self.pair.target.wait_for_backend(BLOCKED);
    }

    /// The lock is still held, so only a cancellation can have ended the query.
    #[track_caller]
    pub(crate) fn assert_rolled_back(&self) {
        self.pair.source.wait_for_no_backend(BLOCKED);
        assert_eq!(self.pair.target.sql("TABLE t"), "0");
    }

    #[track_caller]
    pub(crate) fn assert_loaded(&self) {
        assert_eq!(self.pair.target.sql("SELECT id FROM t ORDER BY 1"), "1\n2\n3");
    }
}
