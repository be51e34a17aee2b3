//! Reads what JavaScript threw.

use rquickjs::{Coerced, Value};

use crate::fault::{Fault, FaultKind};

/// The name of users' scripts in stack traces.
pub(crate) const SCRIPT_FILE: &str = "<script>";
pub(crate) const NO_TEXT: &str = "the script threw a value that has no text";
const MESSAGE_CHARACTERS: usize = 500;

/// The text of a thrown value, and the innermost line of the script in its stack trace.
pub(crate) fn describe(error: &Value<'_>) -> (String, Option<u32>) {
    let ctx = error.ctx();
    let text = if error.is_object() && !error.is_error() {
        ctx.json_stringify(error.clone()).ok().flatten()
    } else {
        error.get::<Coerced<rquickjs::String>>().ok().map(|text| text.0)
    };
    let text = text.and_then(|text| text.to_string_lossy().ok());
    let stack = error.as_object().and_then(|error| error.get::<_, String>("stack").ok());
    // Reading the value may have thrown in turn.
    ctx.catch();
    let line = stack.and_then(|stack| {
        let place = stack.split_once(SCRIPT_FILE)?.1.strip_prefix(':')?;
        place.split(|character: char| !character.is_ascii_digit()).next()?.parse().ok()
    });
    let text = text.as_deref().unwrap_or(NO_TEXT);
    (text.chars().take(MESSAGE_CHARACTERS).collect(), line)
}

/// Whether the engine threw this for want of memory.
pub(crate) fn is_out_of_memory(text: &str) -> bool {
    [
        "InternalError: out of memory",
        "InternalError: string too long",
        "RangeError: invalid string length",
    ]
    .iter()
    .any(|start| text.starts_with(start))
}

/// Whether the engine threw this for want of stack.
pub(crate) fn is_stack_overflow(text: &str) -> bool {
    text == "RangeError: Maximum call stack size exceeded"
        || text.ends_with("Error: stack overflow")
}

/// Whether the engine threw this at a change to a frozen object.
pub(crate) fn is_refused_change(text: &str) -> bool {
    let ends = ["is read-only", "not extensible", "not configurable", "could not delete property"];
    text.starts_with("TypeError: ") && ends.iter().any(|end| text.ends_with(end))
}

pub(crate) fn unstarted(error: impl std::fmt::Display) -> Fault {
    Fault::new(FaultKind::Limit, format!("the JavaScript engine could not start: {error}"))
}
