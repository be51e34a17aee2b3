use std::time::Duration;

use protocol::*;
use serde_json::json;
use states::{Options, Server};

use super::orchestrator::{Orchestrator, options};

const PASSWORD: &str = "s3cr3t-of-the-erp";

fn store(name: &str, host: &str) -> CentralStore {
    CentralStore {
        name: name.into(),
        kind: Some("postgresql".into()),
        config: json!({ "host": host, "port": 5432, "password": PASSWORD }),
        enable_health_check: Some(true),
        health_check_delay_seconds: Some(7),
    }
}

fn put(stores: &[CentralStore]) -> PutStores {
    PutStores { stores: stores.to_vec() }
}

fn delete(names: &[&str]) -> DeleteStores {
    DeleteStores { names: names.iter().map(|&name| name.into()).collect() }
}

fn sync_after(reply: &SyncStoresOutput) -> SyncStores {
    let states_stores_version_token = reply.states_stores_version_token.clone();
    SyncStores { states_stores_version_token, ..Default::default() }
}

fn checks_after(reply: &GetStoreCheckRequestsOutput) -> GetStoreCheckRequests {
    let continuation_token = reply.continuation_token.clone();
    GetStoreCheckRequests { environment_name: "Test".into(), continuation_token }
}

fn status(name: &str, status: &str, message: Option<&str>) -> StoreStatus {
    let date = "2026-01-31T07:00:00+00:00".to_owned();
    StoreStatus {
        name: name.into(),
        status: status.into(),
        last_success_date: message.is_none().then(|| date.clone()),
        last_update_date: Some(date),
        message: message.map(Into::into),
    }
}

fn post(environment: &str, central: &[StoreStatus], local: &[StoreStatus]) -> PostStoreStatus {
    PostStoreStatus {
        environment_name: environment.into(),
        states_store_status: central.to_vec(),
        local_store_status: local.to_vec(),
        transload: None,
    }
}

/// The answer to a poll that is already waiting when `event` happens.
async fn woken<O: Operation>(states: &Orchestrator, poll: O, event: impl Future) -> O::Output {
    let event = async {
        tokio::time::sleep(Duration::from_millis(100)).await;
        event.await;
    };
    // A poll that nothing wakes is held for longer.
    let answer = tokio::time::timeout(Duration::from_secs(40), states.call(poll));
    tokio::join!(answer, event).0.unwrap()
}

/// Changes stores and asks for checks on one orchestrator, while polls wait on the other.
pub(crate) async fn wake_polls(changed: &Orchestrator, polled: &Orchestrator) {
    let empty = polled.call(SyncStores::default()).await;
    assert_eq!(empty.states_stores, Some(Vec::new()));
    let stores = [store("crm", "a"), store("erp", "b")];
    let both = woken(polled, sync_after(&empty), changed.call(put(&stores))).await;
    assert_eq!(both.states_stores.as_deref(), Some(&stores[..]));

    polled.call(post("Test", &[], &[status("own", "Success", None)])).await;
    let first = polled.call(checks_after(&Default::default())).await;
    let names = vec!["ERP".into(), "own".into()];
    let asked = woken(polled, checks_after(&first), changed.call(CheckStores { names })).await;
    assert_eq!(json!(asked.states_store_update_requests), json!([{ "storeName": "erp" }]));
    assert_eq!(json!(asked.worker_store_update_requests), json!([{ "storeName": "own" }]));
    let names = vec!["crm".into()];
    let again = woken(polled, checks_after(&asked), changed.call(CheckStores { names })).await;
    assert_eq!(json!(again.states_store_update_requests), json!([{ "storeName": "crm" }]));
    assert_eq!(again.worker_store_update_requests, []);

    let one = woken(polled, sync_after(&both), changed.call(delete(&["CRM"]))).await;
    assert_eq!(one.states_stores.as_deref(), Some(&stores[1..]));
}

#[tokio::test]
async fn changes_and_checks_wake_polls() {
    let states = Orchestrator::new().await;
    wake_polls(&states, &states).await;
}

#[tokio::test]
async fn a_shutdown_ends_polls_with_no_change() {
    let states = Orchestrator::new().await;
    states.call(put(&[store("erp", "a")])).await;
    let known = states.call(SyncStores::default()).await;
    let checks = states.call(checks_after(&Default::default())).await;
    assert_eq!(states.call(put(&[store("erp", "a")])).await.unchanged, ["erp"]);
    let stop = async {
        states.call(ListStores {}).await;
        states.shutdown.cancel();
    };
    let (stores, requests) =
        tokio::join!(woken(&states, sync_after(&known), stop), states.call(checks_after(&checks)));
    assert_eq!(stores.states_stores, None);
    assert_eq!(stores.states_stores_version_token, known.states_stores_version_token);
    assert_eq!(requests.continuation_token, checks.continuation_token);
}

#[tokio::test]
async fn a_password_survives_a_crash_and_is_neither_stored_nor_listed() {
    let states = Orchestrator::new().await;
    states.call(put(&[store("erp", "a")])).await;
    assert_eq!(states.call(put(&[store("ERP", "b")])).await.changed, ["ERP"]);
    let quoted = format!("cannot log in with {PASSWORD}");
    states.call(post("Test", &[status("erp", "Error", Some(&quoted))], &[])).await;

    let states = states.crash().await;
    assert_eq!(
        states.call(SyncStores::default()).await.states_stores.unwrap(),
        [store("ERP", "b")]
    );
    let listed = json!(states.call(ListStores {}).await).to_string();
    let in_hex: String = PASSWORD.bytes().map(|byte| format!("{byte:02x}")).collect();
    for text in [listed, states.storage.contents().await] {
        assert!(text.contains("postgresql") && text.contains("cannot log in with ***"));
        assert!(!text.contains(PASSWORD) && !text.contains(&in_hex));
    }
    states.stop().await;
}

