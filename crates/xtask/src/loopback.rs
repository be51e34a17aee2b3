//! Ports and passwords for scratch servers.

use std::net::{Ipv4Addr, TcpListener};
use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result};
use rand::distr::{Alphanumeric, SampleString};

/// Below the kernel's ephemeral range, so that no outgoing connection takes a port before its server binds it.
const PORTS: Range<u16> = 12_000..32_000;

/// A free port of 127.0.0.1. Ports are handed out in turn, so parallel tests never share one.
pub fn free_port() -> Result<u16> {
    static NEXT: LazyLock<AtomicUsize> =
        LazyLock::new(|| AtomicUsize::new(rand::random_range(0..PORTS.len())));
    PORTS
        .filter_map(|_| PORTS.clone().nth(NEXT.fetch_add(1, Ordering::Relaxed) % PORTS.len()))
        .find(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok())
        .context("no free port on 127.0.0.1")
}

/// A random password that needs no quoting anywhere.
pub fn password() -> String {
    Alphanumeric.sample_string(&mut rand::rng(), 24)
}
