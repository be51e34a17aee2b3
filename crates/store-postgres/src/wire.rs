//! The requests that tokio-postgres has no cheap or pooler-safe form of, sent on its socket while it is idle.

use std::time::{Duration, Instant};
use std::{io, mem};

use bytes::{Buf, Bytes, BytesMut};
use futures_util::FutureExt;
use postgres_protocol::message::frontend;
use postgres_protocol::{IsNull, Oid};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::oneshot;
use tokio::task::unconstrained;

use crate::blockers::LockWatch;
use crate::fault::{Fault, ServerError};
use crate::socket::Socket;
use crate::text_row::TextRow;

/// A message's tag and length.
pub(crate) const HEADER_BYTES: usize = 5;
const READ_BYTES: usize = 8 * 1024;

/// The tags of the server's messages.
pub(crate) mod tag {
    pub(crate) const COMMAND_COMPLETE: u8 = b'C';
    pub(crate) const COPY_DATA: u8 = b'd';
    pub(crate) const COPY_IN: u8 = b'G';
    pub(crate) const COPY_OUT: u8 = b'H';
    pub(crate) const DATA_ROW: u8 = b'D';
    pub(crate) const ERROR: u8 = b'E';
    pub(crate) const NOTICE: u8 = b'N';
    pub(crate) const READY: u8 = b'Z';
    pub(crate) const ROW_DESCRIPTION: u8 = b'T';
}

pub(crate) struct Wire {
    pub(crate) socket: Socket,
    pub(crate) received: BytesMut,
    /// Whether the server may still be working on a request.
    pub(crate) busy: bool,
    /// Whether a transaction was open, or had failed, at the end of the last request.
    pub(crate) in_transaction: bool,
    pub(crate) lock_watch: Option<LockWatch>,
    /// Statements that go out with the next request.
    deferred: Vec<(String, oneshot::Sender<Reply>)>,
    last_answer: Instant,
}

/// The reply to deferred statements. It is there once a later request has been sent.
pub(crate) type Awaited = oneshot::Receiver<Reply>;

pub(crate) struct Message {
    pub(crate) tag: u8,
    pub(crate) body: Bytes,
}

/// A column of a statement's result.
pub(crate) struct Field {
    pub(crate) name: String,
    pub(crate) type_oid: Oid,
    pub(crate) modifier: i32,
}

/// What the last statement of a request gave.
#[derive(Default)]
pub(crate) struct Reply {
    /// The rows that it handled, by its command tag.
    pub(crate) count: u64,
    /// Its last row, as text.
    pub(crate) row: Vec<Option<String>>,
}

impl Reply {
    /// The last row, which must be this many whole numbers.
    pub(crate) fn numbers<const N: usize>(self) -> Result<[u64; N], Fault> {
        let numbers: Option<Vec<u64>> =
            self.row.into_iter().map(|value| value?.parse().ok()).collect();
        numbers
            .and_then(|numbers| numbers.try_into().ok())
            .ok_or_else(|| Fault::unexpected("no count"))
    }
}

impl Wire {
    pub(crate) fn new(socket: Socket) -> Self {
        Self {
            socket,
            received: BytesMut::new(),
            busy: false,
            in_transaction: false,
            lock_watch: None,
            deferred: Vec::new(),
            last_answer: Instant::now(),
        }
    }

    /// Whether the server has answered within this time, and has neither spoken nor hung up since.
    pub(crate) fn was_there_within(&mut self, time: Duration) -> bool {
        self.last_answer.elapsed() < time
            && self.received.is_empty()
            && unconstrained(self.read_more(READ_BYTES)).now_or_never().is_none()
    }

    /// Has statements run just before the next request, in its round trip. If they fail, it fails with their fault.
    pub(crate) fn defer(&mut self, sql: String) -> Awaited {
        let (tell, awaited) = oneshot::channel();
        self.deferred.push((sql, tell));
        awaited
    }

    /// Runs the deferred statements now.
    pub(crate) async fn catch_up(&mut self) -> Result<(), Fault> {
        if self.deferred.is_empty() { Ok(()) } else { self.send_behind_deferred(&[]).await }
    }

    /// Runs statements in one round trip.
    pub(crate) async fn execute(&mut self, sql: &str) -> Result<Reply, Fault> {
        self.send_query(sql).await?;
        self.finish().await
    }

