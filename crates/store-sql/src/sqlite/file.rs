//! The open file and its transaction, on their thread.
//!
//! A transaction takes the file's one write lock only when it needs it. Until then each query is a snapshot of its
//! own and leaves no lock behind, so that it holds up no commit.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionState};
use stores::{Error, ErrorKind, Result};

use super::fault::{Worded, locked};
use super::options::{Mode, Options};
use super::read;
use crate::blocking::Outlet;
use crate::engine::{Purpose, Reply};

const LOCK_PAUSE: Duration = Duration::from_millis(10);
const STEPS_BETWEEN_CHECKS: i32 = 10_000;
const CACHE_KIB: u32 = 32 * 1024;

pub(super) struct File {
    options: Options,
    /// Raised when the connection is dropped, or has waited too long for a lock.
    cancelled: Arc<AtomicBool>,
    db: Option<Connection>,
    lock_timeout: Duration,
    /// Of the transaction that has been asked for.
    purpose: Option<Purpose>,
    /// Whether SQLite has been told to begin it.
    begun: bool,
}

impl File {
    pub(super) fn new(options: Options, cancelled: Arc<AtomicBool>) -> Self {
        Self { options, cancelled, db: None, lock_timeout: LOCK_PAUSE, purpose: None, begun: false }
    }

    /// Opens the file if need be.
    pub(super) fn db(&mut self) -> Result<&mut Connection> {
        if self.cancelled.load(Relaxed) {
            return Err(locked());
        }
        let db = match self.db.take() {
            Some(db) => db,
            None => self
                .open(self.options.mode == Mode::Create && self.purpose == Some(Purpose::Write))?,
        };
        let db = self.db.insert(db);
        match self.begun && db.is_autocommit() {
            true => Err(ErrorKind::QueryFailed.because("SQLite has rolled the transaction back")),
            false => Ok(db),
        }
    }

    fn open(&self, create: bool) -> Result<Connection> {
        let flags = match self.options.mode {
            Mode::ReadOnly => OpenFlags::SQLITE_OPEN_READ_ONLY,
            Mode::Create | Mode::CreateForTables if create => {
                OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE
            }
            _ => OpenFlags::SQLITE_OPEN_READ_WRITE,
        };
        self.open_at(&self.options.path, flags).map_err(|_| {
            let why = "its folder must exist, and the worker's user needs rights to both";
            self.options
                .absence()
                .filter(|_| !create)
                .unwrap_or_else(|| self.options.cannot_open(why))
        })
    }

