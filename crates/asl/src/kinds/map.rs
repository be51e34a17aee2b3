//! Map: runs a thread for each item of an array.
//!
//! Every item's input is stored when the state starts, and replaced by its result. In between, an
//! item that ends changes only two counters of the parent, so the cost is linear in the items.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    Failure,
    data::{Amount, DataFlow, Path, ResultPath, Scope, Template},
    definition::{Fields, Graphs, Recovery},
    failure::{self, Halt},
    interpreter::{Phase, Progress, Run, Thread, parse_payload},
    kinds::Kind,
};

const MAX_ITEMS: usize = 200_000;
/// The most that the inputs of all items may weigh together, and likewise their results.
const MAX_TOTAL_BYTES: usize = 256 << 20;

#[derive(Debug)]
pub(crate) struct MapState {
    items_path: Option<Path>,
    item_selector: Option<Template>,
    max_concurrency: Option<Amount>,
    start_at: String,
}

/// How far a Map has come. Items start in order.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct OpenMap {
    total: usize,
    started: usize,
    succeeded: usize,
}

impl MapState {
    pub(super) fn parse(
        fields: &mut Fields<'_>,
        flow: &mut DataFlow,
        recovery: &mut Recovery,
        graphs: &mut Graphs,
    ) -> Self {
        *flow = DataFlow::parse_filters(fields);
        flow.result_selector = Template::parse(fields, "ResultSelector");
        flow.result_path = ResultPath::parse(fields);
        *recovery = Recovery::parse(fields);
        fields.exclusive("ItemSelector", "Parameters");
        fields.exclusive("ItemProcessor", "Iterator");
        if !fields.has("Iterator") {
            fields.require("ItemProcessor");
        }
        let mut processor = |fields: &mut Fields<'_>| {
            fields.object("ProcessorConfig", |config| {
                config.only("Mode", "INLINE");
                Some(())
            });
            Some(graphs.parse(fields))
        };
        let start_at = fields
            .object("ItemProcessor", &mut processor)
            .or(fields.object("Iterator", &mut processor));
        Self {
            items_path: fields.parsed("ItemsPath", Path::parse),
            item_selector: Template::parse(fields, "ItemSelector")
                .or(Template::parse(fields, "Parameters")),
            max_concurrency: Amount::parse(
                fields,
                ["MaxConcurrency", "MaxConcurrencyPath"],
                0..=u32::MAX,
            ),
            start_at: start_at.unwrap_or_default(),
        }
    }

    pub(super) fn attempt(&self, run: &mut Run<'_>, thread: &mut Thread) -> Result<Progress, Halt> {
        let (state, scope) = (run.state(thread)?, run.scope(thread)?);
        let input = run.frames.document(&thread.id)?;
        let selected = state.flow.select_input(&scope, &input)?;
        let at_path =
            self.items_path.as_ref().map(|path| scope.read(path, &selected)).transpose()?;
        let items = at_path.as_ref().unwrap_or(&selected).as_array();
        let items = items.ok_or_else(|| scope.error("ItemsPath does not give an array"))?;
        if items.len() > MAX_ITEMS {
            return Err(too_much(thread, format!("more than {MAX_ITEMS} items")));
        }
        let concurrency = match Amount::evaluate(&self.max_concurrency, &scope, &selected)? {
            None | Some(0) => items.len(),
            Some(limit) => items.len().min(limit as usize),
        };
        run.record(thread, "MapStateStarted", json!({ "length": items.len() }));
        let mut bytes = 0;
        for (index, item) in items.iter().enumerate() {
            let scope = Scope { item: Some((index, item)), ..scope };
            let shaped = self
                .item_selector
                .as_ref()
                .map(|template| template.render(&scope, &selected))
                .transpose()?;
            let text = run.payload(state, shaped.as_ref().unwrap_or(item))?;
            weigh(&mut bytes, &text, thread)?;
            run.frames.set_text(&thread.child(state, index), text);
        }
        let mut open = OpenMap { total: items.len(), started: 0, succeeded: 0 };
        for _ in 0..concurrency {
            open.start_next(run, thread)?;
        }
        open.progress(run, thread)
    }
}

impl OpenMap {
    /// Takes note of an item's end. The first failure stops the other items.
    pub(crate) fn item_ended(
        mut self,
        run: &mut Run<'_>,
        thread: &mut Thread,
        index: usize,
        failure: Option<Failure>,
    ) -> Result<Progress, Halt> {
        let details = json!({ "name": thread.state, "index": index });
        if let Some(failure) = failure {
            run.record(thread, "MapIterationFailed", details);
            self.abort(run, thread)?;
            return Err(Halt::Failed(failure));
        }
        run.record(thread, "MapIterationSucceeded", details);
        self.succeeded += 1;
        if self.started < self.total {
            self.start_next(run, thread)?;
        }
        self.progress(run, thread)
    }

    /// Stops the items that are still running.
    pub(crate) fn abort(self, run: &mut Run<'_>, thread: &mut Thread) -> Result<(), Halt> {
        let state = run.state(thread)?;
        for index in 0..self.started {
            if run.abort(&thread.child(state, index))? {
                run.record(
                    thread,
                    "MapIterationAborted",
                    json!({ "name": state.name, "index": index }),
                );
            }
        }
        Ok(())
    }

    fn start_next(&mut self, run: &mut Run<'_>, thread: &Thread) -> Result<(), Halt> {
        let state = run.state(thread)?;
        let Kind::Map(map) = &state.kind else { return Err(thread.inconsistent()) };
        let mut child =
            Thread::new(thread.child(state, self.started), &map.start_at, thread.last_event);
        run.record(
            &mut child,
            "MapIterationStarted",
            json!({ "name": state.name, "index": self.started }),
        );
        self.started += 1;
        run.make_ready(child)
    }

    fn progress(self, run: &mut Run<'_>, thread: &mut Thread) -> Result<Progress, Halt> {
        if self.succeeded < self.total {
            return Ok(Progress::Waiting(Phase::Map(self)));
        }
        let state = run.state(thread)?;
        let mut results = Vec::with_capacity(self.total);
        let mut bytes = 0;
        for index in 0..self.total {
            let child = thread.child(state, index);
            let text = run.frames.text(&child)?;
            weigh(&mut bytes, &text, thread)?;
            results.push(parse_payload(&text)?);
            run.frames.remove_text(&child);
        }
        run.record(thread, "MapStateSucceeded", Value::Null);
        let input = run.frames.document(&thread.id)?;
        state.flow.output(&run.scope(thread)?, input, results.into()).map(Progress::Done)
    }
}

fn weigh(total: &mut usize, text: &str, thread: &Thread) -> Result<(), Halt> {
    *total += text.len();
    if *total > MAX_TOTAL_BYTES {
        return Err(too_much(
            thread,
            format!("more than {MAX_TOTAL_BYTES} bytes over all its items"),
        ));
    }
    Ok(())
}

fn too_much(thread: &Thread, what: String) -> Halt {
    Halt::named(failure::DATA_LIMIT_EXCEEDED, format!("The state '{}' has {what}", thread.state))
}
