//! Typed batches of rows, and exact conversions between types.
//!
//! A source pushes [`Value`]s into a [`ColumnBuilder`] for each column and hands on a [`Batch`]. [`convert`] casts it
//! to the destination's types, and a sink reads the values back. A value is kept, or refused with a reason.

mod batch;
mod calendar;
mod cast;
mod column;
mod digits;
mod float;
mod logical;
mod spelling;
mod value;

pub use batch::Batch;
pub use cast::{BadValue, Cast, Impossible, TextReader, Unfit, convert};
pub use column::{Column, ColumnBuilder};
pub use digits::Digits;
pub use logical::{Form, IntervalField, LogicalType, Native};
pub use spelling::{SHORT_BYTES, TextSink};
pub use value::Value;
