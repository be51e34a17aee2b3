//! ODBC connection strings: `Driver={A b};PWD={x;y}}z}`.

use settings::keywords::{self, fold, is_secret};
use settings::{Error, Value};

#[derive(Clone, Default)]
pub(in crate::odbc) struct Attributes {
    /// One of the installed drivers, in place of any that was given.
    driver: Option<String>,
    given: Vec<Attribute>,
}

#[derive(Clone)]
struct Attribute {
    key: String,
    value: Value,
    /// Drivers differ in what they make of a value without braces, so one from a string stays as it was written.
    in_braces: bool,
}

fn braced(text: &str) -> String {
    format!("{{{}}}", text.replace('}', "}}"))
}

/// What follows an opening brace: the value, and the rest after its closing one.
fn until_brace(mut rest: &str) -> Option<(String, &str)> {
    let mut text = String::new();
    loop {
        let (before, after) = rest.split_once('}')?;
        text += before;
        let Some(after) = after.strip_prefix('}') else { return Some((text, after)) };
        text.push('}');
        rest = after;
    }
}

impl Attributes {
    /// A fault counts the parts and quotes none: any may be half of a password.
    pub(super) fn parse(string: &Value) -> Result<Self, Error> {
        let (mut attributes, mut rest) = (Self::default(), string.text());
        for place in 1.. {
            rest = rest.trim_start_matches(|c: char| c == ';' || c.is_whitespace());
            if rest.is_empty() {
                break;
            }
            let fault = |why| {
                let advice = "put a value with a semicolon in braces, and write its own } twice";
                string.fault(format!("part {place} of the connection string {why}; {advice}"))
            };
            let (key, after) = rest.split_once('=').ok_or_else(|| fault("is not keyword=value"))?;
            let inside = after.trim_start().strip_prefix('{');
            let (text, after) = match inside {
                Some(inside) => until_brace(inside).ok_or_else(|| fault("has an open brace"))?,
                None => {
                    let (text, after) = after.split_at(after.find(';').unwrap_or(after.len()));
                    (text.trim().to_owned(), after)
                }
            };
            rest = after.trim_start();
            if key.contains(';') || !(rest.is_empty() || rest.starts_with(';')) {
                return Err(fault("is not keyword=value"));
            }
            let value = string.part(&format!("part {place}"), text);
            if inside.is_none() && !is_secret(key) {
                keywords::name(&value)?;
            }
            attributes.put(key.trim_end(), value, inside.is_some())?;
        }
        Ok(attributes)
    }

    /// Not every driver knows braces, so they stand only where one that does would change the value.
    pub(super) fn set(&mut self, key: &str, value: &Value) -> Result<(), Error> {
        let text = value.text();
        let is_escaped = is_secret(key) && text.contains(['+', '%']);
        let in_braces = is_escaped || text.contains([';', '{', '}']) || text.trim() != text;
        self.put(key, value.clone(), in_braces)
    }

    /// Sets an attribute under its first name, and removes it under all.
    pub(super) fn set_as(&mut self, names: &[&str], value: &Value) -> Result<(), Error> {
        names.iter().for_each(|name| drop(self.take(&fold(name))));
        self.set(names[0], value)
    }

    fn put(&mut self, key: &str, value: Value, in_braces: bool) -> Result<(), Error> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || " _-.".contains(c);
        if key.is_empty() || !key.chars().all(is_plain) {
            return Err(value.fault("its keyword is not a plain name"));
        }
        if value.text().contains('\0') {
            return Err(value.fault("holds a NUL character"));
        }
        self.take(&fold(key));
        self.given.push(Attribute { key: key.to_owned(), value, in_braces });
        Ok(())
    }

    /// By its folded keyword.
    pub(super) fn get(&self, key: &str) -> Option<&str> {
        let found = self.iter().find(|(given, _)| fold(given) == key);
        found.map(|(_, value)| value.text()).filter(|text| !text.is_empty())
    }

    pub(super) fn take(&mut self, key: &str) -> Option<Value> {
        let place = self.given.iter().position(|given| fold(&given.key) == key)?;
        Some(self.given.remove(place).value)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.given.iter().map(|given| (given.key.as_str(), &given.value))
    }

    pub(super) fn with_driver(&self, name: &str) -> Self {
        let mut attributes = Self { driver: Some(name.to_owned()), ..self.clone() };
        attributes.take("driver");
        attributes
    }

    /// The connection string, in which `ours` replace any of the same keywords.
    pub(in crate::odbc) fn spell(&self, ours: &[(&str, &str)]) -> String {
        let is_free =
            |given: &&Attribute| !ours.iter().any(|(key, _)| fold(key) == fold(&given.key));
        let given = self.given.iter().filter(is_free).map(|Attribute { key, value, in_braces }| {
            format!(
                "{key}={};",
                if *in_braces { braced(value.text()) } else { value.text().into() }
            )
        });
        let driver = self.driver.iter().map(|name| format!("Driver={};", braced(name)));
        driver.chain(given).chain(ours.iter().map(|(key, text)| format!("{key}={text};"))).collect()
    }

    /// A driver's message without the secrets that it may repeat.
    pub(in crate::odbc) fn conceal(&self, message: String) -> String {
        let secrets = self.iter().filter(|(key, value)| is_secret(key) && !value.is_blank());
        secrets.fold(message, |message, (_, secret)| message.replace(secret.text(), "…"))
    }
}
