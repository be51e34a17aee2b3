//! A fresh database for each test.

use std::io::Write;

use xtask::loopback;
use xtask::psql::Database;

use super::{DEADLINE, Session, variable, wait_until};

/// The two servers. They differ in version, time zone and date style.
#[derive(Clone, Copy, Debug)]
pub enum Cluster {
    /// Debian's PostgreSQL.
    Old,
    /// The newest PostgreSQL.
    New,
}

impl Cluster {
    fn admin(self) -> Database {
        let url = variable(match self {
            Self::Old => "TRANSLOAD_TEST_POSTGRES_OLD",
            Self::New => "TRANSLOAD_TEST_POSTGRES_NEW",
        });
        Database::from_url(variable("TRANSLOAD_TEST_PSQL").into(), &url).unwrap()
    }
}

/// A database as one role sees it. Dropping the value drops the database or role that it created.
pub struct Db {
    /// Port, role, password and name.
    pub address: Database,
    /// A superuser's connection, and what to run there at the end.
    cleanup: (Database, String),
}

impl Db {
    /// An empty UTF-8 database, as the superuser.
    pub fn create(cluster: Cluster) -> Self {
        Self::create_with(cluster, "")
    }

    /// With options of `CREATE DATABASE`, such as `TEMPLATE template0 ENCODING LATIN1 LOCALE 'C'`.
    pub fn create_with(cluster: Cluster, options: &str) -> Self {
        let (admin, name) = (cluster.admin(), unique_name());
        let address = admin.create_database(&name, options).unwrap();
        Self { address, cleanup: (admin, format!("DROP DATABASE {name} WITH (FORCE)")) }
    }

    /// This database as a new role without rights. Grant them to its `address.user`.
    pub fn create_role(&self) -> Self {
        let (user, password) = (unique_name(), loopback::password());
        self.sql(&format!("CREATE ROLE {user} LOGIN PASSWORD '{password}'"));
        let cleanup =
            (self.address.clone(), format!("DROP OWNED BY {user} CASCADE; DROP ROLE {user}"));
        Self { address: Database { user, password, ..self.address.clone() }, cleanup }
    }

    /// Runs a script. Returns its rows, one a line, with `|` between values and `NULL` for null.
    /// Dates are in ISO form and in UTC, whatever the server's settings.
    #[track_caller]
    pub fn sql(&self, script: &str) -> String {
        self.try_sql(script).unwrap()
    }

    /// Like [`Db::sql`], for a script that may fail.
    pub fn try_sql(&self, script: &str) -> Result<String, String> {
        self.address.sql(&with_deadline(script)).map_err(|error| error.to_string())
    }

    /// The count and a digest of the rows of a table, or of a query in parentheses.
    #[track_caller]
    pub fn checksum(&self, rows: &str) -> String {
        self.address.checksum(rows).unwrap()
    }

    /// Opens a connection that stays, to hold a transaction or a lock.
    pub fn session(&self) -> Session {
        let mut session = Session::open(&self.address);
        session.sql(&with_deadline(""));
        session
    }

    /// Waits until a query of one boolean gives true.
    #[track_caller]
    pub fn wait_until(&self, query: &str) {
        wait_until(query, || self.sql(query) == "t");
    }

    /// Waits until another connection to this database meets a condition on `pg_stat_activity`,
    /// such as `wait_event_type = 'Lock'`.
    #[track_caller]
    pub fn wait_for_backend(&self, condition: &str) {
        self.wait_until(&format!("SELECT {}", backend_exists(condition)));
    }

    /// Whether the server is older than this major version. If so, says that the test is skipped.
    pub fn is_too_old(&self, major: u32, feature: &str) -> bool {
        let too_old = self
            .sql(&format!("SELECT current_setting('server_version_num')::int / 10000 < {major}"))
            == "t";
        if too_old {
            let _ = writeln!(std::io::stderr(), "skipped: {feature} needs PostgreSQL {major}");
        }
        too_old
    }

    /// Waits until no other connection to this database meets the condition.
    #[track_caller]
    pub fn wait_for_no_backend(&self, condition: &str) {
        self.wait_until(&format!("SELECT NOT {}", backend_exists(condition)));
    }
}

impl Drop for Db {
    fn drop(&mut self) {
        let (admin, script) = &self.cleanup;
        if let Err(error) = admin.sql(&with_deadline(script)) {
            eprintln!("cannot clean up: {error}");
        }
    }
}

fn backend_exists(condition: &str) -> String {
    format!(
        "EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database()
             AND backend_type = 'client backend' AND pid <> pg_backend_pid() AND ({condition}))"
    )
}

fn with_deadline(script: &str) -> String {
    format!("SET statement_timeout = {}; {script}", DEADLINE.as_millis())
}

fn unique_name() -> String {
    format!("test_{:016x}", rand::random::<u64>())
}
