//! The settings of an `ftp` store.

use std::net::Ipv6Addr;
use std::sync::Arc;
use std::time::Duration;

use rustls::SupportedProtocolVersion;
use rustls::version::{TLS12, TLS13};
use secrecy::SecretString;
use settings::{Error, KnownHost, StoreSettings, Value};
use url::Url;

use crate::failure::Place;
use crate::trust::Trust;

const PORT: u16 = 21;
const IMPLICIT_PORT: u16 = 990;
const TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Encryption {
    None,
    /// Explicit, unless the server has no TLS and never had.
    Auto,
    Explicit,
    Implicit,
}

pub(super) struct Options {
    pub(super) place: Place,
    pub(super) host: String,
    pub(super) port: u16,
    pub(super) user: String,
    pub(super) password: SecretString,
    /// Absolute, or from the folder of the login.
    pub(super) base_path: String,
    pub(super) encryption: Encryption,
    pub(super) versions: Vec<&'static SupportedProtocolVersion>,
    pub(super) trust: Arc<Trust>,
    /// Has an entry once the server has shown TLS under `Auto`.
    pub(super) known: KnownHost,
    pub(super) timeout: Duration,
}

impl Options {
    pub(super) fn read(settings: &StoreSettings) -> Result<Self, Error> {
        let given = |keys| settings.config.get(keys).filter(|value| !value.is_blank());
        let address = given(&["HostName", "Host"])
            .ok_or_else(|| settings.fault("needs Config.HostName, the FTP server"))?;
        let Address { host, port, says_tls } = Address::read(address)?;
        let port = given(&["Port"]).map(|port| port.number(1..=u16::MAX)).transpose()?.or(port);
        let trust = Trust::read(settings, &host)?;
        let needs_tls = says_tls || trust.is_given();
        let encryption = match given(&["Encryption"]).map_or(Ok(Encryption::Auto), encryption)? {
            Encryption::Auto if port == Some(IMPLICIT_PORT) => Encryption::Implicit,
            Encryption::Auto if needs_tls => Encryption::Explicit,
            Encryption::None if needs_tls => {
                return Err(settings.fault("has Encryption None, but ftps:// or a certificate"));
            }
            chosen => chosen,
        };
        let usual_port = if encryption == Encryption::Implicit { IMPLICIT_PORT } else { PORT };
        let port = port.unwrap_or(usual_port);
        Ok(Self {
            place: Place::new(&settings.name, format!("{host} port {port}")),
            known: KnownHost::new(&settings.data_folder, &host, port),
            host,
            port,
            user: given(&["Username", "User"]).map_or(Ok("anonymous"), one_line)?.to_owned(),
            password: settings.config.get(&["Password"]).map_or(Ok(""), one_line)?.into(),
            base_path: given(&["BasePath", "Prefix"]).map_or(Ok(""), one_line)?.to_owned(),
            encryption,
            versions: given(&["SslProtocols"]).map_or(Ok(vec![&TLS13, &TLS12]), versions)?,
            trust: Arc::new(trust),
            timeout: given(&["Timeout"]).map_or(Ok(TIMEOUT), |value| value.seconds(0.1))?,
        })
    }
}

struct Address {
    host: String,
    port: Option<u16>,
    says_tls: bool,
}

impl Address {
    fn read(value: &Value) -> Result<Self, Error> {
        let text = value.text().trim().to_lowercase();
        let (scheme, rest) = text.split_once("://").unwrap_or(("ftp", &text));
        let says_tls = matches!(scheme, "ftps" | "ftpes");
        if rest.parse::<Ipv6Addr>().is_ok() {
            return Ok(Self { host: rest.to_owned(), port: None, says_tls });
        }
        // Under its own scheme, the port 21 would be dropped as the default.
        let url = Url::parse(&format!("any://{rest}")).ok().filter(|url| {
            (says_tls || scheme == "ftp") && !rest.contains('@') && url.path().len() <= 1
        });
        let address = url.and_then(|url| {
            let host = url.host_str()?.trim_matches(['[', ']']).to_owned();
            Some(Self { host, port: url.port(), says_tls })
        });
        address.ok_or_else(|| {
            value.fault(
                "must be the name or address of an FTP server, with or without a port; \
                 Username, Password and BasePath hold the rest",
            )
        })
    }
}

