//! Replacing values on their way into an archive, so that joins and unique keys still hold.

mod cipher;
mod input;
mod method;
mod numbers;
mod plan;
mod proofs;
mod schema;
#[cfg(test)]
mod tests;
mod texts;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt};
use rows::{Batch, TextReader};
use stores::{
    Chunk, ChunkStream, Column, ErrorKind, Filling, ForeignKey, Progress, Result, Snapshot, Source,
    Structure, TableName, Wanted, off_thread,
};

pub(crate) use self::cipher::Cipher;
pub(crate) use self::input::Rules;
use self::plan::{Change, Decision};
use self::proofs::Side;
use self::schema::{Link, Place, Schema, mentions};

/// What becomes of the columns of some tables.
pub(crate) struct Masks {
    cipher: Option<Cipher>,
    tables: Vec<Structure>,
    decisions: BTreeMap<Place, Decision>,
    joins: Vec<Join>,
}

/// A foreign key that has masked text.
struct Join {
    key: ForeignKey,
    /// The child and the parent.
    sides: [Mutex<Side>; 2],
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Masks {
    /// Refuses rules that cannot be kept. `named` has the table of each rule, by its place in `tables`, which must
    /// also have every table that keys tie to a masked column, be it in the subset or not.
    pub(crate) fn plan(
        rules: &Rules,
        cipher: Option<Cipher>,
        tables: Vec<Structure>,
        heirs: &[(TableName, TableName)],
        named: &[usize],
    ) -> Result<Arc<Self>> {
        let schema = Schema::new(&tables, heirs);
        let decisions = plan::decide(&schema, &rules.columns, named)?;
        let is_masked_text = |place: &Place| {
            matches!(decisions.get(place), Some(Decision { change: Change::Keyed(_), .. }))
                && schema.column(*place).logical.is_text()
        };
        let join = |Link { key, pairs }: &Link| {
            let masked: Vec<_> = pairs
                .iter()
                .filter(|(own, theirs)| is_masked_text(own) && is_masked_text(theirs))
                .collect();
            let first = masked.first()?;
            let side = |of: fn(&(Place, Place)) -> Place| {
                let all = pairs.iter().map(|pair| of(pair).1).collect();
                Mutex::new(Side::new(
                    of(first).0,
                    all,
                    masked.iter().map(|pair| of(pair).1).collect(),
                ))
            };
            Some(Join { key: (*key).clone(), sides: [side(|pair| pair.0), side(|pair| pair.1)] })
        };
        let joins = schema.links.iter().filter_map(join).collect();
        Ok(Arc::new(Self { cipher, tables, decisions, joins }))
    }

    /// Leaves every column as it is.
    pub(crate) fn none(tables: Vec<Structure>) -> Arc<Self> {
        Arc::new(Self { cipher: None, tables, decisions: BTreeMap::new(), joins: Vec::new() })
    }

    fn of(&self, table: usize) -> impl Iterator<Item = (usize, &Change)> {
        let decisions = self.decisions.range((table, 0)..(table + 1, 0));
        decisions.map(|((_, column), decision)| (*column, &decision.change))
    }

    /// A table as the archive describes it. A counter would tell the highest original.
    pub(crate) fn structure(&self, table: usize) -> Structure {
        let mut structure = self.tables[table].clone();
        for (column, change) in self.of(table) {
            let column = &mut structure.columns[column];
            column.nullable |= matches!(change, Change::Null);
            if let Some(Filling::Counter { next, .. }) = &mut column.filling {
                *next = None;
            }
        }
        structure
    }

    /// The names of a table's columns that are masked.
    pub(crate) fn columns(&self, table: usize) -> impl Iterator<Item = &str> {
        self.of(table).map(move |(column, _)| self.tables[table].columns[column].name.as_str())
    }

    /// What a user should know about a table.
    pub(crate) fn notes(&self, table: usize) -> impl Iterator<Item = String> {
        let Structure { name, checks, .. } = &self.tables[table];
        checks.iter().filter_map(move |check| {
            let column = self.columns(table).find(|column| mentions(&check.sql, column))?;
            Some(format!("The check {} of {name} reads the masked column {column}, and may refuse its values.", check.name))
        })
    }

    /// Masks a source that has all columns of the table.
    pub(crate) fn apply(
        self: &Arc<Self>,
        table: usize,
        source: Box<dyn Source>,
    ) -> Box<dyn Source> {
        match self.of(table).next() {
            Some(_) => Box::new(Masked { masks: self.clone(), table, source }),
            None => source,
        }
    }

    /// Called once every table has been read, and before the archive is finished. `orphans` tells how many rows of
    /// a table have no parent by a key in the source.
    pub(crate) fn prove_joins(&self, orphans: impl Fn(usize, &ForeignKey) -> u64) -> Result<()> {
        for Join { key, sides } in &self.joins {
            let [child, parent] = sides.each_ref().map(locked);
            let lost = child.unmatched(&parent).saturating_sub(orphans(child.table, key));
            if lost > 0 {
                return Err(ErrorKind::BadData
                    .because(format!(
                        "once masked, {lost} of the rows of {} would lose their parent by {}: \
                         they spell its key in another way than by letter case, such as with other accents",
                        self.tables[child.table].name, key.name
                    ))
                    .and("Mend them in the source, or give their column the rule Null"));
            }
        }
        Ok(())
    }

    fn chunk(&self, table: usize, chunk: &Chunk) -> Result<Batch> {
        let columns = &self.tables[table].columns;
        let (batch, flaws) =
            chunk.cast(&Vec::from_iter(columns.iter().map(|column| column.logical.clone())))?;
        if let Some(flaw) = flaws.first() {
            return Err(
                ErrorKind::BadData.because(flaw.explain(&self.tables[table].table().columns))
            );
        }
        let sides = self.joins.iter().flat_map(|join| &join.sides).map(locked);
        sides.filter(|side| side.table == table).for_each(|mut side| side.see(&batch));
        let mut masked = batch.columns().to_vec();
        for (column, change) in self.of(table) {
            masked[column] = self.column(&masked[column], change).map_err(|why| {
                ErrorKind::BadData
                    .because(why)
                    .at(format_args!("masking column {}", columns[column].name))
            })?;
        }
        Ok(Batch::new(batch.len(), masked))
    }

    fn column(&self, values: &rows::Column, change: &Change) -> Result<rows::Column, String> {
        let mut column = TextReader::new(values.logical(), values.len(), 0);
        let (mut original, mut masked) = (String::new(), String::new());
        for row in 0..values.len() {
            let text = match (values.get(row), change) {
                (None, _) | (_, Change::Null) => {
                    column.push_null();
                    continue;
                }
                (_, Change::Constant(text)) => text,
                (Some(value), Change::Keyed(keyed)) => {
                    original.clear();
                    masked.clear();
                    value.spell(&mut original);
                    keyed.method.mask(
                        self.cipher.as_ref().ok_or("there is no Key")?,
                        &original,
                        &mut masked,
                    )?;
                    let originals = keyed.originals.as_ref().filter(|_| values.logical().is_text());
                    if originals
                        .is_some_and(|originals| !locked(originals).admit(&original, &masked))
                    {
                        return Err("two values of a key got the same mask, since its shortest column leaves this rule too few. \
                                    Take another Key, or Hash, which keeps all ASCII values apart"
                            .to_owned());
                    }
                    &masked
                }
            };
            column.push(text).map_err(|unfit| column.explain(unfit))?;
        }
        Ok(column.finish())
    }
}

/// It hides its source's type, so that no writer takes the originals directly.
struct Masked {
    masks: Arc<Masks>,
    table: usize,
    source: Box<dyn Source>,
}

#[async_trait]
impl Source for Masked {
    fn columns(&self) -> &[Column] {
        self.source.columns()
    }

    async fn read<'a>(
        &'a mut self,
        wanted: &[Wanted],
        progress: &'a Progress,
    ) -> Result<ChunkStream<'a>> {
        let (masks, table, wanted) = (&self.masks, self.table, Arc::<[Wanted]>::from(wanted));
        let all = Wanted::all(&masks.tables[table].table().columns);
        let chunks = self.source.read(&all, progress).await?.and_then(move |chunk| {
            let (masks, wanted) = (masks.clone(), wanted.clone());
            off_thread(move || {
                let batch = masks.chunk(table, &chunk)?;
                let picked = wanted.iter().map(|wanted| batch.columns()[wanted.column].clone());
                Ok(Batch::new(batch.len(), picked).into())
            })
        });
        Ok(chunks.boxed())
    }

    fn into_snapshot(self: Box<Self>) -> Option<Box<dyn Snapshot>> {
        self.source.into_snapshot()
    }
}
