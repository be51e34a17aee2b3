//! MySQL and MariaDB.

mod catalog;
pub(crate) mod cell;
mod client;
mod decode;
pub(crate) mod default;
mod fault;
mod fit;
mod handshake;
mod innodb;
mod keywords;
mod locks;
mod login;
mod options;
mod read;
pub(crate) mod session;
pub(crate) mod snapshot;
pub(crate) mod syntax;
mod types;
mod walk;
mod wire;
mod write;

use settings::StoreSettings;
use stores::Store;

/// Opens a store of the type `mysql`.
pub fn open(settings: &StoreSettings) -> Result<Store, settings::Error> {
    let options = options::Options::from_settings(settings)?;
    Ok(crate::store(&settings.name, login::Login(options.into())))
}
