//! The native functions that the code in `js/` builds on.

use std::cell::RefCell;
use std::rc::Rc;

use rquickjs::{Ctx, Exception, Function, Object, Result, Value};

use crate::cells::Collector;
use crate::fault::FaultKind;
use crate::host::{Host, HostFailed};
use crate::json;
use crate::watch::Watch;

/// What an engine shares with its native functions.
pub(crate) struct Shared {
    pub(crate) watch: Watch,
    pub(crate) collector: Collector,
    pub(crate) host: RefCell<Box<dyn Host>>,
}

impl Shared {
    fn ask<T>(
        &self,
        ctx: &Ctx<'_>,
        question: impl FnOnce(&mut dyn Host) -> std::result::Result<T, HostFailed>,
    ) -> Result<T> {
        self.watch.check(ctx)?;
        let answer = self.watch.off_the_clock(|| question(self.host.borrow_mut().as_mut()));
        answer.map_err(|HostFailed(cause)| self.watch.stop(ctx, FaultKind::Host, cause))
    }

    /// An id and its JSON text for each document that exists.
    fn load<'js>(
        &self,
        ctx: &Ctx<'js>,
        ids: &[String],
    ) -> Result<Vec<Option<Vec<rquickjs::String<'js>>>>> {
        let documents = self.ask(ctx, |host| host.load(ids))?;
        if documents.len() != ids.len() {
            let cause = format!("{} ids had {} answers", ids.len(), documents.len());
            return Err(self.watch.stop(ctx, FaultKind::Host, cause));
        }
        let to_js = |document: crate::Loaded| {
            let json = str::from_utf8(&document.json).map_err(|_| {
                Exception::throw_type(ctx, &format!("the document {} is not UTF-8", document.id))
            })?;
            [&document.id, json]
                .into_iter()
                .map(|text| rquickjs::String::from_str(ctx.clone(), text))
                .collect()
        };
        documents.into_iter().map(|document| document.map(to_js).transpose()).collect()
    }
}

pub(crate) fn natives<'js>(ctx: &Ctx<'js>, shared: &Rc<Shared>) -> Result<Object<'js>> {
    let natives = Object::new(ctx.clone())?;
    macro_rules! define {
        ($name:literal, $shared:ident, $function:expr) => {{
            let $shared = Rc::clone(shared);
            natives.set($name, Function::new(ctx.clone(), $function)?)?;
        }};
    }
    define!("tick", shared, move |ctx: Ctx<'js>, line: Option<u32>| {
        shared.watch.entered_line.set(line.or(shared.watch.entered_line.get()));
        shared.watch.check(&ctx)
    });
    define!("thrown", shared, move |line: u32, value: Value<'js>| {
        shared.watch.throw_line.set(Some(line));
        value
    });
    define!("caught", shared, move |ctx: Ctx<'js>, error: Value<'js>| {
        // What the script threw itself is no limit, and reading it could run the script's code.
        if shared.watch.throw_line.take().is_none() {
            shared.watch.examine(&error);
        }
        shared.watch.check(&ctx)
    });
    define!("refuse", shared, move |ctx: Ctx<'js>, cause: String| -> Result<()> {
        Err(shared.watch.stop(&ctx, FaultKind::Limit, cause))
    });
    define!("emit", shared, move |table: usize,
                                  line: u32,
                                  row: Object<'js>,
                                  describe: Function<'js>| {
        shared.collector.add_row(&shared.watch, table, line, &row, &describe)
    });
    define!("output", shared, move |text: rquickjs::String<'js>| -> Result<()> {
        shared.collector.add_output(text.to_string_lossy()?);
        Ok(())
    });
    define!("load", shared, move |ctx: Ctx<'js>, ids: Vec<String>| shared.load(&ctx, &ids));
    define!("attachment", shared, move |ctx: Ctx<'js>, id: String, name: String| {
        let content = shared.ask(&ctx, |host| host.attachment(&id, &name))?;
        content
            .map(|content| shared.collector.keep_attachment(&ctx, &shared.watch, content))
            .transpose()
    });
    let has_long_numbers = |text: rquickjs::String<'js>| -> Result<bool> {
        Ok(json::survey(text.to_cstring()?.as_bytes()).has_long_numbers)
    };
    natives.set("hasLongNumbers", Function::new(ctx.clone(), has_long_numbers)?)?;
    Ok(natives)
}
