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
    Money(Currency),
    Enum,
    Array(Box<DataType>),
    /// A range type that a user declared.
    Range(Box<DataType>),
    /// The multirange of such a range.
    Multirange(Box<DataType>),
    Composite(Vec<(String, DataType)>),
    /// A type of an extension, by name.
    Other(String),
}

/// What `lc_monetary` makes of money, which is stored as a count of the smallest unit.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Currency {
    pub(crate) scale: u8,
    /// How -1234567.8 prints.
    pub(crate) sample: String,
}

impl Currency {
    /// The decimal point that the server reads.
    pub(crate) fn point(&self) -> &str {
        let between = self.sample.split_once("567").and_then(|(_, rest)| rest.split_once('8'));
        between.map_or(".", |(point, _)| point)
    }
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

    /// Whether it takes characters as they are in both COPY formats, or refuses them.
    pub(crate) fn takes_text(&self) -> bool {
        match &self.shape {
            Shape::Enum => true,
            Shape::Other(name) => name == "citext",
            _ => self.is_text(),
        }
    }

    /// The `n` of `varchar(n)` or `char(n)`.
    pub(crate) fn max_chars(&self) -> Option<i32> {
        (self.is_text() && self.modifier >= 4).then(|| self.modifier - 4)
    }

    /// Whether its text can depend on the session's time zone.
    pub(crate) fn prints_instants(&self) -> bool {
        self.holds(&[Type::TIMESTAMPTZ, Type::RECORD])
    }

    /// Whether the type is one of these, or has one anywhere inside it.
    pub(crate) fn holds(&self, builtins: &[Type]) -> bool {
        match &self.shape {
            Shape::Builtin(builtin) => match builtin.kind() {
                Kind::Range(inner) | Kind::Multirange(inner) => builtins.contains(inner),
                _ => builtins.contains(builtin),
            },
            Shape::Money(_) => builtins.contains(&Type::MONEY),
            Shape::Array(inner) | Shape::Range(inner) | Shape::Multirange(inner) => {
                inner.holds(builtins)
            }
            Shape::Composite(fields) => fields.iter().any(|(_, field)| field.holds(builtins)),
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
    field_names: Vec<String>,
}

/// An array with another delimiter than the comma counts as an extension's type.
/// `rngmultitypid` is read through JSON because servers before version 14 lack it.
const ENTRIES: &str = "
    SELECT t.oid, t.typname::text,
           CASE WHEN t.typtype = 'b' AND t.typcategory = 'A' AND t.typdelim = ',' THEN 'a' ELSE t.typtype::text END,
           p.ids, p.modifiers, p.names
    FROM pg_type t, LATERAL (
        SELECT coalesce(array_agg(id ORDER BY place), '{}') ids,
               coalesce(array_agg(modifier ORDER BY place), '{}') modifiers,
               coalesce(array_agg(name ORDER BY place), '{}') names
        FROM (SELECT t.typbasetype, t.typtypmod, 0, '' WHERE t.typtype = 'd'
              UNION ALL SELECT t.typelem, -1, 0, '' WHERE t.typtype = 'b' AND t.typcategory = 'A'
              UNION ALL SELECT rngsubtype, -1, 0, '' FROM pg_range r WHERE t.typtype IN ('r', 'm')
                        AND t.oid IN (rngtypid, (to_json(r) ->> 'rngmultitypid')::oid)
              UNION ALL SELECT atttypid, atttypmod, attnum, attname::text FROM pg_attribute
                        WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped
             ) parts(id, modifier, place, name)) p
    WHERE t.oid = ANY($1)";

const CURRENCY: &str = "SELECT scale(0::money::numeric), (-1234567.8)::money::text";

/// What a server has told of its types.
#[derive(Default)]
struct Known {
    entries: HashMap<Oid, Entry>,
    currency: Currency,
}

/// Resolves type ids with their modifiers. Built-in types other than money need no query.
pub(crate) async fn resolve(
    connection: &mut Connection,
    columns: &[(Oid, i32)],
) -> Result<Vec<DataType>> {
    let mut known = Known::default();
    let mut wanted: Vec<Oid> = columns.iter().map(|(oid, _)| *oid).collect();
    let mut has_money = false;
    loop {
        has_money |=
            wanted.contains(&Type::MONEY.oid()) || wanted.contains(&Type::MONEY_ARRAY.oid());
        wanted.retain(|oid| Type::from_oid(*oid).is_none() && !known.entries.contains_key(oid));
        if wanted.is_empty() {
            break;
        }
        let rows = connection.query(ENTRIES, &[(&wanted, Type::OID_ARRAY)]).await?;
        wanted.clear();
        for row in rows {
            let (ids, modifiers): (Vec<Oid>, Vec<i32>) = (row.get(3), row.get(4));
            wanted.extend(&ids);
            let parts = ids.into_iter().zip(modifiers).collect();
            let entry =
                Entry { name: row.get(1), kind: row.get(2), parts, field_names: row.get(5) };
            known.entries.insert(row.get(0), entry);
        }
    }
    if has_money && let Some(row) = connection.query(CURRENCY, &[]).await?.pop() {
        known.currency = Currency { scale: row.get::<_, i32>(0) as u8, sample: row.get(1) };
    }
    Ok(columns.iter().map(|(oid, modifier)| known.build(*oid, *modifier)).collect())
}

/// A built-in type. Of those that hold money only the plain one, since the others need to know how it prints.
pub(crate) fn builtin(oid: Oid, modifier: i32, money_scale: u8) -> Option<DataType> {
    Type::from_oid(oid).filter(|builtin| *builtin != Type::MONEY_ARRAY)?;
    let currency = Currency { scale: money_scale, sample: String::new() };
    Some(Known { currency, ..Known::default() }.build(oid, modifier))
}

impl Known {
    fn build(&self, oid: Oid, modifier: i32) -> DataType {
        let inner = |oid| Box::new(self.build(oid, modifier));
        let shape = match (Type::from_oid(oid), self.entries.get(&oid)) {
            (Some(Type::MONEY), _) => Shape::Money(self.currency.clone()),
            (Some(Type::RECORD_ARRAY), _) => Shape::Array(inner(Type::RECORD.oid())),
            (Some(builtin), _) => match builtin.kind() {
                Kind::Array(element) if builtin.name().starts_with('_') => {
                    Shape::Array(inner(element.oid()))
                }
                _ => Shape::Builtin(builtin),
            },
            (None, Some(entry)) => match (entry.kind.as_str(), entry.parts.as_slice()) {
                ("d", [(base, modifier)]) => {
                    return DataType { domain: true, ..self.build(*base, *modifier) };
                }
                ("e", _) => Shape::Enum,
                ("a", [(element, _)]) => Shape::Array(inner(*element)),
                ("r", [(bound, _)]) => Shape::Range(inner(*bound)),
                ("m", [(bound, _)]) => Shape::Multirange(inner(*bound)),
                ("c", fields) => {
                    let types = fields.iter().map(|(id, modifier)| self.build(*id, *modifier));
                    Shape::Composite(entry.field_names.iter().cloned().zip(types).collect())
                }
                _ => Shape::Other(entry.name.clone()),
            },
            (None, None) => Shape::Other(oid.to_string()),
        };
        DataType { shape, modifier, domain: false }
    }
}
