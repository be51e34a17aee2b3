//! What a script can read besides its document.

use bytes::Bytes;

/// Another document, for `load()`.
#[derive(Debug, Clone)]
pub struct Loaded {
    /// Its id as the source spells it.
    pub id: String,
    /// Its JSON object.
    pub json: Bytes,
}

/// A lookup failed. The document ends with [`FaultKind::Host`](crate::FaultKind::Host), whatever the script catches.
#[derive(Debug, Clone)]
pub struct HostFailed(pub String);

/// Blocking lookups. Their time does not count against the script's, and one document may ask the same thing twice.
pub trait Host {
    /// One answer for each id, in their order: `None` for a document that does not exist.
    fn load(&mut self, ids: &[String]) -> Result<Vec<Option<Loaded>>, HostFailed>;

    /// The content of an attachment that the metadata of the document `id` lists under exactly this name.
    fn attachment(&mut self, id: &str, name: &str) -> Result<Option<Bytes>, HostFailed>;
}

/// A host that has no other documents and no attachments.
#[derive(Debug, Clone, Copy)]
pub struct NoHost;

impl Host for NoHost {
    fn load(&mut self, ids: &[String]) -> Result<Vec<Option<Loaded>>, HostFailed> {
        Ok(vec![None; ids.len()])
    }

    fn attachment(&mut self, _id: &str, _name: &str) -> Result<Option<Bytes>, HostFailed> {
        Ok(None)
    }
}
