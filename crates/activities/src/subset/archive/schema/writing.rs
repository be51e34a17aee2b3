//! Tables are written under draft names. The commit of the index publishes them, and they then take the place of the
//! earlier archive's. Where each definition commits by itself, a kill can leave that half done: a reader then finds
//! a table under either name, and the next writer finishes it.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt, stream};
use rows::{Batch, ColumnBuilder, LogicalType, Value};
use stores::{
    Access, ChunkStream, Column, Database, Dialect, ErrorKind, Load, Mode, NewColumn, Progress,
    RECORDS, Result, Rival, Source, Structure, Table, TableName, Transaction, Wanted, off_thread,
    transfer,
};
use uuid::Uuid;

use super::{
    Contents, INDEX, LOCK_TIMEOUT, MARK_PREFIX, Replaced, Stored, beside, check_index, convert,
    index_columns, measure, read_index,
};
use crate::Task;
use crate::checksum::Sum;
use crate::design::Namespace;
use crate::subset::archive::Writing;
use crate::subset::archive::index::{self, Entry};

const PIECE_BYTES: usize = 256 * 1024;

/// A transaction that has the schema to itself among extracts.
struct Turn {
    database: Arc<dyn Database>,
    transaction: Box<dyn Transaction>,
    index: Table,
}

impl Turn {
    async fn take(database: Arc<dyn Database>, name: &TableName) -> Result<Self> {
        let mut transaction = database.connect().await?.begin(LOCK_TIMEOUT).await?;
        if transaction.dialect().rename_table(name, INDEX).is_none() {
            return Err(ErrorKind::InvalidInput.because(
                "only PostgreSQL, MySQL, MariaDB and SQLite can hold one. Give a FileToken",
            ));
        }
        transaction.prepare_to_create().await?;
        transaction.claim(&name.to_string().to_lowercase(), Rival::Await).await?;
        let index = match transaction.table(name, Access::InTurn).await? {
            Some(index) => index,
            None => create_table(&mut *transaction, name, index_columns().into()).await?,
        };
        check_index(&index.columns)?;
        Ok(Self { database, transaction, index })
    }

    /// Where a definition commits, it would take all of a long transaction's locks again.
    async fn renewed(self) -> Result<Self> {
        if self.transaction.dialect().has_transactional_ddl() {
            return Ok(self);
        }
        self.transaction.commit().await?;
        Self::take(self.database, &self.index.name).await
    }

    async fn contents(&mut self) -> Result<Option<Contents>> {
        read_index(self.transaction.read(&self.index, &[0, 1]).await?).await
    }

    async fn find(&mut self, table: &str) -> Result<Option<Table>> {
        self.transaction.table(&beside(&self.index.name, table), Access::Append).await
    }

    async fn marked(&mut self, table: &str, mark: &str) -> Result<Option<TableName>> {
        Ok(self.find(table).await?.filter(|table| mark_of(table) == Some(mark)).map(|own| own.name))
    }

    async fn drop_table(&mut self, name: &TableName) -> Result<()> {
        let sql = format!("DROP TABLE {}", self.transaction.dialect().table(name));
        self.transaction.execute(&sql).await.map(drop).map_err(|error| error.at(sql))
    }

    /// Drops what an archive replaced, and gives its tables their names. Each step can be repeated.
    async fn settle(mut self, contents: &mut Contents) -> Result<Self> {
        if let Some(Replaced { mark, tables }) = &contents.replaced.take() {
            for table in tables {
                if let Some(name) = self.marked(table, mark).await? {
                    self.drop_table(&name).await?;
                }
                self = self.renewed().await?;
            }
            // From now on, a table with that name and mark is somebody's copy.
            if self.contents().await?.is_some_and(|now| now.mark == contents.mark) {
                self.write_index(contents).await?;
                self = self.renewed().await?;
            }
        }
        for Entry { stored, .. } in &contents.tables {
            if let Some(draft) = self.marked(&stored.draft, &contents.mark).await?
                && let Some(sql) = self.transaction.dialect().rename_table(&draft, &stored.table)
            {
                self.transaction.execute(&sql).await.map_err(|error| error.at(sql))?;
                self = self.renewed().await?;
            }
        }
        Ok(self)
    }

    /// Finishes what killed writers left, and gives the archive that is there.
    async fn recover(mut self) -> Result<(Self, Option<Contents>)> {
        loop {
            let mut before = self.contents().await?;
            if let Some(contents) = &mut before {
                self = self.settle(contents).await?;
            }
            // Another extract may have had a turn in between.
            let now = self.contents().await?;
            if now.as_ref().map(|now| &now.mark) == before.as_ref().map(|before| &before.mark) {
                self.drop_drafts().await?;
                return Ok((self, now));
            }
        }
    }

