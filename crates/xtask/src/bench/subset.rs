//! A consistent subset of about 1% of a schema, into files.

use std::fs;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::routes::Contender;
use super::{Bench, in_turns, print_table};

pub(super) const NAME: &str = "subset";

const TABLES: [&str; 5] = ["employee", "product", "customer", "orders", "line"];

const CONTENDERS: &[Contender] = &[
    Contender {
        name: "transload",
        script: r#""$TRANSLOAD" call SubsetExtract - <<< '{
            "ConnectionName": "source", "Mode": "AllLimited", "Archive": {"FileToken": "file://files/subset"},
            "Branches": [{"TableName": "customer", "Filter": "region = 1"}]
        }'"#,
    },
    Contender {
        name: "recursive query and COPY",
        script: r#""$PSQL" "$SOURCE" -v ON_ERROR_STOP=1 -f subset.sql"#,
    },
];

pub(super) fn run(bench: &Bench, rows: u64, runs: u16) -> Result<()> {
    eprintln!("Generating a shop of {rows} rows");
    bench
        .source
        .admin
        .sql(&format!("\\set rows {rows}\n{}\nCHECKPOINT", include_str!("shop.sql")))?;
    fs::write(bench.scratch.path().join("subset.sql"), include_str!("subset.sql"))?;
    let medians = in_turns(NAME, CONTENDERS, runs, |contender| bench.run_script(contender.script))?;

    let (mut taken, archive) = (0, archived_files(bench)?);
    for table in TABLES {
        let (_, file) =
            archive.iter().find(|(name, _)| name == table).context("a table is missing")?;
        let ours = read_back(bench, table, file)?;
        let theirs = read_back(bench, table, &format!("{table}.csv"))?;
        ensure!(ours == theirs, "wrong data in {table}: {ours}, but the peer has {theirs}");
        taken +=
            bench.target.admin.sql(&format!("SELECT count(*) FROM {table}"))?.parse::<u64>()?;
    }
    print_table(&format!("Subset of {taken} rows"), CONTENDERS, &medians);
    Ok(())
}

/// Each table's name and file.
fn archived_files(bench: &Bench) -> Result<Vec<(String, String)>> {
    let read = |path: &str| -> Result<Value> {
        Ok(serde_json::from_slice::<Value>(&fs::read(bench.scratch.path().join(path))?)?["archive"]
            .take())
    };
    let text =
        |value: &Value| value.as_str().map(str::to_owned).context("an unknown kind of archive");
    let run = format!("subset/{}", text(&read("subset/_subset.json")?["run"])?);
    let contents = read(&format!("{run}/tables.json"))?;
    let file = |entry: &Value| {
        Ok((
            text(&entry["structure"]["name"]["table"])?,
            format!("{run}/{}", text(&entry["stored"]["path"])?),
        ))
    };
    contents["tables"].as_array().into_iter().flatten().map(file).collect()
}

/// Loads a file into a table like the source's, and gives its checksum.
fn read_back(bench: &Bench, table: &str, file: &str) -> Result<String> {
    let columns = bench.source.admin.sql(&format!(
        "SELECT string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum)
         FROM pg_attribute WHERE attrelid = '{table}'::regclass AND attnum > 0"
    ))?;
    bench.target.admin.sql(&format!("CREATE TABLE IF NOT EXISTS {table} ({columns})"))?;
    bench.run_script(&format!("load_file {file} {table}"))?;
    bench.target.admin.checksum(table)
}
