//! The rows of a query, as documents.

use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt};
use rows::{LogicalType, Value};
use stores::documents::{Change, Changes};
use stores::{Chunk, Column, Progress, Result, Source, Wanted, off_thread};

use super::heading::{Metadata, check_id};
use super::invalid;
use super::query::DocumentQuery;
use super::spool::Spool;
use crate::bulk_insert::columns::require;

/// Where a query has its ids and its documents.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub(super) id: usize,
    /// `None` to read the ids alone.
    pub(super) json: Option<usize>,
}

impl Layout {
    pub(super) fn of(query: &DocumentQuery, columns: &[Column]) -> Result<Self> {
        let named = |name: &Option<String>, key| {
            name.as_ref().map(|name| require(columns, name, key, "source")).transpose()
        };
        let json = named(&query.json_column, "Source.JsonColumn")?;
        let others = |of: Option<usize>| (0..columns.len()).filter(move |at| Some(*at) != of);
        let is_json = |at: &usize| columns[*at].logical == LogicalType::Json;
        let id = named(&query.id_column, "Source.IdColumn")?
            .or_else(|| others(json).find(|at| columns[*at].name.eq_ignore_ascii_case("id")))
            .or_else(|| others(json).find(|at| !is_json(at)));
        let is_text = |at: &usize| matches!(columns[*at].logical, LogicalType::Text { .. });
        let is_watermark = |at: &usize| {
            let incremental = query.incremental.as_ref();
            incremental.is_some_and(|it| it.column.eq_ignore_ascii_case(&columns[*at].name))
        };
        let rest = || others(id).filter(|at| !is_watermark(at));
        let json = json
            .or_else(|| only(rest().filter(is_json)))
            .or_else(|| only(rest().filter(|at| is_json(at) || is_text(at))))
            .or_else(|| only(rest()));
        match (id, json) {
            (Some(id), Some(json)) if id != json => Ok(Self { id, json: Some(json) }),
            _ => {
                let names: Vec<_> = columns.iter().map(|column| column.name.as_str()).collect();
                Err(invalid(format!(
                    "the source needs one column of ids and one of JSON, and has {}",
                    names.join(", ")
                ))
                .and("Name them in Source.IdColumn and Source.JsonColumn"))
            }
        }
    }

    /// Reads all rows, so that the connection is free again before any of them is written.
    pub(super) async fn spool(
        self,
        query: Arc<DocumentQuery>,
        mut source: Box<dyn Source>,
    ) -> Result<Spool> {
        let own =
            |column: usize| Wanted { column, becomes: source.columns()[column].logical.clone() };
        let wanted: Vec<_> = [self.id].into_iter().chain(self.json).map(own).collect();
        let (progress, mut rows_before) = (Progress::default(), 0);
        let chunks = source.read(&wanted, &progress).await?;
        let batches = chunks.and_then(move |chunk| {
            let (query, before) = (query.clone(), rows_before);
            rows_before += chunk.batch.len() as u64;
            off_thread(move || Ok(documents(&query, &chunk, before)))
        });
        Spool::keep(batches.boxed()).await
    }
}

fn only(mut candidates: impl Iterator<Item = usize>) -> Option<usize> {
    candidates.next().filter(|_| candidates.next().is_none())
}

fn documents(query: &DocumentQuery, chunk: &Chunk, rows_before: u64) -> Changes {
    let (columns, mut changes) = (chunk.batch.columns(), Changes::default());
    let mut flaws = vec![None; if chunk.flaws.is_empty() { 0 } else { chunk.batch.len() }];
    chunk.flaws.iter().for_each(|flaw| flaws[flaw.row] = Some(flaw));
    let mut id = String::new();
    for row in 0..chunk.batch.len() {
        id.clear();
        columns[0].get(row).inspect(|value| value.spell(&mut id));
        let json = columns.get(1).map_or(Ok("{}"), |column| json_text(column.get(row)));
        let checked = || {
            if let Some(Some(flaw)) = flaws.get(row) {
                return Err(flaw.reason.clone());
            }
            check_id(&id)?;
            let json = json?.trim_matches([' ', '\t', '\n', '\r', '\u{feff}']);
            Ok((json, Metadata::of_text(json)?.collection()))
        };
        match checked() {
            Ok((json, own)) => {
                let collection = own.as_deref().or(query.collection.as_deref());
                changes.push(Change::Put { id: &id, collection, json });
            }
            Err(why) => changes.push(Change::Broken {
                id: check_id(&id).ok().map(|()| id.as_str()),
                reason: &format!("the source's {}: {why}", chunk.place(row, rows_before)),
                text: json.unwrap_or_default(),
            }),
        }
    }
    changes
}

fn json_text(value: Option<Value<'_>>) -> Result<&str, &'static str> {
    match value {
        Some(Value::Text(text) | Value::Char(text)) => Ok(text),
        Some(Value::Binary(bytes)) => str::from_utf8(bytes).map_err(|_| "it is not UTF-8 text"),
        Some(_) => Err("it is not a JSON object"),
        None => Err("its JSON is NULL"),
    }
}
