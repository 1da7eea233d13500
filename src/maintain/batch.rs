//! Carries a batch of changed items through the counts to the lists.

use std::collections::BTreeMap;

use tagsim_core::{Change, Incidence, Strategy, TagId};

use super::Refreshed;
use super::cache::Loaded;
use crate::compute::Compute;
use crate::pg::allocator::memory_in_use;
use crate::pg::{OrRaise, transaction};
use crate::progress::Phase;
use crate::source::TagSet;
use crate::storage::{State, Storage};

/// The most that one changed pair takes on its way.
const BYTES_PER_PAIR: usize = 96;

#[derive(Default)]
pub struct Batch {
    before: Incidence,
    after: Incidence,
    pairs: usize,
}

impl Batch {
    /// Notes that an item's tags changed. `None` is no item, and no tags is a skipped one.
    pub fn replace(&mut self, old: Option<TagSet>, new: Option<TagSet>, state: &mut State) {
        for (tags, incidence, change) in [(old, &mut self.before, -1), (new, &mut self.after, 1)] {
            let Some(tags) = tags else { continue };
            let total = if tags.is_empty() { &mut state.skipped_items } else { &mut state.items };
            *total = total.saturating_add_signed(change);
            self.pairs += tags.len().pow(2);
            incidence.push(&tags);
        }
    }

    /// Whether applying the batch could take half of the memory that is left.
    pub fn is_full(&self, tag_ids: usize, compute: &Compute) -> bool {
        let pairs = self.pairs.min(tag_ids.pow(2)) + self.before.tags().len() + self.after.tags().len();
        pairs * BYTES_PER_PAIR > compute.memory_limit().saturating_sub(memory_in_use()) / 2
    }

    pub fn apply(
        self,
        storage: &Storage,
        loaded: &mut Loaded,
        strategy: Strategy,
        report: &mut Refreshed,
        compute: &Compute,
    ) {
        let Loaded { dictionary, model, .. } = loaded;
        compute.enter(Phase::Counting, 0);
        let change = compute.run(|monitor| Change::between(&self.before, &self.after, monitor));
        drop(self);
        let admitted = model.admit(&change, |a, b| dictionary.compare(a, b)).or_raise();

        compute.enter(Phase::Writing, 0);
        storage.counts.change(&change.pairs, compute);
        transaction::see_own_writes();

        compute.enter(Phase::Scoring, 0);
        let mut counts = storage.counts.reader();
        let entering: Vec<_> =
            admitted.iter().map(|&tag| (tag, counts.row(tag))).inspect(|_| compute.step(64)).collect();
        let was_stored: Vec<bool> = change.items.iter().map(|&(tag, _)| model.holds(tag)).collect();
        let applied = compute.run(|monitor| model.apply(&change, &entering, strategy, monitor));

        // Each tag whose row changes, and whether it has one now.
        let mut rows: BTreeMap<TagId, bool> = applied.relisted.iter().map(|&tag| (tag, true)).collect();
        let changed = change.items.iter().map(|&(tag, _)| tag);
        rows.extend(changed.clone().zip(was_stored).filter(|&(tag, stored)| stored != model.holds(tag)));
        compute.enter(Phase::Writing, 16 * rows.len() as u64);
        let mut writer = storage.tags.writer(dictionary, model.settings.lists);
        for (tag, stored) in rows {
            compute.step(16);
            match (stored, model.holds(tag)) {
                (false, _) => writer.insert(tag, model.list(tag)),
                (true, true) => writer.update(tag, model.list(tag)),
                (true, false) => writer.delete(tag),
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
}
