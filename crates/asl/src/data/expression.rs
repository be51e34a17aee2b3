//! The value of a field that ends in `.$`: a path or a call of an intrinsic function.

use serde_json::Value;

use super::{
    Path, Scope,
    functions::{ESCAPABLE, FORMAT, FUNCTIONS, Function},
    path::{MAX_RESULT_BYTES, weight},
};
use crate::failure::Halt;

const MAX_NESTED_CALLS: usize = 10;

#[derive(Debug)]
pub(crate) enum Expression {
    Literal(Value),
    Path(Path),
    Call(&'static Function, Vec<Expression>),
}

type Parsed<'a, T> = Result<(T, &'a str), String>;

impl Expression {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if !text.starts_with("States.") {
            return Path::parse(text).map(Self::Path);
        }
        match parse_call(text, 1)? {
            (call, "") => Ok(call),
            (_, rest) => Err(format!("'{rest}' follows the end of the call")),
        }
    }

    pub(crate) fn evaluate(&self, scope: &Scope<'_>, input: &Value) -> Result<Value, Halt> {
        match self {
            Self::Literal(value) => Ok(value.clone()),
            Self::Path(path) => scope.read(path, input),
            Self::Call(function, arguments) => {
                let failed = |problem| scope.error(format!("{} failed: {problem}", function.name));
                let (mut values, mut bytes) = (Vec::new(), 0);
                for argument in arguments {
                    let value = argument.evaluate(scope, input)?;
                    bytes += weight(&value);
                    if bytes > MAX_RESULT_BYTES {
                        let limit = MAX_RESULT_BYTES >> 20;
                        return Err(failed(format!("its arguments take more than {limit} MiB")));
                    }
                    values.push(value);
                }
                (function.call)(&values, &scope.dice).map_err(failed)
            }
        }
    }
}

fn parse_call(text: &str, depth: usize) -> Parsed<'_, Expression> {
    if depth > MAX_NESTED_CALLS {
        return Err(format!("calls may nest {MAX_NESTED_CALLS} deep at most"));
    }
    let (name, mut rest) =
        text.split_once('(').ok_or_else(|| format!("'(' is missing after '{text}'"))?;
    let name = name.trim_end();
    let function = FUNCTIONS
        .iter()
        .find(|function| function.name == name)
        .ok_or_else(|| format!("there is no function {name}"))?;
    let mut arguments = Vec::new();
    loop {
        rest = rest.trim_start();
        if let Some(rest) = rest.strip_prefix(')') {
            if !function.arity.contains(&arguments.len()) {
                return Err(format!("{name} cannot take {} arguments", arguments.len()));
            }
            return Ok((Expression::Call(function, arguments), rest));
        }
        if !arguments.is_empty() {
            rest = rest
                .strip_prefix(',')
                .ok_or_else(|| format!("',' or ')' is missing in the call of {name}"))?;
        }
        // A template keeps its backslashes, so that `\{\}` stays apart from `{}`.
        let keep_escapes = name == FORMAT && arguments.is_empty();
        let (argument, after) = parse_argument(rest.trim_start(), keep_escapes, depth)?;
        arguments.push(argument);
        rest = after;
    }
}

fn parse_argument(text: &str, keep_escapes: bool, depth: usize) -> Parsed<'_, Expression> {
    if let Some(quoted) = text.strip_prefix('\'') {
        parse_quoted(quoted, keep_escapes)
            .map(|(text, rest)| (Expression::Literal(text.into()), rest))
    } else if text.starts_with('$') {
        Path::parse_prefix(text).map(|(path, rest)| (Expression::Path(path), rest))
    } else if text.starts_with("States.") {
        parse_call(text, depth + 1)
    } else {
        let (word, rest) = text.split_at(text.find([',', ')']).unwrap_or(text.len()));
        match serde_json::from_str(word) {
            Ok(value @ (Value::Null | Value::Bool(_) | Value::Number(_))) => {
                Ok((Expression::Literal(value), rest))
            }
            _ => Err(format!("'{word}' is not an argument: text goes in single quotes")),
        }
    }
}

fn parse_quoted(text: &str, keep_escapes: bool) -> Parsed<'_, String> {
    let mut content = String::new();
    let mut characters = text.chars();
    loop {
        match characters.next().ok_or("a closing quote is missing")? {
            '\'' => return Ok((content, characters.as_str())),
            '\\' => {
                let escaped = characters.next().filter(|next| ESCAPABLE.contains(next));
                content.extend(keep_escapes.then_some('\\'));
                content.push(
                    escaped.ok_or("a backslash may only precede ' { } or another backslash")?,
                );
            }
            character => content.push(character),
        }
    }
}
