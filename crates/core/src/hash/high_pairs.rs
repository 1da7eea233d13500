//! Streams every pair with a high cosine, in rounds of bounded memory.

use std::cmp::Reverse;

use pulp::Arch;

use crate::scoring::{Collector, Job, Slot, Vectors, kernel};
use crate::{List, ListRules, Monitor, Result};

/// A round covers at most this many pairs, since all of them may turn out high.
const MOST_PAIRS: usize = 32 << 20;
/// The memory for the offer, its growing heap, the entry and the pair that it becomes.
const BYTES_PER_PAIR: usize = 48;

pub(super) struct Pair {
    pub slots: [Slot; 2],
    pub cosine: f32,
}

/// Passes on each pair whose cosine is above 0 and at least `least`, once.
pub(super) fn for_high_pairs(
    vectors: &Vectors,
    least: f64,
    arch: Arch,
    monitor: &dyn Monitor,
    mut visit: impl FnMut(&[Pair]) -> Result<()>,
) -> Result<()> {
    let mut slots = vectors.ranked.clone();
    slots.sort_by_key(|&slot| Reverse(vectors.squared_length(slot)));
    let (mut rest, empty) = (slots.as_slice(), List::default());
    while !rest.is_empty() {
        // The kernel copies the rows, so count that memory too.
        let (layout, mut size) = (8 * vectors.entries(rest), (MOST_PAIRS / rest.len()).clamp(1, rest.len()));
        while size > 1 && monitor.check(layout + size * rest.len() * BYTES_PER_PAIR).is_err() {
            size /= 2;
        }
        let (leaders, others) = rest.split_at(size);
        let mut leads = vec![false; vectors.slots()];
        leaders.iter().for_each(|&slot| leads[slot as usize] = true);

        let rules = ListRules { top_k: None, min_similarity: least };
        let collector = Collector::new(vectors, rules, |slot| leads[slot as usize].then_some(&empty));
        kernel::run(&[Job::new(vectors, leaders.to_vec(), others.to_vec())], arch, &collector, monitor)?;
        let mut pairs = Vec::new();
        for &slot in leaders {
            monitor.check(0)?;
            let found = collector.merge(slot, &empty, |_| false).unwrap_or_default().entries.into_iter();
            // A pair of two leaders is in both their lists, so take it from only one.
            let new = found.filter(|entry| !leads[entry.tag as usize] || entry.tag > slot);
            pairs.extend(new.map(|entry| Pair { slots: [slot, entry.tag], cosine: entry.score }));
        }
        visit(&pairs)?;
        rest = others;
    }
    Ok(())
}
