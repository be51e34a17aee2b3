use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use super::{Dice, Jsonata};

/// The result as JSON text, with `input` as `$states.input` and as `$in`.
fn evaluate(source: &str, input: &str) -> Result<String, String> {
    let input: Value = serde_json::from_str(input).map_err(|error| error.to_string())?;
    let lookup = |name: &str| match name {
        "states" => Some(json!({ "input": input })),
        "in" => Some(input.clone()),
        _ => None,
    };
    let result = Jsonata::parse(source)?.evaluate(lookup, 86_400_000, &Dice::new("seed"))?;
    Ok(result.map_or("undefined".to_owned(), |value| value.to_string()))
}

fn assert_results(input: &str, cases: &[(&str, &str)]) {
    let results =
        cases.iter().map(|(source, expected)| (source, evaluate(source, input), expected));
    let wrong: Vec<_> = results.filter(|(_, got, wanted)| got.as_deref() != Ok(**wanted)).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

fn assert_errors(input: &str, cases: &[(&str, &str)]) {
    for (source, expected) in cases {
        let result = evaluate(source, input);
        assert!(result.as_ref().is_err_and(|e| e.contains(*expected)), "{source:.80}: {result:?}");
    }
}

#[test]
fn aws_functions_and_the_clock() {
    assert_results(
        "{}",
        &[
            ("$partition([1,2,3], 2)", "[[1,2],[3]]"),
            ("$range(9, 0, -4)", "[9,5,1]"),
            ("$range(1, 9, 9)", "1"),
            ("$range(1, 0, 2)", "undefined"),
            ("$hash('abc', 'MD5')", r#""900150983cd24fb0d6963f7d28e17f72""#),
            (r#"$parse('{"a":[1]}').a"#, "[1]"),
            ("$now()", r#""1970-01-02T00:00:00.000Z""#),
            ("$now('[Y]')", r#""1970""#),
            (r"[$contains('a$', /a\$/), $contains('a b', /a\ /), $v := 1]", "[true,true,1]"),
            ("$millis()", "86400000"),
            (
                "[$uuid() = $uuid(), $random() = $random(), $random(1) = $random(1)]",
                "[false,false,true]",
            ),
            ("$states.input.nothing", "undefined"),
        ],
    );
    let random = "[$uuid(), $random(), $shuffle([1..20])]";
    assert!(evaluate(random, "{}").is_ok());
    assert_eq!(evaluate(random, "{}"), evaluate(random, "{}"));
}

#[test]
fn guards_do_not_change_results() {
    let input = r#"{"rows":[{"n":1,"s":"a"},{"n":2,"s":"b"},{"n":2,"s":"c"}],"one":[7]}"#;
    let library = |source: &str| {
        let data = jsonata_core::value::JValue::from_json_str(input).ok()?;
        let expression = jsonata_core::Expression::compile(&format!("($in := $; {source})"));
        expression.ok()?.evaluate(&data).ok()?.to_json_string().ok()
    };
    for source in [
        "$in.rows.(s & n & $nothing & null & [n])",
        "$in.rows.n.$string()",
        "[$in.one.$fromMillis(), $fromMillis(0, '[MNn,3-3], [YI]', '+0100'), $formatInteger(9, 'I')]",
        "$in.rows.s.$pad(3, '#')",
        "$in.rows.s.$replace('a', 'x')",
        "$in.rows[n + 1 = $count($in.rows)].s",
        "$in.rows[-1].n * -$in.one[0] / 2",
        "$in.rows.n ~> $sum() ~> $string",
        "$in.rows.s ~> $join(', ')",
        "$map($in.rows.n, $string)",
        "$reduce($in.rows.n, $append)",
        "$map($in.rows.s, $pad(?, 2))",
        "[$distinct($in.rows.n), $distinct([1, 1]), {'a': $distinct($in.rows[n = 2].n)}]",
        "$in.rows{s & '': $round($average(n), 1)}",
        "$in.rows^(>n * 2, s).s",
        "$in.rows#$i.{'at': $i + 1, 'of': $count(%.rows)}",
        "$in.rows@$r.one[$ > $r.n].($r.s & $string($))",
        "($a := $in.one; [[$a, $a], $a, 7 in $a, $a = $in.one])",
        "($sum := function($x) { 'mine' }; $sum(1))",
        "($f := function($n, $s) { $n = 0 ? $string($s) : $f($n - 1, $s & $n) }; $f(3, ''))",
        "($k := 2; $replace('a1', /\\d/, function($m) { $string($number($m.match) * $k) & '!' }))",
        "$in ~> |rows|{'n': n + 1}, 's'|",
        "[$number('0x10'), $number('1.50'), $string(0.1 + 0.2), $formatNumber(1.5, '0.00')]",
    ] {
        assert_eq!(evaluate(source, input), library(source).ok_or(String::new()), "{source}");
    }
}

#[test]
fn long_numbers_keep_their_digits() {
    let input =
        r#"{"a":1234567890123456789,"b":1234567890123456788,"x":0.10000000000000000001,"y":1.10}"#;
    assert_results(
        input,
        &[
            ("$states.input", input),
            (
                "[$in.a, $in.b, $in.x, 0.1]",
                "[1234567890123456789,1234567890123456788,0.10000000000000000001,0.1]",
            ),
            (
                "[$in.a = $in.b, $in.a > $in.b, $in.a > 0, $in.a = 1234567890123456789]",
                "[false,true,true,true]",
            ),
            ("'id=' & $in.a", r#""id=1234567890123456789""#),
            ("$map([$in.b], $string)", r#""1234567890123456788""#),
            ("$string({'a': $in.a})", r#""{\"a\":1234567890123456789}""#),
            ("$max([$in.a, $in.b, $parse('1234567890123456790')])", "1234567890123456790"),
            ("$number('-1234567890123456789') = -1234567890123456789", "true"),
            ("[$in.x * 2, $floor($in.a / 1e9)]", "[0.2,1234567890]"),
        ],
    );
    let digits = "too many digits";
    assert_errors(
        input,
        &[("$in.a + 1", digits), ("$in.a % 8", digits), ("$sum([$in.a])", digits)],
    );
}

#[test]
fn what_aws_forbids_is_refused() {
    for source in ["$", "$$", "$in.($$.a)", "a.b", "$count(a)", "{'a': *}", "$eval('1')", "1 +"] {
        assert!(Jsonata::parse(source).is_err(), "{source}");
    }
    assert_errors("{}", &[("$map(['1'], $eval)", "$eval"), ("$uuid", "function")]);
}

#[test]
fn names_are_listed() -> Result<(), String> {
    fn shared<T: Send + Sync>(value: T) -> T {
        value
    }
    let named = shared(Jsonata::parse("$count($states.result[id = $wanted])")?);
    assert_eq!(named.variables().collect::<Vec<_>>(), ["states", "wanted"]);
    assert_eq!(named.reads("states").collect::<Vec<_>>(), [["result"]]);
    let whole = Jsonata::parse("$keys($states)")?;
    assert_eq!(whole.reads("states").map(<[_]>::len).collect::<Vec<_>>(), [0]);
    Ok(())
}

#[test]
fn texts_are_split_and_matched_in_every_form() {
    assert_results(
        r#"{"s": "a,b,c"}"#,
        &[
            ("$split($in.s, ',', 2)", r#"["a","b"]"#),
            ("$in.s.$split(',')", r#"["a","b","c"]"#),
            ("($in.s ~> $split(/,/))[-1]", r#""c""#),
            ("$split($in.s, ',')[1]", r#""b""#),
            ("$split('a', ',')", r#"["a"]"#),
            ("$split($in.none, ',')", "undefined"),
            ("$map([$in.s], $split(?, ','))", r#"["a","b","c"]"#),
            ("$match($in.s, /(b),/).groups[0]", r#""b""#),
            ("$in.s.$match(/[a-c]/, 2).index", "[0,2]"),
            ("$exists($match($in.s, /x/))", "false"),
            ("$count($match($pad('', 2e6), / /, 2))", "2"),
            ("$count($split($pad('a,', 2e6), /,/))", "2"),
        ],
    );
}

#[test]
fn runaway_expressions_are_stopped() {
    let repeat = |seed, step| format!("$reduce([1..200], function($a, $i) {{ {step} }}, {seed})");
    assert_errors(
        "{}",
        &[
            ("($f := function() { $f() }; $f())", "timeout"),
            ("($f := function() { 1 + $f() }; $f())", "Stack overflow"),
            ("($f := function($m) { $replace('a', /a/, $f) }; $f(1))", ""),
            ("[1..9999999]", "sequence"),
            ("$range(0, 1e15, 1)", "at most"),
            ("$pad('', 1e15)", "MiB"),
            ("$formatInteger(1e15, 'I')", "MiB"),
            ("$now('[Y,999999999999]')", "MiB"),
            ("$formatNumber($sum([1e308, 1e308]), '0e0')", "range"),
            ("($s := $pad('', 1e5); $replace($s, ' ', $s))", "MiB"),
            ("($s := $pad('', 1e5); $join($split($s, ''), $s))", "MiB"),
            ("$split($pad('', 2e6), '')", "pieces"),
            ("$pad('', 2e6).$split(' ')", "pieces"),
            ("$match($pad('', 2e6), / /)", "pieces"),
            (&repeat("'a'", "$a & $a"), ""),
            (&repeat("$pad('', 1e6)", "[$a, $a]"), "MiB"),
            (&repeat("$pad('', 1e6)", "{'l': $a, 'r': $a}"), "MiB"),
            (&repeat("1", "{'l': $a}"), "deep"),
            (&"(".repeat(50_000), ""),
            (&format!("1{}", "+1".repeat(30_000)), ""),
        ],
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn close_ids_are_sorted_and_returned_exactly(base: i64, offsets in prop::collection::vec(0..50i128, 2..30)) {
        let mut ids: Vec<_> = offsets.iter().map(|offset| i128::from(base) + offset).collect();
        let input = format!("{ids:?}");
        ids.sort_unstable();
        ids.dedup();
        prop_assert_eq!(evaluate("[$sort($distinct($in))]", &input), Ok(format!("{ids:?}").replace(' ', "")));
    }

    #[test]
    fn no_text_breaks_the_engine(source in r#"(\$in|\$string|\$pad|\$round|\$range|function|~>|:=|'é'|[-.,;:?*%&=<^@#|/(){}\[\]$a019 ]){1,10}"#) {
        let result = evaluate(&source, r#"{"a":[1,{"a":"b"}]}"#);
        prop_assert!(!result.is_err_and(|error| error.contains("engine failed")));
    }
}
