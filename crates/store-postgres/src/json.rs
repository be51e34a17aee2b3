//! Values as the server prints them, turned into JSON.

use jiff::SignedDuration;
use jiff::civil::DateTime;
use serde_json::Value;
use tokio_postgres::types::{Kind, Type};

/// Leaves room for a state's own nesting below the 128 levels that JSON readers commonly take.
const MAX_DEPTH: usize = 100;
/// The calendar repeats after this many years.
const CYCLE_YEARS: i32 = 400;

/// Converts a value that was printed with `DateStyle` ISO. What JSON has no form for stays text.
pub(crate) fn convert(text: &str, data_type: &Type) -> Result<Value, String> {
    let or_text = |value: Option<Value>| value.unwrap_or_else(|| text.into());
    Ok(match *data_type {
        Type::BOOL => (text == "t").into(),
        Type::INT2 | Type::INT4 | Type::INT8 | Type::OID => or_text(number(text)),
        Type::NUMERIC | Type::FLOAT4 | Type::FLOAT8 => or_text(number(text)),
        Type::JSON | Type::JSONB => document(text)?,
        Type::DATE | Type::TIMESTAMP | Type::TIMESTAMPTZ if !text.ends_with("infinity") => {
            iso(text).ok_or("the script has changed DateStyle, which must stay ISO")?.into()
        }
        _ => match data_type.kind() {
            // Boxes have a delimiter of their own, and vectors have no braces.
            Kind::Array(element) if *element != Type::BOX && text.ends_with('}') => {
                let mut rest = &text[text.find('{').ok_or(MALFORMED)?..];
                array(&mut rest, element)?
            }
            _ => text.into(),
        },
    })
}

const MALFORMED: &str = "the server sent a malformed array";

fn number(text: &str) -> Option<Value> {
    text.parse().ok().map(Value::Number)
}

fn document(text: &str) -> Result<Value, String> {
    fn depth(value: &Value) -> usize {
        match value {
            Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
            Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
            _ => 0,
        }
    }
    let why = match serde_json::from_str(text) {
        Ok(value) if depth(&value) <= MAX_DEPTH => return Ok(value),
        Ok(_) => format!("over {MAX_DEPTH} levels"),
        Err(error) => error.to_string(),
    };
    Err(format!("its JSON cannot be nested in the output ({why}); cast it to text"))
}

/// Reads one array, or one element, from the front of `rest`.
fn array(rest: &mut &str, element: &Type) -> Result<Value, String> {
    if let Some(inside) = rest.strip_prefix('{') {
        *rest = inside;
        let mut items = Vec::new();
        while !rest.starts_with('}') {
            items.push(array(rest, element)?);
            *rest = rest.strip_prefix(',').unwrap_or(rest);
        }
        *rest = &rest[1..];
        Ok(items.into())
    } else if let Some(quoted) = rest.strip_prefix('"') {
        let (mut chars, mut text) = (quoted.chars(), String::new());
        loop {
            match chars.next().ok_or(MALFORMED)? {
                '"' => break,
                '\\' => text.extend(chars.next()),
                other => text.push(other),
            }
        }
        *rest = chars.as_str();
        convert(&text, element)
    } else {
        let text;
        (text, *rest) = rest.split_at(rest.find([',', '}']).ok_or(MALFORMED)?);
        if text == "NULL" { Ok(Value::Null) } else { convert(text, element) }
    }
}

/// Respells `2024-05-06[ 07:08:09[.5][+05:45]][ BC]`.
fn iso(text: &str) -> Option<String> {
    let (year, rest) = text.split_once('-').filter(|(year, _)| year.len() >= 4)?;
    let year: i32 = year.parse().ok()?;
    let (year, rest) = rest.strip_suffix(" BC").map_or((year, rest), |rest| (1 - year, rest));
    let (year, rest) = match rest.split_once(' ') {
        None => (year, rest.to_owned()),
        Some((day, time)) => match time.find(['+', '-']).map(|sign| time.split_at(sign)) {
            None => (year, format!("{day}T{time}")),
            Some((time, offset)) => {
                // The server has more years than the calendar library.
                let like = 2000 + year.rem_euclid(CYCLE_YEARS);
                let local: DateTime = format!("{like}-{day}T{time}").parse().ok()?;
                let utc = local.checked_sub(utc_offset(offset)?).ok()?;
                (
                    year + i32::from(utc.year()) - like,
                    utc.strftime("%m-%dT%H:%M:%S%.fZ").to_string(),
                )
            }
        },
    };
    Some(match year {
        0..=9999 => format!("{year:04}-{rest}"),
        _ => format!("{year:+07}-{rest}"),
    })
}

fn utc_offset(text: &str) -> Option<SignedDuration> {
    let parts = text[1..].split(':').zip([3600, 60, 1]);
    let seconds: Option<i64> =
        parts.map(|(part, unit)| Some(part.parse::<i64>().ok()? * unit)).sum();
    Some(SignedDuration::from_secs(if text.starts_with('-') { -seconds? } else { seconds? }))
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use jiff::tz::Offset;
    use proptest::collection::vec;
    use proptest::option;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn an_instant_is_the_same_at_any_offset(micros in -6e16 as i64..2e17 as i64, offset in -57_000..57_000) {
            let instant = Timestamp::from_microsecond(micros).unwrap();
            let offset = Offset::from_seconds(offset).unwrap();
            let printed = format!("{}{offset}", offset.to_datetime(instant)).replace('T', " ");
            prop_assert_eq!(convert(&printed, &Type::TIMESTAMPTZ), Ok(json!(instant.to_string())));
        }

        #[test]
        fn array_elements_keep_their_text(items in vec(option::of("[{},\"\\\\ aé]{0,6}|NULL"), 0..5)) {
            let print = |item: &Option<String>| match item {
                Some(text) => format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")),
                None => "NULL".to_owned(),
            };
            let printed = format!("{{{}}}", items.iter().map(print).collect::<Vec<_>>().join(","));
            prop_assert_eq!(convert(&printed, &Type::TEXT_ARRAY), Ok(json!(items)));
        }
    }
}
