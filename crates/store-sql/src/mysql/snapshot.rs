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
    let mentions = Mentions::picked(session, query, in_table_position).await?;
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

#[derive(Clone, Copy, PartialEq)]
enum Clause {
    /// Also any that is not known.
    Tables,
    /// That of a join, which a comma ends.
    Condition,
    Values,
}

/// Leaves out the words that are sure to name no table.
fn in_table_position(words: Vec<&str>) -> Vec<&str> {
    let (mut clause, mut outer, mut previous) = (Clause::Tables, Vec::new(), String::new());
    // MariaDB takes IN ('T', 't') for = 'T' and looks for that file alone, unless the list has another name.
    let mut kept = vec!["_transload_no_table"];
    for word in words {
        let lower = word.to_ascii_lowercase();
        // After a dot it is a name, and after FOR part of an index hint.
        let is_keyword = previous != "." && previous != "for";
        match lower.as_str() {
            "(" => {
                outer.push(clause);
                if clause == Clause::Condition {
                    clause = Clause::Values;
                }
            }
            ")" => clause = outer.pop().unwrap_or(Clause::Tables),
            "," if clause == Clause::Condition => clause = Clause::Tables,
            "from" | "join" | "straight_join" | "table" | ";" => clause = Clause::Tables,
            "select" | "where" | "group" | "having" | "order" if is_keyword => {
                clause = Clause::Values
            }
            "on" if is_keyword => clause = Clause::Condition,
            // A keyword may hide in a comment that is run, or behind a number, as in 1e0from.
            _ if lower.starts_with("/*")
                || lower.starts_with(|first: char| first.is_ascii_digit())
                    && (lower.ends_with("from") || lower.ends_with("join")) =>
            {
                clause = Clause::Tables;
            }
            _ if clause == Clause::Tables => kept.push(word),
            _ => {}
        }
        previous = lower;
    }
    kept
}

/// A condition on a list of tables. A name counts only in the default schema or in one that is named too.
pub(super) fn named(among: crate::engine::Among) -> String {
    format!("{} AND (table_schema = DATABASE() OR {})", among("table_name"), among("table_schema"))
}
