//! SQLite: a database in one file of the worker's machine.

pub(crate) mod catalog;
mod definition;
mod fault;
mod file;
mod options;
pub(crate) mod read;
pub(crate) mod syntax;
#[cfg(test)]
mod tests;
pub(crate) mod types;
mod walk;
pub(crate) mod write;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use async_trait::async_trait;
use futures_util::stream::BoxStream;
use rows::Batch;
use settings::StoreSettings;
use stores::{Access, Error, ForeignKey, Generation, Result, Rival, Store, Structure, TableName};

use self::file::File;
use self::options::Options;
use crate::blocking::Thread;
use crate::engine::{Connection, Field, Insertion, Purpose, Reply, Server, Syntax, Walking};

/// Opens a `sqlite` store. It touches its file when it is first used.
pub fn open(settings: &StoreSettings) -> Result<Store, settings::Error> {
    Ok(crate::store(&settings.name, Options::from_settings(settings)?))
}

#[async_trait]
impl Server for Options {
    async fn connect(&self) -> Result<Box<dyn Connection>> {
        let cancelled = Arc::new(AtomicBool::new(false));
        let (options, flag) = (self.clone(), cancelled.clone());
        let thread = Thread::start(move || Ok(File::new(options, flag))).await?;
        Ok(Box::new(Sqlite { thread, options: self.clone(), cancelled: Cancel(cancelled) }))
    }

    fn connect_limit(&self) -> Duration {
        Duration::from_secs(5)
    }

    fn max_pool_size(&self) -> usize {
        self.max_pool_size
    }

    fn identity(&self) -> String {
        self.path.canonicalize().as_ref().unwrap_or(&self.path).display().to_string()
    }
}

struct Sqlite {
    thread: Thread<File>,
    options: Options,
    cancelled: Cancel,
}

/// Dropping it ends the running statement and any wait for a lock.
struct Cancel(Arc<AtomicBool>);

impl Drop for Cancel {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

#[async_trait]
impl Connection for Sqlite {
    fn syntax(&self) -> Arc<dyn Syntax> {
        Arc::new(syntax::SqliteSyntax)
    }

    async fn describe(&mut self, query: &str) -> Result<Vec<Field>> {
        let query = query.to_owned();
        self.thread.call(move |file| read::describe(file.db()?, &query)).await
    }

    fn run<'a>(&'a mut self, sql: &'a str) -> BoxStream<'a, Result<Reply>> {
        let sql = sql.to_owned();
        self.thread.stream(move |file, outlet| file.run(&sql, outlet))
    }

    async fn insert(&mut self, into: &Insertion, batch: Batch) -> Result<u64> {
        let into = into.clone();
        self.thread.call(move |file| write::insert(file.hold()?, &into, &batch)).await
    }

    async fn begin(&mut self, purpose: Purpose, lock_timeout: Duration) -> Result<()> {
        self.thread.call(move |file| file.begin(purpose, lock_timeout)).await
    }

    async fn commit(&mut self) -> Result<()> {
        self.thread.call(File::commit).await
    }

    async fn ping(&mut self) -> Result<()> {
        self.thread.call(File::ping).await
    }

    fn absence(&self) -> Option<Error> {
        self.options.absence()
    }

    async fn create_database(&mut self) -> Result<()> {
        self.thread.call(File::create).await
    }

    /// Changed pages stay in memory, since writing one to the file would wait for the reader.
    async fn spare_reader(&mut self) -> Result<()> {
        // `OFF` has no effect inside a transaction.
        crate::execute(self, "PRAGMA cache_spill = 2147483647").await.map(drop)
    }

    async fn in_transaction(&mut self) -> Result<bool> {
        self.thread.call(|file| Ok(file.in_transaction())).await
    }

    /// Opening costs little, and the file may be another one by the next task.
    async fn reset(&mut self) -> bool {
        let _ = self.thread.call(File::close).await;
        false
    }

    async fn abandon(self: Box<Self>) {
        drop(self.cancelled);
        self.thread.close().await;
    }

    async fn tables(&mut self, schema: Option<&str>, name: Option<&str>) -> Result<Vec<TableName>> {
        catalog::check_schema(schema)?;
        let name = name.map(str::to_lowercase);
        let mut tables = self.thread.call(|file| file.if_present(catalog::tables)).await?;
        tables.retain(|table| name.as_ref().is_none_or(|name| *name == table.table.to_lowercase()));
        Ok(tables)
    }

    async fn structure(&mut self, name: &TableName) -> Result<Structure> {
        let name = name.clone();
        self.thread.call(move |file| catalog::structure(file.db()?, &name)).await
    }

    async fn referrers(&mut self, name: &TableName) -> Result<Vec<(TableName, ForeignKey)>> {
        let name = name.clone();
        self.thread.call(move |file| catalog::referrers(file.db()?, &name)).await
    }

    fn walking(&mut self) -> Option<&mut dyn Walking> {
        Some(self)
    }

    /// A file has one writer at a time, who thus holds every key. A rival can only be waited for.
    async fn claim(&mut self, _key: &str, _rival: Rival) -> Result<bool> {
        self.thread.call(|file| file.if_present(|_| Ok(()))).await.map(|()| true)
    }

    async fn lock(&mut self, _table: &Structure, _access: Access) -> Result<()> {
        self.thread.call(|file| file.hold().map(drop)).await
    }

    async fn suspend_keys(&mut self, suspended: bool) -> Result<bool> {
        self.thread.call(move |file| file.suspend_keys(suspended)).await.map(|()| true)
    }

    async fn generation(&mut self, _table: &Structure) -> Result<Generation> {
        Ok(Generation::new())
    }

    /// The one writer took its values after all that has committed.
    async fn oldest_transaction(&mut self) -> Result<Option<Duration>> {
        Ok(Some(Duration::ZERO))
    }
}
