use protocol::{AnnounceWorker, CreateActivity, PostStoreStatus, PutSchedule, RedriveExecution};

use super::{Site, fallible, listed, machine_arn, on_both_databases, section, task};
use crate::support::{Sandbox, json, wait_until};

const STANDING: &str = "Failures that stand";
const MADE_GOOD: &str = "Failures made good";

#[test]
fn a_failure_stands_until_a_later_run_with_its_input_succeeds() {
    on_both_databases(|site| {
        assert!(site.page("/").contains("No state machines yet"));
        site.create("load", &task("Copy"));
        site.create("other", &task("Copy"));
        let cause = format!("no column discount {}the end", "x".repeat(5000));
        for (name, input) in
            [("orders-1", r#"{"table":"orders"}"#), ("users-1", r#"{"table":"users"}"#)]
        {
            site.run("load", name, input);
            site.work("Copy", Err(&cause));
        }
        site.run("other", "elsewhere", r#"{"table":"users"}"#);
        site.work("Copy", Ok(json!({})));
        let home = site.page("/");
        let standing = section(&home, STANDING);
        assert_eq!(listed(standing), ["users-1"]);
        for words in ["and 1 earlier failure", "Load.Broke", "no column discount", " JST</time>"] {
            assert!(standing.contains(words), "{words}: {standing}");
        }
        assert!(!home.contains("the end") && section(&home, MADE_GOOD).is_empty());

        site.run("load", "users-2", "{ \"table\": \"users\" }\n");
        let home = site.page("/");
        assert_eq!(listed(section(&home, "Running")), ["users-2"]);
        assert_eq!(listed(section(&home, STANDING)), ["users-1"]);
        site.work("Copy", Ok(json!({})));
        let home = site.page("/");
        assert_eq!(listed(section(&home, STANDING)), ["orders-1"]);
        assert_eq!(listed(section(&home, MADE_GOOD)), ["users-1"]);
        assert!(section(&home, MADE_GOOD).contains("/executions/users-2"));

        // A redrive that fails is a new failure.
        let arn = "arn:aws:states:local:000000000000:execution:load:users-1";
        site.api.call::<RedriveExecution>(json!({"executionArn": arn}));
        site.work("Copy", Err("again"));
        assert_eq!(listed(&site.page("/executions?status=standing")), ["users-1", "orders-1"]);
        assert!(section(&site.page("/"), MADE_GOOD).is_empty());
        site.api.call::<RedriveExecution>(json!({"executionArn": arn}));
        site.work("Copy", Ok(json!({})));
        assert_eq!(listed(&site.page("/machines/load/executions?status=standing")), ["orders-1"]);
    });
}

#[test]
fn dismissing_leaves_the_failures_that_came_after_the_page() {
    on_both_databases(|site| {
        for machine in ["load", "other"] {
            site.create(machine, &fallible());
            site.run(machine, machine, r#"{"cause": "old"}"#);
        }
        let mut shown_at = || site.client.get("/").after("name=\"until\" value=\"").to_owned();
        let until = shown_at();
        wait_until("a later millisecond", || shown_at() > until);
        site.run("load", "unseen", r#"{"cause": "new"}"#);
        assert_eq!(
            site.client.post("/machines/load/dismiss", &[("until", &until)]).location(),
            "/"
        );
        assert_eq!(listed(&site.page("/executions?status=standing")), ["unseen", "other"]);
        assert_eq!(listed(&site.page("/executions?status=failed")), ["unseen", "other", "load"]);
    });
}

#[test]
fn home_shows_what_waits_what_is_down_and_what_comes_next() {
    let mut site = Site::start(Sandbox::create());
    site.create("load", &task("Prod-Copy"));
    site.api.call::<CreateActivity>(json!({"name": "Production-Copy"}));
    site.run("load", "stuck", "{}");
    for (name, cron) in [("yearly", "@yearly"), ("often", "* * * * * *")] {
        site.api.call::<PutSchedule>(
            json!({"stateMachineArn": machine_arn("load"), "name": name, "cron": cron}),
        );
    }
    site.api.call::<PostStoreStatus>(json!({
        "environmentName": "Production",
        "statesStoreStatus": [],
        "localStoreStatus": [
            {"name": "erp", "status": "Error", "message": "connection refused"},
            {"name": "lake", "status": "Success"},
        ],
    }));
    site.api.call::<AnnounceWorker>(json!({"workerId": "w", "references": [], "worker": {
        "host": "etl-7", "environment": "Production", "version": "1", "slots": 5,
        "activities": ["Production-Copy"], "downStores": ["erp"],
    }}));
    wait_until("a skipped firing", || !section(&site.page("/"), "Skipped").is_empty());

    let home = site.page("/");
    assert!(section(&home, "Skipped").contains("stuck is still running"));
    let waiting = section(&home, "Tasks that wait");
    assert!(listed(waiting) == ["Prod-Copy"] && waiting.contains("Production-Copy"), "{waiting}");
    let unhealthy = section(&home, "Unhealthy");
    assert_eq!(listed(unhealthy), ["erp", "activities#workers"]);
    assert!(unhealthy.contains("connection refused") && unhealthy.contains("etl-7"));
    let next = section(&home, "Next scheduled");
    assert!(next.find("often").unwrap() < next.find("yearly").unwrap());
}
