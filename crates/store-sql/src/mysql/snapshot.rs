//! Refusing tables that a snapshot would show as they are later, since their engine keeps no old rows.

use stores::{ErrorKind, Result, Structure};

use crate::engine::Connection;
use crate::mentions::Mentions;

/// How a table's structure starts the name of any engine but InnoDB.
pub(crate) const OTHER_ENGINE: &str = "storage engine ";

pub(crate) async fn check_table(session: &mut dyn Connection, table: &Structure) -> Result<()> {
    if !table.is_view && !table.left_out.iter().any(|part| part.starts_with(OTHER_ENGINE)) {
        return Ok(());
    }
    let name = session.syntax().table(&table.name);
    check_query(session, &name).await
}

pub(crate) async fn check_query(session: &mut dyn Connection, query: &str) -> Result<()> {
    let mentions = Mentions::of(session, query).await?;
    let sql = format!(
        "SELECT CONCAT(table_schema, '.', table_name, ' is stored by ', engine) \
         FROM information_schema.tables JOIN information_schema.engines USING (engine) \
         WHERE {} AND table_type = 'BASE TABLE' AND transactions = 'NO'",
        named(&|column| mentions.among(column))
    );
    let found = crate::texts(session, &sql).await?.concat().pop().flatten();
    let Some(found) = found else { return Ok(()) };
    Err(ErrorKind::QueryFailed
        .because(format!("{found}, which cannot show it at the same moment as other tables"))
        .and("Convert it to InnoDB. Or stop what writes to it, and use a mysql store with Writers Stopped=true"))
}

/// A condition on a list of tables. A name counts only in the default schema or in one that is named too.
pub(super) fn named(among: crate::engine::Among) -> String {
    format!("{} AND (table_schema = DATABASE() OR {})", among("table_name"), among("table_schema"))
}
