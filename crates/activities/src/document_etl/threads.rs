//! The threads that run scripts while the task writes what they made before.

use std::cell::RefCell;
use std::num::NonZeroUsize;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, mpsc as queue};

use scripts::{Engine, Fault, FaultKind};
use stores::documents::{Change, Changes};
use stores::{Error, ErrorKind, Result};
use tokio::sync::mpsc;

use super::document::{Document, Event, Made, Refusal};
use super::gather::{Gatherer, Origin};
use super::host::{Request, ThreadHost, Trace};
use super::plan::{Plan, Transform};
use super::targets::Targets;

/// One connection takes no more rows than so many threads make.
const MAX_THREADS: usize = 4;
const STACK_BYTES: usize = 8 << 20;
/// The size of rows at which a thread hands them on. Attachments can make them much larger than their documents.
const MADE_BYTES: usize = 8 << 20;

/// Dropping it stops the scripts.
pub(super) struct Threads {
    pieces: queue::Sender<Piece>,
    cancel: Arc<AtomicBool>,
}

struct Piece {
    changes: Arc<Changes>,
    documents: Vec<Document>,
    made: mpsc::Sender<Result<Made>>,
}

/// What all threads share.
#[derive(Clone)]
pub(super) struct Work {
    pub(super) plan: Arc<Plan>,
    pub(super) targets: Arc<Targets>,
    /// Whether the run goes on after a bad document.
    pub(super) sets_aside: bool,
}

impl Threads {
    pub(super) fn start(work: &Work, requests: mpsc::UnboundedSender<Request>) -> Result<Self> {
        let (pieces, waiting) = queue::channel();
        let (waiting, cancel) = (Arc::new(Mutex::new(waiting)), Arc::new(AtomicBool::new(false)));
        let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        for _ in 0..cores.min(MAX_THREADS) {
            let (work, waiting) = (work.clone(), waiting.clone());
            let (cancel, requests) = (cancel.clone(), requests.clone());
            let thread = std::thread::Builder::new().name("scripts".into()).stack_size(STACK_BYTES);
            thread.spawn(move || serve(&work, &waiting, cancel, requests)).map_err(|error| {
                ErrorKind::Unhandled.because(format!("no thread for scripts: {error}"))
            })?;
        }
        Ok(Self { pieces, cancel })
    }

    /// Gives all of the documents back in their order, in one part or more, unless there is an error.
    pub(super) fn run(
        &self,
        changes: Arc<Changes>,
        documents: Vec<Document>,
    ) -> mpsc::Receiver<Result<Made>> {
        let (made, receiver) = mpsc::channel(1);
        let _ = self.pieces.send(Piece { changes, documents, made });
        receiver
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        self.cancel.store(true, Relaxed);
    }
}

fn serve(
    work: &Work,
    waiting: &Mutex<queue::Receiver<Piece>>,
    cancel: Arc<AtomicBool>,
    requests: mpsc::UnboundedSender<Request>,
) {
    let next = || waiting.lock().unwrap_or_else(PoisonError::into_inner).recv().ok();
    // A run that finds nothing changed needs no engine.
    let Some(first) = next() else { return };
    let trace = Rc::new(RefCell::new(Trace::default()));
    let host = Box::new(ThreadHost::new(requests, trace.clone()));
    let scripts: Vec<_> = work.plan.transforms.iter().map(|one| one.script.clone()).collect();
    let engine = match Engine::new(&scripts, work.plan.limits, cancel, host) {
        Ok(engine) => engine,
        Err(fault) => {
            let error =
                ErrorKind::InvalidInput.because(fault.to_string()).at("starting the scripts");
            return drop(first.made.blocking_send(Err(error)));
        }
    };
    let mut runner =
        Runner { work, engine, trace, gatherer: Gatherer::new(&work.targets), bytes: 0 };
    for Piece { changes, documents, made } in std::iter::once(first).chain(std::iter::from_fn(next))
    {
        if let Err(error) = runner.run_piece(&changes, documents, &made) {
            return drop(made.blocking_send(Err(error)));
        }
    }
}

