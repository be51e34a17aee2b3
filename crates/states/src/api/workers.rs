//! What workers say of themselves.

use protocol::{AnnounceWorker, ApiError, code};

use super::{Api, Serve, checks};
use crate::{arn, service::MAX_STORES};

const MAX_ACTIVITIES: usize = 1_000;
const MAX_NAME_CHARACTERS: usize = 255;
const MAX_SUMMARY_CHARACTERS: usize = 1_000;
const MAX_SCHEMA_CHARACTERS: usize = 256 << 10;

impl Serve for AnnounceWorker {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let worker = &self.worker;
        checks::length("workerId", Some(&self.worker_id), 80)?;
        if worker.activities.len().max(self.references.len()) > MAX_ACTIVITIES
            || worker.down_stores.len() > MAX_STORES
        {
            let limits =
                format!("The limits are {MAX_ACTIVITIES} activities and {MAX_STORES} stores");
            return Err(ApiError::new(code::VALIDATION, limits));
        }
        let own = [
            ("host", &worker.host),
            ("version", &worker.version),
            ("environment", &worker.environment),
        ];
        for (member, text) in
            own.into_iter().chain(worker.down_stores.iter().map(|name| ("downStores", name)))
        {
            checks::length(member, Some(text), MAX_NAME_CHARACTERS)?;
        }
        worker.activities.iter().try_for_each(|name| arn::check_name(name))?;
        for reference in &self.references {
            arn::check_name(&reference.name)?;
            checks::length("summary", Some(&reference.summary), MAX_SUMMARY_CHARACTERS)?;
            checks::length("input", Some(&reference.input.to_string()), MAX_SCHEMA_CHARACTERS)?;
            checks::length("output", Some(&reference.output.to_string()), MAX_SCHEMA_CHARACTERS)?;
        }
        api.engine.call(move |service| Ok(service.announce_worker(&self)?)).await
    }
}
