//! Where and how a store connects, from SqlClient's keywords.

use std::fmt;
use std::time::Duration;

use secrecy::SecretString;
use settings::keywords::{self, Given, Keyword, OFF};
use settings::{Error, Pem, StoreSettings, Value};

use super::times::Precision;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(15);
const DAY: Duration = Duration::from_secs(86_400);
const DEFAULT_POOL_SIZE: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Server,
    Port,
    Database,
    User,
    Password,
    Encrypt,
    Trust,
    RootCertificate,
    CertificateName,
    Intent,
    Timeout,
    PoolSize,
    Application,
    TimePrecision,
}

impl Keyword for Key {
    const STORE: &str = super::ENGINE;
    const PASSWORD: Self = Self::Password;
    const HONOURED: &[(Self, &[&str])] = &[
        (Self::Server, &["Server", "Data Source", "Host", "Address", "Addr", "Network Address"]),
        (Self::Port, &["Port"]),
        (Self::Database, &["Database", "Initial Catalog", "dbname"]),
        (Self::User, &["User ID", "UID", "User", "Username"]),
        (Self::Password, &["Password", "PWD"]),
        (Self::Encrypt, &["Encrypt"]),
        (Self::Trust, &["TrustServerCertificate"]),
        (Self::RootCertificate, &["Root Certificate"]),
        (Self::CertificateName, &["HostNameInCertificate"]),
        (Self::Intent, &["ApplicationIntent"]),
        (Self::Timeout, &["Connect Timeout", "Connection Timeout", "Timeout"]),
        (Self::PoolSize, &["Max Pool Size"]),
        (Self::Application, &["Application Name", "App"]),
        (Self::TimePrecision, &["Time Precision"]),
    ];
    const UNSUPPORTED: &[(&str, &[&str])] = &[
        ("AttachDbFilename", &[]),
        ("Authentication", &["Sql Password", "SqlPassword"]),
        ("Column Encryption Setting", &["Disabled"]),
        ("Current Language", &[]),
        ("Failover Partner", &[]),
        ("Integrated Security", OFF),
        ("Language", &[]),
        ("Network Library", &["dbmssocn"]),
        ("ServerCertificate", &[]),
        ("Trusted_Connection", OFF),
        ("User Instance", OFF),
    ];
    const IGNORED: &[&str] = &[
        "Asynchronous Processing",
        "Command Timeout",
        "ConnectRetryCount",
        "ConnectRetryInterval",
        "Connection Lifetime",
        "Connection Reset",
        "Driver",
        "Enlist",
        "IPAddressPreference",
        "Load Balance Timeout",
        "Min Pool Size",
        "MultiSubnetFailover",
        "MultipleActiveResultSets",
        "Packet Size",
        "Persist Security Info",
        "PoolBlockingPeriod",
        "Pooling",
        "Transaction Binding",
        "TransparentNetworkIPResolution",
        "Type System Version",
        "WSID",
        "Workstation ID",
        "odbcDriver",
    ];
}

/// How to connect to one database.
pub(super) struct Options {
    pub(super) store: String,
    pub(super) address: Address,
    pub(super) database: Option<String>,
    pub(super) user: String,
    pub(super) password: SecretString,
    pub(super) encrypt: Encrypt,
    /// Whether any certificate will do.
    pub(super) trusts_server: bool,
    /// Authorities beside the system's.
    pub(super) root_certificate: Option<Pem>,
    pub(super) certificate_name: Option<String>,
    pub(super) read_only: bool,
    pub(super) timeout: Duration,
    pub(super) max_pool_size: usize,
    pub(super) application: String,
    pub(super) precision: Precision,
}

/// What TLS covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Encrypt {
    /// The login, and the rest only if the server insists.
    Optional,
    /// Everything from the login on.
    Mandatory,
    /// Everything, by TDS 8.
    Strict,
}

/// A port beats an instance's name, as in SqlClient.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Address {
    pub(super) host: String,
    pub(super) instance: Option<String>,
    pub(super) port: Option<u16>,
}

