//! Logs on stderr, and spans over OTLP when an endpoint is set.

use std::env;
use std::io::{self, IsTerminal};
use std::time::Duration;

use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::SpanExporter;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{EnvFilter, fmt};

use crate::arguments::Command;
use crate::exit::Failed;
use crate::terminal::Stderr;

const ENDPOINT_VARIABLES: [&str; 2] =
    ["OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"];
const FLUSH_TIMEOUT: Duration = Duration::from_secs(3);

/// Sends the last spans when it is dropped.
pub(crate) struct Telemetry(Option<SdkTracerProvider>);

impl Telemetry {
    pub(crate) fn start(command: &Command) -> Result<Self, Failed> {
        let colour = io::stderr().is_terminal() && variable("NO_COLOR").is_none();
        let log = fmt::layer().with_writer(|| Stderr).with_ansi(colour).with_target(false);
        let (log, default) = match command {
            Command::Workers(_) | Command::States { .. } => (log.boxed(), "info"),
            // The progress lines already say how each task ended.
            _ => (log.without_time().boxed(), "warn,workers=error"),
        };
        let filter = EnvFilter::try_new(variable("RUST_LOG").as_deref().unwrap_or(default))
            .map_err(|error| Failed::usage(format!("variable RUST_LOG: {error}")))?;

        let exports = ENDPOINT_VARIABLES.into_iter().any(|name| variable(name).is_some());
        let provider = exports.then(provider).transpose()?;
        let spans = provider.as_ref().map(|provider| {
            let tracer = provider.tracer("transload");
            tracing_opentelemetry::layer().with_tracer(tracer).with_filter(LevelFilter::INFO)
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

fn provider() -> Result<SdkTracerProvider, Failed> {
    let exporter = SpanExporter::builder()
        .with_http()
        .build()
        .map_err(|error| Failed::usage(format!("the OTEL_EXPORTER_OTLP variables: {error}")))?;
    let name = variable("OTEL_SERVICE_NAME").unwrap_or_else(|| "transload".to_owned());
    let resource = Resource::builder().with_service_name(name).build();
    Ok(SdkTracerProvider::builder().with_batch_exporter(exporter).with_resource(resource).build())
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}
