//! The stored byte formats. Each starts with a version byte, and holds only our own ids and numbers.
//!
//! The decoders trust nothing: any bytes give a value or an error.

use serde::{Deserialize, Serialize};

use crate::row::merge_changes;
use crate::{Change, Error, List, Result, Row, TagId, entries};

pub const FORMAT: u8 = 1;
/// A chunk of counts holds at most this many entries, which bounds what one changed count rewrites.
const CHUNK_ENTRIES: usize = 384;
/// A build fills its chunks only this far, so that the first new pair does not split one.
const NEW_CHUNK_ENTRIES: usize = CHUNK_ENTRIES * 7 / 8;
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
    let mut bytes = encode(&numbers.len(), 2 * numbers.len() + 16);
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

/// Packs the rows of the tags from `first` on, leaving the chunks some room to grow.
pub fn encode_rows(first: TagId, rows: &[Row]) -> Vec<CountChunk> {
    let keyed = rows.iter().zip(first..).flat_map(|(row, tag)| entries(row).map(move |e| (pair_key((tag, e.0)), e.1)));
    count_chunks(keyed, NEW_CHUNK_ENTRIES)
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
    if let Some(bytes) = bytes {
        decode_counts(bytes, &mut old)?;
    }
    let mut new = Vec::with_capacity(old.len() + changes.len());
    let old = old.into_iter().map(|(key, count)| (key_pair(key), count));
    merge_changes(old, changes, |pair, count| new.push((pair_key(pair), count)))?;
    let size = new.len().div_ceil(new.len().div_ceil(CHUNK_ENTRIES).max(1));
    Ok(count_chunks(new.into_iter(), size))
}

/// Packs a change under ids of its own, and returns the tags that those stand for.
///
/// It holds the difference of each tag's `n`, and then each pair once, as the gap to its key and its difference.
pub fn encode_change(change: &Change) -> (Vec<TagId>, Vec<u8>) {
    let rows = change.pairs.chunk_by(|a, b| a.0.0 == b.0.0).map(|row| row[0].0.0);
    let mut tags: Vec<TagId> = change.items.iter().map(|&(tag, _)| tag).chain(rows).collect();
    tags.sort_unstable();
    tags.dedup();
    let place = |tag| tags.partition_point(|&other| other < tag);
    let mut items = vec![0; tags.len()];
    change.items.iter().for_each(|&(tag, difference)| items[place(tag)] = difference);
    let mut last = 0;
    let gap = |&((tag, other), difference): &((TagId, TagId), i64)| {
        let key = (place(tag) * tags.len() + place(other)) as u64;
        (key - std::mem::replace(&mut last, key), difference)
    };
    let pairs: Vec<(u64, i64)> = change.pairs.iter().filter(|((tag, other), _)| tag < other).map(gap).collect();
    let bytes = encode(&(&items, &pairs), 2 * items.len() + 3 * pairs.len());
    (tags, bytes)
}

/// Under the change's own ids. The pairs are not in order, and differences of zero are not left out.
pub(crate) fn decode_change(bytes: &[u8]) -> Result<Change> {
    let (items, gaps): (Vec<i64>, Vec<(u64, i64)>) = take(&mut payload(bytes)?)?;
    let (tags, mut key, mut pairs) = (items.len() as u64, 0_u64, Vec::with_capacity(2 * gaps.len()));
    if items.iter().chain(gaps.iter().map(|gap| &gap.1)).any(|it| it.unsigned_abs() > u32::MAX.into()) {
        return Err(UNDECODABLE);
    }
    for (gap, difference) in gaps {
        key = key.checked_add(gap).filter(|&key| key < tags * tags).ok_or(UNDECODABLE)?;
        let (tag, other) = ((key / tags) as TagId, (key % tags) as TagId);
        pairs.extend([((tag, other), difference), ((other, tag), difference)]);
    }
    Ok(Change { items: (0..).zip(items).collect(), pairs })
}

/// Packs the tag sets of consecutive items. An item without tags is one that was skipped.
///
/// Each set is its length and the gaps between its tags. The numbers have one width, which unpacks far faster.
pub fn encode_items<'a>(items: impl Iterator<Item = &'a [TagId]>) -> Vec<u8> {
    let mut numbers = Vec::with_capacity(2048);
    for tags in items {
        numbers.push(tags.len() as u32);
        let mut last = 0;
        numbers.extend(tags.iter().map(|&tag| tag - std::mem::replace(&mut last, tag)));
    }
    match numbers.iter().fold(0, |all, number| all | number) {
        ..0x1_0000 => narrow::<2>(&numbers),
        0x1_0000..0x100_0000 => narrow::<3>(&numbers),
        _ => narrow::<4>(&numbers),
    }
}

fn narrow<const WIDTH: usize>(numbers: &[u32]) -> Vec<u8> {
    let bytes: Vec<[u8; WIDTH]> = numbers.iter().map(|n| std::array::from_fn(|byte| n.to_le_bytes()[byte])).collect();
    [&[FORMAT, WIDTH as u8], bytes.as_flattened()].concat()
}

fn widen<const WIDTH: usize>(bytes: &[u8]) -> Result<Vec<u32>> {
    let (numbers, []) = bytes.as_chunks::<WIDTH>() else { return Err(UNDECODABLE) };
    let wide = |narrow: &[u8; WIDTH]| u32::from_le_bytes(std::array::from_fn(|byte| *narrow.get(byte).unwrap_or(&0)));
    Ok(numbers.iter().map(wide).collect())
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
    let mut numbers = match payload(bytes)? {
        [2, bytes @ ..] => widen::<2>(bytes),
        [3, bytes @ ..] => widen::<3>(bytes),
        [4, bytes @ ..] => widen::<4>(bytes),
        _ => Err(UNDECODABLE),
    }?;
    let mut numbers = numbers.as_mut_slice();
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
    /// Of the tag's vector. It is 0 outside the vocabulary.
    pub squared_length: u64,
    /// The part of the hash filter that a build gave its dimension.
    pub part: Option<u8>,
}

/// Stats have a fixed width, so that a reader finds one without decoding the others.
const STATS_BYTES: usize = 13;

pub fn encode_stats(stats: impl Iterator<Item = TagStats>) -> Vec<u8> {
    let mut bytes = vec![FORMAT];
    for TagStats { items, squared_length, part } in stats {
        bytes.extend(items.to_le_bytes());
        bytes.extend(squared_length.to_le_bytes());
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
        let [a, b, c, d, squared_length @ .., part] = *self.0.get(index)?;
        let part = (part != u8::MAX).then_some(part);
        Some(TagStats {
            items: u32::from_le_bytes([a, b, c, d]),
            squared_length: u64::from_le_bytes(squared_length),
            part,
        })
    }
}
