use protocol::{DeleteStateMachine, DescribeStateMachine};

use super::{Site, machine_arn, on_both_databases, task};
use crate::support::{Sandbox, json};

const EDITOR: &str = "/machines/load/definition";

fn stored(site: &Site) -> String {
    let request = json!({"stateMachineArn": machine_arn("load")});
    site.api.call::<DescribeStateMachine>(request).revision.definition
}

fn revision(site: &mut Site) -> String {
    site.client.get(EDITOR).after("name=\"revision\" value=\"").to_owned()
}

#[test]
fn a_fault_names_its_line_and_the_text_comes_back() {
    let mut site = Site::start(Sandbox::create());
    let good = "{\r\n\"StartAt\": \"A\",\r\n\"States\": {\"A\": {\"Type\": \"Pass\",\r\n\"Next\": \"B\"},\r\n\"B\": {\"Type\": \"Succeed\"}}}";
    let mut send = |name: &str, text: &str, button: &[(&str, &str)]| {
        site.client
            .post("/new-machine", &[&[("name", name), ("definition", text)], button].concat())
    };
    let refused = send("load", &good.replace("\"Next\": \"B\"", "\"Next\": \"Typo\""), &[]);
    for words in [
        "Line 4</a>: there is no state 'Typo'",
        "<mark id=\"line-4\">",
        "&quot;Next&quot;: &quot;Typo&quot;",
        "value=\"load\"",
    ] {
        refused.assert(400, words);
    }
    send("load", &good.replace("\"A\",", "\"A\",,"), &[]).assert(400, "Line 2</a>: not JSON");
    send("load", &" ".repeat((1 << 20) + 1), &[]).assert(400, "the limit is 1048576");
    send("load", good, &[("check", "only")]).assert(200, "is valid");
    let refused = send("a b", good, &[]);
    refused.assert(400, "Invalid Name");
    refused.assert(400, "&quot;Succeed&quot;");
    assert!(site.page("/machines").contains("No state machines yet"));

    let created = site.client.post("/new-machine", &[("name", " load "), ("definition", good)]);
    assert!(site.page(&created.location()).contains("is created"));
    let other = task("Other").to_string();
    let refused = site.client.post("/new-machine", &[("name", "load"), ("definition", &other)]);
    refused.assert(400, "Already Exists");
    assert_eq!(stored(&site), good.replace('\r', ""));
    assert!(site.page("/new-machine?like=load").contains("&quot;Succeed&quot;"));
}

#[test]
fn a_change_by_somebody_else_is_replaced_only_on_purpose() {
    on_both_databases(|site| {
        site.create("load", &task("First"));
        assert!(site.page(EDITOR).contains("\n      &quot;Resource&quot;: &quot;First&quot;"));
        let opened = revision(site);
        let [theirs, later, mine] = ["Theirs", "Later", "Mine"].map(|name| task(name).to_string());
        for _ in 0..2 {
            site.client.post(EDITOR, &[("revision", &opened), ("definition", &theirs)]).location();
        }

        let draft = [("revision", &*opened), ("definition", &*mine)];
        let conflict = site.client.post(EDITOR, &draft);
        conflict.assert(409, "&quot;Theirs&quot;,</mark>");
        conflict.assert(409, "&quot;Mine&quot;");
        assert_eq!(conflict.after("name=\"revision\" value=\""), opened);
        assert_eq!(stored(site), theirs);

        let seen = conflict.after("name=\"replace\" value=\"");
        site.client.post(EDITOR, &[("revision", seen), ("definition", &later)]).location();
        let conflict = site.client.post(EDITOR, &[draft[0], draft[1], ("replace", seen)]);
        conflict.assert(409, "&quot;Later&quot;");
        let seen = conflict.after("name=\"replace\" value=\"");
        site.client.post(EDITOR, &[draft[0], draft[1], ("replace", seen)]).location();
        assert_eq!(stored(site), mine);

        site.api.call::<DeleteStateMachine>(json!({"stateMachineArn": machine_arn("load")}));
        let orphan = site.client.post(EDITOR, &draft);
        orphan.assert(404, "&quot;Mine&quot;");
        orphan.assert(404, "action=\"/new-machine\"");
    });
}

#[test]
fn a_machine_says_that_it_comes_from_the_folder_for_as_long_as_it_does() {
    let mut sandbox = Sandbox::create();
    sandbox.file("load.asl.json", task("Copy").to_string());
    sandbox.file("load.schedules.json", r#"{"Cron": "@yearly"}"#);
    sandbox.set("DFAKTO_STATES_STATECORE__Machines", "files");
    let mut site = Site::start(sandbox);
    assert!(site.page(EDITOR).contains("comes from <code>load.asl.json"));
    assert!(
        site.page("/machines/load/schedules/default")
            .contains("comes from <code>load.schedules.json")
    );

    let Site { sandbox, _states: states, .. } = site;
    drop(states);
    for file in ["files/load.asl.json", "files/load.schedules.json"] {
        std::fs::remove_file(sandbox.path(file)).unwrap();
    }
    assert!(!Site::start(sandbox).page(EDITOR).contains("comes from"));
}