    /// They are numbered without a gap, and stay so since the last goes first.
    async fn drop_drafts(&mut self) -> Result<()> {
        let mut drafts = Vec::new();
        while let Some(draft) = self.find(&draft_name(drafts.len())).await? {
            if mark_of(&draft).is_none() {
                return Err(in_the_way(&draft.name));
            }
            drafts.push(draft.name);
        }
        for draft in drafts.iter().rev() {
            self.drop_table(draft).await?;
        }
        Ok(())
    }

    async fn refuse_strangers(
        &mut self,
        names: &[String],
        earlier: Option<&Replaced>,
    ) -> Result<()> {
        for name in names {
            let Some(found) = self.find(name).await? else { continue };
            let is_earlier = earlier.is_some_and(|Replaced { mark, tables }| {
                mark_of(&found) == Some(mark) && tables.contains(&found.name.table)
            });
            if !is_earlier {
                return Err(in_the_way(&found.name));
            }
        }
        Ok(())
    }

    async fn write_index(&mut self, contents: &Contents) -> Result<()> {
        let mut source = Pieces { json: index::write(contents)?, columns: index_columns() };
        let (table, mode) = (self.index.clone(), Mode::Replace { by_delete: true });
        let load = Load::new(table, vec![(0, 0), (1, 1)], mode);
        let mut writer = self.transaction.writer(&load, &mut source).await?;
        transfer(&mut source, &mut *writer, &load, None, &Progress::default()).await?;
        writer.finish().await.map(drop)
    }
}

fn draft_name(earlier_drafts: usize) -> String {
    format!("{INDEX}_{}", earlier_drafts + 1)
}

fn mark_of(table: &Table) -> Option<&str> {
    table
        .columns
        .iter()
        .rev()
        .map(|column| &*column.name)
        .find(|name| name.starts_with(MARK_PREFIX))
}

fn in_the_way(table: &TableName) -> stores::Error {
    ErrorKind::InvalidInput
        .because(format!("the table {table} is in the way, and is not of an earlier archive"))
        .and("Give the archive a schema of its own")
}

async fn create_table(
    transaction: &mut dyn Transaction,
    name: &TableName,
    columns: Vec<Column>,
) -> Result<Table> {
    let new = |Column { name, logical, .. }| NewColumn { name, logical, declared: None };
    transaction.create_table(name, &Vec::from_iter(columns.into_iter().map(new)), &[]).await?;
    transaction.table(name, Access::InTurn).await?.ok_or_else(|| name.missing())
}

/// A type that keeps every value. Engines differ in their ranges of numbers and times, and rewrite JSON.
fn stored_type(logical: &LogicalType, is_own_engine: bool) -> LogicalType {
    use LogicalType as T;
    let is_plain = logical.is_number()
        || logical.has_date()
        || matches!(logical, T::Time { .. } | T::Uuid | T::Boolean);
    match logical.is_integer() || *logical == T::Binary || (is_plain && is_own_engine) {
        true => logical.clone(),
        false => T::TEXT,
    }
}

/// A table keeps its name, after its schema's where two have the same.
fn table_names(tables: &[Structure], dialect: &dyn Dialect) -> Vec<String> {
    let mut space = Namespace::new(dialect.max_name_bytes(), true);
    let drafts = (0..tables.len() + 1).map(draft_name);
    for own in drafts.chain([INDEX, RECORDS].map(str::to_owned)) {
        space.reserve(&own);
    }
    let name = |Structure { name, .. }: &Structure| {
        let namesakes = tables.iter().filter(|other| other.name.table == name.table).count();
        match name.schema.as_ref().filter(|_| namesakes > 1) {
            Some(schema) => space.take(&format!("{schema}_{}", name.table)),
            None => space.take(&name.table),
        }
    };
    tables.iter().map(name).collect()
}

struct Writer {
    /// Gone once it has been committed or given up.
    turn: Option<Turn>,
    mark: String,
    names: Vec<String>,
    earlier: Option<Replaced>,
    added: BTreeMap<usize, (u64, Stored)>,
    progress: Arc<Progress>,
}

pub(in crate::subset::archive) async fn create(
    task: &Task,
    store: &str,
    schema: Option<&str>,
    tables: &[Structure],
) -> Result<Box<dyn Writing>> {
    let index = TableName { schema: schema.map(str::to_owned), table: INDEX.to_owned() };
    let (mut turn, earlier) =
        Turn::take(task.stores.database(store)?, &index).await?.recover().await?;
    let earlier = earlier.map(|Contents { mark, tables, .. }| Replaced {
        mark,
        tables: tables.into_iter().map(|entry| entry.stored.table).collect(),
    });
    let names = table_names(tables, &*turn.transaction.dialect());
    turn.refuse_strangers(&names, earlier.as_ref()).await?;
    Ok(Box::new(Writer {
        turn: Some(turn),
        mark: format!("{MARK_PREFIX}{}", hex::encode(&Uuid::new_v4().as_bytes()[8..])),
        names,
        earlier,
        added: BTreeMap::new(),
        progress: task.progress.clone(),
    }))
}

