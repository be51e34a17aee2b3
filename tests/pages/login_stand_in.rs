//! An OpenID provider that says what a test tells it to.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::{Arc, Mutex, MutexGuard};

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use crate::http::server::Server;
use crate::support::{Value, json};

pub(super) const DISCOVERY: &str = "/.well-known/openid-configuration";

pub(super) struct StandIn {
    pub(super) server: Server,
    replies: Arc<Mutex<BTreeMap<&'static str, Value>>>,
}

impl StandIn {
    /// A path without a reply answers 400.
    pub(super) fn start(key: &Key) -> Self {
        let replies = Arc::new(Mutex::new(BTreeMap::<&str, Value>::new()));
        let shared = replies.clone();
        let server = Server::start(move |seen, connection| {
            let reply = shared.lock().unwrap().get(seen.line.split_once(' ').unwrap().1).cloned();
            let status = if reply.is_some() { 200 } else { 400 };
            let body = reply.unwrap_or(json!({"error": "invalid_grant"}));
            let _ = write!(connection, "HTTP/1.1 {status} X\r\nconnection: close\r\n\r\n{body}");
        });
        let url = &server.url;
        let discovery = json!({
            "issuer": url,
            "authorization_endpoint": format!("{url}/authorize?tenant=1"),
            "token_endpoint": format!("{url}/token"),
            "userinfo_endpoint": format!("{url}/userinfo"),
            "jwks_uri": format!("{url}/keys"),
        });
        let stand_in = Self { server, replies };
        stand_in.replies().insert(DISCOVERY, discovery);
        stand_in.publish(key);
        stand_in
    }

    pub(super) fn replies(&self) -> MutexGuard<'_, BTreeMap<&'static str, Value>> {
        self.replies.lock().unwrap()
    }

    pub(super) fn publish(&self, key: &Key) {
        let (x, y) = key.pair.public_key().as_ref()[1..].split_at(32);
        let jwk =
            json!({"kty": "EC", "crv": "P-256", "kid": key.id, "x": encode(x), "y": encode(y)});
        self.replies().insert("/keys", json!({"keys": [{"kty": "unheard-of"}, jwk]}));
    }
}

pub(super) struct Key {
    id: &'static str,
    pair: EcdsaKeyPair,
}

impl Key {
    pub(super) fn generate(id: &'static str) -> Self {
        Self { id, pair: EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).unwrap() }
    }

    pub(super) fn sign(&self, claims: &Value) -> String {
        self.sign_as("ES256", claims)
    }

    /// With a header that names any algorithm.
    pub(super) fn sign_as(&self, algorithm: &str, claims: &Value) -> String {
        let header = json!({"alg": algorithm, "kid": self.id});
        let message = format!("{}.{}", encode(header.to_string()), encode(claims.to_string()));
        let signature = self.pair.sign(&SystemRandom::new(), message.as_bytes()).unwrap();
        format!("{message}.{}", encode(signature))
    }
}

pub(super) fn encode(bytes: impl AsRef<[u8]>) -> String {
    URL_SAFE_NO_PAD.encode(bytes)
}
