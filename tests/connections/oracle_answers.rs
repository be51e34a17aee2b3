//! What the `oracle` store makes of answers, from a stand-in that takes any login and runs no SQL.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use super::oracle::{ACCEPT, packet, sandbox};
use crate::support::*;

const QUERY: &str = "SELECT word FROM words";
const VARCHAR: u8 = 1;
const DATE: u8 = 12;

type Answer = Vec<u8>;

fn number(value: usize) -> Vec<u8> {
    [&[2][..], &(value as u16).to_be_bytes()].concat()
}

fn counted(bytes: &[u8]) -> Vec<u8> {
    [&[bytes.len() as u8], bytes].concat()
}

fn text(text: &str) -> Vec<u8> {
    [number(text.len()), counted(text.as_bytes())].concat()
}

/// The end of an answer, with an `ORA-` number or 0.
fn end(code: usize) -> Answer {
    let message = format!("ORA-{code:05}: an error");
    let message = if code == 0 { Vec::new() } else { counted(message.as_bytes()) };
    [vec![4], vec![0; 28], number(code), vec![0], message].concat()
}

/// An end with the errors of a batch, at which the driver panics.
fn unreadable() -> Answer {
    [vec![4], vec![0; 25], number(1)].concat()
}

/// One row, with the name and type of each value.
fn row(values: &[(&str, u8, &[u8])]) -> Answer {
    let mut answer = [vec![16, 0, 0], number(values.len()), vec![0]].concat();
    for (name, kind, _) in values {
        let (size, form) = (number(30), u8::from(*kind == VARCHAR));
        let head = [&[*kind, 0, 0, 0], &size[..], &[0, 0, 0, 0, 0, form], &size, &[1, 0]].concat();
        answer.extend([head, text(name), vec![0; 4]].concat());
    }
    answer.extend([0, 0, 0, 0, 0, 0, 7]);
    answer.extend(values.iter().flat_map(|(_, _, value)| counted(value)));
    [answer, end(1403)].concat()
}

fn words(values: &[(&str, &str)]) -> Answer {
    row(&values.iter().map(|(name, word)| (*name, VARCHAR, word.as_bytes())).collect::<Vec<_>>())
}

/// The answers to the protocol, the data types and both halves of the login.
fn login() -> [Answer; 4] {
    let protocol = [&[1, 6, 0, 0, 0, 0, 0, 0, 0, 0, 11][..], &[0; 11], &counted(&[6; 8]), &[0]];
    let key = "00".repeat(32);
    let pairs = [
        ("AUTH_PBKDF2_VGEN_COUNT", "1"),
        ("AUTH_PBKDF2_SDER_COUNT", "1"),
        ("AUTH_PBKDF2_CSK_SALT", "00"),
        ("AUTH_VFR_DATA", "00"),
        ("AUTH_SESSKEY", &key),
        ("AUTH_SESSION_ID", "1"),
        ("AUTH_SERIAL_NUM", "1"),
        ("AUTH_VERSION_NO", "318767104"),
    ];
    let pairs = pairs.map(|(name, value)| [text(name), text(value), vec![0]].concat());
    let session = [vec![8], number(pairs.len()), pairs.concat(), end(0)].concat();
    [protocol.concat(), vec![2, 0, 0], session.clone(), session]
}

/// A database whose table `T` has one column and one row.
fn usual(request: &str) -> Answer {
    let has = |part| request.contains(part);
    if has("DBTIMEZONE") {
        let facts = ["APP", "1", "+00:00", "", "AL32UTF8", "AL16UTF16"];
        let mut facts = facts.map(|fact| ("FACT", VARCHAR, fact.as_bytes()));
        facts[3] = ("FACT", DATE, &[119, 170, 1, 1, 1, 1, 1]);
        row(&facts)
    } else if has("CURRENT_SCHEMA") {
        words(&[("NAME", "APP")])
    } else if has("FROM all_tables") {
        words(&[("NAME", "T"), ("KIND", "TABLE")])
    } else if has("FROM all_tab_cols") {
        words(&[("COLUMN_NAME", "WORD"), ("DATA_TYPE", "VARCHAR2"), ("CHAR_LENGTH", "30")])
    } else if has(QUERY) || has("ROWNUM") || has("FOR UPDATE") {
        words(&[("WORD", "hello")])
    } else {
        end(if has("SELECT") { 1403 } else { 0 })
    }
}

