//! The keys of `SQLExport`, and what they mean together.

use formats::export::{Codec, CsvDialect, Encoding, PartFormat, Split};
use formats::{CsvStyle, Format};
use schemars::JsonSchema;
use serde::Deserialize;
use stores::{Column, Error, ErrorKind, FileToken, Result};

use crate::bulk_insert::columns;
use crate::source::SourceInput;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Input {
    /// Where the rows come from: as for a load, but without `Incremental`.
    pub(super) source: SourceInput,
    /// The file or folder that they go to.
    pub(super) destination: Destination,
    /// Delete the archived rows from the source: `true` for a table, or the table that a query reads.
    pub(super) purge: Option<PurgeInput>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Destination {
    /// One file, or a folder for parts and a manifest when it ends in `/`.
    pub(super) file_token: String,
    /// The format. Without it, the file's extension tells, and else it is `Csv`.
    format: Option<PartFormat>,
    /// Without it: `Snappy` for Parquet, else what the file's extension says.
    compression: Option<Codec>,
    /// The most rows of a part.
    max_rows_per_file: Option<u64>,
    /// The size at which a part ends. For CSV and JSON Lines, it is the size before compression.
    max_bytes_per_file: Option<u64>,
    /// Columns whose values name the folders of parts, such as `country=BE/`.
    #[serde(default)]
    partition_by: Vec<String>,
    /// The character between the fields of CSV (a comma).
    separator: Option<String>,
    /// Put an apostrophe before CSV text that a spreadsheet would run. Such an export cannot be restored.
    #[serde(default)]
    escape_formulas: bool,
    /// The seconds to wait for a lock: 600 by default, 0 for no limit.
    pub(super) timeout: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected true, or an object with TableName")]
pub(super) enum PurgeInput {
    Source(bool),
    #[serde(rename_all = "PascalCase")]
    Table {
        /// The table's schema.
        schema_name: Option<String>,
        /// The table to delete from. The query must give all of its columns, as they are.
        table_name: String,
    },
}

pub(super) fn invalid(cause: impl Into<String>) -> Error {
    ErrorKind::InvalidInput.because(cause)
}

/// The separator that a user wrote, if any.
pub(super) fn separator(written: Option<&str>) -> Result<Option<char>> {
    match written.unwrap_or_default().as_bytes() {
        [] | [0] => Ok(None),
        br"\t" => Ok(Some('\t')),
        [byte] if !byte.is_ascii_alphanumeric() && !b"\"\r\n".contains(byte) => {
            Ok(Some(char::from(*byte)))
        }
        _ => Err(invalid(
            "Separator must be one ASCII character that is no letter, digit, quote or line break",
        )),
    }
}

impl Destination {
    pub(super) fn token(&self) -> Result<FileToken> {
        let token: FileToken = self.file_token.parse()?;
        let splits = self.max_rows_per_file.is_some_and(|max| max > 0)
            || self.max_bytes_per_file.is_some_and(|max| max > 0)
            || !self.partition_by.is_empty();
        if token.is_pattern() {
            Err(invalid(format!("{token} is a pattern, and one file or folder is needed")))
        } else if splits && !token.is_folder() {
            Err(invalid(
                "MaxRowsPerFile, MaxBytesPerFile and PartitionBy need a folder: end FileToken with a slash",
            ))
        } else {
            Ok(token)
        }
    }

    pub(super) fn encoding(&self, token: &FileToken) -> Result<Encoding> {
        let name = if token.is_folder() { String::new() } else { token.name().to_lowercase() };
        let format = self.format.unwrap_or(match Format::of_name(&name) {
            Some(Format::Csv) | None => PartFormat::Csv,
            Some(Format::JsonLines | Format::Json) => PartFormat::JsonLines,
            Some(Format::Parquet) => PartFormat::Parquet,
            Some(Format::Xlsx) => PartFormat::Xlsx,
        });
        let named = match name.rsplit_once('.') {
            Some((_, "gz" | "gzip")) => Codec::Gzip,
            Some((_, "zst" | "zstd")) => Codec::Zstd,
            _ if format == PartFormat::Parquet => Codec::Snappy,
            _ => Codec::None,
        };
        let compression = self.compression.unwrap_or(named);
        match (format, compression) {
            (PartFormat::Parquet, _) | (_, Codec::None) => {}
            (PartFormat::Xlsx, _) => return Err(invalid("Xlsx takes no Compression")),
            (_, Codec::Snappy) => return Err(invalid("Snappy is for Parquet: take Gzip or Zstd")),
            (_, Codec::Gzip | Codec::Zstd) => {}
        }
        let usual = if name.split('.').skip(1).any(|part| part == "tsv") { '\t' } else { ',' };
        let csv = CsvDialect {
            separator: separator(self.separator.as_deref())?.unwrap_or(usual),
            style: if self.escape_formulas { CsvStyle::EscapedFormulas } else { CsvStyle::Exact },
        };
        Ok(Encoding { format, compression, csv: (format == PartFormat::Csv).then_some(csv) })
    }

    /// As in other tools, a limit of 0 is none.
    pub(super) fn split(&self, source: &[Column]) -> Result<Split> {
        let mut partition_by = Vec::new();
        for name in &self.partition_by {
            let column = columns::require(source, name, "PartitionBy", "source")?;
            if !partition_by.contains(&column) {
                partition_by.push(column);
            }
        }
        Ok(Split {
            max_rows: self.max_rows_per_file.filter(|max| *max > 0),
            max_bytes: self.max_bytes_per_file.filter(|max| *max > 0),
            partition_by,
        })
    }
}
