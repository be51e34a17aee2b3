//! `GZip`: compresses or decompresses one file.

use std::io;

use formats::{Compression, MAX_RATIO, decompressed, gzipped, unreadable};
use schemars::JsonSchema;
use serde::Deserialize;
use stores::{ByteStream, FileToken, Result};

use crate::bulk_insert::stored;
use crate::files::{
    Original, Place, await_rest, dotnet_ticks, find_same, may_be_equal, missing_source, recoded,
};
use crate::query::given;
use crate::{Activity, Task};

pub(crate) fn activity() -> Activity {
    Activity::new("GZip", "Compresses or decompresses a file", run)
        .repeatable()
        .fails_as_in_bevault(&[])
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
#[schemars(extend("x-ignored" = ["BufferSize"]))]
struct Input {
    /// The file.
    file_token: String,
    /// Compress it. By default it is decompressed.
    #[serde(default)]
    compress: bool,
    /// Delete the file once the result is complete.
    #[serde(default)]
    delete_source: bool,
    /// The seconds that a file must have been unchanged before it is deleted or replaced (30).
    quiet_seconds: Option<u32>,
    /// The store of the result; by default the file's.
    output_file_store_name: Option<String>,
    /// The result's path in its store; by default the file's, with `.gz` added or its last extension dropped.
    output_file_name: Option<String>,
    /// How many times its size the file may grow (500).
    max_compression_ratio: Option<u32>,
}

async fn run(task: Task, input: Input) -> Result<String> {
    let named = Place::new(&task.stores, input.file_token.parse()?)?;
    task.progress.set_label(named.to_string());
    task.progress.set_files(1);
    let Some(entry) = named.find().await? else {
        return match task.supervisor.earlier_note() {
            Some(note) => {
                let result = Place::new(&task.stores, stored::read::<String>(note)?.parse()?)?;
                result.stat().await?.map(|_| result.to_string()).ok_or_else(|| named.missing())
            }
            None if input.delete_source => {
                let result = input.result(&task, &named.token)?;
                Err(missing_source(&task, &named, &result).await)
            }
            None => Err(named.missing()),
        };
    };
    let source = Original::new(&named, entry, input.delete_source);
    let result = input.result(&task, &source.place.token)?;
    let in_place = result.stat().await?.is_some_and(|file| may_be_equal(&file, &source.entry))
        && find_same(&[(&source.place, &result)]).await?.is_some();
    if input.delete_source || in_place {
        await_rest(&[&source], input.quiet_seconds).await?;
    }

    let content = input.convert(source.read(&task.progress).await?, &source.place.token)?;
    let (writer, bytes) = result.fill(content).await?;
    source.require_unchanged().await?;
    // A second pass over a file that was replaced would convert it twice.
    let note = (!in_place).then(|| stored::write(&result.to_string()));
    task.supervisor.confirm(note).await?;
    writer.finish().await?;
    if input.delete_source && !in_place {
        result.require_size(bytes).await?;
        source.delete().await?;
    }
    Ok(result.to_string())
}

impl Input {
    fn result(&self, task: &Task, source: &FileToken) -> Result<Place> {
        let store = given(self.output_file_store_name.clone());
        let path = given(self.output_file_name.clone());
        let store = store.as_deref().unwrap_or(source.store());
        let mut token =
            task.stores.token_in(store, path.as_deref().unwrap_or(source.folder().path()))?;
        if token.is_folder() {
            token = token.join(&default_name(source.name(), self.compress))?;
        }
        Place::new(&task.stores, token)
    }

    fn convert(&self, content: ByteStream, source: &FileToken) -> Result<ByteStream> {
        let (compress, source) = (self.compress, source.clone());
        let max_ratio = self.max_compression_ratio.unwrap_or(MAX_RATIO);
        recoded(
            content,
            move |file| match compress {
                true => gzipped(file),
                false => match decompressed(file, max_ratio)? {
                    (content, Some(Compression::Gzip)) => Ok(content),
                    _ => Err(io::Error::other("it is not a gzip file. To make one, set Compress")),
                },
            },
            move |error| unreadable(error).at(source),
        )
    }
}

fn default_name(name: &str, compress: bool) -> String {
    match name.rsplit_once('.') {
        _ if compress => format!("{name}.gz"),
        Some((stem, _)) if !stem.is_empty() => stem.to_owned(),
        _ => format!("{name}_{}", dotnet_ticks()),
    }
}
