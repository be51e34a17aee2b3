//! Keyed permutations and hashes. Users compare masks of different days, so their results never change.

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

const ROUNDS: u8 = 10;

/// HMAC-SHA-256 under the user's key, and under what it was narrowed to.
#[derive(Clone)]
pub(crate) struct Cipher(Hmac<Sha256>);

/// A place in a value that has `radix` possibilities, at most 2^64.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Digit {
    pub(super) value: u128,
    pub(super) radix: u128,
}

impl Cipher {
    pub(super) fn new(key: &[u8]) -> Self {
        Self(Hmac::new_from_slice(key).expect("HMAC takes a key of any length"))
    }

    /// A cipher that is unrelated to those of other words.
    pub(super) fn narrowed(&self, words: &[u8]) -> Self {
        Self(self.0.clone().chain_update((words.len() as u64).to_le_bytes()).chain_update(words))
    }

    pub(super) fn dice(self) -> Dice {
        Dice { cipher: self, blocks: 0, spare: None, pool: 0, range: 0 }
    }

    /// Moves to the next value of a secret cycle through all values of these radices. So two values never get the
    /// same one, and none stays as it is unless it is the only one.
    pub(super) fn advance(&self, digits: &mut [Digit]) {
        (0..ROUNDS).for_each(|round| self.feistel(digits, round, true));
        for digit in digits.iter_mut() {
            digit.value = (digit.value + 1) % digit.radix;
            if digit.value != 0 {
                break;
            }
        }
        (0..ROUNDS).rev().for_each(|round| self.feistel(digits, round, false));
    }

    /// The same for the numbers from 0 to `last`, which is less than 2^127.
    pub(super) fn advance_number(&self, number: u128, last: u128) -> u128 {
        let bits = u128::BITS - last.leading_zeros();
        let (low, high) = (1 << (bits / 2), 1 << bits.div_ceil(2));
        let mut digits =
            [Digit { value: number % low, radix: low }, Digit { value: number / low, radix: high }];
        // Leaving out the numbers past `last`, fewer than half, still leaves one cycle.
        loop {
            self.advance(&mut digits);
            let next = digits[0].value + digits[1].value * low;
            if next <= last {
                return next;
            }
        }
    }

    /// Adds a hash of one half to the other, or takes it off again.
    fn feistel(&self, digits: &mut [Digit], round: u8, adds: bool) {
        let (left, right) = digits.split_at_mut(digits.len() / 2);
        let (read, changed) = if round.is_multiple_of(2) { (left, right) } else { (right, left) };
        let mut mac = self.0.clone().chain_update([round]);
        for Digit { value, radix } in read {
            mac.update(&value.to_le_bytes()[..if *radix <= 256 { 1 } else { 8 }]);
        }
        let mut dice = Self(mac).dice();
        for Digit { value, radix } in changed {
            let step = dice.roll(*radix);
            *value = (*value + if adds { step } else { *radix - step }) % *radix;
        }
    }
}

/// Numbers that look random to whoever lacks the key.
pub(super) struct Dice {
    cipher: Cipher,
    blocks: u32,
    spare: Option<u128>,
    /// A number up to `range`.
    pool: u128,
    range: u128,
}

impl Dice {
    /// A number below `sides`, which is at most 2^64.
    pub(super) fn roll(&mut self, sides: u128) -> u128 {
        // With 32 bits to spare, no side is noticeably likelier.
        if self.range >> 32 < sides {
            (self.pool, self.range) =
                (self.spare.take().unwrap_or_else(|| self.block()), u128::MAX);
        }
        let side = self.pool % sides;
        (self.pool, self.range) = (self.pool / sides, self.range / sides);
        side
    }

    fn block(&mut self) -> u128 {
        let mac = self.cipher.0.clone().chain_update(self.blocks.to_le_bytes());
        let bytes: [u8; 32] = mac.finalize().into_bytes().into();
        let halves = bytes.as_chunks().0;
        self.blocks += 1;
        self.spare = Some(u128::from_le_bytes(halves[1]));
        u128::from_le_bytes(halves[0])
    }
}
