//! What the new tables are to look like: their names, and the keys that can be carried.

use std::collections::{BTreeMap, HashSet};

use stores::{
    Column, ColumnStructure, Dialect, ErrorKind, ForeignKey, Index, IndexColumn, NewColumn, Result,
    Source, Structure, ddl,
};

use super::plan::Carry;
use super::route::Job;
use super::survey::Site;
use crate::bulk_insert::columns;
use crate::design::{self, Namespace, key_types, named_key};

pub(super) fn name_columns(site: &Site, job: &mut Job, source: &[Column]) {
    let mut names = site.namespace();
    job.source_names = source.iter().map(|column| column.name.clone()).collect();
    let renamed = |column: &Column| Column { name: names.take(&column.name), ..column.clone() };
    job.columns = source.iter().map(renamed).collect();
}

/// A table with the columns of a source, and with the indexes that the step asks for.
pub(super) async fn of_columns(
    dialect: &dyn Dialect,
    job: &Job,
    source: &mut dyn Source,
) -> Result<Structure> {
    let mut table = Structure {
        engine: dialect.engine().to_owned(),
        name: job.name.clone(),
        is_view: false,
        columns: Vec::new(),
        primary_key: None,
        indexes: Vec::new(),
        foreign_keys: Vec::new(),
        checks: Vec::new(),
        estimated_rows: None,
        left_out: Vec::new(),
    };
    if let (Some(Carry::Indexes { suffix, .. }), Some(original)) = (&job.step.create, &job.original)
    {
        for index in original
            .primary_key
            .iter()
            .map(|key| named_key(&original.name.table, key))
            .chain(original.indexes.clone())
        {
            let start = if index.name.starts_with(|c: char| c.is_ascii_digit()) { "i" } else { "" };
            let mut copy =
                Index { name: format!("{start}{}{suffix}", index.name), constraint: None, ..index };
            let mut is_whole = copy.special.is_none();
            for column in &mut copy.columns {
                match columns::find(&job.source_names, &column.name) {
                    Some(place) => column.name.clone_from(&job.columns[place].name),
                    None => is_whole = false,
                }
            }
            match is_whole {
                true => table.indexes.push(copy),
                false => table
                    .left_out
                    .push(format!("index {}, which needs more than the copied columns", copy.name)),
            }
        }
    }
    let place = |part: &IndexColumn| job.columns.iter().position(|column| column.name == part.name);
    let places = |index: &Index| index.columns.iter().filter_map(place).collect();
    let keys: Vec<_> = table.indexes.iter().map(places).collect();
    let columns: Vec<_> = (job.columns.iter().cloned().zip(source.declared_types().await?))
        .map(|(Column { name, logical, .. }, declared)| NewColumn { name, logical, declared })
        .collect();
    let types = ddl::new_types(dialect, &columns, &keys);
    for (NewColumn { name, logical, .. }, new) in columns.into_iter().zip(types) {
        table.left_out.extend(new.lacks.map(|lacks| format!("room for {lacks} in column {name}")));
        table.columns.push(ColumnStructure {
            name,
            logical,
            declared: new.sql,
            nullable: true,
            filling: None,
        });
    }
    Ok(table)
}

