//! `GetActivityTask`: the one operation that must know whether its reply left.

use std::time::Duration;

use protocol::{ApiError, GetActivityTask, GetActivityTaskOutput};

use super::{Api, Outbox, checks};
use crate::{arn, engine::Handout, service::Claimant};

/// Under the 60 s after which boto3 stops reading by default.
const LONG_POLL: Duration = Duration::from_secs(55);

impl Api {
    pub(super) async fn poll(&self, body: &[u8], outbox: &Outbox) -> Result<String, ApiError> {
        let (task, handout) = self.wait_for_task(super::parse(body)?).await?.unzip();
        let reply = super::print(&task.unwrap_or_default())?;
        outbox.replace(handout);
        Ok(reply)
    }

    async fn wait_for_task(
        &self,
        request: GetActivityTask,
    ) -> Result<Option<(GetActivityTaskOutput, Handout)>, ApiError> {
        let [activity] = arn::names(&request.activity_arn, "activity")?;
        checks::length("workerName", request.worker_name.as_deref(), 80)?;
        let worker_id = request.transload.as_ref().map(|extension| extension.worker_id.clone());
        checks::length("workerId", worker_id.as_deref(), 80)?;
        if worker_id.as_ref().is_some_and(|id| self.departures.has(id)) {
            return Ok(None);
        }
        let departure = async {
            match &worker_id {
                Some(id) => self.departures.wait_for(id).await,
                None => std::future::pending().await,
            }
        };
        let give_up = async {
            self.shutdown.run_until_cancelled(tokio::time::timeout(LONG_POLL, departure)).await;
        };
        self.engine.poll(activity, Claimant::new(request), give_up).await
    }
}
