//! OpenID Connect: the flow with a real provider, and its faults with a stand-in.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::Command;

use sha2::{Digest, Sha256};

use super::login::{DATABASE, PASSWORD, PUBLIC_URL, form_paths};
use super::login_stand_in::{DISCOVERY, Key, StandIn, encode};
use super::{PageClient, Reply};
use crate::support::{Cluster, Daemon, Db, Process, Sandbox, Value, checkout, json, wait_until};

const SECRET: &str = "the client's secret: 100%+";
const FAILED: &str = "Single sign-on failed";

fn setting(key: &str) -> String {
    format!("DFAKTO_STATES_LOGIN__OIDC__{key}")
}

fn sandbox_with(issuer: &str) -> Sandbox {
    let mut sandbox = Sandbox::create();
    let public_url = format!("http://{}", sandbox.get("DFAKTO_STATES_HTTP__Listen"));
    sandbox
        .set(PUBLIC_URL, &public_url)
        .set(&setting("Issuer"), issuer)
        .set(&setting("ClientId"), "transload")
        .set(&setting("ClientSecret"), SECRET)
        .set(&setting("Operators"), "admins, ops-team")
        .set(&setting("Viewers__0"), "audit-team")
        .set(&setting("Viewers__1"), "cn=audit,dc=example");
    sandbox
}

fn fields(text: &[u8]) -> BTreeMap<String, String> {
    url::form_urlencoded::parse(text).into_owned().collect()
}

#[test]
fn a_real_provider_gives_each_account_its_role_across_two_orchestrators() {
    let Some(python) = std::env::var_os("TRANSLOAD_TEST_OIDC_PYTHON") else {
        let _ = writeln!(std::io::stderr(), "skipped: a provider needs TRANSLOAD_TEST_OIDC_PYTHON");
        return;
    };
    let port = xtask::loopback::free_port().unwrap().to_string();
    let site = format!("http://127.0.0.1:{port}");
    let (mut sandbox, database) = (sandbox_with(&format!("{site}/o/")), Db::create(Cluster::New));
    sandbox.set(DATABASE, &database.address.connection_string());
    let public_url = sandbox.get(PUBLIC_URL).to_owned();
    let mut command = Command::new(python);
    command.arg(checkout("tests/pages/login_provider.py")).current_dir(sandbox.path(""));
    command.args([&port, SECRET, &format!("{public_url}/login/oidc/callback")]);
    let mut provider = Process::start(&mut command, "");
    let neighbour = sandbox.neighbour();
    let (first, second) = (sandbox.states(), neighbour.states());
    wait_until("the provider", || !provider.is_running() || provider.log().contains("listening"));

    let log_in = |user: &str| {
        let mut client = PageClient::stranger(&first);
        client.get(&format!("{site}/enter/{user}")).ok();
        let login = client.get("/machines?q=a").location();
        let page = client.get(&login);
        assert!(!page.body.contains("type=\"password\""), "{page:?}");
        let start = format!("{public_url}{}", page.after(&format!("href=\"{public_url}")));
        let at_provider = client.get(&start).location();
        let back = client.get(&at_provider).location();
        let reply = client.get(&back.replace(&first.address, &second.address));
        (client, reply)
    };

    let (mut operator, reply) = log_in("ops");
    assert_eq!(reply.location(), "/machines?q=a");
    operator.post("/nowhere", &[]).assert(404, "no page at this address");
    first.wait_for_log(r#"user="ops" path="/nowhere""#);

    let (mut viewer, _) = log_in("audit");
    viewer.get("/").assert(200, "audit");
    for path in form_paths() {
        viewer.post(&path, &[]).assert(403, "only operators");
    }
    assert_eq!(viewer.post("/logout", &[]).location(), "/login");
    assert!(!viewer.is_logged_in());

    let (mut outsider, reply) = log_in("sales");
    reply.assert(403, "neither a viewer nor an operator");
    assert!(!outsider.is_logged_in());
    second.wait_for_log("sales-team");
    assert!(!(first.log() + &second.log()).contains(SECRET));
}

/// An orchestrator whose provider is the stand-in.
pub(super) struct Scene {
    key: Key,
    provider: StandIn,
    states: Daemon,
    pub(super) sandbox: Sandbox,
}

/// A browser that has been sent to the provider.
struct Attempt {
    client: PageClient,
    request: BTreeMap<String, String>,
    /// Those of a good ID token.
    claims: Value,
}

impl Scene {
    pub(super) fn start(settings: &[(&str, &str)]) -> Self {
        let key = Key::generate("first");
        let provider = StandIn::start(&key);
        let mut sandbox = sandbox_with(&provider.server.url);
        for (key, value) in settings {
            sandbox.set(&setting(key), value);
        }
        Self { key, provider, states: sandbox.states(), sandbox }
    }

    fn attempt(&self) -> Attempt {
        let mut client = PageClient::stranger(&self.states);
        let location = client.get("/login/oidc?next=//other.example").location();
        let request = fields(location.split_once('?').unwrap().1.as_bytes());
        let claims = json!({
            "iss": self.provider.server.url, "aud": "transload", "sub": "17", "exp": now() + 600,
            "nonce": request["nonce"], "groups": ["ops-team"],
        });
        Attempt { client, request, claims }
    }

    fn finish(&self, attempt: &mut Attempt, id_token: &str) -> Reply {
        let tokens = json!({"id_token": id_token, "access_token": "the-access-token"});
        self.provider.replies().insert("/token", tokens);
        attempt.come_back("code=the-code")
    }

    /// Logs in with a token whose claims are changed so. Null removes one.
    pub(super) fn log_in(&self, changes: &Value) -> (PageClient, Reply) {
        let mut attempt = self.attempt();
        let claims = attempt.claims.as_object_mut().unwrap();
        claims.extend(changes.as_object().unwrap().clone());
        claims.retain(|_, value| !value.is_null());
        let token = self.key.sign(&attempt.claims);
        let reply = self.finish(&mut attempt, &token);
        (attempt.client, reply)
    }

    fn role(&self, changes: &Value) -> &'static str {
        let (mut client, reply) = self.log_in(changes);
        if !client.is_logged_in() {
            reply.assert(403, "neither a viewer nor an operator");
            return "none";
        }
        if client.post("/nowhere", &[]).status == 403 { "viewer" } else { "operator" }
    }

    #[track_caller]
    fn assert_failed(&self, client: &mut PageClient, reply: &Reply, cause: &str) {
        reply.assert(502, FAILED);
        let log = self.states.log();
        assert!(log.lines().last().unwrap().contains(cause), "no {cause:?} at the end of\n{log}");
        assert!(!client.is_logged_in());
    }
}

