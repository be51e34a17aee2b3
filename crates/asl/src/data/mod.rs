//! How JSON moves through a state: paths, templates, functions and the context object.

mod decimal;
mod dice;
mod expression;
mod flow;
mod functions;
mod handover;
mod hash;
mod jsonata;
mod path;
mod query;
mod scope;
mod setting;
mod template;

pub(crate) use dice::Dice;
pub(crate) use expression::Expression;
pub(crate) use flow::{DataFlow, Exit};
pub(crate) use handover::Handover;
pub(crate) use path::Path;
pub(crate) use query::Query;
pub(crate) use scope::Scope;
pub(crate) use setting::{Setting, count, seconds, timestamp};
pub(crate) use template::Template;
