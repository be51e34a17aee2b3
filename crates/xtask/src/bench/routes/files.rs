//! The routes from and to files. Another tool writes what Transload reads, and reads what it writes.

use serde_json::{Value, json};

use super::databases::{POSTGRES, create, replace};
use super::{PARQUET_PEAK, Peer, REST, Route, Source, Task, needs};

const FROM_PARQUET: Route = Route {
    name: "from-parquet",
    title: "Parquet to PostgreSQL",
    needs: &[needs::DUCKDB],
    setup: "expect values; once write_parquet",
    task: |_| replace(file("items.parquet")),
    peers: &[Peer::duckdb("duckdb_from items.parquet").goal(1.3)],
    peak_goal: PARQUET_PEAK,
    ..POSTGRES
};

/// A sheet holds a million rows at most, and the peer in Python writes some 10,000 a second.
const FROM_EXCEL: Route = Route {
    name: "from-excel",
    title: "Excel to PostgreSQL",
    group: REST,
    source: Source::Empty,
    rows: |shape, size| shape.rows(size).div_ceil(30).min(1_000_000),
    needs: &[needs::EXCEL],
    setup: "generate_for_excel; xlsxwriter items.xlsx",
    task: |_| replace(file("items.xlsx")),
    peers: &[
        Peer::tool("python-calamine and psql", needs::EXCEL, "calamine items.xlsx"),
        Peer::duckdb(
            r#"duckdb "$TARGET" "LOAD '$(duckdb_extension excel)'; INSERT INTO db.items FROM read_xlsx('items.xlsx')""#,
        ),
    ],
    peak_goal: None,
    ..POSTGRES
};

pub(super) const ROUTES: &[Route] = &[
    Route {
        name: "from-csv",
        title: "CSV to PostgreSQL",
        setup: r#"expect values; once write_csv
            columns "format('%s: %L', name, CASE WHEN type IN ('bytea', 'jsonb') THEN 'text' ELSE type END)" > fields
            columns "format(CASE type WHEN 'bytea' THEN 'unhex(%s[3:])' ELSE '%s' END, name)" > for_duckdb"#,
        task: |_| replace(file("items.csv")),
        peers: &[
            Peer::duckdb(
                r#"duckdb "$TARGET" "INSERT INTO db.items SELECT $(< for_duckdb) FROM read_csv('items.csv',
                    columns = {$(< fields)}, header = true, auto_detect = false, allow_quoted_nulls = false)""#,
            )
            .goal(1.3),
            Peer::script(PSQL, "psql_from_csv items.csv").goal(2.0),
        ],
        ..POSTGRES
    },
    // Transload makes every column text, and so do the peers.
    Route {
        name: "create-from-csv",
        title: "CSV to a new table",
        setup: r#"expect text; once write_csv; columns "name || ' text'" > untyped"#,
        before: "drop_items",
        arrived: r#"checksum "$TARGET" items spelled"#,
        task: |_| create(json!({"FileToken": "file://files/items.csv", "Headers": true})),
        peers: &[
            Peer::duckdb(
                r#"duckdb "$TARGET" "CREATE TABLE db.items AS
                    FROM read_csv('items.csv', header = true, all_varchar = true, allow_quoted_nulls = false)""#,
            )
            .goal(1.3),
            Peer::script(PSQL, "create_items untyped; psql_from_csv items.csv").goal(2.0),
        ],
        ..POSTGRES
    },
    FROM_PARQUET,
    Route {
        name: "create-from-parquet",
        title: "Parquet to a new table",
        before: "drop_items",
        task: |_| create(file("items.parquet")),
        peers: &[Peer::duckdb(r#"duckdb "$TARGET" "CREATE TABLE db.items AS FROM 'items.parquet'""#).goal(1.3)],
        ..FROM_PARQUET
    },
    Route {
        name: "to-csv",
        title: "PostgreSQL to CSV",
        setup: "expect values; describe_text_for_duckdb",
        before: "",
        arrived: "read_back psql_from_csv out.csv",
        task: |_| export("out.csv", "None"),
        peers: &[
            Peer::duckdb(r#"duckdb "$SOURCE" "COPY (SELECT $(< for_duckdb) FROM db.items) TO 'out.csv'""#),
            Peer::script(PSQL, "psql_to_csv out.csv").goal(1.8),
        ],
        ..POSTGRES
    },
    Route {
        name: "to-parquet",
        title: "PostgreSQL to Parquet (zstd)",
        setup: "expect values",
        before: "",
        arrived: "read_back duckdb_from out.parquet",
        task: |_| export("out.parquet", "Zstd"),
        peers: &[
            Peer::apitap(r#"apitap "read(env['SOURCE'], 'items').to_parquet('out.parquet')""#).goal(1.5),
            Peer::duckdb(r#"duckdb "$SOURCE" "COPY db.items TO 'out.parquet' (COMPRESSION zstd, COMPRESSION_LEVEL 1)""#).goal(1.5),
            Peer::tool(
                "ConnectorX",
                needs::CONNECTORX,
                r#"connectorx "from pyarrow.parquet import ParquetWriter
with ParquetWriter('out.parquet', batches.schema, compression='zstd') as writer:
    for batch in batches:
        writer.write_batch(batch)""#,
            )
            .goal(1.5),
        ],
        ..FROM_PARQUET
    },
    Route {
        name: "from-json",
        title: "JSON Lines to PostgreSQL",
        group: REST,
        needs: &[needs::DUCKDB],
        setup: r#"expect values; duckdb "$SOURCE" "COPY db.items TO 'items.jsonl'""#,
        task: |_| replace(file("items.jsonl")),
        peers: &[Peer::duckdb("duckdb_from items.jsonl")],
        ..POSTGRES
    },
    Route {
        name: "to-json",
        title: "PostgreSQL to JSON Lines",
        group: REST,
        needs: &[needs::DUCKDB],
        before: "",
        arrived: "read_back duckdb_from out.jsonl",
        task: |_| export("out.jsonl", "None"),
        peers: &[Peer::duckdb(r#"duckdb "$SOURCE" "COPY db.items TO 'out.jsonl'""#)],
        ..POSTGRES
    },
    FROM_EXCEL,
    Route {
        name: "to-excel",
        title: "PostgreSQL to Excel",
        setup: "generate_for_excel",
        before: "",
        arrived: "read_back calamine out.xlsx",
        task: |_| export("out.xlsx", "None"),
        peers: &[
            Peer::tool("XlsxWriter", needs::EXCEL, "xlsxwriter out.xlsx"),
            Peer::duckdb(
                r#"duckdb "$SOURCE" "LOAD '$(duckdb_extension excel)'; COPY db.items TO 'out.xlsx' (HEADER true)""#,
            ),
        ],
        ..FROM_EXCEL
    },
];

const PSQL: &str = "psql \\copy";

fn file(name: &str) -> Value {
    json!({"FileToken": format!("file://files/{name}")})
}

fn export(name: &str, compression: &str) -> Task {
    let mut destination = file(name);
    destination["Compression"] = compression.into();
    let source = json!({"ConnectionName": "source", "TableName": "items"});
    Task::new("SQLExport", json!({"Source": source, "Destination": destination}))
}
