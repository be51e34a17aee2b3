//! A `transload states` or `transload workers` that can be killed and started again.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use xtask::loopback;
use xtask::psql::Database;
use xtask::service::Service;

use super::http::{Keys, Request};
use crate::workspace;

pub(super) struct Daemon {
    /// Also that of its folder, and its application name in a database.
    pub(super) name: String,
    port: u16,
    folder: PathBuf,
    command: Command,
    service: Option<Service>,
}

/// The daemons of one trial, which have a binary, a parent folder and keys in common.
pub(super) struct Fleet<'a> {
    pub(super) binary: &'a Path,
    pub(super) folder: &'a Path,
    pub(super) keys: &'a Keys,
}

impl Fleet<'_> {
    /// An orchestrator, yet to be started. Without a database it uses SQLite.
    pub(super) fn states(
        &self,
        name: &str,
        port: u16,
        database: Option<&Database>,
    ) -> Result<Daemon> {
        let mut states = self.daemon(name, "states", port)?;
        states.command.env("DFAKTO_STATES_HTTP__Listen", format!("127.0.0.1:{port}"));
        states.set("AwsAccessKey", &self.keys.access).set("AwsSecretKey", &self.keys.secret);
        if let Some(database) = database {
            states.set("Database", &connection_string(database, name));
        }
        Ok(states)
    }

    /// Workers, yet to be started, with the stores `source`, `target` and `folder`, and `more`.
    pub(super) fn workers(
        &self,
        name: &str,
        states_port: u16,
        [source, target]: [&Database; 2],
        more: &[Value],
    ) -> Result<Daemon> {
        let port = loopback::free_port()?;
        let mut workers = self.daemon(name, "workers", port)?;
        workers.command.env("DFAKTO_WORKERS_HTTP__Listen", format!("127.0.0.1:{port}"));
        workers.set("ServiceUrl", &format!("http://127.0.0.1:{states_port}"));
        workers.set("AuthenticationKey", &self.keys.access);
        workers.set("AuthenticationSecret", &self.keys.secret);
        let postgres = |store, database| {
            let config = json!({"ConnectionString": connection_string(database, name)});
            json!({"Name": store, "Type": "postgresql", "Config": config})
        };
        fs::create_dir_all(self.files())?;
        let folder =
            json!({"Name": "folder", "Type": "file", "Config": {"BasePath": self.files()}});
        let stores = [&[postgres("source", source), postgres("target", target), folder], more];
        let stores = json!({"Stores": {"Stores": stores.concat()}});
        fs::write(workers.folder.join("stores.json"), stores.to_string())?;
        Ok(workers)
    }

    /// Where the store `folder` is.
    pub(super) fn files(&self) -> PathBuf {
        self.folder.join("files")
    }

    fn daemon(&self, name: &str, subcommand: &str, port: u16) -> Result<Daemon> {
        let folder = self.folder.join(name);
        fs::create_dir_all(folder.join("tmp"))?;
        let mut command = workspace::isolated("env".as_ref(), &folder);
        // A write past the file size limit then fails, as on a full disk, and does not kill.
        command.arg("--ignore-signal=XFSZ").arg(self.binary).arg(subcommand);
        command.env("TMPDIR", folder.join("tmp"));
        Ok(Daemon { name: name.to_owned(), port, folder, command, service: None })
    }
}

fn connection_string(database: &Database, application: &str) -> String {
    format!("{};Application Name={application}", database.connection_string())
}

impl Daemon {
    /// Sets a key of `STATECORE` for an orchestrator, or of `STEPFUNCTIONS` for workers.
    pub(super) fn set(&mut self, key: &str, value: &str) -> &mut Self {
        let is_states = self.command.get_args().last().is_some_and(|last| last == "states");
        let section = if is_states { "STATES_STATECORE" } else { "WORKERS_STEPFUNCTIONS" };
        self.command.env(format!("DFAKTO_{section}__{key}"), value);
        self
    }

    pub(super) fn start(&mut self) -> Result<()> {
        self.service = Some(Service::start(&mut self.command, &self.folder, self.port)?);
        Ok(())
    }

    /// With SIGKILL.
    pub(super) fn kill(&mut self) {
        self.service = None;
    }

    /// Its process id. It fails if the daemon has ended by itself.
    pub(super) fn id(&mut self) -> Result<u32> {
        let service = self.service.as_mut().context("the daemon is not started")?;
        match service.exit_status()? {
            None => Ok(service.id()),
            Some(status) => bail!("{} has ended by itself ({status})", self.name),
        }
    }

    /// How many tasks these workers are running of the activities whose names start so.
    pub(super) fn running_tasks(&self, activity: &str) -> Result<u32> {
        let request =
            Request { port: self.port, method: "GET", path: "/metrics", ..Request::default() };
        let series = format!("transload_tasks_running{{activity=\"{activity}");
        let metrics = request.send()?.body;
        let values =
            metrics.lines().filter_map(|line| line.strip_prefix(&series)?.rsplit(' ').next());
        values.map(|value| Ok(value.parse::<u32>()?)).sum()
    }

    pub(super) fn temporary_folder(&self) -> PathBuf {
        self.folder.join("tmp")
    }

    /// Fails if it has ended, or has ever logged a panic.
    pub(super) fn check_health(&mut self) -> Result<()> {
        self.id()?;
        let log = fs::read(self.folder.join("log"))?;
        match String::from_utf8_lossy(&log).lines().find(|line| line.contains("panicked")) {
            Some(line) => bail!("{}: {line}", self.name),
            None => Ok(()),
        }
    }
}
