//! Times `DocumentEtl` beside `examples/row_by_row.rs`, which runs the same script and writes as RavenDB does.

use std::cell::OnceCell;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use xtask::cluster::Cluster;
use xtask::psql::Database;

use super::routes::Contender;
use super::usage::Usage;
use super::{Options, SETTINGS, add_store, in_turns, measured, print_table};
use crate::install::Programs;
use crate::workspace;

pub(super) const NAME: &str = "documents";

const ORDERS: u64 = 500_000;
const SCRIPT: &str = include_str!("orders.js");
const TABLES: &str = "
    CREATE TABLE orders (id text PRIMARY KEY, company text, ordered_at timestamp, country text, line_count integer, total numeric(12, 2));
    CREATE TABLE order_lines (order_id text NOT NULL, line_number integer, product text, quantity integer, cost numeric(12, 2));
    CREATE INDEX ON order_lines (order_id)";
const TOTALS: &str =
    "SELECT count(*), (SELECT count(*) FROM order_lines), (sum(total) * 100)::bigint FROM orders";
const TRANSLOAD: Contender =
    Contender { name: "transload", script: r#""$TRANSLOAD" call DocumentEtl task.json"# };
const BASELINE: Contender = Contender {
    name: "the same script, an insert per row",
    script: r#""$BASELINE" task.json orders.jsonl "$TARGET""#,
};
/// Shows whether memory grows with the documents.
const TENTH: Contender = Contender { name: "transload, a tenth of the orders", ..TRANSLOAD };

pub(super) fn run(binary: &Path, options: &Options) -> Result<()> {
    let baseline = match &options.baseline {
        Some(path) => path.canonicalize().with_context(|| format!("no {}", path.display()))?,
        None => {
            workspace::build_target("release", &["--package", "xtask", "--example", "row_by_row"])?
        }
    };
    let cluster = Cluster::start(&Programs::open()?.postgres()?, SETTINGS)?;
    let orders = options.rows.unwrap_or(ORDERS);
    eprintln!("Generating {orders} orders");
    let (all, tenth) = (Job::generate(orders)?, Job::generate(orders.div_ceil(10))?);
    let contenders = [TRANSLOAD, BASELINE, TENTH];
    let medians = in_turns(NAME, &contenders, options.runs, |contender| {
        let job = if contender.name == TENTH.name { &tenth } else { &all };
        job.time(&cluster.admin, contender.script, binary, &baseline)
    })?;
    println!(
        "\n{orders} orders with {} lines, PostgreSQL {}, medians of {} runs. All runs on them left the same rows.",
        all.lines,
        cluster.version()?,
        options.runs
    );
    print_table("JSON Lines to PostgreSQL by script", &contenders, &medians);
    Ok(())
}

/// A folder with the documents and the task, and what they must give.
struct Job {
    folder: tempfile::TempDir,
    lines: usize,
    /// The answer to [`TOTALS`], worked out without the script.
    totals: String,
    /// Of both tables after the first run.
    checksums: OnceCell<[String; 2]>,
}

impl Job {
    fn generate(orders: u64) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let task = json!({
            "Name": "orders",
            "ConnectionStringName": "target",
            "SqlTables": [
                {"TableName": "orders", "DocumentIdColumn": "id"},
                {"TableName": "order_lines", "DocumentIdColumn": "order_id"}
            ],
            "Transforms": [{"Name": "orders", "Collections": ["Orders"], "Script": SCRIPT}],
            "Source": {"FileToken": "file://files/orders.jsonl"}
        });
        fs::write(folder.path().join("task.json"), task.to_string())?;

        let mut file = BufWriter::new(File::create(folder.path().join("orders.jsonl"))?);
        let (mut random, mut lines, mut cents) = (StdRng::seed_from_u64(1), 0, 0);
        for number in 1..=orders {
            let (order, total) = order(number, &mut random);
            lines += order["Lines"].as_array().map_or(0, Vec::len);
            cents += (total * 100.0).round() as i64;
            writeln!(file, "{order}")?;
        }
        file.flush()?;
        Ok(Self {
            folder,
            lines,
            totals: format!("{orders}|{lines}|{cents}"),
            checksums: OnceCell::new(),
        })
    }

    fn time(
        &self,
        admin: &Database,
        script: &str,
        binary: &Path,
        baseline: &Path,
    ) -> Result<Usage> {
        admin.sql("DROP DATABASE IF EXISTS documents WITH (FORCE)")?;
        let target = admin.create_database("documents", "")?;
        target.sql(&format!("{TABLES}; CHECKPOINT"))?;

        let usage = measured(self.folder.path(), script, |command| {
            command.env("TRANSLOAD", binary).env("BASELINE", baseline).env("TARGET", target.url());
            add_store(command, 0, "target", "postgresql", &target.url());
        })?;

        let totals = target.sql(TOTALS)?;
        ensure!(
            totals == self.totals,
            "it left {totals} orders, lines and cents instead of {}",
            self.totals
        );
        let checksums = [target.checksum("orders")?, target.checksum("order_lines")?];
        let first = self.checksums.get_or_init(|| checksums.clone());
        ensure!(*first == checksums, "it left {checksums:?}, but the first run {first:?}");
        Ok(usage)
    }
}

/// An order of one to five lines, and its total.
fn order(number: u64, random: &mut StdRng) -> (Value, f64) {
    let mut total = 0.0;
    let lines: Vec<_> = (0..random.random_range(1..=5))
        .map(|_| {
            let product = random.random_range(1..=5000);
            let price = f64::from(random.random_range(100..20_000)) / 100.0;
            let quantity: i32 = random.random_range(1..=40);
            let discount = f64::from(random.random_range(0..4)) / 20.0;
            total += price * f64::from(quantity) * (1.0 - discount);
            json!({
                "Product": format!("products/{product}-A"),
                "ProductName": format!("Article {product}"),
                "PricePerUnit": price,
                "Quantity": quantity,
                "Discount": discount
            })
        })
        .collect();
    let (city, country) =
        [("Köln", "Germany"), ("Lyon", "France"), ("Gent", "Belgium")][random.random_range(0..3)];
    let (month, day, hour) =
        (random.random_range(1..=12), random.random_range(1..=28), random.random_range(0..24));
    let order = json!({
        "Company": format!("companies/{}-A", random.random_range(1..=20_000)),
        "OrderedAt": format!("2025-{month:02}-{day:02}T{hour:02}:30:00.0000000"),
        "ShipTo": {"City": city, "Country": country},
        "Lines": lines,
        "@metadata": {"@collection": "Orders", "@id": format!("orders/{number}-A")}
    });
    (order, total)
}
