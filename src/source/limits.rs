//! Keeps what is past the limits out of the dictionary, so that it costs no memory.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::RandomState;

use crate::pg::Key;

/// In bytes. A longer tag is left out of its item.
pub const LONGEST_TAG: usize = 16 << 10;
/// With scopes, a tag must fit in a btree.
pub const LONGEST_SCOPED_TAG: usize = 2600;

const BUCKETS: usize = 4096;

/// Counts how many new tags each item has brought into the dictionary.
///
/// Those are distinct, so an item with more than the most that it may have is sure to be skipped, and its further new
/// tags need no id. Items share a counter until that passes the limit, which for most it never does.
pub struct NewTags {
    most: u32,
    hasher: RandomState,
    shared: Vec<u32>,
    own: HashMap<(u32, i64, Box<[u8]>), u32>,
}

impl NewTags {
    pub fn new(most: u32) -> Self {
        Self { most, hasher: RandomState::default(), shared: vec![0; BUCKETS], own: HashMap::default() }
    }

    /// Whether the item may bring one more.
    pub fn admit(&mut self, scope: u32, item: Key) -> bool {
        let mut count = &mut self.shared[self.hasher.hash_one((scope, item.word, item.bytes)) as usize % BUCKETS];
        if *count > self.most {
            count = self.own.entry((scope, item.word, item.bytes.into())).or_default();
        }
        let has_room = *count <= self.most;
        *count += u32::from(has_room);
        has_room
    }
}
