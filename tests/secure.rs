//! Secrets from files, and TLS between the orchestrator and those who call it.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;

use crate::connections::certificates::Certificates;
use crate::support::*;

const CERTIFICATE: &str = "DFAKTO_STATES_HTTP__Certificate";
const KEY: &str = "DFAKTO_STATES_HTTP__CertificateKey";
const ROOT: &str = "DFAKTO_WORKERS_STEPFUNCTIONS__RootCertificate";
const URL: &str = "DFAKTO_WORKERS_STEPFUNCTIONS__ServiceUrl";
const SECRET: &str = "DFAKTO_WORKERS_STEPFUNCTIONS__AuthenticationSecret";

/// Gives a variable as a file instead.
fn move_to_file(sandbox: &mut Sandbox, name: &str) {
    fs::write(sandbox.path(name), format!("{}\n", sandbox.get(name))).unwrap();
    sandbox.unset(name).set(&format!("{name}_FILE"), name);
}

/// Turns TLS on, on both sides.
pub(crate) fn secure(sandbox: &mut Sandbox) -> Certificates {
    let certificates = Certificates::create();
    certificates.signed("states", "subjectAltName=IP:127.0.0.1");
    for (name, file) in [(CERTIFICATE, "states.crt"), (KEY, "states.key"), (ROOT, "ca.crt")] {
        sandbox.set(name, certificates.path(file).to_str().unwrap());
    }
    let url = sandbox.get(URL).replace("http:", "https:");
    sandbox.set(URL, &url);
    certificates
}

#[track_caller]
fn assert_refused(outcome: &Outcome, words: &str) {
    assert!(outcome.status != Some(0) && outcome.stderr.contains(words), "{outcome:?}");
}

