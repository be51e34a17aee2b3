//! A table's structure, from the rows of the catalog.

use std::collections::HashMap;

use rows::{Digits, LogicalType};
use stores::{
    Check, ColumnStructure, Deferral, Filling, ForeignKey, Index, IndexColumn, Reaction, Structure,
    TableName,
};

use super::syntax::ENGINE;
use super::types::Type;

/// A row by the names of its columns, in lower case. NULL is empty.
pub(crate) struct Record(pub(crate) HashMap<String, String>);

impl std::ops::Index<&str> for Record {
    type Output = str;

    fn index(&self, column: &str) -> &str {
        self.0.get(column).map_or("", String::as_str)
    }
}

/// The answers to the queries of `catalog`.
pub(super) struct Catalog {
    pub(super) table: Record,
    pub(super) columns: Vec<Record>,
    pub(super) identity: Option<Record>,
    pub(super) constraints: Vec<Record>,
    pub(super) key_columns: Vec<Record>,
    pub(super) foreign_keys: Vec<Record>,
    pub(super) indexes: Vec<Record>,
    pub(super) triggers: Vec<Record>,
}

impl Catalog {
    pub(super) fn structure(&self, name: TableName) -> Structure {
        let triggers = self.triggers.iter().map(|row| format!("trigger {}", &row["trigger_name"]));
        let mut table = Structure {
            engine: ENGINE.to_owned(),
            name,
            is_view: self.table["kind"] == *"VIEW",
            columns: self.columns.iter().map(|row| self.column(row)).collect(),
            primary_key: None,
            indexes: Vec::new(),
            foreign_keys: foreign_keys(&self.foreign_keys).into_iter().map(|(_, k)| k).collect(),
            checks: Vec::new(),
            estimated_rows: self.table["num_rows"].parse().ok(),
            left_out: triggers.collect(),
        };
        self.constraints.iter().for_each(|row| self.add_constraint(row, &mut table));
        for rows in self.indexes.chunk_by(|one, next| one["index_name"] == next["index_name"]) {
            let name = &rows[0]["index_name"];
            if self.constraints.iter().any(|key| key["index_name"] == *name) {
                continue;
            }
            match rows[0]["index_type"].contains("DOMAIN") {
                true => table.left_out.push(format!("domain index {name}")),
                false => table.indexes.push(index(rows)),
            }
        }
        table
    }

    fn column(&self, row: &Record) -> ColumnStructure {
        let (name, declared) = (&row["column_name"], declared(row));
        let logical = Type::parse(&declared).logical();
        let identity = self.identity.as_ref().filter(|identity| identity["column_name"] == *name);
        let filling = match (identity, row["data_default"].trim()) {
            (Some(identity), _) => Some(Filling::Counter {
                next: identity["last_number"].parse().ok(),
                always: identity["generation_type"] == *"ALWAYS",
            }),
            (None, "") => None,
            (None, sql) if row["virtual_column"] == *"YES" => Some(Filling::Generated(sql.into())),
            (None, sql) => default(sql, &logical),
        };
        let nullable = row["nullable"] == *"Y";
        ColumnStructure { name: name.to_owned(), logical, declared, nullable, filling }
    }

    fn add_constraint(&self, row: &Record, table: &mut Structure) {
        let (name, sql) = (row["constraint_name"].to_owned(), row["search_condition"].trim());
        let key = |name: String| {
            let columns = self.key_columns.iter().filter(|row| row["constraint_name"] == *name);
            let columns = columns
                .map(|row| IndexColumn { name: row["column_name"].to_owned(), descending: false });
            let (columns, constraint) = (columns.collect(), Some(deferral(row)));
            Index { name, unique: true, constraint, columns, special: None }
        };
        let says_not_null = |column: &ColumnStructure| {
            !column.nullable && sql == format!("\"{}\" IS NOT NULL", column.name)
        };
        match &row["constraint_type"] {
            _ if row["status"] != *"ENABLED" => {
                table.left_out.push(format!("disabled constraint {name}"));
            }
            "P" => table.primary_key = Some(key(name)),
            "U" => table.indexes.push(key(name)),
            "C" if !table.columns.iter().any(says_not_null) => {
                table.checks.push(Check { name, sql: closed(sql) });
            }
            "R" if table.foreign_keys.iter().all(|key| key.name != name) => {
                table
                    .left_out
                    .push(format!("foreign key {name}, whose parent this user cannot see"));
            }
            _ => {}
        }
    }
}

