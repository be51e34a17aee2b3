//! What the pages show of one execution. No read here grows with the execution's size.

use asl::{Millis, VisitKey, VisitStatus};
use protocol::ExecutionStatus;

use super::{CallResult, Service, Waiting};
use crate::store::{
    Excerpt, ExecutionId, OpenTask, Part, Result, Setback, StoredVisit, Tally, VisitFilter,
    VisitPlace,
};

pub(crate) const VISITS_PER_PAGE: u32 = 100;
pub(crate) const EXCERPT_CHARACTERS: u32 = 20_000;
const SETBACKS_PER_ROW: u32 = 5;
const SETBACKS_PER_STEP: u32 = 50;
/// More than states can nest.
const SETBACKS_TRACED: u32 = 50;
const TOO_MANY_FAILED: &str = "States.ExceedToleratedFailureThreshold";

/// What every page of an execution needs.
pub(crate) struct Subject {
    id: ExecutionId,
    pub(crate) now: Millis,
    pub(crate) status: ExecutionStatus,
    pub(crate) started_at: Millis,
    pub(crate) stopped_at: Option<Millis>,
    /// The one that it runs, which the machine may since have left.
    pub(crate) definition: String,
}

pub(crate) struct Overview {
    pub(crate) subject: Subject,
    pub(crate) has_current_definition: bool,
    pub(crate) input: Option<Excerpt>,
    pub(crate) output: Option<Excerpt>,
    pub(crate) error: Option<Excerpt>,
    pub(crate) cause: Option<Excerpt>,
    pub(crate) rows: Option<u64>,
    /// How often it was redriven, and when last.
    pub(crate) redrives: (u32, Option<Millis>),
    pub(crate) redrive_obstacle: Option<&'static str>,
    /// Its machine and name.
    pub(crate) parent: Option<(String, String)>,
    /// Where the error that ended it arose.
    pub(crate) culprit: Option<Origin>,
    /// Likewise for the last error that a `Catch` took on the way there.
    pub(crate) caught: Option<Origin>,
    /// False for an execution from before visits were noted.
    pub(crate) has_all_visits: bool,
    pub(crate) tallies: Vec<Tally>,
    pub(crate) steps: Vec<Step>,
    /// Whether the steps are in the order of an outline, and not by urgency.
    pub(crate) is_outline: bool,
    pub(crate) next: Option<VisitPlace>,
}

pub(crate) struct Origin {
    pub(crate) visit: StoredVisit,
    pub(crate) setback: Setback,
}

/// A visit, and what is known around it.
pub(crate) struct Step {
    pub(crate) stored: StoredVisit,
    /// The latest, the last first.
    pub(crate) setbacks: Vec<Setback>,
    pub(crate) task: Option<OpenTask>,
    pub(crate) waiting: Option<Waiting>,
}

pub(crate) struct StepDetails {
    pub(crate) subject: Subject,
    pub(crate) step: Step,
    /// The unparsed details of the events with its input, its task's input and result, and its output.
    pub(crate) events: [Option<String>; 4],
}

