//! Following keys from row to row, for the engines that say how their rows are told apart.

use async_trait::async_trait;
use futures_util::TryStreamExt;
use rows::Value;
use stores::walk::{Reference, RowId, Search, Sight, Tie, WalkedTable, Walker};
use stores::{ColumnStructure, ErrorKind, Result, Structure, TableName};

use crate::engine::Reply;
use crate::script;
use crate::snapshot::SqlSnapshot;

/// What an engine gives so that subsets can be taken from it.
#[async_trait]
pub trait Walking: Send {
    /// As [`Walker::references`].
    async fn references(&mut self) -> Result<Vec<Reference>>;

    /// As [`Walker::sight`].
    async fn sight(&mut self, _from: &TableName) -> Result<Sight> {
        Ok(Sight::Everything)
    }

    /// How the table's rows are told apart.
    async fn identity(&mut self, table: &Structure) -> Result<Identity>;

    /// The statement that refreshes a table's statistics.
    fn analysis(&self, table: &TableName) -> String;

    /// A child's `value`, made to compare with its parent's as the engine's check of a foreign key does.
    fn comparable(
        &self,
        value: String,
        child: &ColumnStructure,
        parent: &ColumnStructure,
    ) -> String;
}

type Among = dyn Fn(&[RowId]) -> String + Send + Sync;

/// How a table's rows are told apart. Its SQL names columns without their table.
pub struct Identity {
    /// Gives a row's id, as an integer or as text.
    pub expression: String,
    /// Writes the condition for the rows of one or more ids.
    pub among: Box<Among>,
}

impl Identity {
    /// By a column, or a list of them in parentheses, whose values the expression gives as SQL.
    pub(crate) fn by(columns: String, expression: String) -> Self {
        Self { expression, among: Box::new(move |ids| format!("{columns} IN ({})", list(ids))) }
    }
}

/// Ids as SQL, with commas between them.
pub(crate) fn list(ids: &[RowId]) -> String {
    let mut sql = String::new();
    for id in ids {
        sql.push_str(if sql.is_empty() { "" } else { "," });
        match id {
            RowId::Number(_, number) => Value::Integer(*number).spell(&mut sql),
            RowId::Text(text) => sql.push_str(text),
        }
    }
    sql
}

/// A statement with so many fits a server's packet, and the memory in which it plans the use of an index.
pub(crate) fn max_ids(like: &RowId) -> usize {
    match like {
        RowId::Number(..) => 10_000,
        RowId::Text(_) => 1_000,
    }
}

/// The collation in a column's declared type.
pub(crate) fn collation(column: &ColumnStructure) -> Option<&str> {
    let (_, collation) = column.declared.rsplit_once(" COLLATE ")?;
    (!collation.ends_with(')')).then_some(collation)
}

impl SqlSnapshot {
    fn walking(&mut self) -> Result<&mut dyn Walking> {
        self.0.connection.walking().ok_or_else(|| {
            ErrorKind::InvalidInput.because(
                "subsets are taken only from stores of the types postgresql, mysql and sqlite",
            )
        })
    }

    /// The key's columns in the child and in the parent, as lists.
    fn sides(&mut self, other: &WalkedTable, tie: &Tie) -> Result<[String; 2]> {
        let (child, parent) = if tie.are_parents { (other, tie.table) } else { (tie.table, other) };
        let (syntax, mut children) = (self.0.syntax.clone(), Vec::new());
        for (name, parent_name) in tie.key.columns.iter().zip(&tie.key.parent_columns) {
            let (own, parents) = (column(child, name)?, column(parent, parent_name)?);
            children.push(self.walking()?.comparable(syntax.identifier(name), own, parents));
        }
        Ok([children.join(", "), syntax.identifiers(&tie.key.parent_columns)])
    }

    /// The known rows, as what follows `FROM`.
    fn known(&self, tie: &Tie) -> Result<String> {
        let among = &tie.table.layout::<Identity>()?.among;
        Ok(format!("{} WHERE {}", self.0.syntax.table(&tie.table.structure.name), among(tie.rows)))
    }
}

fn column<'a>(table: &'a WalkedTable, name: &str) -> Result<&'a ColumnStructure> {
    let Structure { name: table, columns, .. } = &table.structure;
    let missing = || ErrorKind::QueryFailed.because(format!("{table} has no column {name}"));
    columns.iter().find(|column| column.name == name).ok_or_else(missing)
}

#[async_trait]
impl Walker for SqlSnapshot {
    async fn find(&mut self, name: &TableName) -> Result<Option<TableName>> {
        self.0.find(name).await
    }

    async fn references(&mut self) -> Result<Vec<Reference>> {
        self.walking()?.references().await
    }

    async fn sight(&mut self, from: &TableName) -> Result<Sight> {
        self.walking()?.sight(from).await
    }

    async fn admit(&mut self, table: Structure) -> Result<WalkedTable> {
        self.0.connection.check_readable(&table).await?;
        let walking = self.walking()?;
        let layout = Box::new(walking.identity(&table).await?);
        Ok(WalkedTable { analysis: Some(walking.analysis(&table.name)), structure: table, layout })
    }

    fn max_ids(&self, like: &RowId) -> usize {
        max_ids(like)
    }

    async fn search(&mut self, search: &Search<'_>) -> Result<Vec<RowId>> {
        let mut conditions = vec!["1 = 1".to_owned()];
        if let Some(tie) = &search.tie {
            let [child, parent] = self.sides(search.table, tie)?;
            let (own, known) = if tie.are_parents { (child, parent) } else { (parent, child) };
            conditions.push(format!("({own}) IN (SELECT {known} FROM {})", self.known(tie)?));
        }
        for filter in &search.filters {
            match &script::pieces(filter, &*self.0.syntax)?[..] {
                [only] => conditions.push(only.sql.clone()),
                _ => return Err(Search::not_one_condition()),
            }
        }
        let sql = format!(
            "SELECT {} FROM {} WHERE {} LIMIT {}",
            search.table.layout::<Identity>()?.expression,
            self.0.syntax.table(&search.table.structure.name),
            conditions.join(" AND "),
            search.limit
        );
        let (mut replies, mut ids) = (self.0.connection.run(&sql), Vec::new());
        while let Some(reply) = replies.try_next().await? {
            let Reply::Rows(chunk) = reply else { continue };
            for row in 0..chunk.batch.len() {
                ids.push(match chunk.batch.columns()[0].get(row) {
                    Some(Value::Integer(number)) => RowId::Number(0, number),
                    Some(Value::Text(text)) => RowId::Text(text.into()),
                    _ => return Err(ErrorKind::BadData.because("a row's key cannot be read")),
                });
            }
        }
        Ok(ids)
    }

    async fn orphans(&mut self, parent: &WalkedTable, tie: &Tie<'_>) -> Result<u64> {
        let [own, parents] = self.sides(parent, tie)?;
        let syntax = &self.0.syntax;
        let filled = tie.key.columns.iter().map(|name| syntax.identifier(name) + " IS NOT NULL");
        let filled =
            format!("{} AND {}", self.known(tie)?, filled.collect::<Vec<_>>().join(" AND "));
        // `NOT IN` would have to look for NULLs in all of the parent.
        let with_parent = format!(
            "{filled} AND ({own}) IN (SELECT {parents} FROM {})",
            syntax.table(&parent.structure.name)
        );
        Ok(self.0.count(&filled).await?.saturating_sub(self.0.count(&with_parent).await?))
    }
}
