//! A store as its form has it, and the store that comes of that.

use std::collections::{HashMap, HashSet};

use protocol::CentralStore;
use serde_json::{Map, Value};

use super::kinds;
use crate::store_config::{leaves_secrets_safe, shown};

const MAX_ENTRIES: usize = 1_000;

#[derive(Default)]
pub(super) struct Draft {
    pub(super) name: String,
    pub(super) kind: String,
    pub(super) health_check: bool,
    pub(super) delay: String,
    /// When the store had last changed as the form was made.
    pub(super) version: String,
    pub(super) entries: Vec<Entry>,
}

/// One key of `Config`. A blank text leaves a secret as it is, and removes any other value.
#[derive(Default)]
pub(super) struct Entry {
    pub(super) key: String,
    pub(super) text: String,
    pub(super) removed: bool,
}

impl Entry {
    fn blank(key: &str) -> Self {
        Self { key: key.to_owned(), ..Self::default() }
    }
}

impl Draft {
    pub(super) fn blank(kind: &str, keys: &[&str]) -> Self {
        Self {
            kind: kind.to_owned(),
            health_check: true,
            entries: keys.iter().copied().map(Entry::blank).collect(),
            ..Self::default()
        }
    }

    /// Without its secrets.
    pub(super) fn of(store: &CentralStore, version: String) -> Self {
        let entry = |(key, value): (&String, &Value)| Entry {
            key: key.clone(),
            text: shown(key, value).unwrap_or_default(),
            removed: false,
        };
        let kind = store.kind.clone().unwrap_or_default();
        let mut entries = Vec::from_iter(store.config.as_object().into_iter().flatten().map(entry));
        let given = Vec::from_iter(entries.iter().map(|entry| entry.key.as_str()));
        let missing = kinds::find(&kind).map(|kind| kind.keys_beside(&given)).unwrap_or_default();
        entries.extend(missing.into_iter().map(Entry::blank));
        Self {
            name: store.name.clone(),
            kind,
            health_check: store.enable_health_check == Some(true),
            delay: store
                .health_check_delay_seconds
                .map(|delay| delay.to_string())
                .unwrap_or_default(),
            version,
            entries,
        }
    }

    pub(super) fn read(mut fields: HashMap<String, String>) -> Self {
        let mut take = |name: &str| fields.remove(name);
        let entries = (0..MAX_ENTRIES).map_while(|index| {
            Some(Entry {
                key: take(&format!("key.{index}"))?,
                text: take(&format!("value.{index}")).unwrap_or_default().replace("\r\n", "\n"),
                removed: take(&format!("remove.{index}")).is_some(),
            })
        });
        let entries =
            entries.filter(|entry| !entry.key.is_empty() || !entry.text.is_empty()).collect();
        let mut trimmed = |name| take(name).unwrap_or_default().trim().to_owned();
        Self {
            entries,
            name: trimmed("name"),
            kind: trimmed("type"),
            health_check: !trimmed("health_check").is_empty(),
            delay: trimmed("delay"),
            version: trimmed("version"),
        }
    }

    /// The store to save in place of `old`, which also gives it its name and type.
    pub(super) fn store(&self, old: Option<&CentralStore>) -> Result<CentralStore, String> {
        let delay = (!self.delay.is_empty()).then(|| self.delay.parse()).transpose();
        let delay =
            delay.map_err(|_| "The time between checks must be a whole number of seconds.")?;
        let config = old.and_then(|old| old.config.as_object()).cloned().unwrap_or_default();
        Ok(CentralStore {
            name: old.map_or(&self.name, |old| &old.name).clone(),
            kind: old.map_or_else(|| Some(self.kind.clone()), |old| old.kind.clone()),
            config: self.applied_to(config)?.into(),
            enable_health_check: Some(self.health_check),
            health_check_delay_seconds: delay,
        })
    }

