//! Each item's tags as last applied, many items a row.
//!
//! A row covers the keys up to its `up_to`. That is an array of one key, or `{NULL}`, which sorts after all keys.

use std::cell::LazyCell;
use std::iter::Peekable;
use std::vec;

use tagsim_core::{TagId, pack};

use crate::compute::{Compute, STEPS_IN_A_ROW};
use crate::pg::lock::Mode;
use crate::pg::{Cursor, Key, OrRaise, Problem, Scratch, Table, Tuple, TupleId, Type, Value, types};
use crate::source::{Item, ItemList, TagSet};
use crate::space::{SpaceId, column_type};

/// About this many bytes go into a new row. A row splits when it has twice as many.
const ROW_BYTES: usize = 2400;
/// A longer key might not fit in the btree, so no row ends at one.
const BOUND_BYTES: usize = 2000;

pub struct ItemTable {
    table: Table,
    pub item_type: Type,
}

fn misaligned() -> ! {
    Problem::damaged("items and their tags do not line up").raise()
}

impl ItemTable {
    pub fn open(id: SpaceId, mode: Mode) -> Self {
        let relation = id.open("items", mode);
        let keys = column_type(&relation, 0).or_raise();
        let item_type = keys.element().unwrap_or(keys);
        let table =
            Table::new(relation, &[item_type.array_oid(), item_type.array_oid(), types::BYTEA], mode).or_raise();
        Self { table, item_type }
    }

    pub fn clear(&self, each: impl FnMut()) {
        self.table.clear(each);
    }

    fn decode(&self, row: &Tuple, tag_ids: usize) -> Vec<Item> {
        let keys = self.item_type.elements(row.cell(1)).map(|key| self.item_type.own(key));
        let mut items: Vec<Item> = keys.map(|key| Item { key, tags: TagSet::new() }).collect();
        let mut sets = 0;
        let fill = |tags: &[_]| {
            items.get_mut(sets).into_iter().for_each(|item| item.tags = tags.into());
            sets += 1;
        };
        pack::decode_items(row.cell(2).bytes().unwrap_or_default(), tag_ids, fill).or_raise();
        if sets != items.len() {
            misaligned();
        }
        items
    }

    fn rows_in_order(&self, mut visit: impl FnMut(&Tuple)) {
        self.table.ordered_by(0).find(self.item_type.array(&Scratch::new(), []), |row| {
            visit(&row);
            None::<()>
        });
    }

    /// Raises an error unless each key is in the row where a search for it would look.
    pub fn check_order(&self, compute: &Compute) {
        let (item_type, mut last) = (self.item_type, None::<Value>);
        self.rows_in_order(|row| {
            compute.step(STEPS_IN_A_ROW);
            let keys: Option<Vec<Key>> = item_type.places(row.cell(1)).collect();
            let up_to = item_type.elements(row.cell(0)).next();
            let is_in_order = keys.is_some_and(|keys| {
                let rising = last.iter().map(|last| item_type.borrow(last)).chain(keys.iter().copied());
                rising.is_sorted_by(|&a, &b| item_type.compare_keys(a, b).is_lt())
                    && keys.last().zip(up_to).is_none_or(|(&key, up_to)| item_type.compare_keys(key, up_to).is_le())
            });
            if !is_in_order {
                Problem::damaged("an item is out of its place").raise();
            }
            last = up_to.map(|key| item_type.own(key));
        });
    }

    /// Visits all items by rising key.
    pub fn scan(&self, tag_ids: usize, mut visit: impl FnMut(Item)) {
        self.rows_in_order(|row| self.decode(row, tag_ids).into_iter().for_each(&mut visit));
    }

    /// Visits, by rising key, the items whose tags have any weight: their tags, the sum of the weights, and a way to
    /// get the key, which takes far longer to unpack.
    #[inline]
    pub fn scan_weighted(
        &self,
        weights: &[u32],
        compute: &Compute,
        mut visit: impl FnMut(&[TagId], u64, &dyn Fn() -> Value),
    ) {
        self.rows_in_order(|row| {
            compute.step(STEPS_IN_A_ROW);
            let (keys, mut place) = (LazyCell::new(|| self.item_type.elements(row.cell(1)).collect::<Vec<_>>()), 0);
            let each = |tags: &[TagId], sum| {
                if sum > 0 {
                    visit(tags, sum, &|| self.item_type.own(*keys.get(place).unwrap_or_else(|| misaligned())));
                }
                place += 1;
            };
            let weight = |tag| weights.get(tag as usize).map(|&weight| weight.into());
            pack::weigh_items(row.cell(2).bytes().unwrap_or_default(), weight, each).or_raise();
        });
    }

    /// No tags for an item that is unknown or was skipped.
    pub fn tags_of(&self, key: &Value, tag_ids: usize) -> TagSet {
        let memory = Scratch::new();
        let from = self.item_type.array(&memory, [Some(key)]);
        let items = self.table.ordered_by(0).find(from, |row| Some(self.decode(&row, tag_ids)));
        let item = items.into_iter().flatten().find(|item| self.item_type.compare(&item.key, key).is_eq());
        item.map(|item| item.tags).unwrap_or_default()
    }

