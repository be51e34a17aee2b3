//! Filling many tables in one transaction.
//!
//! A foreign key is checked at the end of a statement. So one statement can fill a circle of tables, whatever their
//! keys' deferral and the role's rights.

use async_trait::async_trait;
use stores::lexicon::Lexicon;
use stores::{
    Access, Completion, Error, ErrorKind, Move, Result, Structure, Table, TableName, Transaction,
    Workspace, ddl,
};

use super::stage::names;
use super::target::Target;
use super::{PostgresTransaction, merge, schema, sequences};
use crate::catalog::{self, Attribute};
use crate::fault::Fault;
use crate::quote::{self, list};
use crate::snapshot::{self, structure::Description};

impl PostgresTransaction {
    fn attributes(&self, table: &Table, columns: &[usize]) -> Result<Vec<&Attribute>> {
        let target = Target::among(&self.targets, table)?;
        Ok(columns.iter().map(|column| &target.attributes[*column]).collect())
    }

    /// What creates a table, and the rest of its definition. Its SQL finds bare names in the table's schema.
    fn definition(&self, table: &Structure) -> (Vec<String>, ddl::Definition) {
        let dialect = self.dialect();
        let definition = ddl::define(table, &*dialect);
        let entry = table.name.schema.as_deref().and_then(|schema| dialect.enter_schema(schema));
        (entry.into_iter().chain([definition.create.clone()]).collect(), definition)
    }
}

#[async_trait]
impl Workspace for PostgresTransaction {
    fn lexicon(&self) -> Lexicon {
        crate::script::lexicon(false)
    }

    fn has_schemas(&self) -> bool {
        true
    }

    async fn schema(&mut self, name: Option<&str>) -> Result<Option<String>> {
        catalog::schema(&mut self.connection, name).await
    }

    async fn taken_names(&mut self, schema: Option<&str>) -> Result<Vec<String>> {
        let names = snapshot::key_names(&mut self.connection, schema).await?;
        Ok(names.into_iter().map(|(name, _)| name).collect())
    }

    async fn is_view(&mut self, name: &TableName) -> Result<bool> {
        Ok(catalog::find(&mut self.connection, name).await?.is_some_and(|found| !found.is_table()))
    }

    async fn structure(&mut self, table: &Table) -> Result<Structure> {
        let (connection, target) = self.at(table)?;
        connection.execute("SET LOCAL jit = off").await?;
        Ok(Description::read(connection, target.relation.clone()).await?.structure)
    }

    fn leave_heirs_out(&mut self, table: &Table) -> Result<String> {
        // A partitioned table has no rows but those of its partitions.
        if Target::among(&self.targets, table)?.relation.kind == 'r' {
            self.without_heirs.push(table.name.clone());
        }
        self.rows_of(table)
    }

    async fn create_schema(&mut self, name: &str) -> Result<()> {
        schema::ensure_schema(&mut self.connection, name).await.map(drop)
    }

    async fn rehearse(&mut self, table: &Structure) -> Result<Option<Error>> {
        const NO_RIGHT: &str = "42501";
        let (create, definition) = self.definition(table);
        self.connection.execute("SAVEPOINT rehearsal").await?;
        let tried =
            self.connection.wire.execute(&[create, definition.keys].concat().join("; ")).await;
        let lack = match tried {
            Ok(_) => None,
            // An unknown name or schema, a feature of another version, or a value that its type lacks.
            Err(fault) if fault.code() != NO_RIGHT && fault.is_of(&["42", "3F", "0A", "22"]) => {
                Some(fault.into())
            }
            Err(fault) => return Err(fault.into()),
        };
        self.connection.execute("ROLLBACK TO rehearsal; RELEASE rehearsal").await?;
        Ok(lack)
    }

