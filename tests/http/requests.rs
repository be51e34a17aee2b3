//! What is sent, where, and how often.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

use super::server::{Server, reply, stall};
use super::{FAILED, call};
use crate::support::{Sandbox, Signal, Value, json, wait_until};
use crate::whole_files::one_task;

fn ok() -> Vec<u8> {
    reply("200 OK", &[], "")
}

fn redirect(status: &str, to: &str) -> Vec<u8> {
    reply(status, &[&format!("Location: {to}")], "")
}

#[test]
fn a_request_has_its_query_headers_login_and_exact_json() {
    let (sandbox, server) = (Sandbox::create(), Server::replying([ok()]));
    let body = r#"{"Uri":null,"n":[12345678901234567890123.4500,0.10,9007199254740993]}"#;
    let input = json!({
        "uri": server.url.replace("//", "//ann:p%40ss@") + "/a?x=1",
        "method": "post",
        "httpHeaders": {"X-Key": "k\n", "X-Page": 2, "X-None": null},
        "httpQueryParams": {"$filter": "a b&c=é+", "id": [1, 2]},
        "jsonContent": serde_json::from_str::<Value>(body).unwrap(),
        "contentFileToken": "file://files/unused",
    });
    sandbox.call("Http", &input).output();
    let [seen] = &server.seen()[..] else { panic!("not one request") };
    assert_eq!(seen.line, "POST /a?x=1&%24filter=a%20b%26c%3D%C3%A9%2B&id=1&id=2");
    assert_eq!(
        ["x-key", "x-page", "x-none", "content-type", "authorization"]
            .map(|name| seen.header(name)),
        [Some("k"), Some("2"), None, Some("application/json"), Some("Basic YW5uOnBAc3M=")]
    );
    assert_eq!(String::from_utf8_lossy(&seen.body), body);
}

#[test]
fn a_file_is_sent_as_it_is_also_after_a_redirect() {
    let server = Server::replying([redirect("307 Temporary Redirect", "/b"), ok()]);
    let (sandbox, content) = (Sandbox::create(), [0, 0xff, b'\n'].repeat(500_000));
    let mut input = json!({"Method": "PUT", "ContentFileToken": sandbox.file("a.bin", &content)});
    call(&sandbox, &server, input.clone()).output();
    input["HttpHeaders"] = json!({"Content-Type": "application/zip", "Content-Length": 1});
    call(&sandbox, &server, input.clone()).output();
    let seen = server.seen();
    assert!(seen.iter().all(|seen| seen.body == content));
    assert_eq!(seen[1].line, "PUT /b");
    assert_eq!(seen[1].header("content-type"), Some("text/plain; charset=utf-8"));
    assert_eq!(seen[2].header("content-type"), Some("application/zip"));
}

#[test]
fn bad_input_is_refused_before_anything_is_sent() {
    let (sandbox, server) = (Sandbox::create(), Server::replying([ok()]));
    for (input, words) in [
        (json!({"OutputFileStoreName": "nowhere"}), "no store named"),
        (json!({"OutputFileStoreName": "files", "OutputFileName": "../a"}), "outside"),
        (json!({"OutputFileName": "a"}), "needs OutputFileStoreName"),
        (json!({"ContentFileToken": "file://files/none"}), "does not exist"),
        (json!({"HttpHeaders": {"X-Key": "hunter2\r\nX-Other: 1"}}), "line break"),
        (json!({"HttpHeaders": {"X-Key: hunter2": ""}}), "a name in HttpHeaders"),
        (json!({"HttpHeaders": "X-Key: hunter2"}), "must be an object"),
        (json!({"Timeout": 0}), "above 0"),
    ] {
        let outcome = call(&sandbox, &server, input);
        outcome.failure().assert("Transload.", &[words]);
        assert!(!outcome.stderr.contains("hunter2"), "{}", outcome.stderr);
    }
    let schemeless = sandbox.call("Http", &json!({"Uri": "/orders"}));
    schemeless.failure().assert("Transload.InvalidInput", &["http://"]);
    assert!(server.seen().is_empty());
}

#[test]
fn headers_follow_a_redirect_only_within_their_origin() {
    let other = Server::replying([redirect("302 Found", "/d"), ok()]);
    let server = Server::replying([
        redirect("301 Moved", "b"),
        redirect("302 Found", &format!("{}/c", other.url)),
    ]);
    let input = json!({"Uri": "/a?key=k", "HttpHeaders": {"X-Key": "k", "Authorization": "k"}});
    assert_eq!(call(&Sandbox::create(), &server, input).output()["status"], 200);
    assert_eq!(
        (server.seen()[1].line.as_str(), server.seen()[1].header("x-key")),
        ("GET /b", Some("k"))
    );
    assert_eq!(other.seen().len(), 2);
    for seen in other.seen() {
        assert_eq!(["x-key", "authorization", "referer"].map(|name| seen.header(name)), [None; 3]);
    }
}

