//! The operations on schedules.

use protocol::{ApiError, DeleteSchedule, ListSchedules, PutSchedule, code};

use super::{
    Api, Serve,
    paging::{List, MAX_PAGE, page_size},
};
use crate::{
    arn,
    schedule::{self, Plan},
};

fn refusal(code: &'static str) -> impl Fn(String) -> ApiError {
    move |cause| ApiError::new(code, cause)
}

impl Api {
    /// The plan that a request gives, if it makes sense.
    pub(crate) fn plan(&self, put: PutSchedule) -> Result<Plan, ApiError> {
        let [machine] = arn::names(&put.state_machine_arn, "stateMachine")?;
        let defaults = Plan::new(machine, put.name, put.cron);
        let plan = Plan {
            time_zone: put.time_zone.unwrap_or(defaults.time_zone),
            input: put.input.unwrap_or(defaults.input),
            enabled: put.enabled.unwrap_or(defaults.enabled),
            overlap: put.overlap.unwrap_or(defaults.overlap),
            missed_runs: put.missed_runs.unwrap_or(defaults.missed_runs),
            ..defaults
        };
        schedule::check_name(&plan.name).map_err(refusal(code::INVALID_NAME))?;
        schedule::check_cron(&plan.cron).map_err(refusal(code::VALIDATION))?;
        schedule::check_time_zone(&plan.time_zone).map_err(refusal(code::VALIDATION))?;
        schedule::check_input(&plan.input, self.max_payload_bytes)
            .map_err(refusal(code::INVALID_EXECUTION_INPUT))?;
        Ok(plan)
    }
}

impl Serve for PutSchedule {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let plan = api.plan(self)?;
        api.engine.call(move |service| service.put_schedule(&plan)).await
    }
}

impl Serve for ListSchedules {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let machine = self.state_machine_arn.map(|arn| arn::names(&arn, "stateMachine"));
        let machine = machine.transpose()?.map(|[name]| name);
        let list = List(format!("schedules {machine:?}"));
        let size = page_size(self.max_results, MAX_PAGE)?;
        let after: String = list.position(self.next_token.as_deref())?.unwrap_or_default();
        let mut page = api
            .engine
            .call(move |service| {
                service.list_schedules(
                    machine.as_deref(),
                    after.split_once(':').unwrap_or_default(),
                    size,
                )
            })
            .await?;
        list.seal(&mut page.next_token);
        Ok(page)
    }
}

impl Serve for DeleteSchedule {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let [machine] = arn::names(&self.state_machine_arn, "stateMachine")?;
        schedule::check_name(&self.name).map_err(refusal(code::INVALID_NAME))?;
        api.engine.call(move |service| service.delete_schedule(&machine, &self.name)).await
    }
}
