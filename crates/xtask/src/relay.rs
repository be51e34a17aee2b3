//! A loopback relay that stands for a bad network.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::thread;
use std::time::Duration;

/// How the network behaves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Link {
    /// All passes.
    Up,
    /// All passes, with this pause before every 64 KiB.
    Slow(Duration),
    /// All passes, with this pause before every message, however short.
    Late(Duration),
    /// Nothing passes, and nothing is closed.
    Silent,
    /// Every connection is closed at once, as when the server has died.
    Dead,
}

/// One end of a connection.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    /// The one that connected.
    Client,
    /// The one that listened.
    Server,
}

/// The relay. Dropping it closes its connections.
pub struct Relay {
    /// Its port on 127.0.0.1.
    pub port: u16,
    shared: Arc<Shared>,
}

/// Connections of which one end still believes in them. Dropping them tells it, as keep-alives would in the end.
pub struct HalfOpen(Vec<Arc<Connection>>);

struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    link: Link,
    open: Vec<Weak<Connection>>,
    connections: usize,
    round_trips: usize,
}

struct Connection {
    client: TcpStream,
    server: TcpStream,
    client_spoke_last: AtomicBool,
    awaits_answer: AtomicBool,
    is_half_open: AtomicBool,
}

impl Relay {
    /// Starts relaying to a port of 127.0.0.1.
    pub fn start(server_port: u16) -> Self {
        Self::to_first_of(vec![server_port])
    }

    /// Starts relaying each connection to the first of these ports that takes it.
    pub fn to_first_of(server_ports: Vec<u16>) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a free port");
        let port = listener.local_addr().expect("a listener's address").port();
        let state = State { link: Link::Up, open: Vec::new(), connections: 0, round_trips: 0 };
        let shared = Arc::new(Shared { state: Mutex::new(state), changed: Condvar::new() });
        let relay = Self { port, shared: shared.clone() };
        thread::spawn(move || {
            for client in listener.incoming().map_while(Result::ok) {
                shared.accept(client, &server_ports);
            }
        });
        relay
    }

    /// Changes the network, also for the connections that are open.
    pub fn set(&self, link: Link) {
        let mut state = self.shared.state();
        state.link = link;
        if link == Link::Dead {
            state.open().for_each(|connection| connection.close());
        }
        self.shared.changed.notify_all();
    }

    /// Breaks the open connections and takes new ones.
    pub fn interrupt(&self) {
        self.set(Link::Dead);
        self.set(Link::Up);
    }

    /// Closes one end of the open connections. What the other end sends is lost, and it hears nothing.
    pub fn close_only(&self, end: End) -> HalfOpen {
        let connections: Vec<_> = self.shared.state().open().collect();
        for connection in &connections {
            connection.is_half_open.store(true, SeqCst);
            let _ = connection.sockets(end).0.shutdown(Shutdown::Both);
        }
        HalfOpen(connections)
    }

    /// Whether a client has spoken and not yet got an answer.
    pub fn is_busy(&self) -> bool {
        self.shared.state().open().any(|connection| connection.awaits_answer.load(SeqCst))
    }

    /// How many connections it has carried.
    pub fn connections(&self) -> usize {
        self.shared.state().connections
    }

    /// How often a client has spoken first, or after its server.
    pub fn round_trips(&self) -> usize {
        self.shared.state().round_trips
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.set(Link::Dead);
    }
}

impl Drop for HalfOpen {
    fn drop(&mut self) {
        self.0.iter().for_each(|connection| connection.close());
    }
}

impl State {
    fn open(&self) -> impl Iterator<Item = Arc<Connection>> {
        self.open.iter().filter_map(Weak::upgrade)
    }
}

impl Connection {
    /// That of this end, and that of the other.
    fn sockets(&self, end: End) -> (&TcpStream, &TcpStream) {
        match end {
            End::Client => (&self.client, &self.server),
            End::Server => (&self.server, &self.client),
        }
    }

    fn close(&self) {
        let _ = (self.client.shutdown(Shutdown::Both), self.server.shutdown(Shutdown::Both));
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn accept(self: &Arc<Self>, client: TcpStream, server_ports: &[u16]) {
        let mut state = self.state();
        if state.link == Link::Dead {
            return;
        }
        let connect = |port: &u16| TcpStream::connect((Ipv4Addr::LOCALHOST, *port)).ok();
        let Some(server) = server_ports.iter().find_map(connect) else { return };
        let connection = Arc::new(Connection {
            client,
            server,
            client_spoke_last: false.into(),
            awaits_answer: false.into(),
            is_half_open: false.into(),
        });
        state.open.retain(|other| other.strong_count() > 0);
        state.open.push(Arc::downgrade(&connection));
        state.connections += 1;
        for speaker in [End::Client, End::Server] {
            let (shared, connection) = (self.clone(), connection.clone());
            thread::spawn(move || shared.carry(&connection, speaker));
        }
    }

    fn carry(&self, connection: &Connection, speaker: End) {
        let ((mut from, mut to), is_client) = (connection.sockets(speaker), speaker == End::Client);
        let _ = to.set_nodelay(true);
        let mut buffer = vec![0; 65536];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            connection.awaits_answer.fetch_or(is_client, SeqCst);
            let mut state = self.state();
            let starts_trip = !connection.client_spoke_last.swap(is_client, SeqCst) && is_client;
            state.round_trips += usize::from(starts_trip);
            let waited = self.changed.wait_while(state, |state| state.link == Link::Silent);
            let link = waited.unwrap_or_else(PoisonError::into_inner).link;
            match link {
                Link::Slow(pause) => {
                    thread::sleep(pause.mul_f64(length as f64 / buffer.len() as f64));
                }
                Link::Late(pause) => thread::sleep(pause),
                Link::Up | Link::Silent | Link::Dead => {}
            }
            connection.awaits_answer.fetch_and(is_client, SeqCst);
            if !connection.is_half_open.load(SeqCst) && to.write_all(&buffer[..length]).is_err() {
                break;
            }
        }
        if !connection.is_half_open.load(SeqCst) {
            let _ = to.shutdown(Shutdown::Both);
        }
    }
}