impl Service<'_> {
    /// Without a filter, an execution that fits a page is listed as an outline, and another by urgency.
    pub(crate) fn overview(
        &self,
        (machine, name): (&str, &str),
        filter: Option<&VisitFilter>,
        from: &VisitPlace,
    ) -> CallResult<Overview> {
        let subject = self.subject(machine, name)?;
        let (store, id) = (self.store, subject.id);
        let (row, tallies) = (store.execution(id)?, store.tallies(id)?);
        let fits = tallies.iter().map(|tally| tally.count).sum::<u64>() <= VISITS_PER_PAGE.into();
        let filter = match filter {
            Some(filter) => filter.clone(),
            None if fits => VisitFilter::Within(String::new()),
            None => VisitFilter::Having { status: None, state: None },
        };
        let mut visits = store.visits(id, &filter, from, VISITS_PER_PAGE + 1)?;
        let next = visits.split_off(visits.len().min(VISITS_PER_PAGE as usize)).pop();
        let [culprit, caught] = self.origins(&subject)?;
        let excerpt = |part| store.excerpt(id, part, EXCERPT_CHARACTERS);
        let current = store.machine(machine)?.map(|machine| machine.definition);
        Ok(Overview {
            subject,
            has_current_definition: current == Some(row.definition),
            input: excerpt(Part::Input)?,
            output: excerpt(Part::Output)?,
            error: excerpt(Part::Error)?,
            cause: excerpt(Part::Cause)?,
            rows: self.rows_of_run(id)?,
            redrives: store.redrives(id)?,
            redrive_obstacle: self.redrive_obstacle(id)?,
            parent: store.parent(id)?,
            culprit,
            caught,
            has_all_visits: row.history_length <= 1
                || store
                    .visit(id, &VisitKey::first())?
                    .is_some_and(|it| it.visit.input_event.is_some()),
            tallies,
            steps: self.steps(id, visits, SETBACKS_PER_ROW)?,
            is_outline: matches!(filter, VisitFilter::Within(_)),
            next: next.map(|StoredVisit { key, visit, .. }| VisitPlace {
                status: visit.status as u32,
                state: visit.state,
                key: key.0,
            }),
        })
    }

    pub(crate) fn step_details(
        &self,
        (machine, name): (&str, &str),
        key: &VisitKey,
    ) -> CallResult<Option<StepDetails>> {
        let subject = self.subject(machine, name)?;
        let id = subject.id;
        let found = Vec::from_iter(self.store.visit(id, key)?);
        let Some(step) = self.steps(id, found, SETBACKS_PER_STEP)?.pop() else { return Ok(None) };
        let visit = &step.stored.visit;
        let read =
            |event: Option<u64>| event.map_or(Ok(None), |it| self.store.event_details(id, it));
        let events = [
            read(visit.input_event)?,
            read(visit.task_event)?,
            read(visit.result_event)?,
            read(visit.output_event)?,
        ];
        Ok(Some(StepDetails { subject, step, events }))
    }

    /// The visit to a state, if there is exactly one.
    pub(crate) fn only_visit(
        &self,
        (machine, name): (&str, &str),
        state: &str,
    ) -> CallResult<Option<VisitKey>> {
        let id = self.require_execution(machine, name)?;
        let filter = VisitFilter::Having { status: None, state: Some(state.to_owned()) };
        let visits = self.store.visits(id, &filter, &VisitPlace::default(), 2)?;
        Ok(<[_; 1]>::try_from(visits).ok().map(|[only]| only.key))
    }

    pub(crate) fn whole_part(
        &self,
        (machine, name): (&str, &str),
        part: Part,
    ) -> CallResult<Option<String>> {
        let whole = self.store.excerpt(self.require_execution(machine, name)?, part, 1 << 30)?;
        Ok(whole.map(|whole| whole.text))
    }

    pub(crate) fn event_details(
        &self,
        (machine, name): (&str, &str),
        event: u64,
    ) -> CallResult<Option<String>> {
        Ok(self.store.event_details(self.require_execution(machine, name)?, event)?)
    }

    fn subject(&self, machine: &str, name: &str) -> CallResult<Subject> {
        let id = self.require_execution(machine, name)?;
        let row = self.store.execution(id)?;
        Ok(Subject {
            id,
            now: self.now,
            status: self.store.status(id)?,
            started_at: row.started_at,
            stopped_at: self.store.stopped_at(id)?,
            definition: self.store.definition(row.definition)?,
        })
    }

    fn steps(&self, id: ExecutionId, visits: Vec<StoredVisit>, setbacks: u32) -> Result<Vec<Step>> {
        let is_queued = |stored: &StoredVisit| stored.visit.status == VisitStatus::Queued;
        let workforce = visits.iter().any(is_queued).then(|| self.workforce()).transpose()?;
        let mut reasons = std::collections::HashMap::new();
        let step = |stored: StoredVisit| {
            let task = match stored.visit.status {
                VisitStatus::Running | VisitStatus::Queued => {
                    self.store.task_of_thread(id, &stored.visit.thread)?
                }
                _ => None,
            };
            let waiting = task.as_ref().filter(|task| !task.is_held).zip(workforce.as_ref());
            let waiting = waiting.map(|(OpenTask { activity, .. }, workforce)| {
                let reason = reasons.entry(activity.clone());
                reason.or_insert_with(|| workforce.why_waiting(activity)).clone()
            });
            let setbacks = match stored.setbacks {
                0 => Vec::new(),
                _ => self.store.setbacks(id, &stored.key, setbacks)?,
            };
            Ok(Step { stored, setbacks, task, waiting })
        };
        visits.into_iter().map(step).collect()
    }

    /// An error is noted in its state, and then at once in each Map or Parallel that it fails.
    fn origins(&self, subject: &Subject) -> Result<[Option<Origin>; 2]> {
        if subject.status != ExecutionStatus::Failed {
            return Ok([None, None]);
        }
        let mut setbacks = self.store.latest_setbacks(subject.id, SETBACKS_TRACED)?.into_iter();
        let origin = |setback: Setback| -> Result<_> {
            Ok(self.store.visit(subject.id, &setback.key)?.map(|visit| Origin { visit, setback }))
        };
        let ended_it = |last: &Setback| {
            Some(last.time) == subject.stopped_at && last.key.surroundings().is_empty()
        };
        let Some(last) = setbacks.next().filter(ended_it) else { return Ok([None, None]) };
        let culprit = innermost(last, &mut setbacks);
        let thread = culprit.key.surroundings();
        let mut caught = None;
        if let Some(earlier) =
            setbacks.find(|it| it.key < culprit.key && it.key.surroundings() == thread)
            && let Some(stored) = self.store.visit(subject.id, &earlier.key)?
            && stored.visit.status == VisitStatus::Caught
        {
            caught = origin(innermost(earlier, &mut setbacks))?;
        }
        Ok([origin(culprit)?, caught])
    }
}

/// Follows an error back into the item or branch that it came from.
fn innermost(mut outer: Setback, earlier: &mut std::vec::IntoIter<Setback>) -> Setback {
    while let Some(inner) = earlier.as_slice().first()
        && inner.time == outer.time
        && inner.key.surroundings().last().is_some_and(|(around, _)| *around == outer.key)
        && (inner.error == outer.error || outer.error.as_deref() == Some(TOO_MANY_FAILED))
    {
        outer = earlier.next().unwrap_or(outer);
    }
    outer
}
