//! Random schemas and rows, against a closure that follows the definition word by word.

use std::collections::{BTreeMap, BTreeSet};

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::extract::numbers;
use crate::migrate::engines::{Engine, Stores};
use crate::support::{Value, json};

const SCHEMAS: u64 = 6;
const ROWS: usize = 9;

/// A table and a row's number in it.
type Row = (usize, usize);

/// What other tables refer to.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Integer,
    Composite,
    UniqueText,
    /// It has no key, and every row twice.
    Heap,
}

impl Kind {
    /// The key's columns, each with its type and its value in a row.
    fn columns(self, row: usize) -> Vec<(&'static str, &'static str, String)> {
        match self {
            Self::Integer => vec![("a", "int", (100 - row).to_string())],
            Self::Composite => {
                vec![
                    ("a", "int", (row / 3).to_string()),
                    ("b", "varchar(9)", format!("'{}'", row % 3)),
                ]
            }
            Self::UniqueText => vec![("b", "varchar(9)", format!("'k{row}'"))],
            Self::Heap => Vec::new(),
        }
    }
}

struct Key {
    child: usize,
    parent: usize,
    is_declared: bool,
    is_excluded: bool,
    /// For each row. A declared key can refer to a row that is not there.
    targets: Vec<Option<usize>>,
}

struct Schema {
    seed: u64,
    tables: Vec<Kind>,
    keys: Vec<Key>,
    entries: Vec<Row>,
}

impl Schema {
    fn new(seed: u64) -> Self {
        let mut rng = StdRng::seed_from_u64(seed);
        let kinds = [Kind::Integer, Kind::Composite, Kind::UniqueText, Kind::Heap];
        let tables: Vec<_> = (0..rng.random_range(2..7))
            .map(|table| kinds[rng.random_range(0..if table == 0 { 3 } else { 4 })])
            .collect();
        let parents: Vec<_> =
            (0..tables.len()).filter(|table| tables[*table] != Kind::Heap).collect();
        let keys = (0..tables.len() + rng.random_range(1..4)).map(|_| {
            let is_declared = rng.random_bool(0.3);
            let rows = ROWS + usize::from(is_declared);
            Key {
                child: rng.random_range(0..tables.len()),
                parent: parents[rng.random_range(0..parents.len())],
                is_declared,
                is_excluded: rng.random_bool(0.15),
                targets: (0..ROWS)
                    .map(|_| rng.random_bool(0.6).then(|| rng.random_range(0..rows)))
                    .collect(),
            }
        });
        let keys = keys.collect();
        let entries =
            (0..2).map(|_| (rng.random_range(0..tables.len()), rng.random_range(0..ROWS)));
        Self { seed, keys, entries: entries.collect(), tables }
    }

    fn name(&self, table: usize) -> String {
        format!("s{}t{table}", self.seed)
    }

    /// The columns of a key in its child and in its parent.
    fn sides(&self, key: usize) -> [Vec<String>; 2] {
        let columns = self.tables[self.keys[key].parent].columns(0);
        [format!("k{key}"), String::new()]
            .map(|prefix| columns.iter().map(|(name, ..)| format!("{prefix}{name}")).collect())
    }

    fn script(&self, engine: Engine) -> String {
        let (mut tables, mut rows, mut links) = (String::new(), String::new(), String::new());
        for (table, kind) in self.tables.iter().enumerate() {
            let (name, own) = (self.name(table), kind.columns(0));
            let mut parts = vec!["n int".to_owned()];
            parts.extend(own.iter().map(|(name, sql, _)| format!("{name} {sql}")));
            let own = Vec::from_iter(own.iter().map(|(name, ..)| *name));
            let mut constraints = match kind {
                Kind::Heap => Vec::new(),
                Kind::UniqueText => vec!["UNIQUE (b)".to_owned()],
                _ => vec![format!("PRIMARY KEY ({})", own.join(", "))],
            };
            for (index, key) in self.keys.iter().enumerate().filter(|(_, key)| key.child == table) {
                let (parent, [columns, parents]) = (self.tables[key.parent], self.sides(index));
                let types = columns.iter().zip(parent.columns(0));
                parts.extend(types.map(|(name, (_, sql, _))| format!("{name} {sql}")));
                let (from, to) = (columns.join(", "), parents.join(", "));
                let sql =
                    format!("FOREIGN KEY ({from}) REFERENCES {} ({to})", self.name(key.parent));
                match (key.is_declared, engine) {
                    (true, _) => {}
                    (_, Engine::Sqlite) => constraints.push(sql),
                    _ => links += &format!("ALTER TABLE {name} ADD {sql};"),
                }
                for (row, target) in key.targets.iter().enumerate() {
                    // A NULL in any column means no parent, so only the first is left NULL.
                    let values = columns.iter().zip(parent.columns(target.unwrap_or(0)));
                    let values = values.skip(usize::from(target.is_none()));
                    let set = Vec::from_iter(
                        values.map(|(name, (.., value))| format!("{name} = {value}")),
                    );
                    if !set.is_empty() {
                        links += &format!("UPDATE {name} SET {} WHERE n = {row};", set.join(", "));
                    }
                }
            }
            tables +=
                &format!("CREATE TABLE {name} ({});", [parts, constraints].concat().join(", "));
            for row in (0..ROWS).flat_map(|row| self.copies((table, row))) {
                let values: String =
                    kind.columns(row).iter().map(|(.., value)| format!(", {value}")).collect();
                let columns = [&["n"], &own[..]].concat().join(", ");
                rows += &format!("INSERT INTO {name} ({columns}) VALUES ({row}{values});");
            }
        }
        tables + &rows + &links
    }

