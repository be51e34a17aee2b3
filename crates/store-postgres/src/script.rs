//! Users' SQL: where its statements end, its parameters, and what its statements mean for a transaction.
//!
//! COPY takes no bound parameters, so values go into the text as literals. That needs to know what is code and what
//! is a string, a name or a comment, and nothing else of the grammar.

use stores::lexicon::{Lexicon, Token};
use stores::walk::Search;
use stores::{ErrorKind, Param, Query, Result};

use crate::quote::literal;

/// One statement with its parameters filled in, without its semicolon or the comments around it.
#[derive(Debug, PartialEq)]
pub(crate) struct Statement {
    pub(crate) sql: String,
    /// The lines of the script above its first word.
    pub(crate) lines_before: usize,
}

/// What a statement has to do with transactions, going by its words.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    Begin,
    /// Commits, rolls back or prepares a transaction.
    End,
    /// Ends a transaction and starts the next.
    Chain,
    /// `SET TRANSACTION`.
    TransactionMode,
    Setting,
    /// Cannot run in a transaction.
    Alone,
    /// May commit from inside.
    Procedure,
    /// Has forms that cannot run in a transaction, which only the server can tell.
    Definition,
    CopyWithClient,
    Other,
}

impl Statement {
    pub(crate) fn place(&self) -> String {
        format!("line {}", self.lines_before + 1)
    }

    pub(crate) fn role(&self, backslash_escapes: bool) -> Role {
        // Enough for `COPY BINARY database.schema.table FROM STDIN`.
        let words: Vec<_> = lexicon(backslash_escapes).outer_words(&self.sql).take(16).collect();
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        let with_client = |pair: &[&str]| matches!(pair, ["from" | "to", "stdin" | "stdout"]);
        match words[..] {
            ["begin" | "start", ..] => Role::Begin,
            ["rollback", "to", ..] | ["rollback", _, "to", ..] => Role::Other,
            ["commit" | "end" | "rollback" | "abort", .., "and", "chain"] => Role::Chain,
            ["commit" | "end" | "rollback" | "abort", ..] | ["prepare", "transaction", _] => {
                Role::End
            }
            ["set", "transaction", ..] => Role::TransactionMode,
            ["set" | "reset", ..] => Role::Setting,
            ["vacuum", ..]
            | ["create" | "drop", "database" | "tablespace", ..]
            | ["create" | "drop" | "reindex", _, "concurrently", ..]
            | ["create", "unique", "index", "concurrently", ..] => Role::Alone,
            ["call" | "do", ..] => Role::Procedure,
            ["alter" | "create" | "drop" | "reindex" | "cluster" | "discard", ..] => {
                Role::Definition
            }
            ["copy", ..] if words.windows(2).any(with_client) => Role::CopyWithClient,
            _ => Role::Other,
        }
    }
}

pub(crate) fn lexicon(backslash_escapes: bool) -> Lexicon {
    Lexicon {
        backslash_escapes,
        nested_comments: true,
        dollar_strings: true,
        e_strings: true,
        ..Lexicon::STANDARD
    }
}

/// Splits a script into statements. With `backslash_escapes`, plain strings are read as a server with
/// `standard_conforming_strings` off reads them.
pub(crate) fn statements(query: &Query, backslash_escapes: bool) -> Result<Vec<Statement>> {
    split(query, backslash_escapes, spell)
}

/// A filter with its parameters filled in. A whole number is an integer here, since a `numeric` would keep the
/// server from the index of an integer key.
pub(crate) fn condition(filter: &Query, backslash_escapes: bool) -> Result<String> {
    let spell = |value: &Param| match value {
        Param::Number(number) if number.is_i64() => format!("({number})"),
        _ => spell(value),
    };
    match &split(filter, backslash_escapes, spell)?[..] {
        [only] => Ok(only.sql.clone()),
        _ => Err(Search::not_one_condition()),
    }
}

fn split(
    query: &Query,
    backslash_escapes: bool,
    spell: fn(&Param) -> String,
) -> Result<Vec<Statement>> {
    let mut statements = Vec::new();
    let mut current = Builder::default();
    let (mut rest, mut line) = (query.text.as_str(), 0);
    while !rest.is_empty() {
        let (kind, length) = lexicon(backslash_escapes).token(rest, line)?;
        let text;
        (text, rest) = rest.split_at(length);
        match kind {
            Token::Blank => current.blanks += text,
            Token::Code if text == ";" && current.depth == 0 => statements.extend(current.end()),
            Token::Code => current.push(text, line),
            Token::Placeholder => match query.param(&text[1..]) {
                Some(value) => current.push(&spell(value), line),
                None if wants_value(
                    text,
                    &query.text[..query.text.len() - rest.len() - length],
                ) =>
                {
                    return Err(ErrorKind::InvalidInput.because(format!(
                        "line {}: Params has no value for {text}. For an absolute value, write abs()",
                        line + 1
                    )));
                }
                None => current.push(text, line),
            },
        }
        line += text.matches('\n').count();
    }
    statements.extend(current.end());
    if statements.iter().any(|statement| statement.sql.contains('\0')) {
        return Err(ErrorKind::InvalidInput.because(
            "the query or a parameter holds a NUL character, which PostgreSQL does not accept",
        ));
    }
    Ok(statements)
}

