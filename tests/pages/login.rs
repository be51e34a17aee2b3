//! The password, sessions, and the layer in front of the pages.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use reqwest::Method;

use super::{PageClient, Reply, password};
use crate::support::{Cluster, Db, Process, Sandbox, checkout, get, json};

pub(super) const PASSWORD: &str = "DFAKTO_STATES_LOGIN__Password";
pub(super) const PUBLIC_URL: &str = "DFAKTO_STATES_HTTP__PublicUrl";
pub(super) const DATABASE: &str = "DFAKTO_STATES_STATECORE__Database";
const GIVEN: &str = "a pâssword & 100% more";
const NAME: &str = "payroll-of-acme";

/// The address of every route that the pages' source declares, filled in with [`NAME`].
pub(super) fn guarded_paths() -> BTreeSet<String> {
    fn collect(path: &Path, paths: &mut BTreeSet<String>) {
        if path.is_dir() {
            return fs::read_dir(path)
                .unwrap()
                .for_each(|one| collect(&one.unwrap().path(), paths));
        }
        for call in fs::read_to_string(path).unwrap_or_default().split(".route(").skip(1) {
            let Some(literal) = call.trim_start().strip_prefix('"') else { continue };
            let parts = literal.split('"').next().unwrap().split('/');
            let parts = parts.map(|part| if part.starts_with('{') { NAME } else { part });
            paths.insert(Vec::from_iter(parts).join("/"));
        }
    }
    let mut paths = BTreeSet::from(["/no-such-page".to_owned(), "/assets/".to_owned()]);
    collect(&checkout("crates/states/src/pages"), &mut paths);
    assert!(paths.remove("/login") && paths.remove("/logout") && paths.contains("/"), "{paths:?}");
    paths
}

/// All but `/`, where a POST is a call of the API.
pub(super) fn form_paths() -> impl Iterator<Item = String> {
    guarded_paths().into_iter().filter(|path| path != "/")
}

#[track_caller]
fn assert_protective_headers(reply: &Reply) {
    let policy = reply.header("content-security-policy");
    assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{reply:?}");
    assert_eq!(reply.header("cache-control"), "no-store");
    assert_eq!(reply.header("x-content-type-options"), "nosniff");
    assert_eq!(reply.header("x-frame-options"), "DENY");
}

fn cookie_lines(reply: &Reply) -> Vec<&str> {
    reply.headers.get_all("set-cookie").iter().map(|line| line.to_str().unwrap()).collect()
}

#[test]
fn without_a_login_no_route_serves_a_page_or_data() {
    let mut sandbox = Sandbox::create();
    sandbox.unset("DFAKTO_STATES_METRICS__Public");
    let machine = json!({"StartAt": "A", "States": {"A": {"Type": "Succeed"}}});
    sandbox.file(&format!("{NAME}.json"), machine.to_string());
    sandbox.set("DFAKTO_STATES_STATECORE__Machines", "files");
    let states = sandbox.states();
    let mut stranger = PageClient::stranger(&states);
    let mut with_unknown_session = stranger.clone();
    with_unknown_session.cookies.insert("transload-session".into(), "A".repeat(43));

    for client in [&mut stranger, &mut with_unknown_session] {
        for path in guarded_paths() {
            let reply = client.get(&path);
            assert!(reply.location().starts_with("/login") && reply.body.is_empty(), "{reply:?}");
            assert_protective_headers(&reply);
            assert_eq!(client.send(client.request(Method::HEAD, &path)).status, 303, "{path}");
            let by_script = client.request(Method::GET, &path).header("sec-fetch-mode", "cors");
            client.send(by_script).assert(401, "not logged in");
        }
        for path in form_paths() {
            for method in [Method::POST, Method::PUT, Method::DELETE] {
                client.send(client.request(method, &path)).assert(401, "not logged in");
            }
        }
        let open = [("/login", 200), ("/health", 200), ("/assets/style.css", 200)];
        for (path, status) in open.into_iter().chain([("/metrics", 401), ("/login/oidc", 404)]) {
            let reply = client.get(path);
            assert!(reply.status == status && !reply.body.contains(NAME), "{reply:?}");
        }
    }
    states.wait_for_log("a scrape was refused");

    // A session is no signature.
    let mut operator = PageClient::operator(&sandbox, &states);
    let call = operator.request(Method::POST, "/").body("{}");
    let reply = operator.send(call.header("x-amz-target", "AWSStepFunctions.ListStateMachines"));
    assert!(reply.status >= 400 && !reply.body.contains(NAME), "{reply:?}");
}

