//! TLS with certificate checks of our own, and those that a database store's mode asks for.

use std::fmt::Debug;
use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{
    WantsClientCert, verify_server_cert_signed_by_trust_anchor, verify_server_name,
};
use rustls::crypto::{
    CryptoProvider, WebPkiSupportedAlgorithms, aws_lc_rs, verify_tls13_signature_with_raw_key,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{
    CertificateDer, PrivateKeyDer, ServerName, SubjectPublicKeyInfoDer, UnixTime,
};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{
    CertificateError, ClientConfig, ConfigBuilder, DigitallySignedStruct, RootCertStore,
    SignatureScheme, SupportedProtocolVersion,
};
use x509_cert::der::{Decode, Encode};
use x509_cert::{Certificate, TbsCertificate, Version};

/// Decides whether a certificate is accepted as the server's.
pub trait CertificateCheck: Debug + Send + Sync {
    /// An error ends the handshake.
    fn check(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        now: UnixTime,
        algorithms: &WebPkiSupportedAlgorithms,
    ) -> Result<(), rustls::Error>;
}

/// The start of a configuration whose server must hold the key of a certificate that passes the check.
pub fn checked_by(
    check: Arc<dyn CertificateCheck>,
    versions: &[&'static SupportedProtocolVersion],
) -> Result<ConfigBuilder<ClientConfig, WantsClientCert>, rustls::Error> {
    let provider = Arc::new(aws_lc_rs::default_provider());
    let verifier = Verifier { check, algorithms: provider.signature_verification_algorithms };
    Ok(ClientConfig::builder_with_provider(provider)
        .with_protocol_versions(versions)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier)))
}

/// A configuration that verifies nothing unless certificates are `trusted`. The `identity` is the files of the
/// client's certificate and its key. Make one for each connection, so that renewed files are used without a restart.
pub fn client_config(
    trusted: Option<Vec<CertificateDer<'static>>>,
    checks_name: bool,
    identity: Option<(&Path, &Path)>,
) -> io::Result<ClientConfig> {
    let check = Arc::new(ModeCheck { trusted, checks_name });
    let builder = checked_by(check, rustls::DEFAULT_VERSIONS).map_err(io::Error::other)?;
    let Some((certificate, key)) = identity else {
        return Ok(builder.with_no_client_auth());
    };
    let identity =
        SingleCertAndKey::from(read_identity(certificate, key, builder.crypto_provider())?);
    Ok(builder.with_client_cert_resolver(Arc::new(identity)))
}

fn read_identity(
    certificate: &Path,
    key_file: &Path,
    provider: &CryptoProvider,
) -> io::Result<CertifiedKey> {
    let chain = read_certificates(certificate)?;
    let key = match read(key_file)? {
        der if is_der(&der) => {
            PrivateKeyDer::try_from(der).map_err(|why| unreadable(key_file, why))
        }
        pem => PrivateKeyDer::from_pem_slice(&pem).map_err(|error| unreadable(key_file, error)),
    }?;
    let key =
        provider.key_provider.load_private_key(key).map_err(|error| unreadable(key_file, error))?;
    let public = public_key(&chain[0]).map_err(|error| unreadable(certificate, error))?;
    if key.public_key().is_some_and(|own| own != public) {
        return Err(unreadable(
            key_file,
            format!("it is not the key of {}", certificate.display()),
        ));
    }
    Ok(CertifiedKey::new(chain, key))
}

/// rustls reads only X.509 version 3, and the commands in PostgreSQL's manual can make version 1.
fn parse(certificate: &CertificateDer<'_>) -> Result<TbsCertificate, CertificateError> {
    let parsed = Certificate::from_der(certificate).map_err(|_| CertificateError::BadEncoding)?;
    Ok(parsed.tbs_certificate)
}

fn public_key(
    certificate: &CertificateDer<'_>,
) -> Result<SubjectPublicKeyInfoDer<'static>, rustls::Error> {
    if let Ok(parsed) = ParsedCertificate::try_from(certificate) {
        return Ok(parsed.subject_public_key_info());
    }
    let key = parse(certificate)?.subject_public_key_info.to_der();
    Ok(key.map_err(|_| CertificateError::BadEncoding)?.into())
}

/// The certificates in a file, of which there is at least one.
pub fn read_certificates(file: &Path) -> io::Result<Vec<CertificateDer<'static>>> {
    let bytes = read(file)?;
    if is_der(&bytes) {
        return Ok(vec![bytes.into()]);
    }
    match CertificateDer::pem_slice_iter(&bytes).collect::<Result<Vec<_>, _>>() {
        Ok(certificates) if certificates.is_empty() => {
            Err(unreadable(file, "it holds no PEM certificate"))
        }
        read => read.map_err(|error| unreadable(file, error)),
    }
}

fn read(file: &Path) -> io::Result<Vec<u8>> {
    fs::read(file)
        .map_err(|error| io::Error::other(format!("cannot read {}: {error}", file.display())))
}

/// Whether it starts as a long ASN.1 sequence, which no text does.
fn is_der(bytes: &[u8]) -> bool {
    matches!(bytes, [0x30, 0x81..=0x83, ..])
}

fn unreadable(file: &Path, error: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("cannot use {}: {error}", file.display()))
}

/// rustls's own checks, each switched on by the mode that asks for it.
#[derive(Debug)]
struct ModeCheck {
    trusted: Option<Vec<CertificateDer<'static>>>,
    checks_name: bool,
}

impl CertificateCheck for ModeCheck {
    fn check(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        now: UnixTime,
        algorithms: &WebPkiSupportedAlgorithms,
    ) -> Result<(), rustls::Error> {
        let Some(trusted) = &self.trusted else { return Ok(()) };
        let verifiable = || match parse(certificate) {
            Ok(parsed) if parsed.version == Version::V1 => Err(rustls::Error::General(
                "the server's certificate is of X.509 version 1, which cannot be verified; \
                 issue one with a subjectAltName"
                    .to_owned(),
            )),
            _ => ParsedCertificate::try_from(certificate),
        };
        if trusted.contains(certificate) {
            // It needs no chain, and rustls would refuse a self-signed one that is marked as an authority.
            let validity = parse(certificate)?.validity;
            if now.as_secs() < validity.not_before.to_unix_duration().as_secs() {
                return Err(CertificateError::NotValidYet.into());
            }
            if now.as_secs() > validity.not_after.to_unix_duration().as_secs() {
                return Err(CertificateError::Expired.into());
            }
        } else {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(trusted.iter().cloned());
            verify_server_cert_signed_by_trust_anchor(
                &verifiable()?,
                &roots,
                intermediates,
                now,
                algorithms.all,
            )?;
        }
        if self.checks_name {
            verify_server_name(&verifiable()?, name)?;
        }
        Ok(())
    }
}

#[derive(Debug)]
struct Verifier {
    check: Arc<dyn CertificateCheck>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        self.check.check(certificate, intermediates, name, now, &self.algorithms)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let key = public_key(certificate)?;
        let key = webpki::RawPublicKeyEntity::try_from(&key)
            .map_err(|_| CertificateError::BadEncoding)?;
        // In TLS 1.2 one scheme stands for several curves.
        let schemes =
            self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signature.scheme);
        schemes
            .flat_map(|(_, algorithms)| *algorithms)
            .any(|algorithm| {
                key.verify_signature(*algorithm, message, signature.signature()).is_ok()
            })
            .then(HandshakeSignatureValid::assertion)
            .ok_or(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature_with_raw_key(
            message,
            &public_key(certificate)?,
            signature,
            &self.algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
