//! Keeps the best offers for each list, from any number of threads.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{Dots, Slot, Vectors};
use crate::{Entry, List, ListRules, Measure};

/// A score above a reversed rank, so that the better of two entries is the greater integer.
type Key = u64;

/// The floor of a list that takes no offers.
const CLOSED: Key = (f32::INFINITY.to_bits() as Key) << 32;

/// A bound `floor * length * length` and the score that it stands for have six f32 roundings between them, each below 2^-24 of its size. With
/// this factor in both lengths, the bound stays strictly under every dot product whose score reaches the floor.
const MARGIN: f64 = 1.0 - 4.0 / (1 << 24) as f64;

pub(crate) struct Collector<'a> {
    pub vectors: &'a Vectors,
    lengths: Vec<f32>,
    kept: usize,
    /// The least key that each list takes.
    floors: Vec<AtomicU64>,
    offers: Vec<Mutex<BinaryHeap<Reverse<Key>>>>,
}

impl<'a> Collector<'a> {
    pub const BYTES_PER_SLOT: usize = 48;
    /// An offer and the entry that it becomes.
    pub const BYTES_PER_ENTRY: usize = 16;

    /// `base` gives the list that a slot's offers will join, or `None` if it takes none.
    pub fn new<'l>(vectors: &'a Vectors, rules: ListRules, base: impl Fn(Slot) -> Option<&'l List>) -> Self {
        let least = Key::from(rules.least_score().to_bits()) << 32;
        let floor = |slot| match base(slot) {
            // Only offers that reach the last entry or pass the bound are known to beat all tags outside the list.
            Some(List { entries, bound: Some(bound) }) => {
                let above_bound = Key::from(bound.next_up().to_bits()) << 32;
                entries.last().map_or(above_bound, |&last| key(vectors, last).min(above_bound))
            }
            Some(_) => least,
            None => CLOSED,
        };
        Self {
            vectors,
            lengths: vectors.norms.iter().map(|&norm| (MARGIN * (norm as f64).sqrt()) as f32).collect(),
            kept: rules.kept(),
            floors: (0..vectors.slots() as Slot).map(|slot| AtomicU64::new(floor(slot))).collect(),
            offers: (0..vectors.slots()).map(|_| Mutex::default()).collect(),
        }
    }

    /// No lower score gets into the slot's list.
    #[inline]
    pub fn floor(&self, slot: Slot) -> f32 {
        f32::from_bits((self.floors[slot as usize].load(Relaxed) >> 32) as u32)
    }

    #[inline]
    pub fn score(&self, slot: Slot, other: Slot, dot: u64) -> f32 {
        Measure::Cosine.score(dot, self.vectors.norm(slot), self.vectors.norm(other))
    }

    /// The length of the slot's vector, a little too low.
    #[inline]
    pub fn length(&self, slot: Slot) -> f32 {
        self.lengths[slot as usize]
    }

    #[inline]
    pub fn offer(&self, slot: Slot, other: Slot, score: f32) {
        let key = key(self.vectors, Entry { tag: other, score });
        let floor = &self.floors[slot as usize];
        if key < floor.load(Relaxed) {
            return;
        }
        self.push(slot, key)
    }

    #[inline(never)]
    fn push(&self, slot: Slot, key: Key) {
        let floor = &self.floors[slot as usize];
        let mut offers = self.offers[slot as usize].lock().expect("no holder panics");
        if offers.len() < self.kept {
            if offers.is_empty() {
                offers.reserve_exact(self.kept.min(32));
            }
            offers.push(Reverse(key));
        } else if let Some(mut worst) = offers.peek_mut()
            && worst.0 < key
        {
            *worst = Reverse(key);
        }
        if offers.len() == self.kept {
            floor.store(offers.peek().map_or(CLOSED, |worst| worst.0), Relaxed);
        }
    }

    /// Offers a tag's scores to its own list, and to each list that `wants` them.
    pub fn offer_row(&self, slot: Slot, dots: &Dots, paired: impl Fn(Slot) -> bool, wants: impl Fn(Slot) -> bool) {
        let length = self.length(slot);
        for ((other, &dot), &other_length) in (0..).zip(&dots.0).zip(&self.lengths) {
            let least = self.floor(slot).min(self.floor(other)) * length * other_length;
            if dot as f32 > least && other != slot && paired(other) {
                let score = self.score(slot, other, dot);
                self.offer(slot, other, score);
                if wants(other) {
                    self.offer(other, slot, score);
                }
            }
        }
    }

    /// Turns away any further offers to a list.
    pub fn close(&self, slot: Slot) {
        self.floors[slot as usize].store(CLOSED, Relaxed);
    }

    /// The `base` list with the offers in place of its `stale` entries, or `None` if it has neither.
    pub fn merge(&self, slot: Slot, base: &List, stale: impl Fn(Slot) -> bool) -> Option<List> {
        let offers = std::mem::take(&mut *self.offers[slot as usize].lock().expect("no holder panics"));
        if offers.is_empty() && !base.entries.iter().any(|entry| stale(entry.tag)) {
            return None;
        }
        let mut keys = offers.into_vec();
        keys.extend(base.entries.iter().filter(|e| !stale(e.tag)).map(|&entry| Reverse(key(self.vectors, entry))));
        keys.sort_unstable();
        let entry = |&Reverse(key): &Reverse<Key>| Entry {
            tag: self.vectors.ranked[!(key as u32) as usize],
            score: f32::from_bits((key >> 32) as u32),
        };
        let entries: Vec<Entry> = keys.iter().take(self.kept).map(entry).collect();
        Some(List { bound: entries.get(self.kept - 1).map(|last| last.score).or(base.bound), entries })
    }
}

#[inline]
fn key(vectors: &Vectors, entry: Entry) -> Key {
    Key::from(entry.score.to_bits()) << 32 | Key::from(!vectors.ranks[entry.tag as usize])
}
