use std::cell::RefCell;

use proptest::prelude::*;

use crate::support::{check, engine, first_text, rows, seeded};

const DOCUMENT: &str = r#"{"B": 9007199254740993, "Same": 9007199254740993.0, "D": 0.1234567890123456789012,
    "F": 0.30000000000000004, "Ticks": 637135310450061234, "S": "{\"n\": 9007199254740993}"}"#;

#[test]
fn long_numbers_reach_their_columns_exactly() {
    let document = r#"{"a": -9223372036854775808, "b": 9223372036854775808, "c": 0.1234567890123456789012, "d": 1e21,
        "e": 0.30000000000000004, "f": 1.500000000000000000, "g": [9007199254740993], "h": "12345678901234567890", "i": 1.00000000000000000001e2}"#;
    assert_eq!(
        rows(&mut engine("loadToT(this)"), document).unwrap(),
        [concat!(
            r#"0: a=Integer(-9223372036854775808) b=Number("9223372036854775808") c=Number("0.1234567890123456789012") d=Float(1e21)"#,
            r#" e=Float(0.30000000000000004) f=Float(1.5) g=Json("[9007199254740993]") h=Text("12345678901234567890")"#,
            r#" i=Number("100.000000000000000001")"#
        )]
    );
}

#[test]
fn arithmetic_is_exact() {
    check(
        DOCUMENT,
        r#"
        [this.B + 2, 1 - this.B, this.B * 3, this.B / 2, this.B % 10, -this.B, +this.B] -> [9007199254740995,-9007199254740992,27021597764222979,4503599627370496.5,3,-9007199254740993,9007199254740993]
        this.B / 1000 * 1000 -> 9007199254740993
        [this.D * 10, this.D + 0.1, this.B ** 2] -> [1.234567890123456789012,0.2234567890123456789012,81129638414606699710187514626049]
        [this.B + null, this.B - '1', this.B + true] -> [9007199254740993,9007199254740992,9007199254740994]
        [this.B + undefined, this.B / 0, this.B * -Infinity, this.B % 0].map(String) -> ["NaN","Infinity","-Infinity","NaN"]
        ['n' + this.B, this.B + '', `${this.B}`, [this.B].join(), this.B.toString(16)] -> ["n9007199254740993","9007199254740993","9007199254740993","9007199254740993","20000000000001"]
        [this.B > 9007199254740992, this.B === 9007199254740993, this.B === this.Same, this.B == '9007199254740993', this.D < 1, this.B != null] -> [true,true,true,true,true,true]
        [this.B === 9007199254740992, this.B === '9007199254740993', this.B == null, this.B <= 0, this.B !== this.Same, !(this.B % 2 - 1) === false] -> [false,false,false,false,false,false]
        [typeof this.B, Number.isInteger(this.B), Number.isSafeInteger(this.B), isNaN(this.D), new Set([this.B, this.Same]).size] -> ["number",true,false,false,1]
        [Number(this.B), parseFloat(this.D), parseInt(this.B), Math.max(1, this.B), Math.min(1, this.D)] -> [9007199254740993,0.1234567890123456789012,9007199254740993,9007199254740993,0.1234567890123456789012]
        [Math.floor(-this.D), Math.ceil(this.D), Math.round(this.D * 100) / 100, Math.abs(-this.B), this.D.toFixed(20)] -> [-1,1,0.12,9007199254740993,"0.12345678901234567890"]
        new Date(Math.floor((this.Ticks - 621355968000000000) / 10000)) -> "2020-01-02T03:04:05.006Z"
        ((o, n) => (n += this.B, o.a[0] += n, o.b = 1, o.b -= n, o))({ a: [1] }, 1) -> {"a":[9007199254740995],"b":-9007199254740993}
        JSON.parse(this.S) -> {"n":9007199254740993}
        [this.F * 3, Number(String(this.B))] -> [0.9000000000000001,9007199254740992]
    "#,
    );
}

#[test]
fn what_cannot_be_exact_fails() {
    check(
        DOCUMENT,
        "
        this.B / 7 -> throws would round
        this.B | 0 -> throws would round
        this.B++ -> throws would round
        Math.sqrt(this.D) -> throws would round
        this.D ** 0.5 -> throws would round
        JSON.parse(`{'a': 1, 'a': 9007199254740993}`.replaceAll(`'`, String.fromCharCode(34))) -> throws comes twice
        JSON.parse('1e999999999') -> throws more than 2000 digits
    ",
    );
}

fn decimal(units: i128, scale: u32) -> String {
    let (whole, fraction) = (units.abs() / 10_i128.pow(scale), units.abs() % 10_i128.pow(scale));
    let text = format!(
        "{}{whole}.{fraction:0width$}",
        if units < 0 { "-" } else { "" },
        width = scale as usize
    );
    text.trim_end_matches('0').trim_end_matches('.').into()
}

#[test]
fn any_number_is_passed_on_as_it_was_written() {
    let engine = RefCell::new(engine("loadToT({ V: this.List[1].N })"));
    proptest!(seeded(2000), |(units: i128, shift in 1..127_u32, scale in 0..30_u32, noise in r#"["\\0-9e\[{é]{0,20}"#)| {
        let number = decimal(units >> shift, scale);
        let document = format!(r#"{{"List": [{}, {{"N": {number}}}]}}"#, serde_json::Value::from(noise));
        prop_assert_eq!(first_text(&mut engine.borrow_mut(), &document), Ok(number));
    });
}

#[test]
fn operators_agree_with_wide_integers() {
    let engine = RefCell::new(engine(
        "var { A: a, B: b } = this; loadToT({ V: [a + b, b - a, a * b, a % b, a * 25 / 8, a < b, a >= b].join(' ') })",
    ));
    proptest!(seeded(500), |(a in (1_i128 << 61)..(1 << 66), is_negative: bool, b in 1..(1_i128 << 48), scale in 0..4_u32)| {
        let (a, unit) = ((a * 10 + 1) * if is_negative { -1 } else { 1 }, 10_i128.pow(scale));
        let document = format!(r#"{{"A": {}, "B": {b}}}"#, decimal(a, scale));
        let results = [a + b * unit, b * unit - a, a * b, a % (b * unit)].map(|units| decimal(units, scale)).join(" ");
        let expected = format!("{results} {} {} {}", decimal(a * 3125, scale + 3), a < b * unit, a >= b * unit);
        prop_assert_eq!(first_text(&mut engine.borrow_mut(), &document), Ok(expected));
    });
}
