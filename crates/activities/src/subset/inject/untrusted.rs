//! Which of an archive's SQL may become part of a new table.
//!
//! It must stay in its place in the statement, and call only what computes a value. A check runs for every row, so
//! one that called any function could do whatever the role may.

use stores::lexicon::{Lexicon, Token, is_word};

/// What may stand before a parenthesis: keywords, types, and functions without effects.
const CALLABLE: &str = "\
    all and any array between case cast coalesce convert else extract from greatest if ifnull iif in include interval \
    is least like nullif not or regexp row then using when where with xor zone \
    binary bit bpchar char character datetime decimal double float numeric time timestamp varbinary varbit varchar varying \
    abs ceil ceiling div exp floor ln log log10 max min mod pow power round sign sqrt trunc truncate \
    ascii btrim char_length character_length concat concat_ws decode encode format glob hex initcap instr lcase left \
    length locate lower lpad ltrim md5 octet_length overlay position printf regexp_like regexp_replace regexp_substr \
    replace reverse right rpad rtrim sha1 sha2 sha256 split_part starts_with strpos substr substring substring_index \
    translate trim ucase unhex unicode upper \
    age clock_timestamp curdate current_date current_time current_timestamp curtime date date_add date_format \
    date_part date_sub date_trunc datediff day dayofmonth hour julianday localtime localtimestamp make_date \
    make_interval minute month now second statement_timestamp strftime timestampdiff timezone to_char to_days \
    to_timestamp transaction_timestamp unix_timestamp unixepoch utc_date utc_timestamp year \
    gen_random_uuid rand random randomblob uuid uuid_generate_v1 uuid_generate_v4 uuid_to_bin uuidv4 uuidv7 \
    json json_array json_array_length json_build_array json_build_object json_extract json_length json_object \
    json_type json_typeof json_unquote json_valid json_value jsonb_array_length jsonb_build_array \
    jsonb_build_object jsonb_typeof \
    array_length array_ndims array_position cardinality daterange int4range int8range isempty isfinite isnull \
    num_nonnulls num_nulls numrange setweight to_tsvector tsrange tstzrange typeof";

/// What would turn a column's type into more.
const PAST_A_TYPE: &str = "as check constraint default generated on primary references unique";

/// What may stand before an index's columns, beside the name of a method.
const INDEX_KINDS: &str =
    "distinct exclude fulltext key not nulls primary spatial unique using vector";

fn is_among(words: &str, token: &str) -> bool {
    words.split(' ').any(|word| word.eq_ignore_ascii_case(token))
}

fn is_name(token: &str) -> bool {
    token.starts_with(is_word) || token.len() > 1 && token.starts_with(['"', '`', '[', '\''])
}

#[derive(Clone, Copy)]
pub(super) struct Guard(pub(super) Lexicon);

impl Guard {
    pub(super) fn allows_type(self, sql: &str) -> bool {
        self.code(sql).is_some_and(|code| !code.iter().any(|token| is_among(PAST_A_TYPE, token)))
    }

    pub(super) fn allows_expression(self, sql: &str) -> bool {
        self.code(sql).is_some_and(|code| !code.is_empty() && only_computes(&code, false))
    }

    pub(super) fn allows_index(self, sql: &str) -> bool {
        let Some(code) = self.code(sql) else { return false };
        let Some(start) = code.iter().position(|token| *token == "(") else { return false };
        let is_method =
            |place: usize| place > 0 && place + 1 == start && is_among("using", code[place - 1]);
        (0..start).all(|place| is_among(INDEX_KINDS, code[place]) || is_method(place))
            && only_computes(&code[start..], self.0.backticks)
    }

    /// The tokens of SQL that closes all that it opens, and has no comment and no end of a statement or a list's item.
    fn code(self, sql: &str) -> Option<Vec<&str>> {
        // A server's settings decide what a backslash does, so it must make no difference.
        let [code, other] = [false, true]
            .map(|backslash_escapes| tokens(Lexicon { backslash_escapes, ..self.0 }, sql));
        let code = code.filter(|code| other.as_ref() == Some(code))?;
        let mut open = Vec::new();
        for token in &code {
            match *token {
                "(" => open.push(")"),
                "[" => open.push("]"),
                ")" | "]" if open.pop() != Some(token) => return None,
                "," if open.is_empty() => return None,
                _ => {}
            }
        }
        open.is_empty().then_some(code)
    }
}

