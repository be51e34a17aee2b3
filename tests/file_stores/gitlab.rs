//! The `gitlab` store, on a stand-in for GitLab.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::Arc;

use bytes::Bytes;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use settings::StoreSettings;

use super::conformance::{Subject, noise, run, suite};
use crate::connections::certificates::Certificates;
use crate::support::*;

/// Tokens start at `root`. No upload is ever left on the server, so none is counted.
fn open(project: &GitlabProject, root: &str, keys: &[(&str, &str)]) -> Subject {
    let settings = StoreSettings::new("store", "gitlab", project.config(keys));
    Subject::new(store_files::gitlab::open(&settings), &format!("gitlab://store/{root}"), || 0)
}

fn subject() -> Subject {
    let project = GitlabProject::create();
    project.push("feature/a", "README.md", "Outside the folder of the suite");
    let store =
        store_files::gitlab::open(&StoreSettings::new("store", "gitlab", project.config(&[])));
    Subject::new(store, "gitlab://store/feature/a/files/", move || {
        let _alive = &project;
        0
    })
}

suite!(subject());

#[test]
fn a_query_file_is_read_and_a_wrong_token_is_in_no_message() {
    let (project, db) = (GitlabProject::create(), Db::create(Cluster::Old));
    project.push("release/2", "odoo/été 1.sql", "SELECT 12345678");
    let mut sandbox = Sandbox::create();
    sandbox.database("db", &db).set("RUST_LOG", "trace");
    sandbox.store_with_config(
        "code",
        "gitlab",
        &project.config(&[("accessToken", &project.reading_token)]),
    );
    assert_eq!(sandbox.transload(&["stores"]).status, Some(0));
    sandbox.store_with_config("wrong", "gitlab", &project.config(&[("accessToken", "hunter2")]));
    let ask = |store| {
        let token = format!("gitlab://{store}/release/2/odoo/été 1.sql");
        let input = json!({"ConnectionName": "db", "QueryFileToken": token, "Type": "Scalar"});
        sandbox.call("SQLQuery", &input)
    };
    let (read, refused, table) = (ask("code"), ask("wrong"), sandbox.transload(&["stores"]));
    assert_eq!(read.output()["scalar"], 12_345_678);
    refused.failure().assert("Transload.FileFailed", &["gitlab://wrong/", "401", "AccessToken"]);
    assert_eq!(table.status, Some(1));
    for text in [read.stderr, refused.stderr, table.stdout, table.stderr] {
        assert!(!text.contains("hunter2") && !text.contains(&project.reading_token), "{text}");
    }

    // Half of this query is a query too.
    project.befall("1.sql/raw", Mishap::Cut);
    ask("code").failure().assert("Transload.FileFailed", &["breaks off"]);
}

#[test]
fn the_branch_is_the_fewest_names_that_make_one() {
    let project = GitlabProject::create();
    for branch in ["v1", "v1/fix", "team/ann/new"] {
        project.push(branch, "fix/a.txt", branch);
    }
    let subject = open(&project, "", &[]);
    run(async {
        assert_eq!(subject.get("v1/fix/a.txt").await, b"v1");
        assert_eq!(subject.get("v1%2Ffix/fix/a.txt").await, b"v1/fix");
        assert_eq!(subject.names("team/ann/new/").await, ["fix/"]);
        subject.put("team/ann/new/b.txt", b"b").await;
        assert_eq!(project.file("team/ann/new", "b.txt").unwrap(), "b");

        let error = subject.store.stat(&subject.token("team/bob/a.txt")).await.unwrap_err();
        subject.assert_names(&error, "team/bob/a.txt", &["no branch 'team' or 'team/bob'"]);
        let error = subject.try_get("a.txt").await.unwrap_err();
        subject.assert_names(&error, "a.txt", &["<branch>"]);
        let error = subject.store.delete_folder(&subject.token("v1/")).await.unwrap_err();
        subject.assert_names(&error, "v1/", &["whole branch"]);
    });
}

