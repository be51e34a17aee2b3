//! The id and the collection that a document's JSON names.

use std::borrow::Cow;

use formats::Document;
use serde::Deserialize;
use serde_json::value::RawValue;

/// The usual keys of an id, the best first.
const ID_KEYS: [&str; 2] = ["id", "_id"];

#[derive(Default, Deserialize)]
pub(super) struct Metadata<'a> {
    #[serde(rename = "@id", borrow)]
    id: Option<&'a RawValue>,
    #[serde(rename = "@collection", borrow)]
    collection: Option<&'a RawValue>,
}

impl<'a> Metadata<'a> {
    /// Of a document of a file.
    pub(super) fn of(document: &'a Document) -> Self {
        member(document, |key| key == "@metadata").map(Self::read).unwrap_or_default()
    }

    /// Of text that is yet to be checked. An error says why it is no document.
    pub(super) fn of_text(json: &'a str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Object<'a> {
            #[serde(rename = "@metadata", borrow)]
            metadata: Option<&'a RawValue>,
        }
        if !json.starts_with('{') {
            return Err("it is not a JSON object".to_owned());
        }
        let object: Object =
            serde_json::from_str(json).map_err(|error| format!("it is not JSON: {error}"))?;
        Ok(object.metadata.map(|metadata| Self::read(metadata.get())).unwrap_or_default())
    }

    fn read(json: &'a str) -> Self {
        serde_json::from_str(json).ok().filter(|_| json.starts_with('{')).unwrap_or_default()
    }

    pub(super) fn collection(&self) -> Option<Cow<'a, str>> {
        string(self.collection?.get()).filter(|name| !name.is_empty())
    }

    /// The id of a document of a file, or why it has none.
    pub(super) fn id(
        &self,
        document: &'a Document,
        key: Option<&str>,
    ) -> Result<Cow<'a, str>, String> {
        let under = |name: &str| {
            member(document, |key| key == name)
                .or_else(|| member(document, |key| key.eq_ignore_ascii_case(name)))
        };
        let json = match key {
            Some(key) => under(key).ok_or_else(|| format!("it has no key {key} for its id"))?,
            None => (self.id.map(RawValue::get).or_else(|| ID_KEYS.into_iter().find_map(under)))
                .ok_or("it has no id: neither @id in @metadata, nor id or _id. Give IdKey")?,
        };
        let id = match json.as_bytes() {
            [b'-' | b'0'..=b'9', ..] => Some(json.into()),
            [b'{', ..] => object_id(json),
            _ => string(json),
        };
        let id = id.ok_or("its id is neither a string nor a number")?;
        check_id(&id)?;
        Ok(id)
    }
}

pub(super) fn check_id(id: &str) -> Result<(), &'static str> {
    match id {
        "" => Err("its id is empty"),
        _ if id.contains('\0') => Err("its id holds a NUL character"),
        _ => Ok(()),
    }
}

/// Of keys that repeat, JavaScript keeps the last.
fn member<'a>(document: &'a Document, is_wanted: impl Fn(&str) -> bool) -> Option<&'a str> {
    let members = document.members().filter(|(key, _)| string(key).is_some_and(|k| is_wanted(&k)));
    members.last().map(|(_, value)| value)
}

/// An id as MongoDB exports it.
fn object_id(json: &str) -> Option<Cow<'_, str>> {
    #[derive(Deserialize)]
    struct ObjectId<'a> {
        #[serde(rename = "$oid", borrow)]
        oid: Cow<'a, str>,
    }
    serde_json::from_str(json).ok().map(|ObjectId { oid }| oid)
}

/// The text of valid JSON, if that is a string.
fn string(json: &str) -> Option<Cow<'_, str>> {
    match json.strip_prefix('"')?.strip_suffix('"')? {
        plain if !plain.contains('\\') => Some(plain.into()),
        _ => serde_json::from_str::<String>(json).ok().map(Cow::from),
    }
}
