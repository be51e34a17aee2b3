//! One login and its transaction. Everything here blocks, on the connection's thread.

use std::collections::HashMap;
use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use oracledb::{ErrorKind as Kind, OracleTimestamp};
use stores::{Access, Dialect, Error, ErrorKind, Result, Structure};

use super::claims::Claims;
use super::driver::{Driver, shielded};
use super::fault::{fault, fault_in, is_busy};
use super::insert::may_replace_null;
use super::options::Options;
use super::syntax::{Effect, OracleSyntax};
use super::values;
use crate::blocking::Outlet;
use crate::engine::{Purpose, Reply, Syntax};

pub(super) const SETTINGS: &str = "ALTER SESSION SET TIME_ZONE = '+00:00' \
    NLS_CALENDAR = 'GREGORIAN' NLS_DATE_FORMAT = 'YYYY-MM-DD HH24:MI:SS' \
    NLS_TIMESTAMP_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF' \
    NLS_TIMESTAMP_TZ_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FFTZH:TZM' \
    NLS_NUMERIC_CHARACTERS = '.,' NLS_COMP = 'BINARY' NLS_SORT = 'BINARY'";
pub(super) const FACTS: &str = "SELECT USER, SYS_CONTEXT('USERENV', 'INSTANCE'), DBTIMEZONE, \
    CAST(TIMESTAMP '1970-01-01 00:00:00 +00:00' AS TIMESTAMP WITH LOCAL TIME ZONE), \
    (SELECT value FROM nls_database_parameters WHERE parameter = 'NLS_CHARACTERSET'), \
    (SELECT value FROM nls_database_parameters WHERE parameter = 'NLS_NCHAR_CHARACTERSET') \
    FROM dual";
pub(super) const QUOTED_SCHEMAS: &str =
    "SELECT username FROM all_users WHERE username <> UPPER(username)";
/// The most that `DDL_LOCK_TIMEOUT` takes, which means no limit.
const ENDLESS_SECONDS: u64 = 1_000_000;
/// A lock is asked for again after this long, so that a cancelled task stops waiting.
const WAIT_SECONDS: u64 = 3;

/// How the database keeps text and times.
pub(super) struct Locale {
    is_unicode: bool,
    pub(super) national_is_utf16: bool,
    /// The microseconds by which a `TIMESTAMP WITH LOCAL TIME ZONE` arrives ahead of UTC, if that never varies.
    pub(super) local_offset: Option<i128>,
}

pub(super) struct Session {
    /// It comes first, so that its transaction has ended when the claims go.
    pub(super) db: Driver,
    pub(super) options: Arc<Options>,
    pub(super) syntax: Arc<OracleSyntax>,
    pub(super) locale: Locale,
    pub(super) user: String,
    /// What `KILL SESSION` calls it.
    pub(super) id: String,
    pub(super) claims: Option<Claims>,
    pub(super) lock_timeout: Duration,
    /// Definitions that wait for the commit, which they would otherwise bring about.
    pub(super) after_commit: Vec<String>,
    /// The columns of the locked table that may put another value in place of NULL.
    pub(super) replacing_null: Vec<String>,
    abandoned: Arc<AtomicBool>,
    /// Whether the database's character set has a character.
    characters: HashMap<char, bool>,
    is_open: bool,
    has_just_committed: bool,
    has_only_read: bool,
}

pub(super) fn log_in(options: &Options) -> Result<Driver> {
    let login = catch_unwind(AssertUnwindSafe(|| oracledb::connect(options.config.clone())));
    let login = login.map_err(|_| {
        unreachable(options, "the driver cannot follow the server's answer").and(
            "If the server requires native network encryption, which is not supported, use tcps",
        )
    })?;
    let db = login.map(Driver::new).map_err(|error| match error.kind() {
        Kind::CallTimeoutExceeded => unreachable(options, "no answer within Connection Timeout"),
        Kind::DbError(_) => unreachable(options, &fault(error).to_string()),
        _ => unreachable(options, &error.to_string()),
    })?;
    db.set_call_timeout(options.call_timeout).map_err(fault)?;
    Ok(db)
}