#[test]
fn a_project_that_is_hidden_or_closed_is_not_empty() {
    let project = GitlabProject::create();
    project.push("main", "a.txt", "a");
    run(async {
        for key in [("projectId", "7"), ("accessToken", "")] {
            let hidden = open(&project, "main/", &[key]);
            assert!(hidden.store.check().await.is_err());
            let error = hidden.store.stat(&hidden.token("a.txt")).await.unwrap_err();
            hidden.assert_names(&error, "a.txt", &["ProjectId"]);
        }
        let closed = open(&project, "main/", &[("accessToken", &project.reading_token)]);
        closed.assert_names(&closed.try_put("a.txt", b"b").await.unwrap_err(), "a.txt", &["scope"]);
        closed.assert_names(
            &closed.store.list(&closed.token("")).await.unwrap_err(),
            "",
            &["scope"],
        );
    });
}

#[test]
fn a_file_in_lfs_gives_its_content_and_never_its_pointer() {
    let project = GitlabProject::create();
    project.push_to_lfs("a.csv", b"1,2");
    let subject = open(&project, "main/", &[]);
    run(async {
        assert_eq!(subject.get("a.csv").await, b"1,2");
        let entry = subject.store.stat(&subject.token("a.csv")).await.unwrap();
        assert_eq!(entry.unwrap().bytes, Some(3));
        project.switch_off_lfs();
        subject.assert_names(
            &subject.try_get("a.csv").await.unwrap_err(),
            "a.csv",
            &["LFS pointer"],
        );
    });
}

#[test]
fn a_listing_has_all_pages_of_one_commit() {
    let project = GitlabProject::create();
    let names = Vec::from_iter((0..250).map(|number| format!("{number:03}.csv")));
    names.iter().for_each(|name| project.push("main", &format!("in/{name}"), ""));
    project.befall("/tree", Mishap::ThenDelete("in/000.csv"));
    let subject = open(&project, "main/", &[]);
    run(async {
        assert_eq!(subject.names("in/").await, names);
        let before = project.commits();
        subject.store.delete_folder(&subject.token("in/")).await.unwrap();
        assert_eq!((subject.names("").await.len(), project.commits()), (0, before + 1));
    });
}

#[test]
fn passing_refusals_are_retried_and_nothing_is_committed_twice() {
    let project = GitlabProject::create();
    let (subject, content) = (open(&project, "main/", &[]), noise(600_000));
    run(async {
        for mishap in [Mishap::Status(429), Mishap::Status(400), Mishap::LostAnswer] {
            project.befall("POST", mishap);
        }
        subject.put("a.bin", &content).await;
        subject.put("a.bin", &content).await;
        [429, 500, 503]
            .into_iter()
            .for_each(|code| project.befall("a.bin/raw", Mishap::Status(code)));
        assert!(subject.get("a.bin").await == content);

        project.befall("POST", Mishap::LostAnswer);
        subject.store.delete(&subject.token("a.bin")).await.unwrap();
        assert_eq!((project.file("main", "a.bin"), project.commits()), (None, 2));

        (0..6).for_each(|_| project.befall("GET", Mishap::Status(503)));
        let error = subject.store.stat(&subject.token("a.bin")).await.unwrap_err();
        subject.assert_names(&error, "a.bin", &["503"]);
    });
}

#[test]
fn a_redirect_takes_the_token_to_no_other_server() {
    let (project, other) = (GitlabProject::create(), GitlabProject::create());
    project.push("main", "a.csv", "here");
    let subject = open(&project, "main/", &[]);
    run(async {
        let stored = format!("{}/objects/there?signature=hunter2", other.url);
        project.befall("a.csv/raw", Mishap::Redirect(stored.clone()));
        assert_eq!(subject.get("a.csv").await, b"there");

        // Another server's 404 does not mean that the file is missing.
        project
            .befall("a.csv/raw", Mishap::Redirect(format!("{}/gone?signature=hunter2", other.url)));
        let error = subject.store.stat(&subject.token("a.csv")).await.unwrap_err();
        subject.assert_names(&error, "a.csv", &[&other.url, "404"]);
        assert!(!error.to_string().contains("hunter2"), "{error}");

        // As a proxy does that sends all requests to its login page.
        for page in [stored, "/objects/login".to_owned()] {
            project.befall("GET", Mishap::Redirect(page));
            subject.assert_names(
                &subject.try_get("a.csv").await.unwrap_err(),
                "a.csv",
                &["BaseUri"],
            );
        }
    });
    assert_eq!(other.requests().len(), 2);
    assert!(!format!("{:?}", other.requests()).contains(&project.token));
    assert!(format!("{:?}", project.requests()).contains(&project.token));
}

