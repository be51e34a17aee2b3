//! From rules to what becomes of each column.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use rows::TextReader;
use stores::{Error, ErrorKind, Filling, Result, Structure};

use super::input::{ColumnRule, Rule};
use super::method::Method;
use super::proofs::Originals;
use super::schema::{Place, Schema};
use crate::bulk_insert::columns::require;

#[derive(Clone)]
pub(super) enum Change {
    Null,
    Constant(String),
    Keyed(Arc<Keyed>),
}

/// Shared by the columns that keys tie together.
pub(super) struct Keyed {
    pub(super) method: Method,
    /// Kept where a collision would do harm.
    pub(super) originals: Option<Mutex<Originals>>,
}

/// What becomes of a column, and by which rule.
pub(super) struct Decision {
    pub(super) change: Change,
    rule: usize,
}

/// `tables` has the table of each rule.
pub(super) fn decide(
    schema: &Schema,
    rules: &[ColumnRule],
    tables: &[usize],
) -> Result<BTreeMap<Place, Decision>> {
    let mut planner = Planner { schema, rules, named: Vec::new(), decisions: BTreeMap::new() };
    for (index, (rule, table)) in rules.iter().zip(tables).enumerate() {
        let Structure { name, columns, .. } = &schema.tables[*table];
        let names: Vec<_> = columns.iter().map(|column| &column.name).collect();
        let key = format!("Mask.Columns[{index}]");
        let place = (*table, require(&names, &rule.column, &key, &format!("table {name}"))?);
        if let Some(other) = planner.named.iter().position(|named| *named == place) {
            let cause = format!("{} already has a rule, Columns[{other}]", schema.name(place));
            return Err(invalid(index, cause));
        }
        planner.named.push(place);
    }
    // NULL goes last: it refers to nothing, so it can stand in a column whose parent has another rule.
    let (nulls, others): (Vec<_>, Vec<_>) =
        (0..rules.len()).partition(|index| rules[*index].rule == Rule::Null);
    for index in others.into_iter().chain(nulls) {
        planner.follow(index)?;
    }
    planner.cover_computed()?;
    Ok(planner.decisions)
}

fn invalid(rule: usize, cause: impl Into<String>) -> Error {
    ErrorKind::InvalidInput.because(cause).at(format_args!("Mask.Columns[{rule}]"))
}

struct Planner<'a> {
    schema: &'a Schema<'a>,
    rules: &'a [ColumnRule],
    /// The column of each rule.
    named: Vec<Place>,
    decisions: BTreeMap<Place, Decision>,
}

impl Planner<'_> {
    /// `why` completes a sentence about a column that the rule has reached.
    fn refusal(&self, rule: usize, place: Place, why: impl std::fmt::Display) -> Error {
        let (name, own) = (self.schema.name(place), self.schema.name(self.named[rule]));
        match place == self.named[rule] {
            true => invalid(rule, format!("{name} {why}")),
            false => invalid(rule, format!("{name}, which follows {own}, {why}")),
        }
    }

    fn follow(&mut self, index: usize) -> Result<()> {
        let (schema, rule, start) = (self.schema, &self.rules[index], self.named[index]);
        let is_key = |place: &Place| schema.is_tied(*place) || schema.is_in_unique_key(*place);
        let (places, change) = match rule.constant().map_err(|why| invalid(index, why))? {
            Some(text) => {
                let places = schema.referring(start);
                if let Some(place) = [start].iter().chain(&places).find(|place| is_key(place)) {
                    let why = "is part of a key, which a Constant would break. Take Hash";
                    return Err(self.refusal(index, *place, why));
                }
                let mut reader = TextReader::new(&schema.column(start).logical, 1, 0);
                if let Err(unfit) = reader.push(&text) {
                    let why = format!("cannot hold the Value: {}", reader.explain(unfit));
                    return Err(self.refusal(index, start, why));
                }
                (places, Change::Constant(text))
            }
            None if rule.rule == Rule::Null => {
                let places = schema.referring(start);
                let is_required = |place: &&Place| {
                    !schema.column(**place).nullable || schema.is_in_primary_key(**place)
                };
                if let Some(place) = places.iter().find(is_required) {
                    return Err(self.refusal(index, *place, "cannot be NULL. Take another rule"));
                }
                (places, Change::Null)
            }
            None => {
                if let Some(Decision { rule: other, .. }) = self.decisions.get(&start) {
                    let theirs = self.rules[*other].rule;
                    return match theirs == rule.rule {
                        true => Ok(()),
                        false => Err(self.refusal(*other, start, format_args!(
                            "has the rule {:?} as well as {theirs:?}. Columns that a foreign key ties need the same", rule.rule
                        ))),
                    };
                }
                let places = schema.tied(start);
                let (listed, is_key) =
                    (Vec::from_iter(places.iter().copied()), places.iter().any(is_key));
                let columns: Vec<_> = listed.iter().map(|place| schema.column(*place)).collect();
                let method = Method::of(rule.rule, &columns, is_key)
                    .map_err(|(at, why)| self.refusal(index, listed[at], why))?;
                (
                    places,
                    Change::Keyed(Arc::new(Keyed {
                        method,
                        originals: is_key.then(Mutex::default),
                    })),
                )
            }
        };
        for place in places {
            self.decisions.insert(place, Decision { change: change.clone(), rule: index });
        }
        Ok(())
    }

    /// A computed column gives its inputs away, so without a rule of its own it is left to the target to compute.
    fn cover_computed(&mut self) -> Result<()> {
        let schema = self.schema;
        let mut computed = BTreeMap::new();
        for (place, Decision { rule, .. }) in &self.decisions {
            computed.extend(
                schema.computed_from(*place).into_iter().skip(1).map(|place| (place, *rule)),
            );
        }
        for (place, Decision { rule, .. }) in &self.decisions {
            if matches!(schema.column(*place).filling, Some(Filling::Generated(_)))
                && !computed.contains_key(place)
            {
                let why = "is computed, and a target would compute the original again. Mask what it is computed from";
                return Err(self.refusal(*rule, *place, why));
            }
        }
        for (place, rule) in computed {
            if schema.is_tied(place) || schema.is_in_primary_key(place) {
                let why = "is computed from a masked column and is part of a key, whose joins would break";
                return Err(self.refusal(rule, place, why));
            }
            self.decisions.entry(place).or_insert(Decision { change: Change::Null, rule });
        }
        Ok(())
    }
}
