//! `C`, as one sorted run of pairs cut into chunks, and a log of each tag's latest changes.
//!
//! A chunk covers the pairs up to its key. One photo changes a pair in dozens of chunks, so a batch appends a small row to
//! the log of each of its tags instead. A tag's log is *folded* into its chunks once it weighs as much as
//! they do. Tags get there at different times, so no batch folds much more than another.

mod log;
mod reader;

use rayon::prelude::*;
use tagsim_core::pack::{self, CountChunk, LogSize, key_pair, pair_key};
use tagsim_core::{TagId, add_up};

use self::log::Log;
pub use self::reader::CountReader;
use super::Scopes;
use crate::compute::{Compute, STEPS_IN_A_ROW};
use crate::pg::{Cell, Cursor, OrRaise, Problem, Scratch, Table, Tuple, TupleId, transaction, types};

/// One thread packs about this many entries in one go.
const GROUP_ENTRIES: usize = 1 << 15;
/// So many groups are packed while the last ones are written.
const GROUPS_AT_ONCE: usize = 16;
/// A row of a log weighs as much as so many bytes of chunks, and so does each change in it. Lower weights would make
/// folds cheaper still, but readers slower.
const LOG_ROW_WEIGHT: usize = 64;
const LOG_CHANGE_WEIGHT: usize = 6;
/// Changes from logs are held in memory about this many at a time.
const CHANGES_AT_ONCE: usize = 1 << 18;
/// New rows of logs are written this many at a time.
const ROWS_AT_ONCE: usize = 256;
const LAST_TAG: TagId = i32::MAX as TagId;

type PairChange = ((TagId, TagId), i64);

pub struct CountTable(pub(super) Table);

fn packed<'a>(row: &Tuple<'a>) -> &'a [u8] {
    row.cell(1).bytes().unwrap_or_default()
}

fn key(row: &Tuple) -> i64 {
    row.cell(0).get().unwrap_or_default()
}

/// Visits the chunks that may hold pairs of these tags, until `visit` returns something.
fn find_chunk<T>(
    cursor: &mut Cursor,
    (first, last): (TagId, TagId),
    mut visit: impl FnMut(&Tuple) -> Option<T>,
) -> Option<T> {
    let is_last = |row: &Tuple| key(row) >= pair_key((last, TagId::MAX)) as i64;
    let each = |row: Tuple| visit(&row).map(Some).or(is_last(&row).then_some(None));
    cursor.find_between(pair_key((first, 0)) as i64, i64::MAX, each).flatten()
}

/// The key of the chunk in which these tags' chunks come to more than so many bytes.
fn end_of_bytes(cursor: &mut Cursor, tags: (TagId, TagId), bytes: usize) -> Option<i64> {
    let mut sum = 0;
    find_chunk(cursor, tags, |row| {
        sum += packed(row).len();
        (sum > bytes).then(|| key(row))
    })
}

impl CountTable {
    pub fn open(scopes: &Scopes) -> Self {
        Self(scopes.table(scopes.relation("counts"), &[types::BIGINT, types::BYTEA]))
    }

    fn put(&self, old: Option<TupleId>, key: i64, packed: &[u8], scratch: &mut Scratch) {
        scratch.run(|memory| self.0.put(old, &[Cell::of(key), memory.bytes(packed)]));
    }

    /// Stores the `row` of each id below `tag_ids`, in place of all that was there.
    pub fn replace<Row>(&self, tag_ids: TagId, row: impl Fn(TagId) -> Row + Sync, compute: &Compute)
    where
        Row: ExactSizeIterator<Item = (TagId, u32)>,
    {
        self.0.clear(|| compute.step(1));
        let (mut starts, mut entries) = (vec![0], 0);
        for tag in 0..tag_ids {
            entries += row(tag).len();
            if entries >= GROUP_ENTRIES || tag + 1 == tag_ids {
                starts.push(tag + 1);
                entries = 0;
            }
        }
        let groups: Vec<&[TagId]> = starts.windows(2).collect();
        let mut scratch = Scratch::new();
        let mut write = |chunks: Vec<CountChunk>| {
            for chunk in chunks {
                compute.step(1);
                self.put(None, chunk.last as i64, &chunk.bytes, &mut scratch);
            }
        };
        let pairs = |tag| row(tag).map(move |(other, count)| ((tag, other), count));
        let encode = |ends: &&[TagId]| pack::encode_counts((ends[0]..ends[1]).flat_map(pairs));
        let last = groups.chunks(GROUPS_AT_ONCE).fold(Vec::new(), |mut packed, groups| {
            if let [only] = groups {
                packed.extend(encode(only));
                return packed;
            }
            compute.run_while(|_| Ok(groups.par_iter().flat_map_iter(encode).collect()), || write(packed))
        });
        write(last);
        transaction::see_own_writes();
    }