/// PostgreSQL reads an unfilled `id = @id` as `id = abs(id)`, which holds for every row. In `<@`, `@@` and `^@` the
/// sign ends an operator.
fn wants_value(placeholder: &str, before: &str) -> bool {
    let name = placeholder.strip_prefix('@').unwrap_or_default();
    name.starts_with(|c: char| !c.is_ascii_digit()) && !before.ends_with(['<', '@', '^'])
}

#[derive(Default)]
struct Builder {
    statement: Option<Statement>,
    /// Spaces and comments, kept only if more code follows them.
    blanks: String,
    /// Open parentheses, or blocks of a `BEGIN ATOMIC` body: a semicolon in them ends nothing.
    depth: usize,
    atomic: bool,
    after_begin: bool,
}

impl Builder {
    fn push(&mut self, code: &str, line: usize) {
        let is = |word: &str| code.eq_ignore_ascii_case(word);
        let opens_body = self.after_begin && is("atomic");
        self.atomic |= opens_body;
        self.after_begin = is("begin");
        if is("(") || opens_body || (self.atomic && is("case")) {
            self.depth += 1;
        } else if is(")") || (self.atomic && is("end")) {
            self.depth = self.depth.saturating_sub(1);
        }
        match &mut self.statement {
            Some(statement) => statement.sql.extend([self.blanks.as_str(), code]),
            None => self.statement = Some(Statement { sql: code.to_owned(), lines_before: line }),
        }
        self.blanks.clear();
    }

    fn end(&mut self) -> Option<Statement> {
        std::mem::take(self).statement
    }
}

/// Parentheses keep a value from joining its neighbours, as in `1-@negative`.
fn spell(value: &Param) -> String {
    match value {
        Param::Null => "(NULL)".to_owned(),
        Param::Bool(value) => format!("({value})"),
        Param::Number(number) => format!("('{number}'::numeric)"),
        Param::Text(text) => format!("({})", literal(text)),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn split(text: &str, value: Param) -> Result<Vec<String>> {
        let query = Query { text: text.to_owned(), params: vec![("p".to_owned(), value)] };
        Ok(statements(&query, false)?.into_iter().map(|statement| statement.sql).collect())
    }

    #[test]
    fn semicolons_and_comments_around_statements_go() {
        let script =
            "-- head;\r\nSET a = 1;;\r\nSELECT 1 -- one;\r\n, 2; /* a /* nested; */ tail */ -- end";
        assert_eq!(split(script, Param::Null).unwrap(), ["SET a = 1", "SELECT 1 -- one;\r\n, 2"]);
    }

    #[test]
    fn quoted_text_is_not_code() {
        let sql = "SELECT '@p;\\', E'\\';@p'\n'\\';', \"@p;\", $$;@p$$, $x$ $$; $x$, a$b$, x::p, a<@pp, a[1:n], @5, $1";
        assert_eq!(split(sql, Param::Null).unwrap(), [sql]);
    }

    #[test]
    fn bodies_keep_their_semicolons() {
        let body = "CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; SELECT 2; END";
        assert_eq!(
            split(&format!("BEGIN; {body}; END"), Param::Null).unwrap(),
            ["BEGIN", body, "END"]
        );
    }

    #[test]
    fn parameters_become_literals() {
        let number = Param::Number((-5).into());
        assert_eq!(
            split("SELECT 1-@P, :p", number).unwrap(),
            ["SELECT 1-('-5'::numeric), ('-5'::numeric)"]
        );
    }

    #[test]
    fn roles_go_by_words_alone() {
        for (sql, role) in [
            ("Start /* now */ Transaction", Role::Begin),
            ("ROLLBACK WORK TO SAVEPOINT s", Role::Other),
            ("PREPARE TRANSACTION 'x'", Role::End),
            ("COMMIT WORK AND CHAIN", Role::Chain),
            ("COMMIT AND NO CHAIN", Role::End),
            ("PREPARE transaction AS SELECT 1", Role::Other),
            ("REINDEX (VERBOSE) TABLE CONCURRENTLY t", Role::Alone),
            ("REFRESH MATERIALIZED VIEW CONCURRENTLY v", Role::Other),
            ("COPY (SELECT * FROM stdin) TO '/tmp/stdout'", Role::Other),
            ("COPY s.t (a, b) FROM STDIN", Role::CopyWithClient),
        ] {
            assert_eq!(
                Statement { sql: sql.to_owned(), lines_before: 0 }.role(false),
                role,
                "{sql}"
            );
        }
    }

    #[test]
    fn an_open_string_is_placed() {
        let error = split("SELECT 1,\n'abc", Param::Null).unwrap_err();
        assert_eq!(error.to_string(), "line 2: a string starts here and never ends");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn a_text_value_stays_one_string(value in "[-'\\\\;$@p\"/*\n\r é]{0,12}", backslash_escapes: bool) {
            let quoted = literal(&value);
            prop_assert_eq!(lexicon(backslash_escapes).token(&quoted, 0).unwrap().1, quoted.len());
            prop_assert_eq!(split("SELECT @p", Param::Text(value)).unwrap(), [format!("SELECT ({quoted})")]);
        }

        #[test]
        fn splitting_a_statement_again_changes_nothing(text in "[-'\\\\;$@:eE1\"/*()\n é]{0,16}") {
            for statement in split(&text, Param::Null).unwrap_or_default() {
                prop_assert_eq!(split(&statement, Param::Null).unwrap(), [statement]);
            }
        }
    }
}
