//! The driver's connection, such that a panic in it ends only the session's thread.
//!
//! The driver panics at answers that it cannot follow, which poisons its lock. Dropping a statement then panics too,
//! and a panic that leaves a `Drop` during unwinding aborts the process.

use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::thread;

use oracledb::{Connection, Cursor, Error, Row, Statement, ToDbValue};

/// Its methods hide those of the driver that hold a statement unshielded.
pub(super) struct Driver(Option<Connection>);

impl Driver {
    pub(super) fn new(connection: Connection) -> Self {
        Self(Some(connection))
    }

    pub(super) fn execute(&self, sql: &str, binds: &[&dyn ToDbValue]) -> Result<(), Error> {
        shielded(self.statement(sql)?.build()?, |statement| statement.execute(binds).map(drop))
    }

    /// The rows of one of our own queries.
    pub(super) fn query(&self, sql: &str, binds: &[&dyn ToDbValue]) -> Result<Vec<Row>, Error> {
        shielded(self.open(self.statement(sql)?.build()?, binds)?, |cursor| cursor.collect())
    }

    pub(super) fn query_row(&self, sql: &str, binds: &[&dyn ToDbValue]) -> Result<Row, Error> {
        let missing = || std::io::Error::other("the answer lacks its row").into();
        self.query(sql, binds)?.pop().ok_or_else(missing)
    }

    /// The driver owns the statement meanwhile, so it cannot be shielded. Instead the lock is kept from being poisoned.
    pub(super) fn open(
        &self,
        statement: Statement,
        binds: &[&dyn ToDbValue],
    ) -> Result<Cursor, Error> {
        without_poisoning(|| statement.query(binds)).unwrap_or_else(|panic| {
            // The rest of the answer may be unread, so the connection must be poisoned after all. At an empty
            // statement the driver panics before it sends anything.
            let _ = self.execute("", &[]);
            resume_unwind(panic)
        })
    }
}

impl Deref for Driver {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        self.0.as_ref().expect("only dropping takes it")
    }
}

/// Logging off commits, and after a failed statement the driver may not know that there is something to roll back.
impl Drop for Driver {
    fn drop(&mut self) {
        let Some(connection) = self.0.take() else { return };
        clean_up(move || {
            let _ = connection.set_call_timeout(None);
            let _ = connection.rollback();
        });
    }
}

/// Works with a statement or a cursor, which is dropped only once any unwinding has ended.
pub(super) fn shielded<T, R>(mut held: T, work: impl FnOnce(&mut T) -> R) -> R {
    let outcome = catch_unwind(AssertUnwindSafe(|| work(&mut held)));
    drop(held);
    outcome.unwrap_or_else(|panic| resume_unwind(panic))
}

/// Calls the driver from a `Drop`. During unwinding that takes another thread, which may panic.
pub(super) fn clean_up(work: impl FnOnce() + Send) {
    if !thread::panicking() {
        return work();
    }
    thread::scope(|scope| {
        let _ = thread::Builder::new().spawn_scoped(scope, work).map(|thread| thread.join());
    });
}

/// Catches a panic. A lock that is taken during unwinding is never poisoned, so the work runs in a `Drop` during one.
fn without_poisoning<R>(work: impl FnOnce() -> R) -> thread::Result<R> {
    struct AtDrop<F: FnMut()>(F);

    impl<F: FnMut()> Drop for AtDrop<F> {
        fn drop(&mut self) {
            self.0();
        }
    }

    let (mut work, mut outcome) = (Some(work), None);
    let _ = catch_unwind(AssertUnwindSafe(|| {
        let _run = AtDrop(|| outcome = work.take().map(AssertUnwindSafe).map(catch_unwind));
        resume_unwind(Box::new(()))
    }));
    outcome.expect("unwinding has run the work")
}