struct Runner<'a> {
    work: &'a Work,
    engine: Engine,
    trace: Rc<RefCell<Trace>>,
    gatherer: Gatherer<'a>,
    bytes: usize,
}

impl Runner<'_> {
    fn run_piece(
        &mut self,
        changes: &Changes,
        documents: Vec<Document>,
        made: &mpsc::Sender<Result<Made>>,
    ) -> Result<()> {
        let (mut rest, mut done) = (documents.into_iter(), Vec::new());
        while let Some(mut document) = rest.next() {
            if let Event::Put { change, .. } = document.event
                && let Change::Put { json, .. } = changes.get(change)
            {
                self.run_document(&mut document, done.len(), json)?;
            }
            if let (Some(refusal), false) = (&document.refusal, self.work.sets_aside) {
                return Err(refusal.error(&document.id));
            }
            done.push(document);
            if self.bytes >= MADE_BYTES || rest.len() == 0 {
                let (documents, bytes) =
                    (std::mem::take(&mut done), std::mem::take(&mut self.bytes));
                let sent =
                    made.blocking_send(Ok(Made { documents, groups: self.gatherer.take(), bytes }));
                sent.map_err(|_| ErrorKind::Interrupted.because("the task has ended"))?;
            }
        }
        Ok(())
    }

    fn run_document(&mut self, document: &mut Document, place: usize, json: &str) -> Result<()> {
        let Work { plan, targets, .. } = self.work;
        document.rows = vec![0; targets.tables.len()];
        'scripts: for (index, transform) in plan.transforms.iter().enumerate() {
            if !transform.applies_to(document.collection.as_deref()) {
                continue;
            }
            let rows = match self.engine.run(index, &document.id, json.as_bytes()) {
                Ok(rows) => rows,
                Err(fault) => {
                    let failure = self.trace.borrow_mut().failure.take();
                    document.refusal = Some(judge(fault, failure, transform, &document.id)?);
                    break;
                }
            };
            self.bytes += rows.bytes() + rows.output().iter().map(String::len).sum::<usize>();
            document.output.extend_from_slice(rows.output());
            for row in rows.iter() {
                let table = transform.tables[row.table()];
                if document.kept.contains(&table) {
                    continue;
                }
                let origin = Origin { document: place, transform: index, line: row.line() };
                if let Err(why) = self.gatherer.add(table, &document.id, row, origin) {
                    let reason = format!("table {}, {why}", targets.tables[table].table.name);
                    document.refusal = Some(refusal(transform, Some(row.line()), reason));
                    break 'scripts;
                }
                document.rows[table] += 1;
            }
        }
        document.loaded = std::mem::take(&mut self.trace.borrow_mut().loaded);
        document.loaded.sort_unstable();
        document.loaded.dedup();
        Ok(())
    }
}

pub(super) fn refusal(transform: &Transform, line: Option<u32>, reason: String) -> Refusal {
    Refusal { script: Some(transform.name.clone()), line, reason, text: None }
}

/// Tells the fault of one document from one that ends the run. A script that passes a limit would do so for many, and
/// take its full time for each.
fn judge(fault: Fault, lookup: Option<Error>, transform: &Transform, id: &str) -> Result<Refusal> {
    let refusal = refusal(transform, fault.line, fault.message);
    let kind = match (fault.kind, lookup.map(|error| error.kind())) {
        (FaultKind::Document | FaultKind::Thrown, _)
        | (FaultKind::Host, Some(ErrorKind::BadData)) => return Ok(refusal),
        (FaultKind::Host, kind) => kind.unwrap_or(ErrorKind::Unhandled),
        (FaultKind::Limit, _) => ErrorKind::BadData,
        (FaultKind::Invalid, _) => ErrorKind::InvalidInput,
        (FaultKind::Cancelled, _) => ErrorKind::Interrupted,
    };
    Err(kind.because(refusal.error(id).to_string()))
}