/// Gives a store whose server answers each request after the login as told, or else as usual.
fn server(answer: impl FnMut(&str) -> Option<Answer> + Send + 'static) -> Sandbox {
    let (listener, answer) = (TcpListener::bind("127.0.0.1:0").unwrap(), Mutex::new(answer));
    let (address, answer) = (listener.local_addr().unwrap(), Arc::new(answer));
    thread::spawn(move || {
        for socket in listener.incoming().map_while(Result::ok) {
            let answer = answer.clone();
            thread::spawn(move || serve(socket, |request| answer.lock().unwrap()(request)));
        }
    });
    sandbox(&format!("{address}/sales"))
}

fn serve(mut socket: TcpStream, answer: impl Fn(&str) -> Option<Answer>) -> io::Result<()> {
    while !receive(&mut socket, 2)?.contains("CONNECTION_ID") {}
    socket.write_all(&packet(ACCEPT, &[&[1, 59][..], &[0; 24], &[32, 0]].concat()))?;
    let mut login = login().into_iter();
    loop {
        let request = receive(&mut socket, 4)?;
        let body = login.next().or_else(|| answer(&request)).unwrap_or_else(|| usual(&request));
        let length = (10 + body.len() as u32).to_be_bytes();
        socket.write_all(&[&length[..], &[6, 0, 0, 0, 0, 0], &body].concat())?;
    }
}

/// A packet whose length has so many bytes.
fn receive(socket: &mut TcpStream, width: usize) -> io::Result<String> {
    let mut header = [0; 8];
    socket.read_exact(&mut header)?;
    let length = header[..width].iter().fold(0, |length, byte| length << 8 | usize::from(*byte));
    let mut body = vec![0; length - 8];
    socket.read_exact(&mut body)?;
    Ok(String::from_utf8_lossy(&body).into_owned())
}

/// No answer is readable from the request on that has these words for the `nth` time.
fn failing_from(words: &'static str, nth: usize) -> Sandbox {
    let mut seen = 0;
    server(move |request| {
        seen += usize::from(request.contains(words));
        (seen >= nth).then(unreadable)
    })
}

fn query(sandbox: &Sandbox) -> Outcome {
    sandbox.call("SQLQuery", &json!({"ConnectionName": "erp", "Query": QUERY, "Type": "Reader"}))
}

fn replace(sandbox: &Sandbox) -> Outcome {
    let source = json!({"FileToken": sandbox.file("t.csv", "WORD\nnew\n")});
    let destination = json!({"ConnectionName": "erp", "TableName": "T", "TruncateFirst": true, "CreateTable": true});
    sandbox.call("SQLBulkInsert", &json!({"Source": source, "Destination": destination}))
}

