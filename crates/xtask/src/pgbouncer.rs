//! A scratch PgBouncer that lasts as long as its value.

use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use tempfile::TempDir;

use crate::cluster::{START_TIMEOUT, owner, private_folder};
use crate::loopback;
use crate::psql::Database;

/// A pooler in transaction mode on a free loopback port. Dropping it stops it.
pub struct PgBouncer {
    /// The database, as reached through the pooler.
    pub address: Database,
    pooler: Child,
    folder: TempDir,
}

impl PgBouncer {
    /// Starts `program` in front of one database, with at most `pool_size` connections to it.
    pub fn start(program: &Path, server: &Database, pool_size: usize) -> Result<Self> {
        let address = Database { port: loopback::free_port()?, ..server.clone() };
        let Database { port, user, password, name, .. } = server;
        let owner = owner()?;
        let folder = private_folder(owner.as_ref())?;
        let settings = format!(
            "[databases]\n{name} = host=127.0.0.1 port={port}\n\
             [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {}\nunix_socket_dir =\n\
             auth_type = scram-sha-256\nauth_file = users\n\
             pool_mode = transaction\ndefault_pool_size = {pool_size}\nserver_round_robin = 1\n",
            address.port
        );
        fs::write(folder.path().join("pgbouncer.ini"), settings)?;
        fs::write(folder.path().join("users"), format!("\"{user}\" \"{password}\"\n"))?;

        let mut command = Command::new(program);
        command.arg("pgbouncer.ini").current_dir(&folder).stdin(Stdio::null());
        command.stderr(File::create(folder.path().join("log"))?);
        if let Some(owner) = &owner {
            command.uid(owner.uid.as_raw()).gid(owner.gid.as_raw());
        }
        let pooler = command.spawn().context("cannot start pgbouncer")?;
        let mut started = Self { address, pooler, folder };
        let deadline = Instant::now() + START_TIMEOUT;
        while TcpStream::connect((Ipv4Addr::LOCALHOST, started.address.port)).is_err() {
            if started.pooler.try_wait()?.is_some() || Instant::now() > deadline {
                let log = fs::read_to_string(started.folder.path().join("log"))?;
                bail!("PgBouncer did not start:\n{log}");
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(started)
    }
}

impl Drop for PgBouncer {
    fn drop(&mut self) {
        let _ = self.pooler.kill();
        let _ = self.pooler.wait();
    }
}
