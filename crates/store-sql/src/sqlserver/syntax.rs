//! Transact-SQL.

use rows::{LogicalType, TextReader, Value};
use stores::{
    ColumnStructure, Counter, Dialect, ErrorKind, Filling, Index, IndexColumn, NewType, Param,
    Reaction, Result, Structure, TableName,
};

use super::times::{Moment, Precision};
use super::types::{self, Text, Type, is_western};
use crate::engine::{
    Among, Beneath, Insertion, Lexicon, Savepoint, Split, Stage, Syntax, Triggers,
};

const STAGE: &str = "#transload_stage";

#[derive(Clone, Copy)]
pub(crate) struct TransactSql {
    pub(crate) times: Precision,
}

/// A string literal. The server drops a backslash together with the line break after it, so such a pair is
/// given a second one to drop.
pub(crate) fn string(text: &str) -> String {
    let text =
        text.replace('\'', "''").replace("\\\n", "\\\\\n\n").replace("\\\r\n", "\\\\\r\n\r\n");
    format!("N'{text}'")
}

impl TransactSql {
    pub(super) fn index_columns(self, columns: &[IndexColumn]) -> String {
        let column = |column: &IndexColumn| {
            self.identifier(&column.name) + if column.descending { " DESC" } else { "" }
        };
        format!("({})", columns.iter().map(column).collect::<Vec<_>>().join(", "))
    }

    /// A shared lock on the whole table keeps out writers that know nothing of our locks.
    pub(crate) fn bar_writers(self, table: &TableName) -> String {
        format!("SELECT TOP (1) 1 FROM {} WITH (TABLOCK, HOLDLOCK)", self.table(table))
    }

    /// Whether a batch is sure to change nothing. Statements need no semicolons, so every word counts.
    pub(crate) fn only_reads(self, batch: &str) -> bool {
        const WRITES: [&str; 12] = [
            "insert", "update", "delete", "merge", "into", "truncate", "exec", "execute", "create",
            "alter", "drop", "begin",
        ];
        let words: Vec<_> = self.lexicon().outer_words(batch).collect();
        match &words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["exec", "sys", ".", "sp_describe_first_result_set", rest @ ..]
            | ["select" | "with" | "declare" | "set" | ";", rest @ ..] => {
                !rest.iter().any(|word| WRITES.contains(word))
            }
            _ => false,
        }
    }

    /// Every collation ignores spaces at the end, so this compares UTF-16.
    pub(super) fn same_text(one: &str, other: &str) -> String {
        let [one, other] = [one, other].map(|value| format!("CAST({value} AS nvarchar(max))"));
        Self::same_bytes(&one, &other)
    }

    /// `=` ignores zeros at the end.
    fn same_bytes(one: &str, other: &str) -> String {
        let [one, other] = [one, other].map(|value| format!("CAST({value} AS varbinary(max))"));
        format!("{one} = {other} AND DATALENGTH({one}) = DATALENGTH({other})")
    }
}

fn is_counter(column: &ColumnStructure) -> bool {
    matches!(column.filling, Some(Filling::Counter { .. }))
}

fn can_count(column: &ColumnStructure) -> bool {
    column.logical.is_integer() || matches!(column.logical, LogicalType::Decimal { scale: 0, .. })
}

