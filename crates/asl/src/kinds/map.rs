//! Map: runs a thread for each item of an array, or for each batch of items.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::batcher::Batcher;
use crate::{
    ThreadId,
    data::{DataFlow, Path, Query, Scope, Setting, Template, count},
    definition::{Fields, Graphs, Recovery},
    failure::{self, Halt},
    interpreter::{FanOut, Progress, Run, Thread, Weight},
};

const MAX_ITEMS: usize = 200_000;
/// All items are shaped in one step, for which every other call waits.
const MAX_SELECTOR_TIME: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub(crate) struct MapState {
    items_path: Option<Path>,
    items: Option<Template>,
    is_jsonata: bool,
    item_selector: Option<Template>,
    batcher: Option<Batcher>,
    max_concurrency: Option<Setting<u32>>,
    tolerated_count: Option<Setting<u32>>,
    tolerated_percentage: Option<Setting<f64>>,
    pub(crate) start_at: String,
    pub(crate) is_distributed: bool,
    pub(crate) label: Option<String>,
}

impl MapState {
    pub(super) fn parse(
        fields: &mut Fields<'_>,
        flow: &mut DataFlow,
        recovery: &mut Recovery,
        graphs: &mut Graphs,
    ) -> Self {
        *flow = DataFlow::parse_work(fields);
        *recovery = Recovery::parse(fields);
        fields.exclusive("ItemSelector", "Parameters");
        fields.exclusive("ItemProcessor", "Iterator");
        if !fields.has("Iterator") {
            fields.require("ItemProcessor");
        }
        for name in ["ItemReader", "ResultWriter"] {
            if fields.value(name).is_some() {
                fields.fault(name, "is not supported: read and write files in Task states");
            }
        }
        let mut processor = |fields: &mut Fields<'_>| {
            let mode = fields.object("ProcessorConfig", |config| {
                config.one_of("ExecutionType", &["STANDARD", "EXPRESS"]);
                Some(config.one_of("Mode", &["INLINE", "DISTRIBUTED"]))
            });
            let is_distributed = mode.flatten() == Some("DISTRIBUTED");
            Some((graphs.parse(fields, is_distributed), is_distributed))
        };
        let (start_at, is_distributed) = fields
            .object("ItemProcessor", &mut processor)
            .or(fields.object("Iterator", &mut processor))
            .unwrap_or_default();
        if fields.value("Items").is_some_and(|it| !it.is_array() && !Query::is_meant(fields, it)) {
            fields.fault("Items", "must be an array or an expression");
        }
        Self {
            items: Template::parse(fields, "Items"),
            is_jsonata: fields.is_jsonata(),
            items_path: fields.parsed("ItemsPath", Path::parse),
            item_selector: Template::parse(fields, "ItemSelector")
                .or(Template::parse(fields, "Parameters")),
            batcher: fields.object("ItemBatcher", |fields| Some(Batcher::parse(fields))),
            max_concurrency: Setting::parse(
                fields,
                ["MaxConcurrency", "MaxConcurrencyPath"],
                count,
            ),
            tolerated_count: Setting::parse(
                fields,
                ["ToleratedFailureCount", "ToleratedFailureCountPath"],
                count,
            ),
            tolerated_percentage: Setting::parse(
                fields,
                ["ToleratedFailurePercentage", "ToleratedFailurePercentagePath"],
                percentage,
            ),
            start_at,
            is_distributed,
            label: graphs.parse_label(fields),
        }
    }

    pub(super) fn attempt(&self, run: &mut Run<'_>, thread: &mut Thread) -> Result<Progress, Halt> {
        let (state, scope) = (run.state(thread)?, run.scope(thread)?);
        let input = run.frames.document(&thread.id)?;
        let selected = state.flow.select_input(&scope, &input)?;
        let given = match (&self.items_path, &self.items) {
            (Some(path), _) => Some(scope.read(path, &selected)?),
            (_, Some(template)) => Some(template.render(&scope, &selected)?),
            _ => None,
        };
        let items = given.as_ref().unwrap_or(&selected).as_array().ok_or_else(|| {
            if self.is_jsonata {
                scope.query_error("Items", "(by default the input) must be an array")
            } else {
                scope.error("ItemsPath does not give an array")
            }
        })?;
        if items.len() > MAX_ITEMS {
            let cause = format!("The state '{}' has more than {MAX_ITEMS} items", state.name);
            return Err(Halt::named(failure::DATA_LIMIT_EXCEEDED, cause));
        }
        let concurrency = Setting::optional(&self.max_concurrency, &scope, &selected)?;
        run.record(thread, "MapStateStarted", json!({ "length": items.len() }));
        let tolerated = self.tolerated(&scope, &selected, items.len())?;

        let mut weight = Weight::default();
        let mut inputs = Vec::with_capacity(items.len());
        let started = Instant::now();
        for (index, item) in items.iter().enumerate() {
            if started.elapsed() > MAX_SELECTOR_TIME {
                let cause = format!(
                    "The ItemSelector of '{}' took {} s for {index} of {} items. Move the lookup into a state of the item",
                    state.name,
                    MAX_SELECTOR_TIME.as_secs(),
                    items.len()
                );
                return Err(Halt::named(failure::RUNTIME, cause));
            }
            let scope = Scope { item: Some((index, item)), ..scope.clone() };
            let shaped = self.item_selector.as_ref().map(|it| it.render(&scope, &selected));
            let text = run.payload(state, shaped.transpose()?.as_ref().unwrap_or(item))?;
            weight.add(&text, thread)?;
            inputs.push(text);
        }
        if let Some(batcher) = &self.batcher {
            inputs = batcher.batch(run, thread, &selected, &inputs)?;
        }
        FanOut::new(concurrency.unwrap_or(0), tolerated).start(run, thread, inputs)
    }

    /// How many items may fail: the stricter of the count and the percentage.
    fn tolerated(
        &self,
        scope: &Scope<'_>,
        input: &Value,
        items: usize,
    ) -> Result<Option<usize>, Halt> {
        let count = Setting::optional(&self.tolerated_count, scope, input)?;
        let percentage = Setting::optional(&self.tolerated_percentage, scope, input)?;
        // The small term keeps 4.1 % of 3,000 from being rounded down to 122.
        let share = percentage.map(|share| (share * items as f64 / 100.0 + 1e-9) as usize);
        let strictest = count.map(|count| count as usize).into_iter().chain(share).min();
        Ok(strictest.or(self.is_distributed.then_some(0)))
    }

    /// How many items a thread that has yet to start holds, if items are batched.
    pub(crate) fn batch_size(&self, run: &Run<'_>, id: &ThreadId) -> Result<Option<usize>, Halt> {
        if self.batcher.is_none() {
            return Ok(None);
        }
        Ok(run.frames.document(id)?["Items"].as_array().map(Vec::len))
    }
}

fn percentage(value: &Value) -> Result<f64, String> {
    let percentage = value.as_f64().filter(|number| (0.0..=100.0).contains(number));
    percentage.ok_or_else(|| "must be a number from 0 to 100".to_owned())
}
