//! The pool of a store's connections, and what becomes of one that is dropped in mid-use.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Once};
use std::time::Duration;

use deadpool::managed::{self, Metrics, Object, PoolError, QueueMode, RecycleError, RecycleResult};
use stores::{Error, ErrorKind, Result};
use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};
use tokio_util::task::TaskTracker;

use crate::connection::Connection;
use crate::socket::Server;

const CLEANUP_TIMEOUT: Duration = Duration::from_secs(5);
const IDLE_LIFETIME: Duration = Duration::from_secs(300);

pub(crate) struct Pool {
    connections: managed::Pool<Connector>,
    /// Two callers that each held one connection and waited for a second could wait for ever.
    taking_two: Mutex<()>,
    /// Resets and cancellations, which no task waits for.
    cleanups: TaskTracker,
    pruning: Once,
}

impl Pool {
    pub(crate) fn new(server: Server) -> Self {
        // A load within one store needs two connections.
        let size = server.options.max_pool_size.max(2);
        let builder = managed::Pool::builder(Connector(Arc::new(server)))
            .max_size(size)
            .queue_mode(QueueMode::Lifo);
        Self {
            connections: builder.build().expect("only time-outs need a runtime, and none is set"),
            taking_two: Mutex::new(()),
            cleanups: TaskTracker::new(),
            pruning: Once::new(),
        }
    }

    pub(crate) fn server(&self) -> &Arc<Server> {
        &self.connections.manager().0
    }

    pub(crate) async fn take(&self) -> Result<Lease> {
        self.pruning.call_once(|| drop(tokio::spawn(close_idle(self.connections.weak()))));
        let connection = self.connections.get().await.map_err(|error| match error {
            PoolError::Backend(error) => error,
            other => ErrorKind::ConnectionFailed.because(other.to_string()),
        })?;
        Ok(Lease { connection: Some(connection), cleanups: self.cleanups.clone() })
    }

    pub(crate) async fn take_two(&self) -> Result<[Lease; 2]> {
        let _turn = self.taking_two.lock().await;
        Ok(tokio::try_join!(self.take(), self.take())?.into())
    }

    pub(crate) async fn close(&self) {
        self.cleanups.close();
        self.cleanups.wait().await;
    }
}

async fn close_idle(pool: managed::WeakPool<Connector>) {
    loop {
        sleep(IDLE_LIFETIME / 10).await;
        let Some(pool) = pool.upgrade() else { return };
        pool.retain(|_, metrics| metrics.last_used() < IDLE_LIFETIME);
    }
}

struct Connector(Arc<Server>);

impl managed::Manager for Connector {
    type Type = Connection;
    type Error = Error;

    async fn create(&self) -> Result<Connection> {
        Connection::open(&self.0).await
    }

    /// Finds out with an empty query whether the server has gone while the connection was idle.
    async fn recycle(&self, connection: &mut Connection, _: &Metrics) -> RecycleResult<Error> {
        match timeout(self.0.options.connect_timeout, connection.execute("")).await {
            Ok(answer) => Ok(answer.map(drop)?),
            Err(_) => Err(RecycleError::message("no answer")),
        }
    }
}

/// A connection in use. It goes back to the pool only through `release`.
pub(crate) struct Lease {
    connection: Option<Object<Connector>>,
    cleanups: TaskTracker,
}

impl Lease {
    /// Gives back a connection that is outside any transaction, once it is rid of what a user's SQL may have left
    /// behind: settings, temporary tables, advisory locks.
    pub(crate) fn release(mut self) {
        let Some(mut connection) = self.connection.take() else { return };
        connection.wire.lock_watch = None;
        self.cleanups.spawn(async move {
            if !matches!(
                timeout(CLEANUP_TIMEOUT, connection.execute("DISCARD ALL")).await,
                Ok(Ok(_))
            ) {
                drop(Object::take(connection));
            }
        });
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let Some(connection) = self.connection.take().map(Object::take) else { return };
        if connection.wire.busy {
            self.cleanups.spawn(async move {
                if !matches!(timeout(CLEANUP_TIMEOUT, connection.cancel()).await, Ok(Ok(()))) {
                    tracing::warn!("could not cancel a statement; it ends when the server sees the connection closed");
                }
            });
        }
    }
}

impl Deref for Lease {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        self.connection.as_ref().expect("present until released or dropped")
    }
}

impl DerefMut for Lease {
    fn deref_mut(&mut self) -> &mut Connection {
        self.connection.as_mut().expect("present until released or dropped")
    }
}
