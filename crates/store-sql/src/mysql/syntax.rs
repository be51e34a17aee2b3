//! The SQL of MySQL and MariaDB.

use rows::{LogicalType, TextReader};
use stores::{
    ColumnStructure, Counter, Dialect, ErrorKind, Filling, Index, NewType, Param, Reaction, Result,
    Structure, TableName, ddl,
};

use super::cell::{Cell, Rule};
use super::types::{self, Declared};
use super::{catalog, fit, innodb, snapshot};
use crate::engine::{Among, HiddenCascades, Lexicon, Split, Stage, Syntax, Triggers};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flavour {
    MariaDb,
    MySql,
}

pub(crate) struct MySqlSyntax {
    pub(crate) flavour: Flavour,
    pub(crate) backslash_escapes: bool,
}

/// A literal that means the same in every `sql_mode`.
pub(crate) fn string(text: &str) -> String {
    let mut sql = String::new();
    Cell::Text(text).append_literal(&mut sql);
    sql
}

impl MySqlSyntax {
    fn temporary(
        &self,
        name: &str,
        table: &Structure,
        columns: &[ColumnStructure],
        keys: &[String],
    ) -> (TableName, Stage) {
        let place = TableName { schema: table.name.schema.clone(), table: name.to_owned() };
        let name = self.table(&place);
        let declare = |column: &ColumnStructure| {
            // The table would fill in a NULL that the stage had let through.
            let own = table.columns.iter().find(|own| own.name == column.name && !own.nullable);
            let declared = match own.map(|own| (&own.filling, &own.logical)) {
                Some((Some(Filling::Counter { .. }), _)) => format!("{} NOT NULL", column.declared),
                Some((_, LogicalType::Instant { precision })) => {
                    format!("datetime({precision}) NOT NULL")
                }
                _ => column.declared.clone(),
            };
            format!("{} {declared}", self.identifier(&column.name))
        };
        let mut parts: Vec<_> = columns.iter().map(declare).collect();
        let keys: Vec<_> = (columns.iter())
            .filter(|column| keys.contains(&column.name))
            .filter(|column| {
                let declared = Declared::parse(&column.declared);
                let is_bytes = declared.is_long() || declared.name.ends_with("binary");
                column.logical != LogicalType::Json
                    && (column.logical != LogicalType::Binary || is_bytes)
            })
            .map(|column| (column.name.as_str(), column.declared.as_str(), false))
            .take(16)
            .collect();
        parts.extend((!keys.is_empty()).then(|| format!("KEY {}", self.key_parts(&keys))));
        let (parts, options) = (parts.join(", "), self.table_options());
        let stage = Stage {
            create: vec![format!("CREATE TEMPORARY TABLE {name} ({parts}){options}")],
            drop: vec![format!("DROP TEMPORARY TABLE {name}")],
            name,
        };
        (place, stage)
    }

    /// An index's columns, of which it holds only the start where they are too long for it.
    fn key_parts(&self, columns: &[(&str, &str, bool)]) -> String {
        let lengths = fit::key_lengths(&columns.iter().map(|(_, sql, _)| *sql).collect::<Vec<_>>());
        let parts = columns.iter().zip(lengths).map(|((name, sql, descending), length)| {
            let most = if sql.starts_with("tiny") { 63 } else { u32::MAX };
            let prefix = length.map(|length| format!("({})", length.min(most))).unwrap_or_default();
            format!("{}{prefix}{}", self.identifier(name), if *descending { " DESC" } else { "" })
        });
        format!("({})", parts.collect::<Vec<_>>().join(", "))
    }
}

