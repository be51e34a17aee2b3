//! Some rows, by column.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_schema::{ArrowError, Field, Schema};

use crate::Column;

/// The key of an Arrow field's metadata that holds its logical type as JSON.
const LOGICAL_TYPE_KEY: &str = "transload.type.v1";

/// Columns of one length. A batch without columns still has a number of rows. Cloning shares the values.
#[derive(Clone, Debug)]
pub struct Batch {
    rows: usize,
    columns: Arc<[Column]>,
}

impl Batch {
    /// Panics unless every column has so many rows.
    pub fn new(rows: usize, columns: impl IntoIterator<Item = Column>) -> Self {
        let columns: Arc<[Column]> = columns.into_iter().collect();
        assert!(columns.iter().all(|column| column.len() == rows), "columns differ in length");
        Self { rows, columns }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.rows
    }

    /// Whether it has no rows.
    pub fn is_empty(&self) -> bool {
        self.rows == 0
    }

    /// Its columns.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// Some of its rows, without a copy.
    pub fn slice(&self, rows: Range<usize>) -> Self {
        Self::new(rows.len(), self.columns.iter().map(|column| column.slice(&rows)))
    }

    /// The memory that it keeps alive. A slice counts the whole of what it shares.
    pub fn memory_bytes(&self) -> usize {
        self.columns.iter().map(Column::memory_bytes).sum()
    }

    /// The one text spelling of a value, or none for NULL.
    pub fn text(&self, row: usize, column: usize) -> Option<String> {
        self.columns[column].get(row).map(|value| value.to_string())
    }

    /// The arrays under these names, each with its logical type on its field. [`Column::rare`] has the other values.
    pub fn to_arrow(&self, names: &[&str]) -> Result<RecordBatch, ArrowError> {
        let arrays: Vec<_> = self.columns.iter().map(Column::array).collect();
        let mut fields = Vec::new();
        for ((name, column), array) in names.iter().zip(self.columns()).zip(&arrays) {
            let logical = serde_json::to_string(column.logical())
                .map_err(|error| ArrowError::from_external_error(error.into()))?;
            let field = Field::new(*name, array.data_type().clone(), true);
            fields.push(field.with_metadata([(LOGICAL_TYPE_KEY, logical)]));
        }
        let options = RecordBatchOptions::new().with_row_count(Some(self.rows));
        RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), arrays, &options)
    }
}
