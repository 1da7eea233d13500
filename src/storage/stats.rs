//! Each tag's count and squared length, many tags a row.

use foldhash::HashMap;
use tagsim_core::pack::{PackedStats, TagStats, encode_stats};
use tagsim_core::{Model, TagId};

use super::{CHUNK_TAGS, put_chunks};
use crate::compute::Compute;
use crate::pg::lock::Mode;
use crate::pg::{Cell, Cursor, OrRaise, Table, types};
use crate::space::SpaceId;

pub struct StatsTable(Table);

impl StatsTable {
    pub fn open(id: SpaceId, mode: Mode) -> Self {
        Self(Table::new(id.open("stats", mode), &[types::INTEGER, types::BYTEA], mode).or_raise())
    }

    pub fn clear(&self) {
        self.0.clear(|| ());
    }

    /// Stores the model's stats for these tags.
    pub fn write(&self, model: &Model, tags: impl Iterator<Item = TagId>, compute: &Compute) {
        put_chunks(&self.0, tags, compute, |ids| Cell::of(encode_stats(ids.map(|id| model.stats(id))).as_slice()));
    }

    pub fn reader(&self) -> StatsReader<'_> {
        StatsReader { cursor: self.0.keyed_by(0), chunks: HashMap::default() }
    }
}

/// Fetches each row when it is first needed.
pub struct StatsReader<'a> {
    cursor: Cursor<'a>,
    chunks: HashMap<TagId, Option<Vec<u8>>>,
}

impl StatsReader<'_> {
    #[inline]
    pub fn get(&mut self, tag: TagId) -> TagStats {
        let chunk = tag / CHUNK_TAGS;
        let fetch = || self.cursor.find(Cell::of(chunk as i32), |row| row.cell(1).bytes().map(Vec::from));
        let stats =
            self.chunks.entry(chunk).or_insert_with(fetch).as_deref().map(|bytes| PackedStats::new(bytes).or_raise());
        stats.and_then(|stats| stats.get((tag % CHUNK_TAGS) as usize)).unwrap_or_default()
    }
}
