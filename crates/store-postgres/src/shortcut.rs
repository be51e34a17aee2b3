//! PostgreSQL to PostgreSQL without decoding: what the source must send so that the destination can take it as it is.

use rows::Cast;
use stores::{ErrorKind, Result, Source};
use tokio_postgres::types::{Kind, Type};

use crate::batches::{counts_bytes, logical};
use crate::connection::Connection;
use crate::source::{PostgresSource, Projection, column};
use crate::types::{DataType, Shape};

/// Types whose binary form means the same on every server.
#[rustfmt::skip]
const PORTABLE: &[Type] = &[
    Type::BOOL, Type::INT2, Type::INT4, Type::INT8, Type::FLOAT4, Type::FLOAT8, Type::NUMERIC, Type::OID,
    Type::TEXT, Type::VARCHAR, Type::BPCHAR, Type::CHAR, Type::NAME, Type::BYTEA, Type::BIT, Type::VARBIT,
    Type::DATE, Type::TIME, Type::TIMETZ, Type::TIMESTAMP, Type::TIMESTAMPTZ, Type::INTERVAL,
    Type::UUID, Type::JSON, Type::JSONB, Type::TS_VECTOR, Type::INET, Type::CIDR, Type::MACADDR, Type::MACADDR8,
    Type::POINT, Type::LSEG, Type::BOX, Type::PATH, Type::POLYGON, Type::LINE, Type::CIRCLE,
];

/// The version that gave the largest interval the meaning of infinity.
const INFINITE_INTERVALS: u32 = 17;

/// How one column passes.
enum Passage {
    /// As it is, in either format.
    Same,
    /// As it is, but only its text means the same on both servers.
    SameText,
    /// Cast by the source to the destination's type.
    Widened(Type),
    /// Spelled out for a column that holds text.
    Spelled,
}

/// Plans the passage of source columns, by index, into columns of these types. Gives none if a column's values must
/// be checked one by one, and refuses a pair of types that cannot be converted at all.
pub(crate) fn plan(
    source: &PostgresSource,
    destination: &Connection,
    columns: &[(usize, &DataType)],
) -> Result<Option<Projection>> {
    let servers = [&*source.connection, destination];
    let [sends, takes] = servers.map(|server| server.version() >= INFINITE_INTERVALS);
    let servers = Servers {
        intervals_agree: sends == takes,
        count_characters: !servers.into_iter().any(counts_bytes),
    };
    let mut passages = Vec::new();
    for (index, to) in columns {
        let from = &source.types[*index];
        let cast = Cast::new(&logical(from), &logical(to)).map_err(|impossible| {
            let name = &source.columns()[*index].name;
            ErrorKind::InvalidInput
                .because(format!("column {name}: {impossible}"))
                .and("Cast it in the query")
        })?;
        passages.push(servers.passage(from, to, &cast).map(|passage| (*index, from, *to, passage)));
    }
    let columns: Option<Vec<_>> = passages.into_iter().collect();
    Ok(columns.map(|columns| project(columns, source.connection.facts.in_utc)))
}

/// What the two servers have in common.
struct Servers {
    intervals_agree: bool,
    count_characters: bool,
}

impl Servers {
    fn passage(&self, from: &DataType, to: &DataType, cast: &Cast) -> Option<Passage> {
        // Of the modifiers that a server applies to its input, only these two cut where the others round or refuse.
        let cuts = !cast.is_verbatim() && to.holds(&[Type::VARCHAR, Type::INTERVAL]);
        // These two are numbers to a cast, but do not print and parse as numbers do.
        let odd_number =
            |side: &DataType| side.is(&Type::OID) || matches!(side.shape, Shape::Money(_));
        Some(match (from.builtin(), to.builtin()) {
            _ if to.max_chars().is_some() && !self.count_characters => return None,
            _ if to.takes_text() => Passage::Spelled,
            (Some(from), Some(to)) if widens(from, to) => Passage::Widened(to.clone()),
            _ if same_binary_form(from, to) && !cuts => {
                match self.intervals_agree || !from.holds(&[Type::INTERVAL]) {
                    true => Passage::Same,
                    false => Passage::SameText,
                }
            }
            _ if cast.is_verbatim() && !odd_number(from) && !odd_number(to) => Passage::SameText,
            _ => return None,
        })
    }
}

