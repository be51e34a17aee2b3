//! The caller's side of a script that a database runs.

use async_trait::async_trait;
use serde_json::Value;

use crate::Result;

/// Takes a script's rows as they arrive, and allows its commits. An error from any method ends the script at once.
#[async_trait]
pub trait Answer: Send {
    /// Whether the next statement that returns rows is the one to answer with. The rows of others are skipped.
    fn wants_result(&self) -> bool;

    /// Starts that result.
    fn start(&mut self, columns: Vec<String>) -> Result<()>;

    /// Tells of its next row, by its size on the network, before it is held in memory. `false` skips the row.
    fn admit(&mut self, bytes: usize) -> Result<bool>;

    /// Takes a row that was admitted. NULL is null, numbers have all their digits, JSON is nested, dates are in
    /// ISO 8601 and instants in UTC.
    fn push(&mut self, row: Vec<Value>) -> Result<()>;

    /// Forgets everything, because the script was rolled back and starts again.
    fn clear(&mut self);

    /// Called before each statement that may commit.
    async fn allow_commit(&mut self) -> Result<()>;
}
