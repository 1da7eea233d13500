//! One thread's task: a block of leaders against a run of blocks, with each pair offered to both its lists.
//!
//! By Cauchy-Schwarz a dot product is at most the product of the two lengths. Blocks come by falling length, so the
//! leaders meet a few that need 64-bit lanes, then some that need 32, and then the many that fit in 16.

use pulp::{Simd, WithSimd};

use super::block::{BLOCK_ROWS, Block};
use super::panel::{Lane, Panel};
use super::{Collector, Slot};
use crate::{Monitor, Result};

pub(super) struct Sweep<'a> {
    pub leaders: &'a [Slot],
    /// The first may be the leaders' own.
    pub blocks: &'a [Block<'a>],
    pub panel: &'a mut Panel,
    pub collector: &'a Collector<'a>,
    pub monitor: &'a dyn Monitor,
}

impl WithSimd for Sweep<'_> {
    type Output = Result<()>;

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, _: S) -> Result<()> {
        let (blocks, vectors) = (self.blocks, self.collector.vectors);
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

impl Sweep<'_> {
    #[inline(always)]
    fn stream<T: Lane, const LANES: usize>(&mut self, blocks: &[Block]) -> Result<()> {
        let collector = self.collector;
        for (first, leaders) in (0..).step_by(LANES).zip(self.leaders.chunks(LANES)).filter(|_| !blocks.is_empty()) {
            let lines = self.panel.spread::<T, LANES>(collector.vectors, leaders, self.monitor)?;
            let shortest = |slots: &[Slot]| collector.length(slots[slots.len() - 1]);
            let shortest_leader = shortest(leaders);
            for block in blocks {
                self.monitor.check(0)?;
                // The least dot product that can enter each leader's list, with any row of this block.
                let shortest_row = shortest(block.slots);
                let least = |slot, other_length| least_dot::<T>(collector, slot, other_length);
                let mut leaders_need = [T::at_most(f32::MAX); LANES];
                leaders_need.iter_mut().zip(leaders).for_each(|(need, &slot)| *need = least(slot, shortest_row));

                // In their own block, a row meets only the leaders before it.
                let own = block.slots[0] == self.leaders[0];
                for (place, (slot, row)) in block.rows().enumerate().skip(if own { first } else { 0 }) {
                    let met = if own { leaders.len().min(place - first) } else { leaders.len() };
                    let row_needs = least(slot, shortest_leader);
                    let dots = lines.dots(&row);
                    let mut hopeful = [0_u8; LANES];
                    for lane in 0..LANES {
                        hopeful[lane] = u8::from(dots[lane] >= leaders_need[lane].min(row_needs));
                    }
                    if hopeful.iter().fold(0, |any, flag| any | flag) == 0 {
                        continue;
                    }

                    let mut lanes = lane_bits(&hopeful) & !u128::MAX.unbounded_shl(met as u32);
                    while lanes != 0 {
                        let lane = lanes.trailing_zeros() as usize;
                        lanes &= lanes - 1;
                        let score = collector.score(leaders[lane], slot, dots[lane].as_());
                        collector.offer(slot, leaders[lane], score);
                        if dots[lane] >= leaders_need[lane] {
                            collector.offer(leaders[lane], slot, score);
                        }
                    }
                }
            }
        }
        Ok(())
    }
}

/// No smaller dot product gets a tag that is at least `other_length` long into the slot's list.
#[inline(always)]
fn least_dot<T: Lane>(collector: &Collector, slot: Slot, other_length: f32) -> T {
    let below = T::at_most(collector.floor(slot) * collector.length(slot) * other_length);
    // The bound is strictly below any product that gets in.
    below.max(below.wrapping_add(&T::from(1)))
}

/// Gathers flags of 0 or 1 into bits.
#[inline(always)]
fn lane_bits(flags: &[u8]) -> u128 {
    let byte = |eight: &[u8; 8]| (u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
    let mut bits = [0; 16];
    bits.iter_mut().zip(flags.as_chunks().0).for_each(|(bits, eight)| *bits = byte(eight));
    u128::from_le_bytes(bits)
}
