//! One vector's hash: the paper's algorithm 1.

use super::Part;
use crate::{Row, entries};

/// A bit for each part. The first part has the highest bit.
pub type Hash = u64;

pub const MOST_PARTS: usize = Hash::BITS as usize;

/// How many dimensions each part holds. The first parts take the remainder.
pub(super) fn part_lengths(dimensions: usize, parts: usize) -> impl Iterator<Item = usize> {
    (0..parts).map(move |part| dimensions / parts + usize::from(part < dimensions % parts))
}

/// The hash of a vector without negative entries, whose parts are runs of dimensions.
pub fn cluster_hash(mut vector: &[f64], parts: usize, alpha: f64) -> Hash {
    let runs = part_lengths(vector.len(), parts).filter_map(|length| vector.split_off(..length));
    RankedParts::new(runs.map(|run| run.iter().sum())).hash(alpha)
}

/// The parts that a vector uses, with their sums: the heaviest first, and the lower part on a tie.
pub(crate) struct RankedParts(Vec<(Part, f64)>);

impl RankedParts {
    fn new(sums: impl Iterator<Item = f64>) -> Self {
        let mut ranked: Vec<_> = (0..).zip(sums).filter(|&(_, sum)| sum > 0.0).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        Self(ranked)
    }

    pub fn of_row(row: &Row, part_of: &[Part]) -> Self {
        let mut sums = [0_u64; MOST_PARTS];
        for (dimension, count) in entries(row) {
            sums[usize::from(part_of[dimension as usize])] += u64::from(count);
        }
        Self::new(sums.iter().map(|&sum| sum as f64))
    }

    pub fn heaviest(&self) -> Option<Part> {
        self.0.first().map(|&(part, _)| part)
    }

    pub fn total(&self) -> f64 {
        self.0.iter().map(|&(_, sum)| sum).sum()
    }

    /// The fewest parts whose share of the total is greater than `alpha`.
    pub fn hash(&self, alpha: f64) -> Hash {
        let (total, mut taken, mut hash) = (self.total(), 0.0, 0);
        for &(part, sum) in &self.0 {
            hash |= 1 << (Hash::BITS - 1) >> part;
            taken += sum;
            if taken / total > alpha {
                break;
            }
        }
        hash
    }
}
