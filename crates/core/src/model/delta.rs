//! The incremental paper's second approach: updates stored dot products from the change, without computing them anew.
//!
//! A `Delta` is what one batch adds to the matrix `C` of counts or of weights. `KnownDots` holds, for some tags, the dot products
//! with all tags. If a batch turns the vectors `a` and `b` into `a' = a + Δa` and `b' = b + Δb`, then
//! `a'·b' = a·b + Δa·b' + a·Δb`. So `KnownDots::update` does this to the row of each known tag `a`:
//!
//! 1. Extend it with zeros for the tags that are new.
//! 2. Add `Δa·b'` for all `b`. `C` is symmetric, so the row of each dimension in `Δa` lists the `b` that have it.
//! 3. Add `a·Δb` for all `b`, in the same way from the rows of the delta. The old `a` is found as `a' - Δa`.
//!
//! A row takes 8 bytes for each tag, so only those of the vectors with the most entries are kept.

use std::collections::BTreeMap;

use pulp::Arch;
use rayon::prelude::*;

use crate::row::changed_row;
use crate::scoring::{Slot, Vectors, kernel};
use crate::{Dots, Monitor, Result, Row};

/// A row of dot products that must grow gets one spare place for this many slots.
const SLOTS_PER_SPARE: usize = 32;
/// Rows are rewritten this many at a time, so that few are in memory both old and new.
const ROWS_AT_ONCE: usize = 256;

/// The symmetric `ΔC` over the vocabulary. It has a row for each *dirty* tag, which is one whose vector changes.
pub(super) struct Delta {
    dirty: Vec<Slot>,
    starts: Vec<usize>,
    entries: Vec<(Slot, i64)>,
}

impl Delta {
    /// The memory that an entry takes at the peak, while `new` runs.
    pub const BYTES_PER_ENTRY: usize = 32;

    pub fn new(mut changes: Vec<((Slot, Slot), i64)>) -> Self {
        changes.par_sort_unstable_by_key(|&(pair, _)| pair);
        let mut delta = Self { dirty: Vec::new(), starts: vec![0], entries: Vec::with_capacity(changes.len()) };
        for row in changes.chunk_by(|a, b| a.0.0 == b.0.0) {
            delta.dirty.push(row[0].0.0);
            delta.entries.extend(row.iter().map(|&((_, other), difference)| (other, difference)));
            delta.starts.push(delta.entries.len());
        }
        delta
    }

    pub fn dirty(&self) -> &[Slot] {
        &self.dirty
    }

    pub fn entries(&self) -> usize {
        self.entries.len()
    }

    pub fn rows(&self) -> impl Iterator<Item = (Slot, &[(Slot, i64)])> {
        self.dirty.iter().zip(self.starts.windows(2)).map(|(&slot, ends)| (slot, &self.entries[ends[0]..ends[1]]))
    }

    pub fn add_to(&self, rows: &mut [Row], monitor: &dyn Monitor) -> Result<()> {
        for changed in Vec::from_iter(self.rows()).chunks(ROWS_AT_ONCE) {
            let new = changed.par_iter().map(|&(slot, changes)| changed_row(&rows[slot as usize], changes, monitor));
            let new = new.collect::<Result<Vec<_>>>()?;
            changed.iter().zip(new).for_each(|(&(slot, _), row)| rows[slot as usize] = row);
        }
        Ok(())
    }

    fn row(&self, slot: Slot) -> &[(Slot, i64)] {
        self.dirty.binary_search(&slot).map_or(&[], |index| &self.entries[self.starts[index]..self.starts[index + 1]])
    }
}

/// Whole rows of dot products, for the tags that cost most to recalculate.
#[derive(Default)]
pub(super) struct KnownDots(BTreeMap<Slot, Dots>);

impl KnownDots {
    pub fn get(&self, slot: Slot) -> Option<&Dots> {
        self.0.get(&slot)
    }

