//! Where each thing has its page.

use url::form_urlencoded::{Serializer, byte_serialize};

pub(super) fn machine(name: &str) -> String {
    format!("/machines/{}", segment(name))
}

pub(super) fn execution(machine_name: &str, name: &str) -> String {
    format!("{}/executions/{}", machine(machine_name), segment(name))
}

pub(super) fn schedule(machine_name: &str, name: &str) -> String {
    format!("{}/schedules/{}", machine(machine_name), segment(name))
}

pub(super) fn activity(name: &str) -> String {
    format!("/activities/{}", segment(name))
}

pub(super) fn store(name: &str) -> String {
    format!("/stores/{}", segment(name))
}

/// An address with those of the fields that have a value.
pub(super) fn with_query(path: &str, fields: &[(&str, &str)]) -> String {
    let given = fields.iter().filter(|(_, value)| !value.is_empty());
    let query = Serializer::new(String::new()).extend_pairs(given).finish();
    if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") }
}

/// A name as one part of a path.
pub(super) fn segment(name: &str) -> String {
    // Only in a query does a plus stand for a space.
    byte_serialize(name.as_bytes()).collect::<String>().replace('+', "%20")
}
