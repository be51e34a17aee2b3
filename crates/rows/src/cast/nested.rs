//! Converts the parts of an array, range or composite inside its text.

use std::iter::Peekable;
use std::str::Chars;

use super::{Cast, INVALID, Refusal, scalar};
use crate::{LogicalType, Value};

pub(super) fn convert(text: &str, to: &LogicalType, parts: &[Cast]) -> Result<String, Refusal> {
    let mut literal = Literal { rest: text.trim_ascii().chars().peekable(), output: String::new() };
    match to {
        LogicalType::Array(_) => literal.array(&parts[0])?,
        LogicalType::Range(_) => literal.range(&parts[0])?,
        LogicalType::Multirange(_) => literal.multirange(&parts[0])?,
        _ => literal.composite(parts)?,
    }
    literal.rest.next().map_or(Ok(literal.output), |_| Err(INVALID))
}

/// Copies a literal's punctuation, and converts what stands between.
struct Literal<'a> {
    rest: Peekable<Chars<'a>>,
    output: String,
}

impl Literal<'_> {
    /// Copies the next character if it is one of these.
    fn copy(&mut self, marks: &str) -> bool {
        self.rest.next_if(|c| marks.contains(*c)).map(|c| self.output.push(c)).is_some()
    }

    fn expect(&mut self, marks: &str) -> Result<(), Refusal> {
        self.copy(marks).then_some(()).ok_or(INVALID)
    }

    fn skip_spaces(&mut self) {
        while self.rest.next_if(|c| is_space(*c)).is_some() {}
    }

    /// Whether braces match and rows are of one length is for the engine to check.
    fn array(&mut self, cast: &Cast) -> Result<(), Refusal> {
        while self.copy("[]:=+-0123456789") {}
        self.skip_spaces();
        self.expect("{")?;
        loop {
            self.skip_spaces();
            if self.rest.peek().is_none() {
                return Ok(());
            }
            if !self.copy("{,}") {
                match self.part("{,}", true)? {
                    (text, false) if text.eq_ignore_ascii_case("NULL") => self.output += "NULL",
                    (text, _) => self.write(&text, cast, "{,}", true)?,
                }
            }
        }
    }

    fn range(&mut self, cast: &Cast) -> Result<(), Refusal> {
        if self.rest.clone().take(5).map(|c| c.to_ascii_lowercase()).eq("empty".chars()) {
            self.rest.nth(4);
            self.output += "empty";
            return Ok(());
        }
        self.expect("[(")?;
        self.field(cast, ",)]", "[(,)]")?;
        self.expect(",")?;
        self.field(cast, ",)]", "[(,)]")?;
        self.expect(")]")
    }

    fn multirange(&mut self, cast: &Cast) -> Result<(), Refusal> {
        self.expect("{")?;
        loop {
            self.skip_spaces();
            if self.copy("}") {
                return Ok(());
            }
            if !self.copy(",") {
                self.range(cast)?;
            }
        }
    }

    fn composite(&mut self, casts: &[Cast]) -> Result<(), Refusal> {
        for (index, cast) in casts.iter().enumerate() {
            self.expect(if index == 0 { "(" } else { "," })?;
            self.field(cast, ",)", "(,)")?;
        }
        self.expect(")")
    }

    /// A bound or a field, where nothing at all means NULL.
    fn field(&mut self, cast: &Cast, ends: &str, marks: &str) -> Result<(), Refusal> {
        match self.part(ends, false)? {
            (text, false) if text.is_empty() => Ok(()),
            (text, _) => self.write(&text, cast, marks, false),
        }
    }

    /// Reads up to one of the ends. Gives the text, and whether any of it was quoted or escaped.
    fn part(&mut self, ends: &str, in_array: bool) -> Result<(String, bool), Refusal> {
        let (mut text, mut inside, mut protected) = (String::new(), false, None);
        while let Some(c) = self.rest.next_if(|c| inside || !ends.contains(*c)) {
            match c {
                '\\' => text.push(self.rest.next().ok_or(INVALID)?),
                '"' if inside && self.rest.next_if_eq(&'"').is_some() => match in_array {
                    true => return Err(INVALID),
                    false => text.push('"'),
                },
                '"' => inside = !inside,
                _ => text.push(c),
            }
            if matches!(c, '\\' | '"') {
                protected = Some(text.len());
            }
        }
        if in_array {
            text.truncate(text.trim_end_matches(is_space).len().max(protected.unwrap_or(0)));
        }
        if inside { Err(INVALID) } else { Ok((text, protected.is_some())) }
    }

    fn write(
        &mut self,
        text: &str,
        cast: &Cast,
        marks: &str,
        in_array: bool,
    ) -> Result<(), Refusal> {
        let (mut read, mut converted, mut spelled) = Default::default();
        let text = if cast.is_verbatim() {
            text
        } else {
            let value = scalar::convert(Value::Text(text), &cast.from, &mut read)?;
            match cast.apply(value, &mut converted)? {
                Value::Char(padded) => padded,
                value => scalar::spelled(value, &mut spelled),
            }
        };
        let quoted = text.is_empty()
            || (in_array && text.eq_ignore_ascii_case("NULL"))
            || text.contains(|c| is_space(c) || matches!(c, '"' | '\\') || marks.contains(c));
        let quote = if quoted { "\"" } else { "" };
        self.output += quote;
        for c in text.chars() {
            if matches!(c, '"' | '\\') {
                self.output.push(if in_array { '\\' } else { c });
            }
            self.output.push(c);
        }
        self.output += quote;
        Ok(())
    }
}

/// C's `isspace`, which has the vertical tab that Rust leaves out.
fn is_space(c: char) -> bool {
    c.is_ascii_whitespace() || c == '\x0b'
}
