//! A scratch PostgreSQL cluster that lasts as long as its value.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, Uid, User};
use tempfile::TempDir;

use crate::psql::Database;
use crate::{loopback, process};

pub(crate) const START_TIMEOUT: Duration = Duration::from_secs(60);

/// For data that nobody will miss.
pub const NOT_DURABLE: &[&str] = &["fsync=off", "full_page_writes=off"];

/// A running server on a free loopback port. Dropping it stops the server and deletes its data.
pub struct Cluster {
    /// The `postgres` database, as the superuser.
    pub admin: Database,
    server: Child,
    command: Command,
    folder: TempDir,
}

impl Cluster {
    /// Creates and starts a cluster with the programs in `bin` and settings of the form `name=value`.
    pub fn start(bin: &Path, settings: &[&str]) -> Result<Self> {
        Self::start_with_files(bin, settings, &[])
    }

    /// Like [`Cluster::start`], with files such as `pg_hba.conf` or `server.key` copied into the data folder.
    pub fn start_with_files(bin: &Path, settings: &[&str], files: &[PathBuf]) -> Result<Self> {
        let admin = Database {
            psql: bin.join("psql"),
            port: loopback::free_port()?,
            user: "postgres".to_owned(),
            password: loopback::password(),
            name: "postgres".to_owned(),
        };
        let owner = owner()?;
        let folder = private_folder(owner.as_ref())?;
        let program = |name| {
            let mut command = Command::new(bin.join(name));
            command.current_dir(&folder).args(["-D", "data"]);
            if let Some(owner) = &owner {
                command.uid(owner.uid.as_raw()).gid(owner.gid.as_raw());
            }
            command
        };

        fs::write(folder.path().join("password"), &admin.password)?;
        process::capture(
            program("initdb")
                .args(["--username", &admin.user, "--pwfile=password", "--auth=scram-sha-256"])
                .args(["--encoding=UTF8", "--locale=C.UTF-8", "--no-sync"]),
        )?;

        for file in files {
            let copy = folder.path().join("data").join(file.file_name().context("not a file")?);
            fs::copy(file, &copy)?;
            fs::set_permissions(&copy, Permissions::from_mode(0o600))?;
            chown(&copy, owner.as_ref().map(|owner| owner.uid.as_raw()), None)?;
        }

        let log = File::create(folder.path().join("log"))?;
        let mut command = program("postgres");
        command
            .args(["-h", "127.0.0.1", "-p", &admin.port.to_string(), "-k", ""])
            .args(settings.iter().flat_map(|setting| ["-c", setting]))
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log)
            // Out of reach of Ctrl-C, so that the server outlives its clients.
            .process_group(0);
        let server = command.spawn().context("cannot start postgres")?;
        let mut cluster = Self { admin, server, command, folder };
        cluster.wait_until_ready()?;
        Ok(cluster)
    }

    /// The server's version, such as `15.8`.
    pub fn version(&self) -> Result<String> {
        self.admin.sql("SELECT split_part(current_setting('server_version'), ' ', 1)")
    }

    /// All that the server has logged.
    pub fn log(&self) -> Result<String> {
        Ok(fs::read_to_string(self.folder.path().join("log"))?)
    }

    /// Stops the server as a crash would, and starts it again on the same port.
    pub fn restart(&mut self) -> Result<()> {
        self.stop();
        self.server = self.command.spawn()?;
        self.wait_until_ready()
    }

    /// The process id of the postmaster.
    pub fn id(&self) -> u32 {
        self.server.id()
    }

    /// Stops the server as a crash would.
    pub fn stop(&mut self) {
        if let Ok(None) = self.server.try_wait() {
            // An immediate shutdown, without a checkpoint.
            let _ = kill(Pid::from_raw(self.server.id().cast_signed()), Signal::SIGQUIT);
            let _ = self.server.wait();
        }
    }

    fn wait_until_ready(&mut self) -> Result<()> {
        let deadline = Instant::now() + START_TIMEOUT;
        while let Err(error) = self.admin.sql("SELECT") {
            process::check_interruption()?;
            if self.server.try_wait()?.is_some() || Instant::now() > deadline {
                bail!("PostgreSQL did not start: {error}\n{}", self.log()?);
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        Ok(())
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Who runs the server in place of root, whom PostgreSQL refuses.
pub(crate) fn owner() -> Result<Option<User>> {
    if !Uid::effective().is_root() {
        return Ok(None);
    }
    User::from_name("nobody")?
        .context("PostgreSQL refuses root, and there is no user `nobody`")
        .map(Some)
}

pub(crate) fn private_folder(owner: Option<&User>) -> Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    builder.prefix("transload-server-").permissions(Permissions::from_mode(0o700));
    let Some(owner) = owner else { return Ok(builder.tempdir()?) };
    // Root's own TMPDIR may be closed to other users.
    let folder = builder.tempdir_in("/tmp")?;
    chown(&folder, Some(owner.uid.as_raw()), Some(owner.gid.as_raw()))?;
    Ok(folder)
}
