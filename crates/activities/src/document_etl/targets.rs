//! The tables of a task as the database has them, and the order that their foreign keys ask for.

use petgraph::algo::tarjan_scc;
use petgraph::graph::DiGraph;
use stores::{Access, Database, Dialect, Result, Structure, Table, TableName};

use super::input::SqlTable;
use super::plan::{Plan, invalid};
use crate::bulk_insert::columns;

pub(super) struct Targets {
    /// In the plan's order.
    pub(super) tables: Vec<Target>,
    /// Their places, parents first.
    pub(super) order: Vec<usize>,
}

pub(super) struct Target {
    pub(super) table: Table,
    /// The column of the document's id.
    pub(super) id: usize,
    pub(super) is_insert_only: bool,
    pub(super) is_view: bool,
    pub(super) refers_to_itself: bool,
    /// Whether a delete finds a document's rows without reading all others.
    pub(super) is_indexed: bool,
}

impl Targets {
    pub(super) async fn find(plan: &Plan, database: &dyn Database) -> Result<Self> {
        let mut transaction = database.connect().await?.begin(plan.lock_timeout).await?;
        let dialect = transaction.dialect();
        let mut found: Vec<Table> = Vec::new();
        for listed in &plan.tables {
            let name = table_name(&listed.table_name, plan.quotes_tables, &*dialect)?;
            let table = transaction.table(&name, Access::Append).await?;
            let table = table.ok_or_else(|| transaction.missing(&name))?;
            if found.iter().any(|other| other.name == table.name) {
                return Err(invalid(format!("SqlTables lists {} twice", table.name)));
            }
            found.push(table);
        }
        transaction.commit().await?;

        let mut catalog = database.catalog(plan.lock_timeout).await?;
        let mut structures = Vec::new();
        for Table { name, .. } in &found {
            structures.push(catalog.structure(name).await?.ok_or_else(|| name.missing())?);
        }
        let tables = found.into_iter().zip(&plan.tables).zip(&structures);
        let tables =
            tables.map(|((table, listed), structure)| Target::new(table, listed, structure));
        Ok(Self { tables: tables.collect::<Result<_>>()?, order: parents_first(&structures) })
    }
}

impl Target {
    fn new(table: Table, listed: &SqlTable, structure: &Structure) -> Result<Self> {
        let (name, side) = (&listed.document_id_column, format!("table {}", table.name));
        let id = columns::require(&table.columns, name, "DocumentIdColumn", &side)?;
        if table.columns[id].generated {
            return Err(invalid(format!("DocumentIdColumn: the {side} computes {name} itself")));
        }
        let indexes = structure.primary_key.iter().chain(&structure.indexes);
        let mut leading = indexes.filter_map(|index| index.columns.first());
        Ok(Self {
            id,
            is_insert_only: listed.insert_only_mode,
            is_view: structure.is_view,
            refers_to_itself: structure.foreign_keys.iter().any(|key| key.parent == table.name),
            is_indexed: structure.is_view
                || leading.any(|column| column.name == table.columns[id].name),
            table,
        })
    }

    pub(super) fn id_column(&self) -> &stores::Column {
        &self.table.columns[self.id]
    }
}

/// Tables that refer to each other in a circle stay in the order of their first use.
fn parents_first(tables: &[Structure]) -> Vec<usize> {
    let mut graph = DiGraph::<(), ()>::new();
    let nodes: Vec<_> = tables.iter().map(|_| graph.add_node(())).collect();
    for (child, table) in tables.iter().enumerate() {
        for key in &table.foreign_keys {
            if let Some(parent) = tables.iter().position(|other| other.name == key.parent) {
                graph.add_edge(nodes[child], nodes[parent], ());
            }
        }
    }
    let mut circles = tarjan_scc(&graph);
    circles.iter_mut().for_each(|circle| circle.sort());
    circles.into_iter().flatten().map(|node| node.index()).collect()
}

fn table_name(written: &str, is_quoted: bool, dialect: &dyn Dialect) -> Result<TableName> {
    let parts = match is_quoted {
        true => Some(written.split('.').map(str::to_owned).collect()),
        false => sql_parts(written, |bare| dialect.unquoted(bare)),
    };
    match parts.as_deref() {
        Some([table]) => Ok(TableName { schema: None, table: table.clone() }),
        Some([schema, table]) => {
            Ok(TableName { schema: Some(schema.clone()), table: table.clone() })
        }
        _ => Err(invalid(format!("TableName {written} must be a table, or a schema and a table"))),
    }
}

/// The parts of a name in SQL, where each may be in any engine's quotes.
fn sql_parts(written: &str, unquoted: impl Fn(&str) -> String) -> Option<Vec<String>> {
    let (mut parts, mut letters) = (Vec::new(), written.trim().chars().peekable());
    loop {
        let mut part = String::new();
        if let Some(opening) = letters.next_if(|letter| matches!(letter, '"' | '`' | '[')) {
            let closing = if opening == '[' { ']' } else { opening };
            loop {
                let letter = letters.next()?;
                if letter == closing && letters.next_if_eq(&closing).is_none() {
                    break;
                }
                part.push(letter);
            }
        } else {
            part.extend(std::iter::from_fn(|| letters.next_if(|letter| *letter != '.')));
            part = unquoted(&part);
        }
        parts.push(part);
        match letters.next() {
            Some('.') => {}
            Some(_) => return None,
            None => return Some(parts),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unquoted_names_are_read_as_sql() {
        let parts = |written| sql_parts(written, str::to_lowercase).map(|parts| parts.join("|"));
        assert_eq!(parts("Sales.Orders").unwrap(), "sales|orders");
        assert_eq!(parts(r#"[a.]]B]."C""d""#).unwrap(), r#"a.]B|C"d"#);
        assert_eq!(parts("`open"), None);
        assert_eq!(parts("[a]; DROP TABLE b"), None);
    }
}
