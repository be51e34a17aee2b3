//! What the tables' structures say about a column: its ties, its keys, and what is computed from it.

use std::collections::{BTreeSet, HashMap};

use stores::{ColumnStructure, Filling, ForeignKey, Structure, TableName};

/// A table and one of its columns, by index.
pub(super) type Place = (usize, usize);

/// A foreign key whose parent is among the tables.
pub(super) struct Link<'a> {
    pub(super) key: &'a ForeignKey,
    /// Each column with the parent's.
    pub(super) pairs: Vec<(Place, Place)>,
}

pub(super) struct Schema<'a> {
    pub(super) tables: &'a [Structure],
    pub(super) links: Vec<Link<'a>>,
    parents: HashMap<Place, Vec<Place>>,
    children: HashMap<Place, Vec<Place>>,
    ancestors: HashMap<Place, Vec<Place>>,
    heirs: HashMap<Place, Vec<Place>>,
}

impl<'a> Schema<'a> {
    /// `heirs` has tables, each with one that inherits from it.
    pub(super) fn new(tables: &'a [Structure], heirs: &[(TableName, TableName)]) -> Self {
        let by_name: HashMap<_, _> = tables.iter().map(|table| &table.name).zip(0..).collect();
        let place = |table: usize, name: &String| {
            Some((table, tables[table].columns.iter().position(|column| column.name == *name)?))
        };
        let mut schema = Self {
            tables,
            links: Vec::new(),
            parents: HashMap::new(),
            children: HashMap::new(),
            ancestors: HashMap::new(),
            heirs: HashMap::new(),
        };
        for (child, table) in tables.iter().enumerate() {
            for key in &table.foreign_keys {
                let Some(parent) = by_name.get(&key.parent) else { continue };
                let pair = |(own, theirs)| place(child, own).zip(place(*parent, theirs));
                let pairs: Vec<_> =
                    key.columns.iter().zip(&key.parent_columns).filter_map(pair).collect();
                for (child, parent) in &pairs {
                    schema.parents.entry(*child).or_default().push(*parent);
                    schema.children.entry(*parent).or_default().push(*child);
                }
                schema.links.push(Link { key, pairs });
            }
        }
        for (ancestor, heir) in heirs {
            let Some((ancestor, heir)) = by_name.get(ancestor).zip(by_name.get(heir)) else {
                continue;
            };
            for (index, column) in tables[*ancestor].columns.iter().enumerate() {
                let Some(inherited) = place(*heir, &column.name) else { continue };
                schema.heirs.entry((*ancestor, index)).or_default().push(inherited);
                schema.ancestors.entry(inherited).or_default().push((*ancestor, index));
            }
        }
        schema
    }

    pub(super) fn column(&self, (table, column): Place) -> &'a ColumnStructure {
        &self.tables[table].columns[column]
    }

    pub(super) fn name(&self, place: Place) -> String {
        format!("{}.{}", self.tables[place.0].name, self.column(place).name)
    }

    /// The column, and all that foreign keys or inheritance tie to it in either direction.
    pub(super) fn tied(&self, start: Place) -> BTreeSet<Place> {
        reach(start, &[&self.parents, &self.children, &self.ancestors, &self.heirs])
    }

    /// The column, and all that refer to it or inherit it.
    pub(super) fn referring(&self, start: Place) -> BTreeSet<Place> {
        reach(start, &[&self.children, &self.heirs])
    }

    /// Whether it is on either side of a foreign key.
    pub(super) fn is_tied(&self, place: Place) -> bool {
        let (keys, name) = (&self.tables[place.0].foreign_keys, &self.column(place).name);
        self.children.contains_key(&place) || keys.iter().any(|key| key.columns.contains(name))
    }

    pub(super) fn is_in_primary_key(&self, place: Place) -> bool {
        let mut columns = self.tables[place.0].primary_key.iter().flat_map(|key| &key.columns);
        columns.any(|column| column.name == self.column(place).name)
    }

    /// Whether a unique key has it, an expression of it, or a column that is computed from it.
    pub(super) fn is_in_unique_key(&self, place: Place) -> bool {
        let table = &self.tables[place.0];
        let mut keys =
            table.primary_key.iter().chain(table.indexes.iter().filter(|key| key.unique));
        let computed = self.computed_from(place);
        keys.any(|key| {
            computed.iter().map(|place| &self.column(*place).name).any(|name| {
                key.columns.iter().any(|column| column.name == *name)
                    || key.special.as_ref().is_some_and(|sql| mentions(sql, name))
            })
        })
    }

    /// The column, and all that are computed from it.
    pub(super) fn computed_from(&self, start: Place) -> Vec<Place> {
        let (mut found, mut done) = (vec![start], 0);
        while let Some(name) = found.get(done).map(|place| &self.column(*place).name) {
            for (index, column) in self.tables[start.0].columns.iter().enumerate() {
                // An expression that the catalog does not show may read any column.
                if let Some(Filling::Generated(sql)) = &column.filling
                    && (sql.trim().is_empty() || mentions(sql, name))
                    && !found.contains(&(start.0, index))
                {
                    found.push((start.0, index));
                }
            }
            done += 1;
        }
        found
    }
}

fn reach(start: Place, steps: &[&HashMap<Place, Vec<Place>>]) -> BTreeSet<Place> {
    let (mut found, mut open) = (BTreeSet::from([start]), vec![start]);
    while let Some(place) = open.pop() {
        let next = steps.iter().filter_map(|step| step.get(&place)).flatten();
        open.extend(next.filter(|next| found.insert(**next)));
    }
    found
}

/// Whether SQL has a name as a word, in any case and quoting. In doubt it does.
pub(super) fn mentions(sql: &str, name: &str) -> bool {
    let plain = |text: &str| text.to_lowercase().replace(['"', '`', '\'', '\\', '[', ']'], " ");
    let words = |text: &str| plain(text).split_whitespace().collect::<Vec<_>>().join(" ");
    let (sql, name) = (words(sql), words(name));
    let is_word = |character: char| character.is_alphanumeric() || character == '_';
    sql.char_indices().any(|(at, _)| {
        sql[at..].strip_prefix(&name).is_some_and(|rest| {
            name.is_empty() || !(sql[..at].ends_with(is_word) || rest.starts_with(is_word))
        })
    })
}
