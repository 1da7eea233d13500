//! What the kernel does with its dot products: offers them to the lists, or keeps them all.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;

use super::block::Block;
use super::panel::{Lane, Lines};
use super::{Collector, Dots, Slot};

pub(super) trait Sink: Sync {
    /// Takes a block's products with the leaders of `lines`. If they are from this block, `own` is the first's place.
    fn take<T: Lane, const LANES: usize>(
        &self,
        leaders: &[Slot],
        lines: &Lines<T, LANES>,
        block: &Block,
        own: Option<usize>,
    );
}

/// Each pair is offered to both its lists.
impl Sink for Collector<'_> {
    #[inline(always)]
    fn take<T: Lane, const LANES: usize>(
        &self,
        leaders: &[Slot],
        lines: &Lines<T, LANES>,
        block: &Block,
        own: Option<usize>,
    ) {
        let shortest = |slots: &[Slot]| self.length(slots[slots.len() - 1]);
        let shortest_leader = shortest(leaders);
        // The least dot product that can enter each leader's list, with any row of this block.
        let shortest_row = shortest(block.slots);
        let least = |slot, other_length| least_dot::<T>(self, slot, other_length);
        let mut leaders_need = [T::at_most(f32::MAX); LANES];
        leaders_need.iter_mut().zip(leaders).for_each(|(need, &slot)| *need = least(slot, shortest_row));

        // In their own block, a row meets only the leaders before it.
        for (place, (slot, row)) in block.rows().enumerate().skip(own.unwrap_or(0)) {
            let met = own.map_or(leaders.len(), |first| leaders.len().min(place - first));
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
                let score = self.score(leaders[lane], slot, dots[lane].as_());
                self.offer(slot, leaders[lane], score);
                if dots[lane] >= leaders_need[lane] {
                    self.offer(leaders[lane], slot, score);
                }
            }
        }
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

/// Whole rows of dot products, by leader. Each cell is written once, by whichever thread meets it.
pub(super) struct Recorder(BTreeMap<Slot, Vec<AtomicU64>>);

impl Recorder {
    pub fn new(leaders: &[Slot], slots: usize) -> Self {
        Self(leaders.par_iter().map(|&leader| (leader, (0..slots).map(|_| AtomicU64::new(0)).collect())).collect())
    }

    pub fn finish(self) -> Vec<(Slot, Dots)> {
        self.0
            .into_iter()
            .map(|(slot, row)| (slot, Dots(row.into_iter().map(AtomicU64::into_inner).collect())))
            .collect()
    }
}

impl Sink for Recorder {
    #[inline(always)]
    fn take<T: Lane, const LANES: usize>(
        &self,
        leaders: &[Slot],
        lines: &Lines<T, LANES>,
        block: &Block,
        _: Option<usize>,
    ) {
        let mut dots = Vec::with_capacity(block.slots.len());
        for (_, row) in block.rows() {
            dots.push(lines.dots(&row));
        }
        for (lane, leader) in leaders.iter().enumerate() {
            let recorded = &self.0[leader];
            block
                .slots
                .iter()
                .zip(&dots)
                .for_each(|(&slot, dots)| recorded[slot as usize].store(dots[lane].as_(), Relaxed));
        }
    }
}
