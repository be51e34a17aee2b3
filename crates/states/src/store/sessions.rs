//! Who is logged in to the pages.

use asl::Millis;

use super::{Result, Transaction};

pub(crate) struct Session {
    /// Stands for the settings that let the visitor in.
    pub(crate) basis: Vec<u8>,
    pub(crate) name: String,
    pub(crate) may_operate: bool,
}

impl Transaction<'_> {
    pub(crate) fn insert_session(&self, id: &[u8], session: &Session, ends: Millis) -> Result<()> {
        let sql = "INSERT INTO sessions (id, basis, name, may_operate, expires_at)
                   VALUES (?1, ?2, ?3, ?4, ?5)";
        let Session { basis, name, may_operate } = session;
        self.execute(sql, &[&id, &basis.as_slice(), name, may_operate, &ends])
    }

    /// Unless it has expired.
    pub(crate) fn session(&self, id: &[u8]) -> Result<Option<Session>> {
        let sql = "SELECT basis, name, may_operate FROM sessions WHERE id = ?1 AND expires_at > ?2";
        self.optional(sql, &[&id, &self.now], |row| {
            Ok(Session { basis: row.take()?, name: row.take()?, may_operate: row.take()? })
        })
    }

    pub(crate) fn delete_session(&self, id: &[u8]) -> Result<()> {
        self.execute("DELETE FROM sessions WHERE id = ?1", &[&id])
    }

    pub(crate) fn delete_expired_sessions(&self) -> Result<()> {
        self.execute("DELETE FROM sessions WHERE expires_at <= ?1", &[&self.now])
    }

    pub(crate) fn delete_sessions_on_other_bases(&self, bases: [&[u8]; 2]) -> Result<()> {
        let sql = "DELETE FROM sessions WHERE basis <> ?1 AND basis <> ?2";
        self.execute(sql, &[&bases[0], &bases[1]])
    }
}
