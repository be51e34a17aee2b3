//! Which certificates a store accepts from its server.

use std::sync::{Arc, LazyLock};

use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::WebPkiSupportedAlgorithms;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, RootCertStore, SupportedProtocolVersion};
use settings::{Pem, StoreSettings, Value};
use sha2::{Digest, Sha256};
use stores::tls::{CertificateCheck, checked_by};

type Fingerprint = [u8; 32];

static SYSTEM_ROOTS: LazyLock<RootCertStore> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    roots
});

/// A store's `RootCertificate` and `CertificateFingerprint`. For its own host they replace the system's authorities.
#[derive(Debug)]
pub(crate) struct Trust {
    host: ServerName<'static>,
    roots: RootCertStore,
    pinned: Vec<Fingerprint>,
}

impl Trust {
    pub(crate) fn read(settings: &StoreSettings, host: &str) -> Result<Self, settings::Error> {
        let given = |keys| settings.config.get(keys).filter(|value| !value.is_blank());
        let mut trust = Self {
            host: ServerName::try_from(host.trim_matches(['[', ']']).to_owned())
                .map_err(|_| settings.fault("its host is neither a name nor an IP address"))?,
            roots: RootCertStore::empty(),
            pinned: given(&["CertificateFingerprint"]).map_or(Ok(Vec::new()), fingerprints)?,
        };
        if let Some(value) = given(&["RootCertificate", "CaCertificate"]) {
            let pem = Pem::new(value);
            if !pem.is_text() {
                settings.confine("RootCertificate", value)?;
            }
            let text = pem.read()?;
            let certificates: Vec<_> = CertificateDer::pem_slice_iter(text.as_bytes())
                .collect::<Result<_, _>>()
                .ok()
                .filter(|all: &Vec<_>| !all.is_empty())
                .ok_or_else(|| pem.fault("must hold certificates in PEM form"))?;
            // It may be the server's own, self-signed, which rustls refuses as a chain.
            trust.pinned.extend(certificates.iter().map(fingerprint));
            trust.roots.add_parsable_certificates(certificates);
        }
        Ok(trust)
    }

    /// The store's own host.
    pub(crate) fn host(&self) -> &ServerName<'static> {
        &self.host
    }

    /// Whether the settings name a certificate.
    pub(crate) fn is_given(&self) -> bool {
        !self.pinned.is_empty()
    }

    /// A configuration that accepts these certificates.
    pub(crate) fn client_config(
        self: &Arc<Self>,
        versions: &[&'static SupportedProtocolVersion],
    ) -> Result<ClientConfig, rustls::Error> {
        Ok(checked_by(self.clone(), versions)?.with_no_client_auth())
    }
}

fn fingerprint(certificate: &CertificateDer<'_>) -> Fingerprint {
    Sha256::digest(certificate).into()
}

fn fingerprints(value: &Value) -> Result<Vec<Fingerprint>, settings::Error> {
    let read = |text: &str| hex::decode(text.replace([':', ' '], "")).ok()?.try_into().ok();
    value.text().trim().split(',').map(read).collect::<Option<_>>().ok_or_else(|| {
        value.fault("must be the 64 hexadecimal digits of a certificate's SHA-256 fingerprint")
    })
}

impl CertificateCheck for Trust {
    fn check(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        now: UnixTime,
        algorithms: &WebPkiSupportedAlgorithms,
    ) -> Result<(), rustls::Error> {
        let (shown, is_own_host) = (fingerprint(certificate), *name == self.host);
        if is_own_host && self.pinned.contains(&shown) {
            return Ok(());
        }
        let parsed = ParsedCertificate::try_from(certificate)?;
        let signed_by = |roots| {
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                roots,
                intermediates,
                now,
                algorithms.all,
            )
        };
        let signed = match signed_by(&self.roots) {
            Err(_) if !(is_own_host && self.is_given()) => signed_by(&SYSTEM_ROOTS),
            signed => signed,
        };
        signed.and_then(|()| verify_server_name(&parsed, name)).map_err(|why| {
            rustls::Error::General(format!(
                "the server's certificate is not trusted ({why}). Give its authority as \
                 RootCertificate or, if the server's owner confirms it, give \
                 CertificateFingerprint {}",
                hex::encode(shown)
            ))
        })
    }
}
