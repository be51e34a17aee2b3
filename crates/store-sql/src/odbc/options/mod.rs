//! From a store's settings to the attributes that its driver is given.

mod attributes;
mod central;
mod db2;
mod snowflake;

use std::time::Duration;

use odbc_api::DriverInfo;
use settings::keywords::{self, fold};
use settings::{Error, StoreSettings, Value};

pub(super) use self::attributes::Attributes;
use super::flavour::Kind;

/// The attributes that say which database is meant, and as whom.
const ADDRESS: [&str; 16] = [
    "dsn",
    "filedsn",
    "driver",
    "server",
    "servername",
    "host",
    "hostname",
    "port",
    "socket",
    "database",
    "db",
    "dbq",
    "schema",
    "currentschema",
    "uid",
    "user",
];

pub(super) struct Options {
    pub(super) store: String,
    pub(super) attributes: Attributes,
    /// The flavour that the user asks for.
    pub(super) kind: Option<Kind>,
    pub(super) connect_limit: Duration,
    pub(super) max_pool_size: usize,
    /// Whether the user vouches for a database that only standard SQL is known of.
    pub(super) allows_unchecked_loads: bool,
    vendor: Option<&'static Vendor>,
    is_central: bool,
}

/// The maker of the driver that a store type rides on.
struct Vendor {
    /// What the driver's name in `odbcinst.ini` holds, in lower case.
    word: &'static str,
    driver: &'static str,
}

impl Options {
    pub(super) fn from_settings(settings: &StoreSettings) -> Result<Self, Error> {
        let mut options = Self {
            store: settings.name.clone(),
            attributes: Attributes::default(),
            kind: None,
            connect_limit: Duration::from_secs(15),
            max_pool_size: 100,
            allows_unchecked_loads: false,
            vendor: None,
            is_central: settings.is_central(),
        };
        match settings.kind.as_str() {
            "ibmdb2" => db2::read(settings, &mut options)?,
            "snowflake" => snowflake::read(settings, &mut options)?,
            _ => options.read(settings)?,
        }
        if options.is_central {
            central::check(settings, &options.attributes)?;
        }
        Ok(options)
    }

    /// Separate keys are attributes too, and replace those of the string.
    fn read(&mut self, settings: &StoreSettings) -> Result<(), Error> {
        if let Some(string) = keywords::connection_string(settings) {
            self.attributes = Attributes::parse(string)?;
        }
        for (key, value) in settings.config.iter().filter(|(_, value)| !value.is_blank()) {
            match fold(key).as_str() {
                "connectionstring" | "conninfo" => {}
                "password" | "pwd" => self.attributes.set_as(&["PWD", "Password"], value)?,
                "username" | "userid" | "user" | "uid" => {
                    self.attributes.set_as(&["UID", "User", "Username"], value)?;
                }
                _ => self.attributes.set(key, value)?,
            }
        }
        // The flavour knows which statements reach files, so a central store does not choose it.
        if !self.is_central
            && let Some(flavour) = self.attributes.take("flavour")
        {
            self.kind = Some(Kind::called(flavour.text()).map_err(|why| flavour.fault(why))?);
        }
        let unchecked = self.attributes.take("uncheckedloads");
        self.allows_unchecked_loads = unchecked.map_or(Ok(false), |flag| flag.boolean())?;
        let timeout = self.attributes.take("connectiontimeout");
        let timeout = self.attributes.take("connecttimeout").or(timeout);
        let size = self.attributes.take("maxpoolsize");
        self.limit(timeout.as_ref(), size.as_ref())?;
        match ["driver", "dsn", "filedsn"].iter().any(|key| self.attributes.get(key).is_some()) {
            true => Ok(()),
            false => Err(settings.fault(
                "it needs a ConnectionString such as DSN=shop, or Driver={PostgreSQL Unicode};Server=db",
            )),
        }
    }

    fn limit(&mut self, timeout: Option<&Value>, size: Option<&Value>) -> Result<(), Error> {
        let timeout = timeout.map(|seconds| seconds.seconds(0.0)).transpose()?;
        self.connect_limit = timeout.filter(|limit| !limit.is_zero()).unwrap_or(self.connect_limit);
        self.max_pool_size = size.map_or(Ok(self.max_pool_size), |size| size.number(1..=1000))?;
        Ok(())
    }

    pub(super) fn identity(&self) -> String {
        let part = |key| Some(format!("{key}={}", self.attributes.get(key)?));
        ADDRESS.into_iter().filter_map(part).collect::<Vec<_>>().join(";")
    }

    /// The attributes with a driver that the store may load, or why there is none.
    ///
    /// unixODBC takes a name that it does not know for the path of a library.
    pub(super) fn with_driver(&self, installed: &[DriverInfo]) -> Result<Attributes, String> {
        let named = self.attributes.get("driver");
        let is_named = |driver: &&DriverInfo| {
            named.is_none_or(|name| driver.description.eq_ignore_ascii_case(name))
        };
        let is_fit = |driver: &&DriverInfo| match self.vendor {
            Some(vendor) => driver.description.to_lowercase().contains(vendor.word),
            None => central::is_open(driver),
        };
        if !self.is_central && (named.is_some() || self.vendor.is_none()) {
            db2::check_library(named.unwrap_or_default(), installed)?;
            return Ok(self.attributes.clone());
        }
        match (installed.iter().filter(is_named).find(is_fit), self.vendor) {
            (Some(driver), _) => {
                db2::check_library(&driver.description, installed)?;
                Ok(self.attributes.with_driver(&driver.description))
            }
            (None, Some(Vendor { word, driver })) => Err(format!(
                "{driver} is not installed on this worker. \
                 Install it, and list it in odbcinst.ini under a name that has '{word}' in it"
            )),
            (None, None) => Err(central::CLOSED.to_owned()),
        }
    }
}

#[cfg(test)]
mod tests;
