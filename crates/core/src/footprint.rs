//! Estimates the memory that a build needs.
//!
//! One that has run out does not know the size of its matrix. A `PairSample` keeps only the pairs whose hash ends in some
//! zero bits, and asks for one more zero whenever it has too many. It then stands for all pairs to within about 1%.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;

use crate::scoring::{Collector, kernel};
use crate::{Counts, Settings, TagId, Weighting, entries};

const MOST_SAMPLED: usize = 1 << 16;
/// A longer list may be limited by its scores, which only a complete matrix can tell.
const LONGEST_FULL_LIST: usize = 256;

#[derive(Default)]
pub struct PairSample {
    /// By the pair's hash: whether it is on more than one item.
    sample: HashMap<u64, bool>,
    zeros: u32,
}

impl PairSample {
    /// Takes the tags of one item whose pairs are counted.
    pub fn add(&mut self, tags: &[TagId]) {
        for (place, &tag) in tags.iter().enumerate() {
            for hash in tags[..place].iter().map(|&other| FixedState::default().hash_one((tag, other))) {
                if hash.trailing_zeros() >= self.zeros {
                    self.sample.entry(hash).and_modify(|is_repeated| *is_repeated = true).or_insert(false);
                }
            }
            if self.sample.len() > MOST_SAMPLED {
                self.zeros += 1;
                self.sample.retain(|hash, _| hash.trailing_zeros() >= self.zeros);
            }
        }
    }

    pub fn size(&self) -> MatrixSize {
        let entries = |pairs: usize| (2 * pairs) << self.zeros;
        MatrixSize {
            entries: entries(self.sample.len()),
            above_one: entries(self.sample.values().filter(|&&it| it).count()),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct MatrixSize {
    pub entries: usize,
    pub above_one: usize,
}

impl MatrixSize {
    /// Of the pairs of tags with at least `min_count` items.
    pub fn of(counts: &Counts, min_count: u32) -> Self {
        let is_kept = |tag: usize| counts.items[tag] >= min_count;
        let rows = counts.rows.iter().enumerate().filter(|&(tag, _)| is_kept(tag));
        let kept = rows.flat_map(|(_, row)| entries(row)).filter(|&(other, _)| is_kept(other as usize));
        kept.fold(Self::default(), |size, (_, count)| Self {
            entries: size.entries + 1,
            above_one: size.above_one + usize::from(count > 1),
        })
    }

    /// The bytes for such a matrix of so many tags, and for scoring it on so many threads.
    pub fn bytes(self, tags: usize, Settings { lists, weighting, .. }: Settings, threads: usize) -> usize {
        let list =
            Collector::BYTES_PER_SLOT + lists.kept().min(LONGEST_FULL_LIST).min(tags) * Collector::BYTES_PER_ENTRY;
        // Weights are a second matrix beside the counts, and few of them are 1.
        let (matrices, above_one) = if weighting == Weighting::Ppmi { (2, self.entries) } else { (1, self.above_one) };
        matrices * Self::BYTES_PER_ENTRY * self.entries
            + kernel::bytes(tags, self.entries, above_one, threads)
            + tags * list
    }

    /// In the matrix alone.
    pub const BYTES_PER_ENTRY: usize = 8;
}
