//! Creating and changing a central store. No secret goes into a form, not even one that was just typed.

use std::{collections::HashMap, sync::Arc};

use axum::{
    Form,
    extract::{Path, Query, State},
    http::StatusCode,
    response::{Html, IntoResponse, Redirect, Response},
};
use maud::{Markup, html};
use protocol::{CentralStore, PutStores};
use serde::Deserialize;

use super::{
    draft::{Draft, Entry},
    kinds::{self, KINDS},
    no_such_store,
};
use crate::{
    api::{Api, Serve},
    pages::{
        PageError, Visitor, address,
        layout::{self, Section},
        require_operator,
        widgets::{self, Tone},
    },
    store_config::{is_public, outline, shown},
};

pub(super) const NEW: &str = "/new-store";
const SPARE_ENTRIES: usize = 3;

type Fields = Form<HashMap<String, String>>;

#[derive(Deserialize)]
pub(super) struct Chosen {
    #[serde(rename = "type")]
    kind: Option<String>,
}

pub(super) async fn blank(
    visitor: Visitor,
    Query(chosen): Query<Chosen>,
) -> Result<Html<String>, PageError> {
    require_operator(&visitor)?;
    if let Some(kind) = chosen.kind {
        let keys = kinds::find(&kind).map_or(&[][..], |kind| kind.keys);
        return Ok(page(&visitor, &Draft::blank(&kind, keys), None, None));
    }
    let content = html! {
        (widgets::heading(&[("/stores", "Stores")], html! { "New store" }, html! {}))
        div.kinds {
            @for kind in KINDS {
                a.card href={ (NEW) "?type=" (kind.name) } { span.name { (kind.title) } small { (kind.name) } }
            }
            a.card href={ (NEW) "?type=" } { span.name { "Another type" } small { "for workers of your own" } }
        }
    };
    Ok(layout::page(&visitor, "New store", Section::Stores, content))
}

pub(super) async fn edit(
    State(api): State<Arc<Api>>,
    visitor: Visitor,
    Path(name): Path<String>,
) -> Result<Html<String>, PageError> {
    require_operator(&visitor)?;
    let (store, version) = stored(&api, &name).await?.ok_or_else(|| no_such_store(&name))?;
    Ok(page(&visitor, &Draft::of(&store, version), Some(&store), None))
}

pub(super) async fn create(
    State(api): State<Arc<Api>>,
    visitor: Visitor,
    Form(fields): Fields,
) -> Result<Response, PageError> {
    let draft = Draft::read(fields);
    let store = match stored(&api, &draft.name).await? {
        Some((other, _)) => Err(format!("There is a store named '{}' already.", other.name)),
        None if [".", ".."].contains(&draft.name.as_str()) => {
            Err("A store needs another name than that.".to_owned())
        }
        None => draft.store(None),
    };
    save(&api, store, |fault| page(&visitor, &draft, None, Some(fault))).await
}

pub(super) async fn change(
    State(api): State<Arc<Api>>,
    visitor: Visitor,
    Path(name): Path<String>,
    Form(fields): Fields,
) -> Result<Response, PageError> {
    let draft = Draft::read(fields);
    let (old, version) = stored(&api, &name).await?.ok_or_else(|| no_such_store(&name))?;
    if draft.version != version {
        let fault = "Somebody has changed the store meanwhile. This is how it is now.";
        let page = page(&visitor, &Draft::of(&old, version), Some(&old), Some(fault));
        return Ok((StatusCode::CONFLICT, page).into_response());
    }
    save(&api, draft.store(Some(&old)), |fault| page(&visitor, &draft, Some(&old), Some(fault)))
        .await
}

async fn save(
    api: &Api,
    store: Result<CentralStore, String>,
    form_with: impl Fn(&str) -> Html<String>,
) -> Result<Response, PageError> {
    let fault = match store {
        Ok(store) => {
            let place = address::store(&store.name);
            match (PutStores { stores: vec![store] }).serve(api).await {
                Ok(_) => return Ok(Redirect::to(&place).into_response()),
                Err(error) if error.status() >= 500 => return Err(error.into()),
                Err(refusal) => format!("{}.", refusal.message),
            }
        }
        Err(fault) => fault,
    };
    Ok((StatusCode::BAD_REQUEST, form_with(&fault)).into_response())
}

/// A store with its secrets, and its version.
async fn stored(api: &Api, name: &str) -> Result<Option<(CentralStore, String)>, PageError> {
    let (cipher, name) = (api.cipher.clone(), name.to_owned());
    let found = api.engine.call(move |service| service.opened_store(&cipher, &name)).await?;
    Ok(found.map(|(store, updated_at)| (store, updated_at.to_string())))
}

