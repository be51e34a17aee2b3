//! Every `SSL Mode`, against servers with all kinds of certificates and rules.

use std::fs;

use xtask::cluster;

use super::certificates::Certificates;
use super::{append, assert_cancels, sandbox_with, scalar};
use crate::support::*;

const ANY_WAY: &str = "host all all 127.0.0.1/32 scram-sha-256";
const TLS_ONLY: &str = "hostssl all all 127.0.0.1/32 scram-sha-256";
/// The server's certificate is for this address, and not for `localhost`.
const RIGHT_NAME: &str = "subjectAltName=IP:127.0.0.1";
const WRONG_NAME: &str = "Host=localhost";

struct Server {
    cluster: cluster::Cluster,
    certificates: Certificates,
}

impl Server {
    /// With a certificate from the authority `ca`.
    fn signed(rules: &str) -> Self {
        Self::signed_on(Cluster::Old, rules)
    }

    fn signed_on(version: Cluster, rules: &str) -> Self {
        let certificates = Certificates::create();
        certificates.signed("server", RIGHT_NAME);
        Self::start(version, certificates, rules, &[])
    }

    fn start(version: Cluster, certificates: Certificates, rules: &str, settings: &[&str]) -> Self {
        fs::write(certificates.path("pg_hba.conf"), rules).unwrap();
        let files = ["server.crt", "server.key", "ca.crt", "pg_hba.conf"]
            .map(|file| certificates.path(file));
        let settings = [&["ssl=on", "ssl_ca_file=ca.crt"], settings].concat();
        Self { cluster: own_server_like(version, &settings, &files), certificates }
    }

    /// In the keywords, `~` stands for the certificates' folder.
    fn sandbox(&self, keywords: &str) -> Sandbox {
        let folder = self.certificates.path("").display().to_string();
        sandbox_with(&self.cluster.admin, &keywords.replace('~', &folder))
    }

    #[track_caller]
    fn encrypts(&self, keywords: &str) -> bool {
        ask_for_tls(&self.sandbox(keywords)).output()["scalar"].as_bool().unwrap()
    }

    #[track_caller]
    fn assert_refused(&self, keywords: &str, words: &[&str]) {
        ask_for_tls(&self.sandbox(keywords)).failure().assert("dFakto.SQL.ConnectionFailed", words);
    }
}

fn ask_for_tls(sandbox: &Sandbox) -> Outcome {
    sandbox.call("SQLQuery", &scalar("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"))
}

#[test]
fn each_mode_verifies_what_it_promises() {
    for version in [Cluster::Old, Cluster::New] {
        let server = Server::signed_on(version, ANY_WAY);
        server.certificates.self_signed("stranger", "");
        assert!(!server.encrypts("SSL Mode=Disable") && !server.encrypts("SSL Mode=Allow"));
        for keywords in [
            "",
            "SSL Mode=Prefer",
            &format!("SSL Mode=Require;{WRONG_NAME}"),
            &format!("SSL Mode=VerifyCA;Root Certificate=~ca.crt;{WRONG_NAME}"),
            "SSL Mode=VerifyFull;Root Certificate=~ca.crt",
        ] {
            assert!(server.encrypts(keywords), "{keywords}");
        }
        let wrong_name = format!("SSL Mode=VerifyFull;Root Certificate=~ca.crt;{WRONG_NAME}");
        server.assert_refused(&wrong_name, &["not valid for name \"localhost\""]);
        for mode in ["Require", "VerifyCA", "VerifyFull"] {
            let keywords = format!("SSL Mode={mode};Root Certificate=~stranger.crt");
            server.assert_refused(&keywords, &["no trusted authority", "Root Certificate"]);
        }
        server.assert_refused("SSL Mode=VerifyFull", &["no trusted authority"]);
        server.assert_refused("SSL Mode=VerifyCA;Root Certificate=~absent.crt", &["absent.crt"]);

        let mut trusting = server.sandbox("SSL Mode=VerifyFull");
        trusting.set("SSL_CERT_FILE", server.certificates.path("ca.crt").to_str().unwrap());
        assert_eq!(ask_for_tls(&trusting).output()["scalar"], true);
    }
}

#[test]
fn a_server_without_tls_serves_only_the_modes_that_allow_it() {
    let db = Db::create(Cluster::Old);
    let ask = |mode| ask_for_tls(&sandbox_with(&db.address, &format!("SSL Mode={mode}")));
    for mode in ["Disable", "Allow", "Prefer"] {
        assert_eq!(ask(mode).output()["scalar"], false);
    }
    for mode in ["Require", "VerifyCA", "VerifyFull"] {
        ask(mode).failure().assert("dFakto.SQL.ConnectionFailed", &["does not offer TLS"]);
    }
}

#[test]
fn allow_and_prefer_follow_the_servers_rules() {
    let server = Server::signed(&format!(
        "hostssl all plain 127.0.0.1/32 reject\nhostnossl all plain 127.0.0.1/32 scram-sha-256\n{TLS_ONLY}"
    ));
    let admin = &server.cluster.admin;
    admin.sql(&format!("CREATE ROLE plain LOGIN PASSWORD '{}'", admin.password)).unwrap();
    assert!(server.encrypts("SSL Mode=Allow"));
    server.assert_refused("SSL Mode=Disable", &["no encryption"]);
    assert!(!server.encrypts("SSL Mode=Prefer;Username=plain;Database=postgres"));
    server.assert_refused("SSL Mode=Require;Username=plain", &["rejects connection"]);
}

