//! One table from PostgreSQL to PostgreSQL, and what a command costs before any row.

use serde_json::{Value, json};

use super::{LOAD_PEAK, MAIN, Need, Peer, REST, Route, Shape, Source, Task, needs};

/// The others say how they differ from it.
pub(super) const POSTGRES: Route = Route {
    name: "postgres",
    title: "PostgreSQL to PostgreSQL",
    group: MAIN,
    source: Source::Generated,
    rows: Shape::rows,
    needs: &[],
    round_trip: None,
    setup: "expect values",
    before: "create_items",
    arrived: r#"checksum "$TARGET" items typed"#,
    task: |_| replace(query()),
    peers: &[
        BINARY_PIPE.goal(1.0),
        APITAP.goal(1.3),
        Peer::tool("pgcopydb", Need::Pgcopydb, "pgcopydb --drop-if-exists").goal(2.0),
        Peer::duckdb("duckdb_between 'INSERT INTO db.items FROM origin.items'").goal(2.0),
        // ADBC cannot write a string into a column of another type, so it creates its table.
        Peer::tool(
            "ConnectorX and ADBC",
            needs::CONNECTORX,
            r#"connectorx "from adbc_driver_postgresql.dbapi import connect
with connect(env['TARGET']) as target, target.cursor() as cursor:
    cursor.adbc_ingest('items', batches, mode='replace')
    target.commit()""#,
        ),
        Peer::tool(
            "Sling",
            needs::SLING,
            "sling run --src-conn SOURCE --src-stream public.items --tgt-conn TARGET --tgt-object public.items --mode truncate",
        ),
    ],
    peak_goal: LOAD_PEAK,
};

pub(super) const ROUTES: &[Route] = &[
    POSTGRES,
    Route {
        name: "create",
        title: "PostgreSQL to a new table",
        before: "drop_items",
        task: |_| create(query()),
        peers: &[
            Peer::script(BINARY_PIPE.name, "create_items; pipe binary").goal(1.0),
            APITAP.goal(1.3),
            Peer::duckdb("duckdb_between 'CREATE TABLE db.items AS FROM origin.items'").goal(2.0),
        ],
        ..POSTGRES
    },
    Route {
        name: "staging",
        title: "PostgreSQL to all-varchar staging",
        setup: r#"expect text; columns "name || ' $VARCHAR'" > staging; describe_text_for_duckdb"#,
        before: "create_items staging",
        arrived: r#"checksum "$TARGET" items spelled"#,
        peers: &[
            TEXT_PIPE.goal(1.0),
            Peer::duckdb(
                r#"duckdb_between "INSERT INTO db.items SELECT $(< for_duckdb) FROM origin.items""#,
            )
            .goal(2.0),
        ],
        ..POSTGRES
    },
    Route {
        name: "indexed",
        title: "PostgreSQL to a table with 4 indexes",
        before: r#"create_items; index "$TARGET" items"#,
        arrived: r#"has_indexes 4; checksum "$TARGET" items typed"#,
        peers: &[BINARY_PIPE.goal(3.0)],
        ..POSTGRES
    },
    Route {
        name: "converted",
        title: "PostgreSQL, bigint into integer",
        group: REST,
        before: "sed s/bigint/integer/ typed > converted; create_items converted",
        peers: &[TEXT_PIPE],
        ..POSTGRES
    },
    Route {
        name: "start-up",
        title: "Start-up and a trivial query",
        group: REST,
        source: Source::Empty,
        rows: |_, _| 1,
        setup: "echo answered > expected",
        before: "rm -f answer.json",
        arrived: "grep -o answered answer.json",
        task: |_| {
            Task::new(
                "SQLQuery",
                json!({"ConnectionName": "source", "Query": "SELECT 'answer' || 'ed'", "Type": "Scalar"}),
            )
        },
        peers: &[Peer::script(
            "psql",
            r#"psql "$SOURCE" -c "SELECT 'answer' || 'ed'" > answer.json"#,
        )],
        peak_goal: None,
        ..POSTGRES
    },
];

const BINARY_PIPE: Peer = Peer::script("psql binary pipe", "pipe binary");
const TEXT_PIPE: Peer = Peer::script("psql text pipe", "pipe text");
/// It always fills a table of its own, which then takes the destination's name.
const APITAP: Peer = Peer::apitap(r#"apitap "transfer(env['SOURCE'], env['TARGET'], 'items')""#);

fn query() -> Value {
    json!({"ConnectionName": "source", "Query": {"Query": "SELECT * FROM items"}})
}

/// Replaces the rows of the target's `items`.
pub(super) fn replace(source: Value) -> Task {
    load(source, "TruncateFirst")
}

/// Creates and fills the target's `items`.
pub(super) fn create(source: Value) -> Task {
    load(source, "CreateTable")
}

fn load(source: Value, option: &str) -> Task {
    let destination = json!({"ConnectionName": "target", "TableName": "items", option: true});
    Task::new("SQLBulkInsert", json!({"Source": source, "Destination": destination}))
}
