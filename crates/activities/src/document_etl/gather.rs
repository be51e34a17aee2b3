//! Collects the rows of scripts into batches: one for each table and each set of columns that take their defaults.

use rows::Batch;
use scripts::{Cell, Row};

use super::targets::{Target, Targets};
use super::values::{Scratch, Values};
use crate::bulk_insert::columns;

/// Rows for the same columns of one table.
pub(super) struct Group {
    pub(super) table: usize,
    /// The table's columns that the batch fills, in rising order.
    pub(super) columns: Vec<usize>,
    pub(super) batch: Batch,
    pub(super) origins: Vec<Origin>,
}

/// What made a row.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    /// Its place among the documents that were gathered together.
    pub(super) document: usize,
    pub(super) transform: usize,
    pub(super) line: u32,
}

pub(super) struct Gatherer<'a> {
    targets: &'a Targets,
    tables: Vec<Gathering>,
    scratch: Scratch,
    /// The columns with a default that the current row names.
    overridden: Vec<usize>,
}

#[derive(Default)]
struct Gathering {
    /// The table's column for each of the engine's numbers of names.
    places: Vec<Option<usize>>,
    groups: Vec<OpenGroup>,
}

struct OpenGroup {
    overridden: Vec<usize>,
    /// By the table's columns. One without a default is NULL in the rows that do not name it.
    values: Vec<Option<Values>>,
    origins: Vec<Origin>,
}

impl<'a> Gatherer<'a> {
    pub(super) fn new(targets: &'a Targets) -> Self {
        let tables = targets.tables.iter().map(|_| Gathering::default()).collect();
        Self { targets, tables, scratch: Scratch::default(), overridden: Vec::new() }
    }

    /// Adds a row, or says why it does not fit. It may then be there in part, and its document must not be written.
    pub(super) fn add(
        &mut self,
        table: usize,
        id: &str,
        row: Row,
        origin: Origin,
    ) -> Result<(), String> {
        let (target, gathering) = (&self.targets.tables[table], &mut self.tables[table]);
        self.overridden.clear();
        for cell in row.cells() {
            let column = gathering.place(&cell, target)?;
            // A view does not tell the defaults of its table.
            if column != target.id && (target.is_view || target.table.columns[column].has_default) {
                self.overridden.push(column);
            }
        }
        self.overridden.sort_unstable();
        let group = gathering.group(&self.overridden, target);
        let Gathering { places, groups } = gathering;
        let OpenGroup { values, origins, .. } = &mut groups[group];
        let before = origins.len();
        origins.push(origin);
        let mut push = |column: usize, cell: Option<&Cell>| {
            let own = &target.table.columns[column];
            let values = values[column].get_or_insert_with(|| Values::new(&own.logical));
            values.fill(before);
            let pushed = match cell {
                _ if values.len() > before => Err("the row names it twice".to_owned()),
                Some(cell) => values.push(cell, &mut self.scratch),
                None => values.push_text(id).map_err(|why| format!("as an id, {why}")),
            };
            pushed.map_err(|why| format!("column {}: {why}", own.name))
        };
        push(target.id, None)?;
        for cell in row.cells() {
            if let Some(column) = places[cell.column].filter(|column| *column != target.id) {
                push(column, Some(&cell))?;
            }
        }
        Ok(())
    }

    /// The rows so far. It starts anew.
    pub(super) fn take(&mut self) -> Vec<Group> {
        let mut all = Vec::new();
        for (table, gathering) in self.tables.iter_mut().enumerate() {
            for OpenGroup { values, origins, .. } in gathering.groups.drain(..) {
                let finish = |(column, values): (usize, Option<Values>)| {
                    let mut values = values?;
                    values.fill(origins.len());
                    Some((column, values.finish()))
                };
                let (columns, values): (_, Vec<_>) =
                    values.into_iter().enumerate().filter_map(finish).unzip();
                let batch = Batch::new(origins.len(), values);
                all.push(Group { table, columns, batch, origins });
            }
        }
        all
    }
}

impl Gathering {
    fn place(&mut self, cell: &Cell, target: &Target) -> Result<usize, String> {
        if self.places.len() <= cell.column {
            self.places.resize(cell.column + 1, None);
        }
        if let Some(column) = self.places[cell.column] {
            return Ok(column);
        }
        let columns = &target.table.columns;
        let column = columns::require(columns, cell.name, "the row", "table")
            .map_err(|unknown| unknown.to_string())?;
        if columns[column].generated {
            return Err(format!("column {}: the table computes it itself", cell.name));
        }
        self.places[cell.column] = Some(column);
        Ok(column)
    }

    fn group(&mut self, overridden: &[usize], target: &Target) -> usize {
        // Rows that may refer to each other must stay in their order.
        let first = if target.refers_to_itself { self.groups.len().saturating_sub(1) } else { 0 };
        let known = (first..self.groups.len()).find(|at| self.groups[*at].overridden == overridden);
        known.unwrap_or_else(|| {
            let values = target.table.columns.iter().map(|_| None).collect();
            let overridden = overridden.to_vec();
            self.groups.push(OpenGroup { overridden, values, origins: Vec::new() });
            self.groups.len() - 1
        })
    }
}
