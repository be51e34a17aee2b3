//! The names that a query may read, by itself or through views.

use std::collections::BTreeSet;

use stores::lexicon::{Lexicon, Token};
use stores::{Param, Result};

use crate::engine::Connection;

/// Oracle takes no longer list.
const MAX_LIST: usize = 1000;

/// It goes by words, so it also holds names that are not those of tables.
#[derive(Default)]
pub(crate) struct Mentions {
    literals: BTreeSet<String>,
    /// What the catalog says of the views among them.
    pub(crate) views: BTreeSet<String>,
}

impl Mentions {
    pub(crate) async fn of(connection: &mut dyn Connection, sql: &str) -> Result<Self> {
        Self::picked(connection, sql, |words| words).await
    }

    /// Goes by the words that `pick` keeps of the query's, and of each view's.
    pub(crate) async fn picked(
        connection: &mut dyn Connection,
        sql: &str,
        pick: fn(Vec<&str>) -> Vec<&str>,
    ) -> Result<Self> {
        let (syntax, mut found) = (connection.syntax(), Self::default());
        let mut unread = vec![sql.to_owned()];
        loop {
            let before = found.literals.len();
            for name in unread.iter().flat_map(|sql| names(pick(words(syntax.lexicon(), sql)))) {
                // A name that cannot be written is that of no view.
                found.literals.extend(syntax.parameter(&Param::Text(name)).ok());
            }
            let query = syntax.views(&|column| found.among(column));
            let Some(query) = query.filter(|_| found.literals.len() > before) else {
                return Ok(found);
            };
            let rows = crate::texts(connection, &query).await;
            let rows = rows.map_err(|error| error.at("looking for views in the source"))?;
            unread = rows.iter().filter_map(|row| row.last().cloned().flatten()).collect();
            let view = |row: Vec<Option<String>>| row.into_iter().flatten().collect::<String>();
            found.views.extend(rows.into_iter().map(view));
        }
    }

    /// A condition that holds when a column has one of the names.
    pub(crate) fn among(&self, column: &str) -> String {
        let literals: Vec<_> = self.literals.iter().map(String::as_str).collect();
        let lists =
            literals.chunks(MAX_LIST).map(|some| format!(" OR {column} IN ({})", some.join(",")));
        format!("(1 = 0{})", lists.collect::<String>())
    }
}

fn words(lexicon: Lexicon, mut sql: &str) -> Vec<&str> {
    let mut words = Vec::new();
    while !sql.is_empty()
        && let Ok((kind, length)) = lexicon.token(sql, 0)
    {
        let (word, rest) = sql.split_at(length);
        sql = rest;
        words.extend((kind == Token::Code).then_some(word));
    }
    words
}

/// Each as a catalog may spell it.
fn names(words: Vec<&str>) -> Vec<String> {
    let mut names = Vec::new();
    for word in words {
        // MySQL's catalog cannot be compared with a character of four bytes.
        if word.chars().any(|character| character.len_utf8() == 4) {
            continue;
        }
        if word.starts_with(|first: char| first.is_alphabetic() || first == '_') {
            names.extend([word.to_owned(), word.to_uppercase(), word.to_lowercase()]);
        } else if word.len() > 2 && word.starts_with(['"', '`', '[']) {
            let (inside, quote) = word[1..].split_at(word.len() - 2);
            names.push(inside.replace(&quote.repeat(2), quote));
        }
    }
    names
}

#[test]
fn finds_bare_and_quoted_names_but_no_strings() {
    let lexicon = Lexicon { brackets: true, ..Lexicon::STANDARD };
    assert_eq!(
        names(words(
            lexicon,
            r#"Ab."c""d", [é f] -- no
            'no' + 1 'cut"#
        )),
        ["Ab", "AB", "ab", "c\"d", "é f"]
    );
}
