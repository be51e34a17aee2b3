//! Where and how a store connects, read from its settings.

mod hosts;
mod keywords;
mod libpq;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::time::Duration;

use secrecy::SecretString;
use settings::keywords::{connection_string, fold, missing, name};
use settings::{ConnectionString, Error, StoreSettings, Value};

use keywords::{Field, Given};

const DEFAULT_CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const DEFAULT_KEEPALIVE: Duration = Duration::from_secs(30);
const DEFAULT_POOL_SIZE: usize = 100;
const DAY: Duration = Duration::from_secs(86_400);
/// Linux refuses a longer idle time before the first probe.
const MAX_KEEPALIVE_SECONDS: u64 = 32_767;

/// How to connect to one PostgreSQL database.
#[derive(Clone, Debug)]
pub(crate) struct Options {
    /// Hosts and ports, to be tried in order. A host that starts with `/` is a socket folder.
    pub(crate) hosts: Vec<(String, u16)>,
    pub(crate) database: String,
    pub(crate) user: String,
    pub(crate) password: Option<SecretString>,
    pub(crate) ssl_mode: SslMode,
    /// Refuses a login that does not prove that the TLS connection ends at the server.
    pub(crate) requires_channel_binding: bool,
    /// The authorities that the server is verified against, in place of the system's.
    pub(crate) root_certificate: Option<PathBuf>,
    pub(crate) client_certificate: Option<PathBuf>,
    /// Absent when the key is in the certificate's file.
    pub(crate) client_key: Option<PathBuf>,
    pub(crate) connect_timeout: Duration,
    pub(crate) max_pool_size: usize,
    /// How many connections all tasks together may add to read in parallel, and how many to write.
    pub(crate) max_parallelism: usize,
    /// The idle time before TCP probes the server.
    pub(crate) keepalive: Duration,
    pub(crate) application_name: String,
    pub(crate) search_path: Option<String>,
    pub(crate) timezone: Option<String>,
    /// Command-line options for the server process, such as `-c work_mem=64MB`.
    pub(crate) server_options: Option<String>,
}

/// Whether TLS is used and what it verifies, as in libpq.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SslMode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

impl Options {
    /// Reads the store's connection string with the separate keys of later layers or, when it is
    /// blank, all separate keys.
    pub(crate) fn from_settings(store: &StoreSettings) -> Result<Self, Error> {
        let Some(string) = connection_string(store) else {
            return Self::from_given(&Given::of_keys(store)?, store);
        };
        let mut given = read_connection_string(string)?;
        let overrides = given.keys_beside(store)?;
        refuse_powerless(&overrides, &given)?;
        given.overlay(overrides);
        Self::from_given(&given, store)
    }

    fn from_given(given: &Given, store: &StoreSettings) -> Result<Self, Error> {
        let missing = |name: &str| missing(store, name);
        let text = |field| given.get(field).map(|value| value.text().to_owned());
        let hosts = hosts::parse(
            given.get(Field::Host).ok_or_else(|| missing("Host"))?,
            given.get(Field::Port),
        )?;
        confine(given, &hosts, store)?;
        let user = name(given.get(Field::User).ok_or_else(|| missing("Username"))?)?;
        if let (Some(key), None) =
            (given.get(Field::ClientKey), given.get(Field::ClientCertificate))
        {
            return Err(key.fault("needs SSL Certificate as well"));
        }
        let connect_timeout = given
            .get(Field::Timeout)
            .map_or(Ok(DEFAULT_CONNECT_TIMEOUT), |value| value.seconds(0.0))?;
        let keepalive = given
            .get(Field::Keepalive)
            .map_or(Ok(0), |value| value.number(0..=MAX_KEEPALIVE_SECONDS))?;
        Ok(Self {
            hosts,
            database: given.get(Field::Database).map_or_else(|| Ok(user.clone()), name)?,
            user,
            password: text(Field::Password).map(SecretString::from),
            ssl_mode: ssl_mode(given)?,
            requires_channel_binding: given
                .get(Field::ChannelBinding)
                .map_or(Ok(false), requires_channel_binding)?,
            root_certificate: text(Field::RootCertificate)
                .filter(|path| path != SYSTEM_ROOTS)
                .map(PathBuf::from),
            client_certificate: text(Field::ClientCertificate).map(PathBuf::from),
            client_key: text(Field::ClientKey).map(PathBuf::from),
            // To Npgsql and libpq, 0 means no limit.
            connect_timeout: if connect_timeout.is_zero() { DAY } else { connect_timeout },
            max_pool_size: given
                .get(Field::PoolSize)
                .map_or(Ok(DEFAULT_POOL_SIZE), |value| value.number(1..=10_000))?,
            max_parallelism: given
                .get(Field::Parallelism)
                .map_or(Ok(stores::cores().clamp(2, 8)), |value| value.number(1..=64))?,
            // Probes are never off: without them a load would wait forever on a server that vanished.
            keepalive: if keepalive == 0 {
                DEFAULT_KEEPALIVE
            } else {
                Duration::from_secs(keepalive)
            },
            application_name: text(Field::ApplicationName)
                .unwrap_or_else(|| "transload".to_owned()),
            search_path: text(Field::SearchPath),
            timezone: text(Field::Timezone),
            server_options: text(Field::ServerOptions),
        })
    }
}

