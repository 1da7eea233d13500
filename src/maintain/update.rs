//! Carries changes of the counts through to the lists, whether they come from items or from shards.

use std::collections::BTreeMap;

use tagsim_core::{Change, Row, Strategy, TagId};

use super::cache::{self, Loaded};
use super::settling::{self, Allowance};
use super::{Applier, Refreshed, entering};
use crate::compute::{Compute, STEPS_IN_A_ROW};
use crate::pg::{OrRaise, process, transaction};
use crate::progress::Phase;
use crate::storage::{State, Storage, Totals};

/// The most that one changed pair takes on its way.
const BYTES_PER_PAIR: usize = 96;

/// A refresh that is under way.
pub struct Update<'a> {
    pub applier: &'a Applier,
    pub storage: &'a Storage,
    pub compute: &'a Compute,
    pub loaded: Loaded,
    pub state: State,
    strategy: Strategy,
    report: &'a mut Refreshed,
    /// The tags whose statistics have changed.
    touched: Vec<TagId>,
}

impl<'a> Update<'a> {
    pub fn begin(
        applier: &'a Applier,
        storage: &'a Storage,
        state: State,
        strategy: Strategy,
        report: &'a mut Refreshed,
        compute: &'a Compute,
    ) -> Self {
        let loaded = cache::take(&applier.space, &state, storage, compute);
        if state.is_format_1 && !applier.keeps_rare_pairs() && u64::from(state.tag_ids) > state.vocabulary {
            // Format 1 holds the pairs of all tags.
            storage.counts.replace(state.tag_ids, |tag| loaded.model.row(tag), compute);
        }
        Self { applier, storage, compute, loaded, state, strategy, report, touched: Vec::new() }
    }

    /// Whether a change of so many pairs takes at most half of the memory that is left.
    pub fn fits(&self, pairs: usize) -> bool {
        pairs * BYTES_PER_PAIR <= self.compute.free_memory() / 2
    }

    pub fn add_totals(&mut self, totals: Totals) {
        self.state.items = self.state.items.saturating_add_signed(totals.items);
        self.state.skipped_items = self.state.skipped_items.saturating_add_signed(totals.skipped_items);
        self.state.skipped_tags = self.state.skipped_tags.saturating_add_signed(totals.skipped_tags);
        self.report.items += totals.changed as u64;
    }

    /// The item store must hold the change already.
    pub fn apply(&mut self, change: &Change) {
        let Loaded { dictionary, model, .. } = &mut self.loaded;
        let admitted = model.admit(change, |a, b| dictionary.compare(a, b)).or_raise();
        let was_stored: Vec<bool> = change.items.iter().map(|&(tag, _)| model.holds(tag)).collect();
        let entering = if self.applier.keeps_rare_pairs() {
            self.store_counts(&change.pairs);
            self.stored_rows(&admitted)
        } else {
            entering::rows(&admitted, change, &mut self.loaded, &self.storage.items, self.compute)
        };

        self.compute.enter(Phase::Scoring, 0);
        let (model, strategy) = (&mut self.loaded.model, self.strategy);
        let applied = self.compute.run(|monitor| model.apply(change, &entering, strategy, monitor));
        if !self.applier.keeps_rare_pairs() {
            self.store_counts(&applied.pairs);
        }
        let mut rows: BTreeMap<TagId, bool> = applied.due.iter().map(|&tag| (tag, true)).collect();
        let changed = change.items.iter().map(|&(tag, _)| tag);
        rows.extend(changed.clone().zip(was_stored).filter(|&(tag, stored)| stored != self.loaded.model.holds(tag)));
        self.store_lists(rows);

        self.report.strategy = Some(applied.strategy);
        self.report.new_tags += admitted.len() as u64;
        self.report.dirty_tags += applied.pairs.chunk_by(|a, b| a.0.0 == b.0.0).count() as u64;
        self.report.lists_written += applied.due.len() as u64;
        self.touched.extend(changed.chain(applied.stale));
        self.touched.sort_unstable();
        self.touched.dedup();
    }