    /// Adds sorted changes.
    pub fn change(&self, changes: &[PairChange], compute: &Compute) {
        let (mut cursor, mut scratch) = (self.0.ranged_by(0), Scratch::new());
        let (mut appended, mut folded, mut sum) = (Vec::new(), Vec::new(), Vec::new());
        for changes in changes.chunk_by(|a, b| a.0.0 == b.0.0) {
            compute.step(STEPS_IN_A_ROW);
            let tag = changes[0].0.0;
            let log = Log::find(&mut cursor, tag);
            let weight =
                |size: LogSize| LOG_ROW_WEIGHT * size.rows as usize + LOG_CHANGE_WEIGHT * size.changes as usize;
            let is_lighter = |&size: &LogSize| end_of_bytes(&mut cursor, (tag, tag), weight(size)).is_some();
            if let Some(size) = log.size_with(changes).filter(is_lighter) {
                match log.next_row(size, changes) {
                    (None, key, packed) => appended.push((key, packed)),
                    (old, key, packed) => self.put(old, key, &packed, &mut scratch),
                }
                if appended.len() >= ROWS_AT_ONCE {
                    self.insert(std::mem::take(&mut appended), &mut scratch);
                }
                continue;
            }
            sum.extend(changes);
            log.empty_into(&mut sum, self, &mut cursor, &mut scratch);
            sum.sort_by_key(|&(pair, _)| pair);
            add_up(&mut sum);
            folded.append(&mut sum);
            if folded.len() >= CHANGES_AT_ONCE {
                self.change_chunks(&std::mem::take(&mut folded), &mut cursor, compute);
            }
        }
        self.insert(appended, &mut scratch);
        self.change_chunks(&folded, &mut cursor, compute);
    }

    fn insert(&self, rows: Vec<(i64, Vec<u8>)>, scratch: &mut Scratch) {
        scratch
            .run(|memory| self.0.insert_all(rows.iter().map(|(key, packed)| [Cell::of(*key), memory.bytes(packed)])));
    }

    /// Rewrites only the chunks that the changes fall in.
    fn change_chunks(&self, mut changes: &[PairChange], cursor: &mut Cursor, compute: &Compute) {
        let mut scratch = Scratch::new();
        while let Some(&(first, _)) = changes.first() {
            compute.step(STEPS_IN_A_ROW);
            let read = |row: Tuple| Some((row.id(), key(&row), packed(&row).to_vec()));
            let old = cursor.find_between(pair_key(first) as i64, i64::MAX, read);
            let last = old.as_ref().map_or(i64::MAX, |old| old.1);
            let inside = changes.split_off(..changes.partition_point(|change| pair_key(change.0) <= last as u64));
            let bytes = old.as_ref().map(|old| old.2.as_slice());
            let mut chunks = pack::change_counts(bytes, inside.unwrap_or_default()).or_raise();
            // The last piece keeps the old key, so that the update need not touch the index.
            match (chunks.pop(), old.map(|old| old.0)) {
                (Some(chunk), old) => self.put(old, last, &chunk.bytes, &mut scratch),
                (None, old) => old.into_iter().for_each(|old| self.0.delete(old)),
            }
            chunks.iter().for_each(|chunk| self.put(None, chunk.last as i64, &chunk.bytes, &mut scratch));
        }
        transaction::see_own_writes();
    }

    /// Whole rows in about `bytes` of new chunks, from a key on, and the key that follows them.
    pub fn page(&self, from: i64, bytes: i64) -> (Vec<Vec<u8>>, Option<i64>) {
        let (first, mut pairs) = (key_pair(from.max(0) as u64).0, Vec::new());
        let end = end_of_bytes(&mut self.0.ranged_by(0), (first, LAST_TAG), bytes.max(0) as usize);
        let last = end.map_or(LAST_TAG, |key| key_pair(key as u64).0);
        self.reader().scan(first, last, |tag, other, count| pairs.push(((tag, other), count)));
        let chunks = pack::encode_counts(pairs.into_iter()).into_iter().map(|chunk| chunk.bytes);
        (chunks.collect(), (last < LAST_TAG).then(|| pair_key((last + 1, 0)) as i64))
    }

    /// Raises an error unless each pair is of known tags, and in the row where a search for it would look.
    pub fn check_order(&self, tag_ids: u32, compute: &Compute) {
        let (mut entries, mut first) = (Vec::new(), 0);
        self.0.ordered_by(0).find(Cell::of(0_i64), |row| {
            compute.step(STEPS_IN_A_ROW);
            entries.clear();
            pack::decode_counts(packed(&row), &mut entries).or_raise();
            if !entries.iter().all(|&(pair, _)| (first..=key(&row)).contains(&(pair as i64))) {
                Problem::damaged("a count is out of its place").raise();
            }
            first = key(&row).saturating_add(1);
            None::<()>
        });
        self.reader().scan(0, LAST_TAG, |tag, other, _| {
            compute.step(1);
            if tag.max(other) >= tag_ids {
                Problem::damaged("a count is out of its place").raise();
            }
        });
    }

    pub fn reader(&self) -> CountReader<'_> {
        CountReader::new(self.0.ranged_by(0))
    }
}
