//! Reads and writes tagsim's own tables straight in the heap, under the active snapshot.
//!
//! That spares a plan for each row, and runs no trigger, default or constraint that a table's owner may have added.
//! It also checks no privilege, so callers do.
//!
//! While an old snapshot or a long transaction keeps dead rows, new ones go to the end of the heap. So a search for a
//! single row starts there.

mod cursor;

use std::ptr::null_mut;
use std::rc::Rc;

use pgrx::pg_sys::ScanDirection::{self, BackwardScanDirection, ForwardScanDirection};
use pgrx::pg_sys::{self, Datum, Oid};

pub use self::cursor::{Cursor, Test};
use super::call::{column_types, row_datums};
use super::lock::Mode;
use super::{Cell, Memory, Problem, Relation, Scratch};

/// A longer row may be stored as a toasted copy. PostgreSQL's call for many rows would then index the original.
const SURE_NOT_TOASTED: u32 = pg_sys::BLCKSZ / 8;

/// Chooses one part of some tables. Each has the part's number as its last column, and at the start of its indexes.
pub type Part = Rc<std::cell::Cell<i32>>;

pub struct Table {
    relation: Relation,
    types: Vec<Oid>,
    /// Reads and writes keep to this part, and their callers leave its column out.
    part: Option<Part>,
    is_cleared: std::cell::Cell<bool>,
    is_writable: bool,
    /// The open indexes and the memory that holds their state, for writing to a table that has any.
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
    pub(in crate::pg) unsafe fn new(slot: *mut pg_sys::TupleTableSlot, types: &'a [Oid], memory: &'a Memory) -> Self {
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
        Self::with_parts(relation, types, None, mode)
    }

