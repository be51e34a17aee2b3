//! What `information_schema` says of tables.

use stores::{
    Check, ColumnStructure, Deferral, Dialect, ErrorKind, Filling, ForeignKey, Generation, Index,
    IndexColumn, Reaction, Result, Structure, TableName,
};

use super::session::Session;
use super::snapshot::OTHER_ENGINE;
use super::syntax::{Flavour, string};
use super::types::{self, Declared};
use super::{default, innodb};
use crate::engine::{Purpose, Triggers};

/// A condition by which the server opens only this table.
pub(super) fn of_table(name: &TableName) -> String {
    naming("table_schema", "table_name", name)
}

fn naming(schema_column: &str, table_column: &str, name: &TableName) -> String {
    let schema = name.schema.as_deref().map_or_else(|| "DATABASE()".to_owned(), string);
    format!("{schema_column} = {schema} AND {table_column} = {}", string(&name.table))
}

/// MySQL lists triggers only to a user with `TRIGGER`, and so do older versions of MariaDB.
pub(super) fn delete_triggers(flavour: Flavour, table: &TableName) -> Triggers {
    const CHANGED: &str =
        "SHOW SESSION STATUS WHERE variable_name IN ('Handler_delete', 'Handler_update')";
    let listed = Triggers::listed(format!(
        "SELECT CONCAT('trigger ', trigger_name) FROM information_schema.triggers \
         WHERE {} AND event_manipulation LIKE '%DELETE%'",
        naming("event_object_schema", "event_object_table", table)
    ));
    match flavour {
        Flavour::MariaDb => Triggers { opened: Some(innodb::OPENED), ..listed },
        Flavour::MySql => Triggers { changed: Some(CHANGED), ..listed },
    }
}

fn is_alike(one: &str, other: &str) -> bool {
    one.to_lowercase() == other.to_lowercase()
}

fn reaction(rule: &str) -> Reaction {
    match rule {
        "CASCADE" => Reaction::Cascade,
        "SET NULL" => Reaction::SetNull,
        // InnoDB refuses the change for all others alike.
        _ => Reaction::NoAction,
    }
}

impl Session {
    /// MariaDB spells expressions by the session's `sql_mode`, which another server may not have.
    async fn catalog<const N: usize>(&mut self, sql: &str) -> Result<Vec<[String; N]>> {
        let plainly = if self.is_mariadb() { "SET STATEMENT sql_mode = '' FOR " } else { "" };
        self.rows(&format!("{plainly}{sql}")).await
    }

    /// The schema of this name, else those that differ only in case. Without a name, the default one.
    pub(super) async fn find_schemas(&mut self, schema: Option<&str>) -> Result<Vec<String>> {
        Ok(match schema {
            Some(wanted) => {
                let mut all = self.rows::<1>("SHOW DATABASES").await?.concat();
                let has_exact = all.iter().any(|schema| schema == wanted);
                all.retain(
                    |schema| if has_exact { schema == wanted } else { is_alike(schema, wanted) },
                );
                all
            }
            None => match self.value("SELECT DATABASE()").await? {
                none if none.is_empty() => {
                    let cause = "the store names no Database, so SchemaName must";
                    return Err(ErrorKind::InvalidInput.because(cause));
                }
                schema => vec![schema],
            },
        })
    }

    pub(super) async fn list_tables(
        &mut self,
        schema: Option<&str>,
        name: Option<&str>,
    ) -> Result<Vec<TableName>> {
        let schemas = self.find_schemas(schema).await?;
        let named = name.map_or_else(String::new, |name| {
            format!(
                "AND LOWER(CONVERT(table_name USING utf8mb4)) = LOWER({}) COLLATE utf8mb4_bin",
                string(name)
            )
        });
        let mut tables = Vec::new();
        for schema in schemas {
            let sql = format!(
                "SELECT table_name FROM information_schema.tables WHERE table_schema = {} {named} \
                 AND table_type NOT IN ('SEQUENCE', 'TEMPORARY') ORDER BY 1",
                string(&schema)
            );
            let found = self.rows(&sql).await?.into_iter();
            tables.extend(found.map(|[table]| TableName { schema: Some(schema.clone()), table }));
        }
        Ok(tables)
    }

