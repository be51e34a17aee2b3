//! Runs scripts on one document after another.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use crate::bindings::Shared;
use crate::cells::Collector;
use crate::fault::{Fault, FaultKind};
use crate::host::Host;
use crate::limits::Limits;
use crate::realm::{Lifetime, Realm};
use crate::rows::Rows;
use crate::script::Script;
use crate::watch::Watch;

/// A run that took this long may have left much garbage.
const LONG_RUN: Duration = Duration::from_millis(10);

/// Runs scripts on the thread that made it, which needs 2 MiB of stack. It stays usable after any fault.
///
/// Documents share one heap whose built-in objects are frozen. A script that changes one of those is run again in
/// a heap of its own, so that no document ever sees what another did.
pub struct Engine {
    scripts: Vec<Script>,
    realm: Realm,
    shared: Rc<Shared>,
    rows: Rows,
}

impl Engine {
    /// Setting `cancel`, from any thread, ends the current run and all later ones.
    pub fn new(
        scripts: &[Script],
        limits: Limits,
        cancel: Arc<AtomicBool>,
        host: Box<dyn Host>,
    ) -> Result<Self, Fault> {
        let watch = Watch::new(limits, cancel);
        let shared =
            Rc::new(Shared { watch, collector: Collector::default(), host: RefCell::new(host) });
        let realm = Realm::new(scripts, &shared, Lifetime::ManyDocuments)?;
        Ok(Self { scripts: scripts.to_vec(), realm, shared, rows: Rows::default() })
    }

    /// Gives all rows of a document or none. A document without `@metadata` gets one, with `@id`.
    ///
    /// # Panics
    /// If `script` is no place in the engine's scripts.
    pub fn run(&mut self, script: usize, id: &str, json: &[u8]) -> Result<&Rows, Fault> {
        let mut result = attempt(&self.realm, &self.shared, &mut self.rows, script, id, json);
        let was_stopped = result.as_ref().is_err_and(|fault| fault.kind != FaultKind::Thrown);
        if self.shared.watch.met_frozen_object.get() && !was_stopped {
            let own =
                Realm::new(&self.scripts[script..=script], &self.shared, Lifetime::OneDocument)?;
            result = attempt(&own, &self.shared, &mut self.rows, 0, id, json);
        }
        result.map(|()| &self.rows)
    }
}

fn attempt(
    realm: &Realm,
    shared: &Shared,
    rows: &mut Rows,
    script: usize,
    id: &str,
    json: &[u8],
) -> Result<(), Fault> {
    shared.collector.start(std::mem::take(rows));
    shared.watch.start();
    let ran = if shared.watch.must_stop() { Ok(()) } else { realm.run(script, id, json) };
    let (time, stop) = shared.watch.finish();
    if time > LONG_RUN || stop.is_some() {
        realm.collect_garbage();
    }
    let result = stop.map_or(ran, Err);
    *rows = shared.collector.finish(result.is_ok());
    result
}
