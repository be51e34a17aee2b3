duckdb_extension() {
    echo "$PEERS"/lib/*/site-packages/duckdb_extension_"$1"_scanner/extensions/*/*.duckdb_extension
}

# Runs SQL in DuckDB, with a database attached as `db`.
duckdb() {
    "$PEERS/bin/python" -c 'import duckdb, sys; duckdb.execute(sys.argv[1])' \
        "SET autoinstall_known_extensions = false; LOAD '$(duckdb_extension postgres)'; ATTACH '$1' AS db (TYPE postgres); $2"
}

mariadb() {
    "$MARIADB_CLIENT" --no-defaults --host=127.0.0.1 --port="$MYSQL_TCP_PORT" --user=admin "$@" bench
}

# Replaces the rows of the destination, or of another of its tables, with those of a file.
load_file() {
    "$TRANSLOAD" call SQLBulkInsert - <<< '{
        "Source": {"FileToken": "file://files/'"$1"'"},
        "Destination": {"ConnectionName": "target", "TableName": "'"${2:-order_lines}"'", "TruncateFirst": true}
    }'
}

export_file() {
    "$TRANSLOAD" call SQLExport - <<< '{
        "Source": {"ConnectionName": "source", "TableName": "order_lines"},
        "Destination": {"FileToken": "file://files/'"$1"'", "Compression": "'"${2:-None}"'"}
    }'
}
