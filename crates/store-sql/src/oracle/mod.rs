//! Oracle Database, through Oracle's own thin driver.

mod address;
pub(crate) mod catalog;
mod claims;
mod connection;
mod driver;
mod fault;
mod insert;
mod json;
mod options;
mod read;
pub(crate) mod rights;
mod session;
pub(crate) mod structure;
pub(crate) mod syntax;
#[cfg(test)]
mod tests;
mod types;
mod values;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use settings::StoreSettings;
use stores::{Result, Store};

use self::connection::OracleConnection;
use self::options::Options;
use crate::engine::{Connection, Server};

/// Opens an `oracle` store.
pub fn open(settings: &StoreSettings) -> Result<Store, settings::Error> {
    Ok(crate::store(&settings.name, OracleServer(Arc::new(Options::read(settings)?))))
}

struct OracleServer(Arc<Options>);

#[async_trait]
impl Server for OracleServer {
    async fn connect(&self) -> Result<Box<dyn Connection>> {
        Ok(Box::new(OracleConnection::open(self.0.clone()).await?))
    }

    fn connect_limit(&self) -> Duration {
        self.0.connect_limit
    }

    fn max_pool_size(&self) -> usize {
        self.0.max_pool_size
    }

    fn identity(&self) -> String {
        let config = &self.0.config;
        format!("{}@{}", config.user().unwrap_or_default(), config.get_connect_descriptor())
    }
}
