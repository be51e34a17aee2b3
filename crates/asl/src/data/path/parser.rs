//! The grammar of paths and of their filters.

use regex::RegexBuilder;
use serde_json::Value;

use super::{
    Root, Segment,
    filter::{Filter, OPERATORS, Operand},
};

const MAX_SEGMENTS: usize = 100;
const MAX_FILTER_DEPTH: usize = 32;
const MAX_REGEX_BYTES: usize = 1 << 20;

type Parsed<T> = Result<T, String>;

pub(super) struct Parser<'a> {
    pub(super) rest: &'a str,
    /// How many filters, parentheses and lists are open.
    depth: usize,
    reads_input: bool,
}

impl<'a> Parser<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { rest: text, depth: 0, reads_input: false }
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    /// Like `eat`, inside brackets, where spaces do not count.
    fn token(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.eat(token)
    }

    fn require(&mut self, token: &str) -> Parsed<()> {
        if self.token(token) { Ok(()) } else { Err(format!("'{token}' is expected")) }
    }

    fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let taken;
        (taken, self.rest) =
            self.rest.split_at(self.rest.find(|c| !belongs(c)).unwrap_or(self.rest.len()));
        taken
    }

    fn next(&mut self) -> Option<char> {
        let character = self.rest.chars().next()?;
        self.rest = &self.rest[character.len_utf8()..];
        Some(character)
    }

    fn separated<T>(&mut self, by: &str, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.token(by) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn nested<T>(&mut self, inside: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_FILTER_DEPTH {
            return Err(format!("a filter may nest {MAX_FILTER_DEPTH} deep at most"));
        }
        self.depth += 1;
        let parsed = inside(self);
        self.depth -= 1;
        parsed
    }

    pub(super) fn path(&mut self) -> Parsed<(Root, Vec<Segment>)> {
        self.require("$")?;
        let root = if self.eat("$") {
            Root::Context
        } else if self.rest.starts_with(|c: char| c.is_alphabetic() || c == '_') {
            Root::Variable(self.take_while(|c| c.is_alphanumeric() || c == '_').to_owned())
        } else {
            Root::Input
        };
        self.reads_input = root == Root::Input;
        Ok((root, self.segments()?))
    }

    fn segments(&mut self) -> Parsed<Vec<Segment>> {
        let mut segments = Vec::new();
        while segments.len() <= MAX_SEGMENTS {
            if self.eat(".length()") {
                segments.push(Segment::Length);
                return Ok(segments);
            } else if self.eat("..") {
                segments.push(Segment::Descend(self.segment()?.into()));
            } else if self.eat(".") || self.rest.starts_with('[') {
                segments.push(self.segment()?);
            } else {
                return Ok(segments);
            }
        }
        Err(format!("a path may have {MAX_SEGMENTS} parts at most"))
    }

    fn segment(&mut self) -> Parsed<Segment> {
        if self.eat("[") {
            let segment = self.bracketed()?;
            return self.require("]").map(|()| segment);
        }
        if self.eat("*") {
            return Ok(Segment::Wildcard);
        }
        let ends = if self.depth == 0 { r"\.[]()," } else { r"\.[](),=!<>&|" };
        let mut name = String::new();
        loop {
            name.push_str(self.take_while(|c| !c.is_whitespace() && !ends.contains(c)));
            if !self.eat("\\") {
                break;
            }
            name.push(self.next().ok_or("a character must follow the backslash")?);
        }
        match name.as_str() {
            "" => Err("a name is expected".to_owned()),
            _ if self.rest.starts_with('(') => Err("the only function is length()".to_owned()),
            _ => Ok(Segment::Field(name)),
        }
    }

    fn bracketed(&mut self) -> Parsed<Segment> {
        if self.token("*") {
            return Ok(Segment::Wildcard);
        }
        if self.token("?") {
            self.require("(")?;
            return Ok(Segment::Filter(self.parenthesised()?.into()));
        }
        if self.rest.starts_with(['\'', '"']) {
            let names = self.separated(",", Self::quoted)?;
            return Ok(match &names[..] {
                [name] => Segment::Field(name.clone()),
                _ => Segment::Fields(names),
            });
        }
        let first = if self.rest.starts_with(':') { None } else { Some(self.index()?) };
        match first {
            Some(first) if self.token(",") => {
                Ok(Segment::Indexes([vec![first], self.separated(",", Self::index)?].concat()))
            }
            Some(first) if !self.rest.starts_with(':') => Ok(Segment::Index(first)),
            _ => {
                self.require(":")?;
                let open = self.rest.trim_start().starts_with(']');
                Ok(Segment::Slice(first, if open { None } else { Some(self.index()?) }))
            }
        }
    }

    fn index(&mut self) -> Parsed<i64> {
        self.rest = self.rest.trim_start();
        let digits = self.take_while(|c| c.is_ascii_digit() || c == '-');
        digits.parse().map_err(|_| "an index or a name in quotes is expected".to_owned())
    }

    fn quoted(&mut self) -> Parsed<String> {
        self.rest = self.rest.trim_start();
        let quote = self.next().filter(|c| matches!(c, '\'' | '"')).ok_or("a quote is expected")?;
        let mut text = String::new();
        loop {
            match self.next().ok_or("a closing quote is missing")? {
                '\\' if self.rest.starts_with([quote, '\\']) => text.extend(self.next()),
                character if character == quote => return Ok(text),
                character => text.push(character),
            }
        }
    }

    /// What follows an opening parenthesis, up to and with the closing one.
    fn parenthesised(&mut self) -> Parsed<Filter> {
        let all = |parser: &mut Self| parser.separated("&&", Self::condition).map(Filter::All);
        let any = self.nested(|parser| parser.separated("||", all))?;
        self.require(")").map(|()| Filter::Any(any))
    }

    fn condition(&mut self) -> Parsed<Filter> {
        if self.token("!") {
            return Ok(Filter::Not(self.nested(Self::condition)?.into()));
        }
        if self.token("(") {
            return self.parenthesised();
        }
        let left = self.operand()?;
        if self.token("=~") {
            return Ok(Filter::Matches(left, self.regex()?));
        }
        match OPERATORS.iter().find(|(name, _)| self.token(name)) {
            Some((_, holds)) => Ok(Filter::Compare(left, *holds, self.operand()?)),
            None if matches!(left, Operand::Literal(_)) => Err("an operator is expected".into()),
            None => Ok(Filter::Exists(left)),
        }
    }

    fn operand(&mut self) -> Parsed<Operand> {
        if self.token("@") {
            return self.segments().map(Operand::Current);
        }
        if !self.token("$") {
            return self.literal().map(Operand::Literal);
        }
        if !self.reads_input || self.rest.starts_with(|c: char| c == '$' || c.is_alphabetic()) {
            return Err("a filter can read @, and $ when its path starts from the input".into());
        }
        self.segments().map(Operand::Document)
    }

    fn literal(&mut self) -> Parsed<Value> {
        if self.token("[") {
            if self.token("]") {
                return Ok(Value::Array(Vec::new()));
            }
            let items = self.nested(|parser| parser.separated(",", Self::literal))?;
            return self.require("]").map(|()| items.into());
        }
        if self.rest.starts_with(['\'', '"']) {
            return self.quoted().map(Value::String);
        }
        let word = self.take_while(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
        serde_json::from_str(word).map_err(|_| "a value is expected; text goes in quotes".into())
    }

    /// `/pattern/flags`, which must match a whole string.
    fn regex(&mut self) -> Parsed<regex::Regex> {
        self.require("/")?;
        let mut pattern = String::new();
        loop {
            match self.next().ok_or("a closing / is missing")? {
                '/' => break,
                '\\' => pattern.extend(['\\'].into_iter().chain(self.next())),
                character => pattern.push(character),
            }
        }
        let flags = self.take_while(|c| "ims".contains(c));
        let regex = RegexBuilder::new(&format!(r"\A(?{flags}:{pattern})\z"))
            .size_limit(MAX_REGEX_BYTES)
            .build();
        regex.map_err(|error| error.to_string())
    }
}