#[tokio::test]
async fn another_key_is_an_error_until_the_stores_are_removed() {
    let states = Orchestrator::new().await;
    states.call(put(&[store("erp", "a")])).await;
    let storage = states.stop().await;
    let other_key = Options { stores_key: vec![2; 32].into(), ..options(&storage) };
    let states = Orchestrator::serve(Server::bind(other_key).await.unwrap(), storage);

    assert_eq!(states.refusal(SyncStores::default()).await, code::STORES_KEY);
    assert_eq!(states.refusal(put(&[store("crm", "a")])).await, code::STORES_KEY);
    let listed = states.call(ListStores {}).await;
    assert_eq!(listed.stores[0].name, "erp");
    assert!(listed.key_fault.unwrap().contains("StoresKey"));

    states.call(delete(&["erp"])).await;
    states.call(put(&[store("erp", "b")])).await;
    assert_eq!(
        states.call(SyncStores::default()).await.states_stores.unwrap(),
        [store("erp", "b")]
    );
}

#[tokio::test]
async fn a_config_moved_to_another_store_is_not_served() {
    let states = Orchestrator::new().await;
    states.call(put(&[store("crm", "a"), store("erp", "b")])).await;
    let storage = states.stop().await;
    let erp = "SELECT sealed_config FROM central_stores WHERE name = 'erp'";
    storage.execute(&format!("UPDATE central_stores SET sealed_config = ({erp})")).await;
    let states = Orchestrator::open(storage).await;
    assert_eq!(states.refusal(SyncStores::default()).await, code::STORES_KEY);
    states.stop().await;
}

#[tokio::test]
async fn a_refused_call_changes_no_store() {
    let states = Orchestrator::new().await;
    states.call(put(&[store("erp", "a")])).await;
    let too_many = Vec::from_iter((0..1_000).map(|number| store(&number.to_string(), "a")));
    assert_eq!(states.refusal(put(&too_many)).await, code::VALIDATION);
    for bad in [
        store("", "a"),
        store("a\0b", "a"),
        store("CRM", "twice"),
        store("large", &"a".repeat(70_000)),
        CentralStore { kind: None, ..store("untyped", "a") },
        CentralStore { config: json!("text"), ..store("text", "a") },
    ] {
        assert_eq!(states.refusal(put(&[store("crm", "a"), bad])).await, code::VALIDATION);
    }
    assert_eq!(states.refusal(delete(&["erp", "none"])).await, code::STORE_DOES_NOT_EXIST);
    let unknown = CheckStores { names: vec!["none".into()] };
    assert_eq!(states.refusal(unknown).await, code::STORE_DOES_NOT_EXIST);
    assert_eq!(
        states.call(SyncStores::default()).await.states_stores.unwrap(),
        [store("erp", "a")]
    );
}

#[tokio::test]
async fn status_is_kept_for_each_environment() {
    let states = Orchestrator::new().await;
    states.call(put(&[store("erp", "a")])).await;
    let up = [status("erp", "Success", None), status("deleted", "Success", None)];
    states.call(post("A", &up, &[])).await;
    states.call(post("A", &[status("erp", "Error", Some("down"))], &[])).await;
    states.call(post("B", &up, &[status("ERP", "Success", None)])).await;
    states.call(post("C", &[], &[status("own", "Success", None)])).await;

    let listed = states.call(ListStores {}).await;
    let [ListedStore { environments, .. }] = &listed.stores[..] else { panic!("{listed:?}") };
    let statuses = environments.iter().map(|each| (each.status.as_deref(), each.pending));
    assert_eq!(
        Vec::from_iter(statuses),
        [(Some("Error"), false), (Some("Disabled"), false), (None, true)]
    );
    assert_eq!(environments[0].last_success_date.unwrap().0.to_string(), "2026-01-31T07:00:00Z");
    assert_eq!(Vec::from_iter(listed.local_stores.iter().map(|own| &*own.name)), ["ERP", "own"]);

    let storage = states.stop().await;
    storage.execute("UPDATE store_statuses SET reported_at = reported_at - 3600000").await;
    let states = Orchestrator::open(storage).await;
    states.call(post("B", &up, &[])).await;
    let listed = states.call(ListStores {}).await;
    let silent = listed.stores[0].environments.iter().map(|each| each.silent);
    assert_eq!(Vec::from_iter(silent), [true, false, true]);
    assert_eq!(listed.local_stores.len(), 1);
}

#[tokio::test]
async fn a_check_is_pending_until_a_status_answers_it() {
    let states = Orchestrator::new().await;
    states.call(put(&[store("erp", "a")])).await;
    let before = states.call(checks_after(&Default::default())).await;
    states.call(CheckStores::default()).await;
    // A worker that starts just after the request gets it too.
    let asked = states.call(checks_after(&Default::default())).await;
    assert_eq!(asked.states_store_update_requests.len(), 1);
    for (reply, pending) in [(before, true), (asked, false)] {
        let transload = Some(StoreStatusExtension { checks_done: reply.continuation_token });
        let up = post("Test", &[status("erp", "Success", None)], &[]);
        states.call(PostStoreStatus { transload, ..up }).await;
        assert_eq!(states.call(ListStores {}).await.stores[0].environments[0].pending, pending);
    }
}
