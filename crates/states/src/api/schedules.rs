//! The operations on schedules.

use protocol::{ApiError, DeleteSchedule, ListSchedules, PutSchedule, code};

use super::{Api, Serve, checks};
use crate::{
    arn,
    schedule::{self, Plan},
};

fn refusal(code: &'static str) -> impl Fn(String) -> ApiError {
    move |cause| ApiError::new(code, cause)
}

impl Serve for PutSchedule {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let [machine] = arn::names(&self.state_machine_arn, "stateMachine")?;
        let defaults = Plan::new(machine, self.name, self.cron);
        let plan = Plan {
            time_zone: self.time_zone.unwrap_or(defaults.time_zone),
            input: self.input.unwrap_or(defaults.input),
            enabled: self.enabled.unwrap_or(defaults.enabled),
            overlap: self.overlap.unwrap_or(defaults.overlap),
            missed_runs: self.missed_runs.unwrap_or(defaults.missed_runs),
            ..defaults
        };
        schedule::check_name(&plan.name).map_err(refusal(code::INVALID_NAME))?;
        schedule::check_cron(&plan.cron).map_err(refusal(code::VALIDATION))?;
        schedule::check_time_zone(&plan.time_zone).map_err(refusal(code::VALIDATION))?;
        schedule::check_input(&plan.input, api.max_payload_bytes)
            .map_err(refusal(code::INVALID_EXECUTION_INPUT))?;
        api.engine.call(move |service| service.put_schedule(&plan)).await
    }
}

impl Serve for ListSchedules {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let machine = self.state_machine_arn.map(|arn| arn::names(&arn, "stateMachine"));
        let machine = machine.transpose()?.map(|[name]| name);
        let page_size = checks::page_size(self.max_results)?;
        let after = match &self.next_token {
            None => ("", ""),
            Some(token) => token
                .split_once(':')
                .filter(|(machine, name)| asl::is_valid_name(machine) && asl::is_valid_name(name))
                .ok_or_else(checks::invalid_page_token)?,
        };
        let after = (after.0.to_owned(), after.1.to_owned());
        api.engine
            .call(move |service| {
                service.list_schedules(machine.as_deref(), (&after.0, &after.1), page_size)
            })
            .await
    }
}

impl Serve for DeleteSchedule {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let [machine] = arn::names(&self.state_machine_arn, "stateMachine")?;
        schedule::check_name(&self.name).map_err(refusal(code::INVALID_NAME))?;
        api.engine.call(move |service| service.delete_schedule(&machine, &self.name)).await
    }
}
