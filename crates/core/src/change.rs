//! What a batch of items does to the counts.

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
    /// The change from items with the tags `before` to items with the tags `after`.
    pub fn between(before: &Incidence, after: &Incidence, monitor: &dyn Monitor) -> Result<Self> {
        // The batch is counted under ids of its own, so that its cost does not follow the number of tags.
        let mut tags = [before.tags(), after.tags()].concat();
        tags.par_sort_unstable();
        tags.dedup();
        let count = |incidence: &Incidence| {
            let mut counts = Counts::new(tags.len());
            let local = incidence.renamed(|tag| tags.partition_point(|&other| other < tag) as TagId);
            counts.add(&local, monitor).map(|()| counts)
        };
        let (before, after) = (count(before)?, count(after)?);
        let most = before.entries() + after.entries();
        monitor.check(most * size_of::<((TagId, TagId), i64)>())?;

        let mut change = Self { items: Vec::new(), pairs: Vec::with_capacity(most) };
        for (local, &tag) in tags.iter().enumerate() {
            monitor.check(0)?;
            change.items.push((tag, i64::from(after.items[local]) - i64::from(before.items[local])));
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
        change.items.retain(|&(_, difference)| difference != 0);
        Ok(change)
    }
}
