//! What an engine gives, so that the shared code can make a store of it.
//!
//! Errors have the kinds of the PostgreSQL store: `ConnectionFailed` for a login or a lost connection, `BadData` for a
//! row that a table refuses, and `QueryFailed` for any other statement. They hold no secret and no value of a row.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::stream::BoxStream;
use rows::{Batch, LogicalType};
pub use stores::lexicon::Lexicon;
use stores::{
    Access, Chunk, ColumnStructure, Dialect, Error, ForeignKey, Generation, Param, Result, Rival,
    Structure, TableName,
};

pub use crate::walk::{Identity, Walking};

/// The settings of one store.
#[async_trait]
pub trait Server: Send + Sync + 'static {
    /// Logs in, within `connect_limit`. The session works in UTC and refuses values that it would have to change.
    async fn connect(&self) -> Result<Box<dyn Connection>>;

    /// How long a login may take.
    fn connect_limit(&self) -> Duration;

    /// The most connections to hold.
    fn max_pool_size(&self) -> usize;

    /// Text without secrets that differs between servers, databases and users.
    fn identity(&self) -> String;
}

/// One session on a server. Blocking drivers run on a thread of their own.
///
/// Outside a transaction each statement commits. Any of its futures can be dropped. The connection is then abandoned, and not used again.
#[async_trait]
pub trait Connection: Send {
    /// The SQL of this server and version.
    fn syntax(&self) -> Arc<dyn Syntax>;

    /// The columns of a query, without reading its rows or running its effects.
    async fn describe(&mut self, query: &str) -> Result<Vec<Field>>;

    /// Runs one of the pieces that [`Syntax::split`] gives. It ends without an error only if all of it ran.
    /// An error that knows its line in the piece starts with `line N: `.
    fn run<'a>(&'a mut self, sql: &'a str) -> BoxStream<'a, Result<Reply>>;

    /// Inserts rows by the engine's bulk path, within the open transaction, and gives their count.
    ///
    /// The batch has the logical types of the columns. Constraints are checked, triggers fire, NULL stays NULL, counter
    /// columns take the given numbers, and a value that the engine would change is an error.
    async fn insert(&mut self, into: &Insertion, batch: Batch) -> Result<u64>;

    /// Starts a transaction, in which a wait for a lock fails after `lock_timeout` unless that is zero.
    async fn begin(&mut self, purpose: Purpose, lock_timeout: Duration) -> Result<()>;

    /// Commits durably. It is an error if the server has rolled the transaction back.
    async fn commit(&mut self) -> Result<()>;

    /// Succeeds if the database answers. No transaction is open.
    async fn ping(&mut self) -> Result<()> {
        self.begin(Purpose::Read, Duration::ZERO).await?;
        self.commit().await
    }

    /// For a database that does not exist yet, the error that says so.
    fn absence(&self) -> Option<Error> {
        None
    }

    /// Called in a transaction that is about to create tables, for a database that comes to be only then.
    async fn create_database(&mut self) -> Result<()> {
        Ok(())
    }

    /// Called in a transaction that is about to write while another session of this process still reads.
    async fn spare_reader(&mut self) -> Result<()> {
        Ok(())
    }

    /// Whether a transaction is open. It is not once a statement has committed it.
    async fn in_transaction(&mut self) -> Result<bool>;

    /// Rids the session of settings, temporary tables and claims. False means that it cannot be used again.
    async fn reset(&mut self) -> bool;

    /// Cancels any running statement, rolls back and closes.
    async fn abandon(self: Box<Self>);

    /// The tables and views of a schema, or of the default one, as the catalog spells them.
    /// With a name, those whose name equals it, ignoring case.
    async fn tables(&mut self, schema: Option<&str>, name: Option<&str>) -> Result<Vec<TableName>>;

    /// A schema's name as the catalog spells it, or the default one's. `None` if it is not known to exist.
    async fn schema(&mut self, name: Option<&str>) -> Result<Option<String>> {
        Ok(self.tables(name, None).await?.pop().and_then(|table| table.schema))
    }

    /// Describes one of the `tables`.
    async fn structure(&mut self, name: &TableName) -> Result<Structure>;

