//! JSONata, with the functions that AWS adds and the restrictions that it sets.
//!
//! `jsonata-core` evaluates. It computes in doubles and does not limit memory, so `syntax` routes
//! the operations that could round an id or build a huge value through the checks in `guards`.

mod extras;
mod guards;
mod runtime;
mod syntax;
#[cfg(test)]
mod tests;
mod values;

use std::{
    borrow::Borrow,
    panic::{AssertUnwindSafe, catch_unwind},
};

use jsonata_core::{ast::AstNode, parser};
use serde_json::Value;

use self::{runtime::Runtime, syntax::Names};
use super::dice::Dice;
use crate::Millis;

const MAX_SOURCE_BYTES: usize = 65_536;

/// A checked expression.
#[derive(Debug)]
pub(crate) struct Jsonata {
    tree: AstNode,
    names: Names,
    /// The variable and the fields, when the expression is no more than `$variable.field.field`.
    plain_path: Option<(String, Vec<String>)>,
}

impl Jsonata {
    /// Reads what stands between `{%` and `%}`.
    pub(crate) fn parse(source: &str) -> Result<Self, String> {
        if source.len() > MAX_SOURCE_BYTES {
            return Err(format!("an expression may have {MAX_SOURCE_BYTES} bytes at most"));
        }
        contained(|| {
            let mut tree = parser::parse(source).map_err(|error| error.display_message())?;
            let plain_path = syntax::plain_path(&tree);
            let names = syntax::prepare(&mut tree, source)?;
            Ok(Self { tree, names, plain_path })
        })
    }

    /// The variables that it may read, without their `$`. `states` is one of them.
    pub(crate) fn variables(&self) -> impl Iterator<Item = &str> {
        self.names.variables.keys().map(String::as_str)
    }

    /// Chains of fields in a variable, below which lies all that it reads of it.
    pub(crate) fn reads(&self, variable: &str) -> impl Iterator<Item = &[String]> {
        self.names.variables.get(variable).into_iter().flatten().map(Vec::as_slice)
    }

    /// The result, or `None` for undefined. `lookup` is asked once for each of [`Self::variables`].
    pub(crate) fn evaluate<V: Borrow<Value>>(
        &self,
        mut lookup: impl FnMut(&str) -> Option<V>,
        now: Millis,
        dice: &Dice,
    ) -> Result<Option<Value>, String> {
        let found: Vec<_> = self.variables().map(|name| (name, lookup(name))).collect();
        let variables: Vec<_> =
            found.iter().map(|(name, value)| (*name, value.as_ref().map(V::borrow))).collect();
        if let Some(value) = self.follow_plain_path(&variables) {
            return Ok(Some(value.clone()));
        }
        contained(|| Runtime::new(now, dice.clone()).evaluate(&self.tree, &variables))
    }

    /// Most expressions only pick a value, which needs no conversion. Arrays on the way do.
    fn follow_plain_path<'v>(&self, variables: &[(&str, Option<&'v Value>)]) -> Option<&'v Value> {
        let (variable, fields) = self.plain_path.as_ref()?;
        let root = variables.iter().find(|(name, _)| name == variable)?.1?;
        fields.iter().try_fold(root, |value, field| value.as_object()?.get(field))
    }
}

/// A fault in the library must fail one state, not the orchestrator.
fn contained<T>(work: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err("the JSONata engine failed on this expression".to_owned()))
}
