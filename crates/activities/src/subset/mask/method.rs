//! What a rule does to the values of columns that keys tie together.

use rows::LogicalType;
use stores::ColumnStructure;

use super::cipher::Cipher;
use super::input::Rule;
use super::numbers::Bands;
use super::texts;

/// Types whose logical type has values that they refuse.
const RESTRICTED: [&str; 3] = ["enum", "set", "year"];

/// A function of a value's text alone, so that equal values get equal masks in all of the columns.
#[derive(Clone, Debug)]
pub(super) enum Method {
    Number(Bands),
    Uuid,
    Bytes,
    /// `room` is the length of the shortest column.
    Text {
        room: usize,
    },
    Email {
        room: usize,
    },
    Name {
        room: usize,
        is_key: bool,
    },
}

impl Method {
    /// For `Hash`, `Email` or `Name`. An error has the place of the column that stands in the way.
    pub(super) fn of(
        rule: Rule,
        columns: &[&ColumnStructure],
        is_key: bool,
    ) -> Result<Self, (usize, String)> {
        use LogicalType as T;
        let is_exact = |logical: &T| match logical {
            T::Numeric { limits } => limits.is_none_or(|(digits, scale)| {
                u16::try_from(scale).is_ok_and(|scale| scale <= digits)
            }),
            _ => logical.is_integer() || matches!(logical, T::Decimal { .. }),
        };
        let room_of = |column: &ColumnStructure| match column.logical {
            T::Text { max_chars: Some(chars) } | T::Char { max_chars: Some(chars) } => {
                chars as usize
            }
            _ => usize::MAX,
        };
        let room = columns.iter().map(|column| room_of(column)).min().unwrap_or(usize::MAX);
        let method = match (
            rule,
            columns.iter().map(|column| &column.logical).find(|logical| !logical.is_text()),
        ) {
            (Rule::Email, _) => Self::Email { room },
            (Rule::Name, _) => Self::Name { room, is_key },
            (_, None) => Self::Text { room },
            (_, Some(T::Uuid)) => Self::Uuid,
            (_, Some(T::Binary)) => Self::Bytes,
            (_, Some(_)) => Self::Number(Bands::of(columns.iter().copied())),
        };
        for (place, column) in columns.iter().enumerate() {
            let ColumnStructure { logical, declared, .. } = column;
            let fits = match method {
                Self::Number(_) => is_exact(logical) || logical.is_text(),
                Self::Uuid => *logical == T::Uuid || logical.is_text(),
                Self::Bytes => *logical == T::Binary,
                Self::Text { .. } | Self::Email { .. } | Self::Name { .. } => logical.is_text(),
            };
            let name = declared.split(['(', ' ']).next().unwrap_or_default().to_lowercase();
            if !fits || RESTRICTED.contains(&name.as_str()) {
                return Err((
                    place,
                    format!(
                        "has the type {declared}, which {rule:?} cannot fill. Take Null or Constant"
                    ),
                ));
            }
            if rule == Rule::Email && room_of(column) < texts::MIN_EMAIL_CHARS {
                return Err((
                    place,
                    format!(
                        "is too short for Email, which needs {} characters. Take Hash",
                        texts::MIN_EMAIL_CHARS
                    ),
                ));
            }
        }
        Ok(method)
    }

    /// Fills `masked`, which is empty. An error says why not, without the value.
    pub(super) fn mask(
        &self,
        cipher: &Cipher,
        text: &str,
        masked: &mut String,
    ) -> Result<(), &'static str> {
        match *self {
            Self::Number(ref bands) => {
                return bands.mask(cipher, text, masked).ok_or("a value is no number of at most 38 whole digits, which its type or its key calls for");
            }
            Self::Uuid => {
                return texts::uuid(cipher, text, masked)
                    .ok_or("a value is no UUID, which its key calls for");
            }
            Self::Bytes => texts::bytes(cipher, text, masked),
            Self::Text { room } => texts::hash(&cipher.narrowed(b"text"), text, room, masked),
            Self::Email { room } => texts::email(&cipher.narrowed(b"email"), text, room, masked),
            Self::Name { room, is_key } => texts::name(cipher, text, room, is_key, masked),
        }
        Ok(())
    }
}