fn page(
    visitor: &Visitor,
    draft: &Draft,
    old: Option<&CentralStore>,
    fault: Option<&str>,
) -> Html<String> {
    let back = old.map_or("/stores".to_owned(), |old| address::store(&old.name));
    let action = old.map_or(NEW.to_owned(), |_| format!("{back}/edit"));
    let title = match (old, kinds::find(&draft.kind)) {
        (Some(old), _) => format!("Edit {}", old.name),
        (None, Some(kind)) => format!("New store: {}", kind.title),
        (None, None) => "New store".to_owned(),
    };
    let above = Vec::from_iter(
        [("/stores", "Stores")]
            .into_iter()
            .chain(old.map(|old| (back.as_str(), old.name.as_str()))),
    );
    let named = Vec::from_iter(draft.entries.iter().filter(|entry| !entry.key.trim().is_empty()));
    let dropped =
        named.iter().filter(|entry| echo(entry).is_none()).map(|entry| entry.key.as_str());
    let dropped = Vec::from_iter(dropped).join(", ");
    let content = html! {
        (widgets::heading(&above, html! { (title) }, html! {}))
        @if let Some(fault) = fault {
            (widgets::notice(Tone::Bad, html! {
                "Nothing was saved. " (fault)
                @if !dropped.is_empty() { " Secrets are never sent back, so type " (dropped) " again." }
            }))
        }
        form.fields.card method="post" action=(action) autocomplete="off" {
            (visitor.form_token())
            input type="hidden" name="version" value=(draft.version);
            @if old.is_none() { (name_and_type(draft)) }
            @for (index, entry) in named.iter().enumerate() { (entry_field(index, entry, old)) }
            details {
                summary { "Add other keys" }
                @for index in named.len()..named.len() + SPARE_ENTRIES {
                    div.pair {
                        input name={ "key." (index) } aria-label="Key" placeholder="Key" spellcheck="false";
                        input name={ "value." (index) } aria-label="Value" placeholder="Value" spellcheck="false";
                    }
                }
            }
            label {
                input type="checkbox" name="health_check" checked[draft.health_check];
                " Keep checking it, and count workers as unhealthy while it is down"
            }
            label.field {
                "Seconds between checks"
                input type="number" name="delay" min="0" value=(draft.delay) placeholder="5";
            }
            div.actions {
                button.primary { (if old.is_some() { "Save" } else { "Create" }) }
                a.button href=(back) { "Cancel" }
            }
        }
    };
    layout::page(visitor, &title, Section::Stores, content)
}

fn name_and_type(draft: &Draft) -> Markup {
    html! {
        label.field {
            "Name"
            input name="name" value=(draft.name) required maxlength="200" spellcheck="false";
            small { "What state machines and file tokens call it." }
        }
        @if let Some(kind) = kinds::find(&draft.kind) {
            input type="hidden" name="type" value=(kind.name);
        } @else {
            label.field { "Type" input name="type" value=(draft.kind) required spellcheck="false"; }
        }
    }
}

/// What was typed, if it may be shown again.
fn echo(entry: &Entry) -> Option<String> {
    shown(&entry.key, &entry.text.as_str().into())
}

fn entry_field(index: usize, entry: &Entry, old: Option<&CentralStore>) -> Markup {
    let Entry { key, removed, .. } = entry;
    let before = old.and_then(|old| old.config.get(key));
    let secret = before.filter(|value| shown(key, value).is_none());
    let name = format!("value.{index}");
    let placeholder = secret.map(|_| "Stays as it is unless you type here");
    let flag =
        before.filter(|value| value.is_boolean()).and_then(|_| entry.text.parse::<bool>().ok());
    let lower = key.to_lowercase();
    let has_lines =
        ["privatekey", "clientkey"].contains(&lower.as_str()) || lower.ends_with("certificate");
    html! {
        div.field {
            input type="hidden" name={ "key." (index) } value=(key);
            label.name for=(name) { (key) }
            @if let Some(flag) = flag {
                input id=(name) name=(name) value=(flag);
            } @else if has_lines {
                textarea id=(name) name=(name) rows="3" placeholder=[placeholder] spellcheck="false" {
                    (echo(entry).unwrap_or_default())
                }
            } @else if is_public(key) && secret.is_none() {
                input id=(name) name=(name) value=[echo(entry)] spellcheck="false";
            } @else {
                input type="password" id=(name) name=(name) placeholder=[placeholder] autocomplete="new-password";
            }
            @if let Some(start) = secret.and_then(|value| outline(key, value)) {
                small { code { (start) } }
            } @else if key == "ConnectionString" && index > 0 && before.is_none() {
                small { "In place of the keys above." }
            }
            @if secret.is_some() {
                label.muted { input type="checkbox" name={ "remove." (index) } checked[*removed]; " Remove " (key) }
            }
        }
    }
}
