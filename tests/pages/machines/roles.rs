//! What a viewer sees, and what becomes of users' text.

use protocol::{CreateStateMachine, PostStoreStatus, PutSchedule, StartExecution};

use super::{Api, ESCAPED, HOSTILE, Site, machine_arn};
use crate::pages::login::form_paths;
use crate::pages::login_oidc::Scene;
use crate::support::{Sandbox, Value, json};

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
