//! The kernel's inner loop: a block of rows spread into dense lanes, and other rows streamed past it.
//!
//! The loops over lanes are plain array code, compiled once for each instruction set that `pulp` dispatches to.

use bytemuck::{Pod, Zeroable};
use num_traits::{AsPrimitive, WrappingAdd, WrappingMul};

use super::block::{BLOCK_ROWS, StreamedRow};
use super::{Slot, Vectors};
use crate::{Monitor, Result, entries};

/// An unsigned integer that holds one dot product.
pub(super) trait Lane: Pod + Ord + From<u8> + WrappingAdd + WrappingMul + AsPrimitive<u64> {
    fn wrap(count: u32) -> Self;
    /// Rounds down, and stops at the greatest value.
    fn at_most(value: f32) -> Self;
}

macro_rules! lanes {
    ($($lane:ty),*) => {$(impl Lane for $lane {
        #[inline(always)]
        fn wrap(count: u32) -> Self {
            count as Self
        }

        #[inline(always)]
        fn at_most(value: f32) -> Self {
            value as Self
        }
    })*};
}
lanes!(u16, u32, u64);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

/// How many counts of 1 are summed in bytes before the sums widen.
const BYTE_RUN: usize = 64;

const OWN_LINE: u32 = u32::MAX;

/// A line of the leaders' counts for each dimension. Most dimensions share theirs, which keeps the panel in the cache:
/// line 0 is all zeros, and each of the next has a single 1.
pub(super) struct Panel {
    line_of: Vec<u32>,
    dimensions: Vec<Slot>,
    /// Empty if all counts fit in bytes.
    counts: Vec<CacheLine>,
    /// The same lines in bytes, capped at 255. Memory traffic limits the kernel, and bytes cause the least.
    bytes: Vec<CacheLine>,
}

/// A panel's lines, in the width that they were spread in.
pub(super) struct Lines<'a, T, const LANES: usize> {
    line_of: &'a [u32],
    counts: &'a [[T; LANES]],
    bytes: &'a [[u8; LANES]],
}

impl Panel {
    /// The most that a dimension takes: a line in bytes, one in full width, and its number.
    pub const BYTES_PER_DIMENSION: usize = 3 * BLOCK_ROWS + 8;

    pub fn new(slots: usize) -> Self {
        Self { line_of: vec![0; slots], dimensions: Vec::new(), counts: Vec::new(), bytes: Vec::new() }
    }

    pub fn spread<T: Lane, const LANES: usize>(
        &mut self,
        vectors: &Vectors,
        leaders: &[Slot],
        monitor: &dyn Monitor,
    ) -> Result<Lines<'_, T, LANES>> {
        const { assert!(LANES <= BLOCK_ROWS) };
        let rows = leaders.iter().map(|&slot| vectors.row(slot));
        let line_of = self.line_of.as_mut_slice();
        self.dimensions.drain(..).for_each(|dimension| line_of[dimension as usize] = 0);
        for (lane, row) in (1..).zip(rows.clone()) {
            for (dimension, count) in entries(row) {
                let line = &mut line_of[dimension as usize];
                if *line == 0 {
                    self.dimensions.push(dimension);
                }
                *line = if *line == 0 && count == 1 { lane } else { OWN_LINE };
            }
        }
        let mut last = LANES as u32;
        for &dimension in &self.dimensions {
            let line = &mut line_of[dimension as usize];
            last += u32::from(*line == OWN_LINE);
            *line = if *line == OWN_LINE { last } else { *line };
        }

        let fits_bytes = rows.clone().all(|row| row.data().iter().fold(0, |most, &count| most.max(count)) <= 255);
        let bytes = zeroed::<u8, LANES>(&mut self.bytes, last as usize + 1, monitor)?;
        let counts = zeroed::<T, LANES>(&mut self.counts, if fits_bytes { 0 } else { last as usize + 1 }, monitor)?;
        for (lane, row) in rows.enumerate() {
            for (dimension, count) in entries(row) {
                let line = line_of[dimension as usize] as usize;
                bytes[line][lane] = count.min(255) as u8;
                if !fits_bytes {
                    counts[line][lane] = T::wrap(count);
                }
            }
        }
        Ok(Lines { line_of, counts, bytes })
    }
}

fn zeroed<'a, T: Pod, const LANES: usize>(
    memory: &'a mut Vec<CacheLine>,
    lines: usize,
    monitor: &dyn Monitor,
) -> Result<&'a mut [[T; LANES]]> {
    let needed = (lines * size_of::<[T; LANES]>()).div_ceil(size_of::<CacheLine>());
    monitor.check(needed.saturating_sub(memory.capacity()) * size_of::<CacheLine>())?;
    memory.clear();
    memory.reserve_exact(needed);
    memory.resize(needed, CacheLine::zeroed());
    Ok(bytemuck::cast_slice_mut(memory).as_chunks_mut().0)
}

impl<T: Lane, const LANES: usize> Lines<'_, T, LANES> {
    /// Adds the row's dot product with each leader. `T` must be wide enough for them.
    #[inline(always)]
    pub fn add_dots(&self, mut dots: [T; LANES], row: &StreamedRow) -> [T; LANES] {
        self.add(&mut dots, row.others.iter().copied());
        for ones in row.ones.chunks(BYTE_RUN) {
            let mut sums = [0_u8; LANES];
            for &dimension in ones {
                let line = &self.bytes[self.line_of[dimension as usize] as usize];
                for lane in 0..LANES {
                    sums[lane] = sums[lane].saturating_add(line[lane]);
                }
            }
            // Without this copy, the compiler keeps the sums of narrow panels in memory during the loop.
            let sums = std::hint::black_box(sums);
            // A sum below the cap is exact. One that reached it is made again in full width.
            if sums.iter().fold(0, |most, &sum| sum.max(most)) < u8::MAX {
                for lane in 0..LANES {
                    dots[lane] = dots[lane].wrapping_add(&sums[lane].into());
                }
            } else {
                self.add(&mut dots, ones.iter().map(|&dimension| (dimension, 1)));
            }
        }
        dots
    }

    #[inline(always)]
    fn add(&self, dots: &mut [T; LANES], entries: impl Iterator<Item = (Slot, u32)>) {
        if self.counts.is_empty() {
            self.add_from(self.bytes, dots, entries)
        } else {
            self.add_from(self.counts, dots, entries)
        }
    }

    #[inline(always)]
    fn add_from<C: Copy + Into<T>>(
        &self,
        lines: &[[C; LANES]],
        dots: &mut [T; LANES],
        entries: impl Iterator<Item = (Slot, u32)>,
    ) {
        for (dimension, count) in entries {
            let (line, count) = (&lines[self.line_of[dimension as usize] as usize], T::wrap(count));
            for lane in 0..LANES {
                dots[lane] = dots[lane].wrapping_add(&line[lane].into().wrapping_mul(&count));
            }
        }
    }
}
