//! Keeps weighted vectors in step with the counts that they come from.
//!
//! A weight moves if its count does, or the level of either tag. A tag whose level moves has *stepped*, which may change
//! its whole row and column. A step of the total's level changes nearly all weights.

use itertools::Itertools;
use rayon::prelude::*;

use super::delta::Delta;
use crate::scoring::Slot;
use crate::weighting::{Levels, row_sums};
use crate::{Monitor, Result, Row, RowBuilder, entries};

/// Changes are listed one by one while they are fewer than this, or than one for so many counts.
const FEW_CHANGES: usize = 1 << 16;
const COUNTS_PER_CHANGE: usize = 16;

/// All by slot.
pub(super) struct Ppmi {
    pub counts: Vec<Row>,
    sums: Vec<u64>,
    pub levels: Levels,
}

impl Ppmi {
    pub fn new(counts: Vec<Row>) -> Self {
        let sums = row_sums(&counts);
        Self { levels: Levels::of(&sums), counts, sums }
    }

    pub fn add_slot(&mut self) {
        self.counts.push(RowBuilder::empty());
        self.sums.push(0);
        self.levels.rows.push(0);
    }

    /// Takes in a change of the counts. Returns what that adds to the `vectors`, or `None` if it is too much to list.
    pub fn follow(&mut self, counted: &Delta, vectors: &[Row], monitor: &dyn Monitor) -> Result<Option<Delta>> {
        counted.add_to(&mut self.counts, monitor)?;
        for (slot, changes) in counted.rows() {
            let sum = &mut self.sums[slot as usize];
            *sum = sum.wrapping_add_signed(changes.iter().map(|&(_, difference)| difference).sum());
        }
        let old = std::mem::replace(&mut self.levels, Levels::of(&self.sums));
        let Self { counts, levels, .. } = &*self;
        let has_stepped = |slot: Slot| old.rows[slot as usize] != levels.rows[slot as usize];
        let stepped: Vec<Slot> = counted.dirty().iter().copied().filter(|&slot| has_stepped(slot)).collect();
        let most = counted.entries() + 2 * stepped.iter().map(|&slot| counts[slot as usize].nnz()).sum::<usize>();
        let is_much = most > FEW_CHANGES && most > counts.iter().map(Row::nnz).sum::<usize>() / COUNTS_PER_CHANGE;
        if old.total != levels.total || is_much {
            return Ok(None);
        }

        monitor.check(most * Delta::BYTES_PER_ENTRY)?;
        let mut changes = Vec::with_capacity(most);
        let at = |rows: &[Row], slot: Slot, other: Slot| rows[slot as usize].get(other as usize).copied().unwrap_or(0);
        for (slot, row) in counted.rows().filter(|&(slot, _)| !has_stepped(slot)) {
            for &(other, _) in row.iter().filter(|&&(other, _)| !has_stepped(other)) {
                let new = levels.weight(slot, other, at(counts, slot, other));
                changes.push(((slot, other), i64::from(new) - i64::from(at(vectors, slot, other))));
            }
        }
        for slot in stepped {
            let new = levels.vector(slot, &counts[slot as usize], monitor)?;
            for pair in entries(&vectors[slot as usize]).merge_join_by(entries(&new), |a, b| a.0.cmp(&b.0)) {
                let signed = pair.map_any(|(other, old)| (other, -i64::from(old)), |(other, new)| (other, new.into()));
                let (other, difference) = signed.reduce(|old, new| (old.0, old.1 + new.1));
                changes.push(((slot, other), difference));
                if !has_stepped(other) {
                    changes.push(((other, slot), difference));
                }
            }
        }
        changes.retain(|&(_, difference)| difference != 0);
        Ok(Some(Delta::new(changes)))
    }

    /// Makes all vectors anew. Returns the slots of those that changed, in order.
    pub fn renew(&self, vectors: &mut [Row], monitor: &dyn Monitor) -> Result<Vec<Slot>> {
        let renew = |(slot, vector): (usize, &mut Row)| {
            let new = self.levels.vector(slot as Slot, &self.counts[slot], monitor)?;
            Ok((std::mem::replace(vector, new) != *vector).then_some(slot as Slot))
        };
        vectors.par_iter_mut().enumerate().map(renew).filter_map(Result::transpose).collect()
    }
}
