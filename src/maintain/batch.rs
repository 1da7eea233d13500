//! Turns a batch of changed items into a change of the counts.

use tagsim_core::{Change, Incidence};

use super::update::Update;
use crate::progress::Phase;
use crate::source::TagSet;
use crate::storage::Totals;

/// A feed's steps stay small, whatever memory its own server has.
const MOST_PAIRS_IN_A_STEP: usize = 1 << 21;

#[derive(Default)]
pub struct Batch {
    before: Incidence,
    after: Incidence,
    pairs: usize,
    totals: Totals,
}

impl Batch {
    /// Notes that an item's tags changed. `None` is no item, and no tags is a skipped one.
    pub fn replace(&mut self, old: Option<TagSet>, new: Option<TagSet>) {
        self.totals.changed += 1;
        for (tags, incidence, change) in [(old, &mut self.before, -1), (new, &mut self.after, 1)] {
            let Some(tags) = tags else { continue };
            *(if tags.is_empty() { &mut self.totals.skipped_items } else { &mut self.totals.items }) += change;
            self.pairs += tags.len().pow(2);
            incidence.push(&tags);
        }
    }

    pub fn is_full(&self, update: &Update) -> bool {
        let pairs =
            self.pairs.min(update.loaded.dictionary.ids().pow(2)) + self.before.tags().len() + self.after.tags().len();
        !update.fits(pairs) || (update.space.is_feed && pairs > MOST_PAIRS_IN_A_STEP)
    }

    pub fn apply(self, update: &mut Update) {
        update.compute.enter(Phase::Counting, 0);
        let change = update.compute.run(|monitor| Change::between(&self.before, &self.after, monitor));
        let totals = self.totals;
        drop(self);
        if let Some((log, head)) = update.storage.changes.as_ref().zip(update.state.head).filter(|_| totals.changed > 0)
        {
            update.state.head = Some(log.append(head, &change, totals, &update.loaded.dictionary));
        }
        update.add_totals(totals);
        update.apply(&change);
    }
}
