//! Filling many tables in one transaction.

use async_trait::async_trait;
use stores::lexicon::Lexicon;
use stores::{
    ColumnStructure, Completion, ErrorKind, Move, Result, Rival, Structure, Table, TableName,
    Workspace, ddl,
};

use super::SqlTransaction;
use super::staged::{self, names};
use crate::engine::Insertion;

/// How the name of a table starts until it has all its keys.
const DRAFT: &str = "_transload_draft_";

fn pick(table: &Structure, columns: &[usize]) -> Vec<ColumnStructure> {
    columns.iter().map(|column| table.columns[*column].clone()).collect()
}

impl SqlTransaction {
    async fn define_all(&mut self, tables: &[Structure], shown: &[Structure]) -> Result<()> {
        let syntax = self.link.syntax.clone();
        let definitions: Vec<_> = tables.iter().map(|table| ddl::define(table, &*syntax)).collect();
        let tables = (definitions.iter())
            .map(|new| [std::slice::from_ref(&new.create), &new.keys, &new.counters].concat());
        let keys = definitions.iter().map(|new| new.foreign_keys.clone());
        let steps: Vec<_> = tables.chain(keys).zip(shown.iter().cycle()).collect();
        for (statements, table) in steps {
            let defined = ddl::run_all(self, &statements).await;
            defined.map_err(|error| error.at(format_args!("creating {}", table.name)))?;
        }
        Ok(())
    }

    /// Where each definition commits, a worker that is killed must not leave a table that lacks some of its keys.
    /// So the tables are made under other names, and get their own all at once.
    async fn define_as_drafts(&mut self, tables: &[Structure]) -> Result<()> {
        let run = uuid::Uuid::new_v4().simple();
        let renames: Vec<_> = (tables.iter().enumerate())
            .map(|(place, table)| {
                let draft =
                    TableName { table: format!("{DRAFT}{run}_{place}"), ..table.name.clone() };
                (draft, table.name.clone())
            })
            .collect();
        let mut drafts = tables.to_vec();
        for table in &mut drafts {
            let parents = table.foreign_keys.iter_mut().map(|key| &mut key.parent);
            for name in parents.chain([&mut table.name]) {
                if let Some((draft, _)) = renames.iter().find(|(_, own)| own == name) {
                    name.clone_from(draft);
                }
            }
        }
        let rename = self.link.syntax.rename_tables(&renames).ok_or_else(|| {
            ErrorKind::InvalidInput.because("this store cannot create several tables as one")
        })?;
        let before = self.link.created.len();
        self.link.created.extend(drafts.iter().map(|draft| draft.name.clone()));
        self.define_all(&drafts, tables).await?;
        // Until the server answers, a table may have either name.
        self.link.created.extend(tables.iter().map(|table| table.name.clone()));
        let renamed = self.run_definition(&rename).await;
        if renamed.as_ref().is_err_and(|error| error.kind() != ErrorKind::ConnectionFailed) {
            self.link.created.truncate(before + drafts.len());
        }
        renamed.map(drop)
    }

    /// Gives a schema's tables, once the drafts that a killed worker has left are gone.
    async fn sweep_drafts(&mut self, schema: Option<&str>) -> Result<Vec<TableName>> {
        let claim = format!("drafts in {}", schema.unwrap_or_default());
        self.link.connection.claim(&claim, Rival::Await).await?;
        let all = self.link.connection.tables(schema, None).await?;
        let (drafts, tables): (Vec<_>, _) =
            all.into_iter().partition(|name| name.table.starts_with(DRAFT));
        for draft in drafts {
            self.suspend_keys(true).await?;
            let sql = format!("DROP TABLE IF EXISTS {}", self.link.syntax.table(&draft));
            self.run_definition(&sql).await?;
            self.suspend_keys(false).await?;
        }
        Ok(tables)
    }
}

