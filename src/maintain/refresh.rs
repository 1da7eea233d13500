//! Works off a space's queue.
//!
//! One snapshot reads both the queue and the queued items' tags, and exactly the queue rows that it saw are deleted. If
//! a write commits too late for that snapshot, its queue row stays, and the next refresh applies it.

use itertools::Itertools;
use tagsim_core::{Strategy, TagId, named};

use super::batch::Batch;
use super::cache;
use super::changing::Changing;
use super::update::Update;
use super::upstream::{Rebuilds, Recount};
use super::whereabouts::Whereabouts;
use super::{Applier, Pending};
use crate::compute::{Compute, STEPS_IN_A_ROW};
use crate::pg::lock::Mode;
use crate::pg::{Scratch, Value, transaction};
use crate::progress::Phase;
use crate::source::{KeySet, Source};
use crate::storage::{Queued, Storage};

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
        storage.require_keys(storage.queue.key_type);
        // Format 1 had no limit on a tag's length.
        let has_too_long_tag = || storage.names.dictionary(state.contents.tag_ids as usize, compute).has_too_long_tag();
        if backlog.comparisons > 0 || (state.is_format_1 && has_too_long_tag()) {
            self.queue_differences(&storage, &state, compute);
            backlog = storage.queue.backlog();
        }
        let least = if self.space.is_feed { LEAST_KEYS_FOR_FEED_REBUILD } else { LEAST_KEYS_FOR_REBUILD };
        if strategy == Strategy::Auto && backlog.keys > least.max(state.contents.items / SCAN_ADVANTAGE) {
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
        let mut whereabouts = cache::take_whereabouts(self.space.id, &state);
        let mut changing = Changing::begin(self, &storage, state, strategy, &mut report, compute);
        while left > 0 {
            left = left.saturating_sub(scratch.run(|_| round(&mut changing, &mut whereabouts, left)));
        }
        if let Some((changes, head)) = storage.changes.as_ref().zip(first_mark) {
            changes.trim(head, self.space.id.get("counts").total_bytes() as i64);
        }
        let state = changing.finish();
        whereabouts.into_iter().for_each(|whereabouts| cache::keep_whereabouts(self.space.id, &state, whereabouts));
        report
    }

    pub(super) fn refresh_by_rebuilding(&self, storage: &Storage, compute: &Compute) -> Refreshed {
        let built = self.build_into(storage, Recount::Nothing, compute);
        if let Some(loaded) = built.loaded {
            cache::keep(self.space.id, &storage.scopes.find(None, &built.state), loaded);
        }
        let tags = built.state.contents.vocabulary;
        Refreshed {
            strategy: None,
            rebuilt: true,
            items: built.state.contents.items,
            changed_counts: built.entries as u64 / 2,
            new_tags: tags,
            dirty_tags: tags,
            lists_written: tags,
        }
    }
}

/// Applies as many of the keys that are `left` as fit in memory, and returns how many rows that took off the queue.
fn round(changing: &mut Changing, whereabouts: &mut Option<Whereabouts>, left: u64) -> u64 {
    let Changing { applier, storage, compute, .. } = *changing;
    compute.enter(Phase::Reading, 0);
    let Queued { rows, mut keys, items_in_scope, items_anywhere } =
        storage.queue.peek(MOST_KEY_BYTES.min(compute.memory_limit() / KEYS_SHARE));
    assert!(!rows.is_empty(), "the snapshot still sees the rows that it counted");
    for items in [&items_in_scope, &items_anywhere].into_iter().filter(|items| !items.is_empty()) {
        let whereabouts = whereabouts.get_or_insert_with(|| Whereabouts::scan(storage, &changing.state, compute));
        whereabouts.add_keys_of(items, &mut keys);
        add_present_keys(Source::read(&applier.space, Some(items), compute), &mut keys);
        keys.sort();
    }
    let mut sources = Vec::from_iter(keys.groups().map(|_| None));
    for source in if keys.is_empty() { Vec::new() } else { Source::read(&applier.space, Some(&keys), compute) } {
        let place = keys.place(source.scope.as_ref()).expect("the source gives only the scopes that were asked for");
        sources[place] = Some(source);
    }
    if rows.len() as u64 >= left {
        applier.leave_source();
    }
    for &row in &rows {
        compute.step(1);
        storage.queue.delete(row);
    }
    transaction::see_own_writes();
    changing.is_busy.take();

    for ((scope, keys), source) in keys.groups().zip(sources) {
        compute.enter(Phase::Reading, 0);
        if let Some(whereabouts) = whereabouts {
            keys.iter().for_each(|key| whereabouts.add(scope, storage.items.key_type.borrow(key)));
        }
        let scope = storage.scopes.find(scope, &changing.state);
        if scope.is_stored() || source.is_some() {
            changing.update(scope, |update| apply_keys(update, keys, source));
        }
    }
    transaction::see_own_writes();
    rows.len() as u64
}

fn add_present_keys(sources: Vec<Source>, keys: &mut KeySet) {
    for mut source in sources {
        let scope = source.scope.take();
        let scope = keys.key_type.scope.zip(scope.as_ref()).map(|(of, scope)| of.borrow(scope));
        source.into_items(Vec::new()).0.for_each(|item| keys.insert(scope, item.key));
    }
}

/// Gives these items of one scope the tags that they have in `source`.
fn apply_keys(update: &mut Update, keys: &[Value], source: Option<Source>) {
    let Update { applier, storage, compute, .. } = *update;
    let mut seen = source.as_ref().map(|source| source.ids_in(&mut update.loaded.dictionary)).unwrap_or_default();
    let (model, pairs_all) = (&update.loaded.model, applier.keeps_rare_pairs());
    let new_tags: Vec<_> = seen.iter().copied().filter(|&tag| model.items(tag) == 0).collect();
    let uses = seen.iter().zip(source.iter().flat_map(|source| &source.frequencies));
    let rare =
        uses.filter(|&(&tag, &rows)| !pairs_all && model.items(tag).saturating_add(rows) < model.settings.min_count);
    let rare: Vec<TagId> = rare.map(|(&tag, _)| tag).sorted_unstable().collect();

    let key_type = storage.items.key_type;
    let mut current = source.map(|source| source.into_items(seen.clone()).0).into_iter().flatten().peekable();
    let (mut editor, mut batch) = (storage.items.editor(update.loaded.dictionary.ids()), Batch::new(key_type));
    for key in keys {
        compute.step(STEPS_IN_A_ROW);
        while current.next_if(|item| key_type.compare(&item.key, key).is_lt()).is_some() {}
        let new = current.next_if(|item| key_type.compare(&item.key, key).is_eq()).map(|item| item.tags);
        let old = editor.replace(key.clone(), new.as_ref());
        if old != new {
            seen.extend(old.iter().flat_map(|tags| named(tags)));
            batch.replace(key_type.borrow(key), old, new, |tag| rare.binary_search(&tag).is_err());
            if batch.is_full(update) {
                editor.close();
                transaction::see_own_writes();
                std::mem::replace(&mut batch, Batch::new(key_type)).apply(update);
                seen.sort_unstable();
                seen.dedup();
            }
        }
    }
    editor.close();
    transaction::see_own_writes();
    batch.apply(update);
    // Only now is it certain that no item of this round still needs these ids.
    update.store_names(new_tags, seen);
}
