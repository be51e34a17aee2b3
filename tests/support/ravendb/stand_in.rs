//! As much of RavenDB's API as the store uses. The tests hold it and the real server to the same cases.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::{Arc, Mutex};
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

use crate::http::server::{Seen, Server, reply};

type Hook = Box<dyn FnMut(&str, &[u8]) -> Option<Vec<u8>> + Send>;

#[derive(Default)]
pub(super) struct StandIn {
    pub(super) hook: Option<Hook>,
    id: String,
    /// When the database was loaded, in seconds since 1970.
    loaded: u64,
    /// The writes so far, which go on counting when a copy is put back.
    clock: u64,
    etag: u64,
    /// With their etags, by their ids in lower case.
    documents: BTreeMap<String, (u64, Value)>,
    attachments: BTreeMap<(String, String), Vec<u8>>,
    tombstones: Vec<Value>,
}

fn collection(document: &Value) -> &str {
    document["@metadata"]["@collection"].as_str().unwrap()
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs()
}

impl StandIn {
    /// Gives what puts the data back as they are now.
    pub(super) fn back_up(&self) -> impl FnOnce(&mut Self) + use<> {
        let copy = (self.etag, self.documents.clone(), self.tombstones.clone());
        move |own| {
            (own.etag, own.documents, own.tombstones) = copy;
            own.loaded += 3600;
        }
    }

    pub(super) fn start() -> (String, Arc<Mutex<Self>>) {
        let state = Arc::new(Mutex::new(Self {
            id: xtask::loopback::password(),
            loaded: now() - 86_400,
            ..Self::default()
        }));
        let own = state.clone();
        let server = Server::start(move |seen, connection| {
            let reply = own.lock().unwrap().reply(seen);
            let _ = connection.write_all(&reply);
        });
        (server.url, state)
    }

    fn reply(&mut self, seen: &Seen) -> Vec<u8> {
        let line = seen.line.replace("/databases/shop/", "");
        let (route, query) = line.split_once('?').unwrap_or((&line, ""));
        let query: BTreeMap<_, _> =
            url::form_urlencoded::parse(query.as_bytes()).into_owned().collect();
        let attachment = || (query["id"].to_lowercase(), query["name"].clone());
        let body = match route {
            "GET attachments" => self.attachments.get(&attachment()).cloned(),
            "PUT attachments" => Some(self.attach(attachment(), &seen.body)),
            _ => {
                let body = serde_json::from_slice(&seen.body).unwrap_or_default();
                self.answer(route, &query, &body).map(|answer| answer.to_string().into_bytes())
            }
        };
        let status = if body.is_some() { "200 OK" } else { "404 Not Found" };
        let body = body.unwrap_or_default();
        let size = format!("Attachment-Size: {}", body.len());
        let headers = ["Raven-Server-Version: 7.2", "Connection: close", &size];
        let instead = self.hook.as_mut().and_then(|hook| hook(&line, &body));
        instead.unwrap_or_else(|| reply(status, &headers, body))
    }

    fn answer(
        &mut self,
        route: &str,
        query: &BTreeMap<String, String>,
        body: &Value,
    ) -> Option<Value> {
        let number = |key: &str| query[key].parse::<u64>().unwrap();
        Some(match route {
            "GET stats" => json!({
                "DatabaseId": self.id,
                "LastDatabaseEtag": self.etag,
                "CountOfTombstones": self.tombstones.len(),
            }),
            "GET collections/stats" => {
                let mut counts = BTreeMap::<_, u64>::new();
                for document in self.since(0) {
                    *counts.entry(collection(document)).or_default() += 1;
                }
                json!({"Collections": counts})
            }
            "GET operations/next-operation-id" => json!({"Id": 1}),
            "GET /databases" => {
                let up = now() - self.loaded;
                let uptime =
                    format!("{}.{}:{}:{}", up / 86_400, up / 3600 % 24, up / 60 % 60, up % 60);
                json!({"Databases": [{"UpTime": uptime}]})
            }
            "GET docs" if !query.contains_key("etag") => {
                json!({"Results": self.since(0).pop().as_slice()})
            }
            "GET docs" => json!({"Results": self.since(number("etag"))}),
            "POST docs" => {
                let find = |id: &Value| Some(&self.documents.get(&id.as_str()?.to_lowercase())?.1);
                json!({"Results": body["Ids"].as_array()?.iter().map(find).collect::<Vec<_>>()})
            }
            "POST streams/queries" => {
                let name = body["Query"].as_str()?.split('\'').nth(1)?;
                let mut found = self.since(0);
                found.retain(|it| name == "@all_docs" || collection(it).eq_ignore_ascii_case(name));
                json!({"TotalResults": found.len(), "Results": found})
            }
            "POST smuggler/export" => {
                let is_new = |it: &&Value| it["Etag"].as_u64() >= Some(number("startEtag"));
                json!({"Tombstones": self.tombstones.iter().filter(is_new).collect::<Vec<_>>()})
            }
            "POST admin/tombstones/cleanup" => std::mem::take(&mut self.tombstones).len().into(),
            "POST bulk_docs" => {
                body["Commands"].as_array()?.iter().for_each(|command| self.apply(command));
                Value::Null
            }
            _ => return None,
        })
    }

    fn since(&self, first: u64) -> Vec<&Value> {
        let mut found: Vec<_> = self.documents.values().filter(|it| it.0 >= first).collect();
        found.sort_by_key(|(etag, _)| *etag);
        found.into_iter().map(|(_, document)| document).collect()
    }

    fn apply(&mut self, command: &Value) {
        let key = command["Id"].as_str().unwrap().to_lowercase();
        let old = self.documents.remove(&key).map(|(_, old)| old);
        if command["Type"] == "PUT" {
            let mut document = command["Document"].clone();
            document["@metadata"]["@id"] = command["Id"].clone();
            if let Some(attachments) =
                old.as_ref().and_then(|old| old["@metadata"].get("@attachments"))
            {
                document["@metadata"]["@attachments"] = attachments.clone();
            }
            self.store(key, document);
        } else if let Some(old) = old {
            self.etag += 1;
            self.tombstones.push(
                json!({"Key": key, "Type": "Document", "Collection": collection(&old), "Etag": self.etag}),
            );
        }
    }

    fn attach(&mut self, (key, name): (String, String), content: &[u8]) -> Vec<u8> {
        let (_, mut document) = self.documents.remove(&key).unwrap();
        let listed = &mut document["@metadata"]["@attachments"];
        let mut all = listed.as_array().cloned().unwrap_or_default();
        all.retain(|other| other["Name"] != name);
        all.push(json!({"Name": name, "Hash": "", "ContentType": "", "Size": content.len()}));
        *listed = all.into();
        self.attachments.insert((key.clone(), name), content.to_vec());
        self.store(key, document);
        Vec::new()
    }

    fn store(&mut self, key: String, mut document: Value) {
        self.etag += 1;
        document["@metadata"]["@change-vector"] = format!("A:{}-{}", self.etag, self.id).into();
        document["@metadata"]["@last-modified"] =
            format!("2024-01-02T03:04:05.{:07}Z", self.clock).into();
        self.clock += 1;
        self.documents.insert(key, (self.etag, document));
    }
}
