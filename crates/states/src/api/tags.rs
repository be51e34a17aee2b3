//! Operations on tags.

use std::collections::BTreeSet;

use protocol::{ApiError, ListTagsForResource, Tag, TagResource, UntagResource, code};

use super::{Api, Serve, checks};
use crate::arn::Resource;

impl Serve for TagResource {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let resource = Resource::parse(&self.resource_arn)?;
        check(&self.tags)?;
        api.engine.call(move |service| service.tag(&resource, &self.tags)).await
    }
}

impl Serve for UntagResource {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let resource = Resource::parse(&self.resource_arn)?;
        let keys = BTreeSet::from_iter(self.tag_keys);
        api.engine.call(move |service| service.untag(&resource, &keys)).await
    }
}

impl Serve for ListTagsForResource {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let resource = Resource::parse(&self.resource_arn)?;
        api.engine.call(move |service| service.list_tags(&resource)).await
    }
}

pub(super) fn check(tags: &[Tag]) -> Result<(), ApiError> {
    let allowed = |c: char| c.is_alphanumeric() || c.is_whitespace() || "_.:/=+-@".contains(c);
    let mut keys = BTreeSet::new();
    for Tag { key, value } in tags {
        checks::length("key", Some(key), 128)?;
        checks::length("value", Some(value), 256)?;
        if key.is_empty() || !keys.insert(key) || !key.chars().chain(value.chars()).all(allowed) {
            let rule =
                "a tag has a key of its own, and only letters, digits, white space and _.:/=+-@";
            return Err(ApiError::new(code::VALIDATION, format!("Invalid tag '{key}': {rule}")));
        }
    }
    Ok(())
}
