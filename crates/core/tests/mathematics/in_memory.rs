//! The readers' traits, implemented in memory.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::collections::BTreeMap;

use tagsim_core::pack::TagStats;
use tagsim_core::readers::{ItemSource, Matrix, Vocabulary};
use tagsim_core::{Level, TagId, Weighting};

use crate::brute_force::{Dense, compare, level};

pub const TAGS: u32 = 28;
pub const ALL_ITEMS: u64 = 200;

#[derive(Clone, Debug)]
pub struct MemoryMatrix {
    pub dense: Dense,
    pub min_count: u32,
    vectors: Vec<Vec<u32>>,
    /// The sums of the rows, under PPMI.
    sums: Option<Vec<u64>>,
}

impl MemoryMatrix {
    pub fn new(dense: Dense, min_count: u32, weighting: Weighting) -> Self {
        let sums = (weighting == Weighting::Ppmi).then(|| dense.sums(min_count));
        Self { vectors: dense.vectors(weighting, min_count), sums, dense, min_count }
    }

    pub fn has(&self, tag: TagId) -> bool {
        self.uses(tag) >= self.min_count
    }

    pub fn vocabulary(&self) -> impl Iterator<Item = TagId> {
        (0..self.dense.items.len() as TagId).filter(|&tag| self.has(tag))
    }

    pub fn uses(&self, tag: TagId) -> u32 {
        self.dense.items[tag as usize]
    }

    pub fn shared(&self, a: TagId, b: TagId) -> u32 {
        self.dense.pairs[a as usize][b as usize]
    }

    pub fn dot(&self, a: TagId, b: TagId) -> u64 {
        let [a, b] = [a, b].map(|tag| &self.vectors[tag as usize]);
        self.vocabulary().map(|dimension| u64::from(a[dimension as usize] * b[dimension as usize])).sum()
    }
}

/// The `n` highest scores. A tie goes to the lower tag or item.
pub fn top(scored: impl IntoIterator<Item = (u32, f32)>, n: usize) -> Vec<(u32, f32)> {
    let mut scored = Vec::from_iter(scored);
    scored.sort_by(|a, b| b.1.total_cmp(&a.1).then(compare(a.0, b.0)));
    scored.truncate(n);
    scored
}

impl Vocabulary for MemoryMatrix {
    fn tag_ids(&self) -> usize {
        self.dense.items.len()
    }

    fn min_count(&self) -> u32 {
        self.min_count
    }

    fn all_items(&self) -> u64 {
        ALL_ITEMS
    }

    fn items(&mut self, tag: TagId) -> u32 {
        self.uses(tag)
    }

    fn stats(&mut self, tag: TagId) -> Option<TagStats> {
        self.has(tag).then(|| TagStats {
            items: self.uses(tag),
            squared_length: self.dot(tag, tag),
            level: self.sums.as_ref().map_or(0, |sums| level(sums[tag as usize])),
            ..TagStats::default()
        })
    }
}

impl Matrix for MemoryMatrix {
    fn scan_row(&mut self, tag: TagId, mut visit: impl FnMut(TagId, u32)) {
        let row = (0..).zip(&self.dense.pairs[tag as usize]);
        row.filter(|(_, count)| **count > 0).for_each(|(other, &count)| visit(other, count));
    }

    fn total_level(&self) -> Option<Level> {
        self.sums.as_ref().map(|sums| level(sums.iter().sum()))
    }

    fn best_tags(&self, scored: Vec<(TagId, f32)>, n: usize) -> Vec<TagId> {
        top(scored, n).into_iter().map(|(tag, _)| tag).collect()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    Query(Vec<TagId>),
    Scan,
}

/// An item's key is its place in `stored`.
#[derive(Clone, Debug, Default)]
pub struct MemoryItems {
    pub stored: Vec<Vec<TagId>>,
    /// The present tags of the items that have changed since they were stored.
    pub changed: BTreeMap<u32, Vec<TagId>>,
    /// The size that the store claims, which sets the planner's budget.
    pub claimed_size: Option<u64>,
    pub query_cost: f64,
    pub requests: RefCell<Vec<Request>>,
}

impl MemoryItems {
    pub fn present(&self) -> impl Iterator<Item = (u32, &Vec<TagId>)> {
        (0..).zip(&self.stored).map(|(item, tags)| (item, self.changed.get(&item).unwrap_or(tags)))
    }
}

impl ItemSource for MemoryItems {
    type Key = u32;
    type Query = Vec<TagId>;

    fn tag_ids(&self) -> usize {
        TAGS as usize
    }

    fn compare(&self, a: &u32, b: &u32) -> Ordering {
        compare(*a, *b)
    }

    fn tags_of(&self, item: &u32) -> Vec<TagId> {
        self.present().nth(*item as usize).map(|(_, tags)| tags.clone()).unwrap_or_default()
    }

    fn prepare(&self, tags: &[TagId]) -> Vec<TagId> {
        tags.to_vec()
    }

    fn cost(&self, _: &Vec<TagId>) -> f64 {
        self.query_cost
    }

    fn run(&self, query: &Vec<TagId>, mut visit: impl FnMut(u32, &[TagId])) {
        self.requests.borrow_mut().push(Request::Query(query.clone()));
        let found = self.present().filter(|(_, tags)| tags.iter().any(|tag| query.contains(tag)));
        found.for_each(|(item, tags)| visit(item, tags));
    }

    fn stored_items(&self) -> Option<u64> {
        self.claimed_size
    }

    fn scan_store(&self, weights: &[u32], mut visit: impl FnMut(&[TagId], u64, &dyn Fn() -> u32)) {
        assert!(self.claimed_size.is_some(), "there is no store to scan");
        self.requests.borrow_mut().push(Request::Scan);
        let mut items: Vec<_> = (0..).zip(&self.stored).collect();
        items.sort_by(|a, b| compare(a.0, b.0));
        for (item, tags) in items {
            let weight = tags.iter().map(|&tag| u64::from(weights[tag as usize])).sum();
            if weight > 0 {
                visit(tags, weight, &|| item);
            }
        }
    }

    fn is_current_in_store(&self, item: &u32) -> bool {
        !self.changed.contains_key(item)
    }

    fn changed_items(&self) -> usize {
        self.changed.len()
    }

    fn scan_outdated(&self, visit: impl FnMut(&[TagId])) {
        self.changed.keys().filter_map(|&item| self.stored.get(item as usize).map(Vec::as_slice)).for_each(visit);
    }

    fn scan_changed(&self, mut visit: impl FnMut(u32, &[TagId])) {
        self.present().filter(|(item, _)| self.changed.contains_key(item)).for_each(|(item, tags)| visit(item, tags));
    }
}
