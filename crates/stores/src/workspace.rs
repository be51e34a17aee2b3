//! Filling many tables that refer to each other, in one transaction.

use async_trait::async_trait;

use crate::lexicon::Lexicon;
use crate::{Error, Result, Structure, Table, TableName, Transaction};

/// A transaction that also reads the catalog, creates whole tables and keeps rows waiting in several stages.
///
/// Its tables come from [`Transaction::table`] or [`Workspace::stage`], and columns are given by index.
#[async_trait]
pub trait Workspace: Transaction {
    /// What in its SQL is a string, a name or a comment.
    fn lexicon(&self) -> Lexicon;

    /// Whether schemas lie inside the store's database, and not beside it.
    fn has_schemas(&self) -> bool;

    /// A schema's name as the catalog spells it, or the default one's. `None` if there is none.
    async fn schema(&mut self, name: Option<&str>) -> Result<Option<String>>;

    /// The names in a schema that a new key or index cannot have.
    async fn taken_names(&mut self, schema: Option<&str>) -> Result<Vec<String>>;

    /// Whether a name is that of something which holds no rows of its own, and which `table` may fail to lock.
    async fn is_view(&mut self, name: &TableName) -> Result<bool>;

    /// Describes a table, with its columns in the same order.
    async fn structure(&mut self, table: &Table) -> Result<Structure>;

    /// From now on, reading and updating the table leave out the rows of tables that inherit from it.
    /// Gives what stands for its own rows after `FROM`.
    fn leave_heirs_out(&mut self, table: &Table) -> Result<String> {
        Ok(self.dialect().table(&table.name))
    }

    /// Creates a schema that is not there. It goes again unless the transaction commits.
    async fn create_schema(&mut self, schema: &str) -> Result<()>;

    /// Why a table could not be created, if that is for a type, function or the like that the database lacks, and if
    /// the engine can try without a trace.
    async fn rehearse(&mut self, _table: &Structure) -> Result<Option<Error>> {
        Ok(None)
    }

    /// Creates tables, which go again unless the transaction commits. No row has been written yet.
    /// Gives the statements that complete them once they have their rows.
    async fn create_tables(&mut self, tables: &[Structure]) -> Result<Completion>;

    /// An empty temporary table with the names and types of these columns, which can be loaded and read.
    /// Its rows will be matched with the table's by the `key`. It lasts as long as the transaction.
    async fn stage(&mut self, table: &Table, columns: &[usize], key: &[usize]) -> Result<Table>;

    /// Lets the planner know a stage that has got its rows.
    async fn study(&mut self, _stage: &Table) -> Result<()> {
        Ok(())
    }

    /// The number of rows in what follows `FROM`.
    async fn count(&mut self, from: &str) -> Result<u64>;

    /// A condition that holds when a value in these columns of `t`, the table, is not the very same in `s`, a stage.
    fn differ(&self, table: &Table, columns: &[usize]) -> Result<String>;

    /// A value in a form that `=` takes with a value of any other type in that form.
    fn comparable(&self, value: &str) -> String {
        value.to_owned()
    }

    /// Inserts all rows of the stages, with their own numbers in counter columns.
    /// Where keys cannot be suspended, they are checked only once all of these rows are there.
    async fn insert_staged(&mut self, moves: &[Move<'_>]) -> Result<()>;

    /// Sets the columns in the rows that meet a condition on `t` and `s`, and gives their number.
    async fn update_staged(&mut self, rows: Move<'_>, condition: &str) -> Result<u64>;

    /// Moves the counters of these columns past their values, and never back. Gives notes for the user.
    async fn advance_counters(&mut self, table: &Table, columns: &[usize]) -> Result<Vec<String>>;

    /// Stops or resumes checking foreign keys, in this session alone. What was written meanwhile is never checked.
    /// Gives false if the engine cannot.
    async fn suspend_keys(&mut self, _suspended: bool) -> Result<bool> {
        Ok(false)
    }

    /// Runs the checks and triggers that wait for the commit, as far as the engine can.
    async fn settle_deferred(&mut self) -> Result<()> {
        Ok(())
    }
}

/// Rows on their way from a stage into its table.
#[derive(Clone, Copy, Debug)]
pub struct Move<'a> {
    /// Where they wait.
    pub stage: &'a Table,
    /// Where they go.
    pub table: &'a Table,
    /// The table's columns that they fill.
    pub columns: &'a [usize],
}

/// The statements that new tables still need.
#[derive(Clone, Debug, Default)]
pub struct Completion {
    /// Their keys and indexes.
    pub keys: Vec<String>,
    /// Their foreign keys, for when all tables have their keys.
    pub foreign_keys: Vec<String>,
}
