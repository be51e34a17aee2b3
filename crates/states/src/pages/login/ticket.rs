//! The random value of a cookie, and what is derived from it.

use aws_lc_rs::hmac;
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use subtle::ConstantTimeEq;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Ticket([u8; 32]);

impl Ticket {
    pub(super) fn draw() -> Self {
        Self(rand::random())
    }

    pub(super) fn parse(text: &str) -> Option<Self> {
        URL_SAFE_NO_PAD.decode(text).ok()?.try_into().ok().map(Self)
    }

    pub(super) fn text(&self) -> String {
        URL_SAFE_NO_PAD.encode(self.0)
    }

    /// Text that tells nothing of the ticket, or of what it gives for another purpose.
    pub(super) fn derive(&self, purpose: impl AsRef<[u8]>) -> String {
        let key = hmac::Key::new(hmac::HMAC_SHA256, &self.0);
        URL_SAFE_NO_PAD.encode(hmac::sign(&key, purpose.as_ref()))
    }

    pub(super) fn derives(&self, purpose: impl AsRef<[u8]>, text: &str) -> bool {
        self.derive(purpose).as_bytes().ct_eq(text.as_bytes()).into()
    }
}
