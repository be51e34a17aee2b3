//! What text is spelled into, and the digits of numbers.
//!
//! A copy whose length varies is a call, and costs more than the digits do. So they are made in a word, which is stored
//! whole and then cut.

/// Eight zeros, as ASCII.
pub(crate) const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);
/// The first number that has more digits than a word has bytes.
const WORD_END: u64 = 100_000_000;

/// A value of up to this length is copied with what follows it, since a fixed length needs no call.
pub const SHORT_BYTES: usize = 48;

/// Text that grows. Bytes are faster than a `String`, which checks what it gets.
pub trait TextSink {
    /// Appends text.
    fn push_str(&mut self, text: &str);

    /// Appends the first `count` of these bytes, which must be whole characters.
    fn push_first<const N: usize>(&mut self, bytes: &[u8; N], count: usize);
}

impl TextSink for String {
    #[inline]
    fn push_str(&mut self, text: &str) {
        String::push_str(self, text);
    }

    #[inline]
    fn push_first<const N: usize>(&mut self, bytes: &[u8; N], count: usize) {
        self.push_str(str::from_utf8(&bytes[..count]).expect("only whole characters are spelled"));
    }
}

impl TextSink for Vec<u8> {
    #[inline(always)]
    fn push_str(&mut self, text: &str) {
        self.extend_from_slice(text.as_bytes());
    }

    #[inline(always)]
    fn push_first<const N: usize>(&mut self, bytes: &[u8; N], count: usize) {
        let end = self.len() + count;
        self.extend_from_slice(bytes);
        self.truncate(end);
    }
}

/// Four digits of each of two numbers under 10,000. Each digit is a byte from 0 to 9, and the first is the lowest.
#[inline(always)]
pub(crate) fn eight_digits(first: u64, last: u64) -> u64 {
    static FOURS: [u32; 10_000] = {
        let (mut fours, mut number) = ([0; 10_000], 1);
        while number < fours.len() {
            fours[number] = fours[number / 10] >> 8 | (number as u32 % 10) << 24;
            number += 1;
        }
        fours
    };
    u64::from(FOURS[first as usize]) | u64::from(FOURS[last as usize]) << 32
}

/// Appends a number of so many units of its last digit.
#[inline(always)]
pub(crate) fn spell_number(units: i128, scale: u8, text: &mut impl TextSink) {
    if units < 0 {
        text.push_str("-");
    }
    let (magnitude, scale) = (units.unsigned_abs(), usize::from(scale));
    if magnitude >= WORD_END.into() || scale >= 8 {
        return spell_long_number(magnitude, scale, text);
    }
    let magnitude = magnitude as u32;
    let digits = eight_digits((magnitude / 10_000).into(), (magnitude % 10_000).into());
    // The digit before the point stays, even if it is a zero.
    let zeros = (digits | 1 << (8 * (7 - scale))).trailing_zeros() as usize / 8;
    let digits = digits | ZEROS;
    text.push_first(&(digits >> (8 * zeros)).to_le_bytes(), 8 - scale - zeros);
    if scale > 0 {
        let fraction = (digits >> (8 * (8 - scale))) << 8 | u64::from(b'.');
        text.push_first(&fraction.to_le_bytes(), 1 + scale);
    }
}

#[inline(never)]
fn spell_long_number(magnitude: u128, scale: usize, text: &mut impl TextSink) {
    let mut buffer = itoa::Buffer::new();
    let digits = match u64::try_from(magnitude) {
        Ok(small) => buffer.format(small),
        Err(_) => buffer.format(magnitude),
    };
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
    text.push_str(if whole.is_empty() { "0" } else { whole });
    if scale > 0 {
        text.push_str(".");
        (fraction.len()..scale).for_each(|_| text.push_str("0"));
        text.push_str(fraction);
    }
}

/// Appends `\x` and two digits for each byte.
pub(crate) fn spell_bytes(bytes: &[u8], text: &mut impl TextSink) {
    // Sums, unlike a table, let the compiler take a whole run at once.
    fn digits(run: &[u8; 32]) -> [u8; 64] {
        let digit = |nibble: u8| nibble + if nibble < 10 { b'0' } else { b'a' - 10 };
        let mut digits = [0; 64];
        for (pair, byte) in digits.as_chunks_mut().0.iter_mut().zip(run) {
            *pair = [digit(byte >> 4), digit(byte & 15)];
        }
        digits
    }
    text.push_str("\\x");
    let (runs, rest) = bytes.as_chunks();
    runs.iter().for_each(|run| text.push_first(&digits(run), 64));
    let mut last = [0; 32];
    last[..rest.len()].copy_from_slice(rest);
    text.push_first(&digits(&last), 2 * rest.len());
}
