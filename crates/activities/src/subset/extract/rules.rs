//! What the input says, with the names that the catalog has.

use std::collections::{HashMap, HashSet};

use stores::walk::Reference;
use stores::{ErrorKind, Query, Result, Snapshot, Structure, TableName};

use super::input::{self, Exclusion, Input, Mode, condition, table_name};
use crate::bulk_insert::columns;

/// How a row was reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Role {
    Entry,
    Child,
    Parent,
}

pub(super) struct Rules {
    /// The entry tables, each with its branch's number and filter.
    pub(super) entries: Vec<(TableName, usize, Option<Query>)>,
    /// The database's keys, then the declared ones, then those that tables inherit. Several can be of one shape.
    pub(super) keys: Vec<Reference>,
    /// Tables, each with a level and its condition.
    pub(super) filters: Vec<(TableName, Option<u32>, Query)>,
    pub(super) max_level: u32,
    mode: Mode,
    excluded: HashSet<Shape>,
    switches: HashMap<TableName, bool>,
    /// Tables, each with one that inherits from it.
    pub(super) heirs: Vec<(TableName, TableName)>,
}

/// All that matters of a key: its child and parent, each with its columns.
pub(super) type Shape = (TableName, Vec<String>, TableName, Vec<String>);

pub(super) fn shape(key: &Reference) -> Shape {
    (key.child.clone(), key.columns.clone(), key.parent.clone(), key.parent_columns.clone())
}

impl Rules {
    pub(super) async fn read(snapshot: &mut dyn Snapshot, input: &Input) -> Result<Self> {
        let mut rules = Self {
            entries: Vec::new(),
            keys: snapshot.walker().references().await?,
            filters: Vec::new(),
            max_level: input.max_level.unwrap_or(u32::MAX),
            mode: input.mode,
            excluded: HashSet::new(),
            switches: HashMap::new(),
            heirs: snapshot.walker().heirs().await?,
        };
        for (index, relation) in input.relations.iter().enumerate() {
            let key = declare(snapshot, relation).await;
            rules.keys.push(key.map_err(at("Relations", index))?);
        }
        rules.hand_keys_down();
        for (index, branch) in input.branches.iter().enumerate() {
            let at = at("Branches", index);
            let name = table_name(&branch.schema_name, &branch.table_name);
            let filter = branch.filter.as_ref().map(|text| condition(text, &branch.params));
            let filter = filter.transpose().map_err(&at)?;
            for table in rules.family(snapshot, &name).await.map_err(at)? {
                rules.entries.push((table, index, filter.clone()));
            }
        }
        for (index, exclusion) in input.exclude.iter().enumerate() {
            rules.exclude(snapshot, exclusion).await.map_err(at("Exclude", index))?;
        }
        for (index, switch) in input.children.iter().enumerate() {
            let name = table_name(&switch.schema_name, &switch.table_name);
            let family = rules.family(snapshot, &name).await.map_err(at("Children", index))?;
            rules.switches.extend(family.into_iter().map(|table| (table, switch.follow)));
        }
        for (index, filter) in input.level_filters.iter().enumerate() {
            let at = at("LevelFilters", index);
            let name = table_name(&filter.schema_name, &filter.table_name);
            let query = condition(&filter.filter, &filter.params).map_err(&at)?;
            for table in rules.family(snapshot, &name).await.map_err(at)? {
                rules.filters.push((table, filter.level, query.clone()));
            }
        }
        Ok(rules)
    }

    /// Whether a table's rows bring their children when they are reached in this way.
    pub(super) fn brings_children(&self, table: &TableName, role: Role) -> bool {
        self.switches.get(table).copied().unwrap_or(match self.mode {
            Mode::Referenced => false,
            Mode::AllLimited => role != Role::Parent,
            Mode::All => true,
        })
    }

    pub(super) fn is_excluded(&self, key: &Reference) -> bool {
        self.excluded.contains(&shape(key))
    }

    /// A query on a table also sees the rows of its heirs, so its keys are taken to hold for those too.
    fn hand_keys_down(&mut self) {
        let inherited = self.heirs.iter().flat_map(|(ancestor, heir)| {
            let keys = self.keys.iter().filter(move |key| key.child == *ancestor);
            keys.map(|key| Reference { child: heir.clone(), is_proven: false, ..key.clone() })
        });
        let inherited: Vec<_> = inherited.collect();
        self.keys.extend(inherited);
    }