/// These values become part of commands, which end at a line break.
fn one_line(value: &Value) -> Result<&str, Error> {
    if value.text().contains(['\r', '\n', '\0']) {
        return Err(value.fault("must be one line"));
    }
    Ok(value.text())
}

/// The names and numbers of .NET's `FtpEncryptionMode`.
fn encryption(value: &Value) -> Result<Encryption, Error> {
    match value.text().trim().to_lowercase().as_str() {
        "none" | "0" => Ok(Encryption::None),
        "implicit" | "1" => Ok(Encryption::Implicit),
        "explicit" | "2" => Ok(Encryption::Explicit),
        "auto" | "3" => Ok(Encryption::Auto),
        _ => Err(value.fault("must be Auto, Explicit, Implicit or None")),
    }
}

/// .NET's `SslProtocols` flags. Older versions are never spoken: alone, they leave the choice open.
fn versions(value: &Value) -> Result<Vec<&'static SupportedProtocolVersion>, Error> {
    const FLAG_12: u32 = 3072;
    const FLAG_13: u32 = 12288;
    let mut flags = 0;
    for name in value.text().to_lowercase().split([',', '|']) {
        flags |= match name.trim() {
            "tls12" => FLAG_12,
            "tls13" => FLAG_13,
            "none" | "default" | "ssl2" | "ssl3" | "tls" | "tls11" => 0,
            number => number.parse().map_err(|_| value.fault("must be Tls12, Tls13 or both"))?,
        };
    }
    Ok(match flags & (FLAG_12 | FLAG_13) {
        FLAG_12 => vec![&TLS12],
        FLAG_13 => vec![&TLS13],
        _ => vec![&TLS13, &TLS12],
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(host: &str, more: &[(&str, &str)]) -> Result<Options, Error> {
        Options::read(&StoreSettings::new("s", "ftp", [&[("HostName", host)], more].concat()))
    }

    #[test]
    fn the_address_and_the_keys_choose_port_and_encryption() {
        let pin = "ab".repeat(32);
        for (host, more, expected) in [
            ("h", &[][..], ("h", 21, Encryption::Auto)),
            (" FTP://H:2121/ ", &[], ("h", 2121, Encryption::Auto)),
            ("::1", &[("Encryption", "none")], ("::1", 21, Encryption::None)),
            ("[::1]:990", &[], ("::1", 990, Encryption::Implicit)),
            ("ftps://h", &[], ("h", 21, Encryption::Explicit)),
            ("h", &[("CertificateFingerprint", &pin)], ("h", 21, Encryption::Explicit)),
            ("h", &[("Encryption", "Implicit")], ("h", 990, Encryption::Implicit)),
            ("h:21", &[("Encryption", "1")], ("h", 21, Encryption::Implicit)),
            ("h:1", &[("Port", "2"), ("Encryption", "Explicit")], ("h", 2, Encryption::Explicit)),
        ] {
            let options = read(host, more).unwrap();
            assert_eq!((options.host.as_str(), options.port, options.encryption), expected);
        }
    }

    #[test]
    fn protocols_are_read_as_dotnet_writes_them() {
        for (text, count) in [("Tls12", 1), ("3072", 1), ("Tls12, Tls13", 2), ("Tls|Tls11", 2)] {
            assert_eq!(read("h", &[("SslProtocols", text)]).unwrap().versions.len(), count);
        }
    }

    #[test]
    fn bad_settings_are_refused_without_their_text() {
        for (host, key, reason) in [
            ("ftp://ann:hunter2@h", ("Port", "21"), "name or address"),
            ("sftp://h", ("Port", "21"), "name or address"),
            ("h/hunter2", ("Port", "21"), "BasePath"),
            ("h", ("Password", "hunter2\r\nDELE a"), "one line"),
            ("h", ("Encryption", "hunter2"), "Explicit"),
            ("ftps://h", ("Encryption", "None"), "Encryption None"),
            ("h", ("CertificateFingerprint", "abcd"), "SHA-256"),
            ("h", ("RootCertificate", "-----BEGIN hunter2"), "PEM"),
        ] {
            let fault = read(host, &[key]).err().unwrap().to_string();
            assert!(fault.contains(reason) && !fault.contains("hunter2"), "{fault}");
        }
    }
}
