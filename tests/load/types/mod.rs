//! Values arrive exactly or are refused, on the shortcut and on the Arrow path alike.

mod conversions;
mod encodings;
mod exact;
mod random;

use crate::support::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Route {
    /// The shortcut, where the types allow it.
    Fastest,
    Arrow,
}

const ROUTES: [Route; 2] = [Route::Fastest, Route::Arrow];

/// Old to new and new to old, with options of `CREATE DATABASE` for each side.
fn both_ways_with(source: &str, target: &str) -> [Pair; 2] {
    [(Cluster::Old, Cluster::New), (Cluster::New, Cluster::Old)]
        .map(|(from, to)| Pair::of(Db::create_with(from, source), Db::create_with(to, target)))
}

fn both_ways() -> [Pair; 2] {
    both_ways_with("", "")
}

/// Replaces the rows of a table with those of a query.
#[track_caller]
fn load(pair: &Pair, route: Route, query: &str, table: &str) -> Outcome {
    let mut destination = json!({"TableName": table, "TruncateFirst": true});
    if route == Route::Arrow {
        destination["Rejects"] = json!({"FileToken": "file://files/rejects.jsonl", "Max": 0});
    }
    pair.load(json!({"Query": {"Query": query}}), destination)
}

/// Asserts that a table arrives unchanged on both routes, and that the shortcut takes this format.
#[track_caller]
fn assert_exact(pair: &Pair, table: &str, shortcut: &str) {
    for (route, name) in ROUTES.into_iter().zip([shortcut, "arrow"]) {
        let output = load(pair, route, &format!("TABLE {table}"), table).output();
        assert_eq!(output["route"], name, "{table}");
        pair.assert_copied(table);
    }
}
