//! Stated limits from both sides, and inputs that ask for far more than they hold.
//!
//! The binary runs under a cap, so that one which balloons or spins ends by a signal.

use std::fs;
use std::process::Command;

use crate::support::{Outcome, Process, Sandbox, Value, json};

fn capped(sandbox: &Sandbox, arguments: &[&str], input: &Value) -> Outcome {
    let plain = sandbox.command(arguments);
    let mut command = Command::new("prlimit");
    command.args(["--data=2000000000", "--cpu=60", "--core=0"]);
    command.arg(plain.get_program()).args(arguments).current_dir(sandbox.path("")).env_clear();
    command.envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
    // Each thread's stack counts as data.
    command.env("TOKIO_WORKER_THREADS", "2");
    Process::start(&mut command, &input.to_string()).wait()
}

#[track_caller]
fn assert_refused(outcome: &Outcome, words: &str) {
    let end = &outcome.stderr
        [outcome.stderr.ceil_char_boundary(outcome.stderr.len().saturating_sub(500))..];
    assert!(matches!(outcome.status, Some(1 | 2)), "ended with {:?}: {end}", outcome.status);
    assert!(end.contains(words), "expected {words:?}: {end}");
}

/// The limit itself works, and one more is refused.
#[track_caller]
fn assert_limit(limit: usize, words: &str, attempt: impl Fn(usize) -> Outcome) {
    attempt(limit).output();
    assert_refused(&attempt(limit + 1), words);
}

fn run(mut state: Value, input: &Value) -> Outcome {
    (state["Type"], state["End"]) = ("Pass".into(), true.into());
    let machine = json!({"StartAt": "A", "States": {"A": state}});
    capped(&Sandbox::create(), &["run", "-", "--input", &input.to_string()], &machine)
}

fn path(text: String) -> Outcome {
    run(json!({"Parameters": {"it.$": text}}), &json!({"a": [{"a": 1}]}))
}

fn jsonata(source: &str) -> Outcome {
    run(json!({"QueryLanguage": "JSONata", "Output": format!("{{% {source} %}}")}), &json!({}))
}

fn nested(open: &str, core: &str, close: &str, depth: usize) -> String {
    [open.repeat(depth), core.to_owned(), close.repeat(depth)].concat()
}

fn with_database() -> Sandbox {
    let mut sandbox = Sandbox::create();
    let string = "Data Source=a.db;Mode=ReadWriteCreate".to_owned();
    sandbox.store_with_config("db", "sqlite", &[("ConnectionString", string)]);
    sandbox
}

/// Reads a file as a load would.
fn read(name: &str, content: impl AsRef<[u8]>) -> Outcome {
    let sandbox = Sandbox::create();
    let source = json!({"FileToken": sandbox.file(name, content), "Headers": true});
    let input = json!({"Source": source, "Destination": {"FileToken": "file://files/out.csv"}});
    capped(&sandbox, &["call", "SQLExport", "-"], &input)
}

#[test]
fn expressions_nest_no_deeper_than_stated() {
    assert_limit(100, "100 parts", |parts| path(format!("${}", "[*]".repeat(parts))));
    assert_limit(10, "10 deep", |depth| path(nested("States.Array(", "1", ")", depth)));
    for (open, close) in [("(", ")"), ("!", ""), ("@.a[?(", ")]")] {
        let filter = |depth| path(format!("$.a[?({})]", nested(open, "@.a", close, depth)));
        filter(30).output();
        assert_refused(&filter(50_000), "32 deep");
    }
    assert_limit(65_536, "65536 bytes", |bytes| jsonata(&format!("1{}", " ".repeat(bytes - 3))));
    assert_refused(&jsonata(&nested("(", "1", ")", 30_000)), "nesting depth");
}

#[test]
fn a_template_cannot_copy_its_input_without_end() {
    let input = json!({"text": "x".repeat(100_000)});
    let copies = |count| Value::from_iter((0..count).map(|key| (format!("k{key}.$"), "$.text")));
    assert!(run(json!({"Parameters": copies(50)}), &input).output()["k49"] == input["text"]);
    for field in ["Parameters", "Assign"] {
        assert_refused(&run(json!({field: copies(30_000)}), &input), "States.DataLimitExceeded");
    }
}

#[test]
fn an_object_that_doubles_is_stopped_before_it_is_searched() {
    let doubled = |times| {
        let grow = "function($inner, $_) { {'a': $inner, 'b': $inner} }";
        jsonata(&format!("($all := $reduce([1..{times}], {grow}, 1); $count($all.**))"))
    };
    assert_eq!(doubled(3).output(), 15);
    assert_refused(&doubled(60), "Output failed");
}

