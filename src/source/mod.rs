//! Reads a space's source as items, each with its set of tag ids.

mod dictionary;
mod item_list;
mod items;
mod limits;
mod rows;
mod runs;

use crossbeam_utils::CachePadded;
pub use dictionary::Dictionary;
pub use item_list::ItemList;
pub use items::{Item, ItemStream, TagSet};
pub use limits::LONGEST_TAG;
use limits::NewTags;
use rows::RowBatch;
use runs::Runs;
use tagsim_core::{Counts, UNNAMED};

use crate::compute::Compute;
use crate::pg::lock::Mode;
use crate::pg::{Cell, Key, OrRaise, Scratch, Spill, Type, Value, role, sql};
use crate::space::{Space, column_type};

/// The counts of all of a source's items.
pub struct Counted {
    pub counts: Counts,
    pub items: u64,
    pub skipped_items: u64,
    pub skipped_tags: u64,
}

/// The rows of one reading.
pub struct Source {
    runs: Runs,
    spilled: Vec<Spill>,
    /// How many rows had each tag id.
    pub frequencies: Vec<u32>,
    max_tags: usize,
}

impl Source {
    /// Reads all items, or `only` those with these keys, as the space's owner and under the active snapshot.
    pub fn read(space: &Space, only: Option<&[Value]>, dictionary: &mut Dictionary, compute: &Compute) -> Self {
        let view = space.id.open("source", Mode::Read);
        let item_type = column_type(&space.id.open("queue", Mode::Read), 0).or_raise();
        let tags_type = column_type(&view, 1).or_raise();
        space.as_owner(|| {
            // A view goes on working when its owner loses the use of a schema.
            space.source().iter().for_each(|(source, _)| role::require_schema_of(source));
            let memory = Scratch::new();
            let keys = only.map(|keys| item_type.array(&memory, keys.iter().map(Some)));
            let query = select(&view.quoted(), &item_type, keys);
            Self::query(space, &query, keys.as_slice(), (item_type, tags_type), dictionary, compute)
        })
    }

    /// Reads the rows of a query for an item and its tag or tags, as the current user.
    pub fn query(
        space: &Space,
        query: &str,
        parameters: &[Cell],
        (item_type, tags_type): (Type, Type),
        dictionary: &mut Dictionary,
        compute: &Compute,
    ) -> Self {
        let (tag_type, holds_arrays) = (dictionary.tag_type, tags_type.element().is_some());
        // Another thread writes to these for each row, so they keep their distance from the scan's variables.
        let mut grouped = CachePadded::new((Runs::new(item_type, compute.memory_limit()), Vec::new()));
        let mut spilled = Vec::new();
        let (full_run, full_runs) = crossbeam_channel::unbounded();
        let mut spill = || {
            for packed in full_runs.try_iter() {
                let mut file = Spill::new();
                file.write(packed);
                spilled.push(file);
            }
        };

        let mut new_tags = NewTags::new(space.options.max_tags_per_item as u32);
        let mut group = |batch: RowBatch| {
            let ((runs, frequencies), dictionary) = (&mut *grouped, &mut *dictionary);
            for (item, tag) in batch.iter() {
                if tag.bytes.len() > LONGEST_TAG {
                    runs.push(item, UNNAMED);
                } else if let Some(id) =
                    dictionary.find(tag).or_else(|| new_tags.admit(item).then(|| dictionary.add(tag)))
                {
                    if id as usize >= frequencies.len() {
                        frequencies.resize(id as usize + 1, 0_u32);
                    }
                    frequencies[id as usize] = frequencies[id as usize].saturating_add(1);
                    runs.push(item, id);
                }
            }
            runs.take_full_run().into_iter().for_each(|packed| drop(full_run.send(packed)));
        };
        let mut scan = |hand_over: &mut dyn FnMut(RowBatch)| {
            let (mut batch, memory_limit) = (CachePadded::new(RowBatch::default()), compute.memory_limit());
            sql::query(query, parameters, |row| {
                compute.step(1);
                let Some(item) = item_type.key(row.cell(0)) else { return };
                let mut add = |tag: Key| {
                    // One byte past the limit is enough to tell.
                    batch.push(item, Key { bytes: &tag.bytes[..tag.bytes.len().min(LONGEST_TAG + 1)], ..tag });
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
        if parameters.is_empty() && item_type.needs_no_backend() && tag_type.needs_no_backend() {
            compute.pipeline(|batch, monitor| monitor.check(0).map(|()| group(batch)), scan);
        } else {
            scan(&mut group);
        }
        spill();
        let (runs, frequencies) = grouped.into_inner();
        Self { runs, spilled, frequencies, max_tags: space.options.max_tags_per_item as usize }
    }

    /// At least the number of items.
    pub fn groups(&self) -> u64 {
        self.runs.groups
    }

    pub fn items(self) -> ItemStream {
        ItemStream { merge: self.runs.merge(self.spilled), max_tags: self.max_tags }
    }
}

fn select(view: &str, item_type: &Type, keys: Option<Cell>) -> String {
    let item = format!("item::{}", item_type.name());
    let filter = keys.map(|_| format!("WHERE {item} {} ANY ($1)", item_type.equals_operator()));
    format!("SELECT {item}, tag FROM {view} {}", filter.unwrap_or_default())
}
