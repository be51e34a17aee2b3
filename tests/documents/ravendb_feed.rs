//! The feed of a `ravendb` store, where a test must stop it between batches or spoil one answer.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use settings::StoreSettings;
use stores::documents::{Change, DocumentStore, Existing, Start, folded};
use stores::{ErrorKind, Result, Store};
use tokio::runtime::Runtime;

use super::ravendb::on_both;
use crate::http::server::{head, reply};
use crate::support::{Raven, Value, json};

/// Keeps the `n` of each document, as a task keeps rows.
#[derive(Clone, Default)]
struct Mirror {
    collections: Option<Vec<String>>,
    checkpoint: Option<String>,
    documents: BTreeMap<String, i64>,
    puts: usize,
    listed_ids: bool,
}

fn open(raven: &Raven) -> Arc<dyn DocumentStore> {
    match store_ravendb::open(&StoreSettings::new("raven", "ravendb", raven.config())).unwrap() {
        Store::Documents(store) => store,
        _ => panic!("no store of documents"),
    }
}

impl Mirror {
    fn of(collections: &[&str]) -> Self {
        let names = collections.iter().map(ToString::to_string).collect();
        Self { collections: Some(names), ..Self::default() }
    }

    fn start(&self) -> Start {
        let Self { checkpoint, collections, .. } = self.clone();
        Start { checkpoint, collections, max_changes: 2, max_bytes: usize::MAX }
    }

    fn run(&mut self, raven: &Raven) -> Result<()> {
        self.run_batches(raven, usize::MAX)
    }

    fn run_batches(&mut self, raven: &Raven, batches: usize) -> Result<()> {
        (self.puts, self.listed_ids) = (0, false);
        Runtime::new().unwrap().block_on(async {
            let mut feed = open(raven).feed(self.start()).await?;
            let mut left = batches;
            while let Some(changes) = feed.next().await? {
                changes.iter().for_each(|change| self.apply(change));
                self.checkpoint = Some(changes.checkpoint);
                left -= 1;
                if left == 0 {
                    return Ok(());
                }
            }
            let mut existing = BTreeSet::new();
            loop {
                match feed.existing(Some(self.documents.len() as u64)).await? {
                    Existing::Ids(ids) => {
                        existing.extend(ids.iter().map(|id| folded(id).into_owned()))
                    }
                    Existing::Complete => {
                        self.listed_ids = true;
                        break self.documents.retain(|id, _| existing.contains(id));
                    }
                    Existing::NothingGone => break,
                }
            }
            self.checkpoint = Some(feed.checkpoint());
            Ok(())
        })
    }

    fn apply(&mut self, change: Change) {
        match change {
            Change::Put { id, json, .. } => {
                let n = serde_json::from_str::<Value>(json).unwrap()["n"].as_i64().unwrap();
                self.documents.insert(folded(id).into(), n);
                self.puts += 1;
            }
            Change::Delete { id } => drop(self.documents.remove(&*folded(id))),
            Change::Broken { reason, .. } => panic!("{reason}"),
        }
    }

    fn text(&self) -> String {
        self.documents.iter().map(|(id, n)| format!("{id}={n}")).collect::<Vec<_>>().join(" ")
    }
}

fn fill(raven: &Raven, count: i64) {
    raven.put_all("Orders", (1..=count).map(|n| (format!("O/{n}"), json!({"n": n}))));
}

on_both!(
    ids_are_listed_only_when_a_delete_is_missing,
    a_stopped_run_goes_on_after_its_last_batch,
    an_id_that_moves_to_another_collection_stays_or_goes,
    lookups_ignore_case_and_find_nothing_for_what_is_missing
);

fn ids_are_listed_only_when_a_delete_is_missing(raven: &Raven) {
    fill(raven, 3);
    raven.put("People", "p/1", json!({"n": 0}));
    for mut mirror in [Mirror::of(&["orders"]), Mirror::of(&["Orders", "None"]), Mirror::default()]
    {
        fill(raven, 3);
        let others = if mirror.collections.is_some() { "" } else { " p/1=0" };
        let mut check = |documents: &str, puts, listed_ids| {
            mirror.run(raven).unwrap();
            let expected = (format!("{documents}{others}"), puts, listed_ids);
            assert_eq!((mirror.text(), mirror.puts, mirror.listed_ids), expected);
        };
        check("o/1=1 o/2=2 o/3=3", 3 + others.len().min(1), false);
        check("o/1=1 o/2=2 o/3=3", 0, false);
        raven.delete("O/1");
        raven.put("Orders", "O/2", json!({"n": 20}));
        check("o/2=20 o/3=3", 1, false);
        // As many documents as before, and no trace of the delete.
        raven.delete("O/3");
        raven.put("Orders", "O/1", json!({"n": 10}));
        raven.purge_tombstones();
        check("o/1=10 o/2=20", 1, true);
    }
}

