//! Carries changes of one scope's counts through to the lists, whether they come from items or from shards.

use std::collections::BTreeMap;

use tagsim_core::{Change, Row, TagId};

use super::cache::{self, Loaded};
use super::changing::Changing;
use super::settling::{self, Allowance};
use super::{Applier, entering};
use crate::compute::{Compute, STEPS_IN_A_ROW};
use crate::pg::{OrRaise, process, transaction};
use crate::progress::Phase;
use crate::storage::{Contents, Scope, Storage, Totals};

/// The most that one changed pair takes on its way.
const BYTES_PER_PAIR: usize = 96;

pub struct Update<'a, 'whole> {
    pub whole: &'a mut Changing<'whole>,
    pub applier: &'a Applier,
    pub storage: &'a Storage,
    pub compute: &'a Compute,
    pub loaded: Loaded,
    contents: Contents,
    /// The tags whose statistics have changed.
    touched: Vec<TagId>,
}

impl<'a, 'whole> Update<'a, 'whole> {
    /// The scope must be the entered one.
    pub fn begin(whole: &'a mut Changing<'whole>, scope: &Scope) -> Self {
        let Changing { applier, storage, compute, .. } = *whole;
        let (loaded, contents) = (cache::take(&applier.space, scope, storage, compute), scope.contents);
        let was_format_1 = std::mem::take(&mut whole.state.is_format_1);
        if was_format_1 && !applier.keeps_rare_pairs() && u64::from(contents.tag_ids) > contents.vocabulary {
            // Format 1 holds the pairs of all tags.
            storage.counts.replace(contents.tag_ids, |tag| loaded.model.row(tag), compute);
        }
        Self { whole, applier, storage, compute, loaded, contents, touched: Vec::new() }
    }

    /// Whether a change of so many pairs takes at most half of the memory that is left.
    pub fn fits(&self, pairs: usize) -> bool {
        pairs * BYTES_PER_PAIR <= self.compute.free_memory() / 2
    }

    pub fn add_totals(&mut self, totals: Totals) {
        let Contents { items, skipped_items, skipped_tags, .. } = &mut self.contents;
        *items = items.saturating_add_signed(totals.items);
        *skipped_items = skipped_items.saturating_add_signed(totals.skipped_items);
        *skipped_tags = skipped_tags.saturating_add_signed(totals.skipped_tags);
        self.whole.report.items += totals.changed as u64;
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
        let (model, strategy) = (&mut self.loaded.model, self.whole.strategy);
        let applied = self.compute.run(|monitor| model.apply(change, &entering, strategy, monitor));
        if !self.applier.keeps_rare_pairs() {
            self.store_counts(&applied.pairs);
        }
        let mut rows: BTreeMap<TagId, bool> = applied.due.iter().map(|&tag| (tag, true)).collect();
        let changed = change.items.iter().map(|&(tag, _)| tag);
        rows.extend(changed.clone().zip(was_stored).filter(|&(tag, stored)| stored != self.loaded.model.holds(tag)));
        self.store_lists(rows);

        self.whole.report.strategy = Some(applied.strategy);
        self.whole.report.new_tags += admitted.len() as u64;
        let recounted = applied.pairs.chunk_by(|a, b| a.0.0 == b.0.0).map(|row| row[0].0.0);
        self.whole.report.dirty_tags += recounted.clone().count() as u64;
        self.whole.report.lists_written += applied.due.len() as u64;
        self.touched.extend(changed.chain(recounted).chain(applied.stale));
        self.touched.sort_unstable();
        self.touched.dedup();
    }

    fn store_counts(&mut self, pairs: &[((TagId, TagId), i64)]) {
        self.compute.enter(Phase::Writing, 0);
        self.storage.counts.change(pairs, self.compute);
        self.whole.report.changed_counts += pairs.len() as u64 / 2;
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
        let Self { whole, applier, storage, compute, loaded: Loaded { dictionary, model, .. }, contents, .. } = self;
        let tolerance = contents.unsettled.map_or(0.0, |old| old.tolerance).max(model.settings.tolerance);
        contents.unsettled = settling::unsettled(model.waiting(), tolerance);
        let Some(allowance) = applier.allowance(&whole.state, contents.unsettled, || whole.is_busy()) else { return };

        compute.enter(Phase::Writing, u64::from(STEPS_IN_A_ROW) * model.waiting().lists as u64);
        let (mut writer, start) = (storage.tags.writer(dictionary, model.settings.lists), transaction::wal_so_far());
        let written = || transaction::wal_so_far() - start;
        model.store_waiting(|tag, list| {
            if matches!(allowance, Allowance::FromBudget(bytes) if written() >= bytes) {
                return false;
            }
            compute.step(STEPS_IN_A_ROW);
            writer.update(tag, list);
            whole.report.lists_written += 1;
            true
        });
        if let Allowance::FromBudget(_) = allowance {
            whole.state.spent = settling::spend(whole.state.spent, written());
        }
        contents.unsettled = settling::unsettled(model.waiting(), tolerance);
    }

    /// Stores the statistics, and returns what the scope holds now.
    pub fn finish(mut self) -> (Contents, Loaded) {
        if self.loaded.model.is_overdue() {
            self.apply(&Change::default());
        }
        self.store_waiting_lists();
        let Loaded { dictionary, model, .. } = &mut self.loaded;
        self.touched.extend(model.clear_unsettled());
        self.storage.stats.write(model, self.touched.into_iter(), self.compute);
        let (tag_ids, vocabulary) = (dictionary.ids() as u32, model.vocabulary().len() as u64);
        transaction::see_own_writes();
        (
            Contents {
                token: process::random(),
                tag_ids,
                vocabulary,
                total_level: model.total_level(),
                ..self.contents
            },
            self.loaded,
        )
    }
}
