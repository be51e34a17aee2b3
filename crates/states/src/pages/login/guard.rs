//! The layer in front of every page.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::{Method, header::LOCATION},
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};

use super::{Gate, Visitor, form, return_path::ReturnPath, visitor::not_logged_in};
use crate::pages::PageError;

pub(in crate::pages) async fn guard(
    State(gate): State<Arc<Gate>>,
    mut request: Request,
    next: Next,
) -> Result<Response, PageError> {
    let only_reads = matches!(*request.method(), Method::GET | Method::HEAD);
    let Some(visitor) = gate.visitor(request.headers()).await? else {
        // A script would take the login page for the page that it asked for.
        let mode = request.headers().get("sec-fetch-mode");
        if !only_reads || mode.is_some_and(|mode| mode != "navigate") {
            return Err(not_logged_in());
        }
        let wanted = ReturnPath::new(request.uri().path_and_query().map(|path| path.as_str()));
        return Ok(Redirect::to(&wanted.after("/login")).into_response());
    };
    request.extensions_mut().insert(visitor.clone());
    let response = if only_reads {
        next.run(request).await
    } else {
        // On a task of its own, so that a browser that hangs up cannot keep a change out of the log.
        let changing = tokio::spawn(logged_change(gate, visitor.clone(), request, next));
        changing.await.unwrap_or_else(|_| {
            let status = axum::http::StatusCode::INTERNAL_SERVER_ERROR;
            PageError::new(status, "The request broke off; the log says why.").into_response()
        })
    };
    Ok(PageError::framed(response, &visitor).await)
}

/// The form's fields stay out of the log, since they may be secrets.
async fn logged_change(
    gate: Arc<Gate>,
    visitor: Visitor,
    request: Request,
    next: Next,
) -> Response {
    let (user, path) = (visitor.name.as_str(), request.uri().path().to_owned());
    let response = change(&gate, &visitor, request, next).await.into_response();
    let status = response.status().as_u16();
    if status < 400 {
        let result = response.headers().get(LOCATION).and_then(|place| place.to_str().ok());
        tracing::info!(user, path, result, "a form was accepted");
    } else {
        tracing::info!(user, path, status, "a form was refused");
    }
    response
}

async fn change(
    gate: &Gate,
    visitor: &Visitor,
    request: Request,
    next: Next,
) -> Result<Response, PageError> {
    if !visitor.may_operate {
        return Err(PageError::forbidden("You are a viewer, and only operators change things."));
    }
    let (head, body) = request.into_parts();
    let limit = gate.api.max_request_bytes();
    let fields = form::read(Some(visitor.ticket), &head.headers, body, limit).await?;
    Ok(next.run(Request::from_parts(head, fields.into())).await)
}