    async fn create_tables(&mut self, tables: &[Structure]) -> Result<Completion> {
        let mut completion = Completion::default();
        let path = self.connection.execute("SHOW search_path").await?.row.pop().flatten();
        // Triggers of other tables go by the store's own path.
        let leave = format!(
            "SELECT set_config('search_path', {}, true)",
            quote::literal(&path.unwrap_or_default())
        );
        for table in tables {
            let (mut create, definition) = self.definition(table);
            let entry = create[..create.len() - 1].to_vec();
            create.extend(definition.counters.into_iter().chain([leave.clone()]));
            let created = ddl::run_all(self, &create).await;
            created.map_err(|error| error.at(format_args!("creating {}", table.name)))?;
            completion.keys.extend([entry, definition.keys, vec![leave.clone()]].concat());
            completion.foreign_keys.extend(definition.foreign_keys);
        }
        Ok(completion)
    }

    async fn stage(&mut self, table: &Table, columns: &[usize], _key: &[usize]) -> Result<Table> {
        let stage = format!("transload_stage_{}", self.targets.len());
        let sql = format!(
            "CREATE TEMP TABLE {stage} ON COMMIT DROP AS SELECT {} FROM {} WITH NO DATA; \
             SELECT pg_my_temp_schema()::regnamespace",
            names("", &self.attributes(table, columns)?),
            quote::table(&table.name)
        );
        let schema = self.connection.execute(&sql).await?.row.pop().flatten();
        let found = self.table(&TableName { schema, table: stage }, Access::Append).await?;
        found.ok_or_else(|| ErrorKind::Unhandled.because("a temporary table has vanished"))
    }

    async fn study(&mut self, stage: &Table) -> Result<()> {
        self.execute(&format!("ANALYZE {}", quote::table(&stage.name))).await.map(drop)
    }

    async fn count(&mut self, from: &str) -> Result<u64> {
        self.connection.count(&format!("FROM {from}")).await
    }

    fn differ(&self, table: &Table, columns: &[usize]) -> Result<String> {
        Ok(merge::differ(&self.attributes(table, columns)?))
    }

    fn comparable(&self, value: &str) -> String {
        format!("{value}::text")
    }

    async fn insert_staged(&mut self, moves: &[Move<'_>]) -> Result<()> {
        let mut inserts = Vec::new();
        for Move { stage, table, columns } in moves {
            let columns = names("", &self.attributes(table, columns)?);
            inserts.push(format!(
                "INSERT INTO {} ({columns}) OVERRIDING SYSTEM VALUE SELECT {columns} FROM {}",
                quote::table(&table.name),
                quote::table(&stage.name)
            ));
        }
        let parts =
            inserts.iter().enumerate().map(|(place, sql)| format!("transload_{place} AS ({sql})"));
        let sql = match &inserts[..] {
            [] => return Ok(()),
            [only] => only.clone(),
            // In `WITH`, the server refuses a rule that would send some of the rows elsewhere.
            _ => format!("WITH {} SELECT", list(parts)),
        };
        self.connection.wire.execute(&sql).await.map_err(Fault::in_rows).map(drop)
    }

    async fn update_staged(&mut self, rows: Move<'_>, condition: &str) -> Result<u64> {
        let columns = self.attributes(rows.table, rows.columns)?;
        let sql = format!(
            "UPDATE {} t SET ({}) = ROW({}) FROM {} s WHERE {condition}",
            self.rows_of(rows.table)?,
            names("", &columns),
            names("s.", &columns),
            quote::table(&rows.stage.name)
        );
        Ok(self.connection.wire.execute(&sql).await.map_err(Fault::in_rows)?.count)
    }

    async fn advance_counters(&mut self, table: &Table, columns: &[usize]) -> Result<Vec<String>> {
        let (connection, target) = self.at(table)?;
        let columns: Vec<_> = columns.iter().map(|column| &target.attributes[*column]).collect();
        sequences::advance(connection, target, &columns).await
    }

    async fn settle_deferred(&mut self) -> Result<()> {
        let settled = self.connection.wire.execute("SET CONSTRAINTS ALL IMMEDIATE").await;
        settled.map_err(Fault::in_rows).map(drop)
    }
}