impl Attempt {
    fn come_back(&mut self, query: &str) -> Reply {
        let Self { client, request, .. } = self;
        client.get(&format!("{}?state={}&{query}", request["redirect_uri"], request["state"]))
    }
}

fn now() -> u64 {
    std::time::UNIX_EPOCH.elapsed().unwrap().as_secs()
}

#[test]
fn an_id_token_must_be_for_this_login_of_this_client() {
    let scene = Scene::start(&[]);
    for (changes, cause) in [
        (json!({"iss": "https://other.example"}), "another issuer"),
        (json!({"iss": null}), "lacks the claim iss"),
        (json!({"aud": "other"}), "another client"),
        (json!({"aud": null}), "lacks the claim aud"),
        (json!({"aud": ["transload", "other"]}), "another client"),
        (json!({"azp": "other"}), "another client"),
        (json!({"exp": now() - 120}), "has expired"),
        (json!({"exp": null}), "lacks the claim exp"),
        (json!({"nbf": now() + 3600}), "not valid yet"),
        (json!({"sub": null}), "lacks the claim sub"),
        (json!({"nonce": scene.attempt().request["nonce"]}), "its nonce"),
        (json!({"nonce": null}), "its nonce"),
    ] {
        let (mut client, reply) = scene.log_in(&changes);
        scene.assert_failed(&mut client, &reply, cause);
    }
    let (mut client, reply) = scene.log_in(&json!({"aud": ["transload", "x"], "azp": "transload"}));
    assert!(reply.location() == "/" && client.is_logged_in());
    assert!(!scene.sandbox.path("data/login.json").exists());
}

#[test]
fn only_a_key_that_the_provider_publishes_now_is_trusted() {
    let mut scene = Scene::start(&[]);
    let same_name = Key::generate("first");
    for (key, algorithm, cause) in [
        (&same_name, "ES256", "no key of the provider"),
        (&scene.key, "RS256", "no key of the provider"),
        (&scene.key, "HS256", "not signed with"),
        (&scene.key, "none", "not signed with"),
    ] {
        let mut attempt = scene.attempt();
        let token = key.sign_as(algorithm, &attempt.claims);
        let reply = scene.finish(&mut attempt, &token);
        scene.assert_failed(&mut attempt.client, &reply, cause);
    }
    assert_eq!(scene.role(&json!({})), "operator");

    let second = Key::generate("second");
    scene.provider.publish(&second);
    let (mut client, reply) = scene.log_in(&json!({}));
    scene.assert_failed(&mut client, &reply, "no key of the provider");
    scene.key = second;
    assert_eq!(scene.role(&json!({})), "operator");
}

