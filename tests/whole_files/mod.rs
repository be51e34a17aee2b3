//! `FileList`, `FileCopy`, `FileMove`, `FileDelete` and `GZip`.

mod carrying;
mod gzipping;
mod interference;
mod listing;
mod paused;
mod remote;

use std::fs;
use std::io::Read;
use std::path::Path;

use flate2::read::{GzDecoder, GzEncoder};

use crate::support::{Outcome, Sandbox, Value, json};

const INVALID: &str = "Transload.InvalidInput";
const FAILED: &str = "Transload.FileFailed";

pub(crate) fn one_task(resource: &str) -> Value {
    json!({"StartAt": "Do", "States": {"Do": {"Type": "Task", "Resource": resource, "End": true}}})
}

pub(crate) fn gzip(content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut packed = Vec::new();
    GzEncoder::new(content.as_ref(), flate2::Compression::best()).read_to_end(&mut packed).unwrap();
    packed
}

pub(crate) fn gunzip(packed: &[u8]) -> Vec<u8> {
    let mut content = Vec::new();
    GzDecoder::new(packed).read_to_end(&mut content).unwrap();
    content
}

/// Every file of the store `files` as `path=content`, hidden ones too. A link's content is `@`.
pub(crate) fn tree(sandbox: &Sandbox) -> String {
    fn walk(folder: &Path, prefix: &str) -> Vec<String> {
        let describe = |entry: fs::DirEntry| {
            let path = format!("{prefix}{}", entry.file_name().display());
            match entry.file_type().unwrap() {
                kind if kind.is_dir() => walk(&entry.path(), &format!("{path}/")),
                kind if kind.is_symlink() => vec![format!("{path}=@")],
                _ => vec![format!(
                    "{path}={}",
                    String::from_utf8_lossy(&fs::read(entry.path()).unwrap())
                )],
            }
        };
        fs::read_dir(folder).unwrap().map(Result::unwrap).flat_map(describe).collect()
    }
    let mut files = walk(&sandbox.path("files"), "");
    files.sort();
    files.join(" ")
}

/// A sandbox whose store `files` has this [`tree`], and whose store `twin` lies on the same folder.
fn sandbox_with(tree: &str) -> Sandbox {
    let mut sandbox = Sandbox::create();
    for (path, content) in tree.split_whitespace().map(|file| file.split_once('=').unwrap()) {
        sandbox.file(path, content);
    }
    let folder = sandbox.path("files").display().to_string();
    sandbox.store("twin", "file", &[("Config__BasePath", &folder)]);
    sandbox
}

/// A bare path lies in the store `files`.
fn token(path: &str) -> String {
    if path.contains("://") { path.to_owned() } else { format!("file://files/{path}") }
}

fn order(from: &str, to: &str) -> Value {
    json!({"FileToken": token(from), "DestinationFileToken": token(to), "QuietSeconds": 0})
}

fn carry(sandbox: &Sandbox, activity: &str, from: &str, to: &str) -> Outcome {
    sandbox.call(activity, &order(from, to))
}

fn overwrite(sandbox: &Sandbox, activity: &str, from: &str, to: &str) -> Outcome {
    let mut input = order(from, to);
    input["Overwrite"] = true.into();
    sandbox.call(activity, &input)
}

/// The paths in an output's `files`.
fn paths(output: &Value) -> String {
    let files = output["files"].as_array().unwrap();
    assert_eq!(output["count"], files.len());
    let path = |file: &Value| {
        file["fileToken"].as_str().unwrap().splitn(4, '/').last().unwrap().to_owned()
    };
    files.iter().map(path).collect::<Vec<_>>().join(" ")
}
