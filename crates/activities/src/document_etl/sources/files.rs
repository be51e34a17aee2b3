//! JSON and JSON Lines files as documents.
//!
//! Files that follow those of the last run are read alone. After any other change all are read again, since a later
//! file's document replaces an earlier one's.

use std::hash::Hasher;
use std::io::{self, Read};
use std::sync::Arc;
use std::time::SystemTime;

use async_trait::async_trait;
use formats::{
    BlockingBytes, Document, Documents, MAX_RATIO, ReadOptions, blocking, unpacked, unreadable,
};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use stores::documents::{Change, Changes, Existing, Feed, Lookups, Start, checkpoint};
use stores::{Error, ErrorKind, FileStore, FileToken, Result, matching};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;
use twox_hash::XxHash64;

use super::census::Census;
use super::heading::Metadata;
use super::index::LazyIndex;
use super::spool::Spool;
use super::trail::{Listed, Trail};
use super::{Batches, Deletes, everything, versions};

const KIND: &str = "files";
/// How many small files are fetched while one is parsed.
const FILES_AHEAD: usize = 4;

pub(crate) struct DocumentFiles {
    pub(super) store: Arc<dyn FileStore>,
    pub(super) token: FileToken,
    pub(super) options: ReadOptions,
    pub(super) id_key: Option<String>,
    pub(super) collection: Option<String>,
    pub(super) deletes: Deletes,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Position {
    token: String,
    trail: Trail,
    /// Whether documents may be gone that no comparison of ids has looked for yet.
    must_compare: bool,
}

/// The files of one run.
#[derive(Clone)]
struct Listing {
    source: Arc<DocumentFiles>,
    files: Arc<[Listed]>,
}

impl DocumentFiles {
    pub(super) async fn feed(
        self: Arc<Self>,
        start: Start,
        last_only: bool,
    ) -> Result<Box<dyn Feed>> {
        let (earlier, token) = (start.position::<Position>(KIND)?, self.token.to_string());
        let earlier_token = earlier.as_ref().map(|earlier| earlier.token.as_str());
        let what = format!("files, {}", earlier_token.unwrap_or_default());
        self.deletes.check_same(&what, earlier_token, &token)?;
        let listing = Listing { files: self.list().await?, source: self.clone() };
        let ReadOptions { json, encoding, .. } = &self.options;
        let reading = serde_json::json!([token, json.path, encoding, self.id_key, self.collection]);
        let trail = Trail::new(&reading.to_string());
        let mut position = Position { token, trail: trail.clone(), must_compare: true };
        let interim = checkpoint(KIND, &position);
        if let Some(earlier) = earlier
            && let Some(trail) = trail.follow(&earlier.trail, &listing.files, &*self.store).await?
        {
            position = Position { trail, ..earlier };
        }
        let census = match position.must_compare && self.deletes.are_on() {
            true => Census::Due(listing.clone().all(start.collections.clone())),
            false => Census::Unneeded,
        };
        let way = match last_only && position.trail.files < listing.files.len() {
            true => Way::ToSpool(start.clone()),
            false => Way::Straight,
        };
        Ok(Box::new(FileFeed {
            way,
            interim,
            reading: listing.clone().read(position.clone(), start)?,
            lookups: LazyIndex::of(Spool::keep(listing.all(None))),
            position,
            census,
            source: self,
            empty_files: 0,
        }))
    }

    async fn list(&self) -> Result<Arc<[Listed]>> {
        let now = SystemTime::now();
        let files = matching(&*self.store, &self.token).await?;
        if files.is_empty() {
            let error = ErrorKind::FileFailed.because(format!("no file matches {}", self.token));
            return Err(match self.token.is_folder() {
                true => error.and("For the files of a folder, give a pattern such as *.json"),
                false => error,
            });
        }
        Ok(files.into_iter().map(|entry| Listed::new(entry, now)).collect())
    }
}

impl Listing {
    /// Every document of these collections. Nothing is read before it is asked for.
    fn all(self, collections: Option<Vec<String>>) -> Batches {
        let start = Start { collections, ..everything() };
        let step = |mut reading: Reading| async move {
            Ok(match reading.next().await? {
                Event::Batch(changes) => Some((changes, reading)),
                Event::End { .. } => None,
            })
        };
        let begin = async move {
            Ok::<_, Error>(stream::try_unfold(self.read(Position::default(), start)?, step))
        };
        stream::once(begin).try_flatten().boxed()
    }

