//! The activities that workers have registered.

use asl::Millis;

use super::{Result, Transaction, database::Row};

pub(crate) struct Activity {
    pub(crate) name: String,
    pub(crate) created_at: Millis,
}

fn read(row: &mut Row) -> Result<Activity> {
    Ok(Activity { name: row.take()?, created_at: row.take()? })
}

impl Transaction<'_> {
    pub(crate) fn add_activity(&self, activity: &Activity) -> Result<()> {
        self.execute(
            "INSERT INTO activities (name, created_at) VALUES (?1, ?2)",
            &[&activity.name, &activity.created_at],
        )
    }

    pub(crate) fn activity(&self, name: &str) -> Result<Option<Activity>> {
        self.optional("SELECT name, created_at FROM activities WHERE name = ?1", &[&name], read)
    }

    /// In order of name.
    pub(crate) fn activities(&self, after: &str, limit: u32) -> Result<Vec<Activity>> {
        let sql = "SELECT name, created_at FROM activities WHERE name > ?1 ORDER BY name LIMIT ?2";
        self.all(sql, &[&after, &limit], read)
    }
}
