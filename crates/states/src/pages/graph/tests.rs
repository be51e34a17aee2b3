use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use serde_json::{Map, Value, json};

use super::{
    chart::Chart,
    draw,
    layers::Size,
    layout::{Drawing, Point, lay_out},
    rules,
};

/// Less than any screen shows.
const SLACK: f64 = 0.01;

/// Left, top, right and bottom.
type Area = [f64; 4];

fn area(corner: Point, size: Size) -> Area {
    [corner.x, corner.y, corner.x + size.width, corner.y + size.height]
}

fn overlap(a: Area, b: Area) -> bool {
    a[0] + SLACK < b[2] && b[0] + SLACK < a[2] && a[1] + SLACK < b[3] && b[1] + SLACK < a[3]
}

fn holds(outer: Area, inner: Area) -> bool {
    (0..2).all(|side| outer[side] <= inner[side] + SLACK)
        && (2..4).all(|side| inner[side] <= outer[side] + SLACK)
}

fn assert_apart_within(outer: Area, areas: &[Area]) {
    for (place, one) in areas.iter().enumerate() {
        assert!(holds(outer, *one), "{one:?} leaves {outer:?}");
        assert!(!areas[..place].iter().any(|other| overlap(*one, *other)), "{one:?} overlaps");
    }
}

fn check(drawing: &Drawing<'_>) {
    let whole = area(Point::default(), drawing.size);
    let shapes = drawing.shapes.iter().map(|shape| area(shape.corner, shape.size));
    let labels = drawing.lines.iter().map(|line| area(line.label_corner, line.label_size));
    let boxes = Vec::from_iter(shapes.chain(labels));
    assert_apart_within(whole, &boxes);
    for (own_label, line) in (drawing.shapes.len()..).zip(&drawing.lines) {
        let ends = [line.points[0], line.points[line.points.len() - 1]];
        for (node, end) in [line.edge.from, line.edge.to].into_iter().zip(ends) {
            assert!(holds(boxes[node], area(end, Size::default())), "{end:?} misses its state");
        }
        for (a, b) in line.points.iter().zip(&line.points[1..]) {
            let piece = [a.x.min(b.x), a.y.min(b.y), a.x.max(b.x), a.y.max(b.y)];
            let mut others = boxes.iter().enumerate().filter(|(place, _)| *place != own_label);
            assert!(holds(whole, piece), "{piece:?} leaves the drawing");
            assert!(!others.any(|(_, other)| overlap(piece, *other)), "{piece:?} crosses a box");
        }
    }
    for shape in &drawing.shapes {
        assert!(shape.name.width.max(shape.caption.width) <= shape.size.width);
        let inner = shape.inner.iter().map(|(corner, drawing)| area(*corner, drawing.size));
        let body = [0.0, shape.head.min(shape.size.height), shape.size.width, shape.size.height];
        assert_apart_within(body, &Vec::from_iter(inner));
        shape.inner.iter().for_each(|(_, drawing)| check(drawing));
    }
}

/// Any states with any transitions, reachable or not.
fn graphs(depth: u32) -> BoxedStrategy<Value> {
    let branches = match depth {
        0 => Just(Vec::new()).boxed(),
        _ => {
            prop_oneof![3 => Just(Vec::new()), 1 => prop::collection::vec(graphs(depth - 1), 1..4)]
                .boxed()
        }
    };
    let targets = prop::collection::vec((0..9_usize, 0..3, "[a-zW表 ]{0,60}"), 0..4);
    let states = prop::collection::vec(("[a-zW表 _]{0,79}", targets, branches), 1..9);
    let graph = states.prop_map(|states| {
        let name =
            |place: usize| format!("{}{}", place % states.len(), states[place % states.len()].0);
        let mut members = Map::new();
        for (place, (_, targets, branches)) in states.iter().enumerate() {
            let (mut choices, mut catchers) = (Vec::new(), Vec::new());
            let mut state = json!({"Type": "Parallel", "Branches": branches});
            for (target, kind, text) in targets {
                match kind {
                    0 => state["Next"] = name(*target).into(),
                    1 => choices.push(json!({"Condition": text, "Next": name(*target)})),
                    _ => catchers.push(json!({"ErrorEquals": [text], "Next": name(*target)})),
                }
            }
            (state["Choices"], state["Catch"]) = (choices.into(), catchers.into());
            members.insert(name(place), state);
        }
        json!({"StartAt": name(0), "States": members})
    });
    graph.boxed()
}

