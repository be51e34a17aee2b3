//! Creating, reading, changing and deleting state machines.

use protocol::{
    CreateStateMachineOutput, DescribeStateMachineForExecutionOutput, DescribeStateMachineOutput,
    Empty, ListStateMachinesOutput, MachineRevision, StateMachineListItem,
    UpdateStateMachineOutput, code,
};
use serde_json::json;

use super::{CallError, CallResult, Service, epoch_time, page, refuse};
use crate::{
    arn,
    store::{DefinitionId, Machine},
};

const STANDARD: &str = "STANDARD";

impl Service<'_> {
    pub(crate) fn create_machine(
        &self,
        name: &str,
        definition: &str,
        role_arn: &str,
    ) -> CallResult<CreateStateMachineOutput> {
        let state_machine_arn = arn::machine(name);
        let created_at = match self.store.machine(name)? {
            Some(machine) if machine.deleting => return Err(being_deleted(name)),
            Some(machine) if self.store.definition(machine.definition)? == definition => {
                machine.created_at
            }
            Some(_) => {
                let message = format!("State Machine Already Exists: '{state_machine_arn}'");
                return Err(refuse(code::STATE_MACHINE_ALREADY_EXISTS, message));
            }
            None => {
                self.store.put_machine(&Machine {
                    name: name.to_owned(),
                    definition: self.store.add_definition(definition)?,
                    role_arn: role_arn.to_owned(),
                    created_at: self.now,
                    deleting: false,
                })?;
                self.now
            }
        };
        Ok(CreateStateMachineOutput { state_machine_arn, creation_date: epoch_time(created_at) })
    }

    pub(crate) fn update_machine(
        &self,
        name: &str,
        definition: Option<&str>,
        role_arn: Option<&str>,
    ) -> CallResult<UpdateStateMachineOutput> {
        let mut machine = self.require_active_machine(name)?;
        let previous = machine.definition;
        if let Some(definition) = definition
            && self.store.definition(machine.definition)? != definition
        {
            machine.definition = self.store.add_definition(definition)?;
        }
        if let Some(role_arn) = role_arn {
            role_arn.clone_into(&mut machine.role_arn);
        }
        self.store.put_machine(&machine)?;
        self.store.release_definition(previous)?;
        Ok(UpdateStateMachineOutput {
            update_date: epoch_time(self.now),
            revision_id: Some(machine.definition.to_string()),
        })
    }

    pub(crate) fn describe_machine(&self, name: &str) -> CallResult<DescribeStateMachineOutput> {
        let machine = self.require_machine(name)?;
        Ok(DescribeStateMachineOutput {
            revision: self.revision(name, machine.definition, machine.role_arn)?,
            status: if machine.deleting { "DELETING" } else { "ACTIVE" }.to_owned(),
            kind: STANDARD.to_owned(),
            creation_date: epoch_time(machine.created_at),
        })
    }

    pub(crate) fn describe_machine_of(
        &self,
        machine: &str,
        execution: &str,
    ) -> CallResult<DescribeStateMachineForExecutionOutput> {
        let execution = self.store.execution(self.require_execution(machine, execution)?)?;
        Ok(DescribeStateMachineForExecutionOutput {
            revision: self.revision(machine, execution.definition, execution.role_arn)?,
            update_date: epoch_time(self.store.definition_time(execution.definition)?),
        })
    }

    fn revision(
        &self,
        name: &str,
        definition: DefinitionId,
        role_arn: String,
    ) -> CallResult<MachineRevision> {
        Ok(MachineRevision {
            state_machine_arn: arn::machine(name),
            name: name.to_owned(),
            definition: self.store.definition(definition)?,
            role_arn,
            revision_id: Some(definition.to_string()),
            logging_configuration: json!({ "level": "OFF", "includeExecutionData": false }),
            tracing_configuration: json!({ "enabled": false }),
        })
    }

    pub(crate) fn list_machines(
        &self,
        after: &str,
        page_size: u32,
    ) -> CallResult<ListStateMachinesOutput> {
        let rows = self.store.machines(after, page_size + 1)?;
        let (rows, next_token) = page(rows, page_size, |last| last.name.clone());
        let machines = rows.into_iter().map(|row| StateMachineListItem {
            state_machine_arn: arn::machine(&row.name),
            name: row.name,
            kind: STANDARD.to_owned(),
            creation_date: epoch_time(row.created_at),
        });
        Ok(ListStateMachinesOutput { state_machines: machines.collect(), next_token })
    }

    /// A machine with few executions goes at once. Sweeps finish a larger one.
    pub(crate) fn delete_machine(&mut self, name: &str) -> CallResult<Empty> {
        if let Some(mut machine) = self.store.machine(name)? {
            machine.deleting = true;
            self.store.put_machine(&machine)?;
            self.store.delete_schedules(name)?;
            self.dismantle(&machine)?;
        }
        Ok(Empty {})
    }

    pub(super) fn require_active_machine(&self, name: &str) -> CallResult<Machine> {
        let machine = self.require_machine(name)?;
        if machine.deleting { Err(being_deleted(name)) } else { Ok(machine) }
    }

    pub(super) fn require_machine(&self, name: &str) -> CallResult<Machine> {
        self.store.machine(name)?.ok_or_else(|| {
            refuse(
                code::STATE_MACHINE_DOES_NOT_EXIST,
                format!("State Machine Does Not Exist: '{}'", arn::machine(name)),
            )
        })
    }
}

fn being_deleted(name: &str) -> CallError {
    refuse(
        code::STATE_MACHINE_DELETING,
        format!("State Machine is being deleted: '{}'", arn::machine(name)),
    )
}
