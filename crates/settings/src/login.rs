//! Who may see the orchestrator's pages and metrics.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rand::distr::{Alphanumeric, SampleString};
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::layer::Layer;
use crate::oidc::OidcSettings;
use crate::{Error, Value, private_file};

const FORMAT_VERSION: u32 = 1;
const SECRET_LENGTHS: std::ops::RangeInclusive<usize> = 12..=1000;

pub(crate) const PUBLIC_URL: &str = "Http:PublicUrl";
pub(crate) const PASSWORD: &str = "Login:Password";
pub(crate) const SESSION_HOURS: &str = "Login:SessionHours";
pub(crate) const METRICS_TOKEN: &str = "Metrics:Token";
pub(crate) const METRICS_PUBLIC: &str = "Metrics:Public";

/// The ways into the pages. With neither a password nor a provider, nobody gets in.
#[derive(Clone, Debug)]
pub struct LoginSettings {
    /// The address that browsers use, which has no path.
    pub public_url: Option<Url>,
    /// The operator's password.
    pub password: Option<SecretString>,
    /// The provider of a team's accounts.
    pub oidc: Option<OidcSettings>,
    /// For how long a login holds.
    pub session_length: Duration,
}

#[derive(Deserialize, Serialize)]
struct PasswordFile {
    version: u32,
    password: String,
}

impl LoginSettings {
    pub(crate) fn read(settings: &Layer, folder: &Path) -> Result<Self, Error> {
        let hours = settings.parse_or(SESSION_HOURS, 12, |value| value.number(1..=720))?;
        Ok(Self {
            public_url: settings.given(PUBLIC_URL).map(public_url).transpose()?,
            password: settings.given(PASSWORD).map(secret).transpose()?,
            oidc: OidcSettings::given(settings, folder)?,
            session_length: Duration::from_hours(hours),
        })
    }

    /// The file of the generated password.
    pub fn password_file(data_folder: &Path) -> PathBuf {
        data_folder.join("login.json")
    }

    /// The generated password, made on first use.
    pub fn read_or_create_password(data_folder: &Path) -> Result<SecretString, Error> {
        let path = Self::password_file(data_folder);
        let password = Alphanumeric.sample_string(&mut rand::rng(), 24);
        let content = PasswordFile { version: FORMAT_VERSION, password };
        // The parser's own message is left out because it may quote the password.
        let file = serde_json::from_slice(&private_file::read_or_create(&path, &content)?)
            .ok()
            .filter(|file: &PasswordFile| file.version == FORMAT_VERSION)
            .ok_or_else(|| {
                let cause = format!(
                    "is not a password file of version {FORMAT_VERSION}; delete it to have a new \
                     password made"
                );
                Error::new(path.display(), cause)
            })?;
        secret(&Value::new(file.password, format!("{}, password", path.display())))
    }
}

/// Who may read `/metrics`.
#[derive(Clone, Debug)]
pub enum MetricsAccess {
    /// Nobody.
    Closed,
    /// Whoever sends this bearer token.
    Token(SecretString),
    /// Whoever reaches the port.
    Public,
}

impl MetricsAccess {
    pub(crate) fn read(settings: &Layer) -> Result<Self, Error> {
        let is_public = settings.parse_or(METRICS_PUBLIC, false, Value::boolean)?;
        match (settings.given(METRICS_TOKEN), is_public) {
            (Some(token), true) => Err(token.fault(format!("cannot go with {METRICS_PUBLIC}"))),
            (Some(token), false) => Ok(Self::Token(secret(token)?)),
            (None, true) => Ok(Self::Public),
            (None, false) => Ok(Self::Closed),
        }
    }
}

/// White space around it is dropped, as it is from what is typed.
fn secret(value: &Value) -> Result<SecretString, Error> {
    let text = value.text().trim();
    if !SECRET_LENGTHS.contains(&text.chars().count()) {
        let (least, most) = SECRET_LENGTHS.into_inner();
        return Err(value.fault(format!("must have from {least} to {most} characters")));
    }
    Ok(text.into())
}

fn public_url(value: &Value) -> Result<Url, Error> {
    let is_origin = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && url.as_str() == format!("{}/", url.origin().ascii_serialization())
    };
    Url::parse(value.text().trim()).ok().filter(is_origin).ok_or_else(|| {
        value.fault("must be an address without a path, such as https://transload.example.com")
    })
}
