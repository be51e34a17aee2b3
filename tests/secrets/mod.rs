//! A password is planted wherever one is taken, and looked for in all that the product shows or keeps.

mod search;
mod stores;

use std::collections::BTreeSet;
use std::fs;

use protocol::*;

use self::search::{PASSWORD, Search, WRONG};
use self::stores::{Fate, Planted, Servers, escaped};
use crate::connections::certificates::Certificates;
use crate::http::server::{Server, reply};
use crate::pages::PageClient;
use crate::support::{Api, Daemon, Sandbox, Signal, Value, json, wait_for};

const DATABASE: &str = "DFAKTO_STATES_STATECORE__Database";

#[test]
fn no_password_shows_anywhere_from_postgresql_to_s3() {
    let mut search = Search::new();
    let servers = Servers::start(&mut search);
    local_stores(&mut search, &servers.stores());
    bad_settings(&mut search, &servers);
    daemons(&mut search, &servers);
    search.assert_clean();
}

fn verbose_sandbox() -> Sandbox {
    let mut sandbox = Sandbox::create();
    sandbox.set("RUST_LOG", "trace");
    sandbox
}

fn write_stores<'a>(sandbox: &Sandbox, stores: impl IntoIterator<Item = &'a Planted>) {
    let entries = Value::from_iter(stores.into_iter().map(Planted::entry));
    let file = json!({"Stores": {"Stores": entries}}).to_string();
    fs::write(sandbox.path("planted.json"), file).unwrap();
}

fn local_stores(search: &mut Search, stores: &[Planted]) {
    let sandbox = verbose_sandbox();
    let input = json!({"FileToken": "file://files/*"});
    fs::write(sandbox.path("input"), input.to_string()).unwrap();
    let (refused, opening): (Vec<_>, Vec<_>) =
        stores.iter().partition(|store| store.fate == Fate::Refused);
    for store in refused {
        write_stores(&sandbox, [store]);
        // It opens every store and connects to none.
        let outcome = sandbox.transload(&["call", "FileList", "input", "--stores", "planted.json"]);
        search.look_at(&store.name, &outcome, 2);
    }
    write_stores(&sandbox, opening.iter().copied());
    let outcome = sandbox.transload(&["stores", "--stores", "planted.json"]);
    search.look_at("transload stores", &outcome, 1);
    for Planted { name, fate, .. } in opening {
        let line = outcome.stdout.lines().find(|line| line.starts_with(&format!("{name} ")));
        let is_ok = line.expect(&outcome.stderr).split_whitespace().nth(2) == Some("ok");
        search.expect(is_ok == (*fate == Fate::Works), || format!("not {fate:?}: {line:?}"));
    }
}

