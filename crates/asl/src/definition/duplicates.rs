//! Finding keys that an object has twice, of which a parsed document keeps only the last.

use std::{collections::HashSet, fmt};

use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::{Code, Fault};

/// Each fault holds its whole path, so their number is bounded.
const MAX_FAULTS: usize = 20;

/// A fault for each repeated key, at any depth.
pub(super) fn find(json: &str) -> serde_json::Result<Vec<Fault>> {
    let mut walk = Walk::default();
    (&mut walk).deserialize(&mut serde_json::Deserializer::from_str(json))?;
    Ok(walk.faults)
}

#[derive(Default)]
struct Walk {
    path: Vec<String>,
    faults: Vec<Fault>,
}

impl<'de> DeserializeSeed<'de> for &mut Walk {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Walk {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("JSON")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        let mut seen = HashSet::new();
        while let Some(key) = members.next_key::<String>()? {
            self.path.push(key.clone());
            if !seen.insert(key) && self.faults.len() < MAX_FAULTS {
                let is_state = matches!(&self.path[..], [.., parent, _] if parent == "States");
                let code = if is_state { Code::DuplicateState } else { Code::Schema };
                let place = format!("/{}", self.path.join("/"));
                self.faults.push(code.at(place, "this key is given twice; rename or remove one"));
            }
            members.next_value_seed(&mut *self)?;
            self.path.pop();
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        for index in 0_usize.. {
            self.path.push(index.to_string());
            let item = items.next_element_seed(&mut *self)?;
            self.path.pop();
            if item.is_none() {
                break;
            }
        }
        Ok(())
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_bool<E>(self, _: bool) -> Result<(), E> {
        Ok(())
    }

    fn visit_i64<E>(self, _: i64) -> Result<(), E> {
        Ok(())
    }

    fn visit_u64<E>(self, _: u64) -> Result<(), E> {
        Ok(())
    }

    fn visit_i128<E>(self, _: i128) -> Result<(), E> {
        Ok(())
    }

    fn visit_u128<E>(self, _: u128) -> Result<(), E> {
        Ok(())
    }

    fn visit_f64<E>(self, _: f64) -> Result<(), E> {
        Ok(())
    }

    fn visit_str<E>(self, _: &str) -> Result<(), E> {
        Ok(())
    }
}
