//! Tags on state machines and activities.

use std::collections::BTreeSet;

use protocol::{Empty, ListTagsForResourceOutput, Tag, code};

use super::{CallResult, Service, refuse};
use crate::arn::Resource;

const MAX_TAGS: usize = 50;

impl Service<'_> {
    pub(crate) fn tag(&self, resource: &Resource, tags: &[Tag]) -> CallResult<Empty> {
        let arn = self.require_resource(resource)?;
        check_count(self.store.tags(&arn)?.iter().chain(tags))?;
        self.store.put_tags(&arn, tags)?;
        Ok(Empty {})
    }

    pub(crate) fn untag(&self, resource: &Resource, keys: &BTreeSet<String>) -> CallResult<Empty> {
        let arn = self.require_resource(resource)?;
        for tag in self.store.tags(&arn)?.iter().filter(|tag| keys.contains(&tag.key)) {
            self.store.delete_tag(&arn, &tag.key)?;
        }
        Ok(Empty {})
    }

    pub(crate) fn list_tags(&self, resource: &Resource) -> CallResult<ListTagsForResourceOutput> {
        Ok(ListTagsForResourceOutput { tags: self.store.tags(&self.require_resource(resource)?)? })
    }

    /// Runs `create`, and tags the resource if it did not exist before.
    pub(crate) fn create_tagged<T>(
        &mut self,
        resource: &Resource,
        tags: &[Tag],
        create: impl FnOnce(&mut Self) -> CallResult<T>,
    ) -> CallResult<T> {
        check_count(tags.iter())?;
        let is_new = !self.exists(resource)?;
        let created = create(self)?;
        if is_new {
            self.store.put_tags(&resource.arn(), tags)?;
        }
        Ok(created)
    }

    fn exists(&self, resource: &Resource) -> CallResult<bool> {
        Ok(match resource {
            Resource::Activity(name) => self.store.activity(name)?.is_some(),
            Resource::Machine(name) => self.store.machine(name)?.is_some(),
        })
    }

    fn require_resource(&self, resource: &Resource) -> CallResult<String> {
        let arn = resource.arn();
        if !self.exists(resource)? {
            return Err(refuse(code::RESOURCE_NOT_FOUND, format!("Resource not found: '{arn}'")));
        }
        Ok(arn)
    }
}

fn check_count<'a>(tags: impl Iterator<Item = &'a Tag>) -> CallResult<()> {
    if BTreeSet::from_iter(tags.map(|tag| &tag.key)).len() > MAX_TAGS {
        let message = format!("A resource may have {MAX_TAGS} tags at most");
        return Err(refuse(code::TOO_MANY_TAGS, message));
    }
    Ok(())
}
