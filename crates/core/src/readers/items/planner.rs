//! Decides which tags to query the source for in each round, and when to scan the store instead.
//!
//! 1. The tags are taken from the rarest up. Rare tags are cheap to query, and their items often settle the answer
//!    before the popular tags have had their turn.
//! 2. A round takes as many tags as have, together, a few times the items of all earlier rounds. So even a long list of
//!    tags needs few rounds.
//! 3. If there is a store, all queries share a budget that equals the cost of scanning it. The first query that the
//!    budget cannot pay for gives way to the scan. A wrong guess then at most doubles the time.
//!
//! All costs are in the units of [`ItemSource::cost`](super::ItemSource::cost).

use crate::TagId;

/// What a scan of the store costs for each item in it.
const SCANNED_ITEM_COST: f64 = 0.02;
/// A query costs at least this much,
const QUERY_COST: f64 = 400.0;
/// and this much more for each item that it finds.
const FOUND_ITEM_COST: f64 = 4.0;
/// A round asks for up to this many times the items of all earlier rounds, or of its own first tag if that has more.
const ROUND_GROWTH: u64 = 4;

#[derive(Clone, Copy)]
pub enum Pace {
    /// The search may end early, so the tags are spread over several rounds.
    RarestFirst,
    /// Every tag has to be looked up anyway, so one round takes them all.
    AllAtOnce,
}

/// The tags of one query.
pub struct Round {
    pub tags: Vec<TagId>,
    /// The sum of the tags' numbers of items.
    items: u64,
}

pub struct Planner {
    /// The tags that no round has taken yet, each after its number of items. The rarest is last.
    waiting: Vec<(u32, TagId)>,
    pace: Pace,
    items_asked_for: u64,
    /// What further queries may cost. Without a store there is no limit.
    budget: Option<f64>,
}

impl Planner {
    /// Each tag comes after its number of items. `stored_items` is the size of the store, if there is one.
    pub fn new(mut tags: Vec<(u32, TagId)>, pace: Pace, stored_items: Option<u64>) -> Self {
        tags.sort_unstable_by(|a, b| b.cmp(a));
        tags.dedup();
        let budget = stored_items.map(|items| items as f64 * SCANNED_ITEM_COST);
        Self { waiting: tags, pace, items_asked_for: 0, budget }
    }

    /// The tags that no round has taken yet.
    pub fn waiting(&self) -> impl ExactSizeIterator<Item = TagId> {
        self.waiting.iter().map(|&(_, tag)| tag)
    }

    /// Takes the next tags, of which there is at least one. Returns `None` if none is waiting.
    pub fn next_round(&mut self) -> Option<Round> {
        let &(rarest_items, _) = self.waiting.last()?;
        let most_items = match self.pace {
            Pace::RarestFirst => ROUND_GROWTH * self.items_asked_for.max(rarest_items.into()),
            Pace::AllAtOnce => u64::MAX,
        };
        let mut round = Round { tags: Vec::new(), items: 0 };
        while let Some((items, tag)) = self.waiting.pop_if(|(items, _)| round.items + u64::from(*items) <= most_items) {
            round.tags.push(tag);
            round.items += u64::from(items);
        }
        self.items_asked_for += round.items;
        Some(round)
    }

    /// Charges a round's query to the budget. Returns false if the store should be scanned instead.
    ///
    /// `estimate` gives the query's cost. That takes time too, so it is not called for a query that has no chance.
    pub fn pay_for(&mut self, round: &Round, estimate: impl FnOnce() -> f64) -> bool {
        let Some(budget) = &mut self.budget else { return true };
        let least_cost = QUERY_COST + round.items as f64 * FOUND_ITEM_COST;
        if least_cost > *budget {
            return false;
        }
        *budget -= least_cost.max(estimate());
        *budget >= 0.0
    }
}
