//! Task: has an activity or another machine do the work.

use super::{activity::Activity, child::ChildCall};
use crate::{
    activity_name,
    data::{DataFlow, Setting, seconds},
    definition::{Code, Fields, Recovery},
    failure::Halt,
    interpreter::{Progress, Run, Thread},
};

#[derive(Debug)]
pub(crate) struct TaskState {
    /// `None` only in a definition that is refused.
    pub(crate) resource: Option<Resource>,
    timeout: Option<Setting<u32>>,
    heartbeat: Option<Setting<u32>>,
}

#[derive(Debug)]
pub(crate) enum Resource {
    Activity(Activity),
    Child(ChildCall),
}

impl TaskState {
    pub(super) fn parse(
        fields: &mut Fields<'_>,
        flow: &mut DataFlow,
        recovery: &mut Recovery,
    ) -> Self {
        *flow = DataFlow::parse_work(fields).with_arguments(fields);
        *recovery = Recovery::parse(fields);
        let resource = Resource::parse(fields);
        let timeout = Setting::parse(fields, ["TimeoutSeconds", "TimeoutSecondsPath"], seconds);
        let heartbeat =
            Setting::parse(fields, ["HeartbeatSeconds", "HeartbeatSecondsPath"], seconds);
        let fixed = |setting: &Option<Setting<u32>>| setting.as_ref()?.fixed();
        if fixed(&heartbeat).zip(fixed(&timeout)).is_some_and(|(beat, timeout)| beat >= timeout) {
            fields.fault("HeartbeatSeconds", "must be less than TimeoutSeconds");
        }
        if heartbeat.is_some() && matches!(resource, Some(Resource::Child(_))) {
            fields.fault("", "a machine sends no heartbeats: use TimeoutSeconds");
        }
        Self { resource, timeout, heartbeat }
    }

    pub(super) fn attempt(&self, run: &mut Run<'_>, thread: &mut Thread) -> Result<Progress, Halt> {
        let (state, scope) = (run.state(thread)?, run.scope(thread)?);
        let input = run.frames.document(&thread.id)?;
        let selected = state.flow.select_input(&scope, &input)?;
        let timeout = Setting::optional(&self.timeout, &scope, &selected)?;
        let heartbeat = Setting::optional(&self.heartbeat, &scope, &selected)?;
        let arguments = state.flow.arguments(&scope, selected)?;
        match self.resource.as_ref().ok_or_else(|| thread.inconsistent())? {
            Resource::Activity(activity) => {
                activity.schedule(run, thread, &arguments, timeout, heartbeat)
            }
            Resource::Child(call) => call.schedule(run, thread, &arguments, timeout),
        }
    }
}

impl Resource {
    fn parse(fields: &mut Fields<'_>) -> Option<Self> {
        let resource = fields.require("Resource").text("Resource")?;
        if let Some(name) = activity_name(resource) {
            return Some(Self::Activity(Activity {
                resource: resource.to_owned(),
                name: name.to_owned(),
                place: fields.place_of("Resource"),
            }));
        }
        let Some(call) = ChildCall::of_resource(resource) else {
            let message = format!(
                "'{resource}' is not supported: give an activity's name or ARN, or \
                 arn:aws:states:::states:startExecution, which may end in .sync or .sync:2"
            );
            fields.coded_fault(Code::InvalidResource, "Resource", message);
            return None;
        };
        ChildCall::check_arguments(fields);
        Some(Self::Child(call))
    }
}
