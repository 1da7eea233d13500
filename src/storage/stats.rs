//! Each tag's count and squared length, many tags a row.

use tagsim_core::pack::{PackedStats, TagStats, encode_stats};
use tagsim_core::{Model, TagId};

use super::{CHUNK_TAGS, Scopes, put_chunks};
use crate::compute::Compute;
use crate::pg::{Cell, Cursor, OrRaise, Table, types};

pub struct StatsTable(pub(super) Table);

impl StatsTable {
    pub fn open(scopes: &Scopes) -> Self {
        Self(scopes.table(scopes.relation("stats"), &[types::INTEGER, types::BYTEA]))
    }

    /// Stores the model's stats for these tags.
    pub fn write(&self, model: &Model, tags: impl Iterator<Item = TagId>, compute: &Compute) {
        put_chunks(&self.0, model.tag_ids(), tags, compute, |memory, ids| {
            memory.bytes(&encode_stats(ids.map(|id| model.stats(id))))
        });
    }

    pub fn reader(&self) -> StatsReader<'_> {
        StatsReader { cursor: self.0.keyed_by(0), chunks: Vec::new() }
    }
}

/// Fetches each row when it is first needed.
pub struct StatsReader<'a> {
    cursor: Cursor<'a>,
    chunks: Vec<Option<PackedStats>>,
}

impl StatsReader<'_> {
    #[inline]
    pub fn get(&mut self, tag: TagId) -> TagStats {
        let chunk = (tag / CHUNK_TAGS) as usize;
        if self.chunks.get(chunk).is_none_or(Option::is_none) {
            self.fetch(chunk);
        }
        let stats = self.chunks.get(chunk).and_then(Option::as_ref);
        stats.map(|stats| stats.get((tag % CHUNK_TAGS) as usize)).unwrap_or_default()
    }

    #[cold]
    fn fetch(&mut self, chunk: usize) {
        if let Some(stats) = self.cursor.find(Cell::of(chunk as i32), |row| row.cell(1).bytes().map(PackedStats::new)) {
            self.chunks.resize_with(self.chunks.len().max(chunk + 1), || None);
            self.chunks[chunk] = Some(stats.or_raise());
        }
    }
}
