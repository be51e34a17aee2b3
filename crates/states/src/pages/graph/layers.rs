//! Sugiyama's method: boxes go into rows, so that edges lead down and cross little.
//!
//! Nodes take the even rows. An edge has a slot in every row that it passes, with its label in the
//! first, so nothing else can lie in its way.

use std::collections::{HashMap, HashSet};

use super::chart::Edge;

const NODE_GAP: f64 = 24.0;
const LANE_GAP: f64 = 14.0;
const ORDERING_SWEEPS: usize = 6;
const PLACING_SWEEPS: usize = 25;

#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    pub(super) width: f64,
    pub(super) height: f64,
}

/// The room of a node, a label or a passing edge.
#[derive(Default)]
pub(super) struct Slot {
    pub(super) size: Size,
    pub(super) row: usize,
    pub(super) centre: f64,
    /// Its neighbours in the rows above and below, with how hard each pulls.
    neighbours: [Vec<(usize, f64)>; 2],
}

pub(super) struct Layers {
    /// The nodes come first, in their order.
    pub(super) slots: Vec<Slot>,
    pub(super) rows: Vec<Vec<usize>>,
    /// The slots of each edge, from its source to its target.
    pub(super) routes: Vec<Vec<usize>>,
}

impl Layers {
    /// Takes its slots from `budget`, and gives `None` when that runs out.
    pub(super) fn arrange(
        nodes: &[Size],
        edges: &[Edge],
        labels: &[Size],
        budget: &mut usize,
    ) -> Option<Self> {
        let mut layers = Self { slots: Vec::new(), rows: Vec::new(), routes: Vec::new() };
        for (size, rank) in nodes.iter().zip(ranks(nodes.len(), edges)) {
            layers.add_slot(*size, rank * 2);
        }
        let mut lanes = HashMap::new();
        for (edge, label) in edges.iter().zip(labels) {
            let before = layers.slots.len();
            layers.route(edge, *label, &mut lanes);
            *budget = budget.checked_sub(layers.slots.len() - before)?;
        }
        // Errors start out on the right. With loops there too, the left is often better.
        let mut errors_left = layers.rows.clone();
        let of_errors = edges.iter().zip(&layers.routes).filter(|(edge, _)| edge.is_catch);
        let error_labels: HashSet<_> = of_errors.map(|(_, route)| route[1]).collect();
        errors_left.iter_mut().for_each(|row| row.sort_by_key(|slot| !error_labels.contains(slot)));
        let first = layers.order();
        layers.rows = errors_left;
        let second = layers.order();
        layers.rows = if second.0 < first.0 { second.1 } else { first.1 };
        layers.place();
        Some(layers)
    }

    fn add_slot(&mut self, size: Size, row: usize) -> usize {
        self.rows.resize(self.rows.len().max(row + 1), Vec::new());
        self.rows[row].push(self.slots.len());
        self.slots.push(Slot { size, row, ..Slot::default() });
        self.slots.len() - 1
    }

    /// Edges of one kind to one target join, or a handler of every state's errors would fill the page.
    fn route(
        &mut self,
        edge: &Edge,
        label: Size,
        lanes: &mut HashMap<(usize, usize, bool), usize>,
    ) {
        let (top, bottom) = (self.slots[edge.from].row, self.slots[edge.to].row);
        let passed: Vec<_> = match top.cmp(&bottom) {
            std::cmp::Ordering::Less => (top + 1..bottom).collect(),
            std::cmp::Ordering::Equal => vec![top + 1],
            std::cmp::Ordering::Greater => (bottom + 1..top).rev().collect(),
        };
        let mut route = vec![edge.from, self.add_slot(label, passed[0])];
        for &row in &passed[1..] {
            let lane = lanes.entry((edge.to, row, edge.is_catch));
            route.push(*lane.or_insert_with(|| self.add_slot(Size::default(), row)));
        }
        route.push(edge.to);
        // The usual way stays straight, and errors and loops bend.
        let pull = if edge.is_catch || bottom <= top { 1.0 } else { 6.0 };
        for pair in route.windows(2) {
            let is_down = self.slots[pair[0]].row < self.slots[pair[1]].row;
            let (upper, lower) = if is_down { (pair[0], pair[1]) } else { (pair[1], pair[0]) };
            if !self.slots[upper].neighbours[1].iter().any(|(known, _)| *known == lower) {
                self.slots[upper].neighbours[1].push((lower, pull));
                self.slots[lower].neighbours[0].push((upper, pull));
            }
        }
        self.routes.push(route);
    }

    /// Down the rows and up again in turn, each with the side that the sweep comes from.
    fn sweeps(&self, count: usize) -> impl Iterator<Item = (usize, usize)> + use<> {
        let rows = self.rows.len();
        (0..count).flat_map(move |sweep| {
            (0..rows).map(move |row| if sweep % 2 == 0 { (row, 0) } else { (rows - 1 - row, 1) })
        })
    }

