//! Keeps track of the stored lists that are behind the model's.
//!
//! One photo changes the last digits of thousands of lists. The model computes them all, but only those that are off by
//! more than the tolerance are *due*, and stored at once. The others *wait*. Storing all of those *settles* the space.
//!
//! A tag is *unsettled* if its scores have changed since then. That is stored with its statistics. Every other score in
//! a stored list is still true, so a new model gets the exact lists by scoring the unsettled tags again.

use rayon::prelude::*;

use super::Model;
use crate::scoring::Slot;
use crate::{List, TagId};

/// The lists that wait.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Waiting {
    pub lists: usize,
    pub entries: usize,
}

/// How a stored list stands to the model's.
#[derive(Clone, PartialEq)]
pub(super) enum Stored {
    Exact,
    Behind(List),
    Unknown,
}

#[derive(Default)]
pub(super) struct Ledger {
    /// By slot. It is empty before the first batch.
    pub stored: Vec<Stored>,
    /// By tag id.
    unsettled: Vec<bool>,
    /// The unsettled tags that this model has yet to score.
    pub overdue: Vec<Slot>,
}

impl Ledger {
    /// Takes what a list was before it changed.
    pub fn note_change(&mut self, slot: Slot, old: Stored) -> Slot {
        if let Some(stored @ Stored::Exact) = self.stored.get_mut(slot as usize) {
            *stored = old;
        }
        slot
    }

    pub fn is_unsettled(&self, tag: TagId) -> bool {
        self.unsettled.get(tag as usize).is_some_and(|&is_unsettled| is_unsettled)
    }

    pub fn unsettle(&mut self, tag: TagId) {
        self.unsettled.resize(self.unsettled.len().max(tag as usize + 1), false);
        self.unsettled[tag as usize] = true;
    }
}

impl Model {
    /// Puts back that `stats` gave a tag as unsettled. The lists are exact again after the next `apply`.
    pub fn restore_unsettled(&mut self, tag: TagId) {
        self.ledger.unsettle(tag);
        self.ledger.overdue.extend(self.slot(tag));
    }

    /// Whether the lists are still as they were stored, and so may be inexact.
    pub fn is_overdue(&self) -> bool {
        !self.ledger.overdue.is_empty()
    }

    /// The lists that must be stored now, which from here on count as stored. If some tag has `left` the vocabulary,
    /// any stored list may hold it. Otherwise only the `relisted` can have become due.
    pub(super) fn take_due(&mut self, relisted: &[Slot], left: bool) -> Vec<Slot> {
        let (shown, tolerance) = (self.settings.lists.shown(), self.settings.tolerance);
        let candidates = if left { &Vec::from_iter(self.waiting_slots()) } else { relisted };
        let is_in_vocabulary = |slot: Slot| self.holds(self.tag_of[slot as usize]);
        let stops_waiting = |&slot: &Slot| {
            let (stored, exact) = match &self.ledger.stored[slot as usize] {
                Stored::Exact => return None,
                Stored::Behind(stored) => (stored, &self.lists[slot as usize]),
                Stored::Unknown => return Some((slot, true)),
            };
            let may_wait = || {
                let is_valid = !left || stored.entries.iter().all(|entry| is_in_vocabulary(entry.tag));
                tolerance > 0.0 && is_valid && is_in_vocabulary(slot) && stored.is_within(tolerance, exact, shown)
            };
            if stored == exact { Some((slot, false)) } else { (!may_wait()).then_some((slot, true)) }
        };
        let stopped: Vec<(Slot, bool)> = candidates.par_iter().with_min_len(1024).filter_map(stops_waiting).collect();
        stopped.iter().for_each(|&(slot, _)| self.ledger.stored[slot as usize] = Stored::Exact);
        stopped.into_iter().filter_map(|(slot, is_due)| is_due.then_some(slot)).collect()
    }

    fn waiting_slots(&self) -> impl Iterator<Item = Slot> {
        (0..).zip(&self.ledger.stored).filter_map(|(slot, stored)| (*stored != Stored::Exact).then_some(slot))
    }

    pub fn waiting(&self) -> Waiting {
        let add = |sum: Waiting, slot: Slot| Waiting {
            lists: sum.lists + 1,
            entries: sum.entries + self.lists[slot as usize].entries.len(),
        };
        self.waiting_slots().fold(Waiting::default(), add)
    }

    /// Offers each waiting list to `store`, until that refuses one.
    pub fn store_waiting(&mut self, mut store: impl FnMut(TagId, List) -> bool) {
        for slot in Vec::from_iter(self.waiting_slots()) {
            let tag = self.tag_of[slot as usize];
            if !store(tag, self.list(tag)) {
                return;
            }
            self.ledger.stored[slot as usize] = Stored::Exact;
        }
    }

    /// If all stored lists are exact, no tag is unsettled any more. Returns those that were.
    pub fn clear_unsettled(&mut self) -> Vec<TagId> {
        if self.is_overdue() || self.waiting_slots().next().is_some() {
            return Vec::new();
        }
        (0..).zip(std::mem::take(&mut self.ledger.unsettled)).filter_map(|(tag, was)| was.then_some(tag)).collect()
    }
}
