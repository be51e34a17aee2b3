//! A scratch OpenSSH server that offers only SFTP, and lasts as long as its value.

use std::fs;
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use nix::unistd::{Gid, Uid};
use tempfile::TempDir;

use crate::cluster::{owner, private_folder};
use crate::service::Service;
use crate::{loopback, process};

/// The one account.
pub const USER: &str = "loader";

/// The programs that it takes.
pub struct OpenSsh {
    /// The server.
    pub sshd: PathBuf,
    /// `ssh-keygen`.
    pub keygen: PathBuf,
    /// The library of nss_wrapper, which gives the server an account that the machine does not have.
    pub nss_wrapper: PathBuf,
}

/// The server, on a free loopback port and without root's rights.
pub struct Sshd {
    /// Its port on 127.0.0.1.
    pub port: u16,
    /// The generated password of [`USER`].
    pub password: String,
    programs: OpenSsh,
    account: (Uid, Gid),
    service: Option<Service>,
    folder: TempDir,
}

impl Sshd {
    /// Prepares a server whose account has a home with the empty folder `files` in it.
    pub fn new(programs: OpenSsh) -> Result<Self> {
        let owner = owner()?;
        let folder = private_folder(owner.as_ref())?;
        let (uid, gid) =
            owner.map_or((Uid::current(), Gid::current()), |user| (user.uid, user.gid));
        let (port, password) = (loopback::free_port()?, loopback::password());
        let hash = process::capture(Command::new("openssl").args(["passwd", "-6", &password]))?;
        let home = folder.path().display();
        fs::write(
            folder.path().join("passwd"),
            format!("{USER}:{hash}:{uid}:{gid}::{home}:/bin/sh\n"),
        )?;
        fs::write(folder.path().join("group"), format!("{USER}:x:{gid}:\n"))?;
        let server = Self { port, password, programs, account: (uid, gid), service: None, folder };
        fs::create_dir(server.path("files"))?;
        server.give(&server.path("files"))?;
        Ok(server)
    }

    /// A path in the account's home. The file `authorized_keys` there holds the keys that it takes.
    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    /// Makes the account the owner of a file.
    pub fn give(&self, path: &Path) -> Result<()> {
        Ok(chown(path, Some(self.account.0.as_raw()), Some(self.account.1.as_raw()))?)
    }

    /// Runs `ssh-keygen` in the account's home.
    pub fn keygen(&self, arguments: &[&str]) -> Result<String> {
        process::capture(self.command(&self.programs.keygen).args(arguments))
    }

    /// Starts it, or starts it anew, with further lines of `sshd_config` such as `HostKey`.
    pub fn start(&mut self, settings: &[String]) -> Result<()> {
        self.service = None;
        let mut lines = settings.to_vec();
        lines.push(format!(
            "ListenAddress 127.0.0.1:{}\nPidFile none\nUsePAM no\nStrictModes no\n\
             AuthorizedKeysFile authorized_keys\nSubsystem sftp internal-sftp\n\
             ForceCommand internal-sftp\nDisableForwarding yes\nPermitTTY no\n",
            self.port
        ));
        // Later versions have helper programs, and look for them only where they are installed.
        for (setting, name) in [("SshdSessionPath", "sshd-session"), ("SshdAuthPath", "sshd-auth")]
        {
            let helper = self.programs.sshd.with_file_name("../lib/openssh").join(name);
            lines.extend(helper.exists().then(|| format!("{setting} {}", helper.display())));
        }
        fs::write(self.path("config"), lines.join("\n"))?;
        fs::write(self.path("log"), "")?;
        let mut command = self.command(&self.programs.sshd);
        command.args(["-D", "-e", "-f"]).arg(self.path("config"));
        self.service = Some(Service::start(&mut command, self.folder.path(), self.port)?);
        Ok(())
    }

    /// All that the server has logged since its last start.
    pub fn log(&self) -> Result<String> {
        Ok(fs::read_to_string(self.path("log"))?)
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).uid(self.account.0.as_raw()).gid(self.account.1.as_raw());
        command.env("LD_PRELOAD", &self.programs.nss_wrapper);
        command.env("NSS_WRAPPER_PASSWD", self.path("passwd"));
        command.env("NSS_WRAPPER_GROUP", self.path("group"));
        command
    }
}
