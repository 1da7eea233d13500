//! The items of the tags outside the vocabulary, and of those that may soon leave it.
//!
//! The pairs of such a tag are not counted, since most never reach `min_count`. When one does, its row is counted from
//! its few items. This index may lack any of them, but holds none that is gone. So it is complete for a tag if it has as
//! many items as the tag's `n`. Where users are counted, each user's [`Company`] of the tag stands in for an item.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use rayon::prelude::*;

use crate::{Company, Incidence, Monitor, Result, Row, RowBuilder, TagId};

/// A batch searches at most this many sets for those to remove. After that, forgetting a tag is cheaper.
const MOST_SEARCHED: usize = 1 << 24;

#[derive(Default)]
pub struct Carriers(HashMap<TagId, Vec<Arc<[TagId]>>>);

impl Carriers {
    /// Whether to keep the items of a tag that has so many. One that goes back and forth over `min_count` keeps them.
    pub fn is_worth_keeping(items: u32, min_count: u32) -> bool {
        items < min_count.saturating_mul(2) - 1
    }

    /// Notes an item under those of its tags that are `wanted`.
    #[inline]
    pub fn add(&mut self, tags: &[TagId], wanted: impl Fn(TagId) -> bool) {
        let mut shared = None;
        for &tag in tags.iter().filter(|&&tag| wanted(tag)) {
            let sets = self.0.entry(tag).or_insert_with(|| Vec::with_capacity(1));
            sets.push(shared.get_or_insert_with(|| Arc::<[TagId]>::from(tags)).clone());
        }
    }

    /// Follows a batch, in which items with the tags `before` have become items with the tags `after`.
    pub fn replace(&mut self, before: &Incidence, after: &Incidence, wanted: impl Fn(TagId) -> bool) {
        if !self.0.is_empty() {
            after.tags().iter().filter(|&&tag| !wanted(tag)).for_each(|&tag| self.forget(tag));
        }
        let mut searched = 0;
        for tags in before.sets() {
            for tag in tags {
                let Some(sets) = self.0.get_mut(tag) else { continue };
                searched += sets.len();
                if searched > MOST_SEARCHED {
                    sets.clear();
                }
                // Items with the same tags need not be told apart.
                sets.iter().position(|set| **set == *tags).map(|place| sets.swap_remove(place));
                if sets.is_empty() {
                    self.0.remove(tag);
                }
            }
        }
        after.sets().for_each(|tags| self.add(tags, &wanted));
    }

    pub fn add_company(&mut self, (tag, others): &Company) {
        self.add(others, |other| other == *tag);
    }

    pub fn remove_company(&mut self, (tag, others): &Company) {
        let Some(sets) = self.0.get_mut(tag) else { return };
        sets.iter().position(|set| **set == **others).map(|place| sets.swap_remove(place));
        if sets.is_empty() {
            self.0.remove(tag);
        }
    }

    pub fn forget(&mut self, tag: TagId) {
        self.0.remove(&tag);
    }

    /// How many of the tag's items it has.
    pub fn items(&self, tag: TagId) -> usize {
        self.0.get(&tag).map_or(0, Vec::len)
    }

    /// Counts these tags' rows.
    pub fn rows(&self, tags: &[TagId], monitor: &dyn Monitor) -> Result<Vec<(TagId, Row)>> {
        let count = |&tag: &TagId| {
            let sets = self.0.get(&tag).map_or(&[][..], Vec::as_slice);
            monitor.check(12 * sets.iter().map(|set| set.len()).sum::<usize>())?;
            let mut others: Vec<TagId> = sets.iter().flat_map(|set| set.iter().copied()).collect();
            others.sort_unstable();
            let mut row = RowBuilder::default();
            for (count, other) in others.into_iter().filter(|&other| other != tag).dedup_with_count() {
                row.push(other, count as u32);
            }
            Ok((tag, row.finish()?))
        };
        tags.par_iter().map(count).collect()
    }
}
