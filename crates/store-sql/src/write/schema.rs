//! Creating tables and columns without committing any of a load.

use stores::{ErrorKind, NewColumn, Result, Rival, TableName, ddl};

use super::SqlTransaction;
use super::records::Records;

impl SqlTransaction {
    pub(super) async fn create(
        &mut self,
        name: &TableName,
        columns: &[NewColumn],
        keys: &[String],
    ) -> Result<Vec<String>> {
        let (sql, notes) = ddl::create_table(&*self.link.syntax, name, columns, keys)?;
        self.link.connection.create_database().await?;
        if let Some(schema) = &name.schema {
            self.provide_schema(schema).await?;
        }
        self.link.define(&sql).await?;
        if !self.link.syntax.has_transactional_ddl() {
            self.link.created.push(name.clone());
        }
        Ok(notes)
    }

    /// A schema without tables may be there or not. If it cannot be created, creating the table tells which.
    async fn provide_schema(&mut self, schema: &str) -> Result<()> {
        let link = &mut *self.link;
        let Some(sql) = link.syntax.create_schema(schema) else { return Ok(()) };
        ddl::check_length(&*link.syntax, schema)?;
        if link.connection.tables(Some(schema), None).await?.is_empty() {
            link.connection
                .claim(&format!("schema {}", schema.to_lowercase()), Rival::Await)
                .await?;
            link.mark().await?;
            let created = link.define(&sql).await;
            if let Err(error) = link.settle(created, true).await? {
                tracing::debug!("schema {schema} was not created: {error}");
            }
        }
        Ok(())
    }

    /// Only this session can alter a table that it has locked.
    pub(super) async fn extend(
        &mut self,
        name: &TableName,
        columns: &[NewColumn],
    ) -> Result<Vec<String>> {
        let syntax = self.link.syntax.clone();
        if self.has_written && !syntax.has_transactional_ddl() {
            return Err(ErrorKind::InvalidInput
                .because("adding a column would commit the rows written so far"));
        }
        let columns = columns.iter().map(|column| ddl::new_column(&*syntax, column, false));
        let mut notes = Vec::new();
        for (column, note) in columns.collect::<Result<Vec<_>>>()? {
            self.run_definition(&format!("ALTER TABLE {} ADD {column}", syntax.table(name)))
                .await?;
            notes.extend(note);
        }
        // Where that commit has freed the claims, a rival with the same load id may have had its turn.
        if let Some((table, id)) = &self.awaited
            && let Some(records) = Records::find(&mut self.link, table).await?
            && records.read(&mut self.link, id).await?.is_some()
        {
            return Err(ErrorKind::QueryFailed
                .because("another run did this load while the columns were added")
                .and("Nothing was loaded twice"));
        }
        Ok(notes)
    }
}
