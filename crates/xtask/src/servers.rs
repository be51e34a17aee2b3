//! The servers and programs that the tests need, and the tasks that provide them.

use std::path::PathBuf;

use anyhow::Result;
use xtask::cluster::{Cluster, NOT_DURABLE};
use xtask::minio::Minio;
use xtask::mysql::{self, MySql};
use xtask::process;
use xtask::ravendb::RavenDb;
use xtask::sshd::OpenSsh;

use crate::install::{self, Programs};
use crate::workspace;

// The clusters disagree with each other and with ISO, so that a load that leans on a setting fails.
const OLD_SETTINGS: &[&str] = &["TimeZone=America/St_Johns", "DateStyle=German"];
const NEW_SETTINGS: &[&str] = &["TimeZone=Asia/Kathmandu", "DateStyle=SQL, DMY"];
const MARIADB_SETTINGS: &[&str] =
    &["default-time-zone=-03:30", "sql-mode=", "character-set-server=latin1", "local-infile=1"];
const MYSQL_SETTINGS: &[&str] =
    &["default-time-zone=+05:45", "sql-mode=PAD_CHAR_TO_FULL_LENGTH", "local-infile=1"];

struct Servers {
    mariadb: MySql,
    mysql: MySql,
    old: Cluster,
    new: Cluster,
    s3: Option<Minio>,
    minio: Option<PathBuf>,
    age: Option<PathBuf>,
    open_ssh: OpenSsh,
    odbc_drivers: PathBuf,
    python: PathBuf,
    vendor_python: Option<PathBuf>,
    oidc_python: PathBuf,
    browser_python: PathBuf,
    chromium: PathBuf,
    pgbouncer: PathBuf,
    vsftpd: PathBuf,
    proftpd: PathBuf,
}

impl Servers {
    fn start() -> Result<Self> {
        let programs = Programs::open()?;
        let shared = [NOT_DURABLE, &["max_connections=300"]].concat();
        programs.git()?;
        let python = programs.python()?;
        let vendor_python = programs.vendor_python()?;
        let minio = programs.minio()?;
        let s3 = minio.as_deref().map(|program| Minio::start(program, None)).transpose()?;
        let open_ssh = programs.open_ssh()?;
        let old = Cluster::start(&programs.postgres()?, &[&shared, OLD_SETTINGS].concat())?;
        let new = Cluster::start(&programs.newer_postgres()?, &[&shared, NEW_SETTINGS].concat())?;
        eprintln!("Started PostgreSQL {} and {}", old.version()?, new.version()?);
        let shared =
            [mysql::NOT_DURABLE, &["max-connections=300", "performance-schema=0"]].concat();
        let mariadb = MySql::start(&programs.mariadb()?, &[&shared, MARIADB_SETTINGS].concat())?;
        let mysql = MySql::start(&programs.mysql()?, &[&shared, MYSQL_SETTINGS].concat())?;
        Ok(Self {
            mariadb,
            mysql,
            old,
            new,
            s3,
            minio,
            age: programs.age()?,
            open_ssh,
            odbc_drivers: programs.odbc_drivers()?,
            python,
            vendor_python,
            oidc_python: programs.oidc_python()?,
            browser_python: programs.browser_python()?,
            chromium: programs.chromium()?,
            pgbouncer: programs.unpacked("pgbouncer", &["pgbouncer"])?,
            vsftpd: programs.unpacked("vsftpd", &["vsftpd"])?,
            proftpd: programs.unpacked("proftpd", &["proftpd-core", "proftpd-mod-crypto"])?,
        })
    }

