//! Our workers and commands against our orchestrator.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::{database, one_task, push, scalar, scalar_input, status, try_push};
use crate::support::{Cluster, Daemon, Db, Sandbox, Signal, json, wait_until};

const WHERE: &str = "SELECT current_database()::text";

fn has_entry(workers: &Daemon, store: &str) -> bool {
    workers.get("/health").1["entries"].get(store).is_some()
}

fn row<'a>(table: &'a str, start: &str) -> Vec<&'a str> {
    let line = table.lines().find(|line| line.starts_with(start));
    line.unwrap_or_else(|| panic!("no {start} in:\n{table}")).split_whitespace().collect()
}

#[test]
fn stores_arrive_change_and_go_while_tasks_keep_theirs() {
    let [old, new, steady] = [(); 3].map(|()| Db::create(Cluster::Old));
    let sandbox = Sandbox::create();
    let (_states, workers, mut sdk) = (sandbox.states(), sandbox.workers(), sandbox.sdk());
    let mut unwatched = database("steady", &steady);
    unwatched["HealthCheck"] = false.into();
    assert_eq!(push(&sandbox, &[database("erp", &old), unwatched.clone()]), "added  erp, steady\n");
    wait_until("the stores", || has_entry(&workers, "erp"));
    assert!(!has_entry(&workers, "steady"));
    let connection = scalar(&mut sdk, "STEADY", "SELECT pg_backend_pid()").unwrap();

    let mut holder = old.session();
    holder.sql("SELECT pg_advisory_lock(1)");
    let held = scalar_input("erp", &format!("{WHERE} FROM pg_advisory_xact_lock(1)"));
    let running = sdk.start(&one_task("Production-SQLQuery"), &held);
    old.wait_for_backend("wait_event = 'advisory'");
    let pushed = push(&sandbox, &[database("erp", &new), unwatched]);
    assert_eq!(pushed, "changed    erp\nunchanged  steady\n");
    wait_until("the change", || scalar(&mut sdk, "erp", WHERE).unwrap() == *new.address.name);
    holder.sql("SELECT pg_advisory_unlock(1)");
    assert_eq!(sdk.finish(&running).unwrap()["scalar"], *old.address.name);
    old.wait_for_no_backend("application_name = 'transload'");

    assert_eq!(sandbox.transload(&["stores", "remove", "erp"]).status, Some(0));
    wait_until("the removal", || !has_entry(&workers, "erp"));
    let failure = scalar(&mut sdk, "erp", WHERE).unwrap_err();
    failure.assert("Transload.InvalidInput", &["no store named 'erp'"]);
    assert_eq!(scalar(&mut sdk, "steady", "SELECT pg_backend_pid()").unwrap(), connection);
    assert_eq!(sandbox.transload(&["stores", "remove", "erp"]).failure().name, "StoreDoesNotExist");
}

#[test]
fn a_local_store_wins_and_a_broken_one_fails_alone() {
    let [local, central] = [(); 2].map(|()| Db::create(Cluster::Old));
    let mut sandbox = Sandbox::create();
    sandbox.database("Both", &local).set("RUST_LOG", "debug");
    let states = sandbox.states();
    let mut refused = database("refused", &central);
    let string = format!("{};Password=wr0ng-s3cret", central.address.connection_string());
    refused["Config"]["ConnectionString"] = string.into();
    let foreign = json!({"Name": "foreign", "Type": "mine.Store:Class", "Config": {}});
    push(&sandbox, &[database("both", &central), database("good", &central), refused, foreign]);

    // The task is there before the workers are, and so before their first sync.
    let mut sdk = sandbox.sdk();
    let waiting = sdk.start(&one_task("Production-SQLQuery"), &scalar_input("good", WHERE));
    let workers = sandbox.workers();
    assert_eq!(sdk.finish(&waiting).unwrap()["scalar"], *central.address.name);
    assert_eq!(scalar(&mut sdk, "both", WHERE).unwrap(), *local.address.name);
    scalar(&mut sdk, "foreign", WHERE).unwrap_err().assert("Transload.InvalidInput", &["type"]);

    wait_until("a report", || status(&sandbox, "good")["status"] == "Success");
    assert_eq!(status(&sandbox, "both")["status"], "Disabled");
    let checked = sandbox.transload(&["stores", "central", "--check"]);
    checked.failure().assert("Transload.Unhealthy", &["for foreign, refused"]);
    assert_eq!(row(&checked.stdout, "good"), ["good", "postgresql", "Production", "ok"]);
    assert_eq!(row(&checked.stdout, "Both"), ["Both", "(local)", "Production", "ok"]);
    assert!(row(&checked.stdout, "refused").contains(&"authentication"), "{}", checked.stdout);
    let (code, health) = workers.get("/health");
    assert_eq!((code, &health["entries"]["refused"]["status"]), (503, &json!("Unhealthy")));
    assert_eq!(health["entries"]["good"]["status"], "Healthy");

    let file = |name| String::from_utf8_lossy(&fs::read(sandbox.path(name)).unwrap()).into_owned();
    let stored = file("data/states.db") + &file("data/states.db-wal");
    for text in [states.log(), workers.log(), checked.stdout, checked.stderr, stored] {
        assert!(text.contains("refused"));
        assert!(!text.contains("wr0ng-s3cret") && !text.contains(&central.address.password));
    }
}

