//! Finding a driver, and giving it a store's settings.

use super::*;

/// A sandbox whose `odbcinst.ini` has these sections, each for the PostgreSQL driver.
fn with_drivers(sections: &[&str]) -> Sandbox {
    let mut sandbox = Sandbox::create();
    let lines: Vec<_> = sections
        .iter()
        .map(|section| format!("{section}\nDriver={}\n", driver("psqlodbcw")))
        .collect();
    std::fs::write(sandbox.path("odbcinst.ini"), lines.concat()).unwrap();
    sandbox.set("ODBCSYSINI", &sandbox.path("").display().to_string());
    sandbox
}

fn select(store: &str) -> Value {
    json!({"ConnectionName": store, "Query": "SELECT 1", "Type": "Scalar"})
}

#[test]
fn a_missing_driver_is_named() {
    let mut sandbox = with_drivers(&[]);
    for (kind, string, words) in [
        ("odbc", "Driver={Absent};Server=127.0.0.1", "Install the driver"),
        (
            "ibmdb2",
            "Server=127.0.0.1;Database=d",
            "IBM's Data Server Driver for ODBC and CLI is not installed",
        ),
        ("snowflake", "Host=127.0.0.1", "Snowflake's ODBC driver is not installed"),
    ] {
        sandbox.store(kind, kind, &[("Config__ConnectionString", string)]);
        sandbox
            .call("SQLQuery", &select(kind))
            .failure()
            .assert("dFakto.SQL.ConnectionFailed", &[words]);
    }
}

/// PostgreSQL's driver has the same keywords for these as Snowflake's.
#[test]
fn separate_keys_reach_the_vendors_driver_unchanged() {
    let (db, mut sandbox) = (Db::create(Cluster::Old), with_drivers(&["[Snowflake]"]));
    let (user, password) = (format!("odbc_{}", db.address.name), "a;b}{=+%41 é");
    db.sql(&format!("CREATE ROLE {user} LOGIN PASSWORD '{password}'"));
    let config = [
        ("host", "127.0.0.1".to_owned()),
        ("port", db.address.port.to_string()),
        ("database", db.address.name.clone()),
        ("username", user.clone()),
        ("password", password.to_owned()),
    ];
    let outcome =
        sandbox.store_with_config("s", "snowflake", &config).call("SQLQuery", &select("s"));
    db.sql(&format!("DROP ROLE {user}"));
    assert_eq!(outcome.output()["scalar"], 1);
}

#[test]
fn a_central_store_uses_only_the_drivers_that_the_worker_opens_to_it() {
    let (db, sandbox) =
        (Db::create(Cluster::Old), with_drivers(&["[Open]\nCentralStores=yes", "[Closed]"]));
    let library = driver("psqlodbcw");
    let stores =
        [("open", "Open"), ("closed", "Closed"), ("library", &library)].map(|(name, driver)| {
            let string = format!("Driver={driver};{}", postgresql_string(&db));
            json!({"Name": name, "Type": "odbc", "Config": {"ConnectionString": string}})
        });
    std::fs::write(sandbox.path("central.json"), json!({"Stores": {"Stores": stores}}).to_string())
        .unwrap();
    let _states = sandbox.states();
    assert_eq!(sandbox.transload(&["stores", "push", "central.json"]).status, Some(0));
    let (_workers, mut sdk) = (sandbox.workers(), sandbox.sdk());
    let machine = json!({"StartAt": "A", "States": {"A": {"Type": "Task", "Resource": "Production-SQLQuery", "End": true}}});
    assert_eq!(sdk.execute(&machine, &select("open")).unwrap()["scalar"], 1);
    for (store, words) in [("closed", "CentralStores=yes"), ("library", "not a path")] {
        let failure = sdk.execute(&machine, &select(store)).unwrap_err();
        assert!(failure.cause.contains(words), "{failure:?}");
    }
}

/// With whole lengths, the login gets as far as the test of text, which a NULL fails.
#[test]
fn a_driver_with_short_lengths_is_refused_behind_a_data_source() {
    let mut sandbox = with_drivers(&[]);
    let source = sandbox.path("driver.c");
    std::fs::write(&source, include_str!("null_driver.c")).unwrap();
    for (length, words) in [("int", "lengths of 32 bits"), ("long", "text outside ASCII")] {
        let library = sandbox.path(&format!("{length}.so")).display().to_string();
        let mut compiler = std::process::Command::new("cc");
        compiler.args(["-shared", "-fPIC", &format!("-DLENGTH={length}"), "-o", &library]);
        assert!(compiler.arg(&source).status().unwrap().success());
        std::fs::write(sandbox.path("odbc.ini"), format!("[erp]\nDriver={library}\n")).unwrap();
        sandbox.store(length, "odbc", &[("Config__ConnectionString", "DSN=erp;Flavour=ibmdb2")]);
        let failure = sandbox.call("SQLQuery", &select(length)).failure();
        failure.assert("dFakto.SQL.ConnectionFailed", &[words]);
    }
}
