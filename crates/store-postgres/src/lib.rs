//! The PostgreSQL store.
//!
//! tokio-postgres logs in and runs catalog queries. Between its requests, `wire` uses the same socket directly,
//! so that COPY moves in large blocks and no named statement is ever left on a pooled server connection.

mod batches;
mod blockers;
mod carried;
mod catalog;
mod companions;
mod connection;
mod copy;
mod database;
mod dialect;
mod fault;
mod indexes;
mod json;
mod login;
mod options;
mod pool;
mod quote;
pub mod reuse;
mod run;
mod script;
mod shortcut;
mod snapshot;
mod socket;
mod source;
mod text_row;
mod tls;
mod types;
mod wire;
mod write;

use std::sync::Arc;

pub use login::{Login, connector};
use settings::StoreSettings;
use stores::Store;

/// The store type.
const ENGINE: &str = "postgresql";

/// Opens a `postgresql` store. It connects when it is first used.
pub fn open(settings: &StoreSettings) -> Result<Store, settings::Error> {
    let options = options::Options::from_settings(settings)?;
    let size = options.max_pool_size;
    let server = Arc::new(socket::Server::new(settings.name.clone(), options));
    let pool = pool::Pool::new(pool::Connector(server), size);
    Ok(Store::Database(Arc::new(database::Postgres(pool))))
}
