//! An execution's span. Its ids follow from the execution's unique id, so every node knows them.

use std::time::{Duration, SystemTime};

use asl::Millis;
use opentelemetry::{
    Context, KeyValue, global,
    trace::{Span, SpanContext, Status, TraceFlags, TraceState, Tracer},
};
use protocol::ExecutionStatus;
use uuid::Uuid;

fn ids(unique_id: &str) -> Option<SpanContext> {
    let (high, low) = Uuid::try_parse(unique_id).ok()?.as_u64_pair();
    // Ratio samplers read the trace id's second half, and a UUID's starts with fixed bits.
    let trace = Uuid::from_u64_pair(low, high).as_u128();
    Some(SpanContext::new(trace.into(), low.into(), TraceFlags::SAMPLED, false, TraceState::NONE))
}

/// The W3C header that makes a task's span a child of its execution's.
pub(super) fn traceparent(unique_id: &str) -> Option<String> {
    ids(unique_id).map(|ids| format!("00-{}-{}-01", ids.trace_id(), ids.span_id()))
}

/// The span of an execution that has ended.
pub(super) struct ExecutionSpan {
    pub(super) unique_id: String,
    pub(super) started_at: Millis,
    pub(super) stopped_at: Millis,
}

impl ExecutionSpan {
    /// Does nothing unless the process has installed a tracer provider.
    pub(super) fn export(
        &self,
        machine: &str,
        execution: &str,
        status: ExecutionStatus,
        error: Option<&str>,
    ) {
        let Some(ids) = ids(&self.unique_id) else { return };
        // The provider's id generator takes them from here.
        let _chosen = Context::new().with_value(ids).attach();
        let tracer = global::tracer("transload");
        let mut span =
            tracer.span_builder("execution").with_start_time(time(self.started_at)).start(&tracer);
        if !span.is_recording() {
            return;
        }
        span.set_attributes([
            KeyValue::new("machine", machine.to_owned()),
            KeyValue::new("execution", execution.to_owned()),
            KeyValue::new("status", format!("{status:?}")),
        ]);
        if !matches!(status, ExecutionStatus::Succeeded) {
            span.set_status(Status::error(error.unwrap_or_default().to_owned()));
        }
        span.end_with_timestamp(time(self.stopped_at));
    }
}

fn time(millis: Millis) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_millis(millis.unsigned_abs())
}
