//! State machines and their definitions.

use std::collections::BTreeMap;

use asl::Millis;

use super::{Result, Transaction, database::Row};

pub(crate) type DefinitionId = i64;

pub(crate) struct Machine {
    pub(crate) name: String,
    pub(crate) definition: DefinitionId,
    pub(crate) role_arn: String,
    pub(crate) created_at: Millis,
    /// It takes no new execution, and goes once its executions have.
    pub(crate) deleting: bool,
}

const SELECT: &str = "SELECT name, definition, role_arn, created_at, deleting FROM machines";

fn read(row: &mut Row) -> Result<Machine> {
    Ok(Machine {
        name: row.take()?,
        definition: row.take()?,
        role_arn: row.take()?,
        created_at: row.take()?,
        deleting: row.take()?,
    })
}

impl Transaction<'_> {
    pub(crate) fn put_machine(&self, machine: &Machine) -> Result<()> {
        self.execute(
            "INSERT INTO machines (name, definition, role_arn, created_at, deleting) VALUES (?1, ?2, ?3, ?4, ?5)
             ON CONFLICT (name) DO UPDATE
             SET definition = excluded.definition, role_arn = excluded.role_arn, deleting = excluded.deleting",
            &[&machine.name, &machine.definition, &machine.role_arn, &machine.created_at, &machine.deleting],
        )
    }

    pub(crate) fn machine(&self, name: &str) -> Result<Option<Machine>> {
        self.optional(&format!("{SELECT} WHERE name = ?1"), &[&name], read)
    }

    /// In order of name.
    pub(crate) fn machines(&self, after: &str, limit: u32) -> Result<Vec<Machine>> {
        self.all(
            &format!("{SELECT} WHERE name > ?1 ORDER BY name LIMIT ?2"),
            &[&after, &limit],
            read,
        )
    }

    /// Its file in the folder of machines.
    pub(crate) fn machine_file(&self, name: &str) -> Result<Option<String>> {
        self.value("SELECT file FROM machines WHERE name = ?1", &[&name])
    }

    /// Takes files by the name of their machine. Every other machine has none.
    pub(crate) fn set_machine_files(&self, files: &BTreeMap<String, String>) -> Result<()> {
        self.execute("UPDATE machines SET file = NULL WHERE file IS NOT NULL", &[])?;
        let sql = "UPDATE machines SET file = ?2 WHERE name = ?1";
        files.iter().try_for_each(|(name, file)| self.execute(sql, &[name, file]))
    }

    pub(crate) fn machine_being_deleted(&self) -> Result<Option<Machine>> {
        self.optional(&format!("{SELECT} WHERE deleting = 1 ORDER BY name LIMIT 1"), &[], read)
    }

    pub(crate) fn delete_machine(&self, machine: &Machine) -> Result<()> {
        self.execute("DELETE FROM ended_counts WHERE machine = ?1", &[&machine.name])?;
        self.execute("DELETE FROM machines WHERE name = ?1", &[&machine.name])?;
        self.release_definition(machine.definition)
    }

    /// Definitions never change.
    pub(crate) fn add_definition(&self, text: &str) -> Result<DefinitionId> {
        self.value(
            "INSERT INTO definitions (text, created_at) VALUES (?1, ?2) RETURNING id",
            &[&text, &self.now],
        )
    }

    pub(crate) fn definition(&self, id: DefinitionId) -> Result<String> {
        self.value("SELECT text FROM definitions WHERE id = ?1", &[&id])
    }

    pub(crate) fn definition_time(&self, id: DefinitionId) -> Result<Millis> {
        self.value("SELECT created_at FROM definitions WHERE id = ?1", &[&id])
    }

    /// Deletes a definition unless a machine or an execution uses it.
    pub(crate) fn release_definition(&self, id: DefinitionId) -> Result<()> {
        self.execute(
            "DELETE FROM definitions WHERE id = ?1
             AND NOT EXISTS (SELECT 1 FROM machines WHERE definition = ?1)
             AND NOT EXISTS (SELECT 1 FROM executions WHERE definition = ?1)",
            &[&id],
        )
    }
}