    fn read(self, position: Position, start: Start) -> Result<Reading> {
        let (sender, events) = mpsc::channel(1);
        let (opened, contents) = mpsc::channel(FILES_AHEAD);
        let fetching = tokio::spawn(self.clone().fetch(position.trail.files, opened));
        let reader = Reader { listing: self, position, start, changes: Changes::default(), sender };
        // A thread of the runtime's pool could wait here for the very batch that needs one.
        let thread = std::thread::Builder::new().name("file reader".into());
        thread.spawn(move || reader.run(contents)).map_err(unreadable)?;
        Ok(Reading { events, _fetching: AbortOnDropHandle::new(fetching) })
    }

    async fn fetch(self, first: usize, opened: mpsc::Sender<Result<BlockingBytes>>) {
        for file in &self.files[first..] {
            let (content, feeding) = match self.source.store.read(&file.entry.token).await {
                Ok(chunks) => blocking(chunks),
                Err(error) => return drop(opened.send(Err(error)).await),
            };
            if opened.send(Ok(content)).await.is_err() || feeding.await.is_err() {
                return;
            }
        }
    }
}

enum Event {
    Batch(Changes),
    End { trail: Trail, empty_files: usize },
}

/// Dropping it ends the thread.
struct Reading {
    events: mpsc::Receiver<Result<Event>>,
    _fetching: AbortOnDropHandle<()>,
}

impl Reading {
    async fn next(&mut self) -> Result<Event> {
        self.events.recv().await.unwrap_or_else(|| Err(stopped()))
    }
}

fn stopped() -> Error {
    ErrorKind::Interrupted.because("the reading of the files has stopped")
}

struct Reader {
    listing: Listing,
    position: Position,
    start: Start,
    changes: Changes,
    sender: mpsc::Sender<Result<Event>>,
}

impl Reader {
    fn run(mut self, contents: mpsc::Receiver<Result<BlockingBytes>>) {
        let end = self.read_all(contents);
        let _ = self.sender.blocking_send(end);
    }

    fn read_all(&mut self, mut contents: mpsc::Receiver<Result<BlockingBytes>>) -> Result<Event> {
        let (Listing { source, files }, mut empty_files) = (self.listing.clone(), 0);
        for file in &files[self.position.trail.files..] {
            let token = &file.entry.token;
            let bytes = contents.blocking_recv().ok_or_else(stopped)??;
            let mut content = Hashed(bytes, XxHash64::default());
            self.position.trail.begin(file);
            let is_blank = (self.read_file(&source, token, &mut content))
                .map_err(|error| content.0.failure().unwrap_or_else(|| error.at(token)))?;
            if is_blank && !source.options.skips_empty.unwrap_or(!source.deletes.are_on()) {
                return Err(ErrorKind::BadData
                    .because(format!("{token} is empty, as a file is whose upload has failed"))
                    .and("If it is meant to be, set SkipEmptyFiles"));
            }
            empty_files += usize::from(is_blank);
            self.position.trail.finish(file, content.1.finish());
        }
        if !self.changes.is_empty() {
            self.send()?;
        }
        Ok(Event::End { trail: self.position.trail.clone(), empty_files })
    }

