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
/// A run that stays in memory is put in order this many bytes at a time, so that it is never there twice.
const SORTED_BLOCK_BYTES: usize = 64 << 10;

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

    pub fn tags_mut(&mut self) -> &mut [TagId] {
        self.run.tags_mut()
    }

    /// The places of the run's items by rising key, unless they are in that order already.
    fn order(&self) -> Option<Vec<u32>> {
        #[derive(Clone, Copy)]
        #[repr(C, packed(4))]
        struct Entry(i64, i64, u32);

        let Self { key_type, run, .. } = self;
        let compare = |a: u32, b: u32| key_type.compare_keys(run.key(a as usize), run.key(b as usize));
        if (1..run.len() as u32).all(|index| compare(index - 1, index).is_le()) {
            return None;
        }
        // With the words at hand, most comparisons need no look at the items.
        let entry = |index: usize| {
            let [first, second] = key_type.words(run.key(index));
            Entry(first, second, index as u32)
        };
        let mut order: Vec<Entry> = (0..run.len()).map(entry).collect();
        order.sort_unstable_by_key(|entry| (i128::from(entry.0) << 64) + i128::from(entry.1) - i128::from(i64::MIN));
        for ties in order.chunk_by_mut(|a, b| (a.0, a.1) == (b.0, b.1)) {
            ties.sort_unstable_by(|a, b| compare(a.2, b.2));
        }
        let mut order: Vec<u32> = order.into_iter().map(|entry| entry.2).collect();
        order.shrink_to_fit();
        Some(order)
    }

    /// Empties the run, and returns it sorted and packed for a temporary file.
    pub fn take_packed(&mut self, limit: usize) -> Vec<u8> {
        let order = self.order().unwrap_or_else(|| (0..self.run.len() as u32).collect());
        let (mut run, mut packed) = (Unsorted { run: std::mem::take(&mut self.run), order, next: 0 }, Vec::new());
        let mut block = ItemList::default();
        while run.fill(&mut block, limit / BLOCKS_IN_A_RUN) {
            Spill::pack(&block, &mut packed);
        }
        packed
    }

    pub fn merge(self, spilled: Option<(Rc<Spill>, Vec<Range<u64>>)>) -> Merge {
        let runs = spilled.iter().flat_map(|(file, runs)| runs.iter().map(move |run| (file, run)));
        let spilled = runs.map(|(file, run)| Spilled { file: file.clone(), all: run.clone(), left: run.clone() });
        let reader = |block, rest| Reader { block, next: 0, rest };
        let last = match self.order() {
            Some(order) => {
                reader(ItemList::default(), Rest::Unsorted(Box::new(Unsorted { run: self.run, order, next: 0 })))
            }
            None => reader(self.run, Rest::Nothing),
        };
        let ended = spilled.map(|spilled| reader(ItemList::default(), Rest::Spilled(spilled))).chain([last]).collect();
        let mut merge =
            Merge { key_type: self.key_type, readers: Vec::new(), ended, key_bytes: Vec::new(), tags: Vec::new() };
        merge.rewind();
        merge
    }
}

/// A run, and the order in which to take its items.
struct Unsorted {
    run: ItemList,
    order: Vec<u32>,
    next: usize,
}

impl Unsorted {
    /// Replaces the block by about so many bytes of the next items, and returns whether there were any.
    fn fill(&mut self, block: &mut ItemList, bytes: usize) -> bool {
        block.clear();
        while let Some(&index) = self.order.get(self.next).filter(|_| block.bytes() <= bytes) {
            let (key, tags) = (self.run.key(index as usize), self.run.tags(index as usize));
            if block.last_key() != Some(key) {
                block.push(key, &[]);
            }
            tags.iter().for_each(|&tag| block.add_tag(tag));
            self.next += 1;
        }
        block.len() > 0
    }
}

/// Where a run is in the file, and the part that has yet to be read.
struct Spilled {
    file: Rc<Spill>,
    all: Range<u64>,
    left: Range<u64>,
}

/// Where a reader's further blocks come from.
enum Rest {
    Nothing,
    Spilled(Spilled),
    Unsorted(Box<Unsorted>),
}

struct Reader {
    block: ItemList,
    next: usize,
    rest: Rest,
}

impl Reader {
    /// Returns whether an item is left.
    #[inline]
    fn fill(&mut self) -> bool {
        if self.next == self.block.len() {
            match &mut self.rest {
                Rest::Nothing => return false,
                Rest::Spilled(spilled) => self.block = spilled.file.read(&mut spilled.left).unwrap_or_default(),
                Rest::Unsorted(run) => drop(run.fill(&mut self.block, SORTED_BLOCK_BYTES)),
            }
            self.next = 0;
        }
        self.next < self.block.len()
    }

    /// The same, from the start.
    fn rewind(&mut self) -> bool {
        self.next = self.block.len();
        match &mut self.rest {
            Rest::Nothing => self.next = 0,
            Rest::Spilled(spilled) => spilled.left = spilled.all.clone(),
            Rest::Unsorted(run) => run.next = 0,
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