/// Each ends a command at its start.
fn bad_settings(search: &mut Search, servers: &Servers) {
    let (good, closed) = (servers.role.address.connection_string(), servers.closed_port);
    let with_login = format!("http://ann:{}@127.0.0.1:{closed}", escaped(PASSWORD));
    let word = PASSWORD.split(' ').next().unwrap();
    let for_states = [
        ("STATECORE__Database", good.replace(PASSWORD, WRONG)),
        ("STATECORE__Database", format!("{good};Port={closed}")),
        ("STATECORE__Database", good.replace(";Password", " Password")),
        ("STATECORE__Database", format!("postgres://ann:{PASSWORD}@127.0.0.1:{closed}/a")),
        ("STATECORE__Database", format!("mysql://ann:{word}@127.0.0.1:{closed}/a")),
        ("STATECORE__AwsSecretKey_FILE", PASSWORD.to_owned()),
        ("STATECORE__StoresKey", PASSWORD.to_owned()),
        ("LOGIN__Password", PASSWORD.repeat(40)),
        ("LOGIN__Password_FILE", PASSWORD.to_owned()),
        ("LOGIN__OIDC__ClientSecret", PASSWORD.to_owned()),
        ("HTTP__PublicUrl", with_login.clone()),
    ];
    for (key, text) in for_states {
        let mut sandbox = verbose_sandbox();
        sandbox.set(&format!("DFAKTO_STATES_{key}"), &text);
        search.look_at(key, &sandbox.transload(&["states"]), 2);
    }

    let certificates = Certificates::create();
    let key = fs::read_to_string(certificates.path("ca.key")).unwrap();
    search.add(key.lines().nth(10).unwrap());
    for broken in [key.split_once('\n').unwrap().1, &key.replace('\n', " "), &key[..900]] {
        let mut sandbox = verbose_sandbox();
        sandbox
            .set("DFAKTO_STATES_HTTP__Certificate", certificates.path("ca.crt").to_str().unwrap());
        sandbox.set("DFAKTO_STATES_HTTP__CertificateKey", broken);
        search.look_at("CertificateKey", &sandbox.transload(&["states"]), 2);
    }

    let mut sandbox = verbose_sandbox();
    for file in [
        format!(r#"{{"Stores": {{"Stores": [{{"Config": {{"Password": {word}}}}}]}}}}"#),
        format!(r#"{{"Stores": {{"Stores": [{{"Config": {{"Password": "a"{word}"}}}}]}}}}"#),
        format!(r#"{{"Stores": {{"Stores": [{{"Name": "a", "Password": "{word}"}}]}}}}"#),
        format!(r#"{{"Stores": {{"Stores": [{{"Name": "a", "Config": "PWD={word}"}}]}}}}"#),
    ] {
        fs::write(sandbox.path("broken.json"), &file).unwrap();
        search.look_at("a file", &sandbox.transload(&["stores", "--stores", "broken.json"]), 2);
        search.look_at("a push", &sandbox.transload(&["stores", "push", "broken.json"]), 2);
    }
    let machine = json!({"StartAt": "A", "States": {"A": {"Type": "Succeed"}}});
    sandbox.set("OTEL_EXPORTER_OTLP_ENDPOINT", &with_login);
    sandbox.set("OTEL_EXPORTER_OTLP_HEADERS", &format!("authorization={word}"));
    search.look_at("a closed collector", &sandbox.run(&machine, &json!({})), 0);
    sandbox.set("DFAKTO_WORKERS_STEPFUNCTIONS__ServiceUrl", &with_login);
    search.look_at("ServiceUrl", &sandbox.transload(&["workers"]), 2);
}

fn daemons(search: &mut Search, servers: &Servers) {
    let collector = Server::replying([reply("200 OK", &["Connection: close"], "")]);
    let (mut sandbox, stores_key) = (verbose_sandbox(), hex::encode(&WRONG.as_bytes()[..32]));
    let public_url = format!("http://{}", sandbox.get("DFAKTO_STATES_HTTP__Listen"));
    search.add(sandbox.get("DFAKTO_STATES_STATECORE__AwsSecretKey"));
    sandbox
        .set("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url)
        .set(DATABASE, &servers.role.address.connection_string())
        .set("DFAKTO_STATES_STATECORE__StoresKey", &stores_key)
        .set("DFAKTO_STATES_LOGIN__Password", PASSWORD)
        .set("DFAKTO_STATES_HTTP__PublicUrl", &public_url)
        .set("DFAKTO_STATES_LOGIN__OIDC__Issuer", &provider(servers).url)
        .set("DFAKTO_STATES_LOGIN__OIDC__ClientId", "transload")
        .set("DFAKTO_STATES_LOGIN__OIDC__ClientSecret", PASSWORD)
        .set("DFAKTO_STATES_LOGIN__OIDC__Viewers", "*")
        .unset("DFAKTO_STATES_METRICS__Public")
        .set("DFAKTO_STATES_METRICS__Token", &escaped(PASSWORD))
        .set("DFAKTO_WORKERS_STEPFUNCTIONS__DefaultMaxConcurrency", "8");
    let (mut states, api, stores) = (sandbox.states(), Api::of(&sandbox), servers.stores());

    // Workers may not load a driver by its path for a central store, so they get those as their own.
    let is_local = |store: &&Planted| store.kind == "odbc" && store.fate != Fate::Refused;
    let (local, central): (Vec<_>, Vec<_>) = stores.iter().partition(is_local);
    write_stores(&sandbox, local);
    fs::rename(sandbox.path("planted.json"), sandbox.path("stores.json")).unwrap();
    let central = central
        .iter()
        .map(|store| json!({"name": store.name, "type": store.kind, "config": store.config}));
    api.call::<PutStores>(json!({"stores": Value::from_iter(central)}));
    let mut workers = sandbox.workers();

    let outcomes = execute(search, &api, "stores", stores.iter().map(task_on).collect());
    for (store, outcome) in stores.iter().zip(&outcomes) {
        let is_as_meant = outcome.get("Error").is_none() == (store.fate == Fate::Works);
        search.expect(is_as_meant, || format!("{} gave {outcome}", store.name));
    }
    search.look_at("a check", &sandbox.transload(&["stores", "central", "--check", "--json"]), 1);
    logins(search, &states);
    pages(search, &states, &stores);
    let kept =
        "SELECT query_to_xml(format('TABLE %s', oid::regclass), true, true, '') FROM pg_class
                WHERE relkind = 'r' AND relnamespace = 'transload_states'::regnamespace";
    search.look("the database", &servers.role.sql(&format!("SET xmlbinary = hex; {kept}")));

    // From here on, the history has secrets of its own: it keeps every input.
    let web = Server::replying(
        ["200 OK", "401 No"].map(|status| reply(status, &["Connection: close"], "")),
    );
    for (task, works) in secret_inputs(&web, servers, &stores) {
        let outcome = execute(&mut Search::default(), &api, "inputs", vec![task]).remove(0);
        search.expect(outcome.get("Error").is_none() == works, || format!("a task gave {outcome}"));
        search.look("the outcome of a task", &outcome.to_string());
    }

    for path in ["/health", "/metrics", "/activities"] {
        search.look(path, &workers.get(path).1.to_string());
    }
    let mut scraper = PageClient::stranger(&states);
    for (token, status) in [(PASSWORD, 200), (WRONG, 401)] {
        let request = scraper.request(reqwest::Method::GET, "/metrics").bearer_auth(escaped(token));
        let reply = scraper.send(request);
        assert_eq!(reply.status, status);
        search.look("the orchestrator's metrics", &reply.body);
    }
    sandbox.set("DFAKTO_WORKERS_STEPFUNCTIONS__AuthenticationSecret", WRONG);
    sandbox.set("DFAKTO_WORKERS_STEPFUNCTIONS__SessionToken", &escaped(WRONG));
    search.look_at("a wrong signature", &sandbox.transload(&["schedules"]), 2);

    for (place, daemon) in [("the workers' log", &mut workers), ("the orchestrator's", &mut states)]
    {
        daemon.signal(Signal::SIGTERM);
        let outcome = daemon.wait();
        assert!(outcome.stderr.contains("TRACE"), "{place} is not verbose");
        search.look_at(place, &outcome, 0);
    }
    let spans = Vec::from_iter(collector.seen().into_iter().flat_map(|request| request.body));
    let spans = String::from_utf8_lossy(&spans);
    assert!(spans.contains("SQLQuery"), "no span of a task arrived");
    search.look("the traces", &spans);
}

/// A task that uses the store.
fn task_on(Planted { name, kind, .. }: &Planted) -> Value {
    match *kind {
        "s3" | "sftp" | "ftp" | "gitlab" => {
            let branch = if *kind == "gitlab" { "main/" } else { "" };
            task("FileList", json!({"FileToken": format!("{kind}://{name}/{branch}*")}))
        }
        _ => task("SQLQuery", json!({"ConnectionName": name, "Query": "SELECT 1"})),
    }
}

fn task(activity: &str, input: Value) -> Value {
    json!({"Type": "Task", "Resource": format!("Production-{activity}"), "Parameters": input})
}

/// Tasks with a secret in their input, each with whether it succeeds.
fn secret_inputs(web: &Server, servers: &Servers, stores: &[Planted]) -> Vec<(Value, bool)> {
    let http = |url: &str, header: &str| {
        let uri = url.replace("://", &format!("://ann:{}@", escaped(PASSWORD)));
        let (headers, query) = (json!({"X-Api-Key": header}), json!({"key": PASSWORD}));
        task("Http", json!({"Uri": uri, "HttpHeaders": headers, "HttpQueryParams": query}))
    };
    servers.role.sql("CREATE TABLE people AS SELECT 'Ann' AS name");
    let database = &stores[0].name;
    let archive = |secret| json!({"FileToken": "file://files/subset/", "Password": secret});
    let rule = json!({"TableName": "people", "Column": "name", "Rule": "Hash"});
    let extract = json!({
        "ConnectionName": database, "Branches": [{"TableName": "people"}],
        "Mask": {"Key": PASSWORD, "Columns": [rule]}, "Archive": archive(PASSWORD),
    });
    let with_login = format!("sftp://ann:{PASSWORD}@127.0.0.1:{}/a", servers.closed_port);
    vec![
        (http(&web.url, PASSWORD), true),
        (http(&web.url, PASSWORD), false),
        (http(&format!("http://127.0.0.1:{}", servers.closed_port), PASSWORD), false),
        (http(&web.url, &format!("a\n{PASSWORD}")), false),
        (http(&web.url.replace("http", "gopher"), PASSWORD), false),
        (task("Http", json!({"Uri": web.url, "HttpHeaders": format!("X-Key: {PASSWORD}")})), false),
        (task("SubsetExtract", extract), true),
        (
            task("SubsetInject", json!({"ConnectionName": database, "Archive": archive(WRONG)})),
            false,
        ),
        (task("FileList", json!({"FileToken": with_login})), false),
    ]
}

/// Runs tasks side by side, looks at the history, and gives the output or the error of each.
fn execute(search: &mut Search, api: &Api, name: &str, tasks: Vec<Value>) -> Vec<Value> {
    let branches = tasks.into_iter().enumerate().map(|(number, mut task)| {
        let (first, caught) = (format!("Use {number}"), format!("Caught {number}"));
        task["Catch"] = json!([{"ErrorEquals": ["States.ALL"], "Next": caught}]);
        task["End"] = true.into();
        json!({"StartAt": first, "States": {&first: task, &caught: {"Type": "Succeed"}}})
    });
    let all = json!({"Type": "Parallel", "Branches": Value::from_iter(branches), "End": true});
    let definition = json!({"StartAt": "All", "States": {"All": all}}).to_string();
    let name = format!("{name}-{:08x}", rand::random::<u32>());
    let machine = api.call::<CreateStateMachine>(json!({"name": name, "definition": definition}));
    let started = api.call::<StartExecution>(json!({"stateMachineArn": machine.state_machine_arn}));
    let mut request = json!({"executionArn": started.execution_arn});
    let output = wait_for("the output", || api.call::<DescribeExecution>(request.clone()).output);
    loop {
        let page = api.json::<GetExecutionHistory>(request.clone());
        search.look("the history", &page.to_string());
        let Some(token) = page.get("nextToken") else { break };
        request["nextToken"] = token.clone();
    }
    serde_json::from_str(&output).unwrap()
}

/// An OpenID provider that refuses the client.
fn provider(servers: &Servers) -> Server {
    let closed = format!("http://127.0.0.1:{}", servers.closed_port);
    Server::start(move |seen, connection| {
        let url = format!("http://{}", connection.local_addr().unwrap());
        let discovery = json!({
            "issuer": url, "authorization_endpoint": closed,
            "token_endpoint": format!("{url}/token"), "jwks_uri": format!("{url}/keys"),
        });
        let answer = match seen.line.contains("/token") {
            true => reply("401 No", &["Connection: close"], r#"{"error": "invalid_client"}"#),
            false => reply("200 OK", &["Connection: close"], discovery.to_string()),
        };
        let _ = std::io::Write::write_all(connection, &answer);
    })
}

fn logins(search: &mut Search, states: &Daemon) {
    let mut browser = PageClient::stranger(states);
    let refusal = browser.log_in("/login", WRONG);
    let to_provider = browser.get("/login/oidc");
    let address = url::Url::parse(&to_provider.location()).unwrap();
    let (_, state) = address.query_pairs().find(|(key, _)| key == "state").unwrap();
    let back = browser.get(&format!("/login/oidc/callback?state={state}&code=a"));
    states.wait_for_log("invalid_client");
    let welcome = browser.log_in("/login", PASSWORD);
    assert!(browser.is_logged_in());
    search.look("the logins", &format!("{:?}", [refusal, to_provider, back, welcome]));
}

/// Follows every link, and sends a form that is refused.
fn pages(search: &mut Search, states: &Daemon, stores: &[Planted]) {
    let mut browser = PageClient::with_password(states, PASSWORD);
    let (mut open, mut seen) = (vec!["/".to_owned()], BTreeSet::new());
    while let Some(path) = open.pop() {
        let page = browser.get(&path);
        search.look(&path, &page.body);
        let links = page.body.split("href=\"").skip(1).map(|rest| rest.split(['"', '#']).next());
        let links = links.flatten().filter(|link| link.starts_with('/'));
        // Filters multiply the pages, and show nothing new.
        let links = links.map(|link| link.split('?').next().unwrap().to_owned());
        open.extend(links.filter(|link| seen.insert(link.clone())));
    }
    assert!(stores.iter().all(|store| seen.contains(&format!("/stores/{}", store.name))));
    assert!(seen.iter().any(|path| path.contains("/steps/")), "{seen:?}");
    let taken = [("name", &*stores[0].name), ("type", "postgresql")];
    let fields = [&taken[..], &[("key.0", "Password"), ("value.0", PASSWORD)]].concat();
    let refusal = browser.post("/new-store", &fields);
    refusal.assert(400, "already");
    search.look("a refused form", &refusal.body);
}
