//! Runs the sample machine of `config/` on a scratch cluster.

use anyhow::Result;
use xtask::cluster::{Cluster, NOT_DURABLE};
use xtask::process;
use xtask::psql::Database;

use crate::install::Programs;
use crate::workspace;

const MACHINE: &str = "machines/extract-packages.json";

const ROW_COUNTS: &str = "
    SELECT 'stg.odoo_companies' AS table, count(*) AS rows FROM stg.odoo_companies
    UNION ALL SELECT 'stg.odoo_contacts', count(*) FROM stg.odoo_contacts
    UNION ALL SELECT 'stg.odoo_employees', count(*) FROM stg.odoo_employees
    UNION ALL SELECT 'stg.odoo_invoice_lines', count(*) FROM stg.odoo_invoice_lines
    UNION ALL SELECT 'stg.odoo_invoices', count(*) FROM stg.odoo_invoices
    ORDER BY 1";
const SOME_ROWS: &str = "SELECT * FROM stg.odoo_invoices ORDER BY name LIMIT 5";

pub(crate) fn run() -> Result<()> {
    let binary = workspace::build("dev")?;
    let cluster = Cluster::start(&Programs::open()?.postgres()?, NOT_DURABLE)?;
    println!("Filling a scratch PostgreSQL {} with an Odoo-like sample", cluster.version()?);
    let odoo = sample(&cluster, "odoo")?;
    let staging = sample(&cluster, "staging")?;

    println!("\n$ cd config && transload run {MACHINE}");
    let scratch = tempfile::tempdir()?;
    let mut transload = workspace::isolated(&binary, scratch.path());
    transload.current_dir(workspace::path("config")).args(["run", MACHINE]);
    for (number, database) in [&odoo, &staging].into_iter().enumerate() {
        let config = format!("DFAKTO_WORKERS_STORES__STORES__{number}__Config");
        transload.env(format!("{config}__Port"), database.port.to_string());
        transload.env(format!("{config}__Password"), &database.password);
    }
    process::run(&mut transload)?;

    for (title, query) in [("The staging tables now hold:", ROW_COUNTS), (SOME_ROWS, SOME_ROWS)] {
        let table = process::capture(staging.command().args(["--pset=footer=off", "-c", query]))?;
        println!("\n{title}\n{table}");
    }
    Ok(())
}

fn sample(cluster: &Cluster, name: &str) -> Result<Database> {
    let database = cluster.admin.create_database(name, "")?;
    database
        .sql(&std::fs::read_to_string(workspace::path(&format!("config/sample/{name}.sql")))?)?;
    Ok(database)
}
