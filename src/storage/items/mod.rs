//! Each item's tags as last applied, in chunks of many items.
//!
//! A chunk covers the keys up to its `up_to`. That is an array of one key, or `{NULL}`, which sorts after all keys. A few
//! changed items do not rewrite it, but go into its *patch*. That is the next row, whose `up_to` has one more NULL.
//!
//! With users, the items are posts, ordered by user. `up_to_user` and `users` then hold that part of the keys.

mod cursor;
mod editor;
mod writer;

use std::cell::{LazyCell, OnceCell};

use tagsim_core::pack::{self, Place};
use tagsim_core::{TagId, named};

pub use self::cursor::ItemCursor;
pub use self::editor::ItemEditor;
pub use self::writer::ItemWriter;
use super::Scopes;
use crate::compute::{Compute, STEPS_IN_A_ROW};
use crate::pg::{Cell, Key, Memory, OrRaise, Problem, Scratch, Table, Tuple, TupleId, Type, Value, types};
use crate::source::{Item, KeyType};
use crate::space::column_type;

pub struct ItemTable {
    table: Table,
    /// It has no scope.
    pub key_type: KeyType,
}

/// A copy of one row. A scan needs the keys of few rows, so those are fetched when they are asked for.
struct Packed {
    id: TupleId,
    tags: Vec<u8>,
    keys: OnceCell<Keys>,
}

struct Keys {
    /// `None` in the last chunk.
    up_to: Option<Value>,
    is_patch: bool,
    /// Arrays.
    items: Value,
    users: Option<Value>,
}

/// The user and the item of each key in a row.
type Parts<'a> = Vec<(Option<Key<'a>>, Key<'a>)>;

#[derive(PartialEq)]
enum RowKind {
    Chunk,
    Patch,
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

fn key_at<'a>([packed, patch]: &[Parts<'a>; 2], place: Place) -> (Option<Key<'a>>, Key<'a>) {
    let key = match place {
        Place::Packed(place) => packed.get(place),
        Place::Patch(place) => patch.get(place),
    };
    *key.unwrap_or_else(|| misaligned())
}

fn array_of(element: Type) -> Type {
    Type::plain(element.array_oid())
}

impl ItemTable {
    pub fn open(scopes: &Scopes) -> Self {
        let relation = scopes.relation("items");
        let element = |keys: Type| keys.element().unwrap_or(keys);
        let item = element(column_type(&relation, 0).or_raise());
        let user = relation.column("users").map(|column| element(Type::of(&column)));
        let mut types = vec![item.array_oid(), item.array_oid(), types::BYTEA];
        types.extend(user.iter().flat_map(|user| [user.array_oid(); 2]));
        Self { table: scopes.table(relation, &types), key_type: KeyType::new(None, user, item) }
    }

    pub fn clear(&self, each: impl FnMut()) {
        self.table.clear(each);
    }

