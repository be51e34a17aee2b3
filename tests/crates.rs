//! The crates depend on each other only as docs/architecture.md says.

use std::collections::BTreeMap;
use std::process::Command;

use crate::support::{Value, checkout};

/// Each crate of the page's table, with those in its column "Uses".
fn documented() -> BTreeMap<String, Vec<String>> {
    let page = std::fs::read_to_string(checkout("docs/architecture.md")).unwrap();
    let names = |cell: &str| Vec::from_iter(cell.split('`').skip(1).step_by(2).map(str::to_owned));
    let table = page.lines().skip_while(|line| !line.starts_with("| Crate | Uses |")).skip(2);
    let row = |line: &str| {
        let cells = Vec::from_iter(line.split('|'));
        (names(cells[1]).remove(0), names(cells[2]))
    };
    table.take_while(|line| line.starts_with('|')).map(row).collect()
}

/// Each crate, with the crates of the workspace that it needs outside its tests.
fn declared() -> BTreeMap<String, Vec<String>> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .current_dir(checkout(""))
        .args("metadata --no-deps --offline --format-version 1".split(' '));
    let metadata: Value =
        serde_json::from_str(&xtask::process::capture(&mut cargo).unwrap()).unwrap();
    let name = |package: &Value| package["name"].as_str().unwrap().to_owned();
    let uses = |package: &Value| {
        let all = package["dependencies"].as_array().unwrap().iter();
        all.filter(|used| used["path"].is_string() && used["kind"] != "dev").map(name).collect()
    };
    let packages = metadata["packages"].as_array().unwrap().iter();
    packages.map(|package| (name(package), uses(package))).collect()
}

fn reaches(crates: &BTreeMap<String, Vec<String>>, from: &str, start_of_name: &str) -> bool {
    let mut uses = crates[from].iter();
    uses.any(|used| used.starts_with(start_of_name) || reaches(crates, used, start_of_name))
}

#[test]
fn each_crate_uses_those_that_the_architecture_lists() {
    let (mut declared, mut documented) = (declared(), documented());
    // It wires all the others.
    for crates in [&mut declared, &mut documented] {
        crates.remove("transload").unwrap();
    }
    assert_eq!(declared, documented);
}

#[test]
fn workers_orchestrator_and_drivers_stay_apart() {
    let crates = declared();
    for (from, beyond) in [
        ("states", &["workers", "activities", "store", "rows"][..]),
        ("workers", &["states", "asl", "store-"]),
        ("activities", &["protocol"]),
    ] {
        for other in beyond {
            assert!(!reaches(&crates, from, other), "{from} depends on {other}");
        }
    }
    for driver in crates.keys().filter(|name| name.starts_with("store-")) {
        for other in ["activities", "protocol"] {
            assert!(!reaches(&crates, driver, other), "{driver} depends on {other}");
        }
    }
}