#[test]
fn the_first_password_is_private_and_outlives_a_restart_with_its_sessions() {
    let sandbox = Sandbox::create();
    let states = sandbox.states();
    let (file, first) = (sandbox.path("data/login.json"), password(&sandbox));
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);

    let mut client = PageClient::stranger(&states);
    client.log_in("/login", "a wrong guess").assert(403, "not the password");
    assert!(!client.is_logged_in());
    let reply = client.log_in("/login", &format!(" {first} "));
    assert_eq!(cookie_lines(&reply).len(), 2);
    for line in cookie_lines(&reply) {
        assert!(line.contains("; HttpOnly; SameSite=Lax; Path=/;"), "{line}");
    }
    assert_protective_headers(&client.get("/"));
    let log = states.log();
    assert!(log.contains(file.to_str().unwrap()) && log.contains("logged in"), "{log}");
    for secret in [&first, "a wrong guess", &client.cookies["transload-session"]] {
        assert!(!log.contains(secret), "{log}");
    }

    drop(states);
    let states = sandbox.states();
    assert!(client.is_logged_in());

    drop(states);
    fs::remove_file(&file).unwrap();
    let states = sandbox.states();
    assert!(!client.is_logged_in());
    client.log_in("/login", &first).assert(403, "not the password");
    assert!(PageClient::operator(&sandbox, &states).is_logged_in());

    drop(states);
    fs::write(&file, json!({"version": 1, "password": first}).to_string()).unwrap();
    let states = sandbox.states();
    assert!(!client.is_logged_in(), "an ended session came back with its password");
    assert!(PageClient::with_password(&states, &first).is_logged_in());
}

#[test]
fn a_session_holds_on_every_orchestrator_until_logout_expiry_or_a_new_password() {
    let database = Db::create(Cluster::New);
    let mut sandbox = Sandbox::create();
    sandbox.set(DATABASE, &database.address.connection_string());
    let closed = sandbox.states();
    closed.wait_for_log(PASSWORD);
    let mut client = PageClient::stranger(&closed);
    client.get("/login").assert(200, PASSWORD);
    client.send(client.form("/login", &[("password", "")])).assert(403, "takes no password");
    drop(closed);

    sandbox.set(PASSWORD, GIVEN).set("DFAKTO_STATES_LOGIN__SessionHours", "2");
    let mut neighbour = sandbox.neighbour();
    let (first, second) = (sandbox.states(), neighbour.states());
    assert!(!sandbox.path("data/login.json").exists());
    let mut client = PageClient::with_password(&first, GIVEN);
    let mut copy = client.clone();
    client.origin = format!("http://{}", second.address);
    assert!(client.is_logged_in() && copy.is_logged_in());
    assert_eq!(client.post("/logout", &[]).location(), "/login");
    assert!(!client.cookies.contains_key("transload-session") && !copy.is_logged_in());

    let mut client = PageClient::with_password(&first, GIVEN);
    let age = |minutes| {
        database.sql(&format!(
            "UPDATE transload_states.sessions SET expires_at = expires_at - {minutes} * 60000"
        ))
    };
    age(110);
    assert!(client.is_logged_in());
    age(10);
    assert!(!client.is_logged_in());

    let mut client = PageClient::with_password(&first, GIVEN);
    drop(second);
    let second = neighbour.set(PASSWORD, "another password").states();
    assert!(PageClient::with_password(&second, "another password").is_logged_in());
    assert!(!client.is_logged_in());
}

