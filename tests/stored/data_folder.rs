//! The generated keys and password, and the host key of an SFTP server.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{check_samples, copy_folder, read};
use crate::pages::{PageClient, password};
use crate::support::{Api, Sandbox, SftpFolder, Value, json};

const GENERATED: [&str; 3] = ["keys.json", "login.json", "stores-key.json"];
const KEY_VARIABLES: [&str; 4] = [
    "DFAKTO_STATES_STATECORE__AwsAccessKey",
    "DFAKTO_STATES_STATECORE__AwsSecretKey",
    "DFAKTO_WORKERS_STEPFUNCTIONS__AuthenticationKey",
    "DFAKTO_WORKERS_STEPFUNCTIONS__AuthenticationSecret",
];

fn sandbox_without_keys() -> Sandbox {
    let mut sandbox = Sandbox::create();
    for variable in KEY_VARIABLES {
        sandbox.unset(variable);
    }
    sandbox
}

#[test]
fn generated_secrets_stay_in_use() {
    let write = |sample: &Path| {
        let sandbox = sandbox_without_keys();
        let _states = sandbox.states();
        sandbox.transload(&["schedules", "--json"]).output();
        for file in GENERATED {
            fs::copy(sandbox.path("data").join(file), sample.join(file)).unwrap();
        }
    };
    let open = |sample: &Path| {
        let sandbox = sandbox_without_keys();
        copy_folder(sample, &sandbox.path("data"));
        let kept = password(&sandbox);
        let states = sandbox.states();
        PageClient::with_password(&states, &kept);
        sandbox.transload(&["schedules", "--json"]).output();

        // What the file's key encrypts opens under the same key as a setting.
        let store = json!({"Name": "erp", "Type": "sqlite", "Config": {"Filename": "/erp.db"}});
        fs::write(sandbox.path("central.json"), json!({"Stores": {"Stores": [store]}}).to_string())
            .unwrap();
        assert_eq!(sandbox.transload(&["stores", "push", "central.json"]).status, Some(0));
        drop(states);
        let key: Value = serde_json::from_str(&read(sample, "stores-key.json")).unwrap();
        let data = sandbox.path("data").display().to_string();
        let mut given = Sandbox::create();
        given.set("TRANSLOAD_DATA_DIR", &data);
        given.set("DFAKTO_STATES_STATECORE__StoresKey", key["key"].as_str().unwrap());
        let _states = given.states();
        let stores = Api::of(&given).json::<protocol::SyncStores>(json!({}));
        assert_eq!(stores["statesStores"][0]["name"], "erp");
        for file in GENERATED {
            assert_eq!(read(&sandbox.path("data"), file), read(sample, file));
        }
    };
    check_samples("generated-secrets", write, open);
}

/// A server whose host key follows from a number, so that no private key is kept with the sample.
fn server_with_key(seed: u8) -> SftpFolder {
    let field = |bytes: &[u8]| [&(bytes.len() as u32).to_be_bytes(), bytes].concat();
    let secret = [seed; 32];
    let point =
        Ed25519KeyPair::from_seed_unchecked(&secret).unwrap().public_key().as_ref().to_vec();
    let public = [field(b"ssh-ed25519"), field(&point)].concat();
    // OpenSSH's PROTOCOL.key: two check numbers, the key, a comment and padding.
    let both = field(&[&secret[..], &point].concat());
    let private = [&[0; 8][..], &public, &both, &field(b""), &[1, 2, 3, 4, 5]].concat();
    let head = [field(b"none"), field(b"none"), field(b""), 1_u32.to_be_bytes().to_vec()].concat();
    let key = [&b"openssh-key-v1\0"[..], &head, &field(&public), &field(&private)].concat();
    let [begin, end] = ["BEGIN", "END"].map(|word| format!("-----{word} OPENSSH PRIVATE KEY-----"));

    let mut folder = SftpFolder::create();
    let file = folder.server.path("seeded");
    fs::write(&file, format!("{begin}\n{}\n{end}\n", STANDARD.encode(key))).unwrap();
    fs::set_permissions(&file, PermissionsExt::from_mode(0o600)).unwrap();
    folder.server.give(&file).unwrap();
    folder.restart(&["seeded"], &[]);
    folder
}

#[test]
fn a_remembered_host_key_admits_its_server_and_no_other() {
    let (known, other) = (server_with_key(1), server_with_key(2));
    let meet = |server: &SftpFolder| {
        let mut sandbox = Sandbox::create();
        server.add_to(&mut sandbox, "partner");
        let file = sandbox.path(&format!("data/host-keys/127.0.0.1-{}.json", server.server.port));
        (sandbox, file)
    };
    let write = |sample: &Path| {
        let (sandbox, file) = meet(&known);
        assert_eq!(sandbox.transload(&["stores"]).status, Some(0));
        fs::copy(file, sample.join("host.json")).unwrap();
    };
    let open = |sample: &Path| {
        for (server, is_admitted) in [(&known, true), (&other, false)] {
            let (sandbox, file) = meet(server);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::copy(sample.join("host.json"), file).unwrap();
            let outcome = sandbox.transload(&["stores"]);
            assert_eq!(outcome.status == Some(0), is_admitted, "{outcome:?}");
            assert_eq!(outcome.stdout.contains("that it had at first use"), !is_admitted);
        }
    };
    check_samples("host-key", write, open);
}
