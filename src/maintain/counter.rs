//! Counts a stream of items, in batches, so that memory follows the matrix and not the rows.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crossbeam_utils::CachePadded;
use tagsim_core::{Counts, Incidence, Row, TagId, named};

use crate::compute::Compute;
use crate::pg::Key;
use crate::source::{Counted, KeyType, UserRuns};

/// Fewer items are passed on so fast that nothing is gained by counting beside that.
const LEAST_ITEMS: usize = 1 << 15;
/// Each batch rewrites the rows that it touches, so it brings this many pairs for each entry that they may hold.
const PAIRS_PER_ENTRY: usize = 3;
const MOST_TAGS: usize = 32 << 20;
/// A batch holds at most one tag for this many bytes of the memory limit.
const MEMORY_PER_TAG: usize = 256;
/// Real counts fill at most about one cell in this many of the square of all tags.
const SPARSENESS: usize = 16;

/// Sorts the tags of a stream of items. Those that are paired go into a batch, and the others are only counted.
pub struct Intake {
    batch: Incidence,
    users: UserRuns,
    /// Rises with each item, or with each user if there are users.
    turn: u32,
    /// By tag: its count, and the last turn that added to that.
    unpaired: Vec<[u32; 2]>,
    items: u64,
    skipped_items: u64,
    skipped_tags: u64,
}

impl Intake {
    pub fn new(tag_ids: usize, key_type: KeyType) -> Self {
        let (batch, users, unpaired) = (Incidence::default(), UserRuns::new(key_type), vec![[0; 2]; tag_ids]);
        Self { batch, users, turn: 0, unpaired, items: 0, skipped_items: 0, skipped_tags: 0 }
    }

    /// Returns how many tags it has added to the batch. Before that, `between_users` may take the batch, unless that would
    /// part one user's posts.
    #[inline(always)]
    pub fn add(
        &mut self,
        (key, tags): (Key, &[TagId]),
        is_paired: impl Fn(TagId) -> bool,
        between_users: impl FnOnce(&mut Incidence),
    ) -> usize {
        let is_same_user = self.users.continues(key);
        if !is_same_user {
            self.turn = self.turn.checked_add(1).unwrap_or(1);
            between_users(&mut self.batch);
        }
        *(if tags.is_empty() { &mut self.skipped_items } else { &mut self.items }) += 1;
        let before = self.batch.tags().len();
        if tags.iter().all(|&tag| is_paired(tag)) {
            self.batch.push(tags.iter().copied());
        } else {
            self.skipped_tags += (tags.len() - named(tags).len()) as u64;
            for &tag in named(tags).iter().filter(|&&tag| !is_paired(tag)) {
                let [count, turn] = &mut self.unpaired[tag as usize];
                *count = count.saturating_add((std::mem::replace(turn, self.turn) != self.turn).into());
            }
            self.batch.push(tags.iter().copied().filter(|&tag| is_paired(tag)));
        }
        if is_same_user {
            self.batch.join_last_user();
        }
        self.batch.tags().len() - before
    }

    pub fn take_batch(&mut self) -> Incidence {
        std::mem::take(&mut self.batch)
    }

    /// Takes the counts of all batches.
    pub fn finish(self, mut counts: Counts) -> Counted {
        let Self { unpaired, items, skipped_items, skipped_tags, .. } = self;
        counts.items.iter_mut().zip(unpaired).for_each(|(items, [unpaired, _])| *items += unpaired);
        Counted { counts, items, skipped_items, skipped_tags }
    }
}

/// Counts the items that `produce` passes on, while it goes on to the next. Only paired tags get rows and columns.
pub fn count_items(
    (tag_ids, key_type): (usize, KeyType),
    is_paired: impl Fn(TagId) -> bool,
    compute: &Compute,
    produce: impl FnOnce(&mut dyn FnMut(Key, &[TagId])),
) -> Counted {
    compute.reserve(tag_ids * size_of::<Row>());
    let (mut counts, mut intake) = (CachePadded::new(Counts::new(tag_ids)), Intake::new(tag_ids, key_type));
    let (most_tags, entries) = (MOST_TAGS.min(compute.memory_limit() / MEMORY_PER_TAG), AtomicUsize::new(0));
    compute.pipeline(
        |batch: Incidence, monitor| counts.add(&batch, monitor).map(|()| entries.store(counts.entries(), Relaxed)),
        |hand_over| {
            let (mut pairs, mut last_pairs) = (0, 0);
            produce(&mut |key, tags| {
                compute.step(1);
                let added = intake.add((key, tags), &is_paired, |batch| {
                    let pays = || pairs >= last_pairs.max(PAIRS_PER_ENTRY * entries.load(Relaxed));
                    if (batch.items() >= LEAST_ITEMS && pays()) || batch.tags().len().max(batch.items()) >= most_tags {
                        hand_over(std::mem::take(batch));
                        // The last batch may not be counted yet, and can add that many entries.
                        last_pairs = (PAIRS_PER_ENTRY * std::mem::take(&mut pairs)).min(tag_ids.pow(2) / SPARSENESS);
                    }
                });
                pairs += added.pow(2);
            });
            hand_over(intake.take_batch());
        },
    );
    intake.finish(counts.into_inner())
}
