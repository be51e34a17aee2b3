//! Operations on activities.

use protocol::{ApiError, CreateActivity, DeleteActivity, DescribeActivity, ListActivities};

use super::{
    Api, Serve,
    paging::{List, MAX_PAGE, page_size},
    tags,
};
use crate::arn::{self, Resource};

impl Serve for CreateActivity {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let (name, tags) = (self.name, self.tags.unwrap_or_default());
        arn::check_name(&name)?;
        tags::check(&tags)?;
        let resource = Resource::Activity(name.clone());
        api.engine
            .call(move |service| {
                service.create_tagged(&resource, &tags, |service| service.create_activity(&name))
            })
            .await
    }
}

impl Serve for DescribeActivity {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let [name] = arn::names(&self.activity_arn, "activity")?;
        api.engine.call(move |service| service.describe_activity(&name)).await
    }
}

impl Serve for DeleteActivity {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let [name] = arn::names(&self.activity_arn, "activity")?;
        api.engine.call(move |service| service.delete_activity(&name)).await
    }
}

impl Serve for ListActivities {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let (list, size) = (List("activities".to_owned()), page_size(self.max_results, MAX_PAGE)?);
        let after: String = list.position(self.next_token.as_deref())?.unwrap_or_default();
        let mut page =
            api.engine.call(move |service| service.list_activities(&after, size)).await?;
        list.seal(&mut page.next_token);
        Ok(page)
    }
}
