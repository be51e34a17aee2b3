//! Claims on keys, as locks on the rows of a table in the user's own schema. Few users may call `DBMS_LOCK`.
//!
//! A key has two rows. A second session locks the first, which so outlasts the commit of a definition. The load's own
//! transaction locks the other, so that a rival also waits for a commit that is under way when that session dies.

use sha2::{Digest, Sha256};
use stores::{Dialect, Error, ErrorKind, Result, Rival};

use super::driver::{Driver, clean_up};
use super::fault::{code, fault, is_busy};
use super::session::{Session, log_in};

pub(super) const TABLE: &str = "_transload_claims";
const NO_SUCH_TABLE: usize = 942;

pub(super) struct Claims {
    keeper: Driver,
    table: String,
    /// The rows of each key: the keeper's and the transaction's.
    held: Vec<[String; 2]>,
}

pub(super) fn create_table(table: &str) -> String {
    format!("CREATE TABLE {table} (id VARCHAR2(65) PRIMARY KEY)")
}

/// A row must have committed for others to wait on it with a limit. The keeper's own commit would free its locks.
pub(super) fn provide_row(table: &str) -> String {
    format!(
        "DECLARE PRAGMA AUTONOMOUS_TRANSACTION; BEGIN INSERT INTO {table} (id) VALUES (:1); COMMIT; \
         EXCEPTION WHEN DUP_VAL_ON_INDEX THEN ROLLBACK; END;"
    )
}

pub(super) fn lock_row(table: &str, wait: &str) -> String {
    format!("SELECT id FROM {table} WHERE id = :1 FOR UPDATE {wait}")
}

impl Session {
    /// Ending a rival would take `ALTER SYSTEM`, so it is awaited.
    pub(super) fn claim(&mut self, key: &str, rival: Rival) -> Result<bool> {
        let mut claims = match self.claims.take() {
            Some(claims) => claims,
            None => Claims::open(self)?,
        };
        let taken = self.take(&mut claims, key, rival);
        self.claims = Some(claims);
        taken
    }

    fn take(&self, claims: &mut Claims, key: &str, rival: Rival) -> Result<bool> {
        let digest = hex::encode(Sha256::digest(key));
        let ids = [format!("k{digest}"), format!("t{digest}")];
        if claims.held.contains(&ids) {
            return Ok(true);
        }
        for (db, id) in [&claims.keeper, &self.db].into_iter().zip(&ids) {
            if rival != Rival::Yield {
                self.wait_for("this load", |wait| claims.lock(db, id, wait))?;
            } else if !claims.lock(db, id, "NOWAIT")? {
                return Ok(false);
            }
        }
        claims.held.push(ids);
        Ok(true)
    }
}

impl Claims {
    fn open(session: &Session) -> Result<Self> {
        let keeper = log_in(&session.options)?;
        let table = [&session.user, TABLE].map(|name| session.syntax.identifier(name)).join(".");
        let find = || keeper.query(&format!("SELECT id FROM {table} WHERE 1 = 0"), &[]);
        match find() {
            Err(error) if code(&error) == Some(NO_SUCH_TABLE) => {
                let created = keeper.execute(&create_table(&table), &[]);
                // Another load may have been quicker.
                if let (Err(error), Err(_)) = (created, find()) {
                    return Err(advise(error, &table));
                }
            }
            found => drop(found.map_err(fault)?),
        }
        Ok(Self { keeper, table, held: Vec::new() })
    }

    /// A row that was waited for may be gone when its lock is free, and is then provided again.
    fn lock(&self, db: &Driver, id: &str, wait: &str) -> Result<bool> {
        for _ in 0..3 {
            let provided = self.keeper.execute(&provide_row(&self.table), &[&id]);
            provided.map_err(|error| advise(error, &self.table))?;
            match db.query(&lock_row(&self.table, wait), &[&id]) {
                Ok(found) if found.is_empty() => {}
                Err(error) if is_busy(&error) => break,
                found => return found.map(|_| true).map_err(fault),
            }
        }
        Ok(false)
    }

    /// Before a commit, makes sure that no rival has had a key meanwhile, and that none gets it until the end.
    pub(super) fn confirm(&self, db: &Driver) -> Result<()> {
        let lost = || {
            let cause = "the session that kept other loads out was lost, so nothing was committed";
            ErrorKind::QueryFailed.because(cause)
        };
        for [_, id] in &self.held {
            if db.query(&lock_row(&self.table, "NOWAIT"), &[id]).map_err(fault)?.is_empty() {
                return Err(lost());
            }
        }
        self.keeper.ping().map_err(|_| lost())
    }
}

fn advise(error: oracledb::Error, table: &str) -> Error {
    match fault(error) {
        error if error.kind() == ErrorKind::QueryFailed => {
            error.at("claiming the load").and(format_args!(
                "The user needs a tablespace quota, and either the right CREATE TABLE or this table: {}",
                create_table(table)
            ))
        }
        error => error,
    }
}

/// Rows that stay behind do no harm, since only their locks count.
impl Drop for Claims {
    fn drop(&mut self) {
        let delete = format!("DELETE FROM {} WHERE id IN (:1, :2)", self.table);
        clean_up(|| {
            for [one, other] in &self.held {
                let _ = self.keeper.execute(&delete, &[one, other]);
            }
            let _ = self.keeper.commit();
        });
    }
}
