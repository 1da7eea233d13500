//! Turns counts into vectors.
//!
//! Positive pointwise mutual information says how much more often two tags meet than chance would have them. Its
//! logarithms are rounded down to quarters of an octave, called *levels*. So the weights are small integers, and most
//! changes of the counts move none of them.

use std::borrow::Cow;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{Monitor, Result, Row, RowBuilder, entries};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Weighting {
    #[default]
    Count,
    Ppmi,
}

impl Weighting {
    /// `counts` has the pairs of the vocabulary, and no others.
    pub(crate) fn vectors<'a>(self, counts: &'a [Row], monitor: &dyn Monitor) -> Result<Cow<'a, [Row]>> {
        match self {
            Self::Count => Ok(counts.into()),
            Self::Ppmi => Levels::of(&row_sums(counts)).vectors(counts, monitor).map(Cow::Owned),
        }
    }
}

pub type Level = u8;

/// The greatest `m` with `2^m <= x^4`, and 0 for 0.
#[inline]
pub fn level(x: u64) -> Level {
    /// `2^63.25`, `2^63.5` and `2^63.75`, rounded up.
    const QUARTERS: [u64; 3] = [0x9837_f051_8db8_a970, 0xb504_f333_f9de_6485, 0xd744_fcca_d69d_6af5];
    let octaves = x.max(1).ilog2();
    4 * octaves as Level + QUARTERS.iter().map(|&start| Level::from(x << (63 - octaves) >= start)).sum::<Level>()
}

/// The weight of a pair, from the levels of the sum of all counts and of the sums of both tags' rows.
#[inline]
pub(crate) fn ppmi(count: u32, total: Level, tags: [Level; 2]) -> u32 {
    let seen = if count == 0 { 0 } else { u32::from(level(count.into())) + u32::from(total) };
    seen.saturating_sub(u32::from(tags[0]) + u32::from(tags[1]))
}

pub(crate) fn row_sums(counts: &[Row]) -> Vec<u64> {
    counts.par_iter().map(|row| row.data().iter().copied().map(u64::from).sum()).collect()
}

/// Of the sum of each row of a matrix, and of all.
pub(crate) struct Levels {
    pub rows: Vec<Level>,
    pub total: Level,
}

impl Levels {
    pub fn of(sums: &[u64]) -> Self {
        Self { rows: sums.iter().copied().map(level).collect(), total: level(sums.iter().sum()) }
    }

    #[inline]
    pub fn weight(&self, tag: u32, other: u32, count: u32) -> u32 {
        ppmi(count, self.total, [self.rows[tag as usize], self.rows[other as usize]])
    }

    pub fn vector(&self, tag: u32, counts: &Row, monitor: &dyn Monitor) -> Result<Row> {
        monitor.check(8 * counts.nnz())?;
        let mut vector = RowBuilder::with_capacity(counts.nnz());
        let weights = entries(counts).map(|(other, count)| (other, self.weight(tag, other, count)));
        weights.filter(|&(_, weight)| weight > 0).for_each(|(other, weight)| vector.push(other, weight));
        vector.finish()
    }

    pub fn vectors(&self, counts: &[Row], monitor: &dyn Monitor) -> Result<Vec<Row>> {
        counts.par_iter().enumerate().map(|(tag, row)| self.vector(tag as u32, row, monitor)).collect()
    }
}
