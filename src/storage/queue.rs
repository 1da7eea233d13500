//! The keys of items that have changed.
//!
//! A row without a key asks for a rebuild. If its time is `infinity`, it asks only for a comparison of all items with
//! the source, after a build that writes may have slipped past.

use crate::pg::lock::Mode;
use crate::pg::{Cell, OrRaise, Problem, Relation, Table, TupleId, Type, Value, transaction, types};
use crate::space::{SpaceId, column_type};

const INFINITY: i64 = i64::MAX;

pub struct Queue {
    table: Table,
    pub item_type: Type,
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
        let item_type = column_type(&relation, 0).or_raise();
        Self::new(relation, item_type, mode).or_raise()
    }

    pub fn new(relation: Relation, item_type: Type, mode: Mode) -> Result<Self, Problem> {
        Table::new(relation, &[item_type.oid, types::TIMESTAMPTZ], mode).map(|table| Self { table, item_type })
    }

    pub fn push(&self, key: Option<&Value>) {
        let key = key.map_or(Cell::NULL, |key| self.item_type.cell(key));
        self.table.put(None, &[key, Cell::timestamp(transaction::now())]);
    }

    pub fn request_comparison(&self) {
        self.table.put(None, &[Cell::NULL, Cell::timestamp(INFINITY)]);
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

    /// The rows of queued keys, up to about `bytes` of memory, and those keys, sorted and without repeats.
    pub fn peek(&self, bytes: usize) -> (Vec<TupleId>, Vec<Value>) {
        let (mut rows, mut keys, mut used) = (Vec::new(), Vec::new(), 0);
        self.table.scan_while(|row| {
            if let Some(key) = self.item_type.key(row.cell(0)) {
                rows.push(row.id());
                keys.push(self.item_type.own(key));
                used += size_of::<TupleId>() + size_of::<Value>() + key.bytes.len();
            }
            used < bytes
        });
        keys.sort_unstable_by(|a, b| self.item_type.compare(a, b));
        keys.dedup_by(|a, b| self.item_type.compare(a, b).is_eq());
        (rows, keys)
    }

    pub fn delete(&self, row: TupleId) {
        self.table.delete(row);
    }

    /// Deletes the rows that the active snapshot sees, and so none whose change it misses.
    pub fn clear(&self, each: impl FnMut()) {
        self.table.clear(each);
    }
}
