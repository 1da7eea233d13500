//! One thread's task: a block of leaders against a run of blocks.
//!
//! The *leaders* are the rows whose dot products are wanted. Each gets one *lane* of an array, so that one loop over
//! another row's entries gives that row's dot products with many leaders. A sweep takes these steps:
//!
//! 1. Split the blocks by how wide their lanes must be. By Cauchy-Schwarz a dot product is at most the product of the
//!    two lengths. Blocks come by falling length, so first come those that need 64 bits, then 32, and then 16.
//! 2. For each width, spread as many leaders as there are lanes into the *panel*, a dense table of their counts by
//!    dimension. Wide lanes are fewer, so they may need several panels.
//! 3. Stream the blocks past the panel, a few at a time. Sum their dot products one *band* (a range of dimensions)
//!    after another, so that the part of the panel in use stays in the cache.
//! 4. Hand each block to the `Sink` as a `Tile`. The last band is added only when the sink asks for a row, which
//!    saves storing the finished sums.

use std::ops::Range;

use pulp::{Simd, WithSimd};

use super::block::{BLOCK_ROWS, Band, Block};
use super::panel::{Lane, Lines, Panel};
use super::{Slot, Vectors};
use crate::{Monitor, Result};

/// Each band of the panel meets this many blocks in a row, which then find its lines in the cache.
const BLOCKS_AT_ONCE: usize = 16;

/// What becomes of the dot products.
pub(super) trait Sink: Sync {
    /// The sink's own state for the leaders of one panel.
    type Lanes<const LANES: usize>;

    fn lanes<const LANES: usize>(&self, leaders: &Leaders) -> Self::Lanes<LANES>;

    fn take<T: Lane, const LANES: usize>(
        &self,
        lanes: &mut Self::Lanes<LANES>,
        leaders: &Leaders,
        tile: Tile<T, LANES>,
    );
}

/// A block's dot products with the leaders. The last band is added only when a row is asked for.
pub(super) struct Tile<'a, T, const LANES: usize> {
    pub block: &'a Block<'a>,
    lines: &'a Lines<'a, T, LANES>,
    last: &'a Band,
    /// Each row's sums over the earlier bands. Empty if there is only one band.
    earlier: &'a [[T; LANES]],
}

impl<T: Lane, const LANES: usize> Tile<'_, T, LANES> {
    #[inline(always)]
    pub fn dots(&self, place: usize) -> [T; LANES] {
        self.lines.add_dots(self.earlier.get(place).copied().unwrap_or([T::from(0); LANES]), &self.last.row(place))
    }
}

/// The rows of a block that one panel holds.
pub(super) struct Leaders<'a> {
    pub block: &'a Block<'a>,
    pub places: Range<usize>,
}

impl Leaders<'_> {
    pub fn slots(&self) -> &[Slot] {
        &self.block.slots[self.places.clone()]
    }
}

pub(super) struct Sweep<'a, K> {
    pub leaders: &'a Block<'a>,
    /// The blocks to stream, by falling length. The first may be the leaders' own block.
    pub blocks: &'a [Block<'a>],
    pub panel: &'a mut Panel,
    pub vectors: &'a Vectors,
    pub sink: &'a K,
    pub monitor: &'a dyn Monitor,
}

impl<K: Sink> WithSimd for Sweep<'_, K> {
    type Output = Result<()>;

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, _: S) -> Result<()> {
        let (blocks, vectors) = (self.blocks, self.vectors);
        let longest = |block: &Block| u128::from(vectors.squared_length(block.slots[0]));
        let too_long_for =
            |bits: u32| blocks.partition_point(|b| longest(self.leaders) * longest(b) >= 1 << (2 * bits));
        let (wide, medium) = (too_long_for(32), too_long_for(16));
        // Each width takes as many leaders at a time as fill eight AVX2 registers.
        self.stream::<u64, 32>(&blocks[..wide])?;
        self.stream::<u32, 64>(&blocks[wide..medium])?;
        self.stream::<u16, BLOCK_ROWS>(&blocks[medium..])
    }
}

impl<K: Sink> Sweep<'_, K> {
    #[inline(always)]
    fn stream<T: Lane, const LANES: usize>(&mut self, blocks: &[Block]) -> Result<()> {
        if blocks.is_empty() {
            return Ok(());
        }
        let (count, mut sums) = (self.leaders.slots.len(), Vec::new());
        for first in (0..count).step_by(LANES) {
            let leaders = Leaders { block: self.leaders, places: first..count.min(first + LANES) };
            let lines = self.panel.spread::<T, LANES>(self.vectors, leaders.slots(), self.monitor)?;
            let mut lanes = self.sink.lanes(&leaders);
            for blocks in blocks.chunks(BLOCKS_AT_ONCE) {
                self.monitor.check(0)?;
                sum_earlier_bands(&lines, blocks, &mut sums);
                for (index, block) in blocks.iter().enumerate() {
                    let earlier = sums.get(index * BLOCK_ROWS..).unwrap_or_default();
                    let last = block.bands.last().expect("there is a band");
                    self.sink.take(&mut lanes, &leaders, Tile { block, lines: &lines, last, earlier });
                }
            }
        }
        Ok(())
    }
}

/// Each row's dot products in all bands but the last.
#[inline(always)]
fn sum_earlier_bands<T: Lane, const LANES: usize>(
    lines: &Lines<T, LANES>,
    blocks: &[Block],
    sums: &mut Vec<[T; LANES]>,
) {
    let zeros = [T::from(0); LANES];
    for band in 0..blocks[0].bands.len() - 1 {
        sums.resize(blocks.len() * BLOCK_ROWS, zeros);
        for (block, sums) in blocks.iter().zip(sums.chunks_mut(BLOCK_ROWS)) {
            for (place, sum) in sums[..block.slots.len()].iter_mut().enumerate() {
                *sum = lines.add_dots(if band == 0 { zeros } else { *sum }, &block.bands[band].row(place));
            }
        }
    }
}
