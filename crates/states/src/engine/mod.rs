//! The thread that owns the store, and the handle by which calls reach it.
//!
//! Whatever arrives while one commit is being written forms the next batch. So a lone call waits
//! for one commit, and a thousand calls wait for few.

mod batch;
mod job;
mod pollers;

use std::{sync::mpsc, time::Duration};

use job::{Call, Job};
pub(crate) use pollers::Handout;
use pollers::Poller;
use protocol::{ApiError, GetActivityTaskOutput, code};
use tokio::sync::{oneshot, watch};
use tokio_util::sync::CancellationToken;

use crate::{
    service::{CallResult, Claimant, Service},
    store::Store,
    token::Token,
};

enum Message {
    Job(Box<dyn Job>),
    Poll {
        activity: String,
        poller: Poller,
    },
    /// The reply with this token has left.
    Delivered(Token),
    /// An orchestrator has notified this topic. `None` stands for any.
    Heard(Option<String>),
    Stop,
}

/// Sends work to the engine's thread.
#[derive(Clone)]
pub(crate) struct Engine {
    inbox: mpsc::Sender<Message>,
    changes: watch::Sender<()>,
}

impl Engine {
    /// Runs a call in the next batch, and answers once that is committed.
    pub(crate) async fn call<T: Send + 'static>(
        &self,
        call: impl Fn(&mut Service<'_>) -> CallResult<T> + Send + 'static,
    ) -> Result<T, ApiError> {
        self.submit(call).await.map_err(|_| unavailable())?
    }

    /// The call runs whether or not its answer is awaited.
    pub(crate) fn submit<T: Send + 'static>(
        &self,
        call: impl Fn(&mut Service<'_>) -> CallResult<T> + Send + 'static,
    ) -> oneshot::Receiver<Result<T, ApiError>> {
        let (job, answer) = Call::new(call);
        self.send(Message::Job(Box::new(job)));
        answer
    }

    /// Waits for a task until `give_up` is ready. Dropping the future loses no task.
    pub(crate) async fn poll(
        &self,
        activity: String,
        claimant: Claimant,
        give_up: impl Future<Output = ()>,
    ) -> Result<Option<(GetActivityTaskOutput, Handout)>, ApiError> {
        let (reply, answer) = oneshot::channel();
        self.send(Message::Poll {
            activity,
            poller: Poller { claimant, reply, engine: self.clone() },
        });
        tokio::select! {
            biased;
            answer = answer => answer.map_err(|_| unavailable())?,
            () = give_up => Ok(None),
        }
    }

    /// Wakes when a call on any orchestrator has set `announces_change`, and sometimes for no reason.
    pub(crate) fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    /// Takes what the shared database has notified.
    pub(crate) fn hear(&self, topic: Option<&str>) {
        self.send(Message::Heard(topic.map(str::to_owned)));
    }

    fn send(&self, message: Message) {
        // A stopped engine drops the message, which its sender sees as a closed reply channel.
        drop(self.inbox.send(message));
    }
}

fn unavailable() -> ApiError {
    ApiError::new(
        code::INTERNAL_FAILURE,
        "The orchestrator cannot use its database; its log says why",
    )
}

/// Keeps the engine running until it is stopped or dropped.
pub(crate) struct EngineThread {
    engine: Engine,
    ended: CancellationToken,
}

impl EngineThread {
    pub(crate) fn spawn(
        store: Store,
        limits: asl::Limits,
        shortest_lease: Duration,
    ) -> (Engine, Self) {
        let (sender, inbox) = mpsc::channel();
        let ended = CancellationToken::new();
        let on_exit = ended.clone().drop_guard();
        let engine = Engine { inbox: sender, changes: watch::Sender::default() };
        let batcher_changes = engine.changes.clone();
        std::thread::spawn(move || {
            let _on_exit = on_exit;
            batch::Batcher::new(store, limits, shortest_lease, batcher_changes).run(&inbox);
        });
        (engine.clone(), Self { engine, ended })
    }

    pub(crate) async fn ended(&self) {
        self.ended.cancelled().await;
    }

    /// Lets the engine finish what it has been sent, and waits until it has closed the store.
    pub(crate) async fn stop(self) {
        let ended = self.ended.clone();
        drop(self);
        ended.cancelled().await;
    }
}

impl Drop for EngineThread {
    fn drop(&mut self) {
        self.engine.send(Message::Stop);
    }
}