#[test]
fn patterns_end_in_deep_folders() {
    let sandbox = Sandbox::create();
    let list = |path: &str| {
        let input = json!({"FileToken": format!("file://files/{path}")});
        capped(&sandbox, &["call", "FileList", "-"], &input)
    };
    sandbox.file(&format!("{}x", "a/".repeat(20)), "");
    assert_eq!(list(&format!("{}x", "**/".repeat(20))).output()["count"], 1);
    assert_limit(4096, "4096 bytes", |bytes| {
        list(&format!("{}{}", "./".repeat(2000), "*".repeat(bytes - 4013)))
    });
    assert_limit(64, "64 levels", |depth| {
        fs::create_dir_all(sandbox.path("files").join("a/".repeat(depth))).unwrap();
        list("**")
    });
}

#[test]
fn a_row_of_a_file_is_bounded() {
    assert_limit(16_384, "16384 fields", |fields| {
        let names = Vec::from_iter((0..fields).map(|number| format!("c{number}")));
        read("wide.csv", format!("{0}\n{0}\n", names.join(",")))
    });
    assert_refused(&read("long.csv", format!("a,b\n1,\"{}", "x".repeat(65 << 20))), "64 MiB");
    assert_limit(1000, "1000 levels", |depth| {
        read("deep.jsonl", format!("{{\"a\":1}}\n{}\n", nested("{\"a\":", "1", "}", depth)))
    });
}

#[test]
fn a_query_file_is_bounded() {
    let sandbox = with_database();
    assert_limit(16 << 20, "16 MiB", |bytes| {
        let token = sandbox.file("a.sql", format!("SELECT 1 --{}", "x".repeat(bytes - 11)));
        let input = json!({"ConnectionName": "db", "QueryFileToken": token});
        capped(&sandbox, &["call", "SQLQuery", "-"], &input)
    });
}

#[test]
fn a_workbook_cannot_repeat_a_long_string_without_end() {
    const WRITE: &str = r#"
import zipfile
kinds = 'http://schemas.openxmlformats.org/officeDocument/2006/relationships'
link = lambda kind, to: f'<Relationships><Relationship Id="r" Type="{kinds}/{kind}" Target="{to}"/></Relationships>'
with zipfile.ZipFile('a.xlsx', 'w') as file:
    file.writestr('_rels/.rels', link('officeDocument', 'xl/workbook.xml'))
    file.writestr('xl/_rels/workbook.xml.rels', link('worksheet', 'worksheets/sheet1.xml'))
    file.writestr('xl/workbook.xml', f'<workbook xmlns:r="{kinds}"><sheets><sheet name="S" r:id="r"/></sheets></workbook>')
    file.writestr('xl/sharedStrings.xml', '<sst><si><t>' + 'x' * 1_000_000 + '</t></si></sst>')
    cells = '<c t="s"><v>0</v></c>' * 10_000
    file.writestr('xl/worksheets/sheet1.xml', f'<worksheet><sheetData><row>{cells}</row></sheetData></worksheet>')
"#;
    let sandbox = Sandbox::create();
    let written = Process::start(&mut sandbox.python(&["-c", WRITE]), "").wait();
    assert_eq!(written.status, Some(0), "{}", written.stderr);
    let workbook = fs::read(sandbox.path("a.xlsx")).unwrap();
    assert_refused(&read("a.xlsx", workbook), "row 1 has more than 64 MiB");
}

#[test]
fn a_scenario_costs_no_more_than_its_size() {
    let sandbox = with_database();
    let plan = |attributes: &str, content: &str, sql: &str| {
        let task = format!("<task><name>t</name><sql>SELECT '{sql}'</sql></task>");
        let xml = format!(
            "<scenario{attributes}><name>a</name>{content}<beforetasks>{task}</beforetasks></scenario>"
        );
        let input = json!({
            "ScenarioFileToken": sandbox.file("a.xml", xml), "Connections": {"dest": "db"},
        });
        capped(&sandbox, &["call", "Migrate", "-"], &input)
    };
    let many = |count, one: fn(usize) -> String| String::from_iter((0..count).map(one));
    let namespaces = many(60_000, |number| format!(" xmlns:n{number}='u'"));
    assert_refused(&plan(&namespaces, &"<a xmlns:b='c'/>".repeat(99_000), ""), "2000 namespaces");
    let variables = format!("<variables>{}</variables>", many(50_000, |at| format!("<A{at}/>")));
    let unknown = many(50_000, |number| format!("{{B{number}}}"));
    assert_refused(&plan("", &variables, &format!("{unknown}{{a9}}")), "{a9} is declared as A9");
}
