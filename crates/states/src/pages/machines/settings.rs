//! A machine's tags, and its deletion.

use std::sync::Arc;

use axum::{
    Form,
    extract::{Path, State},
    response::{Html, IntoResponse, Redirect, Response},
};
use maud::{Markup, html};
use protocol::{DeleteStateMachine, Tag, TagResource, UntagResource};
use serde::Deserialize;

use super::{Tab, frame, head, refusal};
use crate::{
    api::{Api, Serve},
    arn,
    pages::{PageError, Visitor, address, widgets},
    service::MachineHead,
};

#[derive(Deserialize)]
pub(super) struct Confirmation {
    name: String,
}

pub(super) async fn show(
    State(api): State<Arc<Api>>,
    visitor: Visitor,
    Path(machine): Path<String>,
) -> Result<Html<String>, PageError> {
    Ok(page(&visitor, &head(&api, &machine).await?, None, html! {}))
}

pub(super) async fn tag(
    State(api): State<Arc<Api>>,
    visitor: Visitor,
    Path(machine): Path<String>,
    Form(typed): Form<Tag>,
) -> Result<Response, PageError> {
    let tags = vec![Tag { key: typed.key.trim().into(), value: typed.value.trim().into() }];
    match (TagResource { resource_arn: arn::machine(&machine), tags }).serve(&api).await {
        Ok(_) => Ok(Redirect::to(&Tab::SETTINGS.of(&machine)).into_response()),
        Err(error) => refused(&api, &visitor, &machine, Some(&typed), error.into()).await,
    }
}

pub(super) async fn untag(
    State(api): State<Arc<Api>>,
    Path(machine): Path<String>,
    Form(tag): Form<Tag>,
) -> Result<Redirect, PageError> {
    let untag = UntagResource { resource_arn: arn::machine(&machine), tag_keys: vec![tag.key] };
    untag.serve(&api).await?;
    Ok(Redirect::to(&Tab::SETTINGS.of(&machine)))
}

pub(super) async fn delete(
    State(api): State<Arc<Api>>,
    visitor: Visitor,
    Path(machine): Path<String>,
    Form(confirmation): Form<Confirmation>,
) -> Result<Response, PageError> {
    if confirmation.name.trim() != machine {
        let error = PageError::bad_request("That is not this machine's name. Nothing was deleted.");
        return refused(&api, &visitor, &machine, None, error).await;
    }
    DeleteStateMachine { state_machine_arn: arn::machine(&machine) }.serve(&api).await?;
    Ok(Redirect::to("/machines").into_response())
}

async fn refused(
    api: &Api,
    visitor: &Visitor,
    machine: &str,
    typed: Option<&Tag>,
    error: PageError,
) -> Result<Response, PageError> {
    let page = page(visitor, &head(api, machine).await?, typed, refusal(&error));
    Ok((error.status, page).into_response())
}

fn page(
    visitor: &Visitor,
    head: &MachineHead,
    typed: Option<&Tag>,
    notice: Markup,
) -> Html<String> {
    let (name, here) = (&head.machine.name, address::machine(&head.machine.name));
    let rows = html! {
        @for Tag { key, value } in &head.tags {
            tr {
                td.name { (key) }
                td { (value) }
                td {
                    @if visitor.may_operate() {
                        form.actions method="post" action={ (here) "/untag" } {
                            (visitor.form_token())
                            button.small name="key" value=(key) aria-label={ "Remove " (key) } { "Remove" }
                        }
                    }
                }
            }
        }
    };
    let content = html! {
        (notice)
        dl.facts.card {
            div { dt { "ARN" } dd { code { (arn::machine(name)) } } }
            div { dt { "Created" } dd { (widgets::time(head.machine.created_at)) } }
            @if let Some(file) = &head.file { div { dt { "File" } dd { code { (file) } } } }
        }
        h2 { "Tags" }
        @if head.tags.is_empty() {
            (widgets::empty("No tags", html! { "Tags group machines in their list." }))
        } @else {
            (widgets::table(&["Key", "Value", ""], rows))
        }
        @if visitor.may_operate() {
            form.actions.below method="post" action={ (here) "/tag" } {
                (visitor.form_token())
                input name="key" value=[typed.map(|tag| &tag.key)] placeholder="Key" aria-label="Key" required;
                input name="value" value=[typed.map(|tag| &tag.value)] placeholder="Value" aria-label="Value";
                button { "Set tag" }
            }
            h2 { "Delete" }
            div.card {
                p {
                    "This stops the running executions, and removes the machine with its schedules "
                    "and every execution. It cannot be undone."
                    @if head.file.is_some() { " Its file creates it again when an orchestrator starts." }
                }
                form.actions method="post" action={ (here) "/delete" } {
                    (visitor.form_token())
                    input name="name" placeholder="The machine's name" aria-label="The machine's name"
                        autocomplete="off" required;
                    button.danger { "Delete this machine" }
                }
            }
        }
    };
    frame(visitor, head, Tab::SETTINGS, content)
}
