//! What a worker tells Transload's orchestrator about itself, for the people who watch it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Operation;

/// How far a task has come. It travels in a heartbeat.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct TaskProgress {
    /// What the task works on, such as its destination table.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// The rows read so far.
    pub rows: u64,
    /// The bytes read so far.
    pub bytes: u64,
    /// An estimate of the final row count. It can be too low.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected_rows: Option<u64>,
    /// The number of whole files, for a task that has no rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub files: Option<u64>,
    /// Over the last few seconds.
    pub rows_per_second: u64,
    /// Over the last few seconds.
    pub bytes_per_second: u64,
}

/// Says that a worker is there, and how it is. Other orchestrators refuse it as an unknown operation.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AnnounceWorker {
    /// As in its polls.
    pub worker_id: String,
    /// What it is and does.
    pub worker: WorkerDescription,
    /// Of its activities. They are sent at its start, and when a reply asks for them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub references: Vec<ActivityReference>,
}

impl Operation for AnnounceWorker {
    const NAME: &'static str = "TransloadAnnounceWorker";
    type Output = AnnounceWorkerOutput;
}

/// The reply to [`AnnounceWorker`].
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct AnnounceWorkerOutput {
    /// Whether the orchestrator lacks the reference of one of the worker's activities.
    pub wants_references: bool,
}

/// A worker, in its own words.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct WorkerDescription {
    /// The name of its machine.
    pub host: String,
    /// The version of its program.
    pub version: String,
    /// Its environment.
    pub environment: String,
    /// The names that it polls.
    pub activities: Vec<String>,
    /// How many tasks of each activity it runs at once.
    pub slots: u32,
    /// The stores that make it unhealthy.
    pub down_stores: Vec<String>,
}

/// What an activity takes and gives.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ActivityReference {
    /// The name under which it is registered.
    pub name: String,
    /// What it does, in one line.
    pub summary: String,
    /// A JSON Schema with no references in it.
    pub input: Value,
    /// Likewise.
    pub output: Value,
}
