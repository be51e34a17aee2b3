//! Tasks that empty a table which a destination then fills. If they committed first, a failed load would leave it empty.

use std::collections::HashMap;

use stores::lexicon::{Lexicon, Token, is_word};
use stores::{ErrorKind, Result, TableName};

use super::steps::read_table_name;
use crate::bulk_insert::columns::same_name;
use crate::migrate::plan::{Action, Removal, Removed, SqlStep, Stage, Step};

/// The engine is not known here, so every engine's quotes count.
const LEXICON: Lexicon =
    Lexicon { backticks: true, brackets: true, dollar_strings: true, ..Lexicon::STANDARD };

/// Has each such task commit with that destination, or refuses it. Gives whether there is one.
pub(super) fn join(stages: &mut [Stage]) -> Result<bool> {
    // Going backwards: for each store and table the next stage that fills it, and the next stage of tables.
    let mut filled_in = HashMap::new();
    let mut next_tables = None;
    // The stage of tables, if only removals lie between here and there.
    let mut within_reach: Option<Reach> = None;
    let mut joined = Vec::new();
    for (index, stage) in stages.iter().enumerate().rev() {
        for step in stage {
            let task = match step {
                Step::Sql(task) => task,
                Step::Table(table) => {
                    let store = table.destination.to_lowercase();
                    if matches!(table.action, Action::Insert | Action::Merge(_)) {
                        filled_in.insert((store.clone(), table.table.table.to_lowercase()), index);
                    }
                    next_tables = Some(index);
                    // An extract from the same store is meant to see what the task has done.
                    let is_apart = !same_name(&table.source, &store);
                    within_reach = is_apart.then(|| Reach { store, tasks: Vec::new() });
                    continue;
                }
            };
            let (store, script) = (task.store.to_lowercase(), Script::read(task));
            match (&mut within_reach, script.removals) {
                (Some(reach), Some(removals)) if reach.store == store => {
                    reach.tasks.push((index, removals));
                }
                _ => within_reach = None,
            }
            for table in script.emptied {
                match (filled_in.get(&(store.clone(), table.clone())), &mut within_reach) {
                    (None, _) => {}
                    (Some(stage), Some(reach)) if Some(*stage) == next_tables => {
                        joined.append(&mut reach.tasks);
                    }
                    _ => return Err(refusal(task, &table)),
                }
            }
        }
    }
    let has_joined = !joined.is_empty();
    for (index, removals) in joined {
        if let [Step::Sql(task)] = &mut stages[index][..] {
            task.removals = Some(removals);
        }
    }
    Ok(has_joined)
}

/// The tasks just before a stage of tables, by their stages, that could commit with it.
struct Reach {
    store: String,
    tasks: Vec<(usize, Vec<Removal>)>,
}

fn refusal(task: &SqlStep, table: &str) -> stores::Error {
    ErrorKind::InvalidInput
        .because(format!("{} would leave {table} without its rows if the load of it then failed", task.label))
        .and(
            "To commit with that load, a task must come straight before it, have only DELETE or TRUNCATE without \
             parameters, and run on another store than the source",
        )
        .and(r#"To have it commit first all the same, write <onexecute action="commit"/>"#)
}

/// What a task does, going by its words.
struct Script {
    /// The tables that lose rows, in lower case and without their schemas.
    emptied: Vec<String>,
    /// Its statements, if they do nothing else and can run as they are.
    removals: Option<Vec<Removal>>,
}

impl Script {
    fn read(task: &SqlStep) -> Self {
        let sql = task.script.text.as_str();
        // Engines differ in where a string with a backslash ends.
        let (mut words, mut at, mut is_plain) = (Vec::new(), 0, !sql.contains('\\'));
        while at < sql.len() {
            let (token, length) = LEXICON.token(&sql[at..], 0).unwrap_or((Token::Placeholder, 1));
            is_plain &= token != Token::Placeholder;
            if token != Token::Blank {
                words.push(Word { text: &sql[at..at + length], at });
            }
            at += length;
        }
        let statements = words.split(|word| word.text == ";").filter(|words| !words.is_empty());
        let removals: Option<_> = statements.map(|words| removal(task, words)).collect();
        let emptied = (0..words.len()).flat_map(|start| emptied(&words[start..])).collect();
        Self { emptied, removals: removals.filter(|_| is_plain) }
    }
}

#[derive(Clone, Copy)]
struct Word<'a> {
    text: &'a str,
    at: usize,
}

