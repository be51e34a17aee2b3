//! The type map.

use rows::LogicalType;
use stores::NewType;

use super::times::Precision;

/// The longest `nvarchar(n)` that the library declares rightly in a bulk load.
pub(super) const MAX_BULK_UNITS: u32 = 2000;
/// The longest that is a clustered key.
const MAX_KEY_UNITS: u32 = 450;
/// Ends the type of an old column that drops the spaces or zeros at the end of a value.
pub(crate) const TRIMS: &str = " /* ANSI_PADDING OFF */";

/// A type as its SQL declares it, taken apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Type<'a> {
    Bit,
    TinyInt,
    SmallInt,
    Int,
    BigInt,
    Real,
    Float,
    Decimal {
        precision: u8,
        scale: u8,
    },
    Money,
    SmallMoney,
    Text(Text<'a>),
    /// `ntext`, `json`, and any newer type that the server converts to and from text.
    Document,
    Xml,
    Binary {
        bytes: Option<u32>,
        padded: bool,
    },
    /// `image`, `rowversion` and the CLR types.
    Opaque,
    Uuid,
    Date,
    Time(u8),
    DateTime2(u8),
    DateTimeOffset(u8),
    DateTime,
    SmallDateTime,
    Variant,
}

/// `char`, `varchar`, `text`, `nchar` or `nvarchar`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Text<'a> {
    /// In UTF-16 units if it is `unicode`, else in bytes.
    pub(super) length: Option<u32>,
    pub(crate) unicode: bool,
    pub(super) padded: bool,
    /// Whether it is the deprecated `text`.
    pub(super) legacy: bool,
    pub(crate) collation: Option<&'a str>,
}

/// Spells a type from what `sys.columns` and `sp_describe_first_result_set` tell.
pub(super) fn declare(name: &str, bytes: i32, digits: (u8, u8), collation: Option<&str>) -> String {
    let (precision, scale) = digits;
    let sql = match name {
        "varchar" | "nvarchar" | "varbinary" if bytes < 0 => format!("{name}(max)"),
        "char" | "varchar" | "binary" | "varbinary" => format!("{name}({})", bytes.max(1)),
        "nchar" | "nvarchar" => format!("{name}({})", (bytes / 2).max(1)),
        "decimal" | "numeric" => format!("{name}({precision},{scale})"),
        "time" | "datetime2" | "datetimeoffset" => format!("{name}({scale})"),
        "timestamp" => "rowversion".to_owned(),
        _ => name.to_owned(),
    };
    match collation.filter(|_| name.ends_with("char") || name.ends_with("text")) {
        Some(collation) => format!("{sql} COLLATE {collation}"),
        None => sql,
    }
}

/// Whether a collation is one of the common ones on code page 1252.
pub(super) fn is_western(collation: &str) -> bool {
    let families = [
        "SQL_Latin1_General_CP1_",
        "Latin1_General_",
        "French_",
        "German_PhoneBook_",
        "Modern_Spanish_",
        "Danish_Norwegian_",
        "Finnish_Swedish_",
    ];
    families.iter().any(|family| collation.starts_with(family)) && !collation.ends_with("_UTF8")
}

impl<'a> Type<'a> {
    /// Reads what [`declare`] and [`for_logical`] write.
    pub(crate) fn parse(declared: &'a str) -> Self {
        let declared = declared.trim_end_matches(TRIMS);
        let (sql, collation) = match declared.split_once(" COLLATE ") {
            Some((sql, collation)) => (sql, Some(collation)),
            None => (declared, None),
        };
        let (name, arguments) = sql.trim_end_matches(')').split_once('(').unwrap_or((sql, ""));
        let mut numbers = arguments.split(',').map(|number| number.trim().parse::<u32>().ok());
        let (length, second) = (numbers.next().flatten(), numbers.next().flatten());
        let digits = length.unwrap_or(7).min(7) as u8;
        match name {
            "bit" => Self::Bit,
            "tinyint" => Self::TinyInt,
            "smallint" => Self::SmallInt,
            "int" => Self::Int,
            "bigint" => Self::BigInt,
            "real" => Self::Real,
            "float" => Self::Float,
            "decimal" | "numeric" => Self::Decimal {
                precision: length.unwrap_or(18).min(38) as u8,
                scale: second.unwrap_or(0).min(38) as u8,
            },
            "money" => Self::Money,
            "smallmoney" => Self::SmallMoney,
            "char" | "varchar" | "text" | "nchar" | "nvarchar" => Self::Text(Text {
                length,
                unicode: name.starts_with('n'),
                padded: matches!(name, "char" | "nchar"),
                legacy: name == "text",
                collation,
            }),
            "xml" => Self::Xml,
            "binary" | "varbinary" => Self::Binary { bytes: length, padded: name == "binary" },
            "image" | "rowversion" | "hierarchyid" | "geography" | "geometry" => Self::Opaque,
            _ if name.starts_with('[') => Self::Opaque,
            "uniqueidentifier" => Self::Uuid,
            "date" => Self::Date,
            "time" => Self::Time(digits),
            "datetime2" => Self::DateTime2(digits),
            "datetimeoffset" => Self::DateTimeOffset(digits),
            "datetime" => Self::DateTime,
            "smalldatetime" => Self::SmallDateTime,
            "sql_variant" => Self::Variant,
            _ => Self::Document,
        }
    }

