//! One thread's task: a block of leaders against a run of blocks.
//!
//! By Cauchy-Schwarz a dot product is at most the product of the two lengths. Blocks come by falling length, so the
//! leaders meet a few that need 64-bit lanes, then some that need 32, and then the many that fit in 16.

use pulp::{Simd, WithSimd};

use super::block::{BLOCK_ROWS, Block};
use super::panel::{Lane, Panel};
use super::sinks::Sink;
use super::{Slot, Vectors};
use crate::{Monitor, Result};

pub(super) struct Sweep<'a, K> {
    pub leaders: &'a [Slot],
    /// The first may be the leaders' own.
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
        let longest = |slots: &[Slot]| u128::from(vectors.norm(slots[0]));
        let too_long_for =
            |bits: u32| blocks.partition_point(|b| longest(self.leaders) * longest(b.slots) >= 1 << (2 * bits));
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
        for (first, leaders) in (0..).step_by(LANES).zip(self.leaders.chunks(LANES)).filter(|_| !blocks.is_empty()) {
            let lines = self.panel.spread::<T, LANES>(self.vectors, leaders, self.monitor)?;
            for block in blocks {
                self.monitor.check(0)?;
                self.sink.take(leaders, &lines, block, (block.slots[0] == self.leaders[0]).then_some(first));
            }
        }
        Ok(())
    }
}
