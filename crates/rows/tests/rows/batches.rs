use rows::{Batch, Cast, LogicalType as T, Value, convert};

use crate::batch_of;

#[test]
fn rare_values_stay_with_their_rows_in_a_slice() {
    let values = [Some(Value::Infinity), None, Some(Value::Date(0)), Some(Value::MinusInfinity)];
    let slice = batch_of(&T::Date, &values).slice(1..4);
    let texts: Vec<_> = (0..slice.len()).map(|row| slice.text(row, 0)).collect();
    assert_eq!(texts, [None, Some("1970-01-01".into()), Some("-infinity".into())]);
    assert_eq!(slice.columns()[0].rare(), [(2, Value::MinusInfinity)]);
}

#[test]
fn a_batch_without_columns_keeps_its_rows() {
    let (batch, bad) = convert(&Batch::new(5, []).slice(1..4), &[]);
    assert_eq!((batch.len(), batch.to_arrow(&[]).unwrap().num_rows(), bad.len()), (3, 3, 0));
}

#[test]
fn arrow_fields_carry_the_logical_type() {
    let records = batch_of(&T::Json, &[Some(Value::Text("1"))]).to_arrow(&["doc"]).unwrap();
    let field = records.schema_ref().field_with_name("doc").unwrap();
    assert_eq!(field.metadata().get("transload.type.v1").unwrap(), "\"Json\"");
}

#[test]
fn bad_values_are_nulled_and_listed_by_row() {
    let column = |texts: [&str; 3]| {
        batch_of(&T::TEXT, &texts.map(|text| Some(Value::Text(text)))).columns()[0].clone()
    };
    let batch = Batch::new(3, [column(["1", "2", "x"]), column(["x", "2", "3"])]);
    let cast = Cast::new(&T::TEXT, &T::Int32).unwrap();
    let (converted, bad) = convert(&batch, &[cast.clone(), cast]);
    assert_eq!(bad.iter().map(|bad| (bad.row, bad.column)).collect::<Vec<_>>(), [(0, 1), (2, 0)]);
    assert_eq!((converted.text(0, 1), converted.text(2, 1)), (None, Some("3".into())));
}
