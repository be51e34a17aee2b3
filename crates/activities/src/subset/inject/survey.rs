//! Finding each table's place in the target, and all that does not fit. Nothing changes here.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rows::Cast;
use stores::{
    Access, ErrorKind, Filling, RECORDS, Result, Rival, Structure, TableName, Workspace, ddl,
};

use super::input::Input;
use crate::bulk_insert::columns;
use crate::design::Namespace;
use crate::query::given;
use crate::subset::archive::ArchivedTable;

/// More would not fit the cause of a failed task.
const MAX_LISTED_BYTES: usize = 20_000;

/// Where a table of the archive goes.
pub(super) struct Place<'a> {
    pub(super) archived: &'a ArchivedTable,
    pub(super) name: TableName,
    /// The names of its columns, cut to what the engine takes.
    pub(super) columns: Vec<String>,
    /// The table that is there, locked.
    pub(super) found: Option<Structure>,
}

impl Place<'_> {
    /// The name that a column of the archive has in the target.
    pub(super) fn column(&self, archived: &str) -> Option<&String> {
        let place =
            self.archived.structure.columns.iter().position(|column| column.name == archived)?;
        let Some(table) = &self.found else { return Some(&self.columns[place]) };
        let names: Vec<_> = table.columns.iter().map(|column| &column.name).collect();
        columns::find(&names, &self.columns[place]).map(|place| names[place])
    }
}

pub(super) async fn survey<'a>(
    workspace: &mut dyn Workspace,
    input: &Input,
    tables: &'a [ArchivedTable],
    notes: &mut Vec<String>,
) -> Result<Vec<Place<'a>>> {
    let dialect = workspace.dialect();
    let is_same_engine = tables.iter().all(|table| table.structure.engine == dialect.engine());
    let empty = Namespace::of(&*dialect, is_same_engine);
    let mut wanted = wanted_names(input, tables, workspace.has_schemas(), is_same_engine)?;
    settle_schemas(workspace, &mut wanted).await?;

    let (mut places, mut faults) = (Vec::new(), Vec::new());
    let (mut in_schema, mut owners) = (HashMap::new(), HashMap::new());
    for (archived, wanted) in tables.iter().zip(wanted) {
        if let Some(other) = owners.insert(wanted.clone(), &archived.structure.name) {
            faults.push(clash(other, &archived.structure.name, &wanted));
        }
        let names = in_schema.entry(wanted.schema.clone()).or_insert_with(|| {
            let mut names = empty.clone();
            names.reserve(RECORDS);
            names
        });
        let name = TableName { table: names.take(&wanted.table), ..wanted.clone() };
        if name != wanted {
            notes.push(format!("Table {} is called {}.", wanted.table, name.table));
        }
        let mut names = empty.clone();
        let columns =
            archived.structure.columns.iter().map(|column| names.take(&column.name)).collect();
        places.push(Place { archived, name, columns, found: None });
    }

    let exact: Vec<_> = places.iter().map(|place| place.name.clone()).collect();
    let mut in_order: Vec<_> = places.iter_mut().collect();
    in_order.sort_by_key(|place| place.name.to_string());
    owners.clear();
    for place in in_order {
        if workspace.is_view(&place.name).await? {
            faults.push(format!("{} is a view", place.name));
            continue;
        }
        let found = workspace.table(&place.name, Access::InTurn).await?;
        // Of two tables whose names differ only in case, each has its own.
        match found.filter(|table| table.name == place.name || !exact.contains(&table.name)) {
            Some(table) => {
                let own = &place.archived.structure.name;
                faults.extend(
                    owners
                        .insert(table.name.clone(), own)
                        .map(|other| clash(other, own, &table.name)),
                );
                place.found = Some(workspace.structure(&table).await?);
                place.name = table.name;
                faults.extend(mismatches(place));
            }
            None if input.create_tables => {}
            None => {
                faults.push(format!("table {} does not exist, and CreateTables is off", place.name))
            }
        }
    }
    match faults.is_empty() {
        true => Ok(places),
        false => Err(ErrorKind::InvalidInput
            .because(format!("the target does not fit the archive: {}", list(&faults)))
            .and("Nothing was changed")),
    }
}

/// As many as a cause has room for.
pub(super) fn list(faults: &[String]) -> String {
    let mut bytes = 0;
    let fits = |fault: &&String| {
        bytes += fault.len();
        bytes <= MAX_LISTED_BYTES
    };
    let (listed, rest) = faults.split_at(faults.iter().take_while(fits).count());
    rest.iter().for_each(|fault| tracing::warn!("{fault}"));
    match rest.len() {
        0 => listed.join("; "),
        more => format!("{}; and {more} more, which the worker's log has", listed.join("; ")),
    }
}

