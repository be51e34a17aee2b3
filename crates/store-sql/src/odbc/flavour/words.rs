//! What a statement is, going by its words.

use stores::lexicon::{Lexicon, Token};

/// The tokens of a statement in lower case, at any depth.
pub(in crate::odbc) struct Words(Vec<String>);

impl Words {
    pub(in crate::odbc) fn of(lexicon: Lexicon, mut sql: &str) -> Self {
        let mut words = Vec::new();
        while !sql.is_empty() {
            let (kind, length) = lexicon.token(sql, 0).unwrap_or((Token::Code, sql.len()));
            let (word, rest) = sql.split_at(length);
            words.extend((kind != Token::Blank && word != "(").then(|| word.to_ascii_lowercase()));
            sql = rest;
        }
        Self(words)
    }

    pub(super) fn first(&self) -> &str {
        self.0.first().map_or("", String::as_str)
    }

    pub(super) fn opening(&self) -> Vec<&str> {
        self.0.iter().take(4).map(String::as_str).collect()
    }

    pub(super) fn has(&self, word: &str) -> bool {
        self.0.iter().any(|own| own == word)
    }

    /// Whether it has the word bare or in quotes, or as code in a comment.
    pub(super) fn mentions(&self, word: &str) -> bool {
        let bare = |own: &str| own.trim_matches(['"', '`', '[', ']', '\'']) == word;
        self.0.iter().any(|own| bare(own) || (own.starts_with("/*") && own.contains(word)))
    }

    /// Whether a `DIV` has anything but a whole number after it.
    pub(super) fn may_divide_by_fraction(&self) -> bool {
        let is_whole = |at: usize| {
            self.0.get(at).is_some_and(|word| word.bytes().all(|byte| byte.is_ascii_digit()))
                && self.0.get(at + 1).is_none_or(|next| !next.starts_with(['.', '/', '*']))
        };
        self.0.iter().enumerate().any(|(at, word)| word == "div" && !is_whole(at + 1))
    }

    /// Whether it only gives rows, so that it can stand inside another query.
    pub(in crate::odbc) fn is_query(&self) -> bool {
        let changes = |pair: &[String]| {
            matches!(&*pair[1], "into" | "delete")
                || (pair[1] == "update" && !matches!(&*pair[0], "for" | "key"))
        };
        matches!(self.first(), "select" | "with" | "values" | "table")
            && !self.0.windows(2).any(changes)
    }

    pub(in crate::odbc) fn defines(&self) -> bool {
        match self.opening()[..] {
            ["create", "private", ..] | ["alter", "session", ..] => false,
            _ => ["create", "alter", "drop", "truncate", "rename", "comment", "grant", "revoke"]
                .contains(&self.first()),
        }
    }
}
