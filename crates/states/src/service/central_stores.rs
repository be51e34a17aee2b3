//! Keeping the central stores, and giving them to workers.

use std::collections::HashMap;

use asl::Millis;
use protocol::{CentralStore, Empty, PutStoresOutput, SyncStoresOutput, code};

use super::{CallError, CallResult, Service, refuse};
use crate::{
    secrets::Cipher,
    store::{SealedStore, folded},
};

pub(crate) const MAX_STORES: usize = 1_000;
/// The version of a database that has never had a store.
const FIRST_VERSION: &str = "none";

impl Service<'_> {
    /// Is refused under a wrong key, so that all stores always share one.
    pub(crate) fn put_stores(
        &mut self,
        cipher: &Cipher,
        stores: &[CentralStore],
    ) -> CallResult<PutStoresOutput> {
        let kept = self.opened_stores(cipher)?;
        let kept: HashMap<_, _> = kept.iter().map(|store| (folded(&store.name), store)).collect();
        let (mut output, mut rows) = (PutStoresOutput::default(), Vec::new());
        for store in stores {
            let before = kept.get(&folded(&store.name)).copied();
            if before == Some(store) {
                output.unchanged.push(store.name.clone());
                continue;
            }
            let names = if before.is_some() { &mut output.changed } else { &mut output.added };
            names.push(store.name.clone());
            rows.push(self.sealed(cipher, store)?);
        }
        if kept.len() + output.added.len() > MAX_STORES {
            return Err(refuse(code::VALIDATION, format!("The limit is {MAX_STORES} stores")));
        }
        for row in &rows {
            self.store.delete_central_store(&row.name)?;
            self.store.add_central_store(row)?;
        }
        if !rows.is_empty() {
            self.publish_stores()?;
        }
        Ok(output)
    }

    /// Needs no key, so that one can start again after losing it.
    pub(crate) fn delete_stores(&mut self, names: &[String]) -> CallResult<Empty> {
        let kept = self.store.central_stores()?;
        let kept: Vec<_> = kept.iter().map(|store| folded(&store.name)).collect();
        if let Some(name) = names.iter().find(|name| !kept.contains(&folded(name))) {
            return Err(no_such_store(name));
        }
        for name in names {
            self.store.delete_central_store(name)?;
        }
        self.publish_stores()?;
        Ok(Empty {})
    }

    /// Every store, unless the worker has this version.
    pub(crate) fn stores_unless(
        &self,
        cipher: &Cipher,
        known_version: Option<&str>,
    ) -> CallResult<Option<SyncStoresOutput>> {
        let version = self.store.central_stores_version()?;
        let version = version.as_deref().unwrap_or(FIRST_VERSION);
        if known_version == Some(version) {
            return Ok(None);
        }
        Ok(Some(SyncStoresOutput {
            states_stores_version_token: Some(version.to_owned()),
            states_stores: Some(self.opened_stores(cipher)?),
        }))
    }

    /// All or a refusal: workers take a shorter list for a deletion.
    pub(crate) fn opened_stores(&self, cipher: &Cipher) -> CallResult<Vec<CentralStore>> {
        self.store.central_stores()?.into_iter().map(|row| opened(cipher, row)).collect()
    }

    /// A store with its secrets, and when it last changed.
    pub(crate) fn opened_store(
        &self,
        cipher: &Cipher,
        name: &str,
    ) -> CallResult<Option<(CentralStore, Millis)>> {
        let mut rows = self.store.central_stores()?.into_iter();
        let Some(row) = rows.find(|row| folded(&row.name) == folded(name)) else { return Ok(None) };
        let updated_at = row.updated_at;
        Ok(Some((opened(cipher, row)?, updated_at)))
    }

    fn sealed(&self, cipher: &Cipher, store: &CentralStore) -> CallResult<SealedStore> {
        let kind = store.kind.clone().unwrap_or_default();
        let sealed_config = cipher.seal(&store.name, &kind, &store.config);
        Ok(SealedStore {
            name: store.name.clone(),
            kind,
            health_check: store.enable_health_check == Some(true),
            health_check_delay: store.health_check_delay_seconds,
            updated_at: self.now,
            sealed_config: sealed_config
                .ok_or_else(|| refuse(code::INTERNAL_FAILURE, "Encryption failed"))?,
        })
    }

    fn publish_stores(&mut self) -> CallResult<()> {
        self.store.set_central_stores_version(&uuid::Uuid::new_v4().to_string())?;
        self.announces_change = true;
        Ok(())
    }
}

fn opened(cipher: &Cipher, row: SealedStore) -> CallResult<CentralStore> {
    let config = cipher.open(&row.name, &row.kind, &row.sealed_config);
    let config = config.ok_or_else(|| refuse(code::STORES_KEY, key_fault(&row.name)))?;
    Ok(CentralStore {
        name: row.name,
        kind: Some(row.kind),
        config,
        enable_health_check: Some(row.health_check),
        health_check_delay_seconds: row.health_check_delay,
    })
}

pub(super) fn no_such_store(name: &str) -> CallError {
    refuse(code::STORE_DOES_NOT_EXIST, format!("There is no store named '{name:.200}'"))
}

pub(super) fn key_fault(name: &str) -> String {
    format!(
        "The central store '{name}' was encrypted with another key, or is damaged. Give every \
         orchestrator that key, as DFAKTO_STATES_STATECORE__StoresKey or as stores-key.json in \
         its data folder. If the key is lost, remove the stores and push them again"
    )
}
