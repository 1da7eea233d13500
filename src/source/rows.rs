//! A batch of (item, tag) rows, copied out of the executor so that another thread can take them.

use crate::pg::Key;

/// Large enough to make a hand-over rare, and small enough to stay in the cache.
const BATCH_BYTES: usize = 256 << 10;
/// A batch takes at most one part in this many of the memory limit.
const BATCH_MEMORY_DIVISOR: usize = 64;

#[derive(Clone, Default)]
pub struct RowBatch {
    /// The word and the length of each row's two keys.
    rows: Vec<([i64; 2], [u32; 2])>,
    bytes: Vec<u8>,
    /// The id of a scope, and how many rows in a row have it.
    scopes: Vec<(u32, u32)>,
}

impl RowBatch {
    #[inline(always)]
    pub fn push(&mut self, scope: u32, item: Key, tag: Key) {
        match self.scopes.last_mut() {
            Some((last, rows)) if *last == scope => *rows += 1,
            _ => self.scopes.push((scope, 1)),
        }
        self.rows.push(([item.word, tag.word], [item.bytes.len() as u32, tag.bytes.len() as u32]));
        for bytes in [item.bytes, tag.bytes] {
            if !bytes.is_empty() {
                self.bytes.extend_from_slice(bytes);
            }
        }
    }

    #[inline(always)]
    pub fn is_full(&self, memory_limit: usize) -> bool {
        size_of_val(self.rows.as_slice()) + self.bytes.len() >= BATCH_BYTES.min(memory_limit / BATCH_MEMORY_DIVISOR)
    }

    /// Hands out a copy. Row by row, each write to memory that the other thread has had would wait for its cache.
    pub fn take(&mut self) -> Self {
        let copy = self.clone();
        self.rows.clear();
        self.bytes.clear();
        self.scopes.clear();
        copy
    }

    pub fn scopes(&self) -> &[(u32, u32)] {
        &self.scopes
    }

    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = (Key<'_>, Key<'_>)> {
        let mut end = 0;
        self.rows.iter().map(move |&([item, tag], lengths)| {
            let (start, middle) = (end, end + lengths[0] as usize);
            end = middle + lengths[1] as usize;
            (Key { word: item, bytes: &self.bytes[start..middle] }, Key { word: tag, bytes: &self.bytes[middle..end] })
        })
    }
}
