//! The keywords of `IBM.Data.Db2`, as those of Db2's CLI driver.

use odbc_api::DriverInfo;
use settings::keywords::{self, Given, Keyword, OFF};
use settings::{Error, StoreSettings};

use super::{Options, Vendor};

const IBM: Vendor = Vendor { word: "db2", driver: "IBM's Data Server Driver for ODBC and CLI" };
const PORT: &str = "50000";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Driver,
    Server,
    Port,
    Database,
    User,
    Password,
    Schema,
    Security,
    Certificate,
    HostnameValidation,
    Authentication,
    Timeout,
    PoolSize,
}

impl Keyword for Key {
    const STORE: &str = "ibmdb2";
    const PASSWORD: Self = Self::Password;
    const HONOURED: &[(Self, &[&str])] = &[
        (Self::Driver, &["Driver", "OdbcDriver"]),
        (Self::Server, &["Server", "Host", "Hostname"]),
        (Self::Port, &["Port"]),
        (Self::Database, &["Database", "DbName"]),
        (Self::User, &["User ID", "UID", "User", "Username"]),
        (Self::Password, &["Password", "PWD"]),
        (Self::Schema, &["CurrentSchema"]),
        (Self::Security, &["Security"]),
        (Self::Certificate, &["SSLServerCertificate"]),
        (Self::HostnameValidation, &["SSLClientHostnameValidation"]),
        (Self::Authentication, &["Authentication"]),
        (Self::Timeout, &["Connect Timeout", "Connection Timeout", "Timeout"]),
        (Self::PoolSize, &["Max Pool Size"]),
    ];
    const UNSUPPORTED: &[(&str, &[&str])] =
        &[("NewPWD", &[]), ("Protocol", &["TCPIP"]), ("HostVarParameters", OFF)];
    const IGNORED: &[&str] = &[
        "Pooling",
        "Min Pool Size",
        "Connection Lifetime",
        "Connection Reset",
        "Persist Security Info",
        "Enlist",
        "QueryTimeout",
        "ClientApplicationName",
        "ProgramName",
    ];
}

pub(super) fn read(settings: &StoreSettings, options: &mut Options) -> Result<(), Error> {
    let given = Given::<Key>::of_store(settings)?;
    let required = |key, name| given.get(key).ok_or_else(|| keywords::missing(settings, name));
    let (server, attributes) = (required(Key::Server, "Server")?, &mut options.attributes);
    let address = keywords::name(server)?;
    let (host, port) = match address.rsplit_once(':') {
        Some((host, port)) if host.ends_with(']') || !host.contains(':') => (host, Some(port)),
        _ => (address.as_str(), None),
    };
    let port = match (port, given.get(Key::Port)) {
        (None, Some(port)) => port.clone(),
        (port, _) => server.part("its port", port.unwrap_or(PORT)),
    };
    port.number(1..=u16::MAX)?;
    attributes.set("Hostname", &server.part("its host", host.trim_matches(['[', ']'])))?;
    attributes.set("Port", &port)?;
    attributes.set("Protocol", &server.part("its protocol", "TCPIP"))?;
    attributes.set("Database", required(Key::Database, "Database")?)?;
    for (key, name) in [
        (Key::Driver, "Driver"),
        (Key::User, "UID"),
        (Key::Password, "PWD"),
        (Key::Schema, "CurrentSchema"),
        (Key::Security, "Security"),
        (Key::Certificate, "SSLServerCertificate"),
        (Key::HostnameValidation, "SSLClientHostnameValidation"),
        (Key::Authentication, "Authentication"),
    ] {
        given.get(key).map_or(Ok(()), |value| attributes.set(name, value))?;
    }
    options.vendor = Some(&IBM);
    options.limit(given.get(Key::Timeout), given.get(Key::PoolSize))
}

/// Refuses IBM's library whose lengths have 32 bits. In its arrays, a value would get the length of another.
pub(super) fn check_library(name: &str, installed: &[DriverInfo]) -> Result<(), String> {
    let listed = installed.iter().filter(|driver| driver.description.eq_ignore_ascii_case(name));
    let lines = listed
        .flat_map(|driver| &driver.attributes)
        .filter(|(key, _)| key.eq_ignore_ascii_case("driver"));
    let is_narrow =
        |path: &str| matches!(path.rsplit('/').next(), Some("libdb2.so" | "libdb2.so.1"));
    let is_refused = lines.map(|(_, path)| path.as_str()).chain([name]).any(is_narrow);
    match is_refused {
        true => {
            Err("libdb2.so has lengths of 32 bits, which unixODBC misreads. Use libdb2o.so"
                .to_owned())
        }
        false => Ok(()),
    }
}