#[test]
fn a_post_is_never_sent_to_another_host_or_dropped_by_a_redirect() {
    let (sandbox, other) = (Sandbox::create(), Server::replying([ok()]));
    let post = json!({"Method": "POST", "JsonContent": {"secret": 1}});
    for status in ["307 Temporary Redirect", "301 Moved Permanently"] {
        let server = Server::replying([redirect(status, &other.url)]);
        call(&sandbox, &server, post.clone())
            .failure()
            .assert("dFakto.Http.Error", &["not followed"]);
    }
    assert!(other.seen().is_empty());
    call(&sandbox, &Server::replying([redirect("303 See Other", &other.url)]), post).output();
    assert_eq!((other.seen()[0].line.as_str(), other.seen()[0].body.len()), ("GET /", 0));

    let circle = Server::replying([redirect("302 Found", "/")]);
    call(&sandbox, &circle, json!({})).failure().assert(FAILED, &["more than 10 redirects"]);
}

#[test]
fn no_error_or_log_has_a_secret() {
    let mut sandbox = Sandbox::create();
    sandbox.set("RUST_LOG", "trace");
    for (answer, name, words) in [
        (reply("401 hunter2", &[], "hunter2"), "dFakto.Http.Error", "401 Unauthorized"),
        (redirect("302 Found", "/hunter2?hunter2"), "dFakto.Worker.UnhandledError", "redirects"),
        (Vec::new(), "dFakto.Worker.UnhandledError", "connection closed"),
    ] {
        let server = Server::replying([answer]);
        let input = json!({
            "Uri": server.url.replace("//", "//ann:hunter2@") + "/hunter2?a=hunter2",
            "HttpHeaders": {"X-Key": "hunter2"},
            "HttpQueryParams": {"b": "hunter2"},
        });
        let outcome = sandbox.call("Http", &input);
        let failure = outcome.failure();
        assert_eq!(failure.name, name);
        assert!(
            failure.cause.contains(words) && failure.cause.contains(&server.url),
            "{failure:?}"
        );
        assert!(!outcome.stderr.contains("hunter2"), "{}", outcome.stderr);
    }
}

#[test]
fn a_post_whose_connection_breaks_is_sent_once() {
    let server = Server::replying([Vec::new(), ok()]);
    let outcome = call(&Sandbox::create(), &server, json!({"Method": "POST"}));
    outcome.failure().assert(FAILED, &["may have carried the request out"]);
    let [seen] = &server.seen()[..] else { panic!("not one request") };
    assert_eq!(seen.header("content-length"), Some("0"));
}

#[test]
fn a_lost_worker_s_get_is_sent_again_and_its_post_is_not() {
    let mut sandbox = Sandbox::create();
    sandbox.set("DFAKTO_STATES_STATECORE__LeaseSeconds", "5");
    sandbox.set("DFAKTO_WORKERS_STEPFUNCTIONS__DefaultHeartbeatDelay", "0.5");
    let (_states, mut first, mut sdk) = (sandbox.states(), sandbox.workers(), sandbox.sdk());
    let [(get, getting), (post, posting)] = ["GET", "POST"].map(|method| {
        let stalled = AtomicBool::new(false);
        let server =
            Server::start(move |_, connection| match stalled.swap(true, Ordering::SeqCst) {
                false => stall(connection),
                true => connection.write_all(&ok()).unwrap(),
            });
        let input = json!({"Uri": server.url, "Method": method});
        let execution = sdk.start(&one_task("Production-Http"), &input);
        wait_until("the request", || !server.seen().is_empty());
        (server, execution)
    });
    first.signal(Signal::SIGKILL);
    let _second = sandbox.workers();
    assert_eq!(sdk.finish(&getting).unwrap()["status"], 200);
    sdk.finish(&posting).unwrap_err().assert("Transload.Interrupted", &["not repeated"]);
    assert_eq!((get.seen().len(), post.seen().len()), (2, 1));
}

#[test]
fn a_name_is_resolved_and_a_proxy_is_used_except_for_this_machine() {
    let (server, proxy) = (Server::replying([ok()]), Server::replying([ok()]));
    let mut sandbox = Sandbox::create();
    sandbox.set("HTTP_PROXY", &proxy.url);
    sandbox.call("Http", &json!({"Uri": server.url.replace("127.0.0.1", "localhost")})).output();
    assert_eq!((server.seen().len(), proxy.seen().len()), (1, 0));
    // Another spelling of the same server, which is not exempt.
    let url = server.url.replace("127.0.0.1", "[::ffff:7f00:1]") + "/a";
    sandbox.call("Http", &json!({"Uri": url})).output();
    assert_eq!(proxy.seen()[0].line, format!("GET {url}"));
}
