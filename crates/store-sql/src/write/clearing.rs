//! Deleting a table's rows without changing another table.

use stores::{Error, ErrorKind, ForeignKey, Reaction, Result, Structure, TableName};

use super::hidden;
use super::staged::{all, is_intercepted};
use super::views::{self, Watch};
use crate::engine::Syntax;
use crate::link::Link;

/// A delete of the rows, called `t`, that meet a condition.
pub(super) struct Deletion<'a> {
    pub(super) table: &'a Structure,
    /// `None` for all rows.
    pub(super) condition: Option<&'a str>,
    /// Whether no old row may stay, so that those which a policy hides would have to go too.
    pub(super) sweeps: bool,
    /// Whether the engine's own checks may wait to see if the rows come back.
    pub(super) checks_wait: bool,
    pub(super) advice: &'static str,
}

impl Deletion<'_> {
    /// Gives the number of rows deleted.
    pub(super) async fn run(&self, link: &mut Link) -> Result<u64> {
        self.run_with_hint(link, "").await
    }

    pub(super) async fn run_with_hint(&self, link: &mut Link, hint: &str) -> Result<u64> {
        let (table, condition) =
            (link.syntax.table(&self.table.name), self.condition.unwrap_or("1 = 1"));
        let doomed = format!("{table} t WHERE {condition}");
        let beneath = match self.table.is_view {
            true => views::beneath(link, &self.table.name).await?,
            false => Vec::new(),
        };
        let is_filtered = self.refuse_filters(link, &beneath).await?;
        let watch = Watch::start(link, &beneath, &doomed).await?;
        let referrers = link.connection.referrers(&self.table.name).await?;
        for (child, _) in referrers.iter().filter(|(_, key)| reaches_on(key)) {
            if let Some(filter) = link.connection.row_filter(child).await?
                && link.has_rows(&doomed).await?
            {
                return Err(ErrorKind::QueryFailed.because(format!(
                    "deleting from {} could change {child} unnoticed: {filter}",
                    self.table.name
                )));
            }
            bar_referrers(link, child, &doomed).await?;
        }
        let seen: Vec<_> = referrers.iter().map(|(child, _)| child.clone()).collect();
        if let Some(refusal) = hidden::cascade(link, &self.table.name, &seen).await?
            && link.has_rows(&doomed).await?
        {
            return Err(refusal);
        }
        let (own, others): (Vec<_>, Vec<_>) =
            referrers.into_iter().partition(|(child, _)| *child == self.table.name);
        for (child, key) in others {
            self.refuse_referring_rows(link, &child, &key).await?;
        }
        // Rows that stay must go on referring as they did.
        let mut staying = Vec::new();
        for (_, key) in own.iter().filter(|(_, key)| self.condition.is_some() && reaches_on(key)) {
            let referring = referring(&*link.syntax, &self.table.name, key);
            staying.push((
                link.count(&format!("{referring} AND NOT ({condition})")).await?,
                referring,
            ));
        }
        // The engine does not count rows that went through a cascade or a view.
        let counted = match own.is_empty() && !self.table.is_view {
            true => None,
            false => Some(link.count(&doomed).await?),
        };

        if self.condition.is_none() && link.syntax.checks_each_row() {
            for (_, key) in &own {
                self.untie(link, key).await?;
            }
        }

        let sql = match self.condition {
            Some(condition) => link.syntax.delete(self.table, condition) + hint,
            None => format!("DELETE FROM {table}"),
        };
        // As BadData, a refusal would be taken for the fault of the row that is being written.
        let deleted = link.execute(&sql).await.map_err(|error| match error.kind() {
            ErrorKind::BadData => {
                ErrorKind::QueryFailed.because(error.to_string()).at("deleting the old rows")
            }
            _ => error,
        })?;
        for (before, referring) in staying {
            if link.count(&referring).await? != before {
                return Err(self.would_change(
                    "rows that should stay, through the table's foreign key to itself",
                ));
            }
        }
        let deleted = counted.unwrap_or(deleted);
        if deleted > 0 {
            watch.check(link).await?;
        }
        if (is_filtered || is_intercepted(self.table)) && link.has_rows(&doomed).await? {
            return Err(ErrorKind::QueryFailed
                .because("a policy or a trigger kept old rows from being deleted"));
        }
        Ok(deleted)
    }

    /// Says whether a policy limits the delete, where it may.
    async fn refuse_filters(&self, link: &mut Link, beneath: &[TableName]) -> Result<bool> {
        for name in [&self.table.name].into_iter().chain(beneath) {
            let Some(filter) = link.connection.row_filter(name).await? else { continue };
            if !self.sweeps {
                return Ok(true);
            }
            return Err(ErrorKind::InvalidInput
                .because(format!("old rows of {name} could stay: {filter}"))
                .and(match self.condition {
                    None => "To replace just the rows that this user sees, set ReplaceBy to Delete",
                    Some(_) => "To keep them, leave out DeleteMissing",
                }));
        }
        Ok(false)
    }

    /// Makes the rows refer to each other no more, so that they can go in any order.
    async fn untie(&self, link: &mut Link, key: &ForeignKey) -> Result<()> {
        let mut columns = self.table.columns.iter();
        let Some(column) =
            columns.find(|column| column.nullable && key.columns.contains(&column.name))
        else {
            return Ok(());
        };
        let (table, name) =
            (link.syntax.table(&self.table.name), link.syntax.identifier(&column.name));
        link.mark().await?;
        let untied = link
            .execute(&format!("UPDATE {table} SET {name} = NULL WHERE {name} IS NOT NULL"))
            .await;
        // If a check or a missing right forbids it, the delete may succeed all the same.
        link.settle(untied, true).await.map(drop)
    }

    async fn refuse_referring_rows(
        &self,
        link: &mut Link,
        child: &TableName,
        key: &ForeignKey,
    ) -> Result<()> {
        if self.checks_wait && !reaches_on(key) {
            return Ok(());
        }
        let syntax = link.syntax.clone();
        let pairs = key.parent_columns.iter().zip(&key.columns);
        let refers = all(pairs.map(|(parent, own)| {
            format!("t.{} = c.{}", syntax.identifier(parent), syntax.identifier(own))
        }));
        let (parent, condition) =
            (syntax.table(&self.table.name), self.condition.unwrap_or("1 = 1"));
        if !link
            .has_rows(&format!(
                "{} c, {parent} t WHERE {refers} AND {condition}",
                syntax.table(child)
            ))
            .await?
        {
            return Ok(());
        }
        Err(match reaches_on(key) {
            true => self
                .would_change(&format!("{child}, through the ON DELETE action of its foreign key")),
            false => ErrorKind::InvalidInput
                .because(format!("rows of {child} refer to rows that would be deleted"))
                .and(self.advice),
        })
    }

    fn would_change(&self, what: &str) -> Error {
        ErrorKind::InvalidInput
            .because(format!("removing the table's rows would also change {what}"))
            .and(self.advice)
    }
}

pub(super) const ADVICE: &str = "Use MergeKeys without DeleteMissing, or remove those rows first";

/// A row that another session added between our check and the delete would go with its parent, unseen.
pub(super) async fn bar_referrers(link: &mut Link, child: &TableName, doomed: &str) -> Result<()> {
    let Some(sql) = link.syntax.bar_referrers(child, doomed) else { return Ok(()) };
    let barred = link.execute(&sql).await.map(drop);
    barred.map_err(|error| error.at(format_args!("keeping the delete from cascading into {child}")))
}

/// The rows, called `t`, that refer to some row by a key of their table.
pub(super) fn referring(syntax: &dyn Syntax, table: &TableName, key: &ForeignKey) -> String {
    let refers =
        key.columns.iter().map(|name| format!("t.{} IS NOT NULL", syntax.identifier(name)));
    format!("{} t WHERE {}", syntax.table(table), all(refers))
}

pub(super) fn reaches_on(key: &ForeignKey) -> bool {
    !matches!(key.on_delete, Reaction::NoAction | Reaction::Restrict)
}
