//! The best offers that one list has had so far.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The first offer reserves room for at most this many, since a list without `top_k` has no limit.
const MOST_RESERVED: usize = 32;

/// The score in the high half and the inverted rank in the low half, so that the better entry is the greater integer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key(pub u64);

impl Key {
    #[inline(always)]
    pub fn new(score: f32, rank: u32) -> Self {
        Self(u64::from(score.to_bits()) << 32 | u64::from(!rank))
    }

    /// The least key with this score.
    pub fn least(score: f32) -> Self {
        Self::new(score, u32::MAX)
    }

    #[inline(always)]
    pub fn score(self) -> f32 {
        f32::from_bits((self.0 >> 32) as u32)
    }

    pub fn rank(self) -> u32 {
        !(self.0 as u32)
    }
}

pub(super) struct Shortlist {
    /// The least key that it takes.
    pub floor: Key,
    offers: BinaryHeap<Reverse<Key>>,
}

impl Shortlist {
    pub fn new(floor: Key) -> Self {
        Self { floor, offers: BinaryHeap::new() }
    }

    /// Holds on to the best `kept` offers.
    #[inline]
    pub fn offer(&mut self, key: Key, kept: usize) {
        if key < self.floor {
            return;
        }
        if self.offers.len() < kept {
            if self.offers.is_empty() {
                self.offers.reserve_exact(kept.min(MOST_RESERVED));
            }
            self.offers.push(Reverse(key));
        } else if let Some(mut worst) = self.offers.peek_mut() {
            *worst = Reverse(key);
        }
        if self.offers.len() == kept {
            self.floor = self.offers.peek().map_or(self.floor, |worst| worst.0);
        }
    }

    /// Moves the offers out, and leaves the floor.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::new(self.floor))
    }

    /// Takes back what `take` gave.
    pub fn absorb(&mut self, other: Self, kept: usize) {
        if self.offers.is_empty() {
            *self = other;
        } else {
            other.offers.into_iter().for_each(|Reverse(key)| self.offer(key, kept));
        }
    }

    pub fn into_keys(self) -> Vec<Reverse<Key>> {
        self.offers.into_vec()
    }
}
