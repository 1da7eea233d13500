//! One tag's dot products with all tags.

use rayon::prelude::*;

use super::{Slot, Vectors};
use crate::{Row, entries};

/// Sums wrap. Each true total fits, so it comes out right whatever happens on the way.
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

    pub fn add_row(&mut self, weight: i64, row: &Row) {
        self.add(weight, entries(row).map(|(other, count)| (other, count.into())));
    }

    /// How many entries `of` reads.
    pub(crate) fn work(vectors: &Vectors, slot: Slot) -> usize {
        vectors.entries(vectors.row(slot).indices())
    }

    /// Computes the products from nothing, sharing the dimensions among `parts` tasks.
    pub(crate) fn of(vectors: &Vectors, slot: Slot, parts: usize) -> Self {
        let part = |first| {
            let mut dots = Self::zeros(vectors.slots());
            for (dimension, count) in entries(vectors.row(slot)).skip(first).step_by(parts) {
                dots.add_row(count.into(), vectors.row(dimension));
            }
            dots
        };
        let sum = |mut sum: Self, part: Self| {
            sum.0.iter_mut().zip(part.0).for_each(|(sum, dot)| *sum = sum.wrapping_add(dot));
            sum
        };
        (0..parts).into_par_iter().map(part).reduce_with(sum).expect("there is a part")
    }
}
