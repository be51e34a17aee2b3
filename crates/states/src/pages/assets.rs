//! The files that pages link to. They hold no data, and the login page needs them, so they are open.

use axum::{Router, http::header::CONTENT_TYPE, routing::get};

/// The address, type and content of each.
const ASSETS: &[(&str, &str, &str)] = &[
    (
        "/assets/style.css",
        "text/css; charset=utf-8",
        concat!(include_str!("assets/style.css"), include_str!("assets/execution.css")),
    ),
    (
        "/assets/live.js",
        "text/javascript; charset=utf-8",
        concat!(include_str!("assets/live.js"), include_str!("assets/editor.js")),
    ),
    ("/assets/icon.svg", "image/svg+xml", include_str!("assets/icon.svg")),
];

pub(super) fn routes() -> Router {
    ASSETS.iter().fold(Router::new(), |router, &(address, kind, content)| {
        router.route(address, get(async move || ([(CONTENT_TYPE, kind)], content)))
    })
}
