//! The stored byte formats. Each starts with a version byte, and holds only our own ids and numbers.
//!
//! The decoders trust nothing: any bytes give a value or an error.

use serde::{Deserialize, Serialize};

use crate::row::merge_changes;
use crate::{Error, List, Result, Row, TagId, entries};

pub const FORMAT: u8 = 1;
/// A chunk of counts holds at most this many entries, which bounds what one changed count rewrites.
const CHUNK_ENTRIES: usize = 384;
const UNDECODABLE: Error = Error::Damaged("packed bytes do not decode");

fn encode(value: &(impl Serialize + ?Sized), capacity: usize) -> Vec<u8> {
    postcard::to_extend(&(FORMAT, value), Vec::with_capacity(capacity)).expect("a vector takes any length")
}

#[inline]
fn payload(bytes: &[u8]) -> Result<&[u8]> {
    match bytes {
        [FORMAT, payload @ ..] => Ok(payload),
        [other, ..] => Err(Error::UnknownFormat(*other)),
        [] => Err(Error::Damaged("packed bytes are empty")),
    }
}

#[inline]
fn take<'a, T: Deserialize<'a>>(bytes: &mut &'a [u8]) -> Result<T> {
    let (value, rest) = postcard::take_from_bytes(bytes).map_err(|_| UNDECODABLE)?;
    *bytes = rest;
    Ok(value)
}

pub fn encode_list(list: &List) -> Vec<u8> {
    encode(list, 8 * list.entries.len() + 8)
}

pub fn decode_list(bytes: &[u8]) -> Result<List> {
    take(&mut payload(bytes)?)
}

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
fn count_chunks(mut entries: impl Iterator<Item = (u64, u32)>, size: usize) -> Vec<CountChunk> {
    let mut chunks = Vec::new();
    let mut numbers = Vec::with_capacity(2 * size);
    loop {
        let mut last = 0;
        numbers.clear();
        for (key, count) in entries.by_ref().take(size) {
            numbers.push((key - last) << 1 | u64::from(count > 1));
            if count > 1 {
                numbers.push(count.into());
            }
            last = key;
        }
        if numbers.is_empty() {
            return chunks;
        }
        chunks.push(CountChunk { last, bytes: encode(&numbers, 3 * numbers.len() / 2) });
    }
}

/// Packs the rows of the tags from `first` on, leaving the chunks some room to grow.
pub fn encode_rows(first: TagId, rows: &[Row]) -> Vec<CountChunk> {
    let keyed = rows.iter().zip(first..).flat_map(|(row, tag)| entries(row).map(move |e| (pair_key((tag, e.0)), e.1)));
    count_chunks(keyed, CHUNK_ENTRIES * 7 / 8)
}

/// Appends a chunk's entries.
pub fn decode_counts(bytes: &[u8], entries: &mut Vec<(u64, u32)>) -> Result<()> {
    let mut bytes = payload(bytes)?;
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
    bytes.map_or(Ok(()), |bytes| decode_counts(bytes, &mut old))?;
    let mut new = Vec::with_capacity(old.len() + changes.len());
    let old = old.into_iter().map(|(key, count)| (key_pair(key), count));
    merge_changes(old, changes, |pair, count| new.push((pair_key(pair), count)))?;
    let size = new.len().div_ceil(new.len().div_ceil(CHUNK_ENTRIES).max(1));
    Ok(count_chunks(new.into_iter(), size))
}

/// Packs the tag sets of consecutive items. An item without tags is one that was skipped.
pub fn encode_items<'a>(items: impl Iterator<Item = &'a [TagId]>) -> Vec<u8> {
    let mut numbers = Vec::with_capacity(1024);
    for tags in items {
        numbers.push(tags.len() as u32);
        let mut last = 0;
        numbers.extend(tags.iter().map(|&tag| tag - std::mem::replace(&mut last, tag)));
    }
    encode(&numbers, 2 * numbers.len())
}

/// Unpacks postcard's numbers, seven bits a byte. Their lengths are too mixed to predict, so this has no branch.
fn decode_numbers(bytes: &[u8]) -> Result<Vec<u32>> {
    let mut numbers = vec![0; bytes.len()];
    let (mut count, mut number, mut shift, mut seen) = (0, 0_u64, 0_u32, 0);
    for &byte in bytes {
        number |= u64::from(byte & 0x7f).wrapping_shl(shift);
        numbers[count] = number as u32;
        seen |= number;
        let goes_on = i64::from(byte as i8 >> 7);
        count = count.wrapping_add_signed(1 + goes_on as isize);
        (number, shift) = (number & goes_on as u64, shift.wrapping_add(7) & goes_on as u32);
    }
    numbers.truncate(count);
    if shift > 0 || seen > u32::MAX.into() { Err(UNDECODABLE) } else { Ok(numbers) }
}

/// Passes on each item's tags, which rise strictly and stay below `tag_ids`.
pub fn decode_items(bytes: &[u8], tag_ids: usize, mut each: impl FnMut(&[TagId])) -> Result<()> {
    weigh_items(bytes, |tag| ((tag as usize) < tag_ids).then_some(0), |tags, _| each(tags))
}

/// The same, with the sum of the tags' weights, which is almost free here. An unknown tag has no weight.
#[inline]
pub fn weigh_items(
    bytes: &[u8],
    weight: impl Fn(TagId) -> Option<u64>,
    mut each: impl FnMut(&[TagId], u64),
) -> Result<()> {
    let mut numbers = decode_numbers(payload(bytes)?)?;
    let mut numbers = numbers.get_mut(1..).ok_or(UNDECODABLE)?;
    while let [length, rest @ ..] = numbers {
        let (tags, rest) = rest.split_at_mut_checked(*length as usize).ok_or(UNDECODABLE)?;
        let (mut last, mut least, mut sum) = (0_u32, 0, 0_u64);
        for tag in tags.iter_mut() {
            last = last.saturating_add(*tag);
            let Some(weight) = weight(last).filter(|_| last >= least) else {
                return Err(Error::Damaged("an item has an unknown or repeated tag"));
            };
            (*tag, least, sum) = (last, last.saturating_add(1), sum.saturating_add(weight));
        }
        each(tags, sum);
        numbers = rest;
    }
    Ok(())
}

/// What readers need to know of a tag without loading its row.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TagStats {
    pub items: u32,
    /// The squared length of its vector; 0 outside the vocabulary.
    pub norm: u64,
    /// The part of the hash filter that a build gave its dimension.
    pub part: Option<u8>,
}

/// Stats have a fixed width, so that a reader finds one without decoding the others.
const STATS_BYTES: usize = 13;

pub fn encode_stats(stats: impl Iterator<Item = TagStats>) -> Vec<u8> {
    let mut bytes = vec![FORMAT];
    for TagStats { items, norm, part } in stats {
        bytes.extend(items.to_le_bytes());
        bytes.extend(norm.to_le_bytes());
        bytes.push(part.unwrap_or(u8::MAX));
    }
    bytes
}

pub struct PackedStats<'a>(&'a [[u8; STATS_BYTES]]);

impl<'a> PackedStats<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Result<Self> {
        match payload(bytes)?.as_chunks() {
            (stats, []) => Ok(Self(stats)),
            _ => Err(Error::Damaged("tag statistics are cut short")),
        }
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<TagStats> {
        let [a, b, c, d, norm @ .., part] = *self.0.get(index)?;
        let part = (part != u8::MAX).then_some(part);
        Some(TagStats { items: u32::from_le_bytes([a, b, c, d]), norm: u64::from_le_bytes(norm), part })
    }
}
