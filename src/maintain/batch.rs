//! Turns a batch of changed items into a change of the counts.

use tagsim_core::{Change, Incidence, TagId, named};

use super::entering;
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
    /// Only tags that `may_pair` count towards its size.
    pub fn replace(&mut self, old: Option<TagSet>, new: Option<TagSet>, may_pair: impl Fn(TagId) -> bool) {
        self.totals.changed += 1;
        for (tags, incidence, change) in [(old, &mut self.before, -1), (new, &mut self.after, 1)] {
            let Some(tags) = tags else { continue };
            *(if tags.is_empty() { &mut self.totals.skipped_items } else { &mut self.totals.items }) += change;
            self.totals.skipped_tags += change * (tags.len() - named(&tags).len()) as i64;
            self.pairs += named(&tags).iter().filter(|&&tag| may_pair(tag)).count().pow(2);
            incidence.push(named(&tags).iter().copied());
        }
    }

    pub fn is_full(&self, update: &Update) -> bool {
        let pairs =
            self.pairs.min(update.loaded.dictionary.ids().pow(2)) + self.before.tags().len() + self.after.tags().len();
        !update.fits(pairs) || (update.applier.space.is_feed && pairs > MOST_PAIRS_IN_A_STEP)
    }

    /// The item store must hold the batch already.
    pub fn apply(self, update: &mut Update) {
        update.compute.enter(Phase::Counting, 0);
        let pairs_all = update.applier.keeps_rare_pairs();
        if !pairs_all {
            entering::follow(&self.before, &self.after, &mut update.loaded, update.compute);
        }
        let model = &update.loaded.model;
        let is_paired = |tag| pairs_all || model.holds(tag);
        let change = update.compute.run(|monitor| Change::between(&self.before, &self.after, is_paired, monitor));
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
