//! A relation that is open and locked.

use std::ops::Deref;

use pgrx::pg_sys::{self, Oid};

use super::lock::{self, Mode};
use super::{Class, Problem, Scratch, list_cells, text};

/// Its lock is held until the transaction ends, unless it was opened with `glance`.
pub struct Relation {
    pub(super) raw: pg_sys::Relation,
    release: pg_sys::LOCKMODE,
}

impl Deref for Relation {
    type Target = Class;

    fn deref(&self) -> &Class {
        // SAFETY: an open relation keeps its pg_class row, which is all that a `Class` is.
        unsafe { &*(*self.raw).rd_rel.cast() }
    }
}

impl Relation {
    /// `None` if it does not exist, or was dropped while we waited for the lock.
    pub fn try_open(oid: Oid, mode: Mode) -> Option<Self> {
        // SAFETY: any id may be tried.
        let raw = unsafe { pg_sys::try_relation_open(oid, mode as i32) };
        (!raw.is_null()).then_some(()).map(|()| Self { raw, release: pg_sys::NoLock as i32 })
    }

    pub fn open(oid: Oid, mode: Mode) -> Self {
        Self::try_open(oid, mode).unwrap_or_else(|| Class::missing(oid))
    }

    /// Locks the relation for reading, only while it is open. `None` instead of any wait.
    pub fn glance(oid: Oid) -> Option<Self> {
        if !lock::try_relation(oid, Mode::Read) {
            return None;
        }
        let mut relation = Self::try_open(oid, Mode::Read);
        relation.iter_mut().for_each(|relation| relation.release = Mode::Read as i32);
        // SAFETY: gives back the first of our two holds on the lock.
        unsafe { pg_sys::UnlockRelationOid(oid, Mode::Read as i32) };
        relation
    }

    /// Where a new relation of this possibly qualified name would go, after checking that the user may create it.
    pub fn place_for(name: &str) -> (Oid, String) {
        let scratch = Scratch::new();
        let name = scratch.text(name).datum.expect("text is not null");
        // SAFETY: the datum is a text, and the parsed name stays in the current memory context.
        unsafe {
            let name = pg_sys::makeRangeVarFromNameList(pg_sys::textToQualifiedNameList(name.cast_mut_ptr()));
            let namespace = pg_sys::RangeVarGetAndCheckCreationNamespace(name, 0, std::ptr::null_mut());
            if pg_sys::isAnyTempNamespace(namespace) {
                Problem::unsupported("a space cannot be temporary").hint("Name a schema other than pg_temp.").raise();
            }
            (namespace, text::from_server((*name).relname))
        }
    }

    pub(super) fn is_heap(&self) -> bool {
        self.kind() == pg_sys::RELKIND_RELATION && self.0.relam == pg_sys::HEAP_TABLE_AM_OID
    }

    /// The planner's guess.
    pub fn estimated_rows(&self) -> f64 {
        let (mut pages, mut rows, mut visible) = (0, 0.0, 0.0);
        // SAFETY: the relation is open, and the widths are optional.
        unsafe { pg_sys::estimate_rel_size(self.raw, std::ptr::null_mut(), &mut pages, &mut rows, &mut visible) };
        rows
    }

    /// Whether a table has never held a row since it was made or truncated.
    pub fn has_no_pages(&self) -> bool {
        // SAFETY: a table has storage.
        self.kind() != pg_sys::RELKIND_RELATION
            || unsafe { pg_sys::RelationGetNumberOfBlocksInFork(self.raw, pg_sys::ForkNumber::MAIN_FORKNUM) } == 0
    }

    /// The indexes that a write must keep, from the relation's cache.
    pub(super) fn live_indexes(&self) -> Vec<Oid> {
        if !self.0.relhasindex {
            return Vec::new();
        }
        // SAFETY: the result is our own list of object ids.
        unsafe { list_cells(pg_sys::RelationGetIndexList(self.raw)).iter().map(|cell| cell.oid_value).collect() }
    }

    /// Whether this is an index without expressions, a predicate, an exclusion or a deferred check.
    pub(super) fn is_plain_index(&self) -> bool {
        // SAFETY: an open index keeps its pg_index row, and any other relation has none.
        unsafe {
            let row = (*self.raw).rd_indextuple;
            let is_null = |column: u32| pg_sys::heap_attisnull(row, column as i32, std::ptr::null_mut());
            (*self.raw).rd_index.as_ref().is_some_and(|index| index.indimmediate && !index.indisexclusion)
                && is_null(pg_sys::Anum_pg_index_indexprs)
                && is_null(pg_sys::Anum_pg_index_indpred)
        }
    }

    /// What ALTER TABLE ... ENABLE ALWAYS TRIGGER does, but also while the table has deferred checks pending.
    pub fn enable_trigger_always(&self, name: &str) {
        let (name, always, mode) =
            (text::to_server(name).as_ptr(), pg_sys::TRIGGER_FIRES_ALWAYS as _, Mode::Triggers as i32);
        lock::relation(self.oid(), Mode::Triggers);
        // SAFETY: the relation is open, and the lock is the one that the command takes.
        unsafe {
            #[cfg(any(feature = "pg14", feature = "pg15"))]
            pg_sys::EnableDisableTrigger(self.raw, name, always, false, mode);
            #[cfg(not(any(feature = "pg14", feature = "pg15")))]
            pg_sys::EnableDisableTrigger(self.raw, name, pg_sys::Oid::INVALID, always, false, false, mode);
            pg_sys::CommandCounterIncrement();
        }
    }
}

impl Drop for Relation {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            // SAFETY: we opened it, once.
            unsafe { pg_sys::relation_close(self.raw, self.release) }
        }
    }
}
