//! Scripts as users write them, through the crate's public types.
#![allow(clippy::unwrap_used)]

mod api;
mod compiling;
mod isolation;
mod limits;
mod nulls;
mod numbers;
mod rewriting;
mod support;
mod values;
