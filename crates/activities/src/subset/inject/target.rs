//! The tables that get the rows, and the keys between them.

use std::collections::HashMap;

use stores::{
    Access, Deferral, Dialect, Error, Index, Result, Structure, Table, TableName, Workspace,
};

use super::survey::Place;
use crate::bulk_insert::columns;
use crate::subset::archive::{ArchivedTable, partial_key};

/// A table of the archive with the locked table that it goes into.
pub(super) struct Target<'a> {
    pub(super) archived: &'a ArchivedTable,
    pub(super) table: Table,
    /// What stands for its rows after `FROM`.
    pub(super) rows: String,
    structure: Structure,
    is_new: bool,
    /// For each column of the archive, the table's.
    places: Vec<usize>,
    /// The columns by which a row of the archive is found in the table. Without any, all of its values count.
    pub(super) key: Vec<usize>,
}

/// A foreign key of the target's or of the archive's.
pub(super) struct Reference {
    pub(super) name: String,
    pub(super) child: usize,
    pub(super) columns: Vec<usize>,
    pub(super) parent_name: TableName,
    /// `None` for a table that the archive lacks.
    pub(super) parent: Option<usize>,
    pub(super) parent_columns: Vec<String>,
    /// Whether the target has it, or gets it.
    pub(super) is_enforced: bool,
    /// Whether the target checks it now, and cannot be asked to wait.
    pub(super) is_immediate: bool,
    /// Whether only some partitions of the source had it. It then orders the tables, and is not proved.
    pub(super) is_partial: bool,
}

impl<'a> Target<'a> {
    pub(super) async fn of(workspace: &mut dyn Workspace, place: Place<'a>) -> Result<Self> {
        let is_new = place.found.is_none();
        let structure = match place.found {
            Some(found) => found,
            None => {
                let table = workspace.table(&place.name, Access::InTurn).await?;
                workspace.structure(&table.ok_or_else(|| place.name.missing())?).await?
            }
        };
        let table = structure.table();
        let find = |name: &String| columns::require(&table.columns, name, "Archive", "table");
        let places = place.columns.iter().map(find).collect::<Result<_>>()?;
        // Where the source's table had heirs, their rows are others than its own, whatever their keys.
        let rows = match has(&place.archived.structure, "the rows of ") {
            true => workspace.leave_heirs_out(&table)?,
            false => workspace.dialect().table(&table.name),
        };
        let target = Self {
            archived: place.archived,
            table,
            rows,
            structure,
            is_new,
            places,
            key: Vec::new(),
        };
        Ok(Self { key: target.find_key().unwrap_or_default(), ..target })
    }

    /// The table's own key comes first, since it is indexed and is what the table would refuse a row for.
    fn find_key(&self) -> Option<Vec<usize>> {
        let names = |index: &Index| {
            index.columns.iter().map(|column| column.name.clone()).collect::<Vec<_>>()
        };
        let own = keys(&self.structure).filter_map(|index| self.own_places(&names(index)));
        let archived =
            keys(&self.archived.structure).filter_map(|index| self.archived_places(&names(index)));
        own.chain(archived)
            .find(|key| !key.is_empty() && key.iter().all(|column| self.places.contains(column)))
    }

    fn own_places(&self, names: &[String]) -> Option<Vec<usize>> {
        names.iter().map(|name| columns::find(&self.table.columns, name)).collect()
    }

    /// The table's columns for those that the archive calls so.
    fn archived_places(&self, names: &[String]) -> Option<Vec<usize>> {
        let columns = &self.archived.structure.columns;
        let place = |name: &String| columns.iter().position(|column| column.name == *name);
        names.iter().map(|name| Some(self.places[place(name)?])).collect()
    }

    /// Pairs of a column of the archive and the table's column that it fills.
    pub(super) fn pairs(&self) -> Vec<(usize, usize)> {
        let pairs = self.places.iter().copied().enumerate();
        pairs.filter(|(_, to)| !self.table.columns[*to].generated).collect()
    }

    /// The table's side of the `pairs`.
    pub(super) fn written(&self) -> Vec<usize> {
        self.pairs().into_iter().map(|(_, to)| to).collect()
    }

    /// What a stage holds: the `pairs`, and then the generated columns of the key.
    pub(super) fn staged(&self) -> Vec<(usize, usize)> {
        let is_extra =
            |(_, to): &(usize, usize)| self.table.columns[*to].generated && self.key.contains(to);
        self.pairs()
            .into_iter()
            .chain(self.places.iter().copied().enumerate().filter(is_extra))
            .collect()
    }

    /// The written columns outside the key.
    pub(super) fn values(&self) -> Vec<usize> {
        self.written().into_iter().filter(|column| !self.key.contains(column)).collect()
    }

