//! XML scenarios.

use serde_json::Value;

use super::{assert_notes, relations, statuses};
use crate::support::{MyDb, MyServer, Outcome, Pair, Signal, json};

const EMPLOYEES: &str = include_str!("../../config/scenarios/employees.xml");
const INVALID: &str = "Transload.InvalidInput";

/// From `source` to `target`, unless `more` has other connections.
#[track_caller]
fn run(pair: &Pair, xml: impl AsRef<[u8]>, more: Value) -> Outcome {
    let token = pair.sandbox.file("scenario.xml", xml);
    let mut input =
        json!({"ScenarioFileToken": token, "Connections": {"source": "source", "DEST": "target"}});
    input.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    pair.sandbox.call("Migrate", &input)
}

fn between(source: &str, dest: &str) -> Value {
    json!({"Connections": {"source": source, "dest": dest}})
}

/// Sources by name and query.
fn scenario(sources: &[(&str, &str)], destinations: &str, more: &str) -> String {
    let source = |(name, sql): &(&str, &str)| {
        format!("<source><name>{name}</name><extract><sql>{sql}</sql></extract></source>")
    };
    let sources: String = sources.iter().map(source).collect();
    format!(
        "<scenario><sources>{sources}</sources>\n<destinations>{destinations}</destinations>\n{more}</scenario>"
    )
}

fn destination(name: &str, more: &str) -> String {
    format!("<destination><name>{name}</name>{more}</destination>")
}

fn task(attributes: &str, sql: &str) -> String {
    format!("<task {attributes}><name>step</name><sql>{sql}</sql></task>")
}

#[test]
fn three_tables_cross_engines_with_suffixed_indexes_and_run_again() {
    let mut pair = Pair::create();
    pair.sandbox.store("lite", "sqlite", &[("Config__ConnectionString", "Data Source=lite.db")]);
    let servers = [MyServer::MariaDb, MyServer::MySql].map(MyDb::create);
    for (name, db) in ["maria", "my"].iter().zip(&servers) {
        let text = db.address.connection_string();
        pair.sandbox.store(name, "mysql", &[("Config__ConnectionString", &text)]);
    }
    let hops = [("source", "my"), ("my", "maria"), ("maria", "lite"), ("lite", "target")];
    pair.source.sql(
        r#"CREATE TABLE employee (id int PRIMARY KEY, name varchar(30), hired date);
           CREATE INDEX "1st" ON employee (hired DESC, name);
           CREATE TABLE resume (employee int, format text, body text, PRIMARY KEY (employee, format));
           CREATE TABLE photo (employee int, picture bytea); CREATE INDEX whose ON photo (employee);
           INSERT INTO employee VALUES (1, 'Zoë', '2020-02-29'), (2, '', NULL), (3, 'Tést', NULL), (1000, 'x', NULL);
           INSERT INTO resume VALUES (1, 'txt', repeat(E'é\t"\\\r\n', 300000)), (2, 'txt', ''), (2, 'html', NULL);
           INSERT INTO photo VALUES (1, decode(repeat('00ff0d0a5c27', 300000), 'hex')), (2, ''), (3, NULL)"#,
    );
    let dry = json!({"DryRun": true, "Variables": {"below": 2}});
    assert!(run(&pair, EMPLOYEES, dry).output()["ddl"].to_string().contains("whose_t"));
    assert_eq!(relations(&pair.target), "NULL");

    for (from, to) in hops {
        let output = run(&pair, EMPLOYEES, between(from, to)).output();
        assert_eq!((statuses(&output), &output["rows"]), (vec!["Created"; 3], &json!(8)));
    }
    let employees = "SELECT * FROM employee WHERE id < 3 ORDER BY id";
    let resumes = "SELECT employee, format, md5(body) FROM resume ORDER BY 1, 2";
    let photos = "SELECT DISTINCT employee, md5(picture) FROM photo ORDER BY 1";
    let assert_equal = || {
        for sql in [employees, resumes, photos] {
            assert_eq!(pair.target.sql(sql), pair.source.sql(sql));
        }
        let indexes = "SELECT replace(indexdef, ' USING btree', '') FROM pg_indexes
                       WHERE schemaname = 'public' AND tablename !~ '^_' ORDER BY indexname";
        assert_eq!(
            pair.target.sql(indexes),
            "CREATE UNIQUE INDEX employee_pkey_t_t_t_t ON public.employee (id)\n\
             CREATE INDEX i1st_t_t_t_t ON public.employee (hired DESC, name)\n\
             CREATE UNIQUE INDEX resume_pkey_t_t_t_t ON public.resume (employee, format)\n\
             CREATE INDEX whose_t_t_t_t ON public.photo (employee)"
        );
    };
    assert_equal();

    pair.source.sql("UPDATE employee SET name = 'Zoé' WHERE id = 1");
    for (from, to) in hops {
        let output = run(&pair, EMPLOYEES, between(from, to)).output();
        assert_eq!(statuses(&output), ["Changed", "Changed", "Appended"]);
    }
    assert_equal();
    assert_eq!(pair.target.sql("SELECT count(*) FROM photo"), "15");
}

