use proptest::prelude::*;

use crate::support::{check, engine, first_text, seeded};

const DOCUMENT: &str = r#"{"N": null, "E": [], "O": {}}"#;

/// These are the answers of a RavenDB 7.2 server.
#[test]
fn null_and_undefined_propagate_as_in_ravendb() {
    check(
        DOCUMENT,
        r#"
        [this.X.y, this.N.y, this.X.length, this.N.length, this.X.y.length, this.X[0], this.N[0].a].map(String) -> ["null","null","0","null","null","null","null"]
        [this.X?.length, (this.X?.a).b, this.X?.a.b, this.X.foo?.()].map(String) -> ["undefined","null","undefined","undefined"]
        [this.X.map(x => x), this.X.slice(1)] -> [[],[]]
        [this.N.map(x => x), this.X.y.map(x => x), this.N.includes(1), this.N.toString(), this.X.toUpperCase()].map(String) -> ["undefined","undefined","undefined","undefined","undefined"]
        this.X.trim().length -> undefined
        this.X.trim().split(',').map(x => x) -> undefined
        [this.E.reduce((a, b) => a + b), this.E.reduce((a, b) => a + b, 7)] -> [null,7]
        this.O.nope() -> throws not a function
        delete this.X.a -> throws TypeError
        [...this.X] -> throws TypeError
        (({ a }) => a)(this.X) -> throws TypeError
        typeof undeclared -> "undefined"
    "#,
    );
}

#[test]
fn undefined_acts_as_an_empty_array_and_is_never_written_to() {
    check(
        DOCUMENT,
        r#"
        [this.X.reduce((a, b) => a + b, 5), this.X.concat([1]), this.X.some(x => x), this.X.every(x => x), this.X.indexOf(1)] -> [5,[1],false,true,-1]
        this.X.filter(x => x).map(x => x).length -> 0
        (function () { return this.a })() -> null
        this.O?.X.y[0].z() -> undefined
        `${this.X.y}` -> "null"
        this.X.a++ -> throws TypeError
        this.X.a.b += 1 -> throws TypeError
        [this.X.a] = [1] -> throws TypeError
        new this.X.Y() -> throws TypeError
    "#,
    );
}

#[derive(Clone, Copy, Debug)]
enum Model {
    Undefined,
    Null,
    Zero,
    Skipped,
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn any_chain_on_a_missing_value_follows_the_rules(
        from_null: bool,
        links in prop::collection::vec(prop::sample::select(&[".a", "[0]", ".length", "['length']", ".f(1)"][..]), 1..6),
    ) {
        let (mut chain, mut model) = if from_null { ("this.N".to_owned(), Model::Null) } else { ("this.X".to_owned(), Model::Undefined) };
        let mut is_skipped = false;
        for link in links {
            model = match (model, link.contains("length"), link.ends_with(')')) {
                (Model::Zero, _, true) => break,
                (_, _, true) => Model::Skipped,
                (Model::Zero | Model::Skipped, ..) => Model::Undefined,
                (Model::Undefined, true, _) if !is_skipped => Model::Zero,
                (Model::Undefined, ..) if is_skipped => Model::Undefined,
                _ => Model::Null,
            };
            is_skipped |= matches!(model, Model::Skipped);
            chain += &format!("\n{link}");
        }
        let expected = match model {
            Model::Undefined | Model::Skipped => "undefined",
            Model::Null => "null",
            Model::Zero => "0",
        };
        let got = first_text(&mut engine(&format!("loadToT({{ V: String({chain}) }})")), DOCUMENT);
        prop_assert_eq!(got.as_deref(), Ok(expected), "{}", chain);
    }
}
