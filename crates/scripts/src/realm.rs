//! One JavaScript heap with the script API and the scripts in it.

use std::rc::Rc;

use rquickjs::context::EvalOptions;
use rquickjs::{CatchResultExt, Context, Ctx, Function, Object, Persistent, Runtime, Value};

use crate::bindings::{Shared, natives};
use crate::fault::{Fault, FaultKind};
use crate::limits::{NESTING, STACK_BYTES};
use crate::script::Script;
use crate::{json, thrown};

/// Each is a function that adds to the `kit` that those before it have filled.
const PRELUDE: [(&str, &str); 8] = [
    ("numbers.js", include_str!("js/numbers.js")),
    ("nulls.js", include_str!("js/nulls.js")),
    ("formats.js", include_str!("js/formats.js")),
    ("dates.js", include_str!("js/dates.js")),
    ("guards.js", include_str!("js/guards.js")),
    ("columns.js", include_str!("js/columns.js")),
    ("api.js", include_str!("js/api.js")),
    ("sandbox.js", include_str!("js/sandbox.js")),
];
/// The size of the heap at which cycles are first collected.
const FIRST_COLLECTION_BYTES: usize = 4 << 20;

/// How long a realm is used, which decides whether its built-in objects are frozen.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lifetime {
    ManyDocuments,
    OneDocument,
}

// The functions come first, as they must be dropped before their heap.
pub(crate) struct Realm {
    scripts: Vec<Persistent<Function<'static>>>,
    parse_exactly: Persistent<Function<'static>>,
    context: Context,
    shared: Rc<Shared>,
}

pub(crate) fn evaluate<'js>(
    ctx: &Ctx<'js>,
    file: &str,
    source: &str,
) -> rquickjs::Result<Value<'js>> {
    let mut options = EvalOptions::default();
    options.strict = true;
    options.filename = Some(file.into());
    ctx.eval_with_options(source, options)
}

impl Realm {
    pub(crate) fn new(
        scripts: &[Script],
        shared: &Rc<Shared>,
        lifetime: Lifetime,
    ) -> Result<Self, Fault> {
        let runtime = Runtime::new().map_err(thrown::unstarted)?;
        runtime.set_max_stack_size(STACK_BYTES);
        runtime.set_gc_threshold(FIRST_COLLECTION_BYTES);
        let context = Context::full(&runtime).map_err(thrown::unstarted)?;
        let (scripts, parse_exactly) = context.with(|ctx| {
            let set_up = || {
                let kit = kit(&ctx, shared, lifetime)?;
                let prepare: Function = kit.get("prepare")?;
                let scripts = scripts.iter().map(|script| {
                    let make = evaluate(&ctx, thrown::SCRIPT_FILE, script.source())?;
                    Ok(Persistent::save(
                        &ctx,
                        prepare.call::<_, Function>((make, script.tables().to_vec()))?,
                    ))
                });
                let scripts = scripts.collect::<rquickjs::Result<Vec<_>>>()?;
                Ok((scripts, Persistent::save(&ctx, kit.get::<_, Function>("parseDocument")?)))
            };
            set_up().catch(&ctx).map_err(thrown::unstarted)
        })?;
        runtime.set_memory_limit(shared.watch.limits.memory_bytes.max(FIRST_COLLECTION_BYTES));
        let watched = Rc::clone(shared);
        runtime.set_interrupt_handler(Some(Box::new(move || watched.watch.must_stop())));
        Ok(Self { scripts, parse_exactly, context, shared: Rc::clone(shared) })
    }

    /// The watch may know a better reason for a fault, or one although the script ended well.
    pub(crate) fn run(&self, script: usize, id: &str, json: &[u8]) -> Result<(), Fault> {
        self.context.with(|ctx| {
            let document = self.parse(&ctx, json)?;
            let run = || self.scripts[script].clone().restore(&ctx)?.call::<_, ()>((document, id));
            run().map_err(|error| self.fault(&ctx, error))
        })
    }

    /// Frees the cycles that a large document left, so that they do not count against the next.
    pub(crate) fn collect_garbage(&self) {
        self.context.runtime().run_gc();
        self.context.runtime().set_gc_threshold(FIRST_COLLECTION_BYTES);
    }

    fn parse<'js>(&self, ctx: &Ctx<'js>, json: &[u8]) -> Result<Value<'js>, Fault> {
        let bad = |cause: &str| Fault::new(FaultKind::Document, format!("the document {cause}"));
        if json.len() > self.shared.watch.limits.memory_bytes {
            return Err(bad("is larger than the memory that a script may use"));
        }
        let text =
            str::from_utf8(json).map_err(|_| bad("is not UTF-8"))?.trim_start_matches('\u{feff}');
        let survey = json::survey(text.as_bytes());
        if survey.is_too_deep {
            return Err(bad(&format!("nests deeper than {NESTING} levels")));
        }
        let parsed = if survey.has_long_numbers {
            self.parse_exactly.clone().restore(ctx).and_then(|parse| parse.call((text,)))
        } else {
            // With room for the terminator that the engine wants.
            let mut copy = Vec::with_capacity(text.len() + 1);
            copy.extend_from_slice(text.as_bytes());
            ctx.json_parse(copy)
        };
        match parsed {
            Ok(document) if document.is_object() && text.trim_start().starts_with('{') => {
                Ok(document)
            }
            Ok(_) => Err(bad("is not a JSON object")),
            Err(error) => {
                Err(bad(&format!("cannot be read as JSON: {}", self.fault(ctx, error).message)))
            }
        }
    }

    fn fault(&self, ctx: &Ctx<'_>, error: rquickjs::Error) -> Fault {
        match error {
            rquickjs::Error::Exception => self.shared.watch.examine(&ctx.catch()),
            other => Fault::new(FaultKind::Thrown, other.to_string()),
        }
    }
}

fn kit<'js>(
    ctx: &Ctx<'js>,
    shared: &Rc<Shared>,
    lifetime: Lifetime,
) -> rquickjs::Result<Object<'js>> {
    let kit = Object::new(ctx.clone())?;
    kit.set("natives", natives(ctx, shared)?)?;
    kit.set("isShared", lifetime == Lifetime::ManyDocuments)?;
    for (file, source) in PRELUDE {
        evaluate(ctx, file, source)?.get::<Function>()?.call::<_, ()>((kit.clone(),))?;
    }
    Ok(kit)
}