impl Dialect for TransactSql {
    fn engine(&self) -> &'static str {
        super::ENGINE
    }

    fn max_name_bytes(&self) -> usize {
        128
    }

    fn recompile_hint(&self) -> Option<&'static str> {
        Some(" OPTION (RECOMPILE)")
    }

    fn identifier(&self, name: &str) -> String {
        format!("[{}]", name.replace(']', "]]"))
    }

    /// A time is a bare string, so that it takes the type of its column: as a `datetime2`, it would differ from
    /// the `datetime` that it was read from. With its `T`, it is the same in every language.
    fn literal(&self, text: &str, logical: &LogicalType) -> Result<String> {
        let none = || ErrorKind::BadData.because(format!("SQL Server has no such {logical}"));
        let mut reader = TextReader::new(logical, 1, 0);
        reader.push(text).map_err(|_| none())?;
        let column = reader.finish();
        let value = column.get(0).ok_or_else(none)?;
        let spelled = value.to_string();
        Ok(match value {
            Value::Boolean(value) => u8::from(value).to_string(),
            Value::Text(_) | Value::Char(_) | Value::Uuid(_) => string(&spelled),
            Value::Binary(bytes) => format!("0x{}", hex::encode(bytes)),
            Value::Time(micros) => {
                Moment::of_micros_of_day(micros).ok_or_else(none)?;
                format!("'{spelled}'")
            }
            _ if logical.has_date() => {
                Moment::of_value(value).ok_or_else(none)?;
                format!("'{}'", spelled.replace(' ', "T").replace("+00", "+00:00"))
            }
            _ if spelled.contains(['N', 'I']) => return Err(none()),
            _ => spelled,
        })
    }

    fn column_type(&self, logical: &LogicalType, keyed: bool) -> NewType {
        types::for_logical(logical, keyed)
    }

    fn has_transactional_ddl(&self) -> bool {
        true
    }

    /// It must be alone in its batch.
    fn create_schema(&self, schema: &str) -> Option<String> {
        let create = string(&format!("CREATE SCHEMA {}", self.identifier(schema)));
        Some(format!("IF SCHEMA_ID({}) IS NULL EXEC sys.sp_executesql {create}", string(schema)))
    }

    fn now(&self, logical: &LogicalType) -> Option<String> {
        match logical {
            LogicalType::Instant { .. } => Some("SYSDATETIMEOFFSET()".to_owned()),
            _ => logical.has_date().then(|| "SYSDATETIME()".to_owned()),
        }
    }

    /// A table has at most one.
    fn counter(&self, table: &Structure, column: &ColumnStructure, next: i64) -> Option<Counter> {
        let first = table.columns.iter().find(|column| is_counter(column) && can_count(column))?;
        (first.name == column.name && !column.nullable)
            .then(|| Counter { clause: format!("IDENTITY({next}, 1)"), afterwards: Vec::new() })
    }

    fn declares_generated_types(&self) -> bool {
        false
    }

    fn generated(&self, expression: &str) -> String {
        match expression {
            "rowversion" => expression.to_owned(),
            _ => format!("AS {expression}"),
        }
    }

    fn create_index(&self, table: &Structure, index: &Index) -> Option<String> {
        let unique = if index.unique { "UNIQUE " } else { "" };
        let on = format!("{} ON {}", self.identifier(&index.name), self.table(&table.name));
        let mut definition = index.special.clone().unwrap_or(self.index_columns(&index.columns));
        // Other engines let rows share a key that has a NULL.
        if index.unique && table.engine != super::ENGINE {
            let keyed = |name: &str| index.columns.iter().any(|column| column.name == name);
            let present: Vec<_> = (table.columns.iter())
                .filter(|column| column.nullable && keyed(&column.name))
                .map(|column| self.identifier(&column.name) + " IS NOT NULL")
                .collect();
            if !present.is_empty() {
                definition += &format!(" WHERE {}", present.join(" AND "));
            }
        }
        Some(format!("CREATE {unique}INDEX {on} {definition}"))
    }

    fn has_reaction(&self, reaction: Reaction, _to_delete: bool) -> bool {
        reaction != Reaction::Restrict
    }

    fn has_deferral(&self) -> bool {
        false
    }
}

impl Syntax for TransactSql {
    fn lexicon(&self) -> Lexicon {
        Lexicon { brackets: true, nested_comments: true, own_variables: true, ..Lexicon::default() }
    }

    fn beneath(&self, view: &TableName) -> Option<Beneath> {
        Some(super::catalog::beneath(&self.table(view)))
    }

