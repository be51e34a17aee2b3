//! Layers of settings, and what they give when they are laid over each other.

use std::collections::BTreeMap;

use config::{Config, ConfigError, Map, Source};

use crate::sources::unquote;
use crate::{Error, Key, Sources, Value, named_file};

/// `config` reads dots and brackets in top-level keys as paths, so all values sit in one table.
const TABLE: &str = "values";

/// The values of one file or of the variables, under lower-case keys such as `stores:stores:0:name`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Layer(BTreeMap<String, Value>);

impl Layer {
    /// The variables whose names start with `prefix`, in any letter case. `NAME_FILE` gives `NAME`
    /// the text of a file.
    pub(crate) fn of_variables(sources: &Sources, prefix: &str) -> Result<Self, Error> {
        let mut layer = Self::default();
        let mut files = Self::default();
        for (name, text) in &sources.variables {
            let Some((start, key)) = name.split_at_checked(prefix.len()) else { continue };
            if !start.eq_ignore_ascii_case(prefix) {
                continue;
            }
            let value = Value::new(unquote(text), format!("variable {name}"));
            if text.contains(char::REPLACEMENT_CHARACTER) {
                return Err(value.fault("is not UTF-8 text"));
            }
            let key = key.replace("__", ":").to_lowercase();
            match key.strip_suffix("_file") {
                Some(_) if value.is_blank() => {}
                Some(key) => files.insert(key, value)?,
                None => layer.insert(&key, value)?,
            }
        }
        for (key, name) in files.0 {
            if let Some(plain) = layer.given(&key) {
                return Err(name.fault(format!("cannot be set together with {}", plain.origin())));
            }
            let text = named_file::read(&name, &sources.folder)?;
            layer.0.insert(key, Value::new(text, name.origin()));
        }
        Ok(layer)
    }

    /// Lays the layers over each other: later wins.
    pub(crate) fn merge(layers: &[&Self]) -> Result<Self, Error> {
        let builder = layers
            .iter()
            .fold(Config::builder(), |builder, &layer| builder.add_source(layer.clone()));
        let merged = || -> Result<Self, ConfigError> {
            // `Config::get` would deserialize the values, which drops their origins.
            let table = builder
                .build()?
                .collect()?
                .remove(TABLE)
                .map(config::Value::into_table)
                .transpose()?;
            let values = table.into_iter().flatten().map(|(key, value)| {
                let origin = value.origin().unwrap_or_default().to_owned();
                Ok((key, Value::new(value.into_string()?, origin)))
            });
            values.collect::<Result<_, _>>().map(Self)
        };
        merged().map_err(|error| Error::new("settings", error))
    }

    /// Adds a value. Within a layer nothing says which of two values for a key is meant.
    pub(crate) fn insert(&mut self, key: &str, value: Value) -> Result<(), Error> {
        let key = key.to_lowercase();
        if let Some(other) = self.0.get(&key).filter(|other| other.text() != value.text()) {
            return Err(
                value.fault(format!("is also set, to another value, by {}", other.origin()))
            );
        }
        self.0.insert(key, value);
        Ok(())
    }

    /// The value of a key, even a blank one.
    pub(crate) fn get(&self, key: &str) -> Option<&Value> {
        self.0.get(&key.to_lowercase())
    }

    /// The value of a key, unless it is blank, as Compose makes a variable that it cannot fill in.
    pub(crate) fn given(&self, key: &str) -> Option<&Value> {
        self.get(key).filter(|value| !value.is_blank())
    }

    /// Parses the value of a key, or gives `default` when it is absent or blank.
    pub(crate) fn parse_or<T>(
        &self,
        key: &str,
        default: T,
        parse: impl FnOnce(&Value) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.given(key).map_or(Ok(default), parse)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value))
    }

    /// Logs the keys that look like a misspelling. Other unknown keys belong to beVault or .NET.
    pub(crate) fn warn_of_near_misses(&self, known: &[Key]) {
        let known = Vec::from_iter(known.iter().map(|key| key.path));
        for (key, value) in self.iter() {
            // An item of an array has the key of the array and a number.
            let key = key
                .rsplit_once(':')
                .filter(|(_, last)| last.parse::<u32>().is_ok())
                .map_or(key, |(array, _)| array);
            if let Some(meant) = near_miss(key, &known) {
                tracing::warn!(
                    "{}: unknown setting, ignored; did you mean {meant}?",
                    value.origin()
                );
            }
        }
    }
}

impl Source for Layer {
    fn clone_into_box(&self) -> Box<dyn Source + Send + Sync> {
        Box::new(self.clone())
    }

    fn collect(&self) -> Result<Map<String, config::Value>, ConfigError> {
        let table: Map<String, config::Value> = self
            .iter()
            .map(|(key, value)| {
                (key.to_owned(), config::Value::new(Some(&value.origin().to_owned()), value.text()))
            })
            .collect();
        Ok(Map::from([(TABLE.to_owned(), table.into())]))
    }
}

/// The known key within two edits of `key`, unless `key` is itself known.
pub(crate) fn near_miss<'a>(key: &str, known: &[&'a str]) -> Option<&'a str> {
    let distances =
        known.iter().map(|&name| (strsim::osa_distance(key, &name.to_lowercase()), name));
    distances.min().filter(|(distance, _)| (1..=2).contains(distance)).map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::near_miss;

    #[test]
    fn only_a_close_unknown_key_is_a_near_miss() {
        let known = ["Http:Listen", "StepFunctions:ServiceUrl"];
        assert_eq!(near_miss("stepfunctions_serviceurl", &known), Some("StepFunctions:ServiceUrl"));
        assert_eq!(near_miss("http:listen", &known), None);
        assert_eq!(near_miss("serilog:minimumlevel", &known), None);
    }
}
