//! Applies a change to the vectors, as tags enter and leave the vocabulary.
//!
//! The vocabulary is the tags on at least `min_count` items. The model has a row and a column of counts only for
//! those, so it cannot know the counts of a tag that enters. A batch therefore takes two calls. `Model::admit` finds
//! the entering tags and gives each a slot and a rank. The caller fetches their rows, and `Model::apply` goes on:
//!
//! 1. Update each tag's number of items, and note which tags enter or leave.
//! 2. Turn the change into a `Delta`, which covers only the vocabulary. An entering tag adds its whole row and column,
//!    and a leaving tag subtracts its own.
//! 3. Add the delta to the vectors, and compute their squared lengths again.
//! 4. Bring the lists up to date (see `rescore.rs`).
//! 5. Take the leaving tags out of the ranks.
//! 6. Find the lists that must be stored now (see `settle.rs`).

use std::cmp::Ordering;

use rayon::prelude::*;

use super::delta::Delta;
use super::settle::Stored;
use super::{Model, NO_SLOT, Strategy};
use crate::row::{add_count, changed_row, squared_length};
use crate::scoring::Slot;
use crate::{Change, List, Monitor, Result, Row, RowBuilder, TagId, entries};

/// Rows are rewritten this many at a time, so that few are in memory both old and new.
const ROWS_AT_ONCE: usize = 256;

/// What a batch did to a model.
#[derive(Debug)]
pub struct Applied {
    /// The change of the vocabulary's counts, both ways round, by rising pair.
    pub pairs: Vec<((TagId, TagId), i64)>,
    /// Tags whose scores changed: because their vector did, or their place in the hash filter.
    pub stale: Vec<TagId>,
    /// Tags whose list must be stored now.
    pub due: Vec<TagId>,
    /// The approach that scored most of the stale tags.
    pub strategy: Strategy,
}

impl Model {
    /// The first step of a batch: gives a place to the tags that the change brings into the vocabulary, and returns
    /// them by rising id. Only this step compares the tags' values, and it stays on the calling thread.
    pub fn admit(&mut self, change: &Change, mut compare: impl FnMut(TagId, TagId) -> Ordering) -> Result<Vec<TagId>> {
        let tag_ids = change.items.last().map_or(0, |&(tag, _)| tag as usize + 1).max(self.tag_ids());
        self.items.resize(tag_ids, 0);
        self.slot_of.resize(tag_ids, NO_SLOT);
        let mut entering = Vec::new();
        for &(tag, difference) in &change.items {
            if self.slot(tag).is_none() && add_count(self.items(tag), difference)? >= self.settings.min_count {
                entering.push(tag);
            }
        }
        if entering.is_empty() {
            return Ok(entering);
        }

        entering.sort_by(|&a, &b| compare(a, b));
        let old = std::mem::take(&mut self.vectors.ranked);
        let mut rest = old.as_slice();
        for &tag in &entering {
            let lower = rest.partition_point(|&slot| compare(self.tag_of[slot as usize], tag).is_lt());
            self.vectors.ranked.extend(&rest[..lower]);
            rest = &rest[lower..];
            if self.slot_of[tag as usize] == NO_SLOT {
                self.slot_of[tag as usize] = self.tag_of.len() as Slot;
                self.tag_of.push(tag);
                self.vectors.rows.push(RowBuilder::empty());
                self.vectors.squared_lengths.push(0);
                self.lists.push(List::default());
            }
            self.vectors.ranked.push(self.slot_of[tag as usize]);
        }
        self.vectors.ranked.extend(rest);
        self.number_ranks();
        entering.sort_unstable();
        Ok(entering)
    }

