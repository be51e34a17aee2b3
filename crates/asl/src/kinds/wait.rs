//! Wait: passes its input on after a delay or at a given time.

use jiff::Timestamp;
use serde_json::Value;

use crate::{
    Millis, VisitStatus,
    data::{DataFlow, Setting, timestamp},
    definition::{Fields, MAX_SECONDS, whole_number},
    failure::Halt,
    interpreter::{Phase, Progress, Run, Thread},
};

#[derive(Debug)]
pub(crate) struct WaitState {
    seconds: Option<Setting<u32>>,
    until: Option<Setting<Timestamp>>,
}

impl WaitState {
    pub(super) fn parse(fields: &mut Fields<'_>, flow: &mut DataFlow) -> Self {
        *flow = DataFlow::parse(fields);
        let (seconds, until) = (["Seconds", "SecondsPath"], ["Timestamp", "TimestampPath"]);
        let has = |names: [&str; 2]| names.iter().any(|name| fields.has(name));
        if has(seconds) == has(until) {
            fields.fault("", "a Wait state needs either Seconds or Timestamp");
        }
        let delay = |value: &Value| whole_number(value, &(0..=MAX_SECONDS));
        Self {
            seconds: Setting::parse(fields, seconds, delay),
            until: Setting::parse(fields, until, timestamp),
        }
    }

    pub(super) fn attempt(&self, run: &mut Run<'_>, thread: &Thread) -> Result<Progress, Halt> {
        let scope = run.scope(thread)?;
        let input = run.frames.document(&thread.id)?;
        let selected = run.state(thread)?.flow.select_input(&scope, &input)?;
        let seconds = Setting::optional(&self.seconds, &scope, &selected)?.unwrap_or_default();
        let due = match Setting::optional(&self.until, &scope, &selected)? {
            Some(until) => until.as_millisecond(),
            // Counted from the entry, so that a redrive waits only for what is left.
            None => scope.entered_at + Millis::from(seconds) * 1000,
        };
        if due <= run.now {
            return super::pass_through(run, thread);
        }
        run.note(thread, VisitStatus::Running, |visit| visit.due_at = Some(due));
        run.set_timer(&thread.id, due);
        Ok(Progress::Waiting(Phase::Sleep))
    }
}
