//! A drawing as markup. Its colours are in `execution.css`.

use maud::{Markup, html};

use super::{
    Standing, Standings,
    chart::{Chart, Node},
    layout::{Drawing, INSET, Line, NAME_LINE, PADDING, Point, SMALL_LINE, Shape},
};

const MARGIN: f64 = 8.0;
/// A taller graph scrolls.
const BOX_HEIGHT: f64 = 700.0;
/// Up to each width, the class that stops a graph from shrinking past reading. Wider ones only scroll.
const WIDTHS: [(f64, &str); 4] =
    [(480.0, "narrow"), (700.0, "medium"), (1000.0, "wide"), (1500.0, "wider")];

pub(super) struct Painter<'a> {
    pub(super) standings: Option<&'a Standings>,
    pub(super) link: &'a dyn Fn(&str) -> String,
}

impl Painter<'_> {
    pub(super) fn graph(&self, drawing: &Drawing<'_>) -> Markup {
        let [width, height] =
            [drawing.size.width, drawing.size.height].map(|side| (side + 2.0 * MARGIN).ceil());
        let class = WIDTHS.iter().find(|(most, _)| width <= *most).map(|(_, class)| class);
        html! {
            @if width > WIDTHS[0].0 || height > BOX_HEIGHT {
                label.whole-graph { input type="checkbox"; " Show the whole graph" }
            }
            div.graph tabindex="0" role="group" aria-label="Graph of the states" {
                svg class=[class] width=(width) height=(height) viewBox={ "0 0 " (width) " " (height) } {
                    (self.drawing(Point { x: MARGIN, y: MARGIN }, drawing))
                }
            }
        }
    }

    /// What stands in for a graph that is too large.
    pub(super) fn list(&self, chart: &Chart) -> Markup {
        html! {
            p.muted { "This machine is too large to draw. Its states are:" }
            ul.state-list {
                @for node in chart.states() {
                    li {
                        a href=((self.link)(&node.name)) { (node.name) }
                        @if let Some(standing) = self.standing(node) { " " (standing.words) }
                    }
                }
            }
        }
    }

    fn standing(&self, node: &Node) -> Option<&Standing> {
        self.standings?.get(&node.name)
    }

    fn drawing(&self, corner: Point, drawing: &Drawing<'_>) -> Markup {
        html! {
            g transform=(translation(corner)) {
                @for line in &drawing.lines { (edge(line)) }
                @for line in &drawing.lines { (label(line)) }
                @for shape in &drawing.shapes {
                    g transform=(translation(shape.corner)) {
                        @if shape.node.kind.is_some() { (self.state(shape)) } @else { (mark(shape)) }
                    }
                }
            }
        }
    }

    fn state(&self, shape: &Shape<'_>) -> Markup {
        let Shape { node, size, name, caption, head, inner, .. } = shape;
        let standing = self.standing(node);
        let unvisited = self.standings.map(|_| ("unvisited", "not entered"));
        let (class, words) =
            standing.map(|it| (it.class, it.words.as_str())).or(unvisited).unwrap_or_default();
        let title = [node.name.as_str(), &node.caption, words];
        let title = Vec::from_iter(title.into_iter().filter(|part| !part.is_empty())).join(", ");
        let (width, middle) = (round(size.width), round(size.width / 2.0));
        let below_name = PADDING + name.height(NAME_LINE);
        let radius = if node.kind.as_deref() == Some("Choice") { 22 } else { 6 };
        html! {
            @if !inner.is_empty() {
                rect class={ "frame " (class) } width=(width) height=(round(size.height)) rx="6" {}
            }
            a class={ "state " (class) } href=((self.link)(&node.name)) aria-label=(title) {
                title { (title) }
                rect width=(width) height=(head) rx=(radius) {}
                (text("name", &name.lines, middle, PADDING, NAME_LINE))
                (text("caption", &caption.lines, middle, below_name, SMALL_LINE))
                @if self.standings.is_some() {
                    @let brief = standing.map_or(words, |standing| &standing.brief).to_owned();
                    (text("standing", &[brief], middle, head - PADDING - SMALL_LINE, SMALL_LINE))
                }
            }
            @for (place, (corner, drawing)) in inner.iter().enumerate() {
                @if place > 0 {
                    path.divider d=(format!("M{:.1} {head}V{:.1}", corner.x - INSET, size.height)) {}
                }
                (self.drawing(*corner, drawing))
            }
        }
    }
}

fn mark(shape: &Shape<'_>) -> Markup {
    let (width, height) = (shape.size.width, shape.size.height);
    html! {
        rect.mark width=(width) height=(height) rx=(height / 2.0) {}
        (text("caption", &shape.name.lines, width / 2.0, 0.0, height))
    }
}

fn edge(line: &Line<'_>) -> Markup {
    let [start, .., tip] = line.points[..] else { return Markup::default() };
    let mut path = format!("M{:.1} {:.1}", start.x, start.y);
    let mut heading = 1.0;
    for (from, Point { x, y }) in line.points.iter().zip(&line.points[1..]) {
        let half = (from.y + y) / 2.0;
        path += &if (from.x - x).abs() < 0.1 {
            format!("V{y:.1}")
        } else {
            format!("C{:.1} {half:.1} {x:.1} {half:.1} {x:.1} {y:.1}", from.x)
        };
        heading = (y - from.y).signum();
    }
    let arrow = format!("M{:.1} {:.1}l-4 {}h8z", tip.x, tip.y, -7.0 * heading);
    html! {
        g.edge.catch[line.edge.is_catch] { path d=(path) {} path.arrow d=(arrow) {} }
    }
}

fn label(line: &Line<'_>) -> Markup {
    let Line { edge, label, label_corner, label_size: size, .. } = line;
    html! {
        @if let Some(whole) = &edge.label {
            g.rule.catch[edge.is_catch] transform=(translation(*label_corner)) {
                title { (whole) }
                rect width=(round(size.width)) height=(size.height) rx="4" {}
                (text("caption", &label.lines, round(size.width / 2.0), 2.0, SMALL_LINE))
            }
        }
    }
}

fn text(class: &str, lines: &[String], middle: f64, top: f64, line_height: f64) -> Markup {
    html! {
        @for (place, line) in lines.iter().enumerate() {
            text class=(class) x=(middle) y=(top + (place as f64 + 0.5) * line_height) { (line) }
        }
    }
}

fn translation(corner: Point) -> String {
    format!("translate({:.1} {:.1})", corner.x, corner.y)
}

fn round(length: f64) -> f64 {
    (length * 10.0).round() / 10.0
}
