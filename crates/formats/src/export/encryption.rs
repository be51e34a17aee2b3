//! Files in the [age](https://age-encryption.org/v1) format.
//!
//! A password is slow to use on purpose, so it seals one small file. That holds the [`FileKey`] of all others.

use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{iter, mem};

use age::stream::StreamWriter;
use age::{DecryptError, Decryptor, Encryptor, pq, scrypt};
use async_trait::async_trait;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use stores::{
    ByteStream, Error, ErrorKind, FileEntry, FileStore, FileToken, FileWriter, Listing, Result,
    off_thread,
};
use tokio::sync::{Semaphore, mpsc};

use crate::{BlockingBytes, blocking, unreadable};

/// That of the `age` program. It takes 256 MiB.
const WORK_FACTOR: u8 = 18;
/// Each step doubles time and memory, and this one takes 1 GiB.
const MAX_WORK_FACTOR: u8 = 20;
const BLOCK_BYTES: u64 = 256 * 1024;

/// One at a time, for the memory that each takes.
static DERIVATIONS: Semaphore = Semaphore::const_new(1);

async fn derive(work: impl FnOnce() -> Result<Vec<u8>> + Send + 'static) -> Result<Vec<u8>> {
    let turn = DERIVATIONS.acquire().await.map_err(failed)?;
    off_thread(move || {
        let _turn = turn;
        work()
    })
    .await
}

fn failed(error: impl std::fmt::Display) -> Error {
    ErrorKind::Unhandled.because(format!("encryption failed: {error}"))
}

/// Encrypts a small file with a password.
pub async fn seal(plain: Vec<u8>, password: SecretString) -> Result<Vec<u8>> {
    derive(move || {
        let mut recipient = scrypt::Recipient::new(password);
        recipient.set_work_factor(WORK_FACTOR);
        age::encrypt(&recipient, &plain).map_err(failed)
    })
    .await
}

/// Decrypts what [`seal`] or the `age` program encrypted.
pub async fn unseal(sealed: Vec<u8>, password: SecretString) -> Result<Vec<u8>> {
    derive(move || {
        let mut identity = scrypt::Identity::new(password);
        identity.set_max_work_factor(MAX_WORK_FACTOR);
        age::decrypt(&identity, &sealed).map_err(|error| match error {
            DecryptError::DecryptionFailed => {
                ErrorKind::InvalidInput.because("the Password is wrong")
            }
            DecryptError::ExcessiveWork { required, .. } => ErrorKind::BadData.because(format!(
                "its password has the work factor {required}, and at most {MAX_WORK_FACTOR} is taken"
            )),
            _ => ErrorKind::BadData.because("it is damaged, or not encrypted with a password"),
        })
    })
    .await
}

/// A random key for many files. It is stored as the `age` program reads it since version 1.3.
#[derive(Clone)]
pub struct FileKey(pq::Identity);

impl FileKey {
    /// A new one.
    pub fn generate() -> Self {
        Self(pq::Identity::generate())
    }

    /// The same store, encrypting what is written and decrypting what is read. A file that does not decrypt is `BadData`.
    pub fn guard(&self, store: Arc<dyn FileStore>) -> Arc<dyn FileStore> {
        Arc::new(Guarded { store, key: self.0.clone() })
    }
}

impl Serialize for FileKey {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.0.to_string().expose_secret())
    }
}

impl<'de> Deserialize<'de> for FileKey {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map(Self).map_err(serde::de::Error::custom)
    }
}

struct Guarded {
    store: Arc<dyn FileStore>,
    key: pq::Identity,
}

/// Ends with `None`, so that a thread that died never looks like the end of the file.
type Blocks = mpsc::Sender<Result<Option<Bytes>>>;

