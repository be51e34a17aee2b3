//! The trait of stores that hold files.

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::stream::BoxStream;

use crate::{FileToken, Result};

/// A file's content, in chunks of bounded size.
pub type ByteStream = BoxStream<'static, Result<Bytes>>;

/// A store of files. No token reaches anything outside the store's base path.
#[async_trait]
pub trait FileStore: Send + Sync {
    /// Streams a file. A missing one is a `FileFailed` error that names the token.
    async fn read(&self, token: &FileToken) -> Result<ByteStream>;

    /// Starts a file, and the folders above it.
    async fn create(&self, token: &FileToken) -> Result<Box<dyn FileWriter>>;

    /// Succeeds when the store can be used now.
    async fn check(&self) -> Result<()>;
}

/// A file that appears whole when it is finished, in place of any earlier one. Dropped, it leaves nothing.
#[async_trait]
pub trait FileWriter: Send {
    /// Appends bytes.
    async fn write(&mut self, bytes: Bytes) -> Result<()>;

    /// Makes the file visible and durable.
    async fn finish(self: Box<Self>) -> Result<()>;
}
