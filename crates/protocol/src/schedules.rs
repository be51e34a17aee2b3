//! Transload's own operations on schedules. Other orchestrators refuse them.

use serde::{Deserialize, Serialize};

use crate::{Empty, EpochTime, Operation};

/// What a schedule does when its machine still has a running execution.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Overlap {
    /// It starts nothing, and says so.
    #[default]
    Skip,
    /// It starts another.
    Allow,
}

/// What a schedule does about times that passed while no orchestrator ran.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum MissedRuns {
    /// It fires once, for the latest of them.
    #[default]
    CatchUp,
    /// It waits for its next time.
    Skip,
}

/// Creates a schedule or replaces it whole. Repeating it is safe.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PutSchedule {
    /// The state machine to start.
    pub state_machine_arn: String,
    /// Unique among the schedules of that machine.
    pub name: String,
    /// When to start it.
    pub cron: String,
    /// An IANA name; UTC by default.
    pub time_zone: Option<String>,
    /// The input of each execution, as JSON text; `{}` by default.
    pub input: Option<String>,
    /// True by default.
    pub enabled: Option<bool>,
    /// See [`Overlap`].
    pub overlap: Option<Overlap>,
    /// See [`MissedRuns`].
    pub missed_runs: Option<MissedRuns>,
}

impl Operation for PutSchedule {
    const NAME: &'static str = "TransloadPutSchedule";
    type Output = Schedule;
}

/// A schedule as it is stored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Schedule {
    /// The state machine that it starts.
    pub state_machine_arn: String,
    /// Unique among the schedules of that machine.
    pub name: String,
    /// When it fires.
    pub cron: String,
    /// The zone in which `cron` is read.
    pub time_zone: String,
    /// The input of each execution, as JSON text.
    pub input: String,
    /// Whether it fires at all.
    pub enabled: bool,
    /// See [`Overlap`].
    pub overlap: Overlap,
    /// See [`MissedRuns`].
    pub missed_runs: MissedRuns,
    /// The file of the orchestrator's folder that it came from, and that resets it at each start.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// Missing when it is disabled or its last time has passed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_date: Option<EpochTime>,
    /// Missing until it has first come due.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_firing: Option<Firing>,
}

/// One time at which a schedule came due. It has either an execution or a reason for none.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Firing {
    /// The time that the expression names.
    pub scheduled_date: EpochTime,
    /// The execution that it started.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub execution_arn: Option<String>,
    /// Why it started none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skip_reason: Option<String>,
}

/// Lists schedules by machine and name.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListSchedules {
    /// Only those of this state machine.
    pub state_machine_arn: Option<String>,
    /// The size of a page; 100 by default.
    pub max_results: Option<u32>,
    /// From the page before.
    pub next_token: Option<String>,
}

impl Operation for ListSchedules {
    const NAME: &'static str = "TransloadListSchedules";
    type Output = ListSchedulesOutput;
}

/// The reply to [`ListSchedules`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListSchedulesOutput {
    /// One page.
    pub schedules: Vec<Schedule>,
    /// Missing on the last page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_token: Option<String>,
}

/// Deletes a schedule, if it exists. Its executions stay.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DeleteSchedule {
    /// Its state machine.
    pub state_machine_arn: String,
    /// Its name.
    pub name: String,
}

impl Operation for DeleteSchedule {
    const NAME: &'static str = "TransloadDeleteSchedule";
    type Output = Empty;
}
