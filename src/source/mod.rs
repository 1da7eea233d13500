//! Reads a space's source as items, each with its set of tag ids. With users, each post takes the place of an item.

mod dictionary;
mod grouping;
mod item_list;
mod items;
mod key_set;
mod keys;
mod limits;
mod rows;
mod runs;

use std::ops::Range;
use std::rc::Rc;

use crossbeam_utils::CachePadded;
pub use dictionary::Dictionary;
use grouping::Grouping;
pub use item_list::ItemList;
pub use items::{Item, ItemStream, TagSet};
pub use key_set::KeySet;
pub use keys::{KeyType, UserRuns};
pub use limits::{LONGEST_SCOPED_TAG, LONGEST_TAG};
use rows::RowBatch;
use runs::Runs;
use tagsim_core::{Counts, TagId};

use crate::compute::Compute;
use crate::pg::lock::Mode;
use crate::pg::{Cell, Key, OrRaise, Scratch, Spill, Type, Value, role, sql};
use crate::space::{Space, column_type};

/// The counts of all of a scope's items.
pub struct Counted {
    pub counts: Counts,
    pub items: u64,
    pub skipped_items: u64,
    pub skipped_tags: u64,
}

/// The rows of one scope, from one reading. A space without scopes has exactly one, whose `scope` is `None`.
pub struct Source {
    pub scope: Option<Value>,
    /// The tags that were met, under ids of this reading's own.
    pub dictionary: Dictionary,
    /// How many rows had each of them.
    pub frequencies: Vec<u32>,
    runs: Runs,
    spilled: Option<(Rc<Spill>, Vec<Range<u64>>)>,
    max_tags: usize,
}

impl Source {
    /// Reads all items, or at least those in `only`, as the space's owner and under the active snapshot.
    pub fn read(space: &Space, only: Option<&KeySet>, compute: &Compute) -> Vec<Self> {
        let view = space.id.open("source", Mode::Read);
        let (key_type, tags_type) = (KeyType::of(&view).or_raise(), column_type(&view, 1).or_raise());
        space.as_owner(|| {
            let source = space.source().map(|(source, _)| source);
            // A view goes on working when its owner loses the use of a schema.
            source.iter().for_each(role::require_schema_of);
            let (memory, is_on_view) = (Scratch::new(), source.is_some_and(|source| source.kind() == b'v'));
            let (condition, parameters) =
                only.map_or(("true".into(), Vec::new()), |keys| keys.condition(&memory, is_on_view));
            let further = [("scope", key_type.scope), ("user_key", key_type.user)];
            let further = further.map(|(name, of)| of.map_or(String::new(), |of| format!(", {name}::{}", of.name())));
            let (item, further, view) = (key_type.item.name(), further.concat(), view.quoted());
            let query = format!("SELECT item::{item}, tag{further} FROM {view} WHERE {condition}");
            Self::query(space, &query, &parameters, (key_type, tags_type), compute)
        })
    }

    /// Reads the rows of a query as the current user. Its columns are the item, the tag or tags, and then the scope and
    /// the user if the keys' type has them.
    pub fn query(
        space: &Space,
        query: &str,
        parameters: &[Cell],
        (key_type, tags_type): (KeyType, Type),
        compute: &Compute,
    ) -> Vec<Self> {
        let (tag_type, holds_arrays) = (tags_type.element().unwrap_or(tags_type), tags_type.element().is_some());
        let (max_tags, memory_limit) = (space.options.max_tags_per_item as u32, compute.memory_limit());
        // Another thread writes to this for each row, so it keeps its distance from the scan's variables.
        let mut grouping = CachePadded::new(Grouping::new(key_type, tag_type, max_tags, memory_limit));
        let (mut scopes, mut file, mut spilled) = (key_type.scope.map(Dictionary::new), None, Vec::<Vec<_>>::new());
        let (full_run, full_runs) = crossbeam_channel::unbounded::<(usize, Vec<u8>)>();
        let mut spill = || {
            for (scope, packed) in full_runs.try_iter() {
                spilled.resize_with(spilled.len().max(scope + 1), Vec::new);
                spilled[scope].push(file.get_or_insert_with(Spill::new).append(packed));
            }
        };

        let mut group = |batch: RowBatch| {
            grouping.add(&batch);
            grouping.take_full_runs(|scope, packed| drop(full_run.send((scope, packed))));
        };
        let user_column = key_type.user_column();
        let mut scan = |hand_over: &mut dyn FnMut(RowBatch)| {
            let (mut batch, mut joined) = (CachePadded::new(RowBatch::default()), Vec::new());
            sql::query(query, parameters, |row| {
                compute.step(1);
                let Some(item) = key_type.item.key(row.cell(0)) else { return };
                let scope =
                    scopes.as_mut().map_or(Some(0), |it| it.tag_type.key(row.cell(2)).map(|key| it.intern(key)));
                let Some(scope) = scope else { return };
                let user = key_type.user.as_ref().and_then(|user| user.key(row.cell(user_column)));
                let key = key_type.join(user, item, &mut joined);
                let mut add = |tag: Key| {
                    // One byte past the limit is enough to tell.
                    batch.push(scope, key, Key { bytes: &tag.bytes[..tag.bytes.len().min(LONGEST_TAG + 1)], ..tag });
                    if batch.is_full(memory_limit) {
                        hand_over(batch.take());
                        spill();
                        compute.poll();
                    }
                };
                if holds_arrays {
                    tag_type.elements(row.cell(1)).for_each(add);
                } else if let Some(tag) = tag_type.key(row.cell(1)) {
                    add(tag);
                }
            });
            hand_over(batch.into_inner());
        };
        // A query with parameters asks for a few items, which are not worth a hand-over.
        if parameters.is_empty() && key_type.needs_no_backend() && tag_type.needs_no_backend() {
            compute.pipeline(|batch, monitor| monitor.check(0).map(|()| group(batch)), scan);
        } else {
            scan(&mut group);
        }
        spill();
        let scopes = (0..).map(|id| scopes.as_ref().and_then(|scopes| scopes.get(id).cloned()));
        let mut sources = grouping.into_inner().finish(scopes, file.map(Rc::new), spilled, compute);
        sources.retain(|source| key_type.scope.is_none() || source.groups() > 0);
        sources
    }

    /// At least the number of items.
    pub fn groups(&self) -> u64 {
        self.runs.groups
    }

    /// Of those with a tag that has an id.
    pub fn rows(&self) -> u64 {
        self.frequencies.iter().copied().map(u64::from).sum()
    }

    /// The items, in which each tag has the id that stands at its place in `ids`. If that is empty, it keeps its own.
    pub fn into_items(self, ids: Vec<TagId>) -> (ItemStream, Dictionary) {
        (ItemStream { merge: self.runs.merge(self.spilled), ids, max_tags: self.max_tags }, self.dictionary)
    }

    /// Each tag's id in another dictionary, which gains those that it lacks.
    pub fn ids_in(&self, other: &mut Dictionary) -> Vec<TagId> {
        let own = &self.dictionary;
        (0..own.ids() as TagId).map(|tag| other.intern(own.tag_type.borrow(own.value(tag)))).collect()
    }

    pub fn items_under(self, dictionary: &mut Dictionary) -> ItemStream {
        let ids = self.ids_in(dictionary);
        self.into_items(ids).0
    }
}
