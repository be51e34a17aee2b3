//! The codecs against each other. The end-to-end tests check them against real servers.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::RngSeed;
use rows::{Batch, Cast, ColumnBuilder, LogicalType, Value, convert};
use stores::ErrorKind;
use tokio_postgres::types::Type;

use super::{Decoder, Encoder, logical};
use crate::connection::Facts;
use crate::types::{DataType, Shape};

type Row = Vec<Option<String>>;

fn data_type(builtin: Type, modifier: i32) -> DataType {
    DataType { shape: Shape::Builtin(builtin), modifier, domain: false }
}

/// Each type with a pattern of its texts.
fn columns(scale: i32) -> Vec<(DataType, &'static str)> {
    let plain = [
        (Type::BOOL, "t|f"),
        (Type::INT2, "-?[0-9]{1,4}"),
        (Type::INT4, "-?[0-9]{1,9}"),
        (Type::INT8, "-?[0-9]{1,18}"),
        (Type::FLOAT4, "NaN|-?[0-9]{1,6}e-?[0-9]"),
        (Type::FLOAT8, "-Infinity|-?[0-9]{1,15}e-?[0-9]{2}"),
        (Type::TEXT, "[^\0]{0,20}"),
        (Type::BYTEA, r"\\x([0-9a-f]{2}){0,20}"),
        (Type::DATE, "-?infinity|[1-3][0-9]{3,6}-0[1-9]-2[0-8]"),
        (Type::TIME, r"24:00|1[0-9]:[0-5]0:[0-5]9\.[0-9]{6}"),
        (Type::TIMESTAMPTZ, "-?infinity|294276-12-31 23:59|[1-3][0-9]{3}-01-31 10:00( BC)?"),
        (Type::UUID, "[0-9a-f]{32}"),
    ];
    let decimal = data_type(Type::NUMERIC, (38 << 16 | scale) + 4);
    let mut columns = Vec::from(plain.map(|(builtin, texts)| (data_type(builtin, -1), texts)));
    columns.push((decimal, r"NaN|-?[0-9]{1,9}(0{9})?\.0{0,9}[0-9]{0,12}"));
    columns
}

fn batch_of(types: &[&DataType], rows: &[Row]) -> Batch {
    let columns = (0..types.len()).map(|index| {
        let mut column = ColumnBuilder::new(&LogicalType::TEXT, rows.len(), 0);
        rows.iter().for_each(|row| column.push(row[index].as_deref().map(Value::Text)));
        column.finish()
    });
    let casts: Vec<_> =
        types.iter().map(|to| Cast::new(&LogicalType::TEXT, &logical(to)).unwrap()).collect();
    let (batch, bad) = convert(&Batch::new(rows.len(), columns), &casts);
    assert_eq!(bad, []);
    batch
}

fn texts(batch: &Batch) -> Vec<Row> {
    let row = |row| (0..batch.columns().len()).map(|column| batch.text(row, column)).collect();
    (0..batch.len()).map(row).collect()
}

fn decoder(types: &[&DataType]) -> Decoder {
    Decoder::new(&types.iter().copied().enumerate().collect::<Vec<_>>(), &Facts::default()).0
}

