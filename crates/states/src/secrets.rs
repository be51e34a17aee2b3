//! Keeping the `Config` of central stores secret: in the database, and in workers' messages.

use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use secrecy::{ExposeSecret, SecretSlice};
use serde_json::Value;

/// Format 1 is this byte, a random nonce, and JSON under AES-256-GCM.
const FORMAT: u8 = 1;
/// A key of a `Config` whose name holds one of these has a secret value.
const SECRET_KEYS: &[&str] = &["pass", "pwd", "psw", "secret", "token", "conn"];
const PASSWORD_KEYWORDS: &[&str] = &["password=", "pwd=", "psw="];
const MASK: &str = "***";

/// Encrypts and decrypts. A sealed `Config` opens only under the name and type that it was sealed for.
pub(crate) struct Cipher(RandomizedNonceKey);

impl Cipher {
    /// Needs a key of 32 bytes.
    pub(crate) fn new(key: &SecretSlice<u8>) -> Option<Self> {
        RandomizedNonceKey::new(&AES_256_GCM, key.expose_secret()).ok().map(Self)
    }

    pub(crate) fn seal(&self, name: &str, kind: &str, config: &Value) -> Option<Vec<u8>> {
        let mut bytes = config.to_string().into_bytes();
        let nonce = self.0.seal_in_place_append_tag(binding(name, kind), &mut bytes).ok()?;
        Some([&[FORMAT][..], nonce.as_ref(), &bytes].concat())
    }

    pub(crate) fn open(&self, name: &str, kind: &str, sealed: &[u8]) -> Option<Value> {
        let (nonce, bytes) = sealed.strip_prefix(&[FORMAT])?.split_first_chunk::<NONCE_LEN>()?;
        let mut bytes = bytes.to_vec();
        let text =
            self.0.open_in_place(Nonce::from(nonce), binding(name, kind), &mut bytes).ok()?;
        serde_json::from_slice(text).ok()
    }
}

fn binding(name: &str, kind: &str) -> Aad<String> {
    Aad::from(serde_json::json!([FORMAT, name, kind]).to_string())
}

/// A worker's message without what it quotes of the store's secrets. Other people's drivers do quote them.
pub(crate) fn masked(message: &str, config: &Value) -> String {
    let mut message = message.to_owned();
    for (key, value) in config.as_object().into_iter().flatten() {
        let key = key.to_lowercase();
        let text = value.as_str().filter(|_| SECRET_KEYS.iter().any(|word| key.contains(word)));
        for secret in [text, value.as_str().and_then(url_password)].into_iter().flatten() {
            if !secret.trim().is_empty() {
                message = message.replace(secret, MASK);
            }
        }
    }
    // Where a password ends depends on the driver's quoting, so all that follows goes.
    let lower = message.to_ascii_lowercase();
    let ends = PASSWORD_KEYWORDS.iter().filter_map(|word| Some(lower.find(word)? + word.len()));
    if let Some(end) = ends.min() {
        message.replace_range(end.., MASK);
    }
    message
}

fn url_password(text: &str) -> Option<&str> {
    let (login, _) = text.split_once("://")?.1.rsplit_once('@')?;
    Some(login.split_once(':')?.1)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn cipher(byte: u8) -> Cipher {
        Cipher::new(&vec![byte; 32].into()).unwrap()
    }

    #[test]
    fn a_config_opens_only_whole_and_where_it_was_sealed() {
        let config = json!({"password": "é\u{0}", "port": 5432});
        let seal = || cipher(1).seal("erp", "postgresql", &config).unwrap();
        let sealed = seal();
        assert_ne!(sealed, seal());
        assert_eq!(cipher(1).open("erp", "postgresql", &sealed), Some(config));
        assert_eq!(cipher(2).open("erp", "postgresql", &sealed), None);
        assert_eq!(cipher(1).open("crm", "postgresql", &sealed), None);
        assert_eq!(cipher(1).open("erp", "mysql", &sealed), None);
        for position in 0..sealed.len() {
            let mut damaged = sealed.clone();
            damaged[position] ^= 1;
            assert_eq!(cipher(1).open("erp", "postgresql", &damaged), None);
            assert_eq!(cipher(1).open("erp", "postgresql", &sealed[..position]), None);
        }
    }

    #[test]
    fn messages_lose_secrets_and_keep_the_rest() {
        let config = json!({"host": "db", "SecretKey": "k3y", "pwd": "", "url": "x://a:p@ss@db"});
        assert_eq!(masked("db refuses k3y and p@ss", &config), "db refuses *** and ***");
        assert_eq!(masked("no host 'é;Password='a;b''", &config), "no host 'é;Password=***");
    }
}