    fn copies(&self, (table, row): Row) -> Vec<usize> {
        vec![row; if self.tables[table] == Kind::Heap { 2 } else { 1 }]
    }

    fn input(&self, mode: &str) -> Value {
        let branches = self.entries.iter().map(|(table, row)| {
            json!({"TableName": self.name(*table), "Filter": "n = @n", "Params": [{"Name": "n", "Value": row}]})
        });
        let (mut relations, mut exclude) = (Vec::new(), Vec::new());
        for (index, key) in self.keys.iter().enumerate() {
            let (child, [columns, parents]) = (self.name(key.child), self.sides(index));
            exclude
                .extend(key.is_excluded.then(|| json!({"TableName": child, "Columns": columns})));
            relations.extend(key.is_declared.then(|| {
                json!({"TableName": child, "Columns": columns,
                       "ParentTableName": self.name(key.parent), "ParentColumns": parents})
            }));
        }
        json!({"Mode": mode, "Branches": Vec::from_iter(branches), "Relations": relations, "Exclude": exclude})
    }

    fn close(&self, mut rows: BTreeSet<Row>, up: bool, down: bool) -> BTreeSet<Row> {
        loop {
            let before = rows.len();
            for key in &self.keys {
                for (row, target) in key.targets.iter().enumerate() {
                    let Some(target) = target.filter(|target| *target < ROWS) else { continue };
                    let (child, parent) = ((key.child, row), (key.parent, target));
                    if up && rows.contains(&child)
                        || down && !key.is_excluded && rows.contains(&parent)
                    {
                        rows.extend([child, parent]);
                    }
                }
            }
            if rows.len() == before {
                return rows;
            }
        }
    }

    fn expected(&self, mode: &str) -> BTreeMap<String, Vec<usize>> {
        let entries = self.entries.iter().copied().collect();
        let rows = match mode {
            "Referenced" => self.close(entries, true, false),
            "AllLimited" => self.close(self.close(entries, false, true), true, false),
            _ => self.close(entries, true, true),
        };
        let mut tables = BTreeMap::<_, Vec<_>>::new();
        for row in rows {
            tables.entry(self.name(row.0)).or_default().extend(self.copies(row));
        }
        tables
    }
}

fn agrees_with_the_definition(engine: Engine) {
    let first = engine as u64 * SCHEMAS;
    let schemas: Vec<_> = (first..first + SCHEMAS).map(Schema::new).collect();
    let script: String = schemas.iter().map(|schema| schema.script(engine)).collect();
    let (stores, mut telling) = (Stores::with_source(engine, &script), 0);
    for schema in &schemas {
        let sizes = ["Referenced", "AllLimited", "All"].map(|mode| {
            let (input, expected) = (schema.input(mode), schema.expected(mode));
            assert_eq!(numbers(&stores.sandbox, input.clone()), expected, "{input}");
            expected.values().map(Vec::len).sum::<usize>()
        });
        telling += usize::from(sizes[0] < sizes[1] && sizes[1] < sizes[2]);
    }
    assert!(telling > 0, "no schema tells the three modes apart");
}

#[test]
fn on_postgresql() {
    agrees_with_the_definition(Engine::Postgres);
}

#[test]
fn on_mariadb() {
    agrees_with_the_definition(Engine::MariaDb);
}

#[test]
fn on_mysql() {
    agrees_with_the_definition(Engine::MySql);
}

#[test]
fn on_sqlite() {
    agrees_with_the_definition(Engine::Sqlite);
}