    /// The time shows a change also to a role that may not see the definition.
    fn views(&self, among: Among) -> Option<String> {
        Some(format!(
            "SELECT modify_date, OBJECT_DEFINITION(object_id) FROM sys.views WHERE {}",
            among("name")
        ))
    }

    fn delete_triggers(&self, table: &TableName) -> Option<Triggers> {
        let sql = super::catalog::with_id(&self.table(table), super::catalog::DELETE_TRIGGERS);
        Some(Triggers::listed(sql))
    }

    fn bar_referrers(&self, child: &TableName, _doomed: &str) -> Option<String> {
        Some(self.bar_writers(child))
    }

    fn split(&self) -> Split {
        Split::GoLines
    }

    /// Spaces keep it apart, since a procedure's argument cannot stand in parentheses.
    fn parameter(&self, value: &Param) -> Result<String> {
        Ok(match value {
            Param::Null => " NULL ".to_owned(),
            Param::Bool(value) => format!(" {} ", u8::from(*value)),
            Param::Number(number) => format!(" {number} "),
            Param::Text(text) => format!(" {} ", string(text)),
        })
    }

    /// The library reads money as a double, and lacks some code pages.
    fn reading(&self, column: &ColumnStructure) -> String {
        let name = self.identifier(&column.name);
        match Type::parse(&column.declared) {
            Type::Money => format!("CAST({name} AS decimal(19,4))"),
            Type::Text(Text { unicode: false, collation, length, padded, .. })
                if !collation.is_some_and(is_western) =>
            {
                let wide = match length {
                    Some(length @ ..=4000) if padded => format!("nchar({length})"),
                    Some(length @ ..=4000) => format!("nvarchar({length})"),
                    _ => "nvarchar(max)".to_owned(),
                };
                format!("CAST({name} AS {wide})")
            }
            _ => name,
        }
    }

    fn stage(&self, _table: &Structure, columns: &[ColumnStructure], keys: &[String]) -> Stage {
        let definition = |column: &ColumnStructure| {
            let declared = match column.declared.as_str() {
                "rowversion" => "binary(8)",
                // A database's own types do not exist in tempdb.
                own if own.starts_with('[') => "varbinary(max)",
                declared => declared,
            };
            format!("{} {declared} NULL", self.identifier(&column.name))
        };
        let definitions: Vec<_> = columns.iter().map(definition).collect();
        let mut create = vec![format!("CREATE TABLE {STAGE} ({})", definitions.join(", "))];
        let keys: Vec<_> = (columns.iter())
            .filter(|column| keys.contains(&column.name))
            .filter(|column| Type::parse(&column.declared).can_be_indexed())
            .map(|column| column.name.clone())
            .collect();
        if !keys.is_empty() {
            create
                .push(format!("CREATE INDEX stage_keys ON {STAGE} ({})", self.identifiers(&keys)));
        }
        Stage { name: STAGE.to_owned(), create, drop: vec![format!("DROP TABLE {STAGE}")] }
    }

    fn first_row(&self, query: &str) -> String {
        match query.strip_prefix("SELECT DISTINCT ") {
            Some(rest) => format!("SELECT DISTINCT TOP (1) {rest}"),
            None => query.replacen("SELECT", "SELECT TOP (1)", 1),
        }
    }

    fn runs_alone(&self, words: &[&str]) -> bool {
        matches!(
            words,
            ["backup" | "restore" | "kill" | "reconfigure", ..]
                | ["create" | "alter" | "drop", "database" | "fulltext", ..]
        )
    }

    fn same(&self, one: &str, other: &str, column: &ColumnStructure) -> String {
        let equal = match Type::parse(&column.declared) {
            Type::Text(_) | Type::Document | Type::Xml => Self::same_text(one, other),
            Type::Binary { .. } | Type::Opaque => Self::same_bytes(one, other),
            Type::DateTimeOffset(_) if self.times == Precision::Text => Self::same_text(one, other),
            _ => format!("{one} = {other}"),
        };
        format!(
            "(({one} IS NULL AND {other} IS NULL) OR ({one} IS NOT NULL AND {other} IS NOT NULL AND {equal}))"
        )
    }

