//! What a batch of items does to the counts.

use itertools::Itertools;
use rayon::prelude::*;

use crate::{Counts, Incidence, Monitor, Result, TagId, entries};

/// Signed differences, none of them zero.
#[derive(Debug, Default, Clone, PartialEq)]
pub struct Change {
    /// Of `n`, by rising tag.
    pub items: Vec<(TagId, i64)>,
    /// Of `C`, both ways round, by rising pair.
    pub pairs: Vec<((TagId, TagId), i64)>,
}

impl Change {
    /// The change from items with the tags `before` to items with the tags `after`. It has the pairs of `paired` tags.
    pub fn between(
        before: &Incidence,
        after: &Incidence,
        paired: impl Fn(TagId) -> bool,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        monitor.check(size_of::<(TagId, i64)>() * (before.tags().len() + after.tags().len()))?;
        let mut items: Vec<(TagId, i64)> = Vec::new();
        for (side, sign) in [(before, -1), (after, 1)] {
            items.extend(side.uses().iter().map(|&tag| (tag, sign)));
        }
        items.par_sort_unstable_by_key(|&(tag, _)| tag);
        // The batch is counted under ids of its own, so that its cost does not follow the number of tags.
        let tags: Vec<TagId> = items.iter().map(|&(tag, _)| tag).dedup().filter(|&tag| paired(tag)).collect();
        add_up(&mut items);
        items.shrink_to_fit();
        let count = |incidence: &Incidence| {
            let mut counts = Counts::new(tags.len());
            let local = incidence.renamed(|tag| tags.binary_search(&tag).ok().map(|place| place as TagId));
            counts.add(&local, monitor).map(|()| counts)
        };
        let (before, after) = (count(before)?, count(after)?);
        let most = before.entries() + after.entries();
        monitor.check(most * size_of::<((TagId, TagId), i64)>())?;

        let mut change = Self { items, pairs: Vec::with_capacity(most) };
        for (local, &tag) in tags.iter().enumerate() {
            monitor.check(0)?;
            let mut lost = entries(&before.rows[local]).map(|(other, count)| (other, -i64::from(count))).peekable();
            let mut push = |(other, difference): (u32, i64)| {
                if difference != 0 {
                    change.pairs.push(((tag, tags[other as usize]), difference));
                }
            };
            for (other, count) in entries(&after.rows[local]) {
                while let Some(earlier) = lost.next_if(|entry| entry.0 < other) {
                    push(earlier);
                }
                push((other, i64::from(count) + lost.next_if(|entry| entry.0 == other).map_or(0, |entry| entry.1)));
            }
            lost.for_each(push);
        }
        Ok(change)
    }
}

/// Joins the differences of each key, which must stand together, and drops those that come to zero.
pub fn add_up<K: PartialEq>(differences: &mut Vec<(K, i64)>) {
    differences.dedup_by(|later, first| {
        first.1 += if later.0 == first.0 { later.1 } else { 0 };
        later.0 == first.0
    });
    differences.retain(|&(_, difference)| difference != 0);
}
