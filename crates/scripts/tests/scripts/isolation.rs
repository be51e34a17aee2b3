use crate::support::{check, engine, first_text};

#[test]
fn no_document_sees_what_another_left() {
    for holder in [
        "globalThis",
        "Object.prototype",
        "Array.prototype",
        "Math",
        "JSON.parse",
        "Date",
        "Number",
        "id",
        "console",
        "loadToT",
        "loadTo",
        "({}).toString",
        "Object.getPrototypeOf([].values())",
        "Object.getPrototypeOf(function* () {}).prototype",
        "Object.getPrototypeOf('a'.matchAll(/a/g))",
        "Object.getPrototypeOf([].values().map(x => x))",
        "Object.getPrototypeOf(9007199254740993)",
        "9007199254740993",
        "this.X.map(x => x)",
        "getMetadata(this)",
        "getAttachments()",
    ] {
        for change in
            ["holder.n = (holder.n || 0) + 1", "try { holder.n = (holder.n || 0) + 1 } catch {}"]
        {
            let mut engine =
                engine(&format!("var holder = {holder}; {change}; loadToT({{ V: holder.n }})"));
            for _ in 0..2 {
                assert_eq!(first_text(&mut engine, "{}").as_deref(), Ok("1"), "{holder}");
            }
        }
    }
}

#[test]
fn a_script_may_extend_built_in_objects_and_each_row_comes_once() {
    let mut engine = engine(
        "loadToT({ V: typeof ''.shout }); var count; count = (count || 0) + 1;
         String.prototype.shout = function () { return this + '!' };
         loadToT({ V: 'a'.shout() + count })",
    );
    for _ in 0..2 {
        let rows = crate::support::rows(&mut engine, "{}").unwrap();
        assert_eq!(rows, [r#"0: V=Text("undefined")"#, r#"0: V=Text("a!1")"#]);
    }
}

#[test]
fn nothing_reaches_outside() {
    check(
        "{}",
        r#"
        [typeof require, typeof std, typeof os, typeof fetch, typeof process, typeof setTimeout, typeof Promise, typeof Atomics].filter(x => x != 'undefined') -> []
        eval('1') -> throws code from text
        new Function('return 1') -> throws code from text
        (() => {}).constructor('return 1') -> throws code from text
        (() => {}) instanceof Function -> true
        loadToT = 1 -> throws read-only
        Object.freeze({ a: 1 }).a = 2 -> throws read-only
    "#,
    );
}