impl Address {
    /// Reads `[tcp:]host[\instance][,port]`.
    pub(super) fn parse(text: &str) -> Result<Self, &'static str> {
        let text = text.trim();
        let rest = match text.split_once(':') {
            Some((protocol, rest)) if protocol.eq_ignore_ascii_case("tcp") => rest,
            _ => text,
        };
        let lower = text.to_ascii_lowercase();
        if ["np:", "lpc:", "admin:", r"\\", "(localdb)"].iter().any(|way| lower.starts_with(way)) {
            return Err("must be reached by TCP; write host,port");
        }
        let (rest, port) = cut(rest, ',');
        let (host, instance) = cut(rest, '\\');
        let port = port.map(|port| port.parse().ok().filter(|port| *port > 0));
        let port = port.map(|port| port.ok_or("has no port from 1 to 65535 after its comma"));
        let host = match host {
            _ if host == "." || host.eq_ignore_ascii_case("(local)") => "localhost",
            _ => host.trim_start_matches('[').trim_end_matches(']'),
        };
        // Errors show the address, so it must not have swallowed another keyword.
        let plain = |name: &str, marks: &str| {
            !name.is_empty() && name.chars().all(|one| one.is_alphanumeric() || marks.contains(one))
        };
        if !plain(host, ".-_:") || instance.is_some_and(|instance| !plain(instance, "_$#-")) {
            return Err(r"must be host, host,port or host\instance");
        }
        if host.matches(':').count() == 1 {
            return Err("takes its port after a comma, not a colon");
        }
        let instance = instance.map(str::to_owned);
        Ok(Self { host: host.to_owned(), instance, port: port.transpose()? })
    }
}

fn cut(text: &str, at: char) -> (&str, Option<&str>) {
    text.split_once(at).map_or((text.trim(), None), |(one, other)| (one.trim(), Some(other.trim())))
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.host)?;
        match (self.port, &self.instance) {
            (Some(port), _) => write!(f, ",{port}"),
            (None, Some(instance)) => write!(f, "\\{instance}"),
            (None, None) => Ok(()),
        }
    }
}

impl Options {
    pub(super) fn from_settings(store: &StoreSettings) -> Result<Self, Error> {
        let given = Given::<Key>::of_store(store)?;
        let needed = |key, name| given.get(key).ok_or_else(|| keywords::missing(store, name));
        let address = address(needed(Key::Server, "Server")?, given.get(Key::Port))?;
        let encrypt = given.get(Key::Encrypt).map_or(Ok(Encrypt::Mandatory), encrypt)?;
        let root_certificate = given.get(Key::RootCertificate);
        let trusts_server = given.get(Key::Trust).map_or(Ok(false), Value::boolean)?;
        if let Some(root) = root_certificate {
            if trusts_server {
                return Err(root.fault("has no effect beside TrustServerCertificate; remove one"));
            }
            if !Pem::new(root).is_text() {
                store.confine("Root Certificate", root)?;
            }
        }
        let timeout = given.get(Key::Timeout).map_or(Ok(DEFAULT_TIMEOUT), |it| it.seconds(0.0))?;
        let name = |key| given.get(key).map(keywords::name).transpose();
        let intents = [("ReadWrite", false), ("ReadOnly", true)];
        let precisions = [
            ("Exact", Precision::Exact),
            ("Approximate", Precision::Approximate),
            ("Text", Precision::Text),
        ];
        Ok(Self {
            store: store.name.clone(),
            address,
            database: name(Key::Database)?,
            user: keywords::name(needed(Key::User, "Username")?)?,
            password: given.get(Key::Password).map_or("", Value::text).into(),
            encrypt,
            trusts_server: match encrypt {
                Encrypt::Optional => root_certificate.is_none(),
                Encrypt::Mandatory => trusts_server,
                Encrypt::Strict => false,
            },
            root_certificate: root_certificate.map(Pem::new),
            certificate_name: name(Key::CertificateName)?,
            read_only: choice(given.get(Key::Intent), &intents)?,
            // To SqlClient, 0 means no limit.
            timeout: if timeout.is_zero() { DAY } else { timeout },
            max_pool_size: (given.get(Key::PoolSize))
                .map_or(Ok(DEFAULT_POOL_SIZE), |value| value.number(1..=10_000))?,
            application: name(Key::Application)?.unwrap_or_else(|| "transload".to_owned()),
            precision: choice(given.get(Key::TimePrecision), &precisions)?,
        })
    }
}

fn address(server: &Value, port: Option<&Value>) -> Result<Address, Error> {
    let mut address = Address::parse(server.text()).map_err(|cause| server.fault(cause))?;
    if let Some(port) = port {
        let number = port.number(1..=u16::MAX)?;
        if address.port.replace(number).is_some_and(|own| own != number) {
            return Err(port.fault("differs from the port inside Server; remove one"));
        }
    }
    Ok(address)
}

