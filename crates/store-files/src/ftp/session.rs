//! A control connection that is logged in.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use secrecy::ExposeSecret;
use socket2::{SockRef, TcpKeepalive};
use suppaftp::Status;
use suppaftp::tokio::{AsyncRustlsConnector, AsyncRustlsFtpStream};
use tokio::net::TcpStream;

use super::fault::{Fault, Outcome, text, unless_refused, within};
use super::options::{Encryption, Options};
use super::tls::{Tls, refuse_downgrade, remember_tls};
use crate::replacing::Renames;

/// The control connection is silent during a transfer, and firewalls forget silent connections.
const KEEPALIVE: Duration = Duration::from_secs(30);
const DONE: &[Status] = &[Status::CommandOk, Status::RequestedFileActionOk, Status::PathCreated];

pub(super) struct Session {
    pub(super) options: Arc<Options>,
    pub(super) control: AsyncRustlsFtpStream,
    pub(super) peer: IpAddr,
    pub(super) tls: Option<Tls>,
    pub(super) may_know_mlsd: bool,
    /// The store's folder: absolute, and without a final slash.
    base: String,
    /// The path in the store of the folder that it is in.
    folder: String,
}

impl Session {
    pub(super) async fn open(options: &Arc<Options>) -> Outcome<Self> {
        let user = &options.user;
        let mut session = within(options.timeout, Self::connect(options))
            .await
            .map_err(|fault| fault.during("no connection"))?;
        session
            .log_in()
            .await
            .map_err(|fault| fault.during(format!("the login of '{user}' fails")))?;
        if session.tls.is_some() {
            session.run("PBSZ 0").await?;
            session
                .run("PROT P")
                .await
                .map_err(|fault| fault.during("data cannot be encrypted"))?;
        }
        unless_refused(session.run("OPTS UTF8 ON").await)?;
        session.run("TYPE I").await.map_err(|fault| fault.during("binary mode is refused"))?;
        session.base = session.find_base().await?;
        session.enter_base().await?;
        Ok(session)
    }

