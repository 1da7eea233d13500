//! Each item's tags as last applied, in chunks of many items.
//!
//! A chunk covers the keys up to its `up_to`. That is an array of one key, or `{NULL}`, which sorts after all keys. A few
//! changed items do not rewrite it, but go into its *patch*. That is the next row, whose `up_to` has one more NULL.

mod editor;
mod writer;

use std::cell::{LazyCell, OnceCell};

use tagsim_core::pack::{self, Place};
use tagsim_core::{TagId, named};

pub use self::editor::ItemEditor;
pub use self::writer::ItemWriter;
use crate::compute::{Compute, STEPS_IN_A_ROW};
use crate::pg::lock::Mode;
use crate::pg::{Cursor, Key, Memory, OrRaise, Problem, Scratch, Table, Tuple, TupleId, Type, Value, types};
use crate::source::{Item, TagSet};
use crate::space::{SpaceId, column_type};

pub struct ItemTable {
    table: Table,
    pub item_type: Type,
    array_type: Type,
}

/// A copy of one row. A scan needs the keys of few rows, so those are fetched when they are asked for.
struct Packed {
    id: TupleId,
    tags: Vec<u8>,
    keys: OnceCell<Keys>,
}

struct Keys {
    up_to: Vec<Option<Value>>,
    /// An array.
    items: Value,
}

struct Chunk {
    packed: Packed,
    patch: Option<Packed>,
}

impl Chunk {
    #[inline]
    fn weigh(&self, weight: impl Fn(TagId) -> Option<u64>, each: impl FnMut(Place, &[TagId], u64)) {
        pack::weigh_items(&self.packed.tags, self.patch.as_ref().map(|patch| &patch.tags[..]), weight, each).or_raise();
    }
}

fn misaligned() -> ! {
    Problem::damaged("items and their tags do not line up").raise()
}

fn misplaced() -> ! {
    Problem::damaged("an item is out of its place").raise()
}

fn key_at<'a>([packed, patch]: &[Vec<Key<'a>>; 2], place: Place) -> Key<'a> {
    let key = match place {
        Place::Packed(place) => packed.get(place),
        Place::Patch(place) => patch.get(place),
    };
    *key.unwrap_or_else(|| misaligned())
}

impl ItemTable {
    pub fn open(id: SpaceId, mode: Mode) -> Self {
        let relation = id.open("items", mode);
        let keys = column_type(&relation, 0).or_raise();
        let item_type = keys.element().unwrap_or(keys);
        let array = item_type.array_oid();
        let table = Table::new(relation, &[array, array, types::BYTEA], mode).or_raise();
        Self { table, item_type, array_type: Type::plain(array) }
    }

    pub fn clear(&self, each: impl FnMut()) {
        self.table.clear(each);
    }

    /// Visits the chunks from the one that covers a key on, until `visit` returns something.
    fn find<T>(
        &self,
        from: Option<&Value>,
        cursor: &mut Cursor,
        mut visit: impl FnMut(Chunk) -> Option<T>,
    ) -> Option<T> {
        let (memory, mut held) = (Scratch::new(), None);
        let found = cursor.find(self.item_type.array(&memory, from.map(Some)), |row: Tuple| {
            let row =
                Packed { id: row.id(), tags: row.cell(2).bytes().unwrap_or_default().to_vec(), keys: OnceCell::new() };
            if pack::is_patch(&row.tags) {
                visit(Chunk { patch: Some(row), ..held.take().unwrap_or_else(|| misplaced()) })
            } else {
                held.replace(Chunk { packed: row, patch: None }).and_then(&mut visit)
            }
        });
        found.or_else(|| held.and_then(visit))
    }

    fn chunk_of(&self, key: &Value, cursor: &mut Cursor) -> Option<Chunk> {
        self.find(Some(key), cursor, Some)
    }

    fn chunks(&self, mut visit: impl FnMut(Chunk)) {
        self.find(None, &mut self.table.ordered_by(0), |chunk| {
            visit(chunk);
            None::<()>
        });
    }

