//! Bringing a table in line with the staged rows, by key.

use stores::{ColumnStructure, ErrorKind, Filling, Loaded, Mode, Result};

use super::clearing::{ADVICE, Deletion};
use super::staged::{Staged, is_intercepted, names};
use crate::link::Link;

pub(super) struct Merge<'a> {
    pub(super) staged: &'a Staged,
    pub(super) keys: &'a [ColumnStructure],
    pub(super) mode: &'a Mode,
}

impl Merge<'_> {
    /// Merges the rows that wait.
    pub(super) async fn apply(&self, link: &mut Link) -> Result<Loaded> {
        self.refuse_null_keys(link).await?;
        if !matches!(self.mode, Mode::Delete { .. }) {
            return self.upsert(link).await;
        }
        Ok(Loaded { deleted: self.delete(link, "EXISTS").await?, ..Loaded::default() })
    }

    /// Merges the rows when they are all there is.
    pub(super) async fn apply_whole(&self, link: &mut Link) -> Result<Loaded> {
        if let Mode::Delete { .. } = self.mode {
            return self.apply(link).await;
        }
        self.refuse_null_keys(link).await?;
        self.refuse_duplicates(link).await?;
        let target = &self.staged.target;
        if !matches!(self.mode, Mode::Merge { delete_missing: true, .. }) {
            self.upsert(link).await
        } else if self.staged.rows == 0 {
            Err(ErrorKind::InvalidInput
                .because("the source has no rows, so DeleteMissing would empty the table"))
        } else if target.foreign_keys.iter().any(|key| key.parent == target.name) {
            // Rows that refer to each other must be re-pointed first.
            let loaded = self.upsert(link).await?;
            Ok(Loaded { deleted: self.delete(link, "NOT EXISTS").await?, ..loaded })
        } else {
            // Deleting first frees unique values for other rows.
            let deleted = self.delete(link, "NOT EXISTS").await?;
            Ok(Loaded { deleted, ..self.upsert(link).await? })
        }
    }

    async fn upsert(&self, link: &mut Link) -> Result<Loaded> {
        let staged = self.staged;
        // A text key can be equal and yet differ, as in its case.
        let may_differ =
            |column: &&ColumnStructure| column.logical.is_text() || !self.keys.contains(column);
        let (fixed, free): (Vec<_>, Vec<_>) =
            (staged.into.columns.iter().filter(may_differ).cloned()).partition(|column| {
                matches!(column.filling, Some(Filling::Counter { always: true, .. }))
            });
        let changed = |columns| {
            format!(
                "{} AND {} AND {}",
                staged.equal(self.keys),
                staged.waiting(),
                staged.differ(columns)
            )
        };
        let pairs = format!("{}, {} WHERE", staged.stage(), staged.table());
        if !fixed.is_empty() && link.has_rows(&format!("{pairs} {}", changed(&fixed))).await? {
            return Err(ErrorKind::BadData.because(format!(
                "a row has another value in {}, and an identity that is always generated cannot be updated",
                names(&fixed).join(", ")
            )));
        }
        if let Mode::Update { .. } = self.mode {
            let updated = if free.is_empty() {
                0
            } else {
                staged.update(link, &free, &changed(&free)).await?
            };
            return Ok(Loaded { updated, ..Loaded::default() });
        }
        let is_new = staged.is_new(self.keys);
        let absent = format!("{} WHERE {is_new}", staged.stage());
        let outdated = || format!("{pairs} {}", changed(&free));
        let is_filtered = !staged.target.is_view
            && link.connection.update_filter(&staged.target.name).await?.is_some();
        let expected = match is_filtered || is_intercepted(&staged.target) {
            true if free.is_empty() => Some((link.count(&absent).await?, 0)),
            true => Some((link.count(&absent).await?, link.count(&outdated()).await?)),
            false => None,
        };

        // Updating first frees unique values for new rows. A changed row may refer to a new one of its own table.
        let inserts_first =
            staged.target.foreign_keys.iter().any(|key| key.parent == staged.target.name);
        let mut loaded = Loaded::default();
        if inserts_first {
            loaded.inserted = staged.insert(link, &staged.into, &is_new).await?;
        }
        if !free.is_empty() {
            loaded.updated = staged.update(link, &free, &changed(&free)).await?;
        }
        if !inserts_first {
            loaded.inserted = staged.insert(link, &staged.into, &is_new).await?;
        }

        let Some((new, different)) = expected else { return Ok(loaded) };
        let still_absent = link.count(&absent).await?;
        if still_absent > new.saturating_sub(loaded.inserted) {
            return Err(ErrorKind::BadData.because(
                "an inserted row cannot be found by its key, so every merge would add it again: \
                 a policy or the view hides it, or a trigger changes its key",
            ));
        }
        if loaded.updated < different {
            // SQLite does not count what a view's triggers update.
            let mended = different.saturating_sub(link.count(&outdated()).await?);
            loaded.updated = loaded.updated.max(mended);
        }
        if is_filtered && loaded.updated < different {
            return Err(ErrorKind::BadData
                .because("a policy or a trigger keeps a changed row from being updated"));
        }
        let skipped = still_absent + different.saturating_sub(loaded.updated);
        Ok(Loaded { inserted: new - still_absent, skipped, ..loaded })
    }

    /// Deletes the rows for which a staged one does, or does not, exist.
    async fn delete(&self, link: &mut Link, exists: &str) -> Result<u64> {
        let staged = self.staged;
        let doomed = format!(
            "{exists} (SELECT 1 FROM {} WHERE {} AND {})",
            staged.stage(),
            staged.equal(self.keys),
            staged.waiting()
        );
        Deletion {
            table: &staged.target,
            condition: Some(&doomed),
            sweeps: matches!(self.mode, Mode::Merge { .. }),
            checks_wait: false,
            advice: ADVICE,
        }
        .run(link)
        .await
    }

    async fn refuse_null_keys(&self, link: &mut Link) -> Result<()> {
        let staged = self.staged;
        for ColumnStructure { name, .. } in self.keys {
            if link
                .has_rows(&format!(
                    "{} WHERE {} AND {} IS NULL",
                    staged.stage(),
                    staged.waiting(),
                    staged.of("s", name)
                ))
                .await?
            {
                return Err(
                    ErrorKind::BadData.because(format!("column {name}: a merge key is NULL"))
                );
            }
        }
        Ok(())
    }

    pub(super) async fn refuse_duplicates(&self, link: &mut Link) -> Result<()> {
        if let Mode::Delete { .. } = self.mode {
            return Ok(());
        }
        let Some(key) = self.staged.duplicate(link, self.keys).await? else { return Ok(()) };
        let keys = names(self.keys).join(", ");
        Err(ErrorKind::BadData
            .because(format!("the source has a duplicate merge key: ({keys})=({key})")))
    }
}
