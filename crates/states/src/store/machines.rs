//! State machines and their definitions.

use asl::Millis;

use super::{Result, Transaction};

pub(crate) type DefinitionId = i64;

pub(crate) struct Machine {
    pub(crate) name: String,
    pub(crate) definition: DefinitionId,
    pub(crate) role_arn: String,
    pub(crate) created_at: Millis,
}

impl Transaction<'_> {
    pub(crate) fn put_machine(&self, machine: &Machine) -> Result<()> {
        self.execute(
            "INSERT INTO machines (name, definition, role_arn, created_at) VALUES (?1, ?2, ?3, ?4)
             ON CONFLICT (name) DO UPDATE SET definition = excluded.definition, role_arn = excluded.role_arn",
            &[&machine.name, &machine.definition, &machine.role_arn, &machine.created_at],
        )
    }

    pub(crate) fn machine(&self, name: &str) -> Result<Option<Machine>> {
        let sql = "SELECT name, definition, role_arn, created_at FROM machines WHERE name = ?1";
        self.optional(sql, &[&name], |row| {
            Ok(Machine {
                name: row.take()?,
                definition: row.take()?,
                role_arn: row.take()?,
                created_at: row.take()?,
            })
        })
    }

    /// Definitions never change.
    pub(crate) fn add_definition(&self, text: &str) -> Result<DefinitionId> {
        self.value("INSERT INTO definitions (text) VALUES (?1) RETURNING id", &[&text])
    }

    pub(crate) fn definition(&self, id: DefinitionId) -> Result<String> {
        self.value("SELECT text FROM definitions WHERE id = ?1", &[&id])
    }
}
