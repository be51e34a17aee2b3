use oracledb::{OracleIntervalDS, OracleIntervalYM, OracleTimestamp};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rows::{Digits, Form, LogicalType, Native, TextReader, Value};
use stores::Dialect;

use super::super::insert::{Bind, EMPTY};
use super::super::types::Type;
use super::super::{json, values};
use super::{logical, syntax};

const DAY: i128 = 86_400_000_000;

fn bind<'a>(value: Option<Value<'a>>, declared: &str) -> Result<Bind<'a>, &'static str> {
    Bind::new(value, Type::parse(declared), false, &mut String::new())
}

#[test]
fn declared_types_have_exact_logical_ones() {
    for (declared, expected) in [
        ("NUMBER", "numeric"),
        ("NUMBER(4)", "smallint"),
        ("NUMBER(9,0)", "integer"),
        ("NUMBER(18)", "bigint"),
        ("NUMBER(19)", "numeric(19,0)"),
        ("NUMBER(9,5)", "numeric(9,5)"),
        ("NUMBER(5,-2)", "numeric(5,-2)"),
        ("NUMBER(2,7)", "numeric(2,7)"),
        ("NUMBER(126,-127)", "numeric"),
        ("FLOAT(53)", "numeric"),
        ("BINARY_FLOAT", "real"),
        ("VARCHAR2(10 BYTE)", "varchar(10)"),
        ("VARCHAR2(0)", "text"),
        ("NCHAR(3)", "char(3)"),
        ("NCLOB", "text"),
        ("UROWID(4000)", "text"),
        ("LONG RAW", "binary"),
        ("DATE", "timestamp(0)"),
        ("TIMESTAMP(9)", "timestamp"),
        ("TIMESTAMP(0) WITH TIME ZONE", "timestamp(0) with time zone"),
        ("TIMESTAMP(3) WITH LOCAL TIME ZONE", "timestamp(3) with time zone"),
        ("INTERVAL YEAR(2) TO MONTH", "interval to the month"),
        ("INTERVAL DAY(2) TO SECOND(6)", "interval"),
        ("JSON", "json"),
        ("\"MDSYS\".\"SDO_GEOMETRY\"", "Oracle object"),
    ] {
        assert_eq!(logical(declared).to_string(), expected, "{declared}");
    }
    assert_eq!([Type::parse("FLOAT(5)"), Type::parse("FLOAT")], [Type::Float(2), Type::Float(38)]);
    assert_eq!(Type::parse("INTERVAL DAY(9) TO SECOND(0)"), Type::DayToSecond(0));
}

#[test]
fn new_columns_go_by_the_version_and_say_what_they_lack() {
    use LogicalType as T;
    let interval = T::Native(Native { name: "interval".into(), form: Form::Any });
    let text = |chars| T::Text { max_chars: Some(chars) };
    for (logical, keyed, version, sql, lacks) in [
        (T::Boolean, false, 21, "NUMBER(1)", false),
        (T::Boolean, false, 23, "BOOLEAN", false),
        (T::Json, false, 19, "CLOB", false),
        (T::Json, false, 21, "JSON", false),
        (T::Int64, false, 19, "NUMBER(19)", false),
        (T::decimal(5, -2), false, 19, "NUMBER(5,-2)", false),
        (T::decimal(60, 2), false, 19, "NUMBER", true),
        (text(1000), false, 19, "VARCHAR2(1000 CHAR)", false),
        (text(1001), false, 19, "VARCHAR2(1001 CHAR)", true),
        (text(4001), false, 19, "CLOB", false),
        (T::TEXT, true, 19, "VARCHAR2(500 CHAR)", true),
        (T::Char { max_chars: Some(501) }, false, 19, "VARCHAR2(501 CHAR)", false),
        (T::Binary, true, 19, "RAW(2000)", true),
        (T::Instant { precision: 6 }, true, 19, "TIMESTAMP(6) WITH LOCAL TIME ZONE", false),
        (interval, false, 19, "VARCHAR2(100 CHAR)", false),
    ] {
        let new = syntax(version).column_type(&logical, keyed);
        assert_eq!((new.sql.as_str(), new.lacks.is_some()), (sql, lacks), "{logical}");
    }
}

