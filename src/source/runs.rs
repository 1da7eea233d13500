//! Groups rows by item, whatever their order and number: sorted runs in temporary files, and one merge.

use tagsim_core::TagId;

use super::ItemList;
use crate::pg::{Key, Spill, Type};

/// A run of this size sorts in a fraction of a second, which is as long as a cancel may have to wait.
const RUN_BYTES: usize = 48 << 20;
/// A run takes at most one part in this many of the memory limit.
const RUN_MEMORY_DIVISOR: usize = 16;
/// The merge holds one block of each run.
const BLOCKS_IN_A_RUN: usize = 512;

pub struct Runs {
    item_type: Type,
    run: ItemList,
    limit: usize,
    /// Rows of one item that stand apart count more than once.
    pub groups: u64,
}

impl Runs {
    pub fn new(item_type: Type, memory_limit: usize) -> Self {
        Self { item_type, run: ItemList::default(), limit: RUN_BYTES.min(memory_limit / RUN_MEMORY_DIVISOR), groups: 0 }
    }

    #[inline(always)]
    pub fn push(&mut self, key: Key, tag: TagId) {
        if self.run.last_key() != Some(key) {
            self.run.push(key, &[]);
            self.groups += 1;
        }
        self.run.add_tag(tag);
    }

    fn sort(&mut self) {
        let Self { item_type, run, .. } = self;
        let compare = |a: usize, b: usize| item_type.compare_keys(run.key(a), run.key(b));
        if (1..run.len()).all(|index| compare(index - 1, index).is_le()) {
            return;
        }
        // With the words at hand, most comparisons need no look at the items.
        let word = |index| if item_type.needs_no_backend() { run.key(index).word } else { 0 };
        let mut order: Vec<(i64, usize)> = (0..run.len()).map(|index| (word(index), index)).collect();
        order.sort_unstable_by_key(|&(word, _)| word);
        order.chunk_by_mut(|a, b| a.0 == b.0).for_each(|ties| ties.sort_unstable_by(|a, b| compare(a.1, b.1)));
        let mut sorted = ItemList::default();
        for (_, index) in order {
            if sorted.last_key() != Some(run.key(index)) {
                sorted.push(run.key(index), &[]);
            }
            run.tags(index).iter().for_each(|&tag| sorted.add_tag(tag));
        }
        *run = sorted;
    }

    /// Sorts and packs the run for a temporary file, if it is full.
    pub fn take_full_run(&mut self) -> Option<Vec<u8>> {
        (self.run.bytes() > self.limit).then(|| {
            self.sort();
            let (mut packed, mut block) = (Vec::new(), ItemList::default());
            for index in 0..self.run.len() {
                block.push(self.run.key(index), self.run.tags(index));
                if block.bytes() * BLOCKS_IN_A_RUN >= self.limit || index + 1 == self.run.len() {
                    Spill::pack(&block, &mut packed);
                    block.clear();
                }
            }
            self.run.clear();
            packed
        })
    }

    pub fn merge(mut self, spilled: Vec<Spill>) -> Merge {
        self.sort();
        let spilled = spilled.into_iter().map(|spill| (ItemList::default(), Some(spill)));
        let ended = spilled.chain([(self.run, None)]).map(|(block, spill)| Reader { block, next: 0, spill }).collect();
        let mut merge =
            Merge { item_type: self.item_type, readers: Vec::new(), ended, key_bytes: Vec::new(), tags: Vec::new() };
        merge.rewind();
        merge
    }
}

struct Reader {
    block: ItemList,
    next: usize,
    spill: Option<Spill>,
}

impl Reader {
    /// Returns whether an item is left.
    #[inline]
    fn fill(&mut self) -> bool {
        if let Some(spill) = self.spill.as_mut().filter(|_| self.next == self.block.len()) {
            (self.block, self.next) = (spill.read().unwrap_or_default(), 0);
        }
        self.next < self.block.len()
    }

    /// The same, from the start.
    fn rewind(&mut self) -> bool {
        self.next = 0;
        if let Some(spill) = &mut self.spill {
            spill.rewind();
            self.block.clear();
        }
        self.fill()
    }

    #[inline(always)]
    fn key(&self) -> Key<'_> {
        self.block.key(self.next)
    }
}

pub struct Merge {
    pub item_type: Type,
    /// By falling key. Sources are mostly in order already, and the last reader then simply stays last.
    readers: Vec<Reader>,
    ended: Vec<Reader>,
    key_bytes: Vec<u8>,
    tags: Vec<TagId>,
}

impl Merge {
    pub fn rewind(&mut self) {
        self.ended.append(&mut self.readers);
        self.readers = self.ended.extract_if(.., Reader::rewind).collect();
        self.readers.sort_by(|a, b| self.item_type.compare_keys(b.key(), a.key()));
    }

    /// Lends each item once, by rising key. Its tags are as they came, repeats and all.
    #[inline(always)]
    pub fn next_item(&mut self) -> Option<(Key<'_>, &mut Vec<TagId>)> {
        let Self { item_type, readers, ended, key_bytes, tags } = self;
        let first = readers.last()?.key();
        key_bytes.clear();
        key_bytes.extend(first.bytes);
        let key = Key { word: first.word, bytes: key_bytes };
        tags.clear();
        while let Some((reader, others)) = readers.split_last_mut()
            && item_type.equal_keys(reader.key(), key)
        {
            tags.extend_from_slice(reader.block.tags(reader.next));
            reader.next += 1;
            let stays_before =
                |other: &Reader, reader: &Reader| item_type.compare_keys(other.key(), reader.key()).is_ge();
            if !reader.fill() {
                ended.extend(readers.pop());
            } else if others.last().is_some_and(|next| !stays_before(next, reader)) {
                let place = others.partition_point(|other| stays_before(other, reader));
                readers[place..].rotate_right(1);
            }
        }
        Some((key, tags))
    }
}