    fn put<'k>(
        &self,
        old: Option<TupleId>,
        (up_to, kind): (Option<&Value>, RowKind),
        keys: impl Iterator<Item = Key<'k>> + Clone,
        packed: &[u8],
        memory: &Memory,
    ) {
        let KeyType { user, item, .. } = self.key_type;
        let (last_user, last_item) = up_to.map(|key| self.key_type.split(self.key_type.borrow(key))).unzip();
        let bound = std::iter::once(last_item).chain((kind == RowKind::Patch).then_some(None));
        let parts = keys.map(|key| self.key_type.split(key));
        let items = item.key_array(memory, parts.clone().map(|(_, item)| item));
        let mut cells: Vec<Cell> = vec![item.key_array(memory, bound), items, memory.bytes(packed)];
        if let Some(user) = user {
            cells.push(user.key_array(memory, std::iter::once(last_user.flatten())));
            cells.push(user.key_array(memory, parts.map(|(user, _)| user)));
        }
        self.table.put(old, &cells);
    }

    fn chunks(&self, mut visit: impl FnMut(Chunk)) {
        self.cursor().find(None, |chunk| {
            visit(chunk);
            None::<()>
        });
    }

    fn fetch_keys<'a>(&self, row: &'a Packed) -> &'a Keys {
        let KeyType { user, item, .. } = self.key_type;
        let read = |row: Tuple| {
            let copy =
                |of: Type, column| array_of(of).own(array_of(of).key(row.cell(column)).unwrap_or_else(|| misaligned()));
            let last_user = user.and_then(|user| match user.places(row.cell(3)).collect::<Vec<_>>()[..] {
                [last] => last,
                _ => misplaced(),
            });
            let (last_item, is_patch) = match item.places(row.cell(0)).collect::<Vec<_>>()[..] {
                [last] => (last, false),
                [last, None] => (last, true),
                _ => misplaced(),
            };
            let up_to = last_item.map(|last_item| self.key_type.own_joined(last_user, last_item));
            Keys { up_to, is_patch, items: copy(item, 1), users: user.map(|user| copy(user, 4)) }
        };
        row.keys.get_or_init(|| self.table.fetch(row.id, read))
    }

    /// The last key that a chunk covers. `None` for the last chunk.
    fn up_to<'a>(&self, chunk: &'a Chunk) -> Option<&'a Value> {
        let keys = self.fetch_keys(&chunk.packed);
        let is_its_patch = |patch: &Keys| match (&keys.up_to, &patch.up_to) {
            (Some(a), Some(b)) => patch.is_patch && self.key_type.compare(a, b).is_eq(),
            (a, b) => patch.is_patch && a.is_none() && b.is_none(),
        };
        if keys.is_patch || !chunk.patch.iter().all(|patch| is_its_patch(self.fetch_keys(patch))) {
            misplaced();
        }
        keys.up_to.as_ref()
    }

    fn keys<'a>(&self, row: &'a Packed, memory: &'a Memory) -> Parts<'a> {
        let (keys, KeyType { user, item, .. }) = (self.fetch_keys(row), self.key_type);
        let places = |of: Type, array: &'a Value| of.places(array_of(of).cell(array).within(memory));
        let mut users = user.zip(keys.users.as_ref()).map(|(user, users)| places(user, users));
        let mut user = || users.as_mut().and_then(|users| users.next().unwrap_or_else(|| misaligned()));
        places(item, &keys.items).map(|item| (user(), item.unwrap_or_else(|| misplaced()))).collect()
    }

    fn all_keys<'a>(&self, chunk: &'a Chunk, memory: &'a Memory) -> [Parts<'a>; 2] {
        [
            self.keys(&chunk.packed, memory),
            chunk.patch.as_ref().map(|patch| self.keys(patch, memory)).unwrap_or_default(),
        ]
    }

    fn own_key(&self, keys: &[Parts; 2], place: Place) -> Value {
        let (user, item) = key_at(keys, place);
        self.key_type.own_joined(user, item)
    }

    fn decode(&self, chunk: &Chunk, tag_ids: usize) -> Vec<(Place, Item)> {
        let (memory, mut items) = (Scratch::new(), Vec::new());
        let keys = self.all_keys(chunk, &memory);
        let add = |place, tags: &[TagId], _| {
            items.push((place, Item { key: self.own_key(&keys, place), tags: tags.into() }));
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
        let (key_type, mut last) = (self.key_type, None::<Value>);
        self.chunks(|chunk| {
            compute.step(STEPS_IN_A_ROW);
            let items = self.decode(&chunk, tag_ids);
            let keys = || items.iter().map(|(_, item)| &item.key);
            let rises = last.iter().chain(keys()).is_sorted_by(|a, b| key_type.compare(a, b).is_lt());
            let ends = keys().next_back().zip(self.up_to(&chunk));
            if !rises || ends.is_some_and(|(key, up_to)| key_type.compare(key, up_to).is_gt()) {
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
                    visit(named(tags), sum, &|| self.own_key(&keys, place));
                }
            };
            chunk.weigh(|tag| weights.get(tag as usize).map(|&weight| weight.into()), each);
        });
    }

    /// The same for the posts of one user, without their keys.
    pub fn scan_user(
        &self,
        user: Option<Key>,
        weights: &[u32],
        cursor: &mut ItemCursor,
        mut visit: impl FnMut(&[TagId], u64),
    ) {
        let is_theirs = |other: Option<Key>| self.key_type.compare_users(user, other).is_eq();
        let mut is_first = true;
        cursor.find(Some((user, None)), |chunk| {
            let goes_on =
                self.up_to(&chunk).is_some_and(|key| is_theirs(self.key_type.split(self.key_type.borrow(key)).0));
            // Only the first and the last chunk can hold other users' posts.
            let is_all_theirs = goes_on & !std::mem::take(&mut is_first);
            let memory = LazyCell::new(Scratch::new);
            let keys = LazyCell::new(|| self.all_keys(&chunk, &memory));
            let each = |place, tags: &[TagId], sum| {
                if sum > 0 && (is_all_theirs || is_theirs(key_at(&keys, place).0)) {
                    visit(named(tags), sum);
                }
            };
            chunk.weigh(|tag| weights.get(tag as usize).map(|&weight| weight.into()), each);
            (!goes_on).then_some(())
        });
    }

    pub fn cursor(&self) -> ItemCursor<'_> {
        ItemCursor::new(self)
    }

    /// Visits the named tags of those of these items that are stored. The keys must be in order.
    pub fn tags_of(&self, mut keys: &[Value], tag_ids: usize, mut visit: impl FnMut(&[TagId])) {
        let mut cursor = self.cursor();
        while let Some(chunk) = keys.first().and_then(|key| cursor.chunk_of(key)) {
            let is_covered = |key| self.up_to(&chunk).is_none_or(|last| self.key_type.compare(key, last).is_le());
            let (covered, rest) =
                keys.split_at(keys.iter().position(|key| !is_covered(key)).unwrap_or(keys.len()).max(1));
            for (_, item) in self.decode(&chunk, tag_ids) {
                if covered.binary_search_by(|key| self.key_type.compare(key, &item.key)).is_ok() {
                    visit(named(&item.tags));
                }
            }
            keys = rest;
        }
    }

    pub fn writer(&self) -> ItemWriter<'_> {
        ItemWriter::new(self)
    }

    pub fn editor(&self, tag_ids: usize) -> ItemEditor<'_> {
        ItemEditor::new(self, tag_ids)
    }
}
