//! A Bloom filter, which spares a first load its lookups and deletes in a fixed amount of memory.

const WORDS: usize = 1 << 20;
const PROBES: u64 = 6;

/// A set of hashes that never misses a member. Of other hashes it takes 2 in 100,000 for members when it has two
/// million, and more after that.
pub(super) struct Sieve(Vec<u64>);

impl Sieve {
    pub(super) fn new() -> Self {
        Self(vec![0; WORDS])
    }

    /// Gives whether it may have been there.
    pub(super) fn insert(&mut self, hash: i64) -> bool {
        let was_there = self.may_hold(hash);
        bits(hash).for_each(|(word, bit)| self.0[word] |= bit);
        was_there
    }

    pub(super) fn may_hold(&self, hash: i64) -> bool {
        bits(hash).all(|(word, bit)| self.0[word] & bit != 0)
    }
}

fn bits(hash: i64) -> impl Iterator<Item = (usize, u64)> {
    let (first, step) = (hash.cast_unsigned(), hash.cast_unsigned() >> 32 | 1);
    let places = (0..PROBES).map(move |probe| first.wrapping_add(probe * step) as usize);
    places.map(|place| (place / 64 % WORDS, 1 << (place % 64)))
}
