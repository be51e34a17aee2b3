//! A delete that does no more than the `TRUNCATE` that it stands for.

use stores::{Error, ErrorKind, Result, Structure, TableName};

use super::clearing::Deletion;
use super::triggers::Guard;
use crate::link::Link;

const ADVICE: &str = "If a DELETE is meant, write it as one";

pub(super) async fn run(link: &mut Link, table: &Structure) -> Result<()> {
    let obstacle = match table.is_view {
        true => Some("it is a view".to_owned()),
        false => link.connection.row_filter(&table.name).await?,
    };
    if let Some(obstacle) = obstacle {
        let cause = format!("{} cannot be truncated: {obstacle}", table.name);
        return Err(ErrorKind::InvalidInput.because(cause).and(ADVICE));
    }
    let triggers = Guard::start(link, &table.name, refusal).await?;
    let before = triggers.count(link).await?;
    // Without a condition, rows that refer to each other would be updated first, which has triggers too.
    let condition = Some("1 = 1");
    let deletion = Deletion { table, condition, sweeps: false, checks_wait: false, advice: ADVICE };
    let deleted = deletion.run(link).await?;
    triggers.check(link, before, deleted).await
}

fn refusal(table: &TableName, what: &str) -> Error {
    ErrorKind::InvalidInput
        .because(format!(
            "the TRUNCATE of {table} has to run as a DELETE, which would set off {what}"
        ))
        .and(ADVICE)
}
