//! Names that fit the destination and differ from each other, the same in every run.

use std::collections::HashSet;

use stores::Dialect;
use twox_hash::XxHash64;

/// Names that must differ.
#[derive(Clone)]
pub(crate) struct Namespace {
    max_bytes: usize,
    ignores_case: bool,
    taken: HashSet<String>,
}

impl Namespace {
    /// No name is taken in it yet. Names that come from the same engine differ enough as they are.
    pub(crate) fn of(dialect: &dyn Dialect, is_same_engine: bool) -> Self {
        Self::new(dialect.max_name_bytes(), !is_same_engine && dialect.ignores_case())
    }

    pub(crate) fn new(max_bytes: usize, ignores_case: bool) -> Self {
        Self { max_bytes, ignores_case, taken: HashSet::new() }
    }

    /// Takes a name as it is, if it fits and is free.
    pub(crate) fn reserve(&mut self, name: &str) -> bool {
        let key = if self.ignores_case { name.to_lowercase() } else { name.to_owned() };
        (1..=self.max_bytes).contains(&name.len()) && self.taken.insert(key)
    }

    /// Takes the name, or else as much of it as fits before a hash of the whole.
    pub(crate) fn take(&mut self, wanted: &str) -> String {
        let (mut name, mut seed) = (wanted.to_owned(), 0);
        while !self.reserve(&name) {
            let end = format!("_{:06x}", XxHash64::oneshot(seed, wanted.as_bytes()) >> 40);
            let room = wanted.floor_char_boundary(self.max_bytes.saturating_sub(end.len()));
            (name, seed) = (format!("{}{end}", &wanted[..room]), seed + 1);
        }
        name
    }

    /// Takes the name of a key, or else that name after its table's.
    pub(crate) fn take_for(&mut self, table: &str, wanted: &str) -> String {
        match self.reserve(wanted) {
            true => wanted.to_owned(),
            false if wanted.len() > self.max_bytes => self.take(wanted),
            false => self.take(&format!("{table}_{wanted}")),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn names_fit_and_differ(wanted in prop::collection::vec("[aAé]{0,12}", 0..30)) {
            let mut space = Namespace::new(12, true);
            let names: HashSet<_> = wanted.iter().map(|name| space.take(name).to_lowercase()).collect();
            prop_assert_eq!(names.len(), wanted.len());
            prop_assert!(names.iter().all(|name| (1..=12).contains(&name.len())));
        }
    }
}