    pub(super) fn logical(self, times: Precision) -> LogicalType {
        use LogicalType as L;
        match self {
            Self::Bit => L::Boolean,
            Self::TinyInt | Self::SmallInt => L::Int16,
            Self::Int => L::Int32,
            Self::BigInt => L::Int64,
            Self::Real => L::Float32,
            Self::Float => L::Float64,
            Self::Decimal { precision, scale } => L::Decimal { precision, scale },
            Self::Money => L::Decimal { precision: 19, scale: 4 },
            Self::SmallMoney => L::Decimal { precision: 10, scale: 4 },
            Self::Text(Text { length, padded: true, .. }) => L::Char { max_chars: length },
            Self::Text(Text { length, .. }) => L::Text { max_chars: length },
            Self::Document | Self::Xml | Self::Variant => L::TEXT,
            Self::Binary { .. } | Self::Opaque => L::Binary,
            Self::Uuid => L::Uuid,
            Self::Date => L::Date,
            Self::Time(_) | Self::DateTime2(_) | Self::DateTimeOffset(_)
                if times == Precision::Text =>
            {
                L::TEXT
            }
            Self::Time(digits) => L::Time { precision: digits.min(6) },
            Self::DateTime2(digits) => L::Timestamp { precision: digits.min(6) },
            Self::DateTimeOffset(digits) => L::Instant { precision: digits.min(6) },
            Self::DateTime | Self::SmallDateTime => L::Timestamp { precision: 3 },
        }
    }

    pub(super) fn can_be_indexed(self) -> bool {
        !matches!(
            self,
            Self::Text(Text { length: None, .. })
                | Self::Binary { bytes: None, .. }
                | Self::Document
                | Self::Xml
                | Self::Opaque
        )
    }
}

/// The type for a new column.
pub(super) fn for_logical(logical: &LogicalType, keyed: bool) -> NewType {
    use LogicalType as L;
    let lacking = |sql: String, lacks: &str| NewType { sql, lacks: Some(lacks.to_owned()) };
    // Seven digits take the room of five, and only they go by the direct bulk path.
    let digits = |precision: u8| if precision >= 5 { 7 } else { precision };
    match *logical {
        L::Boolean => "bit".into(),
        L::Int16 => "smallint".into(),
        L::Int32 => "int".into(),
        L::Int64 => "bigint".into(),
        L::Float32 => "real".into(),
        L::Float64 => "float".into(),
        L::Decimal { precision, scale } => format!("decimal({precision},{scale})").into(),
        L::Numeric { limits } => match limits.and_then(decimal_that_holds) {
            Some(sql) => sql.into(),
            None => lacking(
                text("nvarchar", None, keyed).sql,
                "numbers as such: no decimal type holds all of them, so they are text",
            ),
        },
        L::Text { max_chars } => text("nvarchar", max_chars, keyed),
        L::Char { max_chars } => text("nchar", max_chars, keyed),
        L::Binary if keyed => lacking("varbinary(900)".to_owned(), "more than 900 bytes"),
        L::Binary => "varbinary(max)".into(),
        L::Date => "date".into(),
        L::Time { precision } => format!("time({})", digits(precision)).into(),
        L::Timestamp { precision } => format!("datetime2({precision})").into(),
        L::Instant { precision } => format!("datetimeoffset({})", digits(precision)).into(),
        L::Uuid => "uniqueidentifier".into(),
        L::Json | L::Array(_) | L::Range(_) | L::Multirange(_) | L::Composite(_) | L::Native(_) => {
            text("nvarchar", None, keyed)
        }
    }
}