#[test]
fn a_self_signed_certificate_encrypts_and_can_be_its_own_root() {
    let debian = format!("-addext basicConstraints=CA:FALSE -addext {RIGHT_NAME}");
    for arguments in ["", debian.as_str()] {
        let certificates = Certificates::create();
        certificates.self_signed("server", arguments);
        let server = Server::start(Cluster::Old, certificates, ANY_WAY, &[]);
        assert!(server.encrypts("SSL Mode=Prefer") && server.encrypts("SSL Mode=Require"));
        assert!(server.encrypts("SSL Mode=VerifyCA;Root Certificate=~server.crt"));
        server.assert_refused("SSL Mode=VerifyCA;Root Certificate=~ca.crt", &["Root Certificate"]);
        let full = "SSL Mode=VerifyFull;Root Certificate=~server.crt";
        server.assert_refused(&format!("{full};{WRONG_NAME}"), &["not valid for name", "VerifyCA"]);
        assert_eq!(ask_for_tls(&server.sandbox(full)).status == Some(0), arguments == debian);
    }
}

#[test]
fn an_expired_certificate_is_refused_even_as_its_own_root() {
    let certificates = Certificates::create();
    certificates.openssl("req -new -nodes -out request -keyout server.key -subj /CN=server");
    certificates.openssl("x509 -req -in request -key server.key -days 0 -out server.crt");
    let server = Server::start(Cluster::Old, certificates, ANY_WAY, &[]);
    let sandbox = server.sandbox("SSL Mode=VerifyCA;Root Certificate=~server.crt");
    wait_until("its expiry", || ask_for_tls(&sandbox).stderr.contains("certificate: Expired"));
    assert!(server.encrypts("SSL Mode=Require"));
}

#[test]
fn a_version_1_certificate_encrypts() {
    for protocol in ["ssl_max_protocol_version=TLSv1.2", "ssl_min_protocol_version=TLSv1.3"] {
        let certificates = Certificates::create();
        certificates.signed("server", "");
        let server = Server::start(Cluster::Old, certificates, ANY_WAY, &[protocol]);
        assert!(server.encrypts("SSL Mode=Prefer") && server.encrypts("SSL Mode=Require"));
        if server.certificates.is_version_1("server") {
            server.assert_refused("SSL Mode=VerifyCA;Root Certificate=~ca.crt", &["version 1"]);
        }
    }
}

#[test]
fn a_client_certificate_logs_in() {
    let server = Server::signed(&format!("hostssl all ann 127.0.0.1/32 cert\n{TLS_ONLY}"));
    server.cluster.admin.sql("CREATE ROLE ann LOGIN").unwrap();
    let ann = "Username=ann;Password=unused";
    for extensions in ["", "extendedKeyUsage=clientAuth"] {
        server.certificates.signed("ann", extensions);
        assert!(server.encrypts(&format!("{ann};SSL Certificate=~ann.crt;SSL Key=~ann.key")));
    }
    server.assert_refused(ann, &["requires a valid client certificate"]);
    let other_key = format!("{ann};SSL Certificate=~ann.crt;SSL Key=~ca.key");
    server.assert_refused(&other_key, &["ca.key", "not the key of"]);
}

#[test]
fn channel_binding_can_be_required() {
    let server = Server::signed(&format!("hostssl all ann 127.0.0.1/32 trust\n{ANY_WAY}"));
    server.cluster.admin.sql("CREATE ROLE ann LOGIN").unwrap();
    assert!(server.encrypts("Channel Binding=Require") && server.encrypts("Username=ann"));
    server.assert_refused("Channel Binding=Require;Username=ann", &["channel binding"]);
    server.assert_refused("Channel Binding=Require;SSL Mode=Allow", &["channel binding"]);
}

#[test]
fn a_big_load_passes_and_a_refused_one_ends() {
    let server = Server::signed(TLS_ONLY);
    let admin = &server.cluster.admin;
    admin
        .sql(
            "CREATE TABLE a AS SELECT k, repeat(md5(k::text), CASE k WHEN 7 THEN 500000 ELSE 5 END) v
                               FROM generate_series(1, 400000) k;
             CREATE TABLE b (LIKE a); CREATE TABLE picky (LIKE a, CHECK (k <> 1000))",
        )
        .unwrap();
    let sandbox = server.sandbox("SSL Mode=VerifyFull;Root Certificate=~ca.crt");
    sandbox.call("SQLBulkInsert", &append(["db", "a"], ["db", "b"])).output();
    assert_eq!(admin.checksum("a").unwrap(), admin.checksum("b").unwrap());
    let refused = sandbox.call("SQLBulkInsert", &append(["db", "a"], ["db", "picky"]));
    refused.failure().assert("Transload.BadData", &["picky_k_check"]);
}

#[test]
fn cancellation_reaches_the_server_with_and_without_tls() {
    for version in [Cluster::Old, Cluster::New] {
        let server = Server::signed_on(version, ANY_WAY);
        for keywords in ["SSL Mode=VerifyFull;Root Certificate=~ca.crt", "SSL Mode=Disable"] {
            assert_cancels(&server.sandbox(keywords), &server.cluster);
        }
    }
}
