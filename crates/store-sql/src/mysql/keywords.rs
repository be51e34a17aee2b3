//! The keywords of MySqlConnector and Connector/NET, and what becomes of each.

use settings::keywords::{Keyword, OFF};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Field {
    Server,
    Port,
    Database,
    User,
    Password,
    SslMode,
    SslCa,
    SslCert,
    SslKey,
    KeyRetrieval,
    LocalInfile,
    AffectedRows,
    Compress,
    Timeout,
    PoolSize,
    Keepalive,
    WritersStopped,
}

impl Keyword for Field {
    const STORE: &str = "mysql";
    const PASSWORD: Self = Self::Password;
    const HONOURED: &[(Self, &[&str])] = &[
        (Self::Server, &["Server", "Host", "Data Source", "Address", "Addr", "Network Address"]),
        (Self::Port, &["Port"]),
        (Self::Database, &["Database", "Initial Catalog", "dbname"]),
        (Self::User, &["User Id", "Username", "Uid", "User"]),
        (Self::Password, &["Password", "Pwd"]),
        (Self::SslMode, &["SslMode"]),
        (Self::SslCa, &["SslCa", "CA Certificate File"]),
        (Self::SslCert, &["SslCert"]),
        (Self::SslKey, &["SslKey"]),
        (Self::KeyRetrieval, &["AllowPublicKeyRetrieval"]),
        (Self::LocalInfile, &["AllowLoadLocalInfile"]),
        (Self::AffectedRows, &["UseAffectedRows"]),
        (Self::Compress, &["UseCompression", "Compress"]),
        (Self::Timeout, &["Connection Timeout", "Connect Timeout"]),
        (Self::PoolSize, &["Maximum Pool Size", "Max Pool Size"]),
        (Self::Keepalive, &["Keepalive"]),
        (Self::WritersStopped, &["Writers Stopped"]),
    ];
    const UNSUPPORTED: &[(&str, &[&str])] = &[
        ("Certificate File", &[]),
        ("Certificate Password", &[]),
        ("Certificate Store Location", &["None"]),
        ("Certificate Thumbprint", &[]),
        ("Connection Protocol", PROTOCOLS),
        ("Convert Zero DateTime", OFF),
        ("DateTimeKind", &["Unspecified", "Utc"]),
        ("Encrypt", OFF),
        ("GuidFormat", &["Default", "None", "Char36"]),
        ("Integrated Security", OFF),
        ("Load Balance", &["FailOver"]),
        ("Old Guids", OFF),
        ("Protocol", PROTOCOLS),
        ("Server RSA Public Key File", &[]),
        ("Server Redirection Mode", &["Disabled", "Preferred"]),
        ("Server SPN", &[]),
        ("TLS Cipher Suites", &[]),
        ("TLS Version", &["TLS 1.2", "TLSv1.2", "Tls12", "TLSv1.2,TLSv1.3", "Tls12,Tls13"]),
    ];
    const IGNORED: &[&str] = &[
        "Allow Batch",
        "Allow User Variables",
        "Allow Zero DateTime",
        "Application Name",
        "Auto Enlist",
        "Cancellation Timeout",
        "CharSet",
        "Character Set",
        "Check Parameters",
        "Command Timeout",
        "Connection Idle Ping Time",
        "Connection Idle Timeout",
        "Connection Lifetime",
        "Connection Reset",
        "DNS Check Interval",
        "Default Command Timeout",
        "Defer Connection Reset",
        "Force Synchronous",
        "Ignore Command Transaction",
        "Ignore Prepare",
        "Interactive",
        "Interactive Session",
        "Min Pool Size",
        "Minimum Pool Size",
        "No Backslash Escapes",
        "Persist Security Info",
        "Pipelining",
        "Pooling",
        "Skip Certificate Revocation Check",
        "Treat Tiny As Boolean",
        "Use XA Transactions",
    ];
}

/// A path as `Server` chooses the Unix socket.
const PROTOCOLS: &[&str] = &["Socket", "Sockets", "Tcp", "Unix", "UnixSocket"];
