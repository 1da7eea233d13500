//! Estimates the memory that a build needs, for one that has run out before it knew the size of its matrix.
//!
//! It counts only the pairs whose hash ends in some zero bits, and asks for one more zero whenever it has too many. The
//! sample then stands for all pairs with an error of under 1%.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;

use crate::scoring::{Collector, kernel};
use crate::{ListRules, TagId};

const MOST_SAMPLED: usize = 1 << 16;
/// A longer list may be limited by its scores, which only a complete matrix can tell.
const LONGEST_FULL_LIST: usize = 256;
/// Covers the error of the sample, and what the allocator adds.
const MARGIN_PERCENT: usize = 105;

#[derive(Default)]
pub struct Footprint {
    /// By the pair's hash: whether it is on more than one item.
    sample: HashMap<u64, bool>,
    zeros: u32,
}

impl Footprint {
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

    /// The bytes for the matrix of so many tags, and for scoring it on so many threads.
    pub fn bytes(&self, tags: usize, lists: ListRules, threads: usize) -> usize {
        let entries = |pairs: usize| (2 * pairs) << self.zeros;
        let (all, above_one) = (entries(self.sample.len()), entries(self.sample.values().filter(|&&it| it).count()));
        let list =
            Collector::BYTES_PER_SLOT + lists.kept().min(LONGEST_FULL_LIST).min(tags) * Collector::BYTES_PER_ENTRY;
        (8 * all + kernel::bytes(tags, all, above_one, threads) + tags * list) / 100 * MARGIN_PERCENT
    }
}
