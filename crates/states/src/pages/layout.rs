//! What surrounds every page.

use axum::response::Html;
use maud::{DOCTYPE, Markup, html};

use super::Visitor;

/// A part of the navigation.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Section {
    Home,
    Machines,
    Executions,
    Activities,
    Stores,
    /// For a page that belongs to none.
    None,
}

const NAVIGATION: [(Section, &str, &str); 5] = [
    (Section::Home, "/", "Home"),
    (Section::Machines, "/machines", "Machines"),
    (Section::Executions, "/executions", "Executions"),
    (Section::Activities, "/activities", "Activities"),
    (Section::Stores, "/stores", "Stores"),
];

/// A page for somebody who is logged in.
pub(super) fn page(
    visitor: &Visitor,
    title: &str,
    section: Section,
    content: Markup,
) -> Html<String> {
    let body = html! {
        a.skip href="#content" { "Skip to the content" }
        header.top {
            a.brand href="/" { img src="/assets/icon.svg" alt=""; "Transload" }
            nav aria-label="Main" {
                @for (part, address, label) in NAVIGATION {
                    a href=(address) aria-current=[(part == section).then_some("page")] { (label) }
                }
            }
            form method="post" action="/logout" {
                (visitor.form_token())
                span.muted { (visitor.name) @if !visitor.may_operate() { " (viewer)" } }
                button.small { "Log out" }
            }
        }
        main #content { (content) }
    };
    document(title, body)
}

/// A page without navigation, for somebody who is not logged in.
pub(super) fn bare(title: &str, content: Markup) -> Html<String> {
    document(title, html! { main.bare { (content) } })
}

fn document(title: &str, body: Markup) -> Html<String> {
    super::html(html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · Transload" }
                link rel="icon" href="/assets/icon.svg";
                link rel="stylesheet" href="/assets/style.css";
                script src="/assets/live.js" defer {}
            }
            body { (body) }
        }
    })
}
