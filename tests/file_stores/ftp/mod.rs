//! The `ftp` store.

mod mock;
mod tls;

use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};

use futures_util::{StreamExt, TryStreamExt};
use settings::StoreSettings;
use stores::Store;

use self::mock::{Flaw, Mock};
use super::conformance::{LARGE, Subject, drafts_below, noise, run, suite};
use crate::support::*;

fn opened(config: Vec<(&str, String)>) -> Result<Store, settings::Error> {
    store_files::ftp::open(&StoreSettings::new("store", "ftp", config))
}

/// A store on a server that the test keeps.
fn open(config: Vec<(&str, String)>) -> Subject {
    Subject::new(opened(config), "ftp://store/", || unreachable!("the test has the folder"))
}

fn subject_on(folder: FtpFolder, keys: &[(&str, &str)]) -> Subject {
    Subject::new(opened(folder.config(keys)), "ftp://store/", move || {
        drafts_below(&folder.path(""))
    })
}

/// On a mock that holds `a.txt`, unless it has no flaw.
fn mocked(flaw: Flaw) -> Subject {
    let mock = Mock::start(flaw);
    if flaw != Flaw::None {
        fs::write(mock.folder.path().join("a.txt"), "old text").unwrap();
    }
    let timeout = if flaw == Flaw::Stalls { "1" } else { "60" };
    let config = [("HostName", &*mock.host), ("Password", "hunter2"), ("Timeout", timeout)];
    let store = store_files::ftp::open(&StoreSettings::new("store", "ftp", config));
    Subject::new(store, "ftp://store/", move || drafts_below(mock.folder.path()))
}

suite!(subject_on(FtpFolder::create(), &[]));

mod with_mlsd {
    super::suite!(super::mocked(super::Flaw::None));
}

#[test]
fn a_query_file_is_read_and_a_wrong_password_is_in_no_message() {
    let (folder, db, mut sandbox) =
        (FtpFolder::create(), Db::create(Cluster::Old), Sandbox::create());
    fs::write(folder.path("été 1.sql"), "SELECT 'é' ||\r\n'a'").unwrap();
    folder.add_to(&mut sandbox, "partner");
    sandbox.database("db", &db).set("RUST_LOG", "trace");
    sandbox.store_with_config("wrong", "ftp", &folder.config(&[("Password", "hunter2")]));
    let ask = |token| {
        let input = json!({"ConnectionName": "db", "QueryFileToken": token, "Type": "Scalar"});
        sandbox.call("SQLQuery", &input)
    };
    let (read, refused) = (ask("ftp://partner/été 1.sql"), ask("ftp://wrong/été 1.sql"));
    assert_eq!(read.output()["scalar"], "éa");
    assert_eq!(ask("ftp://partner/%C3%A9t%C3%A9%201.sql").output()["scalar"], "éa");
    refused.failure().assert("Transload.FileFailed", &["ftp://wrong/été 1.sql", "530", "Password"]);
    ask("ftp://partner/a\r\nDELE été 1.sql")
        .failure()
        .assert("Transload.InvalidInput", &["control"]);

    let workers = sandbox.workers();
    let health = wait_for("both checks", || {
        let (_, health) = workers.get("/health");
        let status = |store: &str| health["entries"][store]["status"].clone();
        (status("partner") == "Healthy" && workers.log().contains("530")).then(|| status("wrong"))
    });
    assert_eq!(health, "Unhealthy");
    let table = sandbox.transload(&["stores"]);
    assert_eq!(table.status, Some(1));
    for text in [read.stderr, refused.stderr, table.stdout, table.stderr, workers.log()] {
        assert!(!text.contains("hunter2") && !text.contains(&folder.server.password), "{text}");
    }
}

#[test]
fn a_password_that_the_server_repeats_is_not_shown() {
    let error = run(mocked(Flaw::EchoesPassword).store.check()).unwrap_err().to_string();
    assert!(error.contains("Password") && !error.contains("hunter2"), "{error}");
}

