//! Operations on activities and their tasks.

use serde::{Deserialize, Serialize};

use crate::{Empty, EpochTime, Operation, Tag, TaskProgress};

/// Registers an activity. Repeating it is safe.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CreateActivity {
    /// The activity's name.
    pub name: String,
    /// Given to it only when it is first created.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tags: Option<Vec<Tag>>,
}

impl Operation for CreateActivity {
    const NAME: &'static str = "CreateActivity";
    type Output = CreateActivityOutput;
}

/// The reply to [`CreateActivity`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CreateActivityOutput {
    /// What to poll.
    pub activity_arn: String,
    /// When the activity was first registered.
    pub creation_date: EpochTime,
}

/// Lists the registered activities.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListActivities {
    /// The size of a page: 100 by default, 1,000 at most.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_results: Option<u32>,
    /// Where the previous page ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_token: Option<String>,
}

impl Operation for ListActivities {
    const NAME: &'static str = "ListActivities";
    type Output = ListActivitiesOutput;
}

/// The reply to [`ListActivities`].
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListActivitiesOutput {
    /// One page of activities.
    pub activities: Vec<ActivityListItem>,
    /// Present when there is another page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_token: Option<String>,
}

/// A registered activity.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ActivityListItem {
    /// What to poll.
    pub activity_arn: String,
    /// The activity's name.
    pub name: String,
    /// When the activity was first registered.
    pub creation_date: EpochTime,
}

/// Reads an activity.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DescribeActivity {
    /// The activity.
    pub activity_arn: String,
}

impl Operation for DescribeActivity {
    const NAME: &'static str = "DescribeActivity";
    type Output = ActivityListItem;
}

/// Deletes an activity. Repeating it is safe.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DeleteActivity {
    /// The activity.
    pub activity_arn: String,
}

impl Operation for DeleteActivity {
    const NAME: &'static str = "DeleteActivity";
    type Output = Empty;
}

/// Waits up to a minute for a task and takes it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GetActivityTask {
    /// The activity to work for.
    pub activity_arn: String,
    /// Shown in the history; at most 80 characters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worker_name: Option<String>,
    /// Read by Transload's orchestrator only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transload: Option<PollExtension>,
}

impl Operation for GetActivityTask {
    const NAME: &'static str = "GetActivityTask";
    const LONG_POLL: bool = true;
    type Output = GetActivityTaskOutput;
}

/// What a worker may add to a poll.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PollExtension {
    /// Unique to one run of one worker, for [`EndPolls`]; at most 80 characters.
    pub worker_id: String,
    /// The time between the heartbeats that it promises. It loses a task if it misses several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heartbeat_millis: Option<u32>,
    /// Whether a task that it leaves unfinished may be handed out again.
    #[serde(default)]
    pub repeatable: bool,
}

/// Answers a stopping worker's polls with no task: the open ones, and those still on their way.
///
/// Other orchestrators refuse it as an unknown operation.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EndPolls {
    /// As in the polls' [`PollExtension`].
    pub worker_id: String,
}

impl Operation for EndPolls {
    const NAME: &'static str = "TransloadEndPolls";
    type Output = Empty;
}

/// The reply to [`GetActivityTask`].
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GetActivityTaskOutput {
    /// Missing or empty when there was no work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task_token: Option<String>,
    /// The task's input, as JSON text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<String>,
    /// Sent by Transload's orchestrator only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transload: Option<TaskExtension>,
}

/// What Transload's orchestrator tells a worker about a task.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskExtension {
    /// Globally unique per state entry and Map item, and the same for every attempt.
    pub task_key: String,
    /// The last note that an earlier attempt saved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// The name of the execution.
    pub execution: String,
    /// The name of the Task state.
    pub state: String,
    /// The execution's span, as a W3C `traceparent`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub traceparent: Option<String>,
    /// The largest output that the orchestrator accepts.
    pub max_payload_bytes: usize,
}

/// Says that a task is still being worked on, and learns whether it is still wanted.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SendTaskHeartbeat {
    /// The token that came with the task.
    pub task_token: String,
    /// Read by Transload's orchestrator only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transload: Option<HeartbeatExtension>,
}

impl Operation for SendTaskHeartbeat {
    const NAME: &'static str = "SendTaskHeartbeat";
    type Output = Empty;
}

/// What a worker may add to a heartbeat.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HeartbeatExtension {
    /// Stored durably before the reply, and handed to later attempts of the same task key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// Withdraws [`PollExtension::repeatable`] for this task, durably before the reply.
    #[serde(default)]
    pub unrepeatable: bool,
    /// Shown on the pages while the task runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<TaskProgress>,
}

/// Ends a task with its result.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SendTaskSuccess {
    /// The token that came with the task.
    pub task_token: String,
    /// The result, as JSON text.
    pub output: String,
}

impl Operation for SendTaskSuccess {
    const NAME: &'static str = "SendTaskSuccess";
    type Output = Empty;
}

/// Ends a task with an error.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SendTaskFailure {
    /// The token that came with the task.
    pub task_token: String,
    /// The error's name, at most 256 characters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The explanation, at most 32,768 characters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
}

impl Operation for SendTaskFailure {
    const NAME: &'static str = "SendTaskFailure";
    type Output = Empty;
}
