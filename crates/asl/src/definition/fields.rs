//! Reading the objects of a definition while collecting every fault.

use std::{cell::RefCell, ops::RangeInclusive};

use serde_json::Value;

use super::{Code, Fault};

/// One object of a definition. A field that is wrong is reported and then reads as missing.
pub(crate) struct Fields<'a> {
    object: &'a Value,
    place: String,
    known: Vec<&'a str>,
    faults: &'a RefCell<Vec<Fault>>,
}

impl<'a> Fields<'a> {
    /// Runs `read` on an object, then refuses the fields that it did not ask for.
    pub(super) fn read<T>(
        object: &'a Value,
        place: String,
        faults: &'a RefCell<Vec<Fault>>,
        read: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<T> {
        let mut fields = Self { object, place, known: vec!["Comment"], faults };
        let members = fields.accept("", object.as_object().ok_or("must be an object"))?;
        let result = read(&mut fields)?;
        for name in members.keys().filter(|name| !fields.known.contains(&name.as_str())) {
            match fields.known.iter().find(|known| known.eq_ignore_ascii_case(name)) {
                Some(known) => fields.fault(name, format!("must be spelled {known}")),
                None => fields.fault(name, "this field is not supported here"),
            }
        }
        Some(result)
    }

    /// Reads an object that lies at `place` below this one.
    pub(crate) fn nested<T>(
        &self,
        place: &str,
        object: &'a Value,
        read: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<T> {
        Self::read(object, format!("{}/{place}", self.place), self.faults, read)
    }

    /// Reads the object in the field `name`, if there is one.
    pub(crate) fn object<T>(
        &mut self,
        name: &'a str,
        read: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<T> {
        let object = self.value(name)?;
        self.nested(name, object, read)
    }

    /// Reads each object of the array in the field `name`, telling `read` whether it is the last.
    pub(crate) fn list<T>(
        &mut self,
        name: &'a str,
        mut read: impl FnMut(&mut Self, bool) -> Option<T>,
    ) -> Vec<T> {
        let items = self.typed(name, "an array", Value::as_array).map_or(&[][..], Vec::as_slice);
        let read = |(index, item)| {
            self.nested(&format!("{name}/{index}"), item, |fields| {
                read(fields, index + 1 == items.len())
            })
        };
        items.iter().enumerate().filter_map(read).collect()
    }

    /// Reports a fault at `place` below this object, or at the object itself if that is empty.
    pub(crate) fn fault(&self, place: &str, message: impl Into<String>) {
        self.coded_fault(Code::Schema, place, message);
    }

    pub(crate) fn coded_fault(&self, code: Code, place: &str, message: impl Into<String>) {
        self.faults.borrow_mut().push(code.at(self.place_of(place), message));
    }

    pub(crate) fn place_of(&self, place: &str) -> String {
        let at_self = place.is_empty() && !self.place.is_empty();
        if at_self { self.place.clone() } else { format!("{}/{place}", self.place) }
    }

    pub(crate) fn accept<T>(&self, place: &str, result: Result<T, impl Into<String>>) -> Option<T> {
        result.map_err(|message| self.fault(place, message)).ok()
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.object.get(name).is_some()
    }

    pub(crate) fn require(&mut self, name: &str) -> &mut Self {
        if !self.has(name) {
            self.fault("", format!("{name} is required"));
        }
        self
    }

    /// Requires an array that is not empty.
    pub(crate) fn require_some(&mut self, name: &str) -> &mut Self {
        if self.object[name].as_array().is_some_and(Vec::is_empty) {
            self.fault(name, "must not be empty");
        }
        self.require(name)
    }

    /// The fields that the object has.
    pub(crate) fn names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.object.as_object().into_iter().flat_map(|members| members.keys().map(String::as_str))
    }

    pub(crate) fn exclusive(&self, one: &str, other: &str) {
        if self.has(one) && self.has(other) {
            self.fault(other, format!("cannot be given together with {one}"));
        }
    }

    pub(crate) fn value(&mut self, name: &'a str) -> Option<&'a Value> {
        self.known.push(name);
        self.object.get(name)
    }

    pub(crate) fn typed<T>(
        &mut self,
        name: &'a str,
        expected: &str,
        convert: impl FnOnce(&'a Value) -> Option<T>,
    ) -> Option<T> {
        let value = self.value(name)?;
        self.accept(name, convert(value).ok_or_else(|| format!("must be {expected}")))
    }

    pub(crate) fn text(&mut self, name: &'a str) -> Option<&'a str> {
        self.typed(name, "a string", Value::as_str)
    }

    pub(crate) fn parsed<T>(
        &mut self,
        name: &'a str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Option<T> {
        let text = self.text(name)?;
        self.accept(name, parse(text))
    }

    pub(crate) fn whole_number(
        &mut self,
        name: &'a str,
        range: RangeInclusive<u32>,
    ) -> Option<u32> {
        let value = self.value(name)?;
        self.accept(name, whole_number(value, &range))
    }

    pub(crate) fn one_of(&mut self, name: &'a str, words: &[&'static str]) -> Option<&'static str> {
        let word = |value: &Value| words.iter().copied().find(|word| value == word);
        self.typed(name, &words.join(" or "), word)
    }
}

pub(crate) fn whole_number(value: &Value, range: &RangeInclusive<u32>) -> Result<u32, String> {
    let bounds = f64::from(*range.start())..=f64::from(*range.end());
    value
        .as_f64()
        .filter(|number| number.fract() == 0.0 && bounds.contains(number))
        .map(|number| number as u32)
        .ok_or_else(|| format!("must be a whole number from {} to {}", range.start(), range.end()))
}
