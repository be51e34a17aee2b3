//! Registering and listing activities.

use protocol::{ActivityListItem, CreateActivityOutput, ListActivitiesOutput, code};

use super::{CallResult, Service, epoch_time, refuse};
use crate::{arn, store::Activity};

impl Service<'_> {
    pub(crate) fn create_activity(&self, name: &str) -> CallResult<CreateActivityOutput> {
        let created_at = match self.store.activity(name)? {
            Some(activity) => activity.created_at,
            None => {
                self.store
                    .add_activity(&Activity { name: name.to_owned(), created_at: self.now })?;
                self.now
            }
        };
        Ok(CreateActivityOutput {
            activity_arn: arn::activity(name),
            creation_date: epoch_time(created_at),
        })
    }

    pub(crate) fn list_activities(
        &self,
        after: &str,
        page_size: u32,
    ) -> CallResult<ListActivitiesOutput> {
        let mut rows = self.store.activities(after, page_size + 1)?;
        let has_more = rows.len() > page_size as usize;
        rows.truncate(page_size as usize);
        let next_token = rows.last().filter(|_| has_more).map(|last| last.name.clone());
        let activities = rows.into_iter().map(|row| ActivityListItem {
            activity_arn: arn::activity(&row.name),
            name: row.name,
            creation_date: epoch_time(row.created_at),
        });
        Ok(ListActivitiesOutput { activities: activities.collect(), next_token })
    }

    pub(crate) fn require_activity(&self, name: &str) -> CallResult<()> {
        let missing = || {
            refuse(
                code::ACTIVITY_DOES_NOT_EXIST,
                format!("Activity Does Not Exist: '{}'", arn::activity(name)),
            )
        };
        self.store.activity(name)?.map(drop).ok_or_else(missing)
    }
}
