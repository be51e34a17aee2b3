//! Where and how a store connects, read from its settings.

use std::net::Ipv6Addr;
use std::path::PathBuf;
use std::time::Duration;

use secrecy::SecretString;
use settings::keywords::{Given, fold, missing, name};
use settings::{Error, StoreSettings, Value};

use super::keywords::Field;

#[derive(Debug)]
pub(super) struct Options {
    pub(super) store: String,
    /// To be tried in order. One that starts with `/` is a socket.
    pub(super) hosts: Vec<String>,
    pub(super) port: u16,
    pub(super) database: Option<String>,
    pub(super) user: String,
    pub(super) password: Option<SecretString>,
    pub(super) ssl_mode: SslMode,
    /// The authorities that the server is verified against, in place of the system's.
    pub(super) authorities: Option<PathBuf>,
    /// The client's certificate and its key.
    pub(super) identity: Option<(PathBuf, PathBuf)>,
    /// Whether a key that the server sends without TLS may encrypt the password.
    pub(super) trusts_sent_key: bool,
    pub(super) allows_load_data: bool,
    /// Whether an update leaves out of its count the rows that had the values already.
    pub(super) counts_changed_rows: bool,
    pub(super) compresses: bool,
    pub(super) connect_timeout: Duration,
    pub(super) max_pool_size: usize,
    pub(super) keepalive: Duration,
    /// Whether the user vouches that tables outside snapshots do not change.
    pub(super) are_writers_stopped: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd)]
pub(super) enum SslMode {
    None,
    Preferred,
    Required,
    VerifyCa,
    VerifyFull,
}

impl Options {
    pub(super) fn from_settings(store: &StoreSettings) -> Result<Self, Error> {
        let given = Given::of_store(store)?;
        let flag = |field, default| given.get(field).map_or(Ok(default), Value::boolean);
        let path = |field, key| {
            let confined = |path| store.confine(key, path).map(|()| PathBuf::from(path.text()));
            given.get(field).map(confined).transpose()
        };
        // To MySqlConnector 0 means never, but no wait may be endless.
        let seconds = |field, default, for_zero| {
            let seconds = given.get(field).map_or(Ok(default), |value| value.number(0..=32_767))?;
            Ok::<_, Error>(Duration::from_secs(if seconds == 0 { for_zero } else { seconds }))
        };
        let identity = match (path(Field::SslCert, "SslCert")?, path(Field::SslKey, "SslKey")?) {
            (Some(certificate), key) => Some((certificate.clone(), key.unwrap_or(certificate))),
            (None, Some(_)) => return Err(missing(store, "SslCert")),
            (None, None) => None,
        };
        let ssl_mode = ssl_mode(&given)?;
        let trusts_sent_key = flag(Field::KeyRetrieval, true)?;
        if ssl_mode == SslMode::None && !trusts_sent_key {
            return Err(store.fault(
                "AllowPublicKeyRetrieval=false cannot be honoured without TLS; remove it or SslMode",
            ));
        }
        Ok(Self {
            store: store.name.clone(),
            hosts: hosts(store, given.get(Field::Server).ok_or_else(|| missing(store, "Server"))?)?,
            port: given.get(Field::Port).map_or(Ok(3306), |port| port.number(1..=u16::MAX))?,
            database: given.get(Field::Database).map(name).transpose()?,
            user: name(given.get(Field::User).ok_or_else(|| missing(store, "Username"))?)?,
            password: given.get(Field::Password).map(|password| password.text().into()),
            ssl_mode,
            authorities: path(Field::SslCa, "SslCa")?,
            identity,
            trusts_sent_key,
            allows_load_data: flag(Field::LocalInfile, true)?,
            counts_changed_rows: flag(Field::AffectedRows, false)?,
            compresses: flag(Field::Compress, false)?,
            connect_timeout: seconds(Field::Timeout, 15, 86_400)?,
            max_pool_size: (given.get(Field::PoolSize))
                .map_or(Ok(100), |size| size.number(1..=10_000))?,
            keepalive: seconds(Field::Keepalive, 30, 30)?,
            are_writers_stopped: flag(Field::WritersStopped, false)?,
        })
    }
}

fn hosts(store: &StoreSettings, server: &Value) -> Result<Vec<String>, Error> {
    if server.text().starts_with('/') {
        store.confine("Server", server)?;
        return Ok(vec![name(server)?]);
    }
    let host = |host: &str| {
        let host = host.trim().trim_start_matches('[').trim_end_matches(']');
        let is_name = host.chars().all(|c| c.is_alphanumeric() || "-._".contains(c))
            && !host.chars().all(|c| c.is_ascii_digit());
        (is_name || host.parse::<Ipv6Addr>().is_ok()).then(|| host.to_owned())
    };
    server.text().split(',').map(host).collect::<Option<_>>().ok_or_else(|| {
        server.fault(
            "must be host names or IP addresses with commas between them, or a socket's path. A port goes in Port",
        )
    })
}

fn ssl_mode(given: &Given<Field>) -> Result<SslMode, Error> {
    let mode = match given.get(Field::SslMode).map(|mode| (fold(mode.text()), mode)) {
        None => SslMode::Preferred,
        Some((word, mode)) => match word.as_str() {
            "none" | "disabled" => SslMode::None,
            "preferred" | "prefered" => SslMode::Preferred,
            "required" => SslMode::Required,
            "verifyca" => SslMode::VerifyCa,
            "verifyfull" | "verifyidentity" => SslMode::VerifyFull,
            _ => {
                return Err(mode.fault("must be None, Preferred, Required, VerifyCA or VerifyFull"));
            }
        },
    };
    // Naming the authorities asks for the server to be verified against them.
    Ok(match (mode, given.get(Field::SslCa)) {
        (SslMode::Preferred | SslMode::Required, Some(_)) => SslMode::VerifyCa,
        _ => mode,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(string: &str) -> Result<Options, String> {
        let store = StoreSettings::new("shop", "mysql", [("ConnectionString", string)]);
        Options::from_settings(&store).map_err(|fault| fault.to_string())
    }

    #[test]
    fn a_connector_string_is_read() {
        let options = read(
            "Data Source=a, [::1];Uid=me;Pwd='x;y';Initial Catalog=shop;AllowLoadLocalInfile=true;\
             CharSet=utf8;Default Command Timeout=600;Ssl-Ca=/ca.pem;ConnectionTimeout=3",
        )
        .unwrap();
        assert_eq!((options.hosts.join(" ").as_str(), options.port), ("a ::1", 3306));
        assert_eq!((options.ssl_mode, options.connect_timeout.as_secs()), (SslMode::VerifyCa, 3));
        assert!(!format!("{options:?}").contains("x;y"));
    }

    #[test]
    fn what_cannot_be_honoured_is_refused_without_the_password() {
        for (more, expected) in [
            ("SslMod=Required", "did you mean SslMode"),
            ("SslMode=Always", "must be None"),
            ("CertificateFile=a.pfx", "not supported"),
            ("ConvertZeroDateTime=true", "supported only as"),
            ("SslMode=None;AllowPublicKeyRetrieval=false", "without TLS"),
            ("SslKey=k.pem", "no SslCert"),
            ("Server=a:3307", "A port goes in Port"),
            ("Server=a,3307", "A port goes in Port"),
            ("Database=d Pwd=hunter2", "semicolon is missing"),
            ("Pwd=a;hunter2=b", "needs quotes"),
        ] {
            let fault = read(&format!("Server=a;Uid=me;{more}")).unwrap_err();
            assert!(fault.contains(expected) && !fault.contains("hunter2"), "{more}: {fault}");
        }
    }
}
