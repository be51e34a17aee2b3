//! Guarding a delete through a view, whose rows are those of the tables beneath it.

use stores::{ErrorKind, Reaction, Result, TableName};

use super::clearing::{bar_referrers, reaches_on, referring};
use crate::link::Link;

const ADVICE: &str = "Load the table itself, or use MergeKeys without DeleteMissing";

/// The tables and views that a delete through a view can reach, at any depth.
pub(super) async fn beneath(link: &mut Link, view: &TableName) -> Result<Vec<TableName>> {
    let unknown = |view: &TableName| {
        ErrorKind::InvalidInput
            .because(format!(
                "this user cannot see all tables beneath the view {view}, nor what a delete from them would change"
            ))
            .and(ADVICE)
    };
    let (mut found, mut views) = (Vec::new(), vec![view.clone()]);
    while let Some(view) = views.pop() {
        let way = link.syntax.beneath(&view).ok_or_else(|| unknown(&view))?;
        let rows = link.texts(&way.query).await?;
        for name in (way.tables)(rows).ok_or_else(|| unknown(&view))? {
            let table = link.find(&name).await?.ok_or_else(|| unknown(&view))?;
            if !found.contains(&table) {
                views.extend(link.connection.is_view(&table).await?.then(|| table.clone()));
                found.push(table);
            }
        }
    }
    Ok(found)
}

/// The rows that refer to tables beneath a view. SQL cannot tell which rows of those the view stands for, so they
/// are counted before the delete and after it, while no other session can change them.
pub(super) struct Watch(Vec<Referring>);

struct Referring {
    child: TableName,
    parent: TableName,
    rows: String,
    /// `None` if a change would not show in the count.
    before: Option<u64>,
}

impl Watch {
    pub(super) async fn start(link: &mut Link, tables: &[TableName], doomed: &str) -> Result<Self> {
        let mut watched = Vec::new();
        for parent in tables {
            let referrers = link.connection.referrers(parent).await?;
            for (child, key) in referrers.into_iter().filter(|(_, key)| reaches_on(key)) {
                bar_referrers(link, &child, doomed).await?;
                let rows = referring(&*link.syntax, &child, &key);
                let count = link.count(&rows).await?;
                let is_blind = (key.on_delete == Reaction::SetDefault && count > 0)
                    || link.connection.row_filter(&child).await?.is_some();
                let before = (!is_blind).then_some(count);
                watched.push(Referring { child, parent: parent.clone(), rows, before });
            }
        }
        Ok(Self(watched))
    }

    /// Comes after a delete that has removed rows.
    pub(super) async fn check(self, link: &mut Link) -> Result<()> {
        for Referring { child, parent, rows, before } in self.0 {
            if before != Some(link.count(&rows).await?) {
                return Err(ErrorKind::InvalidInput
                    .because(format!(
                        "removing the view's rows could also change {child}, through the ON DELETE action of its foreign key to {parent}"
                    ))
                    .and(ADVICE));
            }
        }
        Ok(())
    }
}
