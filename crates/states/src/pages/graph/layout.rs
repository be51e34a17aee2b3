//! The sizes and places of boxes, labels and lines.

use std::collections::BTreeMap;

use super::{
    chart::{Chart, Edge, Node},
    layers::{Layers, Size},
    text::Lines,
};

/// Past these, a graph would be neither readable nor quick.
const MAX_STATES: usize = 500;
const MAX_SLOTS: usize = 10_000;

pub(super) const NAME_LINE: f64 = 17.0;
pub(super) const SMALL_LINE: f64 = 15.0;
pub(super) const PADDING: f64 = 8.0;
const NAME_SIZE: f64 = 14.0;
const SMALL_SIZE: f64 = 11.0;
const MIN_WIDTH: f64 = 150.0;
const MAX_TEXT_WIDTH: f64 = 190.0;
const MAX_LABEL_WIDTH: f64 = 136.0;
/// Around a chart within a box.
pub(super) const INSET: f64 = 12.0;
const PORT_GAP: f64 = 22.0;
/// The straight end of a line, which bears the arrow.
const STUB: f64 = 7.0;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Point {
    pub(super) x: f64,
    pub(super) y: f64,
}

/// Places count from its top left corner.
pub(super) struct Drawing<'a> {
    pub(super) size: Size,
    pub(super) shapes: Vec<Shape<'a>>,
    pub(super) lines: Vec<Line<'a>>,
}

pub(super) struct Shape<'a> {
    pub(super) node: &'a Node,
    pub(super) corner: Point,
    pub(super) size: Size,
    pub(super) name: Lines,
    pub(super) caption: Lines,
    /// The height of its own text, below which the inner drawings lie.
    pub(super) head: f64,
    /// Each with its corner, counted from the shape's.
    pub(super) inner: Vec<(Point, Drawing<'a>)>,
}

pub(super) struct Line<'a> {
    pub(super) edge: &'a Edge,
    /// From the source's border to the target's. Between two of them it keeps within their rectangle.
    pub(super) points: Vec<Point>,
    pub(super) label: Lines,
    pub(super) label_corner: Point,
    pub(super) label_size: Size,
}

/// `None` for a chart that is too large. With `has_standings`, each state has room for one more line.
pub(super) fn lay_out(chart: &Chart, has_standings: bool) -> Option<Drawing<'_>> {
    if chart.states().len() > MAX_STATES {
        return None;
    }
    Planner { has_standings, budget: MAX_SLOTS }.drawing(chart)
}

struct Planner {
    has_standings: bool,
    budget: usize,
}

impl Planner {
    fn drawing<'a>(&mut self, chart: &'a Chart) -> Option<Drawing<'a>> {
        let mut shapes: Vec<_> =
            chart.nodes.iter().map(|node| self.shape(node)).collect::<Option<_>>()?;
        let mut lines = Vec::from_iter(chart.edges.iter().map(Line::unplaced));
        let sizes = Vec::from_iter(shapes.iter().map(|shape| shape.size));
        let labels = Vec::from_iter(lines.iter().map(|line| line.label_size));
        let layers = Layers::arrange(&sizes, &chart.edges, &labels, &mut self.budget)?;
        let grid = Grid::new(&layers);
        for (slot, shape) in shapes.iter_mut().enumerate() {
            shape.corner = grid.corner(slot);
        }
        for (line, route) in lines.iter_mut().zip(&layers.routes) {
            line.points = grid.points(route);
            line.label_corner = grid.corner(route[1]);
        }
        let rights = layers.slots.iter().map(|slot| slot.centre + slot.size.width / 2.0);
        let height = grid.bands.last().map_or(0.0, |band| band.1);
        Some(Drawing { size: Size { width: rights.fold(0.0, f64::max), height }, shapes, lines })
    }

    fn shape<'a>(&mut self, node: &'a Node) -> Option<Shape<'a>> {
        let name = Lines::wrap(&node.name, NAME_SIZE, MAX_TEXT_WIDTH, 4);
        let caption = Lines::wrap(&node.caption, SMALL_SIZE, MAX_TEXT_WIDTH, 2);
        let standing = if self.has_standings { SMALL_LINE } else { 0.0 };
        let head = name.height(NAME_LINE) + caption.height(SMALL_LINE) + standing + 2.0 * PADDING;
        let width = (name.width.max(caption.width) + 2.0 * PADDING).max(MIN_WIDTH);
        let (mut inner, mut right, mut height) = (Vec::new(), 0.0, head);
        for chart in &node.inner {
            let drawing = self.drawing(chart)?;
            let corner = Point { x: right + INSET, y: head + INSET };
            right = corner.x + drawing.size.width + INSET;
            height = height.max(corner.y + drawing.size.height + INSET);
            inner.push((corner, drawing));
        }
        for (corner, _) in &mut inner {
            corner.x += (width - right).max(0.0) / 2.0;
        }
        let size = match node.kind {
            Some(_) => Size { width: width.max(right), height },
            None => Size { width: 56.0, height: 24.0 },
        };
        Some(Shape { node, corner: Point::default(), size, name, caption, head, inner })
    }
}

