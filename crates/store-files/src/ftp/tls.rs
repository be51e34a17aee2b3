//! The TLS session of one login. Servers demand that its data connections resume it, and no other.

use std::io;
use std::sync::Arc;

use rustls::client::{ClientSessionMemoryCache, ClientSessionStore, Resumption};
use rustls::pki_types::ServerName;
use settings::KnownHost;
use tokio::net::TcpStream;
use tokio::task::spawn_blocking;
use tokio_rustls::{Connect, TlsConnector};

use super::fault::{Fault, Outcome};
use super::options::Options;

const CACHED_SESSIONS: usize = 32;
/// Stands in the place of a host key, since the certificate is verified and may be renewed.
const HAS_TLS: &str = "tls";

pub(super) struct Tls {
    connector: TlsConnector,
    host: ServerName<'static>,
    sessions: Arc<ClientSessionMemoryCache>,
    has_had_ticket: bool,
}

impl Tls {
    pub(super) fn new(options: &Options) -> io::Result<Self> {
        let sessions = Arc::new(ClientSessionMemoryCache::new(CACHED_SESSIONS));
        let mut config =
            options.trust.client_config(&options.versions).map_err(io::Error::other)?;
        config.resumption = Resumption::store(sessions.clone());
        let (connector, host) = (Arc::new(config).into(), options.trust.host().clone());
        Ok(Self { connector, host, sessions, has_had_ticket: false })
    }

    pub(super) fn connector(&self) -> TlsConnector {
        self.connector.clone()
    }

    pub(super) fn secure(&self, data: TcpStream) -> Connect<TcpStream> {
        self.connector.connect(self.host.clone(), data)
    }

    /// rustls uses each ticket of TLS 1.3 once, and not every server gives a new one for it.
    pub(super) fn is_spent(&mut self) -> bool {
        let Some(ticket) = self.sessions.take_tls13_ticket(&self.host) else {
            return self.has_had_ticket;
        };
        self.sessions.insert_tls13_ticket(self.host.clone(), ticket);
        self.has_had_ticket = true;
        false
    }
}

/// Notes that a server has TLS, so that nobody on the way can later pretend that it has none.
pub(super) async fn remember_tls(server: &KnownHost) -> Outcome<()> {
    let server = server.clone();
    let noting = spawn_blocking(move || server.read_or_create(HAS_TLS.to_owned()));
    let noted = noting.await.map_err(io::Error::other)?;
    noted
        .map(drop)
        .map_err(|fault| Fault::Failed(format!("{fault}, or set Encryption to Explicit")))
}

/// Fails if a server that offers no TLS is known to have it.
pub(super) async fn refuse_downgrade(server: &KnownHost) -> Outcome<()> {
    let reading = server.clone();
    match spawn_blocking(move || reading.read()).await.map_err(io::Error::other)? {
        Ok(None) => Ok(()),
        Ok(Some(_)) => Err(Fault::Failed(format!(
            "the server had TLS before and offers none now, so no login was sent. Someone may be posing as the \
             server. If its owner confirms the change, set Encryption to None or delete {}",
            server.file().display()
        ))),
        Err(fault) => Err(Fault::Failed(fault.to_string())),
    }
}