fn decrypt(sealed: &mut BlockingBytes, key: &pq::Identity, blocks: &Blocks) -> io::Result<()> {
    let opened = Decryptor::new_buffered(sealed)
        .and_then(|file| file.decrypt(iter::once(key as &dyn age::Identity)));
    let mut plain = opened.map_err(|_| io::ErrorKind::InvalidData)?;
    loop {
        let mut block = Vec::new();
        plain.by_ref().take(BLOCK_BYTES).read_to_end(&mut block)?;
        let is_last = block.is_empty();
        if blocks.blocking_send(Ok((!is_last).then(|| block.into()))).is_err() || is_last {
            return Ok(());
        }
    }
}

#[async_trait]
impl FileStore for Guarded {
    async fn read(&self, token: &FileToken) -> Result<ByteStream> {
        let (mut sealed, feeding) = blocking(self.store.read(token).await?);
        let (sender, blocks) = mpsc::channel(2);
        let key = self.key.clone();
        let damaged =
            ErrorKind::BadData.because(format!("{token} is damaged: it does not decrypt"));
        let work = move || {
            if decrypt(&mut sealed, &key, &sender).is_err() {
                let _ = sender.blocking_send(Err(sealed.failure().unwrap_or(damaged)));
            }
        };
        // A thread of the runtime's pool could wait here for the very load that needs one.
        std::thread::Builder::new().name("decryption".into()).spawn(work).map_err(unreadable)?;
        let plain = stream::try_unfold((blocks, feeding), |(mut blocks, feeding)| async {
            let block = blocks.recv().await.unwrap_or_else(|| Err(failed("its thread ended")))?;
            Ok(block.map(|block| (block, (blocks, feeding))))
        });
        Ok(plain.boxed())
    }

    async fn read_seekable(&self, token: &FileToken) -> Result<std::fs::File> {
        Err(ErrorKind::FileFailed
            .because(format!("{token} is encrypted, and is not copied to disk")))
    }

    async fn stat(&self, token: &FileToken) -> Result<Option<FileEntry>> {
        self.store.stat(token).await
    }

    async fn list(&self, folder: &FileToken) -> Result<Listing> {
        self.store.list(folder).await
    }

    async fn create(&self, token: &FileToken) -> Result<Box<dyn FileWriter>> {
        let (recipient, sealed) = (self.key.to_public(), Sealed::default());
        let cipher = Encryptor::with_recipients(iter::once(&recipient as &dyn age::Recipient))
            .map_err(failed)?
            .wrap_output(sealed.clone())
            .map_err(failed)?;
        let file = self.store.create(token).await?;
        Ok(Box::new(Encrypting { file, cipher: Some(cipher), sealed }))
    }

    async fn delete(&self, token: &FileToken) -> Result<()> {
        self.store.delete(token).await
    }

    async fn delete_folder(&self, folder: &FileToken) -> Result<()> {
        self.store.delete_folder(folder).await
    }

    async fn check(&self) -> Result<()> {
        self.store.check().await
    }
}

/// What the cipher has put out. It is shared, because the cipher gives no access to its output.
#[derive(Clone, Default)]
struct Sealed(Arc<Mutex<Vec<u8>>>);

impl Sealed {
    fn lock(&self) -> MutexGuard<'_, Vec<u8>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take(&self) -> Bytes {
        mem::take(&mut *self.lock()).into()
    }
}

impl Write for Sealed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Encrypting {
    file: Box<dyn FileWriter>,
    /// Away while a thread works with it.
    cipher: Option<StreamWriter<Sealed>>,
    sealed: Sealed,
}

impl Encrypting {
    fn cipher(&mut self) -> Result<StreamWriter<Sealed>> {
        self.cipher.take().ok_or_else(|| failed("an earlier write broke off"))
    }
}

#[async_trait]
impl FileWriter for Encrypting {
    async fn write(&mut self, bytes: Bytes) -> Result<()> {
        let mut cipher = self.cipher()?;
        let work = move || cipher.write_all(&bytes).map(|()| cipher).map_err(failed);
        self.cipher = Some(off_thread(work).await?);
        self.file.write(self.sealed.take()).await
    }

    async fn finish(mut self: Box<Self>) -> Result<()> {
        self.cipher()?.finish().map_err(failed)?;
        self.file.write(self.sealed.take()).await?;
        self.file.finish().await
    }
}
