//! The `sftp` store, on OpenSSH.

use std::fs;
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::sync::Arc;

use futures_util::TryStreamExt;
use settings::StoreSettings;
use tempfile::TempDir;

use super::conformance::{self, LARGE, Subject, drafts_below, noise, run};
use super::network;
use crate::support::{Relay, Sandbox, SftpFolder};

fn subject(folder: &Arc<SftpFolder>, more: &[(&'static str, &str)]) -> Subject {
    let more = more.iter().map(|(key, text)| (*key, text.to_string()));
    let mut settings = StoreSettings::new("drop", "sftp", folder.config().into_iter().chain(more));
    let (folder, data) = (folder.clone(), TempDir::new().unwrap());
    settings.data_folder = data.path().to_owned();
    Subject::new(store_files::sftp::open(&settings), "sftp://drop/", move || {
        let _kept = &data;
        drafts_below(&folder.path(""))
    })
}

fn behind_relay(timeout: &str) -> (Subject, Relay) {
    let folder = folder(&[]);
    let relay = Relay::start(folder.server.port);
    (subject(&folder, &[("Port", &relay.port.to_string()), ("Timeout", timeout)]), relay)
}

fn folder(settings: &[&str]) -> Arc<SftpFolder> {
    Arc::new(SftpFolder::create_with(settings))
}

/// What `transload stores` says against a store with these further keys, if anything.
fn complaint(sandbox: &Sandbox, folder: &SftpFolder, more: &[(&str, &str)]) -> Option<String> {
    let config = folder.config().into_iter().map(|(key, text)| (key.to_owned(), text));
    let config = config.chain(more.iter().map(|(key, text)| (key.to_string(), text.to_string())));
    let config = serde_json::Map::from_iter(config.map(|(key, text)| (key, text.into())));
    let store = serde_json::json!({"Name": "drop", "Type": "sftp", "Config": config});
    let stores = serde_json::json!({"Stores": {"Stores": [store]}});
    fs::write(sandbox.path("stores.json"), stores.to_string()).unwrap();
    let outcome = sandbox.transload(&["stores"]);
    let said = outcome.stdout + &outcome.stderr;
    assert!(said.contains("drop"), "{said}");
    assert!(!said.contains("hunter2") && !said.contains(&folder.server.password), "{said}");
    (outcome.status != Some(0)).then_some(said)
}

#[track_caller]
fn assert_says(complaint: Option<String>, words: &[&str]) {
    let said = complaint.expect("the store passed its check");
    assert!(words.iter().all(|word| said.contains(word)), "{said}");
}

fn fingerprint(folder: &SftpFolder, key: &str) -> String {
    folder.server.keygen(&["-l", "-f", key]).unwrap().split(' ').nth(1).unwrap().to_owned()
}

conformance::suite!(subject(&folder(&[]), &[]));
network::suite!(behind_relay);

mod without_extensions {
    use super::*;

    const PLAIN: &[&str] = &[
        "ForceCommand internal-sftp -P posix-rename,fsync,limits,fstat",
        "KexAlgorithms ecdh-sha2-nistp256",
    ];

    conformance::suite!(subject(&folder(PLAIN), &[("basePath", "files")]));
}

#[test]
fn a_wrong_password_is_tried_once_and_never_shown() {
    let (sandbox, folder) = (Sandbox::create(), SftpFolder::create());
    let said = complaint(&sandbox, &folder, &[("password", "hunter2")]);
    assert_says(said, &["refused the password of user 'loader'"]);
    assert_eq!(folder.server.log().unwrap().matches("Failed password").count(), 1);
    assert_eq!(complaint(&sandbox, &folder, &[]), None);
}

#[test]
fn keys_come_from_text_or_files_and_may_be_encrypted() {
    let (sandbox, folder) = (Sandbox::create(), SftpFolder::create());
    let public = [
        folder.make_key("plain", &["-t", "ecdsa"]),
        folder.make_key("locked", &["-t", "ed25519", "-a", "1", "-N", "hunter2"]),
        folder.make_key("old", &["-t", "rsa", "-b", "2048", "-m", "PEM", "-N", "hunter2"]),
    ];
    fs::write(folder.server.path("authorized_keys"), public.concat()).unwrap();
    let with = |key, text: &str, passphrase| {
        complaint(&sandbox, &folder, &[("password", ""), (key, text), ("keyPassword", passphrase)])
    };
    let path = |name| folder.server.path(name).display().to_string();
    let text = fs::read_to_string(path("plain")).unwrap();

    assert_eq!(with("privateKey", &text.replace('\n', "\r\n  "), ""), None);
    assert_eq!(with("privateKey", &text.replace('\n', "\\n"), "needless"), None);
    assert_eq!(with("keyFilename", &path("locked"), "hunter2"), None);
    assert_eq!(with("keyPath", &path("old"), "hunter2"), None);
    assert_says(with("keyFilename", &path("locked"), ""), &["needs KeyPassword"]);
    assert_says(with("keyFilename", &path("locked"), "other"), &["that KeyPassword opens"]);
    assert_says(with("keyFilename", &path("missing"), ""), &["cannot be read"]);
    assert_says(with("keyFilename", &path("host"), ""), &["refused the key"]);
}

#[test]
fn a_server_may_want_both_a_key_and_a_password() {
    let folder = SftpFolder::create_with(&["AuthenticationMethods publickey,password"]);
    let public = folder.make_key("user", &["-t", "ed25519"]);
    fs::write(folder.server.path("authorized_keys"), public).unwrap();
    let (sandbox, key) = (Sandbox::create(), folder.server.path("user"));
    assert_eq!(complaint(&sandbox, &folder, &[("keyFilename", key.to_str().unwrap())]), None);
    assert_says(complaint(&sandbox, &folder, &[]), &["wants a key"]);
}

#[test]
fn a_changed_host_key_is_refused_until_the_old_one_is_forgotten() {
    let (sandbox, mut folder) = (Sandbox::create(), SftpFolder::create());
    folder.make_key("first", &["-t", "ecdsa"]);
    folder.restart(&["first"], &[]);
    assert_eq!(complaint(&sandbox, &folder, &[]), None);
    // A further key of a better kind is no change.
    folder.restart(&["host", "first"], &[]);
    assert_eq!(complaint(&sandbox, &folder, &[]), None);

    folder.make_key("second", &["-t", "ecdsa"]);
    let memory = sandbox.path(&format!("data/host-keys/127.0.0.1-{}.json", folder.server.port));
    for key in ["second", "host"] {
        folder.restart(&[key], &[]);
        let remedy = format!("delete {}", memory.display());
        assert_says(complaint(&sandbox, &folder, &[]), &[&fingerprint(&folder, key), &remedy]);
        assert!(!folder.server.log().unwrap().contains("loader"));
    }
    fs::remove_file(memory).unwrap();
    assert_eq!(complaint(&sandbox, &folder, &[]), None);
}

#[test]
fn a_pinned_host_key_may_be_any_of_the_servers() {
    let (sandbox, mut folder) = (Sandbox::create(), SftpFolder::create());
    let public = folder.make_key("rsa", &["-t", "rsa", "-b", "2048"]);
    let stranger = folder.make_key("stranger", &["-t", "ed25519"]);
    folder.restart(&["host", "rsa"], &[]);
    let [host, rsa, other] = ["host", "rsa", "stranger"].map(|key| fingerprint(&folder, key));
    let with = |pin: &str| complaint(&sandbox, &folder, &[("hostKey", pin)]);

    for pin in [&rsa, &format!("{other}, {host}"), &format!("# scanned\n127.0.0.1 {public}")] {
        assert_eq!(with(pin), None);
    }
    for pin in [other, stranger] {
        assert_says(with(&pin), &[&host, "that HostKey names"]);
    }
    assert!(!sandbox.path("data/host-keys").exists());
}

#[test]
fn connections_are_reused_and_replaced_when_they_break() {
    let (drop_box, relay) = behind_relay("60");
    run(async {
        drop_box.store.check().await.unwrap();
        for _ in 0..3 {
            assert!(!drop_box.exists("file").await);
        }
        assert_eq!(relay.connections(), 1);
        relay.interrupt();
        conformance::many_files_are_open_at_once(&drop_box).await;
        assert_eq!(relay.connections(), 1 + 4);
    });
}

#[test]
fn a_file_that_grows_while_it_is_read_is_an_error() {
    let folder = folder(&[]);
    let drop_box = subject(&folder, &[]);
    folder.put("file.csv", noise(LARGE));
    run(async {
        let chunks = drop_box.store.read(&drop_box.token("file.csv")).await.unwrap();
        let mut file = fs::File::options().append(true).open(folder.path("file.csv")).unwrap();
        file.write_all(b"one more row").unwrap();
        let error = chunks.try_collect::<Vec<_>>().await.map(drop).unwrap_err();
        drop_box.assert_names(&error, "file.csv", &["changed while it was being read"]);
    });
}

#[test]
fn links_are_listed_only_to_files_and_never_followed_to_delete() {
    let folder = folder(&[]);
    let drop_box = subject(&folder, &[]);
    folder.put("kept/file", "kept");
    folder.put(&format!("run/{}", stores::draft_name()), "of a killed writer");
    for (target, link) in
        [("../kept/file", "run/a"), ("../kept", "run/b"), ("none", "run/c"), ("kept", "linked")]
    {
        symlink(target, folder.path(link)).unwrap();
    }
    run(async {
        assert_eq!(drop_box.names("run/").await, ["a"]);
        for path in ["run/", "linked/"] {
            drop_box.store.delete_folder(&drop_box.token(path)).await.unwrap();
        }
        drop_box.store.delete_folder(&drop_box.token("")).await.unwrap_err();
    });
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 1);
    assert_eq!(folder.get("kept/file"), b"kept");
}

#[test]
fn a_missing_base_path_or_a_refusal_is_never_taken_for_an_empty_folder() {
    let nowhere = subject(&folder(&[]), &[("basePath", "nowhere")]);
    let closed = subject(&folder(&["ForceCommand internal-sftp -P stat,opendir,open"]), &[]);
    for (drop_box, reason) in [(nowhere, "BasePath is not a folder"), (closed, "Permission denied")]
    {
        let (store, file) = (&drop_box.store, drop_box.token("in/a.csv"));
        let errors = run(async {
            [
                store.check().await.err(),
                store.stat(&file).await.err(),
                store.read(&file).await.err(),
                store.list(&file.folder()).await.err(),
                store.create(&file).await.err(),
            ]
        });
        for error in errors.map(|error| error.unwrap().to_string()) {
            assert!(error.contains(reason), "{error}");
        }
    }
}

#[test]
fn a_folder_that_may_be_read_but_not_entered_is_not_empty() {
    let folder = folder(&[]);
    let drop_box = subject(&folder, &[]);
    folder.put("in/a.csv", "a row");
    let allow = |mode| fs::set_permissions(folder.path("in"), fs::Permissions::from_mode(mode));
    allow(0o444).unwrap();
    let listed = run(drop_box.store.list(&drop_box.token("in/")));
    allow(0o755).unwrap();
    drop_box.assert_names(&listed.map(drop).unwrap_err(), "in/", &["Permission denied"]);
}

/// OpenSSH numbers the handles of a connection, and from the 129th on they are not UTF-8.
#[test]
fn handles_may_be_any_bytes() {
    let folder = folder(&[]);
    let drop_box = subject(&folder, &[]);
    folder.put("held", "x");
    run(async {
        let mut held = Vec::new();
        for _ in 0..4 * 130 {
            held.push(drop_box.store.read(&drop_box.token("held")).await.unwrap());
        }
        drop_box.put("in/new", b"a row").await;
        assert_eq!(drop_box.get("in/new").await, b"a row");
        assert_eq!(drop_box.names("in/").await, ["new"]);
    });
}

#[test]
fn no_first_key_is_trusted_where_it_would_be_forgotten() {
    let (mut sandbox, folder) = (Sandbox::create(), SftpFolder::create());
    let (data, key) = (sandbox.path("data").display().to_string(), fingerprint(&folder, "host"));
    sandbox.set("TRANSLOAD_VOLUME", &data);
    assert_says(
        complaint(&sandbox, &folder, &[]),
        &["mount a volume", &format!("set HostKey to {key}")],
    );
    assert!(!folder.server.log().unwrap().contains("loader"));
    assert_eq!(complaint(&sandbox, &folder, &[("hostKey", &key)]), None);
    // The root is always mounted.
    sandbox.set("TRANSLOAD_VOLUME", "/");
    assert_eq!(complaint(&sandbox, &folder, &[]), None);
}
