//! The way of documents: from batches of changes, through the ledger and the scripts, to whatever takes their rows.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use async_trait::async_trait;
use futures_util::{FutureExt, TryFutureExt, future};
use stores::documents::{Changes, Feed, Lookups};
use stores::{Error, ErrorKind, Progress, Result, off_thread};
use tokio::sync::{mpsc, watch};

use super::document::{Document, Event, Made};
use super::host;
use super::ledger::Hasher;
use super::run::Run;
use super::sieve::Sieve;
use super::threads::{Threads, Work};
use super::triage;

const PIECE_DOCUMENTS: usize = 1024;
/// Enough to keep the threads busy while a batch is written.
const PIECES_AHEAD: usize = 10;
/// The size of rows at which a batch is written in more than one transaction.
const TRANSACTION_BYTES: usize = 64 << 20;

/// Why a run does not go on.
pub(super) enum Stop {
    Failed(Error),
    /// A table refused a document, and there is no `Rejects`.
    Refused(Error),
    /// Another run of the task has committed.
    Overtaken,
    /// A table has been emptied or altered.
    TableChanged,
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

#[async_trait]
pub(super) trait Sink: Send {
    /// Takes whole documents. The checkpoint comes with the last ones before it.
    async fn take(&mut self, made: Vec<Made>, checkpoint: Option<String>) -> Result<(), Stop>;
}

pub(super) struct Pipeline<'a> {
    pub(super) work: &'a Work,
    pub(super) lookups: &'a dyn Lookups,
    pub(super) hasher: Hasher,
    /// Without it, every document is new.
    pub(super) run: Option<&'a Run>,
    /// Whether the changes come from a review of the ledger: they run although their text is known, and have no checkpoint.
    pub(super) is_review: bool,
}

enum Step {
    Piece(usize, mpsc::Receiver<Result<Made>>),
    End(Option<String>),
}

impl Pipeline<'_> {
    /// Gives the sink all of a feed, which is read one batch ahead.
    pub(super) async fn carry_feed(
        &self,
        feed: &mut dyn Feed,
        progress: &Progress,
        sink: &mut dyn Sink,
    ) -> Result<(), Stop> {
        let (batches, arriving) = mpsc::channel(1);
        let read = async move {
            while let Ok(room) = batches.reserve().await
                && let Some(changes) = feed.next().await?
            {
                progress.advance(changes.len() as u64, changes.bytes() as u64);
                room.send(changes);
            }
            Ok(())
        };
        self.carry((read, arriving), sink).await
    }

    /// Gives the sink all that `supply` sends to `arriving`.
    pub(super) async fn carry(
        &self,
        (supply, arriving): (impl Future<Output = Result<()>>, mpsc::Receiver<Changes>),
        sink: &mut dyn Sink,
    ) -> Result<(), Stop> {
        let (steps, waiting) = mpsc::channel(PIECES_AHEAD);
        let (asking, requests) = mpsc::unbounded_channel();
        let (taken, watching) = watch::channel(0);
        let threads = Threads::start(self.work, asking)?;
        let flow = async {
            tokio::try_join!(
                supply.err_into(),
                self.hand_out(arriving, &threads, steps, watching).err_into(),
                collect(waiting, sink, taken),
            )
        };
        let answering = host::answer(self.lookups, requests).then(|()| future::pending());
        tokio::select! {
            done = flow => done.map(drop),
            never = answering => never,
        }
    }

    async fn hand_out(
        &self,
        mut arriving: mpsc::Receiver<Changes>,
        threads: &Threads,
        steps: mpsc::Sender<Step>,
        mut taken: watch::Receiver<u64>,
    ) -> Result<()> {
        let (mut seen, mut sent, hasher) = (Sieve::new(), 0, self.hasher);
        // The hashes of the batches that are not committed yet, by their numbers.
        let mut under_way: VecDeque<(u64, HashSet<i64>)> = VecDeque::new();
        while let Some(changes) = arriving.recv().await {
            let changes = Arc::new(changes);
            let shared = changes.clone();
            let mut documents = off_thread(move || triage::distinct(&shared, hasher)).await?;
            documents.iter_mut().for_each(|one| one.is_repeated = seen.insert(one.hash));
            if let Some(run) = self.run {
                // The ledger knows of a document only once its batch has committed.
                under_way.retain(|(number, _)| *number > *taken.borrow());
                let shares = |hashes: &HashSet<i64>| {
                    documents.iter().any(|one| one.is_repeated && hashes.contains(&one.hash))
                };
                if let Some((number, _)) = under_way.iter().rfind(|(_, hashes)| shares(hashes)) {
                    taken.wait_for(|taken| taken >= number).await.map_err(|_| lost())?;
                }
                documents = self.sift(run, documents).await?;
            } else {
                documents.retain(|document| document.event != Event::Deleted);
            }
            if documents.is_empty() {
                continue;
            }
            sent += 1;
            if self.run.is_some() {
                under_way.push_back((sent, documents.iter().map(|one| one.hash).collect()));
            }
            let mut documents = documents.into_iter();
            while documents.len() > 0 {
                let room = steps.reserve().await.map_err(|_| lost())?;
                let piece: Vec<_> = documents.by_ref().take(PIECE_DOCUMENTS).collect();
                room.send(Step::Piece(piece.len(), threads.run(changes.clone(), piece)));
            }
            let checkpoint = (!self.is_review).then(|| changes.checkpoint.clone());
            steps.send(Step::End(checkpoint)).await.map_err(|_| lost())?;
        }
        Ok(())
    }

    async fn sift(&self, run: &Run, documents: Vec<Document>) -> Result<Vec<Document>> {
        let may_be_known = |one: &&Document| {
            one.event != Event::Broken && (one.is_repeated || self.is_review || !run.is_first)
        };
        let hashes: Vec<_> = documents.iter().filter(may_be_known).map(|one| one.hash).collect();
        let mut entries = run.look_up(&hashes).await?;
        let mut needed = Vec::with_capacity(documents.len());
        for mut document in documents {
            let is_whole = document.event != Event::Broken;
            let old = is_whole.then(|| entries.remove(&document.hash)).flatten();
            if let Some(old) = &old {
                self.hasher.require_same(&old.id, &document.id)?;
            }
            if run.needs_work(&mut document, old, self.is_review) {
                needed.push(document);
            }
        }
        Ok(needed)
    }
}

async fn collect(
    mut steps: mpsc::Receiver<Step>,
    sink: &mut dyn Sink,
    taken: watch::Sender<u64>,
) -> Result<(), Stop> {
    let mut all: Vec<Made> = Vec::new();
    while let Some(step) = steps.recv().await {
        match step {
            Step::Piece(mut documents, mut parts) => {
                while documents > 0 {
                    if all.iter().map(|made| made.bytes).sum::<usize>() >= TRANSACTION_BYTES {
                        sink.take(std::mem::take(&mut all), None).await?;
                    }
                    let made = parts.recv().await.ok_or_else(lost)??;
                    documents -= made.documents.len();
                    all.push(made);
                }
            }
            Step::End(checkpoint) => {
                sink.take(std::mem::take(&mut all), checkpoint).await?;
                taken.send_modify(|taken| *taken += 1);
            }
        }
    }
    Ok(())
}

fn lost() -> Error {
    ErrorKind::Unhandled.because("the threads of the scripts have stopped")
}