    /// Parses and plans one statement without running it. This locks its tables, partitions included.
    pub(crate) async fn describe(&mut self, sql: &str) -> Result<Vec<Field>, Fault> {
        let mut request = BytesMut::new();
        frontend::parse("", sql, [], &mut request)?;
        frontend::bind("", "", [], [(); 0], |(), _| Ok(IsNull::Yes), [], &mut request)
            .map_err(|_| io::Error::other("cannot encode a request"))?;
        frontend::describe(b'P', "", &mut request)?;
        frontend::close(b'P', "", &mut request)?;
        frontend::sync(&mut request);
        self.send(&request).await?;
        let mut fields = Vec::new();
        loop {
            let message = self.next().await?;
            match message.tag {
                tag::ROW_DESCRIPTION => fields = message.fields()?,
                tag::READY => return Ok(fields),
                _ => {}
            }
        }
    }

    pub(crate) async fn send_query(&mut self, sql: &str) -> Result<(), Fault> {
        self.send(&query(sql)?).await
    }

    /// Sends statements that would do no harm outside a transaction, so they need not wait for a deferred `BEGIN`.
    pub(crate) async fn send_harmless(&mut self, sql: &str) -> Result<(), Fault> {
        self.send_behind_deferred(&query(sql)?).await
    }

    /// As `send_harmless`, with a second request in the same write, whose reply `finish_follower` reads.
    pub(crate) async fn send_followed(&mut self, sql: &str, follower: &str) -> Result<(), Fault> {
        let mut requests = query(sql)?;
        frontend::query(follower, &mut requests)?;
        let sent = self.send_behind_deferred(&requests).await;
        self.busy = true;
        sent
    }

    pub(crate) async fn finish_follower(&mut self) -> Result<Reply, Fault> {
        self.busy = true;
        self.finish().await
    }

    pub(crate) async fn send(&mut self, request: &[u8]) -> Result<(), Fault> {
        // Only a transaction keeps a request from running after the one before it has failed.
        if !self.in_transaction {
            self.catch_up().await?;
        }
        self.send_behind_deferred(request).await
    }

    /// Writes the deferred statements and the request at once, and reads the replies to the former.
    async fn send_behind_deferred(&mut self, request: &[u8]) -> Result<(), Fault> {
        let (deferred, mut first) = (mem::take(&mut self.deferred), BytesMut::new());
        for (sql, _) in &deferred {
            frontend::query(sql, &mut first)?;
        }
        self.busy = true;
        self.socket
            .write_all(if first.is_empty() {
                request
            } else {
                first.extend_from_slice(request);
                &first
            })
            .await?;
        self.socket.flush().await?;

        let mut unanswered = deferred.len() + usize::from(!request.is_empty());
        for (_, tell) in deferred {
            let reply = self.finish().await;
            unanswered -= 1;
            match reply {
                Ok(reply) => drop(tell.send(reply)),
                Err(fault) => {
                    for _ in 0..unanswered {
                        self.busy = true;
                        let _ = self.finish().await;
                    }
                    return Err(fault);
                }
            }
            self.busy = unanswered > 0;
        }
        Ok(())
    }

    /// Reads to the end of the current request, and gives the rows of the last `N` statements that select any.
    pub(crate) async fn results<const N: usize>(&mut self) -> Result<[Vec<TextRow>; N], Fault> {
        let mut results = Vec::new();
        loop {
            let message = self.next().await?;
            match (message.tag, results.last_mut()) {
                (tag::ROW_DESCRIPTION, _) => results.push(Vec::new()),
                (tag::DATA_ROW, Some(rows)) => rows.push(TextRow(message.values()?)),
                (tag::READY, _) => break,
                _ => {}
            }
        }
        let last = results.split_off(results.len().saturating_sub(N));
        last.try_into().map_err(|_| Fault::unexpected("too few results"))
    }

    /// Reads to the end of the current request.
    pub(crate) async fn finish(&mut self) -> Result<Reply, Fault> {
        let mut reply = Reply::default();
        loop {
            let message = self.next().await?;
            match message.tag {
                tag::DATA_ROW => reply.row = message.values()?,
                tag::COMMAND_COMPLETE => reply.count = message.count(),
                tag::COPY_IN => {
                    return Err(Fault::unexpected("a request for COPY data that nobody has"));
                }
                tag::READY => return Ok(reply),
                _ => {}
            }
        }
    }

    /// The next message. An error ends the request: the server is then ready for another one.
    pub(crate) async fn next(&mut self) -> Result<Message, Fault> {
        let message = self.receive().await?;
        if message.tag == tag::ERROR { Err(self.recover(&message).await) } else { Ok(message) }
    }

