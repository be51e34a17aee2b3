//! A table with the rows that wait for it in a stage. In SQL the table is called `t` and the stage `s`.

use std::sync::Arc;

use rows::{Batch, ColumnBuilder, LogicalType, Value};
use stores::{ColumnStructure, ErrorKind, Index, IndexColumn, Result, Structure};

use crate::engine::{Insertion, Stage, Staging, Syntax};
use crate::link::Link;

/// The stage's column that numbers its rows from 0.
const NUMBER: &str = "transload_row";

pub(super) struct Staged {
    pub(super) syntax: Arc<dyn Syntax>,
    pub(super) target: Structure,
    /// The table, and the columns that the load fills.
    pub(super) into: Insertion,
    stage: Stage,
    filling: Insertion,
    /// The rows given so far, with any that a savepoint has undone.
    pub(super) rows: u64,
    /// The number of the first row that waits, when rows go on part by part.
    pub(super) first: Option<u64>,
}

impl Staged {
    /// Creates a stage with the load's columns, then the `extra` ones, then the rows' numbers.
    /// Without `keys`, those get the index.
    pub(super) async fn create(
        link: &mut Link,
        target: &Structure,
        into: &Insertion,
        extra: &[(&str, LogicalType)],
        keys: Option<&[String]>,
    ) -> Result<Self> {
        let syntax = link.syntax.clone();
        if syntax.staging() == Staging::Impossible {
            return Err(ErrorKind::InvalidInput.because(
                "a merge, or a load from the same database, needs a temporary table, and none is known for this one",
            ));
        }
        let own = |(name, logical): &(&str, LogicalType)| ColumnStructure {
            name: (*name).to_owned(),
            declared: syntax.column_type(logical, true).sql,
            logical: logical.clone(),
            nullable: true,
            filling: None,
        };
        let extra = extra.iter().chain([&(NUMBER, LogicalType::Int64)]).map(own);
        let columns: Vec<_> = into.columns.iter().map(plain).chain(extra).collect();
        let mut stage = syntax.stage(target, &columns, keys.unwrap_or(&[NUMBER.to_owned()]));
        let is_aside = syntax.staging() == Staging::Aside;
        if is_aside {
            link.leftovers.append(&mut stage.drop);
        }
        for sql in &stage.create {
            let created =
                if is_aside { link.define(sql).await } else { link.execute(sql).await.map(drop) };
            created.map_err(|error| error.at("creating a temporary table"))?;
        }
        let filling = Insertion { table: stage.name.clone(), columns };
        Ok(Self {
            syntax,
            target: target.clone(),
            into: into.clone(),
            stage,
            filling,
            rows: 0,
            first: None,
        })
    }

    pub(super) async fn add(&mut self, link: &mut Link, batch: Batch) -> Result<()> {
        let mut numbers = ColumnBuilder::new(&LogicalType::Int64, batch.len(), 0);
        for _ in 0..batch.len() {
            numbers.push(Some(Value::Integer(self.rows.cast_signed())));
            self.rows += 1;
        }
        let batch =
            Batch::new(batch.len(), batch.columns().iter().cloned().chain([numbers.finish()]));
        link.connection.insert(&self.filling, batch).await.map(drop)
    }

    pub(super) async fn drop(self, link: &mut Link) -> Result<()> {
        for sql in &self.stage.drop {
            link.execute(sql).await?;
        }
        Ok(())
    }

    /// The stage as an item of `FROM`. Some engines take a temporary table only once in a statement.
    pub(super) fn stage(&self) -> String {
        format!("{} s", self.stage.name)
    }

    /// The table as an item of `FROM`.
    pub(super) fn table(&self) -> String {
        format!("{} t", self.into.table)
    }

    pub(super) fn of(&self, alias: &str, column: &str) -> String {
        format!("{alias}.{}", self.syntax.identifier(column))
    }

    pub(super) fn number(&self) -> String {
        self.of("s", NUMBER)
    }

    pub(super) fn list(&self, columns: &[ColumnStructure]) -> String {
        columns.iter().map(|column| self.of("s", &column.name)).collect::<Vec<_>>().join(", ")
    }

    /// Holds for the staged rows that have not gone on yet.
    pub(super) fn waiting(&self) -> String {
        self.first
            .map_or_else(|| "1 = 1".to_owned(), |first| format!("{} >= {first}", self.number()))
    }

    /// Holds when the table's own rules take the values for equal.
    pub(super) fn equal(&self, columns: &[ColumnStructure]) -> String {
        all(columns.iter().map(|column| {
            format!("{} = {}", self.of("t", &column.name), self.of("s", &column.name))
        }))
    }

