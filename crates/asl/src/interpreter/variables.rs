//! Variables: each is a frame of the thread that assigned it, seen by the threads that it starts.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{Frames, Thread, ThreadId, parse_payload};
use crate::failure::Halt;

/// Smaller values are quick to read again, and would only push the large ones out of the cache.
const CACHED_FROM_BYTES: usize = 2_048;

/// What a thread keeps of one of its variables.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Variable {
    /// Of a large value, so that the items of a Map do not each parse it.
    fingerprint: Option<i64>,
}

impl Frames<'_> {
    /// `text` must be JSON that can be parsed. The caller stores the thread.
    pub(super) fn assign(&self, execution: &str, thread: &mut Thread, name: String, text: String) {
        let fingerprint = (text.len() >= CACHED_FROM_BYTES).then(|| {
            let hash = Sha256::new().chain_update(execution).chain_update(&text).finalize();
            hash[..8].iter().fold(0, |bits, byte| bits << 8 | i64::from(*byte))
        });
        self.write(variable_key(&thread.id, &name), Some(text));
        thread.variables.insert(name, Variable { fingerprint });
    }

    /// The variable of this thread, or else of the nearest one around it.
    pub(crate) fn variable(&self, id: &ThreadId, name: &str) -> Result<Option<Arc<Value>>, Halt> {
        let thread = self.live_thread(id)?;
        let Some(variable) = thread.variables.get(name) else {
            return id.parent().map_or(Ok(None), |(parent, _)| self.variable(&parent, name));
        };
        let key = variable_key(id, name);
        let Some(fingerprint) = variable.fingerprint else {
            let text = self.read(&key)?.ok_or_else(|| thread.inconsistent())?;
            return Ok(Some(Arc::new(parse_payload(&text)?)));
        };
        let parse = || Ok(serde_json::from_str(&self.fetch(&key)?.unwrap_or_default())?);
        self.saved.variable(fingerprint, &parse).map(Some).map_err(Halt::Unreadable)
    }

    pub(super) fn remove_variables(&self, thread: &Thread) {
        for name in thread.variables.keys() {
            self.write(variable_key(&thread.id, name), None);
        }
    }
}

fn variable_key(id: &ThreadId, name: &str) -> String {
    format!("{}v{name}", id.0)
}
