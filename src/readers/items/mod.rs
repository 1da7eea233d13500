//! Gives the core's readers the items, as the caller sees them in the source.
//!
//! The item store stands in for the source only where it holds exactly what the caller would read there. Items with
//! queued changes are always read from the source. With users the store holds posts, so it is not used.

mod tags;
mod visible;

use std::cmp::Ordering;

use itertools::Itertools;
use tagsim_core::TagId;
use tagsim_core::readers::ItemSource;

use self::tags::NamedTags;
use self::visible::VisibleSource;
use super::Reader;
use crate::compute::Compute;
use crate::maintain::Pending;
use crate::pg::lock::Mode;
use crate::pg::{Code, OrRaise, Type, Value, transaction};
use crate::storage::{ItemTable, Queue, Queued};

/// The store saves little once the queue holds more than one key for this many items.
const ITEMS_PER_QUEUED_KEY: u64 = 4;
/// The queued keys may take one part in this many of the memory limit.
const QUEUE_MEMORY_DIVISOR: usize = 64;

pub struct VisibleItems<'a> {
    reader: &'a Reader,
    source: VisibleSource<'a>,
    tags: NamedTags<'a>,
    store: ItemTable,
    /// The keys for which the store is behind the source, in order. `None` if the store may not be used at all.
    queued: Option<Vec<Value>>,
    compute: Compute,
}

impl<'a> VisibleItems<'a> {
    /// Raises PostgreSQL's own error if the caller may not read the source.
    pub fn open(reader: &'a Reader) -> Self {
        let (store, compute) = (ItemTable::open(&reader.scopes), Compute::new());
        let source = VisibleSource::open(reader);
        // A serializable transaction must take its predicate locks on the source. If it scanned the queue instead, it
        // would also conflict with every writer.
        let may_use_store = !source.has_policy && store.key_type.user.is_none() && !transaction::is_serializable();
        let queued = if may_use_store { queued_keys(reader, &compute) } else { None };
        Self { reader, source, tags: NamedTags::new(reader), store, queued, compute }
    }

    /// Whether the caller may read the source, and no policy hides any of it.
    pub fn are_all(reader: &Reader) -> bool {
        match transaction::attempt(|| VisibleSource::open(reader).has_policy) {
            Err(problem) if problem.code == Code::ERRCODE_INSUFFICIENT_PRIVILEGE => false,
            has_policy => !has_policy.or_raise(),
        }
    }

    pub fn has_users(&self) -> bool {
        self.store.key_type.user.is_some()
    }

    pub fn item_type(&self) -> Type {
        self.source.key_type.item
    }

    /// The id under which items come with a tag, which need not be in the vocabulary, nor have been counted yet.
    pub fn id_of(&mut self, tag: &Value) -> TagId {
        self.tags.add(tag, || self.reader.rare_id_of(tag, &self.compute))
    }

    /// The same if the caller knows whether the tag is stored, and under which id.
    pub fn include(&mut self, tag: &Value, stored_id: Option<TagId>) -> TagId {
        self.tags.add(tag, || stored_id)
    }
}

impl ItemSource for VisibleItems<'_> {
    type Key = Value;
    /// The values of the tags to look for.
    type Query = Vec<Value>;

    fn tag_ids(&self) -> usize {
        self.tags.tag_ids()
    }

    #[inline]
    fn compare(&self, a: &Value, b: &Value) -> Ordering {
        self.source.key_type.item.compare(a, b)
    }

    /// An item that is hidden from the caller, or was skipped for having too many tags, has none.
    fn tags_of(&self, item: &Value) -> Vec<TagId> {
        if self.is_current_in_store(item) {
            let mut found = Vec::new();
            self.store.tags_of(std::slice::from_ref(item), self.tag_ids(), |tags| found = tags.to_vec());
            return found;
        }
        let found = self.source.with_keys(std::slice::from_ref(item), &self.tags, &self.compute).next();
        found.map(|item| item.tags.into_vec()).unwrap_or_default()
    }

    fn prepare(&self, tags: &[TagId]) -> Vec<Value> {
        tags.iter().copied().map(self.tags.values()).collect()
    }

    fn cost(&self, tags: &Vec<Value>) -> f64 {
        self.source.cost_with_tags(tags)
    }

    fn run(&self, tags: &Vec<Value>, mut visit: impl FnMut(Value, &[TagId])) {
        self.source.with_tags(tags, &self.tags, &self.compute).for_each(|item| visit(item.key, &item.tags));
    }

    fn stored_items(&self) -> Option<u64> {
        self.queued.is_some().then(|| self.reader.scope().contents.items)
    }

    #[inline]
    fn scan_store(&self, weights: &[u32], visit: impl FnMut(&[TagId], u64, &dyn Fn() -> Value)) {
        self.store.scan_weighted(weights, &self.compute, visit);
    }

    fn is_current_in_store(&self, item: &Value) -> bool {
        let Some(queued) = &self.queued else { return false };
        queued.binary_search_by(|key| self.compare(key, item)).is_err()
    }

    fn changed_items(&self) -> usize {
        self.queued.as_ref().map_or(0, Vec::len)
    }

    fn scan_changed(&self, mut visit: impl FnMut(Value, &[TagId])) {
        if let Some(queued) = &self.queued
            && !queued.is_empty()
        {
            self.source.with_keys(queued, &self.tags, &self.compute).for_each(|item| visit(item.key, &item.tags));
        }
    }

    fn scan_outdated(&self, visit: impl FnMut(&[TagId])) {
        self.store.tags_of(self.queued.as_deref().unwrap_or_default(), self.tag_ids(), visit);
    }
}

/// Returns `None` if the queue holds work that is not a list of keys, or so many keys that the store would save little.
fn queued_keys(reader: &Reader, compute: &Compute) -> Option<Vec<Value>> {
    let queue = Queue::open(reader.space.id, Mode::Read);
    let pending = Pending { state: reader.state().clone(), backlog: queue.backlog() };
    let (Pending { state, backlog }, scope) = (&pending, reader.scope());
    if !pending.has_all_items(&reader.space) || backlog.keys > state.contents.items / ITEMS_PER_QUEUED_KEY {
        return None;
    }
    if backlog.keys == 0 {
        return Some(Vec::new());
    }
    let Queued { rows, keys, items_anywhere, .. } = queue.peek(compute.memory_limit() / QUEUE_MEMORY_DIVISOR);
    let both = [keys.of(scope.value.as_ref()), items_anywhere.of(None)];
    let keys = both.into_iter().kmerge_by(|a, b| queue.key_type.compare(a, b).is_lt());
    let keys = keys.dedup_by(|a, b| queue.key_type.compare(a, b).is_eq());
    (rows.len() as u64 == backlog.keys).then(|| keys.cloned().collect())
}
