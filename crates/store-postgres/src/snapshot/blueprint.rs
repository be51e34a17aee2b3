//! What another PostgreSQL database needs so that it can have a table: extensions, types and sequences.
//!
//! What lies in the table's schema goes into that of its copy. Anything else keeps its schema's name.

use postgres_protocol::Oid;
use stores::{Blueprint, Filling, Need, Result, Structure, TableName};
use tokio_postgres::types::Type;

use super::structure::{Description, next_value};
use crate::connection::Connection;
use crate::dialect::identity;
use crate::quote::{self, identifier, literal};

/// The types, sequences, extensions and code on which table `$1` rests.
pub const USES: &str = include_str!("uses.sql");
const TYPE: &str = include_str!("type.sql");
const EXTENSION: &str = "SELECT extname::text, nspname::text \
    FROM pg_extension e JOIN pg_namespace n ON n.oid = extnamespace WHERE e.oid = $1";

/// A sequence is a `serial` one if it belongs to a column, serves nothing else and has the usual options.
const SEQUENCE: &str = "
    SELECT n.nspname::text, c.relname::text, format_type(seqtypid, NULL),
           format('INCREMENT %s MINVALUE %s MAXVALUE %s START %s CACHE %s %sCYCLE', seqincrement, seqmin, seqmax,
                  seqstart, seqcache, CASE WHEN NOT seqcycle THEN 'NO ' END),
           (seqincrement, seqmin, seqstart, seqcache, seqcycle) = (1, 1, 1, 1, false)
               AND seqmax IN (32767, 2147483647, 9223372036854775807)
               AND EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = ('pg_class'::regclass, $1, 'a'))
               AND (SELECT count(*) FROM pg_depend WHERE (refclassid, refobjid) = ('pg_class'::regclass, $1)
                    AND classid = 'pg_attrdef'::regclass) = 1
    FROM pg_sequence JOIN pg_class c ON c.oid = seqrelid JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE seqrelid = $1";

struct Sequence {
    name: TableName,
    data_type: String,
    options: String,
    is_serial: bool,
}

impl Sequence {
    async fn read(connection: &mut Connection, oid: Oid) -> Result<Self> {
        let row = connection.query(SEQUENCE, &[(&oid, Type::OID)]).await?.remove(0);
        let name = TableName { schema: row.get(0), table: row.get(1) };
        Ok(Self { name, data_type: row.get(2), options: row.get(3), is_serial: row.get(4) })
    }
}

struct Drawing<'a> {
    connection: &'a mut Connection,
    copy: &'a TableName,
    blueprint: Blueprint,
    /// The sequences, types and extensions that are taken care of.
    settled: Vec<Oid>,
}

pub(super) async fn draw(
    connection: &mut Connection,
    Description { oid, structure, defaults, sequences }: Description,
    copy: &TableName,
) -> Result<Blueprint> {
    let uses = connection.query(USES, &[(&oid, Type::OID)]).await?;
    let mut drawing =
        Drawing { connection, copy, blueprint: structure.into(), settled: Vec::new() };
    for (column, (default, sequence)) in defaults.into_iter().zip(sequences).enumerate() {
        drawing.fill(column, default, sequence).await?;
    }
    for row in uses {
        let id = row.get("id");
        match row.get("kind") {
            "code" => {
                let table = &mut drawing.blueprint.structure;
                leave_out(table, row.get("part"), row.get("name"), row.get("words"));
            }
            _ if drawing.settled.contains(&id) => continue,
            "extension" => drawing.extension(id).await?,
            "type" => drawing.data_type(id).await?,
            _ => drawing.sequence(id).await?,
        }
        drawing.settled.push(id);
    }
    Ok(drawing.blueprint)
}

/// Takes out the part of a table that needs a function or the like.
fn leave_out(table: &mut Structure, part: &str, name: &str, code: &str) {
    let what = match part {
        "filling" => {
            let columns = table.columns.iter_mut().filter(|column| column.name == name);
            columns.for_each(|column| column.filling = None);
            format!("the expression of column {name}")
        }
        "check" => {
            table.checks.retain(|check| check.name != name);
            format!("check {name}")
        }
        "index" => {
            table.indexes.retain(|index| index.name != name);
            format!("index {name}")
        }
        "type" => format!("a part of type {name}"),
        // Before version 15, it is the table that depends on what its generated columns call.
        _ => {
            let generated = |filling: &mut Filling| matches!(filling, Filling::Generated(_));
            table.columns.iter_mut().for_each(|column| drop(column.filling.take_if(generated)));
            "an expression".to_owned()
        }
    };
    table.left_out.push(format!("{what}, which needs {code}"));
}

