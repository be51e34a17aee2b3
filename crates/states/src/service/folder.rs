//! Making what is stored agree with a folder of machines.

use std::collections::HashSet;

use protocol::code;

use super::{CallResult, Service, refuse};
use crate::folder::{FolderFaults, MachineFolder};

impl Service<'_> {
    /// Returns a line for each change. A machine whose file is gone stays, with its executions.
    pub(crate) fn load_folder(&mut self, folder: &MachineFolder) -> CallResult<Vec<String>> {
        let (mut revised, mut faults) = (Vec::new(), Vec::new());
        for entry in &folder.schedules {
            let stored = self.store.schedule(&entry.plan.machine, &entry.plan.name)?;
            match self.revise(stored.clone(), &entry.plan) {
                Ok(mut schedule) => {
                    schedule.file = Some(entry.file.clone());
                    if stored.as_ref() != Some(&schedule) {
                        revised
                            .push((if stored.is_some() { "updated" } else { "added" }, schedule));
                    }
                }
                Err(cause) => faults.push(format!("{}: {cause}", entry.place)),
            }
        }
        if !faults.is_empty() {
            return Err(refuse(code::VALIDATION, FolderFaults(faults).to_string()));
        }

        let mut changes = Vec::new();
        for (name, definition) in &folder.machines {
            while let Some(machine) = self.store.machine(name)?.filter(|machine| machine.deleting) {
                self.dismantle(&machine)?;
            }
            match self.store.machine(name)? {
                Some(machine) if self.store.definition(machine.definition)? == *definition => {}
                Some(_) => {
                    self.update_machine(name, Some(definition), None)?;
                    changes.push(format!("updated the machine {name}"));
                }
                None => {
                    self.create_machine(name, definition, "")?;
                    changes.push(format!("added the machine {name}"));
                }
            }
        }
        self.store.set_machine_files(&folder.files)?;
        for (change, schedule) in revised {
            self.store.put_schedule(&schedule)?;
            let plan = schedule.plan;
            changes.push(format!("{change} the schedule {} of {}", plan.name, plan.machine));
        }
        let wanted = folder.schedules.iter().map(|entry| (&entry.plan.machine, &entry.plan.name));
        let wanted: HashSet<_> = wanted.collect();
        for (machine, name) in self.store.schedules_from_files()? {
            if !wanted.contains(&(&machine, &name)) {
                self.store.delete_schedule(&machine, &name)?;
                changes.push(format!("removed the schedule {name} of {machine}"));
            }
        }
        Ok(changes)
    }
}