#[test]
fn numbers_keep_every_digit_or_are_refused() {
    let number = |text: &str| values::number(text, u8::MAX).map(|number| number.to_string());
    for text in ["0.00042", "12345678901234567890.12", "-100.5", &"9".repeat(40)] {
        assert_eq!(number(text).unwrap(), text);
    }
    assert_eq!([number("-0.00"), number("1.5e3")], [Ok("0".into()), Ok("1500".into())]);
    assert!(number("1e-130").is_ok() && number("9.9e125").is_ok());
    for text in ["1e-131", "1e126", "NaN", "-Infinity", &format!("1.{}", "1".repeat(39))] {
        assert!(number(text).is_err(), "{text}");
    }
    assert!(bind(Some(Value::Numeric("120")), "FLOAT(5)").is_ok());
    assert!(bind(Some(Value::Numeric("123")), "FLOAT(5)").is_err());

    let read = |scale| values::spell_number("1.25".parse().unwrap(), scale, &mut String::new());
    assert!(read(None).is_ok() && read(Some(2)).is_ok() && read(Some(1)).is_err());
}

#[test]
fn times_keep_their_day_and_digits_or_are_refused() {
    let read = |(year, month, day), nanos, digits| {
        let time = OracleTimestamp::new_timestamp(year, month, day, 17, 45, 9, nanos);
        values::micros(time, digits).map(|micros| Value::Timestamp(micros).to_string())
    };
    assert_eq!(read((2024, 6, 1), 0, 0).unwrap(), "2024-06-01 17:45:09");
    assert_eq!(read((-44, 3, 15), 123_456_000, 9).unwrap(), "0044-03-15 17:45:09.123456 BC");
    assert!(read((2024, 6, 1), 123_456_789, 9).unwrap_err().contains("TO_CHAR"));
    assert!(read((1500, 2, 29), 0, 0).is_err() && read((0, 1, 1), 0, 0).is_err());

    let write = |text| {
        let mut reader = TextReader::new(&LogicalType::Timestamp { precision: 6 }, 1, 0);
        reader.push(text).unwrap();
        values::timestamp(reader.finish().get(0).unwrap()).map(|time| time.to_string())
    };
    assert_eq!(write("4712-01-01 BC").unwrap(), "-4712-01-01T00:00:00.000000000");
    assert_eq!(write("9999-12-31 23:59:59.999999").unwrap(), "9999-12-31T23:59:59.999999000");
    for text in ["4713-12-31 BC", "10000-01-01", "1582-10-10", "infinity"] {
        assert!(write(text).is_err(), "{text}");
    }
}

#[test]
fn intervals_are_spelled_as_postgresql_does() {
    for (years, months, expected) in
        [(1, 1, "1 year 1 mon"), (-1, -2, "-1 years -2 mons"), (0, 0, "00:00:00")]
    {
        let mut text = String::new();
        values::spell_months(OracleIntervalYM::new(years, months), &mut text);
        assert_eq!(text, expected);
    }
    let spell = |interval| {
        let mut text = String::new();
        values::spell_days(interval, &mut text).map(|()| text)
    };
    assert_eq!(spell(OracleIntervalDS::new(1, 0, 0, 0, 0)).unwrap(), "1 day");
    let negative = OracleIntervalDS::new(-3, -4, -5, -6, -500_000_000);
    assert_eq!(spell(negative).unwrap(), "-3 days -04:05:06.5");
    assert!(spell(OracleIntervalDS::new(0, 0, 0, 0, 1)).is_err());

    assert_eq!(values::days("-1 days +49:00:00", 0), Ok(OracleIntervalDS::new(1, 1, 0, 0, 0)));
    for text in ["1 mon", "00:00:00.5", "", "P1D", "infinity", "1000000000 days", "1:-2:3"] {
        assert!(values::days(text, 0).is_err(), "{text}");
    }
    assert!(values::months("1 year 1 day").is_err());
}

#[test]
fn empty_values_are_refused_unless_the_store_allows_them() {
    for (value, declared) in [(Value::Text(""), "VARCHAR2(9)"), (Value::Binary(&[]), "BLOB")] {
        assert_eq!(bind(Some(value), declared).unwrap_err(), EMPTY);
        assert!(Bind::new(Some(value), Type::parse(declared), true, &mut String::new()).is_ok());
    }
    assert!(matches!(bind(Some(Value::Char("")), "CHAR(2)"), Ok(Bind::Text(" "))));
}

