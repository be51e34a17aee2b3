//! The states and transitions of a definition, whatever else is wrong with it.

use std::collections::HashMap;

use serde_json::Value;

use super::rules;

/// The graph of a machine, a branch or a Map's processor. Its first node is where it starts.
#[derive(Default)]
pub(super) struct Chart {
    pub(super) nodes: Vec<Node>,
    pub(super) edges: Vec<Edge>,
}

pub(super) struct Node {
    pub(super) name: String,
    /// Such as `Task`. `None` for the marks of the start and an end.
    pub(super) kind: Option<String>,
    /// The kind, and what the state does.
    pub(super) caption: String,
    /// A Map's processor, or a Parallel's branches.
    pub(super) inner: Vec<Chart>,
}

pub(super) struct Edge {
    pub(super) from: usize,
    pub(super) to: usize,
    pub(super) label: Option<String>,
    pub(super) is_catch: bool,
}

impl Chart {
    pub(super) fn of_machine(definition: &Value) -> Self {
        Self::read(definition, true)
    }

    fn read(graph: &Value, is_outermost: bool) -> Self {
        let mut states = Vec::from_iter(graph["States"].as_object().into_iter().flatten());
        states.sort_by_key(|(name, _)| graph["StartAt"] != name.as_str());
        let mut chart = Self::default();
        if is_outermost && !states.is_empty() {
            chart.nodes.push(Node::mark("Start"));
            chart.edges.push(Edge { from: 0, to: 1, label: None, is_catch: false });
        }
        let first = chart.nodes.len();
        let places: HashMap<_, _> =
            states.iter().map(|(name, _)| name.as_str()).zip(first..).collect();
        chart.nodes.extend(states.iter().map(|(name, state)| Node::state(name, state)));
        for (from, (_, state)) in (first..).zip(states) {
            // Within a box, a state that nothing leaves is plainly an end.
            if state["End"] == true && (is_outermost || !list(&state["Catch"]).is_empty()) {
                chart.edges.push(Edge {
                    from,
                    to: chart.nodes.len(),
                    label: None,
                    is_catch: false,
                });
                chart.nodes.push(Node::mark("End"));
            }
            for (target, label, is_catch) in transitions(state) {
                if let Some(&to) = target.as_str().and_then(|name| places.get(name)) {
                    chart.edges.push(Edge { from, to, label, is_catch });
                }
            }
        }
        chart
    }

    /// The states at any depth.
    pub(super) fn states(&self) -> Vec<&Node> {
        let own = self.nodes.iter().filter(|node| node.kind.is_some());
        own.flat_map(|node| [node].into_iter().chain(node.inner.iter().flat_map(Self::states)))
            .collect()
    }
}

impl Node {
    fn mark(name: &str) -> Self {
        Self { name: name.to_owned(), kind: None, caption: String::new(), inner: Vec::new() }
    }

    fn state(name: &str, state: &Value) -> Self {
        let kind = state["Type"].as_str().unwrap_or("State");
        let caption = match work(kind, state) {
            Some(work) => format!("{kind} · {work}"),
            None => kind.to_owned(),
        };
        let inner = inner_graphs(state).map(|graph| Chart::read(graph, false)).collect();
        Self { name: name.to_owned(), kind: Some(kind.to_owned()), caption, inner }
    }
}

/// A Map's processor, or a Parallel's branches.
pub(in crate::pages) fn inner_graphs(state: &Value) -> impl Iterator<Item = &Value> {
    let processor = state.get("ItemProcessor").or(state.get("Iterator"));
    processor.into_iter().chain(list(&state["Branches"]))
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Each target with its label, and whether an error leads there.
fn transitions(state: &Value) -> impl Iterator<Item = (&Value, Option<String>, bool)> {
    let choices = list(&state["Choices"]).iter();
    let catchers = list(&state["Catch"]).iter().map(|catcher| {
        let errors = list(&catcher["ErrorEquals"]).iter().filter_map(Value::as_str);
        let errors = errors.map(|error| if error == "States.ALL" { "any error" } else { error });
        (&catcher["Next"], Some(format!("catch {}", Vec::from_iter(errors).join(", "))), true)
    });
    [(&state["Next"], None, false)]
        .into_iter()
        .chain(choices.map(|rule| (&rule["Next"], Some(rules::describe(rule)), false)))
        .chain([(&state["Default"], Some("otherwise".to_owned()), false)])
        .chain(catchers)
}

fn work(kind: &str, state: &Value) -> Option<String> {
    match kind {
        "Task" => {
            let resource = state["Resource"].as_str()?;
            let arguments = state.get("Parameters").unwrap_or(&state["Arguments"]);
            let machine =
                arguments["StateMachineArn"].as_str().and_then(|it| it.rsplit(':').next());
            Some(match asl::activity_name(resource) {
                Some(activity) => activity.to_owned(),
                None => format!("starts {}", machine.unwrap_or("a machine")),
            })
        }
        "Map" => {
            let limit = state["MaxConcurrency"].as_u64().filter(|limit| *limit > 0)?;
            Some(format!("{limit} at a time"))
        }
        "Wait" => Some(format!("{} s", state["Seconds"].as_u64()?)),
        "Fail" => state["Error"].as_str().map(str::to_owned),
        _ => None,
    }
}
