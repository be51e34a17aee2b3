//! The types of store, and the keys that the form of a new one offers.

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

const fn kind(name: &'static str, title: &'static str, keys: &'static [&'static str]) -> Kind {
    Kind { name, title, keys }
}

pub(super) fn find(name: &str) -> Option<&'static Kind> {
    KINDS.iter().find(|kind| kind.name.eq_ignore_ascii_case(name))
}
