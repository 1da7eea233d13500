//! A run of rows, laid out to be streamed.

use std::iter::successors;

use super::{Slot, Vectors};

pub(crate) const BLOCK_ROWS: usize = 128;
/// Comparing a streamed row's products with the lists costs as much as this many of its entries.
pub(super) const ROW_WORK: usize = 12;

/// The panel's lines for this many dimensions fit well in a core's own cache.
const FIRST_BAND: Slot = 2048;
/// With fewer entries for each row, a band costs more than it saves.
const LEAST_BAND_ENTRIES: usize = 48;

/// Up to `BLOCK_ROWS` rows, by falling length.
pub(super) struct Block<'a> {
    /// Its place among the blocks of one run of the kernel.
    pub number: usize,
    pub slots: &'a [Slot],
    pub bands: Vec<Band>,
}

/// What a block's rows hold in one range of dimensions, in one piece of memory.
pub(super) struct Band {
    /// Where each row starts in `ones` and in `others`, and where the last ends.
    starts: Vec<(u32, u32)>,
    ones: Vec<Slot>,
    others: Vec<(Slot, u32)>,
}

/// Most counts are 1. Those need no multiplication, so they stand apart.
pub(super) struct StreamedRow<'a> {
    pub ones: &'a [Slot],
    pub others: &'a [(Slot, u32)],
}

/// Where the bands start and end. Later dimensions are rarer and need fewer lines, so each band is twice as wide.
pub(super) fn band_edges(vectors: &Vectors) -> Vec<Slot> {
    let slots = vectors.slots() as Slot;
    // `C` is symmetric, so a dimension is in as many rows as its own row has entries.
    let pays = |from: Slot, to: Slot| {
        (from..to).map(|slot| vectors.row(slot).nnz()).sum::<usize>() >= LEAST_BAND_ENTRIES * vectors.slots()
    };
    let mut edges = vec![0];
    for edge in successors(Some(FIRST_BAND), |edge| edge.checked_mul(2)).take_while(|&edge| edge < slots) {
        if pays(edges[edges.len() - 1], edge) && pays(edge, slots) {
            edges.push(edge);
        }
    }
    edges.push(slots);
    edges
}

impl<'a> Block<'a> {
    /// The most memory that one entry of a row takes in a block.
    pub const BYTES_PER_ENTRY: usize = 8;

    /// What a row takes beside its entries, with the most bands that pay.
    pub const BYTES_PER_ROW: usize = 64;

    pub fn new(vectors: &Vectors, number: usize, slots: &'a [Slot], edges: &[Slot]) -> Self {
        let band = |edges: &[Slot]| {
            let inside = |&slot: &Slot| {
                let row = vectors.row(slot);
                let [start, end] = [0, 1].map(|side| row.indices().partition_point(|&other| other < edges[side]));
                (&row.indices()[start..end], &row.data()[start..end])
            };
            Band::new(&slots.iter().map(inside).collect::<Vec<_>>())
        };
        Self { number, slots, bands: edges.windows(2).map(band).collect() }
    }

    /// What streaming it takes, in entries.
    pub fn work(&self) -> usize {
        self.bands.iter().map(|band| band.ones.len() + band.others.len()).sum::<usize>() + ROW_WORK * self.slots.len()
    }
}

impl Band {
    /// Takes each row's dimensions and counts.
    fn new(rows: &[(&[Slot], &[u32])]) -> Self {
        let all: usize = rows.iter().map(|(dimensions, _)| dimensions.len()).sum();
        let ones: usize = rows.iter().map(|(_, counts)| counts.iter().filter(|&&count| count == 1).count()).sum();
        // Each entry is written to both sides and kept on one, since a branch could not be predicted.
        let (mut ones, mut others) = (vec![0; ones + 1], vec![(0, 0); all - ones + 1]);
        let (mut one, mut other) = (0, 0);
        let split = |&(dimensions, counts): &(&[Slot], &[u32])| {
            for (&dimension, &count) in dimensions.iter().zip(counts) {
                (ones[one], others[other]) = (dimension, (dimension, count));
                (one, other) = (one + usize::from(count == 1), other + usize::from(count != 1));
            }
            (one as u32, other as u32)
        };
        Self { starts: std::iter::once((0, 0)).chain(rows.iter().map(split)).collect(), ones, others }
    }

    #[inline(always)]
    pub fn row(&self, place: usize) -> StreamedRow<'_> {
        let (start, end) = (self.starts[place], self.starts[place + 1]);
        StreamedRow {
            ones: &self.ones[start.0 as usize..end.0 as usize],
            others: &self.others[start.1 as usize..end.1 as usize],
        }
    }
}
