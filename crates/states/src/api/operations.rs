//! Each operation: check the request, then pass it to the engine.

use std::time::Duration;

use asl::TaskEvent;
use protocol::{
    ApiError, CreateActivity, CreateStateMachine, DescribeExecution, Empty, EndPolls,
    GetActivityTask, GetExecutionHistory, ListActivities, SendTaskFailure, SendTaskHeartbeat,
    SendTaskSuccess, StartExecution, StopExecution, UpdateStateMachine, code,
};
use serde_json::Value;

use super::{Api, Serve, checks};
use crate::{arn, store::HistoryPage, token::Token};

/// Under the 60 s after which boto3 stops reading by default.
const LONG_POLL: Duration = Duration::from_secs(55);
const MAX_NOTE_CHARACTERS: usize = 65_536;
const MAX_HISTORY_PAGE_BYTES: usize = 16 << 20;

impl Serve for CreateActivity {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        checks::name(&self.name)?;
        api.engine.call(move |service| service.create_activity(&self.name)).await
    }
}

impl Serve for ListActivities {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let page_size = checks::page_size(self.max_results)?;
        if self.next_token.as_deref().is_some_and(|token| !asl::is_valid_name(token)) {
            return Err(checks::invalid_page_token());
        }
        let after = self.next_token.unwrap_or_default();
        api.engine.call(move |service| service.list_activities(&after, page_size)).await
    }
}

impl Serve for GetActivityTask {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let [activity] = arn::names(&self.activity_arn, "activity")?;
        checks::length("workerName", self.worker_name.as_deref(), 80)?;
        let worker_id = self.transload.map(|extension| extension.worker_id);
        checks::length("workerId", worker_id.as_deref(), 80)?;
        if worker_id.as_ref().is_some_and(|id| api.departures.has(id)) {
            return Ok(Self::Output::default());
        }
        let departure = async {
            match &worker_id {
                Some(id) => api.departures.wait_for(id).await,
                None => std::future::pending().await,
            }
        };
        let give_up = async {
            api.shutdown.run_until_cancelled(tokio::time::timeout(LONG_POLL, departure)).await;
        };
        api.engine.poll(activity, self.worker_name, give_up).await
    }
}

impl Serve for EndPolls {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        checks::length("workerId", Some(&self.worker_id), 80)?;
        api.departures.add(self.worker_id);
        Ok(Empty {})
    }
}

impl Serve for SendTaskHeartbeat {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let token = Token::parse(&self.task_token)?;
        let note = self.transload.and_then(|extension| extension.note);
        checks::length("note", note.as_deref(), MAX_NOTE_CHARACTERS)?;
        api.engine.call(move |service| service.heartbeat(&token, note.as_deref())).await
    }
}

impl Serve for SendTaskSuccess {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let token = Token::parse(&self.task_token)?;
        checks::payload("output", &self.output, api.max_payload_bytes, code::INVALID_OUTPUT)?;
        let event = TaskEvent::Succeeded { output: self.output };
        api.engine.call(move |service| service.report(&token, event.clone())).await
    }
}

impl Serve for SendTaskFailure {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let token = Token::parse(&self.task_token)?;
        let event = TaskEvent::Failed(checks::failure(self.error, self.cause)?);
        api.engine.call(move |service| service.report(&token, event.clone())).await
    }
}

impl Serve for CreateStateMachine {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        checks::name(&self.name)?;
        checks::length("roleArn", self.role_arn.as_deref(), 256)?;
        if self.kind.is_some_and(|kind| kind != "STANDARD") {
            return Err(ApiError::new(
                code::STATE_MACHINE_TYPE_NOT_SUPPORTED,
                "Only the type STANDARD is supported",
            ));
        }
        checks::definition(&self.definition)?;
        let role_arn = self.role_arn.unwrap_or_default();
        api.engine
            .call(move |service| service.create_machine(&self.name, &self.definition, &role_arn))
            .await
    }
}

impl Serve for UpdateStateMachine {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let Self { state_machine_arn, definition, role_arn } = self;
        let [name] = arn::names(&state_machine_arn, "stateMachine")?;
        if definition.is_none() && role_arn.is_none() {
            return Err(ApiError::new(
                code::MISSING_REQUIRED_PARAMETER,
                "Give 'definition' or 'roleArn'",
            ));
        }
        checks::length("roleArn", role_arn.as_deref(), 256)?;
        definition.as_deref().map(checks::definition).transpose()?;
        api.engine
            .call(move |service| {
                service.update_machine(&name, definition.as_deref(), role_arn.as_deref())
            })
            .await
    }
}

impl Serve for StartExecution {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let [machine] = arn::names(&self.state_machine_arn, "stateMachine")?;
        let name = self.name.unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
        checks::name(&name)?;
        let input = self.input.unwrap_or_else(|| "{}".to_owned());
        checks::payload("input", &input, api.max_payload_bytes, code::INVALID_EXECUTION_INPUT)?;
        api.engine.call(move |service| service.start_execution(&machine, &name, &input)).await
    }
}

impl Serve for DescribeExecution {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let [machine, name] = arn::names(&self.execution_arn, "execution")?;
        api.engine.call(move |service| service.describe_execution(&machine, &name)).await
    }
}

impl Serve for StopExecution {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let [machine, name] = arn::names(&self.execution_arn, "execution")?;
        let reason = checks::failure(self.error, self.cause)?;
        api.engine.call(move |service| service.stop_execution(&machine, &name, &reason)).await
    }
}

impl Serve for GetExecutionHistory {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let [machine, name] = arn::names(&self.execution_arn, "execution")?;
        let backwards = self.reverse_order.unwrap_or(false);
        let from = match self.next_token {
            Some(token) => token.parse().map_err(|_| checks::invalid_page_token())?,
            None if backwards => u32::MAX,
            None => 1,
        };
        let max_events = checks::page_size(self.max_results)?;
        let page = HistoryPage { from, backwards, max_events, max_bytes: MAX_HISTORY_PAGE_BYTES };
        let mut reply =
            api.engine.call(move |service| service.history(&machine, &name, page)).await?;
        if self.include_execution_data == Some(false) {
            let details = reply.events.iter_mut().flat_map(|event| event.details.values_mut());
            for details in details.filter_map(Value::as_object_mut) {
                details.retain(|member, _| member != "input" && member != "output");
            }
        }
        Ok(reply)
    }
}