    fn store_counts(&mut self, pairs: &[((TagId, TagId), i64)]) {
        self.compute.enter(Phase::Writing, 0);
        self.storage.counts.change(pairs, self.compute);
        self.report.changed_counts += pairs.len() as u64 / 2;
    }

    fn stored_rows(&self, tags: &[TagId]) -> Vec<(TagId, Row)> {
        let mut counts = self.storage.counts.reader();
        tags.iter().map(|&tag| (tag, counts.row(tag))).inspect(|_| self.compute.step(64)).collect()
    }

    /// Takes each tag whose row changes, and whether that row exists already.
    fn store_lists(&self, rows: BTreeMap<TagId, bool>) {
        let Loaded { dictionary, model, .. } = &self.loaded;
        self.compute.enter(Phase::Writing, u64::from(STEPS_IN_A_ROW) * rows.len() as u64);
        let mut writer = self.storage.tags.writer(dictionary, model.settings.lists);
        for (tag, stored) in rows {
            self.compute.step(STEPS_IN_A_ROW);
            if !stored {
                writer.insert(tag, model.list(tag));
            } else if model.holds(tag) {
                writer.update(tag, model.list(tag));
            } else {
                writer.delete(tag);
            }
        }
        transaction::see_own_writes();
    }

    /// Stores the names of new tags, and frees the ids of those `seen` that no item has any more.
    pub fn store_names(&mut self, new_tags: Vec<TagId>, mut seen: Vec<TagId>) {
        let Loaded { dictionary, model, .. } = &mut self.loaded;
        seen.retain(|&tag| model.items(tag) == 0);
        seen.iter().for_each(|&tag| dictionary.remove(tag));
        self.storage.names.write(dictionary, new_tags.into_iter().chain(seen), self.compute);
    }

    /// Stores the lists that wait, as far as this is the time for it.
    fn store_waiting_lists(&mut self) {
        let Self { applier, storage, compute, loaded: Loaded { dictionary, model, .. }, state, report, .. } = self;
        let tolerance = state.unsettled.map_or(0.0, |old| old.tolerance).max(model.settings.tolerance);
        state.unsettled = settling::unsettled(model.waiting(), tolerance);
        let is_busy = || transaction::with_latest_snapshot(|| storage.queue.has_keys());
        let Some(allowance) = applier.allowance(state, is_busy) else { return };

        compute.enter(Phase::Writing, u64::from(STEPS_IN_A_ROW) * model.waiting().lists as u64);
        let (mut writer, start) = (storage.tags.writer(dictionary, model.settings.lists), transaction::wal_so_far());
        let written = || transaction::wal_so_far() - start;
        model.store_waiting(|tag, list| {
            if matches!(allowance, Allowance::FromBudget(bytes) if written() >= bytes) {
                return false;
            }
            compute.step(STEPS_IN_A_ROW);
            writer.update(tag, list);
            report.lists_written += 1;
            true
        });
        if let Allowance::FromBudget(_) = allowance {
            state.spent = settling::spend(state.spent, written());
        }
        state.unsettled = settling::unsettled(model.waiting(), tolerance);
    }

    /// Stores the statistics and the state, and keeps the model for the next refresh.
    pub fn finish(mut self) -> State {
        if self.loaded.model.is_overdue() {
            self.apply(&Change::default());
        }
        self.store_waiting_lists();
        let Loaded { dictionary, model, .. } = &mut self.loaded;
        self.touched.extend(model.clear_unsettled());
        self.storage.stats.write(model, self.touched.into_iter(), self.compute);
        let state = State {
            is_format_1: false,
            token: process::random(),
            tag_ids: dictionary.ids() as u32,
            vocabulary: model.vocabulary().len() as u64,
            last_refresh: Some(transaction::now()),
            failure: None,
            ..self.state
        };
        self.storage.state.write(&state);
        cache::keep(self.applier.space.id, &state, self.loaded);
        state
    }
}