impl Drawing<'_> {
    /// Gives a column the very default or counter that it has.
    async fn fill(
        &mut self,
        column: usize,
        default: Option<String>,
        sequence: Option<Oid>,
    ) -> Result<()> {
        let column = &mut self.blueprint.structure.columns[column];
        let (oid, next, always) = match (&column.filling, sequence) {
            (Some(Filling::Generated(_)), _) => return Ok(()),
            (Some(Filling::Counter { next, always }), Some(oid)) => (oid, *next, *always),
            _ => {
                column.filling = default.map(Filling::Expression);
                return Ok(());
            }
        };
        let sequence = Sequence::read(self.connection, oid).await?;
        let (table, completion) = (quote::table(self.copy), &mut self.blueprint.completion);
        let serial = match column.declared.as_str() {
            "smallint" => Some("smallserial"),
            "integer" => Some("serial"),
            "bigint" => Some("bigserial"),
            _ => None,
        };
        match (default, serial.filter(|_| sequence.is_serial && !column.nullable)) {
            (None, _) => completion.push(format!(
                "ALTER TABLE {table} ALTER {} ADD {} ({})",
                identifier(&column.name),
                identity(always),
                sequence.options
            )),
            (Some(_), Some(serial)) => serial.clone_into(&mut column.declared),
            (Some(default), None) => {
                column.filling = Some(Filling::Expression(default));
                return Ok(());
            }
        }
        column.filling = None;
        let (table, name) = (literal(&table), literal(&column.name));
        completion.extend(next.map(|next| {
            format!("SELECT setval(pg_get_serial_sequence({table}, {name}), {next}, false)")
        }));
        self.settled.push(oid);
        Ok(())
    }

    async fn sequence(&mut self, oid: Oid) -> Result<()> {
        let Sequence { name, data_type, options, .. } =
            Sequence::read(self.connection, oid).await?;
        let name = self.place(name);
        let mut create = vec![format!("CREATE SEQUENCE {name} AS {data_type} {options}")];
        match next_value(self.connection, oid).await? {
            Some(next) => create.push(format!("ALTER SEQUENCE {name} RESTART WITH {next}")),
            None => self
                .blueprint
                .structure
                .left_out
                .push(format!("the position of sequence {name}, which this role may not read")),
        }
        self.need(format!("SELECT WHERE to_regclass({}) IS NOT NULL", literal(&name)), create);
        Ok(())
    }

    async fn data_type(&mut self, oid: Oid) -> Result<()> {
        let row = self.connection.query(TYPE, &[(&oid, Type::OID)]).await?.remove(0);
        if let Some(definition) = row.get::<_, Option<&str>>("definition") {
            let name = self.place(TableName { schema: row.get("schema"), table: row.get("name") });
            self.need(
                format!("SELECT WHERE to_regtype({}) IS NOT NULL", literal(&name)),
                vec![format!("CREATE {} {name} {definition}", row.get::<_, &str>("kind"))],
            );
        }
        Ok(())
    }

    async fn extension(&mut self, oid: Oid) -> Result<()> {
        let row = self.connection.query(EXTENSION, &[(&oid, Type::OID)]).await?.remove(0);
        let (name, schema) = (row.get(0), row.get(1));
        // There is one for a whole database, and every search path finds it in `public`.
        let schema = if schema == "public" { schema } else { &self.schema(schema) };
        self.need(
            format!("SELECT FROM pg_extension WHERE extname = {}", literal(name)),
            vec![format!("CREATE EXTENSION {} SCHEMA {}", identifier(name), identifier(schema))],
        );
        Ok(())
    }

    /// The quoted name that something has in the other database.
    fn place(&mut self, name: TableName) -> String {
        let schema = name.schema.as_deref().map(|schema| self.schema(schema));
        quote::table(&TableName { schema, ..name })
    }

    fn schema(&mut self, schema: &str) -> String {
        let is_home = self.blueprint.structure.name.schema.as_deref() == Some(schema);
        if let Some(home) = self.copy.schema.clone().filter(|_| is_home) {
            return home;
        }
        self.need(
            format!("SELECT FROM pg_namespace WHERE nspname = {}", literal(schema)),
            vec![format!("CREATE SCHEMA {}", identifier(schema))],
        );
        schema.to_owned()
    }

    fn need(&mut self, present: String, create: Vec<String>) {
        self.blueprint.needs.push(Need { present, create });
    }
}