fn a_stopped_run_goes_on_after_its_last_batch(raven: &Raven) {
    fill(raven, 5);
    let mut mirror = Mirror::of(&["Orders"]);
    mirror.run_batches(raven, 1).unwrap();
    assert_eq!(mirror.text(), "o/1=1 o/2=2");
    raven.delete("O/1");
    mirror.run_batches(raven, 1).unwrap();
    mirror.run(raven).unwrap();
    assert_eq!((mirror.text().as_str(), mirror.puts), ("o/2=2 o/3=3 o/4=4 o/5=5", 1));
}

fn an_id_that_moves_to_another_collection_stays_or_goes(raven: &Raven) {
    fill(raven, 2);
    let mut mirror = Mirror::of(&["Orders", "Returns"]);
    mirror.run(raven).unwrap();
    for (id, collection) in [("O/1", "Returns"), ("O/2", "People")] {
        raven.delete(id);
        raven.put(collection, id, json!({"n": 9}));
    }
    // The second run meets the tombstones again, after the new document was given.
    mirror.run_batches(raven, 1).unwrap();
    mirror.run(raven).unwrap();
    assert_eq!(mirror.text(), "o/1=9");
}

fn lookups_ignore_case_and_find_nothing_for_what_is_missing(raven: &Raven) {
    raven.put("Orders", "A&b c/1", json!({"n": 1}));
    raven.attach("A&b c/1", "é +.bin", &[0, 255]);
    Runtime::new().unwrap().block_on(async {
        let lookups = open(raven).feed(Mirror::default().start()).await.unwrap().lookups();
        let ids = ["none", "a&B C/1", "", &"x".repeat(600), "none"].map(String::from);
        let found = lookups.load(&ids).await.unwrap();
        let found: Vec<_> = found.iter().map(|it| it.as_ref().map(|it| it.id.as_str())).collect();
        assert_eq!(found, [None, Some("A&b c/1"), None, None, None]);
        assert_eq!(lookups.load(&["other".into()]).await, Ok(vec![None]));
        assert_eq!(lookups.attachment("A&b c/1", "é +.bin").await, Ok(Some(vec![0, 255].into())));
        assert_eq!(lookups.attachment("A&b c/1", "none").await, Ok(None));
    });
}

#[test]
fn the_real_server_streams_many_documents_of_a_collection_with_any_name() {
    let Some(raven) = Raven::real() else { return };
    let name = r"it's a \ name";
    let write = |n| raven.put_all(name, (0..30_000).map(|id| (format!("o/{id}"), json!({"n": n}))));
    let mut mirror = Mirror::of(&[name]);
    write(1);
    mirror.run(&raven).unwrap();
    write(2);
    raven.delete("o/7");
    raven.purge_tombstones();
    mirror.run(&raven).unwrap();
    assert_eq!((mirror.documents.len(), mirror.documents.values().sum()), (29_999, 59_998));
}

#[test]
fn another_database_is_read_from_its_start() {
    let (first, second, mut mirror) = (Raven::stand_in(), Raven::stand_in(), Mirror::default());
    fill(&first, 3);
    mirror.run(&first).unwrap();
    second.put_all("Orders", (2..=5).map(|n| (format!("O/{n}"), json!({"n": -n}))));
    mirror.run(&second).unwrap();
    assert_eq!(mirror.text(), "o/2=-2 o/3=-3 o/4=-4 o/5=-5");
}

#[test]
fn a_node_that_changes_during_a_run_fails_it() {
    let (raven, mut calls) = (Raven::stand_in(), 0);
    fill(&raven, 1);
    raven.intercept(move |line, _| {
        calls += usize::from(line == "GET stats");
        let other = json!({"DatabaseId": "other", "LastDatabaseEtag": 1, "CountOfTombstones": 0});
        (calls == 2).then(|| reply("200 OK", &[], other.to_string()))
    });
    assert!(Mirror::default().run(&raven).unwrap_err().to_string().contains("one node"));
}

