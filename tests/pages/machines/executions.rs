use protocol::{DescribeExecution, StopExecution};

use super::{Site, fallible, listed, next_page, on_both_databases, section, task};
use crate::support::{Sandbox, json};

#[test]
fn executions_are_filtered_and_paged_without_a_gap() {
    on_both_databases(|site| {
        site.create("a", &task("Copy"));
        site.create("b", &fallible());
        site.create("c", &fallible());
        for name in ["running", "stopped"] {
            site.run("a", name, "{}");
        }
        let arn = "arn:aws:states:local:000000000000:execution:a:stopped";
        site.api.call::<StopExecution>(json!({"executionArn": arn}));
        site.run("b", "good", "{}");
        let names = Vec::from_iter((0..52).rev().map(|number| format!("bad-{number}")));
        names.iter().rev().for_each(|name| site.run("b", name, r#"{"cause": "no"}"#));
        site.run("c", "good", "{}");

        for path in ["/executions?status=failed", "/machines/b/executions?status=Failed"] {
            let first = site.client.get(path);
            let second = site.page(&next_page(&first));
            assert_eq!([listed(&first.body), listed(&second)].concat(), names);
            assert!(!second.contains("rel=\"next\""));
        }
        for (path, expected) in [
            ("/executions?status=running", &["running"][..]),
            ("/executions?status=stopped", &["stopped"]),
            ("/executions?status=timed-out", &[]),
            ("/executions?name=+good", &["good", "good"]),
            ("/executions?until=2020-01-01", &[]),
            ("/executions?status=succeeded&until=9000-01-01", &["good", "good"]),
            ("/machines/a/executions", &["stopped", "running"]),
            ("/machines/a/executions?name=good", &[]),
            ("/machines/c/executions?status=&until=", &["good"]),
            ("/machines/c/executions?status=failed", &[]),
        ] {
            assert_eq!(listed(&site.page(path)), expected, "{path}");
        }
        site.client.get("/executions?status=broken").assert(400, "timed-out");
        site.client.get("/executions?until=yesterday").assert(400, "no date");
        site.client.get("/machines/d/executions").assert(404, "Does Not Exist");
    });
}

#[test]
fn machines_are_searched_tagged_paged_and_deleted() {
    on_both_databases(|site| {
        assert!(site.page("/machines").contains("No state machines yet"));
        let names = Vec::from_iter((10..61).map(|number| format!("load-{number}")));
        names.iter().for_each(|name| site.create(name, &fallible()));
        site.create("Équipe", &fallible());
        let (team, encoded) = ("/machines/%C3%89quipe", "%C3%89quipe");
        let first = site.client.get("/machines");
        assert_eq!(listed(&first.body), names[..50]);
        assert_eq!(listed(&site.page(&next_page(&first))), ["load-60", encoded]);

        for (path, value) in [(team, "Finance"), ("/machines/load-11", "Finance 2")] {
            let reply =
                site.client.post(&format!("{path}/tag"), &[("key", " team "), ("value", value)]);
            assert_eq!(reply.location(), format!("{path}/settings"));
        }
        let refused =
            site.client.post("/machines/load-11/tag", &[("key", "a,b"), ("value", "kept")]);
        refused.assert(400, "Invalid tag");
        refused.assert(400, "value=\"kept\"");
        assert_eq!(listed(&site.page("/machines?q=%C3%A9QUIPE")), [encoded]);
        assert_eq!(listed(&site.page("/machines?q=finance")), ["load-11", encoded]);
        assert_eq!(listed(&site.page("/machines?q=finance+LOAD")), ["load-11"]);
        assert_eq!(listed(&site.page("/machines?tag=team%3DFinance")), [encoded]);
        site.client.post(&format!("{team}/untag"), &[("key", "team")]).location();
        assert!(site.page("/machines?tag=team%3DFinance").contains("No state machine matches"));

        site.run("load-11", "first", r#"{"cause": "no"}"#);
        site.run("load-11", "second", "{}");
        let list = site.page("/machines?q=load-11");
        let outcomes = list.split_once("class=\"outcomes\"").unwrap().1;
        assert!(outcomes.find("Failed, ").unwrap() < outcomes.find("Succeeded, ").unwrap());

        let delete = "/machines/load-11/delete";
        site.client.post(delete, &[("name", "load-12")]).assert(400, "Nothing was deleted");
        assert_eq!(site.client.post(delete, &[("name", "load-11")]).location(), "/machines");
        assert_eq!(site.client.get("/machines/load-11").status, 404);
        assert!(section(&site.page("/"), "Failures").is_empty());
    });
}

#[test]
fn the_start_form_keeps_bad_input_and_starts_once() {
    let mut site = Site::start(Sandbox::create());
    site.create("load", &task("Copy"));
    let path = "/machines/load/start";
    let name = site.client.get(path).after("name=\"name\" value=\"").to_owned();
    let refused = site.client.post(path, &[("name", &name), ("input", "{\r\n\"day\": 1,\r\n}")]);
    refused.assert(400, "line 3");
    refused.assert(400, "&quot;day&quot;: 1,");

    let fields = [("name", &*name), ("input", "{\"day\":\r\n12345678901234567890}")];
    for _ in 0..2 {
        assert_eq!(
            site.client.post(path, &fields).location(),
            format!("/machines/load/executions/{name}")
        );
    }
    let arn = format!("arn:aws:states:local:000000000000:execution:load:{name}");
    let started = site.api.call::<DescribeExecution>(json!({"executionArn": arn}));
    assert_eq!(started.input.unwrap(), "{\"day\":\n12345678901234567890}");
    let again = site.page(&format!("{path}?execution={name}"));
    assert!(again.contains("12345678901234567890") && again.contains("is still running"));
    site.work("Copy", Ok(json!({})));
    site.client.post(path, &fields).assert(400, "has already been started");
    assert_eq!(listed(&site.page("/executions")), [&name]);
    site.client.post(path, &[("name", ""), ("input", " ")]).location();
    assert_eq!(listed(&site.page("/executions")).len(), 2);
}

#[test]
fn the_plot_points_at_a_load_that_shrank() {
    on_both_databases(|site| {
        site.create("load", &task("Copy"));
        assert!(!site.page("/machines/load").contains("class=\"plot\""));
        for (number, rows) in [12_000, 11_000, 13_000, 40, 12_500].into_iter().enumerate() {
            site.run("load", &format!("night-{number}"), "{}");
            site.work("Copy", Ok(json!({"rows": rows})));
        }
        let page = site.page("/machines/load?state=Load");
        let plot = section(&page, "Run by run");
        assert_eq!(plot.matches("class=\"bar\"").count(), 10);
        assert_eq!(plot.matches("Shrank").count(), 1, "{plot}");
        assert!(plot.contains("night-3</a> moved 40 rows, against a usual 12,000."), "{plot}");
        assert!(section(&page, "Graph").contains("?state=Load"));
        assert!(section(&page, "Load").contains("&quot;Resource&quot;: &quot;Copy&quot;"));
    });
}