fn given_up() -> stores::Error {
    ErrorKind::Unhandled.because("the archive was given up after an earlier error")
}

#[async_trait]
impl Writing for Writer {
    async fn add(&mut self, index: usize, table: &Structure, rows: &mut dyn Source) -> Result<u64> {
        let turn = self.turn.as_mut().ok_or_else(given_up)?;
        let (transaction, draft) = (&mut *turn.transaction, draft_name(self.added.len()));
        let dialect = transaction.dialect();
        let mut space = Namespace::new(dialect.max_name_bytes(), dialect.ignores_case());
        let own = table.table().columns;
        let stored = own.iter().map(|Column { name, logical, .. }| {
            Column::new(space.take(name), stored_type(logical, table.engine == dialect.engine()))
        });
        let columns = stored.chain([Column::new(&self.mark, LogicalType::Int16)]).collect();
        let created = create_table(transaction, &beside(&turn.index.name, &draft), columns).await?;

        let places: Vec<_> = (0..own.len()).collect();
        let shape = Arc::new((measure(table), created.columns[..own.len()].to_vec()));
        let columns = places.iter().map(|place| (*place, *place)).collect();
        let load = Load::new(created, columns, Mode::Append);
        let mut writer = transaction.writer(&load, rows).await?;
        let mut chunks = rows.read(&Wanted::all(&own), &self.progress).await?;
        let mut sum = Sum::default();
        while let Some(chunk) = chunks.try_next().await? {
            let shape = shape.clone();
            let (batch, total) =
                off_thread(move || convert(&chunk, &shape.0, &shape.1, sum)).await?;
            writer.write(batch).await?;
            sum = total;
        }
        writer.finish().await?;

        if shape.0.tally(transaction.read(&load.table, &places).await?).await?.sum != sum {
            return Err(ErrorKind::BadData
                .because("the archive's database has changed a value. Keep this subset in files"));
        }
        let stored = Stored { draft, table: self.names[index].clone(), checksum: sum.hash };
        self.added.insert(index, (sum.rows, stored));
        Ok(sum.rows)
    }

    async fn finish(&mut self, task: &Task, tables: &[Structure]) -> Result<Vec<String>> {
        let mut turn = self.turn.take().ok_or_else(given_up)?;
        let entry = |(table, (rows, stored)): (&Structure, &(u64, Stored))| Entry {
            structure: table.clone(),
            rows: *rows,
            stored: stored.clone(),
        };
        let tables = tables.iter().zip(self.added.values()).map(entry).collect();
        let mut contents =
            Contents { mark: self.mark.clone(), tables, replaced: self.earlier.take() };
        if turn.transaction.dialect().has_transactional_ddl() {
            let mut turn = turn.settle(&mut contents).await?;
            turn.write_index(&contents).await?;
            task.supervisor.check().await?;
            return turn.transaction.commit().await.map(|()| Vec::new());
        }
        turn.write_index(&contents).await?;
        task.supervisor.check().await?;
        turn.transaction.commit().await?;
        let settling = async {
            let turn = Turn::take(turn.database, &turn.index.name).await?;
            turn.settle(&mut contents).await?.transaction.commit().await
        };
        let note =
            |error| format!("The archive is whole, but its tables are not all renamed: {error}.");
        Ok(settling.await.err().map(note).into_iter().collect())
    }

    async fn discard(&mut self) {
        self.turn = None;
    }
}

/// The index as rows.
struct Pieces {
    json: String,
    columns: [Column; 2],
}

#[async_trait]
impl Source for Pieces {
    fn columns(&self) -> &[Column] {
        &self.columns
    }

    async fn read<'a>(&'a mut self, _: &[Wanted], _: &'a Progress) -> Result<ChunkStream<'a>> {
        let (mut rest, mut chunks) = (self.json.as_str(), Vec::new());
        while !rest.is_empty() {
            let piece;
            (piece, rest) = rest.split_at(rest.floor_char_boundary(PIECE_BYTES));
            let values = [Value::Integer(chunks.len() as i64), Value::Text(piece)];
            let columns = self.columns.iter().zip(values).map(|(column, value)| {
                let mut builder = ColumnBuilder::new(&column.logical, 1, 0);
                builder.push(Some(value));
                builder.finish()
            });
            chunks.push(Ok(Batch::new(1, columns).into()));
        }
        Ok(stream::iter(chunks).boxed())
    }
}
