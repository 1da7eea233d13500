//! A run of rows, laid out to be streamed.

use super::{Slot, Vectors};
use crate::entries;

pub(super) const BLOCK_ROWS: usize = 128;

/// Up to `BLOCK_ROWS` rows, by falling length, in one piece of memory.
pub(super) struct Block<'a> {
    pub slots: &'a [Slot],
    /// Where each row ends in `ones` and in `others`.
    ends: Vec<(u32, u32)>,
    ones: Vec<Slot>,
    others: Vec<(Slot, u32)>,
}

/// Most counts are 1. Those need no multiplication, so they stand apart.
pub(super) struct StreamedRow<'a> {
    pub ones: &'a [Slot],
    pub others: &'a [(Slot, u32)],
}

impl<'a> Block<'a> {
    /// At most.
    pub const BYTES_PER_ENTRY: usize = 8;

    pub fn new(vectors: &Vectors, slots: &'a [Slot]) -> Self {
        let rows = slots.iter().map(|&slot| vectors.row(slot));
        let all: usize = rows.clone().map(|row| row.nnz()).sum();
        let ones: usize = rows.clone().map(|row| row.data().iter().filter(|&&count| count == 1).count()).sum();
        // Each entry is written to both sides and kept on one, since a branch could not be predicted.
        let (mut ones, mut others) = (vec![0; ones + 1], vec![(0, 0); all - ones + 1]);
        let (mut one, mut other) = (0, 0);
        let split = |row| {
            for (dimension, count) in entries(row) {
                (ones[one], others[other]) = (dimension, (dimension, count));
                (one, other) = (one + usize::from(count == 1), other + usize::from(count != 1));
            }
            (one as u32, other as u32)
        };
        Self { slots, ends: rows.map(split).collect(), ones, others }
    }

    #[inline(always)]
    pub fn rows(&self) -> impl Iterator<Item = (Slot, StreamedRow<'_>)> {
        let mut start = (0, 0);
        self.slots.iter().zip(&self.ends).map(move |(&slot, &(one, other))| {
            let end = (one as usize, other as usize);
            let start = std::mem::replace(&mut start, end);
            (slot, StreamedRow { ones: &self.ones[start.0..end.0], others: &self.others[start.1..end.1] })
        })
    }
}