    /// Whether an update may not set a column.
    pub(super) fn is_fixed(&self, column: usize) -> bool {
        matches!(
            self.structure.columns[column].filling,
            Some(stores::Filling::Counter { always: true, .. })
        )
    }

    /// Whether a row may not arrive as it was sent.
    pub(super) fn has_triggers(&self) -> bool {
        has(&self.structure, "trigger ")
    }

    /// Whether a statement may be turned into another.
    pub(super) fn has_rules(&self) -> bool {
        has(&self.structure, "rule ")
    }

    pub(super) fn names(&self, columns: &[usize]) -> Vec<String> {
        columns.iter().map(|column| self.table.columns[*column].name.clone()).collect()
    }

    /// What follows `FROM` for the rows of a stage whose keys the table has.
    pub(super) fn found_in(&self, dialect: &dyn Dialect, stage: &Table) -> String {
        let key = dialect.identifiers(&self.names(&self.key));
        let (stage, table) = (dialect.table(&stage.name), &self.rows);
        format!("{stage} WHERE ({key}) IN (SELECT {key} FROM {table})")
    }

    /// Holds for rows of the table `t` and a stage `s` that have the same key.
    pub(super) fn same_key(&self, dialect: &dyn Dialect) -> String {
        let equal = |name: String| format!("t.{0} = s.{0}", dialect.identifier(&name));
        self.names(&self.key).into_iter().map(equal).collect::<Vec<_>>().join(" AND ")
    }

    /// How many rows of a stage the table has with other values in these columns.
    pub(super) async fn count_differing(
        &self,
        workspace: &mut dyn Workspace,
        stage: &Table,
        columns: &[usize],
    ) -> Result<u64> {
        if columns.is_empty() {
            return Ok(0);
        }
        let (dialect, differ) = (workspace.dialect(), workspace.differ(&self.table, columns)?);
        let (stage, table) = (dialect.table(&stage.name), &self.rows);
        let same_key = self.same_key(&*dialect);
        workspace.count(&format!("{stage} s, {table} t WHERE {same_key} AND {differ}")).await
    }

    pub(super) fn blame(&self, error: Error) -> Error {
        error.at(format_args!("table {}", self.table.name))
    }
}

fn has(table: &Structure, part: &str) -> bool {
    table.left_out.iter().any(|other| other.starts_with(part))
}

/// The primary key, and then the unique keys that every row has.
fn keys(table: &Structure) -> impl Iterator<Item = &Index> {
    let is_required =
        |name: &String| table.columns.iter().any(|column| column.name == *name && !column.nullable);
    let is_total = move |index: &&Index| {
        index.unique
            && index.special.is_none()
            && index.columns.iter().all(|column| is_required(&column.name))
    };
    table.primary_key.iter().chain(table.indexes.iter().filter(is_total))
}

/// The keys that the target has, and then those that only the archive knows between its own tables.
pub(super) fn references(targets: &[Target]) -> Vec<Reference> {
    let by_name: HashMap<_, _> = targets.iter().map(|target| &target.table.name).zip(0..).collect();
    let by_archived_name: HashMap<_, usize> =
        targets.iter().map(|target| &target.archived.structure.name).zip(0..).collect();
    let mut all = Vec::new();
    for (child, target) in targets.iter().enumerate() {
        let own = target.structure.foreign_keys.iter().filter_map(|key| {
            Some(Reference {
                name: key.name.clone(),
                child,
                columns: target.own_places(&key.columns)?,
                parent_name: key.parent.clone(),
                parent: by_name.get(&key.parent).copied(),
                parent_columns: key.parent_columns.clone(),
                is_enforced: true,
                is_immediate: key.deferral == Deferral::Never,
                is_partial: false,
            })
        });
        let archived = target.archived.structure.foreign_keys.iter().filter_map(|key| {
            let place = *by_archived_name.get(&key.parent)?;
            let parent = &targets[place];
            Some(Reference {
                name: key.name.clone(),
                child,
                columns: target.archived_places(&key.columns)?,
                parent_name: parent.table.name.clone(),
                parent: Some(place),
                parent_columns: parent.names(&parent.archived_places(&key.parent_columns)?),
                is_enforced: target.is_new && !key.is_virtual,
                is_immediate: false,
                is_partial: target.archived.structure.left_out.contains(&partial_key(&key.name)),
            })
        });
        let mut keys: Vec<Reference> = own.collect();
        for key in archived {
            let is_same = |other: &Reference| {
                (&other.columns, other.parent, &other.parent_columns)
                    == (&key.columns, key.parent, &key.parent_columns)
            };
            if !keys.iter().any(is_same) {
                keys.push(key);
            }
        }
        all.extend(keys);
    }
    all
}