    fn fetch_keys<'a>(&self, row: &'a Packed) -> &'a Keys {
        let read = |row: Tuple| Keys {
            up_to: self.item_type.places(row.cell(0)).map(|key| Some(self.item_type.own(key?))).collect(),
            items: self.array_type.own(self.array_type.key(row.cell(1)).unwrap_or_else(|| misaligned())),
        };
        row.keys.get_or_init(|| self.table.fetch(row.id, read))
    }

    /// The last key that a chunk covers. `None` for the last chunk.
    fn up_to<'a>(&self, chunk: &'a Chunk) -> Option<&'a Value> {
        let [up_to] = &self.fetch_keys(&chunk.packed).up_to[..] else { misplaced() };
        let is_same = |other: &Option<Value>| match (up_to, other) {
            (Some(a), Some(b)) => self.item_type.compare(a, b).is_eq(),
            (a, b) => a.is_none() && b.is_none(),
        };
        if chunk.patch.iter().any(|patch| !matches!(&self.fetch_keys(patch).up_to[..], [other, None] if is_same(other)))
        {
            misplaced();
        }
        up_to.as_ref()
    }

    fn keys<'a>(&self, row: &'a Packed, memory: &'a Memory) -> Vec<Key<'a>> {
        let keys = self.item_type.places(self.array_type.cell(&self.fetch_keys(row).items).within(memory));
        keys.map(|key| key.unwrap_or_else(|| misplaced())).collect()
    }

    fn all_keys<'a>(&self, chunk: &'a Chunk, memory: &'a Memory) -> [Vec<Key<'a>>; 2] {
        [
            self.keys(&chunk.packed, memory),
            chunk.patch.as_ref().map(|patch| self.keys(patch, memory)).unwrap_or_default(),
        ]
    }

    fn decode(&self, chunk: &Chunk, tag_ids: usize) -> Vec<(Place, Item)> {
        let (memory, mut items) = (Scratch::new(), Vec::new());
        let keys = self.all_keys(chunk, &memory);
        let add = |place, tags: &[TagId], _| {
            items.push((place, Item { key: self.item_type.own(key_at(&keys, place)), tags: tags.into() }));
        };
        chunk.weigh(|tag| ((tag as usize) < tag_ids).then_some(0), add);
        let removed = chunk.patch.as_ref().map_or(Ok(0), |patch| pack::removals(&patch.tags)).or_raise();
        if items.len() + removed != keys[0].len() + keys[1].len() {
            misaligned();
        }
        items
    }

    /// Raises an error unless each key is in the chunk where a search for it would look.
    pub fn check_order(&self, tag_ids: usize, compute: &Compute) {
        let (item_type, mut last) = (self.item_type, None::<Value>);
        self.chunks(|chunk| {
            compute.step(STEPS_IN_A_ROW);
            let items = self.decode(&chunk, tag_ids);
            let keys = || items.iter().map(|(_, item)| &item.key);
            let rises = last.iter().chain(keys()).is_sorted_by(|a, b| item_type.compare(a, b).is_lt());
            let ends = keys().next_back().zip(self.up_to(&chunk));
            if !rises || ends.is_some_and(|(key, up_to)| item_type.compare(key, up_to).is_gt()) {
                misplaced();
            }
            last = self.up_to(&chunk).cloned();
        });
    }

    /// Visits all items by rising key.
    pub fn scan(&self, tag_ids: usize, mut visit: impl FnMut(Item)) {
        self.chunks(|chunk| self.decode(&chunk, tag_ids).into_iter().for_each(|(_, item)| visit(item)));
    }

    /// Visits, by rising key, the items whose tags have any weight: their named tags, the sum of the weights, and a way
    /// to get the key, which takes far longer to unpack.
    #[inline]
    pub fn scan_weighted(
        &self,
        weights: &[u32],
        compute: &Compute,
        mut visit: impl FnMut(&[TagId], u64, &dyn Fn() -> Value),
    ) {
        self.chunks(|chunk| {
            compute.step(STEPS_IN_A_ROW);
            let memory = LazyCell::new(Scratch::new);
            let keys = LazyCell::new(|| self.all_keys(&chunk, &memory));
            let each = |place, tags: &[TagId], sum| {
                if sum > 0 {
                    visit(named(tags), sum, &|| self.item_type.own(key_at(&keys, place)));
                }
            };
            chunk.weigh(|tag| weights.get(tag as usize).map(|&weight| weight.into()), each);
        });
    }

    /// An item's named tags. One that is unknown or was skipped has none.
    pub fn tags_of(&self, key: &Value, tag_ids: usize) -> TagSet {
        let items = self.chunk_of(key, &mut self.table.ordered_by(0)).map(|chunk| self.decode(&chunk, tag_ids));
        let item = items.into_iter().flatten().find(|(_, item)| self.item_type.compare(&item.key, key).is_eq());
        item.map(|(_, item)| named(&item.tags).into()).unwrap_or_default()
    }

    pub fn writer(&self) -> ItemWriter<'_> {
        ItemWriter::new(self)
    }

    pub fn editor(&self, tag_ids: usize) -> ItemEditor<'_> {
        ItemEditor::new(self, tag_ids)
    }
}
