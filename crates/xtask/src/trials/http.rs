//! Requests to loopback servers, through a client that shares no code with the product.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::time::Duration;

use anyhow::{Context, Result};
use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};

const SILENCE: Duration = Duration::from_secs(30);
const REGION: &str = "us-east-1";

pub(super) struct Reply {
    pub(super) status: u16,
    pub(super) body: String,
}

/// The keys of AWS's Signature Version 4.
#[derive(Clone)]
pub(super) struct Keys {
    pub(super) access: String,
    pub(super) secret: String,
}

/// Its path, its query and the names of its headers are spelled and ordered as a signature needs them.
#[derive(Default)]
pub(super) struct Request<'a> {
    pub(super) port: u16,
    pub(super) method: &'a str,
    pub(super) path: &'a str,
    pub(super) query: &'a str,
    pub(super) headers: Vec<(&'a str, String)>,
    pub(super) body: &'a str,
}

impl Request<'_> {
    pub(super) fn send(&self) -> Result<Reply> {
        let Self { port, method, path, query, headers, body } = self;
        let mut socket = TcpStream::connect((Ipv4Addr::LOCALHOST, *port))?;
        socket.set_read_timeout(Some(SILENCE))?;
        let mark = if query.is_empty() { "" } else { "?" };
        let headers: String =
            headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        // In this version a reply is never chunked, and ends with its connection.
        let head = format!("{method} {path}{mark}{query} HTTP/1.0\r\n{headers}");
        socket
            .write_all(format!("{head}content-length: {}\r\n\r\n{body}", body.len()).as_bytes())?;
        let mut reply = String::new();
        socket.read_to_string(&mut reply)?;
        let (head, body) = reply.split_once("\r\n\r\n").context("the reply broke off")?;
        let status = head.split(' ').nth(1).context("the reply has no status")?.parse()?;
        Ok(Reply { status, body: body.to_owned() })
    }

    pub(super) fn send_signed(mut self, keys: &Keys, service: &str) -> Result<Reply> {
        let time = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ").to_string();
        let digest = |text: &str| hex::encode(Sha256::digest(text));
        let content = digest(self.body);
        self.headers.extend([
            ("host", format!("127.0.0.1:{}", self.port)),
            ("x-amz-content-sha256", content.clone()),
            ("x-amz-date", time.clone()),
        ]);
        self.headers.sort();
        let Self { method, path, query, headers, .. } = &self;
        let names = headers.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(";");
        let lines: String =
            headers.iter().map(|(name, value)| format!("{name}:{value}\n")).collect();
        let request = digest(&format!("{method}\n{path}\n{query}\n{lines}\n{names}\n{content}"));
        let scope = format!("{}/{REGION}/{service}/aws4_request", &time[..8]);
        let signed = format!("AWS4-HMAC-SHA256\n{time}\n{scope}\n{request}");
        let mut signature = format!("AWS4{}", keys.secret).into_bytes();
        for part in scope.split('/').chain([signed.as_str()]) {
            let mac = Hmac::<Sha256>::new_from_slice(&signature)?.chain_update(part);
            signature = mac.finalize().into_bytes().to_vec();
        }
        let authorization = format!(
            "AWS4-HMAC-SHA256 Credential={}/{scope}, SignedHeaders={names}, Signature={}",
            keys.access,
            hex::encode(signature)
        );
        self.headers.push(("authorization", authorization));
        self.send()
    }
}
