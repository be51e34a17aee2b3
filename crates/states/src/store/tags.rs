//! Tags, under the ARN of what they label.

use protocol::Tag;

use super::{Result, Transaction};

impl Transaction<'_> {
    pub(crate) fn put_tags(&self, resource: &str, tags: &[Tag]) -> Result<()> {
        let sql = "INSERT INTO tags (resource, key, value) VALUES (?1, ?2, ?3)
                   ON CONFLICT (resource, key) DO UPDATE SET value = excluded.value";
        tags.iter().try_for_each(|tag| self.execute(sql, &[&resource, &tag.key, &tag.value]))
    }

    /// In order of key.
    pub(crate) fn tags(&self, resource: &str) -> Result<Vec<Tag>> {
        let sql = "SELECT key, value FROM tags WHERE resource = ?1 ORDER BY key";
        self.all(sql, &[&resource], |row| Ok(Tag { key: row.take()?, value: row.take()? }))
    }

    /// With their resources, which follow `after` up to and including `last`.
    pub(crate) fn tags_between(&self, after: &str, last: &str) -> Result<Vec<(String, Tag)>> {
        let sql = "SELECT resource, key, value FROM tags WHERE resource > ?1 AND resource <= ?2
                   ORDER BY resource, key";
        self.all(sql, &[&after, &last], |row| {
            Ok((row.take()?, Tag { key: row.take()?, value: row.take()? }))
        })
    }

    pub(crate) fn delete_tag(&self, resource: &str, key: &str) -> Result<()> {
        self.execute("DELETE FROM tags WHERE resource = ?1 AND key = ?2", &[&resource, &key])
    }

    pub(crate) fn delete_tags(&self, resource: &str) -> Result<()> {
        self.execute("DELETE FROM tags WHERE resource = ?1", &[&resource])
    }
}