impl<'a> Line<'a> {
    fn unplaced(edge: &'a Edge) -> Self {
        let text = edge.label.as_deref().unwrap_or_default();
        let label = Lines::wrap(text, SMALL_SIZE, MAX_LABEL_WIDTH, 3);
        let label_size = if label.lines.is_empty() && edge.from != edge.to {
            Size::default()
        } else {
            Size { width: label.width.max(PORT_GAP) + 8.0, height: label.height(SMALL_LINE) + 4.0 }
        };
        Self { edge, points: Vec::new(), label, label_corner: Point::default(), label_size }
    }
}

/// Layers with their heights.
struct Grid<'a> {
    layers: &'a Layers,
    /// The top and the bottom of each row. Lines move sideways only between rows.
    bands: Vec<(f64, f64)>,
    /// Where a line meets a node, by the node, the line's next slot and whether it arrives.
    ports: BTreeMap<(usize, usize, bool), f64>,
}

impl<'a> Grid<'a> {
    fn new(layers: &'a Layers) -> Self {
        let slots = &layers.slots;
        let mut reach = vec![0.0_f64; layers.rows.len()];
        for pair in layers.routes.iter().flat_map(|route| route.windows(2)) {
            let (one, other) = (&slots[pair[0]], &slots[pair[1]]);
            let lower = one.row.max(other.row);
            reach[lower] = reach[lower].max((one.centre - other.centre).abs());
        }
        let mut bands: Vec<(f64, f64)> = Vec::new();
        for (row, reach) in layers.rows.iter().zip(reach) {
            let top = bands.last().map_or(0.0, |above| above.1 + (14.0 + reach / 6.0).min(56.0));
            let height = row.iter().map(|slot| slots[*slot].size.height).fold(0.0, f64::max);
            bands.push((top, top + height));
        }
        Self { layers, bands, ports: ports(layers) }
    }

    fn corner(&self, slot: usize) -> Point {
        let slot = &self.layers.slots[slot];
        let (top, bottom) = self.bands[slot.row];
        let y =
            if slot.row.is_multiple_of(2) { top } else { (top + bottom - slot.size.height) / 2.0 };
        Point { x: slot.centre - slot.size.width / 2.0, y }
    }

    fn points(&self, route: &[usize]) -> Vec<Point> {
        let (slots, last) = (&self.layers.slots, route.len() - 1);
        let mut points = self.end(route[0], route[1], false);
        for (before, slot) in route.iter().zip(&route[1..last]) {
            let (x, (top, bottom)) = (slots[*slot].centre, self.bands[slots[*slot].row]);
            let middle = (top + bottom) / 2.0;
            let passage = if route[0] == route[last] {
                let (out, back) = (x - PORT_GAP / 2.0, x + PORT_GAP / 2.0);
                vec![(out, top), (out, middle), (back, middle), (back, top)]
            } else if slots[*before].row < slots[*slot].row {
                vec![(x, top), (x, bottom)]
            } else {
                vec![(x, bottom), (x, top)]
            };
            points.extend(passage.into_iter().map(|(x, y)| Point { x, y }));
        }
        points.extend(self.end(route[last], route[last - 1], true).into_iter().rev());
        points.dedup();
        points
    }

    /// From a node's border out of its row, towards a slot.
    fn end(&self, node: usize, towards: usize, arrives: bool) -> Vec<Point> {
        let (slot, x) = (&self.layers.slots[node], self.ports[&(node, towards, arrives)]);
        let ((top, bottom), stub) = (self.bands[slot.row], if arrives { STUB } else { 0.0 });
        let heights = if self.layers.slots[towards].row < slot.row {
            [top, top - stub]
        } else {
            [top + slot.size.height, bottom + stub]
        };
        heights.map(|y| Point { x, y }).into()
    }
}

/// Spreads the lines on each side of a node, in the order of the slots that they lead to.
fn ports(layers: &Layers) -> BTreeMap<(usize, usize, bool), f64> {
    let slots = &layers.slots;
    let mut sides: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for route in &layers.routes {
        let last = route.len() - 1;
        for (node, next, arrives) in
            [(route[0], route[1], false), (route[last], route[last - 1], true)]
        {
            sides.entry((node, slots[next].row)).or_default().push((next, arrives));
        }
    }
    let mut ports = BTreeMap::new();
    for ((node, _), mut ends) in sides {
        ends.sort_by(|a, b| slots[a.0].centre.total_cmp(&slots[b.0].centre).then(a.1.cmp(&b.1)));
        ends.dedup();
        let (centre, room) = (slots[node].centre, slots[node].size.width - 3.0 * PADDING);
        let gap = PORT_GAP.min(room / ends.len() as f64);
        let (mut least, most) = (centre - room / 2.0, centre + room / 2.0);
        for (place, &(next, arrives)) in ends.iter().enumerate() {
            let x = slots[next].centre.min(most - gap * (ends.len() - 1 - place) as f64).max(least);
            ports.insert((node, next, arrives), x);
            least = x + gap;
        }
    }
    ports
}
