//! Packs items into chunks.

use tagsim_core::{TagId, pack};

use super::{ItemTable, RowKind};
use crate::pg::{Key, Scratch, TupleId, Value};
use crate::source::ItemList;

/// About this many bytes go into a new row. A row splits when it has twice as many.
const ROW_BYTES: usize = 2400;
/// A longer key might not fit in the btree, so no row ends at one.
const BOUND_BYTES: usize = 2000;

/// Takes items by rising key, and cuts them into rows.
pub struct ItemWriter<'a> {
    table: &'a ItemTable,
    items: ItemList,
    bytes: usize,
    scratch: Scratch,
}

/// About the bytes that an item takes.
pub(super) fn weight(key: Key, tags: &[TagId]) -> usize {
    key.bytes.len().max(8) + 1 + 2 * tags.len()
}

impl<'a> ItemWriter<'a> {
    pub(super) fn new(table: &'a ItemTable) -> Self {
        Self { table, items: ItemList::default(), bytes: 0, scratch: Scratch::new() }
    }

    #[inline]
    pub fn push(&mut self, key: Key, tags: &[TagId]) {
        self.bytes += weight(key, tags);
        self.items.push(key, tags);
        // Only a short key can end a row, so there is nothing new to find after a long one.
        if self.bytes >= 2 * ROW_BYTES && key.bytes.len() <= BOUND_BYTES {
            self.cut();
        }
    }

    /// Writes the first half of what is held, so that the rest never makes a row that is nearly empty.
    fn cut(&mut self) {
        let (items, mut bytes) = (&self.items, 0);
        let ends_row = |&index: &usize| {
            bytes += weight(items.key(index), items.tags(index));
            bytes >= ROW_BYTES && items.key(index).bytes.len() <= BOUND_BYTES
        };
        if let Some(last) = (0..items.len() - 1).find(ends_row) {
            self.write(last + 1, None, Some(&self.table.key_type.own(items.key(last))));
            self.bytes -= bytes;
        }
    }

    fn write(&mut self, count: usize, old: Option<TupleId>, up_to: Option<&Value>) {
        let (table, items) = (self.table, &self.items);
        self.scratch.run(|memory| {
            let tags = pack::encode_items((0..count).map(|index| items.tags(index)));
            table.put(old, (up_to, RowKind::Chunk), (0..count).map(|index| items.key(index)), &tags, memory);
        });
        self.items.remove_first(count);
    }

    /// Writes all that is held as the row that reaches `up_to`, in place of the `old` one.
    pub(super) fn flush(&mut self, old: Option<TupleId>, up_to: Option<&Value>) {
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
