//! Bringing a database to the schema that this program knows.

use super::{Result, Store, Transaction};

/// The schema's version is the number of these that have run. Released ones never change.
const MIGRATIONS: &[&str] = &[
    include_str!("migrations/001-executions.sql"),
    include_str!("migrations/002-catalog.sql"),
    include_str!("migrations/003-leases.sql"),
    include_str!("migrations/004-schedules.sql"),
    include_str!("migrations/005-central-stores.sql"),
    include_str!("migrations/006-task-age.sql"),
    include_str!("migrations/007-ended-counts.sql"),
    include_str!("migrations/008-sessions.sql"),
    include_str!("migrations/009-workers.sql"),
    include_str!("migrations/010-visits.sql"),
    include_str!("migrations/011-overviews.sql"),
    include_str!("migrations/012-last-writer.sql"),
];

pub(super) const VERSION: usize = MIGRATIONS.len();

/// Runs the missing migrations, all or none.
pub(crate) fn migrate(database: &Store) -> Result<()> {
    run(database, MIGRATIONS)
}

fn run(database: &Store, migrations: &[&str]) -> Result<()> {
    let transaction = Transaction::begin_migration(database)?;
    transaction
        .define("CREATE TABLE IF NOT EXISTS migrations (version INTEGER PRIMARY KEY) STRICT")?;
    let version: u32 =
        transaction.value("SELECT coalesce(max(version), 0) FROM migrations", &[])?;
    let pending = migrations.get(version as usize..).ok_or_else(|| {
        format!(
            "its schema has version {version} and this program knows {}: upgrade Transload",
            migrations.len()
        )
    })?;
    for (version, migration) in (version + 1..).zip(pending) {
        transaction.define(migration)?;
        transaction.execute("INSERT INTO migrations (version) VALUES (?1)", &[&version])?;
    }
    if !pending.is_empty() {
        database.borrow_mut().fence()?;
    }
    transaction.commit().map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Sqlite;

    #[test]
    fn migrations_run_once_and_a_failed_one_leaves_no_trace() {
        let folder = tempfile::tempdir().unwrap();
        let database =
            Store::new(Box::new(Sqlite::open(&folder.path().join("states.db")).unwrap()));
        let (first, second) =
            ("CREATE TABLE t (v INTEGER); INSERT INTO t VALUES (1)", "UPDATE t SET v = v + 1");
        run(&database, &[first]).unwrap();
        run(&database, &[first, second, "nonsense"]).unwrap_err();
        run(&database, &[first, second]).unwrap();
        run(&database, &[first, second]).unwrap();
        let refusal = run(&database, &[first]).unwrap_err().to_string();
        assert!(refusal.contains("version 2"), "{refusal}");
        assert_eq!(
            Transaction::begin_migration(&database)
                .unwrap()
                .value::<i64>("SELECT v FROM t", &[])
                .unwrap(),
            2
        );
    }

    #[test]
    fn a_failure_of_schema_7_stands_unless_its_machine_has_succeeded_since() {
        let folder = tempfile::tempdir().unwrap();
        let database =
            Store::new(Box::new(Sqlite::open(&folder.path().join("states.db")).unwrap()));
        run(&database, &MIGRATIONS[..7]).unwrap();
        let old = "INSERT INTO statuses VALUES (1, 'a', 'FAILED', 1), (2, 'b', 'TIMED_OUT', 2),
                   (3, 'a', 'SUCCEEDED', 3), (4, 'a', 'FAILED', 4), (5, 'a', 'ABORTED', 5)";
        database.borrow_mut().define(old).unwrap();
        migrate(&database).unwrap();
        let standing =
            Transaction::begin_migration(&database).unwrap().standing_failures().unwrap();
        let standing = standing.iter().map(|failures| (failures.latest, failures.count));
        assert_eq!(Vec::from_iter(standing), [(4, 1), (2, 1)]);
    }
}
