//! One row of the co-occurrence matrix.

use itertools::Itertools;

use crate::{Error, Monitor, Result};

/// Counts above zero, by rising dimension. Rows are allocated one by one, so that a batch replaces only its own.
pub type Row = sprs::CsVecI<u32, u32>;

/// Rows have no width of their own, since tags keep arriving.
const WIDTH: usize = i32::MAX as usize;

pub fn entries(row: &Row) -> impl DoubleEndedIterator<Item = (u32, u32)> + ExactSizeIterator + Clone {
    row.indices().iter().copied().zip(row.data().iter().copied())
}

/// Fails on overflow. By Cauchy-Schwarz, if all squared lengths fit in 64 bits, so do all dot products.
pub(crate) fn squared_length(row: &Row) -> Result<u64> {
    let sum: u128 = row.data().iter().map(|&count| u128::from(u64::from(count).pow(2))).sum();
    sum.try_into().map_err(|_| Error::Overflow("the squared length of a tag's vector"))
}

/// Over the `wanted` dimensions.
pub(crate) fn dot(row: &Row, other: &Row, mut wanted: impl FnMut(u32) -> bool) -> u64 {
    let both = entries(row).merge_join_by(entries(other), |a, b| a.0.cmp(&b.0)).filter_map(|pair| pair.both());
    both.filter(|(a, _)| wanted(a.0)).fold(0, |dot, (a, b)| dot.wrapping_add(u64::from(a.1) * u64::from(b.1)))
}

pub(crate) fn add_count(count: u32, change: i64) -> Result<u32> {
    let sum = i64::from(count) + change;
    sum.try_into().map_err(|_| if sum < 0 { Error::Damaged("a count is too low") } else { Error::Overflow("a count") })
}

/// Adds sorted changes to sorted entries, and passes on those that stay above zero.
#[inline]
pub fn merge_changes<K: Ord + Copy>(
    old: impl Iterator<Item = (K, u32)>,
    changes: &[(K, i64)],
    mut keep: impl FnMut(K, u32),
) -> Result<()> {
    let mut old = old.peekable();
    for &(key, change) in changes {
        while let Some((earlier, count)) = old.next_if(|entry| entry.0 < key) {
            keep(earlier, count);
        }
        let count = add_count(old.next_if(|entry| entry.0 == key).map_or(0, |entry| entry.1), change)?;
        if count > 0 {
            keep(key, count);
        }
    }
    old.for_each(|(key, count)| keep(key, count));
    Ok(())
}

pub(crate) fn changed_row(old: &Row, changes: &[(u32, i64)], monitor: &dyn Monitor) -> Result<Row> {
    monitor.check(8 * (old.nnz() + changes.len()))?;
    let mut row = RowBuilder::with_capacity(old.nnz() + changes.len());
    merge_changes(entries(old), changes, |dimension, count| row.push(dimension, count))?;
    row.finish()
}

/// Collects a row's entries by rising dimension.
#[derive(Default)]
pub struct RowBuilder {
    dimensions: Vec<u32>,
    counts: Vec<u32>,
}

impl RowBuilder {
    pub fn with_capacity(entries: usize) -> Self {
        Self { dimensions: Vec::with_capacity(entries), counts: Vec::with_capacity(entries) }
    }

    #[inline]
    pub fn push(&mut self, dimension: u32, count: u32) {
        self.dimensions.push(dimension);
        self.counts.push(count);
    }

    pub fn finish(mut self) -> Result<Row> {
        self.dimensions.shrink_to_fit();
        self.counts.shrink_to_fit();
        Row::try_new(WIDTH, self.dimensions, self.counts).map_err(|_| Error::Damaged("counts are out of order"))
    }

    /// Copies the row out at its exact size, and starts the next.
    pub fn take(&mut self) -> Result<Row> {
        let row = Self { dimensions: self.dimensions.clone(), counts: self.counts.clone() };
        self.dimensions.clear();
        self.counts.clear();
        row.finish()
    }

    pub fn empty() -> Row {
        Row::empty(WIDTH)
    }
}
