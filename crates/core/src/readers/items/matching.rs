//! Goes through the items that have all of some tags and none of some others, by the cheaper route.

use std::cell::LazyCell;

use super::planner::{Pace, Planner};
use super::{ItemSource, weight_of};
use crate::TagId;

/// A tag that items must have weighs 1. One that they must not have weighs more than all of those together.
const EXCLUDED: u32 = u32::MAX;

/// What an item adds to a count. The store's copy of a changed item is first added, and then taken back.
pub type Sign = i32;

pub struct Filter {
    weights: Vec<u32>,
    required: u64,
    /// After its number of items.
    rarest: (u32, TagId),
}

impl Filter {
    /// The `required` tags are distinct, and each comes after its number of items. `None` if there is none.
    pub fn new(source: &impl ItemSource, required: &[(u32, TagId)], excluded: &[TagId]) -> Option<Self> {
        let mut weights = vec![0; source.tag_ids()];
        required.iter().for_each(|&(_, tag)| weights[tag as usize] = 1);
        excluded.iter().for_each(|&tag| weights[tag as usize] = EXCLUDED);
        Some(Self { weights, required: required.len() as u64, rarest: *required.iter().min()? })
    }

    fn passes(&self, tags: &[TagId]) -> bool {
        weight_of(tags, &self.weights) == self.required
    }

    pub fn visit(&self, source: &impl ItemSource, mut visit: impl FnMut(&[TagId], Sign)) {
        let mut planner = Planner::new(vec![self.rarest], Pace::AllAtOnce, source.stored_items());
        let round = planner.next_round().expect("one tag waits");
        let query = LazyCell::new(|| source.prepare(&round.tags));
        if planner.pay_for(&round, || source.cost(&query)) {
            return source.run(&query, |_, tags| {
                if self.passes(tags) {
                    visit(tags, 1);
                }
            });
        }
        source.scan_store(&self.weights, |tags, weight, _| {
            if weight == self.required {
                visit(tags, 1);
            }
        });
        self.visit_changes(source, visit);
    }

    /// What turns a count over the store into one over the source.
    pub fn visit_changes(&self, source: &impl ItemSource, mut visit: impl FnMut(&[TagId], Sign)) {
        let mut offer = |tags: &[TagId], sign| {
            if self.passes(tags) {
                visit(tags, sign);
            }
        };
        source.scan_changed(|_, tags| offer(tags, 1));
        source.scan_outdated(|tags| offer(tags, -1));
    }
}
