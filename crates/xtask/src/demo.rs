//! Runs the sample machine of `config/` on a scratch cluster, and serves its pages.

use std::io::IsTerminal;

use anyhow::{Context, Result};
use serde_json::Value;
use xtask::cluster::{Cluster, NOT_DURABLE};
use xtask::psql::Database;
use xtask::service::Service;
use xtask::{loopback, process};

use crate::install::Programs;
use crate::workspace;

const MACHINE: &str = "extract-packages";

const ROW_COUNTS: &str = "
    SELECT 'stg.odoo_companies' AS table, count(*) AS rows FROM stg.odoo_companies
    UNION ALL SELECT 'stg.odoo_contacts', count(*) FROM stg.odoo_contacts
    UNION ALL SELECT 'stg.odoo_employees', count(*) FROM stg.odoo_employees
    UNION ALL SELECT 'stg.odoo_invoice_lines', count(*) FROM stg.odoo_invoice_lines
    UNION ALL SELECT 'stg.odoo_invoices', count(*) FROM stg.odoo_invoices
    ORDER BY 1";
const SOME_ROWS: &str = "SELECT * FROM stg.odoo_invoices ORDER BY name LIMIT 5";

pub(crate) fn run(stay: bool) -> Result<()> {
    let binary = workspace::build("dev")?;
    let cluster = Cluster::start(&Programs::open()?.postgres()?, NOT_DURABLE)?;
    println!("Filling a scratch PostgreSQL {} with an Odoo-like sample", cluster.version()?);
    let odoo = sample(&cluster, "odoo")?;
    let staging = sample(&cluster, "staging")?;

    let (data, workers_folder) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let (states_port, workers_port) = (loopback::free_port()?, loopback::free_port()?);
    let address = format!("http://127.0.0.1:{states_port}");
    let transload = |arguments: &[&str]| {
        let mut command = workspace::isolated(&binary, data.path());
        command.args(arguments).env("DFAKTO_WORKERS_STEPFUNCTIONS__ServiceUrl", &address);
        command
    };

    println!("Starting `transload states` and `transload workers` with the files of config/");
    let mut states = transload(&["states", "--machines"]);
    states.arg(workspace::path("config/machines"));
    states.env("DFAKTO_STATES_HTTP__Listen", format!("127.0.0.1:{states_port}"));
    let _states = Service::start(&mut states, data.path(), states_port)?;

    let mut workers = transload(&["workers", "--stores"]);
    workers.arg(workspace::path("config/stores.json"));
    workers.env("DFAKTO_WORKERS_HTTP__Listen", format!("127.0.0.1:{workers_port}"));
    let config = |number, key| format!("DFAKTO_WORKERS_STORES__STORES__{number}__Config__{key}");
    for (number, database) in [&odoo, &staging].into_iter().enumerate() {
        workers.env(config(number, "Port"), database.port.to_string());
        workers.env(config(number, "Password"), &database.password);
    }
    workers.env(config(2, "BasePath"), workspace::path("config/source-code"));
    let _workers = Service::start(&mut workers, workers_folder.path(), workers_port)?;

    println!("\n$ transload start {MACHINE} --wait");
    process::run(&mut transload(&["start", MACHINE, "--wait"]))?;

    for (title, query) in [("The staging tables now hold:", ROW_COUNTS), (SOME_ROWS, SOME_ROWS)] {
        let table = process::capture(staging.command().args(["--pset=footer=off", "-c", query]))?;
        println!("\n{title}\n{table}");
    }

    // A script has nobody to press Ctrl-C.
    let stay = stay || (std::io::stdin().is_terminal() && std::io::stdout().is_terminal());
    if stay {
        println!("\nThe pages are served until Ctrl-C, which deletes everything.");
    } else {
        println!("\nWithout a terminal the pages stop now; `cargo xtask demo --stay` keeps them.");
    }
    let login: Value = serde_json::from_slice(&std::fs::read(data.path().join("login.json"))?)?;
    let password = login["password"].as_str().context("login.json has no password")?;
    println!("  Address:  {address}\n  Password: {password}");
    if stay {
        process::wait_for_interruption();
    }
    Ok(())
}

fn sample(cluster: &Cluster, name: &str) -> Result<Database> {
    let database = cluster.admin.create_database(name, "")?;
    database
        .sql(&std::fs::read_to_string(workspace::path(&format!("config/sample/{name}.sql")))?)?;
    Ok(database)
}
