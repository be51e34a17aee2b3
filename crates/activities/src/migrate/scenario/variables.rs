//! `{NAME}` in SQL. The file's values are its author's SQL; those of the input must stay values.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use serde_json::Value;
use stores::lexicon::Lexicon;
use stores::{ErrorKind, Param, Query, Result};

use super::xml::Element;
use crate::bulk_insert::columns;

const MAX_SQL_BYTES: usize = 16 * 1024 * 1024;

/// Names with the values that the file gives them.
type Declared<'a> = HashMap<&'a str, Option<&'a str>>;

/// Declared names, by their lower case.
type Spellings<'a> = HashMap<String, &'a str>;

pub(super) struct Variables<'a> {
    global: Declared<'a>,
    global_spellings: Spellings<'a>,
    /// The input's values, by the name in the file.
    given: BTreeMap<&'a str, Param>,
    used: BTreeSet<&'a str>,
    /// The SQL so far.
    bytes: usize,
    notes: Vec<String>,
}

/// SQL on its way, and where variables stand in it.
#[derive(Default)]
struct Filled<'a> {
    text: String,
    params: Vec<(String, Param)>,
    bound: Vec<(&'a str, Range<usize>)>,
    /// The input's texts, which are harmless only in a string.
    pasted: Vec<(&'a str, Range<usize>)>,
}

fn declared(owner: Element<'_>) -> Declared<'_> {
    let variables = owner.list("variables");
    variables
        .map(|one| (one.name(), one.exact_attribute("value").filter(|text| !text.is_empty())))
        .collect()
}

fn spellings<'a>(declared: &Declared<'a>) -> Spellings<'a> {
    declared.keys().map(|name| (name.to_lowercase(), *name)).collect()
}

impl<'a> Variables<'a> {
    pub(super) fn new(scenario: Element<'a>, input: &BTreeMap<String, Value>) -> Result<Self> {
        let names: Vec<_> = scenario.list("variables").map(Element::name).collect();
        let mut given = BTreeMap::new();
        for (key, value) in input {
            let invalid =
                |why: &str| ErrorKind::InvalidInput.because(format!("Variables: {key} {why}"));
            let place = columns::find(&names, key).ok_or_else(|| {
                invalid(&format!("is not one of the scenario's, which has ({})", names.join(", ")))
            })?;
            let value = crate::query::param(value.clone()).map_err(invalid)?;
            if given.insert(names[place], value).is_some() {
                return Err(invalid("is given twice"));
            }
        }
        let global = declared(scenario);
        let global_spellings = spellings(&global);
        Ok(Self {
            global,
            global_spellings,
            given,
            used: BTreeSet::new(),
            bytes: 0,
            notes: Vec::new(),
        })
    }

    pub(super) fn into_notes(mut self) -> Vec<String> {
        let unused = self.given.keys().filter(|name| !self.used.contains(*name));
        self.notes.extend(unused.map(|name| format!("Variables: no SQL that runs uses {name}.")));
        self.notes
    }

    /// The SQL of an extract or a task, if it has any.
    pub(super) fn query(&mut self, owner: Element<'a>) -> Result<Option<Query>> {
        let (Some(element), Some(sql)) = (owner.child("sql"), owner.value("sql")) else {
            return Ok(None);
        };
        let using = owner.value("using").unwrap_or_default();
        let using: Vec<_> = super::steps::names(&using).collect();
        let local = declared(owner);
        let (mut filled, mut unknown) = (Filled::default(), BTreeSet::new());
        for (text, name) in pieces(&sql) {
            filled.text += text;
            let Some(name) = name else { continue };
            let Some((&name, &own)) = local.get_key_value(name).or(self.global.get_key_value(name))
            else {
                filled.text += &format!("{{{name}}}");
                unknown.insert(name);
                continue;
            };
            let given = self.given.get(name).filter(|_| !local.contains_key(name));
            self.used.extend(given.map(|_| name));
            let is_variable =
                |name: &str| local.contains_key(name) || self.global.contains_key(name);
            if using.iter().any(|one| columns::same_name(one, name)) {
                filled.bind(name, given, own);
            } else if let Some(given) = given {
                filled.paste(name, given, own);
            } else if pieces(own.unwrap_or("")).any(|(_, inner)| inner.is_some_and(is_variable)) {
                return Err(element.refuse(format!("the value of {name} holds another variable")));
            } else {
                filled.text += own.unwrap_or("null");
            }
            if self.bytes + filled.text.len() > MAX_SQL_BYTES {
                return Err(element.refuse("with its variables, the scenario's SQL is over 16 MiB"));
            }
        }
        self.bytes += filled.text.len();
        let local_spellings = spellings(&local);
        for name in unknown {
            let lower = name.to_lowercase();
            if let Some(other) = local_spellings.get(&lower).or(self.global_spellings.get(&lower)) {
                return Err(element.refuse(format!("{{{name}}} is declared as {other}")));
            }
            let line = element.line();
            self.notes.push(format!("Line {line}: {{{name}}} is no variable, and stays as it is."));
        }
        filled.finish(&using).map(Some).map_err(|cause| element.refuse(cause))
    }
}

impl<'a> Filled<'a> {
    fn push(&mut self, text: &str) -> Range<usize> {
        self.text += text;
        self.text.len() - text.len()..self.text.len()
    }

