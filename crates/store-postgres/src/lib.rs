//! The PostgreSQL store.
//!
//! tokio-postgres logs in and runs catalog queries. Between its requests, `wire` uses the same socket directly,
//! so that COPY moves in large blocks and no named statement is ever left on a pooled server connection.

#[expect(dead_code, unused_imports)]
mod batches;
mod blockers;
mod catalog;
mod connection;
mod copy;
mod database;
mod fault;
#[expect(dead_code)]
mod indexes;
mod options;
mod pool;
mod quote;
mod script;
mod shortcut;
mod socket;
mod source;
mod tls;
mod transaction;
mod types;
mod wire;

use std::sync::Arc;

use settings::StoreSettings;
use stores::Store;

/// Opens a `postgresql` store. It connects when it is first used.
pub fn open(settings: &StoreSettings) -> Result<Store, settings::Error> {
    let options = options::Options::from_settings(settings)?;
    let pool = pool::Pool::new(socket::Server::new(settings.name.clone(), options));
    Ok(Store::Database(Arc::new(database::Postgres(pool))))
}