#[test]
fn tasks_and_actions_run_in_the_order_of_the_file() {
    let pair = Pair::create();
    pair.target.sql(
        "CREATE TABLE parent (id int PRIMARY KEY); CREATE TABLE child (id int REFERENCES parent);
         CREATE TABLE price (id int, amount int); CREATE TABLE log (n serial, what text);
         INSERT INTO parent VALUES (1), (2); INSERT INTO child VALUES (1), (2); INSERT INTO price VALUES (1, 1), (2, 2)",
    );
    let log = |attributes: &str, what: &str| {
        task(
            attributes,
            &format!("INSERT INTO log (what) SELECT '{what} ' || sum(amount) FROM price"),
        )
    };
    let tasks = [
        log(r#"scope="AFTER""#, "after"),
        log(r#"scope="pre""#, "pre"),
        log(r#"scope="before_etl""#, "etl"),
    ];
    let destinations = [
        destination("CHILD", r#"<load action="delete" key="ID"/>"#),
        destination("parent", r#"<load action="Delete" key="id"/>"#),
        r#"<destination enabled="false"><name>off</name><cursor/></destination>"#.to_owned(),
        destination(
            "x",
            &format!(
                r#"<source>New</source><objectname>public."price"</objectname><load action="update" key="id"/><tasks>{}</tasks>"#,
                tasks.concat()
            ),
        ),
    ];
    let sources = [
        ("parent", "SELECT 1 AS id"),
        ("child", "SELECT 1 AS id"),
        ("new", "SELECT * FROM (VALUES (2, 20), (3, 30)) v (id, amount)"),
        ("idle", "SELECT 1 / 0"),
    ];
    let outer = format!(
        "<aftertasks>{}</aftertasks><beforetasks>{}</beforetasks>",
        log("", "last"),
        log("", "first")
    );
    let output = run(&pair, scenario(&sources, &destinations.concat(), &outer), json!({})).output();
    assert_notes(&output, &["Line 2: this destination is disabled", "no destination takes"]);
    assert_eq!(
        pair.target
            .sql("SELECT what FROM log ORDER BY n; TABLE parent; SELECT * FROM price ORDER BY 1"),
        "first 3\netl 3\npre 3\nafter 21\nlast 21\n2\n1|1\n2|20"
    );
}

#[test]
fn extracts_precede_loads_unless_they_stream() {
    let pair = Pair::create();
    pair.source.sql("CREATE TABLE a (n bigint); CREATE TABLE b (n bigint)");
    let sources = [("a", "SELECT 1 AS n"), ("b", "SELECT count(*) AS n FROM a")];
    let with = |more: &str| {
        let destinations = destination("a", "") + &destination("b", more);
        run(&pair, scenario(&sources, &destinations, ""), between("source", "source"))
    };
    with("").output();
    with(r#"<load stream="true"/>"#).output();
    with(&format!("<tasks>{}</tasks>", task(r#"scope="pre""#, "DELETE FROM a")))
        .failure()
        .assert(INVALID, &["line 2", "stream"]);
    assert_eq!(pair.source.sql("SELECT n FROM b ORDER BY n"), "0\n2");
}

#[test]
fn two_stores_on_one_database_are_known_to_be_one() {
    let mut pair = Pair::create();
    pair.sandbox.database("twin", &pair.source);
    pair.source.sql("CREATE TABLE a (n bigint); CREATE TABLE b (n bigint)");
    let sources = [("a", "SELECT 1 AS n"), ("b", "SELECT count(*) AS n FROM a")];
    let with = |more: &str| {
        let destinations = destination("a", "") + &destination("b", more);
        run(&pair, scenario(&sources, &destinations, ""), between("source", "twin"))
    };
    with(&format!("<tasks>{}</tasks>", task(r#"scope="pre""#, "DELETE FROM a")))
        .failure()
        .assert(INVALID, &["line 2", "stream"]);
    with(r#"<load stream="true"/>"#).output();
    assert_eq!(pair.source.sql("TABLE b"), "1");
}

#[test]
fn a_mended_scenario_finishes_without_adding_rows_twice() {
    let pair = Pair::create();
    pair.target.sql("CREATE TABLE a (n int); CREATE TABLE b (n int CHECK (n > 0))");
    let attempt = |b: &str, last: &str, unfinished: Option<&str>| {
        let tasks = format!(
            "<tasks>{}</tasks><aftertasks>{}</aftertasks>",
            task("", "INSERT INTO a VALUES (0)"),
            task("", last)
        );
        let destinations = destination("a", "") + &destination("b", "");
        run(
            &pair,
            scenario(&[("a", "SELECT 1 AS n"), ("b", b)], &destinations, &tasks),
            json!({"Unfinished": unfinished}),
        )
    };
    attempt("SELECT 0 AS n", "SELECT 1", None).failure();
    attempt("SELECT 2 AS n", "SELECT 1", None).failure().assert(INVALID, &["Set Unfinished"]);
    attempt("SELECT 2 AS n", "SELECT 1 / 0", Some("Resume"))
        .failure()
        .assert("dFakto.SQL.QueryFailed", &["task step (line 3 of"]);
    attempt("SELECT 2 AS n", "INSERT INTO b VALUES (3)", Some("Resume")).output();
    assert_eq!(pair.target.sql("TABLE a UNION ALL TABLE b ORDER BY 1"), "0\n1\n2\n3");

    attempt("SELECT 0 AS n", "SELECT 1", None).failure();
    pair.target.sql("TRUNCATE a, b; INSERT INTO a VALUES (7)");
    attempt("SELECT 5 AS n", "SELECT 1", Some("Restart")).output();
    assert_eq!(pair.target.sql("TABLE a UNION ALL TABLE b ORDER BY 1"), "0\n1\n5\n7");
}

#[test]
fn values_of_the_input_stay_values() {
    let pair = Pair::create();
    let xml = r#"<scenario><variables><WHO/><DAY value="2020-01-01"/><ID value="1 + 1"/><NONE/></variables>
        <sources><source><name>t</name><extract><using>WHO</using><variables><OWN value="'own'"/></variables>
        <sql>SELECT {WHO}::text AS a, date '{DAY}' AS b, {ID} AS c, {NONE}::int AS d, {OWN} AS e, '{x}' AS f</sql>
        </extract></source></sources><destinations><destination><name>t</name><metadata/></destination></destinations></scenario>"#;
    for (variables, words) in [
        (json!({"ID": "1 OR true"}), ["line 3", "List ID in <using>"]),
        (json!({"DAY": "x' --"}), ["line 3", "a quote"]),
        (json!({"DYA": 1}), ["DYA", "WHO, DAY"]),
    ] {
        run(&pair, xml, json!({"Variables": variables})).failure().assert(INVALID, &words);
    }
    let output =
        run(&pair, xml, json!({"Variables": {"who": "O'Brien\\'; --", "Day": "2024-02-29"}}));
    assert_notes(&output.output(), &["{x} is no variable"]);
    assert_eq!(
        pair.target.sql("SELECT a, to_char(b, 'YYYY-MM-DD'), c, d, e, f FROM t"),
        "O'Brien\\'; --|2024-02-29|2|NULL|own|{x}"
    );
}

#[test]
fn files_work_as_people_save_them() {
    let pair = Pair::create();
    let text = |encoding: &str| {
        let body = scenario(&[("t", "SELECT 'é\nß' AS a")], &destination("t", "<metadata/>"), "");
        format!("<?xml version='1.0' encoding='{encoding}'?>\n{body}").replace('\n', "\r\n")
    };
    let latin = |text: String| text.chars().map(|c| c as u8).collect::<Vec<_>>();
    let marked = format!("\u{feff}{}", text("UTF-16"));
    for bytes in [
        format!("\u{feff}{}", text("UTF-8")).into_bytes(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        text("UTF-16LE").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        text("utf-16").into_bytes(),
        latin(text("ISO-8859-1")),
    ] {
        run(&pair, bytes, json!({})).output();
    }
    assert_eq!(pair.target.sql("SELECT count(*) FROM t WHERE a = E'é\\nß'"), "6");
    run(&pair, latin(text("UTF-8")), json!({})).failure().assert(INVALID, &["line 2", "not UTF-8"]);
    run(&pair, text("ISO-8859-1"), json!({})).failure().assert(INVALID, &["is in UTF-8"]);
    run(&pair, " ".repeat(5 << 20), json!({})).failure().assert("Transload.FileFailed", &["4 MiB"]);
}

#[test]
fn what_does_not_run_is_refused_by_line_before_anything_changes() {
    let pair = Pair::create();
    let first = format!("<beforetasks>{}</beforetasks>", task("", "CREATE TABLE changed ()"));
    let with = |inside: &str, more: &str| {
        scenario(&[("t", "SELECT 1 AS id")], &destination("t", inside), &format!("{first}{more}"))
    };
    let after = |inside: &str| with("", &format!("<aftertasks><task>{inside}</task></aftertasks>"));
    let second = r#"</destination><destination><name>u</name><source>t</source><load action="delete" key="id"/>"#;
    for (xml, words) in [
        (
            after("<class>org.example.Task</class>\n<cmd>ls</cmd>"),
            "line 3: the Java class org.example.Task is not run (only tasks of SQL are); line 4: <cmd>",
        ),
        (
            after("<name>a</name><sql>a</sql><connection>other</connection>"),
            "line 3: Connections must name one store for other",
        ),
        (with("", "<execute/>"), "line 3: <execute>"),
        (with("", "<tasks/>"), "line 3: <scenario> has a second <beforetasks> or <tasks>"),
        (with("<load><condition>a</condition></load>", ""), "line 2: <condition>"),
        (with("<load><variables/></load>", ""), "line 2: <variables> in <load>"),
        (with(r#"<load><onexception action="ignore"/></load>"#, ""), r#"line 2: action="ignore""#),
        (with(r#"<load action="merge"/>"#, ""), "line 2: the action merge needs a key"),
        (with("<metadata\nindex='true'/>", ""), "line 3: the attribute index"),
        (with("<metadata>true</metadata>", ""), "line 2: <metadata> takes no text"),
        (with("<source>u</source>", ""), "line 2: there is no source u"),
        (with(second, ""), "line 2: this source is read once for each"),
        (String::new(), "line 1: the file is empty"),
        (with("<load>", ""), "line 2: this is not well-formed"),
        (
            format!("\n<!DOCTYPE scenario [<!ENTITY e SYSTEM 'e.sql'>]>{}", with("&e;", "")),
            "line 2: a DTD",
        ),
    ] {
        run(&pair, xml, json!({})).failure().assert(INVALID, &["scenario.xml", words]);
    }
    run(&pair, with("", ""), json!({"IfExists": "Replace"})).failure().assert(INVALID, &["either"]);
    assert_eq!(relations(&pair.target), "NULL");
}

#[test]
fn a_task_that_empties_tables_commits_with_their_loads_or_is_refused() {
    let (mut pair, maria) = (Pair::create(), MyDb::create(MyServer::MariaDb));
    let text = maria.address.connection_string();
    pair.sandbox.store("maria", "mysql", &[("Config__ConnectionString", &text)]);
    let tables = "CREATE TABLE a (n int); CREATE TABLE b (n int CHECK (n > 0));
        INSERT INTO a VALUES (8); INSERT INTO b VALUES (9)";
    pair.target.sql(tables);
    maria.sql(tables);
    let attempt = |store: &str, sql: &str, b: &str, more: &str| {
        let tasks = format!("<tasks>{}{}</tasks>{more}", task("", sql), task("", "delete from b;"));
        let destinations = destination("a", "") + &destination("b", "");
        let xml = scenario(&[("a", "SELECT 1 AS n"), ("b", b)], &destinations, &tasks);
        run(&pair, xml, between("source", store))
    };
    let rows = "SELECT n FROM a UNION ALL SELECT n FROM b ORDER BY 1";
    let held = |store| if store == "maria" { maria.sql(rows) } else { pair.target.sql(rows) };
    for store in ["target", "maria"] {
        let empty = "/* all; */ TRUNCATE TABLE a -- of it";
        attempt(store, empty, "SELECT 0 AS n", "").failure().assert("Transload.BadData", &[]);
        assert_eq!(held(store), "8\n9");
        attempt(store, empty, "SELECT 2 AS n", "").output();
        assert_eq!(held(store), "1\n2");
    }
    let anew = r#"DROP TABLE IF EXISTS public."a"; CREATE TABLE a (n int)"#;
    attempt("target", anew, "SELECT 3 AS n", "")
        .failure()
        .assert(INVALID, &["line 3", "leave a ", "onexecute"]);
    assert_eq!(held("target"), "1\n2");
    attempt("target", anew, "SELECT 3 AS n", r#"<onexecute action="commit"/>"#).output();
    assert_eq!(held("target"), "1\n3");
}

/// Runs a task and then a load of `a` on each server that has these tables. `check` gets a function that does so.
fn with_removals(tables: &str, check: impl Fn(&MyDb, &dyn Fn(&str) -> Outcome)) {
    for server in [MyServer::MariaDb, MyServer::MySql] {
        let (mut pair, db) = (Pair::create(), MyDb::create(server));
        let text = db.address.connection_string();
        pair.sandbox.store("my", "mysql", &[("Config__ConnectionString", &text)]);
        db.sql(tables);
        check(&db, &|sql| {
            let tasks = format!("<tasks>{}</tasks>", task("", sql));
            let xml = scenario(&[("a", "SELECT 1 AS n")], &destination("a", ""), &tasks);
            run(&pair, xml, between("source", "my"))
        });
    }
}

#[test]
fn a_truncate_that_runs_as_a_delete_changes_no_other_table() {
    let tables = "CREATE TABLE a (n int PRIMARY KEY); INSERT INTO a VALUES (8);
        CREATE TABLE child (n int, FOREIGN KEY (n) REFERENCES a (n) ON DELETE CASCADE); INSERT INTO child VALUES (8);
        CREATE TABLE other (n int); INSERT INTO other VALUES (7)";
    with_removals(tables, |db, attempt| {
        let rows = "SELECT n FROM a; SELECT n FROM child; SELECT n FROM other";
        attempt("TRUNCATE TABLE a").failure().assert(INVALID, &["child", "ON DELETE"]);
        assert_eq!(db.sql(rows), "8\n8\n7");
        db.sql("CREATE TRIGGER tidy AFTER DELETE ON a FOR EACH ROW DELETE FROM other");
        let both = "TRUNCATE child; TRUNCATE TABLE `a`";
        attempt(both).failure().assert(INVALID, &["would set off", "tidy"]);
        assert_eq!(db.sql(rows), "8\n8\n7");
        db.sql("DROP TRIGGER tidy");
        attempt(both).output();
        assert_eq!(db.sql(rows), "1\n7");
    });
}

#[test]
fn no_removal_runs_before_a_table_that_cannot_roll_back_is_refused() {
    let tables = "CREATE TABLE a (n int) ENGINE=MyISAM; INSERT INTO a VALUES (8);
        CREATE TABLE m (n int) ENGINE=MyISAM; INSERT INTO m VALUES (8)";
    with_removals(tables, |db, attempt| {
        let refused = |sql: &str, words| {
            attempt(sql).failure().assert(INVALID, &[words]);
            assert_eq!(db.sql("SELECT n FROM a; SELECT n FROM m"), "8\n8", "{sql}");
        };
        refused("delete from a", "a is stored by MyISAM");
        db.sql("ALTER TABLE a ENGINE=InnoDB");
        for sql in ["delete from m", "truncate m", "delete x from a join `m` x on x.n = a.n"] {
            refused(&format!("{sql}; delete from a"), "m is stored by MyISAM");
        }
        attempt("delete from a where n in (select n from m)").output();
        assert_eq!(db.sql("SELECT n FROM a; SELECT n FROM m"), "1\n8");
    });
}

#[test]
fn a_retry_repeats_no_task_that_has_committed_or_may_have() {
    let pair = Pair::create();
    pair.target.sql("CREATE TABLE log (n int); CREATE SEQUENCE tries");
    let second = "SELECT 1 / (nextval('tries') - 1); CREATE TABLE a (n int)";
    let tasks =
        format!("<tasks>{}{}</tasks>", task("", "INSERT INTO log VALUES (1)"), task("", second));
    let xml = scenario(&[("a", "SELECT 1 AS n")], &destination("a", ""), &tasks);
    let mut input = between("source", "target");
    input["ScenarioFileToken"] = pair.sandbox.file("scenario.xml", xml).into();
    let machine = json!({"StartAt": "Go", "States": {"Go": {
        "Type": "Task", "Resource": "Production-Migrate", "End": true, "Retry": [{"ErrorEquals": ["States.ALL"], "MaxAttempts": 1}],
    }}});
    pair.sandbox.run(&machine, &input).output();
    assert_eq!(pair.target.sql("TABLE log; TABLE a; SELECT last_value FROM tries"), "1\n1\n2");

    let partial = task("", "INSERT INTO log VALUES (2); COMMIT; SELECT 1 / 0");
    let xml = scenario(
        &[("a", "SELECT 1 AS n")],
        &destination("a", ""),
        &format!("<tasks>{partial}</tasks>"),
    );
    pair.sandbox.file("scenario.xml", xml);
    pair.sandbox.run(&machine, &input).failure().assert(INVALID, &["may have taken effect"]);
    assert_eq!(pair.target.sql("TABLE log"), "1\n2");
}

#[test]
fn a_task_that_may_have_committed_is_not_repeated_unasked() {
    let pair = Pair::create();
    pair.target.sql("CREATE TABLE a (n int); CREATE TABLE log (n int)");
    let sql = "INSERT INTO log VALUES (1); COMMIT; SELECT pg_advisory_xact_lock(1)";
    let tasks = format!("<aftertasks>{}</aftertasks>", task("", sql));
    let xml = scenario(&[("a", "SELECT 1 AS n")], &destination("a", ""), &tasks);
    let mut input = between("source", "target");
    input["ScenarioFileToken"] = pair.sandbox.file("scenario.xml", &xml).into();
    for (choice, counts) in [("SkipTask", "1\n1"), ("RepeatTask", "2\n3")] {
        let mut holder = pair.target.session();
        holder.sql("SELECT pg_advisory_lock(1)");
        let mut process = pair.sandbox.start_call("Migrate", &input);
        pair.target.wait_for_backend("wait_event = 'advisory'");
        process.signal(Signal::SIGKILL);
        process.wait();
        drop(holder);
        let resumed = run(&pair, &xml, json!({"Unfinished": "Resume"}));
        resumed.failure().assert(INVALID, &["task step", "may have taken effect", choice]);
        run(&pair, &xml, json!({"Unfinished": choice})).output();
        assert_eq!(pair.target.sql("SELECT count(*) FROM a; SELECT count(*) FROM log"), counts);
    }
}
