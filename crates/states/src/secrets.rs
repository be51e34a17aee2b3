//! Keeping the `Config` of central stores secret: in the database, and in workers' messages.

use std::cmp::Reverse;

use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use secrecy::{ExposeSecret, SecretSlice};
use serde_json::Value;

use crate::store_config;

/// Format 1 is this byte, a random nonce, and JSON under AES-256-GCM.
const FORMAT: u8 = 1;
/// A key of a `Config` whose name holds one of these has a secret value.
const SECRET_KEYS: &[&str] = &["pass", "pwd", "psw", "secret", "token", "conn"];
const PASSWORD_KEYWORDS: &[&str] = &["password=", "pwd=", "psw="];
/// A shorter value that is only perhaps a secret would be masked within ordinary words.
const SHORTEST_PART: usize = 4;
pub(crate) const MASK: &str = "***";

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
    let mut secrets = Vec::new();
    add_secrets("", config, &mut secrets);
    secrets.extend(message.split_whitespace().filter_map(url_password).map(str::to_owned));
    secrets.retain(|secret| !secret.trim().is_empty());
    // One may be a part of another.
    secrets.sort_by_key(|secret| Reverse(secret.len()));
    let mut message =
        secrets.iter().fold(message.to_owned(), |text, secret| text.replace(secret, MASK));
    // Where a password ends depends on the driver's quoting, so all that follows goes.
    let lower = message.to_ascii_lowercase();
    let ends = PASSWORD_KEYWORDS.iter().filter_map(|word| Some(lower.find(word)? + word.len()));
    if let Some(end) = ends.min() {
        message.replace_range(end.., MASK);
    }
    message
}

fn add_secrets(key: &str, value: &Value, secrets: &mut Vec<String>) {
    let text = match value {
        Value::Object(members) => {
            return members.iter().for_each(|(key, value)| add_secrets(key, value, secrets));
        }
        Value::Array(elements) => {
            return elements.iter().for_each(|value| add_secrets(key, value, secrets));
        }
        Value::Null | Value::Bool(_) => return,
        Value::Number(number) => number.to_string(),
        Value::String(text) => text.clone(),
    };
    let parts = store_config::pairs(&text).into_iter().filter(|(key, _)| is_secret_key(key));
    secrets.extend(parts.map(|(_, text)| text).filter(|text| text.len() >= SHORTEST_PART));
    secrets.extend(url_password(&text).map(str::to_owned));
    let may_be_one = text.len() >= SHORTEST_PART && store_config::shown(key, value).is_none();
    if may_be_one || (value.is_string() && is_secret_key(key) && !store_config::is_public(key)) {
        secrets.push(text);
    }
}

pub(crate) fn is_secret_key(key: &str) -> bool {
    SECRET_KEYS.iter().any(|word| key.to_lowercase().contains(word))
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
        let config =
            json!({"conninfo": "Host=db;Pwd='a;b c'", "Timeout": 1000, "own": [{"pin": 1234}]});
        assert_eq!(masked("db: a;b c, 1000, 1234", &config), "db: ***, 1000, ***");
    }
}