    pub fn with_parts(relation: Relation, types: &[Oid], part: Option<Part>, mode: Mode) -> Result<Self, Problem> {
        // SAFETY: the relation is open.
        let found = unsafe { column_types((*relation.raw).rd_att) };
        if !relation.is_heap() || !found.iter().eq(types.iter().chain(part.as_ref().map(|_| &pg_sys::INT4OID))) {
            return Err(Problem::altered(&relation));
        }
        let (is_writable, is_cleared) = (mode != Mode::Read, false.into());
        let mut table = Self { relation, types: found, part, is_cleared, is_writable, writing: None };
        if table.is_writable && table.indexes().next().is_some() {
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

    /// Visits rows for as long as `visit` returns true. What it allocates is freed after each.
    pub fn scan_while(&self, mut visit: impl FnMut(Tuple) -> bool) {
        match self.part {
            Some(_) => drop(self.searched_by(&[]).search(&[], |row| (!visit(row)).then_some(()))),
            None => self.walk(ForwardScanDirection, visit),
        }
    }

    /// Visits rows from the end of the heap, until `read` returns something.
    pub fn find_last<T>(&self, read: impl Fn(Tuple) -> Option<T>) -> Option<T> {
        let mut last = None;
        self.walk(BackwardScanDirection, |row| {
            last = read(row);
            last.is_none()
        });
        last
    }

    fn walk(&self, direction: ScanDirection::Type, mut visit: impl FnMut(Tuple) -> bool) {
        let mut scratch = Scratch::new();
        // SAFETY: the slot and the scan are for this open heap, and both end here.
        unsafe {
            let slot = pg_sys::table_slot_create(self.relation.raw, null_mut());
            let scan = pg_sys::table_beginscan_strat(self.relation.raw, active_snapshot(), 0, null_mut(), true, false);
            while pg_sys::heap_getnextslot(scan, direction, slot) {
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

    /// Reads a row again that a scan under the active snapshot has found.
    pub fn fetch<T>(&self, TupleId(mut id): TupleId, read: impl FnOnce(Tuple) -> T) -> T {
        // SAFETY: the slot is for this open heap, and ends here. The snapshot keeps the row from being vacuumed away.
        Scratch::new().run(|memory| unsafe {
            let slot = pg_sys::table_slot_create(self.relation.raw, null_mut());
            let is_there = pg_sys::table_tuple_fetch_row_version(self.relation.raw, &mut id, active_snapshot(), slot);
            assert!(is_there, "the snapshot still sees a row that it has found");
            let result = read(Tuple::new(slot, &self.types, memory));
            pg_sys::ExecDropSingleTupleTableSlot(slot);
            result
        })
    }

    fn datums(&self, cells: &[Cell]) -> (Vec<Datum>, Vec<bool>) {
        match &self.part {
            Some(part) => row_datums(&self.types, &[cells, &[Cell::of(part.get())]].concat()),
            None => row_datums(&self.types, cells),
        }
    }

    /// Adds a row, or replaces one by another with the same key.
    pub fn put(&self, old: Option<TupleId>, cells: &[Cell]) {
        assert!(self.is_writable, "the table is open for writing");
        let indexes = self.writing.as_ref().map(|&(indexes, _)| indexes);
        let (mut datums, mut nulls) = self.datums(cells);
        let table = self.relation.raw;
        // SAFETY: the datums match the descriptor, and `new` made sure that these calls can keep the indexes.
        unsafe {
            let tuple = pg_sys::heap_form_tuple((*table).rd_att, datums.as_mut_ptr(), nulls.as_mut_ptr());
            match (old, indexes) {
                (Some(old), _) => update(table, old, tuple, indexes, (&datums, &nulls)),
                (None, Some(indexes)) => pg_sys::CatalogTupleInsertWithInfo(table, tuple, indexes),
                (None, None) => pg_sys::simple_heap_insert(table, tuple),
            }
            pg_sys::heap_freetuple(tuple);
        }
    }

    /// Adds rows with one record of WAL for each page that they fill. The table must have an index.
    pub fn insert_all<'a, const COLUMNS: usize>(&self, rows: impl Iterator<Item = [Cell<'a>; COLUMNS]>) {
        let (&(indexes, _), table) =
            (self.writing.as_ref().expect("the indexes are open for writing"), self.relation.raw);
        // SAFETY: as in `put`. Each slot owns its tuple, and is dropped here.
        unsafe {
            let slot = |cells: [Cell; COLUMNS]| {
                let (mut datums, mut nulls) = self.datums(&cells);
                let tuple = pg_sys::heap_form_tuple((*table).rd_att, datums.as_mut_ptr(), nulls.as_mut_ptr());
                if (*tuple).t_len > SURE_NOT_TOASTED {
                    pg_sys::CatalogTupleInsertWithInfo(table, tuple, indexes);
                    return None;
                }
                let slot = pg_sys::MakeSingleTupleTableSlot((*table).rd_att, &raw const pg_sys::TTSOpsHeapTuple);
                Some(pg_sys::ExecStoreHeapTuple(tuple, slot, true))
            };
            let mut slots: Vec<_> = rows.filter_map(slot).collect();
            pg_sys::CatalogTuplesMultiInsertWithInfo(table, slots.as_mut_ptr(), slots.len() as i32, indexes);
            slots.into_iter().rev().for_each(|slot| pg_sys::ExecDropSingleTupleTableSlot(slot));
        }
    }

    pub fn delete(&self, TupleId(mut id): TupleId) {
        assert!(self.is_writable, "the table is open for writing");
        // SAFETY: the id comes from a scan of this table, which our snapshot keeps from being vacuumed away.
        unsafe { pg_sys::simple_heap_delete(self.relation.raw, &mut id) }
    }

    /// Deletes the rows of all parts one by one, so that older snapshots keep reading. A second call does nothing, and
    /// so spares what has been written since the first.
    pub fn clear(&self, mut each: impl FnMut()) {
        if !self.is_cleared.replace(true) {
            self.walk(ForwardScanDirection, |row| {
                each();
                self.delete(row.id());
                true
            });
        }
    }

    pub fn was_cleared(&self) -> bool {
        self.is_cleared.get()
    }

    pub fn clear_part(&self) {
        self.scan(|row| self.delete(row.id()));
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

/// What `CatalogTupleUpdateWithInfo` does, less the check for uniqueness. That visits every dead version of the row.
///
/// # Safety
/// The tuple must be made of these values, for this table, whose open `indexes` must all be plain.
unsafe fn update(
    table: pg_sys::Relation,
    TupleId(mut old): TupleId,
    tuple: pg_sys::HeapTuple,
    indexes: Option<pg_sys::CatalogIndexState>,
    (datums, nulls): (&[Datum], &[bool]),
) {
    // SAFETY: as the caller promises. Each index gets a value for each of its columns.
    unsafe {
        #[cfg(any(feature = "pg14", feature = "pg15"))]
        pg_sys::simple_heap_update(table, &mut old, tuple);
        #[cfg(not(any(feature = "pg14", feature = "pg15")))]
        pg_sys::simple_heap_update(table, &mut old, tuple, &mut 0);
        let Some(indexes) = indexes else { return };
        let is_heap_only = u32::from((*(*tuple).t_data).t_infomask2) & pg_sys::HEAP_ONLY_TUPLE != 0;
        for place in 0..(*indexes).ri_NumIndices as usize {
            let (index, info) =
                (*(*indexes).ri_IndexRelationDescs.add(place), *(*indexes).ri_IndexRelationInfo.add(place));
            #[cfg(not(any(feature = "pg14", feature = "pg15")))]
            let is_heap_only = is_heap_only && !(*info).ii_Summarizing;
            if (*info).ii_ReadyForInserts && !is_heap_only {
                let columns = &(&(*info).ii_IndexAttrNumbers)[..(*info).ii_NumIndexAttrs as usize];
                let (mut datums, mut nulls): (Vec<_>, Vec<_>) =
                    columns.iter().map(|&column| (datums[column as usize - 1], nulls[column as usize - 1])).unzip();
                let (id, check) = (&raw mut (*tuple).t_self, pg_sys::IndexUniqueCheck::UNIQUE_CHECK_NO);
                pg_sys::index_insert(index, datums.as_mut_ptr(), nulls.as_mut_ptr(), id, table, check, false, info);
            }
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
