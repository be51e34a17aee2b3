//! The central stores, the checks asked for, and what workers have reported.

use std::collections::HashMap;

use asl::Millis;

use super::{Result, Transaction, database::Row};

/// A store's name in the form by which it is looked up.
pub(crate) fn folded(name: &str) -> String {
    name.to_lowercase()
}

pub(crate) struct SealedStore {
    pub(crate) name: String,
    pub(crate) kind: String,
    pub(crate) health_check: bool,
    pub(crate) health_check_delay: Option<u32>,
    pub(crate) updated_at: Millis,
    pub(crate) sealed_config: Vec<u8>,
}

pub(crate) struct StoreReport {
    pub(crate) is_local: bool,
    pub(crate) environment: String,
    pub(crate) name: String,
    pub(crate) status: String,
    pub(crate) checked_at: Option<Millis>,
    pub(crate) succeeded_at: Option<Millis>,
    pub(crate) reported_at: Millis,
    /// The stamp of the latest check that it takes into account.
    pub(crate) answers: Millis,
    pub(crate) message: Option<String>,
}

impl Transaction<'_> {
    /// In order of name.
    pub(crate) fn central_stores(&self) -> Result<Vec<SealedStore>> {
        let sql = "SELECT name, kind, health_check, health_check_delay, updated_at, sealed_config
                   FROM central_stores ORDER BY folded";
        self.all(sql, &[], |row| {
            Ok(SealedStore {
                name: row.take()?,
                kind: row.take()?,
                health_check: row.take()?,
                health_check_delay: row.take()?,
                updated_at: row.take()?,
                sealed_config: row.take()?,
            })
        })
    }

    pub(crate) fn add_central_store(&self, store: &SealedStore) -> Result<()> {
        self.execute(
            "INSERT INTO central_stores
                 (folded, name, kind, health_check, health_check_delay, updated_at, sealed_config)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
            &[
                &folded(&store.name),
                &store.name,
                &store.kind,
                &store.health_check,
                &store.health_check_delay,
                &store.updated_at,
                &store.sealed_config.as_slice(),
            ],
        )
    }

    /// Its statuses go with it.
    pub(crate) fn delete_central_store(&self, name: &str) -> Result<()> {
        let name = folded(name);
        self.execute("DELETE FROM central_stores WHERE folded = ?1", &[&name])?;
        self.execute("DELETE FROM store_statuses WHERE folded = ?1 AND is_local = 0", &[&name])
    }

    pub(crate) fn central_stores_version(&self) -> Result<Option<String>> {
        self.optional("SELECT token FROM central_stores_version", &[], Row::take)
    }

    pub(crate) fn set_central_stores_version(&self, token: &str) -> Result<()> {
        self.execute("DELETE FROM central_stores_version", &[])?;
        self.execute("INSERT INTO central_stores_version (token) VALUES (?1)", &[&token])
    }

    /// The stamp of each store's latest check, by folded name.
    pub(crate) fn store_checks(&self) -> Result<HashMap<String, Millis>> {
        let read = |row: &mut Row| Ok((row.take()?, row.take()?));
        Ok(self.all("SELECT folded, stamp FROM store_checks", &[], read)?.into_iter().collect())
    }

    /// 0 before the first.
    pub(crate) fn latest_store_check(&self) -> Result<Millis> {
        self.value("SELECT coalesce(max(stamp), 0) FROM store_checks", &[])
    }

    pub(crate) fn set_store_check(&self, name: &str, stamp: Millis) -> Result<()> {
        self.execute(
            "INSERT INTO store_checks (folded, stamp) VALUES (?1, ?2)
             ON CONFLICT (folded) DO UPDATE SET stamp = excluded.stamp",
            &[&folded(name), &stamp],
        )
    }

    pub(crate) fn delete_store_checks(&self, before: Millis) -> Result<()> {
        self.execute("DELETE FROM store_checks WHERE stamp < ?1", &[&before])
    }

    /// In order of name, then of environment.
    pub(crate) fn store_reports(&self) -> Result<Vec<StoreReport>> {
        let sql = "SELECT is_local, environment, name, status, checked_at, succeeded_at,
                          reported_at, answers, message
                   FROM store_statuses ORDER BY folded, is_local, environment";
        self.all(sql, &[], |row| {
            Ok(StoreReport {
                is_local: row.take()?,
                environment: row.take()?,
                name: row.take()?,
                status: row.take()?,
                checked_at: row.take()?,
                succeeded_at: row.take()?,
                reported_at: row.take()?,
                answers: row.take()?,
                message: row.take()?,
            })
        })
    }

    pub(crate) fn local_store_names(&self, environment: &str) -> Result<Vec<String>> {
        let sql = "SELECT name FROM store_statuses WHERE environment = ?1 AND is_local = 1
                   ORDER BY folded";
        self.all(sql, &[&environment], Row::take)
    }

    /// A failure keeps the time of the last success, which a restarted worker has forgotten.
    pub(crate) fn set_store_report(&self, report: &StoreReport) -> Result<()> {
        self.execute(
            "INSERT INTO store_statuses (folded, is_local, environment, name, status, checked_at,
                                         succeeded_at, reported_at, answers, message)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)
             ON CONFLICT (folded, is_local, environment) DO UPDATE SET
                 name = excluded.name, status = excluded.status, checked_at = excluded.checked_at,
                 succeeded_at = coalesce(excluded.succeeded_at, store_statuses.succeeded_at),
                 reported_at = excluded.reported_at, answers = excluded.answers,
                 message = excluded.message",
            &[
                &folded(&report.name),
                &report.is_local,
                &report.environment,
                &report.name,
                &report.status,
                &report.checked_at,
                &report.succeeded_at,
                &report.reported_at,
                &report.answers,
                &report.message,
            ],
        )
    }

    pub(crate) fn delete_store_reports(&self, before: Millis) -> Result<()> {
        self.execute("DELETE FROM store_statuses WHERE reported_at < ?1", &[&before])
    }

    pub(crate) fn delete_store_reports_of(&self, environment: &str, before: Millis) -> Result<()> {
        let sql = "DELETE FROM store_statuses WHERE environment = ?1 AND reported_at < ?2";
        self.execute(sql, &[&environment, &before])
    }
}