#[test]
fn a_form_needs_the_token_of_its_own_session_and_is_logged() {
    let mut sandbox = Sandbox::create();
    let states = sandbox.set("DFAKTO_STATES_STATECORE__MaxPayloadBytes", "1000").states();
    let mut client = PageClient::operator(&sandbox, &states);
    let (own, other) = (client.get("/"), PageClient::operator(&sandbox, &states).get("/"));
    let own = [("form_token", own.form_token())];
    for path in form_paths().chain(["/logout".to_owned()]) {
        for form in [
            client.form(&path, &[]),
            client.form(&path, &[("form_token", other.form_token())]),
            client.form(&path, &own).header("sec-fetch-site", "same-site"),
        ] {
            client.send(form).assert(403, "out of date");
        }
    }
    assert!(client.is_logged_in());
    client.post("/nowhere", &[("secret", "of a store")]).assert(404, "no page at this address");
    client.post("/nowhere", &[("text", &"x".repeat(4 << 20))]).assert(413, "larger than");
    let log = states.log();
    assert!(log.contains(r#"user="operator" path="/nowhere" status=404"#), "{log}");
    assert!(!log.contains("of a store"), "{log}");

    let (mut stranger, password) = (PageClient::stranger(&states), password(&sandbox));
    let without_token = [("password", password.as_str())];
    stranger.send(stranger.form("/login", &without_token)).assert(403, "no cookie");
    stranger.send(stranger.form("/login", &without_token)).assert(403, "out of date");
    stranger.log_in("/login", &"x".repeat(32 << 10)).assert(413, "larger than");
    assert!(!stranger.is_logged_in());
}

#[test]
fn the_login_returns_to_the_page_that_was_asked_for_and_to_no_other_site() {
    let sandbox = Sandbox::create();
    let states = sandbox.states();
    let mut client = PageClient::stranger(&states);
    let wanted = "/machines/a%20b?status=FAILED&q=%22";
    let login = client.get(wanted).location();
    assert_eq!(client.log_in(&login, &password(&sandbox)).location(), wanted);
    for next in ["https://other.example", "//other.example", "/%5Cother.example", "/%09/other"] {
        assert_eq!(client.get(&format!("/login?next={next}")).location(), "/");
    }
}

#[test]
fn wrong_passwords_hold_up_their_address_but_not_a_browser_that_has_logged_in() {
    let sandbox = Sandbox::create();
    let states = sandbox.states();
    let mut known = PageClient::operator(&sandbox, &states);
    known.post("/logout", &[]);
    let mut stranger = PageClient::stranger(&states);
    stranger.cookies.insert("transload-browser".into(), format!("{0}.{0}", "A".repeat(43)));
    // The counts may be forgotten once on the way.
    let allowed = (0..21).take_while(|_| stranger.log_in("/login", "wrong").status == 403).count();
    assert!((10..=20).contains(&allowed), "{allowed}");
    let refusal = PageClient::stranger(&states).log_in("/login", &password(&sandbox));
    refusal.assert(429, "Too many");
    assert_eq!(refusal.header("retry-after"), "60");
    assert_eq!(known.log_in("/login", &password(&sandbox)).location(), "/");
}

#[test]
fn cookies_are_secure_behind_a_public_https_address() {
    let mut sandbox = Sandbox::create();
    let states = sandbox.set(PUBLIC_URL, "https://transload.example").states();
    let reply = assert_secure_login(&sandbox, PageClient::stranger(&states));
    assert!(reply.header("strict-transport-security").starts_with("max-age="));
}

#[test]
fn cookies_are_secure_under_tls() {
    let mut sandbox = Sandbox::create();
    let _certificates = crate::secure::secure(&mut sandbox);
    let states = sandbox.states();
    let mut client = PageClient::stranger(&states);
    client.origin = format!("https://{}", states.address);
    assert_secure_login(&sandbox, client);
}

#[track_caller]
fn assert_secure_login(sandbox: &Sandbox, mut client: PageClient) -> Reply {
    let reply = client.log_in("/login", &password(sandbox));
    assert!(client.is_logged_in());
    for line in cookie_lines(&reply) {
        assert!(line.starts_with("__Host-") && line.contains("; Secure;"), "{line}");
    }
    reply
}

#[test]
fn metrics_take_their_token() {
    let mut sandbox = Sandbox::create();
    sandbox.unset("DFAKTO_STATES_METRICS__Public");
    let states = sandbox.set("DFAKTO_STATES_METRICS__Token", "the-scrapers-token").states();
    let mut client = PageClient::stranger(&states);
    client.get("/metrics").assert(401, "DFAKTO_STATES_METRICS__Token");
    for (token, status) in [("the-scrapers-token", 200), ("the-scrapers-toke", 401), ("", 401)] {
        let reply = client.send(client.request(Method::GET, "/metrics").bearer_auth(token));
        assert_eq!((reply.status, reply.body.contains("transload_")), (status, status == 200));
    }
}

#[test]
fn a_damaged_password_file_closes_the_pages_and_stops_no_load() {
    let sandbox = Sandbox::create();
    fs::create_dir(sandbox.path("data")).unwrap();
    fs::write(sandbox.path("data/login.json"), r#"{"version": 1, "password": "tiny"}"#).unwrap();
    let states = sandbox.states();
    states.wait_for_log("login.json, password: must have from 12");
    PageClient::stranger(&states).get("/login").assert(200, "Nobody can log in");
    assert_eq!(states.get("/health").0, 200);
}

#[test]
fn a_single_run_writes_no_password_and_serves_no_page() {
    let mut load = crate::daemon::HeldLoad::create();
    let sandbox = &load.pair.sandbox;
    let mut run = sandbox.start_run(&load.machine(), &json!({}));
    let data_folder = sandbox.path("data");
    load.wait_until_blocked();
    let address = format!("127.0.0.1:{}", listening_port(&run));
    for (path, status) in [("/health", 200), ("/", 405), ("/login", 404), ("/metrics", 401)] {
        assert_eq!(get(&address, path).0, status, "{path}");
    }
    load.release();
    run.wait().output();
    assert!(!data_folder.join("login.json").exists());
}

/// The port of the one listening socket that a process has.
fn listening_port(process: &Process) -> u16 {
    let files = fs::read_dir(format!("/proc/{}/fd", process.id())).unwrap();
    let files = Vec::from_iter(files.filter_map(|file| fs::read_link(file.ok()?.path()).ok()));
    let table = fs::read_to_string("/proc/net/tcp").unwrap();
    let mut rows = table.lines().map(|line| Vec::from_iter(line.split_whitespace()));
    let is_own = |inode: &str| files.contains(&format!("socket:[{inode}]").into());
    let listener = rows.find(|row| row[3] == "0A" && is_own(row[9])).unwrap();
    u16::from_str_radix(listener[1].split_once(':').unwrap().1, 16).unwrap()
}

#[test]
fn faulty_settings_are_named() {
    let issuer = ("LOGIN__OIDC__Issuer", "https://127.0.0.1");
    let id = ("LOGIN__OIDC__ClientId", "transload");
    let url = ("HTTP__PublicUrl", "https://transload.example");
    let viewers = ("LOGIN__OIDC__Viewers", "staff");
    let cases: [(&[(&str, &str)], &str); 8] = [
        (&[("LOGIN__Password", "tiny-one")], "must have from 12 to 1000 characters"),
        (&[("HTTP__PublicUrl", "https://transload.example/ui")], "without a path"),
        (&[("METRICS__Token", "the-scrapers-token")], "cannot go with Metrics:Public"),
        (&[id], "Login:Oidc:Issuer is not"),
        (&[issuer, id, viewers], "Http:PublicUrl is not"),
        (&[issuer, id, url], "would let nobody in"),
        (&[(issuer.0, "http://id.example"), id, url, viewers], "must be an https address"),
        (&[issuer, id, url, viewers, ("LOGIN__OIDC__RootCertificate", "none")], "cannot be read"),
    ];
    for (variables, fault) in cases {
        let mut sandbox = Sandbox::create();
        for (name, value) in variables {
            sandbox.set(&format!("DFAKTO_STATES_{name}"), value);
        }
        let outcome = sandbox.transload(&["states"]);
        assert_eq!(outcome.status, Some(2), "{}", outcome.stderr);
        assert!(outcome.stderr.contains(fault), "{}", outcome.stderr);
        assert!(!outcome.stderr.contains("tiny-one"));
    }
}
