//! Masks of text, UUIDs and bytes.
//!
//! Nothing here knows a column's collation. So texts that differ only in letter case or in trailing spaces get masks
//! that differ only in that: they are equal wherever the originals were, and nowhere else.

use super::cipher::{Cipher, Digit};

const DOMAIN: &str = "@example.com";
/// 75 bits.
const TOKEN_LETTERS: usize = 16;
const NAME_TOKEN_LETTERS: usize = 10;
pub(super) const MIN_EMAIL_CHARS: usize = DOMAIN.len() + 4;
/// The hex digits of a UUID that tell its version and variant, which some engines check.
const UUID_KIND: [usize; 2] = [12, 16];

const NAME_STARTS: [&str; 32] = [
    "Al", "An", "Bel", "Bran", "Cal", "Cor", "Dal", "Dor", "El", "Em", "Fal", "Fen", "Gal", "Gar",
    "Hal", "Har", "Is", "Jan", "Jor", "Kel", "Lan", "Lor", "Mar", "Mel", "Nor", "Ol", "Per", "Ros",
    "Sal", "Tam", "Val", "Wen",
];
const NAME_MIDDLES: [&str; 8] = ["", "a", "e", "i", "o", "an", "el", "er"];
const NAME_ENDS: [&str; 16] = [
    "da", "den", "do", "la", "ley", "lin", "ma", "mon", "na", "ra", "rick", "sa", "son", "ta",
    "ton", "vin",
];

/// ASCII is permuted: letters become letters and digits digits, and the rest stays. Other text becomes a token.
pub(super) fn hash(cipher: &Cipher, text: &str, room: usize, masked: &mut String) {
    let word = text.trim_end_matches(' ');
    if !word.is_ascii() {
        token(cipher, word, TOKEN_LETTERS.min(room), masked);
        return pad_as(text, room, masked);
    }
    let first_of = |byte: u8| match byte {
        b'0'..=b'9' => Some((b'0', 10)),
        b'a'..=b'z' => Some((b'a', 26)),
        b'A'..=b'Z' => Some((b'A', 26)),
        _ => None,
    };
    let digit =
        |byte| first_of(byte).map(|(first, radix)| Digit { value: (byte - first).into(), radix });
    let kind = |byte| first_of(byte).map_or(byte, |(first, _)| first.to_ascii_lowercase());
    let mut digits: Vec<_> = word.bytes().filter_map(digit).collect();
    cipher.narrowed(&Vec::from_iter(word.bytes().map(kind))).advance(&mut digits);
    let mut digits = digits.iter();
    masked.extend(text.bytes().map(|byte| {
        let replaced =
            first_of(byte).and_then(|(first, _)| Some(first + digits.next()?.value as u8));
        char::from(replaced.unwrap_or(byte))
    }));
}

pub(super) fn email(cipher: &Cipher, text: &str, room: usize, masked: &mut String) {
    let word = text.trim_end_matches(' ');
    if !word.is_empty() {
        token(cipher, word, TOKEN_LETTERS.min(room - DOMAIN.len()), masked);
        masked.push_str(DOMAIN);
    }
    pad_as(text, room, masked);
}

/// One word for one, and two for more. In a key, a token follows, since there are too few names.
pub(super) fn name(cipher: &Cipher, text: &str, room: usize, is_key: bool, masked: &mut String) {
    let word = text.trim_end_matches(' ');
    if word.is_empty() {
        return masked.push_str(text);
    }
    let letters = if is_key { NAME_TOKEN_LETTERS.min(room) } else { 0 };
    let mut dice = cipher.narrowed(b"name").narrowed(word.to_lowercase().as_bytes()).dice();
    while masked.is_empty() || masked.eq_ignore_ascii_case(word) {
        masked.clear();
        for _ in 0..word.split_whitespace().take(2).count().max(1) {
            for parts in [&NAME_STARTS[..], &NAME_MIDDLES, &NAME_ENDS] {
                masked.push_str(parts[dice.roll(parts.len() as u128) as usize]);
            }
            masked.push(' ');
        }
        masked.truncate(room.saturating_sub(letters + usize::from(is_key)));
        masked.truncate(masked.trim_end().len());
        if is_key || room == 0 {
            masked.extend((!masked.is_empty()).then_some(' '));
            token(cipher, word, letters, masked);
            return pad_as(text, room, masked);
        }
    }
}

/// Letters that follow from the word in lower case, in a case that follows from its exact spelling.
fn token(cipher: &Cipher, word: &str, letters: usize, masked: &mut String) {
    let lower = word.to_lowercase();
    let mut dice = cipher.narrowed(b"token").narrowed(lower.as_bytes()).dice();
    let mut cases =
        (lower != word).then(|| cipher.narrowed(b"case").narrowed(word.as_bytes()).dice());
    for place in 0..letters {
        let is_upper = cases.as_mut().is_some_and(|cases| place == 0 || cases.roll(2) == 1);
        masked.push(char::from(if is_upper { b'A' } else { b'a' } + dice.roll(26) as u8));
    }
}

fn pad_as(text: &str, room: usize, masked: &mut String) {
    let spaces = text.len() - text.trim_end_matches(' ').len();
    masked.extend(std::iter::repeat_n(' ', spaces.min(room.saturating_sub(masked.len()))));
}

/// `None` if the text is no UUID.
pub(super) fn uuid(cipher: &Cipher, text: &str, masked: &mut String) -> Option<()> {
    let is_part = |byte: u8| byte.is_ascii_hexdigit() || matches!(byte, b'-' | b'{' | b'}');
    let is_uuid =
        text.bytes().all(is_part) && text.bytes().filter(u8::is_ascii_hexdigit).count() == 32;
    is_uuid.then(|| hex(&cipher.narrowed(b"uuid"), text, &UUID_KIND, masked))
}

/// `text` is `\x` and hex digits.
pub(super) fn bytes(cipher: &Cipher, text: &str, masked: &mut String) {
    hex(&cipher.narrowed(b"bytes").narrowed(&(text.len() as u64).to_le_bytes()), text, &[], masked);
}

/// Permutes the hex digits, but for those in the `kept` places.
fn hex(cipher: &Cipher, text: &str, kept: &[usize], masked: &mut String) {
    let values = text.chars().filter_map(|character| character.to_digit(16));
    let digit = |(place, value): (usize, u32)| match kept.contains(&place) {
        true => Digit { value: 0, radix: 1 },
        false => Digit { value: value.into(), radix: 16 },
    };
    let mut digits: Vec<_> = values.enumerate().map(digit).collect();
    cipher.advance(&mut digits);
    let is_upper = text.bytes().any(|byte| byte.is_ascii_uppercase());
    let (mut digits, spelling) =
        (digits.iter(), if is_upper { b"0123456789ABCDEF" } else { b"0123456789abcdef" });
    masked.extend(text.chars().map(|character| {
        match character.is_ascii_hexdigit().then(|| digits.next()).flatten() {
            Some(Digit { value, radix: 16 }) => char::from(spelling[*value as usize]),
            _ => character,
        }
    }));
}
