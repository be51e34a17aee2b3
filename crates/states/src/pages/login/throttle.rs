//! A limit on wrong passwords.
//!
//! Counts are forgotten every minute, and a browser that has logged in before has a count of its own. So
//! a stranger's guesses cannot keep it out, even when a proxy gives both the same address.

use std::{
    collections::HashMap,
    net::{IpAddr, Ipv6Addr},
    time::{Duration, Instant},
};

use super::ticket::Ticket;

pub(super) const PERIOD: Duration = Duration::from_secs(60);
const MAX_GUESSES: u32 = 10;
/// This bounds the memory, and the guesses of somebody who has many addresses.
const MAX_ADDRESSES: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Guesser {
    KnownBrowser(Ticket),
    Address(IpAddr),
    /// All addresses past the limit.
    Others,
}

impl Guesser {
    /// One subscriber has a whole /64 of IPv6.
    pub(super) fn at(address: IpAddr) -> Self {
        Self::Address(match address.to_canonical() {
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            address => address,
        })
    }
}

#[derive(Debug, PartialEq)]
pub(super) enum Verdict {
    Right,
    Wrong,
    /// It does not tell whether the password was right.
    TooMany,
}

pub(super) struct Throttle {
    since: Instant,
    wrong: HashMap<Guesser, u32>,
}

impl Throttle {
    pub(super) fn new(now: Instant) -> Self {
        Self { since: now, wrong: HashMap::new() }
    }

    pub(super) fn judge(&mut self, guesser: Guesser, is_right: bool, now: Instant) -> Verdict {
        if now.duration_since(self.since) >= PERIOD {
            *self = Self::new(now);
        }
        let has_no_room = self.wrong.len() >= MAX_ADDRESSES && !self.wrong.contains_key(&guesser);
        let guesser = match guesser {
            Guesser::Address(_) if has_no_room => Guesser::Others,
            guesser => guesser,
        };
        if self.wrong.get(&guesser).is_some_and(|count| *count >= MAX_GUESSES) {
            return Verdict::TooMany;
        }
        if is_right {
            return Verdict::Right;
        }
        *self.wrong.entry(guesser).or_default() += 1;
        Verdict::Wrong
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(address: &str) -> Guesser {
        Guesser::at(address.parse().unwrap())
    }

    #[test]
    fn guesses_hold_up_one_network_for_one_period() {
        let start = Instant::now();
        let mut throttle = Throttle::new(start);
        for host in 0..MAX_GUESSES {
            let guesser = at(&format!("2001:db8::{host}"));
            assert_eq!(throttle.judge(guesser, false, start), Verdict::Wrong);
        }
        let same = at("2001:db8::ffff");
        assert_eq!(throttle.judge(same, true, start + PERIOD / 2), Verdict::TooMany);
        assert_eq!(throttle.judge(at("2001:db8:0:1::"), true, start), Verdict::Right);
        assert_eq!(throttle.judge(same, true, start + PERIOD), Verdict::Right);
    }

    #[test]
    fn many_addresses_share_a_count_and_a_known_browser_does_not() {
        let now = Instant::now();
        let mut throttle = Throttle::new(now);
        for network in 0..1000 {
            throttle.judge(at(&format!("2001:db8:{network}::")), false, now);
        }
        assert_eq!(throttle.wrong.len(), MAX_ADDRESSES + 1);
        assert_eq!(throttle.judge(at("192.0.2.1"), true, now), Verdict::TooMany);
        let known = Guesser::KnownBrowser(Ticket::draw());
        assert_eq!(throttle.judge(known, true, now), Verdict::Right);
    }
}
