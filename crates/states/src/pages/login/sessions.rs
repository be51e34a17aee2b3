//! Sessions. They are in the database, so every orchestrator knows them and a logout holds for all.

use std::sync::Arc;

use axum::{
    body::Body,
    extract::State,
    http::HeaderMap,
    response::{IntoResponse, Redirect, Response},
};

use super::{Gate, Login, Visitor, cookies, form, return_path::ReturnPath, ticket::Ticket};
use crate::{engine::Engine, pages::PageError, store::Session};

fn id(ticket: Ticket) -> Vec<u8> {
    ticket.derive("session").into_bytes()
}

impl Login {
    /// Without this, a return to an old password would bring its sessions back.
    pub(crate) async fn end_outdated_sessions(&self, engine: &Engine) {
        let [password, oidc] = self.bases().map(<[u8]>::to_vec);
        let ending = engine.call(move |service| {
            Ok(service.store.delete_sessions_on_other_bases([&password, &oidc])?)
        });
        // The engine logs a failure, and such sessions are refused in any case.
        drop(ending.await);
    }
}

impl Gate {
    pub(super) async fn visitor(&self, headers: &HeaderMap) -> Result<Option<Visitor>, PageError> {
        let Some(ticket) = self.login.cookies.ticket(headers, cookies::SESSION) else {
            return Ok(None);
        };
        let id = id(ticket);
        let session = self.api.engine.call(move |service| Ok(service.store.session(&id)?)).await?;
        Ok(session
            .filter(|session| self.login.bases().contains(&session.basis.as_slice()))
            .map(|Session { name, may_operate, .. }| Visitor { name, may_operate, ticket }))
    }

    /// Starts a session in place of any that the browser has, and sends the browser on.
    pub(super) async fn let_in(
        &self,
        session: Session,
        headers: &HeaderMap,
        next: &ReturnPath,
    ) -> Result<Response, PageError> {
        let Login { cookies, session_length, .. } = &self.login;
        let (ticket, earlier) = (Ticket::draw(), cookies.ticket(headers, cookies::SESSION));
        let (user, may_operate) = (session.name.clone(), session.may_operate);
        let length = i64::try_from(session_length.as_millis()).unwrap_or_default();
        let starting = self.api.engine.call(move |service| {
            service.store.delete_expired_sessions()?;
            if let Some(earlier) = earlier {
                service.store.delete_session(&id(earlier))?;
            }
            Ok(service.store.insert_session(&id(ticket), &session, service.now + length)?)
        });
        starting.await?;
        tracing::info!(user, role = if may_operate { "operator" } else { "viewer" }, "logged in");
        let cookie = cookies.set(cookies::SESSION, ticket.text(), *session_length);
        Ok((cookie, Redirect::to(next.as_str())).into_response())
    }
}

pub(super) async fn log_out(
    State(gate): State<Arc<Gate>>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, PageError> {
    let to_login = Redirect::to("/login");
    // Another site's form comes without the cookie, and must not remove it.
    let Some(visitor) = gate.visitor(&headers).await? else { return Ok(to_login.into_response()) };
    form::read(Some(visitor.ticket), &headers, body, form::SMALL).await?;
    let id = id(visitor.ticket);
    gate.api.engine.call(move |service| Ok(service.store.delete_session(&id)?)).await?;
    tracing::info!(user = visitor.name, "logged out");
    Ok((gate.login.cookies.remove(cookies::SESSION), to_login).into_response())
}
