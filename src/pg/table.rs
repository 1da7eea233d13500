//! Reads and writes tagsim's own tables straight in the heap, under the active snapshot.
//!
//! That spares a plan for each row, and runs no trigger, default or constraint that a table's owner may have added.
//! It also checks no privilege, so callers do.

use std::ptr::null_mut;

use pgrx::pg_sys::{self, Datum, Oid, ScanDirection::ForwardScanDirection};

use super::call::{column_types, row_datums};
use super::lock::Mode;
use super::{Cell, Memory, Problem, Relation, Scratch};

pub struct Table {
    relation: Relation,
    types: Vec<Oid>,
    /// The open indexes and the memory that holds their state, only for writing.
    writing: Option<(pg_sys::CatalogIndexState, Scratch)>,
}

#[derive(Clone, Copy)]
pub struct TupleId(pg_sys::ItemPointerData);

/// The row that a scan or a query stands on.
pub struct Tuple<'a> {
    slot: &'a pg_sys::TupleTableSlot,
    types: &'a [Oid],
    /// Keeps detoasted values until the next row.
    memory: &'a Memory,
}

impl PartialEq for TupleId {
    fn eq(&self, other: &Self) -> bool {
        pgrx::itemptr::item_pointer_get_both(self.0) == pgrx::itemptr::item_pointer_get_both(other.0)
    }
}

impl<'a> Tuple<'a> {
    /// # Safety
    /// The slot must hold a row with these types, and stay as it is for `'a`.
    #[inline]
    pub(super) unsafe fn new(slot: *mut pg_sys::TupleTableSlot, types: &'a [Oid], memory: &'a Memory) -> Self {
        // SAFETY: as the caller promises.
        unsafe {
            if ((*slot).tts_nvalid as usize) < types.len() {
                pg_sys::slot_getsomeattrs_int(slot, types.len() as i32);
            }
            Self { slot: &*slot, types, memory }
        }
    }

    #[inline]
    pub fn cell(&self, index: usize) -> Cell<'a> {
        let type_oid = self.types[index];
        // SAFETY: the line above checked the index, and `new` filled that many values.
        unsafe {
            Cell::new(type_oid, *self.slot.tts_values.add(index), *self.slot.tts_isnull.add(index), Some(self.memory))
        }
    }

    pub fn id(&self) -> TupleId {
        TupleId(self.slot.tts_tid)
    }
}

impl Table {
    /// Fails unless the table has exactly these columns, and only indexes that need no executor.
    pub fn new(relation: Relation, types: &[Oid], mode: Mode) -> Result<Self, Problem> {
        // SAFETY: the relation is open.
        let found = unsafe { column_types((*relation.raw).rd_att) };
        if !relation.is_heap() || found != types {
            return Err(Problem::altered(&relation));
        }
        let mut table = Self { relation, types: found, writing: None };
        if mode != Mode::Read {
            // Even opening such an index would run its owner's functions, with our user's rights.
            if !table.indexes().all(|index| index.is_plain_index()) {
                return Err(Problem::altered(&table.relation));
            }
            let memory = Scratch::new();
            // SAFETY: the relation is open.
            let indexes = memory.keep(|| unsafe { pg_sys::CatalogOpenIndexes(table.relation.raw) });
            table.writing = Some((indexes, memory));
        }
        Ok(table)
    }

    fn indexes(&self) -> impl Iterator<Item = Relation> {
        self.relation.live_indexes().into_iter().filter_map(|index| Relation::try_open(index, Mode::Read))
    }

    /// Visits rows in physical order for as long as `visit` returns true. What it allocates is freed after each.
    pub fn scan_while(&self, mut visit: impl FnMut(Tuple) -> bool) {
        let mut scratch = Scratch::new();
        // SAFETY: the slot and the scan are for this open heap, and both end here.
        unsafe {
            let slot = pg_sys::table_slot_create(self.relation.raw, null_mut());
            let scan = pg_sys::table_beginscan_strat(self.relation.raw, active_snapshot(), 0, null_mut(), true, false);
            while pg_sys::heap_getnextslot(scan, ForwardScanDirection, slot) {
                pgrx::check_for_interrupts!();
                if !scratch.run(|memory| visit(Tuple::new(slot, &self.types, memory))) {
                    break;
                }
            }
            pg_sys::ExecDropSingleTupleTableSlot(slot);
            pg_sys::heap_endscan(scan);
        }
    }

    pub fn scan(&self, mut visit: impl FnMut(Tuple)) {
        self.scan_while(|row| {
            visit(row);
            true
        });
    }

