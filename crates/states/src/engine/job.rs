//! Calls of any type, in a form that one batch can hold.

use protocol::ApiError;
use tokio::sync::oneshot;

use crate::{
    service::{CallError, CallResult, Service},
    store,
};

/// Dropping a job tells its caller that the store failed.
pub(super) trait Job: Send {
    /// Does the work and keeps the answer. It runs again if the transaction is rolled back.
    fn apply(&mut self, service: &mut Service<'_>) -> store::Result<()>;
    /// Sends the answer, once the work is committed.
    fn answer(self: Box<Self>);
}

pub(super) struct Call<F, T> {
    call: F,
    result: Option<Result<T, ApiError>>,
    reply: oneshot::Sender<Result<T, ApiError>>,
}

impl<F, T> Call<F, T> {
    pub(super) fn new(call: F) -> (Self, oneshot::Receiver<Result<T, ApiError>>) {
        let (reply, answer) = oneshot::channel();
        (Self { call, result: None, reply }, answer)
    }
}

impl<F: Fn(&mut Service<'_>) -> CallResult<T> + Send, T: Send> Job for Call<F, T> {
    fn apply(&mut self, service: &mut Service<'_>) -> store::Result<()> {
        self.result = Some(match (self.call)(service) {
            Ok(output) => Ok(output),
            Err(CallError::Refused(refusal)) => Err(refusal),
            Err(CallError::Store(error)) => return Err(error),
        });
        Ok(())
    }

    fn answer(self: Box<Self>) {
        if let Some(result) = self.result {
            // The work stands even if its caller has gone.
            drop(self.reply.send(result));
        }
    }
}
