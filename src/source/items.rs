//! Items with their sets of tags, as they come out of a reading.

use smallvec::SmallVec;
use tagsim_core::TagId;

use super::runs::Merge;
use crate::pg::{Key, Value};

pub type TagSet = SmallVec<[TagId; 6]>;

pub struct Item {
    pub key: Value,
    pub tags: TagSet,
}

/// The items by rising key, each with its tags in rising order. One that has too many is left with none.
pub struct ItemStream {
    pub(super) merge: Merge,
    pub(super) max_tags: usize,
}

impl ItemStream {
    /// The next item under other tag ids, without a copy.
    #[inline(always)]
    pub fn lend(&mut self, rename: impl Fn(TagId) -> TagId) -> Option<(Key<'_>, &[TagId])> {
        let (key, tags) = self.merge.next_item()?;
        tags.iter_mut().for_each(|tag| *tag = rename(*tag));
        tags.sort_unstable();
        tags.dedup();
        Some((key, if tags.len() > self.max_tags { &[] } else { tags }))
    }
}

impl Iterator for ItemStream {
    type Item = Item;

    fn next(&mut self) -> Option<Item> {
        let item_type = self.merge.item_type;
        self.lend(|tag| tag).map(|(key, tags)| Item { key: item_type.own(key), tags: tags.into() })
    }
}
