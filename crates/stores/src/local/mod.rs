//! The `file` store: a folder of this machine.

mod listing;
mod nameless;
mod open_files;
mod writer;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use cap_std::fs::{Dir, File, OpenOptions, OpenOptionsExt};
use futures_util::{StreamExt, TryStreamExt};
use settings::StoreSettings;
use tokio_util::io::ReaderStream;

use self::writer::{LocalWriter, write_error};
use crate::{
    ByteStream, Error, ErrorKind, FileEntry, FileStore, FileToken, FileWriter, Listing, Result,
    Store, off_thread,
};

const CHUNK_BYTES: usize = 256 * 1024;

/// Opens a `file` store. Its folder need not exist yet: until it does, the store is unhealthy.
pub fn open(settings: &StoreSettings) -> Result<Store, settings::Error> {
    let base_path = settings.config.get(&["BasePath"]).filter(|value| !value.is_blank());
    let base_path = base_path
        .ok_or_else(|| settings.fault("needs Config.BasePath, the folder that holds its files"))?;
    settings.confine("BasePath", base_path)?;
    Ok(Store::Files(Arc::new(LocalFolder {
        name: settings.name.clone(),
        base_path: base_path.text().into(),
    })))
}

#[derive(Clone)]
struct LocalFolder {
    name: String,
    base_path: PathBuf,
}

#[async_trait]
impl FileStore for LocalFolder {
    async fn read(&self, token: &FileToken) -> Result<ByteStream> {
        let file = self.read_seekable(token).await?;
        let (store, token) = (self.clone(), token.clone());
        let chunks = ReaderStream::with_capacity(tokio::fs::File::from_std(file), CHUNK_BYTES);
        Ok(chunks.map_err(move |error| store.read_error(&token, &error)).boxed())
    }

    async fn read_seekable(&self, token: &FileToken) -> Result<std::fs::File> {
        self.blocking(token, Self::open_file).await.map(File::into_std)
    }

    async fn stat(&self, token: &FileToken) -> Result<Option<FileEntry>> {
        self.blocking(token, Self::entry).await
    }

    async fn list(&self, folder: &FileToken) -> Result<Listing> {
        self.blocking(folder, Self::listing).await
    }

    async fn create(&self, token: &FileToken) -> Result<Box<dyn FileWriter>> {
        let writer = self.blocking(token, |_, base, token| {
            LocalWriter::create(base, token).map_err(|error| write_error(token, &error))
        });
        Ok(Box::new(writer.await?))
    }

    async fn delete(&self, token: &FileToken) -> Result<()> {
        self.blocking(token, |_, base, token| deleted(token, base.remove_file(token.path()))).await
    }

    async fn delete_folder(&self, folder: &FileToken) -> Result<()> {
        self.blocking(folder, |_, base, folder| {
            deleted(folder, base.remove_dir_all(folder.path().trim_end_matches('/')))
        })
        .await
    }

    async fn check(&self) -> Result<()> {
        let store = self.clone();
        off_thread(move || store.open_base().map(drop)).await
    }

    async fn held_open(&self, files: Vec<FileToken>) -> Result<Option<FileToken>> {
        let base = self.base_path.clone();
        off_thread(move || {
            let open = open_files::open_for_writing();
            let real_path = |file: &FileToken| base.join(file.path()).canonicalize();
            Ok(files
                .into_iter()
                .find(|file| real_path(file).is_ok_and(|path| open.contains(&path))))
        })
        .await
    }

    fn path_of(&self, on_disk: &Path) -> Option<String> {
        let absolute = |path| std::path::absolute(path).ok();
        let on_disk = absolute(on_disk)?;
        on_disk.strip_prefix(absolute(&self.base_path)?).ok()?.to_str().map(str::to_owned)
    }
}

fn deleted(token: &FileToken, outcome: io::Result<()>) -> Result<()> {
    match outcome {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(ErrorKind::FileFailed.because(format!("{token} cannot be deleted: {error}")))
        }
        _ => Ok(()),
    }
}