fn decimal_that_holds((precision, scale): (u16, i16)) -> Option<String> {
    let (whole, scale) = ((i32::from(precision) - i32::from(scale)).max(0), scale.max(0));
    let precision = whole + i32::from(scale);
    (1..=38).contains(&precision).then(|| format!("decimal({precision},{scale})"))
}

/// A length counts UTF-16 units, of which a character can take two. Padded text gets one, or it would look wider.
fn text(name: &str, chars: Option<u32>, keyed: bool) -> NewType {
    // The usual collations would take keys that differ in case or accents for one.
    const EXACT: &str = "COLLATE Latin1_General_100_BIN2";
    let units = chars.map(|chars| chars.saturating_mul(if name == "nchar" { 1 } else { 2 }));
    match (units, keyed) {
        (Some(units @ 1..=MAX_BULK_UNITS), false) => format!("{name}({units})").into(),
        (_, false) => "nvarchar(max)".into(),
        (Some(units @ 1..=MAX_KEY_UNITS), true) => format!("{name}({units}) {EXACT}").into(),
        (_, true) => NewType {
            sql: format!("nvarchar({MAX_KEY_UNITS}) {EXACT}"),
            lacks: (chars.is_none_or(|chars| chars > MAX_KEY_UNITS))
                .then(|| format!("text of more than {MAX_KEY_UNITS} characters")),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn maps_what_the_catalog_tells() {
        for (name, bytes, digits, declared, logical) in [
            ("tinyint", 1, (3, 0), "tinyint", "smallint"),
            ("money", 8, (19, 4), "money", "numeric(19,4)"),
            ("smallmoney", 4, (10, 4), "smallmoney", "numeric(10,4)"),
            ("decimal", 17, (30, 12), "decimal(30,12)", "numeric(30,12)"),
            ("float", 8, (53, 0), "float", "double precision"),
            ("nvarchar", 20, (0, 0), "nvarchar(10) COLLATE c", "varchar(10)"),
            ("varchar", -1, (0, 0), "varchar(max) COLLATE c", "text"),
            ("nchar", 6, (0, 0), "nchar(3) COLLATE c", "char(3)"),
            ("ntext", 16, (0, 0), "ntext COLLATE c", "text"),
            ("xml", -1, (0, 0), "xml", "text"),
            ("sql_variant", 8016, (0, 0), "sql_variant", "text"),
            ("timestamp", 8, (0, 0), "rowversion", "binary"),
            ("hierarchyid", 892, (0, 0), "hierarchyid", "binary"),
            ("[dbo].[point]", 9, (0, 0), "[dbo].[point]", "binary"),
            ("datetime", 8, (23, 3), "datetime", "timestamp(3)"),
            ("datetime2", 8, (27, 7), "datetime2(7)", "timestamp"),
            ("time", 3, (8, 0), "time(0)", "time(0)"),
            ("datetimeoffset", 9, (30, 3), "datetimeoffset(3)", "timestamp(3) with time zone"),
        ] {
            assert_eq!(declare(name, bytes, digits, Some("c")), declared);
            assert_eq!(Type::parse(declared).logical(Precision::Exact).to_string(), logical);
        }
    }

    #[test]
    fn a_new_column_holds_its_logical_type() {
        use LogicalType as L;
        for logical in [
            L::Boolean,
            L::Int16,
            L::Int32,
            L::Int64,
            L::Float32,
            L::Float64,
            L::decimal(38, 38),
            L::TEXT,
            L::Char { max_chars: Some(2) },
            L::Binary,
            L::Date,
            L::Time { precision: 6 },
            L::Timestamp { precision: 0 },
            L::Instant { precision: 3 },
            L::Uuid,
        ] {
            let sql = for_logical(&logical, false).sql;
            assert_eq!(Type::parse(&sql).logical(Precision::Exact), logical);
            assert!(Type::parse(&for_logical(&logical, true).sql).can_be_indexed(), "{logical}");
        }
        for (logical, sql) in [
            (L::decimal(3, -2), "decimal(5,0)"),
            (L::decimal(2, 4), "decimal(4,4)"),
            (L::decimal(39, 2), "nvarchar(max)"),
            (L::Numeric { limits: None }, "nvarchar(max)"),
            (L::Text { max_chars: Some(1000) }, "nvarchar(2000)"),
            (L::Text { max_chars: Some(1001) }, "nvarchar(max)"),
        ] {
            assert_eq!(for_logical(&logical, false).sql, sql);
        }
    }
}
