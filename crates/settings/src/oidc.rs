//! The OpenID Connect provider that a team logs in with.

use std::path::Path;

use secrecy::SecretString;
use url::{Host, Url};

use crate::layer::Layer;
use crate::login::PUBLIC_URL;
use crate::{Error, Pem};

const SECTION: &str = "login:oidc:";
pub(crate) const ISSUER: &str = "Login:Oidc:Issuer";
pub(crate) const CLIENT_ID: &str = "Login:Oidc:ClientId";
pub(crate) const CLIENT_SECRET: &str = "Login:Oidc:ClientSecret";
pub(crate) const SCOPES: &str = "Login:Oidc:Scopes";
pub(crate) const ROLES_CLAIM: &str = "Login:Oidc:RolesClaim";
pub(crate) const OPERATORS: &str = "Login:Oidc:Operators";
pub(crate) const VIEWERS: &str = "Login:Oidc:Viewers";
pub(crate) const ROOT_CERTIFICATE: &str = "Login:Oidc:RootCertificate";

/// A provider, the orchestrator's registration there, and who gets which role.
#[derive(Clone, Debug)]
pub struct OidcSettings {
    /// Where discovery starts.
    pub issuer: Url,
    /// The orchestrator's name at the provider.
    pub client_id: String,
    /// A public client has none.
    pub client_secret: Option<SecretString>,
    /// What to ask for, `openid` first.
    pub scopes: Vec<String>,
    /// The claim that holds an account's groups or roles.
    pub roles_claim: String,
    /// The values of that claim that may change things.
    pub operators: Vec<String>,
    /// The values of that claim that may look.
    pub viewers: Vec<String>,
    /// A private authority to trust.
    pub root_certificate: Option<Pem>,
}

impl OidcSettings {
    pub(crate) fn given(settings: &Layer, folder: &Path) -> Result<Option<Self>, Error> {
        let mut section = settings.iter().filter(|(key, _)| key.starts_with(SECTION));
        let Some((_, first)) = section.find(|(_, value)| !value.is_blank()) else {
            return Ok(None);
        };
        let missing = |key: &str| first.fault(format!("is set, but {key} is not"));
        let required = |key| settings.given(key).ok_or_else(|| missing(key));
        let issuer = required(ISSUER)?;
        let client_id = required(CLIENT_ID)?.text().trim().to_owned();
        required(PUBLIC_URL)?;
        let (operators, viewers) = (list(settings, OPERATORS), list(settings, VIEWERS));
        if operators.is_empty() && viewers.is_empty() {
            return Err(issuer.fault(format!("would let nobody in: set {OPERATORS} or {VIEWERS}")));
        }
        let mut scopes = list(settings, SCOPES).join(" ");
        if scopes.is_empty() {
            scopes = "profile email".to_owned();
        }
        let scopes = scopes.split_whitespace().filter(|scope| *scope != "openid");
        let address = issuer.text().trim().trim_end_matches("/.well-known/openid-configuration");
        Ok(Some(Self {
            issuer: Url::parse(address).ok().filter(Self::is_confidential).ok_or_else(|| {
                issuer.fault("must be an https address; http is taken on loopback only")
            })?,
            client_id,
            client_secret: settings.given(CLIENT_SECRET).map(|value| value.text().into()),
            scopes: ["openid"].into_iter().chain(scopes).map(str::to_owned).collect(),
            roles_claim: settings
                .given(ROLES_CLAIM)
                .map_or("groups", |value| value.text().trim())
                .to_owned(),
            operators,
            viewers,
            root_certificate: Pem::given(settings, ROOT_CERTIFICATE, folder),
        }))
    }

    /// Whether what is sent to an address is hidden from the network.
    pub fn is_confidential(url: &Url) -> bool {
        let is_loopback = match url.host() {
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        };
        url.scheme() == "https" || (url.scheme() == "http" && is_loopback)
    }
}

/// Text with commas between its items, or an array, whose items may hold commas.
fn list(settings: &Layer, key: &str) -> Vec<String> {
    let prefix = format!("{}:", key.to_lowercase());
    let array = settings.iter().filter(|(key, _)| key.starts_with(&prefix));
    let text = settings.given(key).into_iter().flat_map(|value| value.text().split(','));
    let items = text.chain(array.map(|(_, value)| value.text())).map(str::trim);
    items.filter(|item| !item.is_empty()).map(str::to_owned).collect()
}
