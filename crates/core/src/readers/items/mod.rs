//! Finds the best items among those that carry any of some wanted tags.
//!
//! There are two routes to the same answer. A query on the source is fast for rare tags. A scan of the store, which is
//! a packed copy of all items, takes about the same time for any tags, and so is better for popular ones.
//!
//! 1. The [planner] chooses some of the wanted tags. The source is queried for their items, and those are scored.
//! 2. An item that has not come up yet can have only the remaining tags. The search ends if so few tags cannot give a
//!    score that is among the best. Otherwise it goes back to step 1.
//! 3. If the planner finds a query too costly, one scan of the store covers all the remaining tags.

mod best;
mod matching;
mod planner;

use std::cell::LazyCell;
use std::cmp::Ordering;

use self::best::BestItems;
pub(super) use self::matching::{Filter, Sign};
use self::planner::{Pace, Planner};
use crate::TagId;

/// Each tag has a weight, and the sum of an item's weights tells whether to score it. A tag that is not wanted weighs 0.
/// This is the weight of a tag that has been queried. It makes the sum too great for any item that has been scored already.
const QUERIED: u32 = u32::MAX;

/// Gives the items and their tags. An item's tags always come by rising id, and may lie outside the vocabulary.
pub trait ItemSource {
    /// Names an item.
    type Key;
    /// A request for the items that carry any of some tags.
    type Query;

    /// One more than the highest id of any tag that an item comes with.
    fn tag_ids(&self) -> usize;

    fn compare(&self, a: &Self::Key, b: &Self::Key) -> Ordering;

    /// An unknown item has no tags.
    fn tags_of(&self, item: &Self::Key) -> Vec<TagId>;

    fn prepare(&self, tags: &[TagId]) -> Self::Query;

    /// Estimates what running the query would cost, in units of the time to read one page of a table in sequence.
    fn cost(&self, query: &Self::Query) -> f64;

    /// Visits each item that the query finds, once.
    fn run(&self, query: &Self::Query, visit: impl FnMut(Self::Key, &[TagId]));

    /// The number of items in the store, or `None` if there is no store that may be scanned.
    fn stored_items(&self) -> Option<u64>;

    /// Visits, by rising key, each stored item whose tags' weights sum to more than 0. `visit` gets the tags, the sum,
    /// and a function that unpacks the key, which is slow.
    fn scan_store(&self, weights: &[u32], visit: impl FnMut(&[TagId], u64, &dyn Fn() -> Self::Key));

    /// Whether the store has this item's present tags.
    fn is_current_in_store(&self, item: &Self::Key) -> bool;

    /// How many items are not current in the store.
    fn changed_items(&self) -> usize;

    /// Visits those items, with their present tags.
    fn scan_changed(&self, visit: impl FnMut(Self::Key, &[TagId]));

    /// Visits the tags that the store has for them.
    fn scan_outdated(&self, visit: impl FnMut(&[TagId]));
}

pub(super) trait ItemScorer {
    /// What the result holds of each item, beside its key and score.
    type Kept;

    /// The highest score of an item whose wanted tags weigh only this much. It must not fall as the weight rises.
    /// A scorer that knows no such bounds returns `None` for every weight.
    fn ceiling(&self, weight: u64) -> Option<f32>;

    /// `None` leaves the item out.
    fn score(&mut self, tags: &[TagId]) -> Option<f32>;

    fn keep(tags: &[TagId]) -> Self::Kept;
}

/// A tag to look for.
#[derive(Clone, Copy)]
pub(super) struct Wanted {
    pub tag: TagId,
    pub items: u32,
    /// At least 1. The weights of all wanted tags must sum to less than `u32::MAX`.
    pub weight: u32,
}

/// Returns the `n` best of the items that carry any `wanted` tag, best first. A tie goes to the lower item.
pub(super) fn best_items<S: ItemSource, Scorer: ItemScorer>(
    source: &S,
    wanted: &[Wanted],
    scorer: Scorer,
    n: usize,
) -> Vec<(S::Key, f32, Scorer::Kept)> {
    let pace = if scorer.ceiling(0).is_some() { Pace::RarestFirst } else { Pace::AllAtOnce };
    let mut planner = Planner::new(wanted.iter().map(|it| (it.items, it.tag)).collect(), pace, source.stored_items());
    let mut weights = vec![0; source.tag_ids()];
    wanted.iter().for_each(|it| weights[it.tag as usize] = it.weight);
    let mut ranking = Ranking { scorer, losing_weight: 0, best: BestItems::new(source, n) };

    while ranking.may_win(planner.waiting().map(|tag| u64::from(weights[tag as usize])).sum(), f32::NEG_INFINITY)
        && let Some(round) = planner.next_round()
    {
        let query = LazyCell::new(|| source.prepare(&round.tags));
        if !planner.pay_for(&round, || source.cost(&query)) {
            ranking.offer_store(source, &weights);
            break;
        }
        source.run(&query, |item, tags| ranking.offer(item, tags, &weights));
        round.tags.iter().for_each(|&tag| weights[tag as usize] = QUERIED);
        ranking.best.trim();
    }
    ranking.best.finish()
}

fn weight_of(tags: &[TagId], weights: &[u32]) -> u64 {
    tags.iter().map(|&tag| u64::from(weights[tag as usize])).sum()
}

/// Scores the items that are offered to it, and keeps the best.
struct Ranking<'a, S: ItemSource, Scorer: ItemScorer> {
    scorer: Scorer,
    /// No item of this weight or less can win any more.
    losing_weight: u64,
    best: BestItems<'a, S, Scorer::Kept>,
}

impl<S: ItemSource, Scorer: ItemScorer> Ranking<'_, S, Scorer> {
    /// Whether an item of this weight is new, and may score above `beaten` and among the best.
    #[inline]
    fn may_win(&mut self, weight: u64, beaten: f32) -> bool {
        if weight <= self.losing_weight || weight >= QUERIED.into() {
            return false;
        }
        let ceiling = self.scorer.ceiling(weight).unwrap_or(f32::INFINITY);
        if ceiling <= beaten || !self.best.is_open_to(ceiling) {
            self.losing_weight = weight;
        }
        weight > self.losing_weight
    }

    #[inline]
    fn winning_score(&mut self, tags: &[TagId], weight: u64, beaten: f32) -> Option<f32> {
        let score = self.may_win(weight, beaten).then(|| self.scorer.score(tags))??;
        (score > beaten && self.best.is_open_to(score)).then_some(score)
    }

    fn offer(&mut self, item: S::Key, tags: &[TagId], weights: &[u32]) {
        if let Some(score) = self.winning_score(tags, weight_of(tags, weights), f32::NEG_INFINITY) {
            self.best.push(item, score, || Scorer::keep(tags));
        }
    }

    /// Offers all items: those that are current from the store, and the others from the source.
    fn offer_store(&mut self, source: &S, weights: &[u32]) {
        // Keys rise during the scan. So once an item has lost a tie, all later items with its score would lose too.
        let mut beaten = f32::NEG_INFINITY;
        source.scan_store(weights, |tags, weight, unpack_key| {
            let Some(score) = self.winning_score(tags, weight, beaten) else { return };
            let item = unpack_key();
            if source.is_current_in_store(&item) && !self.best.push(item, score, || Scorer::keep(tags)) {
                beaten = score;
            }
        });
        // The other items may have lower keys, and so win a tie.
        self.losing_weight = 0;
        source.scan_changed(|item, tags| self.offer(item, tags, weights));
    }
}
