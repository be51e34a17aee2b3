//! Logins to Oracle, as far as a stand-in for its listener can take them.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, mpsc};
use std::thread;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::certificates::Certificates;
use crate::support::*;

const PASSWORD: &str = "hunter2-Pass";
pub(super) const ACCEPT: u8 = 2;
const REFUSE: u8 = 4;

pub(super) fn packet(kind: u8, body: &[u8]) -> Vec<u8> {
    [&(8 + body.len() as u16).to_be_bytes()[..], &[0, 0, kind, 0, 0, 0], body].concat()
}

fn unknown_service() -> Vec<u8> {
    let message = b"(DESCRIPTION=(ERR=12514))";
    packet(REFUSE, &[&[0, 0, 0, message.len() as u8][..], message].concat())
}

/// Gives the same answer to each request, and hands on what was asked.
fn listen(answer: Vec<u8>, tls: Option<ServerConfig>) -> (u16, mpsc::Receiver<String>) {
    let (listener, (asked, requests)) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let (port, tls) = (listener.local_addr().unwrap().port(), tls.map(Arc::new));
    thread::spawn(move || {
        for socket in listener.incoming().map_while(Result::ok) {
            let _ = asked.send(match &tls {
                Some(tls) => {
                    let session = ServerConnection::new(tls.clone()).unwrap();
                    serve(StreamOwned::new(session, socket), &answer)
                }
                None => serve(socket, &answer),
            });
        }
    });
    (port, requests)
}

fn serve(mut socket: impl Read + Write, answer: &[u8]) -> String {
    let (mut request, mut buffer) = (String::new(), [0; 4096]);
    while let Ok(length @ 1..) = socket.read(&mut buffer) {
        request += &String::from_utf8_lossy(&buffer[..length]);
        if request.contains("CONNECTION_ID") {
            let _ = socket.write_all(answer);
        }
    }
    request
}

pub(super) fn sandbox(data_source: &str) -> Sandbox {
    let string = format!("User Id=app;Password={PASSWORD};Data Source={data_source}");
    let mut sandbox = Sandbox::create();
    sandbox.store("erp", "oracle", &[("Config__ConnectionString", &string)]);
    sandbox
}

#[track_caller]
fn assert_login_fails(data_source: &str, words: &str) {
    let query = json!({"ConnectionName": "erp", "Query": "SELECT 1 FROM dual"});
    let outcome = sandbox(data_source).call("SQLQuery", &query);
    outcome.failure().assert("dFakto.SQL.ConnectionFailed", &["store 'erp'", words]);
    assert!(!format!("{outcome:?}").contains(PASSWORD), "{outcome:?}");
}

#[test]
fn a_refused_connection_fails_tasks_and_checks_without_the_password() {
    // A port that is bound and not listened on refuses, and nobody else can take it.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let source = format!("{}/sales", socket.local_addr().unwrap());
    assert_login_fails(&source, "refused");
    let check = sandbox(&source).transload(&["stores"]);
    assert!(check.status == Some(1) && check.stdout.contains("refused"), "{check:?}");
    assert!(!format!("{check:?}").contains(PASSWORD), "{check:?}");
}

#[test]
fn a_login_in_the_data_source_is_refused_unquoted() {
    let check = sandbox(&format!("app/{PASSWORD}@127.0.0.1/sales")).transload(&["stores"]);
    assert!(check.status == Some(2) && check.stderr.contains("User Id and Password"), "{check:?}");
    assert!(!format!("{check:?}").contains(PASSWORD), "{check:?}");
}

#[test]
fn the_listener_is_asked_for_the_whole_service_also_through_tnsnames() {
    let (port, requests) = listen(unknown_service(), None);
    let folder = tempfile::TempDir::new().unwrap();
    let entry = format!(
        "ERP =\n (DESCRIPTION = (ADDRESS = (PROTOCOL = TCP)(HOST = 127.0.0.1)(PORT = {port}))\n\
         (CONNECT_DATA = (SERVICE_NAME = my-sales)))\n"
    );
    fs::write(folder.path().join("tnsnames.ora"), entry).unwrap();
    let named = format!("erp;Tns_Admin={}", folder.path().display());
    for source in [format!("127.0.0.1:{port}/my-sales"), named] {
        assert_login_fails(&source, "service \"my-sales\" is not registered");
        let request = requests.recv().unwrap();
        assert!(request.contains("(SERVICE_NAME=my-sales)") && !request.contains(PASSWORD));
    }
}

#[test]
fn a_listener_that_never_answers_is_given_up() {
    let (port, _requests) = listen(Vec::new(), None);
    assert_login_fails(&format!("127.0.0.1:{port}/s;Connection Timeout=1"), "Connection Timeout");
}

#[test]
fn a_server_that_requires_native_encryption_is_named_as_such() {
    let mut body = [0; 37];
    (body[0], body[1], body[14]) = (1, 62, 0x10);
    let (port, _requests) = listen(packet(ACCEPT, &body), None);
    assert_login_fails(&format!("127.0.0.1:{port}/s"), "native network encryption");
}

#[test]
fn tcps_needs_a_trusted_certificate_for_the_host() {
    let certificates = Certificates::create();
    fs::copy(certificates.path("ca.crt"), certificates.path("ewallet.pem")).unwrap();
    let server = |name: &str, alternative: &str| {
        certificates.signed(name, &format!("subjectAltName={alternative}"));
        let chain = CertificateDer::from_pem_file(certificates.path(&format!("{name}.crt")));
        let key = PrivateKeyDer::from_pem_file(certificates.path(&format!("{name}.key")));
        let provider = rustls::crypto::aws_lc_rs::default_provider();
        let builder = ServerConfig::builder_with_provider(provider.into());
        let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let tls = builder.with_single_cert(vec![chain.unwrap()], key.unwrap()).unwrap();
        format!("TCPS://127.0.0.1:{}/s", listen(unknown_service(), Some(tls)).0)
    };
    let (right, wrong) = (server("right", "IP:127.0.0.1"), server("wrong", "DNS:other.invalid"));
    let wallet = format!("Wallet_Location={}", certificates.path("").display());
    assert_login_fails(&right, "UnknownIssuer");
    assert_login_fails(&format!("{wrong};{wallet}"), "not valid for name");
    assert_login_fails(&format!("{right};{wallet}"), "is not registered");
}
