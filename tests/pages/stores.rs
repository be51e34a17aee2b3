//! Creating, changing, checking and deleting stores.

use protocol::{PostStoreStatus, StoreStatus, SyncStores};

use super::activities::page_with;
use super::{PageClient, Reply};
use crate::support::{Cluster, Db, Sandbox, Value, json};

fn send(
    client: &mut PageClient,
    path: &str,
    fixed: &[(&str, &str)],
    config: &[(&str, &str)],
) -> Reply {
    let entries = config.iter().enumerate().flat_map(|(index, (key, text))| {
        [(format!("key.{index}"), *key), (format!("value.{index}"), *text)]
    });
    let entries = Vec::from_iter(entries);
    let entries = entries.iter().map(|(name, text)| (name.as_str(), *text));
    client.post(path, &Vec::from_iter(entries.chain(fixed.iter().copied())))
}

fn create(client: &mut PageClient, name: &str, config: &[(&str, &str)]) -> Reply {
    send(client, "/new-store", &[("name", name), ("type", "postgresql")], config)
}

fn edit(client: &mut PageClient, place: &str, config: &[(&str, &str)]) -> Reply {
    let path = format!("{place}/edit");
    let form = client.get(&path);
    send(client, &path, &[("version", form.after("name=\"version\" value=\""))], config)
}

fn call<O: protocol::Operation>(sandbox: &Sandbox, request: &O) -> O::Output {
    tokio::runtime::Runtime::new().unwrap().block_on(sandbox.client().call(request)).unwrap()
}

/// The `Config` of the one store, as workers get it.
fn config(sandbox: &Sandbox) -> Value {
    call(sandbox, &SyncStores::default()).states_stores.unwrap().remove(0).config
}

#[test]
fn a_store_is_created_checked_mended_and_deleted() {
    let (sandbox, database) = (Sandbox::create(), Db::create(Cluster::Old));
    let states = sandbox.states();
    let mut client = PageClient::operator(&sandbox, &states);
    client.get("/stores").assert(200, "No central stores");
    let _workers = sandbox.workers();
    let good = database.address.connection_string();
    let wrong = format!("{good};Password=wr0ng-s3cret");
    let place = create(&mut client, "erp <eu>/1", &[("ConnectionString", &wrong)]).location();
    assert_eq!(place, "/stores/erp%20%3Ceu%3E%2F1");
    create(&mut client, "ERP <EU>/1", &[]).assert(400, "erp &lt;eu&gt;/1' already");
    create(&mut client, "", &[]).assert(400, "needs a name");
    page_with(&mut client, &place, ">Not checked<");

    let check = format!("{place}/check");
    assert_eq!(client.post(&check, &[]).location(), place);
    let page = page_with(&mut client, &place, ">Down<");
    assert!(page.contains("Production") && !page.contains("s3cret"), "{page}");
    edit(&mut client, &place, &[("ConnectionString", &good)]).location();
    page_with(&mut client, &place, ">Not checked<");
    client.post("/stores", &[]).location();
    page_with(&mut client, &place, ">Up<");
    assert!(!page_with(&mut client, "/stores/files", ">Up<").contains("Delete"));

    assert_eq!(client.post(&format!("{place}/delete"), &[]).location(), "/stores");
    client.get(&place).assert(404, "no store named");
    client.post(&check, &[]).assert(404, "no store named");
}

#[test]
fn secrets_are_kept_never_shown_and_never_sent_elsewhere() {
    let sandbox = Sandbox::create();
    let states = sandbox.states();
    let mut client = PageClient::operator(&sandbox, &states);
    let string = "Host=old;Username=ann;Pwd=s3cret-1";
    let first = [("ConnectionString", string), ("Password", "s3cret-2"), ("Mine", "s3cret-3")];
    let place = create(&mut client, "erp", &first).location();
    let message = Some("tried s3cret-1, s3cret-2, s3cret-3 and x://ann:s3cret-4@old".to_owned());
    let status =
        StoreStatus { name: "erp".into(), status: "Error".into(), message, ..Default::default() };
    call(&sandbox, &PostStoreStatus { states_store_status: vec![status], ..Default::default() });
    client.get(&place).assert(200, "tried ***, ***, *** and x://ann:***@old");
    client.get(&place).assert(200, "Host=old;Username=ann;…");
    let mut seen =
        ["/", "/stores", &place, "/stores/erp/edit"].map(|path| client.get(path).ok()).to_vec();

    let untouched = [("ConnectionString", ""), ("Password", ""), ("Mine", "")];
    edit(&mut client, &place, &[&untouched[..], &[("Timeout", "9")]].concat()).location();
    let kept = json!({"ConnectionString": string, "Password": "s3cret-2", "Mine": "s3cret-3", "Timeout": "9"});
    assert_eq!(config(&sandbox), kept);
    for moved in [("Host", "new"), ("ConnectionString", "Host=new;Pwd=s3cret-5")] {
        let refused = edit(&mut client, &place, &[moved]);
        refused.assert(400, "Password, Mine to another server");
        seen.push(refused.body);
    }
    let stale = send(&mut client, "/stores/erp/edit", &[("version", "1")], &[("Timeout", "1")]);
    stale.assert(409, "changed the store meanwhile");
    assert_eq!(config(&sandbox), kept);
    seen.extend([stale.body, states.log()]);
    assert!(!seen.concat().contains("s3cret"), "{seen:?}");

    let anew = [("ConnectionString", "Host=new"), ("Password", "other"), ("Mine", "own")];
    edit(&mut client, &place, &anew).location();
    assert_eq!(config(&sandbox)["Password"], "other");
}

#[test]
fn keys_that_were_left_blank_are_offered_again() {
    let sandbox = Sandbox::create();
    let states = sandbox.states();
    let mut client = PageClient::operator(&sandbox, &states);
    let place = create(&mut client, "erp", &[("host", "db"), ("Password", "")]).location();
    let form = client.get("/stores/erp/edit").ok();
    assert!(form.contains(">Port<") && !form.contains(">Host<"), "{form}");
    assert!(form.contains(">Password</label><input type=\"password\""), "{form}");
    edit(&mut client, &place, &[("host", "db"), ("Port", ""), ("Password", "new")]).location();
    assert_eq!(config(&sandbox), json!({"host": "db", "Password": "new"}));

    for key in ["ConnectionString", "Server"] {
        let place = create(&mut client, key, &[(key, "db")]).location();
        assert!(!client.get(&format!("{place}/edit")).ok().contains(">Host<"), "{key}");
    }
}

#[test]
fn the_form_offers_every_type_of_store() {
    let mut sandbox = Sandbox::create();
    let states = sandbox.states();
    let page = PageClient::operator(&sandbox, &states).get("/new-store").ok();
    let refusal = sandbox.store("odd", "odd", &[]).transload(&["stores"]).stderr;
    let (_, kinds) = refusal.trim().split_once("is not one of ").unwrap();
    for kind in kinds.split(", ") {
        assert!(page.contains(&format!("?type={kind}\"")), "{kind}");
    }
}
