//! Works off a space's queue.
//!
//! One snapshot reads both the queue and the queued items' tags, and exactly the queue rows that it saw are deleted. If
//! a write commits too late for that snapshot, its queue row stays, and the next refresh applies it.

use tagsim_core::{Strategy, TagId, named};

use super::batch::Batch;
use super::cache;
use super::update::Update;
use super::upstream::{Rebuilds, Recount};
use super::{Applier, Pending};
use crate::compute::{Compute, STEPS_IN_A_ROW};
use crate::pg::lock::Mode;
use crate::pg::{Scratch, transaction};
use crate::progress::Phase;
use crate::source::Source;
use crate::storage::Storage;

/// A round's keys take at most this share of the memory. Their tags and counts take far more.
const KEYS_SHARE: usize = 64;
const MOST_KEY_BYTES: usize = 32 << 20;
/// Reading the whole source is so many times faster for each item than looking items up.
const SCAN_ADVANTAGE: u64 = 6;
/// Fewer keys than this never lead to a rebuild. A feed waits longer, since its coordinator then reads all shards again.
const LEAST_KEYS_FOR_REBUILD: u64 = 10_000;
const LEAST_KEYS_FOR_FEED_REBUILD: u64 = 250_000;

#[derive(Default)]
pub struct Refreshed {
    /// `None` for a rebuild, or if nothing was queued.
    pub strategy: Option<Strategy>,
    pub rebuilt: bool,
    pub items: u64,
    pub changed_counts: u64,
    pub new_tags: u64,
    pub dirty_tags: u64,
    pub lists_written: u64,
}

impl Applier {
    /// Applies all that is queued, under the snapshot that read `pending`.
    pub(super) fn work_off_queue(
        &self,
        Pending { state, mut backlog }: Pending,
        strategy: Strategy,
        rebuilds: Rebuilds,
        compute: &Compute,
    ) -> Refreshed {
        let storage = Storage::open(&self.space, Mode::Write);
        let takes_keys = state.was_built_for(&self.space.options) && self.upstream().continues(&state);
        if !takes_keys || (backlog.rebuilds > 0 && rebuilds == Rebuilds::Allowed) {
            return self.refresh_by_rebuilding(&storage, compute);
        }
        // Format 1 had no limit on a tag's length.
        let has_too_long_tag = || storage.names.dictionary(state.tag_ids as usize, compute).has_too_long_tag();
        if backlog.comparisons > 0 || (state.is_format_1 && has_too_long_tag()) {
            self.queue_differences(&storage, &state, compute);
            backlog = storage.queue.backlog();
        }
        let least = if self.space.is_feed { LEAST_KEYS_FOR_FEED_REBUILD } else { LEAST_KEYS_FOR_REBUILD };
        if strategy == Strategy::Auto && backlog.keys > least.max(state.items / SCAN_ADVANTAGE) {
            return self.refresh_by_rebuilding(&storage, compute);
        }

        let mut report = Refreshed::default();
        if backlog.keys == 0 {
            if state.failure.is_none() && !self.would_settle(&state) {
                return report;
            }
            self.leave_source();
        }
        let (mut left, mut scratch, first_mark) = (backlog.keys, Scratch::new(), state.head);
        let mut update = Update::begin(self, &storage, state, strategy, &mut report, compute);
        while left > 0 {
            left = left.saturating_sub(scratch.run(|_| round(&mut update, left)));
        }
        if let Some((changes, head)) = storage.changes.as_ref().zip(first_mark) {
            changes.trim(head, self.space.id.get("counts").total_bytes() as i64);
        }
        update.finish();
        report
    }

    pub(super) fn refresh_by_rebuilding(&self, storage: &Storage, compute: &Compute) -> Refreshed {
        let built = self.build_into(storage, Recount::Nothing, compute);
        cache::keep(self.space.id, &built.state, built.loaded);
        let tags = built.state.vocabulary;
        Refreshed {
            strategy: None,
            rebuilt: true,
            items: built.state.items,
            changed_counts: built.entries as u64 / 2,
            new_tags: tags,
            dirty_tags: tags,
            lists_written: tags,
        }
    }
}

/// Applies as many of the keys that are `left` as fit in memory, and returns how many rows that took off the queue.
fn round(update: &mut Update, left: u64) -> u64 {
    let Update { applier, storage, compute, .. } = *update;
    compute.enter(Phase::Reading, 0);
    let (rows, keys) = storage.queue.peek(MOST_KEY_BYTES.min(compute.memory_limit() / KEYS_SHARE));
    assert!(!rows.is_empty(), "the snapshot still sees the rows that it counted");
    let source = Source::read(&applier.space, Some(&keys), &mut update.loaded.dictionary, compute);
    if rows.len() as u64 >= left {
        applier.leave_source();
    }
    let mut seen: Vec<_> = (0..).zip(&source.frequencies).filter(|(_, rows)| **rows > 0).map(|(tag, _)| tag).collect();
    let new_tags: Vec<_> = seen.iter().copied().filter(|&tag| update.loaded.model.items(tag) == 0).collect();

    let (model, pairs_all) = (&update.loaded.model, applier.keeps_rare_pairs());
    let stays_rare = |&tag: &TagId| {
        !pairs_all && model.items(tag).saturating_add(source.frequencies[tag as usize]) < model.settings.min_count
    };
    let rare: Vec<TagId> = seen.iter().copied().filter(stays_rare).collect();

    let item_type = storage.items.item_type;
    let (mut current, mut editor) = (source.items().peekable(), storage.items.editor(update.loaded.dictionary.ids()));
    let mut batch = Batch::default();
    for key in keys {
        compute.step(STEPS_IN_A_ROW);
        let new = current.next_if(|item| item_type.compare(&item.key, &key).is_eq()).map(|item| item.tags);
        let old = editor.replace(key, new.as_ref());
        if old != new {
            seen.extend(old.iter().flat_map(|tags| named(tags)));
            batch.replace(old, new, |tag| rare.binary_search(&tag).is_err());
            if batch.is_full(update) {
                editor.close();
                transaction::see_own_writes();
                std::mem::take(&mut batch).apply(update);
                seen.sort_unstable();
                seen.dedup();
            }
        }
    }
    assert!(current.next().is_none(), "the source gives only the items that were asked for");
    editor.close();
    transaction::see_own_writes();
    batch.apply(update);

    // Only now is it certain that no item of this round still needs these ids.
    update.store_names(new_tags, seen);
    for &row in &rows {
        compute.step(1);
        storage.queue.delete(row);
    }
    transaction::see_own_writes();
    rows.len() as u64
}