fn clash(one: &TableName, other: &TableName, target: &TableName) -> String {
    format!("{one} and {other} would both go into {target}, so name one of them in TableNames")
}

/// A schema's name says where a table belongs only among others, or in the same engine. Elsewhere it is just the
/// source's default, or even the source itself.
fn wanted_names(
    input: &Input,
    tables: &[ArchivedTable],
    has_schemas: bool,
    is_same_engine: bool,
) -> Result<Vec<TableName>> {
    let mut names: Vec<_> = tables.iter().map(|table| table.structure.name.clone()).collect();
    let schemas: BTreeSet<_> = names.iter().filter_map(|name| name.schema.clone()).collect();
    let schemas = Vec::from_iter(schemas);
    let unknown = |key: &str, name: &str, known: &[String]| {
        ErrorKind::InvalidInput.because(format!(
            "{key}: {name} is not exactly one of those that the archive has: {}",
            list(known)
        ))
    };
    let mut moved = BTreeMap::new();
    for (from, to) in &input.schemas {
        let place =
            columns::find(&schemas, from).ok_or_else(|| unknown("Schemas", from, &schemas))?;
        moved.insert(&schemas[place], to);
    }
    let (full, bare): (Vec<_>, Vec<_>) =
        names.iter().map(|name| (name.to_string(), name.table.clone())).unzip();
    for (from, to) in &input.table_names {
        let place = columns::find(&full, from).or_else(|| columns::find(&bare, from));
        names[place.ok_or_else(|| unknown("TableNames", from, &full))?].table.clone_from(to);
    }
    let keeps_schemas = has_schemas && (is_same_engine || schemas.len() > 1);
    for name in &mut names {
        name.schema = match name.schema.as_ref().and_then(|schema| moved.get(schema)) {
            Some(to) => given(Some((*to).clone())),
            None => {
                given(input.schema_name.clone()).or(name.schema.take().filter(|_| keeps_schemas))
            }
        };
    }
    Ok(names)
}

/// Spells the schemas as the target does, and waits until no other inject is at work in them.
async fn settle_schemas(workspace: &mut dyn Workspace, names: &mut [TableName]) -> Result<()> {
    let mut spellings = BTreeMap::<_, Option<String>>::new();
    for name in names {
        if !spellings.contains_key(&name.schema) {
            name.schema
                .iter()
                .try_for_each(|schema| ddl::check_length(&*workspace.dialect(), schema))?;
            let found = workspace.schema(name.schema.as_deref()).await?;
            spellings.insert(name.schema.clone(), found.or(name.schema.clone()));
        }
        name.schema = spellings[&name.schema].clone();
    }
    let schemas = spellings.into_values().map(|schema| schema.unwrap_or_default().to_lowercase());
    for schema in schemas.collect::<BTreeSet<_>>() {
        workspace.claim(&format!("inject into {schema}"), Rival::Await).await?;
    }
    Ok(())
}

fn mismatches(place: &Place) -> Vec<String> {
    let Some(table) = &place.found else { return Vec::new() };
    let name = &table.name;
    let is_computed = |filling: &Option<Filling>| matches!(filling, Some(Filling::Generated(_)));
    let (mut faults, mut filled) = (Vec::new(), BTreeSet::new());
    for from in &place.archived.structure.columns {
        let found = place.column(&from.name);
        let Some(to) = table.columns.iter().find(|column| Some(&column.name) == found) else {
            faults.push(format!("{name} has no column {}", from.name));
            continue;
        };
        let column = format!("{name}.{}", to.name);
        if !filled.insert(&to.name) {
            faults.push(format!("{column} would get two columns of the archive"));
        } else if !is_computed(&to.filling) {
            let impossible = Cast::new(&from.logical, &to.logical).err();
            faults.extend(impossible.map(|impossible| format!("{column}: {impossible}")));
        } else if !is_computed(&from.filling) {
            faults.push(format!("{column} is generated, so it cannot keep the archive's values"));
        }
    }
    let unfilled = table.columns.iter().filter(|column| !filled.contains(&column.name));
    for column in unfilled.filter(|column| !column.nullable && column.filling.is_none()) {
        faults.push(format!(
            "{name}.{} is NOT NULL without a default, and the archive lacks it",
            column.name
        ));
    }
    faults
}