/// Gives each blueprint the destination's names, and each job its notes.
pub(super) fn complete(site: &Site, jobs: &mut [Job]) -> Result<()> {
    refuse_referred_drops(site, jobs)?;
    if !site.is_same_engine {
        let new = jobs.iter_mut().filter_map(|job| {
            Some(key_types::NewTable {
                table: &mut job.blueprint.as_mut()?.structure,
                name: &job.name,
                has_keys: matches!(job.step.create, Some(Carry::Everything { foreign_keys: true })),
                notes: &mut job.notes,
            })
        });
        key_types::adapt(&*site.dialect, new.collect());
    }
    let mut schemas = BTreeMap::new();
    for index in 0..jobs.len() {
        let Some(mut blueprint) = jobs[index].blueprint.clone() else { continue };
        let (job, table) = (&jobs[index], &mut blueprint.structure);
        table.name = job.name.clone();
        if let Some(Carry::Everything { foreign_keys }) = job.step.create {
            design::rename_columns(table, |name| new_name(job, name));
            for key in std::mem::take(&mut table.foreign_keys) {
                let carried = if foreign_keys { lead(site, jobs, &key) } else { Err("as asked") };
                match carried {
                    Ok(key) => table.foreign_keys.push(key),
                    Err(why) => table
                        .left_out
                        .push(format!("foreign key {} to {}, {why}", key.name, key.parent)),
                }
            }
        }
        let names =
            schemas.entry(job.name.schema.clone()).or_insert_with(|| taken_names(site, jobs, job));
        let mut notes = design::rename_keys(&*site.dialect, &site.namespace(), names, table);
        for (old, new) in
            job.source_names.iter().zip(&job.columns).filter(|(old, new)| **old != new.name)
        {
            notes.push(format!("{}: column {old} is called {}.", job.name, new.name));
        }
        let left_out = ddl::define(table, &*site.dialect).left_out;
        notes.extend(left_out.iter().map(|what| format!("{}: not carried: {what}.", job.name)));
        jobs[index].notes.extend(notes);
        jobs[index].blueprint = Some(blueprint);
    }
    Ok(())
}

/// Dropping a table would take the key from another, or even its rows.
fn refuse_referred_drops(site: &Site, jobs: &[Job]) -> Result<()> {
    let staying =
        jobs.iter().filter(|job| !job.is_dropped()).filter_map(|job| job.existing.as_ref());
    for table in staying.chain(&site.others) {
        for key in &table.foreign_keys {
            if let Some(job) = jobs.iter().find(|job| job.is_dropped() && job.name == key.parent) {
                let cause = format!("it cannot be dropped, because {} refers to it", table.name);
                return Err(
                    job.blame(ErrorKind::InvalidInput.because(cause).and("Nothing was changed"))
                );
            }
        }
    }
    Ok(())
}

fn new_name(job: &Job, column: &mut String) {
    if let Some(place) = columns::find(&job.source_names, column) {
        column.clone_from(&job.columns[place].name);
    }
}

/// Leads a foreign key to the copy of its parent, or says why not.
fn lead(site: &Site, jobs: &[Job], key: &ForeignKey) -> Result<ForeignKey, &'static str> {
    let is_parent = |job: &&Job| {
        job.status.is_some() && job.original.as_ref().is_some_and(|table| table.name == key.parent)
    };
    let job = jobs.iter().find(is_parent).ok_or("which is not among the tables")?;
    let parent = job.blueprint.as_ref().and(job.original.as_ref()).or(job.existing.as_ref());
    let has_key = parent.is_some_and(|parent| design::has_unique_key(parent, &key.parent_columns));
    let is_exact_copy = site.is_same_engine && job.blueprint.is_some();
    if !has_key && !is_exact_copy {
        return Err("which has no unique key on its columns");
    }
    let mut key = ForeignKey { parent: job.name.clone(), ..key.clone() };
    for name in &mut key.parent_columns {
        new_name(job, name);
        if let (None, Some(table)) = (&job.blueprint, job.existing.as_ref().map(Structure::table))
            && let Some(place) = columns::find(&table.columns, name)
        {
            name.clone_from(&table.columns[place].name);
        }
    }
    Ok(key)
}

/// The names in a job's schema that will still be there, and those of the new tables.
fn taken_names(site: &Site, jobs: &[Job], beside: &Job) -> Namespace {
    let (schema, mut names) = (&site.schemas[&beside.name.schema], site.namespace());
    let here = || jobs.iter().filter(|job| job.name.schema == beside.name.schema);
    let dropped: HashSet<_> =
        here().filter(|job| job.is_dropped()).map(|job| &job.name.table).collect();
    let keys =
        schema.key_names.iter().filter(|(_, table)| !dropped.contains(table)).map(|(key, _)| key);
    for name in keys.chain(&schema.tables).chain(here().map(|job| &job.name.table)) {
        names.reserve(name);
    }
    names
}