    /// The second step. `entering` holds each admitted tag's row of counts, as it is after the change.
    /// After an error the model is of no further use.
    pub fn apply(
        &mut self,
        change: &Change,
        entering: &[(TagId, Row)],
        strategy: Strategy,
        monitor: &dyn Monitor,
    ) -> Result<Applied> {
        let mut moves = vec![false; self.vectors.slots()];
        let mut leaving = Vec::new();
        for &(tag, difference) in &change.items {
            let before = self.slot(tag);
            self.items[tag as usize] = add_count(self.items(tag), difference)?;
            if before != self.slot(tag) {
                moves[self.slot_of[tag as usize] as usize] = true;
                leaving.extend(before);
            }
        }

        let delta = self.delta(change, entering, &leaving, &moves, monitor)?;
        let changed = delta.rows().collect::<Vec<_>>();
        for changed in changed.chunks(ROWS_AT_ONCE) {
            let change_row = |&(slot, changes): &(Slot, &[(Slot, i64)])| {
                let row = changed_row(self.vectors.row(slot), changes, monitor)?;
                Ok((slot as usize, squared_length(&row)?, row))
            };
            for (slot, squared_length, row) in changed.par_iter().map(change_row).collect::<Result<Vec<_>>>()? {
                (self.vectors.squared_lengths[slot], self.vectors.rows[slot]) = (squared_length, row);
            }
        }

        let stale = self.stale(delta.dirty(), monitor)?;
        stale.iter().for_each(|&slot| self.ledger.unsettle(self.tag_of[slot as usize]));
        let mut scored = [&stale[..], &std::mem::take(&mut self.ledger.overdue)].concat();
        scored.sort_unstable();
        scored.dedup();
        self.ledger.stored.resize(self.vectors.slots(), Stored::Exact);
        let (relisted, strategy) = self.rescore(&delta, &scored, strategy, monitor)?;
        // Leaving tags keep their ranks until now, because rescoring breaks ties against each list's old last entry.
        if !leaving.is_empty() {
            let mut ranked = std::mem::take(&mut self.vectors.ranked);
            ranked.retain(|&slot| self.slot(self.tag_of[slot as usize]).is_some());
            self.vectors.ranked = ranked;
            self.number_ranks();
        }
        let due = self.take_due(&relisted, !leaving.is_empty());
        let tag = |&slot: &Slot| self.tag_of[slot as usize];
        let by_id = |(slot, row): (Slot, &'_ [(Slot, i64)])| {
            Vec::from_iter(row.iter().map(|(other, difference)| ((tag(&slot), tag(other)), *difference)))
        };
        let mut pairs = Vec::with_capacity(delta.entries());
        pairs.extend(delta.rows().flat_map(by_id));
        pairs.par_sort_unstable_by_key(|&(pair, _)| pair);
        Ok(Applied { pairs, stale: stale.iter().map(tag).collect(), due: due.iter().map(tag).collect(), strategy })
    }

    /// The change as the vocabulary sees it: a tag that `moves` in or out brings or takes its whole row and column.
    fn delta(
        &self,
        change: &Change,
        entering: &[(TagId, Row)],
        leaving: &[Slot],
        moves: &[bool],
        monitor: &dyn Monitor,
    ) -> Result<Delta> {
        let moved_rows = entering.iter().map(|(_, row)| row).chain(leaving.iter().map(|&slot| self.vectors.row(slot)));
        let most = change.pairs.len() + 2 * moved_rows.map(Row::nnz).sum::<usize>();
        monitor.check(most * Delta::BYTES_PER_ENTRY)?;
        let mut changes = Vec::with_capacity(most);

        let stays = |tag| self.slot(tag).filter(|&slot| !moves[slot as usize]);
        for &((tag, other), difference) in &change.pairs {
            if let (Some(slot), Some(other)) = (stays(tag), stays(other)) {
                changes.push(((slot, other), difference));
            }
        }
        let mut both_ways = |slot: Slot, other: Slot, difference: i64| {
            changes.push(((slot, other), difference));
            if !moves[other as usize] {
                changes.push(((other, slot), difference));
            }
        };
        for (tag, row) in entering {
            let inside = entries(row).filter_map(|(other, count)| Some((self.slot(other)?, count)));
            inside.for_each(|(other, count)| both_ways(self.slot_of[*tag as usize], other, count.into()));
        }
        for &slot in leaving {
            entries(self.vectors.row(slot)).for_each(|(other, count)| both_ways(slot, other, -i64::from(count)));
        }
        Ok(Delta::new(changes))
    }
}
