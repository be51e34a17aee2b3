use proptest::prelude::*;
use scripts::{FaultKind, Script};

use crate::support::{engine, fault, rows, seeded};

#[test]
fn tables_come_from_calls_and_not_from_comments_or_own_functions() {
    let script = Script::compile(
        "// loadToOld({})
         function loadToAll(row) { loadToOrders(row); loadTo(/* c */ \"dbo.Order-Lines\", row) }
         loadToAll({ a: 'loadToText({})' }); loadToORDERS({}); [].forEach(loadToRest); loadTo(`Last`, this.loadToNo)",
    )
    .unwrap();
    assert_eq!(script.tables(), ["Orders", "dbo.Order-Lines", "Rest", "Last"]);
    assert!(!script.loads_documents() && !script.loads_attachments());
    let script = Script::compile("loadToT({ a: load('a'), b: loadAttachment('b') })").unwrap();
    assert!(script.loads_documents() && script.loads_attachments());
}

#[test]
fn a_computed_table_must_be_one_that_the_script_names() {
    let mut engine = engine("loadToA({}); loadToB({});\nloadTo(this.Table, {})");
    assert_eq!(rows(&mut engine, r#"{"Table": "b"}"#).unwrap(), ["0:", "1:", "1:"]);
    let fault = rows(&mut engine, r#"{"Table": "C"}"#).unwrap_err();
    assert!(fault.line == Some(2) && fault.message.ends_with("names only A, B"), "{fault}");
}

#[test]
fn bad_scripts_are_refused_with_their_line() {
    let deep = format!("loadToT({}1{})", "[".repeat(100_000), "]".repeat(100_000));
    let long = format!("loadToT(a{})", ".b".repeat(2000));
    for (script, line, part) in [
        (" \n", None, "empty"),
        ("var a = 1; // loadToT({})", None, "names no table"),
        ("loadToT({});\r\nvar = 1;\r\n", Some(2), "SyntaxError"),
        ("\nif (a) { loadToT({})\n", Some(2), "SyntaxError"),
        ("loadToT({});\nwith (this) {}", Some(2), "SyntaxError"),
        ("let a;\nlet a;\nloadToT({})", Some(2), "SyntaxError"),
        ("}); while (true); (function () { loadToT({})", Some(1), "SyntaxError"),
        ("loadToT({});\nimport('os')", Some(2), "modules"),
        ("\n(async () => loadToT({}))()", Some(2), "async"),
        ("var $$$read; loadToT({})", Some(1), "reserved"),
        (&long, Some(1), "nests deeper"),
        (&" ".repeat(2 << 20), None, "longer than"),
    ] {
        let fault = Script::compile(script).unwrap_err();
        assert!(
            fault.kind == FaultKind::Invalid && fault.line == line && fault.message.contains(part),
            "{fault:?} for {part}"
        );
    }
    assert_eq!(Script::compile(&deep).unwrap_err().kind, FaultKind::Invalid);
}

#[test]
fn long_chains_of_sums_and_branches_run() {
    let branches: String =
        (0..300).map(|n| format!("if (this.N == {n}) loadToT({{ n: {n} }}); else ")).collect();
    let script = format!("{branches} loadToT({{ n: 1{} }})", " + 1".repeat(299));
    assert_eq!(rows(&mut engine(&script), "{}").unwrap(), ["0: n=Integer(300)"]);
}

#[test]
fn what_a_script_throws_comes_with_its_line() {
    for (statement, message) in [
        ("throw 'no country'", "no country"),
        ("throw null", "null"),
        ("throw { code: 7 }", r#"{"code":7}"#),
        ("throw new Error('bad')", "Error: bad"),
        ("total = 1", "ReferenceError: total is not defined"),
        ("var b = typo", "ReferenceError: typo is not defined"),
        ("this.A.b = 1", "TypeError: cannot set property 'b' of undefined"),
        ("'a'.nope()", "TypeError: not a function"),
        (
            "for (var x of this.A) {}",
            "TypeError: for…of cannot loop over undefined; write (list ?? []) where a list may be missing",
        ),
        ("var { a } = this.A", "TypeError: undefined cannot be destructured"),
        ("var all = [...this.A]", "TypeError: cannot read property 'Symbol.iterator' of undefined"),
        ("if (typo) {}", "ReferenceError: typo is not defined"),
        ("return 'a' in this.A", "TypeError: invalid 'in' operand"),
        ("for (i = 0; ;) {}", "ReferenceError: i is not defined"),
    ] {
        let fault =
            fault(&format!("loadToT({{}});\n[1].forEach(() => {{\n\n{statement}\n}})"), "{}");
        assert_eq!(
            (fault.kind, fault.line, fault.message.as_str()),
            (FaultKind::Thrown, Some(4), message)
        );
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_text_is_compiled_or_refused(text in r"(loadToT|[a1é.,;:?+=(){}\[\]`$'/*\\\n\x00 ]|new |=>|catch|try|<!--){0,12}") {
        if let Err(fault) = Script::compile(&text) {
            prop_assert_eq!(fault.kind, FaultKind::Invalid);
        }
    }
}
