//! Registering one activity and polling for its tasks.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use activities::Activity;
use futures_util::future::join_all;
use protocol::{
    ClientError, CreateActivity, GetActivityTask, GetActivityTaskOutput, ListActivities,
    PollExtension, code,
};
use tokio::time::Instant;
use tracing::{error, info, warn};

use crate::backoff::Backoff;
use crate::task::{self, Delivery};
use crate::worker::Shift;

/// A poll that ends sooner without a task was not held, and is not repeated at once.
const HELD_POLL: Duration = Duration::from_secs(1);
const MAX_PAGE: u32 = 1000;
const MAX_WORKER_NAME_CHARS: usize = 80;

/// An activity under the name that state machines give as `Resource`.
#[derive(Clone)]
pub struct Queue {
    /// The name to register.
    pub name: String,
    /// What runs its tasks.
    pub activity: Activity,
}

impl Queue {
    /// Every activity, as `<environment>-<activity>`, or bare when the environment is empty.
    pub fn all(environment: &str) -> Vec<Self> {
        let separator = if environment.is_empty() { "" } else { "-" };
        let queue = |activity: Activity| Self {
            name: format!("{environment}{separator}{}", activity.name),
            activity,
        };
        activities::all().into_iter().map(queue).collect()
    }

    /// The queue that serves a resource of any environment, if some activity has its last part.
    pub fn named(name: &str) -> Option<Self> {
        let bare = name.rsplit('-').next()?;
        let activity = activities::all().into_iter().find(|activity| activity.name == bare)?;
        Some(Self { name: name.to_owned(), activity })
    }

    /// Returns once a stop has been asked for and every slot is idle.
    pub(crate) async fn serve(&self, shift: &Shift) {
        let poller = Poller { queue: self, shift, last_fault: Mutex::default() };
        let Some(arn) = shift.shutdown.unless_requested(poller.register()).await else { return };
        let slots = shift.worker.settings.max_concurrency;
        info!(activity = self.name, slots, "registered");
        join_all((1..=slots).map(|slot| poller.serve_slot(slot, arn.clone()))).await;
    }
}

/// What the slots of one queue share.
struct Poller<'a> {
    queue: &'a Queue,
    shift: &'a Shift,
    /// All slots meet the same fault again and again, and the log needs it once.
    last_fault: Mutex<Option<String>>,
}

