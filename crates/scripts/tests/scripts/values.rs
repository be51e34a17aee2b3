use scripts::{FaultKind, Parameter, Value};

use crate::support::{engine, fault, first_text, rows};

#[test]
fn each_kind_of_value() {
    for (expression, expected) in [
        ("undefined", "Null"),
        ("1 < 2", "Bool(true)"),
        ("2 ** 40", "Integer(1099511627776)"),
        ("2 ** 53", "Float(9007199254740992.0)"),
        ("0 / 0", "Float(NaN)"),
        ("2n ** 64n", r#"Number("18446744073709551616")"#),
        (r"'é\0😀'", r#"Text("é\0😀")"#),
        (
            "'a'.repeat(9000) + 'b'.repeat(9000)",
            &format!("Text({:?})", "a".repeat(9000) + &"b".repeat(9000)),
        ),
        ("new String('a')", r#"Text("a")"#),
        ("new Date(6)", r#"Text("1970-01-01T00:00:00.0060000Z")"#),
        (
            "[1, undefined, NaN, 1n, { a: new Date(0) }]",
            r#"Json("[1,null,\"NaN\",1,{\"a\":\"1970-01-01T00:00:00.0000000Z\"}]")"#,
        ),
    ] {
        let script = format!("loadToT({{ V: {expression} }})");
        assert_eq!(rows(&mut engine(&script), "{}").unwrap(), [format!("0: V={expected}")]);
    }
}

#[test]
fn typed_parameters_keep_their_type_and_size() {
    let mut engine = engine(
        "loadToT({ A: varchar('😀é', 2), B: { Type: 'Array | Text', Value: ['a'] }, C: nvarchar('c', -1), D: { Type: 'x' } })",
    );
    let row = engine.run(0, "a", b"{}").unwrap().iter().next().unwrap();
    let typed = |type_name, size| Some(Parameter { type_name, size });
    assert_eq!(
        row.cells().map(|cell| (cell.value, cell.parameter)).collect::<Vec<_>>(),
        [
            (Value::Text("😀é"), typed("AnsiString", Some(2))),
            (Value::Json(r#"["a"]"#), typed("Array | Text", None)),
            (Value::Text("c"), typed("String", None)),
            (Value::Json(r#"{"Type":"x"}"#), None),
        ]
    );
}

#[test]
fn a_value_that_would_be_cut_or_lost_fails() {
    for (row, part) in [
        ("{ V: varchar('x'.repeat(51)) }", "column V is longer than its stated size of 50"),
        ("{ V: { Type: 'Home', Value: '555' } }", "no SQL type"),
        ("{ V: '😀'.slice(0, 1) }", "half of a surrogate pair"),
        ("{ V: new Date('no') }", "invalid Date"),
        ("{ V: [new Date('no')] }", "invalid Date"),
        ("{ V: 'a'.trim }", "a function"),
        ("{ V: [new Set([1])] }", "a Set"),
        ("{ V: (this.me = this) }", "circular"),
        ("{ get V() { return loadToT({}) } }", "while another row is read"),
        ("null", "must be an object"),
        ("[{ V: 1 }]", "must be an object"),
        ("new Map()", "must be an object"),
    ] {
        let fault = fault(&format!("\nloadToT({row})"), "{}");
        assert!(
            fault.kind == FaultKind::Thrown
                && fault.line == Some(2)
                && fault.message.contains(part),
            "{row}: {fault}"
        );
    }
}

#[test]
fn a_row_holds_the_values_of_the_moment_and_a_failed_one_leaves_nothing() {
    let script = "var row = { A: 1 }; loadToT(row); try { loadToT({ B: 1, C: Symbol() }) } catch {} row.A = 2; loadToT(row)";
    assert_eq!(rows(&mut engine(script), "{}").unwrap(), ["0: A=Integer(1)", "0: A=Integer(2)"]);
}

#[test]
fn a_column_keeps_its_number() {
    let mut engine = engine("loadToT(this); if (this.fail) throw 1");
    let mut columns = |json: &str| {
        let rows = engine.run(0, "a", json.as_bytes()).ok()?;
        Some(rows.iter().next()?.cells().map(|cell| cell.column).collect::<Vec<_>>())
    };
    assert_eq!(columns(r#"{"a": 1, "b": 1}"#), Some(vec![0, 1]));
    assert_eq!(columns(r#"{"x": 1, "fail": 1}"#), None);
    assert_eq!(columns(r#"{"b": 1, "c": 1, "x": 1, "a": 1}"#), Some(vec![1, 2, 3, 0]));
}

#[test]
fn keys_of_object_prototype_stay_data() {
    let mut engine = engine(
        "var copy = {}; for (var key in this) copy[key] = this[key]; loadToT({ V: [copy, copy.admin, ({}).admin] })",
    );
    for number in ["1", "9007199254740993"] {
        let document =
            format!(r#"{{"__proto__":{{"admin":{number}}},"constructor":1,"toString":2}}"#);
        assert_eq!(first_text(&mut engine, &document).unwrap(), format!("[{document},null,null]"));
    }
}

#[test]
fn a_bad_document_is_named_as_such() {
    let mut engine = engine("loadToT(this)");
    let nested = |levels: usize| format!("{}1{}", r#"{"a":"#.repeat(levels), "}".repeat(levels));
    let deep = nested(100_000);
    for document in [
        &b""[..],
        b"[]",
        b"9007199254740993",
        b"{\"a\":}",
        b"{} {}",
        b"{}\0",
        b"{\"a\":\"\xff\"}",
        deep.as_bytes(),
    ] {
        assert_eq!(engine.run(0, "a", document).unwrap_err().kind, FaultKind::Document);
    }
    assert_eq!(first_text(&mut engine, &format!("\u{feff} {}", nested(256))).unwrap(), nested(255));
}
