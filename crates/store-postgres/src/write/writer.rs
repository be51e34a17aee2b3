//! One load's way into its table.
//!
//! Both routes append COPY data to one block. The table is first touched when that block is full or the rows have
//! ended. By then the source holds its locks and has shown whether the load is large.

use std::any::Any;
use std::mem;
use std::sync::Arc;

use async_trait::async_trait;
use rows::Batch;
use stores::{
    Error, ErrorKind, Load, Loaded, Mode, Progress, Result, Source, TableWriter, Transfer,
    off_thread,
};

use super::clearing::{self, Clearing};
use super::compression;
use super::merge::Merge;
use super::removal::Removal;
use super::sequences;
use super::spread::Spread;
use super::stage::{STAGE, Stage};
use super::target::Target;
use crate::batches::Encoder;
use crate::catalog::Attribute;
use crate::copy::{self, BLOCK_BYTES, Block};
use crate::fault::Fault;
use crate::indexes::Suspended;
use crate::pool::Lease;
use crate::quote::{identifier, list};
use crate::shortcut;
use crate::source::PostgresSource;

/// From this size on, building indexes after the rows beats keeping them up, and a new table is worth more connections.
const LARGE_LOAD_BYTES: usize = 2 * 1024 * 1024;

pub(super) struct Writer<'a> {
    connection: &'a mut Lease,
    target: &'a Target,
    load: &'a Load,
    reader: Option<i32>,
    encoder: Option<Arc<Encoder>>,
    binary: bool,
    /// The rows that have begun in the block or before it.
    rows_written: u64,
    block: Block,
    block_ends_row: bool,
    copying: bool,
    spread: Option<Spread>,
    opened: Option<Opened<'a>>,
    loaded: Loaded,
}

/// What was done to the table before the first row.
#[derive(Default)]
struct Opened<'a> {
    clearing: Option<Clearing>,
    stage: Option<Stage<'a>>,
    removal: Option<Removal<'a>>,
    indexes: Option<Suspended>,
    /// Whether rows come through `try_write`, each part under a savepoint.
    in_parts: bool,
    prefers_lz4: bool,
}

impl<'a> Writer<'a> {
    pub(super) fn new(
        connection: &'a mut Lease,
        target: &'a Target,
        load: &'a Load,
        reader: Option<i32>,
    ) -> Self {
        Self {
            connection,
            target,
            load,
            reader,
            encoder: None,
            binary: false,
            rows_written: 0,
            block: Block::new(),
            block_ends_row: true,
            copying: false,
            spread: None,
            opened: None,
            loaded: Loaded::default(),
        }
    }

