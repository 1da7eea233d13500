//! Finds the best items among those that carry some tags, as the caller sees the source.
//!
//! There are two routes to one answer. A query on the source is fast for rare tags, if it has indexes. The item store
//! is fast for popular ones, and may stand in for the source when it holds just what the caller would read there.

mod best;
mod visible;

use std::cell::LazyCell;

use itertools::Itertools;
use tagsim_core::TagId;

use self::best::Best;
use self::visible::VisibleSource;
use super::reader::{Reader, Vocabulary};
use crate::compute::Compute;
use crate::maintain::Pending;
use crate::pg::lock::Mode;
use crate::pg::{Cell, Type, Value, transaction};
use crate::source::{Item, TagSet};
use crate::storage::{ItemTable, Queue};

/// What queries on the source may cost in all, in the planner's units, for each item that a scan of the store would read.
const BUDGET_PER_ITEM: f64 = 0.02;
/// The least that a query costs, and each item that it finds. They spare planning a query that has no chance.
const QUERY_COST: f64 = 400.0;
const FOUND_ITEM_COST: f64 = 4.0;
/// Each query asks for up to this many times the items of those before it, so that a few queries reach all tags.
const GROWTH: u64 = 4;
/// A tag's weight once all its items have been seen. A tag that is being looked for weighs 1, and any other 0.
const DONE: u32 = u32::MAX;

pub struct Items<'a> {
    reader: &'a Reader,
    source: VisibleSource<'a>,
    store: ItemTable,
    /// The keys, in order, for which the store is behind the source. `None` if it cannot stand in at all.
    queued: Option<Vec<Value>>,
    compute: Compute,
    pub item_type: Type,
}

impl<'a> Items<'a> {
    /// Raises PostgreSQL's own error if the caller may not read the source.
    pub fn open(reader: &'a Reader) -> Self {
        let (store, compute) = (ItemTable::open(reader.space.id, Mode::Read), Compute::new());
        let source = VisibleSource::open(reader, store.item_type);
        // A serializable scan of the queue would conflict with every writer, and miss the locks that the source is due.
        let may_stand_in = !source.has_policy && !transaction::is_serializable();
        let queued = may_stand_in.then(|| queued_keys(reader, &compute)).flatten();
        Self { reader, source, item_type: store.item_type, store, queued, compute }
    }

    /// An argument as a value of the space's item type.
    pub fn item_value(&self, argument: Cell) -> Option<Value> {
        let form = Type::plain(argument.type_oid());
        self.item_type.convert(&form, form.key(argument)?)
    }

    /// An item's tags in the vocabulary, by rising id. One that is unknown, hidden or skipped has none.
    pub fn tags_of(&self, item: &Value) -> TagSet {
        let mut tags = if self.is_stored(item) {
            self.store.tags_of(item, self.reader.state().tag_ids as usize)
        } else {
            let found = self.source.with_keys(std::slice::from_ref(item), &self.compute).next();
            found.map(|item| item.tags).unwrap_or_default()
        };
        let mut vocabulary = self.reader.vocabulary();
        tags.retain(|tag| vocabulary.get(*tag).is_some());
        tags
    }

    fn is_stored(&self, item: &Value) -> bool {
        let is_queued = |queued: &Vec<Value>| queued.binary_search_by(|key| self.item_type.compare(key, item)).is_ok();
        self.queued.as_ref().is_some_and(|queued| !is_queued(queued))
    }