impl LocalFolder {
    async fn blocking<T: Send + 'static>(
        &self,
        token: &FileToken,
        work: fn(&Self, &Dir, &FileToken) -> Result<T>,
    ) -> Result<T> {
        let (store, token) = (self.clone(), token.clone());
        off_thread(move || {
            work(&store, &store.open_base().map_err(|error| error.at(&token))?, &token)
        })
        .await
    }

    /// Opens the folder anew for each use, since a deployment may mount or replace it at any time.
    fn open_base(&self) -> Result<Dir> {
        Dir::open_ambient_dir(&self.base_path, cap_std::ambient_authority()).map_err(|error| {
            let (name, path) = (&self.name, self.base_path.display());
            ErrorKind::FileFailed
                .because(format!("BasePath {path} of store '{name}' cannot be opened: {error}"))
        })
    }

    fn open_file(&self, base: &Dir, token: &FileToken) -> Result<File> {
        let opened =
            self.open_beneath(base, token.path()).or_else(|error| match token.unescaped_path() {
                Some(path) if error.kind() == io::ErrorKind::NotFound => {
                    self.open_beneath(base, &path)
                }
                _ => Err(error),
            });
        opened.map_err(|error| self.read_error(token, &error))
    }

    /// cap-std refuses every absolute link, even one that points inside. The resolved path goes through the base
    /// folder too, so a link that changes meanwhile still cannot lead outside.
    fn following_links<T>(
        &self,
        path: &str,
        open: impl Fn(&Path) -> io::Result<T>,
    ) -> io::Result<T> {
        let path = Path::new(".").join(path);
        open(&path).or_else(|error| {
            match is_escape(&error).then(|| self.resolve_inside(&path)).flatten() {
                Some(resolved) => open(&resolved),
                None => Err(error),
            }
        })
    }

    fn open_beneath(&self, base: &Dir, path: &str) -> io::Result<File> {
        let mut options = OpenOptions::new();
        // Without the flag, opening a FIFO waits for a writer. It has no effect on regular files.
        options.read(true).custom_flags(nix::libc::O_NONBLOCK);
        let file = self.following_links(path, |path| base.open_with(path, &options))?;
        match file.metadata()?.file_type() {
            kind if kind.is_file() => Ok(file),
            kind if kind.is_dir() => Err(io::Error::other("it is a folder, not a file")),
            _ => Err(io::Error::other("it is not a regular file")),
        }
    }

    fn resolve_inside(&self, path: &Path) -> Option<PathBuf> {
        let base = self.base_path.canonicalize().ok()?;
        let target = base.join(path).canonicalize().ok()?;
        Some(Path::new(".").join(target.strip_prefix(base).ok()?))
    }

    fn read_error(&self, token: &FileToken, error: &io::Error) -> Error {
        let store = format!("store '{}' (BasePath {})", self.name, self.base_path.display());
        ErrorKind::FileFailed.because(if error.kind() == io::ErrorKind::NotFound {
            format!("{token} does not exist in {store}")
        } else if is_escape(error) {
            format!("{token} follows a link that leads outside {store}")
        } else {
            format!("{token} cannot be read from {store}: {error}")
        })
    }
}