pub(super) fn unreachable(options: &Options, cause: &str) -> Error {
    ErrorKind::ConnectionFailed
        .because(format!("cannot connect to store '{}': {cause}", options.store))
}

impl Session {
    pub(super) fn open(options: Arc<Options>, abandoned: Arc<AtomicBool>) -> Result<Self> {
        let db = log_in(&options)?;
        Self::learn(db, options.clone(), abandoned)
            .map_err(|error| unreachable(&options, &fault(error).to_string()))
    }

    fn learn(
        db: Driver,
        options: Arc<Options>,
        abandoned: Arc<AtomicBool>,
    ) -> Result<Self, oracledb::Error> {
        db.execute(SETTINGS, &[])?;
        let facts = db.query_row(FACTS, &[])?;
        let zone: &str = facts.get(2)?;
        let is_fixed = zone.starts_with(['+', '-']) || matches!(zone, "UTC" | "GMT" | "Etc/UTC");
        let epoch: OracleTimestamp = facts.get(3)?;
        let locale = Locale {
            is_unicode: facts.get::<&str>(4)? == "AL32UTF8",
            national_is_utf16: facts.get::<&str>(5)? == "AL16UTF16",
            local_offset: values::micros(epoch, 0).ok().filter(|_| is_fixed),
        };
        let schemas = db.query(QUOTED_SCHEMAS, &[])?;
        let syntax = OracleSyntax {
            version: db.version()?.0,
            max_name_bytes: db.max_identifier_length()?,
            empty_as_null: options.empty_as_null,
            quoted_schemas: schemas.iter().map(|row| row.get(0)).collect::<Result<_, _>>()?,
        };
        Ok(Self {
            user: facts.get(0)?,
            id: format!("{},{},@{}", db.session_id()?, db.serial_num()?, facts.get::<&str>(1)?),
            db,
            options,
            syntax: Arc::new(syntax),
            locale,
            claims: None,
            lock_timeout: Duration::ZERO,
            after_commit: Vec::new(),
            replacing_null: Vec::new(),
            abandoned,
            characters: HashMap::new(),
            is_open: false,
            has_just_committed: false,
            has_only_read: true,
        })
    }

    /// Fails once nobody waits for the work any more.
    pub(super) fn go_on(&self) -> Result<()> {
        match self.abandoned.load(Ordering::Relaxed) {
            true => Err(ErrorKind::Interrupted.because("the statement was cancelled")),
            false => Ok(()),
        }
    }

    pub(super) fn execute(&self, sql: &str) -> Result<()> {
        self.db.execute(sql, &[]).map_err(fault)
    }

