//! The seam between the orchestrator's logic and a database: rows in, rows out, no decisions.

mod sqlite;

use asl::{HistoryEvent, Millis, ThreadId};
use protocol::ExecutionStatus;
pub(crate) use sqlite::Sqlite;

pub(crate) type StoreError = asl::ReadError;
pub(crate) type Result<T> = std::result::Result<T, StoreError>;

pub(crate) type DefinitionId = i64;
pub(crate) type ExecutionId = i64;
pub(crate) type TaskId = i64;
pub(crate) type Secret = [u8; 32];

/// A database, used by one thread that may block.
pub(crate) trait Store: Send {
    fn begin(&mut self) -> Result<Box<dyn Transaction + '_>>;
}

/// One batch of calls. Dropping it rolls back.
///
/// Reads see the transaction's own writes. A database that several orchestrators share must make
/// transactions on the same rows behave as if they ran in turn, by locking or by failing one: after
/// any error the engine rolls back and tries each call again. All that belongs to an execution is
/// changed only after [`Transaction::execution`] has read it, which makes that the place to lock.
pub(crate) trait Transaction {
    /// Writes answer nothing, so a store may hold them back until a read or the commit needs them.
    fn write(&self, write: Write<'_>) -> Result<()>;
    /// Returns once every write would survive a loss of power.
    fn commit(self: Box<Self>) -> Result<()>;

    fn activity(&self, name: &str) -> Result<Option<Activity>>;
    /// In order of name.
    fn activities(&self, after: &str, limit: u32) -> Result<Vec<Activity>>;

    fn machine(&self, name: &str) -> Result<Option<Machine>>;
    /// Definitions never change.
    fn add_definition(&self, text: &str) -> Result<DefinitionId>;
    fn definition(&self, id: DefinitionId) -> Result<String>;

    fn add_execution(&self, new: &NewExecution<'_>) -> Result<ExecutionId>;
    fn find_execution(&self, machine: &str, name: &str) -> Result<Option<ExecutionId>>;
    fn execution(&self, id: ExecutionId) -> Result<Execution>;
    fn execution_input(&self, id: ExecutionId) -> Result<String>;
    /// `None` while the execution runs.
    fn ending(&self, id: ExecutionId) -> Result<Option<Ending>>;
    fn frame(&self, execution: ExecutionId, key: &str) -> Result<Option<String>>;
    fn history(&self, execution: ExecutionId, page: HistoryPage) -> Result<Vec<HistoryEvent>>;

    /// The oldest task of the activity that no worker holds.
    fn next_task(&self, activity: &str) -> Result<Option<OfferedTask>>;
    /// `None` unless a worker holds the task.
    fn held_task(&self, id: TaskId) -> Result<Option<HeldTask>>;

    /// The timer that is due first.
    fn next_timer(&self) -> Result<Option<Timer>>;
}

pub(crate) enum Write<'a> {
    AddActivity(&'a Activity),
    PutMachine(&'a Machine),
    /// Also removes the execution's tasks and timers, and after a success its frames and notes.
    EndExecution(ExecutionId, &'a Ending),
    PutFrame {
        execution: ExecutionId,
        key: &'a str,
        value: &'a str,
    },
    DeleteFrame {
        execution: ExecutionId,
        key: &'a str,
    },
    AddEvent(ExecutionId, &'a HistoryEvent),
    AddTask(ExecutionId, &'a asl::Task),
    /// With a secret the task is held by a worker; without one it is on offer.
    SetTaskSecret(TaskId, Option<&'a Secret>),
    DeleteTask(ExecutionId, &'a ThreadId),
    PutNote {
        execution: ExecutionId,
        task_key: &'a str,
        note: &'a str,
    },
    PutTimer {
        execution: ExecutionId,
        name: &'a str,
        due: Millis,
    },
    DeleteTimer {
        execution: ExecutionId,
        name: &'a str,
    },
}

pub(crate) struct Activity {
    pub(crate) name: String,
    pub(crate) created_at: Millis,
}

pub(crate) struct Machine {
    pub(crate) name: String,
    pub(crate) definition: DefinitionId,
    pub(crate) role_arn: String,
    pub(crate) created_at: Millis,
}

pub(crate) struct NewExecution<'a> {
    pub(crate) machine: &'a Machine,
    pub(crate) name: &'a str,
    pub(crate) unique_id: &'a str,
    pub(crate) started_at: Millis,
    pub(crate) input: &'a str,
}

pub(crate) struct Execution {
    pub(crate) machine: String,
    pub(crate) name: String,
    pub(crate) unique_id: String,
    pub(crate) definition: DefinitionId,
    pub(crate) role_arn: String,
    pub(crate) started_at: Millis,
    pub(crate) history_length: u64,
}

pub(crate) struct Ending {
    pub(crate) status: ExecutionStatus,
    pub(crate) stopped_at: Millis,
    pub(crate) output: Option<String>,
    pub(crate) error: Option<String>,
    pub(crate) cause: Option<String>,
}

#[derive(Clone, Copy)]
pub(crate) struct HistoryPage {
    /// The id of the first event to give.
    pub(crate) from: u32,
    pub(crate) backwards: bool,
    pub(crate) max_events: u32,
    /// The page ends with the event that takes it past this size.
    pub(crate) max_bytes: usize,
}

pub(crate) struct OfferedTask {
    pub(crate) id: TaskId,
    pub(crate) execution: ExecutionId,
    pub(crate) execution_name: String,
    pub(crate) thread: ThreadId,
    pub(crate) key: String,
    pub(crate) state: String,
    pub(crate) input: String,
    pub(crate) note: Option<String>,
}

pub(crate) struct HeldTask {
    pub(crate) execution: ExecutionId,
    pub(crate) thread: ThreadId,
    pub(crate) key: String,
    pub(crate) activity: String,
    pub(crate) secret: Secret,
}

pub(crate) struct Timer {
    pub(crate) execution: ExecutionId,
    pub(crate) name: String,
    pub(crate) due: Millis,
}
