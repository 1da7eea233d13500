//! Offers the kernel's dot products to both tags' lists.
//!
//! The shortlists leave the collector for this, and are kept by block: side by side, under one lock, and in the cache
//! of the one thread that streams the block.

use std::sync::{Mutex, MutexGuard};

use crossbeam_utils::CachePadded;

use super::block::Block;
use super::panel::Lane;
use super::shortlist::{Key, Shortlist};
use super::sweep::{Leaders, Sink, Tile};
use super::{Collector, Slot};
use crate::Measure;

#[derive(Clone, Copy, Default)]
struct Tag {
    squared_length: u64,
    rank: u32,
    /// Slightly below the true length: see `MARGIN` in the collector.
    length: f32,
}

struct Seat {
    tag: Tag,
    shortlist: Shortlist,
}

pub(super) struct Standings<'a> {
    collector: &'a Collector<'a>,
    /// By the block's number.
    seats: Vec<CachePadded<Mutex<Vec<Seat>>>>,
}

impl<'a> Standings<'a> {
    /// The blocks must come in the order of their numbers.
    pub fn open(collector: &'a Collector<'a>, blocks: &[Block]) -> Self {
        let seat = |&slot: &Slot| {
            let (squared_length, rank) =
                (collector.vectors.squared_length(slot), collector.vectors.ranks[slot as usize]);
            let tag = Tag { squared_length, rank, length: collector.lengths[slot as usize] };
            Seat { tag, shortlist: collector.shortlist(slot).take() }
        };
        let seats = |block: &Block| Mutex::new(block.slots.iter().map(seat).collect()).into();
        Self { collector, seats: blocks.iter().map(seats).collect() }
    }

    pub fn close(self, blocks: &[Block]) {
        for block in blocks {
            for (&slot, seat) in block.slots.iter().zip(self.seats(block).drain(..)) {
                self.collector.change(slot, |shortlist| shortlist.absorb(seat.shortlist, self.collector.kept));
            }
        }
    }

    fn seats(&self, block: &Block) -> MutexGuard<'_, Vec<Seat>> {
        self.seats[block.number].lock().expect("no holder panics")
    }
}

/// What a sweep knows of its leaders, by lane. Their offers wait until it lets go of the streamed block.
pub(super) struct Lanes<const LANES: usize> {
    tags: [Tag; LANES],
    /// Floor times length.
    needs: [f32; LANES],
    count: usize,
    offers: Vec<(usize, Key)>,
}

impl Seat {
    #[inline(always)]
    fn need(&self) -> f32 {
        self.shortlist.floor.score() * self.tag.length
    }
}

impl Sink for Standings<'_> {
    type Lanes<const LANES: usize> = Lanes<LANES>;

    fn lanes<const LANES: usize>(&self, leaders: &Leaders) -> Lanes<LANES> {
        let count = leaders.places.len();
        let mut lanes = Lanes { tags: [Tag::default(); LANES], needs: [f32::MAX; LANES], count, offers: Vec::new() };
        for (lane, seat) in self.seats(leaders.block)[leaders.places.clone()].iter().enumerate() {
            (lanes.tags[lane], lanes.needs[lane]) = (seat.tag, seat.need());
        }
        lanes
    }

    #[inline(always)]
    fn take<T: Lane, const LANES: usize>(&self, lanes: &mut Lanes<LANES>, leaders: &Leaders, tile: Tile<T, LANES>) {
        let own = (tile.block.number == leaders.block.number).then_some(leaders.places.start);
        lanes.meet(&tile, &mut self.seats(tile.block), own, self.collector.kept);
        if !lanes.offers.is_empty() {
            let seats = &mut self.seats(leaders.block)[leaders.places.clone()];
            for (lane, key) in lanes.offers.drain(..) {
                seats[lane].shortlist.offer(key, self.collector.kept);
                lanes.needs[lane] = seats[lane].need();
            }
        }
    }
}

impl<const LANES: usize> Lanes<LANES> {
    /// Offers the tile's scores to its rows' lists, and queues the offers to the leaders' lists.
    ///
    /// If the leaders are from the tile's own block, `own` is the first leader's place in it.
    #[inline(always)]
    fn meet<T: Lane>(&mut self, tile: &Tile<T, LANES>, seats: &mut [Seat], own: Option<usize>, kept: usize) {
        let (shortest_leader, shortest_row) = (self.tags[self.count - 1].length, seats[seats.len() - 1].tag.length);
        let mut leaders_need = [T::from(0); LANES];
        for (least, need) in leaders_need.iter_mut().zip(&self.needs) {
            *least = least_dot(need * shortest_row);
        }

        // In their own block, a row meets only the leaders before it.
        for (place, seat) in seats.iter_mut().enumerate().skip(own.unwrap_or(0)) {
            let met = own.map_or(self.count, |first| self.count.min(place - first));
            let row_needs = least_dot(seat.need() * shortest_leader);
            let dots = tile.dots(place);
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
                let score =
                    Measure::Cosine.score(dots[lane].as_(), self.tags[lane].squared_length, seat.tag.squared_length);
                seat.shortlist.offer(Key::new(score, self.tags[lane].rank), kept);
                if dots[lane] >= leaders_need[lane] {
                    self.offers.push((lane, Key::new(score, seat.tag.rank)));
                }
            }
        }
    }
}

/// The least integer above `bound`, or the greatest that a lane holds. No lower dot product can enter the list.
#[inline(always)]
fn least_dot<T: Lane>(bound: f32) -> T {
    let below = T::at_most(bound);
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