    /// The server replaces a character that its set lacks without a word, so each one is tried once.
    pub(super) fn has_characters(&mut self, text: &str) -> Result<bool> {
        if self.locale.is_unicode || text.is_ascii() {
            return Ok(true);
        }
        for character in text.chars().filter(|character| !character.is_ascii()) {
            if !self.characters.contains_key(&character) {
                let sent = character.to_string();
                let row = self.db.query_row("SELECT 'x' || :1 FROM dual", &[&sent]);
                let back: String = row.and_then(|row| row.get(0)).map_err(fault)?;
                self.characters.insert(character, back.strip_prefix('x') == Some(&sent));
            }
            if !self.characters[&character] {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub(super) fn run(&mut self, sql: &str, outlet: &Outlet<Reply>) -> Result<()> {
        self.go_on()?;
        let statement = self.prepare(sql)?;
        let effect = Effect::of(self.syntax.lexicon(), sql);
        self.has_just_committed = effect == Effect::Commits;
        if statement.is_query() {
            self.read(sql, &self.describe(statement)?, outlet)?;
        } else {
            self.has_only_read = false;
            let is_dml = statement.is_dml();
            let result = shielded(statement, |statement| statement.execute(&[]));
            let result = result.map_err(|error| match (fault_in(sql, error), effect) {
                (error, Effect::Stages) if error.kind() == ErrorKind::QueryFailed => error
                    .and("A private temporary table needs Oracle 18 and the right CREATE TABLE"),
                (error, _) => error,
            })?;
            if is_dml {
                outlet.send(Reply::Count(result.rows_affected()))?;
            }
        }
        if self.is_open { Ok(()) } else { self.commit() }
    }

    /// Oracle starts a transaction by itself, at the first change.
    pub(super) fn begin(&mut self, purpose: Purpose, lock_timeout: Duration) -> Result<()> {
        self.limit_definitions(lock_timeout)?;
        if purpose == Purpose::Snapshot {
            self.execute("SET TRANSACTION READ ONLY")?;
        }
        (self.lock_timeout, self.is_open, self.has_just_committed) = (lock_timeout, true, false);
        Ok(())
    }

    fn limit_definitions(&self, lock_timeout: Duration) -> Result<()> {
        let seconds = match lock_timeout.is_zero() {
            true => ENDLESS_SECONDS,
            false => lock_timeout.as_secs().clamp(1, ENDLESS_SECONDS),
        };
        self.execute(&format!("ALTER SESSION SET DDL_LOCK_TIMEOUT = {seconds}"))
    }

    pub(super) fn commit(&mut self) -> Result<()> {
        self.go_on()?;
        if let Some(claims) = &self.claims {
            claims.confirm(&self.db)?;
        }
        self.execute("COMMIT WRITE WAIT")?;
        self.is_open = false;
        for sql in mem::take(&mut self.after_commit) {
            let limited = self.limit_definitions(Duration::from_secs(WAIT_SECONDS));
            if let Err(error) = limited.and_then(|()| self.execute(&sql)) {
                tracing::warn!("the load has committed, but {sql} remains to be run: {error}");
            }
        }
        Ok(())
    }

    /// Until it is asked, statements after a definition go on in the transaction that Oracle starts for them.
    pub(super) fn in_transaction(&mut self) -> bool {
        self.is_open &= !mem::take(&mut self.has_just_committed);
        self.is_open
    }

    /// Oracle cannot reset a session, so only one that has nothing to forget is used again.
    pub(super) fn reset(&mut self) -> bool {
        self.is_open = false;
        self.has_only_read && self.claims.is_none() && self.db.rollback().is_ok()
    }

    pub(super) fn lock(&mut self, table: &Structure, access: Access) -> Result<()> {
        let replacing = table.columns.iter().filter(|column| may_replace_null(column));
        self.replacing_null = replacing.map(|column| column.name.clone()).collect();
        let table = &table.name;
        self.has_only_read = false;
        // No mode keeps out only its own kind, so merges keep out every writer.
        let mode = match access {
            Access::Append => "ROW EXCLUSIVE",
            Access::InTurn => "SHARE ROW EXCLUSIVE",
            Access::Replace => "EXCLUSIVE",
        };
        let sql = format!("LOCK TABLE {} IN {mode} MODE", self.syntax.table(table));
        self.wait_for(&format!("table {table}"), |wait| {
            match self.db.execute(&format!("{sql} {wait}"), &[]) {
                Err(error) if is_busy(&error) => Ok(false),
                locked => locked.map(|()| true).map_err(fault),
            }
        })
    }

    /// Asks for a lock, with the clause that limits one wait, until it is had or the time is up.
    pub(super) fn wait_for(
        &self,
        what: &str,
        mut take: impl FnMut(&str) -> Result<bool>,
    ) -> Result<()> {
        let (started, limit) = (Instant::now(), self.lock_timeout);
        let seconds = if limit.is_zero() { WAIT_SECONDS } else { limit.as_secs() };
        let wait = format!("WAIT {}", seconds.clamp(1, WAIT_SECONDS));
        while !take(&wait)? {
            self.go_on()?;
            if !limit.is_zero() && started.elapsed() >= limit {
                return Err(ErrorKind::QueryFailed.because(format!(
                    "another transaction has held a lock on {what} for over {} s. \
                     Have the lock released, or raise Timeout",
                    limit.as_secs()
                )));
            }
        }
        Ok(())
    }
}
