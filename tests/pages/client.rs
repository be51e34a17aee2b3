//! What a browser does, without one.

use std::collections::BTreeMap;

use reqwest::blocking::{Client, RequestBuilder};
use reqwest::header::{CONTENT_TYPE, COOKIE, HeaderMap, SET_COOKIE};
use reqwest::{Method, redirect};

use crate::support::{Daemon, Sandbox, Value};

/// Keeps cookies, and follows no redirect.
#[derive(Clone)]
pub struct PageClient {
    http: Client,
    /// Where paths lead, such as `http://127.0.0.1:5500`.
    pub origin: String,
    /// By name.
    pub cookies: BTreeMap<String, String>,
}

/// An answer.
#[derive(Debug)]
pub struct Reply {
    /// The HTTP status.
    pub status: u16,
    /// All headers.
    pub headers: HeaderMap,
    /// The HTML.
    pub body: String,
}

/// The password that a sandbox's orchestrator has generated. One on PostgreSQL has to be given its own.
pub fn password(sandbox: &Sandbox) -> String {
    let file = std::fs::read(sandbox.path("data/login.json")).unwrap();
    serde_json::from_slice::<Value>(&file).unwrap()["password"].as_str().unwrap().to_owned()
}

impl PageClient {
    /// One that is not logged in.
    pub fn stranger(states: &Daemon) -> Self {
        let http = Client::builder()
            .no_proxy()
            .redirect(redirect::Policy::none())
            .tls_danger_accept_invalid_certs(true)
            .pool_max_idle_per_host(0);
        let origin = format!("http://{}", states.address);
        Self { http: http.build().unwrap(), origin, cookies: BTreeMap::new() }
    }

    /// One that has logged in with the generated password.
    #[track_caller]
    pub fn operator(sandbox: &Sandbox, states: &Daemon) -> Self {
        Self::with_password(states, &password(sandbox))
    }

    /// One that has logged in with this password.
    #[track_caller]
    pub fn with_password(states: &Daemon, password: &str) -> Self {
        let mut client = Self::stranger(states);
        assert_eq!(client.log_in("/login", password).location(), "/");
        client
    }

    /// Fills in the login form that `path` shows.
    #[track_caller]
    pub fn log_in(&mut self, path: &str, password: &str) -> Reply {
        let page = self.get(path);
        let fields = [("form_token", page.form_token()), ("password", password)];
        self.send(self.form(page.after("action=\""), &fields))
    }

    /// Asks for a path, or for a whole address.
    #[track_caller]
    pub fn get(&mut self, path: &str) -> Reply {
        self.send(self.request(Method::GET, path))
    }

    /// Sends a form with the session's token.
    #[track_caller]
    pub fn post(&mut self, path: &str, fields: &[(&str, &str)]) -> Reply {
        let page = self.get("/no-such-page");
        self.send(self.form(path, &[&[("form_token", page.form_token())], fields].concat()))
    }

    /// A POST of just these fields, for [`Self::send`].
    pub fn form(&self, path: &str, fields: &[(&str, &str)]) -> RequestBuilder {
        let mut body = url::form_urlencoded::Serializer::new(String::new());
        self.request(Method::POST, path)
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
            .body(body.extend_pairs(fields).finish())
    }

    /// Any request, for [`Self::send`].
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let origin = if path.starts_with('/') { &self.origin } else { "" };
        self.http.request(method, format!("{origin}{path}"))
    }

    /// Adds the cookies, and keeps those of the answer.
    #[track_caller]
    pub fn send(&mut self, request: RequestBuilder) -> Reply {
        let cookies = self.cookies.iter().map(|(name, value)| format!("{name}={value}"));
        let reply = request.header(COOKIE, Vec::from_iter(cookies).join("; ")).send().unwrap();
        for line in reply.headers().get_all(SET_COOKIE) {
            let pair = line.to_str().unwrap().split(';').next().unwrap();
            match pair.split_once('=').unwrap() {
                (name, "") => self.cookies.remove(name),
                (name, value) => self.cookies.insert(name.to_owned(), value.to_owned()),
            };
        }
        let (status, headers) = (reply.status().as_u16(), reply.headers().clone());
        Reply { status, headers, body: reply.text().unwrap() }
    }

    /// Whether the home page is served, rather than the way to the login.
    #[track_caller]
    pub fn is_logged_in(&mut self) -> bool {
        let reply = self.get("/");
        assert!(reply.status == 200 || reply.location() == "/login", "{reply:?}");
        reply.status == 200
    }
}

impl Reply {
    /// The body of a 200.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.status, 200, "{self:?}");
        self.body
    }

    /// Where a redirect leads.
    #[track_caller]
    pub fn location(&self) -> String {
        assert!(matches!(self.status, 302 | 303), "{self:?}");
        self.header("location").to_owned()
    }

    /// The first header of a name, or nothing.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// Checks the status, and that the body holds `words`.
    #[track_caller]
    pub fn assert(&self, status: u16, words: &str) {
        assert!(self.status == status && self.body.contains(words), "{self:?}");
    }

    /// The token of the page's forms.
    #[track_caller]
    pub fn form_token(&self) -> &str {
        self.after("name=\"form_token\" value=\"")
    }

    /// The rest of the first attribute that starts with `start`.
    #[track_caller]
    pub fn after(&self, start: &str) -> &str {
        let Some((_, rest)) = self.body.split_once(start) else { panic!("no {start} in {self:?}") };
        rest.split('"').next().unwrap()
    }
}
