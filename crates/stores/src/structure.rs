//! A table's definition, in terms that every engine has.
//!
//! SQL in it is in the words of its `engine`, and only a table of that engine takes it.
//! Subset archives hold these types as JSON, so their names never change, and a new field needs a default.

use rows::LogicalType;
use serde::{Deserialize, Serialize};

use crate::{Column, DeclaredType, Table, TableName};

/// A table as its catalog describes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Structure {
    /// The [`Dialect::engine`](crate::Dialect::engine) of its database.
    pub engine: String,
    /// The name as the database spells it.
    pub name: TableName,
    /// Whether it is a view, or else something that holds no rows of its own.
    pub is_view: bool,
    /// The columns, in order.
    pub columns: Vec<ColumnStructure>,
    /// Its primary key.
    pub primary_key: Option<Index>,
    /// Its other unique keys and indexes.
    pub indexes: Vec<Index>,
    /// The keys by which its rows refer to others.
    pub foreign_keys: Vec<ForeignKey>,
    /// Its check constraints.
    pub checks: Vec<Check>,
    /// The catalog's estimate of its rows.
    pub estimated_rows: Option<u64>,
    /// What it has that nothing here describes, such as `trigger audit`.
    pub left_out: Vec<String>,
}

/// A column of a [`Structure`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ColumnStructure {
    /// The name, in its own case.
    pub name: String,
    /// What its values are.
    pub logical: LogicalType,
    /// Its type as SQL declares it.
    pub declared: String,
    /// Whether it can be NULL.
    pub nullable: bool,
    /// What it gets when a row brings no value.
    pub filling: Option<Filling>,
}

/// How a table fills a column by itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Filling {
    /// With a value, in the one text spelling of the column's logical type.
    Constant(String),
    /// With the current date or time.
    Now,
    /// With the next number.
    Counter {
        /// The number that it gives next, if the role may know.
        next: Option<i64>,
        /// Whether a row may bring its own number only by saying so.
        always: bool,
    },
    /// With the value of this SQL.
    Expression(String),
    /// Always with the value of this SQL, so that it cannot be written.
    Generated(String),
}

/// A key or an index.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Index {
    /// Its name.
    pub name: String,
    /// Whether no two rows share its values.
    pub unique: bool,
    /// When it is checked, if the engine tells a constraint from an index and this is one.
    pub constraint: Option<Deferral>,
    /// Its columns. An index on expressions has none.
    pub columns: Vec<IndexColumn>,
    /// If it is more than a plain index on whole columns of all rows: its SQL, for [`Dialect::create_index`].
    ///
    /// [`Dialect::create_index`]: crate::Dialect::create_index
    pub special: Option<String>,
}

/// A column of an [`Index`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IndexColumn {
    /// Its name.
    pub name: String,
    /// Whether it is sorted from high to low.
    pub descending: bool,
}

/// Columns whose values, unless one is NULL, are those of a row of the parent table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ForeignKey {
    /// Its name.
    pub name: String,
    /// The columns that refer.
    pub columns: Vec<String>,
    /// The table that they refer to.
    pub parent: TableName,
    /// Its columns, in the same order.
    pub parent_columns: Vec<String>,
    /// What deleting a parent row does.
    pub on_delete: Reaction,
    /// What changing a parent's key does.
    pub on_update: Reaction,
    /// When it is checked.
    pub deferral: Deferral,
    /// Whether a user declared it, and the database knows nothing of it. Such a key is never created.
    pub is_virtual: bool,
}

/// What becomes of rows whose parent goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "SQL's own words")]
pub enum Reaction {
    NoAction,
    Restrict,
    Cascade,
    SetNull,
    SetDefault,
}

/// Whether a check can wait for the commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Deferral {
    /// It cannot.
    Never,
    /// It does if a transaction asks.
    OnRequest,
    /// It does unless a transaction asks.
    ByDefault,
}

/// A condition that every row meets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    /// Its name.
    pub name: String,
    /// The condition, as SQL.
    pub sql: String,
}

impl Structure {
    /// The table as a load sees it.
    pub fn table(&self) -> Table {
        let column = |column: &ColumnStructure| Column {
            name: column.name.clone(),
            logical: column.logical.clone(),
            generated: matches!(column.filling, Some(Filling::Generated(_))),
            has_default: column.filling.is_some(),
        };
        Table { name: self.name.clone(), columns: self.columns.iter().map(column).collect() }
    }

    /// The names of its keys, indexes and checks.
    pub fn key_names(&self) -> impl Iterator<Item = String> {
        (self.indexes.iter().chain(&self.primary_key).map(|index| &index.name))
            .chain(self.foreign_keys.iter().map(|key| &key.name))
            .chain(self.checks.iter().map(|check| &check.name))
            .cloned()
    }

    /// A column's type with the engine that understands it.
    pub fn declared_type(&self, column: &ColumnStructure) -> DeclaredType {
        DeclaredType { engine: self.engine.clone(), name: column.declared.clone() }
    }
}