#[test]
fn a_server_that_dies_fails_the_transfer_and_changes_no_file() {
    let plain = FtpFolder::create();
    let subject = open(plain.config(&[]));
    for (folder, subject) in [(plain, subject), tls::subject(&[], &[])] {
        File::create(folder.path("large.bin")).unwrap().set_len(1 << 30).unwrap();
        run(async {
            let mut chunks = subject.store.read(&subject.token("large.bin")).await.unwrap();
            chunks.next().await.unwrap().unwrap();
            folder.server.kill_sessions();
            let error = chunks.try_for_each(async |_| Ok(())).await.unwrap_err();
            subject.assert_names(&error, "large.bin", &["breaks off"]);

            subject.put("a.txt", b"old").await;
            let writer = subject.start("a.txt", &noise(LARGE)).await.unwrap();
            folder.server.kill_sessions();
            subject.assert_names(&writer.finish().await.unwrap_err(), "a.txt", &["not completed"]);
            subject.store.close().await;
            assert_eq!(drafts_below(&folder.path("")), 0);

            // A session that died while it waited is replaced.
            assert!(subject.exists("a.txt").await);
            folder.server.kill_sessions();
            assert_eq!(subject.get("a.txt").await, b"old");
        });
    }
}

#[test]
fn a_download_counts_only_whole_and_confirmed() {
    for (flaw, words) in [
        (Flaw::SendsHalf, "gave its size as 8"),
        (Flaw::NeverConfirms, "not completed"),
        (Flaw::Stalls, "Timeout"),
    ] {
        let subject = mocked(flaw);
        subject.assert_names(&run(subject.try_get("a.txt")).unwrap_err(), "a.txt", &[words]);
    }
}

#[test]
fn an_upload_counts_only_whole_and_confirmed() {
    for (flaw, words) in [(Flaw::KeepsLittle, "1 of its 3 bytes"), (Flaw::IsFull, "disk is full")] {
        let subject = mocked(flaw);
        run(async {
            let error = subject.try_put("a.txt", b"new").await.unwrap_err();
            subject.assert_names(&error, "a.txt", &[words]);
            subject.store.close().await;
            assert_eq!((subject.get("a.txt").await, subject.unfinished()), (b"old text".into(), 0));
        });
    }
}

#[test]
fn data_comes_from_the_host_of_the_login() {
    assert_eq!(run(mocked(Flaw::NamesAnotherHost).get("a.txt")), b"old text");
    let subject = subject_on(FtpFolder::with(&["cmds_denied=PASV,SIZE,MDTM"], None), &[]);
    run(async {
        subject.put("a.txt", b"extended").await;
        assert_eq!(subject.get("a.txt").await, b"extended");
        assert!(subject.exists("a.txt").await);
    });
}

