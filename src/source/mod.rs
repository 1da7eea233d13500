//! Reads a space's source as items, each with its set of tag ids.

mod dictionary;
mod runs;

pub use dictionary::Dictionary;
use runs::Runs;
pub use runs::{Item, TagSet};
use tagsim_core::TagId;

use crate::compute::Compute;
use crate::pg::lock::Mode;
use crate::pg::{Cell, Key, OrRaise, Type, Value, role, sql};
use crate::space::{Space, column_type};

/// The rows of one reading.
pub struct Source {
    runs: Runs,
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
        role::run_as(space.owner, || {
            let (query, keys) = select(&view.quoted(), &item_type, only);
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
        let mut runs = Runs::new(item_type, compute.memory_limit());
        let mut frequencies = Vec::new();

        sql::query(query, parameters, |row| {
            compute.step(1);
            let Some(item) = item_type.key(row.cell(0)) else { return };
            let mut add = |tag: Key| {
                compute.tick(u32::from(holds_arrays) + (tag.bytes.len() + item.bytes.len()) as u32 / 256);
                let id = dictionary.intern(tag) as usize;
                if id >= frequencies.len() {
                    frequencies.resize(id + 1, 0_u32);
                }
                frequencies[id] = frequencies[id].saturating_add(1);
                runs.push(item, id as TagId);
            };
            if holds_arrays {
                tag_type.elements(row.cell(1)).for_each(add);
            } else if let Some(tag) = tag_type.key(row.cell(1)) {
                add(tag);
            }
        });
        Self { runs, frequencies, max_tags: space.options.max_tags_per_item as usize }
    }

    /// At least the number of items.
    pub fn groups(&self) -> u64 {
        self.runs.groups
    }

    /// The items by rising key, each with its renamed tags in rising order. One that has too many is left with none.
    pub fn items(self, rename: impl Fn(TagId) -> TagId) -> impl Iterator<Item = Item> {
        self.runs.merge().map(move |mut item| {
            item.tags.iter_mut().for_each(|tag| *tag = rename(*tag));
            item.tags.sort_unstable();
            item.tags.dedup();
            if item.tags.len() > self.max_tags {
                item.tags = TagSet::new();
            }
            item
        })
    }
}

fn select(view: &str, item_type: &Type, only: Option<&[Value]>) -> (String, Option<Cell<'static>>) {
    let item = format!("item::{}", item_type.name());
    let filter = only.map(|_| format!("WHERE {item} {} ANY ($1)", item_type.equals_operator()));
    let keys = only.map(|keys| item_type.array(keys.iter().map(Some)));
    (format!("SELECT {item}, tag FROM {view} {}", filter.unwrap_or_default()), keys)
}
