//! Creating the tables that the target lacks.

use std::collections::{BTreeSet, HashMap};

use stores::{
    Check, Completion, Dialect, Filling, ForeignKey, Index, Result, Structure, Workspace, ddl,
};

use super::survey::Place;
use super::untrusted::Guard;
use crate::design::key_types::{self, NewTable};
use crate::design::{self, Namespace};

pub(super) async fn create(
    workspace: &mut dyn Workspace,
    places: &[Place<'_>],
    notes: &mut Vec<String>,
) -> Result<Completion> {
    let new: Vec<_> = places.iter().filter(|place| place.found.is_none()).collect();
    if new.is_empty() {
        return Ok(Completion::default());
    }
    let dialect = workspace.dialect();
    let is_same_engine =
        new.iter().all(|place| place.archived.structure.engine == dialect.engine());
    let empty = Namespace::of(&*dialect, is_same_engine);
    workspace.prepare_to_create().await?;
    let mut in_schema = HashMap::new();
    for schema in new.iter().map(|place| place.name.schema.as_deref()).collect::<BTreeSet<_>>() {
        if let Some(name) = schema
            && workspace.schema(schema).await?.is_none()
        {
            workspace.create_schema(name).await?;
        }
        let mut names = empty.clone();
        let here = new.iter().filter(|place| place.name.schema.as_deref() == schema);
        for name in
            workspace.taken_names(schema).await?.iter().chain(here.map(|place| &place.name.table))
        {
            names.reserve(name);
        }
        in_schema.insert(schema, names);
    }

    let mut tables = adapted(&*dialect, &new, is_same_engine, notes);
    for (place, table) in new.iter().zip(&mut tables) {
        rename(places, place, table, is_same_engine, notes);
        if let Some(names) = in_schema.get_mut(&place.name.schema.as_deref()) {
            notes.extend(design::rename_keys(&*dialect, &empty, names, table));
        }
        if table.engine == dialect.engine() {
            keep_what_works(workspace, table).await?;
        }
        let left_out = ddl::define(table, &*dialect).left_out;
        notes.extend(left_out.iter().map(|what| format!("{}: not carried: {what}.", table.name)));
    }
    workspace.create_tables(&tables).await
}

/// The structures, still under the archive's names, with types that the engine can give their keys.
fn adapted(
    dialect: &dyn Dialect,
    new: &[&Place],
    is_same_engine: bool,
    notes: &mut Vec<String>,
) -> Vec<Structure> {
    let mut tables: Vec<_> =
        new.iter().map(|place| (place.archived.structure.clone(), Vec::new())).collect();
    tables.iter_mut().for_each(|(table, _)| table.foreign_keys.retain(|key| !key.is_virtual));
    if !is_same_engine {
        let all = tables.iter_mut().zip(new);
        let all = all.map(|((table, notes), place)| NewTable {
            table,
            name: &place.name,
            has_keys: true,
            notes,
        });
        key_types::adapt(dialect, all.collect());
    }
    let (tables, changes): (_, Vec<_>) = tables.into_iter().unzip();
    notes.extend(changes.concat());
    tables
}

/// Gives a table the target's names, and leads its foreign keys to their parents there.
fn rename(
    places: &[Place],
    place: &Place,
    table: &mut Structure,
    is_same_engine: bool,
    notes: &mut Vec<String>,
) {
    table.name = place.name.clone();
    for (old, new) in
        table.columns.iter().zip(&place.columns).filter(|(old, new)| old.name != **new)
    {
        notes.push(format!("{}: column {} is called {new}.", place.name, old.name));
    }
    design::rename_columns(table, |name| {
        if let Some(new) = place.column(name) {
            name.clone_from(new);
        }
    });
    for key in std::mem::take(&mut table.foreign_keys) {
        match lead(places, &key, is_same_engine) {
            Ok(key) => table.foreign_keys.push(key),
            Err(why) => {
                table.left_out.push(format!("foreign key {} to {}, {why}", key.name, key.parent))
            }
        }
    }
}

fn lead(
    places: &[Place],
    key: &ForeignKey,
    is_same_engine: bool,
) -> Result<ForeignKey, &'static str> {
    let parent = places.iter().find(|place| place.archived.structure.name == key.parent);
    let parent = parent.ok_or("which is not in the archive")?;
    let names = key.parent_columns.iter().map(|name| parent.column(name).cloned());
    let parent_columns = names.collect::<Option<Vec<_>>>().ok_or("which lacks its columns")?;
    let has_key = match &parent.found {
        Some(table) => design::has_unique_key(table, &parent_columns),
        None => {
            is_same_engine
                || design::has_unique_key(&parent.archived.structure, &key.parent_columns)
        }
    };
    match has_key {
        true => Ok(ForeignKey { parent: parent.name.clone(), parent_columns, ..key.clone() }),
        false => Err("which has no unique key on its columns"),
    }
}

