//! A script that has been checked and rewritten.

use std::sync::Arc;

use rquickjs::{Context, Runtime};

use crate::fault::{Fault, FaultKind};
use crate::limits::{SCRIPT_BYTES, STACK_BYTES};
use crate::realm::evaluate;
use crate::rewrite::{self, HELPERS, PREFIX, Rewritten};
use crate::thrown;

/// A script that is ready for any number of [`Engine`](crate::Engine)s.
#[derive(Debug, Clone)]
pub struct Script(Arc<Compiled>);

#[derive(Debug)]
struct Compiled {
    source: String,
    tables: Vec<String>,
    loads_documents: bool,
    loads_attachments: bool,
}

impl Script {
    /// Checks a script without running it. Refuses an empty one, a syntax error, and one that names no table.
    pub fn compile(text: &str) -> Result<Self, Fault> {
        let invalid = |message: &str| Err(Fault::new(FaultKind::Invalid, message));
        if text.len() > SCRIPT_BYTES {
            return invalid(&format!("the script is longer than {SCRIPT_BYTES} bytes"));
        }
        // The parsers would not agree on the lines of other line ends.
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        if text.trim().is_empty() {
            return invalid("the script is empty");
        }
        let last_line = text.trim_end().lines().count() as u32;
        let check = |source: &str| {
            check_syntax(source).map_err(|fault| Fault {
                line: fault.line.map(|line| line.min(last_line)),
                ..fault
            })
        };
        check(&format!("(function () {{{text}\n}})"))?;
        let rewritten = rewrite::rewrite(&text)?;
        let source = wrap(&rewritten);
        check(&source)?;

        let mut tables: Vec<String> = Vec::new();
        for table in &rewritten.tables {
            if !tables.iter().any(|known| known.to_lowercase() == table.to_lowercase()) {
                tables.push(table.clone());
            }
        }
        if tables.is_empty() {
            return invalid(
                "the script names no table: call loadToTable(row) or loadTo('Table', row)",
            );
        }
        let mentions = |name| rewritten.identifiers.contains(name);
        Ok(Self(Arc::new(Compiled {
            source,
            tables,
            loads_documents: mentions("load") || mentions("loadPath"),
            loads_attachments: mentions("loadAttachment"),
        })))
    }

    /// The tables of `loadToX` and `loadTo('X', …)`, in order of first mention, each once whatever its case.
    pub fn tables(&self) -> &[String] {
        &self.0.tables
    }

    /// Whether it mentions `load` or `loadPath`.
    pub fn loads_documents(&self) -> bool {
        self.0.loads_documents
    }

    /// Whether it mentions `loadAttachment`.
    pub fn loads_attachments(&self) -> bool {
        self.0.loads_attachments
    }

    /// A function of the helpers and of `loadTo`'s maker, which returns the script as a function of `this`.
    pub(crate) fn source(&self) -> &str {
        &self.0.source
    }
}

/// All of the wrapping stands on the script's first line. Its names are constants, as they outlive a document.
fn wrap(rewritten: &Rewritten) -> String {
    let helpers = HELPERS.map(|name| format!("{name}: {PREFIX}{name}")).join(", ");
    let loaders: String = (rewritten.loaders.iter())
        .map(|table| format!(", loadTo{table} = {PREFIX}loader('{table}')"))
        .collect();
    format!(
        "(({PREFIX}helpers, {PREFIX}loader) => {{ const {{ {helpers} }} = {PREFIX}helpers, \
         loadTo = {PREFIX}loader(){loaders}; return function () {{{}\n}} }})",
        rewritten.text
    )
}

fn check_syntax(source: &str) -> Result<(), Fault> {
    let runtime = Runtime::new().map_err(thrown::unstarted)?;
    runtime.set_max_stack_size(STACK_BYTES);
    Context::full(&runtime).map_err(thrown::unstarted)?.with(|ctx| {
        // The whole text is parsed before its first statement ends the run.
        match evaluate(&ctx, thrown::SCRIPT_FILE, &format!("throw 0; {source}")) {
            Err(rquickjs::Error::Exception) => {
                let error = ctx.catch();
                if error.is_number() {
                    return Ok(());
                }
                let (message, line) = thrown::describe(&error);
                Err(Fault { kind: FaultKind::Invalid, line, message })
            }
            Err(error) => Err(Fault::new(FaultKind::Invalid, error.to_string())),
            Ok(_) => Ok(()),
        }
    })
}
