//! An orchestrator in memory, with a clock that jumps from timer to timer.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    sync::Arc,
};

use asl::{
    Child, Effect, Event, Execution, Failure, HistoryEvent, Limits, Machine, Millis, Outcome,
    ReadError, Saved, Task, TaskEvent, ThreadId,
};
use serde_json::{Value, json};

pub(crate) struct Simulation {
    machine: Machine,
    input: Arc<Value>,
    pub(crate) frames: BTreeMap<String, String>,
    pub(crate) timers: BTreeMap<String, Millis>,
    pub(crate) tasks: Vec<Task>,
    pub(crate) children: Vec<Child>,
    pub(crate) stopped_children: Vec<ThreadId>,
    pub(crate) history: Vec<HistoryEvent>,
    pub(crate) outcome: Option<Outcome>,
    pub(crate) now: Millis,
    pub(crate) bytes_written: usize,
    pub(crate) bytes_read: Cell<usize>,
    variables: RefCell<BTreeMap<i64, Arc<Value>>>,
}

impl Saved for Simulation {
    fn frame(&self, key: &str) -> Result<Option<String>, ReadError> {
        let frame = self.frames.get(key).cloned();
        self.bytes_read.update(|bytes| bytes + frame.as_ref().map_or(0, String::len));
        Ok(frame)
    }

    fn variable(
        &self,
        fingerprint: i64,
        parse: &dyn Fn() -> Result<Value, ReadError>,
    ) -> Result<Arc<Value>, ReadError> {
        let mut variables = self.variables.borrow_mut();
        Ok(Arc::clone(variables.entry(fingerprint).or_insert_with(|| Arc::new(parse().unwrap()))))
    }

    fn input(&self) -> Result<Arc<Value>, ReadError> {
        Ok(Arc::clone(&self.input))
    }
}

/// A graph of one state, which ends it.
pub(crate) fn only(name: &str, mut state: Value) -> Value {
    state["End"] = true.into();
    json!({ "StartAt": name, "States": { name: state } })
}

/// A graph of one task.
pub(crate) fn work(name: &str) -> Value {
    only(name, json!({ "Type": "Task", "Resource": "Work" }))
}

impl Simulation {
    pub(crate) fn start(definition: &Value, input: &str) -> Self {
        let mut simulation = Self {
            machine: Machine::parse(&definition.to_string()).unwrap(),
            input: Arc::new(serde_json::from_str(input).unwrap()),
            frames: BTreeMap::new(),
            timers: BTreeMap::new(),
            tasks: Vec::new(),
            children: Vec::new(),
            stopped_children: Vec::new(),
            history: Vec::new(),
            outcome: None,
            now: 0,
            bytes_written: 0,
            bytes_read: Cell::default(),
            variables: RefCell::default(),
        };
        simulation.apply(Event::Start(input.to_owned()));
        simulation
    }

    pub(crate) fn apply(&mut self, event: Event) {
        let execution = Execution {
            unique_id: "unique".into(),
            arn: "execution-arn".into(),
            name: "execution".into(),
            role_arn: "role".into(),
            machine_arn: "machine-arn".into(),
            machine_name: "machine".into(),
            started_at: 0,
            must_yield: false,
            history_length: self.history.len() as u64,
        };
        let limits = Limits { max_payload_bytes: 262_144, max_history_events: 50_000 };
        let step = asl::step(&self.machine, &execution, self, limits, event, self.now).unwrap();
        for (key, value) in step.changes {
            self.bytes_written += value.as_ref().map_or(0, String::len);
            match value {
                Some(value) => self.frames.insert(key, value),
                None => self.frames.remove(&key),
            };
        }
        for effect in step.effects {
            match effect {
                Effect::OpenTask(task) => self.tasks.push(task),
                Effect::CloseTask(thread) => self.tasks.retain(|task| task.thread != thread),
                Effect::StartChild(child) => self.children.push(child),
                Effect::StopChild(thread) => self.stopped_children.push(thread),
                Effect::SetTimer { name, due } => drop(self.timers.insert(name, due)),
                Effect::ClearTimer(name) => drop(self.timers.remove(&name)),
            }
        }
        self.history.extend(step.history);
        self.outcome = step.outcome;
        if self.outcome.is_some() {
            self.tasks.clear();
            self.timers.clear();
        }
    }

    /// The types of the history's events, from the one with this index.
    pub(crate) fn kinds(&self, from: usize) -> Vec<&str> {
        self.history[from..].iter().map(|event| event.kind.as_str()).collect()
    }

    pub(crate) fn fail(&mut self, task: usize, error: &str) {
        self.tell(task, TaskEvent::Failed(Failure::new(Some(error.into()), Some("why".into()))));
    }

    pub(crate) fn task_inputs(&self) -> Vec<&str> {
        self.tasks.iter().map(|task| task.input.as_str()).collect()
    }

    pub(crate) fn tell(&mut self, task: usize, event: TaskEvent) {
        self.apply(Event::Task(self.tasks[task].thread.clone(), event));
    }

    /// Ends a task with its own input as the result.
    pub(crate) fn echo(&mut self, task: usize) {
        self.tell(task, TaskEvent::Succeeded { output: self.tasks[task].input.clone() });
    }

    pub(crate) fn fire_next_timer(&mut self) {
        let (due, name) = self.timers.iter().map(|(name, due)| (*due, name.clone())).min().unwrap();
        self.timers.remove(&name);
        self.now = due;
        self.apply(Event::Timer(name));
    }

    /// Runs to the end, echoing every task. Gives the output, or else the error's name.
    pub(crate) fn finish(&mut self) -> Result<Value, Option<String>> {
        loop {
            match &self.outcome {
                None if self.tasks.is_empty() => self.fire_next_timer(),
                None => self.echo(0),
                Some(Outcome::Succeeded(output)) => {
                    return Ok(serde_json::from_str(output).unwrap());
                }
                Some(
                    Outcome::Failed(failure)
                    | Outcome::TimedOut(failure)
                    | Outcome::Aborted(failure),
                ) => {
                    return Err(failure.error.clone());
                }
            }
        }
    }
}
