//! The tables that a subset can reach, and the relations between them.
//!
//! Which these are follows from the keys and the input alone. So an archive has the same tables whatever its rows,
//! and a table that cannot be read is refused before any row is.

use std::collections::{HashMap, HashSet, VecDeque};

use stores::walk::{Reference, Sight, WalkedTable};
use stores::{Deferral, ErrorKind, ForeignKey, Reaction, Result, Snapshot, TableName};

use super::input::Input;
use super::rules::{Role, Rules, shape};
use crate::subset::archive::partial_key;

pub(super) struct Graph {
    pub(super) rules: Rules,
    /// In the order in which they are reached.
    pub(super) tables: Vec<WalkedTable>,
    /// Every key of those tables, once.
    pub(super) relations: Vec<Relation>,
    /// The place of each table.
    pub(super) places: HashMap<TableName, usize>,
    pub(super) notes: Vec<String>,
}

pub(super) struct Relation {
    pub(super) key: Reference,
    pub(super) child: usize,
    pub(super) parent: usize,
    /// Whether a parent may bring its children by it.
    pub(super) leads_down: bool,
}

/// A table that is reached, at a level and by a key.
type Arrival<'a> = (&'a TableName, Role, u32, Option<&'a Reference>);

impl Graph {
    pub(super) async fn survey(snapshot: &mut dyn Snapshot, input: &Input) -> Result<Self> {
        let rules = Rules::read(snapshot, input).await?;
        let mut shapes = HashSet::new();
        let keys: Vec<_> = rules.keys.iter().filter(|key| shapes.insert(shape(key))).collect();
        let mut by_table = HashMap::<_, Vec<_>>::new();
        for key in &keys {
            by_table.entry((&key.child, Role::Parent)).or_default().push((&key.parent, *key));
            if !rules.is_excluded(key) {
                by_table.entry((&key.parent, Role::Child)).or_default().push((&key.child, *key));
            }
        }

        let (mut tables, mut places, mut notes) = (Vec::new(), HashMap::new(), Vec::new());
        let (mut visited, mut searched_schemas) = (HashSet::new(), HashSet::new());
        let mut queue: VecDeque<Arrival> =
            rules.entries.iter().map(|(table, ..)| (table, Role::Entry, 0, None)).collect();
        while let Some(arrival @ (name, role, level, _)) = queue.pop_front() {
            let descends = rules.brings_children(name, role) && level < rules.max_level;
            if !visited.insert((name, descends)) {
                continue;
            }
            if !places.contains_key(name) {
                let Some(table) = admit(snapshot, arrival, &mut notes).await? else { continue };
                places.insert(name.clone(), tables.len());
                tables.push(table);
            }
            if descends && searched_schemas.insert(&name.schema) {
                notes.extend(check_sight(snapshot, name, input).await?);
            }
            for role in [Role::Parent].into_iter().chain(descends.then_some(Role::Child)) {
                let next = by_table.get(&(name, role)).into_iter().flatten();
                queue.extend(next.map(|(table, key)| (*table, role, level + 1, Some(*key))));
            }
        }

        let relations = keys.into_iter().filter_map(|key| {
            let (child, parent) = (*places.get(&key.child)?, *places.get(&key.parent)?);
            Some(Relation { key: key.clone(), child, parent, leads_down: !rules.is_excluded(key) })
        });
        let mut graph = Self { relations: relations.collect(), rules, tables, places, notes };
        graph.record_keys()?;
        Ok(graph)
    }

    pub(super) fn name(&self, table: usize) -> &TableName {
        &self.tables[table].structure.name
    }

    /// Gives each structure the keys that are followed. Those that its table does not have itself are virtual.
    fn record_keys(&mut self) -> Result<()> {
        let known: HashSet<_> = self.rules.keys.iter().map(|key| (&key.child, &key.name)).collect();
        for (place, WalkedTable { structure, .. }) in self.tables.iter_mut().enumerate() {
            if structure
                .foreign_keys
                .iter()
                .any(|own| !known.contains(&(&structure.name, &own.name)))
            {
                return Err(ErrorKind::QueryFailed
                    .because(format!("the keys of {} changed while they were read", structure.name))
                    .and("Run this again"));
            }
            let own = std::mem::take(&mut structure.foreign_keys);
            for Relation { key, .. } in self.relations.iter().filter(|one| one.child == place) {
                let is_same = |own: &&ForeignKey| {
                    (&own.columns, &own.parent, &own.parent_columns)
                        == (&key.columns, &key.parent, &key.parent_columns)
                };
                let own = own.iter().find(is_same).cloned();
                structure.left_out.extend(key.is_partial.then(|| partial_key(&key.name)));
                structure.foreign_keys.push(own.unwrap_or_else(|| virtual_key(key)));
            }
        }
        Ok(())
    }
}

pub(super) fn virtual_key(key: &Reference) -> ForeignKey {
    ForeignKey {
        name: key.name.clone(),
        columns: key.columns.clone(),
        parent: key.parent.clone(),
        parent_columns: key.parent_columns.clone(),
        on_delete: Reaction::NoAction,
        on_update: Reaction::NoAction,
        deferral: Deferral::Never,
        is_virtual: true,
    }
}

/// Says how a table is reached, such as `as a child of public.orders by line_order_id_fkey`.
pub(super) fn way(role: Role, key: &Reference) -> String {
    match role {
        Role::Parent => format!("as a parent of {} by {}", key.child, key.name),
        _ => format!("as a child of {} by {}", key.parent, key.name),
    }
}

/// Gives none for a parent that is known not to exist, as some engines allow.
async fn admit(
    snapshot: &mut dyn Snapshot,
    (name, role, _, key): Arrival<'_>,
    notes: &mut Vec<String>,
) -> Result<Option<WalkedTable>> {
    let admitted = async {
        match snapshot.structure(name).await? {
            Some(table) if table.is_view => Err(ErrorKind::InvalidInput.because(format!(
                "{name} holds no rows of its own, and a subset takes only tables"
            ))),
            Some(table) => snapshot.walker().admit(table).await.map(Some),
            None => match (key, snapshot.walker().sight(name).await?) {
                (Some(key), Sight::Everything | Sight::Schema) => {
                    notes.push(format!("Key {} refers to {name}, which does not exist.", key.name));
                    Ok(None)
                }
                _ => Err(name.missing().and("Or else the user may not read it")),
            },
        }
    };
    admitted.await.map_err(|error| match (key, role) {
        (None, _) => error,
        (Some(key), Role::Parent) => error.and(format_args!("It is needed {}", way(role, key))),
        (Some(key), _) => {
            error.and(format_args!("It is reached {}; Exclude can leave it out", way(role, key)))
        }
    })
}

/// Children in a table that the catalog hides would be missed without a sign.
async fn check_sight(
    snapshot: &mut dyn Snapshot,
    table: &TableName,
    input: &Input,
) -> Result<Option<String>> {
    let schema = table.schema.as_deref().unwrap_or_default();
    match snapshot.walker().sight(table).await? {
        Sight::Everything => Ok(None),
        _ if input.visible_tables_only => Ok(None),
        Sight::Schema => Ok(Some(format!(
            "Children of {schema} were looked for only in the schemas that the user may read."
        ))),
        Sight::Granted => Err(ErrorKind::QueryFailed
            .because(format!(
                "tables of {schema} that the user cannot see may hold children of {table}"
            ))
            .and(format_args!("Grant it SELECT on {schema}.*, or set VisibleTablesOnly"))),
    }
}
