//! A secured RavenDB, which knows its clients by their certificates.

use std::fs;

use reqwest::blocking::Client;
use reqwest::{Certificate, Identity, Method};
use xtask::ravendb::RavenDb;

use crate::connections::certificates::Certificates;
use crate::support::{Raven, Sandbox, json, ravendb_installation};

const USAGE: &str = "keyUsage=digitalSignature,keyEncipherment\nextendedKeyUsage=serverAuth,clientAuth\nsubjectAltName=IP:127.0.0.1";

#[test]
fn the_real_server_lets_in_only_a_registered_client_certificate() {
    let Some(installation) = ravendb_installation() else { return };
    let files = Certificates::create();
    ["server", "client", "stranger"].iter().for_each(|name| files.signed(name, USAGE));
    files.openssl("pkcs12 -export -in server.crt -inkey server.key -passout pass: -out server.pfx");
    let text = |name: &str| fs::read_to_string(files.path(name)).unwrap();
    let path = |name: &str| files.path(name).display().to_string();
    let server = RavenDb::start(&installation, Some(&files.path("server.pfx"))).unwrap();
    let admin = Client::builder()
        .no_proxy()
        .tls_certs_only([Certificate::from_pem(text("ca.crt").as_bytes()).unwrap()])
        .identity(
            Identity::from_pem((text("server.crt") + &text("server.key")).as_bytes()).unwrap(),
        );
    let raven = Raven::on(server.url.clone(), admin.build().unwrap());
    let der: String = text("client.crt").lines().filter(|line| !line.starts_with('-')).collect();
    let client = json!({
        "Name": "client", "Certificate": der, "SecurityClearance": "ValidUser",
        "Permissions": {&raven.name: "ReadWrite"},
    });
    let answer = raven.on_server(Method::PUT, "admin/certificates").json(&client).send().unwrap();
    assert!(answer.status().is_success(), "{:.600}", answer.text().unwrap());

    let sandbox = |keys: &[(&'static str, String)]| {
        let mut sandbox = Sandbox::create();
        sandbox.store_with_config("raven", "ravendb", &[&raven.config(), keys].concat());
        sandbox
    };
    let root = ("RootCertificate", path("ca.crt"));
    let of = |name: &str| {
        let [certificate, key] = ["crt", "key"].map(|part| path(&format!("{name}.{part}")));
        [root.clone(), ("ClientCertificate", certificate), ("ClientKey", key)]
    };
    let inline = [root.clone(), ("ClientCertificate", text("client.crt") + &text("client.key"))];
    for keys in [&of("client")[..], &inline] {
        let outcome = sandbox(keys).transload(&["stores"]);
        assert_eq!(outcome.status, Some(0), "{outcome:?}");
    }
    for (keys, words) in [
        (&of("stranger")[..], "Check ClientCertificate"),
        (&of("client")[..1], "Check ClientCertificate"),
        (&of("client")[1..], "RootCertificate"),
    ] {
        let outcome = sandbox(keys).transload(&["stores"]);
        assert!(outcome.status == Some(1) && outcome.stdout.contains(words), "{outcome:?}");
    }
}