    /// What to add to the arguments of `cargo test`, so that it leaves out the tests that have no server.
    fn skips(&self, arguments: &[String]) -> &'static [&'static str] {
        match (&self.s3, arguments.iter().any(|argument| argument == "--")) {
            (Some(_), _) => &[],
            (None, true) => &["--skip", "s3"],
            (None, false) => &["--", "--skip", "s3"],
        }
    }

    /// How the tests find everything.
    fn variables(&self) -> Result<Vec<(&str, String)>> {
        let vendor_python = self.vendor_python.clone().unwrap_or_default();
        Ok(vec![
            ("TRANSLOAD_TEST_MARIADB", self.mariadb.admin.url()),
            ("TRANSLOAD_TEST_MARIADB_CLIENT", self.mariadb.admin.client.display().to_string()),
            ("TRANSLOAD_TEST_MYSQL", self.mysql.admin.url()),
            ("TRANSLOAD_TEST_MYSQL_CLIENT", self.mysql.admin.client.display().to_string()),
            ("TRANSLOAD_TEST_ODBC_DRIVERS", self.odbc_drivers.display().to_string()),
            ("TRANSLOAD_TEST_POSTGRES_OLD", self.old.admin.url()),
            ("TRANSLOAD_TEST_POSTGRES_NEW", self.new.admin.url()),
            ("TRANSLOAD_TEST_PSQL", self.old.admin.psql.display().to_string()),
            ("TRANSLOAD_TEST_PSQL_NEW", self.new.admin.psql.display().to_string()),
            ("TRANSLOAD_TEST_S3", self.s3.as_ref().map(|s3| s3.url.clone()).unwrap_or_default()),
            ("TRANSLOAD_TEST_MINIO", self.minio.clone().unwrap_or_default().display().to_string()),
            ("TRANSLOAD_TEST_AGE", self.age.clone().unwrap_or_default().display().to_string()),
            ("TRANSLOAD_TEST_SSHD", self.open_ssh.sshd.display().to_string()),
            ("TRANSLOAD_TEST_SSH_KEYGEN", self.open_ssh.keygen.display().to_string()),
            ("TRANSLOAD_TEST_NSS_WRAPPER", self.open_ssh.nss_wrapper.display().to_string()),
            ("TRANSLOAD_TEST_PYTHON", self.python.display().to_string()),
            ("TRANSLOAD_TEST_VENDOR_PYTHON", vendor_python.display().to_string()),
            ("TRANSLOAD_TEST_OIDC_PYTHON", self.oidc_python.display().to_string()),
            ("TRANSLOAD_TEST_BROWSER_PYTHON", self.browser_python.display().to_string()),
            ("TRANSLOAD_TEST_CHROMIUM", self.chromium.display().to_string()),
            ("TRANSLOAD_TEST_PGBOUNCER", self.pgbouncer.display().to_string()),
            ("TRANSLOAD_TEST_PROFTPD", self.proftpd.display().to_string()),
            ("TRANSLOAD_TEST_VSFTPD", self.vsftpd.display().to_string()),
            ("LD_LIBRARY_PATH", install::library_path()?.display().to_string()),
        ])
    }
}

/// Runs the tests of the whole workspace.
pub(crate) fn test(arguments: &[String], more_variables: &[(&str, &str)]) -> Result<()> {
    let servers = Servers::start()?;
    // Interrupted tests cannot delete their own files.
    let scratch = tempfile::Builder::new().prefix("transload-tests-").tempdir()?;
    process::run(
        workspace::cargo_with_odbc()?
            .args(["test", "--workspace", "--features", "odbc"])
            .args(arguments)
            .args(servers.skips(arguments))
            .envs(servers.variables()?)
            .envs(more_variables.iter().copied())
            .env("TMPDIR", scratch.path()),
    )
}

/// Runs the tests that are skipped without a real RavenDB.
pub(crate) fn test_with_ravendb() -> Result<()> {
    let installation = Programs::open()?.ravendb()?;
    let server = RavenDb::start(&installation, None)?;
    let variables = [
        ("TRANSLOAD_TEST_RAVENDB", server.url.as_str()),
        ("TRANSLOAD_TEST_RAVENDB_INSTALLATION", &installation.display().to_string()),
    ];
    test(&["--test", "end_to_end", "documents::ravendb"].map(String::from), &variables)
}

/// Prints the variables for a plain `cargo test`, and keeps the servers up until interrupted.
pub(crate) fn serve() -> Result<()> {
    let servers = Servers::start()?;
    for (name, value) in servers.variables()? {
        println!("export {name}='{}'", value.replace('\'', r"'\''"));
    }
    eprintln!(
        "Paste these lines into another shell and run `cargo test` there. Ctrl-C stops the servers."
    );
    process::wait_for_interruption();
    Ok(())
}
