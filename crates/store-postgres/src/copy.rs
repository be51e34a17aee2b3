//! COPY in large blocks.
//!
//! The server sends one message per row. Reading them in blocks and joining their payloads costs one short copy per
//! row, where a message-by-message client pays an allocation and a wake-up. A row of any size passes in bounded memory.

use std::ops::Range;
use std::pin::pin;

use bytes::{Buf, BufMut, BytesMut};
use postgres_protocol::message::frontend;
use tokio::io::AsyncWriteExt;

use crate::fault::Fault;
use crate::wire::{HEADER_BYTES, Message, Wire, header, tag};

/// Large enough to make system calls rare, small enough to stay in a core's cache.
pub(crate) const BLOCK_BYTES: usize = 256 * 1024;

/// COPY data, with room in front for the header that makes it one message.
pub(crate) struct Block(Vec<u8>);

impl Block {
    pub(crate) fn new() -> Self {
        Self(vec![0; HEADER_BYTES])
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len() - HEADER_BYTES
    }

    /// The buffer to append data to.
    pub(crate) fn tail(&mut self) -> &mut Vec<u8> {
        &mut self.0
    }
}

/// A running `COPY … TO STDOUT`.
pub(crate) struct CopyOut {
    payloads: Payloads,
    /// Messages that are no rows and have not been taken off the count: the binary format has a trailer.
    overhead: u64,
    ended: bool,
}

impl CopyOut {
    pub(crate) async fn start(wire: &mut Wire, sql: &str) -> Result<Self, Fault> {
        let binary = start(wire, sql, tag::COPY_OUT).await?.body.first() == Some(&1);
        Ok(Self { payloads: Payloads::default(), overhead: binary.into(), ended: false })
    }

    /// Appends what has arrived, waiting for at least one byte, and gives the number of rows begun in it.
    /// Gives `None` only after the server has confirmed that the query ran to its end.
    pub(crate) async fn read(
        &mut self,
        wire: &mut Wire,
        data: &mut Vec<u8>,
    ) -> Result<Option<u64>, Fault> {
        while !self.ended {
            let before = data.len();
            let (used, rows) = self
                .payloads
                .split(&wire.received, |part| data.extend_from_slice(&wire.received[part]))?;
            wire.received.advance(used);
            if data.len() > before {
                return Ok(Some(rows.saturating_sub(std::mem::take(&mut self.overhead))));
            }
            if wire.received.len() < HEADER_BYTES {
                wire.read_more(BLOCK_BYTES).await?;
            } else if wire.next().await?.tag == tag::COPY_DONE {
                wire.finish().await?;
                self.ended = true;
            }
        }
        Ok(None)
    }
}

/// Finds the payloads of CopyData messages in a stream that is cut anywhere.
#[derive(Default)]
struct Payloads {
    /// The bytes of the current message that have not arrived.
    missing: usize,
}

impl Payloads {
    /// Stops at a cut header or at another kind of message. Gives the bytes used and the messages begun.
    #[inline]
    fn split(
        &mut self,
        bytes: &[u8],
        mut take: impl FnMut(Range<usize>),
    ) -> Result<(usize, u64), Fault> {
        let (mut at, mut messages) = (0, 0);
        loop {
            let end = bytes.len().min(at + self.missing);
            take(at..end);
            self.missing -= end - at;
            match header(&bytes[end..])? {
                Some((tag::COPY_DATA, length)) => self.missing = length,
                _ => return Ok((end, messages)),
            }
            at = end + HEADER_BYTES;
            messages += 1;
        }
    }
}

/// Starts a `COPY … FROM STDIN`.
pub(crate) async fn start_in(wire: &mut Wire, sql: &str) -> Result<(), Fault> {
    start(wire, sql, tag::COPY_IN).await.map(drop)
}

/// Sends a block and empties it. Listens meanwhile, so that a refused row ends the load at once and a
/// trigger's notices cannot fill the socket and stall both sides.
pub(crate) async fn send(wire: &mut Wire, block: &mut Block) -> Result<(), Fault> {
    let length = u32::try_from(block.len() + 4)
        .map_err(|_| Fault::Connection("a row is over 4 GB".into()))?;
    let mut head = &mut block.0[..HEADER_BYTES];
    head.put_u8(tag::COPY_DATA);
    head.put_u32(length);

    let mut socket = wire.socket.clone();
    {
        let mut write = pin!(async {
            socket.write_all(&block.0).await?;
            socket.flush().await
        });
        tokio::select! {
            biased;
            refusal = refusal(wire) => {
                // The server reads a message to its end before it takes another request.
                let refusal = refusal?;
                let _ = write.await;
                return Err(wire.recover(&refusal).await);
            }
            written = &mut write => written?,
        }
    }
    block.0.truncate(HEADER_BYTES);
    Ok(())
}

/// Waits for an error that comes unasked. Nothing is lost when the future is dropped.
pub(crate) async fn refusal(wire: &mut Wire) -> Result<Message, Fault> {
    loop {
        let message = wire.receive().await?;
        if message.tag == tag::ERROR {
            return Ok(message);
        }
    }
}

/// Ends the data and gives the number of rows that the server stored.
pub(crate) async fn end_in(wire: &mut Wire) -> Result<u64, Fault> {
    let mut request = BytesMut::new();
    frontend::copy_done(&mut request);
    wire.send(&request).await?;
    Ok(wire.finish().await?.count)
}

/// The name of a COPY format.
pub(crate) fn format(binary: bool) -> &'static str {
    if binary { "binary" } else { "text" }
}

async fn start(wire: &mut Wire, sql: &str, expected: u8) -> Result<Message, Fault> {
    wire.send_query(sql).await?;
    loop {
        let message = wire.next().await?;
        match message.tag {
            tag if tag == expected => return Ok(message),
            tag::READY => return Err(Fault::unexpected("no COPY response")),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn payloads_survive_any_cut(rows in vec(vec(any::<u8>(), 0..40), 0..20), cut in 1..60usize) {
            let mut stream = BytesMut::new();
            for row in &rows {
                frontend::CopyData::new(row.as_slice()).unwrap().write(&mut stream);
            }
            frontend::copy_done(&mut stream);

            let (mut payloads, mut pending, mut data, mut count) = (Payloads::default(), vec![], vec![], 0);
            for piece in stream.chunks(cut) {
                pending.extend_from_slice(piece);
                let (used, messages) = payloads.split(&pending, |part| data.extend_from_slice(&pending[part])).unwrap();
                pending.drain(..used);
                count += messages;
            }
            prop_assert_eq!(data, rows.concat());
            prop_assert_eq!(count, rows.len() as u64);
            prop_assert_eq!(pending, b"c\0\0\0\x04");
        }
    }
}