    fn applied_to(&self, mut config: Map<String, Value>) -> Result<Map<String, Value>, String> {
        let hidden = config.iter().filter(|(key, value)| shown(key, value).is_none());
        let mut kept = Vec::from_iter(hidden.map(|(key, _)| key.clone()));
        let (mut moved, mut given) = (Vec::new(), HashSet::new());
        for entry in &self.entries {
            let key = spelling(&config, &entry.key).ok_or("A value has no key.")?;
            let old = config.get(&key);
            let visible = old.map_or(Some(String::new()), |old| shown(&key, old));
            if !entry.removed && entry.text == visible.unwrap_or_default() {
                continue;
            }
            if !given.insert(key.to_lowercase()) {
                return Err(format!("The key '{key}' is given twice."));
            }
            let value =
                if entry.text.is_empty() { Value::Null } else { typed(&key, &entry.text, old)? };
            if !leaves_secrets_safe(&key, &value) {
                moved.push(key.clone());
            }
            kept.retain(|other| *other != key);
            match value {
                Value::Null => config.shift_remove(&key),
                value => config.insert(key, value),
            };
        }
        if !moved.is_empty() && !kept.is_empty() {
            return Err(format!(
                "A change of {} could send the stored {} to another server, or over a less safe \
                 connection. Type that again, or remove it.",
                moved.join(", "),
                kept.join(", ")
            ));
        }
        Ok(config)
    }
}

/// A key as the `Config` has it already, since keys ignore case.
fn spelling(config: &Map<String, Value>, key: &str) -> Option<String> {
    if config.contains_key(key) {
        return Some(key.to_owned());
    }
    let key = Some(key.trim()).filter(|key| !key.is_empty())?;
    let known = config.keys().find(|known| known.eq_ignore_ascii_case(key));
    Some(known.map_or(key, String::as_str).to_owned())
}

/// A value keeps its JSON type, which other people's workers may rely on.
fn typed(key: &str, text: &str, old: Option<&Value>) -> Result<Value, String> {
    match (old, serde_json::from_str(text)) {
        (Some(Value::Number(_)), Ok(value @ Value::Number(_)))
        | (Some(Value::Bool(_)), Ok(value @ Value::Bool(_)))
        | (
            Some(Value::Object(_) | Value::Array(_)),
            Ok(value @ (Value::Object(_) | Value::Array(_))),
        ) => Ok(value),
        (Some(Value::Object(_) | Value::Array(_)), _) => {
            Err(format!("{key} must be a JSON object or array."))
        }
        // A space around a name is a slip, and one around a secret may be meant.
        _ => Ok(shown(key, &text.into()).map_or(text, |_| text.trim()).into()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// A text of `-` ticks the box that removes a key.
    fn edit(config: &Value, changes: &[(&str, &str)]) -> Result<Value, String> {
        let old = CentralStore { config: config.clone(), ..CentralStore::default() };
        let mut draft = Draft::of(&old, String::new());
        for &(key, text) in changes {
            draft.entries.retain(|entry| entry.key != key);
            draft.entries.push(Entry {
                key: key.into(),
                text: text.replace('-', ""),
                removed: text == "-",
            });
        }
        draft.store(Some(&old)).map(|store| store.config)
    }

    #[test]
    fn what_is_not_typed_stays_with_its_type() {
        let mut config =
            json!({"host": "a", "Timeout": 5, "pwd": "007", "more": {"k": 1}, "none": null});
        assert_eq!(edit(&config, &[]).unwrap(), config);
        let edited = edit(&config, &[("Timeout", "9"), ("PWD", " 8 "), ("User", " ann ")]).unwrap();
        (config["Timeout"], config["pwd"], config["User"]) = (9.into(), " 8 ".into(), "ann".into());
        assert_eq!(edited, config);
        assert!(edit(&config, &[("more", "text")]).unwrap_err().contains("JSON object"));
        assert!(edit(&config, &[("pwd", "1"), ("Pwd", "2")]).unwrap_err().contains("twice"));
    }

    #[test]
    fn a_secret_does_not_follow_its_store_to_another_address() {
        let config = json!({"Host": "a", "SSL Mode": "VerifyFull", "Password": "secret"});
        let moves = [
            ("Host", "b"),
            ("Port", "1"),
            ("SSL Mode", ""),
            ("Server", "b"),
            ("Proxy", "b"),
            ("ConnectionString", "Host=b"),
            ("Timeout", "1;Host=b"),
            ("User", "ann;Host=b"),
            ("User", "ann@b"),
        ];
        for change in moves {
            assert!(
                edit(&config, &[change]).unwrap_err().contains("stored Password"),
                "{change:?}"
            );
            for password in ["new", "-"] {
                let edited = edit(&config, &[change, ("Password", password)]).unwrap();
                assert!(!edited.to_string().contains("secret"));
            }
        }
        let string = json!({"ConnectionString": "Host=a;Password=secret"});
        assert!(edit(&string, &[("Host", "b")]).is_err());
        assert!(edit(&string, &[("ConnectionString", "Host=b")]).is_ok());
    }
}
