//! Rows as lines of CSV, which PostgreSQL and Transload spell alike.

use std::collections::BTreeMap;

use rand::RngExt;
use rand::distr::{Alphanumeric, SampleString};
use rand::rngs::StdRng;

pub(super) const COLUMNS: &str =
    "id bigint, version integer, amount numeric(12, 2), day date, note text";
pub(super) const HEADER: &str = "id,version,amount,day,note";

/// In no order, and perhaps with some twice.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Rows(BTreeMap<String, usize>);

/// A row whose note has about `width` characters, unless it is NULL or empty.
pub(super) fn line(id: usize, version: usize, width: usize, random: &mut StdRng) -> String {
    let text = Alphanumeric.sample_string(random, width.min(20)).repeat(width.div_ceil(20));
    let note = match random.random_range(0..20) {
        0 => String::new(),
        1 => r#""""#.to_owned(),
        2 => format!(r#""{text}, ""é€"" \N""#),
        _ => text,
    };
    let (units, cents) = (random.random_range(1..1_000_000), random.random_range(0..100));
    let (month, day) = (random.random_range(1..=12), random.random_range(1..=28));
    format!("{id},{version},{units}.{cents:02},2024-{month:02}-{day:02},{note}")
}

impl Rows {
    pub(super) fn lines(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(|(line, count)| std::iter::repeat_n(line.as_str(), *count))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Says how these differ from those that are `wanted`.
    pub(super) fn difference(&self, wanted: &Self) -> String {
        let count = |rows: &Self, line| rows.0.get(line).copied().unwrap_or(0);
        let lost: Vec<_> = wanted.0.keys().filter(|line| count(self, *line) == 0).collect();
        let (foreign, doubled): (Vec<_>, Vec<_>) = (self.0.keys())
            .filter(|line| count(self, *line) > count(wanted, *line))
            .partition(|line| count(wanted, *line) == 0);
        let kinds = [(lost, "lost"), (doubled, "doubled"), (foreign, "altered or foreign")];
        let described = kinds.into_iter().filter_map(|(lines, kind)| {
            Some(format!("{} {kind}, such as `{:.70}`", lines.len(), lines.first()?))
        });
        described.collect::<Vec<_>>().join("; ")
    }
}

impl<L: Into<String>> Extend<L> for Rows {
    fn extend<I: IntoIterator<Item = L>>(&mut self, lines: I) {
        lines.into_iter().for_each(|line| *self.0.entry(line.into()).or_default() += 1);
    }
}

impl<L: Into<String>> FromIterator<L> for Rows {
    fn from_iter<I: IntoIterator<Item = L>>(lines: I) -> Self {
        let mut rows = Self::default();
        rows.extend(lines);
        rows
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_difference_names_what_was_lost_doubled_and_altered() {
        let (found, wanted) =
            (Rows::from_iter(["a", "a", "c", "x"]), Rows::from_iter(["c", "b", "a"]));
        assert_eq!(
            found.difference(&wanted),
            "1 lost, such as `b`; 1 doubled, such as `a`; 1 altered or foreign, such as `x`"
        );
    }
}
