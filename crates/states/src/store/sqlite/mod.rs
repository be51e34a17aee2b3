//! The embedded store: one SQLite file for one process.

mod transaction;

use std::{
    fs::{self, File, TryLockError},
    path::Path,
};

use rusqlite::{Connection, TransactionBehavior};

use super::{Result, Store, Transaction};

/// The schema's version is the number of these that have run. Released ones never change.
const MIGRATIONS: &[&str] = &[include_str!("001-first-schema.sql")];

#[derive(Debug)]
pub(crate) struct Sqlite {
    connection: Connection,
    /// The system frees this lock however the process ends. Readers, such as a backup, ignore it.
    _lock: File,
}

impl Sqlite {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder)?;
        }
        if !path.exists() {
            open_private(path)?;
        }
        let path = path.canonicalize()?;
        let lock = open_private(&path.with_added_extension("lock"))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => "another orchestrator is using it".to_owned(),
            TryLockError::Error(error) => error.to_string(),
        })?;
        let mut connection = Connection::open(path)?;
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -16384",
        )?;
        connection.set_prepared_statement_cache_capacity(64);
        migrate(&mut connection)?;
        Ok(Self { connection, _lock: lock })
    }
}

impl Store for Sqlite {
    fn begin(&mut self) -> Result<Box<dyn Transaction + '_>> {
        Ok(Box::new(transaction::SqliteTransaction(self.connection.transaction()?)))
    }
}

/// Payloads may hold secrets, so a new file is for its owner only. SQLite's side files follow suit.
fn open_private(path: &Path) -> std::io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(false).open(path)
}

fn migrate(connection: &mut Connection) -> Result<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let version: u32 = transaction.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let latest = u32::try_from(MIGRATIONS.len())?;
    let pending = MIGRATIONS.get(version as usize..).ok_or_else(|| {
        format!(
            "its schema has version {version} and this program knows {latest}: upgrade Transload"
        )
    })?;
    for migration in pending {
        transaction.execute_batch(migration)?;
    }
    transaction.pragma_update(None, "user_version", latest)?;
    Ok(transaction.commit()?)
}
