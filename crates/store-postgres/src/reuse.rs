//! What a store that reaches PostgreSQL by another driver takes from this one.

use rows::LogicalType;

pub use crate::dialect::PostgresDialect;
pub use crate::quote::literal;
pub use crate::snapshot::blueprint::USES;
pub use crate::snapshot::structure::{COLUMNS, CONSTRAINTS, INDEXES, LEFT_OUT, default};
use crate::{batches, types};

/// The logical type of a column, if its type has the same id on every server. Money has the server's `money_scale`.
pub fn logical(id: u32, modifier: i32, money_scale: u8) -> Option<LogicalType> {
    types::builtin(id, modifier, money_scale).as_ref().map(batches::logical)
}
