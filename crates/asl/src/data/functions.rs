//! The intrinsic functions. Each is one entry of [`FUNCTIONS`].

use std::ops::RangeInclusive;

use serde_json::Value;

/// The characters that a backslash may precede in a quoted argument.
pub(super) const ESCAPABLE: [char; 4] = ['\'', '{', '}', '\\'];

#[derive(Debug)]
pub(crate) struct Function {
    pub(super) name: &'static str,
    pub(super) arity: RangeInclusive<usize>,
    /// The first argument keeps its backslashes, so that `\{\}` stays apart from `{}`.
    pub(super) takes_template: bool,
    /// Called with as many arguments as `arity` allows.
    pub(super) call: fn(&[Value]) -> Result<Value, String>,
}

pub(super) static FUNCTIONS: &[Function] = &[Function {
    name: "States.Format",
    arity: 1..=usize::MAX,
    takes_template: true,
    call: format,
}];

fn format(arguments: &[Value]) -> Result<Value, String> {
    let Some((Value::String(template), values)) = arguments.split_first() else {
        return Err("the first argument must be a string".to_owned());
    };
    let mismatch = || format!("the number of {{}} differs from the {} values given", values.len());
    let mut unused = values.iter();
    let mut text = String::new();
    let mut characters = template.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '\\' => text.push(characters.next_if(|next| ESCAPABLE.contains(next)).unwrap_or('\\')),
            '{' if characters.next_if_eq(&'}').is_some() => {
                text.push_str(&spell(unused.next().ok_or_else(mismatch)?));
            }
            _ => text.push(character),
        }
    }
    if unused.next().is_some() { Err(mismatch()) } else { Ok(text.into()) }
}

/// AWS prints arrays and objects as Java does, not as JSON.
fn spell(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(spell).collect::<Vec<_>>().join(", "))
        }
        Value::Object(members) => {
            let members: Vec<_> =
                members.iter().map(|(key, value)| format!("{key}={}", spell(value))).collect();
            format!("{{{}}}", members.join(", "))
        }
        scalar => scalar.to_string(),
    }
}
