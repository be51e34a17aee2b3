# What the routes' scripts share. `Route` lists their variables.

export PGOPTIONS='-c client_min_messages=warning'

# Reads a script of the folder `routes`.
include() {
    . "$SCRIPTS/$1"
}

sql() {
    psql "$1" --quiet --no-align --tuples-only --set=ON_ERROR_STOP=1 <<< "$2"
}

checkpoint() {
    sql "$SOURCE" CHECKPOINT
    sql "$TARGET" CHECKPOINT
}

# Creates the source's `items` with $1 rows, and notes its columns in the file `typed`.
generate() {
    sql "$SOURCE" "\\set rows $1
        \\include shape.sql"
    columns "name || ' ' || type" > typed
}

# A list with an SQL expression's value for each column of `items`, which sees its `name` and `type`.
columns() {
    sql "$SOURCE" "SELECT string_agg($1, ', ' ORDER BY attnum)
        FROM pg_attribute, LATERAL (SELECT attname::text AS name, format_type(atttypid, atttypmod) AS type) AS named
        WHERE attrelid = 'items'::regclass AND attnum > 0"
}

# A new cluster's first loads also pay for its WAL files and the memory of its cache.
warm_up() {
    create_items
    pipe binary
    sql "$TARGET" "DROP TABLE items; CHECKPOINT"
}

# Runs a function unless it has run for this shape, so that routes share the files that it makes.
once() {
    if [ ! -e "$1.done" ]; then
        "$1"
        touch "$1.done"
    fi
}

drop_items() {
    sql "$TARGET" "DROP TABLE IF EXISTS items"
}

# An empty destination, with the columns of the file $1 or else the source's.
create_items() {
    sql "$TARGET" "DROP TABLE IF EXISTS items; CREATE TABLE items ($(< "${1:-typed}"))"
}

# Gives the table $2 of the database $1 its key and three more indexes.
index() {
    sql "$1" "ALTER TABLE $2 ADD PRIMARY KEY ($KEY); $(printf "CREATE INDEX ON $2 (%s);" $INDEXES)"
}

has_indexes() {
    test "$(sql "$TARGET" "SELECT count(*) FROM pg_index WHERE indrelid = 'items'::regclass AND indisvalid")" = "$1"
}

# The count and a sum of the rows of each table of the database $1 whose name matches $2.
#
# A column whose type is not the one in the file $3 is first cast to that, since peers choose types of their own.
# A record's hash is linear in those of its fields, so it is hashed again, or values could change rows unseen.
checksum() {
    sql "$1" "SET jit = off; CREATE TEMP TABLE wanted ($(< "${3:-/dev/null}"));
        SELECT format('SELECT concat(count(*), '' rows, sum '', sum(hashint8extended(hash_record_extended(ROW(%s), 0), 0))) FROM %I',
            string_agg(CASE WHEN wanted.atttypid <> found.atttypid
                THEN format('%I::text::%s', found.attname, wanted.atttypid::regtype)
                ELSE quote_ident(found.attname) END, ', ' ORDER BY found.attname), relname)
        FROM pg_class JOIN pg_attribute AS found ON found.attrelid = oid AND found.attnum > 0 AND NOT found.attisdropped
        LEFT JOIN pg_attribute AS wanted ON wanted.attrelid = 'wanted'::regclass AND wanted.attname = found.attname
        WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace AND relname ~ '^($2)\$'
        GROUP BY relname ORDER BY relname \\gexec"
}

sum_values() {
    checksum "$SOURCE" items > values.sum
}

# Text is compared as it is spelled, so a lost scale shows. Only these two types have several usual spellings.
sum_text() {
    columns "name || ' ' || CASE WHEN type IN ('boolean', 'double precision') THEN type ELSE 'text' END" > spelled
    checksum "$SOURCE" items spelled > text.sum
}

# Expects the source's rows, as `values` or as `text`.
expect() {
    once "sum_$1"
    cp "$1.sum" expected
}

# DuckDB's workbooks would lose a space at the end of a cell.
generate_for_excel() {
    generate "$ROWS"
    sql "$SOURCE" "UPDATE items SET comment = rtrim(comment) WHERE comment LIKE '% '"
    checksum "$SOURCE" items > expected
}

write_csv() {
    psql_to_csv items.csv
}

write_parquet() {
    duckdb "$SOURCE" "COPY db.items TO 'items.parquet' (COMPRESSION zstd)"
}

# The checksum of the file $2, as the function $1 loads it. Bytes that were checked before are not loaded again.
read_back() {
    local known
    known=read-$(cksum < "$2" | tr ' ' -).sum
    if [ ! -e "$known" ]; then
        sql "$TARGET" "DROP TABLE IF EXISTS items; CREATE UNLOGGED TABLE items ($(< typed))"
        "$1" "$2" >&2
        checksum "$TARGET" items > new.sum
        drop_items
        mv new.sum "$known"
    fi
    cat "$known"
}

# MinIO answers 503 for a moment after its start.
create_bucket() {
    AWS_MAX_ATTEMPTS=10 s3 mb s3://bench
}
