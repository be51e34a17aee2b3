//! The thread that owns the store, and the handle by which calls reach it.
//!
//! Whatever arrives while one commit is being written forms the next batch. So a lone call waits
//! for one commit, and a thousand calls wait for few.

mod batch;
mod job;
mod pollers;

use std::sync::mpsc;

use job::{Call, Job};
use pollers::{Handout, Poller};
use protocol::{ApiError, GetActivityTaskOutput, code};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use crate::{
    service::{CallResult, Service},
    store::Store,
};

enum Message {
    Job(Box<dyn Job>),
    Poll { activity: String, poller: Poller },
    Stop,
}

/// Sends work to the engine's thread.
#[derive(Clone)]
pub(crate) struct Engine(mpsc::Sender<Message>);

impl Engine {
    /// Runs a call in the next batch, and answers once that is committed.
    pub(crate) async fn call<T: Send + 'static>(
        &self,
        call: impl Fn(&mut Service<'_>) -> CallResult<T> + Send + 'static,
    ) -> Result<T, ApiError> {
        self.submit(call).await.map_err(|_| unavailable())?
    }

    /// The call runs whether or not its answer is awaited.
    fn submit<T: Send + 'static>(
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
        worker: Option<String>,
        give_up: impl Future<Output = ()>,
    ) -> Result<GetActivityTaskOutput, ApiError> {
        let (reply, answer) = oneshot::channel();
        self.send(Message::Poll {
            activity,
            poller: Poller { worker, reply, engine: self.clone() },
        });
        tokio::select! {
            biased;
            answer = answer => answer.map_err(|_| unavailable())?.map(Handout::accept),
            () = give_up => Ok(GetActivityTaskOutput::default()),
        }
    }

    fn send(&self, message: Message) {
        // A stopped engine drops the message, which its sender sees as a closed reply channel.
        drop(self.0.send(message));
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
    pub(crate) fn spawn(store: Box<dyn Store>, limits: asl::Limits) -> (Engine, Self) {
        let (sender, inbox) = mpsc::channel();
        let ended = CancellationToken::new();
        let on_exit = ended.clone().drop_guard();
        std::thread::spawn(move || {
            let _on_exit = on_exit;
            batch::Batcher::new(store, limits).run(&inbox);
        });
        let engine = Engine(sender);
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
