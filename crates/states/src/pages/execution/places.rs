//! Where in its definition a step stands.

use std::collections::HashMap;

use asl::VisitKey;
use maud::{Markup, html};
use serde_json::Value;

use super::Names;
use crate::{pages::graph::inner_graphs, store::StoredVisit};

/// Each state's definition, and the name of the Map or Parallel around it.
pub(super) struct Places<'a>(HashMap<&'a str, (&'a Value, Option<&'a str>)>);

/// A Map or a Parallel around a step.
pub(super) struct Around<'a> {
    pub(super) state: &'a str,
    pub(super) key: VisitKey,
    /// The index of a Map's item.
    pub(super) item: Option<u64>,
}

impl<'a> Places<'a> {
    pub(super) fn new(definition: &'a Value) -> Self {
        let (mut states, mut graphs) = (HashMap::new(), vec![(definition, None)]);
        while let Some((graph, around)) = graphs.pop() {
            for (name, state) in graph["States"].as_object().into_iter().flatten() {
                states.insert(name.as_str(), (state, around));
                graphs.extend(inner_graphs(state).map(|inner| (inner, Some(name.as_str()))));
            }
        }
        Self(states)
    }

    pub(super) fn definition(&self, state: &str) -> &'a Value {
        self.0.get(state).map_or(&Value::Null, |(definition, _)| definition)
    }

    pub(super) fn kind(&self, state: &str) -> &'a str {
        self.definition(state)["Type"].as_str().unwrap_or_default()
    }

    /// The outermost first.
    pub(super) fn around(&self, step: &StoredVisit) -> Vec<Around<'a>> {
        let outer = |state: &str| self.0.get(state)?.1;
        let states = std::iter::successors(outer(&step.visit.state), |state| outer(state));
        let levels = states.zip(step.key.surroundings().into_iter().rev());
        let mut around = Vec::from_iter(levels.map(|(state, (key, index))| Around {
            state,
            key,
            item: (self.kind(state) == "Map").then_some(index),
        }));
        around.reverse();
        around
    }

    /// As `item 3 › item 17`, each a link to that item's steps.
    pub(super) fn items(&self, names: &Names, step: &StoredVisit) -> Markup {
        let items = self.around(step).into_iter().filter_map(|it| Some((it.item?, it)));
        html! {
            @for (place, (index, around)) in items.enumerate() {
                @if place > 0 { " ›" }
                " "
                a.item href=(names.timeline_address(&[("within", &around.key.item(index))]))
                    title={ "The steps of this item of " (around.state) } { "item " (index) }
            }
        }
    }
}
