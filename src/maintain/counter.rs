//! Counts a stream of items, in batches, so that memory follows the matrix and not the rows.

use tagsim_core::{Counts, Incidence, Row};

use crate::compute::Compute;
use crate::source::Item;

const FIRST_BATCH: usize = 1 << 18;
const LARGEST_BATCH: usize = 32 << 20;

pub struct Counted {
    pub counts: Counts,
    pub items: u64,
    pub skipped_items: u64,
}

/// Counts the items that `produce` passes on, while it goes on to the next.
pub fn count_items(tag_ids: usize, compute: &Compute, produce: impl FnOnce(&mut dyn FnMut(&Item))) -> Counted {
    compute.reserve(tag_ids * size_of::<Row>());
    let (mut counts, mut items, mut skipped_items) = (Counts::new(tag_ids), 0, 0);
    let largest = LARGEST_BATCH.min(compute.memory_limit() / 256);
    compute.pipeline(
        |batch: Incidence, monitor| counts.add(&batch, monitor),
        |hand_over| {
            // Each batch rewrites the rows that it touches, so the batches grow as the rows do.
            let (mut batch, mut size) = (Incidence::default(), FIRST_BATCH.min(largest));
            produce(&mut |item| {
                compute.step(1);
                *(if item.tags.is_empty() { &mut skipped_items } else { &mut items }) += 1;
                batch.push(&item.tags);
                if batch.tags().len() >= size {
                    hand_over(std::mem::take(&mut batch));
                    size = largest.min(2 * size);
                }
            });
            hand_over(batch);
        },
    );
    Counted { counts, items, skipped_items }
}
