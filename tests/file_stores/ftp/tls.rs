//! FTP over TLS, on a vsftpd that demands it and that its data connections resume the session.

use std::fs;

use super::{open, subject_on};
use crate::connections::certificates::Certificates;
use crate::file_stores::conformance::{Subject, run, suite};
use crate::support::*;

const STRICT: [&str; 4] = [
    "force_anon_logins_ssl=YES",
    "force_anon_data_ssl=YES",
    "require_ssl_reuse=YES",
    "strict_ssl_read_eof=YES",
];

struct Secured {
    folder: FtpFolder,
    certificates: Certificates,
}

impl Secured {
    /// With the certificate `ca`, which is self-signed, or one that it signed for these `names`.
    fn start(names: Option<&str>, more: &[&str]) -> Self {
        let certificates = Certificates::create();
        let own = names.map_or("ca", |names| {
            certificates.signed("server", &format!("subjectAltName={names}"));
            "server"
        });
        let folder =
            FtpFolder::with(&[&STRICT, more].concat(), Some(&identity(&certificates, own)));
        Self { folder, certificates }
    }

    fn authority(&self) -> String {
        self.certificates.path("ca.crt").display().to_string()
    }

    fn check(&self, keys: &[(&str, &str)]) -> Result<(), String> {
        run(open(self.folder.config(keys)).store.check()).map_err(|error| error.to_string())
    }
}

fn identity(certificates: &Certificates, name: &str) -> String {
    let read = |part| fs::read_to_string(certificates.path(&format!("{name}.{part}"))).unwrap();
    read("crt") + &read("key")
}

pub(super) fn subject(settings: &[&str], keys: &[(&str, &str)]) -> (FtpFolder, Subject) {
    let secured = Secured::start(Some("IP:127.0.0.1"), settings);
    let subject =
        open(secured.folder.config(&[keys, &[("RootCertificate", &secured.authority())]].concat()));
    (secured.folder, subject)
}

fn explicit() -> Subject {
    let secured = Secured::start(Some("IP:127.0.0.1"), &[]);
    let authority = secured.authority();
    subject_on(secured.folder, &[("Encryption", "Explicit"), ("RootCertificate", &authority)])
}

suite!(explicit());

/// Unlike vsftpd, it has `MLSD`, and gives no new ticket on a data connection.
mod on_proftpd {
    use xtask::proftpd::Proftpd;

    use super::*;
    use crate::file_stores::conformance::drafts_below;

    fn subject() -> Subject {
        let (program, certificates) = (variable("TRANSLOAD_TEST_PROFTPD"), Certificates::create());
        let server = Proftpd::start(program.as_ref(), &identity(&certificates, "ca")).unwrap();
        let store = super::super::opened(vec![
            ("HostName", format!("127.0.0.1:{}", server.port)),
            ("Username", "loader".to_owned()),
            ("Password", server.password.clone()),
            ("RootCertificate", certificates.path("ca.crt").display().to_string()),
        ]);
        Subject::new(store, "ftp://store/", move || drafts_below(&server.home()))
    }

    suite!(subject());
}

#[test]
fn one_login_resumes_its_session_many_times_in_each_mode_and_version() {
    for (setting, encryption) in [("implicit_ssl=YES", "Implicit"), ("implicit_ssl=NO", "Auto")] {
        for version in ["Tls12", "Tls13"] {
            let (_folder, subject) =
                subject(&[setting], &[("Encryption", encryption), ("SslProtocols", version)]);
            run(async {
                for round in 0..5 {
                    subject.put("a.txt", &vec![b'a'; round]).await;
                }
                for _ in 0..5 {
                    assert_eq!(subject.get("a.txt").await, b"aaaa");
                    assert_eq!(subject.names("").await, ["a.txt"]);
                }
            });
        }
    }
}

#[test]
fn a_self_signed_certificate_is_refused_until_it_is_pinned() {
    let server = Secured::start(None, &[]);
    let printed = server.certificates.openssl("x509 -noout -fingerprint -sha256 -in ca.crt");
    let fingerprint = printed.split_once('=').unwrap().1;
    let error = server.check(&[]).unwrap_err();
    assert!(error.contains("not trusted"), "{error}");
    assert!(error.contains(&fingerprint.replace(':', "").to_lowercase()), "{error}");

    server.check(&[("CertificateFingerprint", fingerprint)]).unwrap();
    server.check(&[("RootCertificate", &fs::read_to_string(server.authority()).unwrap())]).unwrap();
    let error = server.check(&[("CertificateFingerprint", &"00".repeat(32))]).unwrap_err();
    assert!(error.contains("not trusted"), "{error}");
}

#[test]
fn a_certificate_must_be_for_the_host_and_from_the_authority() {
    let (right, wrong) =
        (Secured::start(Some("IP:127.0.0.1"), &[]), Secured::start(Some("DNS:other.test"), &[]));
    right.check(&[("RootCertificate", &right.authority())]).unwrap();
    for server in [&right, &wrong] {
        let error = server.check(&[("RootCertificate", &wrong.authority())]).unwrap_err();
        assert!(error.contains("not trusted"), "{error}");
    }
}

#[test]
fn a_store_and_a_server_that_disagree_about_tls_say_so() {
    let error = Secured::start(None, &[]).check(&[("Encryption", "None")]).unwrap_err();
    assert!(error.contains("must use encryption"), "{error}");

    let plain = FtpFolder::create();
    for key in [("Encryption", "Explicit"), ("CertificateFingerprint", &"00".repeat(32))] {
        let error = run(open(plain.config(&[key])).store.check()).unwrap_err();
        assert!(error.to_string().contains("offers no TLS"), "{error}");
    }
}

#[test]
fn a_central_store_names_no_file_of_the_worker() {
    let config = json!({"HostName": "127.0.0.1", "RootCertificate": "/srv/ca.crt"});
    let settings = settings::StoreSettings::central("s", "ftp", &config, &[]).unwrap();
    let fault = store_files::ftp::open(&settings).err().unwrap();
    assert!(fault.to_string().contains("CentralFileRoots"), "{fault}");
}

#[test]
fn a_server_that_had_tls_gets_no_login_without_it() {
    let (secured, plain) = (Secured::start(Some("IP:127.0.0.1"), &[]), FtpFolder::create());
    let mut sandbox = Sandbox::create();
    secured.folder.add_to(&mut sandbox, "secured");
    plain.add_to(&mut sandbox, "plain");
    sandbox.store_with_config("chosen", "ftp", &plain.config(&[("Encryption", "None")]));
    sandbox.set("SSL_CERT_FILE", &secured.authority());
    let list =
        |store: &str| sandbox.call("FileList", &json!({"FileToken": format!("ftp://{store}/")}));
    list("secured").output();
    list("plain").output();

    // As if the server without TLS now answered at the other's address.
    let memory = |folder: &FtpFolder| {
        sandbox.path(&format!("data/host-keys/127.0.0.1-{}.json", folder.server.port))
    };
    fs::rename(memory(&secured.folder), memory(&plain)).unwrap();
    list("plain")
        .failure()
        .assert("Transload.FileFailed", &["had TLS before", "no login was sent"]);
    list("chosen").output();
}
