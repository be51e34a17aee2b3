//! Definitions: parsed once, checked whole, then shared by their executions.

mod duplicates;
mod fields;
mod graph;
mod names;
mod recovery;

use std::{
    cell::RefCell,
    collections::{BTreeSet, HashMap},
    fmt,
};

pub(crate) use fields::{Fields, whole_number};
pub(crate) use graph::Graphs;
pub use names::{activity_name, is_valid_name};
pub(crate) use recovery::Recovery;

use crate::{data::DataFlow, kinds::Kind};

/// The longest time-out or delay.
pub(crate) const MAX_SECONDS: u32 = 99_999_999;

/// A state machine that can be run.
#[derive(Debug)]
pub struct Machine {
    pub(crate) start_at: String,
    pub(crate) timeout_seconds: Option<u32>,
    /// Names are unique in a machine, so nested states lie here too.
    pub(crate) states: HashMap<String, State>,
}

#[derive(Debug)]
pub(crate) struct State {
    pub(crate) name: String,
    /// The state's rank in the document. Stored thread ids and task keys are built from it.
    pub(crate) number: usize,
    /// `None` ends the thread.
    pub(crate) next: Option<String>,
    pub(crate) flow: DataFlow,
    pub(crate) recovery: Recovery,
    pub(crate) kind: Kind,
}

/// One thing that is wrong with a definition.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    /// Where it is, such as `/States/Load/Next`.
    pub place: String,
    /// What is wrong there.
    pub message: String,
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.place, self.message)
    }
}

/// Everything that is wrong with a definition.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{}", .faults.iter().map(Fault::to_string).collect::<Vec<_>>().join("; "))]
pub struct InvalidDefinition {
    /// At least one.
    pub faults: Vec<Fault>,
}

impl Machine {
    /// Reads a definition, refusing whatever the interpreter could not run.
    pub fn parse(definition: &str) -> Result<Self, InvalidDefinition> {
        let not_json = |error: serde_json::Error| InvalidDefinition {
            faults: vec![Fault { place: "/".to_owned(), message: format!("not JSON: {error}") }],
        };
        let document = serde_json::from_str(definition).map_err(not_json)?;
        let faults = RefCell::new(duplicates::find(definition).map_err(not_json)?);
        let machine = Fields::read(&document, String::new(), &faults, |fields| {
            fields.only("Version", "1.0");
            fields.only("QueryLanguage", "JSONPath");
            let timeout_seconds = fields.whole_number("TimeoutSeconds", 1..=MAX_SECONDS);
            let mut graphs = Graphs::default();
            let start_at = graphs.parse(fields);
            Some(Self { start_at, timeout_seconds, states: graphs.states })
        });
        let faults = faults.into_inner();
        machine.filter(|_| faults.is_empty()).ok_or(InvalidDefinition { faults })
    }

    /// The activities that Task states name, at any depth, as bare names.
    pub fn activity_names(&self) -> BTreeSet<&str> {
        let names = self.states.values().filter_map(|state| match &state.kind {
            Kind::Task(task) => Some(task.activity.as_str()),
            _ => None,
        });
        names.collect()
    }
}
