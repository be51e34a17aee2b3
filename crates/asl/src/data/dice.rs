//! Randomness that follows from a seed, so that a step gives the same result when it is run again.

use std::{cell::Cell, rc::Rc};

use sha2::{Digest, Sha256};

/// A stream of random draws. Clones share the stream, so no draw is made twice.
#[derive(Clone)]
pub(crate) struct Dice {
    seed: Rc<str>,
    draws: Rc<Cell<u64>>,
}

impl Dice {
    pub(crate) fn new(seed: impl Into<Rc<str>>) -> Self {
        Self { seed: seed.into(), draws: Rc::default() }
    }

    /// The same stream, made to differ by `place` from others of the same seed.
    pub(crate) fn within(&self, place: impl std::fmt::Display) -> Self {
        Self { seed: format!("{} {place}", self.seed).into(), draws: Rc::clone(&self.draws) }
    }

    fn draw(&self) -> u128 {
        let count = self.draws.replace(self.draws.get() + 1);
        let hash = Sha256::new().chain_update(count.to_be_bytes()).chain_update(&*self.seed);
        hash.finalize()[..16].iter().fold(0, |bits, byte| bits << 8 | u128::from(*byte))
    }

    /// A whole number from 0 up to `bound`, which is left out.
    pub(super) fn below(&self, bound: u128) -> u128 {
        self.draw() % bound.max(1)
    }

    /// A number from 0 up to 1, which is left out.
    pub(crate) fn fraction(&self) -> f64 {
        self.below(1 << 53) as f64 / (1u64 << 53) as f64
    }

    /// A version 4 UUID.
    pub(super) fn uuid(&self) -> String {
        uuid::Builder::from_random_bytes(self.draw().to_be_bytes()).into_uuid().to_string()
    }
}