#[test]
fn null_is_bound_with_the_type_of_its_columns_values() {
    for (value, declared) in [
        (Value::Boolean(true), "NUMBER(1)"),
        (Value::Decimal(15, 1), "NUMBER(5,1)"),
        (Value::Float32(1.0), "BINARY_FLOAT"),
        (Value::Float64(1.0), "BINARY_DOUBLE"),
        (Value::Boolean(true), "BOOLEAN"),
        (Value::Date(0), "DATE"),
        (Value::Instant(0), "TIMESTAMP(6) WITH TIME ZONE"),
        (Value::Text("1 year"), "INTERVAL YEAR(2) TO MONTH"),
        (Value::Text("1 day"), "INTERVAL DAY(2) TO SECOND(6)"),
        (Value::Text("[]"), "JSON"),
        (Value::Text("a"), "NCLOB"),
        (Value::Uuid([0; 16]), "VARCHAR2(36 CHAR)"),
        (Value::Binary(b"a"), "RAW(9)"),
    ] {
        let [some, none] = [Some(value), None].map(|value| bind(value, declared).unwrap());
        assert_eq!(some.as_value().db_type(), none.as_value().db_type(), "{declared}");
    }
}

#[test]
fn json_keeps_its_numbers_and_has_one_text() {
    let document = json::document("[12345678901234567890.12, 1e2]").unwrap();
    assert_eq!(
        format!("{document:?}"),
        "JsonArray([Number(12345678901234567890.12), Number(100)])"
    );
    let text = json::sorted(r#"{"b": [12345678901234567890.12, {"d": 1, "c": ""}], "a": null}"#);
    assert_eq!(text, r#"{"a":null,"b":[12345678901234567890.12,{"c":"","d":1}]}"#);
    assert!(json::document(&format!("[0.{}]", "1".repeat(41))).is_err());
}

#[test]
fn json_with_more_keys_than_the_driver_can_write_is_refused() {
    let document = |keys: usize| {
        let objects: Vec<_> = (0..keys).map(|key| format!(r#"{{"{key:015}": 1}}"#)).collect();
        json::document(&format!("[{0}, {0}]", objects.join(",")))
    };
    assert!(document(4095).is_ok());
    assert!(document(4096).unwrap_err().contains("64 KiB"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_number_of_38_digits_comes_back(digits in "-?[1-9]\\.[0-9]{0,37}", exponent in -130..126) {
        let text = format!("{digits}e{exponent}");
        let mut back = String::new();
        values::spell_number(values::number(&text, 38).unwrap(), None, &mut back).unwrap();
        let (sent, back) = (Digits::parse(&text).unwrap(), Digits::parse(&back).unwrap());
        prop_assert_eq!(sent.is_negative(), back.is_negative());
        prop_assert!((-170..130).all(|power| sent.at(power) == back.at(power)));
    }

    #[test]
    fn a_time_comes_back_with_the_day_that_its_text_has(micros in -2_440_000 * DAY..2_932_897 * DAY) {
        let text = Value::Timestamp(micros).to_string();
        let Ok(time) = values::timestamp(Value::Timestamp(micros)) else {
            prop_assert!(text.starts_with("1582-10") || text.contains("-02-29"), "{text}");
            return Ok(());
        };
        let day = format!("{:04}-{:02}-{:02}", time.year().abs(), time.month(), time.day());
        prop_assert!(text.starts_with(&day) && text.ends_with("BC") == (time.year() < 0));
        prop_assert_eq!(values::micros(time, 6), Ok(micros));
    }

    #[test]
    fn an_interval_comes_back(
        sign in prop::sample::select(vec![-1i8, 1]),
        (days, micros) in (0..1_000_000_000, 0..1_000_000),
        (hours, minutes, seconds) in (0..24i8, 0..60i8, 0..60i8),
    ) {
        let wide = i32::from(sign);
        let sent = OracleIntervalDS::new(wide * days, sign * hours, sign * minutes, sign * seconds, wide * micros * 1000);
        let mut text = String::new();
        values::spell_days(sent, &mut text).unwrap();
        prop_assert_eq!(values::days(&text, 6), Ok(sent));

        let sent = OracleIntervalYM::new(wide * days, sign * (hours / 2));
        text.clear();
        values::spell_months(sent, &mut text);
        prop_assert_eq!(values::months(&text), Ok(sent));
    }
}
