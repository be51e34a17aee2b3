//! `StartAt` and `States`: the graph of a machine, a branch or a Map's processor.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};

use super::{Code, Fields, Recovery, State, is_valid_name};
use crate::{
    data::DataFlow,
    kinds::{Kind, choice::ChoiceState},
};

/// Gathers the states of every graph in a definition.
#[derive(Default)]
pub(crate) struct Graphs {
    pub(super) states: HashMap<String, State>,
    names: HashSet<String>,
    labels: HashSet<String>,
    within_distributed_map: bool,
    /// What the graphs within the current one assign, with the places.
    inner_variables: Vec<(String, String)>,
}

impl Graphs {
    /// Reads one graph and gives the name of its first state.
    pub(crate) fn parse(&mut self, fields: &mut Fields<'_>, is_distributed: bool) -> String {
        let outside = self.within_distributed_map;
        self.within_distributed_map |= is_distributed;
        let mut variables = std::mem::take(&mut self.inner_variables);
        let start_at = fields.require("StartAt").text("StartAt");
        if let Some(members) =
            fields.require("States").typed("States", "an object", Value::as_object)
        {
            let parse = |(name, body): (&String, _)| {
                fields.nested(&format!("States/{name}"), body, |fields| {
                    self.parse_state(name, fields)
                })
            };
            let states: Vec<_> = members.iter().filter_map(parse).collect();
            check_transitions(fields, start_at, members, &states);
            self.check_variables(fields, &states);
            self.states.extend(states.into_iter().map(|state| (state.name.clone(), state)));
        }
        self.within_distributed_map = outside;
        // On AWS the items of a distributed Map are executions, free to reuse any name.
        if !is_distributed {
            variables.append(&mut self.inner_variables);
        }
        self.inner_variables = variables;
        start_at.unwrap_or_default().to_owned()
    }

    /// An inner scope cannot assign a name of an outer one, whose value it would only seem to change.
    fn check_variables(&mut self, fields: &Fields<'_>, states: &[State]) {
        let own: Vec<_> = states.iter().flat_map(State::variables).collect();
        let names: HashSet<_> = own.iter().map(|(name, _)| name).collect();
        for (name, place) in self.inner_variables.extract_if(.., |(name, _)| names.contains(name)) {
            let message = format!("'{name}' is also assigned outside this Map or Parallel");
            fields.report(Code::DuplicateVariable.at(place, message));
        }
        self.inner_variables.extend(own.into_iter().cloned());
    }

    pub(crate) fn parse_label(&mut self, fields: &mut Fields<'_>) -> Option<String> {
        let label = fields.text("Label")?;
        if !is_valid_name(label) || label.chars().count() > 40 {
            let message = "must have 1 to 40 characters, with no white space or reserved sign";
            fields.coded_fault(Code::InvalidLabel, "Label", message);
        }
        if !self.labels.insert(label.to_owned()) {
            fields.coded_fault(Code::DuplicateLabel, "Label", "another Map has this label");
        }
        Some(label.to_owned())
    }

    fn parse_state(&mut self, name: &str, fields: &mut Fields<'_>) -> Option<State> {
        let number = self.names.len();
        if !self.names.insert(name.to_owned()) {
            fields.coded_fault(
                Code::DuplicateState,
                "",
                "another state of the machine has this name",
            );
        }
        if !(1..=80).contains(&name.chars().count()) {
            fields.coded_fault(
                Code::InvalidStateName,
                "",
                "a state's name must have 1 to 80 characters",
            );
        }
        fields.begin_state();
        let (mut flow, mut recovery) = (DataFlow::default(), Recovery::default());
        let kind = Kind::parse(fields, &mut flow, &mut recovery, self)?;
        let next = if kind.takes_next() { parse_next(fields) } else { None };
        let has_history = !self.within_distributed_map;
        Some(State { name: name.to_owned(), number, has_history, next, flow, recovery, kind })
    }
}

fn check_transitions(
    fields: &Fields<'_>,
    start_at: Option<&str>,
    members: &Map<String, Value>,
    states: &[State],
) {
    let exists = |place: &str, target: &str| {
        let exists = members.contains_key(target);
        if !exists {
            fields.coded_fault(
                Code::MissingTarget,
                place,
                format!("there is no state '{target}' at this level"),
            );
        }
        exists
    };
    let mut is_whole = start_at.is_some_and(|start_at| exists("StartAt", start_at));
    for state in states {
        for (place, target) in state.transitions() {
            is_whole &= exists(&format!("States/{}/{place}", state.name), target);
        }
    }
    // In a broken graph, the checks below would only repeat what has been reported.
    if !is_whole || states.len() < members.len() {
        return;
    }
    let by_name: HashMap<_, _> = states.iter().map(|state| (state.name.as_str(), state)).collect();
    let mut reached = HashSet::new();
    let mut frontier = Vec::from_iter(start_at);
    while let Some(name) = frontier.pop() {
        if reached.insert(name) {
            frontier.extend(by_name[name].transitions().map(|(_, target)| target));
        }
    }
    for state in states.iter().filter(|state| !reached.contains(state.name.as_str())) {
        fields.coded_fault(
            Code::MissingTarget,
            &format!("States/{}", state.name),
            "no transition leads to this state",
        );
    }
    if states.iter().all(|state| state.next.is_some() || state.choice().is_some()) {
        fields.coded_fault(Code::MissingEnd, "States", "no state ends the run");
    }
}

fn parse_next(fields: &mut Fields<'_>) -> Option<String> {
    let ends = fields.typed("End", "true or false", Value::as_bool).unwrap_or(false);
    if ends == fields.has("Next") {
        fields.fault("", "a state needs either Next or \"End\": true");
    }
    fields.text("Next").map(str::to_owned)
}

impl State {
    fn choice(&self) -> Option<&ChoiceState> {
        if let Kind::Choice(choice) = &self.kind { Some(choice) } else { None }
    }

    /// The variables that it may assign, with their places.
    fn variables(&self) -> impl Iterator<Item = &(String, String)> {
        let catchers = self.recovery.catchers.iter().map(|catcher| &catcher.flow.handover);
        let rules = self.choice().into_iter().flat_map(ChoiceState::handovers);
        catchers.chain(rules).chain([&self.flow.handover]).flat_map(|handover| &handover.variables)
    }

    /// Each state that may follow, with the field that names it.
    fn transitions(&self) -> impl Iterator<Item = (String, &str)> {
        let next = self.next.iter().map(|next| ("Next".to_owned(), next.as_str()));
        let catchers = self.recovery.catchers.iter().enumerate();
        next.chain(self.choice().into_iter().flat_map(ChoiceState::transitions)).chain(
            catchers.map(|(index, catcher)| (format!("Catch/{index}/Next"), catcher.next.as_str())),
        )
    }
}
