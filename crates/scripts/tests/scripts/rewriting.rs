//! A program that the stock engine runs without an error must mean the same after the rewrite.

use std::cell::Cell;

use proptest::prelude::*;
use proptest::sample::select;
use rquickjs::{Context, Runtime};

use crate::support::{engine, first_text, seeded};

const START: &str = "var log = [], x = 2, y = 3, nil = null, note = v => (log.push(typeof v == 'object' ? 'o' : String(v)), v);
    var o = { n: 5, list: [1, 2], get o() { log.push('get'); return o }, f(v) { log.push(this === o); return v }, me() { return this },
        tag(parts, ...values) { return [this === o, parts.raw, values].join() }, C: class { #p = 1; constructor(v) { this.n = v; this.#p += 1 } p() { return this.#p } } };";
const END: &str =
    "JSON.stringify([log, String(x), String(y), String(o.n), String(o.list), Object.keys(o)])";

/// `E` stands for an expression, `T` for a target, `O` for the object `o`, `S` for a statement, and `~` for optional space.
const EXPRESSIONS: &[&str] = &[
    "E~+~ E",
    "E~-~ E",
    "E~*~E",
    "E / E",
    "E % E",
    "x ** E",
    "E < E",
    "E >= E",
    "E == E",
    "E !== E",
    "E & E",
    "E | E",
    "E ^ E",
    "E << E",
    "E && E",
    "E || E",
    "(nil ?? E)",
    "E~?~E~:~E",
    "- E",
    "+ E",
    "!E",
    "typeof(E)",
    "typeof E",
    "void E",
    "(E,~E)",
    "(~E~)",
    "note(E)",
    "(T~=~E)",
    "(T~+=~E)",
    "(T *= E)",
    "((T) = E)",
    "((T) += E)",
    "(T ||= E)",
    "T++",
    "--T",
    "O~.~n",
    "O~[~'n'~]",
    "O.f(E)",
    "(O.f)(E)",
    "O['f'](E)",
    "O?.f(E)",
    "O.f?.(E)",
    "O?.o~.n",
    "O?.list[0]",
    "nil?.a.b(note(E))[note(1)]",
    "new o.C(E).n",
    "new o.o.C(E).p()",
    "new (O.C)(E).n",
    "(new o.C).p()",
    "delete O.gone",
    "delete (O.list[1])",
    "delete O?.o.gone",
    "`a${E}b${~E~}`",
    "O.tag`a${E}`",
    "[E,~...O.list].length",
    "({ 1: E, [E]: 2 })[1]",
    "(v =>~E)(E)",
    "(v => ({ v }))(E).v",
    "(function () { return(E) })()",
    "((v = E) => v)()",
    "[...(function* () { x += yield E })()][0]",
    "'n' in O",
    "O instanceof Object",
    "'a.b'.length",
    "/a.b/.test(E)",
    "1.5.toFixed(1)",
    "this.N",
    "new (class extends o.C { p() { return super.p() + E } })().p()",
];
const STATEMENTS: &[&str] = &[
    "note(E)",
    "x = E",
    "T~-=~E",
    "O.f(E)",
    "if (E) S\nelse S",
    "for (T of [E, E]) S",
    "for (T in O.list) S",
    "for (let i = 0; i < 2; i++)~S",
    "do S\nwhile (false)",
    "{ [T, T = E, ...T] = [E]; }",
    "{ ({ a: T, b: T = E } = { a: E }) }",
    "try { S\nthrow(E) } catch (e) { note(e) }",
    "try { throw { e: E } } catch ({ e }) { note(e) } finally { S }",
    "try { throw E,~E } catch~{ S }",
    "{ a: for (const v of O.list) { for (;;) continue a } }",
    "switch (E) { case E: S\ndefault: S }",
    "{ S\nS }",
];

fn fill(template: &str, depth: u32) -> BoxedStrategy<String> {
    let from = |templates: &'static [&'static str], depth: u32| {
        select(templates).prop_flat_map(move |template| fill(template, depth)).boxed()
    };
    let inner = depth.saturating_sub(1);
    let characters: Vec<char> = template.chars().collect();
    let parts: Vec<_> = (characters.iter().enumerate())
        .map(|(at, character)| match character {
            _ if characters.get(at + 1).is_some_and(char::is_ascii_lowercase)
                && *character != '~' =>
            {
                Just(character.to_string()).boxed()
            }
            'E' if depth == 0 => from(&["1", "x", "y", "'s'", "o.n", "0.5", "true", "null"], 0),
            'E' => prop_oneof![1 => fill("E", 0), 3 => from(EXPRESSIONS, inner)].boxed(),
            'T' => from(&["x", "y", "o.n", "O~.n", "O.list[note(0)]", "this.N"], inner),
            'O' if depth == 0 => from(&["o"], 0),
            'O' => from(&["o", "O~.o", "O.me()", "note(O)"], inner),
            'S' if depth == 0 => from(&["note(x)", "y++"], 0),
            'S' => from(STATEMENTS, inner),
            '~' => from(&["", "", " ", "\n", " /* c */ ", " // c\n"], 0),
            _ => Just(character.to_string()).boxed(),
        })
        .collect();
    parts.prop_map(|parts| parts.concat()).boxed()
}

#[test]
fn programs_keep_their_meaning_and_their_lines() {
    let stock = Context::full(&Runtime::new().unwrap()).unwrap();
    let (config, compared) = (seeded(400), Cell::new(0));
    proptest!(config.clone(), |(program in fill("S~\nx = E~;S", 3))| {
        let body = format!("{START}\n{program};");
        let source = format!("(function () {{ {body} return {END} }}).call({{ N: 7 }})");
        if let Some(expected) = stock.with(|ctx| ctx.eval::<String, _>(source).map_err(|_| ctx.catch()).ok()) {
            compared.set(compared.get() + 1);
            let mut engine = engine(&format!("{body}\nloadToT({{ V: {END} }}); if (this.Fail) typo"));
            // A long number in the document takes the operators down their other path.
            for document in [r#"{"N": 7}"#, r#"{"N": 7, "Long": 9007199254740993}"#] {
                prop_assert_eq!(first_text(&mut engine, document), Ok(expected.clone()));
            }
            let fault = first_text(&mut engine, r#"{"N": 7, "Fail": true}"#).unwrap_err();
            prop_assert_eq!(fault.line, Some(body.lines().count() as u32 + 1));
        }
    });
    assert!(compared.get() > config.cases * 3 / 4, "only {} programs ran", compared.get());
}
