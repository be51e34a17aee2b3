//! A loopback relay to PostgreSQL that interferes with one commit.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use xtask::psql::Database;

use super::DEADLINE;

/// What happens to the first request that ends in `; COMMIT`.
#[derive(Clone, Copy, Debug)]
pub enum AtCommit {
    /// It stays on its way until [`Proxy::release`].
    Hold,
    /// The client's side breaks before the server has it. The server's side stays open.
    LoseRequest,
    /// The server has it, and the client's side breaks.
    LoseReply,
}

/// The relay. Its threads end with their connections.
pub struct Proxy {
    /// The connection string that leads through it.
    pub connection_string: String,
    reached: mpsc::Receiver<()>,
    release: mpsc::Sender<()>,
}

struct Plan {
    action: AtCommit,
    reached: mpsc::Sender<()>,
    released: mpsc::Receiver<()>,
}

impl Proxy {
    /// Starts relaying to a database.
    pub fn start(database: &Database, action: AtCommit) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut address = database.clone();
        let server_port =
            std::mem::replace(&mut address.port, listener.local_addr().unwrap().port());
        let ((reach, reached), (release, released)) = (mpsc::channel(), mpsc::channel());
        let plan = Arc::new(Mutex::new(Some(Plan { action, reached: reach, released })));
        thread::spawn(move || {
            for client in listener.incoming().map_while(Result::ok) {
                let server = TcpStream::connect(("127.0.0.1", server_port)).unwrap();
                let (mut from, mut to) = (server.try_clone().unwrap(), client.try_clone().unwrap());
                thread::spawn(move || {
                    (std::io::copy(&mut from, &mut to), to.shutdown(Shutdown::Both))
                });
                let plan = plan.clone();
                thread::spawn(move || relay_requests(client, server, &plan));
            }
        });
        let connection_string = format!("{};SSL Mode=Disable", address.connection_string());
        Self { connection_string, reached, release }
    }

    /// Waits until the commit has come.
    pub fn wait_for_commit(&self) {
        self.reached.recv_timeout(DEADLINE).unwrap();
    }

    /// Lets a held commit go on.
    pub fn release(&self) {
        self.release.send(()).unwrap();
    }
}

fn relay_requests(mut client: TcpStream, mut server: TcpStream, plan: &Mutex<Option<Plan>>) {
    let mut buffer = vec![0; 65536];
    while let Ok(length @ 1..) = client.read(&mut buffer) {
        let request = &buffer[..length];
        let plan = request.ends_with(b"; COMMIT\0").then(|| plan.lock().unwrap().take()).flatten();
        if let Some(Plan { action, reached, released }) = plan {
            reached.send(()).unwrap();
            if !matches!(action, AtCommit::Hold) {
                client.shutdown(Shutdown::Both).unwrap();
            }
            if !matches!(action, AtCommit::LoseReply) {
                let _ = released.recv();
            }
        }
        if server.write_all(request).is_err() {
            break;
        }
    }
    let _ = server.shutdown(Shutdown::Write);
}