#[async_trait]
impl Workspace for SqlTransaction {
    fn lexicon(&self) -> Lexicon {
        self.link.syntax.lexicon()
    }

    fn has_schemas(&self) -> bool {
        false
    }

    async fn schema(&mut self, name: Option<&str>) -> Result<Option<String>> {
        self.link.connection.schema(name).await
    }

    async fn taken_names(&mut self, schema: Option<&str>) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for name in self.sweep_drafts(schema).await? {
            // A view that no longer works has no keys either.
            if let Ok(table) = self.link.connection.structure(&name).await {
                names.extend(table.key_names());
            }
            names.push(name.table);
        }
        Ok(names)
    }

    async fn is_view(&mut self, name: &TableName) -> Result<bool> {
        Ok(self.link.structure(name).await?.is_some_and(|found| found.is_view))
    }

    async fn structure(&mut self, table: &Table) -> Result<Structure> {
        self.target(table)
    }

    async fn create_schema(&mut self, schema: &str) -> Result<()> {
        let Some(sql) = self.link.syntax.create_schema(schema) else { return Ok(()) };
        self.link.created_schemas.push(schema.to_owned());
        self.run_definition(&sql).await.map(drop)
    }

    async fn create_tables(&mut self, tables: &[Structure]) -> Result<Completion> {
        match self.link.syntax.has_transactional_ddl() {
            true => self.define_all(tables, tables).await?,
            false => self.define_as_drafts(tables).await?,
        }
        Ok(Completion::default())
    }

    async fn stage(&mut self, table: &Table, columns: &[usize], key: &[usize]) -> Result<Table> {
        let target = self.target(table)?;
        let key = pick(&target, key);
        staged::refuse_misspelled(&mut self.link, &target, &key).await?;
        let columns: Vec<_> = pick(&target, columns).iter().map(staged::plain).collect();
        let name = format!("transload_stage_{}", self.stages.len());
        let (name, stage) = (self.link.syntax.named_stage(&name, &target, &columns, &names(&key)))
            .ok_or_else(|| ErrorKind::InvalidInput.because("this store has only one stage"))?;
        for sql in &stage.create {
            self.link.execute(sql).await.map_err(|error| error.at("creating a temporary table"))?;
        }
        let stage = Structure { name, columns, ..target };
        let table = stage.table();
        self.stages.push(stage);
        Ok(table)
    }

    async fn count(&mut self, from: &str) -> Result<u64> {
        self.link.count(from).await
    }

    fn differ(&self, table: &Table, columns: &[usize]) -> Result<String> {
        Ok(staged::differ(&*self.link.syntax, &pick(&self.target(table)?, columns)))
    }

    async fn insert_staged(&mut self, moves: &[Move<'_>]) -> Result<()> {
        let syntax = self.link.syntax.clone();
        for Move { stage, table, columns } in moves {
            let columns = pick(&self.target(table)?, columns);
            let list = syntax.identifiers(&names(&columns));
            let query = format!("SELECT {list} FROM {}", syntax.table(&stage.name));
            let into = Insertion { table: syntax.table(&table.name), columns };
            self.link.execute(&syntax.insert_from(&into, &query)).await?;
        }
        Ok(())
    }

    async fn update_staged(&mut self, rows: Move<'_>, condition: &str) -> Result<u64> {
        let (syntax, columns) = (&self.link.syntax, pick(&self.target(rows.table)?, rows.columns));
        let [table, stage] = [rows.table, rows.stage].map(|table| syntax.table(&table.name));
        let sql = syntax.update_from(&table, &stage, &names(&columns), condition);
        self.link.execute(&sql).await
    }

    async fn advance_counters(&mut self, table: &Table, _: &[usize]) -> Result<Vec<String>> {
        let target = self.target(table)?;
        self.link.connection.advance_counter(&target).await
    }

    async fn suspend_keys(&mut self, suspended: bool) -> Result<bool> {
        self.link.connection.suspend_keys(suspended).await
    }
}
