//! Works off a space's queue.
//!
//! One snapshot reads the queue and those items' tags, and exactly the rows that it saw are deleted. A change that it
//! misses so keeps its own row for the next refresh.

use tagsim_core::Strategy;

use super::Applier;
use super::batch::Batch;
use super::cache;
use super::update::Update;
use crate::compute::Compute;
use crate::pg::lock::Mode;
use crate::pg::{OrRaise, Scratch, transaction};
use crate::progress::Phase;
use crate::shards::{Shard, Standing};
use crate::source::Source;
use crate::space::Space;
use crate::storage::{Backlog, State, Storage};

/// A round's keys take at most this share of the memory. Their tags and counts take far more.
const KEYS_SHARE: usize = 64;
const MOST_KEY_BYTES: usize = 32 << 20;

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
    /// Whether keys or the shards' steps alone cannot bring this state up to date.
    pub fn needs_rebuild(space: &Space, shards: &[Shard], state: &State, backlog: &Backlog) -> bool {
        backlog.rebuilds > 0 || !Self::takes_keys(space, state) || !Standing::cover(shards, &state.shards)
    }

    pub(super) fn takes_keys(space: &Space, state: &State) -> bool {
        !state.must_rebuild && state.built_with.as_ref().is_some_and(|built| built.give_same_table(&space.options))
    }

    /// Applies all that is queued. Unless it `may_rebuild`, requests for a rebuild stay in the queue.
    pub fn refresh(&self, strategy: Strategy, may_rebuild: bool, compute: &Compute) -> Refreshed {
        transaction::with_latest_snapshot(|| {
            let storage = Storage::open(self.space.id, Mode::Write);
            let (state, mut backlog) = (storage.state.read().or_raise(), storage.queue.backlog());
            let must_rebuild = (backlog.rebuilds > 0 && may_rebuild) || !Self::takes_keys(&self.space, &state);
            if backlog.comparisons > 0 && !must_rebuild {
                self.queue_differences(&storage, &state, compute);
                backlog = storage.queue.backlog();
            }
            if must_rebuild || (strategy == Strategy::Auto && rebuild_is_cheaper(&state, &backlog)) {
                return self.refresh_by_rebuilding(&storage, compute);
            }

            let mut report = Refreshed::default();
            if backlog.keys == 0 && state.failure.is_none() {
                return report;
            }
            let (mut left, mut scratch, first_mark) = (backlog.keys, Scratch::new(), state.head);
            let mut update = Update::begin(&self.space, &storage, state, strategy, &mut report, compute);
            while left > 0 {
                left = left.saturating_sub(scratch.run(|| round(&mut update)));
            }
            if let Some((changes, head)) = storage.changes.as_ref().zip(first_mark) {
                changes.trim(head, self.space.id.get("counts").total_bytes() as i64);
            }
            update.finish();
            report
        })
    }

    pub(super) fn refresh_by_rebuilding(&self, storage: &Storage, compute: &Compute) -> Refreshed {
        let built = self.build_into(storage, compute);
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

/// Applies as many queued keys as fit in memory, and returns how many rows that took off the queue.
fn round(update: &mut Update) -> u64 {
    let Update { space, storage, compute, .. } = *update;
    compute.enter(Phase::Reading, 0);
    let (rows, keys) = storage.queue.peek(MOST_KEY_BYTES.min(compute.memory_limit() / KEYS_SHARE));
    assert!(!rows.is_empty(), "the snapshot still sees the rows that it counted");
    let source = Source::read(space, Some(&keys), &mut update.loaded.dictionary, compute);
    let mut seen: Vec<_> = (0..).zip(&source.frequencies).filter(|(_, rows)| **rows > 0).map(|(tag, _)| tag).collect();
    let new_tags: Vec<_> = seen.iter().copied().filter(|&tag| update.loaded.model.items(tag) == 0).collect();

    let item_type = storage.items.item_type;
    let (mut current, mut editor) = (source.items().peekable(), storage.items.editor(update.loaded.dictionary.ids()));
    let mut batch = Batch::default();
    for key in keys {
        compute.step(16);
        let new = current.next_if(|item| item_type.compare(&item.key, &key).is_eq()).map(|item| item.tags);
        let old = editor.replace(key, new.as_ref());
        if old != new {
            seen.extend(old.iter().flatten());
            batch.replace(old, new);
            if batch.is_full(update) {
                std::mem::take(&mut batch).apply(update);
                seen.sort_unstable();
                seen.dedup();
            }
        }
    }
    assert!(current.next().is_none(), "the source gives only the items that were asked for");
    editor.close();
    batch.apply(update);

    // Only now is it certain that no item of this round still needs these ids.
    update.settle_names(new_tags, seen);
    for &row in &rows {
        compute.step(1);
        storage.queue.delete(row);
    }
    transaction::see_own_writes();
    rows.len() as u64
}

/// Reading the whole source is faster for each item than looking items up, which tells once many are queued.
fn rebuild_is_cheaper(state: &State, backlog: &Backlog) -> bool {
    // A feed's rebuild has its coordinator read all shards again.
    let least = if state.head.is_some() { 250_000 } else { 10_000 };
    backlog.keys > least.max(state.items / 6)
}
