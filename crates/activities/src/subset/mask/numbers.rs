//! Masks of numbers. Each stays within every type of its key that holds the original.

use std::fmt::Write;

use rows::LogicalType;
use stores::{ColumnStructure, Filling};

use super::cipher::{Cipher, Digit};

const MAX_DIGITS: u32 = 38;
/// Integer types by their usual names, whose logical type can be wider than they are.
const NAMED_BITS: [(&str, u32); 5] =
    [("tinyint", 8), ("smallint", 16), ("mediumint", 24), ("int", 32), ("bigint", 64)];

/// The numbers, cut into bands at the end of each type. A number is permuted within its band.
#[derive(Clone, Debug)]
pub(super) struct Bands {
    /// The last whole part in each band.
    ends: Vec<u128>,
    /// The same for negative whole numbers, of which -1 counts as 0.
    negative_ends: Vec<u128>,
}

impl Bands {
    /// `int` and `bigint` always end a band, so that they mask alike and fit each other as before.
    pub(super) fn of<'a>(columns: impl IntoIterator<Item = &'a ColumnStructure>) -> Self {
        let mut bands = Self { ends: Vec::new(), negative_ends: Vec::new() };
        bands.add_integer(32, true);
        bands.add_integer(64, true);
        bands.add_digits(MAX_DIGITS, MAX_DIGITS);
        for column in columns {
            let counts = matches!(column.filling, Some(Filling::Counter { .. }));
            match column.logical {
                LogicalType::Int16 => bands.add_integer(16, counts),
                LogicalType::Decimal { precision, scale } => {
                    bands.add_digits((precision - scale).into(), (precision - scale).into());
                }
                LogicalType::Numeric { limits: Some((precision, scale)) } => {
                    let digits = precision.saturating_sub(scale.unsigned_abs()).into();
                    bands.add_digits(digits, digits);
                }
                LogicalType::Text { max_chars: Some(chars) }
                | LogicalType::Char { max_chars: Some(chars) } => {
                    bands.add_digits(chars, chars.saturating_sub(1));
                }
                _ => {}
            }
            let declared = column.declared.to_lowercase();
            let name = declared.split(['(', ' ']).next();
            if let Some((_, bits)) = NAMED_BITS.iter().find(|(known, _)| Some(*known) == name) {
                bands.add_integer(*bits, counts);
                // Some engines' `tinyint` has no sign without saying so.
                if declared.contains("unsigned") || *bits == 8 {
                    bands.ends.push((1 << bits) - 1);
                }
            }
        }
        for ends in [&mut bands.ends, &mut bands.negative_ends] {
            ends.sort_unstable();
            ends.dedup();
        }
        bands
    }

    /// A type that `counts` keeps its upper half free for the rows that the target adds later.
    fn add_integer(&mut self, bits: u32, counts: bool) {
        let max = (1 << (bits - 1)) - 1;
        self.ends.push(max);
        self.ends.extend(counts.then_some(max / 2));
        self.negative_ends.push(max);
    }

    fn add_digits(&mut self, digits: u32, negative_digits: u32) {
        let end = |digits: u32| 10u128.pow(digits.min(MAX_DIGITS));
        self.ends.push(end(digits) - 1);
        self.negative_ends.extend(end(negative_digits).checked_sub(2));
    }

    /// Keeps the sign and the number of decimals. `None` if the text is no number of at most 38 whole digits.
    pub(super) fn mask(&self, cipher: &Cipher, text: &str, masked: &mut String) -> Option<()> {
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let fraction = fraction.trim_end_matches('0');
        if !whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let whole: u128 = whole.parse().ok()?;
        let is_negative = unsigned.len() < text.len() && (whole > 0 || !fraction.is_empty());
        let (ends, first) = match is_negative && fraction.is_empty() {
            true => (&self.negative_ends, 1),
            false => (&self.ends, 0),
        };
        let band = ends.iter().position(|end| whole - first <= *end)?;
        let start = first + band.checked_sub(1).map_or(0, |before| ends[before] + 1);
        let last = first + ends[band] - start;
        let cipher = cipher
            .narrowed(&[u8::from(is_negative)])
            .narrowed(&start.to_le_bytes())
            .narrowed(&last.to_le_bytes());
        let sign = if is_negative { "-" } else { "" };
        write!(masked, "{sign}{}", start + cipher.advance_number(whole - start, last)).ok()?;
        if !fraction.is_empty() {
            mask_fraction(&cipher.narrowed(&whole.to_le_bytes()), fraction, masked);
        }
        Some(())
    }
}

/// The last digit is not 0 and does not become it.
fn mask_fraction(cipher: &Cipher, fraction: &str, masked: &mut String) {
    let lowest = |place: usize| b'0' + u8::from(place + 1 == fraction.len());
    let digit = |(place, byte): (usize, u8)| Digit {
        value: (byte - lowest(place)).into(),
        radix: (b'9' + 1 - lowest(place)).into(),
    };
    let mut digits: Vec<_> = fraction.bytes().enumerate().map(digit).collect();
    cipher.narrowed(&(digits.len() as u64).to_le_bytes()).advance(&mut digits);
    masked.push('.');
    let spell = |(place, digit): (usize, &Digit)| char::from(lowest(place) + digit.value as u8);
    masked.extend(digits.iter().enumerate().map(spell));
}