#[test]
fn file_stores_are_confined_and_checked_on_request() {
    let mut sandbox = Sandbox::create();
    let [root, inside] = ["root", "root/in"].map(|name| sandbox.path(name).display().to_string());
    let _states = sandbox.states();
    let folder = |name: &str, path: &str| json!({"Name": name, "Type": "file", "HealthCheck": false, "Config": {"BasePath": path}});
    push(&sandbox, &[folder("inside", &inside), folder("outside", &format!("{root}/../files"))]);
    let is_confined = |sandbox: &Sandbox, name| {
        status(sandbox, name)["message"]
            .as_str()
            .is_some_and(|why| why.contains("CentralFileRoots"))
    };
    let by_default = sandbox.workers();
    wait_until("the refusal", || is_confined(&sandbox, "inside"));
    drop(by_default);

    let _workers = sandbox.set("DFAKTO_WORKERS_STEPFUNCTIONS__CentralFileRoots", &root).workers();
    wait_until("the acceptance", || status(&sandbox, "inside")["status"] == "Success");
    assert!(is_confined(&sandbox, "outside"));
    assert_eq!(sandbox.transload(&["stores", "remove", "outside"]).status, Some(0));
    let check = || sandbox.transload(&["stores", "central", "--check"]);
    check().failure().assert("Transload.Unhealthy", &["for inside"]);
    fs::create_dir_all(&inside).unwrap();
    assert_eq!(check().status, Some(0));
}

#[test]
fn stores_outlast_an_outage_and_a_lost_key() {
    let db = Db::create(Cluster::Old);
    let mut sandbox = Sandbox::create();
    let (mut states, mut sdk) = (sandbox.states(), sandbox.sdk());
    push(&sandbox, &[database("erp", &db)]);
    let workers = sandbox.workers();
    wait_until("the store", || has_entry(&workers, "erp"));
    states.signal(Signal::SIGKILL);
    states.wait();
    workers.wait_for_log("receiving central stores failed");

    let file = sandbox.path("data/stores-key.json");
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    let key: serde_json::Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    fs::remove_file(file).unwrap();
    let states = sandbox.states();
    states.wait_for_log("'erp' was encrypted with another key");
    assert_eq!(sandbox.transload(&["stores", "central"]).failure().name, "WrongStoresKey");
    assert_eq!(scalar(&mut sdk, "erp", WHERE).unwrap(), *db.address.name);
    let newcomer = sandbox.workers();
    newcomer.wait_for_log("'erp' was encrypted with another key");
    drop(states);

    let refused = sandbox.set("DFAKTO_STATES_STATECORE__StoresKey", "abc").transload(&["states"]);
    assert!(refused.status == Some(2) && refused.stderr.contains("64 hexadecimal digits"));
    let _states =
        sandbox.set("DFAKTO_STATES_STATECORE__StoresKey", key["key"].as_str().unwrap()).states();
    wait_until("the store", || has_entry(&newcomer, "erp"));
}

#[test]
fn a_file_with_a_fault_pushes_nothing() {
    let sandbox = Sandbox::create();
    let _states = sandbox.states();
    let good = json!({"Name": "good", "Type": "file", "Config": {"BasePath": "/srv"}});
    let bad = json!({"Name": "bad", "Type": "postgresql", "Config": {"Host": "db"}});
    let refused = try_push(&sandbox, &[good, bad]);
    assert_eq!(refused.status, Some(2));
    assert!(refused.stderr.contains("central.json") && refused.stderr.contains("'bad'"));
    assert_eq!(try_push(&sandbox, &[]).status, Some(2));
    assert_eq!(sandbox.transload(&["stores", "central", "--json"]).output()["stores"], json!([]));
}

#[test]
fn a_postgresql_store_names_sockets_and_keys_only_within_the_roots() {
    let mut sandbox = Sandbox::create();
    let [root, outside] = ["root", "files"].map(|name| sandbox.path(name).display().to_string());
    let strings = [
        ("inside", format!("Host={root};SSL Certificate={root}/c.pem")),
        ("socket", format!("Host={root},{outside}")),
        ("certificate", format!("Host={root};SSL Certificate={outside}/c.pem")),
        ("key", format!("Host={root};SSL Certificate={root}/c.pem;SSL Key={outside}/k.pem")),
        ("authority", format!("Host={root};Root Certificate={outside}/a.pem")),
    ];
    let store = |(name, string): &(&str, String)| json!({"Name": name, "Type": "postgresql", "Config": {"ConnectionString": format!("{string};Username=u")}});
    let _states = sandbox.states();
    push(&sandbox, &strings.each_ref().map(store));
    let _workers = sandbox.set("DFAKTO_WORKERS_STEPFUNCTIONS__CentralFileRoots", &root).workers();
    for (name, _) in strings {
        wait_until("a report", || status(&sandbox, name)["message"].is_string());
        let message = status(&sandbox, name)["message"].to_string();
        assert_eq!(message.contains("CentralFileRoots"), name != "inside", "{message}");
    }
}
