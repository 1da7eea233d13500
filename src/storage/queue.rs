//! The keys of items that have changed.
//!
//! A row without a key asks for a rebuild. If its time is `infinity`, it asks only for a comparison of all items with
//! the source, after a build that writes may have slipped past.
//!
//! Where a view takes the scope or the user from another table, a write names only the item. Its row then has no scope,
//! or says that it does not know the user.

use smallvec::{SmallVec, smallvec};

use crate::pg::lock::Mode;
use crate::pg::{Cell, Key, OrRaise, Problem, Relation, Table, TupleId, Type, Value, transaction, types};
use crate::source::{KeySet, KeyType};
use crate::space::SpaceId;

const INFINITY: i64 = i64::MAX;

pub struct Queue {
    table: Table,
    pub key_type: KeyType,
}

/// What a write tells of the item that it affects.
pub struct QueuedKey {
    pub item: Value,
    pub scope: Option<Value>,
    /// `Some(None)` is the null user.
    pub user: Option<Option<Value>>,
}

/// Some of the queue's rows, and what they name.
pub struct Queued {
    pub rows: Vec<TupleId>,
    pub keys: KeySet,
    /// The items whose user is not known.
    pub items_in_scope: KeySet,
    /// Those whose scope is not known.
    pub items_anywhere: KeySet,
}

impl Queued {
    pub fn covers(&self, scope: Option<&Value>, key: Key) -> bool {
        let (_, item) = self.keys.key_type.split(key);
        self.keys.contains(scope, key)
            || [&self.items_in_scope, &self.items_anywhere].iter().any(|items| items.contains(scope, item))
    }
}

#[derive(Default)]
pub struct Backlog {
    pub keys: u64,
    pub rebuilds: u64,
    pub comparisons: u64,
    pub oldest: Option<i64>,
    pub newest_key: Option<i64>,
}

impl Backlog {
    pub fn rows(&self) -> u64 {
        self.keys + self.rebuilds + self.comparisons
    }
}

impl Queue {
    pub fn open(id: SpaceId, mode: Mode) -> Self {
        Self::of(id.open("queue", mode), mode)
    }

    /// For reading, without waiting for its lock or keeping it.
    pub fn glance(id: SpaceId) -> Option<Self> {
        Relation::glance(id.get("queue").oid()).map(|relation| Self::of(relation, Mode::Read))
    }

    /// False if it is missing or altered. If it is locked, it is taken to be sound.
    pub fn takes_rows(id: SpaceId) -> bool {
        let opened =
            transaction::attempt(|| Relation::glance(id.get("queue").oid()).map(|it| drop(Self::of(it, Mode::Write))));
        opened.is_ok()
    }

    fn of(relation: Relation, mode: Mode) -> Self {
        let key_type = KeyType::of(&relation).or_raise();
        Self::new(relation, key_type, mode).or_raise()
    }

    pub fn new(relation: Relation, key_type: KeyType, mode: Mode) -> Result<Self, Problem> {
        let mut types: SmallVec<[_; 5]> = smallvec![key_type.item.oid, types::TIMESTAMPTZ];
        types.extend(key_type.scope.map(|scope| scope.oid));
        types.extend(key_type.user.into_iter().flat_map(|user| [user.oid, types::BOOLEAN]));
        Table::new(relation, &types, mode).map(|table| Self { table, key_type })
    }

    pub fn push(&self, key: Option<&QueuedKey>) {
        self.put(key, transaction::now());
    }

    pub fn request_comparison(&self) {
        self.put(None, INFINITY);
    }

    fn put(&self, key: Option<&QueuedKey>, time: i64) {
        fn cell(of: Type, value: Option<&Value>) -> Cell<'_> {
            value.map_or(Cell::NULL, |value| of.cell(value))
        }
        let KeyType { scope, user, item, .. } = self.key_type;
        let mut cells: SmallVec<[_; 5]> = smallvec![cell(item, key.map(|key| &key.item)), Cell::timestamp(time)];
        cells.extend(scope.map(|scope| cell(scope, key.and_then(|key| key.scope.as_ref()))));
        if let Some(of) = user {
            let user = key.and_then(|key| key.user.as_ref());
            cells.extend([cell(of, user.and_then(Option::as_ref)), Cell::of(user.is_some())]);
        }
        self.table.put(None, &cells);
    }

    pub fn delete_comparisons(&self) {
        self.table.scan(|row| {
            if row.cell(0).is_null() && row.cell(1).get() == Some(INFINITY) {
                self.table.delete(row.id());
            }
        });
    }

    pub fn has_keys(&self) -> bool {
        self.table.find_last(|row| (!row.cell(0).is_null()).then_some(())).is_some()
    }

    pub fn backlog(&self) -> Backlog {
        let mut backlog = Backlog::default();
        self.table.scan(|row| {
            let time = row.cell(1).get::<i64>().filter(|&time| time != INFINITY);
            backlog.oldest = backlog.oldest.into_iter().chain(time).min();
            if !row.cell(0).is_null() {
                backlog.keys += 1;
                backlog.newest_key = backlog.newest_key.max(time);
            } else if time.is_some() {
                backlog.rebuilds += 1;
            } else {
                backlog.comparisons += 1;
            }
        });
        backlog
    }

    /// The rows of queued keys, up to about `bytes` of memory.
    pub fn peek(&self, bytes: usize) -> Queued {
        let (key_type, mut used) = (self.key_type, 0);
        let of_items = key_type.without_user();
        let [keys, items_in_scope, items_anywhere] = [key_type, of_items, of_items.without_scope()].map(KeySet::new);
        let mut queued = Queued { rows: Vec::new(), keys, items_in_scope, items_anywhere };
        let user_column = key_type.user_column();
        self.table.scan_while(|row| {
            let Some(item) = key_type.item.key(row.cell(0)) else { return true };
            let scope = key_type.scope.and_then(|scope| scope.key(row.cell(2)));
            let user = key_type.user.and_then(|user| user.key(row.cell(user_column)));
            let set = if key_type.scope.is_some() && scope.is_none() {
                &mut queued.items_anywhere
            } else if key_type.user.is_some() && row.cell(user_column + 1).get() != Some(true) {
                &mut queued.items_in_scope
            } else {
                &mut queued.keys
            };
            set.insert(scope, set.key_type.own_joined(user, item));
            queued.rows.push(row.id());
            used += size_of::<TupleId>() + size_of::<Value>();
            used += [scope, user, Some(item)].iter().flatten().map(|key| key.bytes.len()).sum::<usize>();
            used < bytes
        });
        [&mut queued.keys, &mut queued.items_in_scope, &mut queued.items_anywhere].into_iter().for_each(KeySet::sort);
        queued
    }

    pub fn delete(&self, row: TupleId) {
        self.table.delete(row);
    }

    /// Deletes the rows that the active snapshot sees, and so none whose change it misses.
    pub fn clear(&self, each: impl FnMut()) {
        self.table.clear(each);
    }
}
