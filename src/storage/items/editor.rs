//! Changes items by rising key, and writes each chunk or its patch at most once.

use std::iter::Peekable;
use std::vec;

use tagsim_core::pack::{self, Edit, Place};

use super::writer::weight;
use super::{Chunk, ItemCursor, ItemTable, ItemWriter, RowKind};
use crate::pg::{Scratch, Value};
use crate::source::{Item, TagSet};

/// A patch is folded into its chunk past this size. Up to there, rewriting it costs about what the folds do.
const PATCH_BYTES: usize = 400;
/// A removal counts as this many of those bytes, since the item stays in its chunk.
const REMOVAL_BYTES: usize = 16;

pub struct ItemEditor<'a> {
    table: &'a ItemTable,
    cursor: ItemCursor<'a>,
    open: Option<OpenChunk>,
    tag_ids: usize,
    scratch: Scratch,
}

struct OpenChunk {
    /// `None` past the last one.
    chunk: Option<Chunk>,
    up_to: Option<Value>,
    passed: Vec<(Place, Item)>,
    ahead: Peekable<vec::IntoIter<(Place, Item)>>,
    changed: bool,
}

impl<'a> ItemEditor<'a> {
    pub(super) fn new(table: &'a ItemTable, tag_ids: usize) -> Self {
        Self { table, cursor: table.cursor(), open: None, tag_ids, scratch: Scratch::new() }
    }

    /// Stores an item's tags, or removes the item, and returns what it had.
    pub fn replace(&mut self, key: Value, tags: Option<&TagSet>) -> Option<TagSet> {
        let key_type = self.table.key_type;
        let covers = |open: &OpenChunk| open.up_to.as_ref().is_none_or(|up_to| key_type.compare(&key, up_to).is_le());
        if !self.open.as_ref().is_some_and(covers) {
            self.close();
            self.open = Some(self.fetch(&key));
        }
        let OpenChunk { passed, ahead, changed, .. } = self.open.as_mut().expect("opened above");
        passed.extend(std::iter::from_fn(|| ahead.next_if(|(_, item)| key_type.compare(&item.key, &key).is_lt())));
        let (place, old) = ahead.next_if(|(_, item)| key_type.compare(&item.key, &key).is_eq()).unzip();
        let old = old.map(|item| item.tags);
        *changed |= old.as_ref() != tags;
        let place = place.filter(|_| old.as_ref() == tags).unwrap_or(Place::Patch(0));
        passed.extend(tags.map(|tags| (place, Item { key, tags: tags.clone() })));
        old
    }

    fn fetch(&mut self, key: &Value) -> OpenChunk {
        let chunk = self.cursor.chunk_of(key);
        let items = chunk.as_ref().map(|chunk| self.table.decode(chunk, self.tag_ids)).unwrap_or_default();
        let up_to = chunk.as_ref().and_then(|chunk| self.table.up_to(chunk)).cloned();
        OpenChunk { chunk, up_to, passed: Vec::new(), ahead: items.into_iter().peekable(), changed: false }
    }

    /// Writes the open chunk. Let the snapshot see that before any further change.
    pub fn close(&mut self) {
        let Some(OpenChunk { chunk, passed: mut items, ahead, changed: true, .. }) = self.open.take() else { return };
        items.extend(ahead);
        if !chunk.as_ref().is_some_and(|chunk| self.patch(chunk, &items)) {
            self.fold(chunk.as_ref(), &items);
        }
    }

    /// Writes how the items differ from the packed ones, unless that is too much.
    fn patch(&mut self, chunk: &Chunk, items: &[(Place, Item)]) -> bool {
        let (table, key_type) = (self.table, self.table.key_type);
        let (mut edits, mut added, mut next) = (Vec::new(), Vec::new(), 0);
        for (place, item) in items {
            if let Place::Packed(place) = *place {
                edits.extend((next..place as u32).map(Edit::Remove));
                next = place as u32 + 1;
            } else {
                edits.push(Edit::InsertBefore(next));
                added.push(item);
            }
        }
        let packed_items = self.scratch.run(|memory| table.keys(&chunk.packed, memory).len());
        edits.extend((next..packed_items as u32).map(Edit::Remove));
        let bytes: usize = added.iter().map(|item| weight(key_type.borrow(&item.key), &item.tags)).sum();
        if next == 0 || bytes + REMOVAL_BYTES * (edits.len() - added.len()) > PATCH_BYTES {
            return false;
        }
        self.scratch.run(|memory| {
            let (old, keys) =
                (chunk.patch.as_ref().map(|old| old.id), added.iter().map(|item| key_type.borrow(&item.key)));
            let patch = pack::encode_patch(&edits, added.iter().map(|item| &item.tags[..]));
            table.put(old, (table.up_to(chunk), RowKind::Patch), keys, &patch, memory);
        });
        true
    }

    fn fold(&self, chunk: Option<&Chunk>, items: &[(Place, Item)]) {
        let mut writer = ItemWriter::new(self.table);
        items.iter().for_each(|(_, item)| writer.push(self.table.key_type.borrow(&item.key), &item.tags));
        writer.flush(chunk.map(|chunk| chunk.packed.id), chunk.and_then(|chunk| self.table.up_to(chunk)));
        chunk.iter().flat_map(|chunk| &chunk.patch).for_each(|patch| self.table.table.delete(patch.id));
    }
}
