//! Telling from a table's rows that it has been emptied, which needs no right beyond reading them.

use futures_util::TryStreamExt;
use sha2::{Digest, Sha256};
use stores::{Census, Result, Structure};

use crate::engine::Reply;
use crate::link::Link;
use crate::source::reaches;

pub(super) async fn take(
    link: &mut Link,
    table: &Structure,
    keys: &[usize],
    watermark: Option<(usize, &str)>,
) -> Result<Census> {
    let is_recent = watermark
        .and_then(|(column, mark)| reaches(&*link.syntax, &table.columns[column], mark))
        .unwrap_or_else(|| "1 = 0".to_owned());
    let sql = format!(
        "SELECT COUNT(*), COUNT(CASE WHEN {is_recent} THEN 1 END) FROM {}",
        link.syntax.table(&table.name)
    );
    let counts = link.numbers(&sql).await?.concat();
    let [rows, recent] = [0, 1].map(|place| counts.get(place).copied().unwrap_or(0));
    Ok(Census { rows, recent, first: lowest_key(link, table, keys).await? })
}

/// As a digest, since the records have other readers than the table. A value that cannot be read counts as NULL.
async fn lowest_key(link: &mut Link, table: &Structure, keys: &[usize]) -> Result<String> {
    let syntax = link.syntax.clone();
    let keys = keys.iter().map(|key| &table.columns[*key]);
    let (values, order): (Vec<_>, Vec<_>) = keys
        .map(|key| (syntax.reading(key), format!("t.{}", syntax.identifier(&key.name))))
        .unzip();
    let sql = syntax.first_row(&format!(
        "SELECT {} FROM {} t ORDER BY {}",
        values.join(", "),
        syntax.table(&table.name),
        order.join(", ")
    ));
    let (mut replies, mut digest) = (link.connection.run(&sql), Sha256::new());
    while let Some(reply) = replies.try_next().await? {
        if let Reply::Rows(chunk) = reply
            && !chunk.batch.is_empty()
        {
            for column in 0..values.len() {
                digest.update(chunk.batch.text(0, column).unwrap_or_default() + "\0");
            }
        }
    }
    Ok(hex::encode(&digest.finalize()[..16]))
}