/// cap-std reports a path that leads outside as a denial that did not come from the system.
fn is_escape(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::PermissionDenied && error.raw_os_error().is_none()
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use tempfile::TempDir;

    use super::*;

    /// A store on `base`, with `outside.sql` beside that folder.
    struct Fixture {
        root: TempDir,
        base: PathBuf,
        store: Arc<dyn FileStore>,
    }

    impl Fixture {
        fn new() -> Self {
            let root = TempDir::new().unwrap();
            let base = root.path().join("base");
            fs::create_dir_all(base.join("sql")).unwrap();
            fs::write(base.join("sql/a.sql"), "inside").unwrap();
            fs::write(root.path().join("outside.sql"), "outside").unwrap();
            let settings =
                StoreSettings::new("Code", "file", [("basePath", base.to_str().unwrap())]);
            let Store::Files(store) = open(&settings).unwrap() else { panic!("not a file store") };
            Self { root, base, store }
        }

        async fn read(&self, path: &str) -> Result<String> {
            let chunks: Vec<_> = self
                .store
                .read(&format!("file://code/{path}").parse()?)
                .await?
                .try_collect()
                .await?;
            assert!(chunks.iter().all(|chunk| chunk.len() <= CHUNK_BYTES));
            Ok(String::from_utf8(chunks.concat()).unwrap())
        }

        async fn assert_fails(&self, path: &str, reason: &str) {
            let error = self.read(path).await.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::FileFailed);
            for part in [&format!("file://code/{path}"), "store 'Code'", reason] {
                assert!(error.to_string().contains(part), "{error}");
            }
        }
    }

    #[tokio::test]
    async fn streams_a_large_file_in_chunks() {
        let fixture = Fixture::new();
        let content = "0123456789".repeat(CHUNK_BYTES / 3);
        fs::write(fixture.base.join("large"), &content).unwrap();
        assert_eq!(fixture.read("large").await.unwrap(), content);
    }

    #[tokio::test]
    async fn the_name_as_typed_comes_before_its_unescaped_form() {
        let fixture = Fixture::new();
        fs::write(fixture.base.join("été #1.sql"), "space").unwrap();
        assert_eq!(fixture.read("été #1.sql").await.unwrap(), "space");
        assert_eq!(fixture.read("été%20#1.sql").await.unwrap(), "space");
        fs::write(fixture.base.join("été%20#1.sql"), "percent").unwrap();
        assert_eq!(fixture.read("été%20#1.sql").await.unwrap(), "percent");
    }

    #[tokio::test]
    async fn links_that_stay_inside_work() {
        let fixture = Fixture::new();
        // The layout of a Kubernetes ConfigMap mount.
        symlink("sql", fixture.base.join("..data")).unwrap();
        symlink("..data/a.sql", fixture.base.join("mounted.sql")).unwrap();
        symlink(fixture.base.join("sql"), fixture.base.join("absolute")).unwrap();
        for path in ["mounted.sql", "absolute/a.sql", r"sql\a.sql"] {
            assert_eq!(fixture.read(path).await.unwrap(), "inside");
        }
    }

    #[tokio::test]
    async fn nothing_leads_outside() {
        let fixture = Fixture::new();
        symlink("../outside.sql", fixture.base.join("relative.sql")).unwrap();
        symlink(fixture.root.path(), fixture.base.join("absolute")).unwrap();
        fixture.assert_fails("relative.sql", "leads outside").await;
        fixture.assert_fails("absolute/outside.sql", "leads outside").await;
        fixture.assert_fails("%2e%2e/outside.sql", "does not exist").await;
        assert_eq!(
            fixture.read("../outside.sql").await.unwrap_err().kind(),
            ErrorKind::InvalidInput
        );
    }

    #[tokio::test]
    async fn what_is_not_a_file_is_an_error() {
        let fixture = Fixture::new();
        assert!(
            std::process::Command::new("mkfifo")
                .arg(fixture.base.join("pipe"))
                .status()
                .unwrap()
                .success()
        );
        symlink("loop", fixture.base.join("loop")).unwrap();
        fixture.assert_fails("sql/b.sql", "does not exist").await;
        fixture.assert_fails("sql", "is a folder").await;
        fixture.assert_fails("", "is a folder").await;
        fixture.assert_fails("pipe", "not a regular file").await;
        fixture.assert_fails("loop", "cannot be read").await;
    }

    #[tokio::test]
    async fn the_store_is_unhealthy_while_its_folder_is_missing() {
        let fixture = Fixture::new();
        fs::remove_dir_all(&fixture.base).unwrap();
        assert!(fixture.store.check().await.unwrap_err().to_string().contains("BasePath"));
        fixture.assert_fails("sql/a.sql", "cannot be opened").await;
        fs::create_dir(&fixture.base).unwrap();
        fixture.store.check().await.unwrap();
    }

    #[test]
    fn the_base_path_key_is_required() {
        let fault = open(&StoreSettings::new("code", "file", [("BasePath", "")])).err().unwrap();
        assert!(fault.to_string().contains("needs Config.BasePath"), "{fault}");
    }
}