    pub fn slots(&self) -> impl Iterator<Item = Slot> {
        self.0.keys().copied()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Computes these tags' rows with the kernel.
    ///
    /// Their products with known tags are copied from those tags' rows, so the kernel skips the costliest vectors.
    pub fn learn(&mut self, slots: &[Slot], vectors: &Vectors, arch: Arch, monitor: &dyn Monitor) -> Result<()> {
        let others = (0..vectors.slots() as Slot).filter(|slot| !self.0.contains_key(slot)).collect();
        let mut rows = kernel::dots(slots, others, vectors, arch, monitor)?;
        rows.par_iter_mut().for_each(|(slot, dots)| {
            self.0.iter().for_each(|(&other, known)| dots.0[other as usize] = known.0[*slot as usize]);
        });
        self.0.extend(rows);
        Ok(())
    }

    /// Takes in new rows, and keeps those of the `room` tags whose vectors have the most entries.
    pub fn keep(&mut self, rows: Vec<(Slot, Dots)>, room: usize, vectors: &Vectors) {
        self.0.extend(rows);
        if self.0.len() > room {
            let mut slots: Vec<Slot> = self.0.keys().copied().collect();
            slots.sort_by_key(|&slot| vectors.row(slot).nnz());
            slots[..self.0.len() - room].iter().for_each(|slot| drop(self.0.remove(slot)));
        }
    }

    /// About how many entries `update` reads.
    pub fn work(&self, vectors: &Vectors, delta: &Delta) -> usize {
        /// Finding one count in a row costs as much as reading this many entries.
        const SEARCH: usize = 8;
        let own_rows = delta.rows().filter(|(slot, _)| self.0.contains_key(slot));
        let own: usize = own_rows.flat_map(|(_, row)| row).map(|&(dimension, _)| vectors.row(dimension).nnz()).sum();
        own + self.0.len() * (SEARCH * delta.dirty.len() + delta.entries.len())
    }

    /// Brings every row up to date with `vectors`, which already hold the change.
    ///
    /// The term `Δa·b'` is the paper's `Δa·b + Δa·Δb`.
    pub fn update(&mut self, vectors: &Vectors, delta: &Delta, monitor: &dyn Monitor) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        // The delta is symmetric, so its columns are dirty tags too. Their few sums stay in the cache.
        let place = |slot: Slot| delta.dirty.partition_point(|&other| other < slot) as u32;
        let by_place: Vec<(u32, i64)> =
            delta.entries.iter().map(|&(slot, difference)| (place(slot), difference)).collect();
        self.0.par_iter_mut().try_for_each(|(&slot, dots)| {
            monitor.check(0)?;
            if dots.0.capacity() < vectors.slots() {
                // Doubling would overrun the budget, and growing by single slots would copy every row each time.
                dots.0.reserve_exact(vectors.slots() + vectors.slots() / SLOTS_PER_SPARE - dots.0.len());
            }
            dots.0.resize(vectors.slots(), 0);
            let own = delta.row(slot);
            dots.add_rows(own.iter().map(|&(dimension, difference)| (difference, vectors.row(dimension))));

            let (mut own, mut sums) = (own.iter().peekable(), Dots::zeros(delta.dirty.len()));
            let (dimensions, counts, mut next) = (vectors.row(slot).indices(), vectors.row(slot).data(), 0);
            for (&dimension, ends) in delta.dirty.iter().zip(delta.starts.windows(2)) {
                next += skip_below(&dimensions[next..], dimension);
                let new = if dimensions.get(next) == Some(&dimension) { i64::from(counts[next]) } else { 0 };
                let old = new - own.next_if(|entry| entry.0 == dimension).map_or(0, |entry| entry.1);
                if old != 0 {
                    sums.add(old, by_place[ends[0]..ends[1]].iter().copied());
                }
            }
            dots.add(1, delta.dirty.iter().zip(sums.0).map(|(&other, sum)| (other, sum as i64)));
            Ok(())
        })
    }
}

/// How many of the sorted slots are below `slot`. It looks near the start first.
fn skip_below(slots: &[Slot], slot: Slot) -> usize {
    let mut end = 16;
    while slots.get(end).is_some_and(|&other| other < slot) {
        end *= 4;
    }
    slots[..end.min(slots.len())].partition_point(|&other| other < slot)
}