    /// The `n` best of the items that carry any of `tags`. Ties go to the lower item.
    ///
    /// `score` gets an item's tags in the vocabulary, by rising id, and returns `None` to leave it out. `ceiling(k)`,
    /// if there is one, is the most that an item with only `k` of `tags` can score. That often spares the popular tags.
    pub fn best(
        &self,
        tags: &[TagId],
        n: usize,
        ceiling: Option<&dyn Fn(usize) -> f32>,
        score: impl FnMut(&[TagId]) -> Option<f32>,
    ) -> Vec<(Value, f32)> {
        let (state, mut vocabulary) = (self.reader.state(), self.reader.vocabulary());
        let mut tags: Vec<_> = tags.iter().filter_map(|&tag| Some((vocabulary.get(tag)?.items, tag))).collect();
        tags.sort_unstable();
        tags.dedup();
        let ceilings = (0..=tags.len()).map(|k| ceiling.map_or(f32::INFINITY, |ceiling| ceiling(k))).collect();
        let mut search = Search { ceilings, vocabulary, score, kept: Vec::new(), best: Best::new(self.item_type, n) };
        let mut weights = vec![0; state.tag_ids as usize];
        weigh(&mut weights, &tags, 1);

        // Queries may take about as long together as the scan, so a wrong guess at most doubles the time.
        let mut budget = self.queued.as_ref().map(|_| state.items as f64 * BUDGET_PER_ITEM);
        let (mut left, mut seen) = (tags.as_slice(), 0);
        while !left.is_empty() && search.best.is_open_to(search.ceilings[left.len()]) {
            let most = if ceiling.is_some() { GROWTH * u64::from(left[0].0).max(seen) } else { u64::MAX };
            let (round, items) = rarest(left, most);
            let values = LazyCell::new(|| round.iter().map(|tag| tag.1).map(self.reader.tags.values()).collect_vec());
            if let Some(budget) = &mut budget {
                let least = QUERY_COST + items as f64 * FOUND_ITEM_COST;
                *budget -= if least > *budget { least } else { least.max(self.source.cost_with_tags(&values)) };
                if *budget < 0.0 {
                    self.scan_store(&weights, &mut search);
                    break;
                }
            }
            search.offer(self.source.with_tags(&values, &self.compute), &weights);
            weigh(&mut weights, round, DONE);
            search.best.trim();
            (left, seen) = (&left[round.len()..], seen + items);
        }
        search.best.finish()
    }

    fn scan_store(&self, weights: &[u32], search: &mut Search<impl FnMut(&[TagId]) -> Option<f32>>) {
        // Keys rise, so once an item has lost a tie, all later ones with its score would.
        let mut beaten = f32::NEG_INFINITY;
        self.store.scan_weighted(weights, &self.compute, |tags, weight, key| {
            if let Some(score) = search.score(tags, weight, beaten)
                && let Some(key) = Some(key()).filter(|key| self.is_stored(key))
                && !search.best.push(key, score)
            {
                beaten = score;
            }
        });
        if let Some(queued) = self.queued.as_ref().filter(|queued| !queued.is_empty()) {
            search.offer(self.source.with_keys(queued, &self.compute), weights);
        }
    }
}

fn weigh(weights: &mut [u32], tags: &[(u32, TagId)], weight: u32) {
    tags.iter().for_each(|&(_, tag)| weights[tag as usize] = weight);
}

/// The first tags, which have at most `most` items together, and how many they have.
fn rarest(tags: &[(u32, TagId)], most: u64) -> (&[(u32, TagId)], u64) {
    let totals = tags.iter().scan(0, |total, &(items, _)| {
        *total += u64::from(items);
        Some(*total)
    });
    let (last, items) = totals.take_while(|&total| total <= most).enumerate().last().expect("the first tag fits");
    (&tags[..=last], items)
}

/// `None` if keys do not describe the backlog, or if it is so long that the store would save little.
fn queued_keys(reader: &Reader, compute: &Compute) -> Option<Vec<Value>> {
    let queue = Queue::open(reader.space.id, Mode::Read);
    let pending = Pending { state: reader.state().clone(), backlog: queue.backlog() };
    let Pending { state, backlog } = &pending;
    if !pending.has_all_items(&reader.space) || backlog.keys > state.items / 4 {
        return None;
    }
    if backlog.keys == 0 {
        return Some(Vec::new());
    }
    let (rows, keys) = queue.peek(compute.memory_limit() / 64);
    (rows.len() as u64 == backlog.keys).then_some(keys)
}

struct Search<'a, Score> {
    /// By the number of wanted tags that an item has.
    ceilings: Vec<f32>,
    vocabulary: Vocabulary<'a>,
    score: Score,
    kept: Vec<TagId>,
    best: Best,
}

impl<Score: FnMut(&[TagId]) -> Option<f32>> Search<'_, Score> {
    /// The score of an item that no earlier round has seen, if it is above `beaten` and may be among the best.
    #[inline]
    fn score(&mut self, tags: &[TagId], weight: u64, beaten: f32) -> Option<f32> {
        let may_win = |score: &f32| *score > beaten && self.best.is_open_to(*score);
        self.ceilings.get(weight as usize).copied().filter(may_win)?;
        self.kept.clear();
        self.kept.extend(tags.iter().filter(|&&tag| self.vocabulary.get(tag).is_some()));
        (self.score)(&self.kept).filter(may_win)
    }

    fn offer(&mut self, items: impl Iterator<Item = Item>, weights: &[u32]) {
        for item in items {
            let weight = item.tags.iter().map(|&tag| u64::from(weights[tag as usize])).sum();
            if let Some(score) = (weight > 0).then(|| self.score(&item.tags, weight, f32::NEG_INFINITY)).flatten() {
                self.best.push(item.key, score);
            }
        }
    }
}
