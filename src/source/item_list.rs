//! Many items and their tags, side by side in three vectors.

use serde::{Deserialize, Serialize};
use tagsim_core::TagId;

use crate::pg::Key;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Head {
    word: i64,
    /// Where the item starts in `key_bytes` and in `tags`.
    key_start: u32,
    tags_start: u32,
}

#[derive(Default, Serialize, Deserialize)]
pub struct ItemList {
    heads: Vec<Head>,
    key_bytes: Vec<u8>,
    tags: Vec<TagId>,
}

impl ItemList {
    pub fn len(&self) -> usize {
        self.heads.len()
    }

    pub fn bytes(&self) -> usize {
        size_of_val(self.heads.as_slice()) + self.key_bytes.len() + size_of_val(self.tags.as_slice())
    }

    #[inline(always)]
    pub fn push(&mut self, key: Key, tags: &[TagId]) {
        let (key_start, tags_start) = (self.key_bytes.len() as u32, self.tags.len() as u32);
        self.heads.push(Head { word: key.word, key_start, tags_start });
        if !key.bytes.is_empty() {
            self.key_bytes.extend_from_slice(key.bytes);
        }
        self.tags.extend_from_slice(tags);
    }

    /// Gives the last item one more tag.
    #[inline(always)]
    pub fn add_tag(&mut self, tag: TagId) {
        self.tags.push(tag);
    }

    #[inline(always)]
    pub fn key(&self, index: usize) -> Key<'_> {
        let end = self.heads.get(index + 1).map_or(self.key_bytes.len(), |next| next.key_start as usize);
        Key { word: self.heads[index].word, bytes: &self.key_bytes[self.heads[index].key_start as usize..end] }
    }

    #[inline(always)]
    pub fn last_key(&self) -> Option<Key<'_>> {
        self.heads.last().map(|head| Key { word: head.word, bytes: &self.key_bytes[head.key_start as usize..] })
    }

    #[inline(always)]
    pub fn tags(&self, index: usize) -> &[TagId] {
        let end = self.heads.get(index + 1).map_or(self.tags.len(), |next| next.tags_start as usize);
        &self.tags[self.heads[index].tags_start as usize..end]
    }

    /// Those of all items.
    pub fn tags_mut(&mut self) -> &mut [TagId] {
        &mut self.tags
    }

    /// Forgets the first `count` items.
    pub fn remove_first(&mut self, count: usize) {
        let Some(&Head { key_start, tags_start, .. }) = self.heads.get(count) else { return self.clear() };
        self.heads.drain(..count);
        self.key_bytes.drain(..key_start as usize);
        self.tags.drain(..tags_start as usize);
        for head in &mut self.heads {
            (head.key_start, head.tags_start) = (head.key_start - key_start, head.tags_start - tags_start);
        }
    }

    pub fn clear(&mut self) {
        self.heads.clear();
        self.key_bytes.clear();
        self.tags.clear();
    }
}
