//! One quick pass over JSON text, for what the engine's parser does not tell.

use crate::limits::NESTING;

pub(crate) const MAX_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Survey {
    pub(crate) is_too_deep: bool,
    /// A double may not hold one of its numbers. When this is false, doubles hold them all.
    pub(crate) has_long_numbers: bool,
}

/// Takes any bytes: the parser finds what is wrong with them.
pub(crate) fn survey(json: &[u8]) -> Survey {
    let mut survey = Survey::default();
    let (mut at, mut depth) = (0, 0_usize);
    while let Some(&byte) = json.get(at) {
        at += 1;
        match byte {
            b'"' => {
                while let Some(&byte) = json.get(at) {
                    at += if byte == b'\\' { 2 } else { 1 };
                    if byte == b'"' {
                        break;
                    }
                }
            }
            b'{' | b'[' => {
                depth += 1;
                survey.is_too_deep |= depth > NESTING;
            }
            b'}' | b']' => depth = depth.saturating_sub(1),
            b'0'..=b'9' => {
                let (start, mut has_exponent) = (at - 1, false);
                while let Some(byte @ (b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-')) =
                    json.get(at)
                {
                    has_exponent |= matches!(byte, b'e' | b'E');
                    at += 1;
                }
                // Any 15 digits survive a double.
                if has_exponent || at - start > 15 {
                    survey.has_long_numbers |=
                        !is_spelled_like_a_double(&json[start..at], has_exponent);
                }
            }
            _ => {}
        }
    }
    survey
}

fn is_spelled_like_a_double(number: &[u8], has_exponent: bool) -> bool {
    let Ok(text) = str::from_utf8(number) else { return false };
    text.parse::<f64>().is_ok_and(|double| match has_exponent {
        true => double.is_normal() && text.find(['e', 'E']).is_some_and(|digits| digits <= 15),
        false => double <= MAX_SAFE_INTEGER && double.to_string() == text,
    })
}
