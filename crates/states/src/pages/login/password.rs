//! The login page, and the operator's password.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use aws_lc_rs::hmac;
use axum::{
    body::Body,
    extract::{ConnectInfo, RawQuery, State},
    http::{HeaderMap, StatusCode, header::RETRY_AFTER},
    response::{IntoResponse, Redirect, Response},
};
use maud::html;
use secrecy::{ExposeSecret, SecretString};

use super::{
    Gate, Login, cookies, form,
    return_path::ReturnPath,
    throttle::{self, Guesser, Throttle, Verdict},
    ticket::Ticket,
};
use crate::{
    api::Peer,
    pages::{PageError, layout},
    store::Session,
};

const USER: &str = "operator";
const FORM_LIFE: Duration = Duration::from_hours(7 * 24);
const KNOWN_BROWSER_LIFE: Duration = Duration::from_hours(365 * 24);

pub(super) struct Password {
    key: hmac::Key,
    pub(super) basis: hmac::Tag,
    throttle: Mutex<Throttle>,
}

impl Password {
    pub(super) fn new(password: &SecretString, key: hmac::Key) -> Self {
        let basis = hmac::sign(&key, &Self::message(password.expose_secret()));
        Self { key, basis, throttle: Mutex::new(Throttle::new(Instant::now())) }
    }

    fn message(password: &str) -> Vec<u8> {
        [b"password:", password.trim().as_bytes()].concat()
    }

    fn judge(&self, guesser: Guesser, typed: &str) -> Verdict {
        let is_right = hmac::verify(&self.key, &Self::message(typed), self.basis.as_ref()).is_ok();
        let mut throttle = self.throttle.lock().unwrap_or_else(PoisonError::into_inner);
        throttle.judge(guesser, is_right, Instant::now())
    }

    fn mark_browser(&self) -> String {
        let ticket = Ticket::draw();
        format!("{}.{}", ticket.text(), ticket.derive(self.basis))
    }

    fn known_browser(&self, mark: &str) -> Option<Guesser> {
        let (ticket, proof) = mark.split_once('.')?;
        let ticket = Ticket::parse(ticket).filter(|ticket| ticket.derives(self.basis, proof));
        ticket.map(Guesser::KnownBrowser)
    }
}

pub(super) async fn show(
    State(gate): State<Arc<Gate>>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Result<Response, PageError> {
    let next = ReturnPath::of_query(query.as_deref());
    Ok(match gate.visitor(&headers).await? {
        Some(_) => Redirect::to(next.as_str()).into_response(),
        None => page(&gate.login, &headers, &next, None),
    })
}

pub(super) async fn submit(
    State(gate): State<Arc<Gate>>,
    ConnectInfo(peer): ConnectInfo<Peer>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, PageError> {
    let (login, next) = (&gate.login, ReturnPath::of_query(query.as_deref()));
    let again = |status: StatusCode, fault: &str| {
        (status, page(login, &headers, &next, Some(fault))).into_response()
    };
    let Some(password) = &login.password else {
        return Ok(again(StatusCode::FORBIDDEN, "This orchestrator takes no password."));
    };
    let Some(ticket) = login.cookies.ticket(&headers, cookies::LOGIN_FORM) else {
        let fault = "The browser sent no cookie. Allow cookies, use the https address if there \
                     is one, and try again.";
        return Ok(again(StatusCode::FORBIDDEN, fault));
    };
    let fields = match form::read(Some(ticket), &headers, body, form::SMALL).await {
        Ok(fields) => fields,
        Err(error) => return Ok(again(error.status, &error.message)),
    };
    let address = peer.address.ip();
    let mark = login.cookies.read(&headers, cookies::KNOWN_BROWSER);
    let guesser = mark.and_then(|mark| password.known_browser(&mark));
    let typed = form::field(&fields, "password").unwrap_or_default();
    match password.judge(guesser.unwrap_or(Guesser::at(address)), &typed) {
        Verdict::Right => {
            let basis = password.basis.as_ref().to_vec();
            let session = Session { basis, name: USER.to_owned(), may_operate: true };
            let mark = password.mark_browser();
            let mark = login.cookies.set(cookies::KNOWN_BROWSER, mark, KNOWN_BROWSER_LIFE);
            Ok((mark, gate.let_in(session, &headers, &next).await?).into_response())
        }
        Verdict::Wrong => {
            tracing::warn!(%address, "a wrong password was typed");
            Ok(again(StatusCode::FORBIDDEN, "That is not the password."))
        }
        Verdict::TooMany => {
            let fault = "Too many wrong passwords. Try again in a minute.";
            let wait = [(RETRY_AFTER, throttle::PERIOD.as_secs().to_string())];
            Ok((wait, again(StatusCode::TOO_MANY_REQUESTS, fault)).into_response())
        }
    }
}

pub(super) fn page(
    login: &Login,
    headers: &HeaderMap,
    next: &ReturnPath,
    fault: Option<&str>,
) -> Response {
    // The same ticket again, so that the form in another tab stays valid.
    let ticket = login.cookies.ticket(headers, cookies::LOGIN_FORM).unwrap_or_else(Ticket::draw);
    let is_alone = login.oidc.is_none();
    let content = html! {
        h1 { "Log in to Transload" }
        @if let Some(fault) = fault { p.fault role="alert" { (fault) } }
        @if let Some(oidc) = &login.oidc {
            a.button.primary href=(next.after(&oidc.start_url)) { "Log in with single sign-on" }
        }
        @if login.password.is_some() {
            form method="post" action=(next.after("/login")) {
                (form::token(&ticket))
                label for="password" { "The operator's password" }
                input #password type="password" name="password" autocomplete="current-password"
                    required autofocus[is_alone];
                button.primary[is_alone] { "Log in" }
            }
            @if is_alone {
                p.muted {
                    "Unless one was set, the password is in " code { "login.json" }
                    " in the orchestrator's data folder. Its log names the file at each start."
                }
            }
        } @else if is_alone {
            p {
                "Nobody can log in yet. Set " code { "DFAKTO_STATES_LOGIN__Password" }
                " on every orchestrator, and restart them."
            }
        }
    };
    let cookie = login.cookies.set(cookies::LOGIN_FORM, ticket.text(), FORM_LIFE);
    (cookie, layout::bare("Log in", content)).into_response()
}
