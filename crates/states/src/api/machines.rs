//! Operations on state machines.

use protocol::{
    ApiError, CreateStateMachine, DeleteStateMachine, DescribeStateMachine,
    DescribeStateMachineForExecution, Diagnostic, IncludedData, ListStateMachines, MachineRevision,
    UpdateStateMachine, ValidateStateMachineDefinition, ValidateStateMachineDefinitionOutput, code,
};

use super::{
    Api, Serve, checks, not_offered,
    paging::{List, MAX_PAGE, page_size},
    tags,
};
use crate::arn::{self, Resource};

const MAX_DIAGNOSTICS: u32 = 100;

impl Serve for CreateStateMachine {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let Self { name, definition, role_arn, kind, tags } = self;
        let (role_arn, tags) = (role_arn.unwrap_or_default(), tags.unwrap_or_default());
        arn::check_name(&name)?;
        checks::length("roleArn", Some(&role_arn), 256)?;
        not_offered::check_type(kind.as_deref(), code::STATE_MACHINE_TYPE_NOT_SUPPORTED)?;
        tags::check(&tags)?;
        checks::definition(&definition)?;
        let resource = Resource::Machine(name.clone());
        api.engine
            .call(move |service| {
                service.create_tagged(&resource, &tags, |service| {
                    service.create_machine(&name, &definition, &role_arn)
                })
            })
            .await
    }
}

impl Serve for UpdateStateMachine {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let Self { state_machine_arn, definition, role_arn } = self;
        let [name] = arn::names(&state_machine_arn, "stateMachine")?;
        if definition.is_none() && role_arn.is_none() {
            return Err(ApiError::new(
                code::MISSING_REQUIRED_PARAMETER,
                "Give 'definition' or 'roleArn'",
            ));
        }
        checks::length("roleArn", role_arn.as_deref(), 256)?;
        definition.as_deref().map(checks::definition).transpose()?;
        api.engine
            .call(move |service| {
                service.update_machine(&name, definition.as_deref(), role_arn.as_deref())
            })
            .await
    }
}

impl Serve for DescribeStateMachine {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let [name] = arn::names(&self.state_machine_arn, "stateMachine")?;
        let mut reply = api.engine.call(move |service| service.describe_machine(&name)).await?;
        keep_included(&mut reply.revision, self.included_data);
        Ok(reply)
    }
}

impl Serve for DescribeStateMachineForExecution {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let [machine, name] = arn::names(&self.execution_arn, "execution")?;
        let mut reply =
            api.engine.call(move |service| service.describe_machine_of(&machine, &name)).await?;
        keep_included(&mut reply.revision, self.included_data);
        Ok(reply)
    }
}

fn keep_included(revision: &mut MachineRevision, included: Option<IncludedData>) {
    if included == Some(IncludedData::MetadataOnly) {
        "{}".clone_into(&mut revision.definition);
    }
}

impl Serve for DeleteStateMachine {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let [name] = arn::names(&self.state_machine_arn, "stateMachine")?;
        api.engine.call(move |service| service.delete_machine(&name)).await
    }
}

impl Serve for ListStateMachines {
    async fn serve(self, api: &Api) -> Result<Self::Output, ApiError> {
        let (list, size) = (List("machines".to_owned()), page_size(self.max_results, MAX_PAGE)?);
        let after: String = list.position(self.next_token.as_deref())?.unwrap_or_default();
        let mut page = api.engine.call(move |service| service.list_machines(&after, size)).await?;
        list.seal(&mut page.next_token);
        Ok(page)
    }
}

impl Serve for ValidateStateMachineDefinition {
    async fn serve(self, _: &Api) -> Result<Self::Output, ApiError> {
        let most = page_size(self.max_results, MAX_DIAGNOSTICS)? as usize;
        not_offered::check_type(self.kind.as_deref(), code::VALIDATION)?;
        checks::size("definition", &self.definition, checks::MAX_DEFINITION_BYTES)?;
        let invalid = asl::Machine::parse(&self.definition).err();
        let faults = invalid.map(|invalid| invalid.faults).unwrap_or_default();
        let diagnose = |fault: asl::Fault| Diagnostic {
            severity: "ERROR".to_owned(),
            code: fault.code.to_owned(),
            message: fault.message,
            location: Some(fault.place),
        };
        Ok(ValidateStateMachineDefinitionOutput {
            result: if faults.is_empty() { "OK" } else { "FAIL" }.to_owned(),
            truncated: faults.len() > most,
            diagnostics: faults.into_iter().take(most).map(diagnose).collect(),
        })
    }
}
