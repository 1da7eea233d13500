//! Reads the system catalogs without locking what they describe.
//!
//! So a status query, an event trigger or a write never waits here, and holds nothing afterwards. An object may change
//! right after it was read. Whoever needs it to stay the same locks it, and reads again if `generation` has moved.

mod class;
mod dependencies;
mod names;
mod triggers;
mod views;

use std::ptr::null_mut;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use pgrx::pg_sys::{self, Datum, Oid};

pub use class::{Class, Column};
pub use dependencies::Object;
pub use names::{find_relation, find_schema, relations_named, schema_name};
pub use triggers::TriggerInfo;
pub(super) use views::view_query;

/// A number that changes whenever this backend hears that some relation's definition did.
#[inline]
pub fn generation() -> u64 {
    static GENERATION: AtomicU64 = AtomicU64::new(0);
    unsafe extern "C-unwind" fn advance(_: Datum, _: Oid) {
        GENERATION.fetch_add(1, Relaxed);
    }
    if GENERATION.load(Relaxed) == 0 {
        // SAFETY: the library is never unloaded.
        unsafe { pg_sys::CacheRegisterRelcacheCallback(Some(advance), Datum::null()) };
        GENERATION.store(1, Relaxed);
    }
    GENERATION.load(Relaxed)
}

/// Takes in the changes that others have committed, as taking a lock would.
pub fn catch_up() {
    // SAFETY: allowed wherever a lock may be taken.
    unsafe { pg_sys::AcceptInvalidationMessages() }
}

/// Whether a logical subscription writes to this table.
pub fn is_subscribed(table: Oid) -> bool {
    // SAFETY: the table's id is the first key of that cache.
    !unsafe { cached_list(pg_sys::SysCacheIdentifier::SUBSCRIPTIONRELMAP, table.into(), |_| ()) }.is_empty()
}

/// A catalog, and one of its indexes.
#[derive(Clone, Copy)]
struct Index(u32, u32);

/// A condition on a catalog's column, counted from 1.
fn condition(column: u32, strategy: u32, function: u32, value: Datum) -> pg_sys::ScanKeyData {
    let mut key = pg_sys::ScanKeyData::default();
    // SAFETY: it fills the key, with a built-in function.
    unsafe { pg_sys::ScanKeyInit(&mut key, column as i16, strategy as u16, function.into(), value) };
    key
}

fn equals(column: u32, oid: Oid) -> pg_sys::ScanKeyData {
    condition(column, pg_sys::BTEqualStrategyNumber, pg_sys::F_OIDEQ, oid.into())
}

/// Visits the matching rows until `visit` returns false. A null snapshot reads the catalog as it is now.
///
/// # Safety
/// The conditions must suit the index.
unsafe fn scan(
    Index(catalog, index): Index,
    snapshot: pg_sys::Snapshot,
    conditions: &mut [pg_sys::ScanKeyData],
    mut visit: impl FnMut(pg_sys::HeapTuple, pg_sys::TupleDesc) -> bool,
) {
    let (mode, count) = (pg_sys::AccessShareLock as i32, conditions.len() as i32);
    // SAFETY: each row is visited before the scan moves on.
    unsafe {
        let table = pg_sys::table_open(catalog.into(), mode);
        let scan = pg_sys::systable_beginscan(table, index.into(), true, snapshot, count, conditions.as_mut_ptr());
        loop {
            let row = pg_sys::systable_getnext(scan);
            if row.is_null() || !visit(row, (*table).rd_att) {
                break;
            }
        }
        pg_sys::systable_endscan(scan);
        pg_sys::table_close(table, mode);
    }
}

/// The first columns of the matching rows.
///
/// # Safety
/// As for `scan`, and the catalog's rows must start with a `T`.
unsafe fn rows<T: Copy>(index: Index, conditions: &mut [pg_sys::ScanKeyData]) -> Vec<T> {
    let mut rows = Vec::new();
    // SAFETY: as the caller promises.
    unsafe {
        scan(index, null_mut(), conditions, |row, _| {
            rows.push(start_of(row));
            true
        });
    }
    rows
}

/// # Safety
/// The row must start with a `T`.
unsafe fn start_of<T: Copy>(row: pg_sys::HeapTuple) -> T {
    // SAFETY: as the caller promises.
    unsafe { *pg_sys::heap_tuple_get_struct::<T>(row) }
}

/// Reads a row of a system cache, if there is one.
///
/// # Safety
/// The keys must be those of the cache, with zeros for the rest.
unsafe fn cached<T>(
    cache: pg_sys::SysCacheIdentifier::Type,
    [first, second]: [Datum; 2],
    read: impl FnOnce(pg_sys::HeapTuple) -> T,
) -> Option<T> {
    // SAFETY: as the caller promises; the row is released once it is read.
    unsafe {
        let row = pg_sys::SearchSysCache(cache as _, first, second, 0.into(), 0.into());
        let result = (!row.is_null()).then(|| read(row))?;
        pg_sys::ReleaseSysCache(row);
        Some(result)
    }
}

/// Reads the rows of a system cache that have this first key.
///
/// # Safety
/// The key must have the right type.
unsafe fn cached_list<T>(
    cache: pg_sys::SysCacheIdentifier::Type,
    key: Datum,
    mut read: impl FnMut(pg_sys::HeapTuple) -> T,
) -> Vec<T> {
    // SAFETY: the list has that many members, and is released once they are read.
    unsafe {
        let list = pg_sys::SearchSysCacheList(cache as _, 1, key, 0.into(), 0.into());
        let members = (*list).members.as_slice((*list).n_members as usize);
        let results = members.iter().map(|&member| read(&raw mut (*member).tuple)).collect();
        pg_sys::ReleaseCatCacheList(list);
        results
    }
}
