//! Chunks of the matrix `C`, and the log of changes that the chunks do not hold yet.

use serde::{Deserialize, Serialize};

use super::{UNDECODABLE, encode, payload, take};
use crate::row::merge_changes;
use crate::{Error, Result, TagId};

/// A chunk of counts holds at most this many entries, which bounds what one changed count rewrites.
const CHUNK_ENTRIES: usize = 384;
/// A build fills its chunks only this far, so that the first new pair does not split one.
const NEW_CHUNK_ENTRIES: usize = CHUNK_ENTRIES * 7 / 8;

/// A pair's place in the order of stored counts.
pub fn pair_key((tag, other): (TagId, TagId)) -> u64 {
    u64::from(tag) << 32 | u64::from(other)
}

pub fn key_pair(key: u64) -> (TagId, TagId) {
    ((key >> 32) as TagId, key as TagId)
}

/// Consecutive entries of `C`. A chunk may hold part of one row or many rows, and covers the keys up to `last`.
pub struct CountChunk {
    pub last: u64,
    pub bytes: Vec<u8>,
}

/// Each entry is the gap to its key, with a bit that says whether a count above 1 follows.
fn count_chunks(entries: impl Iterator<Item = (u64, u32)>, size: usize) -> Vec<CountChunk> {
    let (mut chunks, mut numbers) = (Vec::new(), vec![0; 2 * size]);
    let mut close = |last, numbers: &[u64]| chunks.push(CountChunk { last, bytes: encode_numbers(numbers) });
    let (mut last, mut used, mut held) = (0, 0, 0);
    entries.for_each(|(key, count)| {
        // The count is written either way, since a branch could not be predicted.
        (numbers[used], numbers[used + 1]) = ((key - last) << 1 | u64::from(count > 1), count.into());
        (last, used, held) = (key, used + 1 + usize::from(count > 1), held + 1);
        if held == size {
            close(last, &numbers[..used]);
            (last, used, held) = (0, 0, 0);
        }
    });
    if held > 0 {
        close(last, &numbers[..used]);
    }
    chunks
}

/// Gives the bytes of `encode`. Whether a number takes one byte or two is too mixed to predict, so that has no branch.
fn encode_numbers(numbers: &[u64]) -> Vec<u8> {
    let mut bytes = encode(1, &numbers.len(), 2 * numbers.len() + 16);
    for &number in numbers {
        if number < 1 << 14 {
            let goes_on = u8::from(number > 0x7f);
            bytes.extend([number as u8 & 0x7f | goes_on << 7, (number >> 7) as u8]);
            bytes.truncate(bytes.len() - 1 + usize::from(goes_on));
        } else {
            bytes = postcard::to_extend(&number, bytes).expect("a vector takes any length");
        }
    }
    bytes
}

/// Packs counts by rising pair, leaving the chunks some room to grow.
pub fn encode_counts(counts: impl Iterator<Item = ((TagId, TagId), u32)>) -> Vec<CountChunk> {
    count_chunks(counts.map(|(pair, count)| (pair_key(pair), count)), NEW_CHUNK_ENTRIES)
}

/// Appends a chunk's entries.
pub fn decode_counts(bytes: &[u8], entries: &mut Vec<(u64, u32)>) -> Result<()> {
    let mut bytes = payload(1, bytes)?;
    let _numbers: usize = take(&mut bytes)?;
    let mut key = 0_u64;
    while !bytes.is_empty() {
        let number: u64 = take(&mut bytes)?;
        let count = if number & 1 == 1 { take(&mut bytes)? } else { 1 };
        key = key.saturating_add(number >> 1);
        if number < 2 || count == 0 || key > i64::MAX as u64 {
            return Err(Error::Damaged("counts are out of order"));
        }
        entries.push((key, count));
    }
    Ok(())
}

/// The chunks that replace one after these changes: none if it empties, several if it overflows.
pub fn change_counts(bytes: Option<&[u8]>, changes: &[((TagId, TagId), i64)]) -> Result<Vec<CountChunk>> {
    let mut old = Vec::new();
    if let Some(bytes) = bytes {
        decode_counts(bytes, &mut old)?;
    }
    let mut new = Vec::with_capacity(old.len() + changes.len());
    let old = old.into_iter().map(|(key, count)| (key_pair(key), count));
    merge_changes(old, changes, |pair, count| new.push((pair_key(pair), count)))?;
    let size = new.len().div_ceil(new.len().div_ceil(CHUNK_ENTRIES).max(1));
    Ok(count_chunks(new.into_iter(), size))
}

/// The size of a tag's log, up to and with one of its rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LogSize {
    pub rows: u32,
    pub changes: u32,
}

/// One row of a tag's log: differences of its counts, by rising partner.
pub fn encode_log(size: LogSize, changes: &[((TagId, TagId), i64)]) -> Vec<u8> {
    let mut last = 0;
    let gap =
        |&((_, other), difference): &((TagId, TagId), i64)| (other - std::mem::replace(&mut last, other), difference);
    changes.iter().map(gap).fold(encode(2, &size, 8 + 3 * changes.len()), |bytes, change| {
        postcard::to_extend(&change, bytes).expect("a vector takes any length")
    })
}

pub fn log_size(bytes: &[u8]) -> Result<LogSize> {
    take(&mut payload(2, bytes)?)
}

/// Appends the changes in a row of this tag's log.
pub fn decode_log(bytes: &[u8], tag: TagId, changes: &mut Vec<((TagId, TagId), i64)>) -> Result<LogSize> {
    let (mut bytes, mut other) = (payload(2, bytes)?, 0_u32);
    let size = take(&mut bytes)?;
    while !bytes.is_empty() {
        let (gap, difference): (u32, i64) = take(&mut bytes)?;
        other = other.saturating_add(gap);
        if other == tag || other > i32::MAX as u32 || difference.unsigned_abs() > u32::MAX.into() {
            return Err(UNDECODABLE);
        }
        changes.push(((tag, other), difference));
    }
    Ok(size)
}
