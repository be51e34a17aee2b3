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

    /// Succeeds when the store can be used now.
    async fn check(&self) -> Result<()>;
}