#[test]
fn secrets_come_from_files_and_a_task_travels_over_tls() {
    let (mut sandbox, db) = (Sandbox::create(), Db::create(Cluster::New));
    db.sql("CREATE TABLE a AS SELECT generate_series(1, 3) AS id; CREATE TABLE b (LIKE a)");
    let certificates = secure(sandbox.database("db", &db));
    move_to_file(&mut sandbox, SECRET);
    move_to_file(&mut sandbox, "DFAKTO_STATES_STATECORE__AwsSecretKey");
    move_to_file(&mut sandbox, "DFAKTO_WORKERS_STORES__STORES__1__Config__ConnectionString");
    let key = sandbox.get(KEY).to_owned();
    sandbox.unset(KEY).set(&format!("{KEY}_FILE"), &key);
    let secret = fs::read_to_string(sandbox.path(SECRET)).unwrap();
    let (states, workers) = (sandbox.states(), sandbox.workers());
    workers.wait_for_log(r#"registered activity="Production-SQLBulkInsert""#);

    let client = protocol::Client::new(protocol::ClientOptions {
        endpoint: sandbox.get(URL).into(),
        region: "local".into(),
        keys: protocol::KeySource::given(
            sandbox.get("DFAKTO_STATES_STATECORE__AwsAccessKey").into(),
            secret.trim().into(),
            None,
        ),
        accept_invalid_certificates: false,
        authorities: protocol::Authorities::from_pem(
            &fs::read_to_string(certificates.path("ca.crt")).unwrap(),
        ),
    })
    .unwrap();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let activity = protocol::CreateActivity { name: "Production-SQLBulkInsert".into(), tags: None };
    let definition = json!({"StartAt": "Load", "States": {"Load": {
        "Type": "Task",
        "Resource": runtime.block_on(client.call(&activity)).unwrap().activity_arn,
        "Parameters": {
            "Source": {"ConnectionName": "db", "TableName": "a"},
            "Destination": {"ConnectionName": "db", "TableName": "b"},
        },
        "End": true,
    }}})
    .to_string();
    let machine =
        protocol::CreateStateMachine { name: "load".into(), definition, ..Default::default() };
    let state_machine_arn = runtime.block_on(client.call(&machine)).unwrap().state_machine_arn;
    let start = protocol::StartExecution { state_machine_arn, name: None, input: None };
    let execution_arn = runtime.block_on(client.call(&start)).unwrap().execution_arn;
    let describe = protocol::DescribeExecution { execution_arn, included_data: None };
    let status = wait_for("the execution's end", || {
        let status = runtime.block_on(client.call(&describe)).unwrap().status;
        (status != protocol::ExecutionStatus::Running).then_some(status)
    });
    assert_eq!(status, protocol::ExecutionStatus::Succeeded);
    assert_eq!(db.checksum("a"), db.checksum("b"));
    assert!(!(states.log() + &workers.log()).contains(secret.trim()));
}

#[test]
fn the_http_activity_checks_certificates() {
    let mut sandbox = Sandbox::create();
    let certificates = secure(&mut sandbox);
    let _states = sandbox.states();
    let input = json!({"Uri": format!("{}/health", sandbox.get(URL))});
    certificates.self_signed("other", "");
    sandbox.set("SSL_CERT_FILE", certificates.path("other.crt").to_str().unwrap());
    sandbox.call("Http", &input).failure().assert("Transload.HttpFailed", &["certificate"]);
    sandbox.set("SSL_CERT_FILE", certificates.path("ca.crt").to_str().unwrap());
    assert_eq!(sandbox.call("Http", &input).output()["statusCode"], "OK");
}

#[test]
fn silent_and_plain_clients_hold_nobody_up() {
    let mut sandbox = Sandbox::create();
    let _certificates = secure(&mut sandbox);
    let states = sandbox.states();
    states.wait_for_log("listening on https://");
    let _silent = [(); 20].map(|()| TcpStream::connect(&states.address).unwrap());
    let (mut plain, mut reply) = (TcpStream::connect(&states.address).unwrap(), Vec::new());
    plain.write_all(b"GET /health HTTP/1.0\r\n\r\n").unwrap();
    let _ = plain.read_to_end(&mut reply);
    assert!(!reply.starts_with(b"HTTP"));
    assert_eq!(sandbox.transload(&["health", "--states"]).status, Some(0));
    assert_eq!(sandbox.transload(&["schedules", "--json"]).output(), json!([]));
}

#[test]
fn another_authority_or_name_is_not_trusted() {
    let mut sandbox = Sandbox::create();
    let certificates = secure(&mut sandbox);
    certificates.signed("states", "subjectAltName=DNS:states");
    certificates.self_signed("other", "");
    let _states = sandbox.states();
    assert_eq!(sandbox.transload(&["health", "--states"]).status, Some(0));
    assert_refused(&sandbox.transload(&["schedules"]), "not valid for name");
    sandbox.set(ROOT, certificates.path("other.crt").to_str().unwrap());
    assert_refused(&sandbox.transload(&["schedules"]), "UnknownIssuer; set RootCertificate");
}

#[test]
fn the_usual_mistakes_get_advice() {
    let mut sandbox = Sandbox::create();
    let plain = sandbox.states();
    let certificates = secure(&mut sandbox);
    assert_refused(&sandbox.transload(&["schedules"]), "may need http://");
    drop(plain);

    for (name, file) in [(CERTIFICATE, "ca.crt"), (KEY, "ca.key")] {
        sandbox.set(name, certificates.path(file).to_str().unwrap());
    }
    let states = sandbox.states();
    assert_refused(&sandbox.transload(&["schedules"]), "CA:false");
    sandbox.set(URL, &format!("http://{}", states.address));
    assert_refused(&sandbox.transload(&["schedules"]), "needs https://");
}

#[test]
fn faults_name_their_variable_and_run_ignores_them() {
    let mut sandbox = Sandbox::create();
    let certificates = secure(&mut sandbox);
    let path = |file| certificates.path(file).display().to_string();
    for (name, file, command, fault) in [
        (ROOT, "ca.key", "workers", "must hold certificates"),
        (KEY, "ca.key", "states", "is not the key"),
        (KEY, "ca.crt", "states", "must hold an RSA"),
        (CERTIFICATE, "ca.key", "states", "must hold X.509"),
        (CERTIFICATE, "absent", "states", "names a file that cannot be read"),
    ] {
        sandbox.set(name, &path(file));
        assert_refused(&sandbox.transload(&[command]), &format!("{name}: {fault}"));
    }
    assert_refused(&sandbox.unset(KEY).transload(&["states"]), "needs Http:CertificateKey");
    let machine = json!({"StartAt": "A", "States": {"A": {"Type": "Succeed"}}});
    assert_eq!(sandbox.run(&machine, &json!({"a": 1})).output(), json!({"a": 1}));

    sandbox.set(&format!("{SECRET}_FILE"), "absent");
    assert_refused(&sandbox.transload(&["workers"]), &format!("{SECRET}_FILE: "));
}