    pub(super) async fn describe_table(&mut self, name: &TableName) -> Result<Structure> {
        let sql = format!(
            "SELECT table_type, engine, table_rows, auto_increment, create_options \
             FROM information_schema.tables WHERE {}",
            of_table(name)
        );
        let [kind, engine, rows, next, options] =
            self.rows(&sql).await?.pop().ok_or_else(|| name.missing())?;
        let mut table = Structure {
            engine: self.syntax.engine().to_owned(),
            name: name.clone(),
            is_view: kind.contains("VIEW"),
            columns: Vec::new(),
            primary_key: None,
            indexes: Vec::new(),
            foreign_keys: Vec::new(),
            checks: Vec::new(),
            estimated_rows: rows.parse().ok(),
            left_out: Vec::new(),
        };
        if !table.is_view {
            self.refuse_hidden_columns(name).await?;
            table.checks = self.checks(name).await?;
            table.foreign_keys = self.foreign_keys(name).await?;
            self.add_indexes(&mut table).await?;
            let sql = format!(
                "SELECT trigger_name FROM information_schema.triggers WHERE {}",
                naming("event_object_schema", "event_object_table", name)
            );
            let triggers = self.rows(&sql).await?.into_iter();
            table.left_out.extend(triggers.map(|[trigger]| format!("trigger {trigger}")));
            let features = [
                (engine != "InnoDB", format!("{OTHER_ENGINE}{engine}")),
                (options.contains("partitioned"), "its partitions".to_owned()),
                (kind == "SYSTEM VERSIONED", "its history".to_owned()),
            ];
            table
                .left_out
                .extend(features.into_iter().filter_map(|(has, what)| has.then_some(what)));
        }
        self.add_columns(&mut table, next.parse().ok()).await?;
        Ok(table)
    }

    /// The catalog leaves out the columns that a user has no right to, and a copy would lack them unnoticed.
    async fn refuse_hidden_columns(&mut self, name: &TableName) -> Result<()> {
        let all = format!("SELECT * FROM {} LIMIT 0", self.syntax.table(name));
        if self.purpose == Purpose::Write || self.rows_if_allowed::<1>(&all).await?.is_some() {
            return Ok(());
        }
        Err(ErrorKind::QueryFailed
            .because(format!("the user may not read every column of {name}"))
            .and("Grant it SELECT on the table, or name the columns in a Query"))
    }

    async fn add_columns(&mut self, table: &mut Structure, next: Option<i64>) -> Result<()> {
        let sql = format!(
            "SELECT column_name, column_type, collation_name, is_nullable, column_default IS NULL, column_default, \
             extra, generation_expression FROM information_schema.columns WHERE {} ORDER BY ordinal_position",
            of_table(&table.name)
        );
        let flavour = self.syntax.flavour;
        for [name, mut declared, collation, nullable, no_default, listed, extra, computed] in
            self.catalog(&sql).await?
        {
            // MariaDB's JSON is long text with this check.
            let validity = format!("json_valid({})", self.syntax.identifier(&name));
            let is_json =
                declared == "longtext" && table.checks.iter().any(|check| check.sql == validity);
            if is_json {
                table.checks.retain(|check| check.sql != validity);
                declared = "json".to_owned();
            } else if !collation.is_empty() {
                declared = format!("{declared} COLLATE {collation}");
            }
            let (logical, nullable) = (Declared::parse(&declared).logical(), nullable == "YES");
            let filling = if extra.contains("auto_increment") {
                Some(Filling::Counter { next, always: false })
            } else if !computed.is_empty() {
                Some(Filling::Generated(default::expression(&computed, flavour)))
            } else if no_default == "1" {
                None
            } else {
                default::filling(&listed, &extra, &logical, flavour).unwrap_or_else(|()| {
                    table.left_out.push(format!("the default of column {name} ({listed})"));
                    None
                })
            };
            if extra.contains("on update") {
                table.left_out.push(format!("the ON UPDATE time of column {name}"));
            }
            if nullable && computed.is_empty() {
                declared = types::nullable(declared);
            }
            table.columns.push(ColumnStructure { name, logical, declared, nullable, filling });
        }
        if table.columns.is_empty() {
            let cause = format!("the columns of {} cannot be listed", table.name);
            return Err(ErrorKind::QueryFailed
                .because(cause)
                .and("If it is a view, check what it reads"));
        }
        Ok(())
    }

    async fn checks(&mut self, name: &TableName) -> Result<Vec<Check>> {
        let sql = if self.is_mariadb() {
            format!(
                "SELECT constraint_name, check_clause FROM information_schema.check_constraints WHERE {}",
                naming("constraint_schema", "table_name", name)
            )
        } else if self.is_mysql_since((8, 0, 16)) {
            format!(
                "SELECT constraint_name, check_clause FROM information_schema.table_constraints \
                 JOIN information_schema.check_constraints USING (constraint_schema, constraint_name) \
                 WHERE {} AND constraint_type = 'CHECK' AND enforced = 'YES'",
                of_table(name)
            )
        } else {
            return Ok(Vec::new());
        };
        let (flavour, checks) = (self.syntax.flavour, self.catalog(&sql).await?.into_iter());
        Ok(checks
            .map(|[name, sql]| Check { name, sql: default::expression(&sql, flavour) })
            .collect())
    }

