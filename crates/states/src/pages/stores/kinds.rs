//! The types of store, and the keys that their forms offer.

pub(super) struct Kind {
    pub(super) name: &'static str,
    pub(super) title: &'static str,
    pub(super) keys: &'static [&'static str],
}

const SERVER: &[&str] = &["Host", "Port", "Database", "Username", "Password", "ConnectionString"];

pub(super) const KINDS: &[Kind] = &[
    kind("postgresql", "PostgreSQL", SERVER),
    kind("mysql", "MySQL or MariaDB", SERVER),
    kind("sqlserver", "SQL Server", SERVER),
    kind("oracle", "Oracle", SERVER),
    kind("ibmdb2", "Db2", SERVER),
    kind(
        "snowflake",
        "Snowflake",
        &["Account", "Database", "Schema", "Warehouse", "Role", "Username", "Password"],
    ),
    kind("odbc", "ODBC", &["ConnectionString", "Password"]),
    kind("sqlite", "SQLite", &["Data Source"]),
    kind("ravendb", "RavenDB", &["Url", "Database", "ClientCertificate", "ClientKey"]),
    kind("excel", "Excel workbook", &["Path", "CultureName"]),
    kind("file", "Folder", &["BasePath"]),
    kind(
        "s3",
        "S3",
        &["BucketName", "Prefix", "RegionEndPoint", "ServiceUrl", "AccessKey", "SecretKey"],
    ),
    kind(
        "sftp",
        "SFTP",
        &["HostName", "Port", "Username", "Password", "PrivateKey", "HostKey", "BasePath"],
    ),
    kind("ftp", "FTP", &["HostName", "Port", "Username", "Password", "Encryption", "BasePath"]),
    kind("gitlab", "GitLab", &["BaseUri", "ProjectId", "AccessToken"]),
];

impl Kind {
    /// The usual keys that a store still lacks. None if it is written another way, with a connection
    /// string or other keys, since they might then say the same twice.
    pub(super) fn keys_beside(&self, given: &[&str]) -> Vec<&'static str> {
        let has = |keys: &[&str], key: &str| keys.iter().any(|it| it.eq_ignore_ascii_case(key));
        if has(given, "ConnectionString") || !given.iter().all(|key| has(self.keys, key)) {
            return Vec::new();
        }
        self.keys.iter().copied().filter(|key| !has(given, key)).collect()
    }
}

const fn kind(name: &'static str, title: &'static str, keys: &'static [&'static str]) -> Kind {
    Kind { name, title, keys }
}

pub(super) fn find(name: &str) -> Option<&'static Kind> {
    KINDS.iter().find(|kind| kind.name.eq_ignore_ascii_case(name))
}