fn random_rows() -> impl Strategy<Value = Vec<Row>> {
    let cell = |(_, texts)| prop::option::of(prop::string::string_regex(texts).unwrap().boxed());
    vec(columns(0).into_iter().map(cell).collect::<Vec<_>>(), 0..8)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn rows_survive(rows in random_rows(), scale in 0..20, width in 0..40usize) {
        let columns = columns(scale);
        let types: Vec<_> = columns.iter().take(width).map(|(data_type, _)| data_type).collect();
        let (batch, encoder) = (batch_of(&types, &rows), Encoder::with(&types, false));
        let mut stream = Vec::new();
        encoder.encode(&batch, &mut stream).unwrap();
        prop_assert_eq!(texts(&decoder(&types).decode(&stream).unwrap()), texts(&batch));
    }

    #[test]
    fn damaged_rows_are_decoded_or_refused(
        rows in random_rows(),
        slips in vec((any::<prop::sample::Index>(), prop_oneof![Just(0), Just(0x7f), Just(0x80), Just(0xff), any::<u8>()]), 1..4),
        cut in prop_oneof![4 => Just(0), 1 => 0..9usize],
        scale in 0..20,
    ) {
        let columns = columns(scale);
        let types: Vec<_> = columns.iter().map(|(data_type, _)| data_type).collect();
        let mut stream = Vec::new();
        Encoder::with(&types, false).encode(&batch_of(&types, &rows), &mut stream).unwrap();
        for (place, byte) in slips.into_iter().filter(|_| !rows.is_empty()) {
            *place.get_mut(&mut stream) = byte;
        }
        stream.truncate(stream.len().saturating_sub(cut));
        match decoder(&types).decode(&stream) {
            Ok(batch) => prop_assert!(texts(&batch).len() <= rows.len()),
            Err(error) => prop_assert_ne!(error.kind(), ErrorKind::Unhandled),
        }
    }

    #[test]
    fn any_field_is_decoded_or_refused(field in vec(any::<u8>(), 0..20), scale in 0..39) {
        for (data_type, _) in columns(scale) {
            let length = (field.len() as u32).to_be_bytes();
            let stream = [&[0, 1][..], &length, &field].concat();
            match decoder(&[&data_type]).decode(&stream) {
                Ok(batch) => prop_assert!(batch.text(0, 0).is_some()),
                Err(error) => prop_assert_eq!(error.kind(), ErrorKind::BadData),
            }
        }
    }
}

#[test]
fn nul_in_text_is_refused_in_both_formats() {
    for builtin in [Type::TEXT, Type::XML] {
        let types = [&data_type(builtin, -1)];
        let batch = batch_of(&types, &[vec![Some("ok".into())], vec![Some("left\0right".into())]]);
        let mut data = Vec::new();
        let bad = Encoder::with(&types, false).encode(&batch, &mut data).unwrap_err();
        assert_eq!((bad.row, bad.reason.contains("NUL"), data.len()), (1, true, 0));
    }
}

#[test]
fn many_rows_are_encoded_as_each_is_alone() {
    let mut runner = proptest::test_runner::TestRunner::deterministic();
    let rows: Vec<_> =
        (0..90).flat_map(|_| random_rows().new_tree(&mut runner).unwrap().current()).collect();
    let columns = columns(7);
    let types: Vec<_> = columns.iter().map(|(data_type, _)| data_type).collect();
    assert!(rows.len() > 260);
    let encoder = Encoder::with(&types, false);
    // Without the rare values, a column takes another way.
    let is_rare = |text: &String| {
        ["infinity", "-infinity", "NaN", "24:00", "294276-12-31 23:59"].contains(&&**text)
    };
    let usual =
        |row: &Row| row.iter().map(|text| text.clone().filter(|text| !is_rare(text))).collect();
    for rows in [rows.iter().map(usual).collect(), rows] {
        let (mut together, mut alone) = (Vec::new(), Vec::new());
        encoder.encode(&batch_of(&types, &rows).slice(3..rows.len()), &mut together).unwrap();
        for row in rows[3..].chunks(1) {
            encoder.encode(&batch_of(&types, row), &mut alone).unwrap();
        }
        assert!(together == alone);
    }
}

#[test]
fn the_first_bad_value_of_the_first_bad_row_is_named() {
    let text = data_type(Type::TEXT, -1);
    let mut rows = vec![vec![Some("ok".to_owned()); 3]; 300];
    for (row, column) in [(201, 0), (200, 1), (200, 2), (290, 0)] {
        rows[row][column] = Some("\0".into());
    }
    let mut data = vec![7];
    let bad = Encoder::with(&[&text; 3], false)
        .encode(&batch_of(&[&text; 3], &rows), &mut data)
        .unwrap_err();
    assert_eq!((bad.row, bad.column, data), (200, 1, vec![7]));
}
