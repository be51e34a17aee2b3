//! What a column's type is made of, in a form that compares between servers.

use std::collections::HashMap;

use postgres_protocol::Oid;
use stores::Result;
use tokio_postgres::types::{Kind, Type};

use crate::connection::Connection;

/// A type with its modifier, such as a length or a precision, or -1.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct DataType {
    pub(crate) shape: Shape,
    pub(crate) modifier: i32,
    /// Whether this is a domain over that type.
    pub(crate) domain: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Shape {
    /// A scalar or range that has the same id on every server.
    Builtin(Type),
    Enum,
    Array(Box<DataType>),
    /// A range type that a user declared.
    Range(Box<DataType>),
    Composite(Vec<DataType>),
    /// A type of an extension, by name.
    Other(String),
}

impl DataType {
    pub(crate) fn builtin(&self) -> Option<&Type> {
        match &self.shape {
            Shape::Builtin(builtin) => Some(builtin),
            _ => None,
        }
    }

    pub(crate) fn is(&self, builtin: &Type) -> bool {
        self.builtin() == Some(builtin)
    }

    /// Whether values are characters and nothing more.
    pub(crate) fn is_text(&self) -> bool {
        matches!(self.builtin(), Some(&Type::TEXT | &Type::VARCHAR | &Type::BPCHAR))
    }

    /// The `n` of `varchar(n)` or `char(n)`.
    pub(crate) fn max_chars(&self) -> Option<i32> {
        (self.is_text() && self.modifier >= 4).then(|| self.modifier - 4)
    }

    /// Whether the type is one of these, or has one anywhere inside it.
    pub(crate) fn holds(&self, builtins: &[Type]) -> bool {
        match &self.shape {
            Shape::Builtin(builtin) => match builtin.kind() {
                Kind::Range(inner) | Kind::Multirange(inner) => builtins.contains(inner),
                _ => builtins.contains(builtin),
            },
            Shape::Array(inner) | Shape::Range(inner) => inner.holds(builtins),
            Shape::Composite(fields) => fields.iter().any(|field| field.holds(builtins)),
            Shape::Enum | Shape::Other(_) => false,
        }
    }
}

/// A row of `pg_type`.
struct Entry {
    name: String,
    kind: String,
    /// The base of a domain, the element of an array, the bound of a range or the fields of a composite.
    parts: Vec<(Oid, i32)>,
}

const ENTRIES: &str = "
    SELECT t.oid, t.typname::text,
           CASE WHEN t.typtype = 'b' AND t.typcategory = 'A' THEN 'a' ELSE t.typtype::text END, p.ids, p.modifiers
    FROM pg_type t, LATERAL (
        SELECT coalesce(array_agg(id ORDER BY place), '{}') ids,
               coalesce(array_agg(modifier ORDER BY place), '{}') modifiers
        FROM (SELECT t.typbasetype, t.typtypmod, 0 WHERE t.typtype = 'd'
              UNION ALL SELECT t.typelem, -1, 0 WHERE t.typtype = 'b' AND t.typcategory = 'A'
              UNION ALL SELECT rngsubtype, -1, 0 FROM pg_range WHERE rngtypid = t.oid
              UNION ALL SELECT atttypid, atttypmod, attnum FROM pg_attribute
                        WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped) parts(id, modifier, place)) p
    WHERE t.oid = ANY($1)";

/// Resolves type ids with their modifiers. Built-in types need no query.
pub(crate) async fn resolve(
    connection: &mut Connection,
    columns: &[(Oid, i32)],
) -> Result<Vec<DataType>> {
    let mut entries = HashMap::new();
    let mut wanted: Vec<Oid> = columns.iter().map(|(oid, _)| *oid).collect();
    loop {
        wanted.retain(|oid| Type::from_oid(*oid).is_none() && !entries.contains_key(oid));
        if wanted.is_empty() {
            return Ok(columns
                .iter()
                .map(|(oid, modifier)| build(*oid, *modifier, &entries))
                .collect());
        }
        let rows = connection.query(ENTRIES, &[(&wanted, Type::OID_ARRAY)]).await?;
        wanted.clear();
        for row in rows {
            let (ids, modifiers): (Vec<Oid>, Vec<i32>) = (row.get(3), row.get(4));
            wanted.extend(&ids);
            let parts = ids.into_iter().zip(modifiers).collect();
            entries.insert(row.get(0), Entry { name: row.get(1), kind: row.get(2), parts });
        }
    }
}

fn build(oid: Oid, modifier: i32, entries: &HashMap<Oid, Entry>) -> DataType {
    let inner = |oid| Box::new(build(oid, modifier, entries));
    let shape = match (Type::from_oid(oid), entries.get(&oid)) {
        (Some(builtin), _) => match builtin.kind() {
            Kind::Array(element) if builtin.name().starts_with('_') => {
                Shape::Array(inner(element.oid()))
            }
            _ => Shape::Builtin(builtin),
        },
        (None, Some(entry)) => match (entry.kind.as_str(), entry.parts.as_slice()) {
            ("d", [(base, modifier)]) => {
                return DataType { domain: true, ..build(*base, *modifier, entries) };
            }
            ("e", _) => Shape::Enum,
            ("a", [(element, _)]) => Shape::Array(inner(*element)),
            ("r", [(bound, _)]) => Shape::Range(inner(*bound)),
            ("c", fields) => Shape::Composite(
                fields.iter().map(|(id, modifier)| build(*id, *modifier, entries)).collect(),
            ),
            _ => Shape::Other(entry.name.clone()),
        },
        (None, None) => Shape::Other(oid.to_string()),
    };
    DataType { shape, modifier, domain: false }
}