    fn open_at(&self, path: &Path, flags: OpenFlags) -> rusqlite::Result<Connection> {
        let mut db = Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_FKEY, self.options.foreign_keys)?;
        // Else a misspelled "name" is a string in every row.
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
        db.authorizer(Some(stay_in_this_file))?;
        let cancelled = self.cancelled.clone();
        db.progress_handler(STEPS_BETWEEN_CHECKS, Some(move || cancelled.load(Relaxed)))?;
        db.busy_handler(Some(self.patience()))?;
        Ok(db)
    }

    /// Says whether to try once more for a lock.
    fn patience(&self) -> impl FnMut(i32) -> bool + Send + use<> {
        let (cancelled, limit, mut since) =
            (self.cancelled.clone(), self.lock_timeout, Instant::now());
        move |tries| {
            if tries == 0 {
                since = Instant::now();
            }
            if !cancelled.load(Relaxed) {
                std::thread::sleep(LOCK_PAUSE);
            }
            // A load that cannot write its pages would go on in memory, and wait again at each page.
            cancelled.fetch_or(!limit.is_zero() && since.elapsed() >= limit, Relaxed);
            !cancelled.load(Relaxed)
        }
    }

    /// The pragma for this has no effect inside a transaction.
    pub(super) fn suspend_keys(&mut self, suspended: bool) -> Result<()> {
        let checks = self.options.foreign_keys && !suspended;
        self.db()?.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_FKEY, checks).worded().map(drop)
    }

    pub(super) fn close(&mut self) -> Result<()> {
        self.db = None;
        Ok(())
    }

    /// A file that a writer has locked is in good health.
    pub(super) fn ping(&mut self) -> Result<()> {
        match self.db()?.execute_batch("SELECT 1 FROM sqlite_schema LIMIT 1") {
            Err(fault) if fault.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => Ok(()),
            answer => answer.worded().map_err(|error| self.options.cannot_open(error)),
        }
    }

    pub(super) fn create(&mut self) -> Result<()> {
        if self.db.is_none() {
            self.db = Some(self.open(true)?);
        }
        self.hold().map(drop)
    }

    /// Asks the catalog. To a transaction that may yet create the file, a missing one is empty.
    pub(super) fn if_present<T: Default>(
        &mut self,
        ask: impl FnOnce(&Connection) -> Result<T>,
    ) -> Result<T> {
        match self.purpose {
            Some(Purpose::Write) if self.db.is_none() && self.options.absence().is_some() => {
                Ok(T::default())
            }
            Some(Purpose::Write) => ask(self.hold()?),
            _ => ask(self.db()?),
        }
    }

    pub(super) fn begin(&mut self, purpose: Purpose, lock_timeout: Duration) -> Result<()> {
        (self.purpose, self.lock_timeout) = (Some(purpose), lock_timeout);
        let patience = self.patience();
        if let Some(db) = &mut self.db {
            db.busy_handler(Some(patience)).worded()?;
        }
        match purpose {
            Purpose::Read => self.db().map(drop),
            Purpose::Snapshot => self.snapshot(),
            Purpose::Write if self.options.mode == Mode::Create => self.db().map(drop),
            Purpose::Write => Ok(()),
        }
    }

    /// Without a write-ahead log a reader holds up every commit, so a long one reads a copy.
    fn snapshot(&mut self) -> Result<()> {
        let db = self.db()?;
        let journal: String = db.query_row("PRAGMA journal_mode", [], |row| row.get(0)).worded()?;
        if journal != "wal" {
            let copying = |error: Error| error.at("copying the database into the temporary folder");
            let copy = tempfile::NamedTempFile::new()
                .map_err(|error| copying(ErrorKind::FileFailed.because(error.to_string())))?;
            db.authorizer(None::<fn(AuthContext) -> Authorization>).worded()?;
            db.execute_batch("PRAGMA synchronous = OFF").worded()?;
            db.execute("VACUUM INTO ?1", [copy.path().to_string_lossy()])
                .worded()
                .map_err(copying)?;
            self.db = Some(self.open_at(copy.path(), OpenFlags::SQLITE_OPEN_READ_ONLY).worded()?);
        }
        self.db()?
            .execute_batch("PRAGMA query_only = ON; BEGIN; SELECT 1 FROM sqlite_schema LIMIT 1")
            .worded()?;
        self.begun = true;
        Ok(())
    }

    /// Begins the transaction that was asked for, if there is one and it has not begun.
    pub(super) fn hold(&mut self) -> Result<&mut Connection> {
        if let (Some(purpose), false) = (self.purpose, self.begun) {
            let kind = if purpose == Purpose::Write { "IMMEDIATE" } else { "DEFERRED" };
            self.db()?
                .execute_batch(&format!("PRAGMA cache_size = -{CACHE_KIB}; BEGIN {kind}"))
                .worded()?;
            self.begun = true;
        }
        self.db()
    }

    pub(super) fn run(&mut self, sql: &str, outlet: &Outlet<Reply>) -> Result<()> {
        if self.purpose.is_some() && !self.begun && !read::is_query(self.db()?, sql)? {
            self.hold()?;
        }
        let is_source = self.purpose == Some(Purpose::Read) && self.begun;
        let db = self.db()?;
        read::run(db, sql, outlet)?;
        if db.is_autocommit() {
            if std::mem::take(&mut self.begun) && !is_source {
                self.purpose = None;
            }
        } else if is_source
            && db.transaction_state(Some("main")).worded()? != TransactionState::Write
        {
            // It has filled temporary tables at most.
            db.execute_batch("COMMIT").worded()?;
            self.begun = false;
        }
        Ok(())
    }

    pub(super) fn commit(&mut self) -> Result<()> {
        if self.begun {
            self.db()?.execute_batch("COMMIT").worded()?;
        }
        (self.purpose, self.begun) = (None, false);
        Ok(())
    }

    pub(super) fn in_transaction(&self) -> bool {
        (self.purpose.is_some() && !self.begun)
            || self.db.as_ref().is_some_and(|db| !db.is_autocommit())
    }
}

/// `ATTACH` and `VACUUM INTO` would let a task reach any file of the machine.
fn stay_in_this_file(request: AuthContext) -> Authorization {
    match request.action {
        AuthAction::Attach { filename: "" | ":memory:" } => Authorization::Allow,
        // A name that is no plain string arrives as unknown.
        AuthAction::Attach { .. }
        | AuthAction::Unknown { code: rusqlite::ffi::SQLITE_ATTACH, .. } => Authorization::Deny,
        AuthAction::Pragma { pragma_name, .. }
            if pragma_name.eq_ignore_ascii_case("temp_store_directory") =>
        {
            Authorization::Deny
        }
        _ => Authorization::Allow,
    }
}
