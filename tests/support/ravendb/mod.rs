//! A RavenDB database, on the real server or on a stand-in.

mod stand_in;

use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use reqwest::Method;
use reqwest::blocking::{Client, RequestBuilder};
use serde_json::{Value, json};

use self::stand_in::StandIn;
use super::Sandbox;

/// An empty database, written through RavenDB's API.
pub struct Raven {
    /// The server's address.
    pub url: String,
    /// The database's name.
    pub name: String,
    client: Client,
    stand_in: Option<Arc<Mutex<StandIn>>>,
}

fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok();
    if value.is_none() {
        let test = std::thread::current().name().unwrap_or_default().to_owned();
        // Not `eprintln!`, whose output a passing test never shows.
        let _ = writeln!(std::io::stderr(), "skipped: {test} needs `cargo xtask ravendb`");
    }
    value
}

/// The folder from which a test starts a server of its own, or `None` after saying that the test is skipped.
pub fn ravendb_installation() -> Option<PathBuf> {
    variable("TRANSLOAD_TEST_RAVENDB_INSTALLATION").map(PathBuf::from)
}

impl Raven {
    /// On a stand-in of its own.
    pub fn stand_in() -> Self {
        let (url, stand_in) = StandIn::start();
        let client = Client::builder().no_proxy().build().unwrap();
        Self { url, name: "shop".to_owned(), client, stand_in: Some(stand_in) }
    }

    /// On the real server, or `None` after saying that the test is skipped.
    pub fn real() -> Option<Self> {
        let url = variable("TRANSLOAD_TEST_RAVENDB")?;
        Some(Self::on(url, Client::builder().no_proxy().build().unwrap()))
    }

    /// On any real server.
    pub fn on(url: String, client: Client) -> Self {
        let name = format!("test-{:016x}", rand::random::<u64>());
        let raven = Self { url, name, client, stand_in: None };
        let (path, record) =
            ("admin/databases?replicationFactor=1", json!({"DatabaseName": raven.name}));
        // A server that has just started must first elect itself.
        super::wait_until("a new database", || {
            let answer = raven.on_server(Method::PUT, path).json(&record).send();
            answer.is_ok_and(|answer| answer.status().is_success())
        });
        raven
    }

    /// The keys of a store's `Config`.
    pub fn config(&self) -> Vec<(&'static str, String)> {
        vec![("Url", self.url.clone()), ("Database", self.name.clone())]
    }

    /// Adds it as a `ravendb` store.
    pub fn add_to(&self, sandbox: &mut Sandbox, store: &str) {
        sandbox.store_with_config(store, "ravendb", &self.config());
    }

    /// Creates or replaces a document.
    #[track_caller]
    pub fn put(&self, collection: &str, id: &str, document: Value) {
        self.put_all(collection, [(id.to_owned(), document)]);
    }

    /// Creates or replaces documents, in one transaction.
    #[track_caller]
    pub fn put_all(&self, collection: &str, documents: impl IntoIterator<Item = (String, Value)>) {
        self.commands(documents.into_iter().map(|(id, mut document)| {
            document["@metadata"] = json!({"@collection": collection});
            json!({"Type": "PUT", "Id": id, "Document": document})
        }));
    }

    /// Deletes a document, which leaves a tombstone.
    #[track_caller]
    pub fn delete(&self, id: &str) {
        self.commands([json!({"Type": "DELETE", "Id": id})].into_iter());
    }

    /// Gives a document an attachment.
    #[track_caller]
    pub fn attach(&self, id: &str, name: &str, content: &[u8]) {
        let mut query = url::form_urlencoded::Serializer::new("attachments?".to_owned());
        let query = query.extend_pairs([("id", id), ("name", name)]).finish().replace("?&", "?");
        send(self.on_database(Method::PUT, &query).body(content.to_vec()));
    }

    /// Removes all tombstones, as the server does every few minutes.
    #[track_caller]
    pub fn purge_tombstones(&self) {
        send(self.on_database(Method::POST, "admin/tombstones/cleanup"));
        let stats = self.on_database(Method::GET, "stats").send().unwrap();
        assert_eq!(stats.json::<Value>().unwrap()["CountOfTombstones"], 0);
    }

    /// Lets a test see each request to the stand-in, such as `GET stats`, with its reply's body, and give other bytes
    /// in place of the whole reply.
    pub fn intercept(&self, hook: impl FnMut(&str, &[u8]) -> Option<Vec<u8>> + Send + 'static) {
        self.stand_in.as_ref().unwrap().lock().unwrap().hook = Some(Box::new(hook));
    }

    /// Copies the stand-in's data folder. Gives what puts the copy back and loads the database anew.
    pub fn back_up(&self) -> impl FnOnce() + use<> {
        let stand_in = self.stand_in.clone().unwrap();
        let put_back = stand_in.lock().unwrap().back_up();
        move || put_back(&mut stand_in.lock().unwrap())
    }

    /// A request to a path of the server.
    pub fn on_server(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}/{path}", self.url))
    }

    fn on_database(&self, method: Method, path: &str) -> RequestBuilder {
        self.on_server(method, &format!("databases/{}/{path}", self.name))
    }

    #[track_caller]
    fn commands(&self, commands: impl Iterator<Item = Value>) {
        let body = json!({"Commands": commands.collect::<Vec<_>>()});
        send(self.on_database(Method::POST, "bulk_docs").json(&body));
    }
}

#[track_caller]
fn send(request: RequestBuilder) {
    let answer = request.send().unwrap();
    assert!(answer.status().is_success(), "{:.600}", answer.text().unwrap());
}
