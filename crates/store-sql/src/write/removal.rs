//! Deleting, for each staged row, one row of the table that equals it.

use std::cmp::Reverse;
use std::collections::HashSet;

use rows::{Batch, ColumnBuilder, LogicalType, Value};
use sha2::{Digest, Sha256};
use stores::{ColumnStructure, ErrorKind, Filling, Index, Loaded, Result, Structure, off_thread};

use super::clearing::Deletion;
use super::staged::{Staged, is_intercepted, names, refuse_misspelled};
use super::triggers::{Guard, refuse_purge};
use crate::engine::Insertion;
use crate::link::Link;

/// The stage's column that is the same in equal rows.
const IMAGE: (&str, LogicalType) = ("transload_image", LogicalType::Text { max_chars: Some(32) });
const NEEDS_KEY: &str = "only some of several equal rows are to be removed, which needs a primary key in a table with triggers";
const MAX_CHANGED: u64 = 1_000_000;
const ADVICE: &str =
    "Archive and purge those rows first, or choose only rows that nothing depends on";

pub(super) struct Removal {
    staged: Staged,
    /// A unique key that every row has, or else a column that narrows the search for a row, or else none.
    keys: Vec<ColumnStructure>,
    keyed: bool,
    triggers: Guard,
}

impl Removal {
    pub(super) async fn start(
        link: &mut Link,
        target: &Structure,
        into: &Insertion,
        first: Option<&Batch>,
    ) -> Result<Self> {
        if target.is_view {
            return Err(ErrorKind::InvalidInput.because(format!(
                "{} is a view, and only a table's own rows can be removed",
                target.name
            )));
        }
        let triggers = Guard::start(link, &target.name, refuse_purge).await?;
        let columns = |index: &Index| -> Option<Vec<_>> {
            let column = |name: &String| {
                into.columns.iter().find(|column| column.name == *name && !column.nullable).cloned()
            };
            let plain = index.unique && index.special.is_none() && !index.columns.is_empty();
            index
                .columns
                .iter()
                .map(|part| column(&part.name))
                .collect::<Option<_>>()
                .filter(|_| plain)
        };
        let key = target.primary_key.iter().chain(&target.indexes).find_map(columns);
        let keyed = key.is_some();
        let keys = key
            .or_else(|| Some(vec![most_telling(link, &into.columns, first?)?]))
            .unwrap_or_default();
        let extra = if keyed { &[][..] } else { &[IMAGE] };
        let staged = Staged::create(link, target, into, extra, Some(&names(&keys))).await?;
        refuse_misspelled(link, &staged.target, &keys).await?;
        Ok(Self { staged, keys, keyed, triggers })
    }

    pub(super) async fn add(&mut self, link: &mut Link, mut batch: Batch) -> Result<()> {
        if !self.keyed {
            batch = off_thread(move || Ok(with_images(&batch))).await?;
        }
        self.staged.add(link, batch).await
    }

    pub(super) async fn apply(self, link: &mut Link) -> Result<Loaded> {
        let staged = &self.staged;
        let mut equal = staged.same(&staged.into.columns);
        if let Some(key) = self.keys.first()
            && !link
                .has_rows(&format!(
                    "{} WHERE {} IS NULL",
                    staged.stage(),
                    staged.of("s", &key.name)
                ))
                .await?
        {
            equal = format!("{} AND {equal}", staged.equal(&self.keys));
        }
        let loaded = match self.keyed {
            true => self.by_key(link, &equal).await?,
            false => self.by_count(link, &equal).await?,
        };
        self.staged.drop(link).await.map(|()| loaded)
    }

    async fn delete(&self, link: &mut Link, equal: &str) -> Result<u64> {
        let staged = self.is_staged(equal);
        let before = self.triggers.count(link).await?;
        let deleted = Deletion {
            table: &self.staged.target,
            condition: Some(&staged),
            sweeps: false,
            checks_wait: false,
            advice: ADVICE,
        }
        .run(link)
        .await?;
        self.triggers.check(link, before, deleted).await.map(|()| deleted)
    }

    fn is_staged(&self, equal: &str) -> String {
        format!("EXISTS (SELECT 1 FROM {} WHERE {equal})", self.staged.stage())
    }

