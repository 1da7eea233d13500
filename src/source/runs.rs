//! Groups rows by item, whatever their order and number: sorted runs in temporary files, and one merge.

use std::vec;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use tagsim_core::TagId;

use crate::pg::{Key, Spill, Type, Value};

pub type TagSet = SmallVec<[TagId; 6]>;

#[derive(Serialize, Deserialize)]
pub struct Item {
    pub key: Value,
    pub tags: TagSet,
}

/// A run of this size sorts in a fraction of a second, which is as long as a cancel may have to wait.
const RUN_BYTES: usize = 64 << 20;
/// The merge holds one block of each run.
const BLOCKS_IN_A_RUN: usize = 512;

pub struct Runs {
    item_type: Type,
    run: Vec<Item>,
    bytes: usize,
    limit: usize,
    /// Rows of one item that stand apart count more than once.
    pub groups: u64,
}

impl Runs {
    pub fn new(item_type: Type, memory_limit: usize) -> Self {
        let limit = RUN_BYTES.min(memory_limit / 8);
        Self { item_type, run: Vec::new(), bytes: 0, limit, groups: 0 }
    }

    #[inline(always)]
    pub fn push(&mut self, key: Key, tag: TagId) {
        self.bytes += size_of::<TagId>();
        match self.run.last_mut() {
            Some(last) if self.item_type.equal(&last.key, key) => last.tags.push(tag),
            _ => {
                self.run.push(Item { key: self.item_type.own(key), tags: TagSet::from_elem(tag, 1) });
                self.bytes += size_of::<Item>() + 2 * key.bytes.len();
                self.groups += 1;
            }
        }
    }

    fn sort(&mut self) {
        self.run.sort_unstable_by(|a, b| self.item_type.compare(&a.key, &b.key));
    }

    /// Sorts and packs the run for a temporary file, if it is full.
    pub fn take_full_run(&mut self) -> Option<Vec<u8>> {
        (self.bytes > self.limit).then(|| {
            self.sort();
            let mut packed = Vec::new();
            self.run.chunks(self.run.len().div_ceil(BLOCKS_IN_A_RUN)).for_each(|block| Spill::pack(block, &mut packed));
            self.run.clear();
            self.bytes = 0;
            packed
        })
    }

    /// Each item of this run and the `spilled` ones once, by rising key. Its tags are as they came, repeats and all.
    pub fn merge(mut self, spilled: Vec<Spill>) -> impl Iterator<Item = Item> {
        self.sort();
        let last = Reader { block: self.run.into_iter(), spill: None };
        let mut readers: Vec<_> =
            spilled.into_iter().map(|spill| Reader { block: Default::default(), spill: Some(spill) }).collect();
        readers.push(last);
        readers.retain_mut(Reader::fill);
        readers.sort_by(|a, b| self.item_type.compare(b.key(), a.key()));
        Merge { item_type: self.item_type, readers }
    }
}

struct Reader {
    block: vec::IntoIter<Item>,
    spill: Option<Spill>,
}

impl Reader {
    /// Returns whether an item is left.
    #[inline]
    fn fill(&mut self) -> bool {
        if self.block.len() == 0 {
            self.block = self.spill.as_mut().and_then(Spill::read::<Vec<Item>>).unwrap_or_default().into_iter();
        }
        self.block.len() > 0
    }

    #[inline]
    fn key(&self) -> &Value {
        &self.block.as_slice()[0].key
    }
}

struct Merge {
    item_type: Type,
    /// By falling key. Sources are mostly in order already, and the last reader then simply stays last.
    readers: Vec<Reader>,
}

impl Merge {
    #[inline(always)]
    fn pop(&mut self) -> Option<Item> {
        let (reader, others) = self.readers.split_last_mut()?;
        let item = reader.block.next();
        let stays_before = |other: &Reader, reader: &Reader| self.item_type.compare(other.key(), reader.key()).is_ge();
        if !reader.fill() {
            self.readers.pop();
        } else if others.last().is_some_and(|next| !stays_before(next, reader)) {
            let place = others.partition_point(|other| stays_before(other, reader));
            self.readers[place..].rotate_right(1);
        }
        item
    }
}

impl Iterator for Merge {
    type Item = Item;

    #[inline(always)]
    fn next(&mut self) -> Option<Item> {
        let mut item = self.pop()?;
        while self.readers.last().is_some_and(|next| self.item_type.equal(&item.key, self.item_type.borrow(next.key())))
        {
            item.tags.extend_from_slice(&self.pop()?.tags);
        }
        Some(item)
    }
}
