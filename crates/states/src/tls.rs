//! The certificate with which an orchestrator serves HTTPS.

use std::{io, sync::Arc, time::Duration};

use rustls::{
    ServerConfig,
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use tokio::net::TcpStream;
use tokio_rustls::{TlsAcceptor, server::TlsStream};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

/// A certificate chain and its key.
#[derive(Clone)]
pub struct Tls(TlsAcceptor);

/// Why a certificate and a key cannot be served. It shows nothing of either.
#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    /// The chain is at fault.
    #[error("must hold X.509 version 3 certificates in PEM form, the server's own first")]
    Certificate,
    /// The key is at fault.
    #[error("must hold an RSA, ECDSA or Ed25519 private key in PEM form, without a passphrase")]
    Key,
    /// Each is fine alone.
    #[error("is not the key of the first certificate")]
    Mismatch,
}

impl Tls {
    /// Reads both from PEM text, and checks that they belong together.
    pub fn from_pem(chain: &str, key: &str) -> Result<Self, TlsError> {
        let chain = CertificateDer::pem_slice_iter(chain.as_bytes())
            .collect::<Result<Vec<_>, _>>()
            .ok()
            .filter(|chain| !chain.is_empty())
            .ok_or(TlsError::Certificate)?;
        let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).map_err(|_| TlsError::Key)?;
        let config = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
            .map_err(|error| match error {
                rustls::Error::InconsistentKeys(_) => TlsError::Mismatch,
                rustls::Error::InvalidCertificate(_) => TlsError::Certificate,
                _ => TlsError::Key,
            })?;
        Ok(Self(Arc::new(config).into()))
    }

    pub(crate) async fn handshake(self, stream: TcpStream) -> io::Result<TlsStream<TcpStream>> {
        tokio::time::timeout(HANDSHAKE_TIMEOUT, self.0.accept(stream)).await?
    }
}
