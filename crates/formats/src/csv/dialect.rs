//! Finds a file's separator from its first rows.

use stores::{ErrorKind, Result};

use super::split::{Block, Dialect, Split, Stop};
use super::text::Text;
use crate::ReadOptions;
use crate::heading::{FIRST_ROWS, Known, has_content, usual_length};

const SEPARATORS: [(&str, &str); 4] =
    [(",", "comma"), (";", "semicolon"), ("\t", "tab"), ("|", "bar")];
/// Empty ones included.
const MAX_SAMPLED_RECORDS: usize = 2000;

/// The first rows, as one dialect reads them.
pub(super) struct Sample {
    pub(super) dialect: Dialect,
    pub(super) split: Split,
    pub(super) rows: Vec<Vec<Option<String>>>,
    pub(super) stop: Result<Stop>,
}

/// The first rows under the separator that is given, announced or found.
pub(super) fn sample(text: &mut Text, options: &ReadOptions) -> Result<Sample> {
    let announced = if options.exact { None } else { skip_announcement(text) };
    let told = options.separator.as_deref().map(checked).transpose()?.or(announced);
    let candidates = match told {
        Some(separator) => vec![separator],
        None if options.exact => vec![",".to_owned()],
        None => SEPARATORS.iter().map(|(separator, _)| (*separator).to_owned()).collect(),
    };
    let mut samples = loop {
        let samples: Vec<_> =
            candidates.iter().map(|with| Sample::take(text.block(), with)).collect();
        if !(text.can_extend() && samples.iter().any(Sample::is_too_short)) {
            break samples;
        }
        text.extend(None)?;
    };
    let chosen = if samples.len() == 1 { Some(0) } else { choose(&samples, options)? };
    // A first row with too many fields must not pass for one column, unless the table asks for that.
    let is_refused = |sample: &Sample| sample.rows.is_empty() && sample.stop.is_err();
    let chosen =
        chosen.or(samples.iter().position(is_refused).filter(|_| options.table.is_empty()));
    Ok(chosen.map_or_else(|| Sample::take(text.block(), ""), |index| samples.swap_remove(index)))
}

fn checked(separator: &str) -> Result<String> {
    let separator = if separator == "\\t" { "\t" } else { separator };
    let is_word = separator.chars().count() > 1 && separator.contains(char::is_alphanumeric);
    match is_word || separator.contains(['"', '\r', '\n']) {
        true => Err(ErrorKind::InvalidInput
            .because(format!("Separator {separator:?} cannot stand between fields"))
            .and("Give the character itself, such as \";\" or \"\\t\"")),
        false => Ok(separator.to_owned()),
    }
}

/// Takes a first line such as `sep=;`, which tells Excel the separator.
fn skip_announcement(text: &mut Text) -> Option<String> {
    let block = text.block().text;
    let (line, rest) = block.split_at(block.find(['\r', '\n']).unwrap_or(block.len()));
    let (key, value) = line.trim_matches('"').split_once('=')?;
    let separator =
        value.chars().next().filter(|first| value.chars().all(|next| next == *first))?;
    if !key.eq_ignore_ascii_case("sep") || separator == '"' {
        return None;
    }
    let line_break = if rest.starts_with("\r\n") { 2 } else { rest.len().min(1) };
    text.advance(line.len() + line_break, 2);
    Some(separator.to_string())
}

/// The sample that shows the table's names best, else the one whose rows are most alike. None for a single column.
fn choose(samples: &[Sample], options: &ReadOptions) -> Result<Option<usize>> {
    let known = Known::new(options);
    let headers: Vec<_> = samples.iter().map(|sample| known.best_row(&sample.rows)).collect();
    let mut left: Vec<_> = (0..samples.len()).collect();
    keep_best(&mut left, |index| headers[index].map(|(_, names)| names));
    left.retain(|&index| match headers[index] {
        Some((row, _)) => samples[index].rows[row].len() > 1,
        None => samples[index].splits_most_rows(),
    });
    keep_best(&mut left, |index| samples[index].evenness());
    let writable = options.table.iter().filter(|column| !column.generated).count();
    keep_best(&mut left, |index| {
        [options.table.len(), writable].contains(&usual_length(&samples[index].rows).0)
    });
    match left[..] {
        [] | [_] => Ok(left.pop()),
        [one, other, ..] => Err(ErrorKind::InvalidInput
            .because(format!(
                "its fields could be separated by a {} or by a {}",
                SEPARATORS[one].1, SEPARATORS[other].1
            ))
            .and("Give Separator")),
    }
}

fn keep_best<T: Ord>(left: &mut Vec<usize>, merit: impl Fn(usize) -> T) {
    let best = left.iter().map(|index| merit(*index)).max();
    left.retain(|index| Some(merit(*index)) == best);
}

impl Sample {
    fn take(block: Block, separator: &str) -> Self {
        let dialect = Dialect { separator: separator.to_owned(), spaced: false };
        let mut split = Split::default();
        let stop = split.fill(block, &dialect, MAX_SAMPLED_RECORDS);
        let (mut rows, mut with_content, mut scratch) = (Vec::new(), 0, String::new());
        for record in &split.records {
            let fields = split.fields_of(record).iter();
            let row: Vec<_> = fields
                .map(|field| field.value(block.text, &mut scratch).map(str::to_owned))
                .collect();
            with_content += usize::from(has_content(&row));
            rows.push(row);
            if with_content == FIRST_ROWS {
                break;
            }
        }
        Self { dialect, split, rows, stop }
    }

    fn with_content(&self) -> impl Iterator<Item = &Vec<Option<String>>> {
        self.rows.iter().filter(|row| has_content(row))
    }

    fn is_too_short(&self) -> bool {
        matches!(self.stop, Ok(Stop::Starved(_))) && self.rows.len() < 2
    }

    fn splits_most_rows(&self) -> bool {
        let split = self.with_content().filter(|row| row.len() > 1).count();
        let rows = self.with_content().count();
        if rows == 0 { self.rows.iter().any(|row| row.len() > 1) } else { split * 2 >= rows }
    }

    /// The share of rows, in thousandths, that are well quoted and have the usual number of fields.
    fn evenness(&self) -> usize {
        let misquoted =
            self.split.records[..self.rows.len()].iter().filter(|record| record.misquoted);
        let even = usual_length(&self.rows).1.saturating_sub(misquoted.count());
        even * 1000 / (self.with_content().count() + usize::from(self.stop.is_err())).max(1)
    }
}
