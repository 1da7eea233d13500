//! All items of one scope of a local source, as a build has read them.
//!
//! A build that may run out of memory goes through them twice: to count them, and to store them once it has its lists.
//! So it fails before it has written anything.

use tagsim_core::{PairSample, Settings, TagId};

use super::Applier;
use super::counter::{Intake, count_items};
use crate::compute::Compute;
use crate::pg::allocator::memory_in_use;
use crate::pg::{Key, Kind, process, transaction};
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
    tag_ids: usize,
    /// The most used tags come first. Those from this id on are in too few rows to be in the vocabulary.
    pub paired: TagId,
    settings: Settings,
    is_stored: bool,
}

fn paired(source: &Source, least_rows: u32) -> usize {
    source.frequencies.iter().filter(|&&rows| rows >= least_rows).count()
}

fn most_bytes(paired: usize) -> usize {
    paired.saturating_pow(2).saturating_mul(MOST_BYTES_PER_PAIR)
}

impl Reading {
    /// Also returns the tags, under their new ids.
    pub fn new(applier: &Applier, mut source: Source) -> (Self, Dictionary) {
        let space = &applier.space;
        let least = if applier.keeps_rare_pairs() { 0 } else { space.settings(&space.options).min_count };
        let (paired, groups) = (paired(&source, least) as TagId, source.groups());
        let ids = source.dictionary.renumber(&source.frequencies);
        let (items, dictionary) = source.into_items(ids);
        let (tag_ids, settings) = (dictionary.ids(), space.settings(&space.options));
        (Self { items, groups, tag_ids, paired, settings, is_stored: false }, dictionary)
    }

    /// What building these rows takes at worst.
    pub fn most_bytes(source: &Source, min_count: u32) -> usize {
        most_bytes(paired(source, min_count))
    }

    pub fn count(&mut self, store: &ItemTable, compute: &Compute) -> Counted {
        compute.enter(Phase::Counting, self.groups);
        let (paired, shape) = (self.paired, (self.tag_ids, self.items.key_type()));
        if most_bytes(paired as usize) <= compute.free_memory() / 2 {
            return count_items(shape, |tag| tag < paired, compute, |count| self.store_and(store, compute, count));
        }
        self.or_tell_need(compute, |this| count_items(shape, |tag| tag < paired, compute, |count| this.each(count)))
    }

    /// Leaves all items in one batch.
    pub fn store_and_take_in(mut self, store: &ItemTable, compute: &Compute) -> Intake {
        let (mut intake, paired) = (Intake::new(self.tag_ids, self.items.key_type()), self.paired);
        self.store_and(store, compute, |key, tags| {
            compute.step(1);
            intake.add((key, tags), |tag| tag < paired, |_| ());
        });
        intake
    }

    /// Stores the items, unless `count` has.
    pub fn store(mut self, store: &ItemTable, compute: &Compute) {
        if !self.is_stored {
            compute.enter(Phase::Writing, self.groups);
            self.store_and(store, compute, |_, _| compute.step(1));
        }
    }

    fn store_and(&mut self, store: &ItemTable, compute: &Compute, mut visit: impl FnMut(Key, &[TagId])) {
        store.clear(|| compute.step(1));
        let mut writer = store.writer();
        self.items.rewind();
        while let Some((key, tags)) = self.items.lend() {
            visit(key, tags);
            writer.push(key, tags);
        }
        writer.finish();
        self.is_stored = true;
    }

    fn each(&mut self, mut visit: impl FnMut(Key, &[TagId])) {
        self.items.rewind();
        while let Some((key, tags)) = self.items.lend() {
            visit(key, tags);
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
            (memory_in_use() + BYTES_PER_TAG * self.tag_ids, self.paired, PairSample::default());
        self.each(|_, tags| {
            process::check_for_interrupts();
            sample.add(&tags[..tags.partition_point(|&tag| tag < paired)]);
        });
        let needed = held + sample.size().bytes(paired as usize, self.settings, settings::max_threads());
        needed / 100 * MARGIN_PERCENT
    }
}
