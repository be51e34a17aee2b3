//! What becomes of a reply.

use std::fs;
use std::io::{Read, Write};

use super::server::{Server, chunked, head, reply, stall};
use super::{FAILED, JSON, call};
use crate::support::{Cluster, Db, Sandbox, Value, checkout, json, wait_until};
use crate::whole_files::{gunzip, gzip, one_task, tree};

const GZIP: &str = "Content-Encoding: gzip";

fn saving(name: &str) -> Value {
    json!({"OutputFileStoreName": "FILES", "OutputFileName": name})
}

#[test]
fn json_arrives_unrounded_however_it_is_sent() {
    let (sandbox, body) =
        (Sandbox::create(), r#"{"n":[12345678901234567890123.4500,0.10],"é":null}"#);
    for answer in [
        reply("200 OK", &[JSON], body),
        reply(
            "200 OK",
            &["Content-Type: application/HAL+json; charset=UTF-8"],
            format!("\u{feff}{body}"),
        ),
        chunked(&[JSON], body.as_bytes()),
        chunked(&[JSON, GZIP], &gzip(body)),
    ] {
        let input = json!({"Uri": Server::replying([answer]).url});
        let output = sandbox.run(&one_task("Http"), &input).output();
        assert_eq!(output["jsonContent"].to_string(), body);
    }
}

#[test]
fn the_output_has_status_and_headers_and_no_cookie_unasked() {
    let headers = ["Set-Cookie: id=hunter2; Path=/", "Set-Cookie: b=2", "X-A: 1", "X-A: 2"];
    let text = "Content-Type: text/plain; charset=iso-8859-1";
    let server =
        Server::replying([reply("201 Made", &[&headers[..], &[text]].concat(), b"\xe9t\xe9")]);
    let sandbox = Sandbox::create();
    assert_eq!(
        call(&sandbox, &server, json!({})).output(),
        json!({
            "statusCode": "Created", "status": 201, "reason": "Made", "length": 3, "links": {}, "textContent": "été",
            "headers": {"content-length": "3", "content-type": "text/plain; charset=iso-8859-1", "x-a": "1, 2"},
        })
    );
    let output = call(&sandbox, &server, json!({"ReturnCookies": true})).output();
    assert_eq!(output["cookies"], "id=hunter2; b=2");
}

#[test]
fn a_machine_pages_through_link_headers() {
    let page = |link: &str, body| reply("200 OK", &[&format!("Link: {link}")], body);
    let server = Server::replying([
        page(r#"</2.csv>; rel="next", </3.csv>; rel="last""#, "a"),
        page(r#"</1.csv>; rel="prev", <3.csv?ids=1,2>; rel="next""#, "b"),
        page(r#"</2.csv>; rel="prev""#, "c"),
    ]);
    let machine = json!({"StartAt": "Get", "States": {
        "Get": {"Type": "Task", "Resource": "Http", "Next": "More?", "Parameters": {
            "Uri.$": "$.links.next", "OutputFileStoreName": "files", "OutputFileName": "pages/"}},
        "More?": {"Type": "Choice", "Default": "Done",
            "Choices": [{"Variable": "$.links.next", "IsPresent": true, "Next": "Get"}]},
        "Done": {"Type": "Succeed"},
    }});
    let sandbox = Sandbox::create();
    sandbox.run(&machine, &json!({"links": {"next": format!("{}/1.csv", server.url)}})).output();
    assert_eq!(tree(&sandbox), "pages/1.csv=a pages/2.csv=b pages/3.csv=c");
}

#[test]
fn an_error_status_fails_or_is_reported_and_is_never_saved() {
    let sandbox = Sandbox::create();
    sandbox.file("a", "old");
    let server = Server::replying([
        reply("404 Not Found", &[JSON], r#"{"why":1}"#),
        reply("404 Not Found", &[JSON], r#"{"why":1}"#),
        reply("502 Bad Gateway", &[JSON], "<html>"),
    ]);
    let mut input = saving("a");
    call(&sandbox, &server, input.clone()).failure().assert("dFakto.Http.Error", &["404 NotFound"]);
    input["FailIfError"] = false.into();
    let output = call(&sandbox, &server, input.clone()).output();
    assert_eq!(
        (&output["statusCode"], &output["jsonContent"]),
        (&json!("NotFound"), &json!({"why": 1}))
    );
    assert_eq!(call(&sandbox, &server, input).output()["statusCode"], "BadGateway");
    assert_eq!(tree(&sandbox), "a=old");
}

#[test]
fn a_body_that_does_not_suit_the_output_is_a_clear_error() {
    let mut sandbox = Sandbox::create();
    sandbox.set("DFAKTO_STATES_STATECORE__MaxPayloadBytes", "262144");
    let large = format!("[{}0]", "0,".repeat(140_000));
    let endless = Server::start(|_, connection| {
        connection.write_all(&head("200 OK", &[JSON])).unwrap();
        while connection.write_all(&[b' '; 65_536]).is_ok() {}
    });
    for (server, words) in [
        (Server::replying([reply("200 OK", &[JSON], large)]), "262144 bytes"),
        (endless, "262144 bytes"),
        (Server::replying([reply("200 OK", &[JSON], "[1,")]), "not valid JSON"),
        (Server::replying([reply("200 OK", &[JSON], "[".repeat(50_000))]), "not valid JSON"),
        (Server::replying([reply("200 OK", &[], b"\xff\x00")]), "not UTF-8"),
    ] {
        let outcome = sandbox.run(&one_task("Http"), &json!({"Uri": server.url}));
        outcome.failure().assert(FAILED, &["answered 200", words, "OutputFileStoreName"]);
    }
}

#[test]
fn a_cut_off_or_garbled_reply_leaves_the_earlier_file() {
    let (sandbox, body) = (Sandbox::create(), "0123456789".repeat(100));
    sandbox.file("a", "old");
    let cut = |whole: Vec<u8>| whole[..whole.len() - 5].to_vec();
    for (answer, words) in [
        (cut(reply("200 OK", &[], &body)), "cut off"),
        (cut(chunked(&[], body.as_bytes())), "cut off"),
        (reply("200 OK", &[GZIP], cut(gzip(&body))), "cut off"),
        (reply("200 OK", &[GZIP], &body), "not compressed"),
        (reply("200 OK", &["Content-Encoding: br"], &body), "Content-Encoding"),
    ] {
        call(&sandbox, &Server::replying([answer]), saving("a")).failure().assert(FAILED, &[words]);
        assert_eq!(tree(&sandbox), "a=old");
    }
    let silent = Server::start(|_, connection| {
        connection
            .write_all(&[head("200 OK", &["Content-Length: 9"]), b"123".into()].concat())
            .unwrap();
        stall(connection);
    });
    let mut input = saving("a");
    input["Timeout"] = json!(0.01);
    call(&sandbox, &silent, input).failure().assert(FAILED, &["no whole reply within 600ms"]);
    assert_eq!(tree(&sandbox), "a=old");
}

#[test]
fn the_server_names_a_file_but_not_its_folder() {
    let sandbox = Sandbox::create();
    for (disposition, name) in [
        (r#"filename="../../a.csv""#, "a.csv"),
        ("filename*=UTF-8''..%2F..%5Cb.csv", "b.csv"),
        ("filename=/etc/*.csv", "_.csv"),
        ("filename=..", "c d.csv"),
    ] {
        let header = format!("Content-Disposition: attachment; {disposition}");
        let mut input = saving("in/");
        input["Uri"] = "/v1/c%20d.csv?page=1".into();
        let output =
            call(&sandbox, &Server::replying([reply("200 OK", &[&header], "x")]), input).output();
        assert_eq!(output["contentFileToken"], format!("file://files/in/{name}"));
    }
    assert_eq!(tree(&sandbox), "in/_.csv=x in/a.csv=x in/b.csv=x in/c d.csv=x");
}

#[test]
fn a_file_holds_what_its_name_says() {
    let sandbox = Sandbox::create();
    for answer in [
        reply("200 OK", &[], gzip("rows")),
        reply("200 OK", &[GZIP], gzip("rows")),
        reply("200 OK", &[GZIP], gzip(gzip("rows"))),
    ] {
        call(&sandbox, &Server::replying([answer]), saving("a.gz")).output();
        assert_eq!(gunzip(&fs::read(sandbox.path("files/a.gz")).unwrap()), b"rows");
        fs::remove_file(sandbox.path("files/a.gz")).unwrap();
    }
    for (name, answer) in [
        ("packed", chunked(&[GZIP], &gzip("rows"))),
        ("empty", reply("200 OK", &[GZIP], "")),
        ("none", head("204 No Content", &[])),
    ] {
        call(&sandbox, &Server::replying([answer]), saving(name)).output();
    }
    assert_eq!(tree(&sandbox), "empty= packed=rows");
}

#[test]
fn large_bodies_pass_in_little_memory() {
    const MEGABYTES: usize = 160;
    let server = Server::start(|seen, connection| {
        connection
            .write_all(&head("200 OK", &[&format!("Content-Length: {}", seen.body.len())]))
            .unwrap();
        connection.write_all(&seen.body).unwrap();
        // The client closes first, having read it all.
        let _ = connection.read(&mut [0]);
    });
    let sandbox = Sandbox::create();
    let mut input = saving("echo");
    input["ContentFileToken"] = sandbox.file("large", vec![7; MEGABYTES << 20]).into();
    (input["Uri"], input["Method"]) = (server.url.clone().into(), "POST".into());
    let mut process = sandbox.start_call("Http", &input);
    let (status, mut peak_kilobytes) = (format!("/proc/{}/status", process.id()), 0);
    wait_until("the end", || {
        let status = fs::read_to_string(&status).unwrap_or_default();
        let peak = status.split("VmHWM:").nth(1).and_then(|rest| rest.split_whitespace().next());
        peak_kilobytes = peak.map_or(peak_kilobytes, |peak| peak.parse().unwrap());
        !process.is_running()
    });
    assert_eq!(process.wait().output()["length"], MEGABYTES << 20);
    assert!((1..MEGABYTES << 9).contains(&peak_kilobytes), "{peak_kilobytes} kB");
}

#[test]
fn a_body_without_a_marked_end_counts_only_if_it_shows_its_own() {
    let sandbox = Sandbox::create();
    sandbox.file("a", "old");
    let unmarked = |headers: &[&str], body: &[u8]| {
        Server::replying([[&head("200 OK", headers), body].concat()])
    };
    let rows = unmarked(&[], b"id\n1\n2");
    call(&sandbox, &rows, saving("a")).failure().assert(FAILED, &["AllowUnknownLength"]);
    call(&sandbox, &unmarked(&[GZIP], b""), saving("a"))
        .failure()
        .assert(FAILED, &["not compressed"]);
    assert_eq!(tree(&sandbox), "a=old");
    let inline = call(&sandbox, &rows, json!({}));
    assert!(
        inline.output().get("textContent").is_none()
            && inline.stderr.contains("AllowUnknownLength")
    );

    assert_eq!(
        call(&sandbox, &unmarked(&[JSON], b"[1]"), json!({})).output()["jsonContent"],
        json!([1])
    );
    call(&sandbox, &unmarked(&[GZIP], &gzip("whole")), saving("a")).output();
    let mut allowed = saving("b");
    allowed["AllowUnknownLength"] = true.into();
    call(&sandbox, &rows, allowed).output();
    assert_eq!(tree(&sandbox), "a=whole b=id\n1\n2");
}

#[test]
fn the_manuals_paging_loads_no_page_of_an_earlier_download() {
    let manual = fs::read_to_string(checkout("docs/http.md")).unwrap();
    let paging = manual.split_once("## Paging").unwrap().1;
    let machine: Value =
        paging.split("```").nth(1).unwrap().trim_start_matches("json").parse().unwrap();
    let (mut sandbox, db) = (Sandbox::create(), Db::create(Cluster::New));
    db.sql("CREATE TABLE orders (id int)");
    let folder = sandbox.path("files").display().to_string();
    sandbox.database("staging", &db).store("inbox", "file", &[("Config__BasePath", &folder)]);
    let page =
        |id: u8| reply("200 OK", &["Link: </more>; rel=\"next\""], format!(r#"[{{"id": {id}}}]"#));
    let server = Server::replying([
        page(1),
        page(2),
        page(3),
        reply("500 Broken", &[], ""),
        page(4),
        reply("200 OK", &[], r#"[{"id": 5}]"#),
    ]);
    let input = json!({"links": {"next": server.url}, "page": 1});
    assert_eq!(sandbox.run(&machine, &input).failure().name, "dFakto.Http.Error");
    sandbox.run(&machine, &input).output();
    assert_eq!(db.sql("TABLE orders ORDER BY id"), "4\n5");
}