/// Gives a whole reply in place of one with this body.
type Fault = fn(&[u8]) -> Vec<u8>;

const FAULTS: [Fault; 7] = [
    |body| [head("200 OK", &[]), body[..body.len() - 1].to_vec()].concat(),
    |body| [head("200 OK", &[]), body[..body.len() / 2].to_vec()].concat(),
    |body| [head("200 OK", &["Content-Length: 99999"]), body.to_vec()].concat(),
    |_| reply("200 OK", &["Connection: close"], "{}"),
    |_| reply("404 Not Found", &["Connection: close"], ""),
    |_| reply("500 Oops", &["Connection: close"], r#"{"Message": "disk\n at Voron"}"#),
    |_| reply("302 Found", &["Connection: close", "Location: /elsewhere"], ""),
];

#[test]
fn no_spoiled_answer_passes_and_the_next_run_mends_all() {
    let (raven, mut before) = (Raven::stand_in(), Mirror::of(&["Orders"]));
    fill(&raven, 4);
    before.run(&raven).unwrap();
    raven.delete("O/1");
    raven.purge_tombstones();
    raven.delete("O/2");
    raven.put_all("Orders", (4..=6).map(|n| (format!("O/{n}"), json!({"n": -n}))));
    let lines = Arc::new(Mutex::new(Vec::new()));
    let seen = lines.clone();
    raven.intercept(move |line, _| {
        seen.lock().unwrap().push(line.to_owned());
        None
    });
    before.clone().run(&raven).unwrap();
    let lines = lines.lock().unwrap().clone();
    assert_eq!(lines.len(), 11, "{lines:?}");
    for (spoiled, line) in lines.iter().enumerate() {
        for (kind, fault) in FAULTS.into_iter().enumerate() {
            let (mut mirror, count) = (before.clone(), AtomicUsize::new(0));
            raven.intercept(move |_, body| {
                (count.fetch_add(1, Ordering::Relaxed) == spoiled).then(|| fault(body))
            });
            let Err(error) = mirror.run(&raven) else { panic!("fault {kind} of {line} passed") };
            assert!(error.to_string().starts_with("store 'raven'"), "{error}");
            assert!(!error.to_string().contains("Voron") && mirror.documents.contains_key("o/3"));
            mirror.run(&raven).unwrap();
            assert_eq!(mirror.text(), "o/3=3 o/4=-4 o/5=-5 o/6=-6", "fault {kind} of {line}");
        }
    }
}

#[test]
fn no_spoiled_answer_passes_for_an_attachment_or_a_missing_one() {
    let raven = Raven::stand_in();
    fill(&raven, 1);
    raven.attach("O/1", "a", b"content");
    Runtime::new().unwrap().block_on(async {
        let lookups = open(&raven).feed(Mirror::default().start()).await.unwrap().lookups();
        for fault in FAULTS {
            raven.intercept(move |_, body| Some(fault(body)));
            assert!(lookups.attachment("O/1", "a").await.is_err());
        }
    });
}

#[test]
fn a_busy_server_is_asked_again_and_a_silent_one_is_given_up() {
    let (raven, mut calls) = (Raven::stand_in(), 0);
    raven.intercept(move |_, _| {
        calls += 1;
        (calls == 1).then(|| reply("503 Loading", &["Connection: close"], ""))
    });
    let runtime = Runtime::new().unwrap();
    assert_eq!(runtime.block_on(open(&raven).check()), Ok(()));
    let silent = crate::http::server::Server::start(|_, connection| {
        std::io::Write::write_all(connection, &head("200 OK", &[])).unwrap();
        crate::http::server::stall(connection);
    });
    let config = [("Url", silent.url.as_str()), ("Database", "shop"), ("Timeout", "0.1")];
    let store = store_ravendb::open(&StoreSettings::new("raven", "ravendb", config)).unwrap();
    let error = runtime.block_on(store.check()).unwrap_err();
    assert!(error.kind() == ErrorKind::ConnectionFailed && error.to_string().contains("Timeout"));
}
