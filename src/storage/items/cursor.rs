//! Finds the chunks of the item store from a key on, each with its patch.

use std::cell::OnceCell;

use tagsim_core::pack;

use super::{Chunk, ItemTable, Packed, misplaced};
use crate::pg::{Cursor, Key, Scratch, Test, Tuple, Value};

const UP_TO: usize = 0;
const UP_TO_USER: usize = 3;

pub struct ItemCursor<'a> {
    table: &'a ItemTable,
    /// With users, it keeps to the chunks that end with one user.
    by_item: Cursor<'a>,
    later_users: Option<Cursor<'a>>,
}

impl<'a> ItemCursor<'a> {
    pub(super) fn new(table: &'a ItemTable) -> Self {
        let user = table.key_type.user.map(|_| (UP_TO_USER, Test::Equal));
        let by_item = table.table.searched_by(&Vec::from_iter(user.into_iter().chain([(UP_TO, Test::AtLeast)])));
        Self { table, by_item, later_users: user.map(|_| table.table.searched_by(&[(UP_TO_USER, Test::Above)])) }
    }

    pub(super) fn chunk_of(&mut self, key: &Value) -> Option<Chunk> {
        let (user, item) = self.table.key_type.split(self.table.key_type.borrow(key));
        self.find(Some((user, Some(item))), Some)
    }

    /// Visits the chunks from the one that covers a user and an item on, until `visit` returns something. Without an
    /// item, it starts at the user's first.
    pub(super) fn find<T>(
        &mut self,
        from: Option<(Option<Key>, Option<Key>)>,
        mut visit: impl FnMut(Chunk) -> Option<T>,
    ) -> Option<T> {
        let (memory, mut held, key_type) = (Scratch::new(), None, self.table.key_type);
        let mut each = |row: Tuple| {
            let tags = row.cell(2).bytes().unwrap_or_default().to_vec();
            let row = Packed { id: row.id(), tags, keys: OnceCell::new() };
            if pack::is_patch(&row.tags) {
                visit(Chunk { patch: Some(row), ..held.take().unwrap_or_else(|| misplaced()) })
            } else {
                held.replace(Chunk { packed: row, patch: None }).and_then(&mut visit)
            }
        };
        // An empty array comes before all others.
        let user = key_type.user.map(|user| user.key_array(&memory, from.map(|(user, _)| user).into_iter()));
        let item = key_type.item.key_array(&memory, from.and_then(|(_, item)| item).into_iter());
        let found = self.by_item.search(&Vec::from_iter(user.into_iter().chain([item])), &mut each);
        found.or_else(|| self.later_users.as_mut()?.find(user?, &mut each)).or_else(|| held.and_then(visit))
    }
}
