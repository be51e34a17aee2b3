//! One batch of calls on a database.

use std::cell::RefCell;

use asl::Millis;

use super::{
    Result,
    database::{Column, Database, Param, Row},
    pending::Pending,
};

/// A database. Reading it takes only a shared reference to a transaction.
pub(crate) type Store = RefCell<Box<dyn Database>>;

/// Reads see its own writes and everything committed before it. Dropping it rolls back.
pub(crate) struct Transaction<'a> {
    database: &'a Store,
    /// When it began, by the database's clock.
    pub(crate) now: Millis,
    pub(super) pending: RefCell<Pending>,
    committed: bool,
}

impl<'a> Transaction<'a> {
    pub(crate) fn begin(database: &'a Store) -> Result<Self> {
        let mut transaction =
            Self { database, now: 0, pending: RefCell::default(), committed: false };
        transaction.now = database.borrow_mut().begin()?;
        Ok(transaction)
    }

    /// See [`Database::commit`].
    pub(crate) fn commit(mut self) -> Result<()> {
        self.write_pending()?;
        self.database.borrow_mut().commit()?;
        self.committed = true;
        Ok(())
    }

    /// See [`Database::notify`].
    pub(crate) fn notify(&self, topic: &str) -> Result<()> {
        self.database.borrow_mut().notify(topic)
    }

    pub(super) fn define(&self, script: &str) -> Result<()> {
        self.database.borrow_mut().define(script)
    }

    pub(super) fn execute(&self, sql: &str, params: &[&dyn Param]) -> Result<()> {
        self.database.borrow_mut().execute(sql, params)
    }

    pub(super) fn all<T>(
        &self,
        sql: &str,
        params: &[&dyn Param],
        read: impl Fn(&mut Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut rows = self.database.borrow_mut().query(sql, params)?;
        rows.iter_mut().map(read).collect()
    }

    pub(super) fn optional<T>(
        &self,
        sql: &str,
        params: &[&dyn Param],
        read: impl Fn(&mut Row) -> Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.all(sql, params, read)?.pop())
    }

    pub(super) fn one<T>(
        &self,
        sql: &str,
        params: &[&dyn Param],
        read: impl Fn(&mut Row) -> Result<T>,
    ) -> Result<T> {
        Ok(self.optional(sql, params, read)?.ok_or("a row that should be stored is missing")?)
    }

    /// The one column of the one row.
    pub(super) fn value<T: Column>(&self, sql: &str, params: &[&dyn Param]) -> Result<T> {
        self.one(sql, params, Row::take)
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        if !self.committed {
            self.database.borrow_mut().rollback();
        }
    }
}
