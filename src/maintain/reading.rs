//! All items of a local source, as a build has read them.
//!
//! A build that may run out of memory goes through them twice: to count them, and to store them once it has its lists.
//! So it fails before it has written anything.

use tagsim_core::{ListRules, PairSample, TagId};

use super::Applier;
use super::counter::count_items;
use crate::compute::Compute;
use crate::pg::allocator::memory_in_use;
use crate::pg::{Kind, process, transaction};
use crate::progress::Phase;
use crate::settings;
use crate::source::{Counted, Dictionary, ItemStream, Source};
use crate::storage::ItemTable;

/// The most that a pair of tags takes in a build: in the matrix, in the kernel, and in a list.
const MOST_BYTES_PER_PAIR: usize = 32;
/// What each tag takes in the counts and the model, in the vocabulary or not.
const BYTES_PER_TAG: usize = 72;
/// Covers the error of the sample, and that more items wait in memory under a higher limit.
const MARGIN_PERCENT: usize = 111;

pub struct Reading {
    items: ItemStream,
    /// At least their number.
    groups: u64,
    /// The new id of each tag. The most used come first.
    ids: Vec<TagId>,
    /// The tags from this id on are in too few rows to be in the vocabulary.
    paired: TagId,
    lists: ListRules,
    is_stored: bool,
}

impl Reading {
    pub fn new(applier: &Applier, dictionary: &mut Dictionary, compute: &Compute) -> Self {
        let space = &applier.space;
        compute.enter(Phase::Reading, applier.capture.estimated_rows());
        let source = Source::read(space, None, dictionary, compute);
        applier.leave_source();
        let least = if applier.keeps_rare_pairs() { 0 } else { space.settings(&space.options).min_count };
        let paired = source.frequencies.iter().filter(|&&rows| rows >= least).count() as TagId;
        let (ids, groups) = (dictionary.renumber(&source.frequencies), source.groups());
        Self { items: source.items(), groups, ids, paired, lists: space.options.lists(), is_stored: false }
    }

    pub fn count(&mut self, store: &ItemTable, compute: &Compute) -> Counted {
        compute.enter(Phase::Counting, self.groups);
        let most = (self.paired as usize).saturating_pow(2).saturating_mul(MOST_BYTES_PER_PAIR);
        let is_sure_to_fit = most <= compute.free_memory() / 2;
        self.or_tell_need(compute, |this| {
            let paired = this.paired;
            count_items(
                this.ids.len(),
                |tag| tag < paired,
                compute,
                |count| {
                    if is_sure_to_fit { this.store_and(store, compute, count) } else { this.each(count) }
                },
            )
        })
    }

    /// Replaces the item store, unless `count` has.
    pub fn store(mut self, store: &ItemTable, compute: &Compute) {
        if !self.is_stored {
            compute.enter(Phase::Writing, self.groups);
            self.store_and(store, compute, |_| compute.step(1));
        }
    }

    fn store_and(&mut self, store: &ItemTable, compute: &Compute, mut visit: impl FnMut(&[TagId])) {
        store.clear(|| compute.step(1));
        let mut writer = store.writer();
        self.items.rewind();
        while let Some((key, tags)) = self.items.lend(&self.ids) {
            visit(tags);
            writer.push(key, tags);
        }
        writer.finish();
        self.is_stored = true;
    }

    fn each(&mut self, mut visit: impl FnMut(&[TagId])) {
        self.items.rewind();
        while let Some((_, tags)) = self.items.lend(&self.ids) {
            visit(tags);
        }
    }

    /// Does a step of the build. If that runs out of memory, the error says what the whole build needs.
    pub fn or_tell_need<T>(&mut self, compute: &Compute, step: impl FnOnce(&mut Self) -> T) -> T {
        transaction::attempt(|| step(self)).unwrap_or_else(|problem| {
            if problem.kind == Kind::PartOfNeed {
                compute.require_for_build(self.need());
            }
            problem.raise()
        })
    }

    fn need(&mut self) -> usize {
        let (held, paired, mut sample) =
            (memory_in_use() + BYTES_PER_TAG * self.ids.len(), self.paired, PairSample::default());
        self.each(|tags| {
            process::check_for_interrupts();
            sample.add(&tags[..tags.partition_point(|&tag| tag < paired)]);
        });
        let needed = held + sample.size().bytes(paired as usize, self.lists, settings::max_threads());
        needed / 100 * MARGIN_PERCENT
    }
}
