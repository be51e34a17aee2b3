//! Any database that has an ODBC driver, with Db2 and Snowflake as store types of their own.
//!
//! Rows, errors and most of the catalog come through ODBC. The rest is a `flavour`.

mod catalog;
mod driver;
mod fault;
mod fetch;
mod flavour;
mod insert;
mod options;
mod session;
mod structure;
mod types;
mod wire;

use settings::StoreSettings;
use stores::Store;

use self::options::Options;
use self::wire::Origin;

/// Opens a store of the type `odbc`, `ibmdb2` or `snowflake`. It loads its driver when it is first used.
pub fn open(settings: &StoreSettings) -> Result<Store, settings::Error> {
    Ok(crate::store(&settings.name, Origin::new(Options::from_settings(settings)?)))
}
