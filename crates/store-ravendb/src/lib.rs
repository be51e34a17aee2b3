//! The RavenDB driver: changes, deletes and attachments over HTTP.

mod api;
mod bearings;
mod elements;
mod feed;
mod lookups;
mod options;
mod requests;

use std::sync::Arc;

use async_trait::async_trait;
use settings::StoreSettings;
use stores::documents::{DocumentStore, Feed, Start};
use stores::{Result, Store};

use self::api::Api;
use self::feed::RavenFeed;

/// Opens a `ravendb` store.
pub fn open(settings: &StoreSettings) -> Result<Store, settings::Error> {
    Ok(Store::Documents(Arc::new(RavenDb(Arc::new(options::read(settings)?)))))
}

struct RavenDb(Arc<Api>);

#[async_trait]
impl DocumentStore for RavenDb {
    async fn feed(&self, start: Start) -> Result<Box<dyn Feed>> {
        Ok(Box::new(RavenFeed::open(self.0.clone(), start).await?))
    }

    async fn check(&self) -> Result<()> {
        self.0.stats().await.map(drop)
    }
}