    /// Sorts each row by the mean place of its slots' neighbours, and gives the fewest crossings of any
    /// sweep, with its rows. On the way down loops and errors count most, which draws their states to the side.
    /// Every third sweep turns ties round, to get out of a tangle.
    fn order(&mut self) -> (usize, Vec<Vec<usize>>) {
        let (count, mut places) = (self.rows.len(), vec![0; self.slots.len()]);
        let mut best = (usize::MAX, Vec::new());
        for (turn, (row, side)) in self.sweeps(ORDERING_SWEEPS).enumerate() {
            let row = &mut self.rows[row];
            let is_linked = |slot: &usize| !self.slots[*slot].neighbours[side].is_empty();
            let mut linked = Vec::from_iter(row.iter().copied().filter(is_linked).map(|slot| {
                let neighbours = &self.slots[slot].neighbours[side];
                let weights = neighbours.iter().map(|(_, pull)| pull.powi(-i32::from(side == 0)));
                let moments = neighbours.iter().zip(weights.clone());
                let sum: f64 =
                    moments.map(|((other, _), weight)| places[*other] as f64 * weight).sum();
                (sum / weights.sum::<f64>(), slot)
            }));
            if turn / count % 3 == 2 {
                linked.reverse();
            }
            linked.sort_by(|one, other| one.0.total_cmp(&other.0));
            for (place, (_, slot)) in row.iter_mut().filter(|slot| is_linked(slot)).zip(linked) {
                *place = slot;
            }
            for (place, slot) in row.iter().enumerate() {
                places[*slot] = place;
            }
            if (turn + 1).is_multiple_of(count) {
                let crossings = self.rows.iter().map(|row| self.crossings(row, &places)).sum();
                if crossings < best.0 {
                    best = (crossings, self.rows.clone());
                }
            }
        }
        best
    }

    /// Among the lines from a row to the next.
    fn crossings(&self, row: &[usize], places: &[usize]) -> usize {
        let (mut reached, mut crossings) = (Vec::new(), 0);
        for slot in row {
            let ends = || self.slots[*slot].neighbours[1].iter().map(|(below, _)| places[*below]);
            for end in ends() {
                crossings += reached.len() - reached.partition_point(|other| *other <= end);
            }
            for end in ends() {
                reached.insert(reached.partition_point(|other| *other <= end), end);
            }
        }
        crossings
    }

    /// The first and the last sweep follow the row above alone, which keeps chains straight.
    fn place(&mut self) {
        let (rows, last) = (self.rows.len(), PLACING_SWEEPS - 1);
        for (turn, (row, _)) in self.sweeps(PLACING_SWEEPS).enumerate() {
            self.place_row(row, if turn < rows || turn / rows == last { 1 } else { 2 });
        }
        let lefts = self.slots.iter().map(|slot| slot.centre - slot.size.width / 2.0);
        let left = lefts.fold(f64::INFINITY, f64::min);
        self.slots.iter_mut().for_each(|slot| slot.centre -= left);
    }

    /// Moves a row's slots as near to their neighbours as their order and gaps allow. Slots that would
    /// collide move as one block, which is isotonic regression by pooling adjacent violators.
    fn place_row(&mut self, row: usize, sides: usize) {
        let mut blocks: Vec<Block> = Vec::new();
        let (mut offsets, mut edge, mut was_lane) = (Vec::new(), 0.0, false);
        for &slot in &self.rows[row] {
            let Slot { size, centre, neighbours, .. } = &self.slots[slot];
            let is_lane = row % 2 == 1 || size.width == 0.0;
            let offset =
                edge + if is_lane || was_lane { LANE_GAP } else { NODE_GAP } + size.width / 2.0;
            (edge, was_lane) = (offset + size.width / 2.0, is_lane);
            offsets.push(offset);
            let mut block = Block { count: 1, weight: 0.0, moment: 0.0 };
            let pulls = neighbours[..sides].iter().flatten();
            // With nothing below to hold it, a chain would give way to each error's label in turn.
            let power = if sides == 1 { 4 } else { 1 };
            let pulls = pulls.map(|(other, pull)| (self.slots[*other].centre, pull.powi(power)));
            for (towards, pull) in pulls.chain([(*centre, 0.001)]) {
                block.weight += pull;
                block.moment += pull * (towards - offset);
            }
            while let Some(left) = blocks.pop_if(|left| left.shift() > block.shift()) {
                block.count += left.count;
                block.weight += left.weight;
                block.moment += left.moment;
            }
            blocks.push(block);
        }
        let shifts =
            blocks.iter().flat_map(|block| std::iter::repeat_n(block.shift(), block.count));
        for ((slot, offset), shift) in self.rows[row].iter().zip(offsets).zip(shifts) {
            self.slots[*slot].centre = offset + shift;
        }
    }
}

struct Block {
    count: usize,
    weight: f64,
    moment: f64,
}

impl Block {
    fn shift(&self) -> f64 {
        self.moment / self.weight
    }
}

/// The longest way to each node, without the edges that close a loop.
fn ranks(count: usize, edges: &[Edge]) -> Vec<usize> {
    let mut targets = vec![Vec::new(); count];
    for edge in edges {
        targets[edge.from].push(edge.to);
    }
    let (mut seen, mut finished) = (vec![false; count], Vec::new());
    for root in 0..count {
        let mut path = Vec::new();
        if !std::mem::replace(&mut seen[root], true) {
            path.push((root, targets[root].iter()));
        }
        while let Some((node, rest)) = path.last_mut() {
            match rest.find(|target| !seen[**target]) {
                Some(&target) => {
                    seen[target] = true;
                    path.push((target, targets[target].iter()));
                }
                None => {
                    finished.push(*node);
                    path.pop();
                }
            }
        }
    }
    let (mut ranks, mut ranked) = (vec![0; count], vec![false; count]);
    for &node in finished.iter().rev() {
        ranked[node] = true;
        for &target in targets[node].iter().filter(|target| !ranked[**target]) {
            ranks[target] = ranks[target].max(ranks[node] + 1);
        }
    }
    ranks
}
