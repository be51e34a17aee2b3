//! The keywords of a database's connection string, and what becomes of each.

use std::collections::BTreeMap;

use crate::{ConnectionString, Error, StoreSettings, Value};

const CONNECTION_STRING: [&str; 2] = ["connectionstring", "conninfo"];

/// The ways to say no.
pub const OFF: &[&str] = &["false", "no", "off", "0"];

/// The keywords that one type of store honours.
pub trait Keyword: Copy + Ord + 'static {
    /// The type of store.
    const STORE: &str;
    /// The one that a separate key may add to a connection string.
    const PASSWORD: Self;
    /// The names of each.
    const HONOURED: &[(Self, &[&str])];
    /// Keywords that change where or how safely to connect, with the values that ask for no change.
    const UNSUPPORTED: &[(&str, &[&str])];
    /// Keywords that only tune the library that they were written for.
    const IGNORED: &[&str];
}

#[derive(Clone, Copy)]
enum Treatment<K> {
    Honour(K),
    RefuseUnless(&'static [&'static str]),
    Ignore,
}

/// The last value given for each honoured keyword.
pub struct Given<K>(BTreeMap<K, Value>);

impl<K: Keyword> Given<K> {
    /// Reads a store's .NET connection string with the separate keys of later layers or, when it is blank, all
    /// separate keys.
    pub fn of_store(store: &StoreSettings) -> Result<Self, Error> {
        let Some(string) = connection_string(store) else { return Self::of_keys(store) };
        let mut given =
            Self::from_string(string, ConnectionString::parse(string)?.into_pairs(), false)?;
        given.overlay(given.keys_beside(store)?);
        Ok(given)
    }

    /// Reads the separate keys of a store that has no connection string.
    pub fn of_keys(store: &StoreSettings) -> Result<Self, Error> {
        Self(BTreeMap::new()).keys_beside(store)
    }

    /// Reads the separate keys that count beside this connection string: those of later layers, and a password that
    /// it lacks.
    pub fn keys_beside(&self, store: &StoreSettings) -> Result<Self, Error> {
        let has_string = connection_string(store).is_some();
        // The password of an earlier layer may be that of another server.
        let completes = |key: &str| {
            matches!(find::<K>(key), Some((_, Treatment::Honour(field))) if field == K::PASSWORD)
                && self.get(K::PASSWORD).is_none()
                && !CONNECTION_STRING.iter().any(|name| store.config.is_later(name, &[key]))
        };
        let (counted, ignored): (Vec<_>, Vec<_>) = (store.config.iter())
            .filter(|(key, value)| !CONNECTION_STRING.contains(key) && !value.text().is_empty())
            .partition(|(key, _)| {
                !has_string || store.config.is_later(key, &CONNECTION_STRING) || completes(key)
            });
        for (_, ignored) in ignored {
            tracing::warn!(
                "{}: ignored, as store '{}' has a connection string",
                ignored.origin(),
                store.name
            );
        }
        Self::from_keys(counted.into_iter())
    }