    async fn by_key(&self, link: &mut Link, equal: &str) -> Result<Loaded> {
        let staged = &self.staged;
        if staged.duplicate(link, &self.keys).await?.is_some() {
            let keys = names(&self.keys).join(", ");
            return Err(ErrorKind::BadData.because(format!(
                "the source gives a key ({keys}) twice, as a join can make it do"
            )));
        }
        let mut loaded = Loaded { deleted: self.delete(link, equal).await?, ..Loaded::default() };
        if loaded.deleted < staged.rows {
            let changed = format!(
                "{}, {} WHERE {}",
                staged.stage(),
                staged.table(),
                staged.equal(&self.keys)
            );
            if link.count(&changed).await? > MAX_CHANGED {
                return Err(ErrorKind::BadData
                    .because(format!("more than {MAX_CHANGED} rows differ from what was read")));
            }
            loaded.changed = link
                .numbers(&format!("SELECT {} FROM {changed} ORDER BY 1", staged.number()))
                .await?
                .concat();
        }
        Ok(loaded)
    }

    /// SQL cannot tell equal rows apart. So all of them go, and those that the stage has no row for come back.
    async fn by_count(&self, link: &mut Link, equal: &str) -> Result<Loaded> {
        let staged = &self.staged;
        let (number, image) = (staged.number(), staged.of("s", IMAGE.0));
        let sql = format!(
            "SELECT {number}, COUNT(*) - s.transload_copies FROM (SELECT s.*, \
             MIN({number}) OVER (PARTITION BY {image}) AS transload_first, \
             COUNT(*) OVER (PARTITION BY {image}) AS transload_copies FROM {}) s, {} \
             WHERE {number} = s.transload_first AND {equal} \
             GROUP BY {number}, s.transload_copies HAVING COUNT(*) > s.transload_copies",
            staged.stage(),
            staged.table()
        );
        let surplus = link.numbers(&sql).await?;
        if !surplus.is_empty() && is_intercepted(&staged.target) {
            return Err(ErrorKind::InvalidInput.because(NEEDS_KEY));
        }
        let (mut deleted, mut into) = (self.delete(link, equal).await?, staged.into.clone());
        into.columns.retain(|column| !matches!(column.filling, Some(Filling::Generated(_))));
        let spared: u64 = surplus.iter().map(|row| row[1]).sum();
        for row in surplus {
            for _ in 0..row[1] {
                deleted -= staged.insert(link, &into, &format!("{number} = {}", row[0])).await?;
            }
        }
        // A trigger that the catalog hides may have changed them on their way back.
        let back = format!("{} WHERE {}", staged.table(), self.is_staged(equal));
        if spared > 0 && link.count(&back).await? < spared {
            return Err(ErrorKind::InvalidInput.because(NEEDS_KEY));
        }
        // An equal row that was added after the count has no row in the stage.
        match deleted > staged.rows {
            true => Err(ErrorKind::QueryFailed
                .because("rows equal to those to be removed were added meanwhile. Run it again")),
            false => Ok(Loaded { deleted, missed: Some(Vec::new()), ..Loaded::default() }),
        }
    }
}

/// The column that every engine can index and that has the most different values in a batch.
fn most_telling(
    link: &Link,
    columns: &[ColumnStructure],
    batch: &Batch,
) -> Option<ColumnStructure> {
    let fit = columns.iter().enumerate().filter(|(_, column)| {
        let short = match &column.logical {
            LogicalType::Text { max_chars } | LogicalType::Char { max_chars } => {
                max_chars.is_some_and(|max| max <= 200)
            }
            LogicalType::Decimal { .. } | LogicalType::Uuid => true,
            other => other.is_integer() || other.has_date(),
        };
        short && link.syntax.misspelled("", column).is_none()
    });
    let values =
        |index| (0..batch.len()).map(|row| batch.text(row, index)).collect::<Option<HashSet<_>>>();
    fit.min_by_key(|(index, _)| Reverse(values(*index).map(|values| values.len())))
        .map(|(_, column)| column.clone())
}

fn with_images(batch: &Batch) -> Batch {
    let mut images = ColumnBuilder::new(&IMAGE.1, batch.len(), 32 * batch.len());
    let (mut text, mut digits) = (String::new(), [0; 32]);
    for row in 0..batch.len() {
        let mut digest = Sha256::new();
        for value in batch.columns().iter().map(|column| column.get(row)) {
            text.clear();
            value.inspect(|value| value.spell(&mut text));
            digest.update(value.map_or(u64::MAX, |_| text.len() as u64).to_le_bytes());
            digest.update(&text);
        }
        hex::encode_to_slice(&digest.finalize()[..16], &mut digits)
            .expect("two digits for each byte");
        images.push(str::from_utf8(&digits).ok().map(Value::Text));
    }
    Batch::new(batch.len(), batch.columns().iter().cloned().chain([images.finish()]))
}
