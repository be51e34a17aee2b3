//! A definition as an SVG graph.
//!
//! `chart` reads the states and transitions, `layout` places them, and `svg` draws the result.

mod chart;
mod layers;
mod layout;
mod rules;
mod svg;
#[cfg(test)]
mod tests;
mod text;

use std::collections::HashMap;

pub(super) use chart::inner_graphs;
use maud::{Markup, html};

/// How a state stands in an execution.
pub(super) struct Standing {
    /// The class that colours it.
    pub(super) class: &'static str,
    /// A sign and a few words or numbers, which say the same as the colour.
    pub(super) brief: String,
    /// The same in full.
    pub(super) words: String,
}

/// By the name of each state that was entered.
pub(super) type Standings = HashMap<String, Standing>;

/// Draws a definition. `link` gives the address that a state's name leads to.
pub(super) fn draw(
    definition: &str,
    standings: Option<&Standings>,
    link: &dyn Fn(&str) -> String,
) -> Markup {
    let Ok(definition) = serde_json::from_str(definition) else {
        return html! { p.muted { "The definition is not JSON, so it has no graph." } };
    };
    let chart = chart::Chart::of_machine(&definition);
    let painter = svg::Painter { standings, link };
    match layout::lay_out(&chart, standings.is_some()) {
        Some(drawing) => painter.graph(&drawing),
        None => painter.list(&chart),
    }
}
