//! Seeded random values of every type, on both routes, into the same type and into text and back.

use proptest::strategy::{Strategy, ValueTree};
use proptest::string::string_regex;
use proptest::test_runner::TestRunner;

use super::*;

const ROWS: usize = 60;

const DECLARATIONS: &str = r#"CREATE EXTENSION citext; CREATE EXTENSION hstore;
    CREATE TYPE mood AS ENUM ('ok', 'NULL', 'a "b"', ''); CREATE DOMAIN price AS numeric(7,2);
    CREATE TYPE span AS RANGE (subtype = timestamptz); CREATE TYPE item AS (m mood, p price, at timestamptz, s text)"#;

/// Patterns that others name in capitals between angle brackets. Each may name those below it.
const PARTS: &[(&str, &str)] = &[
    ("<INSTANT>", "(<STAMP>[+-](0[0-9]|1[0-4]):[0-5]0( BC)?)"),
    ("<STAMP>", "(<DAY> <TIME>)"),
    ("<DAY>", "(([0-3][0-9]{2}[1-9]|19[0-9]{2}|20[0-3][0-9])-(0[1-9]|1[0-2])-([01][1-9]|2[0-8]))"),
    ("<TIME>", r"(([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](\.[0-9]{1,6})?)"),
    ("<TEXT>", r#"(NULL|[^\x00]{0,12}|[ \t\n\r\\N"',{}().é]{0,8})"#),
    ("<POINT>", r"(\(<FLOAT>,<FLOAT>\))"),
    ("<FLOAT>", r"(-?[0-9]{1,9}\.[0-9]{1,12}(e-?[0-9]{1,2})?)"),
    ("<JSON>", r#"(null|-?[1-9][0-9]{0,30}\.[0-9]0|\{ "[a-cé]": \[true, "[a-z😀]{0,3}\\n"\] \})"#),
    ("<BYTE>", "[0-9a-f]{2}"),
    ("<ID>", "[1-9][0-9]{0,8}"),
];

/// Types that the Arrow path writes in binary, with the patterns of their values.
const DECODED: &[(&str, &str)] = &[
    ("bool", "t|f"),
    ("int2", "-32768|32767|-?[0-9]{1,4}"),
    ("int4", "-2147483648|2147483647|-?[0-9]{1,9}"),
    ("int8", "-9223372036854775808|9223372036854775807|-?[0-9]{1,18}"),
    ("oid", "4294967295|<ID>"),
    ("float4", r"NaN|-?Infinity|-0|1e-45|-?[0-9]{1,9}(\.[0-9]{1,5})?(e-?[12]?[0-9])?"),
    ("float8", "NaN|-?Infinity|-0|<FLOAT>|[1-9]e-?[12]?[0-9]{1,2}"),
    ("numeric", r"NaN|-?Infinity|-?[0-9]{1,50}(\.[0-9]{1,50})?"),
    ("numeric(38,9)", r"NaN|-?[0-9]{1,20}(0{9})?\.0{0,8}[0-9]{0,9}"),
    ("numeric(38,38)", r"-?0\.0{0,30}[0-9]{1,38}"),
    ("numeric(60,5)", r"NaN|-?[0-9]{1,54}\.[0-9]{0,9}"),
    ("numeric(5,-3)", "-?[0-9]{1,7}"),
    ("numeric(2,5)", r"0\.000[0-9]{2}"),
    ("price", r"-?[0-9]{1,5}\.[0-9]{2}"),
    ("money", r"-92233720368547758\.08|-?[0-9]{1,16}\.[0-9]{2}"),
    ("text", "<TEXT>"),
    ("varchar(12)", "<TEXT>"),
    ("char(12)", "<TEXT>"),
    ("bytea", r"\\x(<BYTE>){0,20}"),
    ("date", "-?infinity|<DAY>( BC)?|[1-4][0-9]{0,2}<DAY>"),
    ("time", "24:00|<TIME>"),
    ("time(2)", "<TIME>"),
    ("timestamp", "-?infinity|<STAMP>( BC)?|(28|[1-9])<STAMP>"),
    ("timestamptz", "-?infinity|<INSTANT>|29427[0-6]-06-01 <TIME>"),
    ("timestamptz(3)", "<INSTANT>"),
    ("uuid", "(<BYTE>){16}"),
    ("json", "<JSON>"),
    ("jsonb", "<JSON>"),
    ("mood", r#"ok|NULL|a "b"|"#),
    ("citext", "<TEXT>"),
];

/// The other types that the shortcut passes in binary.
const PORTABLE: &[(&str, &str)] = &[
    ("name", "<TEXT>"),
    ("\"char\"", r"[ -~]?|\\[23][0-7]{2}"),
    ("timetz", "<TIME>[+-]0[0-9]:[0-5]0"),
    ("bit(11)", "[01]{11}"),
    ("varbit", "[01]{0,40}"),
    ("inet", r"10\.[0-9]\.0\.[1-9](/[12][0-9])?|(<BYTE>:){7}1(/64)?"),
    ("cidr", r"10\.[0-9]\.0\.0/(16|32)|<BYTE>::/32"),
    ("macaddr", "(<BYTE>){6}"),
    ("macaddr8", "(<BYTE>){8}"),
    ("tsvector", "([a-zé]{1,5}(:[1-9][AB]?)? ){0,4}"),
    ("point", "<POINT>"),
    ("lseg", "<POINT>,<POINT>"),
    ("box", "<POINT>,<POINT>"),
    ("path", r"\[<POINT>,<POINT>\]|\(<POINT>,<POINT>\)"),
    ("polygon", r"\(<POINT>,<POINT>,<POINT>\)"),
    ("line", r"\{<ID>,<FLOAT>,<FLOAT>\}"),
    ("circle", "<POINT>,<ID>"),
    ("int4range", r"empty|[\[(](-<ID>)?,(<ID>)?[\])]"),
    ("int8range", r"empty|[\[(](-<ID>00)?,(<ID>00)?[\])]"),
    ("numrange", r"empty|[\[(](-<ID>\.50)?,(<ID>|Infinity)?[\])]"),
    ("daterange", r"empty|[\[(](<DAY>)?,(infinity)?[\])]"),
    ("tsrange", r"empty|[\[(](<STAMP>)?,(infinity)?[\])]"),
    ("tstzrange", r"empty|[\[(](-infinity)?,(<INSTANT>)?[\])]"),
    ("int4multirange", r"\{(\[-<ID>,0\),\[1,<ID>\])?\}"),
    ("int8multirange", r"\{(\[-<ID>,0\),\[1,<ID>\])?\}"),
    ("nummultirange", r"\{(\[-<ID>\.50,0\),\[1,\))?\}"),
    ("datemultirange", r"\{(\[<DAY>,\))?\}"),
    ("tsmultirange", r"\{(\[<STAMP>,\))?\}"),
    ("tstzmultirange", r"\{(\[<INSTANT>,\))?\}"),
];

/// Types that pass as text.
const PRINTED: &[(&str, &str)] = &[
    ("interval", "(-?[0-9]{1,8} mons )?(-?<ID> days )?[+-][0-9]{0,6}<TIME>"),
    ("interval day to minute", "-?<ID> days [+-]<TIME>"),
    ("xml", r#"(<\?xml version="1\.0"\?>)?<a b="[a-z]">[a-zé\\ \n]{0,6}</a>|[a-z ]{0,5}"#),
    ("tsquery", "!?[a-z]{1,4}(:\\*)?( (&|\\||<->) [a-z]{1,4}){0,3}"),
    ("jsonpath", r"(strict )?\$\.[a-z]{1,4}(\[[0-9]\])?"),
    ("refcursor", "<TEXT>"),
    ("pg_lsn", "<BYTE>/(<BYTE>){4}"),
    ("tid", r"\(<ID>,[0-9]{1,4}\)"),
    ("xid", "<ID>"),
    ("xid8", "<ID><ID>"),
    ("cid", "<ID>"),
    ("int2vector", "[0-9]( [0-9]{1,4}){0,3}"),
    ("oidvector", "<ID>( <ID>){0,3}"),
    ("txid_snapshot", "1[0-9]:3[0-9]:(2[0-9])?"),
    ("pg_snapshot", "1[0-9]:3[0-9]:(2[0-9])?"),
    ("aclitem", "=r?w?/pg_monitor"),
    ("regclass", "pg_class|typed"),
    ("regtype", "int4|mood|item"),
    ("regproc", "now|pi"),
    ("regprocedure", r"abs\((int4|int8)\)"),
    ("regoper", r"\|\|?/"),
    ("regoperator", r"[+*]\(int4,int4\)"),
    ("regnamespace", "public|pg_catalog"),
    ("regrole", "pg_monitor|pg_read_all_stats"),
    ("regcollation", "\"(C|POSIX)\""),
    ("regconfig", "english|simple"),
    ("regdictionary", "english_stem|simple"),
    ("hstore", r#"("[a-zé ,]{1,4}"=>(NULL|"[a-z{]{0,3}(\\")?"),){0,3}"#),
    ("span", r"empty|\[<INSTANT>,\)"),
    ("span_multirange", r"\{(\[<INSTANT>,\))?\}"),
    ("item", r#"\((ok|NULL|""|),([0-9]\.5)?,(<INSTANT>)?,("[a-z ,(]{0,4}("")?(\\\\)?")?\)"#),
];

/// Types of the planner and of indexes, which no statement can store.
const WITHOUT_INPUT: &str = "{pg_node_tree,pg_ndistinct,pg_dependencies,pg_mcv_list,gtsvector,ghstore,\
    pg_brin_bloom_summary,pg_brin_minmax_multi_summary}";

/// A column's type, and the SQL of its value in each row.
type Column = (String, Vec<String>);

fn scalars(types: &[(&str, &str)]) -> Vec<Column> {
    let mut runner = TestRunner::deterministic();
    let column = |(name, pattern): &(&str, &str)| {
        let expand =
            |pattern: String, (part, meaning): &(&str, &str)| pattern.replace(part, meaning);
        let texts = string_regex(&PARTS.iter().fold((*pattern).to_owned(), expand)).unwrap();
        let texts = proptest::option::weighted(0.9, texts);
        let value = |_| match texts.new_tree(&mut runner).unwrap().current() {
            Some(text) => format!("'{}'::{name}", text.replace('\'', "''")),
            None => format!("NULL::{name}"),
        };
        ((*name).to_owned(), (0..ROWS).map(value).collect())
    };
    types.iter().map(column).collect()
}

fn arrays(types: &[(&str, &str)]) -> Vec<Column> {
    let column = |(name, values): Column| {
        let array = |row: usize| match (row % 4, &values[row], &values[(row + 1) % ROWS]) {
            (0, ..) => "'{}'".to_owned(),
            (1, one, other) => format!("ARRAY[{one}, {other}]::{name}[]"),
            (2, one, other) => format!("ARRAY[[{one}], [{other}]]::{name}[]"),
            (_, one, _) => format!("array_fill({one}, '{{2}}', '{{-3}}')"),
        };
        (format!("{name}[]"), (0..ROWS).map(array).collect())
    };
    // PostgreSQL's array constructors take these two for arrays themselves.
    let has_arrays = |(name, _): &Column| name != "int2vector" && name != "oidvector";
    scalars(types).into_iter().filter(has_arrays).map(column).collect()
}

/// Loads the columns into their own types and into text by both routes, and from that text back into their types.
fn round_trip(columns: &[Column], shortcut: &str) {
    let list = |each: &dyn Fn(usize, &Column) -> String| {
        columns
            .iter()
            .enumerate()
            .map(|(index, column)| each(index, column))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let rows: Vec<_> = (0..ROWS)
        .map(|row| format!("({row}, {})", list(&|_, (_, values)| values[row].clone())))
        .collect();
    let spelled = list(&|index, (name, _)| match name.as_str() {
        "money" => format!("v{index}::numeric::text AS v{index}"),
        _ => format!("v{index}::text"),
    });
    for pair in both_ways() {
        pair.both(&format!(
            "{DECLARATIONS}; CREATE TABLE typed (id int, {}); CREATE TABLE staged (id int, {})",
            list(&|index, (name, _)| format!("v{index} {name}")),
            list(&|index, _| format!("v{index} text")),
        ));
        pair.source.sql(&format!(
            "INSERT INTO typed VALUES {}; INSERT INTO staged SELECT id, {spelled} FROM typed",
            rows.join(", ")
        ));
        for route in ROUTES {
            for (from, to) in [("typed", "typed"), ("typed", "staged"), ("staged", "typed")] {
                let output = load(&pair, route, &format!("TABLE {from}"), to).output();
                let taken = output["route"].as_str().unwrap();
                match route {
                    Route::Arrow => assert_eq!(taken, "arrow"),
                    Route::Fastest if from == to => assert_eq!(taken, shortcut),
                    Route::Fastest => assert!(from == "staged" || taken != "arrow"),
                }
                assert_same_cells(&pair, columns, to, &format!("{from} into {to} by {taken}"));
            }
        }
    }
}

fn assert_same_cells(pair: &Pair, columns: &[Column], table: &str, load: &str) {
    let cell = |index| format!("({index}, to_json(v{index}::text))");
    let cells = (0..columns.len()).map(cell).collect::<Vec<_>>().join(", ");
    let query = format!(
        "SELECT cell FROM {table}, LATERAL (VALUES {cells}) cells(place, cell) ORDER BY place, id"
    );
    let (expected, stored) = (pair.source.sql(&query), pair.target.sql(&query));
    assert_eq!(stored.lines().count(), ROWS * columns.len(), "{load}");
    for (index, (stored, expected)) in stored.lines().zip(expected.lines()).enumerate() {
        assert_eq!(stored, expected, "{}: {load}", columns[index / ROWS].0);
    }
}

#[test]
fn decoded_types_round_trip() {
    round_trip(&scalars(DECODED), "binary");
}

#[test]
fn portable_types_and_their_arrays_round_trip() {
    round_trip(&[scalars(PORTABLE), arrays(PORTABLE)].concat(), "binary");
}

#[test]
fn every_type_and_its_array_round_trip_in_text() {
    let all = [DECODED, PORTABLE, PRINTED].concat();
    round_trip(&[scalars(&all), arrays(&all)].concat(), "text");
}

#[test]
fn no_type_of_the_newest_server_is_left_out() {
    let db = Db::create(Cluster::New);
    let names =
        [DECODED, PORTABLE, PRINTED].concat().into_iter().map(|(name, _)| format!("'{name}'"));
    let missing = db.sql(&format!(
        "{DECLARATIONS}; SELECT typname FROM pg_type WHERE typtype IN ('b', 'r', 'm', 'e') AND typname !~ '^_'
         AND typname <> ALL ('{WITHOUT_INPUT}') AND oid <> ALL (ARRAY[{}]::regtype[])",
        names.collect::<Vec<_>>().join(", ")
    ));
    assert_eq!(missing, "");
}

/// Large round numbers are where printers of the shortest digits disagree.
#[test]
fn floats_are_spelled_as_the_server_spells_them() {
    let pair = Pair::create();
    pair.both("CREATE TABLE staged (a text, b text, c text, d text)");
    pair.source.sql(
        "CREATE TABLE typed AS
         SELECT (g % 997 || 'e' || g % 43)::float8 a, (g % 997 || 'e' || g % 36)::float4 b,
                hashint8extended(g, 1) * 2::float8 ^ (g % 120 - 90) c, (hashint8(g) * 2::float8 ^ (g % 60 - 45))::float4 d
         FROM generate_series(1, 40000) g;
         INSERT INTO typed SELECT 2::float8 ^ g, 2::float8 ^ (g % 127) FROM generate_series(-1074, 1023) g;
         INSERT INTO staged TABLE typed",
    );
    load(&pair, Route::Arrow, "TABLE typed", "staged").output();
    pair.assert_copied("staged");
}
