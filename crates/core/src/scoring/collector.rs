//! Keeps the best offers for each list, from any number of threads.
//!
//! An *offer* is a tag and its score, proposed for another tag's list. Each list has a *floor*, below which it takes no
//! offer, and which rises once it has enough. Most pairs are rejected by their dot product alone, before any score is
//! computed. When all offers are in, `merge` joins them with the entries of the old list that are still valid.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

use itertools::izip;
use rayon::prelude::*;

use super::shortlist::{Key, Shortlist};
use super::{Dots, Slot, Vectors};
use crate::{Entry, List, ListRules, Measure};

/// The floor of a list that takes no offers.
const CLOSED: f32 = f32::INFINITY;

/// A bound `floor * length * length` and the score that it stands for have six f32 roundings between them, each below
/// 2^-24 of its size. With this factor in both lengths, the bound stays strictly under every dot product whose score
/// reaches the floor.
const MARGIN: f64 = 1.0 - 4.0 / (1 << 24) as f64;

/// Finding a floor is quick, so smaller tasks would cost more to share out than to do.
const LEAST_SLOTS_PER_TASK: usize = 4096;

/// A row of dot products is tested this many at a time.
const PIECE: usize = 32;

pub(crate) struct Collector<'a> {
    pub vectors: &'a Vectors,
    /// Each vector's length times `MARGIN`.
    pub(super) lengths: Vec<f32>,
    pub(super) kept: usize,
    /// The bits of the least score that each list takes, to be read without its lock.
    floors: Vec<AtomicU32>,
    shortlists: Vec<Mutex<Shortlist>>,
}

impl<'a> Collector<'a> {
    /// The memory for each slot, here and in the kernel's `Standings`.
    pub const BYTES_PER_SLOT: usize = 96;
    /// The memory for an offer and for the entry that it becomes.
    pub const BYTES_PER_ENTRY: usize = 16;

    /// `base` gives the list that a slot's offers will join, or `None` if it takes none.
    pub fn new<'l>(vectors: &'a Vectors, rules: ListRules, base: impl Fn(Slot) -> Option<&'l List> + Sync) -> Self {
        let least = Key::least(rules.least_score());
        let floor = |slot| match base(slot) {
            // Only offers that reach the last entry or pass the bound are known to beat all tags outside the list.
            Some(List { entries, bound: Some(bound) }) => {
                let above_bound = Key::least(bound.next_up());
                entries.last().map_or(above_bound, |&last| key(vectors, last).min(above_bound))
            }
            Some(_) => least,
            None => Key::least(CLOSED),
        };
        let floors = (0..vectors.slots() as Slot).into_par_iter().with_min_len(LEAST_SLOTS_PER_TASK).map(floor);
        let (floors, shortlists) =
            floors.map(|floor| (AtomicU32::new(floor.score().to_bits()), Mutex::new(Shortlist::new(floor)))).unzip();
        let lengths = vectors
            .squared_lengths
            .iter()
            .map(|&squared_length| (MARGIN * (squared_length as f64).sqrt()) as f32)
            .collect();
        Self { vectors, lengths, kept: rules.kept(), floors, shortlists }
    }

    #[inline]
    fn floor(&self, slot: Slot) -> f32 {
        f32::from_bits(self.floors[slot as usize].load(Relaxed))
    }

    pub(super) fn shortlist(&self, slot: Slot) -> MutexGuard<'_, Shortlist> {
        self.shortlists[slot as usize].lock().expect("no holder panics")
    }

    pub(super) fn change(&self, slot: Slot, change: impl FnOnce(&mut Shortlist)) {
        let mut shortlist = self.shortlist(slot);
        change(&mut shortlist);
        // Store only a changed floor, because any store evicts the cache line from the other threads' caches.
        if shortlist.floor.score() != self.floor(slot) {
            self.floors[slot as usize].store(shortlist.floor.score().to_bits(), Relaxed);
        }
    }

    #[inline]
    fn offer(&self, slot: Slot, other: Slot, score: f32) {
        if score >= self.floor(slot) {
            self.change(slot, |shortlist| shortlist.offer(key(self.vectors, Entry { tag: other, score }), self.kept));
        }
    }

    /// For `offer_row`: each list's floor times its length, or infinity unless it `wants` offers.
    pub fn needs(&self, wants: impl Fn(Slot) -> bool) -> Vec<f32> {
        let need = |(slot, length): (Slot, &f32)| if wants(slot) { self.floor(slot) * length } else { CLOSED };
        (0..).zip(&self.lengths).map(need).collect()
    }

    /// Offers a tag's scores to its own list, and to each list whose need they meet.
    pub fn offer_row(&self, slot: Slot, dots: &Dots, needs: &[f32], paired: impl Fn(Slot) -> bool) {
        let (length, squared_length) = (self.lengths[slot as usize], self.vectors.squared_length(slot));
        let mut own = self.shortlist(slot).take();
        let pieces = izip!(dots.0.chunks(PIECE), self.lengths.chunks(PIECE), needs.chunks(PIECE));
        for (first, (dots, lengths, needs)) in (0..).step_by(PIECE).zip(pieces) {
            // Most pieces have nothing to offer. This test has no branch, and converts only 31 bits, so it runs in lanes.
            let floor = own.floor.score();
            let is_hopeful = |(&dot, &other_length, &need): (&u64, &f32, &f32)| {
                let low = dot as i32 as f32;
                (low > need * length) | (low > floor * other_length * length) | (dot >> 31 != 0)
            };
            if !izip!(dots, lengths, needs).map(is_hopeful).fold(false, |any, is_hopeful| any | is_hopeful) {
                continue;
            }
            for (other, &dot, &other_length, &need) in izip!(first.., dots, lengths, needs) {
                if dot as f32 > (own.floor.score() * other_length).min(need) * length && other != slot && paired(other)
                {
                    let score = Measure::Cosine.score(dot, squared_length, self.vectors.squared_length(other));
                    own.offer(key(self.vectors, Entry { tag: other, score }), self.kept);
                    if need != CLOSED {
                        self.offer(other, slot, score);
                    }
                }
            }
        }
        self.change(slot, |shortlist| shortlist.absorb(own, self.kept));
    }

    /// Turns away any further offers to a list.
    pub fn close(&self, slot: Slot) {
        self.change(slot, |shortlist| shortlist.floor = Key::least(CLOSED));
    }

    /// The `base` list with the offers in place of its `stale` entries, or `None` if it has neither.
    pub fn merge(&self, slot: Slot, base: &List, stale: impl Fn(Slot) -> bool) -> Option<List> {
        let mut keys = self.shortlist(slot).take().into_keys();
        if keys.is_empty() && !base.entries.iter().any(|entry| stale(entry.tag)) {
            return None;
        }
        keys.extend(base.entries.iter().filter(|e| !stale(e.tag)).map(|&entry| Reverse(key(self.vectors, entry))));
        keys.sort_unstable();
        let entry =
            |&Reverse(key): &Reverse<Key>| Entry { tag: self.vectors.ranked[key.rank() as usize], score: key.score() };
        let entries: Vec<Entry> = keys.iter().take(self.kept).map(entry).collect();
        Some(List { bound: entries.get(self.kept - 1).map(|last| last.score).or(base.bound), entries })
    }
}

#[inline]
fn key(vectors: &Vectors, entry: Entry) -> Key {
    Key::new(entry.score, vectors.ranks[entry.tag as usize])
}
