//! Reading the objects of a definition while collecting every fault.

use std::{cell::RefCell, ops::RangeInclusive};

use serde_json::Value;

use super::{Code, Fault};

const JSONATA_FIELDS: [&str; 4] = ["Arguments", "Condition", "Items", "Output"];
/// Besides those that end in `Path`.
const JSONPATH_FIELDS: [&str; 4] = ["Parameters", "Result", "ResultSelector", "Variable"];

/// One object of a definition. A field that is wrong is reported and then reads as missing.
pub(crate) struct Fields<'a> {
    object: &'a Value,
    place: String,
    known: Vec<&'a str>,
    faults: &'a RefCell<Vec<Fault>>,
    surroundings: Surroundings,
}

/// What an object takes over from those around it.
#[derive(Clone, Copy, Default)]
struct Surroundings {
    machine_is_jsonata: bool,
    is_jsonata: bool,
    /// The length of the state's own place.
    state_place: usize,
}

impl<'a> Fields<'a> {
    /// Runs `read` on a whole definition.
    pub(super) fn read_machine<T>(
        object: &'a Value,
        faults: &'a RefCell<Vec<Fault>>,
        read: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<T> {
        let surroundings = Surroundings::default();
        Self { object, place: String::new(), known: Vec::new(), faults, surroundings }.read(
            |fields| {
                fields.surroundings.machine_is_jsonata = fields.says_jsonata().unwrap_or(false);
                read(fields)
            },
        )
    }

    /// Reads an object that lies at `place` below this one.
    pub(crate) fn nested<T>(
        &self,
        place: &str,
        object: &'a Value,
        read: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<T> {
        Self { object, place: self.place_of(place), known: Vec::new(), ..*self }.read(read)
    }

    /// Runs `read`, then refuses the fields that it did not ask for.
    fn read<T>(mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.accept("", self.object.as_object().ok_or("must be an object"))?;
        self.known.push("Comment");
        let result = read(&mut self)?;
        for name in self.names().filter(|name| !self.known.contains(name)) {
            let message = match self.known.iter().find(|known| known.eq_ignore_ascii_case(name)) {
                Some(known) => format!("must be spelled {known}"),
                None if self.is_foreign(name) => {
                    let (its, ours) = match self.is_jsonata() {
                        true => ("JSONPath", "JSONata"),
                        false => ("JSONata", "JSONPath"),
                    };
                    format!("this field belongs to {its}, and the QueryLanguage here is {ours}")
                }
                None => "this field is not supported here".to_owned(),
            };
            self.fault(name, message);
        }
        Some(result)
    }

    /// Says that this object is a state, and reads its query language. The default is that of the
    /// machine, whatever the language of a Map or Parallel around it.
    pub(super) fn begin_state(&mut self) {
        let machine_is_jsonata = self.surroundings.machine_is_jsonata;
        let says_jsonata = self.says_jsonata();
        if machine_is_jsonata && says_jsonata == Some(false) {
            self.fault("QueryLanguage", "cannot be JSONPath in a JSONata machine");
        }
        self.surroundings.is_jsonata = says_jsonata.unwrap_or(machine_is_jsonata);
        self.surroundings.state_place = self.place.len();
    }

    fn says_jsonata(&mut self) -> Option<bool> {
        self.one_of("QueryLanguage", &["JSONPath", "JSONata"]).map(|name| name == "JSONata")
    }

    pub(crate) fn is_jsonata(&self) -> bool {
        self.surroundings.is_jsonata
    }

    pub(crate) fn arguments_field(&self) -> &'static str {
        if self.is_jsonata() { "Arguments" } else { "Parameters" }
    }

    /// Whether a field belongs to the other query language. Such a field reads as missing.
    fn is_foreign(&self, name: &str) -> bool {
        match self.is_jsonata() {
            true => name.ends_with("Path") || JSONPATH_FIELDS.contains(&name),
            false => JSONATA_FIELDS.contains(&name),
        }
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
        self.report(code.at(self.place_of(place), message));
    }

    pub(super) fn report(&self, fault: Fault) {
        self.faults.borrow_mut().push(fault);
    }

    pub(crate) fn place_in_state(&self, place: &str) -> String {
        self.place_of(place).split_off(self.surroundings.state_place + 1)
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
        if self.is_foreign(name) {
            return None;
        }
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
