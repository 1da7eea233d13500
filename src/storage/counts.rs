//! `C` for all tags, as one sorted run of pairs cut into small rows. A row covers the pairs up to its key.

use rayon::prelude::*;
use tagsim_core::pack::{self, CountChunk, key_pair, pair_key};
use tagsim_core::{Row, RowBuilder, TagId};

use crate::compute::{Compute, STEPS_IN_A_ROW};
use crate::pg::lock::Mode;
use crate::pg::{Cell, Cursor, OrRaise, Problem, Scratch, Table, Tuple, TupleId, types};
use crate::space::SpaceId;

/// One thread packs about this many entries in one go.
const GROUP_ENTRIES: usize = 1 << 15;
/// So many groups are packed while the last ones are written.
const GROUPS_AT_ONCE: usize = 16;

pub struct CountTable(Table);

impl CountTable {
    pub fn open(id: SpaceId, mode: Mode) -> Self {
        Self(Table::new(id.open("counts", mode), &[types::BIGINT, types::BYTEA], mode).or_raise())
    }

    fn put(&self, old: Option<TupleId>, last: u64, chunk: &CountChunk, scratch: &mut Scratch) {
        scratch.run(|memory| self.0.put(old, &[Cell::of(last as i64), memory.bytes(&chunk.bytes)]));
    }

    pub fn replace(&self, rows: &[Row], compute: &Compute) {
        self.0.clear(|| compute.step(1));
        let mut groups = vec![(0, 0)];
        for (tag, row) in rows.iter().enumerate() {
            let (_, entries) = groups.last_mut().expect("not empty");
            *entries += row.nnz();
            if *entries >= GROUP_ENTRIES {
                groups.push((tag + 1, 0));
            }
        }
        let starts: Vec<usize> = groups.iter().map(|group| group.0).chain([rows.len()]).collect();
        let groups: Vec<&[usize]> = starts.windows(2).collect();
        let mut scratch = Scratch::new();
        let mut write = |chunks: Vec<CountChunk>| {
            for chunk in chunks {
                compute.step(1);
                self.put(None, chunk.last, &chunk, &mut scratch);
            }
        };
        let encode = |ends: &&[usize]| pack::encode_rows(ends[0] as TagId, &rows[ends[0]..ends[1]]);
        let last = groups.chunks(GROUPS_AT_ONCE).fold(Vec::new(), |packed, groups| {
            compute.run_while(|_| Ok(groups.par_iter().flat_map_iter(encode).collect()), || write(packed))
        });
        write(last);
    }

    /// Adds sorted changes, rewriting only the rows that they fall in.
    pub fn change(&self, mut changes: &[((TagId, TagId), i64)], compute: &Compute) {
        let (mut cursor, mut scratch) = (self.0.ordered_by(0), Scratch::new());
        while let Some(&(first, _)) = changes.first() {
            compute.step(STEPS_IN_A_ROW);
            let read = |row: Tuple| Some((row.id(), row.cell(0).get::<i64>()?, row.cell(1).bytes()?.to_vec()));
            let old = cursor.find(Cell::of(pair_key(first) as i64), read);
            let last = old.as_ref().map_or(i64::MAX, |old| old.1) as u64;
            let inside = changes.split_off(..changes.partition_point(|change| pair_key(change.0) <= last));
            let bytes = old.as_ref().map(|old| old.2.as_slice());
            let mut chunks = pack::change_counts(bytes, inside.unwrap_or_default()).or_raise();
            // The last piece keeps the old key, so that the update need not touch the index.
            match (chunks.pop(), old.map(|old| old.0)) {
                (Some(chunk), old) => self.put(old, last, &chunk, &mut scratch),
                (None, old) => old.into_iter().for_each(|old| self.0.delete(old)),
            }
            chunks.iter().for_each(|chunk| self.put(None, chunk.last, chunk, &mut scratch));
        }
    }

