//! `Retry` and `Catch`.

use serde_json::Value;

use super::{Fields, MAX_SECONDS};
use crate::{
    Failure, Millis,
    data::{DataFlow, Exit, Scope},
    failure::{self, Halt},
};

#[derive(Debug, Default)]
pub(crate) struct Recovery {
    retriers: Vec<Retrier>,
    pub(super) catchers: Vec<Catcher>,
}

#[derive(Debug)]
struct Retrier {
    errors: Vec<String>,
    interval_seconds: u32,
    max_attempts: u32,
    backoff_rate: f64,
    max_delay_seconds: u32,
    has_jitter: bool,
}

#[derive(Debug)]
pub(crate) struct Catcher {
    errors: Vec<String>,
    pub(super) flow: DataFlow,
    pub(crate) next: String,
}

impl Recovery {
    pub(crate) fn parse(fields: &mut Fields<'_>) -> Self {
        let retriers = fields.list("Retry", |fields, is_last| {
            let rate = |value: &Value| value.as_f64().filter(|rate| *rate >= 1.0);
            Some(Retrier {
                errors: parse_errors(fields, is_last),
                interval_seconds: fields
                    .whole_number("IntervalSeconds", 1..=MAX_SECONDS)
                    .unwrap_or(1),
                max_attempts: fields.whole_number("MaxAttempts", 0..=99_999_999).unwrap_or(3),
                backoff_rate: fields
                    .typed("BackoffRate", "a number of at least 1", rate)
                    .unwrap_or(2.0),
                max_delay_seconds: fields
                    .whole_number("MaxDelaySeconds", 1..=MAX_SECONDS)
                    .unwrap_or(MAX_SECONDS),
                has_jitter: fields.one_of("JitterStrategy", &["FULL", "NONE"]) == Some("FULL"),
            })
        });
        let catchers = fields.list("Catch", |fields, is_last| {
            Some(Catcher {
                errors: parse_errors(fields, is_last),
                flow: DataFlow::parse_catcher(fields),
                next: fields.require("Next").text("Next")?.to_owned(),
            })
        });
        Self { retriers, catchers }
    }

    /// The delay before another attempt, if one is due. `retries` holds a count per retrier, and
    /// `chance`, from 0 to 1, is the share of the delay that jitter leaves.
    pub(crate) fn retry(
        &self,
        failure: &Failure,
        retries: &mut Vec<u32>,
        chance: f64,
    ) -> Option<Millis> {
        let index = self.retriers.iter().position(|retrier| applies(&retrier.errors, failure))?;
        let retrier = &self.retriers[index];
        retries.resize(self.retriers.len(), 0);
        if retries[index] >= retrier.max_attempts {
            return None;
        }
        let seconds =
            f64::from(retrier.interval_seconds) * retrier.backoff_rate.powf(retries[index].into());
        retries[index] += 1;
        let share = if retrier.has_jitter { chance } else { 1.0 };
        Some((seconds.min(retrier.max_delay_seconds.into()) * share * 1000.0) as Millis)
    }

    pub(crate) fn catcher(&self, failure: &Failure) -> Option<&Catcher> {
        self.catchers.iter().find(|catcher| applies(&catcher.errors, failure))
    }
}

impl Catcher {
    pub(crate) fn exit(
        &self,
        scope: &Scope<'_>,
        input: Value,
        report: Value,
    ) -> Result<Exit, Halt> {
        Ok(Exit { next: Some(self.next.clone()), ..self.flow.exit(scope, input, report)? })
    }
}

fn applies(errors: &[String], failure: &Failure) -> bool {
    errors.iter().any(|pattern| failure.matches(pattern))
}

fn parse_errors(fields: &mut Fields<'_>, is_last: bool) -> Vec<String> {
    let names = |value: &Value| -> Option<Vec<String>> {
        let names = value.as_array().filter(|names| !names.is_empty())?;
        names.iter().map(|name| name.as_str().map(str::to_owned)).collect()
    };
    let errors = fields
        .require("ErrorEquals")
        .typed("ErrorEquals", "an array of one or more error names", names)
        .unwrap_or_default();
    if errors.iter().any(|name| name == failure::ALL) && (errors.len() > 1 || !is_last) {
        fields.fault("ErrorEquals", "States.ALL must stand alone, in the last rule");
    }
    errors
}
