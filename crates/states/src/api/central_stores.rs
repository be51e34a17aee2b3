//! The operations on central stores: check the request, then pass it to the engine.

use std::{collections::HashSet, time::Duration};

use protocol::{
    ApiError, CentralStore, CheckStores, DeleteStores, GetStoreCheckRequests, ListStores,
    PostStoreStatus, PutStores, SyncStores, code,
};
use tokio::time::{Instant, timeout_at};

use super::{Api, Serve, checks};
use crate::{
    service::{CallResult, MAX_STORES, Service},
    store::folded,
};

/// Under the 60 s after which the vendor's library stops reading.
const LONG_POLL: Duration = Duration::from_secs(50);
const MAX_NAME_CHARACTERS: usize = 200;
const MAX_CONFIG_BYTES: usize = 64 << 10;

impl Api {
    /// Says at the start, and not only to the first worker, that the key is wrong.
    pub(crate) fn log_key_fault(&self) -> impl Future<Output = ()> + use<> {
        let (engine, cipher) = (self.engine.clone(), self.cipher.clone());
        async move {
            let listed = engine.call(move |service| service.list_stores(&cipher)).await;
            if let Some(fault) = listed.ok().and_then(|list| list.key_fault) {
                tracing::error!("{fault}");
            }
        }
    }

    /// Looks after each change, until `look` finds something, the poll is over or the orchestrator stops.
    async fn await_change<T: Send + 'static>(
        &self,
        look: impl Fn(&mut Service<'_>) -> CallResult<Option<T>> + Clone + Send + 'static,
    ) -> Result<Option<T>, ApiError> {
        let deadline = Instant::now() + LONG_POLL;
        let mut changes = self.engine.changes();
        loop {
            if let Some(found) = self.engine.call(look.clone()).await? {
                return Ok(Some(found));
            }
            let change = timeout_at(deadline, changes.changed());
            let Some(Ok(Ok(()))) = self.shutdown.run_until_cancelled(change).await else {
                return Ok(None);
            };
        }
    }
}

impl Serve for SyncStores {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let (cipher, known) = (api.cipher.clone(), self.states_stores_version_token.clone());
        let news =
            api.await_change(move |service| service.stores_unless(&cipher, known.as_deref()));
        Ok(news.await?.unwrap_or(Self::Output {
            states_stores_version_token: self.states_stores_version_token,
            states_stores: None,
        }))
    }
}

impl Serve for GetStoreCheckRequests {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        checks::length("environmentName", Some(&self.environment_name), MAX_NAME_CHARACTERS)?;
        let continuation_token = self.continuation_token.clone();
        let news = api.await_change(move |service| {
            service.store_checks_since(&self.environment_name, self.continuation_token.as_deref())
        });
        Ok(news.await?.unwrap_or(Self::Output { continuation_token, ..Default::default() }))
    }
}

impl Serve for PostStoreStatus {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        checks::length("environmentName", Some(&self.environment_name), MAX_NAME_CHARACTERS)?;
        for statuses in [&self.states_store_status, &self.local_store_status] {
            count(statuses.len())?;
            for status in statuses {
                checks::length("name", Some(&status.name), MAX_NAME_CHARACTERS)?;
                checks::length("status", Some(&status.status), MAX_NAME_CHARACTERS)?;
            }
        }
        let cipher = api.cipher.clone();
        api.engine.call(move |service| service.record_store_statuses(&cipher, &self)).await
    }
}

impl Serve for PutStores {
    async fn serve(mut self, api: &Api) -> Result<Self::Output, ApiError> {
        count(self.stores.len())?;
        let mut names = HashSet::new();
        for store in &mut self.stores {
            let twice = (!names.insert(folded(&store.name))).then(|| "is given twice".to_owned());
            if let Some(fault) = fault(store).or(twice) {
                let message = format!("The store '{:.200}' {fault}", store.name);
                return Err(ApiError::new(code::VALIDATION, message));
            }
            store.enable_health_check.get_or_insert(false);
        }
        let cipher = api.cipher.clone();
        let put = api.engine.call(move |service| service.put_stores(&cipher, &self.stores)).await?;
        tracing::info!(added = ?put.added, changed = ?put.changed, "central stores put");
        Ok(put)
    }
}

impl Serve for DeleteStores {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        count(self.names.len())?;
        let names = self.names.clone();
        let deleted = api.engine.call(move |service| service.delete_stores(&names)).await?;
        tracing::info!(names = ?self.names, "central stores deleted");
        Ok(deleted)
    }
}

impl Serve for CheckStores {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        count(self.names.len())?;
        api.engine.call(move |service| service.request_store_checks(&self.names)).await
    }
}

impl Serve for ListStores {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let cipher = api.cipher.clone();
        api.engine.call(move |service| service.list_stores(&cipher)).await
    }
}

fn count(stores: usize) -> Result<(), ApiError> {
    if stores > MAX_STORES {
        return Err(ApiError::new(code::VALIDATION, format!("The limit is {MAX_STORES} stores")));
    }
    Ok(())
}

fn fault(store: &CentralStore) -> Option<String> {
    let is_name = |text: &str| {
        (1..=MAX_NAME_CHARACTERS).contains(&text.chars().count())
            && text.trim() == text
            && !text.contains(char::is_control)
    };
    let rule = format!("of 1 to {MAX_NAME_CHARACTERS} printable characters, with no space around");
    if !is_name(&store.name) {
        Some(format!("needs a name {rule}"))
    } else if !store.kind.as_deref().is_some_and(is_name) {
        Some(format!("needs a type {rule}"))
    } else if !store.config.is_object() || store.config.to_string().len() > MAX_CONFIG_BYTES {
        Some(format!("needs as its config an object of at most {MAX_CONFIG_BYTES} bytes"))
    } else {
        None
    }
}
