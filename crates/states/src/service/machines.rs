//! Creating and changing state machines.

use protocol::{CreateStateMachineOutput, UpdateStateMachineOutput, code};

use super::{CallResult, Service, epoch_time, refuse};
use crate::{arn, store::Machine};

impl Service<'_> {
    pub(crate) fn create_machine(
        &self,
        name: &str,
        definition: &str,
        role_arn: &str,
    ) -> CallResult<CreateStateMachineOutput> {
        let state_machine_arn = arn::machine(name);
        let created_at = match self.store.machine(name)? {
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
        let mut machine = self.require_machine(name)?;
        if let Some(definition) = definition
            && self.store.definition(machine.definition)? != definition
        {
            machine.definition = self.store.add_definition(definition)?;
        }
        if let Some(role_arn) = role_arn {
            role_arn.clone_into(&mut machine.role_arn);
        }
        self.store.put_machine(&machine)?;
        Ok(UpdateStateMachineOutput { update_date: epoch_time(self.now) })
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
