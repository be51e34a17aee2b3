//! File tokens, manifests, CSV and JSON, read through a store as a load reads them.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use formats::export::Restore;
use formats::{FileSource, Files, ReadOptions};
use futures_util::TryStreamExt;
use proptest::prelude::*;
use proptest::sample::select;
use settings::StoreSettings;
use stores::{ErrorKind, FileStore, FileToken, Progress, Result, Source, Store, Wanted};
use tempfile::TempDir;

use super::{damaged, ends, seeded};
use crate::support::{Value, checkout};

const EXPORT: &str = "tests/stored/samples/1/export";
const TOKENS: &[&str] =
    &["file://s/a/b/../c/*.CSV", "s3://s\\a\\.\\**/?%20é.txt", "file://s/**/**/a/**/b/"];
const TEXTS: &[&str] = &[
    "id,name,at\n1,\"a,\"\"b\"\"\n\",2024-02-29\r\n2,,\n",
    "\u{feff}sep=;\nid;price\n1;1,50\n\n2;\"\"\n",
    "{\"id\": 1, \"tags\": [\"a\\u00e9\", {\"b\": null}]}\n{\"id\": 2.5e3, \"ok\": true}\n",
    "[{\"id\": 1, \"v\": {\"transload.json\": \"null\"}},\n {\"id\": -2}]",
];

fn store_at(folder: &Path) -> Arc<dyn FileStore> {
    let settings = StoreSettings::new("s", "file", [("BasePath", folder.to_str().unwrap())]);
    let Ok(Store::Files(store)) = stores::local::open(&settings) else { panic!("no file store") };
    store
}

/// Reads all of a source, and gives the number of its rows.
async fn read_all(source: &mut dyn Source) -> Result<u64> {
    let (wanted, progress) = (Wanted::all(source.columns()), Progress::default());
    let (mut chunks, mut rows) = (source.read(&wanted, &progress).await?, 0);
    while let Some(chunk) = chunks.try_next().await? {
        rows += chunk.batch.len() as u64;
    }
    Ok(rows)
}

/// A panic on a reader's own thread comes back as an error of this kind.
fn works_or_is_refused<T>(work: impl Future<Output = Result<T>>) -> Option<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let result = runtime.block_on(work);
    result.inspect_err(|error| assert_ne!(error.kind(), ErrorKind::Unhandled, "{error}")).ok()
}

fn manifest() -> String {
    let text = fs::read(checkout(EXPORT).join("_manifest.json")).unwrap();
    serde_json::from_slice::<Value>(&text).unwrap().to_string()
}

fn restore(manifest: &str) -> Option<u64> {
    let folder = TempDir::new().unwrap();
    crate::stored::copy_folder(&checkout(EXPORT), folder.path());
    fs::write(folder.path().join("_manifest.json"), manifest).unwrap();
    // Without the runs' own records, only the manifest counts.
    for run in fs::read_dir(&folder).unwrap() {
        for record in ["_purged.json", "_purging.json"] {
            let _ = fs::remove_file(run.as_ref().unwrap().path().join(record));
        }
    }
    works_or_is_refused(async {
        let found = Restore::find(&store_at(folder.path()), &"file://s/".parse()?).await?;
        let mut source = found.unwrap();
        let (stated, read) = (source.expected_rows(), read_all(&mut source).await?);
        assert_eq!(stated, Some(read));
        Ok(read)
    })
}

fn load(name: &str, bytes: &[u8]) -> Option<u64> {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join(name), bytes).unwrap();
    works_or_is_refused(async {
        let token = format!("file://s/{name}").parse()?;
        let files = Files::matching(store_at(folder.path()), &token).await?;
        let options = ReadOptions { headers: Some(true), ..ReadOptions::default() };
        read_all(&mut FileSource::open(files, options).await?).await
    })
}

#[test]
fn the_samples_are_valid() {
    assert_eq!(restore(&manifest()), Some(8));
    for (text, name) in TEXTS.iter().zip(["a.csv", "a.csv", "a.jsonl", "a.json"]) {
        assert_eq!(load(name, text.as_bytes()), Some(2), "{text}");
    }
    TOKENS.iter().for_each(|token| _ = token.parse::<FileToken>().unwrap());
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_token_prints_as_itself_and_finds_its_files(text in damaged(TOKENS)) {
        ends(move || {
            let Ok(token) = text.parse::<FileToken>() else { return };
            assert_eq!(token.to_string().parse().ok().as_ref(), Some(&token));
            let folder = TempDir::new().unwrap();
            fs::create_dir_all(folder.path().join("a/b/a/c/a/b")).unwrap();
            works_or_is_refused(stores::matching(&*store_at(folder.path()), &token));
        });
    }

    #[test]
    fn any_manifest_gives_the_rows_that_it_states_or_is_refused(text in damaged(&[manifest()])) {
        ends(move || _ = restore(&text));
    }

    #[test]
    fn any_text_is_loaded_or_refused(
        text in damaged(TEXTS),
        name in select(&["a", "a.csv", "a.jsonl", "a.json"][..]),
        encoding in 0..4,
    ) {
        let bytes = match encoding {
            0 => Vec::from_iter(text.chars().map(|character| character as u8)),
            1 => format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
            _ => text.into_bytes(),
        };
        ends(move || _ = load(name, &bytes));
    }
}
