//! A reply's body: decompressed, and then written to a store or put into the output.

use std::io::{self, Cursor, Read};

use formats::{Compression, decompressed};
use futures_util::{StreamExt, TryStreamExt};
use reqwest::Response;
use reqwest::header::{CONTENT_ENCODING, CONTENT_LENGTH, TRANSFER_ENCODING};
use serde_json::Value;
use stores::{ByteStream, Error, ErrorKind, Result};

use super::headers::{first_part, joined, parameter};
use super::request::failed;
use crate::Task;
use crate::files::recoded;

/// JSON can be larger on the network than in the output, as when it is indented, but hardly by more than this.
const MAX_SHRINKAGE: usize = 4;

/// A body that is in the output.
pub(super) enum Inline {
    Json(Value),
    Text(String),
}

/// The values of `Content-Encoding` that are undone.
const COMPRESSIONS: [&str; 3] = ["gzip", "x-gzip", "zstd"];
/// Why a body is not taken.
pub(super) const ENDLESS: &str = "it has no length, chunks or compression, so a cut would not show. \
                                  If the server cannot send one of them, set AllowUnknownLength";

impl Inline {
    /// Whether no part of it would pass for the whole.
    pub(super) fn shows_its_end(&self) -> bool {
        matches!(self, Self::Json(json) if !json.is_number())
    }
}

/// Whether the reply says where its body ends.
pub(super) fn is_framed(response: &Response) -> bool {
    let coding = joined(response.headers(), &TRANSFER_ENCODING).to_lowercase();
    coding.ends_with("chunked")
        || coding.is_empty() && response.headers().contains_key(CONTENT_LENGTH)
}

/// Whether the body is compressed, which marks its end.
pub(super) fn is_compressed(response: &Response) -> bool {
    COMPRESSIONS.contains(&joined(response.headers(), &CONTENT_ENCODING).to_lowercase().as_str())
}

/// The body without its `Content-Encoding`. With `as_gzip` it stays a gzip file, since servers give a stored `.gz`
/// file the same header as one that they compress on the way.
pub(super) fn stream(
    task: &Task,
    response: Response,
    max_ratio: u32,
    as_gzip: bool,
) -> Result<ByteStream> {
    let encoding = joined(response.headers(), &CONTENT_ENCODING).to_lowercase();
    let (progress, may_be_empty) = (task.progress.clone(), is_framed(&response));
    let chunks = response
        .bytes_stream()
        .map_err(|error| failed(error).at("the reply is cut off"))
        .inspect_ok(move |chunk| progress.advance(0, chunk.len() as u64))
        .boxed();
    match encoding.as_str() {
        known if COMPRESSIONS.contains(&known) => {}
        // Some servers put a character set here.
        "" | "identity" | "none" | "utf-8" => return Ok(chunks),
        _ => {
            return Err(unusable(
                "it has a Content-Encoding other than the gzip or zstd that was asked for",
            ));
        }
    }
    recoded(
        chunks,
        move |body| {
            let (mut content, compression) = decompressed(body, max_ratio)?;
            let mut start = Vec::new();
            content.by_ref().take(2).read_to_end(&mut start)?;
            if compression.is_none() && !(start.is_empty() && may_be_empty) {
                return Err(io::Error::other("it is not compressed as its Content-Encoding says"));
            }
            let compress = as_gzip && Compression::of_start(&start) != Some(Compression::Gzip);
            let content = Cursor::new(start).chain(content);
            Ok(if compress { formats::gzipped(content)? } else { Box::new(content) })
        },
        |error| unusable(&error.to_string()),
    )
}

/// The size of a body, and its JSON or text unless it is empty.
pub(super) async fn read(
    task: &Task,
    mut chunks: ByteStream,
    content_type: &str,
) -> Result<(u64, Option<Inline>)> {
    let mut bytes = Vec::new();
    while let Some(chunk) = chunks.try_next().await? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() / MAX_SHRINKAGE > task.output_limit() {
            return Err(too_large(task));
        }
    }
    let content_type = content_type.to_lowercase();
    stores::off_thread(move || {
        let content = (!bytes.is_empty()).then(|| parse(&bytes, &content_type)).transpose()?;
        Ok((bytes.len() as u64, content))
    })
    .await
}

fn parse(bytes: &[u8], content_type: &str) -> Result<Inline> {
    let charset = parameter(content_type, "charset").unwrap_or_default();
    let encoding = encoding_rs::Encoding::for_label(charset.as_bytes());
    let (text, encoding, malformed) = encoding.unwrap_or(encoding_rs::UTF_8).decode(bytes);
    if malformed {
        return Err(for_a_store(&format!("it is not {} text", encoding.name())));
    }
    let media_type = first_part(content_type);
    if !media_type.ends_with("/json") && !media_type.ends_with("+json") {
        return Ok(Inline::Text(text.into_owned()));
    }
    let json = serde_json::from_str(&text);
    json.map(Inline::Json).map_err(|error| for_a_store(&format!("it is not valid JSON: {error}")))
}

pub(super) fn too_large(task: &Task) -> Error {
    let limit = task.output_limit();
    for_a_store(&format!("it is larger than the {limit} bytes that an output may have"))
}

fn for_a_store(why: &str) -> Error {
    unusable(why).and("Give OutputFileStoreName to keep it as a file")
}

pub(super) fn unusable(why: &str) -> Error {
    ErrorKind::HttpFailed.because(format!("the reply cannot be used: {why}"))
}
