//! Our parsers on valid samples with a few slips, and on noise. `PROPTEST_CASES` makes a round longer.

mod connection_strings;
mod files;
mod language;

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

const SIGNS: &str = " \t\n\r\0\"'`\\/.,;:=?*%&@#$!|~^+-_()[]{}<>é密😀İ\u{a0}\u{feff}";
const NUMBERS: &str = "0 1 -1 38 39 255 256 65536 2147483647 2147483648 -2147483649 4294967296 \
    9223372036854775807 -9223372036854775808 18446744073709551615 18446744073709551616 \
    1e308 1e999999999 1e-999999999 0.5";

fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

/// Runs of letters and digits, and each other character alone.
fn pieces(text: &str) -> Vec<String> {
    let characters = Vec::from_iter(text.chars());
    let runs = characters.chunk_by(|one, next| one.is_alphanumeric() && next.is_alphanumeric());
    runs.map(String::from_iter).collect()
}

/// Mostly a sample with one to three slips, and else its pieces in any order.
fn damaged<S: AsRef<str>>(samples: &[S]) -> BoxedStrategy<String> {
    let samples = Vec::from_iter(samples.iter().map(|sample| pieces(sample.as_ref())));
    let own = samples.concat();
    let words = own.iter().filter(|piece| piece.starts_with(char::is_alphabetic)).cloned();
    let word = select(Vec::from_iter(words));
    let number = select(Vec::from_iter(NUMBERS.split(' ').map(str::to_owned)));
    let sign = select(Vec::from_iter(SIGNS.chars().map(String::from)));
    let piece = prop_oneof![select(own), sign, number.clone()].boxed();
    let slip = (0..8, any::<Index>(), 1..6_usize, piece.clone(), word, number);
    let slipped = (select(samples), vec(slip, 1..4)).prop_map(|(mut text, slips)| {
        for (kind, place, length, piece, word, number) in slips {
            let at = place.index(text.len() + 1);
            let range = at..(at + length).min(text.len());
            // A word for a word and a number for a number get past the syntax.
            let mut replace_next = |is_fit: fn(char) -> bool, new| {
                text[at..].iter_mut().find(|old| old.starts_with(is_fit)).map(|old| *old = new)
            };
            match kind {
                0 | 1 => _ = replace_next(char::is_alphabetic, word),
                2 | 3 => _ = replace_next(char::is_numeric, number),
                4 => text.insert(at, piece),
                5 => _ = text.drain(range),
                6 => text.truncate(at),
                _ => text.insert(at, text[range].concat().repeat(length.pow(3))),
            }
        }
        text.concat()
    });
    prop_oneof![9 => slipped, 1 => vec(piece, 0..20).prop_map(|noise| noise.concat())].boxed()
}

/// Runs a case on a stack like those of the daemons' threads, and fails if it panics or hangs.
fn ends(case: impl FnOnce() + Send + 'static) {
    let (done, end) = channel();
    std::thread::spawn(move || {
        case();
        done.send(())
    });
    match end.recv_timeout(Duration::from_secs(60)) {
        Ok(()) => {}
        Err(RecvTimeoutError::Disconnected) => panic!("the case panicked"),
        Err(RecvTimeoutError::Timeout) => panic!("the case hangs"),
    }
}
