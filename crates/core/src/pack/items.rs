//! The tag sets of consecutive items, and a patch of the few that have changed since those were packed.

use serde::{Deserialize, Serialize};

use super::{UNDECODABLE, encode, payload, take};
use crate::{Error, Result, TagId, UNNAMED};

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
    [&[1, WIDTH as u8], bytes.as_flattened()].concat()
}

fn widen<const WIDTH: usize>(bytes: &[u8]) -> Result<Vec<u32>> {
    let (numbers, []) = bytes.as_chunks::<WIDTH>() else { return Err(UNDECODABLE) };
    let wide = |narrow: &[u8; WIDTH]| u32::from_le_bytes(std::array::from_fn(|byte| *narrow.get(byte).unwrap_or(&0)));
    Ok(numbers.iter().map(wide).collect())
}

/// What a patch does at the place of one packed item. Places come in rising order.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Edit {
    InsertBefore(u32),
    Remove(u32),
}

/// `items` holds a set for each insertion.
pub fn encode_patch<'a>(edits: &[Edit], items: impl Iterator<Item = &'a [TagId]>) -> Vec<u8> {
    [encode(2, edits, 3 * edits.len() + 2), encode_items(items)].concat()
}

/// A patch's edits, and its sets as `encode_items` packs them.
fn decode_edits(patch: &[u8]) -> Result<(Vec<Edit>, &[u8])> {
    let mut bytes = payload(2, patch)?;
    Ok((take(&mut bytes)?, bytes))
}

pub fn is_patch(bytes: &[u8]) -> bool {
    payload(2, bytes).is_ok()
}

/// How many of the packed items a patch removes.
pub fn removals(patch: &[u8]) -> Result<usize> {
    Ok(decode_edits(patch)?.0.iter().filter(|edit| matches!(edit, Edit::Remove(_))).count())
}

/// Where an item stands, which tells where to find its key.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    Packed(usize),
    Patch(usize),
}

/// Passes on each item in order, with its tags, which rise strictly, and the sum of their weights.
///
/// The sum is almost free here. A tag without a weight is an error, unless it is `UNNAMED`.
#[inline]
pub fn weigh_items(
    packed: &[u8],
    patch: Option<&[u8]>,
    weight: impl Fn(TagId) -> Option<u64>,
    mut each: impl FnMut(Place, &[TagId], u64),
) -> Result<()> {
    let (mut numbers, places) = match patch {
        Some(patch) => patched(&numbers(packed)?, patch)?,
        None => (numbers(packed)?, Vec::new()),
    };
    let (mut numbers, mut place) = (numbers.as_mut_slice(), 0);
    while let [length, rest @ ..] = numbers {
        let (tags, rest) = rest.split_at_mut_checked(*length as usize).ok_or(UNDECODABLE)?;
        let (mut last, mut least, mut sum) = (0_u32, 0, 0_u64);
        for tag in tags.iter_mut() {
            last = last.saturating_add(*tag);
            match weight(last) {
                Some(weight) if last >= least => sum = sum.saturating_add(weight),
                _ => require_unnamed(last, least)?,
            }
            (*tag, least) = (last, last.saturating_add(1));
        }
        each(places.get(place).copied().unwrap_or(Place::Packed(place)), tags, sum);
        (numbers, place) = (rest, place + 1);
    }
    Ok(())
}

#[cold]
fn require_unnamed(tag: TagId, least: TagId) -> Result<()> {
    let is_unnamed = (UNNAMED.max(least)..TagId::MAX).contains(&tag);
    is_unnamed.then_some(()).ok_or(Error::Damaged("an item has an unknown or repeated tag"))
}

/// The numbers of the items as the patch leaves them, and where each item comes from.
fn patched(packed: &[u32], patch: &[u8]) -> Result<(Vec<u32>, Vec<Place>)> {
    let (edits, added) = decode_edits(patch)?;
    let (added, mut result) = (numbers(added)?, (Vec::with_capacity(packed.len() + 256), Vec::new()));
    let (mut packed, mut added) = (Sets { numbers: packed, next: 0 }, Sets { numbers: &added, next: 0 });
    let mut copy = |sets: &mut Sets, place: fn(usize) -> Place| {
        result.1.push(place(sets.next));
        sets.take().map(|set| result.0.extend_from_slice(set))
    };
    for edit in edits {
        let (Edit::InsertBefore(place) | Edit::Remove(place)) = edit;
        while packed.next != place as usize {
            copy(&mut packed, Place::Packed)?;
        }
        match edit {
            Edit::InsertBefore(_) => copy(&mut added, Place::Patch)?,
            Edit::Remove(_) => packed.take().map(drop)?,
        }
    }
    while !packed.numbers.is_empty() {
        copy(&mut packed, Place::Packed)?;
    }
    if added.numbers.is_empty() { Ok(result) } else { Err(UNDECODABLE) }
}

#[inline]
fn numbers(bytes: &[u8]) -> Result<Vec<u32>> {
    match payload(1, bytes)? {
        [2, bytes @ ..] => widen::<2>(bytes),
        [3, bytes @ ..] => widen::<3>(bytes),
        [4, bytes @ ..] => widen::<4>(bytes),
        _ => Err(UNDECODABLE),
    }
}

/// The sets that have yet to be read.
struct Sets<'a> {
    numbers: &'a [u32],
    next: usize,
}

impl<'a> Sets<'a> {
    /// The next, with its length in front.
    fn take(&mut self) -> Result<&'a [u32]> {
        self.next += 1;
        let length = *self.numbers.first().ok_or(UNDECODABLE)? as usize;
        self.numbers.split_off(..=length).ok_or(UNDECODABLE)
    }
}