/// What follows a keyword, if that comes first.
fn after<'a, 'b>(words: &'a [Word<'b>], keyword: &str) -> Option<&'a [Word<'b>]> {
    let (first, rest) = words.split_first()?;
    first.text.eq_ignore_ascii_case(keyword).then_some(rest)
}

fn past<'a, 'b>(words: &'a [Word<'b>], keywords: &[&str]) -> &'a [Word<'b>] {
    keywords.iter().fold(words, |words, keyword| after(words, keyword).unwrap_or(words))
}

/// The last part of the name that comes first, and what follows it.
fn name<'a, 'b>(mut words: &'a [Word<'b>]) -> Option<(String, &'a [Word<'b>])> {
    loop {
        let (part, rest) = words.split_first()?;
        match after(rest, ".") {
            Some(more) => words = more,
            None => {
                return Some((part.text.trim_matches(['"', '`', '[', ']']).to_lowercase(), rest));
            }
        }
    }
}

/// The tables of a `DELETE`, `TRUNCATE` or `DROP TABLE` that comes first.
fn emptied(words: &[Word]) -> Vec<String> {
    let dropped = || after(after(words, "drop")?, "table");
    let mut list = after(words, "delete").or_else(|| after(words, "truncate")).or_else(dropped);
    let mut tables = Vec::new();
    while let Some((table, rest)) =
        list.and_then(|list| name(past(list, &["from", "table", "if", "exists", "only"])))
    {
        tables.push(table);
        list = after(rest, ",");
    }
    tables
}

fn removal(task: &SqlStep, words: &[Word]) -> Option<Removal> {
    let text = |words: &[Word]| {
        let (first, last) = (words.first()?, words.last()?);
        Some(&task.script.text[first.at..last.at + last.text.len()])
    };
    let sql = text(words)?.to_owned();
    let removed = match after(words, "truncate").map(|rest| past(rest, &["table"])) {
        Some(table) => match table_name(table) {
            Some((name, [])) => Removed::Truncated(name, text(table)?.to_owned()),
            _ => Removed::Unknown,
        },
        None => Removed::Deleted(names_before_where(after(words, "delete")?)),
    };
    Some(Removal { label: task.label.clone(), sql, removed })
}

/// The name that comes first, if it can be a table's, and what follows it.
fn table_name<'a, 'b>(words: &'a [Word<'b>]) -> Option<(TableName, &'a [Word<'b>])> {
    let (_, rest) = name(words)?;
    let text: String = words[..words.len() - rest.len()].iter().map(|word| word.text).collect();
    let is_name = text.starts_with(|first| is_word(first) || matches!(first, '"' | '`' | '['));
    Some((read_table_name(&text).filter(|_| is_name)?, rest))
}

/// A `DELETE` may take rows from any table of a join, and call it by an alias.
fn names_before_where(mut words: &[Word]) -> Vec<TableName> {
    let (mut names, mut depth) = (Vec::new(), 0);
    while let Some((word, mut rest)) = words.split_first() {
        match word.text.to_ascii_lowercase().as_str() {
            "(" => depth += 1,
            ")" => depth -= 1,
            "where" if depth == 0 => break,
            "from" => {}
            _ => {
                if let Some((name, more)) = table_name(words) {
                    names.push(name);
                    rest = more;
                }
            }
        }
        words = rest;
    }
    names
}