fn project(columns: Vec<(usize, &DataType, &DataType, Passage)>, in_utc: bool) -> Projection {
    // Binary spares typed columns their printing and parsing, but costs each spelled one a cast on the source.
    let printed = columns.iter().filter(|(_, from, to, _)| !from.is_text() && to.is_text()).count();
    let typed = columns.iter().filter(|(_, _, to, _)| !to.is_text()).count();
    let binary = printed <= typed
        && !columns.iter().any(|(.., passage)| matches!(passage, Passage::SameText));

    let mut projection = Projection { expressions: Vec::new(), binary, prints_instants: false };
    for (index, from, to, passage) in columns {
        let name = column(index);
        projection.expressions.push(match passage {
            // The output function of xml drops its declaration, and the cast keeps it.
            Passage::SameText if from.is(&Type::XML) => format!("{name}::text"),
            Passage::Same | Passage::SameText => name,
            Passage::Widened(wider) => format!("{name}::{}", wider.name()),
            Passage::Spelled if from.is(&Type::TIMESTAMPTZ) && !in_utc => instant_in_utc(&name),
            Passage::Spelled => {
                projection.prints_instants |= !in_utc && from.prints_instants();
                spelled(&name, from, to, binary)
            }
        });
    }
    projection
}

fn same_binary_form(from: &DataType, to: &DataType) -> bool {
    match (&from.shape, &to.shape) {
        (Shape::Builtin(from), Shape::Builtin(to)) if from == to => match from.kind() {
            Kind::Range(bound) | Kind::Multirange(bound) => PORTABLE.contains(bound),
            _ => PORTABLE.contains(from),
        },
        (Shape::Money(from), Shape::Money(to)) => from == to,
        // An array carries the id of its element type, and a domain's id is local to its database.
        (Shape::Array(from), Shape::Array(to)) => {
            !from.domain && !to.domain && same_binary_form(from, to)
        }
        _ => false,
    }
}

/// Whether every value of one type is also a value of the other.
fn widens(from: &Type, to: &Type) -> bool {
    matches!(
        (from, to),
        (&Type::INT2, &Type::INT4 | &Type::INT8 | &Type::NUMERIC | &Type::FLOAT4 | &Type::FLOAT8)
            | (&Type::INT4, &Type::INT8 | &Type::NUMERIC | &Type::FLOAT8)
            | (&Type::INT8, &Type::NUMERIC)
            | (&Type::FLOAT4, &Type::FLOAT8)
            | (&Type::BIT, &Type::VARBIT)
            | (&Type::CIDR, &Type::INET)
            | (&Type::JSONB, &Type::JSON)
    )
}

fn instant_in_utc(name: &str) -> String {
    let in_utc = format!("timezone('UTC', {name})::text");
    format!(
        "CASE WHEN {name} >= '0001-01-01 00:00+00' AND isfinite({name}) THEN {in_utc} || '+00' \
         ELSE replace({in_utc}, ' BC', '+00 BC') END"
    )
}

/// A value as PostgreSQL's cast to text spells it, with money as a plain number.
fn spelled(name: &str, from: &DataType, to: &DataType, binary: bool) -> String {
    let text = format!("{name}::text");
    let overflows =
        |max: &i32| can_end_in_spaces(from) && from.max_chars().is_none_or(|own| own > *max);
    match (from.builtin(), to.max_chars().filter(overflows)) {
        _ if matches!(from.shape, Shape::Money(_)) => format!("{name}::numeric::text"),
        (Some(&Type::BPCHAR), _) if to.is(&Type::BPCHAR) => name.to_owned(),
        // The destination drops spaces past the length in silence. One more character makes it refuse the value.
        (_, Some(max)) if !to.is(&Type::BPCHAR) => format!(
            "CASE WHEN octet_length({text}) > {max} AND length({text}) > {max} THEN {text} || '.' ELSE {text} END"
        ),
        // Text COPY prints the other types as their cast does.
        (Some(&Type::BOOL | &Type::BPCHAR | &Type::INET | &Type::XML) | None, _) => text,
        _ if binary => text,
        _ => name.to_owned(),
    }
}

fn can_end_in_spaces(data_type: &DataType) -> bool {
    matches!(
        data_type.builtin(),
        None | Some(
            &Type::TEXT
                | &Type::VARCHAR
                | &Type::NAME
                | &Type::JSON
                | &Type::XML
                | &Type::REFCURSOR
        )
    )
}
