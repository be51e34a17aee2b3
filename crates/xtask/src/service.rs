//! A server process that is killed when its value is dropped.

use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpStream};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use crate::cluster::START_TIMEOUT;

/// A running server.
pub struct Service(Child);

impl Service {
    /// Runs `command` in `folder`, with its output added to the file `log`, and waits until it listens.
    pub fn start(command: &mut Command, folder: &Path, port: u16) -> Result<Self> {
        let program = command.get_program().display().to_string();
        let log = File::options().create(true).append(true).open(folder.join("log"))?;
        command.current_dir(folder).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        let mut service = Self(command.spawn().with_context(|| format!("cannot start {program}"))?);
        let deadline = Instant::now() + START_TIMEOUT;
        while TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_err() {
            if service.0.try_wait()?.is_some() || Instant::now() > deadline {
                bail!("{program} did not start:\n{}", fs::read_to_string(folder.join("log"))?);
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(service)
    }

    /// Its process id.
    pub fn id(&self) -> u32 {
        self.0.id()
    }

    /// How it ended, if it has.
    pub fn exit_status(&mut self) -> Result<Option<ExitStatus>> {
        Ok(self.0.try_wait()?)
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
