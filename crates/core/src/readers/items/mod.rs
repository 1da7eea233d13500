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
mod planner;

use std::cell::LazyCell;
use std::cmp::Ordering;

use self::best::BestItems;
use self::planner::{Pace, Planner};
use super::Vocabulary;
use crate::TagId;

/// Each tag has a weight, and the sum of an item's weights tells whether to score it. A tag that is not wanted weighs
/// 0 and a wanted one weighs 1, so the sum is the number of wanted tags that the item has.
const WANTED: u32 = 1;
/// The weight of a tag that has been queried. It makes the sum too great for any item that has been scored already.
const QUERIED: u32 = u32::MAX;

/// Gives the items and their tags. An item's tags always come by rising id, and may lie outside the vocabulary.
pub trait ItemSource {
    /// Names an item.
    type Key;
    /// A request for the items that carry any of some tags.
    type Query;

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

    /// Visits the items that are not current in the store, with their present tags.
    fn scan_changed(&self, visit: impl FnMut(Self::Key, &[TagId]));
}

pub(super) trait ItemScorer {
    /// The highest score of an item that has only this many of the wanted tags. It must not fall as the number rises.
    /// A scorer that knows no such bounds returns `None` for every number.
    fn ceiling(&self, wanted_tags: usize) -> Option<f32>;

    /// Scores an item by its tags in the vocabulary, which come by rising id.
    fn score(&mut self, tags: &[TagId]) -> f32;
}

/// Returns the `n` best of the items that carry any `wanted` tag, best first. A tie goes to the lower item.
pub(super) fn best_items<S: ItemSource>(
    source: &S,
    vocabulary: &mut impl Vocabulary,
    wanted: &[TagId],
    scorer: impl ItemScorer,
    n: usize,
) -> Vec<(S::Key, f32)> {
    let wanted = wanted.iter().filter_map(|&tag| Some((vocabulary.stats(tag)?.items, tag))).collect();
    let pace = if scorer.ceiling(0).is_some() { Pace::RarestFirst } else { Pace::AllAtOnce };
    let mut planner = Planner::new(wanted, pace, source.stored_items());
    let mut weights = vec![0; vocabulary.tag_ids()];
    planner.waiting().for_each(|tag| weights[tag as usize] = WANTED);
    let ceilings = (0..=planner.waiting().len()).map(|tags| scorer.ceiling(tags).unwrap_or(f32::INFINITY)).collect();
    let mut ranking = Ranking { vocabulary, scorer, ceilings, kept_tags: Vec::new(), best: BestItems::new(source, n) };

    while ranking.best.is_open_to(ranking.ceilings[planner.waiting().len()])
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

/// Scores the items that are offered to it, and keeps the best.
struct Ranking<'a, S: ItemSource, V, Scorer> {
    vocabulary: &'a mut V,
    scorer: Scorer,
    /// The scorer's ceiling for each number of wanted tags.
    ceilings: Vec<f32>,
    /// A buffer for one item's tags in the vocabulary.
    kept_tags: Vec<TagId>,
    best: BestItems<'a, S>,
}

impl<S: ItemSource, V: Vocabulary, Scorer: ItemScorer> Ranking<'_, S, V, Scorer> {
    /// Returns an item's score if no earlier round has seen it, and the score is above `beaten` and may be among the
    /// best. `weight` is the sum of its tags' weights.
    #[inline]
    fn winning_score(&mut self, tags: &[TagId], weight: u64, beaten: f32) -> Option<f32> {
        let may_win = |score: f32| score > beaten && self.best.is_open_to(score);
        // An item with a queried tag weighs more than there are ceilings.
        let &ceiling = self.ceilings.get(weight as usize)?;
        if !may_win(ceiling) {
            return None;
        }
        self.kept_tags.clear();
        self.kept_tags.extend(tags.iter().filter(|&&tag| self.vocabulary.holds(tag)));
        let score = self.scorer.score(&self.kept_tags);
        may_win(score).then_some(score)
    }

    fn offer(&mut self, item: S::Key, tags: &[TagId], weights: &[u32]) {
        let weight = tags.iter().map(|&tag| u64::from(weights[tag as usize])).sum();
        if weight > 0
            && let Some(score) = self.winning_score(tags, weight, f32::NEG_INFINITY)
        {
            self.best.push(item, score);
        }
    }

    /// Offers all items: those that are current from the store, and the others from the source.
    fn offer_store(&mut self, source: &S, weights: &[u32]) {
        // Keys rise during the scan. So once an item has lost a tie, all later items with its score would lose too.
        let mut beaten = f32::NEG_INFINITY;
        source.scan_store(weights, |tags, weight, unpack_key| {
            let Some(score) = self.winning_score(tags, weight, beaten) else { return };
            let item = unpack_key();
            if source.is_current_in_store(&item) && !self.best.push(item, score) {
                beaten = score;
            }
        });
        source.scan_changed(|item, tags| self.offer(item, tags, weights));
    }
}