#[test]
fn the_answer_must_reach_the_browser_that_asked_and_the_code_needs_its_verifier() {
    let scene = Scene::start(&[("ClientSecret", ""), ("Scopes", "groups, openid email")]);
    let (mut attempt, mut other) = (scene.attempt(), scene.attempt());
    assert_eq!(attempt.request["scope"], "openid groups email");
    assert_eq!(attempt.request["tenant"], "1");
    other.request = attempt.request.clone();
    other.come_back("code=the-code").assert(403, "started elsewhere");
    other.client.cookies.clear();
    other.come_back("code=the-code").assert(403, "started elsewhere");
    assert_eq!(scene.provider.server.seen().len(), 1, "more than discovery was asked");

    attempt.come_back("error=access_denied&error_description=<b>").assert(403, "denied &lt;b&gt;");
    let reply = attempt.come_back("code=the-code");
    scene.assert_failed(&mut attempt.client, &reply, "invalid_grant");
    let sent = fields(&scene.provider.server.seen()[1].body);
    assert_eq!(encode(Sha256::digest(&sent["code_verifier"])), attempt.request["code_challenge"]);
    assert_eq!(sent["client_id"], "transload");

    let token = scene.key.sign(&attempt.claims);
    assert_eq!(scene.finish(&mut attempt, &token).location(), "/");
    attempt.come_back("code=the-code").assert(403, "started elsewhere");
    let log = scene.states.log();
    for secret in ["the-code", "the-access-token", &token, &sent["code_verifier"]] {
        assert!(!log.contains(secret), "{log}");
    }
}

#[test]
fn a_faulty_provider_is_named_in_the_log_and_asked_again() {
    let scene = Scene::start(&[]);
    let mut good = scene.provider.replies()[DISCOVERY].clone();
    for (member, value, cause) in [
        ("issuer", "https://other.example".to_owned(), "names the issuer https://other.example"),
        ("token_endpoint", "ftp://127.0.0.1/token".to_owned(), "not an https address"),
        ("padding", "x".repeat(1 << 20), "larger than 1 MiB"),
    ] {
        let mut faulty = good.clone();
        faulty[member] = value.into();
        scene.provider.replies().insert(DISCOVERY, faulty);
        let mut client = PageClient::stranger(&scene.states);
        let reply = client.get("/login/oidc");
        scene.assert_failed(&mut client, &reply, cause);
    }
    good["token_endpoint_auth_methods_supported"] = json!(["client_secret_post"]);
    scene.provider.replies().insert(DISCOVERY, good);
    assert_eq!(scene.role(&json!({})), "operator");
    let seen = scene.provider.server.seen();
    let exchange = seen.iter().find(|seen| seen.line == "POST /token").unwrap();
    assert_eq!(fields(&exchange.body)["client_secret"], SECRET);
}

#[test]
fn roles_come_from_the_claim_or_the_user_info_and_names_stay_text() {
    let scene = Scene::start(&[("RolesClaim", "realm.roles")]);
    for (changes, role) in [
        (json!({}), "none"),
        (json!({"realm": {"roles": ["ops-teams", "", "*"]}}), "none"),
        (json!({"realm": {"roles": ["audit-team", "admins"]}}), "operator"),
        (json!({"realm": {"roles": {"admins": {}}}}), "operator"),
        (json!({"realm.roles": "cn=audit,dc=example"}), "viewer"),
    ] {
        assert_eq!(scene.role(&changes), role, "{changes}");
    }
    scene.provider.replies().insert("/userinfo", json!({"sub": "17", "realm.roles": ["admins"]}));
    assert_eq!(scene.role(&json!({})), "operator");
    let (mut client, reply) = scene.log_in(&json!({"sub": "18"}));
    scene.assert_failed(&mut client, &reply, "another account");

    let (mut client, _) = scene.log_in(&json!({"preferred_username": "<i>\n\u{0}x"}));
    client.get("/").assert(200, "&lt;i&gt;x");
}

#[test]
fn an_address_counts_once_verified_and_new_rules_end_the_sessions() {
    let settings = [("RolesClaim", "email"), ("Operators", "ops@example.com"), ("Viewers", "*")];
    let mut scene = Scene::start(&settings);
    assert_eq!(scene.role(&json!({"email": "ops@example.com"})), "viewer");
    let verified = json!({"email": "ops@example.com", "email_verified": true});
    assert_eq!(scene.role(&verified), "operator");

    let (mut client, _) = scene.log_in(&verified);
    drop(scene.states);
    let states = scene.sandbox.set(PASSWORD, "for when it is down").states();
    assert!(client.is_logged_in());
    let mut with_password = PageClient::with_password(&states, "for when it is down");
    drop(states);
    let _states = scene.sandbox.set(&setting("Operators"), "other@example.com").states();
    assert!(!client.is_logged_in() && with_password.is_logged_in());
}
