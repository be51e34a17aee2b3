//! ADO.NET connection strings: `Host=db;Password='a;b'`.

use std::fmt;

use crate::{Error, Value};

/// The keywords and values of an ADO.NET connection string.
#[derive(Clone)]
pub struct ConnectionString {
    pairs: Vec<(String, String)>,
}

impl ConnectionString {
    /// Parses a setting. A fault counts the parts and quotes none: any may be half of a password.
    pub fn parse(value: &Value) -> Result<Self, Error> {
        let mut pairs = Vec::new();
        let mut rest = value.text();
        loop {
            rest = rest.trim_start_matches(|character: char| {
                character == ';' || character.is_whitespace()
            });
            if rest.is_empty() {
                return Ok(Self { pairs });
            }
            let fault = |cause| {
                value.fault(format!("part {} of the connection string {cause}", pairs.len() + 1))
            };
            let keyword = take_keyword(&mut rest).map_err(fault)?;
            let text = take_value(&mut rest).map_err(fault)?;
            pairs.push((keyword, text));
        }
    }

    /// The keywords as written, with their values. Of two that mean the same, the last one wins.
    pub fn into_pairs(self) -> Vec<(String, String)> {
        self.pairs
    }
}

impl fmt::Debug for ConnectionString {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("ConnectionString").finish_non_exhaustive()
    }
}

fn take_keyword(rest: &mut &str) -> Result<String, &'static str> {
    take_until_single(rest, '=')
        .filter(|keyword| !keyword.is_empty() && !keyword.contains(';'))
        .map(|keyword| keyword.trim_end().to_owned())
        .ok_or("is not keyword=value; put a value that holds a semicolon in quotes")
}

fn take_value(rest: &mut &str) -> Result<String, &'static str> {
    *rest = rest.trim_start();
    let Some(quote) = rest.chars().next().filter(|first| matches!(first, '"' | '\'')) else {
        let (text, after) = rest.split_once(';').unwrap_or((rest, ""));
        *rest = after;
        return Ok(text.trim_end().to_owned());
    };
    *rest = &rest[quote.len_utf8()..];
    let text = take_until_single(rest, quote).ok_or("has a quote that is never closed")?;
    *rest = rest.trim_start();
    if rest.is_empty() || rest.starts_with(';') {
        Ok(text)
    } else {
        Err("has text after its closing quote; write a quote inside a value twice")
    }
}

/// Takes the text up to a single `end`, and that `end`. A doubled one stands for itself.
fn take_until_single(rest: &mut &str, end: char) -> Option<String> {
    let mut text = String::new();
    loop {
        let (before, after) = rest.split_once(end)?;
        text.push_str(before);
        *rest = after;
        let Some(after_double) = after.strip_prefix(end) else { return Some(text) };
        text.push(end);
        *rest = after_double;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn parse(text: &str) -> Result<Vec<(String, String)>, Error> {
        ConnectionString::parse(&Value::new(text, "here")).map(ConnectionString::into_pairs)
    }

    #[test]
    fn reads_the_forms_of_ado_net() {
        let cases: &[(&str, &[(&str, &str)])] = &[
            (" ; Server = db ;; User Id=ann;\r\n", &[("Server", "db"), ("User Id", "ann")]),
            ("a='x;y' ;b=\" z \"", &[("a", "x;y"), ("b", " z ")]),
            (r#"a='it''s "x"';b="""";c=''"#, &[("a", r#"it's "x""#), ("b", "\""), ("c", "")]),
            (
                "a=it's;b=YQ==;c=;d=é€ 密",
                &[("a", "it's"), ("b", "YQ=="), ("c", ""), ("d", "é€ 密")],
            ),
            ("a==b=c;d===e", &[("a=b", "c"), ("d=", "e")]),
            ("a=1;A=2", &[("a", "1"), ("A", "2")]),
        ];
        for (text, expected) in cases {
            let pairs = parse(text).unwrap();
            let pairs: Vec<_> =
                pairs.iter().map(|(keyword, value)| (keyword.as_str(), value.as_str())).collect();
            assert_eq!(pairs, *expected, "{text}");
        }
    }

    #[test]
    fn a_fault_counts_the_part_and_quotes_nothing() {
        for (text, expected) in [
            (
                "Host=a;Password=x;hunter2;Port=1",
                "part 3 of the connection string is not keyword=value",
            ),
            (
                "Password='hunter2",
                "part 1 of the connection string has a quote that is never closed",
            ),
            ("Host=a;Password='x'hunter2'", "part 2 of the connection string has text after"),
            ("=hunter2", "part 1"),
        ] {
            let fault = parse(text).unwrap_err().to_string();
            assert!(fault.contains(expected) && !fault.contains("hunter2"), "{fault}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn quoted_pairs_come_back(
            parts in prop::collection::vec(("[a-zé=]([a-z =]{0,5}[a-zé=])?", "[a;='\" é密\\\\\n]{0,10}", "['\"]", " {0,2}"), 0..5)
        ) {
            let mut text = String::new();
            for (keyword, value, quote, space) in &parts {
                let (keyword, value) = (keyword.replace('=', "=="), value.replace(quote, &quote.repeat(2)));
                text += &format!("{space}{keyword}{space}={space}{quote}{value}{quote}{space};");
            }
            let expected: Vec<_> = parts.into_iter().map(|(keyword, value, ..)| (keyword, value)).collect();
            prop_assert_eq!(parse(&text).unwrap(), expected);
        }

        #[test]
        fn any_text_is_parsed_or_refused_unquoted(text in "[Z;='\" é\u{a0}]{0,24}") {
            match parse(&text) {
                Ok(pairs) => prop_assert!(pairs.iter().all(|(keyword, _)| !keyword.is_empty())),
                Err(fault) => prop_assert!(!fault.to_string().contains(['Z', 'é'])),
            }
        }
    }
}