    /// Gives true for a file that holds nothing, not even an empty array.
    fn read_file(
        &mut self,
        source: &DocumentFiles,
        token: &FileToken,
        content: &mut Hashed,
    ) -> Result<bool> {
        let ReadOptions { json, encoding, max_ratio, .. } = &source.options;
        let (_, text) = unpacked(content, max_ratio.unwrap_or(MAX_RATIO))?;
        let mut documents = Documents::new(text, encoding.as_deref())?;
        if let Some(path) = &json.path {
            documents = documents.within(path)?;
        }
        let mut is_blank = true;
        while let Some(document) = documents.read()? {
            is_blank = false;
            if !self.changes.is_empty() && self.start.is_full(&self.changes) {
                self.send()?;
            }
            if let Err(why) = self.put(source, &document) {
                let reason = &format!("{token}, line {}: {why}", document.line);
                self.changes.push(Change::Broken { id: None, reason, text: &document.text });
            }
        }
        Ok(is_blank && !documents.in_array())
    }

    fn put(&mut self, source: &DocumentFiles, document: &Document) -> Result<(), String> {
        if !document.is_object() {
            return Err(document.fault.clone().unwrap_or("it is not a JSON object".to_owned()));
        }
        let metadata = Metadata::of(document);
        let own = metadata.collection();
        let collection = own.as_deref().or(source.collection.as_deref());
        if self.start.wants(collection) {
            let id = metadata.id(document, source.id_key.as_deref())?;
            self.changes.push(Change::Put { id: &id, collection, json: &document.text });
        }
        Ok(())
    }

    fn send(&mut self) -> Result<()> {
        let mut changes = std::mem::take(&mut self.changes);
        changes.checkpoint = checkpoint(KIND, &self.position);
        self.sender.blocking_send(Ok(Event::Batch(changes))).map_err(|_| stopped())
    }
}

struct Hashed(BlockingBytes, XxHash64);

impl Read for Hashed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|count| self.1.write(&buffer[..*count]))
    }
}

struct FileFeed {
    source: Arc<DocumentFiles>,
    reading: Reading,
    way: Way,
    /// The checkpoint of spooled batches. They have gaps that only later files fill, so it is before the first file.
    interim: String,
    position: Position,
    census: Census,
    lookups: Arc<LazyIndex>,
    empty_files: usize,
}

enum Way {
    Straight,
    ToSpool(Start),
    Spooled(Batches),
}

impl FileFeed {
    async fn spool(&mut self, start: Start) -> Result<Batches> {
        let is_whole = self.position.trail.files == 0;
        let read = stream::try_unfold(&mut *self, |feed| async move {
            Ok(feed.read().await?.map(|changes| (changes, feed)))
        });
        let spool = versions::last_only(Spool::keep(read.boxed()).await?).await?;
        if let (true, Census::Due(batches)) = (is_whole, &mut self.census) {
            *batches = spool.replay(everything());
        }
        Ok(spool.replay(start))
    }

    async fn read(&mut self) -> Result<Option<Changes>> {
        match self.reading.next().await? {
            Event::Batch(changes) => Ok(Some(changes)),
            Event::End { trail, empty_files } => {
                (self.position.trail, self.empty_files) = (trail, empty_files);
                Ok(None)
            }
        }
    }
}

#[async_trait]
impl Feed for FileFeed {
    async fn next(&mut self) -> Result<Option<Changes>> {
        if let Way::ToSpool(start) = &self.way {
            let start = start.clone();
            self.way = Way::Spooled(self.spool(start).await?);
        }
        let Way::Spooled(batches) = &mut self.way else { return self.read().await };
        let Some(mut changes) = batches.try_next().await? else { return Ok(None) };
        changes.checkpoint = self.interim.clone();
        Ok(Some(changes))
    }

    async fn existing(&mut self, _known: Option<u64>) -> Result<Existing> {
        self.census.step().await
    }

    fn checkpoint(&self) -> String {
        let is_put_off = matches!(self.census, Census::Spoiled) || !self.source.deletes.are_on();
        let must_compare = self.position.must_compare && is_put_off;
        checkpoint(KIND, &Position { must_compare, ..self.position.clone() })
    }

    fn lookups(&self) -> Arc<dyn Lookups> {
        self.lookups.clone()
    }

    fn notes(&self) -> Vec<String> {
        let count = self.empty_files;
        let empty = (count > 0).then(|| format!("Empty files were skipped: {count}."));
        empty.into_iter().chain(self.census.note()).collect()
    }
}