    fn bind(&mut self, name: &'a str, given: Option<&Param>, own: Option<&str>) {
        let param = format!("using_{}", name.replace(['-', '.'], "$"));
        let place = self.push(&format!(" @{param} "));
        self.bound.push((name, place));
        if self.params.iter().all(|(other, _)| *other != param) {
            let own = || own.map_or(Param::Null, |text| Param::Text(text.to_owned()));
            self.params.push((param, given.cloned().unwrap_or_else(own)));
        }
    }

    fn paste(&mut self, name: &'a str, given: &Param, own: Option<&str>) {
        let (text, is_value) = match given {
            Param::Null => ("null".to_owned(), true),
            Param::Bool(value) => (value.to_string(), true),
            Param::Number(number) => (number.to_string(), true),
            Param::Text(text) => {
                (text.clone(), is_number(text) || is_name(text) && own.is_some_and(is_name))
            }
        };
        let starts_comment = text.starts_with('-') && self.text.ends_with('-');
        let place = self.push(&text);
        if !is_value || starts_comment {
            self.pasted.push((name, place));
        }
    }

    fn finish(self, using: &[&str]) -> Result<Query, String> {
        let is_bound = |one: &str| self.bound.iter().any(|(name, _)| columns::same_name(name, one));
        if let Some(name) = using.iter().find(|one| !is_bound(one)) {
            return Err(format!(
                "<using> has {name}. Declare it, and write {{{name}}} where it belongs in the SQL"
            ));
        }
        if let Some((name, _)) =
            in_strings(&self.text, &self.bound, Lexicon::STANDARD).find(|(_, is_inside)| *is_inside)
        {
            return Err(format!("{name} is in <using>, so write {{{name}}} without quotes"));
        }
        let unsafe_text = |name: &str, why: &str| {
            format!(
                "the input's value of {name} could be read as SQL, since {why}. List {name} in <using>, and write {{{name}}} without quotes"
            )
        };
        let ends_string = |c: char| matches!(c, '\'' | '\\') || c.is_control();
        for (name, place) in &self.pasted {
            if self.text[place.clone()].contains(ends_string) {
                return Err(unsafe_text(
                    name,
                    "it has a quote, a backslash or a control character",
                ));
            }
        }
        for lexicon in lexicons(&self.text).take_while(|_| !self.pasted.is_empty()) {
            if let Some((name, _)) =
                in_strings(&self.text, &self.pasted, lexicon).find(|(_, is_inside)| !is_inside)
            {
                return Err(unsafe_text(name, "it does not plainly stand between single quotes"));
            }
        }
        Ok(Query { text: self.text, params: self.params })
    }
}

/// Texts, each with the name in the braces after it.
fn pieces(mut rest: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    std::iter::from_fn(move || {
        let all = Some(rest).filter(|rest| !rest.is_empty())?;
        for (start, _) in all.match_indices('{') {
            let inside = &all[start + 1..];
            let after =
                inside.trim_start_matches(|c: char| c.is_alphanumeric() || "_-.".contains(c));
            if let Some(next) = after.strip_prefix('}').filter(|_| inside.starts_with(starts_name))
            {
                rest = next;
                return Some((&all[..start], Some(&inside[..inside.len() - after.len()])));
            }
        }
        rest = "";
        Some((all, None))
    })
}

fn starts_name(c: char) -> bool {
    c.is_alphabetic() || c == '_'
}

fn is_name(text: &str) -> bool {
    let is_word = |word: &str| word.chars().all(|c| c.is_alphanumeric() || c == '_');
    text.split('.').all(|word| word.starts_with(starts_name) && is_word(word))
}

fn is_number(text: &str) -> bool {
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    text.strip_prefix('-').unwrap_or(text).splitn(2, '.').all(is_digits)
}

/// Every way in which an engine could read this SQL. A server's own can depend on its session.
fn lexicons(sql: &str) -> impl Iterator<Item = Lexicon> {
    let signs: [&[&str]; 8] = [
        &["\\"],
        &["`", "\\"],
        &["["],
        &["#", "--", "/*"],
        &["/*"],
        &["q'", "Q'"],
        &["$"],
        &["\\"],
    ];
    let matters = signs.map(|signs| signs.iter().any(|sign| sql.contains(sign)));
    let choices =
        (0..=u8::MAX).map(|bits| std::array::from_fn::<_, 8, _>(|bit| bits >> bit & 1 == 1));
    let choices =
        choices.filter(move |on| on.iter().zip(matters).all(|(on, matters)| matters || !on));
    choices.map(|on| Lexicon {
        backslash_escapes: on[0],
        backticks: on[1],
        brackets: on[2],
        hash_comments: on[3],
        nested_comments: on[4],
        q_strings: on[5],
        dollar_strings: on[6],
        e_strings: on[7],
        own_variables: false,
    })
}

/// Whether each of the places, which are in order, lies within a plain string.
fn in_strings<'a>(
    sql: &str,
    places: &[(&'a str, Range<usize>)],
    lexicon: Lexicon,
) -> impl Iterator<Item = (&'a str, bool)> {
    let mut token = 0..0;
    places.iter().map(move |(name, place)| {
        while token.end <= place.start && token.end < sql.len() {
            token = match lexicon.token(&sql[token.end..], 0) {
                Ok((_, length)) => token.end..token.end + length,
                Err(_) => sql.len()..sql.len(),
            };
        }
        let is_within = token.start < place.start && place.end < token.end;
        (*name, is_within && sql[token.start..].starts_with('\''))
    })
}