    /// Fails if reading the table would give this role only some of its rows, or masked values.
    async fn check_readable(&mut self, _table: &Structure) -> Result<()> {
        Ok(())
    }

    /// Fails if the open transaction could not give a query's rows as its purpose says.
    async fn check_query(&mut self, _query: &str) -> Result<()> {
        Ok(())
    }

    /// Whether a name that `tables` has given is that of a view.
    async fn is_view(&mut self, name: &TableName) -> Result<bool> {
        Ok(self.structure(name).await?.is_view)
    }

    /// Why a policy may keep some of a table's rows from this role's queries or deletes, as a clause that calls
    /// the table "it". `None` if the role reaches them all.
    async fn row_filter(&mut self, _name: &TableName) -> Result<Option<String>> {
        Ok(None)
    }

    /// The same for its queries or updates.
    async fn update_filter(&mut self, name: &TableName) -> Result<Option<String>> {
        self.row_filter(name).await
    }

    /// The foreign keys that refer to a table, each with the table that has it.
    async fn referrers(&mut self, name: &TableName) -> Result<Vec<(TableName, ForeignKey)>>;

    /// What it needs to give subsets, if it can.
    fn walking(&mut self) -> Option<&mut dyn Walking> {
        None
    }

    /// Holds a key as [`stores::Transaction::claim`] does, until the connection is reset or closed at the latest.
    /// Where definitions commit, it outlasts their commits. A session can take a key that it holds again.
    async fn claim(&mut self, key: &str, rival: Rival) -> Result<bool>;

    /// Locks a table for a load. Fails if changes to it could not be rolled back.
    async fn lock(&mut self, table: &Structure, access: Access) -> Result<()>;

    /// What changes when the table is truncated or created anew. It is empty if the engine shows no such thing.
    async fn generation(&mut self, table: &Structure) -> Result<Generation>;

    /// At least how long the oldest open transaction of another session has run, among those that have written.
    /// It is zero if there is none, and `None` if the role cannot see them.
    async fn oldest_transaction(&mut self) -> Result<Option<Duration>>;

    /// Does what [`stores::Workspace::suspend_keys`] says, until the connection is reset at the latest.
    async fn suspend_keys(&mut self, _suspended: bool) -> Result<bool> {
        Ok(false)
    }

    /// Moves the table's counter past the loaded numbers, where inserting them has not. Gives notes for the user.
    async fn advance_counter(&mut self, _table: &Structure) -> Result<Vec<String>> {
        Ok(Vec::new())
    }
}

/// What a transaction is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Queries, each of which sees the rows committed before it, and each of those once.
    Read,
    /// Many queries that see one moment and change nothing. Fails if the database cannot give that.
    Snapshot,
    /// A load or a script. Each statement sees what has committed before it.
    Write,
}

/// A column of a result.
#[derive(Clone, Debug)]
pub struct Field {
    /// Its name.
    pub name: String,
    /// What its values are.
    pub logical: LogicalType,
    /// Its type as this engine's SQL would declare it, if the server tells enough.
    pub declared: Option<String>,
}

/// A part of a statement's answer.
#[derive(Debug)]
pub enum Reply {
    /// A result starts.
    Columns(Vec<Field>),
    /// Rows of it, of about a megabyte. A value that its type cannot hold is a flaw. Where types belong to values
    /// and not to columns, a chunk's column may have another type than its field.
    Rows(Chunk),
    /// A statement changed so many rows.
    Count(u64),
}

/// Where rows go.
#[derive(Clone, Debug)]
pub struct Insertion {
    /// The table or the stage, quoted.
    pub table: String,
    /// The columns that the rows fill, in their order. Those of a stage have no filling.
    pub columns: Vec<ColumnStructure>,
}

/// The SQL of an engine that loads and scripts need.
pub trait Syntax: Dialect {
    /// What is a string, a name or a comment.
    fn lexicon(&self) -> Lexicon;

    /// Where a script is cut into the pieces that the server takes.
    fn split(&self) -> Split;

    /// A parameter's value as a literal that cannot join its neighbours.
    fn parameter(&self, value: &Param) -> Result<String>;

    /// What to select to read a table's column exactly.
    fn reading(&self, column: &ColumnStructure) -> String {
        self.identifier(&column.name)
    }

