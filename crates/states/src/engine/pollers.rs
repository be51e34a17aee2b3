//! Long polls that wait for a task.

use std::collections::{HashMap, HashSet, VecDeque};

use protocol::{ApiError, GetActivityTaskOutput, code};
use tokio::sync::oneshot;

use super::{Engine, Message};
use crate::{
    service::{CallError, Claim, Claimant, Service},
    store,
    token::Token,
};

const MAX_POLLERS_PER_ACTIVITY: usize = 10_000;

pub(super) struct Poller {
    pub(super) claimant: Claimant,
    pub(super) reply: oneshot::Sender<Result<Option<(GetActivityTaskOutput, Handout)>, ApiError>>,
    pub(super) engine: Engine,
}

/// A started task on its way to a poller. If it is dropped on the way, the task is offered again.
pub(crate) struct Handout {
    token: Option<Token>,
    engine: Engine,
}

impl Handout {
    /// Says that the reply has been written to the poller's connection.
    pub(crate) fn delivered(mut self) {
        if let Some(token) = self.token.take() {
            self.engine.send(Message::Delivered(token));
        }
    }
}

impl Drop for Handout {
    fn drop(&mut self) {
        if let Some(token) = self.token.take() {
            drop(self.engine.submit(move |service| service.take_back(&token)));
        }
    }
}

/// A poller with the answer that it gets once the transaction is committed.
pub(super) struct Served(Poller, Result<Option<(Token, GetActivityTaskOutput)>, ApiError>);

impl Served {
    pub(super) fn answer(self) {
        let Self(Poller { reply, engine, .. }, result) = self;
        let hand_out = |(token, task)| (task, Handout { token: Some(token), engine });
        drop(reply.send(result.map(|task| task.map(hand_out))));
    }
}

/// The waiting pollers of each activity, the oldest first.
#[derive(Default)]
pub(super) struct Pollers(HashMap<String, VecDeque<Poller>>);

impl Pollers {
    pub(super) fn add(&mut self, activity: String, poller: Poller) {
        let queue = self.0.entry(activity).or_default();
        if queue.len() >= MAX_POLLERS_PER_ACTIVITY {
            queue.retain(|poller| !poller.reply.is_closed());
        }
        if queue.len() < MAX_POLLERS_PER_ACTIVITY {
            queue.push_back(poller);
        } else {
            let message =
                format!("An activity may have {MAX_POLLERS_PER_ACTIVITY} open polls at most");
            Served(poller, Err(ApiError::new(code::ACTIVITY_WORKER_LIMIT_EXCEEDED, message)))
                .answer();
        }
    }

    pub(super) fn activities(&self) -> impl Iterator<Item = String> {
        self.0.keys().cloned()
    }

    /// Pairs tasks with pollers for the stirred activities. On an error the pollers that were taken
    /// from their queue are dropped, which tells them to poll again.
    pub(super) fn serve(
        &mut self,
        service: &mut Service<'_>,
        stirred: HashSet<String>,
    ) -> store::Result<Vec<Served>> {
        let mut served = Vec::new();
        for activity in stirred {
            let Some(mut queue) = self.0.remove(&activity) else { continue };
            match service.require_activity(&activity) {
                Ok(()) => {}
                Err(CallError::Store(error)) => return Err(error),
                Err(CallError::Refused(refusal)) => {
                    served.extend(
                        queue.into_iter().map(|poller| Served(poller, Err(refusal.clone()))),
                    );
                    continue;
                }
            }
            while let Some(poller) = queue.pop_front() {
                if poller.reply.is_closed() {
                    continue;
                }
                match service.hand_out(&activity, &poller.claimant)? {
                    Claim::Task(token, task) => {
                        served.push(Served(poller, Ok(Some((token, *task)))))
                    }
                    Claim::Stale => served.push(Served(poller, Ok(None))),
                    Claim::Wait => {
                        queue.push_front(poller);
                        self.0.insert(activity, queue);
                        break;
                    }
                }
            }
        }
        Ok(served)
    }
}
