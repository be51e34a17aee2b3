//! The central stores, and those that workers have of their own.

mod draft;
mod editor;
mod kinds;
mod statuses;

use std::sync::Arc;

use axum::{
    Router,
    extract::{Path, State},
    response::{Html, Redirect},
    routing::{get, post},
};
use maud::{Markup, html};
use protocol::{CentralStore, CheckStores, DeleteStores, ListedStore};

use super::{
    PageError, Visitor, address,
    layout::{self, Section},
    widgets::{self, Tone},
};
use crate::{
    api::{Api, Serve},
    store::folded,
    store_config::{outline, shown},
};

pub(super) fn routes() -> Router<Arc<Api>> {
    Router::new()
        .route("/stores", get(list).post(check_all))
        .route("/new-store", get(editor::blank).post(editor::create))
        .route("/stores/{name}", get(show))
        .route("/stores/{name}/edit", get(editor::edit).post(editor::change))
        .route("/stores/{name}/check", post(check))
        .route("/stores/{name}/delete", post(delete))
}

fn no_such_store(name: &str) -> PageError {
    PageError::not_found(format!("There is no store named '{name}'."))
}

async fn list(State(api): State<Arc<Api>>, visitor: Visitor) -> Result<Html<String>, PageError> {
    let cipher = api.cipher.clone();
    let list = api.engine.call(move |service| service.list_stores(&cipher)).await?;
    let actions = html! {
        @if !list.stores.is_empty() || !list.local_stores.is_empty() {
            (widgets::action(&visitor, "/stores", "", "Check all now"))
        }
        @if visitor.may_operate() { a.button.primary href=(editor::NEW) { "New store" } }
    };
    let row = |name: &str, kind: Option<&str>, environments| {
        html! {
            tr {
                td.store { a.name href=(address::store(name)) { (name) } @if let Some(kind) = kind { small { (kind) } } }
                td.cause { (statuses::summary(environments)) }
            }
        }
    };
    let central = html! { @for store in &list.stores { (row(&store.name, Some(&store.kind), &store.environments)) } };
    let local = html! { @for store in &list.local_stores { (row(&store.name, None, &store.environments)) } };
    let content = html! {
        (widgets::heading(&[], html! { "Stores" }, actions))
        div #stores data-live {
            @if let Some(fault) = &list.key_fault { (widgets::notice(Tone::Bad, html! { (fault) })) }
            h2 { "Central " span.muted { "kept here, for all workers" } }
            @if list.stores.is_empty() {
                (widgets::empty("No central stores", html! { "A store that is created here reaches every worker, with no restart." }))
            } @else {
                (widgets::table(&["Store", "Status"], central))
            }
            @if !list.local_stores.is_empty() {
                h2 { "Local " span.muted { "in the workers' own settings" } }
                (widgets::table(&["Store", "Status"], local))
            }
        }
    };
    Ok(layout::page(&visitor, "Stores", Section::Stores, content))
}

async fn show(
    State(api): State<Arc<Api>>,
    visitor: Visitor,
    Path(name): Path<String>,
) -> Result<Html<String>, PageError> {
    let (cipher, wanted) = (api.cipher.clone(), name.clone());
    let read = api.engine.call(move |service| {
        let list = service.list_stores(&cipher)?;
        // Under a wrong key the store can still be seen and deleted.
        let opened =
            if list.key_fault.is_none() { service.opened_store(&cipher, &wanted)? } else { None };
        Ok((service.now, list, opened))
    });
    let (now, list, opened) = read.await?;
    let central = list.stores.iter().find(|store| folded(&store.name) == folded(&name));
    let local = list.local_stores.iter().find(|store| folded(&store.name) == folded(&name));
    let found = central.map(|store| &store.name).or(local.map(|store| &store.name));
    let name = found.ok_or_else(|| no_such_store(&name))?;
    let place = address::store(name);
    let actions = html! {
        @if opened.is_some() && visitor.may_operate() { a.button href={ (place) "/edit" } { "Edit" } }
        (widgets::action(&visitor, &format!("{place}/check"), "primary", "Check now"))
    };
    let content = html! {
        (widgets::heading(&[("/stores", "Stores")], html! { (name) }, actions))
        @if let Some(fault) = &list.key_fault { (widgets::notice(Tone::Bad, html! { (fault) })) }
        div #statuses data-live {
            @if let Some(store) = central { (statuses::table(now, &store.environments)) }
            @if let Some(store) = local {
                h2 { "Local " span.muted { "in the workers' own settings, and changed there" } }
                (statuses::table(now, &store.environments))
            }
        }
        @if let Some(store) = central {
            h2 { "Settings" }
            (settings(store, opened.as_ref().map(|(store, _)| store)))
            @if visitor.may_operate() {
                details.deletion {
                    summary { "Delete this store" }
                    p { "Running tasks keep it. Later ones that name it fail, and its secrets are gone." }
                    (widgets::action(&visitor, &format!("{place}/delete"), "danger", &format!("Delete {}", widgets::clip(name, 24))))
                }
            }
        }
    };
    Ok(layout::page(&visitor, name, Section::Stores, content))
}

fn settings(store: &ListedStore, opened: Option<&CentralStore>) -> Markup {
    let config = opened.and_then(|store| store.config.as_object());
    html! {
        dl.facts.card {
            div { dt { "Type" } dd { (store.kind) } }
            @for (key, value) in config.into_iter().flatten() {
                div {
                    dt { (key) }
                    dd {
                        @match shown(key, value).or_else(|| outline(key, value)) {
                            Some(text) if text.is_empty() => span.muted { "Empty" },
                            Some(text) => code { (text) },
                            None => span.muted { "Hidden" },
                        }
                    }
                }
            }
            div {
                dt { "Health check" }
                dd {
                    @match (store.enable_health_check, store.health_check_delay_seconds) {
                        (false, _) => "Off",
                        (true, None | Some(0)) => "On",
                        (true, Some(seconds)) => { "Every " (widgets::duration(i64::from(seconds) * 1000)) },
                    }
                }
            }
            div { dt { "Changed" } dd { (widgets::time(store.update_date.0.as_millisecond())) } }
        }
    }
}

async fn check_all(State(api): State<Arc<Api>>) -> Result<Redirect, PageError> {
    CheckStores::default().serve(&api).await?;
    Ok(Redirect::to("/stores"))
}

async fn check(
    State(api): State<Arc<Api>>,
    Path(name): Path<String>,
) -> Result<Redirect, PageError> {
    CheckStores { names: vec![name.clone()] }.serve(&api).await?;
    Ok(Redirect::to(&address::store(&name)))
}

async fn delete(
    State(api): State<Arc<Api>>,
    Path(name): Path<String>,
) -> Result<Redirect, PageError> {
    DeleteStores { names: vec![name] }.serve(&api).await?;
    Ok(Redirect::to("/stores"))
}
