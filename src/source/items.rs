//! Items with their sets of tags, as they come out of a reading.

use smallvec::SmallVec;
use tagsim_core::{TagId, UNNAMED, named};

use super::KeyType;
use super::runs::Merge;
use crate::pg::{Key, Value};

pub type TagSet = SmallVec<[TagId; 6]>;

pub struct Item {
    pub key: Value,
    pub tags: TagSet,
}

/// The items by rising key, each with its tags in rising order. One that has too many is left with none.
/// Each tag that is too long has an `UNNAMED` id in its place.
pub struct ItemStream {
    pub(super) merge: Merge,
    /// The id for each of the reading's own.
    pub(super) ids: Vec<TagId>,
    pub(super) max_tags: usize,
}

impl ItemStream {
    /// The next item, without a copy.
    #[inline(always)]
    pub fn lend(&mut self) -> Option<(Key<'_>, &[TagId])> {
        let (key, tags) = self.merge.next_item()?;
        tags.iter_mut().for_each(|tag| *tag = *self.ids.get(*tag as usize).unwrap_or(tag));
        tags.sort_unstable();
        let mut unnamed = 0;
        if tags.last() == Some(&UNNAMED) {
            unnamed = tags.len() - named(tags).len();
            tags.iter_mut().rev().zip((0..unnamed as TagId).rev()).for_each(|(tag, place)| *tag += place);
        }
        tags.dedup();
        Some((key, if tags.len() - unnamed > self.max_tags { &[] } else { tags }))
    }

    pub fn key_type(&self) -> KeyType {
        self.merge.key_type
    }

    pub fn rewind(&mut self) {
        self.merge.rewind();
    }
}

impl Iterator for ItemStream {
    type Item = Item;

    fn next(&mut self) -> Option<Item> {
        let key_type = self.key_type();
        self.lend().map(|(key, tags)| Item { key: key_type.own(key), tags: tags.into() })
    }
}
