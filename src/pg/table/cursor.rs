//! Finds a table's rows through an index.

use std::ptr::null_mut;

use itertools::Itertools;
use pgrx::pg_sys::ScanDirection::{self, BackwardScanDirection, ForwardScanDirection};
use pgrx::pg_sys::{self, Datum, Oid};

use super::{Table, Tuple, active_snapshot};
use crate::pg::{Cell, Problem, Relation, Scratch};

/// How a column stands to the value that a search gives for it.
#[derive(Clone, Copy)]
#[repr(u16)]
pub enum Test {
    AtMost = pg_sys::BTLessEqualStrategyNumber as u16,
    Equal = pg_sys::BTEqualStrategyNumber as u16,
    AtLeast = pg_sys::BTGreaterEqualStrategyNumber as u16,
    Above = pg_sys::BTGreaterStrategyNumber as u16,
}

/// A scan of one index, which can be started again and again.
pub struct Cursor<'a> {
    table: &'a Table,
    /// The table's column for each of the keys.
    columns: Vec<usize>,
    keys: Vec<pg_sys::ScanKeyData>,
    direction: ScanDirection::Type,
    scan: pg_sys::IndexScanDesc,
    slot: *mut pg_sys::TupleTableSlot,
    /// An index allocates its state as it goes, and needs that to last for the whole scan.
    memory: Scratch,
    row_memory: Scratch,
    _index: Relation,
}

impl Table {
    /// Finds rows by rising key, through a btree index that starts with these columns.
    pub fn searched_by(&self, tests: &[(usize, Test)]) -> Cursor<'_> {
        self.btree_cursor(tests, ForwardScanDirection)
    }

    /// Finds rows from a value of the column upwards.
    pub fn ordered_by(&self, column: usize) -> Cursor<'_> {
        self.searched_by(&[(column, Test::AtLeast)])
    }

    /// The same up to a second value, for `Cursor::find_between`.
    pub fn ranged_by(&self, column: usize) -> Cursor<'_> {
        self.searched_by(&[(column, Test::AtLeast), (column, Test::AtMost)])
    }

    /// Finds rows with a value of the column, through its btree index.
    pub fn keyed_by(&self, column: usize) -> Cursor<'_> {
        self.btree_cursor(&[(column, Test::Equal)], BackwardScanDirection)
    }

    /// Finds the rows whose value in the column has the same hash, which the caller must still compare. A hash index
    /// has only one column, so a table with parts has a btree in its place.
    pub fn hashed_by(&self, column: usize) -> Cursor<'_> {
        match self.part {
            Some(_) => self.keyed_by(column),
            None => self.cursor(
                pg_sys::HASH_AM_OID,
                &[(column, pg_sys::HTEqualStrategyNumber as u16)],
                ForwardScanDirection,
            ),
        }
    }

    fn btree_cursor(&self, tests: &[(usize, Test)], direction: ScanDirection::Type) -> Cursor<'_> {
        let part = self.part.as_ref().map(|_| (self.types.len() - 1, Test::Equal));
        let strategies = part.iter().chain(tests).map(|&(column, test)| (column, test as u16)).collect_vec();
        self.cursor(pg_sys::BTREE_AM_OID, &strategies, direction)
    }

    fn cursor(&self, method: Oid, strategies: &[(usize, u16)], direction: ScanDirection::Type) -> Cursor<'_> {
        let (memory, columns) = (Scratch::new(), strategies.iter().map(|&(column, _)| column).collect_vec());
        let indexed = columns.iter().dedup().map(|&column| column as i16 + 1).collect_vec();
        // SAFETY: the index is open and starts with these columns, and each key gets an operator of its own family.
        let (index, keys, scan, slot) = memory.keep(|| unsafe {
            let suits = |index: &Relation| {
                let form = &*(*index.raw).rd_index;
                let is_plain = index.is_plain_index() && form.indisvalid;
                let own = form.indkey.values.as_slice(form.indnkeyatts as usize);
                (*(*index.raw).rd_rel).relam == method && own.starts_with(&indexed) && is_plain
            };
            let index = self.indexes().find(suits).unwrap_or_else(|| Problem::altered(&self.relation).raise());

            let key = |&(column, strategy): &(usize, u16)| {
                let place = indexed.iter().position(|&it| it == column as i16 + 1).expect("listed above");
                let (family, input) = (*(*index.raw).rd_opfamily.add(place), *(*index.raw).rd_opcintype.add(place));
                let function = pg_sys::get_opcode(pg_sys::get_opfamily_member(family, input, input, strategy as i16));
                let (mut key, collation) = (pg_sys::ScanKeyData::default(), *(*index.raw).rd_indcollation.add(place));
                let (number, any_type, no_value) = (place as i16 + 1, Oid::INVALID, Datum::null());
                pg_sys::ScanKeyEntryInitialize(&mut key, 0, number, strategy, any_type, collation, function, no_value);
                key
            };
            let (keys, count) = (strategies.iter().map(key).collect(), strategies.len() as i32);
            #[cfg(not(feature = "pg18"))]
            let scan = pg_sys::index_beginscan(self.relation.raw, index.raw, active_snapshot(), count, 0);
            #[cfg(feature = "pg18")]
            let scan = pg_sys::index_beginscan(self.relation.raw, index.raw, active_snapshot(), null_mut(), count, 0);
            let slot = pg_sys::table_slot_create(self.relation.raw, null_mut());
            (index, keys, scan, slot)
        });
        Cursor { table: self, columns, keys, direction, scan, slot, memory, row_memory: Scratch::new(), _index: index }
    }
}

impl Cursor<'_> {
    /// Visits the matching rows until `visit` returns something. What it allocates is freed after each.
    pub fn find<T>(&mut self, value: Cell, visit: impl FnMut(Tuple) -> Option<T>) -> Option<T> {
        self.search(&[value], visit)
    }

    /// The same for a cursor from `Table::ranged_by`.
    pub fn find_between<T>(&mut self, first: i64, last: i64, visit: impl FnMut(Tuple) -> Option<T>) -> Option<T> {
        self.search(&[Cell::of(first), Cell::of(last)], visit)
    }

    /// The same with a value for each test of `Table::searched_by`.
    pub fn search<T>(&mut self, values: &[Cell], mut visit: impl FnMut(Tuple) -> Option<T>) -> Option<T> {
        let part = self.table.part.as_ref().map(|part| Cell::of(part.get()));
        for ((key, &column), value) in self.keys.iter_mut().zip(&self.columns).zip_eq(part.iter().chain(values)) {
            let (datum, is_null) = value.datum_for(self.table.types[column]);
            assert!(!is_null, "a key is not null");
            key.sk_argument = datum;
        }
        // SAFETY: the keys have their columns' types and outlive this search; the slot is for this table.
        unsafe {
            let (keys, count) = (self.keys.as_mut_ptr(), self.keys.len() as i32);
            self.memory.keep(|| pg_sys::index_rescan(self.scan, keys, count, null_mut(), 0));
            let next = || pg_sys::index_getnext_slot(self.scan, self.direction, self.slot);
            let mut found = None;
            while found.is_none() && self.memory.keep(next) {
                pgrx::check_for_interrupts!();
                found = self.row_memory.run(|memory| visit(Tuple::new(self.slot, &self.table.types, memory)));
            }
            found
        }
    }
}

impl Drop for Cursor<'_> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            // SAFETY: we made both, and the index is still open.
            unsafe {
                pg_sys::ExecDropSingleTupleTableSlot(self.slot);
                pg_sys::index_endscan(self.scan);
            }
        }
    }
}
