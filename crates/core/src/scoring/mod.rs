//! Finds each tag's best partners. The kernel scores many tags at once and `Dots` scores one; both work in exact
//! integers and report to a `Collector`.

mod block;
mod collector;
mod components;
mod dots;
pub(crate) mod kernel;
mod panel;
mod recorder;
mod schedule;
mod shortlist;
mod standings;
mod sweep;

pub(crate) use block::BLOCK_ROWS;
pub(crate) use collector::Collector;
pub use dots::Dots;
pub(crate) use kernel::Job;

use crate::Row;

/// A tag's place among the vectors. Slots are dense, while most tag ids may lie outside the vocabulary.
pub(crate) type Slot = u32;

/// The vocabulary's vectors, by slot.
#[derive(Default)]
pub(crate) struct Vectors {
    pub rows: Vec<Row>,
    pub squared_lengths: Vec<u64>,
    /// Each slot's place in the order of the tags' values, which breaks ties.
    pub ranks: Vec<u32>,
    /// The slot at each rank.
    pub ranked: Vec<Slot>,
}

impl Vectors {
    pub fn slots(&self) -> usize {
        self.rows.len()
    }

    pub fn row(&self, slot: Slot) -> &Row {
        &self.rows[slot as usize]
    }

    /// How many entries these slots' rows hold.
    pub fn entries(&self, slots: &[Slot]) -> usize {
        slots.iter().map(|&slot| self.row(slot).nnz()).sum()
    }

    pub fn squared_length(&self, slot: Slot) -> u64 {
        self.squared_lengths[slot as usize]
    }
}
