//! One tag's dot products with all tags.

use std::iter::zip;

use prefetch_index::prefetch_index;
use rayon::prelude::*;

use super::{Slot, Vectors};
use crate::{Row, entries};

/// The numbers in a cache line.
const LINE: usize = 16;
const PIECE: usize = 4 * LINE;
const PIECES_AHEAD: usize = 16;

/// A dot product for each tag. Sums may wrap on the way, but each true total fits in 64 bits and so comes out right.
pub struct Dots(pub Vec<u64>);

impl Dots {
    pub fn zeros(tags: usize) -> Self {
        Self(vec![0; tags])
    }

    /// Adds what one dimension gives. `C` is symmetric, so the dimension's own row lists the tags that have it.
    #[inline]
    pub fn add(&mut self, weight: i64, row: impl Iterator<Item = (u32, i64)>) {
        let dots = self.0.as_mut_slice();
        for (other, count) in row {
            let dot = &mut dots[other as usize];
            *dot = dot.wrapping_add_signed(weight.wrapping_mul(count));
        }
    }

    /// Calls `add` for each row. It prefetches, because rows are too short and scattered for the processor to do so.
    pub fn add_rows<'a>(&mut self, rows: impl Iterator<Item = (i64, &'a Row)> + Clone) {
        let pieces = rows.flat_map(|(weight, row)| {
            zip(row.indices().chunks(PIECE), row.data().chunks(PIECE)).map(move |piece| (weight, piece))
        });
        let mut ahead = pieces.clone().skip(PIECES_AHEAD);
        pieces.for_each(|(weight, (others, counts))| {
            if let Some((_, (others, counts))) = ahead.next() {
                for line in (0..PIECE).step_by(LINE) {
                    prefetch_index(others, line);
                    prefetch_index(counts, line);
                }
            }
            self.add(weight, zip(others, counts).map(|(&other, &count)| (other, count.into())));
        });
    }

    /// How many entries `of` reads.
    pub(crate) fn work(vectors: &Vectors, slot: Slot) -> usize {
        vectors.entries(vectors.row(slot).indices())
    }

    /// Computes the products from nothing, sharing the dimensions among `parts` tasks.
    pub(crate) fn of(vectors: &Vectors, slot: Slot, parts: usize) -> Self {
        let part = |first| {
            let mut dots = Self::zeros(vectors.slots());
            let dimensions = entries(vectors.row(slot)).skip(first).step_by(parts);
            dots.add_rows(dimensions.map(|(dimension, count)| (count.into(), vectors.row(dimension))));
            dots
        };
        let sum = |mut sum: Self, part: Self| {
            sum.0.iter_mut().zip(part.0).for_each(|(sum, dot)| *sum = sum.wrapping_add(dot));
            sum
        };
        (0..parts).into_par_iter().map(part).reduce_with(sum).expect("there is a part")
    }
}
