//! Finding out whether a delete would cascade into a table that the role cannot see.

use stores::{Error, ErrorKind, Result, TableName};

use super::clearing::reaches_on;
use crate::link::Link;

/// Why a delete from the table might change another one beside the `seen`, if it might.
pub(super) async fn cascade(
    link: &mut Link,
    table: &TableName,
    seen: &[TableName],
) -> Result<Option<Error>> {
    let Some(ways) = link.syntax.hidden_cascades(table, seen) else { return Ok(None) };
    match link.column(&ways.listed).await {
        Ok(hidden) => {
            return Ok(hidden.first().map(|child| {
                ErrorKind::InvalidInput
                    .because(format!(
                        "removing the table's rows could also change {child}, through the ON DELETE action of its foreign key"
                    ))
                    .and("Grant the user SELECT on that table, so that the load can see whether it would")
            }));
        }
        Err(error) if error.kind() != ErrorKind::QueryFailed => return Err(error),
        Err(_) => {}
    }
    if let Some(opened) = ways.opened
        && !opens_others(link, table, opened).await?
    {
        return Ok(None);
    }
    Ok(Some(
        ErrorKind::InvalidInput
            .because("removing the table's rows could also change another table, through a trigger or through a foreign key that the user cannot see")
            .and(format_args!("Grant the user {}, so that the load can tell which", ways.right)),
    ))
}

/// The tables that a delete changes through the foreign keys that the role sees, at any depth.
async fn reached(link: &mut Link, table: &TableName) -> Result<Vec<TableName>> {
    let (mut reached, mut parents) = (Vec::new(), vec![table.clone()]);
    while let Some(parent) = parents.pop() {
        for (child, key) in link.connection.referrers(&parent).await? {
            if reaches_on(&key) && !reached.contains(&child) {
                reached.push(child.clone());
                parents.push(child);
            }
        }
    }
    Ok(reached)
}

/// Whether a delete opens more tables than the foreign keys that the role sees account for.
pub(super) async fn opens_others(link: &mut Link, table: &TableName, opened: &str) -> Result<bool> {
    let known = 1 + reached(link, table).await?.len() as u64;
    // The first use of a table also opens those that hold its statistics.
    for _ in 0..2 {
        let before = link.total(opened).await?;
        link.execute(&format!("DELETE FROM {} WHERE 1 = 0", link.syntax.table(table))).await?;
        if link.total(opened).await? <= before + known {
            return Ok(false);
        }
    }
    Ok(true)
}
