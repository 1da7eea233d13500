//! Heavyweight locks.

use pgrx::pg_sys::{self, Oid};

#[derive(Clone, Copy, PartialEq)]
#[repr(i32)]
pub enum Mode {
    Read = pg_sys::AccessShareLock as i32,
    Write = pg_sys::RowExclusiveLock as i32,
    /// Keeps the table's writers out.
    Triggers = pg_sys::ShareRowExclusiveLock as i32,
}

/// Takes a lock that is named after a relation but is not its own, so that neither readers nor autovacuum feel it.
pub fn exclusive(relation: Oid) {
    // SAFETY: any object may be locked.
    unsafe { pg_sys::LockDatabaseObject(pg_sys::RelationRelationId, relation, 0, pg_sys::ExclusiveLock as i32) }
}

/// Gives up on any lock long before a deadlock could be detected, so that no user's command is ever the victim.
pub fn briefly<T>(work: impl FnOnce() -> T) -> T {
    super::role::with_settings(&[(c"lock_timeout", c"100ms")], work)
}
