//! What only the text of a `CREATE` statement tells.

use stores::lexicon::Token;
use stores::{Check, Deferral};

use super::syntax::LEXICON;

/// The items in a statement's first parentheses: a table's columns, then its constraints.
pub(super) struct Definition<'a>(Vec<Vec<&'a str>>);

/// The tokens of some SQL, with all that stands in parentheses as one.
fn terms(sql: &str) -> Vec<&str> {
    let (mut terms, mut at, mut start, mut depth) = (Vec::new(), 0, 0, 0);
    while at < sql.len()
        && let Ok((kind, length)) = LEXICON.token(&sql[at..], 0)
    {
        if depth == 0 {
            start = at;
        }
        depth += i32::from(sql[at..].starts_with('(')) - i32::from(sql[at..].starts_with(')'));
        at += length;
        if depth == 0 && kind != Token::Blank {
            terms.push(&sql[start..at]);
        }
    }
    terms
}

fn inside(term: &str) -> Option<&str> {
    term.strip_prefix('(')?.strip_suffix(')')
}

/// What follows a word in an item, for each time that it stands there, and the name that `CONSTRAINT` gave it.
fn after<'a, 'b>(
    item: &'b [&'a str],
    word: &'b str,
) -> impl Iterator<Item = (&'b [&'a str], Option<&'a str>)> {
    (0..item.len()).filter(move |at| item[*at].eq_ignore_ascii_case(word)).map(move |at| {
        let name = match item[..at] {
            [.., before, name] if before.eq_ignore_ascii_case("constraint") => Some(name),
            _ => None,
        };
        (&item[at + 1..], name.map(|name| name.trim_matches(['"', '`', '[', ']'])))
    })
}

/// An index's statement from its columns on.
pub(super) fn index_columns(sql: &str) -> String {
    let columns = terms(sql).into_iter().find(|term| inside(term).is_some());
    columns.and_then(|columns| sql.find(columns)).map_or(sql, |at| &sql[at..]).to_owned()
}

/// The tables that a trigger deletes from. Its statements name no schema.
pub(super) fn deletes_from(trigger: &str) -> Vec<String> {
    let unquoted = |name: &str| match name.chars().next() {
        Some('[') => name[1..name.len() - 1].to_owned(),
        Some('"' | '`' | '\'') => name[1..name.len() - 1].replace(&name[..1].repeat(2), &name[..1]),
        _ => name.to_owned(),
    };
    let is_delete = |words: &&[&str]| {
        words[0].eq_ignore_ascii_case("delete") && words[1].eq_ignore_ascii_case("from")
    };
    terms(trigger).windows(3).filter(is_delete).map(|words| unquoted(words[2])).collect()
}

/// Whether a delete fires a trigger. These words are reserved, so the first of them is its event.
pub(super) fn is_on_delete(trigger: &str) -> bool {
    let mut words = terms(trigger).into_iter().map(str::to_ascii_lowercase);
    let event = words.find(|word| matches!(word.as_str(), "delete" | "insert" | "update"));
    event.is_none_or(|event| event == "delete")
}

impl<'a> Definition<'a> {
    pub(super) fn parse(sql: &'a str) -> Self {
        let items = terms(terms(sql).into_iter().find_map(inside).unwrap_or_default());
        Self(items.split(|term| *term == ",").map(<[_]>::to_vec).collect())
    }

    /// The expression that computes the column of this place.
    pub(super) fn generated(&self, column: usize) -> Option<&'a str> {
        after(self.0.get(column)?, "as").find_map(|(rest, _)| inside(rest.first()?))
    }

    /// The collation of the column of this place, unless it is the usual one.
    pub(super) fn collation(&self, column: usize) -> Option<&'a str> {
        let (rest, _) = after(self.0.get(column)?, "collate").last()?;
        let name = rest.first()?.trim_matches(['"', '\'', '`', '[', ']']);
        (!name.eq_ignore_ascii_case("binary")).then_some(name)
    }

    /// Whether a constraint has it drop a row or change a value, and not fail.
    pub(super) fn hides_conflicts(&self) -> bool {
        let mut clauses = self.0.iter().flat_map(|item| item.windows(3));
        clauses.any(|words| {
            matches!(&*words.join(" ").to_lowercase(), "on conflict ignore" | "on conflict replace")
        })
    }

    pub(super) fn checks(&self, table: &str) -> Vec<Check> {
        let checks = self.0.iter().flat_map(|item| after(item, "check")).enumerate();
        let check = |(index, (rest, name)): (usize, (&[&str], Option<&str>))| {
            let name = name.map_or_else(|| format!("{table}_check{}", index + 1), str::to_owned);
            Some(Check { name, sql: inside(rest.first()?)?.to_owned() })
        };
        checks.filter_map(check).collect()
    }

    /// When each foreign key is checked, in the order in which they are written.
    pub(super) fn deferrals(&self) -> Vec<Deferral> {
        let deferral = |(rest, _): (&[&str], _)| match rest.join(" ").to_lowercase() {
            words if words.contains("not deferrable") || !words.contains(" deferrable") => {
                Deferral::Never
            }
            words if words.contains("initially deferred") => Deferral::ByDefault,
            _ => Deferral::OnRequest,
        };
        self.0.iter().flat_map(|item| after(item, "references")).map(deferral).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_tables_that_a_trigger_deletes_from() {
        let trigger = "CREATE TRIGGER d INSTEAD OF DELETE ON v BEGIN -- DELETE FROM no\n\
            delete /* it */ from größe_1; DELETE FROM \"a\"\"b\" WHERE x = 'DELETE FROM no'; DELETE FROM[c d]; END";
        assert_eq!(deletes_from(trigger), ["größe_1", "a\"b", "c d"]);
    }

    #[test]
    fn finds_what_the_pragmas_leave_out() {
        let table = Definition::parse(
            "CREATE TABLE \"a(\" ([check] DECIMAL(4,2) CHECK (a IN (1, ')')) REFERENCES p, -- x,\n\
             b AS (a + 1), CONSTRAINT \"c\" CHECK (b > 0), FOREIGN KEY (b) REFERENCES p (id) DEFERRABLE INITIALLY DEFERRED)",
        );
        let checks: Vec<_> =
            table.checks("t").into_iter().map(|check| [check.name, check.sql]).collect();
        assert_eq!(checks, [["t_check1", "a IN (1, ')')"], ["c", "b > 0"]]);
        assert_eq!([table.generated(0), table.generated(1)], [None, Some("a + 1")]);
        assert_eq!(table.deferrals(), [Deferral::Never, Deferral::ByDefault]);
        assert_eq!(
            index_columns("CREATE INDEX \"(\" ON t(lower(a)) WHERE b >= 1.5"),
            "(lower(a)) WHERE b >= 1.5"
        );
    }
}
