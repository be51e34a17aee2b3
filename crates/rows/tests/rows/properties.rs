use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rows::{Form, IntervalField, LogicalType as T, Native, Value};

use crate::{read, through};

const NUMERIC: T = T::Numeric { limits: None };
const DAY: i128 = 86_400_000_000;

fn typed_value() -> impl Strategy<Value = (T, Value<'static>)> {
    let micros = || -2_000_000 * DAY..107_000_000 * DAY;
    let units = (0..39u32).prop_flat_map(|digits| 1 - 10i128.pow(digits)..10i128.pow(digits));
    prop_oneof![
        any::<i64>().prop_map(|value| (T::Int64, Value::Integer(value))),
        any::<u32>().prop_map(|bits| (T::Float32, Value::Float32(f32::from_bits(bits)))),
        any::<u64>().prop_map(|bits| (T::Float64, Value::Float64(f64::from_bits(bits)))),
        (units, 0..39u8).prop_map(|(units, scale)| {
            (T::Decimal { precision: 38, scale }, Value::Decimal(units, scale))
        }),
        any::<i32>().prop_map(|days| (T::Date, Value::Date(days))),
        (0..=DAY as i64).prop_map(|micros| (T::Time { precision: 6 }, Value::Time(micros))),
        micros().prop_map(|micros| (T::Timestamp { precision: 6 }, Value::Timestamp(micros))),
        micros().prop_map(|micros| (T::Instant { precision: 6 }, Value::Instant(micros))),
        any::<[u8; 16]>().prop_map(|bytes| (T::Uuid, Value::Uuid(bytes))),
    ]
}

fn types() -> Vec<T> {
    let interval = Native { name: "interval".into(), form: Form::Interval(IntervalField::Day) };
    let scalars = [
        T::Boolean,
        T::Int16,
        T::Float32,
        T::decimal(38, 38),
        T::decimal(5, -3),
        NUMERIC,
        T::Char { max_chars: Some(2) },
        T::Binary,
        T::Date,
        T::Time { precision: 0 },
        T::Instant { precision: 3 },
        T::Uuid,
        T::Json,
        T::Native(interval),
    ];
    let forms = |part: T| {
        let fields = vec![("a".to_owned(), part.clone()), ("b".to_owned(), T::TEXT)];
        [
            T::Array(part.clone().into()),
            T::Multirange(part.clone().into()),
            T::Composite(fields),
            part,
        ]
    };
    scalars.into_iter().flat_map(forms).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

    #[test]
    fn a_value_comes_back_from_its_text((logical, value) in typed_value()) {
        prop_assert_eq!(through(value, &[&logical, &T::TEXT, &logical]), Ok(value.to_string()));
    }

    #[test]
    fn a_double_comes_back_from_numeric(value in prop::num::f64::NORMAL | prop::num::f64::SUBNORMAL) {
        let text = through(Value::Float64(value), &[&T::Float64, &NUMERIC, &T::Float64]).unwrap();
        prop_assert_eq!(text.parse(), Ok(value));
    }

    #[test]
    fn an_integer_is_kept_or_refused(value in any::<i64>(), shift in 0..64u32) {
        let value = value >> shift;
        for (other, fits) in [
            (T::Int32, i32::try_from(value).is_ok()),
            (T::Float32, value.unsigned_abs() >> value.trailing_zeros().min(63) < 1 << 24),
            (T::Float64, value.unsigned_abs() >> value.trailing_zeros().min(63) < 1 << 53),
            (T::decimal(12, 3), value.unsigned_abs() < 1_000_000_000),
        ] {
            let back = through(Value::Integer(value), &[&T::Int64, &other, &T::Int64]);
            prop_assert_eq!(back.ok(), fits.then(|| value.to_string()), "through {}", other);
        }
    }

    #[test]
    fn decimals_round_half_away_from_zero(units in -2_000_000..2_000_000i128, scale in 0..4u8) {
        let step = 10i128.pow(4 - u32::from(scale));
        let rounded = (units.abs() + step / 2) / step * units.signum();
        let expected = (rounded.abs() < 10i128.pow(2 + u32::from(scale)))
            .then(|| Value::Decimal(rounded, scale).to_string());
        let precision = 2 + scale;
        for to in [T::Decimal { precision, scale }, T::Numeric { limits: Some((precision.into(), scale.into())) }] {
            prop_assert_eq!(&through(Value::Decimal(units, 4), &[&T::decimal(7, 4), &to]).ok(), &expected);
        }
    }

    #[test]
    fn reading_any_text_is_refused_or_stable(
        text in r#"[{(\[]{0,2}(-|\+|[0-9]{1,12}|2024-02-29|12:30|:|\.|e| |,|"|\\|x|é|NULL| BC| day){0,6}[\])}]{0,2}"#,
    ) {
        for to in types() {
            if let Ok(spelled) = read(&text, &to) {
                prop_assert_eq!(read(&spelled, &to), Ok(spelled), "into {}", to);
            }
        }
    }
}
