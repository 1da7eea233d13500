//! Turns a batch of changed items into a change of the counts.

use tagsim_core::{Change, Incidence, TagId, named};

use super::entering;
use super::update::Update;
use super::users::ChangedUsers;
use crate::pg::Key;
use crate::progress::Phase;
use crate::source::{KeyType, TagSet};
use crate::storage::Totals;

/// A feed's steps stay small, whatever memory its own server has.
const MOST_PAIRS_IN_A_STEP: usize = 1 << 21;

pub struct Batch {
    /// The changed items' tags before and after.
    sides: [Incidence; 2],
    users: Option<ChangedUsers>,
    pairs: usize,
    totals: Totals,
}

impl Batch {
    pub fn new(key_type: KeyType) -> Self {
        let users = key_type.user.map(|_| ChangedUsers::new(key_type));
        Self { sides: Default::default(), users, pairs: 0, totals: Totals::default() }
    }

    /// Notes that an item's tags changed. `None` is no item, and no tags is a skipped one.
    /// Only tags that `may_pair` count towards its size.
    pub fn replace(&mut self, key: Key, old: Option<TagSet>, new: Option<TagSet>, may_pair: impl Fn(TagId) -> bool) {
        self.totals.changed += 1;
        if let Some(users) = &mut self.users {
            let [old, new] = [&old, &new].map(|tags| tags.as_deref().map_or(&[][..], named));
            users.replace(key, old, new);
        }
        let [before, after] = &mut self.sides;
        for (tags, incidence, change) in [(old, before, -1), (new, after, 1)] {
            let Some(tags) = tags else { continue };
            *(if tags.is_empty() { &mut self.totals.skipped_items } else { &mut self.totals.items }) += change;
            self.totals.skipped_tags += change * (tags.len() - named(&tags).len()) as i64;
            self.pairs += named(&tags).iter().filter(|&&tag| may_pair(tag)).count().pow(2);
            incidence.push(named(&tags).iter().copied());
        }
    }

    pub fn is_full(&self, update: &Update) -> bool {
        let tags: usize = self.sides.iter().map(|side| side.tags().len()).sum();
        let pairs = self.pairs.min(update.loaded.dictionary.ids().pow(2)) + tags;
        !update.fits(pairs) || (update.applier.space.is_feed && pairs > MOST_PAIRS_IN_A_STEP)
    }

    /// The item store must hold the batch already.
    pub fn apply(self, update: &mut Update) {
        update.compute.enter(Phase::Counting, 0);
        let pairs_all = update.applier.keeps_rare_pairs();
        let Self { sides, users, totals, .. } = self;
        entering::make_room(&mut update.loaded, update.compute);
        if !pairs_all && users.is_none() {
            entering::follow(&sides, &mut update.loaded, update.compute);
        }
        let ([before, after], model) = (users.map_or(sides, |users| users.into_sides(update)), &update.loaded.model);
        let is_paired = |tag| pairs_all || model.holds(tag);
        let change = update.compute.run(move |monitor| Change::between(&before, &after, is_paired, monitor));
        let head = &mut update.whole.state.head;
        if let Some((log, head)) = update.storage.changes.as_ref().zip(head.as_mut()).filter(|_| totals.changed > 0) {
            *head = log.append(*head, &change, totals, &update.loaded.dictionary);
        }
        update.add_totals(totals);
        update.apply(&change);
    }
}
