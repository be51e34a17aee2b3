//! Connections that tell whether the reply with a task has left.
//!
//! The HTTP server does not say so. But it flushes a connection only once it has written all that it
//! holds, and it holds a reply from the moment that the handler returns. A flush of TLS likewise ends only
//! once the socket has taken every record.

use std::{
    io::{self, IoSlice},
    net::SocketAddr,
    pin::Pin,
    sync::{Arc, Mutex, PoisonError},
    task::{Context, Poll, ready},
};

use axum::{
    extract::connect_info::Connected,
    serve::{IncomingStream, Listener},
};
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::TcpListener,
    task::JoinSet,
};

use crate::{Tls, engine::Handout};

/// The task in the reply that a connection is writing. It is dropped if the connection breaks.
#[derive(Clone, Default)]
pub(crate) struct Outbox(Arc<Mutex<Option<Handout>>>);

impl Outbox {
    pub(super) fn replace(&self, handout: Option<Handout>) -> Option<Handout> {
        std::mem::replace(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner), handout)
    }
}

/// The other end of a connection.
#[derive(Clone)]
pub(crate) struct Peer {
    pub(crate) address: SocketAddr,
    pub(super) outbox: Outbox,
}

impl Connected<IncomingStream<'_, WireListener>> for Peer {
    fn connect_info(stream: IncomingStream<'_, WireListener>) -> Self {
        Self { address: *stream.remote_addr(), outbox: stream.io().outbox.clone() }
    }
}

pub(crate) struct WireListener {
    listener: TcpListener,
    tls: Option<Tls>,
    /// Each runs as a task of its own, so that a slow client holds up no other.
    handshakes: JoinSet<(io::Result<Wire>, SocketAddr)>,
}

impl WireListener {
    pub(crate) fn new(listener: TcpListener, tls: Option<Tls>) -> Self {
        Self { listener, tls, handshakes: JoinSet::new() }
    }
}

impl Listener for WireListener {
    type Io = Wire;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Wire, SocketAddr) {
        loop {
            tokio::select! {
                (stream, address) = Listener::accept(&mut self.listener) => {
                    if let Err(error) = stream.set_nodelay(true) {
                        tracing::debug!(%error, "cannot set TCP_NODELAY");
                    }
                    let Some(tls) = self.tls.clone() else { return (Wire::new(stream), address) };
                    self.handshakes
                        .spawn(async move { (tls.handshake(stream).await.map(Wire::new), address) });
                }
                Some(ended) = self.handshakes.join_next() => match ended {
                    Ok((Ok(wire), address)) => return (wire, address),
                    Ok((Err(error), address)) => {
                        tracing::debug!(%error, %address, "a TLS handshake failed");
                    }
                    Err(error) => tracing::warn!(%error, "a TLS handshake broke off"),
                },
            }
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }
}

trait Stream: AsyncRead + AsyncWrite + Unpin + Send + 'static {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send + 'static> Stream for T {}

pub(crate) struct Wire {
    stream: Box<dyn Stream>,
    outbox: Outbox,
}

impl Wire {
    fn new(stream: impl Stream) -> Self {
        Self { stream: Box::new(stream), outbox: Outbox::default() }
    }
}

impl AsyncRead for Wire {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl AsyncWrite for Wire {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write_vectored(context, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(Pin::new(&mut self.stream).poll_flush(context))?;
        if let Some(handout) = self.outbox.replace(None) {
            handout.delivered();
        }
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