impl Poller<'_> {
    /// A slot either polls or works, so no task is taken that would have to wait.
    async fn serve_slot(&self, slot: usize, arn: String) {
        let shutdown = &self.shift.shutdown;
        let heartbeat_delay = self.shift.worker.settings.heartbeat_delay;
        let promises = PollExtension {
            worker_id: self.shift.id.clone(),
            heartbeat_millis: heartbeat_delay.as_millis().try_into().ok(),
            repeatable: self.queue.activity.repeatable,
        };
        let mut request = GetActivityTask {
            activity_arn: arn,
            worker_name: Some(worker_name(&self.queue.name, slot)),
            transload: Some(promises),
        };
        let mut backoff = self.backoff();
        while !shutdown.is_requested() {
            let start = Instant::now();
            let Some(answer) = self.poll(&request).await else { return };
            let fault = match answer.map(delivery) {
                Ok(Some(delivery)) => {
                    task::perform(self.shift, &self.queue.activity, delivery).await;
                    backoff = self.backoff();
                    continue;
                }
                Ok(None) => None,
                Err(fault) => Some(fault),
            };
            if start.elapsed() >= HELD_POLL {
                // Proxies end long polls with an error. Registering shows whether it was more.
                backoff = self.backoff();
            } else {
                self.note(fault.as_ref());
                shutdown.unless_requested(backoff.pause()).await;
            }
            // The activity may have been deleted, or the orchestrator may have lost its database.
            // Throttling says neither, and AWS allows far fewer registrations than polls.
            if fault.is_some_and(|fault| !fault.is_throttling())
                && let Some(arn) = shutdown.unless_requested(self.register()).await
            {
                request.activity_arn = arn;
            }
        }
    }

    /// The answer to one poll, or `None` if a stop abandoned it.
    ///
    /// A hang-up could cross a task on its way here, which would stall, so only an urgent stop does that.
    async fn poll(
        &self,
        request: &GetActivityTask,
    ) -> Option<Result<GetActivityTaskOutput, ClientError>> {
        tokio::select! {
            biased;
            answer = self.shift.worker.client.call(request) => Some(answer),
            () = self.shift.shutdown.urgent() => None,
        }
    }

    /// Waits for the orchestrator for as long as it takes, and returns the activity's ARN.
    async fn register(&self) -> String {
        let mut backoff = self.backoff();
        loop {
            let answer = self.create_or_find().await;
            self.note(answer.as_ref().err());
            if let Some(observer) = &self.shift.worker.observer {
                observer.registered(answer.as_ref().err());
            }
            match answer {
                Ok(arn) => return arn,
                Err(_) => backoff.pause().await,
            }
        }
    }

    /// AWS refuses to register an activity that was created with a key of its own, and does not say its ARN.
    async fn create_or_find(&self) -> Result<String, ClientError> {
        let (client, name) = (&self.shift.worker.client, &self.queue.name);
        let refusal = match client.call(&CreateActivity { name: name.clone(), tags: None }).await {
            Err(ClientError::Api(it)) if it.code == code::ACTIVITY_ALREADY_EXISTS => it,
            answer => return answer.map(|created| created.activity_arn),
        };
        let mut request = ListActivities { max_results: Some(MAX_PAGE), next_token: None };
        loop {
            let page = client.call(&request).await?;
            if let Some(found) = page.activities.into_iter().find(|listed| listed.name == *name) {
                return Ok(found.activity_arn);
            }
            request.next_token = page.next_token;
            if request.next_token.is_none() {
                return Err(ClientError::Api(refusal));
            }
        }
    }

    fn backoff(&self) -> Backoff {
        Backoff::up_to(self.shift.worker.settings.register_retry_delay)
    }

    /// Logs a fault, or its end, when it is news.
    fn note(&self, fault: Option<&ClientError>) {
        // A refusal's message may hold the time of the request.
        let kind = fault.map(|fault| match fault {
            ClientError::Api(refusal) => refusal.code.clone(),
            other => other.to_string(),
        });
        let mut last = self.last_fault.lock().unwrap_or_else(PoisonError::into_inner);
        if std::mem::replace(&mut *last, kind) == *last {
            return;
        }
        let activity = self.queue.name.as_str();
        match fault {
            None => info!(activity, "the orchestrator accepts the activity"),
            Some(ClientError::Transient(fault)) => {
                warn!(activity, "waiting for the orchestrator: {fault}");
            }
            Some(ClientError::NoKeys(fault)) => error!(activity, "{fault}"),
            Some(ClientError::Api(refusal)) if is_about_keys(&refusal.code) => error!(
                activity,
                "the orchestrator refuses the signature; check the clock, and that \
                 AuthenticationKey and AuthenticationSecret are its pair, or that the AWS \
                 credentials are current: {refusal}"
            ),
            Some(fault) => error!(activity, "the orchestrator refuses; trying again: {fault}"),
        }
    }
}

fn delivery(answer: GetActivityTaskOutput) -> Option<Delivery> {
    let token = answer.task_token.filter(|token| !token.is_empty())?;
    Some(Delivery { token, input: answer.input.unwrap_or_default(), extension: answer.transload })
}

pub(crate) fn is_about_keys(refusal: &str) -> bool {
    [
        code::INVALID_SIGNATURE,
        code::UNRECOGNIZED_CLIENT,
        code::EXPIRED_TOKEN,
        "HTTP 401",
        "HTTP 403",
    ]
    .contains(&refusal)
}

/// As beVault names its workers, so that the history says which machine ran a task.
fn worker_name(activity: &str, slot: usize) -> String {
    let name = format!("{}-{activity}-{slot:04}", host_name());
    name.chars().skip(name.chars().count().saturating_sub(MAX_WORKER_NAME_CHARS)).collect()
}

pub(crate) fn host_name() -> String {
    nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned()
}
