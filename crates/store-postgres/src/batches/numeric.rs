//! The binary form of `numeric`: a count, a weight, a sign and a scale, then groups of four digits.
//! The first group counts 10000 to the power of the weight.

use rows::{Digits, Value};

const POSITIVE: u16 = 0;
const NEGATIVE: u16 = 0x4000;
const NAN: u16 = 0xC000;
const INFINITY: u16 = 0xD000;
const MINUS_INFINITY: u16 = 0xF000;

const POWERS_OF_TEN: [i128; 39] = {
    let (mut powers, mut index) = ([1; 39], 1);
    while index < powers.len() {
        powers[index] = powers[index - 1] * 10;
        index += 1;
    }
    powers
};

/// Gives none if the number has more digits than its column declares.
pub(super) fn decode(bytes: &[u8], scale: u8) -> Option<Value<'static>> {
    let ([_, weight, sign, _, groups @ ..], []) = bytes.as_chunks() else { return None };
    let mut units = 0i128;
    let mut power = i32::from(i16::from_be_bytes(*weight)) * 4 + i32::from(scale);
    for group in groups {
        let group = u16::from_be_bytes(*group);
        let factor = *POWERS_OF_TEN.get(power.unsigned_abs() as usize)?;
        units = units.checked_add(match power {
            0.. => factor.checked_mul(group.into())?,
            _ => {
                let divisor = u16::try_from(factor).ok()?;
                (group % divisor == 0).then_some(group / divisor)?.into()
            }
        })?;
        power -= 4;
    }
    match u16::from_be_bytes(*sign) {
        POSITIVE => Some(Value::Decimal(units, scale)),
        NEGATIVE => Some(Value::Decimal(-units, scale)),
        NAN => Some(Value::Numeric("NaN")),
        _ => None,
    }
}

/// Gives none if the number is beyond the format.
pub(super) fn encode_text(text: &str, data: &mut Vec<u8>) -> Option<()> {
    let sign = match text {
        "NaN" => NAN,
        "Infinity" => INFINITY,
        "-Infinity" => MINUS_INFINITY,
        _ => return encode(&Digits::parse(text)?, data),
    };
    data.extend_from_slice([0, 0, sign, 0].map(u16::to_be_bytes).as_flattened());
    Some(())
}

/// Gives none if the number is beyond the format.
pub(super) fn encode(digits: &Digits, data: &mut Vec<u8>) -> Option<()> {
    let (last, first) = digits.span().map_or((1, 0), |(low, high)| (low >> 2, high >> 2));
    let head = [
        u16::try_from(first - last + 1).ok()?,
        i16::try_from(first).ok()?.cast_unsigned(),
        if digits.is_negative() { NEGATIVE } else { POSITIVE },
        u16::try_from(digits.scale()).ok()?,
    ];
    data.extend_from_slice(head.map(u16::to_be_bytes).as_flattened());
    for weight in (last..=first).rev() {
        let digit = |place| u16::from(digits.at(weight * 4 + place));
        let group = digit(3) * 1000 + digit(2) * 100 + digit(1) * 10 + digit(0);
        data.extend_from_slice(&group.to_be_bytes());
    }
    Some(())
}