    /// An empty table of this session with the types of these columns, all nullable. It commits nothing.
    ///
    /// Go by `declared`, since some columns are not the table's. Text compares as in the table. The `keys`, if any,
    /// get an index that is not unique. A session has one stage at a time, and savepoints undo its rows.
    fn stage(&self, table: &Structure, columns: &[ColumnStructure], keys: &[String]) -> Stage;

    /// Whether it has `named_stage` and can suspend its keys, so that its transactions can be workspaces.
    fn has_named_stages(&self) -> bool {
        false
    }

    /// As `stage`, under a name of its own, so that a session can have many. They last until it is reset.
    fn named_stage(
        &self,
        _name: &str,
        _table: &Structure,
        _columns: &[ColumnStructure],
        _keys: &[String],
    ) -> Option<(TableName, Stage)> {
        None
    }

    /// One statement that gives all of these tables their second name, or none of them.
    fn rename_tables(&self, _names: &[(TableName, TableName)]) -> Option<String> {
        None
    }

    /// Where a stage's statements run.
    fn staging(&self) -> Staging {
        Staging::Temporary
    }

    /// Queries for what a schema has beside its tables and views, as phrases such as `function total`.
    fn beside_tables(&self, _schema: &str) -> Vec<String> {
        Vec::new()
    }

    /// A query that begins with `SELECT`, cut to its first row.
    fn first_row(&self, query: &str) -> String;

    /// An expression that sorts as the values of this type do, for an engine that stores them in several spellings.
    fn sortable(&self, value: &str, _logical: &LogicalType) -> String {
        value.to_owned()
    }

    /// For such an engine, a condition that holds when `=` would not find a stored value by the one that a load writes.
    fn misspelled(&self, _value: &str, _column: &ColumnStructure) -> Option<String> {
        None
    }

    /// Whether foreign keys are checked at each row, and not at the end of a statement.
    fn checks_each_row(&self) -> bool {
        false
    }

    /// For a catalog that hides foreign keys from a role, the ways to learn of tables beside the `seen` ones that a
    /// delete from this table changes.
    fn hidden_cascades(&self, _table: &TableName, _seen: &[TableName]) -> Option<HiddenCascades> {
        None
    }

    /// How to learn what lies right beneath a view. Without it, no row is deleted through one.
    fn beneath(&self, _view: &TableName) -> Option<Beneath> {
        None
    }

    /// A query for the views whose names meet a condition, which `among` gives for a column.
    /// Its rows change when such a view does, and end in its SQL.
    fn views(&self, _among: Among) -> Option<String> {
        None
    }

    /// How to learn what a delete from a table sets off. Without it, no table is purged.
    fn delete_triggers(&self, _table: &TableName) -> Option<Triggers> {
        None
    }

    /// A statement after which no other session can make a row of `child` refer to the `doomed` rows, which are
    /// given as what follows `FROM`. `None` if none could.
    fn bar_referrers(&self, child: &TableName, _doomed: &str) -> Option<String> {
        Some(format!("LOCK TABLE {} IN SHARE MODE", self.table(child)))
    }

    /// Whether other programs can insert into a table that is locked for a replace.
    fn admits_writers(&self) -> bool {
        false
    }

    /// Fails if the table would drop or change a loaded row without an error.
    fn check_writable(&self, _table: &Structure) -> Result<()> {
        Ok(())
    }

    /// Whether `NOT EXISTS` reads a table without an index anew for each row. Such an engine takes its stage twice
    /// in one statement.
    fn scans_for_each_row(&self) -> bool {
        false
    }

    /// Whether a variable that nothing has set is NULL, and no error.
    fn has_unset_variables(&self) -> bool {
        false
    }

    /// Whether a statement cannot run in a transaction, going by its first words in lower case.
    fn runs_alone(&self, words: &[&str]) -> bool {
        matches!(
            words,
            ["vacuum" | "backup" | "restore", ..] | ["create" | "alter" | "drop", "database", ..]
        )
    }

    /// A condition that holds when two values of a column are the very same or both NULL, whatever the collation.
    fn same(&self, one: &str, other: &str, column: &ColumnStructure) -> String;