    fn columns(&self) -> Vec<&'a Attribute> {
        self.load.columns.iter().map(|(_, to)| &self.target.attributes[*to]).collect()
    }

    async fn open(&mut self, in_parts: bool) -> Result<Opened<'a>> {
        let (target, columns) = (self.target, self.columns());
        let mut opened = Opened { in_parts, ..Opened::default() };
        let mut merge = None;
        match &self.load.mode {
            Mode::Append => {}
            Mode::Remove if in_parts => {
                return Err(ErrorKind::Unhandled.because("a removal sets no rows aside"));
            }
            Mode::Remove => {
                let stage = Stage::create(self.connection, target, &columns, None, false);
                let removal = Some(Removal::plan(self.connection, target).await?);
                return Ok(Opened { stage: Some(stage), removal, ..opened });
            }
            mode @ (Mode::Merge { keys, .. } | Mode::Update { keys } | Mode::Delete { keys }) => {
                merge = Some(Merge::plan(self.connection, target, &columns, keys, mode).await?);
            }
            Mode::Replace { by_delete } => {
                opened.clearing =
                    Some(clearing::choose(self.connection, target, self.reader, *by_delete).await?);
            }
        }
        match opened.clearing {
            Some(Clearing::Swap) if in_parts => {
                return Err(ErrorKind::InvalidInput.because(
                    "Rejects cannot replace a table that others refer to, as that takes one statement. Use MergeKeys",
                ));
            }
            Some(Clearing::Truncate) => {
                let only = if target.relation.kind == 'r' { "ONLY" } else { "" };
                self.connection.wire.defer(format!("TRUNCATE {only} {}", target.sql));
                if self.block.len() >= LARGE_LOAD_BYTES && !in_parts {
                    opened.indexes =
                        Some(Suspended::suspend(self.connection, &target.relation).await?);
                }
            }
            Some(Clearing::Delete) => {
                self.loaded.deleted = clearing::delete_all(self.connection, target).await?
            }
            Some(Clearing::Swap) | None => {}
        }
        let takes_copy = !target.relation.row_security && target.relation.kind != 'v';
        if !takes_copy || merge.is_some() || opened.clearing == Some(Clearing::Swap) {
            opened.stage = Some(Stage::create(self.connection, target, &columns, merge, in_parts));
        }
        if in_parts {
            // A deferred check would fail the commit instead of the row.
            self.connection.execute("SET CONSTRAINTS ALL IMMEDIATE").await?;
        }
        Ok(opened)
    }

    /// The list of columns in a COPY statement.
    fn names(&self) -> String {
        match list(self.columns().iter().map(|column| identifier(&column.name))) {
            none if none.is_empty() => none,
            names => format!("({names})"),
        }
    }

    fn may_spread(&self) -> bool {
        self.target.is_new
            && self.connection.undo.is_none()
            && matches!(self.load.mode, Mode::Append | Mode::Replace { .. })
    }

    async fn start_copy(&mut self, opened: &Opened<'_>) -> Result<(), Fault> {
        let table = if opened.stage.is_some() { STAGE } else { &self.target.sql };
        let names = self.names();
        let freeze = opened.clearing == Some(Clearing::Truncate)
            && self.target.relation.kind == 'r'
            && opened.stage.is_none()
            && !opened.in_parts;
        let format = copy::format(self.binary);
        let sql = format!("COPY {table} {names} FROM STDIN (FORMAT {format}, FREEZE {freeze})");
        copy::start_in(&mut self.connection.wire, &sql).await
    }

    async fn send_if_full(&mut self) -> Result<()> {
        let undecided =
            !self.copying && (self.may_spread() || matches!(self.load.mode, Mode::Replace { .. }));
        match self.block.len() >= if undecided { LARGE_LOAD_BYTES } else { BLOCK_BYTES } {
            true => self.send().await,
            false => Ok(()),
        }
    }

    async fn send(&mut self) -> Result<()> {
        let starts_large = !self.copying && self.block.len() >= BLOCK_BYTES;
        let lz4 = (starts_large && !self.load.indexes_follow)
            .then(|| compression::prefer_lz4(self.connection, self.target))
            .flatten();
        if !self.copying && self.may_spread() && self.block.len() >= LARGE_LOAD_BYTES {
            let names = self.names();
            self.spread =
                Spread::start(self.connection, self.target, &names, self.binary, lz4.as_deref())
                    .await?;
            self.copying = self.spread.is_some();
        }
        if let Some(spread) = &mut self.spread {
            let block = mem::replace(&mut self.block, Block::new());
            return spread.send(block, self.rows_written, self.block_ends_row).await;
        }
        if !self.copying {
            // Before the indexes that it looks for are dropped.
            let prefers_lz4 = lz4.map(|sql| self.connection.wire.defer(sql)).is_some();
            let opened = Opened { prefers_lz4, ..self.open(false).await? };
            self.start_copy(&opened).await?;
            (self.opened, self.copying) = (Some(opened), true);
        }
        copy::send(&mut self.connection.wire, &mut self.block).await.map_err(Fault::in_rows)
    }

    /// Appends a batch to the block. An error names its row if `rows_before` is given.
    async fn encode(&mut self, batch: Batch, rows_before: Option<u64>) -> Result<()> {
        let encoder = match self.encoder.clone() {
            Some(encoder) => encoder,
            None => {
                let types: Vec<_> = self.columns().iter().map(|column| &column.data_type).collect();
                let encoder = Arc::new(Encoder::new(self.connection, &types));
                self.binary = encoder.binary();
                self.encoder.insert(encoder).clone()
            }
        };
        let mut block = mem::replace(&mut self.block, Block::new());
        let encoded = off_thread(move || Ok(encoder.encode(&batch, block.tail()).map(|()| block)));
        self.block = encoded.await?.map_err(|bad| {
            let row = rows_before.map(|rows| format!("row {}, ", rows + bad.row as u64 + 1));
            let column = &self.columns()[bad.column].name;
            ErrorKind::BadData
                .because(bad.reason)
                .at(format!("{}column {column}", row.unwrap_or_default()))
        })?;
        Ok(())
    }

    async fn write_part(&mut self, batch: Batch, opened: &Opened<'_>) -> Result<Loaded> {
        self.encode(batch, None).await?;
        let mut block = mem::replace(&mut self.block, Block::new());
        self.start_copy(opened).await?;
        let wire = &mut self.connection.wire;
        copy::send(wire, &mut block).await.map_err(Fault::in_one_row)?;
        let inserted = copy::end_in(wire, self.binary).await.map_err(Fault::in_one_row)?;
        match &opened.stage {
            Some(stage) => stage.apply_part(self.connection).await,
            None => Ok(Loaded { inserted, ..Loaded::default() }),
        }
    }

    fn count(&mut self, more: &Loaded) {
        self.loaded.inserted += more.inserted;
        self.loaded.updated += more.updated;
        self.loaded.deleted += more.deleted;
        self.loaded.skipped += more.skipped;
        self.loaded.changed.extend(&more.changed);
        self.loaded.missed.clone_from(&more.missed);
    }

    /// Ends the one COPY of a load, and moves its rows on if they were staged.
    async fn end_copy(&mut self) -> Result<Loaded> {
        self.send().await?;
        if let Some(spread) = self.spread.take() {
            let inserted = spread.finish(self.connection, self.target).await?;
            return Ok(Loaded { inserted, ..Loaded::default() });
        }
        let inserted =
            copy::end_in(&mut self.connection.wire, self.binary).await.map_err(Fault::in_rows)?;
        match &self.opened {
            Some(Opened { removal: Some(removal), .. }) => {
                removal.apply(self.connection, inserted).await
            }
            Some(Opened { stage: Some(stage), clearing: Some(Clearing::Swap), .. }) => {
                let (deleted, inserted) =
                    clearing::swap(self.connection, self.target, &stage.insert).await?;
                Ok(Loaded { inserted, deleted, ..Loaded::default() })
            }
            Some(Opened { stage: Some(stage), .. }) => stage.apply_whole(self.connection).await,
            _ => Ok(Loaded { inserted, ..Loaded::default() }),
        }
    }
}