    /// About `bytes` of chunks as they are stored, from a key on, and the key that follows them.
    pub fn chunks(&self, from: i64, mut bytes: i64) -> (Vec<Vec<u8>>, Option<i64>) {
        let mut chunks = Vec::new();
        let last = self.0.ordered_by(0).find(Cell::of(from), |row| {
            let chunk = row.cell(1).bytes().unwrap_or_default();
            chunks.push(chunk.to_vec());
            bytes = bytes.saturating_sub(chunk.len() as i64);
            row.cell(0).get::<i64>().filter(|_| bytes <= 0)
        });
        (chunks, last.and_then(|last| last.checked_add(1)))
    }

    /// Raises an error unless each pair is of known tags, and in the row where a search for it would look.
    pub fn check_order(&self, tag_ids: u32, compute: &Compute) {
        let (mut entries, mut first) = (Vec::new(), 0);
        self.0.ordered_by(0).find(Cell::of(i64::MIN), |row| {
            compute.step(STEPS_IN_A_ROW);
            entries.clear();
            pack::decode_counts(row.cell(1).bytes().unwrap_or_default(), &mut entries).or_raise();
            let last = row.cell(0).get::<i64>().unwrap_or(-1);
            let is_placed = |&(key, _): &(u64, u32)| {
                let (tag, other) = key_pair(key);
                (first..=last).contains(&(key as i64)) && tag.max(other) < tag_ids
            };
            if !entries.iter().all(is_placed) {
                Problem::damaged("a count is out of its place").raise();
            }
            first = last.saturating_add(1);
            None::<()>
        });
    }

    pub fn reader(&self) -> CountReader<'_> {
        CountReader { cursor: self.0.ordered_by(0), entries: Vec::new() }
    }
}

pub struct CountReader<'a> {
    cursor: Cursor<'a>,
    entries: Vec<(u64, u32)>,
}

impl CountReader<'_> {
    /// Visits the entries of the tags from `first` to `last`, in order.
    #[inline]
    pub fn scan(&mut self, first: TagId, last: TagId, mut visit: impl FnMut(TagId, TagId, u32)) {
        let (start, end) = (pair_key((first, 0)), pair_key((last, TagId::MAX)));
        self.cursor.find(Cell::of(start as i64), |row| {
            self.entries.clear();
            pack::decode_counts(row.cell(1).bytes().unwrap_or_default(), &mut self.entries).or_raise();
            for &(key, count) in self.entries.iter().filter(|entry| (start..=end).contains(&entry.0)) {
                let (tag, other) = key_pair(key);
                visit(tag, other, count);
            }
            row.cell(0).get::<i64>().filter(|&covered| covered as u64 >= end)
        });
    }

    pub fn row(&mut self, tag: TagId) -> Row {
        let mut row = RowBuilder::default();
        self.scan(tag, tag, |_, other, count| row.push(other, count));
        row.finish().or_raise()
    }

    /// The rows of all `tag_ids` tags, with only the pairs of `wanted` tags.
    pub fn rows(&mut self, tag_ids: usize, wanted: impl Fn(TagId) -> bool, compute: &Compute) -> Vec<Row> {
        compute.reserve(tag_ids * size_of::<Row>());
        let mut rows = vec![RowBuilder::empty(); tag_ids];
        let (mut open, mut builder) = (0, RowBuilder::default());
        let mut close = |tag: TagId, builder: &mut RowBuilder| {
            let row = builder.take().or_raise();
            compute.step(row.nnz() as u32);
            rows.get_mut(tag as usize).map(|stored| *stored = row)
        };
        self.scan(0, i32::MAX as TagId, |tag, other, count| {
            if tag.max(other) as usize >= tag_ids {
                Problem::damaged("a count belongs to an unknown tag").raise();
            }
            if tag != open {
                close(std::mem::replace(&mut open, tag), &mut builder);
            }
            if wanted(tag) && wanted(other) {
                builder.push(other, count);
            }
        });
        close(open, &mut builder);
        rows
    }
}