#[test]
fn the_check_needs_a_greeting_and_a_data_connection() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (host, folder) =
        (silent.local_addr().unwrap().to_string(), FtpFolder::with(&["pasv_enable=NO"], None));
    for (keys, words) in [
        (&[("HostName", &*host), ("Timeout", "0.2")][..], "Timeout"),
        (&[("BasePath", "missing")], "BasePath"),
        (&[], "passive mode"),
    ] {
        let error = run(open(folder.config(keys)).store.check()).unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[test]
fn what_is_denied_is_never_taken_for_missing() {
    let folder = FtpFolder::create();
    let subject = open(folder.config(&[]));
    let set =
        |path, mode| fs::set_permissions(folder.path(path), Permissions::from_mode(mode)).unwrap();
    run(async {
        for path in ["secret.txt", "closed/a.txt", "blind/a.txt", "fixed/a.txt"] {
            subject.put(path, b"a").await;
        }
        for (path, mode) in [("secret.txt", 0), ("closed", 0), ("blind", 0o300), ("fixed", 0o500)] {
            set(path, mode);
        }
        let (store, token) = (&subject.store, |path| subject.token(path));
        for (path, error) in [
            ("secret.txt", subject.try_get("secret.txt").await.err()),
            ("closed/a.txt", subject.try_get("closed/a.txt").await.err()),
            ("closed/a.txt", store.stat(&token("closed/a.txt")).await.err()),
            ("closed/a.txt", store.delete(&token("closed/a.txt")).await.err()),
            ("closed/below/", store.list(&token("closed/below/")).await.err()),
            ("blind/", store.list(&token("blind/")).await.err()),
        ] {
            subject.assert_names(&error.expect(path), path, &["denied"]);
        }
        for error in [
            store.delete(&token("fixed/a.txt")).await.err(),
            store.delete_folder(&token("fixed/")).await.err(),
            subject.try_put("fixed/b.txt", b"b").await.err(),
        ] {
            subject.assert_names(&error.unwrap(), "fixed/", &["the server answers '55"]);
        }
        // A folder for deliveries takes files that it does not show.
        subject.put("blind/b.txt", b"b").await;
    });
    ["closed", "blind", "fixed"].into_iter().for_each(|path| set(path, 0o700));
}

#[test]
fn the_base_path_is_absolute_or_from_the_login() {
    let folder = FtpFolder::create();
    run(open(folder.config(&[])).put("in box/a.txt", b"a"));
    for base in ["in box", "in box/", folder.path("in box").to_str().unwrap()] {
        assert_eq!(run(open(folder.config(&[("BasePath", base)])).names("")), ["a.txt"]);
    }
}

#[test]
fn links_to_files_are_listed_and_deleting_follows_none() {
    let folder = FtpFolder::create();
    let subject = open(folder.config(&[]));
    run(async {
        subject.put("kept/a.txt", b"kept").await;
        subject.put("links/.hidden", b"").await;
        for (target, link) in [("kept/a.txt", "file"), ("kept", "folder"), ("none", "broken")] {
            symlink(folder.path(target), folder.path("links").join(link)).unwrap();
        }
        assert_eq!(subject.names("links/").await, [".hidden", "file"]);
        for doomed in ["links/folder/", "links/"] {
            subject.store.delete_folder(&subject.token(doomed)).await.unwrap();
        }
        assert_eq!(subject.names("").await, ["kept/"]);
        assert_eq!(subject.get("kept/a.txt").await, b"kept");
    });
}

#[test]
fn a_file_that_grows_while_it_is_read_is_an_error() {
    let folder = FtpFolder::create();
    let partner = open(folder.config(&[]));
    fs::write(folder.path("file.csv"), "a row\n").unwrap();
    run(async {
        let chunks = partner.store.read(&partner.token("file.csv")).await.unwrap();
        let mut file = File::options().append(true).open(folder.path("file.csv")).unwrap();
        file.write_all(b"half a r").unwrap();
        let error = chunks.try_collect::<Vec<_>>().await.map(drop).unwrap_err();
        partner.assert_names(&error, "file.csv", &["changed while it was being read"]);
    });
}

#[test]
fn whoever_misses_a_file_ends_its_replacement() {
    let (mock, mut sandbox) = (Mock::start(Flaw::DiesInReplacement), Sandbox::create());
    sandbox.store("remote", "ftp", &[("Config__HostName", &mock.host)]);
    let input = json!({"FileToken": sandbox.file("new", "new"), "DestinationFileToken": "ftp://remote/a.txt", "Overwrite": true});
    super::replacing::assert_the_file_is_found_again(
        &sandbox,
        "ftp://remote/",
        mock.folder.path(),
        || {
            fs::write(mock.folder.path().join("a.txt"), "old").unwrap();
            sandbox
                .call("FileCopy", &input)
                .failure()
                .assert("Transload.FileFailed", &["cannot take its name"]);
        },
    );
}
