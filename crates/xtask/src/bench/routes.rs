//! What is measured. A route or a peer is one more value here.

/// One job, and the tools that do it.
pub(super) struct Route {
    pub(super) name: &'static str,
    pub(super) title: &'static str,
    /// Creates the destination's `order_lines`, given the source's columns as names and types.
    pub(super) destination: fn(&[(&str, &str)]) -> String,
    /// Transload comes first.
    pub(super) contenders: &'static [Contender],
}

/// A tool, as a Bash script that replaces the rows of `order_lines`.
///
/// It has the programs `$TRANSLOAD` and `$PSQL`, and the databases `$SOURCE` and `$TARGET` as URLs.
/// Transload knows them as the stores `source` and `target`.
pub(super) struct Contender {
    pub(super) name: &'static str,
    pub(super) script: &'static str,
}

pub(super) const ROUTES: &[Route] = &[
    Route {
        name: "postgres",
        title: "PostgreSQL to PostgreSQL, no index",
        destination: |columns| table(columns.iter().copied()),
        contenders: &[BULK_INSERT, BINARY_PIPE],
    },
    Route {
        name: "staging",
        title: "PostgreSQL to all-varchar staging",
        destination: |columns| table(columns.iter().map(|(name, _)| (*name, "varchar(255)"))),
        contenders: &[BULK_INSERT, TEXT_PIPE],
    },
];

const BULK_INSERT: Contender = Contender {
    name: "transload",
    script: r#""$TRANSLOAD" call SQLBulkInsert - <<< '{
        "Source": {"ConnectionName": "source", "Query": {"Query": "SELECT * FROM order_lines"}},
        "Destination": {"ConnectionName": "target", "TableName": "order_lines", "TruncateFirst": true}
    }'"#,
};

const BINARY_PIPE: Contender = Contender {
    name: "psql binary pipe",
    script: r#""$PSQL" "$SOURCE" -c 'COPY order_lines TO STDOUT (FORMAT binary)' |
        "$PSQL" "$TARGET" -1 -c 'TRUNCATE order_lines' -c 'COPY order_lines FROM STDIN (FORMAT binary)'"#,
};

const TEXT_PIPE: Contender = Contender {
    name: "psql text pipe",
    script: r#""$PSQL" "$SOURCE" -c 'COPY order_lines TO STDOUT' |
        "$PSQL" "$TARGET" -1 -c 'TRUNCATE order_lines' -c 'COPY order_lines FROM STDIN'"#,
};

fn table<'a>(columns: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let columns: Vec<_> = columns.map(|(name, kind)| format!("{name} {kind}")).collect();
    format!("CREATE TABLE order_lines ({})", columns.join(", "))
}