impl Dialect for MySqlSyntax {
    /// The two differ in collations, types and functions.
    fn engine(&self) -> &'static str {
        match self.flavour {
            Flavour::MariaDb => "mariadb",
            Flavour::MySql => "mysql",
        }
    }

    fn max_name_bytes(&self) -> usize {
        64
    }

    fn identifier(&self, name: &str) -> String {
        format!("`{}`", name.replace('`', "``"))
    }

    fn literal(&self, text: &str, logical: &LogicalType) -> Result<String> {
        let mut reader = TextReader::new(logical, 1, 0);
        reader.push(text).map_err(|unfit| ErrorKind::BadData.because(reader.explain(unfit)))?;
        let (column, mut scratch, mut sql) = (reader.finish(), String::new(), String::new());
        let cell = Rule::of_type(logical).cell(column.get(0), &mut scratch);
        cell.map_err(|why| ErrorKind::BadData.because(why))?.append_literal(&mut sql);
        Ok(sql)
    }

    /// MySQL gives long text a default only as an expression.
    fn constant(&self, text: &str, logical: &LogicalType) -> Option<String> {
        use LogicalType as T;
        let literal = self.literal(text, logical).ok()?;
        let is_short = logical.is_number()
            || logical.has_date()
            || matches!(logical, T::Boolean | T::Time { .. } | T::Uuid);
        Some(if is_short { literal } else { format!("({literal})") })
    }

    fn column_type(&self, logical: &LogicalType, keyed: bool) -> NewType {
        types::declare(logical, keyed, self.flavour)
    }

    fn fit(&self, types: &mut [NewType], keys: &[Vec<usize>]) {
        fit::fit(types, keys, self.flavour);
    }

    fn indexes_prefixes(&self) -> bool {
        true
    }

    fn table_options(&self) -> &'static str {
        " ENGINE=InnoDB ROW_FORMAT=DYNAMIC"
    }

    fn has_transactional_ddl(&self) -> bool {
        false
    }

    fn names_indexes_by_table(&self) -> bool {
        true
    }

    fn create_schema(&self, schema: &str) -> Option<String> {
        Some(format!("CREATE DATABASE IF NOT EXISTS {}", self.identifier(schema)))
    }

    fn rename_table(&self, table: &TableName, to: &str) -> Option<String> {
        let to = TableName { schema: table.schema.clone(), table: to.to_owned() };
        Some(format!("ALTER TABLE {} RENAME TO {}", self.table(table), self.table(&to)))
    }

    fn now(&self, logical: &LogicalType) -> Option<String> {
        match logical {
            LogicalType::Instant { precision } => Some(format!("(UTC_TIMESTAMP({precision}))")),
            _ => self.own_now(logical),
        }
    }

    fn own_now(&self, logical: &LogicalType) -> Option<String> {
        match logical {
            LogicalType::Date => Some("(CURRENT_DATE)".to_owned()),
            LogicalType::Timestamp { precision } | LogicalType::Instant { precision } => {
                Some(format!("CURRENT_TIMESTAMP({precision})"))
            }
            _ => None,
        }
    }

    /// A counter must lead a key from the start.
    fn counter(&self, table: &Structure, column: &ColumnStructure, next: i64) -> Option<Counter> {
        let leads = table.primary_key.as_ref()?.columns.first()?.name == column.name;
        let counts = column.logical.is_integer() || table.engine == self.engine();
        let start =
            format!("ALTER TABLE {} AUTO_INCREMENT = {}", self.table(&table.name), next.max(1));
        (leads && counts)
            .then(|| Counter { clause: "AUTO_INCREMENT".into(), afterwards: vec![start] })
    }

    fn primary_key(&self, _table: &Structure, key: &Index) -> Option<String> {
        let columns: Vec<_> = key.columns.iter().map(|column| column.name.clone()).collect();
        let whole = || format!("({})", self.identifiers(&columns));
        Some(format!("PRIMARY KEY {}", key.special.clone().unwrap_or_else(whole)))
    }

    /// A special index is its kind, if it has one, and then its parts in parentheses.
    fn create_index(&self, table: &Structure, index: &Index) -> Option<String> {
        let (kind, parts) = match &index.special {
            Some(special) => special
                .split_at_checked(special.find('(')?)
                .map(|(kind, parts)| (kind, parts.to_owned()))?,
            None => {
                // The table's own engine has indexed its columns whole, and a unique key must.
                let is_whole = index.unique || table.engine == self.engine();
                let types = ddl::column_types(table, self);
                let columns = index.columns.iter().map(|part| {
                    let place = table.columns.iter().position(|column| column.name == part.name);
                    let sql = place.filter(|_| !is_whole).map_or("", |place| &types[place].sql);
                    (part.name.as_str(), sql, part.descending)
                });
                let columns: Vec<_> = columns.collect();
                if columns.iter().any(|(_, sql, _)| *sql == "json") {
                    return None;
                }
                ("", self.key_parts(&columns))
            }
        };
        let (name, table) = (self.identifier(&index.name), self.table(&table.name));
        let unique = if index.unique { "UNIQUE " } else { "" };
        Some(format!("CREATE {unique}{kind}INDEX {name} ON {table} {parts}"))
    }

    fn has_reaction(&self, reaction: Reaction, _to_delete: bool) -> bool {
        reaction != Reaction::SetDefault
    }

    fn has_deferral(&self) -> bool {
        false
    }
}

impl Syntax for MySqlSyntax {
    fn lexicon(&self) -> Lexicon {
        Lexicon {
            backslash_escapes: self.backslash_escapes,
            backticks: true,
            hash_comments: true,
            own_variables: true,
            ..Lexicon::STANDARD
        }
    }