    async fn add_indexes(&mut self, table: &mut Structure) -> Result<()> {
        let sql = format!(
            "SELECT index_name, non_unique, index_type, column_name, sub_part, collation, {} \
             FROM information_schema.statistics WHERE {} ORDER BY index_name, seq_in_index",
            if self.is_mysql_since((8, 0, 13)) { "expression" } else { "NULL" },
            of_table(&table.name)
        );
        for parts in self.rows::<7>(&sql).await?.chunk_by(|one, other| one[0] == other[0]) {
            let [name, non_unique, kind, ..] = &parts[0];
            let kind = match kind.as_str() {
                "FULLTEXT" | "SPATIAL" | "VECTOR" => format!("{kind} "),
                _ => String::new(),
            };
            let (mut columns, mut spelled, mut is_plain) =
                (Vec::new(), Vec::new(), kind.is_empty());
            for [.., column, prefix, order, expression] in parts {
                let part =
                    match (self.syntax.identifier(column), prefix.is_empty() || !kind.is_empty()) {
                        _ if column.is_empty() => {
                            format!("({})", default::expression(expression, self.syntax.flavour))
                        }
                        (column, true) => column,
                        (column, false) => format!("{column}({prefix})"),
                    };
                is_plain &= prefix.is_empty() && !column.is_empty();
                spelled.push(part + if order == "D" { " DESC" } else { "" });
                columns.push(IndexColumn { name: column.clone(), descending: order == "D" });
            }
            if columns.iter().any(|column| column.name.is_empty()) {
                columns.clear();
            }
            let special = (!is_plain).then(|| format!("{kind}({})", spelled.join(", ")));
            let index = Index {
                name: name.clone(),
                unique: non_unique == "0",
                constraint: None,
                columns,
                special,
            };
            match name.as_str() {
                // Other engines want a name that differs between tables.
                "PRIMARY" => {
                    table.primary_key =
                        Some(Index { name: format!("{}_pkey", table.name.table), ..index })
                }
                _ => table.indexes.push(index),
            }
        }
        Ok(())
    }

    async fn foreign_keys(&mut self, name: &TableName) -> Result<Vec<ForeignKey>> {
        let sql = format!(
            "SELECT constraint_name, referenced_table_schema, referenced_table_name, column_name, \
             referenced_column_name FROM information_schema.key_column_usage \
             WHERE {} AND referenced_table_name IS NOT NULL ORDER BY constraint_name, ordinal_position",
            of_table(name)
        );
        let pairs = self.rows::<5>(&sql).await?;
        if pairs.is_empty() {
            return Ok(Vec::new());
        }
        let sql = format!(
            "SELECT constraint_name, delete_rule, update_rule FROM information_schema.referential_constraints WHERE {}",
            naming("constraint_schema", "table_name", name)
        );
        let rules = self.rows::<3>(&sql).await?;
        let keys = pairs.chunk_by(|one, other| one[0] == other[0]).map(|pairs| {
            let [name, schema, table, ..] = pairs[0].clone();
            let rule = |place: usize| {
                rules
                    .iter()
                    .find(|rules| rules[0] == name)
                    .map_or(Reaction::NoAction, |rules| reaction(&rules[place]))
            };
            ForeignKey {
                columns: pairs.iter().map(|[.., own, _]| own.clone()).collect(),
                parent: TableName { schema: Some(schema), table },
                parent_columns: pairs.iter().map(|[.., parent]| parent.clone()).collect(),
                on_delete: rule(1),
                on_update: rule(2),
                deferral: Deferral::Never,
                name,
                is_virtual: false,
            }
        });
        Ok(keys.collect())
    }

    pub(super) async fn find_referrers(
        &mut self,
        name: &TableName,
    ) -> Result<Vec<(TableName, ForeignKey)>> {
        let sql = format!(
            "SELECT table_schema, table_name FROM information_schema.key_column_usage WHERE {}",
            naming("referenced_table_schema", "referenced_table_name", name)
        );
        // `DISTINCT` would take names that differ in case for one.
        let children: std::collections::BTreeSet<_> = self.rows(&sql).await?.into_iter().collect();
        let mut referrers = Vec::new();
        for [schema, table] in children {
            let child = TableName { schema: Some(schema), table };
            let keys =
                self.foreign_keys(&child).await?.into_iter().filter(|key| key.parent == *name);
            referrers.extend(keys.map(|key| (child.clone(), key)));
        }
        Ok(referrers)
    }

    /// InnoDB's numbers for a table and its partitions, which only a user with `PROCESS` sees.
    pub(super) async fn storage_ids(&mut self, name: &TableName) -> Result<Generation> {
        let sql = format!(
            "SELECT name, table_id FROM information_schema.{} WHERE {}",
            if self.is_mysql_since((8, 0, 3)) { "innodb_tables" } else { "innodb_sys_tables" },
            innodb::names("name", name)
        );
        let ids = self.rows_if_allowed(&sql).await?.unwrap_or_default();
        Ok(ids.into_iter().map(|[name, id]| (name, id)).collect())
    }
}
