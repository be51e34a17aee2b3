//! Logs on stderr, and spans over OTLP when an endpoint is set.

use std::env;
use std::io::{self, IsTerminal};
use std::time::Duration;

use opentelemetry::global;
use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing::Metadata;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::fmt::format::JsonFields;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{EnvFilter, fmt};

use crate::arguments::Command;
use crate::exit::Failed;
use crate::json_log::FlatJson;
use crate::otlp;
use crate::terminal::Stderr;

const FLUSH_TIMEOUT: Duration = Duration::from_secs(3);

/// How the lines on stderr are written.
#[derive(Clone, Copy)]
pub(crate) enum LogFormat {
    Text,
    Json,
}

impl LogFormat {
    /// Only the daemons write JSON: people read the other commands, often in the same container.
    pub(crate) fn of(command: &Command) -> Result<Self, Failed> {
        let daemon = matches!(command, Command::Workers(_) | Command::States { .. });
        match variable("TRANSLOAD_LOG_FORMAT").map(|name| name.to_lowercase()).as_deref() {
            Some("json") if daemon => Ok(Self::Json),
            None | Some("text" | "json") => Ok(Self::Text),
            Some(other) => Err(Failed::usage(format!(
                "variable TRANSLOAD_LOG_FORMAT: '{other}' is neither text nor json"
            ))),
        }
    }
}

/// Sends the last spans when it is dropped.
pub(crate) struct Telemetry(Option<SdkTracerProvider>);

impl Telemetry {
    pub(crate) fn start(command: &Command, format: LogFormat) -> Result<Self, Failed> {
        let colour = io::stderr().is_terminal() && variable("NO_COLOR").is_none();
        let log = fmt::layer().with_writer(|| Stderr).with_ansi(colour).with_target(false);
        let (log, default) = match (format, command) {
            (LogFormat::Json, _) => {
                (log.fmt_fields(JsonFields::new()).event_format(FlatJson).boxed(), "info")
            }
            (_, Command::Workers(_) | Command::States { .. }) => (log.boxed(), "info"),
            // The progress lines already say how each task ended.
            _ => (log.without_time().boxed(), "warn,workers=error"),
        };
        let filter = log_filter(variable("RUST_LOG").as_deref().unwrap_or(default))
            .map_err(|fault| Failed::usage(format!("variable RUST_LOG: {fault}")))?;

        let provider = otlp::provider()?;
        let spans = provider.as_ref().map(|provider| {
            global::set_tracer_provider(provider.clone());
            global::set_text_map_propagator(TraceContextPropagator::new());
            let tracer = provider.tracer("transload");
            tracing_opentelemetry::layer()
                .with_tracer(tracer)
                .with_filter(filter_fn(is_exported).with_max_level_hint(LevelFilter::DEBUG))
        });
        tracing_subscriber::registry().with(log.with_filter(filter)).with(spans).init();
        Ok(Self(provider))
    }
}

impl Drop for Telemetry {
    fn drop(&mut self) {
        if let Some(provider) = &self.0
            && let Err(error) = provider.shutdown_with_timeout(FLUSH_TIMEOUT)
        {
            tracing::warn!("the last spans were not exported: {error}");
        }
    }
}

/// The library takes a word such as `warning` for the name of a module, and then logs nothing.
fn log_filter(text: &str) -> Result<EnvFilter, String> {
    let is_stray = |part: &&str| !part.contains('=') && part.parse::<LevelFilter>().is_err();
    if let Some(word) = text.split(',').map(str::trim).find(is_stray) {
        return Err(format!(
            "'{word}' is not error, warn, info, debug or trace; for one module, write info,workers=debug"
        ));
    }
    // The driver logs the server's messages with the values that they quote, and the pool an address with its login.
    EnvFilter::try_new(format!("{text},tiberius=off,hyper_util::client::legacy::pool=off"))
        .map_err(|error| error.to_string())
}

/// Log lines stay out of traces, as a cause or a server's notice may quote SQL or a row.
fn is_exported(metadata: &Metadata<'_>) -> bool {
    metadata.is_span()
        && matches!(metadata.target().split("::").next(), Some("workers" | "activities"))
}

pub(crate) fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}