    /// A table, and then those that inherit from it.
    async fn family(
        &self,
        snapshot: &mut dyn Snapshot,
        name: &TableName,
    ) -> Result<Vec<TableName>> {
        let table = snapshot.walker().find(name).await?.ok_or_else(|| name.missing())?;
        let heirs = self.heirs.iter().filter(|(ancestor, _)| *ancestor == table);
        Ok([table.clone()].into_iter().chain(heirs.map(|(_, heir)| heir.clone())).collect())
    }

    async fn exclude(&mut self, snapshot: &mut dyn Snapshot, exclusion: &Exclusion) -> Result<()> {
        let Exclusion { schema_name, table_name: table, relation, columns: named } = exclusion;
        let family = self.family(snapshot, &table_name(schema_name, table)).await?;
        let keys: Vec<_> = self.keys.iter().filter(|key| family.contains(&key.child)).collect();
        let is_meant = |key: &&&Reference| {
            relation.as_ref().is_none_or(|name| columns::same_name(name, &key.name))
                && (named.is_empty()
                    || named.len() == key.columns.len()
                        && key.columns.iter().all(|own| columns::find(named, own).is_some()))
        };
        let meant: Vec<_> = keys.iter().filter(is_meant).collect();
        if meant.is_empty() && (relation.is_some() || !named.is_empty()) {
            let known = keys.iter().map(|key| format!("{} ({})", key.name, key.columns.join(", ")));
            return Err(ErrorKind::InvalidInput
                .because(format!("{} has no such key", family[0]))
                .and(format_args!("It has [{}]", Vec::from_iter(known).join(", "))));
        }
        // An heir can have the same key under a name of its own.
        let is_alike = |key: &&&Reference| {
            meant.iter().any(|one| (&one.columns, &one.parent) == (&key.columns, &key.parent))
        };
        self.excluded.extend(keys.iter().filter(is_alike).map(|key| shape(key)));
        Ok(())
    }
}

pub(super) fn at(list: &'static str, index: usize) -> impl Fn(stores::Error) -> stores::Error {
    move |error| error.at(format_args!("{list}[{index}]"))
}

async fn declare(snapshot: &mut dyn Snapshot, relation: &input::Relation) -> Result<Reference> {
    let parent_schema = relation.parent_schema_name.clone().or(relation.schema_name.clone());
    let child =
        describe(snapshot, &table_name(&relation.schema_name, &relation.table_name)).await?;
    let parent =
        describe(snapshot, &table_name(&parent_schema, &relation.parent_table_name)).await?;
    let columns = spelled(&child, &relation.columns, "Columns")?;
    let mut parent_columns = spelled(&parent, &relation.parent_columns, "ParentColumns")?;
    if parent_columns.is_empty() {
        let key = parent.primary_key.as_ref().ok_or_else(|| {
            let cause = format!("{} has no primary key: give ParentColumns", parent.name);
            ErrorKind::InvalidInput.because(cause)
        })?;
        parent_columns.extend(key.columns.iter().map(|column| column.name.clone()));
    }
    if columns.len() != parent_columns.len() {
        return Err(ErrorKind::InvalidInput.because(format!(
            "Columns ({}) must be as many as the parent's ({})",
            columns.join(", "),
            parent_columns.join(", ")
        )));
    }
    let name = || format!("{}_{}_relation", child.name.table, columns.join("_"));
    Ok(Reference {
        name: relation.name.clone().unwrap_or_else(name),
        child: child.name,
        columns,
        parent: parent.name,
        parent_columns,
        has_period: false,
        is_proven: false,
        is_partial: false,
    })
}

pub(super) async fn describe(snapshot: &mut dyn Snapshot, name: &TableName) -> Result<Structure> {
    let found = snapshot.walker().find(name).await?.ok_or_else(|| name.missing())?;
    snapshot.structure(&found).await?.ok_or_else(|| name.missing())
}

fn spelled(table: &Structure, names: &[String], key: &str) -> Result<Vec<String>> {
    let all = table.table().columns;
    let own = |name: &String| Ok(all[columns::require(&all, name, key, "table")?].name.clone());
    names.iter().map(own).collect()
}
