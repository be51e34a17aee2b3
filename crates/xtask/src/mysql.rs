//! A scratch MariaDB or MySQL server that lasts as long as its value, and SQL through its own client.

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use tempfile::TempDir;
use url::Url;

use crate::cluster::{owner, private_folder};
use crate::service::Service;
use crate::{loopback, process};

/// For data that nobody will miss.
pub const NOT_DURABLE: &[&str] = &[
    "innodb-flush-log-at-trx-commit=0",
    "skip-innodb-doublewrite",
    "skip-log-bin",
    "innodb-flush-method=nosync",
    "innodb-file-per-table=0",
];

/// Makes statements mean, and values print, the same on every server.
const SESSION: &str = "SET NAMES utf8mb4, time_zone = '+00:00', sql_mode = 'STRICT_ALL_TABLES'";

/// A running server on a free loopback port. Dropping it stops the server and deletes its data.
pub struct MySql {
    /// The `mysql` database, as a user with every right.
    pub admin: Database,
    _service: Service,
    _folder: TempDir,
}

impl MySql {
    /// Starts the server that is installed with this client, with settings of the form `name=value`.
    pub fn start(client: &Path, settings: &[&str]) -> Result<Self> {
        let admin = Database {
            client: client.to_owned(),
            port: loopback::free_port()?,
            user: "admin".to_owned(),
            password: loopback::password(),
            name: "mysql".to_owned(),
        };
        let base = client.ancestors().nth(2).context("the client is not in a bin folder")?;
        let owner = owner()?;
        let folder = private_folder(owner.as_ref())?;
        let here = folder.path().display();
        let program = |path: &str| {
            let mut command = Command::new(base.join(path));
            command.current_dir(&folder).env("TMPDIR", folder.path()).arg("--no-defaults");
            command
                .args([format!("--basedir={}", base.display()), format!("--datadir={here}/data")]);
            command.args(settings.iter().map(|setting| format!("--{setting}")));
            if let Some(owner) = &owner {
                command.uid(owner.uid.as_raw()).gid(owner.gid.as_raw());
            }
            command
        };

        let mut server = if client.ends_with("mariadb") {
            process::capture(
                program("bin/mariadb-install-db").args(["--skip-test-db", "--force"]),
            )?;
            program("sbin/mariadbd")
        } else {
            process::capture(program("bin/mysqld").arg("--initialize"))?;
            let mut server = program("bin/mysqld");
            server.arg("--skip-mysqlx");
            server
        };
        let account = format!("{}@'127.0.0.1'", admin.user);
        let script = format!(
            "CREATE USER {account} IDENTIFIED BY '{}';\nGRANT ALL ON *.* TO {account} WITH GRANT OPTION;\n",
            admin.password
        );
        fs::write(folder.path().join("admin.sql"), script)?;
        server.args(["--bind-address=127.0.0.1", "--skip-name-resolve"]).args([
            format!("--port={}", admin.port),
            format!("--socket={here}/socket"),
            format!("--init-file={here}/admin.sql"),
        ]);
        // Out of reach of Ctrl-C, so that the server outlives its clients.
        let service = Service::start(server.process_group(0), folder.path(), admin.port)?;
        // The port opens before the server is ready, and a login waits for that.
        admin.sql("SELECT 1")?;
        Ok(Self { admin, _service: service, _folder: folder })
    }
}

/// A database on a server of 127.0.0.1, and the user that reaches it.
#[derive(Clone)]
pub struct Database {
    /// The client program, `mariadb` or `mysql`.
    pub client: PathBuf,
    /// The server's port.
    pub port: u16,
    /// The user.
    pub user: String,
    /// The user's password.
    pub password: String,
    /// The database's name.
    pub name: String,
}

impl Database {
    /// Reads what [`Database::url`] wrote.
    pub fn from_url(client: PathBuf, url: &str) -> Result<Self> {
        let url = Url::parse(url)?;
        Ok(Self {
            client,
            port: url.port().context("the URL has no port")?,
            user: url.username().to_owned(),
            password: url.password().context("the URL has no password")?.to_owned(),
            name: url.path().trim_start_matches('/').to_owned(),
        })
    }

    /// The address as a `mysql://` URL.
    pub fn url(&self) -> String {
        let Self { port, user, password, name, .. } = self;
        format!("mysql://{user}:{password}@127.0.0.1:{port}/{name}")
    }

    /// The address as a .NET connection string.
    pub fn connection_string(&self) -> String {
        let Self { port, user, password, name, .. } = self;
        format!("Server=127.0.0.1;Port={port};Database={name};User Id={user};Password={password}")
    }

    /// Creates another database on this server.
    pub fn create_database(&self, name: &str) -> Result<Self> {
        self.sql(&format!("CREATE DATABASE {name}"))?;
        Ok(Self { name: name.to_owned(), ..self.clone() })
    }

    /// A client that connects here and prints bare rows: a tab between values, and `NULL` for null.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.client);
        command
            .env("MYSQL_PWD", &self.password)
            .args(["--no-defaults", "--batch", "--raw", "--skip-column-names", "--unbuffered"])
            .args(["--default-character-set=utf8mb4", "--max-allowed-packet=1G"])
            .args(["--host=127.0.0.1", &format!("--port={}", self.port)])
            .args(["--user", &self.user, "--init-command", SESSION, &self.name]);
        command
    }

    /// Runs a script and returns its rows, one a line, with `|` between values.
    pub fn sql(&self, script: &str) -> Result<String> {
        Ok(process::capture_with_input(&mut self.command(), script)?.replace('\t', "|"))
    }
}
