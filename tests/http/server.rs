//! A web server on a loopback port that answers with the very bytes it is given.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

/// A request as it arrived.
#[derive(Clone)]
pub(crate) struct Seen {
    /// Such as `GET /path?query`.
    pub(crate) line: String,
    headers: Vec<String>,
    pub(crate) body: Vec<u8>,
}

impl Seen {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find_map(|line| line.strip_prefix(&format!("{name}: ")))
    }

    fn read(connection: &TcpStream) -> Self {
        let mut reader = BufReader::new(connection);
        let mut lines =
            reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        let line = lines.next().unwrap().replace(" HTTP/1.1", "");
        let mut seen = Self { line, headers: lines.collect(), body: Vec::new() };
        let length = seen.header("content-length").map_or(0, |length| length.parse().unwrap());
        reader.take(length).read_to_end(&mut seen.body).unwrap();
        seen
    }
}

pub(crate) struct Server {
    pub(crate) url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Server {
    /// Closes each connection when `answer` returns.
    pub(crate) fn start(answer: impl Fn(&Seen, &mut TcpStream) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            seen: Arc::default(),
        };
        let (all, answer) = (server.seen.clone(), Arc::new(answer));
        std::thread::spawn(move || {
            for mut connection in listener.incoming().flatten() {
                let (all, answer) = (all.clone(), answer.clone());
                std::thread::spawn(move || {
                    let seen = Seen::read(&connection);
                    all.lock().unwrap().push(seen.clone());
                    answer(&seen, &mut connection);
                });
            }
        });
        server
    }

    /// Gives its replies in turn, and the last from then on.
    pub(crate) fn replying(replies: impl IntoIterator<Item = Vec<u8>>) -> Self {
        let replies = Mutex::new(Vec::from_iter(replies));
        Self::start(move |_, connection| {
            let mut replies = replies.lock().unwrap();
            let reply = if replies.len() > 1 { replies.remove(0) } else { replies[0].clone() };
            // The client may have seen enough.
            let _ = connection.write_all(&reply);
        })
    }

    pub(crate) fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }
}

pub(crate) fn reply(status: &str, headers: &[&str], body: impl AsRef<[u8]>) -> Vec<u8> {
    let length = format!("Content-Length: {}", body.as_ref().len());
    [&head(status, &[headers, &[&length]].concat()), body.as_ref()].concat()
}

pub(crate) fn chunked(headers: &[&str], body: &[u8]) -> Vec<u8> {
    let mut reply = head("200 OK", &[headers, &["Transfer-Encoding: chunked"]].concat());
    for chunk in body.chunks(7).chain([&b""[..]]) {
        reply.extend([format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat());
    }
    reply
}

pub(crate) fn head(status: &str, headers: &[&str]) -> Vec<u8> {
    let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
    format!("HTTP/1.1 {status}\r\n{headers}\r\n").into_bytes()
}

/// Says nothing more until the client has gone.
pub(crate) fn stall(connection: &mut TcpStream) {
    let _ = connection.read(&mut [0]);
}
