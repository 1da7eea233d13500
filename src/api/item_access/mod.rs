//! Finds the best items among those that carry some tags, as the caller sees the source.
//!
//! There are two routes to one answer. A query on the source is fast for rare tags, if it has indexes. The item store
//! is fast for popular ones, and may stand in for the source when it holds just what the caller would read there.

mod best;
mod visible;

use tagsim_core::TagId;

use self::best::Best;
use self::visible::VisibleSource;
use super::reader::{Reader, Vocabulary};
use crate::compute::Compute;
use crate::maintain::Applier;
use crate::pg::lock::Mode;
use crate::pg::{Cell, Type, Value, transaction};
use crate::source::{Item, TagSet};
use crate::storage::{ItemTable, Queue};

/// What scanning one stored item takes, in the planner's units.
const STORED_ITEM_COST: f64 = 0.01;
/// The same for a query on the source, and for each item that it finds, at the least.
const QUERY_COST: f64 = 100.0;
const FOUND_ITEM_COST: f64 = 2.0;
/// Each query asks for up to this many times the items of those before it, so that a few queries reach all tags.
const GROWTH: u64 = 4;

pub struct Items<'a> {
    reader: &'a Reader,
    source: VisibleSource<'a>,
    store: ItemTable,
    /// The keys, in order, for which the store is behind the source. `None` if it cannot stand in at all.
    queued: Option<Vec<Value>>,
    compute: Compute,
    pub item_type: Type,
}

/// How far a search has got with a tag.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mark {
    Unwanted,
    Wanted,
    /// All items with this tag have been seen.
    Done,
}

impl<'a> Items<'a> {
    /// Raises PostgreSQL's own error if the caller may not read the source.
    pub fn open(reader: &'a Reader) -> Self {
        let (store, compute) = (ItemTable::open(reader.space.id, Mode::Read), Compute::new());
        let source = VisibleSource::open(reader, store.item_type);
        // A serializable scan of the queue would conflict with every writer, and miss the locks that the source is due.
        let may_stand_in = reader.space.is_tracked() && !source.has_policy && !transaction::is_serializable();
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
        let marks = vec![Mark::Unwanted; state.tag_ids as usize];
        let mut search = Search { marks, vocabulary, score, kept: Vec::new() };
        let mut best = Best::new(self.item_type, n);

        // Queries may take as long together as the scan would, so a wrong guess at most doubles the time.
        let mut budget = self.queued.as_ref().map(|_| state.items as f64 * STORED_ITEM_COST);
        let (mut left, mut seen) = (tags.as_slice(), 0);
        while !left.is_empty() && best.is_open_to(ceiling.map_or(f32::INFINITY, |ceiling| ceiling(left.len()))) {
            let most = if ceiling.is_some() { GROWTH * u64::from(left[0].0).max(seen) } else { u64::MAX };
            let (round, items) = rarest(left, most);
            let values: Vec<Value> = round.iter().map(|&(_, tag)| tag).map(self.reader.tags.values()).collect();
            if let Some(budget) = &mut budget {
                let least = QUERY_COST + items as f64 * FOUND_ITEM_COST;
                *budget -= if least > *budget { least } else { least.max(self.source.cost_with_tags(&values)) };
                if *budget < 0.0 {
                    search.mark(left, Mark::Wanted);
                    self.scan_store(&mut search, &mut best);
                    break;
                }
            }
            search.mark(round, Mark::Wanted);
            search.offer(self.source.with_tags(&values, &self.compute), &mut best);
            search.mark(round, Mark::Done);
            best.trim();
            (left, seen) = (&left[round.len()..], seen + items);
        }
        best.finish()
    }

    fn scan_store(&self, search: &mut Search<impl FnMut(&[TagId]) -> Option<f32>>, best: &mut Best) {
        self.store.scan_tags(search.marks.len(), &self.compute, |tags, key| {
            if let Some(score) = search.score(tags).filter(|&score| best.is_open_to(score))
                && let Some(key) = Some(key()).filter(|key| self.is_stored(key))
            {
                best.push(key, score);
            }
        });
        if let Some(queued) = self.queued.as_ref().filter(|queued| !queued.is_empty()) {
            search.offer(self.source.with_keys(queued, &self.compute), best);
        }
    }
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
    let (backlog, state) = (queue.backlog(), reader.state());
    if !reader.space.ready || Applier::needs_rebuild(&reader.space, state, &backlog) || backlog.keys > state.items / 4 {
        return None;
    }
    if backlog.keys == 0 {
        return Some(Vec::new());
    }
    let (rows, keys) = queue.peek(compute.memory_limit() / 64);
    (rows.len() as u64 == backlog.keys).then_some(keys)
}

struct Search<'a, Score> {
    /// By tag id.
    marks: Vec<Mark>,
    vocabulary: Vocabulary<'a>,
    score: Score,
    kept: Vec<TagId>,
}

impl<Score: FnMut(&[TagId]) -> Option<f32>> Search<'_, Score> {
    fn mark(&mut self, tags: &[(u32, TagId)], mark: Mark) {
        tags.iter().for_each(|&(_, tag)| self.marks[tag as usize] = mark);
    }

    /// `None` also for an item that carries no wanted tag, or that an earlier round has seen.
    #[inline]
    fn score(&mut self, tags: &[TagId]) -> Option<f32> {
        if tags.iter().map(|&tag| self.marks[tag as usize]).max() != Some(Mark::Wanted) {
            return None;
        }
        self.kept.clear();
        self.kept.extend(tags.iter().filter(|&&tag| self.vocabulary.get(tag).is_some()));
        (self.score)(&self.kept)
    }

    fn offer(&mut self, items: impl Iterator<Item = Item>, best: &mut Best) {
        for item in items {
            if let Some(score) = self.score(&item.tags) {
                best.push(item.key, score);
            }
        }
    }
}