    pub fn writer(&self) -> ItemWriter<'_> {
        ItemWriter { table: self, items: ItemList::default(), bytes: 0, scratch: Scratch::new() }
    }

    pub fn editor(&self, tag_ids: usize) -> ItemEditor<'_> {
        ItemEditor { cursor: self.table.ordered_by(0), writer: self.writer(), open: None, tag_ids }
    }
}

/// Takes items by rising key, and cuts them into rows.
pub struct ItemWriter<'a> {
    table: &'a ItemTable,
    items: ItemList,
    bytes: usize,
    scratch: Scratch,
}

fn weight(key: Key, tags: &[TagId]) -> usize {
    key.bytes.len().max(8) + 1 + 2 * tags.len()
}

impl ItemWriter<'_> {
    #[inline]
    pub fn push(&mut self, key: Key, tags: &[TagId]) {
        self.bytes += weight(key, tags);
        self.items.push(key, tags);
        // Only a short key can end a row, so there is nothing new to find after a long one.
        if self.bytes >= 2 * ROW_BYTES && key.bytes.len() <= BOUND_BYTES {
            self.cut();
        }
    }

    fn push_item(&mut self, item: Item) {
        self.push(self.table.item_type.borrow(&item.key), &item.tags);
    }

    /// Writes the first half of what is held, so that the rest never makes a row that is nearly empty.
    fn cut(&mut self) {
        let (items, mut bytes) = (&self.items, 0);
        let ends_row = |&index: &usize| {
            bytes += weight(items.key(index), items.tags(index));
            bytes >= ROW_BYTES && items.key(index).bytes.len() <= BOUND_BYTES
        };
        if let Some(last) = (0..items.len() - 1).find(ends_row) {
            self.write(last + 1, None, Some(&self.table.item_type.own(items.key(last))));
            self.bytes -= bytes;
        }
    }

    fn write(&mut self, count: usize, old: Option<TupleId>, up_to: Option<&Value>) {
        let (ItemTable { table, item_type }, items) = (self.table, &self.items);
        self.scratch.run(|memory| {
            let tags = pack::encode_items((0..count).map(|index| items.tags(index)));
            let keys = item_type.key_array(memory, (0..count).map(|index| items.key(index)));
            table.put(old, &[item_type.array(memory, [up_to]), keys, memory.bytes(&tags)]);
        });
        self.items.remove_first(count);
    }

    /// Writes all that is held as the row that reaches `up_to`, in place of the `old` one.
    fn flush(&mut self, old: Option<TupleId>, up_to: Option<&Value>) {
        match self.items.len() {
            0 => old.into_iter().for_each(|old| self.table.table.delete(old)),
            count => self.write(count, old, up_to),
        }
        self.bytes = 0;
    }

    pub fn finish(mut self) {
        self.flush(None, None);
    }
}

/// Changes items by rising key, and rewrites each row at most once.
pub struct ItemEditor<'a> {
    cursor: Cursor<'a>,
    writer: ItemWriter<'a>,
    open: Option<OpenRow>,
    tag_ids: usize,
}

struct OpenRow {
    id: Option<TupleId>,
    up_to: Option<Value>,
    passed: Vec<Item>,
    ahead: Peekable<vec::IntoIter<Item>>,
    changed: bool,
}

impl ItemEditor<'_> {
    /// Stores an item's tags, or removes the item, and returns what it had.
    pub fn replace(&mut self, key: Value, tags: Option<&TagSet>) -> Option<TagSet> {
        let item_type = self.writer.table.item_type;
        let covers = |row: &OpenRow| row.up_to.as_ref().is_none_or(|up_to| item_type.compare(&key, up_to).is_le());
        if !self.open.as_ref().is_some_and(covers) {
            self.close();
            self.open = Some(self.fetch(&key));
        }
        let row = self.open.as_mut().expect("opened above");
        row.passed.extend(std::iter::from_fn(|| row.ahead.next_if(|item| item_type.compare(&item.key, &key).is_lt())));
        let old = row.ahead.next_if(|item| item_type.compare(&item.key, &key).is_eq()).map(|item| item.tags);
        row.changed |= old.as_ref() != tags;
        row.passed.extend(tags.map(|tags| Item { key, tags: tags.clone() }));
        if row.changed {
            row.passed.drain(..).for_each(|item| self.writer.push_item(item));
        }
        old
    }

    fn fetch(&mut self, key: &Value) -> OpenRow {
        let (table, item_type) = (self.writer.table, self.writer.table.item_type);
        let read = |row: Tuple| {
            let up_to = item_type.elements(row.cell(0)).next().map(|key| item_type.own(key));
            Some((Some(row.id()), up_to, table.decode(&row, self.tag_ids)))
        };
        let (id, up_to, items) = self
            .writer
            .scratch
            .run(|memory| self.cursor.find(item_type.array(memory, [Some(key)]), read))
            .unwrap_or_default();
        OpenRow { id, up_to, passed: Vec::new(), ahead: items.into_iter().peekable(), changed: false }
    }

    /// Writes the open row. Call it last.
    pub fn close(&mut self) {
        if let Some(row) = self.open.take().filter(|row| row.changed) {
            row.ahead.for_each(|item| self.writer.push_item(item));
            self.writer.flush(row.id, row.up_to.as_ref());
        }
    }
}