/// A replace on a server that gives the first of these answers whose words a request has.
fn replacing(answers: Vec<(&'static str, Answer)>) -> Outcome {
    replace(&server(move |sql| {
        answers.iter().find(|(part, _)| sql.contains(part)).map(|(_, answer)| answer.clone())
    }))
}

#[test]
fn a_panic_of_the_driver_fails_only_its_task() {
    assert_eq!(query(&server(|_| None)).output(), json!({"result": [{"WORD": "hello"}]}));
    let (lost, failed) = ("dFakto.SQL.ConnectionFailed", "dFakto.SQL.QueryFailed");
    for (outcome, name) in [
        (query(&failing_from("NLS_CALENDAR", 1)), lost),
        (query(&failing_from("DBTIMEZONE", 1)), lost),
        (query(&failing_from(QUERY, 1)), failed),
        (query(&failing_from(QUERY, 2)), failed),
        // By now a second session holds the claims, and it panics as well.
        (replace(&failing_from("FOR UPDATE", 2)), lost),
        (replace(&failing_from("INSERT INTO \"APP\".\"T\"", 1)), lost),
    ] {
        outcome.failure().assert(name, &["stopped unexpectedly"]);
    }
}

#[test]
fn nothing_more_is_sent_after_an_answer_that_was_not_read_to_its_end() {
    let (sender, requests) = mpsc::channel();
    let sandbox = server(move |request| {
        sender.send(request.to_owned()).unwrap();
        request.contains("DBTIMEZONE").then(unreadable)
    });
    query(&sandbox).failure();
    assert!(requests.try_iter().last().unwrap().contains("DBTIMEZONE"));
}

#[test]
fn a_table_under_a_policy_is_no_source() {
    let export = json!({
        "Source": {"ConnectionName": "erp", "TableName": "T"},
        "Destination": {"FileToken": "file://files/out.csv"},
    });
    for (view, right) in [("all_policies", "ACCESS"), ("redaction_policies", "REDACTION")] {
        let sandbox = server(move |sql| sql.contains(view).then(|| words(&[("POLICY_NAME", "P")])));
        let outcome = sandbox.call("SQLExport", &export);
        outcome.failure().assert("dFakto.SQL.QueryFailed", &["policy P", right]);
    }
}

#[test]
fn a_table_under_a_policy_is_not_replaced() {
    let policy = |name| words(&[("POLICY_NAME", name)]);
    let labels = ("user_sa_session", policy("L"));
    for (answers, cause) in [
        (vec![("'YES' IN (sel, del)", policy("P"))], "policy P filters"),
        (vec![("all_policies", end(942))], "SYS.ALL_POLICIES"),
        (vec![("user_sa_session", end(942)), ("v$option", policy("x"))], "USER_SA_SESSION"),
        (vec![labels.clone(), ("dba_sa_table_policies", policy("L"))], "policy L filters"),
        (vec![labels.clone(), ("dba_sa_table_policies", end(942))], "DBA_SA_TABLE_POLICIES"),
    ] {
        replacing(answers).failure().assert("Transload.InvalidInput", &["could stay", cause]);
    }
    replacing(vec![labels, ("dba_sa_table_policies", policy("OUTRANKED"))]).output();
    replacing(vec![("user_sa_session", end(942))]).output();
}

#[test]
fn a_view_is_not_replaced_while_its_tables_are_unknown() {
    let view = ("FROM all_tables", words(&[("NAME", "T"), ("KIND", "VIEW")]));
    replacing(vec![view]).failure().assert("Transload.InvalidInput", &["beneath the view"]);
}

#[test]
fn a_delete_that_could_cascade_unseen_is_refused() {
    let child = || words(&[("OWNER", "HR"), ("TABLE_NAME", "PAY"), ("DELETE_RULE", "CASCADE")]);
    let (hidden, may) = (("dba_constraints", end(942)), ("user_tab_privs_made", child()));
    for (answers, advice) in [
        (vec![("dba_constraints", child())], "HR.PAY refers to it"),
        (vec![hidden.clone(), may.clone()], "DBA_CONSTRAINTS"),
        (
            vec![
                ("WHERE p.owner = :1", child()),
                ("object_name = 'PAY'", child()),
                ("FETCH FIRST", child()),
            ],
            "could change HR.PAY unnoticed",
        ),
    ] {
        replacing(answers).failure().assert("dFakto.SQL.QueryFailed", &[advice]);
    }
    replacing(vec![hidden.clone()]).output();
    replacing(vec![("ROWNUM", end(1403)), hidden, may]).output();
}

#[test]
fn null_is_refused_where_a_default_could_replace_it_also_in_a_merge() {
    let column = [("COLUMN_NAME", "WORD"), ("DATA_TYPE", "VARCHAR2"), ("DATA_DEFAULT", "'x'")];
    let sandbox = server(move |sql| sql.contains("FROM all_tab_cols").then(|| words(&column)));
    let source = json!({"FileToken": sandbox.file("t.jsonl", r#"{"WORD": null}"#)});
    for destination in [
        json!({"ConnectionName": "erp", "TableName": "T"}),
        json!({"ConnectionName": "erp", "TableName": "T", "MergeKeys": ["WORD"]}),
    ] {
        let input = json!({"Source": source, "Destination": destination});
        let outcome = sandbox.call("SQLBulkInsert", &input);
        outcome.failure().assert("Transload.BadData", &["column WORD: it cannot be NULL"]);
    }
}