    /// Sets these columns of the rows of `table` from those of `stage` that meet the condition.
    /// The condition calls them `t` and `s`.
    fn update_from(&self, table: &str, stage: &str, columns: &[String], condition: &str) -> String;

    /// Deletes the rows of a table that meet a condition, which calls it `t`.
    fn delete(&self, table: &Structure, condition: &str) -> String {
        format!("DELETE FROM {} t WHERE {condition}", self.table(&table.name))
    }

    /// Inserts a query's rows, with their own numbers in counter columns.
    fn insert_from(&self, into: &Insertion, query: &str) -> String {
        let names: Vec<_> = into.columns.iter().map(|column| column.name.clone()).collect();
        format!("INSERT INTO {} ({}) {query}", into.table, self.identifiers(&names))
    }

    /// The statements for a savepoint, if the engine has them.
    fn savepoint(&self) -> Option<Savepoint> {
        Some(Savepoint {
            set: "SAVEPOINT part",
            undo: "ROLLBACK TO SAVEPOINT part",
            release: Some("RELEASE SAVEPOINT part"),
        })
    }
}

/// A temporary table.
#[derive(Clone, Debug)]
pub struct Stage {
    /// Its name, quoted.
    pub name: String,
    /// Creates it.
    pub create: Vec<String>,
    /// Drops it.
    pub drop: Vec<String>,
}

/// Queries that get around a catalog's silence on foreign keys.
#[derive(Clone, Debug)]
pub struct HiddenCascades {
    /// Gives the names of those tables. It fails unless the role has the `right`.
    pub listed: String,
    /// That right.
    pub right: &'static str,
    /// Counts the tables that the session has opened so far, if a delete opens each that it could change.
    pub opened: Option<&'static str>,
}

/// Gives a condition on the column of this name.
pub type Among<'a> = &'a dyn Fn(&str) -> String;

/// Queries that tell whether a delete sets off more than foreign keys.
#[derive(Clone, Debug, Default)]
pub struct Triggers {
    /// Gives a phrase such as `trigger audit` for each, also for those that the role may not see.
    /// `None` for an engine without triggers.
    pub listed: Option<String>,
    /// Tells from a second column whether a delete is meant, where SQL cannot.
    pub is_on_delete: Option<fn(&str) -> bool>,
    /// For a list that may lack some: counts the tables that the session has opened so far.
    pub opened: Option<&'static str>,
    /// Likewise: counts the rows that it has deleted or updated so far.
    pub changed: Option<&'static str>,
}

impl Triggers {
    /// For a list that lacks none.
    pub fn listed(query: String) -> Self {
        Self { listed: Some(query), ..Self::default() }
    }
}

/// A query for the tables and views from which a delete through a view takes rows.
#[derive(Clone, Debug)]
pub struct Beneath {
    /// Its text.
    pub query: String,
    /// Gives those in its rows, or `None` if they do not tell.
    pub tables: fn(Texts) -> Option<Vec<TableName>>,
}

type Texts = Vec<Vec<Option<String>>>;

impl Beneath {
    /// For a query that gives the schema and the name of each, and NULL for one in another database.
    /// A catalog that hides the view's definition gives no row.
    pub fn listed(query: String) -> Self {
        let tables = |rows: Texts| {
            let table = |row: &Vec<Option<String>>| match &row[..] {
                [schema @ Some(_), Some(table)] => {
                    Some(TableName { schema: schema.clone(), table: table.clone() })
                }
                _ => None,
            };
            rows.iter().map(table).collect::<Option<_>>().filter(|_| !rows.is_empty())
        };
        Self { query, tables }
    }
}

/// How an engine comes by a stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Staging {
    /// The load's session creates and drops it.
    Temporary,
    /// That would commit. So other sessions create it under a name of its own, and drop it after the load.
    Aside,
    /// It has none.
    Impossible,
}

/// The statements of one savepoint.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Savepoint {
    pub set: &'static str,
    pub undo: &'static str,
    pub release: Option<&'static str>,
}

/// Where a script's pieces end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Split {
    /// At each semicolon outside the `BEGIN … END` of a trigger or routine, or at what a `DELIMITER` line names.
    Semicolons,
    /// At each line that holds only `GO`.
    GoLines,
    /// At each semicolon, but a procedural block at a line that holds only `/`.
    SlashLines,
}