    fn update_from(&self, table: &str, stage: &str, columns: &[String], condition: &str) -> String {
        let names = columns.iter().map(|name| self.identifier(name));
        let settings: Vec<_> = names.map(|name| format!("{name} = s.{name}")).collect();
        format!("UPDATE t SET {} FROM {table} t JOIN {stage} s ON {condition}", settings.join(", "))
    }

    fn delete(&self, table: &Structure, condition: &str) -> String {
        format!("DELETE t FROM {} t WHERE {condition}", self.table(&table.name))
    }

    /// Within `sp_executesql`, the setting ends with the statement and leaves its count alone.
    fn insert_from(&self, into: &Insertion, query: &str) -> String {
        let names: Vec<_> = into.columns.iter().map(|column| column.name.clone()).collect();
        let (table, names) = (&into.table, self.identifiers(&names));
        let insert = format!("INSERT INTO {table} ({names}) {query}");
        if !into.columns.iter().any(is_counter) {
            return insert;
        }
        format!(
            "EXEC sys.sp_executesql {}",
            string(&format!("SET IDENTITY_INSERT {table} ON; {insert}"))
        )
    }

    /// Under `XACT_ABORT`, a refused row would end the whole transaction. In a trigger it still does.
    fn savepoint(&self) -> Option<Savepoint> {
        Some(Savepoint {
            set: "SET XACT_ABORT OFF; SAVE TRANSACTION part",
            undo: "ROLLBACK TRANSACTION part",
            release: Some("SET XACT_ABORT ON"),
        })
    }
}