    fn split(&self) -> Split {
        Split::Semicolons
    }

    /// `LIMIT` takes no parentheses, so spaces keep it from its neighbours.
    fn parameter(&self, value: &Param) -> Result<String> {
        Ok(match value {
            Param::Null => " NULL ".to_owned(),
            Param::Bool(value) => format!(" {value} "),
            Param::Number(number) => format!(" {number} "),
            Param::Text(text) => format!(" {} ", string(text)),
        })
    }

    fn stage(&self, table: &Structure, columns: &[ColumnStructure], keys: &[String]) -> Stage {
        self.temporary("transload_stage", table, columns, keys).1
    }

    fn has_named_stages(&self) -> bool {
        true
    }

    fn named_stage(
        &self,
        name: &str,
        table: &Structure,
        columns: &[ColumnStructure],
        keys: &[String],
    ) -> Option<(TableName, Stage)> {
        Some(self.temporary(name, table, columns, keys))
    }

    fn rename_tables(&self, names: &[(TableName, TableName)]) -> Option<String> {
        let pairs =
            names.iter().map(|(old, new)| format!("{} TO {}", self.table(old), self.table(new)));
        Some(format!("RENAME TABLE {}", pairs.collect::<Vec<_>>().join(", ")))
    }

    fn beside_tables(&self, schema: &str) -> Vec<String> {
        let lists = [
            ("LOWER(routine_type), ' ', routine_name", "routines WHERE routine_schema"),
            ("'event ', event_name", "events WHERE event_schema"),
            ("'sequence ', table_name", "tables WHERE table_type = 'SEQUENCE' AND table_schema"),
            ("'the grants to ', grantee", "table_privileges WHERE table_schema"),
            ("'the grants to ', grantee", "column_privileges WHERE table_schema"),
            ("'the grants to ', grantee", "schema_privileges WHERE table_schema"),
        ];
        let query = |(phrase, list)| {
            format!("SELECT CONCAT({phrase}) FROM information_schema.{list} = {}", string(schema))
        };
        lists.map(query).into()
    }

    fn first_row(&self, query: &str) -> String {
        format!("{query} LIMIT 1")
    }

    fn hidden_cascades(&self, table: &TableName, seen: &[TableName]) -> Option<HiddenCascades> {
        Some(innodb::hidden_cascades(self.flavour, table, seen))
    }

    fn views(&self, among: Among) -> Option<String> {
        let named = snapshot::named(among);
        Some(format!("SELECT view_definition FROM information_schema.views WHERE {named}"))
    }

    fn delete_triggers(&self, table: &TableName) -> Option<Triggers> {
        Some(catalog::delete_triggers(self.flavour, table))
    }

    /// A row's check of its key waits for the lock on its parent.
    fn bar_referrers(&self, _child: &TableName, doomed: &str) -> Option<String> {
        Some(format!("SELECT COUNT(*) FROM {doomed} FOR UPDATE"))
    }

    /// `LOCK TABLES` would commit, and `READ COMMITTED` locks no gaps.
    fn admits_writers(&self) -> bool {
        true
    }

    fn checks_each_row(&self) -> bool {
        true
    }

    fn scans_for_each_row(&self) -> bool {
        self.flavour == Flavour::MariaDb
    }

    fn has_unset_variables(&self) -> bool {
        true
    }

    fn runs_alone(&self, words: &[&str]) -> bool {
        matches!(
            words,
            ["lock" | "unlock" | "xa", ..] | ["set", "transaction", ..] | ["set", "autocommit", ..]
        )
    }

    fn same(&self, one: &str, other: &str, column: &ColumnStructure) -> String {
        match &column.logical {
            LogicalType::Text { .. }
            | LogicalType::Char { .. }
            | LogicalType::Json
            | LogicalType::Binary => {
                format!("CAST({one} AS BINARY) <=> CAST({other} AS BINARY)")
            }
            _ => format!("{one} <=> {other}"),
        }
    }

    fn update_from(&self, table: &str, stage: &str, columns: &[String], condition: &str) -> String {
        let set: Vec<_> =
            columns.iter().map(|name| format!("t.{0} = s.{0}", self.identifier(name))).collect();
        format!("UPDATE {table} t, {stage} s SET {} WHERE {condition}", set.join(", "))
    }

    fn delete(&self, table: &Structure, condition: &str) -> String {
        format!("DELETE t FROM {} t WHERE {condition}", self.table(&table.name))
    }
}
