//! Groups rows by item, whatever their order and number: sorted runs in a temporary file, and one merge.

use std::ops::Range;
use std::rc::Rc;

use tagsim_core::TagId;

use super::{ItemList, KeyType};
use crate::pg::{Key, Spill};

/// A run of this size sorts in a fraction of a second, which is as long as a cancel may have to wait.
const RUN_BYTES: usize = 48 << 20;
/// A run takes at most one part in this many of the memory limit.
const RUN_MEMORY_DIVISOR: usize = 16;
/// The merge holds one block of each run.
const BLOCKS_IN_A_RUN: usize = 512;

/// The bytes at which the runs in memory are full.
pub fn run_limit(memory_limit: usize) -> usize {
    RUN_BYTES.min(memory_limit / RUN_MEMORY_DIVISOR)
}

pub struct Runs {
    key_type: KeyType,
    run: ItemList,
    /// Rows of one item that stand apart count more than once.
    pub groups: u64,
}

impl Runs {
    pub fn new(key_type: KeyType) -> Self {
        Self { key_type, run: ItemList::default(), groups: 0 }
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        self.run.bytes()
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
        let Self { key_type, run, .. } = self;
        let compare = |a: usize, b: usize| key_type.compare_keys(run.key(a), run.key(b));
        if (1..run.len()).all(|index| compare(index - 1, index).is_le()) {
            return;
        }
        // With the words at hand, most comparisons need no look at the items.
        let word = |index| if key_type.needs_no_backend() { run.key(index).word } else { 0 };
        let mut order: Vec<(i64, usize)> = (0..run.len()).map(|index| (word(index), index)).collect();
        // Ties stay in the source's order, which is often the right one.
        order.sort_unstable();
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

    /// Empties the run, and returns it sorted and packed for a temporary file.
    pub fn take_packed(&mut self, limit: usize) -> Vec<u8> {
        self.sort();
        let (run, mut packed, mut block) = (std::mem::take(&mut self.run), Vec::new(), ItemList::default());
        for index in 0..run.len() {
            block.push(run.key(index), run.tags(index));
            if block.bytes() * BLOCKS_IN_A_RUN >= limit || index + 1 == run.len() {
                Spill::pack(&block, &mut packed);
                block.clear();
            }
        }
        packed
    }

    pub fn merge(mut self, spilled: Option<(Rc<Spill>, Vec<Range<u64>>)>) -> Merge {
        self.sort();
        let runs = spilled.iter().flat_map(|(file, runs)| runs.iter().map(move |run| (file, run)));
        let spilled = runs.map(|(file, run)| Spilled { file: file.clone(), all: run.clone(), left: run.clone() });
        let spilled = spilled.map(|spill| (ItemList::default(), Some(spill)));
        let ended = spilled.chain([(self.run, None)]).map(|(block, spill)| Reader { block, next: 0, spill }).collect();
        let mut merge =
            Merge { key_type: self.key_type, readers: Vec::new(), ended, key_bytes: Vec::new(), tags: Vec::new() };
        merge.rewind();
        merge
    }
}

/// Where a run is in the file, and the part that has yet to be read.
struct Spilled {
    file: Rc<Spill>,
    all: Range<u64>,
    left: Range<u64>,
}

struct Reader {
    block: ItemList,
    next: usize,
    spill: Option<Spilled>,
}

impl Reader {
    /// Returns whether an item is left.
    #[inline]
    fn fill(&mut self) -> bool {
        if let Some(spill) = self.spill.as_mut().filter(|_| self.next == self.block.len()) {
            (self.block, self.next) = (spill.file.read(&mut spill.left).unwrap_or_default(), 0);
        }
        self.next < self.block.len()
    }

    /// The same, from the start.
    fn rewind(&mut self) -> bool {
        self.next = 0;
        if let Some(spill) = &mut self.spill {
            spill.left = spill.all.clone();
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
    pub key_type: KeyType,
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
        self.readers.sort_by(|a, b| self.key_type.compare_keys(b.key(), a.key()));
    }

    /// Lends each item once, by rising key. Its tags are as they came, repeats and all.
    #[inline(always)]
    pub fn next_item(&mut self) -> Option<(Key<'_>, &mut Vec<TagId>)> {
        let Self { key_type, readers, ended, key_bytes, tags } = self;
        let first = readers.last()?.key();
        key_bytes.clear();
        key_bytes.extend(first.bytes);
        let key = Key { word: first.word, bytes: key_bytes };
        tags.clear();
        while let Some((reader, others)) = readers.split_last_mut()
            && key_type.equal_keys(reader.key(), key)
        {
            tags.extend_from_slice(reader.block.tags(reader.next));
            reader.next += 1;
            let stays_before =
                |other: &Reader, reader: &Reader| key_type.compare_keys(other.key(), reader.key()).is_ge();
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