#[cfg(test)]
pub(super) mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use stores::ddl;

    use super::*;

    const SQL: TransactSql = TransactSql { times: Precision::Exact };

    pub(crate) fn column(name: &str, declared: &str) -> ColumnStructure {
        let logical = Type::parse(declared).logical(Precision::Exact);
        let (name, declared) = (name.to_owned(), declared.to_owned());
        ColumnStructure { name, logical, declared, nullable: true, filling: None }
    }

    fn counter() -> ColumnStructure {
        let filling = Some(Filling::Counter { next: Some(42), always: true });
        ColumnStructure { nullable: false, filling, ..column("id", "int") }
    }

    fn table(engine: &str, columns: Vec<ColumnStructure>) -> Structure {
        let code = IndexColumn { name: "code".to_owned(), descending: true };
        let name = "by code".to_owned();
        Structure {
            engine: engine.to_owned(),
            name: TableName { schema: Some("s".to_owned()), table: "a]b".to_owned() },
            is_view: false,
            columns,
            primary_key: None,
            indexes: vec![Index {
                name,
                unique: true,
                constraint: None,
                columns: vec![code],
                special: None,
            }],
            foreign_keys: Vec::new(),
            checks: Vec::new(),
            estimated_rows: None,
            left_out: Vec::new(),
        }
    }

    #[test]
    fn writes_literals_that_mean_the_same_in_every_language() {
        for (text, declared, expected) in [
            ("true", "bit", Some("1")),
            ("-1.50", "decimal(3,2)", Some("-1.50")),
            ("\\x00ff", "varbinary(2)", Some("0x00ff")),
            ("2024-01-02", "date", Some("'2024-01-02'")),
            ("2024-01-02 03:04:05.007", "datetime", Some("'2024-01-02T03:04:05.007'")),
            ("2024-01-02 03:04:05+00", "datetimeoffset(7)", Some("'2024-01-02T03:04:05+00:00'")),
            ("1; DROP TABLE t", "int", None),
            ("NaN", "float", None),
            ("-Infinity", "real", None),
            ("infinity", "date", None),
            ("0044-03-15 BC", "date", None),
            ("24:00:00", "time(0)", None),
        ] {
            let literal = SQL.literal(text, &column("c", declared).logical);
            assert_eq!(literal.ok().as_deref(), expected, "{text}");
        }
    }

    #[test]
    fn defines_a_table_of_its_own_engine() {
        let generated = |column, sql: &str| ColumnStructure {
            filling: Some(Filling::Generated(sql.to_owned())),
            ..column
        };
        let columns = vec![
            counter(),
            column("code", "varchar(3) COLLATE Greek_CI_AS"),
            generated(column("twice", "int"), "([id]*(2))"),
            generated(column("v", "rowversion"), "rowversion"),
        ];
        let definition = ddl::define(&table("sqlserver", columns), &SQL);
        assert_eq!(
            definition.create,
            "CREATE TABLE [s].[a]]b] ([id] int IDENTITY(42, 1) NOT NULL, \
             [code] varchar(3) COLLATE Greek_CI_AS, [twice] AS ([id]*(2)), [v] rowversion)"
        );
        assert_eq!(definition.keys, ["CREATE UNIQUE INDEX [by code] ON [s].[a]]b] ([code] DESC)"]);
    }

    #[test]
    fn keys_of_other_engines_keep_their_case_and_their_nulls() {
        let definition = ddl::define(&table("other", vec![column("code", "varchar(3)")]), &SQL);
        assert!(
            definition.create.ends_with("([code] nvarchar(6) COLLATE Latin1_General_100_BIN2)")
        );
        assert!(definition.keys[0].ends_with("([code] DESC) WHERE [code] IS NOT NULL"));
    }

    #[test]
    fn writes_the_statements_of_a_merge() {
        let (columns, keys) =
            (vec![counter(), column("t", "nvarchar(max)")], ["id", "t"].map(String::from));
        assert_eq!(
            SQL.stage(&table("sqlserver", Vec::new()), &columns, &keys).create,
            [
                "CREATE TABLE #transload_stage ([id] int NULL, [t] nvarchar(max) NULL)",
                "CREATE INDEX stage_keys ON #transload_stage ([id])"
            ]
        );
        assert_eq!(
            SQL.update_from("[a]", "#s", &keys[1..], "t.id = s.id"),
            "UPDATE t SET [t] = s.[t] FROM [a] t JOIN #s s ON t.id = s.id"
        );
        assert_eq!(
            SQL.insert_from(&Insertion { table: "[it's]".to_owned(), columns }, "SELECT 1, 2"),
            "EXEC sys.sp_executesql N'SET IDENTITY_INSERT [it''s] ON; INSERT INTO [it''s] ([id], [t]) SELECT 1, 2'"
        );
    }

    #[test]
    fn tells_queries_from_what_may_write() {
        for (batch, expected) in [
            ("-- delete\n;WITH c AS (SELECT 'drop' a) SELECT a [update] FROM c", true),
            ("EXEC sys.sp_describe_first_result_set @tsql = N'DELETE t'", true),
            ("WITH c AS (SELECT * FROM t) DELETE c OUTPUT deleted.*", false),
            ("SELECT 1 UPDATE t SET a = 1", false),
            ("SELECT * INTO u FROM t", false),
            ("dbo.procedure_name 1", false),
        ] {
            assert_eq!(SQL.only_reads(batch), expected, "{batch}");
        }
    }

    /// Reads a literal by the documented rules. `None` if it ends early.
    fn read(literal: &str) -> Option<String> {
        let (mut rest, mut text) = (literal.strip_prefix("N'")?.strip_suffix('\'')?, String::new());
        while let Some(next) = rest.chars().next() {
            if let Some(after) = rest.strip_prefix("\\\n").or(rest.strip_prefix("\\\r\n")) {
                rest = after;
                continue;
            }
            rest = if next == '\'' { rest.strip_prefix("''")? } else { &rest[next.len_utf8()..] };
            text.push(next);
        }
        Some(text)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_text_stays_one_literal(text in "[\\\\\r\n'é]{0,12}") {
            prop_assert_eq!(read(&string(&text)), Some(text));
        }
    }
}