    /// Finds rows from a value of the column upwards, through its btree index.
    pub fn ordered_by(&self, column: usize) -> Cursor<'_> {
        self.cursor(column, pg_sys::BTREE_AM_OID, pg_sys::BTGreaterEqualStrategyNumber)
    }

    /// Finds rows with a value of the column, through its btree index.
    pub fn keyed_by(&self, column: usize) -> Cursor<'_> {
        self.cursor(column, pg_sys::BTREE_AM_OID, pg_sys::BTEqualStrategyNumber)
    }

    /// Finds the rows whose value in the column has the same hash, which the caller must still compare.
    pub fn hashed_by(&self, column: usize) -> Cursor<'_> {
        self.cursor(column, pg_sys::HASH_AM_OID, pg_sys::HTEqualStrategyNumber)
    }

    fn cursor(&self, column: usize, method: Oid, strategy: u32) -> Cursor<'_> {
        let memory = Scratch::new();
        // SAFETY: the index is open and is on this column, and the key gets an operator of its own family.
        let (index, key, scan, slot) = memory.keep(|| unsafe {
            let suits = |index: &Relation| {
                let form = &*(*index.raw).rd_index;
                let is_plain = index.is_plain_index() && form.indisvalid;
                (*(*index.raw).rd_rel).relam == method && *form.indkey.values.as_ptr() == column as i16 + 1 && is_plain
            };
            let index = self.indexes().find(suits).unwrap_or_else(|| Problem::altered(&self.relation).raise());

            let (family, input) = (*(*index.raw).rd_opfamily, *(*index.raw).rd_opcintype);
            let function = pg_sys::get_opcode(pg_sys::get_opfamily_member(family, input, input, strategy as i16));
            let (mut key, collation) = (pg_sys::ScanKeyData::default(), *(*index.raw).rd_indcollation);
            pg_sys::ScanKeyEntryInitialize(
                &mut key,
                0,
                1,
                strategy as u16,
                Oid::INVALID,
                collation,
                function,
                Datum::null(),
            );
            #[cfg(not(feature = "pg18"))]
            let scan = pg_sys::index_beginscan(self.relation.raw, index.raw, active_snapshot(), 1, 0);
            #[cfg(feature = "pg18")]
            let scan = pg_sys::index_beginscan(self.relation.raw, index.raw, active_snapshot(), null_mut(), 1, 0);
            let slot = pg_sys::table_slot_create(self.relation.raw, null_mut());
            (index, key, scan, slot)
        });
        Cursor { table: self, column, key, scan, slot, memory, row_memory: Scratch::new(), _index: index }
    }

    /// Replaces a row, or adds one.
    pub fn put(&self, old: Option<TupleId>, cells: &[Cell]) {
        let &(indexes, _) = self.writing.as_ref().expect("the table is open for writing");
        let (mut datums, mut nulls) = row_datums(&self.types, cells);
        let table = self.relation.raw;
        // SAFETY: the datums match the descriptor, and `new` made sure that these calls can keep the indexes.
        unsafe {
            let tuple = pg_sys::heap_form_tuple((*table).rd_att, datums.as_mut_ptr(), nulls.as_mut_ptr());
            match old {
                Some(TupleId(mut id)) => pg_sys::CatalogTupleUpdateWithInfo(table, &mut id, tuple, indexes),
                None => pg_sys::CatalogTupleInsertWithInfo(table, tuple, indexes),
            }
            pg_sys::heap_freetuple(tuple);
        }
    }

    pub fn delete(&self, TupleId(mut id): TupleId) {
        assert!(self.writing.is_some(), "the table is open for writing");
        // SAFETY: the id comes from a scan of this table, which our snapshot keeps from being vacuumed away.
        unsafe { pg_sys::simple_heap_delete(self.relation.raw, &mut id) }
    }

    /// Deletes row by row, so that older snapshots keep reading.
    pub fn clear(&self, mut each: impl FnMut()) {
        self.scan(|row| {
            each();
            self.delete(row.id());
        });
    }
}

impl Drop for Table {
    fn drop(&mut self) {
        if let Some((indexes, _)) = self.writing
            && !std::thread::panicking()
        {
            // SAFETY: we opened them, once.
            unsafe { pg_sys::CatalogCloseIndexes(indexes) }
        }
    }
}

fn active_snapshot() -> pg_sys::Snapshot {
    // SAFETY: the snapshot is asked for only if there is one.
    unsafe {
        assert!(pg_sys::ActiveSnapshotSet(), "a snapshot is active");
        pg_sys::GetActiveSnapshot()
    }
}

/// A scan of one index, which can be started again and again.
pub struct Cursor<'a> {
    table: &'a Table,
    column: usize,
    key: pg_sys::ScanKeyData,
    scan: pg_sys::IndexScanDesc,
    slot: *mut pg_sys::TupleTableSlot,
    /// An index allocates its state as it goes, and needs that to last for the whole scan.
    memory: Scratch,
    row_memory: Scratch,
    _index: Relation,
}

impl Cursor<'_> {
    /// Visits the matching rows until `visit` returns something. What it allocates is freed after each.
    pub fn find<T>(&mut self, value: Cell, mut visit: impl FnMut(Tuple) -> Option<T>) -> Option<T> {
        let (datum, is_null) = value.datum_for(self.table.types[self.column]);
        assert!(!is_null, "a key is not null");
        self.key.sk_argument = datum;
        // SAFETY: the key has the column's type and outlives this search; the slot is for this table.
        unsafe {
            self.memory.keep(|| pg_sys::index_rescan(self.scan, &mut self.key, 1, null_mut(), 0));
            let next = || pg_sys::index_getnext_slot(self.scan, ForwardScanDirection, self.slot);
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
