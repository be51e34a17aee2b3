//! What `DocumentEtl` answers.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Output {
    /// The new and changed documents whose scripts ran, with those that gave no rows.
    pub(super) documents: u64,
    /// The rows inserted.
    pub(super) rows: u64,
    /// The rows deleted: those of deleted documents, and the old ones of changed documents.
    pub(super) deleted: u64,
    /// The documents that are gone since the last run.
    pub(super) deleted_documents: u64,
    /// With `Rejects`, the documents set aside.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) rejected: Option<u64>,
    /// The file that lists them, if there are any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) rejects_token: Option<String>,
    /// With `DryRun`, the first documents, each with its `id` and its `rows` by table, or its `reason`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) preview: Option<Vec<Value>>,
    /// The time that the run took.
    pub(super) seconds: f64,
    /// What you should know.
    pub(super) notes: Vec<String>,
}

impl Output {
    pub(super) fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}