    /// Waits until the server is ready again after an error, or has hung up.
    pub(crate) async fn recover(&mut self, error: &Message) -> Fault {
        while self.receive().await.is_ok_and(|message| message.tag != tag::READY) {}
        self.explain(Fault::Server(Box::new(ServerError::parse(&error.body))))
    }

    /// Names those who were in the way, if the fault is about a lock.
    pub(crate) fn explain(&self, mut fault: Fault) -> Fault {
        if let Some(watch) = &self.lock_watch {
            watch.explain(&mut fault);
        }
        fault
    }

    /// The next message, errors included. Nothing is lost when the future is dropped.
    pub(crate) async fn receive(&mut self) -> Result<Message, Fault> {
        loop {
            if let Some((tag, length)) = header(&self.received)?
                && self.received.len() >= HEADER_BYTES + length
            {
                self.received.advance(HEADER_BYTES);
                if tag == tag::READY {
                    (self.busy, self.last_answer) = (false, Instant::now());
                    self.in_transaction = self.received.first() != Some(&b'I');
                }
                return Ok(Message { tag, body: self.received.split_to(length).freeze() });
            }
            self.read_more(READ_BYTES).await?;
        }
    }

    /// The tag and size of the next message, whose body may not have arrived.
    pub(crate) async fn peek(&mut self) -> Result<(u8, usize), Fault> {
        loop {
            match header(&self.received)? {
                Some(header) => return Ok(header),
                None => self.read_more(READ_BYTES).await?,
            }
        }
    }

    /// Passes over the next message without holding it in memory.
    pub(crate) async fn skip(&mut self) -> Result<(), Fault> {
        let mut left = HEADER_BYTES + self.peek().await?.1;
        while left > self.received.len() {
            left -= self.received.len();
            self.received.clear();
            self.read_more(READ_BYTES).await?;
        }
        self.received.advance(left);
        Ok(())
    }

    pub(crate) async fn read_more(&mut self, room: usize) -> Result<(), Fault> {
        self.received.reserve(room);
        match self.socket.read_buf(&mut self.received).await? {
            0 => Err(Fault::Connection("the server closed the connection".to_owned())),
            _ => Ok(()),
        }
    }
}

fn query(sql: &str) -> io::Result<BytesMut> {
    let mut request = BytesMut::new();
    frontend::query(sql, &mut request)?;
    Ok(request)
}

/// The tag and body length of the message that starts here, once its header is whole.
#[inline]
pub(crate) fn header(bytes: &[u8]) -> Result<Option<(u8, usize)>, Fault> {
    let Some(&[tag, a, b, c, d]) = bytes.first_chunk() else { return Ok(None) };
    match u32::from_be_bytes([a, b, c, d]).checked_sub(4) {
        Some(length) => Ok(Some((tag, length as usize))),
        None => Err(malformed(())),
    }
}

fn malformed<E>(_: E) -> Fault {
    Fault::unexpected("a malformed message")
}

impl Message {
    /// The columns of a RowDescription.
    pub(crate) fn fields(mut self) -> Result<Vec<Field>, Fault> {
        let body = &mut self.body;
        let count = body.try_get_u16().map_err(malformed)?;
        let field = |_| {
            let end = body.iter().position(|byte| *byte == 0).ok_or(()).map_err(malformed)?;
            let name = String::from_utf8_lossy(&body.split_to(end + 1)[..end]).into_owned();
            let (_table, _column) = (body.try_get_u32(), body.try_get_i16());
            let (type_oid, _size) = (body.try_get_u32().map_err(malformed)?, body.try_get_i16());
            let (modifier, _format) = (body.try_get_i32().map_err(malformed)?, body.try_get_i16());
            Ok(Field { name, type_oid, modifier })
        };
        (0..count).map(field).collect()
    }

    /// The values of a DataRow in text form.
    pub(crate) fn values(mut self) -> Result<Vec<Option<String>>, Fault> {
        let body = &mut self.body;
        let count = body.try_get_u16().map_err(malformed)?;
        let value = |_| match usize::try_from(body.try_get_i32().map_err(malformed)?) {
            Ok(length) if length > body.len() => Err(malformed(())),
            Ok(length) => {
                String::from_utf8(body.split_to(length).into()).map(Some).map_err(malformed)
            }
            Err(_) => Ok(None),
        };
        (0..count).map(value).collect()
    }

    /// The number that ends a CommandComplete such as `COPY 12`, or 0.
    pub(crate) fn count(&self) -> u64 {
        let tag = String::from_utf8_lossy(&self.body);
        tag.trim_end_matches('\0')
            .rsplit(' ')
            .next()
            .and_then(|count| count.parse().ok())
            .unwrap_or(0)
    }
}