#[test]
fn a_download_that_stalls_ends() {
    let project = GitlabProject::create();
    project.push("main", "a.csv", "1,2");
    project.befall("a.csv/raw", Mishap::Stall);
    let subject = open(&project, "main/", &[("Timeout", "1")]);
    subject.assert_names(&run(subject.try_get("a.csv")).unwrap_err(), "a.csv", &["Timeout"]);
}

#[test]
fn a_file_past_the_limit_is_refused_before_it_is_sent() {
    let project = GitlabProject::create();
    let subject = open(&project, "main/", &[]);
    run(async {
        let mut writer = subject.start("a.bin", b"a").await.unwrap();
        let error = writer.write(Bytes::from(vec![0; 200 << 20])).await.unwrap_err();
        subject.assert_names(&error, "a.bin", &["200 MiB"]);
        assert!(writer.finish().await.is_err());
    });
    assert_eq!(project.commits(), 0);
}

#[test]
fn https_needs_a_trusted_certificate() {
    let certificates = Certificates::create();
    certificates.signed("server", "subjectAltName=IP:127.0.0.1");
    let chain = vec![CertificateDer::from_pem_file(certificates.path("server.crt")).unwrap()];
    let key = PrivateKeyDer::from_pem_file(certificates.path("server.key")).unwrap();
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let tls = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let tls = Arc::new(tls.unwrap().with_no_client_auth().with_single_cert(chain, key).unwrap());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for socket in listener.incoming().flatten().take(2) {
            let mut stream = StreamOwned::new(ServerConnection::new(tls.clone()).unwrap(), socket);
            if BufReader::new(&mut stream).lines().map_while(Result::ok).any(|line| line.is_empty())
            {
                let body = json!({"message": "404 File Not Found"}).to_string();
                write!(stream, "HTTP/1.1 404 No\r\ncontent-length: {}\r\n\r\n{body}", body.len())
                    .unwrap();
            }
        }
    });
    let (project, authority) = (GitlabProject::create(), certificates.path("ca.crt"));
    let check = |root| {
        run(open(&project, "", &[("baseUri", &url), ("RootCertificate", root)]).store.check())
    };
    let error = check("").unwrap_err();
    assert!(error.to_string().contains("not trusted"), "{error}");
    check(authority.to_str().unwrap()).unwrap();
}

#[test]
fn files_move_from_ftp_to_gitlab_and_load_from_there() {
    let (folder, project, db) =
        (FtpFolder::create(), GitlabProject::create(), Db::create(Cluster::Old));
    let mut sandbox = Sandbox::create();
    folder.add_to(&mut sandbox, "partner");
    project.add_to(&mut sandbox, "code");
    sandbox.database("db", &db);
    db.sql("CREATE TABLE t (id int, name text)");
    for (name, row) in [("a 1.csv", "1,Ann"), ("é.csv", "2,Bob")] {
        std::fs::write(folder.path(name), format!("id,name\n{row}\n")).unwrap();
    }
    let input = json!({"FileToken": "ftp://partner/*.csv", "DestinationFileToken": "gitlab://code/main/in/", "QuietSeconds": 0});
    sandbox.call("FileMove", &input).output();
    assert_eq!(std::fs::read_dir(folder.path("")).unwrap().count(), 0);
    assert_eq!(project.commits(), 2);

    let load = json!({
        "Source": {"FileToken": "gitlab://code/main/in/*.csv"},
        "Destination": {"ConnectionName": "db", "TableName": "t"},
    });
    sandbox.call("SQLBulkInsert", &load).output();
    assert_eq!(db.sql("SELECT string_agg(id || name, ',' ORDER BY id) FROM t"), "1Ann,2Bob");
}

#[test]
fn the_path_in_a_link_is_not_taken_for_content() {
    let (mut sandbox, project) = (Sandbox::create(), GitlabProject::create());
    project.add_to(&mut sandbox, "code");
    let copy = |name: &str| {
        project.push("main", name, "orders.csv");
        let input = json!({"FileToken": format!("gitlab://code/main/{name}"), "DestinationFileToken": "file://files/"});
        sandbox.call("FileCopy", &input)
    };
    copy("in/latest.link").failure().assert("Transload.FileFailed", &["it is a link"]);
    assert_eq!(copy("in/name.txt").output()["count"], 1);
}
