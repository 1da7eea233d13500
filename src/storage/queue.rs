//! The keys of items that have changed. A row without a key asks for a rebuild.

use crate::pg::lock::Mode;
use crate::pg::{Cell, OrRaise, Problem, Relation, RowId, Table, Type, Value, transaction, types};
use crate::space::{SpaceId, column_type};

pub struct Queue {
    table: Table,
    pub item_type: Type,
}

#[derive(Default)]
pub struct Backlog {
    pub keys: u64,
    pub rebuilds: u64,
    pub oldest: Option<i64>,
}

impl Queue {
    pub fn open(id: SpaceId, mode: Mode) -> Self {
        let relation = id.open("queue", mode);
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

    pub fn backlog(&self) -> Backlog {
        let mut backlog = Backlog::default();
        self.table.scan(|row| {
            *(if row.cell(0).is_null() { &mut backlog.rebuilds } else { &mut backlog.keys }) += 1;
            backlog.oldest = backlog.oldest.into_iter().chain(row.cell(1).get::<i64>()).min();
        });
        backlog
    }

    /// The rows of queued keys, up to about `bytes` of memory, and those keys, sorted and without repeats.
    pub fn peek(&self, bytes: usize) -> (Vec<RowId>, Vec<Value>) {
        let (mut rows, mut keys, mut used) = (Vec::new(), Vec::new(), 0);
        self.table.scan_while(|row| {
            if let Some(key) = self.item_type.key(row.cell(0)) {
                rows.push(row.id());
                keys.push(self.item_type.own(key));
                used += size_of::<RowId>() + size_of::<Value>() + key.bytes.len();
            }
            used < bytes
        });
        keys.sort_unstable_by(|a, b| self.item_type.compare(a, b));
        keys.dedup_by(|a, b| self.item_type.compare(a, b).is_eq());
        (rows, keys)
    }

    pub fn delete(&self, row: RowId) {
        self.table.delete(row);
    }

    /// Deletes the rows that the active snapshot sees, and so none whose change it misses.
    pub fn clear(&self, each: impl FnMut()) {
        self.table.clear(each);
    }
}