/// A socket's login and a client key are this machine's identity, which a central store must not borrow.
fn confine(given: &Given, hosts: &[(String, u16)], store: &StoreSettings) -> Result<(), Error> {
    let is_file = |path: &&Value| path.text() != SYSTEM_ROOTS;
    let files = [
        ("Root Certificate", given.get(Field::RootCertificate).filter(is_file)),
        ("SSL Certificate", given.get(Field::ClientCertificate)),
        ("SSL Key", given.get(Field::ClientKey)),
    ];
    for (key, path) in files {
        path.map_or(Ok(()), |path| store.confine(key, path))?;
    }
    let Some(list) = given.get(Field::Host) else { return Ok(()) };
    let mut sockets = hosts.iter().filter(|(host, _)| host.starts_with('/'));
    sockets.try_for_each(|(folder, _)| store.confine("socket folder", &list.part("Host", folder)))
}

/// Refuses an override that another keyword of the connection string would beat.
fn refuse_powerless(overrides: &Given, string: &Given) -> Result<(), Error> {
    let kept = |field| string.get(field).filter(|_| overrides.get(field).is_none());
    if let Some(port) = overrides.get(Field::Port)
        && kept(Field::Host).is_some_and(hosts::has_own_port)
    {
        return Err(port.fault(
            "cannot override a port that the connection string has inside its Host; override Host too",
        ));
    }
    match (overrides.get(Field::Ssl), kept(Field::SslMode)) {
        (Some(ssl), Some(_)) => {
            Err(ssl.fault("cannot override the connection string's SSL Mode; set SslMode"))
        }
        _ => Ok(()),
    }
}

fn requires_channel_binding(value: &Value) -> Result<bool, Error> {
    match fold(value.text()).as_str() {
        "disable" | "prefer" => Ok(false),
        "require" => Ok(true),
        _ => Err(value.fault("must be Disable, Prefer or Require")),
    }
}

fn read_connection_string(string: &Value) -> Result<Given, Error> {
    let text = string.text().trim();
    if let Some(url) = libpq::after_scheme(text) {
        let pairs = libpq::parse_url(url).map_err(|cause| string.fault(cause))?;
        // A password with a bare `?` runs on into the parameters.
        Given::from_string(string, pairs, url.contains('@'))
    } else if libpq::is_conninfo(text) {
        Given::from_string(
            string,
            libpq::parse_conninfo(text).map_err(|cause| string.fault(cause))?,
            false,
        )
    } else {
        Given::from_string(string, ConnectionString::parse(string)?.into_pairs(), false)
    }
}

/// libpq's word for the system's authorities.
const SYSTEM_ROOTS: &str = "system";

fn ssl_mode(given: &Given) -> Result<SslMode, Error> {
    let roots = given.get(Field::RootCertificate).map(Value::text);
    let mode = match given.get(Field::SslMode) {
        Some(value) => match fold(value.text()).as_str() {
            "disable" => SslMode::Disable,
            "allow" => SslMode::Allow,
            "prefer" => SslMode::Prefer,
            "require" => SslMode::Require,
            "verifyca" => SslMode::VerifyCa,
            "verifyfull" => SslMode::VerifyFull,
            _ => {
                return Err(
                    value.fault("must be Disable, Allow, Prefer, Require, VerifyCA or VerifyFull")
                );
            }
        },
        None if roots == Some(SYSTEM_ROOTS) => SslMode::VerifyFull,
        None if given.get(Field::Ssl).map_or(Ok(false), Value::boolean)? => SslMode::Require,
        None => SslMode::Prefer,
    };
    // As in libpq, naming the authorities asks for the server to be verified against them.
    Ok(match (mode, roots) {
        (SslMode::Require, Some(SYSTEM_ROOTS)) => SslMode::VerifyFull,
        (SslMode::Require, Some(_)) => SslMode::VerifyCa,
        _ => mode,
    })
}
