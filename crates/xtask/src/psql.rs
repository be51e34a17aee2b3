//! SQL through `psql`, a client that shares no code with the product.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use url::Url;

use crate::process;

/// Makes values print alike on every server.
const SETTINGS: &str = "-c DateStyle=ISO,YMD -c TimeZone=UTC -c IntervalStyle=postgres \
    -c extra_float_digits=3 -c bytea_output=hex -c lc_monetary=C -c client_min_messages=warning";

/// A database on a server of 127.0.0.1, and the role that reaches it.
#[derive(Clone)]
pub struct Database {
    /// The client program.
    pub psql: PathBuf,
    /// The server's port.
    pub port: u16,
    /// The role.
    pub user: String,
    /// The role's password.
    pub password: String,
    /// The database's name.
    pub name: String,
}

impl Database {
    /// Reads what [`Database::url`] wrote.
    pub fn from_url(psql: PathBuf, url: &str) -> Result<Self> {
        let url = Url::parse(url)?;
        Ok(Self {
            psql,
            port: url.port().context("the URL has no port")?,
            user: url.username().to_owned(),
            password: url.password().context("the URL has no password")?.to_owned(),
            name: url.path().trim_start_matches('/').to_owned(),
        })
    }

    /// The address as a `postgres://` URL.
    pub fn url(&self) -> String {
        let Self { port, user, password, name, .. } = self;
        format!("postgres://{user}:{password}@127.0.0.1:{port}/{name}")
    }

    /// The address as a .NET connection string.
    pub fn connection_string(&self) -> String {
        let Self { port, user, password, name, .. } = self;
        format!("Server=127.0.0.1;Port={port};Database={name};User Id={user};Password={password}")
    }

    /// Creates another database on this server. `options` are those of `CREATE DATABASE`.
    pub fn create_database(&self, name: &str, options: &str) -> Result<Self> {
        self.sql(&format!("CREATE DATABASE {name} {options}"))?;
        Ok(Self { name: name.to_owned(), ..self.clone() })
    }

    /// A `psql` that connects here, stops at the first error and ignores the user's own settings.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.psql);
        for (name, _) in std::env::vars_os() {
            if name.as_encoded_bytes().starts_with(b"PG") {
                command.env_remove(name);
            }
        }
        command
            .env("PGPASSWORD", &self.password)
            .env("PGOPTIONS", SETTINGS)
            .env("PGCLIENTENCODING", "UTF8")
            .args(["--no-psqlrc", "--quiet", "--no-password", "--set=ON_ERROR_STOP=1"])
            .args(["--host=127.0.0.1", &format!("--port={}", self.port)])
            .args(["--username", &self.user, "--dbname", &self.name]);
        command
    }

    /// Like [`Database::command`], printing bare rows: `|` between values, and `NULL` for null.
    pub fn bare_command(&self) -> Command {
        let mut command = self.command();
        command.args(["--no-align", "--tuples-only", "--pset=null=NULL"]);
        command
    }

    /// Runs a script and returns its bare rows, one a line.
    pub fn sql(&self, script: &str) -> Result<String> {
        process::capture_with_input(&mut self.bare_command(), script)
    }

    /// The count and a digest of the rows of a table, or of a query in parentheses.
    /// Neither the order of the rows nor the server's settings and encoding change it.
    pub fn checksum(&self, rows: &str) -> Result<String> {
        self.sql(&format!(
            "SELECT count(*) || ' rows, sum ' || coalesce(sum(
                 ('x' || left(md5(convert_to(ROW(checked.*)::text, 'UTF8')), 16))::bit(64)::bigint), 0)
             FROM {rows} AS checked"
        ))
    }
}
