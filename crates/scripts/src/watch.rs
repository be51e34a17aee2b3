//! Decides when a document's run must stop, and keeps the reason where no script can catch it.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rquickjs::{Ctx, Exception, Value};

use crate::fault::{Fault, FaultKind};
use crate::limits::Limits;
use crate::thrown;

pub(crate) struct Watch {
    pub(crate) limits: Limits,
    cancel: Arc<AtomicBool>,
    /// Moved forward by each wait for the host. There is none while our own code is set up.
    started: Cell<Option<Instant>>,
    stop: RefCell<Option<Fault>>,
    /// The loop or function that was last entered, for a fault that comes without a stack trace.
    pub(crate) entered_line: Cell<Option<u32>>,
    /// The `throw` whose value is on its way.
    pub(crate) throw_line: Cell<Option<u32>>,
    /// The script may have tried to change a built-in object.
    pub(crate) met_frozen_object: Cell<bool>,
}

impl Watch {
    pub(crate) fn new(limits: Limits, cancel: Arc<AtomicBool>) -> Self {
        Self {
            limits,
            cancel,
            started: Cell::default(),
            stop: RefCell::default(),
            entered_line: Cell::default(),
            throw_line: Cell::default(),
            met_frozen_object: Cell::default(),
        }
    }

    pub(crate) fn start(&self) {
        self.started.set(Some(Instant::now()));
        self.entered_line.set(None);
        self.throw_line.set(None);
        self.met_frozen_object.set(false);
    }

    /// Gives the run's time, and why it was stopped if it was.
    pub(crate) fn finish(&self) -> (Duration, Option<Fault>) {
        (self.started.take().map(|started| started.elapsed()).unwrap_or_default(), self.stop.take())
    }

    pub(crate) fn must_stop(&self) -> bool {
        let Some(started) = self.started.get() else { return false };
        if self.cancel.load(Ordering::Relaxed) {
            self.record(FaultKind::Cancelled, "the script was cancelled".into());
        } else if started.elapsed() > self.limits.time {
            let seconds = self.limits.time.as_secs_f64();
            self.record(
                FaultKind::Limit,
                format!("the script ran for more than {seconds} s on one document"),
            );
        }
        self.stop.borrow().is_some()
    }

    pub(crate) fn check(&self, ctx: &Ctx<'_>) -> rquickjs::Result<()> {
        if self.must_stop() { Err(Exception::throw_internal(ctx, "stopped")) } else { Ok(()) }
    }

    /// Ends the run for good.
    pub(crate) fn stop(&self, ctx: &Ctx<'_>, kind: FaultKind, message: String) -> rquickjs::Error {
        self.record(kind, message);
        Exception::throw_internal(ctx, "stopped")
    }

    pub(crate) fn off_the_clock<T>(&self, wait: impl FnOnce() -> T) -> T {
        let before = Instant::now();
        let result = wait();
        self.started.set(self.started.get().map(|started| started + before.elapsed()));
        result
    }

    /// Reads a thrown value, and stops the run if it stands for a limit.
    pub(crate) fn examine(&self, error: &Value<'_>) -> Fault {
        let throw_line = self.throw_line.take();
        let (message, stack_line) = thrown::describe(error);
        // Without memory for an error, the engine throws null or an error that has no text.
        let is_blank = error.is_null() || message == "InternalError" || message == thrown::NO_TEXT;
        if thrown::is_out_of_memory(&message) || is_blank && throw_line.is_none() {
            let megabytes = self.limits.memory_bytes >> 20;
            self.record(
                FaultKind::Limit,
                format!("the script needs more than {megabytes} MiB of memory for one document"),
            );
        } else if thrown::is_stack_overflow(&message) {
            self.record(FaultKind::Limit, "the script's calls or values nest too deeply".into());
        } else if thrown::is_refused_change(&message) {
            self.met_frozen_object.set(true);
        }
        let line = stack_line.or(throw_line).or(self.entered_line.get());
        if let Some(stop) = self.stop.borrow_mut().as_mut() {
            stop.line = stop.line.or(line);
        }
        Fault { kind: FaultKind::Thrown, line, message }
    }

    fn record(&self, kind: FaultKind, message: String) {
        self.stop.borrow_mut().get_or_insert(Fault::new(kind, message));
    }
}