    async fn connect(options: &Arc<Options>) -> Outcome<Self> {
        let Options { host, port, encryption, .. } = &**options;
        let dial = || async {
            let socket = TcpStream::connect((host.as_str(), *port)).await?;
            socket.set_nodelay(true)?;
            SockRef::from(&socket).set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEPALIVE))?;
            Outcome::Ok((socket.peer_addr()?.ip(), socket))
        };
        let tls = Tls::new(options)?;
        let connector = AsyncRustlsConnector::from(tls.connector());
        let (mut peer, socket) = dial().await?;
        let (control, tls) = match encryption {
            Encryption::None => (AsyncRustlsFtpStream::connect_with_stream(socket).await?, None),
            Encryption::Implicit => {
                let secured = AsyncRustlsFtpStream::connect_secure_implicit_with_stream;
                (secured(socket, connector, host).await?, Some(tls))
            }
            Encryption::Explicit | Encryption::Auto => {
                let plain = AsyncRustlsFtpStream::connect_with_stream(socket).await?;
                match plain.into_secure(connector, host).await.map_err(Fault::from) {
                    Ok(secured) => {
                        if *encryption == Encryption::Auto {
                            remember_tls(&options.known).await?;
                        }
                        (secured, Some(tls))
                    }
                    Err(refusal @ Fault::Refused(_)) if *encryption == Encryption::Auto => {
                        let socket;
                        (peer, socket) = dial().await?;
                        let mut plain = AsyncRustlsFtpStream::connect_with_stream(socket).await?;
                        // The refusal may have come after the handshake, and then is no reason to go without TLS.
                        let offer = plain.custom_command("AUTH TLS", &[Status::AuthOk]).await;
                        if unless_refused(offer.map_err(Fault::from))?.is_some() {
                            return Err(refusal.during("data cannot be encrypted"));
                        }
                        refuse_downgrade(&options.known).await?;
                        (plain, None)
                    }
                    Err(refusal @ Fault::Refused(_)) => {
                        return Err(refusal.during("the server offers no TLS"));
                    }
                    Err(fault) => return Err(fault),
                }
            }
        };
        let options = options.clone();
        Ok(Self {
            options,
            control,
            peer,
            tls,
            may_know_mlsd: true,
            base: String::new(),
            folder: String::new(),
        })
    }

    async fn log_in(&mut self) -> Outcome<()> {
        let Options { user, password, timeout, .. } = &*self.options;
        let password = password.expose_secret();
        let outcome = within(*timeout, self.control.login(user.as_str(), password)).await;
        outcome.map_err(|fault| {
            // Some servers repeat the command that they refuse.
            if !password.is_empty() && fault.to_string().contains(password.trim()) {
                return Fault::Failed("check Username and Password".to_owned());
            }
            Fault::Failed(format!("{fault}; check Username, Password and Encryption"))
        })
    }

    async fn find_base(&mut self) -> Outcome<String> {
        let mut base = self.options.base_path.clone();
        if !base.starts_with('/') {
            let home =
                within(self.options.timeout, self.control.pwd()).await?.replace("\"\"", "\"");
            base = format!("{}/{base}", home.trim_end_matches('/'));
        }
        Ok(base.trim_end_matches('/').to_owned())
    }

    /// Logs in anew if no data connection could resume the TLS session any more.
    pub(super) async fn renew(&mut self) -> Outcome<()> {
        if self.tls.as_mut().is_some_and(Tls::is_spent) {
            // The server may allow no further login.
            let _ = self.ask("QUIT", &[Status::Closing]).await;
            let folder = std::mem::take(&mut self.folder);
            let renewed =
                Self::open(&self.options).await.map_err(|fault| fault.during("a new login"))?;
            *self = Self { may_know_mlsd: self.may_know_mlsd, ..renewed };
            self.enter(&folder).await.map_err(|fault| fault.during("its folder is gone"))?;
        }
        Ok(())
    }

    pub(super) async fn enter(&mut self, folder: &str) -> Outcome<()> {
        self.on("CWD", folder).await.map(|()| folder.clone_into(&mut self.folder))
    }

    pub(super) async fn enter_base(&mut self) -> Outcome<()> {
        let entered = self.enter("").await;
        entered.map_err(|fault| fault.during(format!("BasePath {}/ cannot be entered", self.base)))
    }

    /// A command about a path in the store. As the path is absolute, no name is taken for an option.
    pub(super) fn about(&self, verb: &str, path: &str) -> String {
        match path.trim_end_matches('/') {
            "" if !self.base.is_empty() => format!("{verb} {}", self.base),
            path => format!("{verb} {}/{path}", self.base),
        }
    }

    /// Sends a command and gives its reply. suppaftp refuses a command of more than one line.
    pub(super) async fn ask(&mut self, command: &str, expected: &[Status]) -> Outcome<String> {
        let reply = within(self.options.timeout, self.control.custom_command(command, expected));
        Ok(text(&reply.await?))
    }

    pub(super) async fn run(&mut self, command: &str) -> Outcome<()> {
        let expected = [DONE, &[Status::CommandNotImplemented]].concat();
        self.ask(command, &expected).await.map(drop)
    }

    /// Runs a command on a path in the store.
    pub(super) async fn on(&mut self, verb: &str, path: &str) -> Outcome<()> {
        self.ask(&self.about(verb, path), DONE).await.map(drop)
    }

    /// What `SIZE` or `MDTM` tells of a file.
    pub(super) async fn fact(&mut self, verb: &str, path: &str) -> Outcome<String> {
        let reply = self.ask(&self.about(verb, path), &[Status::File]).await?;
        Ok(reply.split_whitespace().nth(1).unwrap_or_default().to_owned())
    }

    pub(super) async fn size(&mut self, path: &str) -> Outcome<Option<u64>> {
        Ok(unless_refused(self.fact("SIZE", path).await)?.and_then(|size| size.parse().ok()))
    }
}

#[async_trait]
impl Renames for Session {
    type Fault = Fault;

    fn is_refusal(fault: &Fault) -> bool {
        matches!(fault, Fault::Refused(_))
    }

    async fn has_file(&mut self, path: &str) -> Outcome<bool> {
        Ok(self.size(path).await?.is_some())
    }

    async fn remove_file(&mut self, path: &str) -> Outcome<()> {
        self.on("DELE", path).await
    }

    async fn rename(&mut self, from: &str, to: &str) -> Outcome<()> {
        self.ask(&self.about("RNFR", from), &[Status::RequestFilePending]).await?;
        self.on("RNTO", to).await
    }
}
