//! Groups rows by item, whatever their order and number: sorted runs in temporary files, and one merge.

use itertools::Itertools;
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
    spilled: Vec<Spill>,
    /// Rows of one item that stand apart count more than once.
    pub groups: u64,
}

impl Runs {
    pub fn new(item_type: Type, memory_limit: usize) -> Self {
        let limit = RUN_BYTES.min(memory_limit / 8);
        Self { item_type, run: Vec::new(), bytes: 0, limit, spilled: Vec::new(), groups: 0 }
    }

    #[inline]
    pub fn push(&mut self, key: Key, tag: TagId) {
        if self.bytes > self.limit {
            self.spill();
        }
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

    #[cold]
    fn spill(&mut self) {
        self.sort();
        let mut spill = Spill::new();
        self.run.chunks(self.run.len().div_ceil(BLOCKS_IN_A_RUN)).for_each(|block| spill.write(block));
        spill.rewind();
        self.spilled.push(spill);
        self.run.clear();
        self.bytes = 0;
    }

    /// Each item once, by rising key. Its tags are as they came, repeats and all.
    pub fn merge(mut self) -> impl Iterator<Item = Item> {
        self.sort();
        let item_type = self.item_type;
        let read = |mut spill: Spill| std::iter::from_fn(move || spill.read::<Vec<Item>>()).flatten();
        let runs = self.spilled.into_iter().map(|spill| itertools::Either::Left(read(spill)));
        let runs = runs.chain([itertools::Either::Right(self.run.into_iter())]);
        runs.kmerge_by(move |a, b| item_type.compare(&a.key, &b.key).is_lt()).coalesce(move |mut a, b| {
            if !item_type.equal(&a.key, item_type.borrow(&b.key)) {
                return Err((a, b));
            }
            a.tags.extend_from_slice(&b.tags);
            Ok(a)
        })
    }
}
