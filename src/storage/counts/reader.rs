//! Reads rows of `C`: their chunks, with their logs added.

use tagsim_core::pack::{self, key_pair, pair_key};
use tagsim_core::{Row, RowBuilder, TagId, add_up, merge_changes};

use super::{LAST_TAG, PairChange, find_chunk, key, log, packed};
use crate::compute::Compute;
use crate::pg::{Cursor, OrRaise, Problem};

pub struct CountReader<'a> {
    cursor: Cursor<'a>,
    entries: Vec<(u64, u32)>,
    changes: Vec<PairChange>,
}

impl<'a> CountReader<'a> {
    pub(super) fn new(cursor: Cursor<'a>) -> Self {
        Self { cursor, entries: Vec::new(), changes: Vec::new() }
    }

    /// Visits the entries of the tags from `first` to `last`, in order.
    #[inline]
    pub fn scan(&mut self, mut first: TagId, last: TagId, mut visit: impl FnMut(TagId, TagId, u32)) {
        while first <= last.min(LAST_TAG) {
            self.changes.clear();
            let end = log::read(&mut self.cursor, (first, last.min(LAST_TAG)), &mut self.changes, |_| ());
            self.changes.sort_unstable_by_key(|&(pair, _)| pair_key(pair));
            add_up(&mut self.changes);
            self.add_changes_to_chunks((first, end), &mut visit);
            first = end + 1;
        }
    }

    #[inline]
    fn add_changes_to_chunks(&mut self, tags: (TagId, TagId), mut visit: impl FnMut(TagId, TagId, u32)) {
        let Self { cursor, entries, changes } = self;
        let (start, end) = (pair_key((tags.0, 0)), pair_key((tags.1, TagId::MAX)));
        let (mut changes, mut visit) = (changes.as_slice(), |(tag, other), count| visit(tag, other, count));
        find_chunk(cursor, tags, |row| {
            entries.clear();
            pack::decode_counts(packed(row), entries).or_raise();
            let inside =
                &entries[entries.partition_point(|it| it.0 < start)..entries.partition_point(|it| it.0 <= end)];
            let covered = changes.split_off(..changes.partition_point(|change| pair_key(change.0) <= key(row) as u64));
            let inside = inside.iter().map(|&(key, count)| (key_pair(key), count));
            merge_changes(inside, covered.unwrap_or_default(), &mut visit).or_raise();
            None::<()>
        });
        merge_changes(std::iter::empty(), changes, visit).or_raise();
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
        self.scan(0, LAST_TAG, |tag, other, count| {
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