fn encrypt(value: &Value) -> Result<Encrypt, Error> {
    match (keywords::fold(value.text()).as_str(), value.boolean()) {
        ("strict", _) => Ok(Encrypt::Strict),
        ("mandatory", _) | (_, Ok(true)) => Ok(Encrypt::Mandatory),
        ("optional", _) | (_, Ok(false)) => Ok(Encrypt::Optional),
        _ => Err(value.fault("must be True, False or Strict")),
    }
}

/// The first choice is the default.
fn choice<T: Copy>(value: Option<&Value>, choices: &[(&str, T)]) -> Result<T, Error> {
    let Some(value) = value else { return Ok(choices[0].1) };
    let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(value.text().trim()));
    found.map(|(_, chosen)| *chosen).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
        value.fault(format!("must be one of: {}", names.join(", ")))
    })
}

#[cfg(test)]
mod tests {
    use secrecy::ExposeSecret;

    use super::*;

    fn read(string: &str) -> Result<Options, Error> {
        Options::from_settings(&StoreSettings::new(
            "s",
            "sqlserver",
            [("ConnectionString", string)],
        ))
    }

    #[test]
    fn reads_the_string_that_azure_gives() {
        let options = read(
            "Server=tcp:a.database.windows.net,1433;Initial Catalog=d;Persist Security Info=False;\
             User ID=u;Password='é;''';MultipleActiveResultSets=False;Encrypt=True;\
             TrustServerCertificate=False;Connection Timeout=30;",
        )
        .unwrap();
        assert_eq!(options.address.to_string(), "a.database.windows.net,1433");
        assert_eq!((options.database.as_deref(), &*options.user), (Some("d"), "u"));
        assert_eq!(options.password.expose_secret(), "é;'");
        assert_eq!(options.timeout, Duration::from_secs(30));
    }

    #[test]
    fn reads_the_separate_keys_of_bevault() {
        let keys = [
            ("connectionString", ""),
            ("host", "db"),
            ("port", "1444"),
            ("username", "u"),
            ("trustServerCertificate", "yes"),
            ("odbcDriver", "ODBC Driver 18 for SQL Server"),
        ];
        let options = Options::from_settings(&StoreSettings::new("s", "sqlserver", keys)).unwrap();
        assert_eq!((&*options.address.to_string(), options.trusts_server), ("db,1444", true));
    }

    #[test]
    fn reads_every_form_of_address() {
        for (text, expected) in [
            (".", "localhost"),
            (r"(local)\SQLEXPRESS", r"localhost\SQLEXPRESS"),
            (r"TCP: db\one , 1500", "db,1500"),
            ("[::1],1433", "::1,1433"),
        ] {
            assert_eq!(Address::parse(text).unwrap().to_string(), expected);
        }
    }

    #[test]
    fn verifies_the_server_unless_told_not_to() {
        for (more, expected) in [
            ("", (Encrypt::Mandatory, false)),
            ("TrustServerCertificate=true", (Encrypt::Mandatory, true)),
            ("Encrypt=Strict;TrustServerCertificate=true", (Encrypt::Strict, false)),
            ("Encrypt=no", (Encrypt::Optional, true)),
            ("Encrypt=Optional;Root Certificate=ca.pem", (Encrypt::Optional, false)),
        ] {
            let options = read(&format!("Server=a;UID=u;{more}")).unwrap();
            assert_eq!((options.encrypt, options.trusts_server), expected, "{more}");
        }
    }

    #[test]
    fn refuses_what_it_cannot_honour_and_shows_no_password() {
        for (string, expected) in [
            ("Server=a;Integrated Security=SSPI", "Integrated Security"),
            ("Server=a;Authentication=Active Directory Default", "Sql Password"),
            (r"Server=(localdb)\one;UID=u", "by TCP"),
            ("Server=a:1433;UID=u", "after a comma"),
            ("Server=a,0;UID=u", "no port"),
            ("Server=a,1;Port=2;UID=u", "differs"),
            ("Server=a hunter2;UID=u", "must be host"),
            ("Server=a;UID=u Password=hunter2", "semicolon"),
            ("Server=a;UID=u;Encrypt=maybe", "True, False or Strict"),
            ("Server=a;UID=u;Time Precision=7", "Exact, Approximate, Text"),
            ("Server=a;UID=u;Root Certificate=a;TrustServerCertificate=1", "remove one"),
        ] {
            let fault = read(string).err().unwrap().to_string();
            assert!(fault.contains(expected) && !fault.contains("hunter2"), "{fault}");
        }
    }
}
