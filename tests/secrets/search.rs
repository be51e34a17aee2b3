//! Looking for secrets in text, however they are spelled.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use percent_encoding::percent_decode_str;

use crate::support::Outcome;

/// Either half may leak alone, where a parser cuts it at a sign.
pub(super) const PASSWORD: &str = "Qz7kWx9vLb3n /@:+%& Jy4pHt2mRc8d";
pub(super) const WRONG: &str = "Vn5gTs1wKe6y /@:+%& Fu0qZa3xMh7j";

/// Gathers leaks and other faults, so that one run shows them all.
#[derive(Default)]
pub(super) struct Search {
    /// In lower case.
    spellings: Vec<String>,
    faults: Vec<String>,
}

impl Search {
    pub(super) fn new() -> Self {
        let mut search = Self::default();
        [PASSWORD, WRONG].into_iter().for_each(|secret| search.add(secret));
        search
    }

    /// Adds each word of 12 characters or more.
    pub(super) fn add(&mut self, secret: &str) {
        let words = Vec::from_iter(secret.split_whitespace().filter(|word| word.len() >= 12));
        assert!(!words.is_empty(), "{secret} is too short to be told from chance");
        for word in words {
            let bytes = word.as_bytes();
            let listed = format!("{bytes:?}").replace(['[', ']'], "");
            let mut all = vec![word.to_owned(), hex::encode(bytes), listed];
            // Base64 depends on where the word starts within a group of three bytes.
            for start in 0..3 {
                let groups = &bytes[start..][..(bytes.len() - start) / 3 * 3];
                all.extend([STANDARD_NO_PAD.encode(groups), URL_SAFE_NO_PAD.encode(groups)]);
            }
            self.spellings.extend(all.iter().map(|spelling| spelling.to_lowercase()));
        }
        self.spellings.dedup();
    }

    pub(super) fn look(&mut self, place: &str, text: &str) {
        let text = percent_decode_str(text).decode_utf8_lossy().to_ascii_lowercase();
        for spelling in &self.spellings {
            if let Some(at) = text.find(spelling) {
                let around = text.floor_char_boundary(at.saturating_sub(200))..at + spelling.len();
                self.faults.push(format!("a leak in {place}: {}", &text[around]));
            }
        }
    }

    /// Looks at both streams of a command that must have ended with this status.
    pub(super) fn look_at(&mut self, place: &str, outcome: &Outcome, status: i32) {
        let end = outcome.stderr.lines().last().unwrap_or_default();
        self.expect(outcome.status == Some(status), || {
            format!("{place} ended with {:?}: {end}", outcome.status)
        });
        self.look(place, &outcome.stdout);
        self.look(place, &outcome.stderr);
    }

    /// A case that takes another course than was meant proves nothing.
    pub(super) fn expect(&mut self, holds: bool, fault: impl FnOnce() -> String) {
        self.faults.extend((!holds).then(fault));
    }

    pub(super) fn assert_clean(&self) {
        assert!(self.faults.is_empty(), "{}", self.faults.join("\n\n"));
    }
}

#[test]
fn the_search_finds_every_spelling() {
    let escaped = String::from_iter(PASSWORD.bytes().map(|byte| format!("%{byte:02X}")));
    let mut texts = vec![escaped, hex::encode(PASSWORD), format!("{:?}", PASSWORD.as_bytes())];
    texts
        .extend(["a:", "an:", "ann:"].map(|user| STANDARD_NO_PAD.encode(format!("{user}{WRONG}"))));
    texts.push(PASSWORD[20..].to_uppercase());
    for text in texts {
        let mut search = Search::new();
        search.look("", &text);
        assert!(!search.faults.is_empty(), "{text}");
    }
}
