//! `DryRun`: the rows as the tables would get them.

use async_trait::async_trait;
use serde_json::{Map, Value, json};
use stores::Result;

use super::document::Made;
use super::gather::Group;
use super::ledger::Hasher;
use super::output::Output;
use super::pipeline::{Pipeline, Sink, Stop};
use super::sources::DocumentSource;
use super::targets::Targets;
use super::threads::Work;
use crate::Task;

const MAX_DOCUMENTS: usize = 100;
const MAX_BYTES: usize = 1 << 20;
/// The rows that are shown of one document in one table.
const MAX_ROWS: usize = 100;
const MAX_VALUE_CHARS: usize = 1000;

struct Preview<'a> {
    targets: &'a Targets,
    output: &'a mut Output,
    shown: Vec<Value>,
    /// The bytes that may still be shown.
    room: usize,
    rejected: u64,
    max_rejects: u64,
}

pub(super) async fn show(
    task: &Task,
    (work, source): (&Work, &DocumentSource),
    max_rejects: Option<u64>,
    output: &mut Output,
) -> Result<(), Stop> {
    let mut feed = source.feed(work.plan.start(None), work.plan.has_insert_only_table()).await?;
    let (lookups, hasher) = (&*feed.lookups(), Hasher::new(&work.plan.name, feed.ignores_case()));
    let mut preview = Preview {
        targets: &work.targets,
        output,
        shown: Vec::new(),
        room: MAX_BYTES.min(task.output_limit() / 2),
        rejected: 0,
        max_rejects: max_rejects.unwrap_or_default(),
    };
    let pipeline = Pipeline { work, lookups, hasher, run: None, is_review: false };
    pipeline.carry_feed(&mut *feed, &task.progress, &mut preview).await?;
    let Preview { shown, rejected, .. } = preview;
    feed.notes().into_iter().for_each(|note| output.note(note));
    let all = output.documents + rejected;
    output
        .note(format!("Nothing was written. The preview has {} of {all} documents.", shown.len()));
    (output.preview, output.rejected) = (Some(shown), max_rejects.map(|_| rejected));
    Ok(())
}

#[async_trait]
impl Sink for Preview<'_> {
    async fn take(&mut self, all: Vec<Made>, _: Option<String>) -> Result<(), Stop> {
        for made in &all {
            for (place, document) in made.documents.iter().enumerate() {
                if let Some(refusal) = &document.refusal {
                    self.rejected += 1;
                    if self.rejected > self.max_rejects {
                        let more = "That is more bad documents than Rejects.Max allows";
                        return Err(refusal.error(&document.id).and(more).into());
                    }
                    self.show(refusal.json(&document.id));
                    continue;
                }
                self.output.documents += 1;
                self.output.rows += document.rows.iter().sum::<u64>();
                let has_news =
                    document.rows.iter().any(|rows| *rows > 0) || !document.output.is_empty();
                if has_news && self.room > 0 && self.shown.len() < MAX_DOCUMENTS {
                    let mut shown = json!({"id": document.id, "rows": self.rows(made, place)});
                    if !document.output.is_empty() {
                        shown["output"] = json!(document.output);
                    }
                    self.show(shown);
                }
            }
        }
        Ok(())
    }
}

impl Preview<'_> {
    fn show(&mut self, document: Value) {
        self.room = self.room.saturating_sub(document.to_string().len());
        if self.room > 0 {
            self.shown.push(document);
        }
    }

    fn rows(&self, made: &Made, document: usize) -> Map<String, Value> {
        let mut tables = Map::new();
        for &table in &self.targets.order {
            let groups = made.groups.iter().filter(|group| group.table == table);
            let rows = groups.flat_map(|group| {
                let own = move |row: &usize| group.origins[*row].document == document;
                (0..group.origins.len()).filter(own).map(move |row| self.row(group, row))
            });
            let rows: Vec<_> = rows.take(MAX_ROWS).collect();
            if !rows.is_empty() {
                tables.insert(self.targets.tables[table].table.name.table.clone(), rows.into());
            }
        }
        tables
    }

    fn row(&self, group: &Group, row: usize) -> Value {
        let columns = &self.targets.tables[group.table].table.columns;
        let cell = |(column, values): (&usize, &rows::Column)| {
            (columns[*column].name.clone(), values.get(row).map_or(Value::Null, shown))
        };
        Value::Object(group.columns.iter().zip(group.batch.columns()).map(cell).collect())
    }
}

fn shown(value: rows::Value) -> Value {
    use rows::Value as V;
    let text = match value {
        V::Boolean(truth) => return truth.into(),
        V::Binary(bytes) => V::Binary(&bytes[..bytes.len().min(MAX_VALUE_CHARS)]).to_string(),
        _ => value.to_string(),
    };
    let is_number = matches!(
        value,
        V::Integer(_) | V::Float32(_) | V::Float64(_) | V::Decimal(..) | V::Numeric(_)
    );
    if is_number && let Ok(number) = text.parse() {
        return Value::Number(number);
    }
    match text.char_indices().nth(MAX_VALUE_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}
