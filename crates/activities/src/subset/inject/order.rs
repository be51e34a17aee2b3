//! The order in which tables can be filled.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

/// A key from one table to another, by index.
#[derive(Clone, Copy, Debug)]
pub(super) struct Edge {
    pub(super) child: usize,
    pub(super) parent: usize,
    /// Whether its check cannot wait.
    pub(super) is_immediate: bool,
}

/// One table, or several that all lead to each other.
#[derive(Debug)]
pub(super) struct Component {
    /// Its tables, parents first by the checks that cannot wait. Those of one group form a circle of such checks.
    pub(super) groups: Vec<Vec<usize>>,
    /// Whether its rows may refer to each other.
    pub(super) is_circle: bool,
}

/// Parents come first.
pub(super) fn components(tables: usize, edges: &[Edge]) -> Vec<Component> {
    let all = strongly_connected(tables, edges.iter());
    let mut component_of = vec![0; tables];
    for (component, members) in all.iter().enumerate() {
        members.iter().for_each(|table| component_of[*table] = component);
    }
    let mut components: Vec<_> =
        all.iter().map(|_| Component { groups: Vec::new(), is_circle: false }).collect();
    for edge in edges.iter().filter(|edge| component_of[edge.child] == component_of[edge.parent]) {
        components[component_of[edge.child]].is_circle = true;
    }
    for group in strongly_connected(tables, edges.iter().filter(|edge| edge.is_immediate)) {
        components[component_of[group[0]]].groups.push(group);
    }
    components
}

fn strongly_connected<'a>(tables: usize, edges: impl Iterator<Item = &'a Edge>) -> Vec<Vec<usize>> {
    let mut graph = DiGraph::<(), ()>::new();
    let nodes: Vec<_> = (0..tables).map(|_| graph.add_node(())).collect();
    graph.extend_with_edges(edges.map(|edge| (nodes[edge.child], nodes[edge.parent])));
    // This one does not recurse, and gives a component after all that it leads to.
    let components = kosaraju_scc(&graph).into_iter();
    components.map(|nodes| nodes.into_iter().map(|node| node.index()).collect()).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn no_parent_comes_too_late(keys in prop::collection::vec((0..8usize, 0..8usize, any::<bool>()), 0..14)) {
            let edges: Vec<_> = keys.into_iter().map(|(child, parent, is_immediate)| Edge { child, parent, is_immediate }).collect();
            let components = components(8, &edges);
            let mut places = [None; 8];
            for (place, component) in components.iter().enumerate() {
                for (step, group) in component.groups.iter().enumerate() {
                    for table in group {
                        prop_assert!(places[*table].replace((place, step)).is_none());
                    }
                }
            }
            prop_assert!(places.iter().all(Option::is_some));
            for edge in edges {
                let (child, parent) = (places[edge.child].unwrap(), places[edge.parent].unwrap());
                prop_assert!(parent.0 < child.0 || (parent.0 == child.0 && components[child.0].is_circle));
                prop_assert!(parent <= child || !edge.is_immediate);
            }
        }
    }
}
