//! A tag's changes that its chunks do not hold yet, one row for each batch.
//!
//! The logs have the negative keys of the table: by tag, and within a tag the newest first. Each row says how many
//! follow it, and a fold leaves the newest row in place, empty. So no search has to pass the rows that folds have
//! deleted, however long an old snapshot keeps them.

use tagsim_core::TagId;
use tagsim_core::pack::{self, LogSize, key_pair, pair_key};

use super::{CHANGES_AT_ONCE, CountTable, PairChange, key, packed};
use crate::pg::{Cursor, OrRaise, Problem, Scratch, TupleId};

const EMPTY: LogSize = LogSize { rows: 1, changes: 0 };

fn first_key(tag: TagId) -> i64 {
    i64::MIN + pair_key((tag, 0)) as i64
}

fn last_key(tag: TagId) -> i64 {
    i64::MIN + pair_key((tag, TagId::MAX)) as i64
}

/// Appends the changes in the logs of the tags from `first` on, in no order, and shows `each` row.
///
/// It stops at `last`, or earlier once it has many changes, and returns the tag that it has read up to.
pub fn read(
    cursor: &mut Cursor,
    (first, last): (TagId, TagId),
    changes: &mut Vec<PairChange>,
    mut each: impl FnMut(TupleId),
) -> TagId {
    let broken = || Problem::damaged("a log of counts lacks a row, or has one too many").raise();
    let (mut open, mut left) = (None, 0);
    let end = cursor.find_between(first_key(first), last_key(last), |row| {
        let tag = key_pair((key(&row) - i64::MIN) as u64).0;
        let rows = pack::decode_log(packed(&row), tag, changes).or_raise().rows;
        if rows == 0 || left != if open == Some(tag) { rows } else { 0 } {
            broken();
        }
        (open, left) = (Some(tag), rows - 1);
        each(row.id());
        (left == 0 && (tag == last || changes.len() >= CHANGES_AT_ONCE)).then_some(tag)
    });
    if left > 0 {
        broken();
    }
    end.unwrap_or(last)
}

/// One tag's log, for a writer.
pub struct Log {
    tag: TagId,
    newest: Option<(TupleId, i64, LogSize)>,
}

impl Log {
    pub fn find(cursor: &mut Cursor, tag: TagId) -> Self {
        let newest = cursor.find_between(first_key(tag), last_key(tag), |row| {
            Some((row.id(), key(&row), pack::log_size(packed(&row)).or_raise()))
        });
        Self { tag, newest }
    }

    /// Its size with one more row. `None` if it has run out of keys.
    pub fn size_with(&self, changes: &[PairChange]) -> Option<LogSize> {
        let old = match self.newest {
            None | Some((_, _, EMPTY)) => LogSize::default(),
            Some((_, key, size)) => Some(size).filter(|_| key > first_key(self.tag))?,
        };
        Some(LogSize { rows: old.rows.checked_add(1)?, changes: old.changes.checked_add(changes.len() as u32)? })
    }

    /// The row that takes these changes: its place if it is there already, its key and its bytes.
    pub fn next_row(&self, size: LogSize, changes: &[PairChange]) -> (Option<TupleId>, i64, Vec<u8>) {
        let (old, key) = match self.newest {
            None => (None, last_key(self.tag)),
            Some((id, key, EMPTY)) => (Some(id), key),
            Some((_, key, _)) => (None, key - 1),
        };
        (old, key, pack::encode_log(size, changes))
    }

    pub fn empty_into(
        self,
        changes: &mut Vec<PairChange>,
        table: &CountTable,
        cursor: &mut Cursor,
        scratch: &mut Scratch,
    ) {
        let Some((newest, key, _)) = self.newest.filter(|newest| newest.2 != EMPTY) else { return };
        read(cursor, (self.tag, self.tag), changes, |row| {
            if row != newest {
                table.0.delete(row);
            }
        });
        table.put(Some(newest), key, &pack::encode_log(EMPTY, &[]), scratch);
    }
}
