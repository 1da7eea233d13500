//! Heavyweight locks.

use pgrx::pg_sys::{self, LOCKTAG, Oid};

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

/// Whether someone waits to drop, truncate or alter one of these relations.
///
/// It reads what pg_locks shows, because `LockHasWaiters` crashes on a lock that was taken by the fast path.
pub fn is_awaited(relations: &[Oid]) -> bool {
    let database = super::process::database().to_u32();
    let awaits = |lock: &pg_sys::LockInstanceData| {
        let LOCKTAG { locktag_type, locktag_field1, locktag_field2, .. } = lock.locktag;
        lock.waitLockMode == pg_sys::AccessExclusiveLock as i32
            && (locktag_type, locktag_field1) == (pg_sys::LockTagType::LOCKTAG_RELATION as u8, database)
            && relations.contains(&locktag_field2.into())
    };
    // SAFETY: the result has `nelements` entries, in the scratch context.
    super::Scratch::new().run(|| unsafe {
        let status = &*pg_sys::GetLockStatusData();
        std::slice::from_raw_parts(status.locks, status.nelements as usize).iter().any(awaits)
    })
}

/// Whether someone is dropping, renaming, moving or copying our database, and so waits for us to leave it.
pub fn database_is_wanted() -> bool {
    let tag = LOCKTAG {
        locktag_field2: pg_sys::DatabaseRelationId.to_u32(),
        locktag_field3: super::process::database().to_u32(),
        locktag_type: pg_sys::LockTagType::LOCKTAG_OBJECT as u8,
        locktag_lockmethodid: pg_sys::DEFAULT_LOCKMETHOD as u8,
        ..LOCKTAG::default()
    };
    let mode = Mode::Write as i32;
    // SAFETY: a session lock needs no transaction, and is released at once.
    unsafe {
        let refused = pg_sys::LockAcquire(&tag, mode, true, true) == pg_sys::LockAcquireResult::LOCKACQUIRE_NOT_AVAIL;
        if !refused {
            pg_sys::LockRelease(&tag, mode, true);
        }
        refused
    }
}
