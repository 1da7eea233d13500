//! Applies a change to the vectors, as tags enter and leave the vocabulary.
//!
//! The vocabulary is the tags on at least `min_count` items. The model has a row and a column of counts only for
//! those, so it cannot know the counts of a tag that enters. A batch therefore takes two calls. `Model::admit` finds
//! the entering tags and gives each a slot and a rank. The caller fetches their rows, and `Model::apply` goes on:
//!
//! 1. Update each tag's number of items, and note which tags enter or leave.
//! 2. Turn the change into a `Delta`, which covers only the vocabulary. An entering tag adds its whole row and column,
//!    and a leaving tag subtracts its own.
//! 3. Add the delta to the vectors, or what it means for their weights (see `ppmi.rs`), and compute their squared lengths again.
//! 4. Bring the lists up to date (see `rescore.rs`).
//! 5. Take the leaving tags out of the ranks.
//! 6. Find the lists that must be stored now (see `settle.rs`).

use std::cmp::Ordering;

use rayon::prelude::*;

use super::delta::Delta;
use super::settle::Stored;
use super::{Model, NO_SLOT, Strategy};
use crate::row::{add_count, squared_length};
use crate::scoring::{Slot, Vectors};
use crate::{Change, List, Monitor, Result, Row, RowBuilder, TagId, entries};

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
                self.ppmi.iter_mut().for_each(|ppmi| ppmi.add_slot());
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

        let counted = self.delta(change, entering, &leaving, &moves, monitor)?;
        let (dirty, weighed) = self.change_vectors(&counted, monitor)?;
        let stale = self.stale(&dirty, monitor)?;
        stale.iter().for_each(|&slot| self.ledger.unsettle(self.tag_of[slot as usize]));
        let mut scored = [&stale[..], &std::mem::take(&mut self.ledger.overdue)].concat();
        scored.sort_unstable();
        scored.dedup();
        self.ledger.stored.resize(self.vectors.slots(), Stored::Exact);
        let (relisted, strategy) = self.rescore(weighed.as_ref().unwrap_or(&counted), &scored, strategy, monitor)?;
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
        let mut pairs = Vec::with_capacity(counted.entries());
        pairs.extend(counted.rows().flat_map(by_id));
        pairs.par_sort_unstable_by_key(|&(pair, _)| pair);
        Ok(Applied { pairs, stale: stale.iter().map(tag).collect(), due: due.iter().map(tag).collect(), strategy })
    }

    /// Returns the slots whose vectors changed. Under weights, also the change that the known dot products must follow.
    fn change_vectors(&mut self, counted: &Delta, monitor: &dyn Monitor) -> Result<(Vec<Slot>, Option<Delta>)> {
        let Vectors { rows, squared_lengths, .. } = &mut self.vectors;
        let (dirty, weighed) = match &mut self.ppmi {
            None => {
                counted.add_to(rows, monitor)?;
                (counted.dirty().to_vec(), None)
            }
            Some(ppmi) => match ppmi.follow(counted, rows, monitor)? {
                Some(weighed) => {
                    weighed.add_to(rows, monitor)?;
                    (weighed.dirty().to_vec(), Some(weighed))
                }
                None => {
                    self.known.clear();
                    (ppmi.renew(rows, monitor)?, Some(Delta::new(Vec::new())))
                }
            },
        };
        let lengths: Vec<u64> =
            dirty.par_iter().map(|&slot| squared_length(&rows[slot as usize])).collect::<Result<_>>()?;
        dirty.iter().zip(lengths).for_each(|(&slot, length)| squared_lengths[slot as usize] = length);
        Ok((dirty, weighed))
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
        let moved_rows =
            entering.iter().map(|(_, row)| row).chain(leaving.iter().map(|&slot| &self.counts()[slot as usize]));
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
            entries(&self.counts()[slot as usize]).for_each(|(other, count)| both_ways(slot, other, -i64::from(count)));
        }
        Ok(Delta::new(changes))
    }
}
