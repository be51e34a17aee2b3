//! PostgreSQL to PostgreSQL without decoding: what the source must send so that the destination can take it as it is.

use stores::{Error, Progress, Result};
use tokio_postgres::types::{Kind, Type};

use crate::connection::Connection;
use crate::copy::{BLOCK_BYTES, Block, CopyIn, CopyOut};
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

/// Plans the passage of source columns, by index, into columns of these types.
pub(crate) fn plan(
    source: &PostgresSource,
    destination: &Connection,
    columns: &[(usize, &DataType)],
) -> Projection {
    let intervals_agree = (source.connection.version() >= INFINITE_INTERVALS)
        == (destination.version() >= INFINITE_INTERVALS);
    let mut projection =
        Projection { expressions: Vec::new(), binary: true, prints_instants: false };
    for (index, to) in columns {
        let (name, from) = (column(*index), &source.types[*index]);
        let expression = if to.is_text() || to.shape == Shape::Enum {
            projection.prints_instants |=
                !from.is(&Type::TIMESTAMPTZ) && from.holds(&[Type::TIMESTAMPTZ, Type::RECORD]);
            as_text(&name, from, to)
        } else if let Some(wider) =
            to.builtin().filter(|to| from.builtin().is_some_and(|from| widens(from, to)))
        {
            format!("{name}::{}", wider.name())
        } else {
            projection.binary &=
                same_binary_form(from, to) && (intervals_agree || !from.holds(&[Type::INTERVAL]));
            // The output function of xml drops its declaration, and the cast keeps it.
            if from.is(&Type::XML) { format!("{name}::text") } else { name }
        };
        projection.expressions.push(expression);
    }
    projection
}

fn same_binary_form(from: &DataType, to: &DataType) -> bool {
    match (&from.shape, &to.shape) {
        (Shape::Builtin(from), Shape::Builtin(to)) if from == to => match from.kind() {
            Kind::Range(bound) | Kind::Multirange(bound) => PORTABLE.contains(bound),
            _ => PORTABLE.contains(from),
        },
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

/// A value as PostgreSQL's cast to text spells it, with instants in UTC and money as a plain number.
fn as_text(name: &str, from: &DataType, to: &DataType) -> String {
    match from.builtin() {
        Some(&Type::TIMESTAMPTZ) => {
            let in_utc = format!("timezone('UTC', {name})::text");
            format!(
                "CASE WHEN {name} >= '0001-01-01 00:00+00' AND isfinite({name}) THEN {in_utc} || '+00' \
                 ELSE replace({in_utc}, ' BC', '+00 BC') END"
            )
        }
        Some(&Type::MONEY) => format!("{name}::numeric::text"),
        Some(&Type::BPCHAR) if to.is(&Type::BPCHAR) => name.to_owned(),
        _ => match to.max_chars() {
            // The destination drops spaces past the length in silence. One more character makes it refuse the value.
            Some(max)
                if can_end_in_spaces(from)
                    && !to.is(&Type::BPCHAR)
                    && from.max_chars().is_none_or(|n| n > max) =>
            {
                let text = format!("{name}::text");
                format!(
                    "CASE WHEN octet_length({text}) > {max} AND length({text}) > {max} THEN {text} || '.' ELSE {text} END"
                )
            }
            _ => format!("{name}::text"),
        },
    }
}

fn can_end_in_spaces(data_type: &DataType) -> bool {
    matches!(
        data_type.builtin(),
        None | Some(&Type::TEXT | &Type::VARCHAR | &Type::NAME | &Type::JSON | &Type::XML)
    )
}

/// Passes every block from one COPY to the other, and gives the number of rows that the destination stored.
/// The kernel's socket buffers keep both servers busy meanwhile.
pub(crate) async fn relay(
    mut source: PostgresSource,
    mut rows: CopyOut,
    mut sink: CopyIn<'_>,
    progress: &Progress,
) -> Result<u64> {
    let in_source = |error: Error| error.at("source");
    let mut block = Block::new();
    loop {
        let before = block.len();
        let read = rows.read(&mut source.connection.wire, block.tail()).await;
        let Some(begun) = read.map_err(|fault| in_source(fault.into()))? else { break };
        progress.advance(begun, (block.len() - before) as u64);
        if block.len() >= BLOCK_BYTES {
            sink.send(&mut block).await?;
        }
    }
    sink.send(&mut block).await?;
    source.finish().await.map_err(in_source)?;
    Ok(sink.finish().await?)
}
