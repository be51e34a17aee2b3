//! Operations on executions.

use protocol::{
    ApiError, DescribeExecution, GetExecutionHistory, IncludedData, ListExecutions,
    RedriveExecution, StartExecution, StopExecution, code,
};
use serde_json::Value;

use super::{
    Api, Serve, checks,
    paging::{List, MAX_PAGE, page_size},
};
use crate::{
    arn,
    store::{ExecutionId, HistoryPage},
};

const MAX_HISTORY_PAGE_BYTES: usize = 16 << 20;
/// The members of an event's details that `includeExecutionData` governs.
const EXECUTION_DATA: [&str; 5] =
    ["input", "inputDetails", "output", "outputDetails", "assignedVariables"];

impl Serve for StartExecution {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let [machine] = arn::names(&self.state_machine_arn, "stateMachine")?;
        let name = self.name.unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
        arn::check_name(&name)?;
        let input = self.input.unwrap_or_else(|| "{}".to_owned());
        checks::payload("input", &input, api.max_payload_bytes, code::INVALID_EXECUTION_INPUT)?;
        api.engine.call(move |service| service.start_execution(&machine, &name, &input)).await
    }
}

impl Serve for DescribeExecution {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let [machine, name] = arn::names(&self.execution_arn, "execution")?;
        let mut reply =
            api.engine.call(move |service| service.describe_execution(&machine, &name)).await?;
        if self.included_data == Some(IncludedData::MetadataOnly) {
            (reply.input, reply.output, reply.error, reply.cause) = (None, None, None, None);
            for details in reply.input_details.iter_mut().chain(&mut reply.output_details) {
                details.included = false;
            }
        }
        Ok(reply)
    }
}

impl Serve for StopExecution {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let [machine, name] = arn::names(&self.execution_arn, "execution")?;
        let reason = checks::failure(self.error, self.cause)?;
        api.engine.call(move |service| service.stop_execution(&machine, &name, &reason)).await
    }
}

impl Serve for RedriveExecution {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let [machine, name] = arn::names(&self.execution_arn, "execution")?;
        let token = self.client_token;
        checks::length("clientToken", token.as_deref(), 64)?;
        api.engine
            .call(move |service| service.redrive_execution(&machine, &name, token.as_deref()))
            .await
    }
}

impl Serve for ListExecutions {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let [machine] = arn::names(&self.state_machine_arn, "stateMachine")?;
        let (status, size) = (self.status_filter, page_size(self.max_results, MAX_PAGE)?);
        let list = List(format!("executions {machine} {status:?}"));
        let before = list.position(self.next_token.as_deref())?.unwrap_or(ExecutionId::MAX);
        let mut page = api
            .engine
            .call(move |service| service.list_executions(&machine, status, before, size))
            .await?;
        list.seal(&mut page.next_token);
        Ok(page)
    }
}

impl Serve for GetExecutionHistory {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let [machine, name] = arn::names(&self.execution_arn, "execution")?;
        let backwards = self.reverse_order.unwrap_or(false);
        let list = List(format!("history {machine} {name} {backwards}"));
        let first = if backwards { u32::MAX } else { 1 };
        let page = HistoryPage {
            from: list.position(self.next_token.as_deref())?.unwrap_or(first),
            backwards,
            max_events: page_size(self.max_results, MAX_PAGE)?,
            max_bytes: MAX_HISTORY_PAGE_BYTES,
        };
        let mut page =
            api.engine.call(move |service| service.history(&machine, &name, page)).await?;
        list.seal(&mut page.next_token);
        if self.include_execution_data == Some(false) {
            let details = page.events.iter_mut().flat_map(|event| event.details.values_mut());
            for details in details.filter_map(Value::as_object_mut) {
                details.retain(|member, _| !EXECUTION_DATA.contains(&member.as_str()));
            }
        }
        Ok(page)
    }
}
