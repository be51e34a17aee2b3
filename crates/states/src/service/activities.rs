//! Registering, listing and deleting activities.

use protocol::{ActivityListItem, CreateActivityOutput, Empty, ListActivitiesOutput, code};

use super::{CallResult, Service, epoch_time, page, refuse};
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
        let rows = self.store.activities(after, page_size + 1)?;
        let (rows, next_token) = page(rows, page_size, |last| last.name.clone());
        Ok(ListActivitiesOutput { activities: rows.into_iter().map(item).collect(), next_token })
    }

    pub(crate) fn describe_activity(&self, name: &str) -> CallResult<ActivityListItem> {
        self.store.activity(name)?.map(item).ok_or_else(|| {
            refuse(
                code::ACTIVITY_DOES_NOT_EXIST,
                format!("Activity Does Not Exist: '{}'", arn::activity(name)),
            )
        })
    }

    /// Tasks that workers hold may still be reported. Those that wait for a worker fail.
    pub(crate) fn delete_activity(&mut self, name: &str) -> CallResult<Empty> {
        if self.store.activity(name)?.is_some() {
            self.store.delete_activity(name)?;
            self.store.delete_tags(&arn::activity(name))?;
            self.fail_stranded_tasks()?;
            // Its pollers, here and on other orchestrators, look again and are refused.
            self.offered.insert(name.to_owned());
            self.store.notify(name)?;
        }
        Ok(Empty {})
    }

    pub(crate) fn require_activity(&self, name: &str) -> CallResult<()> {
        self.describe_activity(name).map(drop)
    }
}

fn item(activity: Activity) -> ActivityListItem {
    ActivityListItem {
        activity_arn: arn::activity(&activity.name),
        name: activity.name,
        creation_date: epoch_time(activity.created_at),
    }
}
