//! Definitions: parsed once, checked whole, then shared by their executions.

mod duplicates;
mod fault;
mod fields;
mod graph;
mod names;
mod recovery;

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet, HashMap},
};

pub(crate) use fault::Code;
pub use fault::{Fault, InvalidDefinition};
pub(crate) use fields::{Fields, whole_number};
pub(crate) use graph::Graphs;
pub use names::{activity_name, is_valid_name};
pub(crate) use recovery::Recovery;

use crate::{
    data::DataFlow,
    kinds::{
        Kind,
        task::{Resource, TaskState},
    },
};

/// The longest time-out or delay.
pub(crate) const MAX_SECONDS: u32 = 99_999_999;

/// A state machine that can be run.
#[derive(Debug)]
pub struct Machine {
    pub(crate) start_at: String,
    pub(crate) timeout_seconds: Option<u32>,
    /// Names are unique in a machine, so nested states lie here too.
    pub(crate) states: HashMap<String, State>,
    pub(crate) starts_children: bool,
}

#[derive(Debug)]
pub(crate) struct State {
    pub(crate) name: String,
    /// The state's rank in the document. Stored thread ids and task keys are built from it.
    pub(crate) number: usize,
    /// False within a distributed Map.
    pub(crate) has_history: bool,
    /// `None` ends the thread, unless the state is a Choice.
    pub(crate) next: Option<String>,
    pub(crate) flow: DataFlow,
    pub(crate) recovery: Recovery,
    pub(crate) kind: Kind,
}

impl Machine {
    /// Reads a definition, refusing whatever the interpreter could not run.
    pub fn parse(definition: &str) -> Result<Self, InvalidDefinition> {
        let not_json = |error: serde_json::Error| {
            // The parser has no other way to tell this error from the rest.
            let fault = if error.to_string().starts_with("recursion limit") {
                Code::TooDeep.at("/", format!("nested too deeply, at line {}", error.line()))
            } else {
                Code::InvalidJson.at("/", format!("not JSON: {error}"))
            };
            InvalidDefinition { faults: vec![fault] }
        };
        let document = serde_json::from_str(definition).map_err(not_json)?;
        let faults = RefCell::new(duplicates::find(definition).map_err(not_json)?);
        let machine = Fields::read_machine(&document, &faults, |fields| {
            fields.one_of("Version", &["1.0"]);
            let timeout_seconds = fields.whole_number("TimeoutSeconds", 1..=MAX_SECONDS);
            let mut graphs = Graphs::default();
            let start_at = graphs.parse(fields, false);
            let starts_children = graphs
                .states
                .values()
                .any(|state| matches!(state.resource(), Some(Resource::Child(_))));
            Some(Self { start_at, timeout_seconds, states: graphs.states, starts_children })
        });
        let faults = faults.into_inner();
        machine.filter(|_| faults.is_empty()).ok_or(InvalidDefinition { faults })
    }

    /// Whether a Task state starts an execution.
    pub fn starts_children(&self) -> bool {
        self.starts_children
    }

    /// The activities that Task states name, at any depth, as bare names.
    pub fn activity_names(&self) -> BTreeSet<&str> {
        self.activity_places().into_values().collect()
    }

    /// The same, by the place of each `Resource` that names one.
    pub fn activity_places(&self) -> BTreeMap<&str, &str> {
        let places = self.states.values().filter_map(|state| match state.resource()? {
            Resource::Activity(activity) => Some((activity.place.as_str(), activity.name.as_str())),
            Resource::Child(_) => None,
        });
        places.collect()
    }
}

impl State {
    fn resource(&self) -> Option<&Resource> {
        if let Kind::Task(TaskState { resource, .. }) = &self.kind {
            resource.as_ref()
        } else {
            None
        }
    }
}
