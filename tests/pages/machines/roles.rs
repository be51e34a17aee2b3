//! What a viewer sees, and what becomes of users' text.

use std::collections::{BTreeMap, btree_map::Entry};

use protocol::{CreateStateMachine, PostStoreStatus, PutSchedule, StartExecution};

use super::{Api, ESCAPED, HOSTILE, Site, machine_arn};
use crate::pages::PageClient;
use crate::pages::login::form_paths;
use crate::pages::login_oidc::Scene;
use crate::support::{Sandbox, Value, json, wait_until};

/// Each page that a viewer may see, and whether it shows the hostile text.
const PAGES: [(&str, bool); 9] = [
    ("/", true),
    ("/machines", false),
    ("/executions", true),
    ("/machines/o'brien", true),
    ("/machines/o'brien/executions", true),
    ("/machines/o'brien/definition", true),
    ("/machines/o'brien/schedules", false),
    ("/machines/o'brien/schedules/n", true),
    ("/machines/o'brien/settings", false),
];

/// A machine with a failure and a schedule, and hostile text wherever it is allowed.
fn furnish(api: &Api) {
    let fail = json!({"Type": "Fail", "Error": HOSTILE, "Cause": HOSTILE});
    let definition = json!({"Comment": HOSTILE, "StartAt": HOSTILE, "States": {HOSTILE: fail}});
    let (name, input) = ("o'brien", Value::from(HOSTILE).to_string());
    let tags = json!([{"key": "team", "value": "a b"}]);
    let arn = machine_arn(name);
    api.call::<CreateStateMachine>(
        json!({"name": name, "definition": definition.to_string(), "tags": tags}),
    );
    api.call::<StartExecution>(json!({"stateMachineArn": arn, "name": "e", "input": input}));
    api.call::<PutSchedule>(
        json!({"stateMachineArn": arn, "name": "n", "cron": "@yearly", "input": input}),
    );
    let store = json!({"name": HOSTILE, "status": "Error", "message": HOSTILE});
    let report =
        json!({"environmentName": HOSTILE, "statesStoreStatus": [], "localStoreStatus": [store]});
    api.call::<PostStoreStatus>(report);
}

#[test]
fn users_text_stays_text() {
    let mut site = Site::start(Sandbox::create());
    furnish(&site.api);
    let query: String = url::form_urlencoded::byte_serialize(HOSTILE.as_bytes()).collect();
    let searches = [
        "/machines?q=",
        "/machines?tag=",
        "/executions?name=",
        "/executions?status=",
        "/machines/",
        "/machines/o'brien?state=",
    ];
    let showing = PAGES.iter().filter(|page| page.1).map(|page| page.0.to_owned());
    let paths = showing.chain(searches.map(|start| format!("{start}{query}")));
    let paths = paths.chain(["/machines/o'brien/start?execution=e".to_owned()]);
    let mut replies = Vec::from_iter(paths.map(|path| site.client.get(&path)));
    let fields = ["name", "definition", "input", "cron", "time_zone", "key", "value"]
        .map(|name| (name, HOSTILE));
    replies.push(site.client.post("/new-machine", &fields));
    for form in ["definition", "start", "schedules", "tag"] {
        replies.push(site.client.post(&format!("/machines/o'brien/{form}"), &fields));
    }
    for reply in replies {
        assert!(reply.body.contains(ESCAPED) && !reply.body.contains("<script>alert"), "{reply:?}");
        assert!(!reply.body.contains("\"'>"), "{reply:?}");
    }
}

#[test]
fn a_viewer_sees_every_page_and_no_way_to_change_anything() {
    let scene = Scene::start(&[]);
    furnish(&Api::of(&scene.sandbox));
    let (mut viewer, _) = scene.log_in(&json!({"groups": ["audit-team"]}));
    for (path, _) in PAGES {
        let page = viewer.get(path).ok();
        let content = page.split_once("<main").unwrap().1;
        assert!(content.contains("o'brien"), "{page}");
        for rest in content.split("method=\"post\"").skip(1) {
            assert!(!rest.split_once("</form>").unwrap().0.contains("<button"), "{page}");
        }
        assert!(!content.contains("/start") && !content.contains("/new-"), "{page}");
    }
    for path in ["/new-machine", "/machines/o'brien/start", "/machines/o'brien/new-schedule"] {
        viewer.get(path).assert(403, "only operators");
    }
    for path in form_paths() {
        viewer.post(&path, &[]).assert(403, "only operators");
    }
}

/// Every page and file that links lead to, by its address.
fn crawl(client: &mut PageClient) -> BTreeMap<String, String> {
    let whole = ["input", "cause"].map(|part| format!("/machines/outer/executions/e/whole/{part}"));
    let events = (1..=4).map(|id| format!("/machines/outer/executions/e/events/{id}"));
    let mut waiting: Vec<_> = events.chain(whole).chain(["/".to_owned()]).collect();
    let mut pages = BTreeMap::new();
    while let Some(path) = waiting.pop() {
        if let Entry::Vacant(new) = pages.entry(path) {
            let body = client.get(new.key()).body;
            let links =
                body.split("href=\"/").skip(1).filter_map(|rest| rest.split(['"', '#']).next());
            waiting.extend(links.map(|link| format!("/{}", link.replace("&amp;", "&"))));
            new.insert(body);
        }
    }
    pages
}

#[test]
fn a_viewer_sees_no_secret_of_an_input_a_definition_or_a_schedule() {
    let scene = Scene::start(&[]);
    let api = Api::of(&scene.sandbox);
    let inner = json!({"StartAt": "Keep", "States": {
        "Keep": {"Type": "Pass", "Assign": {"kept.$": "$.pw"}, "Next": "Break"},
        "Break": {"Type": "Fail", "Cause": "no such table"},
    }});
    let child = json!({
        "Type": "Task", "Resource": "arn:aws:states:::states:startExecution.sync", "End": true,
        "Parameters": {"StateMachineArn": "inner", "Input": {"pw.$": "$.pw", "Authorization": "hunter2"}},
    });
    let outer = json!({"StartAt": "Each", "States": {"Each": {
        "Type": "Map", "ItemsPath": "$.items", "End": true,
        "ItemProcessor": {"StartAt": "Child", "States": {"Child": child}},
    }}});
    for (name, definition) in [("inner", inner), ("outer", outer)] {
        api.call::<CreateStateMachine>(json!({"name": name, "definition": definition.to_string()}));
    }
    let input = json!({"items": [{"pw": "hunter2", "TableName": "orders"}]}).to_string();
    let request = json!({"stateMachineArn": machine_arn("outer"), "name": "e", "input": input, "cron": "@yearly"});
    api.call::<StartExecution>(request.clone());
    api.call::<PutSchedule>(request);

    let (mut viewer, _) = scene.log_in(&json!({"groups": ["audit-team"]}));
    let execution = "/machines/outer/executions/e";
    wait_until("the failure", || viewer.get(execution).body.contains("no such table"));
    let seen = crawl(&mut viewer);
    for (path, page) in &seen {
        assert!(!page.contains("hunter2"), "{path}: {page}");
    }
    assert!(seen[execution].contains("orders"));
    let (mut operator, _) = scene.log_in(&json!({}));
    let with_secret = seen.keys().filter(|path| operator.get(path).body.contains("hunter2"));
    assert!(with_secret.count() > 12);
}
