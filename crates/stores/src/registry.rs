//! The configured stores, found by name.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use settings::StoreSettings;

use crate::documents::DocumentStore;
use crate::token::has_login;
use crate::{Database, Error, ErrorKind, FileStore, FileToken, Result};

/// A store type as settings name it, and the function that opens one. Opening does no I/O on the store.
pub type Driver = (&'static str, fn(&StoreSettings) -> Result<Store, settings::Error>);

/// An open store.
#[derive(Clone)]
pub enum Store {
    /// A store of tables.
    Database(Arc<dyn Database>),
    /// A store of files.
    Files(Arc<dyn FileStore>),
    /// A store of JSON documents.
    Documents(Arc<dyn DocumentStore>),
    /// A store that has no driver or could not be opened. Every use fails with this error.
    Unusable(Error),
}

impl Store {
    /// Opens a store with the driver of its type.
    pub fn open(settings: &StoreSettings, drivers: &[Driver]) -> Result<Self, settings::Error> {
        let kind = &settings.kind;
        if let Some((_, open)) = drivers.iter().find(|(known, _)| known == kind) {
            return open(settings);
        }
        let kinds = drivers.iter().map(|(kind, _)| *kind).collect::<Vec<_>>().join(", ");
        Err(settings.fault(format!("type '{kind}' is not one of {kinds}")))
    }

    /// Succeeds when the store can be used now. The error may name hosts and users.
    pub async fn check(&self) -> Result<()> {
        match self {
            Self::Database(database) => database.check().await,
            Self::Files(files) => files.check().await,
            Self::Documents(documents) => documents.check().await,
            Self::Unusable(error) => Err(error.clone()),
        }
    }

    /// How long the store's settings let a connection take.
    pub fn connect_limit(&self) -> Duration {
        match self {
            Self::Database(database) => database.connect_limit(),
            Self::Files(_) | Self::Documents(_) | Self::Unusable(_) => Duration::ZERO,
        }
    }
}

/// A store with what its settings say about it.
#[derive(Clone)]
pub struct NamedStore {
    /// The name as configured.
    pub name: String,
    /// The store type, in lower case.
    pub kind: String,
    /// Whether the daemon's health depends on it.
    pub health_check: bool,
    /// The seconds between its checks, in place of the usual.
    pub health_check_delay: Option<u32>,
    /// The store itself.
    pub store: Store,
}

/// Every configured store.
pub struct Stores(Vec<NamedStore>);

impl Stores {
    /// Opens each configured store with the driver of its type.
    pub fn open(configured: &[StoreSettings], drivers: &[Driver]) -> Result<Self, settings::Error> {
        let open = |settings: &StoreSettings| {
            Ok(NamedStore {
                name: settings.name.clone(),
                kind: settings.kind.clone(),
                health_check: settings.health_check,
                health_check_delay: settings.health_check_delay,
                store: Store::open(settings, drivers)?,
            })
        };
        configured.iter().map(open).collect::<Result<_, _>>().map(Self)
    }

    /// The stores in their configured order.
    pub fn iter(&self) -> impl Iterator<Item = &NamedStore> {
        self.0.iter()
    }

    /// The database store of this name, ignoring case.
    pub fn database(&self, name: &str) -> Result<Arc<dyn Database>> {
        match &self.find(name)?.store {
            Store::Database(database) => Ok(database.clone()),
            Store::Unusable(error) => Err(error.clone()),
            Store::Files(_) => Err(ErrorKind::InvalidInput
                .because(format!("store '{name}' holds files, and a database is needed"))),
            Store::Documents(_) => Err(ErrorKind::InvalidInput
                .because(format!("store '{name}' holds documents, and an SQL database is needed"))),
        }
    }

    /// The store of documents of this name, or `None` if the name is that of another kind of store.
    pub fn documents(&self, name: &str) -> Result<Option<Arc<dyn DocumentStore>>> {
        match &self.find(name)?.store {
            Store::Documents(documents) => Ok(Some(documents.clone())),
            Store::Unusable(error) => Err(error.clone()),
            Store::Database(_) | Store::Files(_) => Ok(None),
        }
    }

    /// The file store that a token names. As in beVault, the name alone picks it.
    pub fn files(&self, token: &FileToken) -> Result<Arc<dyn FileStore>> {
        // A password with a slash makes its first half look like the name of a store.
        let is_login = token.store().contains(':') && token.path().contains('@');
        let found = self.find(token.store());
        match &found.map_err(|error| if is_login { has_login() } else { error })?.store {
            Store::Files(files) => Ok(files.clone()),
            Store::Unusable(error) => Err(error.clone()),
            Store::Database(_) | Store::Documents(_) => Err(ErrorKind::InvalidInput
                .because(format!("{token} names a database, and a file store is needed"))),
        }
    }

    /// The token of a path in the store of this name.
    pub fn token_in(&self, store: &str, path: &str) -> Result<FileToken> {
        let NamedStore { name, kind, .. } = self.find(store)?;
        format!("{kind}://{name}/{path}").parse()
    }

    /// The token of a file on this machine, which must lie in a store.
    pub fn token_of(&self, on_disk: &str) -> Result<FileToken> {
        let holder = self.0.iter().find_map(|NamedStore { name, kind, store, .. }| match store {
            Store::Files(files) => {
                Some(format!("{kind}://{name}/{}", files.path_of(on_disk.as_ref())?))
            }
            Store::Database(_) | Store::Documents(_) | Store::Unusable(_) => None,
        });
        let outside = || {
            ErrorKind::InvalidInput
                .because(format!("{on_disk} lies in no file store"))
                .and("Add a store of the type file whose BasePath holds it")
        };
        holder.ok_or_else(outside)?.parse()
    }

    /// Waits, for a bounded time, until abandoned work has been cancelled on the servers. Call it before exiting.
    pub async fn close(&self) {
        let closing = self.0.iter().filter_map(|named| match &named.store {
            Store::Database(database) => Some(database.close()),
            Store::Files(files) => Some(files.close()),
            Store::Documents(_) | Store::Unusable(_) => None,
        });
        join_all(closing).await;
    }

    fn find(&self, name: &str) -> Result<&NamedStore> {
        let wanted = name.to_lowercase();
        self.0.iter().find(|store| store.name.to_lowercase() == wanted).ok_or_else(|| {
            let names: Vec<_> = self.0.iter().map(|store| store.name.as_str()).collect();
            let known = match names.as_slice() {
                [] => "none is configured: add it to stores.json, the DFAKTO_WORKERS_STORES variables or the central stores".to_owned(),
                names => format!("the configured ones are {}", names.join(", ")),
            };
            ErrorKind::InvalidInput.because(format!("there is no store named '{name}'; {known}"))
        })
    }
}

impl FromIterator<NamedStore> for Stores {
    fn from_iter<I: IntoIterator<Item = NamedStore>>(stores: I) -> Self {
        Self(stores.into_iter().collect())
    }
}