#[async_trait]
impl TableWriter for Writer<'_> {
    async fn take_directly(
        &mut self,
        source: &mut dyn Source,
        progress: &Progress,
    ) -> Result<Option<Transfer>> {
        let Some(source) = (source as &mut dyn Any).downcast_mut::<PostgresSource>() else {
            return Ok(None);
        };
        let attributes = &self.target.attributes;
        let columns: Vec<_> = self
            .load
            .columns
            .iter()
            .map(|(from, to)| (*from, &attributes[*to].data_type))
            .collect();
        let Some(projection) = shortcut::plan(source, self.connection, &columns)? else {
            return Ok(None);
        };
        self.binary = projection.binary;

        // One server process takes rows more slowly than another sends them.
        let in_parallel = self.may_spread();
        // The kernel's socket buffers keep both servers busy while this takes turns between them.
        let mut reading = source.copy(&projection, in_parallel, progress).await?;
        loop {
            let more = tokio::select! {
                biased;
                more = reading.append_to(self.block.tail()) => more?,
                refusal = copy::refusal(&mut self.connection.wire) => {
                    return Err(self.connection.wire.recover(&refusal?).await.in_rows());
                }
            };
            (self.rows_written, self.block_ends_row) = (reading.rows(), reading.is_between_rows());
            if !more {
                return Ok(Some(Transfer {
                    rows: reading.rows(),
                    route: copy::format(self.binary),
                }));
            }
            self.send_if_full().await?;
        }
    }

    async fn write(&mut self, batch: Batch) -> Result<()> {
        let rows_before = self.rows_written;
        self.rows_written += batch.len() as u64;
        self.encode(batch, Some(rows_before)).await?;
        self.send_if_full().await
    }

    async fn try_write(&mut self, batch: Batch) -> Result<Option<Error>> {
        let opened = match self.opened.take() {
            Some(opened) => opened,
            None => self.open(true).await?,
        };
        self.connection.execute("SAVEPOINT part").await?;
        let written = self.write_part(batch, &opened).await;
        self.opened = Some(opened);
        match written {
            Ok(part) => {
                self.count(&part);
                self.connection.execute("RELEASE part").await.map(|_| None)
            }
            Err(refusal) if refusal.kind() == ErrorKind::BadData => self
                .connection
                .execute("ROLLBACK TO part; RELEASE part")
                .await
                .map(|_| Some(refusal)),
            Err(error) => Err(error),
        }
    }

    async fn finish(mut self: Box<Self>) -> Result<Loaded> {
        if !self.opened.as_ref().is_some_and(|opened| opened.in_parts) {
            let whole = self.end_copy().await?;
            self.count(&whole);
        }
        let Opened { clearing, stage, indexes, prefers_lz4, .. } =
            self.opened.take().unwrap_or_default();
        if prefers_lz4 {
            self.connection.wire.defer(compression::RESET.to_owned());
        }
        if matches!(clearing, Some(Clearing::Delete | Clearing::Swap)) {
            clearing::refuse_hidden_rows(self.connection, self.target, self.loaded.inserted)
                .await?;
        }
        if let Some(stage) = stage {
            stage.finish(self.connection).await?;
        }
        if let Some(indexes) = indexes {
            self.loaded.rebuilt_indexes = indexes.len();
            indexes.restore(self.connection).await?;
        }
        if self.load.mode != Mode::Remove {
            let columns = self.columns();
            self.loaded.notes = sequences::advance(self.connection, self.target, &columns).await?;
        }
        Ok(self.loaded)
    }
}
