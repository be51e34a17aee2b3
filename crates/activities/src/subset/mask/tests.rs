use std::collections::HashSet;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rows::LogicalType;
use stores::{ColumnStructure, Filling};

use super::cipher::{Cipher, Digit};
use super::input::Rule;
use super::method::Method;
use super::proofs::Originals;
use super::schema::mentions;

fn cipher() -> Cipher {
    Cipher::new(b"made-up key for tests")
}

fn column(logical: LogicalType, declared: &str) -> ColumnStructure {
    let (name, declared) = ("c".to_owned(), declared.to_owned());
    ColumnStructure { name, logical, declared, nullable: true, filling: None }
}

fn varchar(chars: u32) -> ColumnStructure {
    column(LogicalType::Text { max_chars: Some(chars) }, "varchar")
}

fn masker(rule: Rule, columns: &[&ColumnStructure]) -> impl Fn(&str) -> String + use<> {
    let (method, cipher) = (Method::of(rule, columns, true).unwrap(), cipher());
    move |text| {
        let mut masked = String::new();
        method.mask(&cipher, text, &mut masked).unwrap();
        masked
    }
}

/// Asserts that the masks are the same values, each in another place.
fn assert_deranged(mask: impl Fn(&str) -> String, values: impl Iterator<Item = String>) {
    let values: HashSet<_> = values.collect();
    let moved = |value: &String| Some(mask(value)).filter(|masked| masked != value);
    assert_eq!(values.iter().filter_map(moved).collect::<HashSet<_>>(), values);
}

#[test]
fn advancing_goes_through_every_value_once() {
    for radices in [&[7][..], &[10, 26], &[2, 1, 3, 5]] {
        let start: Vec<_> = radices.iter().map(|radix| Digit { value: 0, radix: *radix }).collect();
        let (mut digits, mut seen) = (start.clone(), HashSet::new());
        while seen.insert(digits.clone()) {
            cipher().advance(&mut digits);
        }
        assert_eq!((seen.len() as u128, digits), (radices.iter().product(), start));
    }
}

#[test]
fn small_types_are_permuted_whole() {
    let tiny = column(LogicalType::Int16, "tinyint");
    let wide = column(LogicalType::Int64, "bigint");
    assert_deranged(masker(Rule::Hash, &[&wide, &tiny]), (-128..=127).map(|n| n.to_string()));
    let unsigned = column(LogicalType::Int16, "tinyint(3) unsigned");
    assert_deranged(masker(Rule::Hash, &[&unsigned]), (0..=255).map(|n| n.to_string()));
    assert_deranged(masker(Rule::Hash, &[&wide, &varchar(2)]), (-9..=99).map(|n| n.to_string()));
    let decimal = column(LogicalType::decimal(2, 1), "numeric(2,1)");
    let tenths = (-99..=99).map(|n| (f64::from(n) / 10.0).to_string());
    assert_deranged(masker(Rule::Hash, &[&decimal]), tenths);
    let codes =
        ('A'..='Z').flat_map(|letter| (0..10).map(move |digit| format!("{letter}-{digit}")));
    assert_deranged(masker(Rule::Hash, &[&varchar(3)]), codes);
}

#[test]
fn a_counter_keeps_half_of_its_type() {
    let filling = Some(Filling::Counter { next: None, always: false });
    let mask = masker(
        Rule::Hash,
        &[&ColumnStructure { filling, ..column(LogicalType::Int16, "smallint") }],
    );
    assert!((1..50).all(|id| mask(&id.to_string()).parse::<i16>().unwrap() < 1 << 14));
}

#[test]
fn a_collision_is_found_in_any_letter_case() {
    let mut originals = Originals::default();
    assert!(
        originals.admit("ann", "xy")
            && originals.admit("Ann", "Xy")
            && originals.admit("ann", "xy")
    );
    assert!(!originals.admit("aNN", "Xy"));
    assert!(!originals.admit("bob", "XY"));
}

#[test]
fn a_column_is_found_in_sql_however_it_is_quoted() {
    for (sql, name) in [
        ("lower(EMAIL)", "email"),
        ("`a b`+1", "A B"),
        (r#"("a""b")::text"#, "a\"b"),
        ("[x]||y", "x"),
    ] {
        assert!(mentions(sql, name), "{sql}");
    }
    assert!(!mentions("email_2 || my_email", "email"));
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn integers_stay_in_the_types_that_held_them(number in any::<i64>(), shift in 0..64u32) {
        let number: i64 = number >> shift;
        let (small, wide) = (column(LogicalType::Int16, "int2"), column(LogicalType::Int64, "int8"));
        let masked: i64 = masker(Rule::Hash, &[&small, &wide])(&number.to_string()).parse().unwrap();
        let class = |n: i64| (n < 0, i16::try_from(n).is_ok(), i32::try_from(n).is_ok());
        prop_assert_eq!(class(masked), class(number));
        prop_assert_ne!(masked, number);
    }

    #[test]
    fn masks_differ_as_their_texts_do(text in "[a-z][a-z0-9é@. -]{0,12}[a-z]", room in 30..40u32) {
        for rule in [Rule::Hash, Rule::Email, Rule::Name] {
            let mask = masker(rule, &[&varchar(room)]);
            let (lower, upper) = (mask(&text), mask(&text.to_uppercase()));
            prop_assert!(lower != upper && lower.eq_ignore_ascii_case(&upper));
            prop_assert!(lower != text && lower.len() <= room as usize);
            prop_assert_eq!(mask(&format!("{text} ")).trim_end().to_owned(), lower.clone());
            prop_assert!(!mask(&(text.clone() + "x")).eq_ignore_ascii_case(&lower));
        }
    }

    #[test]
    fn a_uuid_keeps_its_version_and_its_spelling(bytes in any::<[u8; 16]>()) {
        let (uuid, mask) = (uuid::Uuid::from_bytes(bytes), masker(Rule::Hash, &[&column(LogicalType::Uuid, "uuid")]));
        let masked: uuid::Uuid = mask(&uuid.to_string()).parse().unwrap();
        prop_assert_ne!(masked, uuid);
        prop_assert_eq!((masked.get_version_num(), masked.get_variant()), (uuid.get_version_num(), uuid.get_variant()));
        prop_assert_eq!(mask(&format!("{:X}", uuid.simple())), format!("{:X}", masked.simple()));
    }
}