/// A part of a table that the source's catalog spelled, and that a table can do without.
enum Part {
    Type(usize, String),
    Filling(usize, Filling),
    PrimaryKeyOptions(String),
    Check(Check),
    Index(Index),
}

/// Leaves out the archive's SQL where it is not plainly harmless, or needs what the target lacks.
async fn keep_what_works(workspace: &mut dyn Workspace, table: &mut Structure) -> Result<()> {
    let guard = Guard(workspace.lexicon());
    let mut parts = Part::strip(table, &*workspace.dialect());
    parts.retain(|part| {
        let is_harmless = part.is_harmless(guard);
        if !is_harmless {
            let what = part.describe(table);
            table.left_out.push(format!("{what}, whose SQL is not known to be harmless"));
        }
        is_harmless
    });
    let mut whole = table.clone();
    parts.iter().for_each(|part| part.add_to(&mut whole));
    if workspace.rehearse(&whole).await?.is_none() {
        *table = whole;
        return Ok(());
    }
    for part in parts {
        let mut larger = table.clone();
        part.add_to(&mut larger);
        match workspace.rehearse(&larger).await? {
            None => *table = larger,
            Some(lack) => {
                let (what, lack) = (part.describe(table), lack.to_string());
                table.left_out.push(format!(
                    "{what}: {}",
                    lack.split(" (SQLSTATE").next().unwrap_or_default()
                ));
            }
        }
    }
    Ok(())
}

impl Part {
    /// Leaves the columns with their logical types, and the keys. A part comes after those that it may need.
    fn strip(table: &mut Structure, dialect: &dyn Dialect) -> Vec<Self> {
        let foreign = Structure { engine: String::new(), ..table.clone() };
        let (mut parts, mut fillings) = (Vec::new(), Vec::new());
        let columns = table.columns.iter_mut().zip(ddl::column_types(&foreign, dialect));
        for (place, (column, plain)) in columns.enumerate() {
            if column.declared != plain.sql {
                parts.push(Self::Type(place, std::mem::replace(&mut column.declared, plain.sql)));
            }
            fillings.extend(column.filling.take().map(|filling| Self::Filling(place, filling)));
        }
        parts.extend(fillings);
        let options = table.primary_key.as_mut().and_then(|key| key.special.take());
        parts.extend(options.map(Self::PrimaryKeyOptions));
        parts.extend(table.checks.drain(..).map(Self::Check));
        parts.extend(table.indexes.drain(..).map(Self::Index));
        parts
    }

    fn add_to(&self, table: &mut Structure) {
        match self {
            Self::Type(place, sql) => table.columns[*place].declared.clone_from(sql),
            Self::Filling(place, filling) => table.columns[*place].filling = Some(filling.clone()),
            Self::PrimaryKeyOptions(sql) => {
                table.primary_key.iter_mut().for_each(|key| key.special = Some(sql.clone()))
            }
            Self::Check(check) => table.checks.push(check.clone()),
            Self::Index(index) => table.indexes.push(index.clone()),
        }
    }

    fn is_harmless(&self, guard: Guard) -> bool {
        match self {
            Self::Type(_, sql) => guard.allows_type(sql),
            Self::Filling(_, Filling::Expression(sql) | Filling::Generated(sql))
            | Self::Check(Check { sql, .. }) => guard.allows_expression(sql),
            Self::PrimaryKeyOptions(sql) | Self::Index(Index { special: Some(sql), .. }) => {
                guard.allows_index(sql)
            }
            Self::Filling(_, Filling::Constant(_) | Filling::Now | Filling::Counter { .. })
            | Self::Index(Index { special: None, .. }) => true,
        }
    }

    fn describe(&self, table: &Structure) -> String {
        let name = |place: &usize| &table.columns[*place].name;
        match self {
            Self::Type(place, _) => format!(
                "the declared type of column {} (it is {})",
                name(place),
                table.columns[*place].declared
            ),
            Self::Filling(place, Filling::Generated(_)) => {
                format!("the expression that computes column {}", name(place))
            }
            Self::Filling(place, _) => format!("the default of column {}", name(place)),
            Self::PrimaryKeyOptions(_) => "the options of its primary key".to_owned(),
            Self::Check(check) => format!("check {}", check.name),
            Self::Index(index) => {
                format!("{}index {}", if index.unique { "unique " } else { "" }, index.name)
            }
        }
    }
}