    fn from_keys<'a>(keys: impl Iterator<Item = (&'a str, &'a Value)>) -> Result<Self, Error> {
        let mut given = Self(BTreeMap::new());
        for (key, value) in keys {
            let unknown = || {
                value.fault(format!("is not a key of a {} store{}", K::STORE, suggestion::<K>(key)))
            };
            given.set(find(key).ok_or_else(unknown)?.1, value.clone())?;
        }
        Ok(given)
    }

    /// Reads the pairs of a connection string. An unknown keyword that comes `after_password` may
    /// be the rest of a password that lacked its quotes, so it is placed but not shown.
    pub fn from_string(
        string: &Value,
        pairs: Vec<(String, String)>,
        mut after_password: bool,
    ) -> Result<Self, Error> {
        let mut given = Self(BTreeMap::new());
        let mut previous = "the start";
        for (keyword, text) in pairs {
            let Some((name, treatment)) = find(&keyword) else {
                let is_plain = keyword
                    .chars()
                    .all(|character| character.is_alphanumeric() || " _-".contains(character));
                return Err(string.fault(if after_password || !is_plain {
                    let hint =
                        "a password with special characters needs quotes, or escapes in a URL";
                    format!(
                        "the keyword after {previous} is unknown ({hint}){}",
                        suggestion::<K>(&keyword)
                    )
                } else {
                    format!("the keyword '{keyword}' is unknown{}", suggestion::<K>(&keyword))
                }));
            };
            let value = string.part(name, text);
            if is_secret(name) {
                after_password = true;
            } else {
                self::name(&value)?;
            }
            previous = name;
            given.set(treatment, value)?;
        }
        Ok(given)
    }

    /// Lets other values replace these.
    pub fn overlay(&mut self, overrides: Self) {
        self.0.extend(overrides.0);
    }

    /// An empty value stands for the default.
    pub fn get(&self, field: K) -> Option<&Value> {
        self.0.get(&field).filter(|value| !value.text().is_empty())
    }

    fn set(&mut self, treatment: Treatment<K>, value: Value) -> Result<(), Error> {
        match treatment {
            Treatment::Honour(field) => drop(self.0.insert(field, value)),
            Treatment::Ignore => {}
            Treatment::RefuseUnless(_) if value.is_blank() => {}
            Treatment::RefuseUnless([]) => return Err(value.fault("is not supported; remove it")),
            Treatment::RefuseUnless(harmless) => {
                if !harmless.iter().any(|text| text.eq_ignore_ascii_case(value.text().trim())) {
                    return Err(value
                        .fault(format!("is supported only as one of: {}", harmless.join(", "))));
                }
            }
        }
        Ok(())
    }
}

/// Makes `SSL Mode`, `SslMode` and `ssl_mode` one word.
pub fn fold(text: &str) -> String {
    text.replace([' ', '_', '-'], "").to_ascii_lowercase()
}

/// Whether the value of a keyword is a password, or as secret as one.
pub fn is_secret(keyword: &str) -> bool {
    ["pwd", "psw", "pass", "token", "secret"].iter().any(|word| fold(keyword).contains(word))
}

fn all<K: Keyword>() -> impl Iterator<Item = (&'static str, Treatment<K>)> {
    let honoured = K::HONOURED
        .iter()
        .flat_map(|(field, names)| names.iter().map(|name| (*name, Treatment::Honour(*field))));
    honoured
        .chain(
            K::UNSUPPORTED
                .iter()
                .map(|(name, harmless)| (*name, Treatment::RefuseUnless(harmless))),
        )
        .chain(K::IGNORED.iter().map(|name| (*name, Treatment::Ignore)))
}

fn find<K: Keyword>(keyword: &str) -> Option<(&'static str, Treatment<K>)> {
    let keyword = fold(keyword);
    all().find(|(name, _)| fold(name) == keyword)
}

/// The end of a sentence that names the closest keyword, or nothing when none is close.
fn suggestion<K: Keyword>(keyword: &str) -> String {
    let keyword = fold(keyword);
    let names = all::<K>().map(|(name, _)| name).chain(["ConnectionString"]);
    let closest = names.map(|name| (strsim::osa_distance(&keyword, &fold(name)), name)).min();
    let close = closest.filter(|(distance, _)| (1..=keyword.len().div_ceil(4)).contains(distance));
    close.map(|(_, name)| format!("; did you mean {name}?")).unwrap_or_default()
}

/// A store's connection string, unless it is blank.
pub fn connection_string(store: &StoreSettings) -> Option<&Value> {
    store.config.get(&CONNECTION_STRING).filter(|value| !value.is_blank())
}

/// The fault of a store that lacks a keyword.
pub fn missing(store: &StoreSettings, name: &str) -> Error {
    match connection_string(store) {
        Some(string) => string.fault(format!("the connection string has no {name}")),
        None => store.fault(format!("needs Config.ConnectionString or Config.{name}")),
    }
}

/// The name of a user, a database or a file. Errors show it, so it must not have swallowed the password.
pub fn name(value: &Value) -> Result<String, Error> {
    let squeezed = value.text().to_ascii_lowercase().replace(' ', "");
    if ["password=", "pwd=", "psw="].iter().any(|keyword| squeezed.contains(keyword)) {
        return Err(value.fault("runs on into the password; a semicolon is missing"));
    }
    Ok(value.text().to_owned())
}