/// The catalog has the precision of times and intervals in their names, and that of other types beside them.
fn declared(row: &Record) -> String {
    let (name, length) = (&row["data_type"], &row["char_length"]);
    match (name, &row["data_precision"], &row["data_scale"]) {
        ("NUMBER", "", "") | ("FLOAT", "", _) | ("XMLTYPE", ..) => name.to_owned(),
        _ if !row["data_type_owner"].is_empty() => {
            format!("\"{}\".\"{name}\"", &row["data_type_owner"])
        }
        ("NUMBER", "", scale) => format!("NUMBER(38,{scale})"),
        ("NUMBER", precision, "0" | "") => format!("NUMBER({precision})"),
        ("NUMBER", precision, scale) => format!("NUMBER({precision},{scale})"),
        ("FLOAT", bits, _) => format!("FLOAT({bits})"),
        // A view's NULL has no length.
        ("VARCHAR2" | "CHAR", ..) if length == "0" => format!("{name}(1 BYTE)"),
        ("VARCHAR2" | "CHAR", ..) if row["char_used"] == *"C" => format!("{name}({length} CHAR)"),
        ("VARCHAR2" | "CHAR", ..) => format!("{name}({length} BYTE)"),
        ("NVARCHAR2" | "NCHAR", ..) => format!("{name}({length})"),
        ("RAW" | "UROWID", ..) => format!("{name}({})", &row["data_length"]),
        _ => name.to_owned(),
    }
}

fn default(sql: &str, logical: &LogicalType) -> Option<Filling> {
    const NOW: [&str; 5] =
        ["SYSDATE", "SYSTIMESTAMP", "CURRENT_DATE", "CURRENT_TIMESTAMP", "LOCALTIMESTAMP"];
    let bare = sql.strip_prefix('(').and_then(|sql| sql.strip_suffix(')')).unwrap_or(sql).trim();
    let text = bare.strip_prefix('\'').and_then(|text| text.strip_suffix('\''));
    let text = text.filter(|text| !text.replace("''", "").contains('\''));
    Some(match (bare.to_ascii_uppercase().as_str(), text) {
        ("NULL" | "''", _) => return None,
        (word, _) if logical.has_date() && NOW.contains(&word) => Filling::Now,
        (word @ ("TRUE" | "FALSE"), _) if *logical == LogicalType::Boolean => {
            Filling::Constant(word.to_ascii_lowercase())
        }
        (_, Some(text)) if logical.is_text() => Filling::Constant(text.replace("''", "'")),
        _ if logical.is_number() && Digits::parse(bare).is_some() => Filling::Constant(bare.into()),
        _ => Filling::Expression(closed(sql)),
    })
}

/// The catalog keeps SQL as it was typed, so it may end in a comment.
fn closed(sql: &str) -> String {
    sql.to_owned() + if sql.contains("--") { "\n" } else { "" }
}

/// Oracle keeps a descending column as an expression that is only its quoted name.
fn index(rows: &[Record]) -> Index {
    let (mut columns, mut parts) = (Vec::new(), Vec::new());
    for row in rows {
        let descending = row["descend"] == *"DESC";
        let sql = match row["column_expression"].trim() {
            "" => format!("\"{}\"", &row["column_name"]),
            sql => sql.to_owned(),
        };
        let name = sql.strip_prefix('"').and_then(|name| name.strip_suffix('"'));
        let name = name.filter(|name| !name.contains('"'));
        columns.push(name.map(|name| IndexColumn { name: name.to_owned(), descending }));
        parts.push(sql + if descending { " DESC" } else { "" });
    }
    let columns: Option<Vec<_>> = columns.into_iter().collect();
    Index {
        name: rows[0]["index_name"].to_owned(),
        unique: rows[0]["uniqueness"] == *"UNIQUE",
        constraint: None,
        special: columns.is_none().then(|| format!("({})", parts.join(", "))),
        columns: columns.unwrap_or_default(),
    }
}

/// Each with the table that has it.
pub(super) fn foreign_keys(rows: &[Record]) -> Vec<(TableName, ForeignKey)> {
    let same_key = |one: &Record, next: &Record| {
        ["owner", "constraint_name"].into_iter().all(|column| one[column] == next[column])
    };
    let key = |rows: &[Record]| {
        let first = &rows[0];
        let table = |owner, name| TableName {
            schema: Some(first[owner].to_owned()),
            table: first[name].to_owned(),
        };
        let names = |column| rows.iter().map(|row| row[column].to_owned()).collect();
        let key = ForeignKey {
            name: first["constraint_name"].to_owned(),
            columns: names("column_name"),
            parent: table("parent_owner", "parent_table"),
            parent_columns: names("parent_column"),
            on_delete: match &first["delete_rule"] {
                "CASCADE" => Reaction::Cascade,
                "SET NULL" => Reaction::SetNull,
                _ => Reaction::NoAction,
            },
            on_update: Reaction::NoAction,
            deferral: deferral(first),
            is_virtual: false,
        };
        (table("owner", "table_name"), key)
    };
    rows.chunk_by(same_key).map(key).collect()
}

fn deferral(row: &Record) -> Deferral {
    match (&row["deferrable"], &row["deferred"]) {
        ("DEFERRABLE", "DEFERRED") => Deferral::ByDefault,
        ("DEFERRABLE", _) => Deferral::OnRequest,
        _ => Deferral::Never,
    }
}
