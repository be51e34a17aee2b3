use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use scripts::{Engine, FaultKind, Host, HostFailed, Limits, Loaded, NoHost, Script};

use crate::support::{engine_with, rows};

const SMALL: Limits = Limits {
    time: Duration::from_secs(60),
    memory_bytes: 16 << 20,
    rows: 1000,
    row_bytes: 1 << 20,
};

/// The statement is stopped, whatever the script catches, and the engine goes on with the next document.
fn assert_stopped(limits: Limits, statement: &str, part: &str) {
    for statement in [statement.to_owned(), format!("try {{ {statement} }} catch (e) {{}}")] {
        let mut engine = engine_with(
            &format!("loadToT({{}});\nif (this.Bad) {{ {statement} }}"),
            limits,
            NoHost,
        );
        let fault = rows(&mut engine, r#"{"Bad": true}"#).expect_err(&statement);
        assert!(
            fault.kind == FaultKind::Limit && fault.message.contains(part),
            "{statement}: {fault:?}"
        );
        assert_eq!(fault.line, Some(2), "{statement}");
        // A busy machine may pass a short time limit even here.
        let next = (0..20).find_map(|_| rows(&mut engine, "{}").ok());
        assert_eq!(next.unwrap(), ["0:"]);
    }
}

#[test]
fn endless_work_is_stopped() {
    for statement in [
        "while (true);",
        "for (;;) try { for (;;); } catch (e) {} finally { continue }",
        "/(a+)+$/.test('a'.repeat(64) + 'b')",
        "var text = 'a'.repeat(4e6); do text.toUpperCase(); while (true)",
        "var text = 'a'.repeat(4e6); new Array(1e5).fill().forEach(() => text.toUpperCase())",
        "var f = n => n && f(n - 1) + f(n - 1); f(99)",
        "Array.prototype.indexOf.call({ length: 2 ** 53 }, 1)",
        "var a = []; for (var i = 0; i < 64; i++) a = [a, a]; a.flat(Infinity)",
        "var a = []; for (var i = 0; i < 64; i++) a = [a, a]; String(a)",
        "loadToT({ get V() { while (true); } })",
    ] {
        assert_stopped(
            Limits { time: Duration::from_millis(30), ..Limits::default() },
            statement,
            "more than 0.03 s",
        );
    }
}

#[test]
fn a_built_in_call_that_could_not_be_stopped_is_refused() {
    for call in [
        "join('')",
        "reverse()",
        "sort()",
        "concat([])",
        "slice()",
        "unshift(1)",
        "copyWithin(0, 1)",
        "fill(0)",
    ] {
        assert_stopped(SMALL, &format!("new Array(2 ** 32 - 2).{call}"), "array is longer");
    }
    assert_stopped(SMALL, "'a'.repeat(4e6).indexOf('a'.repeat(2e6) + 'b')", "could take too long");
    assert_stopped(SMALL, r"'\u0301\u0316'.repeat(1e6).normalize()", "accents");
}

#[test]
fn runaway_allocation_is_stopped() {
    for statement in [
        "var all = []; while (true) all.push('x'.repeat(1e5))",
        "var all = []; while (true) all.push(1, 2, 3, 4, 5, 6, 7, 8)",
        "var list; while (true) list = { list }",
        "var map = new Map(); while (true) map.set({ map }, [])",
        "var text = 'x'; while (true) text += text",
        "'x'.repeat(2 ** 29)",
        "var a = []; for (var i = 0; i < 64; i++) a = ['x'.repeat(999), a, a]; JSON.stringify(a)",
    ] {
        assert_stopped(SMALL, statement, "16 MiB of memory");
    }
}

#[test]
fn endless_recursion_is_stopped() {
    for statement in [
        "(function f() { f() })()",
        "(function f() { [1].map(f) })()",
        "'' + { toString() { return '' + this } }",
        "var a = []; for (var i = 0; i < 5e4; i++) a = [a]; loadToT({ a })",
        "JSON.parse('['.repeat(1e6))",
    ] {
        assert_stopped(SMALL, statement, "nest too deeply");
    }
    let script = "var depth = n => n && 1 + depth(n - 1); loadToT({ V: depth(500) })";
    assert_eq!(rows(&mut engine_with(script, SMALL, NoHost), "{}").unwrap(), ["0: V=Integer(500)"]);
}

#[test]
fn rows_are_limited_in_number_size_and_names() {
    assert_stopped(SMALL, "while (true) loadToT({})", "more than 1000 rows");
    assert_stopped(
        SMALL,
        "var V = 'x'.repeat(1e5); while (true) loadToT({ V })",
        "more than 1 MiB",
    );
    assert_stopped(
        Limits::default(),
        "for (var i = 0; ; i++) loadToT({ ['c' + i]: 1 })",
        "65536 columns",
    );
}

#[test]
fn cycles_of_earlier_documents_do_not_count() {
    let script = "var a = { text: 'x'.repeat(6e6) }; a.a = a; loadToT({})";
    let mut engine = engine_with(script, SMALL, NoHost);
    for _ in 0..20 {
        rows(&mut engine, "{}").unwrap();
    }
}

struct Cancelling(Arc<AtomicBool>);

impl Host for Cancelling {
    fn load(&mut self, ids: &[String]) -> Result<Vec<Option<Loaded>>, HostFailed> {
        self.0.store(true, Ordering::Relaxed);
        NoHost.load(ids)
    }

    fn attachment(&mut self, id: &str, name: &str) -> Result<Option<Bytes>, HostFailed> {
        NoHost.attachment(id, name)
    }
}

#[test]
fn the_cancel_flag_ends_this_run_and_later_ones() {
    let scripts = ["load('a'); while (true); loadToT({})", "loadToT({})"]
        .map(|text| Script::compile(text).unwrap());
    let cancel = Arc::new(AtomicBool::new(false));
    let mut engine =
        Engine::new(&scripts, SMALL, Arc::clone(&cancel), Box::new(Cancelling(cancel))).unwrap();
    assert_eq!(engine.run(1, "a", b"{}").unwrap().iter().len(), 1);
    for script in [0, 1] {
        assert_eq!(engine.run(script, "a", b"{}").unwrap_err().kind, FaultKind::Cancelled);
    }
}
