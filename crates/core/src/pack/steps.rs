//! A batch's change of the counts, as a shard sends it.

use super::{UNDECODABLE, encode, payload, take};
use crate::{Change, Result, TagId};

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
    let bytes = encode(1, &(&items, &pairs), 2 * items.len() + 3 * pairs.len());
    (tags, bytes)
}

/// Under the change's own ids. The pairs are not in order, and differences of zero are not left out.
pub(crate) fn decode_change(bytes: &[u8]) -> Result<Change> {
    let (items, gaps): (Vec<i64>, Vec<(u64, i64)>) = take(&mut payload(1, bytes)?)?;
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