fn tokens(lexicon: Lexicon, mut sql: &str) -> Option<Vec<&str>> {
    let mut tokens = Vec::new();
    while !sql.is_empty() {
        let (kind, length) = lexicon.token(sql, 0).ok()?;
        let token;
        (token, sql) = sql.split_at_checked(length)?;
        let is_quoted = token.ends_with(['\'', '"', '`', ']']) && !token.starts_with(['$', '/']);
        let is_odd = |c: char| {
            c == '\0' || !is_quoted && (c.is_control() || ";$\\{}/".contains(c) && token != "/")
        };
        match kind {
            Token::Blank if token.trim_ascii().is_empty() => {}
            Token::Code if !token.contains(is_odd) => tokens.push(token),
            _ => return None,
        }
    }
    Some(tokens)
}

/// With `prefixes`, a column in backticks may have a length after it.
fn only_computes(code: &[&str], prefixes: bool) -> bool {
    (0..code.len()).all(|place| {
        let before = |steps: usize| place.checked_sub(steps).map_or("", |place| code[place]);
        let after = code.get(place + 1).copied().unwrap_or_default();
        match code[place] {
            "(" if prefixes && before(1).starts_with('`') => {
                after.bytes().all(|byte| byte.is_ascii_digit())
            }
            "(" => {
                !is_name(before(1))
                    || is_among(CALLABLE, before(1).trim_matches('"')) && before(2) != "."
            }
            // In PostgreSQL, `value.name` calls a function too. A number, a type and an operator class do not.
            "." => {
                before(1).starts_with(|c: char| c.is_ascii_digit())
                    || before(2) == "::"
                    || after.ends_with("_ops")
            }
            token => !is_among("select", token),
        }
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    const POSTGRES: Guard = Guard(Lexicon {
        nested_comments: true,
        dollar_strings: true,
        e_strings: true,
        ..Lexicon::STANDARD
    });
    const MYSQL: Guard =
        Guard(Lexicon { backticks: true, hash_comments: true, ..Lexicon::STANDARD });

    #[test]
    fn what_catalogs_print_is_allowed() {
        for sql in
            ["numeric(10,2)", "text COLLATE \"C\"", "sales.mood[]", "timestamp(3) with time zone"]
        {
            assert!(POSTGRES.allows_type(sql), "{sql}");
        }
        for sql in [
            "((price / 2.5) > (0)::numeric)",
            "(kind = ANY (ARRAY['a;'::sales.mood, 'b']))",
            r"(code ~ '^\d+$'::text)",
            "\"left\"(name, 1)",
        ] {
            assert!(POSTGRES.allows_expression(sql), "{sql}");
        }
        for sql in [
            "USING gin (name public.gin_trgm_ops)",
            "USING btree (lower(name)) WHERE (NOT gone)",
            "EXCLUDE USING gist (during WITH &&)",
        ] {
            assert!(POSTGRES.allows_index(sql), "{sql}");
        }
        assert!(MYSQL.allows_type("enum('a','it''s; on') COLLATE utf8mb4_bin"));
        assert!(
            MYSQL.allows_index("(`name`(10), `id` DESC)")
                && MYSQL.allows_index("FULLTEXT (`name`)")
        );
    }

    #[test]
    fn more_than_a_value_is_not() {
        for sql in ["int, b int", "int)", "int DEFAULT f()", "int -- x", "int; x", "int[, b int]("]
        {
            assert!(!POSTGRES.allows_type(sql), "{sql}");
        }
        for sql in [
            "",
            "1); SELECT (1",
            "f(1)",
            "\"f\" (1)",
            "other.lower(a)",
            "(a).f",
            "1$$ ' $$; '",
            r"'\' ; '",
            "a /* */",
            "(SELECT 1)",
            "[)(]",
        ] {
            assert!(!POSTGRES.allows_expression(sql), "{sql}");
        }
        for sql in
            ["UNIQUE (a), DROP b", "FOREIGN KEY (a) REFERENCES t", "USING btree (f(a))", "UNIQUE"]
        {
            assert!(!POSTGRES.allows_index(sql), "{sql}");
        }
        for sql in ["1 /*! ; */", "1 # x", "@a", "`f`(1)"] {
            assert!(!MYSQL.allows_expression(sql), "{sql}");
        }
        assert!(!MYSQL.allows_index("VIEW v AS SELECT (1)"));
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), cases: 2000, failure_persistence: None, ..Config::default() })]

        #[test]
        fn an_allowed_expression_stays_in_its_parentheses(sql in r#"[-a1e ;'"`\\$#/*(),é]{0,7}"#) {
            for guard in [POSTGRES, MYSQL].into_iter().filter(|guard| guard.allows_expression(&sql)) {
                let words: Vec<_> = guard.0.outer_words(&format!("check ({sql}) next")).collect();
                prop_assert_eq!(words, ["check", "next"]);
            }
        }
    }
}
