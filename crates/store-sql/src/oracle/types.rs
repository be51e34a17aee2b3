//! Oracle's types as logical types, and back.

use rows::{Form, IntervalField, LogicalType, Native};
use stores::NewType;

/// A character takes up to four bytes, and these are the most bytes in a `VARCHAR2` and a `CHAR`.
const VARCHAR_BYTES: u32 = 4000;
const CHAR_BYTES: u32 = 2000;
/// Three such columns fit an index with blocks of the usual size.
const KEY_CHARS: u32 = 500;
/// The scale by which the server says that the precision counts bits.
const FLOAT_SCALE: i64 = -127;
pub(super) const INTERVAL: &str = "interval";
pub(super) const FIRST_WITH_JSON: usize = 21;
pub(super) const FIRST_WITH_BOOLEAN: usize = 23;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Type {
    /// With its precision and scale.
    Number(Option<(u16, i16)>),
    /// A decimal number of so many significant digits.
    Float(u8),
    BinaryFloat,
    BinaryDouble,
    Boolean,
    Varchar(Option<u32>),
    Char(Option<u32>),
    Clob,
    Long,
    Raw,
    Blob,
    LongRaw,
    Date,
    /// With the digits of a second.
    Timestamp(u8, Zone),
    YearToMonth,
    /// With the digits of a second.
    DayToSecond(u8),
    Json,
    Xml,
    Vector,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Zone {
    None,
    Own,
    Local,
}

impl Type {
    /// Reads a type as SQL declares it, in upper case.
    pub(super) fn parse(declared: &str) -> Self {
        let parts = declared.split(['(', ')', ',', ' ']).filter(|part| !part.is_empty());
        let (numbers, words): (Vec<_>, Vec<_>) = parts.partition(|p| p.parse::<i64>().is_ok());
        let numbers: Vec<i64> = numbers.iter().filter_map(|number| number.parse().ok()).collect();
        let length = numbers.first().and_then(|n| u32::try_from(*n).ok()).filter(|n| *n > 0);
        let digits = numbers.last().map_or(6, |n| u8::try_from(*n).map_or(9, |n| n.min(9)));
        let float = |bits: i64| Self::Float(((bits * 30_103 + 99_999) / 100_000) as u8);
        match (&words[..], &numbers[..]) {
            (["NUMBER"], &[bits, FLOAT_SCALE]) | (["FLOAT"], &[bits]) => float(bits),
            (["FLOAT"], _) => float(126),
            (["NUMBER"], &[precision]) => Self::Number(Some((precision as u16, 0))),
            (["NUMBER"], &[precision, scale]) => {
                Self::Number(Some((precision as u16, scale as i16)))
            }
            (["NUMBER"], _) => Self::Number(None),
            (["BINARY_FLOAT"], _) => Self::BinaryFloat,
            (["BINARY_DOUBLE"], _) => Self::BinaryDouble,
            (["BOOLEAN"], _) => Self::Boolean,
            (["VARCHAR2" | "NVARCHAR2", ..], _) => Self::Varchar(length),
            (["ROWID" | "UROWID"], _) => Self::Varchar(None),
            (["CHAR" | "NCHAR", ..], _) => Self::Char(length),
            (["CLOB" | "NCLOB"], _) => Self::Clob,
            (["LONG"], _) => Self::Long,
            (["RAW"], _) => Self::Raw,
            (["BLOB"], _) => Self::Blob,
            (["LONG", "RAW"], _) => Self::LongRaw,
            (["DATE"], _) => Self::Date,
            (["TIMESTAMP"], _) => Self::Timestamp(digits, Zone::None),
            (["TIMESTAMP", "WITH", "TIME", "ZONE"], _) => Self::Timestamp(digits, Zone::Own),
            (["TIMESTAMP", "WITH", "LOCAL", ..], _) => Self::Timestamp(digits, Zone::Local),
            (["INTERVAL", "YEAR", ..], _) => Self::YearToMonth,
            (["INTERVAL", "DAY", ..], _) => Self::DayToSecond(digits),
            (["JSON"], _) => Self::Json,
            (["XMLTYPE"], _) => Self::Xml,
            (["VECTOR", ..], _) => Self::Vector,
            _ => Self::Other,
        }
    }

    pub(super) fn logical(self) -> LogicalType {
        use LogicalType as T;
        let native = |name: &str, form| T::Native(Native { name: name.to_owned(), form });
        match self {
            Self::Number(Some((1..=4, 0))) => T::Int16,
            Self::Number(Some((5..=9, 0))) => T::Int32,
            Self::Number(Some((10..=18, 0))) => T::Int64,
            Self::Number(Some((precision, scale))) => T::decimal(precision, scale),
            Self::Number(None) | Self::Float(_) => T::Numeric { limits: None },
            Self::BinaryFloat => T::Float32,
            Self::BinaryDouble => T::Float64,
            Self::Boolean => T::Boolean,
            Self::Varchar(max_chars) => T::Text { max_chars },
            Self::Char(max_chars) => T::Char { max_chars },
            Self::Clob | Self::Long | Self::Xml | Self::Vector => T::TEXT,
            Self::Raw | Self::Blob | Self::LongRaw => T::Binary,
            Self::Date => T::Timestamp { precision: 0 },
            Self::Timestamp(digits, Zone::None) => T::Timestamp { precision: digits.min(6) },
            Self::Timestamp(digits, _) => T::Instant { precision: digits.min(6) },
            Self::YearToMonth => native(INTERVAL, Form::Interval(IntervalField::Month)),
            Self::DayToSecond(_) => native(INTERVAL, Form::Any),
            Self::Json => T::Json,
            Self::Other => native("Oracle object", Form::Any),
        }
    }

    pub(super) fn is_lob(self) -> bool {
        matches!(self, Self::Clob | Self::Blob)
    }

    /// Whether its values can be longer than a `VARCHAR2`.
    pub(super) fn is_large(self) -> bool {
        use Type as T;
        matches!(self, T::Clob | T::Blob | T::Long | T::LongRaw | T::Json | T::Xml | T::Vector)
    }
}

/// The type for a new column on a server of this version.
pub(super) fn for_logical(logical: &LogicalType, keyed: bool, version: usize) -> NewType {
    use LogicalType as T;
    let lacking = |sql: String, lacks: String| NewType { sql, lacks: Some(lacks) };
    match *logical {
        T::Boolean if version >= FIRST_WITH_BOOLEAN => "BOOLEAN".into(),
        T::Boolean => "NUMBER(1)".into(),
        T::Int16 => "NUMBER(5)".into(),
        T::Int32 => "NUMBER(10)".into(),
        T::Int64 => "NUMBER(19)".into(),
        T::Float32 => "BINARY_FLOAT".into(),
        T::Float64 => "BINARY_DOUBLE".into(),
        T::Decimal { precision, scale } => format!("NUMBER({precision},{scale})").into(),
        T::Numeric { limits: Some((precision @ 1..=38, scale @ -84..=127)) } => {
            format!("NUMBER({precision},{scale})").into()
        }
        T::Numeric { .. } => lacking("NUMBER".into(), "numbers of more than 38 digits".into()),
        T::Char { max_chars: Some(chars @ 1..) } if chars <= CHAR_BYTES / 4 => {
            format!("CHAR({chars} CHAR)").into()
        }
        T::Text { max_chars: Some(chars @ 1..=VARCHAR_BYTES) }
        | T::Char { max_chars: Some(chars @ 1..=VARCHAR_BYTES) } => NewType {
            sql: format!("VARCHAR2({chars} CHAR)"),
            lacks: (chars > VARCHAR_BYTES / 4)
                .then(|| format!("text of more than {VARCHAR_BYTES} bytes")),
        },
        T::Binary if keyed => lacking("RAW(2000)".into(), "more than 2000 bytes".into()),
        T::Binary => "BLOB".into(),
        T::Date => "DATE".into(),
        T::Time { .. } => "VARCHAR2(15 CHAR)".into(),
        T::Timestamp { precision } => format!("TIMESTAMP({precision})").into(),
        // A key cannot have a zone of its own.
        T::Instant { precision } if keyed => {
            format!("TIMESTAMP({precision}) WITH LOCAL TIME ZONE").into()
        }
        T::Instant { precision } => format!("TIMESTAMP({precision}) WITH TIME ZONE").into(),
        T::Uuid => "VARCHAR2(36 CHAR)".into(),
        T::Json if version >= FIRST_WITH_JSON && !keyed => "JSON".into(),
        T::Native(Native { ref name, form }) if name == INTERVAL => match form {
            Form::Interval(IntervalField::Year | IntervalField::Month) => {
                "INTERVAL YEAR(9) TO MONTH".into()
            }
            // No type has both months and days.
            _ => "VARCHAR2(100 CHAR)".into(),
        },
        _ if keyed => lacking(
            format!("VARCHAR2({KEY_CHARS} CHAR)"),
            format!("text of more than {KEY_CHARS} characters"),
        ),
        _ => "CLOB".into(),
    }
}