    /// Holds for the waiting rows whose keys the table lacks.
    pub(super) fn is_new(&self, keys: &[ColumnStructure]) -> String {
        let (waiting, table, equal) = (self.waiting(), self.table(), self.equal(keys));
        if is_indexed(&self.target, keys) || !self.syntax.scans_for_each_row() {
            return format!("{waiting} AND NOT EXISTS (SELECT 1 FROM {table} WHERE {equal})");
        }
        // This reads the table once, and finds its rows by the stage's index.
        let (number, stage) = (self.number(), self.stage());
        format!(
            "{waiting} AND {number} NOT IN (SELECT {number} FROM {table}, {stage} WHERE {equal})"
        )
    }

    /// Holds when the values are the very same.
    pub(super) fn same(&self, columns: &[ColumnStructure]) -> String {
        same(&*self.syntax, columns)
    }

    /// Holds when a value is not the very same.
    pub(super) fn differ(&self, columns: &[ColumnStructure]) -> String {
        differ(&*self.syntax, columns)
    }

    /// Inserts the staged rows that meet a condition.
    pub(super) async fn insert(
        &self,
        link: &mut Link,
        into: &Insertion,
        condition: &str,
    ) -> Result<u64> {
        let query =
            format!("SELECT {} FROM {} WHERE {condition}", self.list(&into.columns), self.stage());
        link.execute(&self.syntax.insert_from(into, &query)).await
    }

    pub(super) async fn update(
        &self,
        link: &mut Link,
        columns: &[ColumnStructure],
        condition: &str,
    ) -> Result<u64> {
        link.execute(&self.syntax.update_from(
            &self.into.table,
            &self.stage.name,
            &names(columns),
            condition,
        ))
        .await
    }

    /// The values of a key that several staged rows have.
    pub(super) async fn duplicate(
        &self,
        link: &mut Link,
        keys: &[ColumnStructure],
    ) -> Result<Option<String>> {
        let keys = self.list(keys);
        let row = link
            .first_row(&format!(
                "SELECT {keys} FROM {} GROUP BY {keys} HAVING COUNT(*) > 1",
                self.stage()
            ))
            .await?;
        Ok(row.map(|row| {
            row.into_iter().flatten().collect::<Vec<_>>().join(",").chars().take(200).collect()
        }))
    }
}

/// A row whose key is spelled in another way would not be found.
pub(super) async fn refuse_misspelled(
    link: &mut Link,
    table: &Structure,
    keys: &[ColumnStructure],
) -> Result<()> {
    let syntax = link.syntax.clone();
    for key in keys {
        if let Some(misspelled) = syntax.misspelled(&syntax.identifier(&key.name), key)
            && link.has_rows(&format!("{} WHERE {misspelled}", syntax.table(&table.name))).await?
        {
            return Err(ErrorKind::BadData.because(format!(
                    "column {}: the table spells some of its keys otherwise than a load does, so they would not be found. \
                     Replace the table's rows once",
                    key.name
                )));
        }
    }
    Ok(())
}

/// A column as a stage has it.
pub(super) fn plain(column: &ColumnStructure) -> ColumnStructure {
    ColumnStructure { nullable: true, filling: None, ..column.clone() }
}

fn same(syntax: &dyn Syntax, columns: &[ColumnStructure]) -> String {
    all(columns.iter().map(|column| {
        let name = syntax.identifier(&column.name);
        format!("({})", syntax.same(&format!("t.{name}"), &format!("s.{name}"), column))
    }))
}

pub(super) fn differ(syntax: &dyn Syntax, columns: &[ColumnStructure]) -> String {
    format!("CASE WHEN {} THEN 0 ELSE 1 END = 1", same(syntax, columns))
}

pub(super) fn names(columns: &[ColumnStructure]) -> Vec<String> {
    columns.iter().map(|column| column.name.clone()).collect()
}

/// Joins conditions in groups, since engines limit the depth of an expression.
pub(super) fn all(conditions: impl IntoIterator<Item = String>) -> String {
    let conditions: Vec<_> = conditions.into_iter().collect();
    conditions
        .chunks(50)
        .map(|group| format!("({})", group.join(" AND ")))
        .collect::<Vec<_>>()
        .join(" AND ")
}

/// Whether an index of the table finds a row by these keys.
pub(super) fn is_indexed(table: &Structure, keys: &[ColumnStructure]) -> bool {
    let is_key = |column: &&IndexColumn| keys.iter().any(|key| key.name == column.name);
    let finds = |index: &Index| {
        let leading = index.columns.iter().take_while(is_key).count();
        index.special.is_none()
            && (leading == keys.len() || (index.unique && leading == index.columns.len()))
    };
    table.primary_key.iter().chain(&table.indexes).any(finds)
}

/// Whether a trigger or a view stands between a statement and the rows.
pub(super) fn is_intercepted(table: &Structure) -> bool {
    table.is_view || table.left_out.iter().any(|part| part.starts_with("trigger"))
}
