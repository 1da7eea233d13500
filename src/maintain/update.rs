//! Carries changes of the counts through to the lists, whether they come from items or from shards.

use std::collections::BTreeMap;

use tagsim_core::{Change, Strategy, TagId};

use super::Refreshed;
use super::cache::{self, Loaded};
use crate::compute::{Compute, STEPS_IN_A_ROW};
use crate::pg::allocator::memory_in_use;
use crate::pg::{OrRaise, process, transaction};
use crate::progress::Phase;
use crate::space::Space;
use crate::storage::{State, Storage, Totals};

/// The most that one changed pair takes on its way.
const BYTES_PER_PAIR: usize = 96;

/// A refresh that is under way.
pub struct Update<'a> {
    pub space: &'a Space,
    pub storage: &'a Storage,
    pub compute: &'a Compute,
    pub loaded: Loaded,
    pub state: State,
    strategy: Strategy,
    report: &'a mut Refreshed,
}

impl<'a> Update<'a> {
    pub fn begin(
        space: &'a Space,
        storage: &'a Storage,
        state: State,
        strategy: Strategy,
        report: &'a mut Refreshed,
        compute: &'a Compute,
    ) -> Self {
        let loaded = cache::take(space, &state, storage, compute);
        Self { space, storage, compute, loaded, state, strategy, report }
    }

    /// Whether a change of so many pairs takes at most half of the memory that is left.
    pub fn fits(&self, pairs: usize) -> bool {
        pairs * BYTES_PER_PAIR <= self.compute.memory_limit().saturating_sub(memory_in_use()) / 2
    }

    pub fn add_totals(&mut self, totals: Totals) {
        self.state.items = self.state.items.saturating_add_signed(totals.items);
        self.state.skipped_items = self.state.skipped_items.saturating_add_signed(totals.skipped_items);
        self.report.items += totals.changed as u64;
    }

    pub fn apply(&mut self, change: &Change) {
        let Self { storage, loaded: Loaded { dictionary, model, .. }, strategy, report, compute, .. } = self;
        let admitted = model.admit(change, |a, b| dictionary.compare(a, b)).or_raise();

        compute.enter(Phase::Writing, 0);
        storage.counts.change(&change.pairs, compute);
        transaction::see_own_writes();

        compute.enter(Phase::Scoring, 0);
        let mut counts = storage.counts.reader();
        let entering: Vec<_> =
            admitted.iter().map(|&tag| (tag, counts.row(tag))).inspect(|_| compute.step(64)).collect();
        let was_stored: Vec<bool> = change.items.iter().map(|&(tag, _)| model.holds(tag)).collect();
        let applied = compute.run(|monitor| model.apply(change, &entering, *strategy, monitor));

        // Each tag whose row changes, and whether that row exists already.
        let mut rows: BTreeMap<TagId, bool> = applied.relisted.iter().map(|&tag| (tag, true)).collect();
        let changed = change.items.iter().map(|&(tag, _)| tag);
        rows.extend(changed.clone().zip(was_stored).filter(|&(tag, stored)| stored != model.holds(tag)));
        compute.enter(Phase::Writing, u64::from(STEPS_IN_A_ROW) * rows.len() as u64);
        let mut writer = storage.tags.writer(dictionary, model.settings.lists);
        for (tag, stored) in rows {
            compute.step(STEPS_IN_A_ROW);
            if !stored {
                writer.insert(tag, model.list(tag));
            } else if model.holds(tag) {
                writer.update(tag, model.list(tag));
            } else {
                writer.delete(tag);
            }
        }
        storage.stats.write(model, changed.chain(applied.dirty.iter().copied()), compute);
        transaction::see_own_writes();

        report.strategy = Some(applied.strategy);
        report.changed_counts += change.pairs.len() as u64 / 2;
        report.new_tags += admitted.len() as u64;
        report.dirty_tags += applied.dirty.len() as u64;
        report.lists_written += applied.relisted.len() as u64;
    }

    /// Stores the names of new tags, and frees the ids of those `seen` that no item has any more.
    pub fn settle_names(&mut self, new_tags: Vec<TagId>, mut seen: Vec<TagId>) {
        let Loaded { dictionary, model, .. } = &mut self.loaded;
        seen.retain(|&tag| model.items(tag) == 0);
        seen.iter().for_each(|&tag| dictionary.remove(tag));
        self.storage.names.write(dictionary, new_tags.into_iter().chain(seen), self.compute);
    }

    /// Stores the state, and keeps the model for the next refresh.
    pub fn finish(self) -> State {
        let state = State {
            token: process::random(),
            tag_ids: self.loaded.dictionary.ids() as u32,
            vocabulary: self.loaded.model.vocabulary().len() as u64,
            last_refresh: Some(transaction::now()),
            failure: None,
            ..self.state
        };
        self.storage.state.write(&state);
        cache::keep(self.space.id, &state, self.loaded);
        state
    }
}
