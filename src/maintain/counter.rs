//! Counts a stream of items, in batches, so that memory follows the matrix and not the rows.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crossbeam_utils::CachePadded;
use tagsim_core::{Counts, Incidence, Row, TagId, named};

use crate::compute::Compute;
use crate::source::Counted;

/// Fewer items are passed on so fast that nothing is gained by counting beside that.
const LEAST_ITEMS: usize = 1 << 15;
/// Each batch rewrites the rows that it touches, so it brings this many pairs for each entry that they may hold.
const PAIRS_PER_ENTRY: usize = 3;
const MOST_TAGS: usize = 32 << 20;
/// A batch holds at most one tag for this many bytes of the memory limit.
const MEMORY_PER_TAG: usize = 256;
/// Real counts fill at most about one cell in this many of the square of all tags.
const SPARSENESS: usize = 16;

/// Counts the items that `produce` passes on, while it goes on to the next. Only paired tags get rows and columns.
pub fn count_items(
    tag_ids: usize,
    is_paired: impl Fn(TagId) -> bool,
    compute: &Compute,
    produce: impl FnOnce(&mut dyn FnMut(&[TagId])),
) -> Counted {
    compute.reserve(tag_ids * size_of::<Row>());
    let (mut counts, mut items, mut skipped_items) = (CachePadded::new(Counts::new(tag_ids)), 0, 0);
    let (mut unpaired, mut skipped_tags) = (vec![0_u32; tag_ids], 0);
    let (most_tags, entries) = (MOST_TAGS.min(compute.memory_limit() / MEMORY_PER_TAG), AtomicUsize::new(0));
    compute.pipeline(
        |batch: Incidence, monitor| counts.add(&batch, monitor).map(|()| entries.store(counts.entries(), Relaxed)),
        |hand_over| {
            let (mut batch, mut pairs, mut last_pairs) = (Incidence::default(), 0, 0);
            produce(&mut |tags| {
                compute.step(1);
                if tags.is_empty() {
                    skipped_items += 1;
                } else {
                    items += 1;
                }
                let before = batch.tags().len();
                if tags.iter().all(|&tag| is_paired(tag)) {
                    batch.push(tags.iter().copied());
                } else {
                    skipped_tags += (tags.len() - named(tags).len()) as u64;
                    for &tag in named(tags).iter().filter(|&&tag| !is_paired(tag)) {
                        unpaired[tag as usize] = unpaired[tag as usize].saturating_add(1);
                    }
                    batch.push(tags.iter().copied().filter(|&tag| is_paired(tag)));
                }
                pairs += (batch.tags().len() - before).pow(2);
                let pays = || pairs >= last_pairs.max(PAIRS_PER_ENTRY * entries.load(Relaxed));
                if (batch.items() >= LEAST_ITEMS && pays()) || batch.tags().len().max(batch.items()) >= most_tags {
                    hand_over(std::mem::take(&mut batch));
                    // The last batch may not be counted yet, and can add that many entries.
                    last_pairs = (PAIRS_PER_ENTRY * std::mem::take(&mut pairs)).min(tag_ids.pow(2) / SPARSENESS);
                }
            });
            hand_over(batch);
        },
    );
    counts.items.iter_mut().zip(unpaired).for_each(|(items, unpaired)| *items += unpaired);
    Counted { counts: counts.into_inner(), items, skipped_items, skipped_tags }
}
