//! The `s3` store, on MinIO.

use std::sync::Arc;

use futures_util::TryStreamExt;
use settings::StoreSettings;
use tokio::task::block_in_place;
use xtask::minio::Minio;

use super::conformance::{self, LARGE, Subject, noise, run};
use super::network::{self, HUGE};
use crate::connections::certificates::Certificates;
use crate::support::{Link, Pair, Relay, S3Bucket, Sandbox, json, variable, wait_until};

pub(super) fn subject(bucket: &Arc<S3Bucket>, more: &[(&'static str, &str)]) -> Subject {
    let more = more.iter().map(|(key, text)| (*key, text.to_string()));
    let settings = StoreSettings::new("lake", "s3", bucket.config().into_iter().chain(more));
    let bucket = bucket.clone();
    Subject::new(store_files::s3::open(&settings), "s3://lake/", move || bucket.uploads().len())
}

fn behind_relay(bucket: &Arc<S3Bucket>, more: (&'static str, &str)) -> (Subject, Relay) {
    let relay = Relay::start(bucket.port);
    (subject(bucket, &[("ServiceUrl", &format!("http://127.0.0.1:{}", relay.port)), more]), relay)
}

pub(super) fn bucket() -> Arc<S3Bucket> {
    Arc::new(S3Bucket::create())
}

conformance::suite!(subject(&bucket(), &[("prefix", "some/100% prefix")]));
network::suite!(|timeout| behind_relay(&bucket(), ("Timeout", timeout)));

#[test]
fn keys_are_the_names_that_other_tools_see() {
    let bucket = bucket();
    let lake = subject(&bucket, &[("prefix", "base/")]);
    bucket.put("base/theirs %41 [é] #+.csv", "theirs");
    bucket.put("base/a b.csv", "space");
    run(async {
        lake.put("ours %41 [é] #+~*.csv", b"ours").await;
        assert_eq!(lake.get("theirs %41 [é] #+.csv").await, b"theirs");
        assert_eq!(lake.get("a%20b.csv").await, b"space");
    });
    assert_eq!(bucket.keys()[1], "base/ours %41 [é] #+~*.csv");
}

#[test]
fn folders_of_more_than_a_thousand_keys_are_listed_and_deleted() {
    let bucket = bucket();
    let lake = subject(&bucket, &[]);
    let names = Vec::from_iter((0..1005).map(|number| format!("{number:04}")));
    names.iter().for_each(|name| bucket.put(&format!("many/{name}"), "x"));
    run(async {
        assert_eq!(lake.names("many/").await, names);
        lake.store.delete_folder(&lake.token("many/")).await.unwrap();
    });
    assert_eq!(bucket.keys(), [""; 0]);
}

#[test]
fn the_markers_of_folders_are_not_files_and_go_with_their_folder() {
    let bucket = bucket();
    let lake = subject(&bucket, &[]);
    ["in/", "in/empty/", "in/zero"].into_iter().for_each(|key| bucket.put(key, ""));
    bucket.put("other", "stays");
    run(async {
        assert_eq!(lake.names("in/").await, ["empty/", "zero"]);
        assert_eq!(lake.names("in/empty/").await, [""; 0]);
        lake.store.delete_folder(&lake.token("in/")).await.unwrap();
        lake.store.delete_folder(&lake.token("")).await.unwrap_err();
    });
    assert_eq!(bucket.keys(), ["other"]);
}

#[test]
fn deleting_a_folder_aborts_the_uploads_of_killed_writers_in_it() {
    let bucket = bucket();
    let lake = subject(&bucket, &[("PartSizeMb", "5")]);
    run(async {
        for path in ["run 1/deep/a+b", "run 10/part"] {
            std::mem::forget(lake.start(path, &noise(6 << 20)).await.unwrap());
        }
        assert_eq!(lake.unfinished(), 2);
        lake.store.delete_folder(&lake.token("run 1/")).await.unwrap();
    });
    assert_eq!(bucket.uploads(), ["run 10/part"]);
}

#[test]
fn transfers_go_on_after_a_broken_connection() {
    let (lake, relay) = behind_relay(&bucket(), ("PartSizeMb", "5"));
    let content = noise(50 << 20);
    run(async {
        let writer = lake.start("file.bin", &content).await.unwrap();
        relay.interrupt();
        writer.finish().await.unwrap();

        let mut chunks = lake.store.read(&lake.token("file.bin")).await.unwrap();
        let mut read = chunks.try_next().await.unwrap().unwrap().to_vec();
        let before = relay.connections();
        relay.interrupt();
        read.extend(chunks.try_collect::<Vec<_>>().await.unwrap().concat());
        assert!(read == content && relay.connections() > before);
    });
}

#[test]
fn an_old_download_is_resumed_too() {
    let bucket = bucket();
    let (lake, relay) = behind_relay(&bucket, ("Timeout", "1"));
    let content = noise(LARGE);
    bucket.put("file.bin", &content);
    run(async {
        // The library gives up after three time-outs, and 12 MiB take longer than that here.
        relay.set(Link::Slow(std::time::Duration::from_millis(17)));
        let mut chunks = lake.store.read(&lake.token("file.bin")).await.unwrap();
        let mut read = Vec::new();
        while read.len() < 12 << 20 {
            read.extend_from_slice(&chunks.try_next().await.unwrap().unwrap());
        }
        relay.interrupt();
        read.extend(chunks.try_collect::<Vec<_>>().await.unwrap().concat());
        assert!(read == content && relay.connections() > 1);
    });
}

#[test]
fn a_download_is_never_resumed_on_another_version() {
    let bucket = bucket();
    let (lake, relay) = behind_relay(&bucket, ("Timeout", "60"));
    bucket.put("file.bin", noise(HUGE));
    run(async {
        let mut chunks = lake.store.read(&lake.token("file.bin")).await.unwrap();
        chunks.try_next().await.unwrap().unwrap();
        relay.interrupt();
        block_in_place(|| bucket.put("file.bin", vec![0; HUGE]));
        let error = chunks.try_collect::<Vec<_>>().await.map(drop).unwrap_err();
        lake.assert_names(&error, "file.bin", &["changed while it was being read"]);
    });
}

#[test]
fn a_wrong_key_or_bucket_is_never_taken_for_a_missing_file() {
    let bucket = bucket();
    for (key, text) in [("SecretKey", "hunter2"), ("BucketName", "no-such-bucket")] {
        let lake = subject(&bucket, &[(key, text)]);
        let (store, file) = (&lake.store, lake.token("a.csv"));
        let errors = run(async {
            [
                store.check().await.err(),
                store.stat(&file).await.err(),
                store.read(&file).await.err(),
                store.list(&file.folder()).await.err(),
                store.delete(&file).await.err(),
                lake.try_put("a.csv", b"").await.err(),
            ]
        });
        for error in errors.map(|error| error.unwrap().to_string()) {
            assert!(error.contains(key) && !error.contains("hunter2"), "{error}");
        }
    }
}

#[test]
fn the_binary_reads_a_query_from_a_bucket() {
    let (mut pair, bucket) = (Pair::create(), bucket());
    bucket.add_to(&mut pair.sandbox, "lake");
    bucket.put("sql/q.sql", "SELECT generate_series(1, 3) AS id");
    pair.target.sql("CREATE TABLE t (id integer)");
    let source = json!({"Query": {"QueryFileToken": "s3://lake/sql/q.sql"}});
    assert_eq!(pair.load(source, json!({"TableName": "t"})).output()["rows"], 3);
}

#[test]
fn the_machines_aws_keys_are_used_only_on_request() {
    let bucket = bucket();
    let [address, name, (_, access_key), (_, secret_key)] = bucket.config().try_into().unwrap();
    let mut sandbox = Sandbox::create();
    sandbox.set("AWS_ACCESS_KEY_ID", &access_key).set("AWS_SECRET_ACCESS_KEY", &secret_key);
    let refused = sandbox.store_with_config("lake", "s3", &[address, name]).transload(&["stores"]);
    assert!(refused.status == Some(2) && refused.stderr.contains("UseAwsCredentials"));

    sandbox.set("DFAKTO_WORKERS_STORES__STORES__1__Config__UseAwsCredentials", "true");
    let checked = sandbox.transload(&["stores"]);
    assert_eq!(checked.status, Some(0), "{}", checked.stdout);
}

#[test]
fn a_server_with_tls_must_be_trusted() {
    let certificates = Certificates::create();
    certificates.signed("server", "subjectAltName=IP:127.0.0.1");
    let [authority, certificate, key] =
        ["ca.crt", "server.crt", "server.key"].map(|file| certificates.path(file));
    let program = variable("TRANSLOAD_TEST_MINIO");
    let server = Minio::start(program.as_ref(), Some([&certificate, &key])).unwrap();
    let url = reqwest::Url::parse(&server.url).unwrap();
    let checked = |authority: &str| {
        let address = url.origin().ascii_serialization();
        let config = [
            ("ServiceUrl", address.as_str()),
            ("AccessKey", url.username()),
            ("SecretKey", url.password().unwrap()),
            ("BucketName", "none"),
            ("RootCertificate", authority),
        ];
        let opened = store_files::s3::open(&StoreSettings::new("lake", "s3", config));
        run(opened.unwrap().check()).unwrap_err().to_string()
    };
    wait_until("its answer", || checked(authority.to_str().unwrap()).contains("NoSuchBucket"));
    assert!(checked("").contains("certificate is not trusted"), "{}", checked(""));
}

#[test]
fn a_key_has_at_most_1024_bytes() {
    let (mut sandbox, bucket) = (Sandbox::create(), S3Bucket::create());
    bucket.add_to(&mut sandbox, "lake");
    let long = format!("s3://lake/{}a", format!("{}/", "é".repeat(100)).repeat(6));
    let input = json!({"FileToken": sandbox.file("a", "1"), "DestinationFileToken": long});
    sandbox.call("FileCopy", &input).failure().assert("Transload.FileFailed", &["S3 takes 1024"]);
}