proptest! {
    #![proptest_config(Config {
        cases: 48,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn nothing_overlaps_and_every_edge_joins_its_states(definition in graphs(2), live: bool) {
        check(&lay_out(&Chart::of_machine(&definition), live).unwrap());
    }

    #[test]
    fn every_state_and_transition_is_drawn(definition in graphs(2)) {
        let text = definition.to_string();
        let svg = draw(&text, None, &|_| String::new()).into_string();
        prop_assert_eq!(svg.matches("<a ").count(), text.matches("\"Type\"").count());
        let from_start = 1;
        let transitions = text.matches("\"Next\"").count() + from_start;
        prop_assert_eq!(svg.matches("class=\"edge").count(), transitions);
    }
}

fn chain(length: usize) -> Value {
    let state = |place: usize| {
        let catcher = json!({"ErrorEquals": ["States.ALL"], "Next": format!("s{length}")});
        json!({"Type": "Task", "Next": format!("s{}", place + 1), "Catch": [catcher]})
    };
    let mut states = Map::from_iter((0..length).map(|place| (format!("s{place}"), state(place))));
    states.insert(format!("s{length}"), json!({"Type": "Fail"}));
    json!({"StartAt": "s0", "States": states})
}

#[test]
fn one_handler_for_many_states_keeps_the_graph_narrow() {
    let chart = Chart::of_machine(&chain(200));
    let width = lay_out(&chart, true).unwrap().size.width;
    assert!(width < 400.0, "{width}");
}

#[test]
fn a_polling_loop_and_a_catch_cross_nothing() {
    let definition = json!({"StartAt": "Ask", "States": {
        "Ask": {"Type": "Task", "Next": "Ready?", "Catch": [{"Next": "Tell"}]},
        "Ready?": {
            "Type": "Choice",
            "Choices": [{"Condition": "late", "Next": "Wait"}, {"Condition": "full", "Next": "Load"}],
            "Default": "Skip",
        },
        "Wait": {"Type": "Wait", "Next": "Ask"},
        "Load": {"Type": "Task", "Catch": [{"Next": "Tell"}]},
        "Skip": {"Type": "Succeed"},
        "Tell": {"Type": "Fail"},
    }});
    let chart = Chart::of_machine(&definition);
    let drawing = lay_out(&chart, false).unwrap();
    let pieces = drawing.lines.iter().flat_map(|line| line.points.iter().zip(&line.points[1..]));
    let pieces = Vec::from_iter(pieces.map(|(a, b)| if a.y < b.y { (a, b) } else { (b, a) }));
    for (place, (a, b)) in pieces.iter().enumerate() {
        // Pieces between the same two rows differ only by the room for an arrow.
        let level = |one: &Point, other: &Point| (one.y - other.y).abs() < 8.0;
        for (c, d) in pieces[..place].iter().filter(|(c, d)| level(a, c) && level(b, d)) {
            assert!((a.x - c.x) * (b.x - d.x) > -SLACK, "{a:?} to {b:?} crosses {c:?} to {d:?}");
        }
    }
}

#[test]
fn a_machine_that_is_too_large_is_listed() {
    let page = draw(&chain(600).to_string(), None, &|name| format!("#{name}")).into_string();
    assert!(!page.contains("<svg") && page.contains("href=\"#s599\""));
}

#[test]
fn what_is_no_machine_is_drawn_as_far_as_it_goes() {
    for text in ["[]", r#"{"States": {"<b>": 1, "": {"Next": "gone", "Branches": [{}, 2]}}}"#] {
        let page = draw(text, None, &str::to_owned).into_string();
        assert!(page.contains("<svg") && !page.contains("<b>") && !page.contains("NaN"), "{page}");
    }
}

#[test]
fn rules_read_as_conditions() {
    let rule = json!({"And": [
        {"Variable": "$.rows", "NumericGreaterThanEquals": 10},
        {"Or": [
            {"Variable": "$.a", "StringEqualsPath": "$.b"},
            {"Not": {"Variable": "$.c", "IsPresent": false}},
        ]},
    ]});
    let words = "$.rows ≥ 10 and ($.a = $.b or not ($.c is not present))";
    assert_eq!(rules::describe(&rule), words);
    assert_eq!(rules::describe(&json!({"Condition": "{% $n < 3 %}"})), "$n < 3");
}
