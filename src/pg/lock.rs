//! Heavyweight locks.

use std::ffi::CString;
use std::time::{Duration, Instant};

use pgrx::pg_sys::{self, LOCKTAG, LockTagType, Oid};

use super::{Code, Problem, process, role, transaction};

/// How long writers may queue behind one try for a lock. It doubles while their transactions keep outlasting it.
const FIRST_TRY: Duration = Duration::from_millis(50);
const LONGEST_TRY: Duration = Duration::from_secs(4);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(i32)]
pub enum Mode {
    Read = pg_sys::AccessShareLock as i32,
    Write = pg_sys::RowExclusiveLock as i32,
    /// Keeps the table's writers out.
    Triggers = pg_sys::ShareRowExclusiveLock as i32,
    /// Keeps its readers out too.
    Exclusive = pg_sys::AccessExclusiveLock as i32,
}

fn tag(kind: LockTagType::Type, fields: [u32; 3]) -> LOCKTAG {
    LOCKTAG {
        locktag_field1: fields[0],
        locktag_field2: fields[1],
        locktag_field3: fields[2],
        locktag_field4: 0,
        locktag_type: kind as u8,
        locktag_lockmethodid: pg_sys::DEFAULT_LOCKMETHOD as u8,
    }
}

pub(super) fn database_tag() -> LOCKTAG {
    tag(LockTagType::LOCKTAG_OBJECT, [0, pg_sys::DatabaseRelationId.to_u32(), process::database().to_u32()])
}

/// Locks a relation until the transaction ends. It need not exist any more.
pub fn relation(relation: Oid, mode: Mode) {
    // SAFETY: any id may be locked.
    unsafe { pg_sys::LockRelationOid(relation, mode as i32) }
}

pub(super) fn try_relation(relation: Oid, mode: Mode) -> bool {
    // SAFETY: any id may be locked.
    unsafe { pg_sys::ConditionalLockRelationOid(relation, mode as i32) }
}

/// Gives back all of this transaction's read locks on a relation, which must not be open.
///
/// Call it outside any subtransaction, since that could not release the locks of its parent.
pub fn stop_reading(relation: Oid) {
    let tag = tag(LockTagType::LOCKTAG_RELATION, [process::database().to_u32(), relation.to_u32(), 0]);
    // SAFETY: we hold it.
    while is_mine(&tag, Mode::Read as i32) && unsafe { pg_sys::LockRelease(&tag, Mode::Read as i32, false) } {}
}

fn is_mine(tag: &LOCKTAG, mode: pg_sys::LOCKMODE) -> bool {
    // SAFETY: a look into this backend's own locks.
    unsafe {
        #[cfg(any(feature = "pg14", feature = "pg15", feature = "pg16"))]
        return pg_sys::LockHeldByMe(tag, mode);
        #[cfg(any(feature = "pg17", feature = "pg18"))]
        return pg_sys::LockHeldByMe(tag, mode, false);
    }
}

/// Takes a lock that is named after a relation but is not its own, so that neither readers nor autovacuum feel it.
pub fn exclusive(relation: Oid) {
    // SAFETY: any object may be locked.
    unsafe { pg_sys::LockDatabaseObject(pg_sys::RelationRelationId, relation, 0, pg_sys::ExclusiveLock as i32) }
}

/// Gives up on any lock long before a deadlock could be detected, so that no user's command is ever the victim.
pub fn briefly<T>(work: impl FnOnce() -> T) -> T {
    within(Duration::from_millis(100), work)
}

/// Lifts that limit again.
pub fn patiently<T>(work: impl FnOnce() -> T) -> T {
    role::with_settings(&[(c"lock_timeout", c"0")], work)
}

fn within<T>(time: Duration, work: impl FnOnce() -> T) -> T {
    let time = CString::new(time.as_millis().max(1).to_string()).expect("digits only");
    role::with_settings(&[(c"lock_timeout", &time)], || {
        let result = work();
        // A timeout that came just as the lock did must not strike later.
        process::check_for_interrupts();
        result
    })
}

/// Takes strong locks without making the application queue behind us while we wait for a long transaction.
///
/// It waits for the present holders outside the locks' queues, and then tries for a moment to get all the locks. If that
/// fails, it lets go of them and starts over. `lock_timeout` bounds the whole.
pub fn politely(wanted: &[(Oid, Mode)]) {
    let (started, mut time) = (Instant::now(), FIRST_TRY);
    if try_all(wanted) {
        return;
    }
    transaction::claim_priority();
    loop {
        wanted.iter().for_each(|&(oid, mode)| wait_for_holders(oid, mode));
        let deadline = Instant::now() + time;
        let tried = transaction::attempt(|| {
            for &(oid, mode) in wanted.iter().filter(|&&(oid, mode)| !try_relation(oid, mode)) {
                within(deadline.saturating_duration_since(Instant::now()), || relation(oid, mode));
            }
        });
        // SAFETY: reads a setting.
        let limit = Duration::from_millis(unsafe { pg_sys::LockTimeout } as u64);
        match tried {
            Ok(()) => return,
            Err(problem) if problem.code != Code::ERRCODE_LOCK_NOT_AVAILABLE => problem.raise(),
            Err(problem) if !limit.is_zero() && started.elapsed() >= limit => problem.raise(),
            Err(_) if 2 * time > LONGEST_TRY => Problem::new(
                Code::ERRCODE_LOCK_NOT_AVAILABLE,
                "long transactions keep overlapping on the space's tables",
            )
            .detail("To wait for all of them at once would hold up the application's writes.")
            .hint("Try again at a quieter time, or LOCK the source first if its writers may wait.")
            .raise(),
            Err(_) => std::thread::sleep(FIRST_TRY),
        }
        time *= 2;
    }
}

/// Takes all the locks or none, without waiting.
fn try_all(wanted: &[(Oid, Mode)]) -> bool {
    let taken = wanted.iter().take_while(|&&(oid, mode)| try_relation(oid, mode)).count();
    if taken < wanted.len() {
        // SAFETY: each was locked just now.
        wanted[..taken].iter().for_each(|&(oid, mode)| unsafe { pg_sys::UnlockRelationOid(oid, mode as i32) });
    }
    taken == wanted.len()
}

fn wait_for_holders(relation: Oid, mode: Mode) {
    let tag = tag(LockTagType::LOCKTAG_RELATION, [process::database().to_u32(), relation.to_u32(), 0]);
    // SAFETY: any id may be locked or waited for.
    unsafe {
        // Autovacuum yields only to a real request. Writers do not queue behind this one. It is given back at once,
        // because a transaction that we wait for may want it next.
        pg_sys::LockRelationOid(relation, pg_sys::ShareUpdateExclusiveLock as i32);
        pg_sys::UnlockRelationOid(relation, pg_sys::ShareUpdateExclusiveLock as i32);
        pg_sys::WaitForLockers(tag, mode as i32, false);
    }
}

/// Asks the database's worker to leave, as DROP DATABASE does, and waits a moment for that. New connections wait too.
pub fn dismiss_worker() -> Result<(), Problem> {
    let (tag, mode) = (database_tag(), pg_sys::ShareLock as i32);
    // SAFETY: the lock is given back as soon as we have it.
    let lock_and_unlock = || unsafe {
        pg_sys::LockAcquire(&tag, mode, false, false);
        pg_sys::LockRelease(&tag, mode, false);
    };
    transaction::attempt(|| within(Duration::from_secs(2), lock_and_unlock))
}

/// A flag that a connection keeps up across transactions. It shows in `pg_locks` as an advisory lock, under an
/// `objsubid` that SQL's own functions cannot take.
#[derive(Clone, Copy, PartialEq)]
pub struct Flag(pub u32);

impl Flag {
    pub const OBJSUBID: u16 = 0x7473;

    fn tag(self) -> LOCKTAG {
        LOCKTAG {
            locktag_field4: Self::OBJSUBID,
            locktag_lockmethodid: pg_sys::USER_LOCKMETHOD as u8,
            ..tag(LockTagType::LOCKTAG_ADVISORY, [process::database().to_u32(), 0, self.0])
        }
    }

    fn is_mine(self) -> bool {
        is_mine(&self.tag(), pg_sys::ShareLock as i32)
    }

    /// It stays up until `lower`, or the end of the session.
    pub fn raise(self) {
        if !self.is_mine() {
            // SAFETY: any tag may be locked. `is_up` holds the only conflicting mode, and only for a moment.
            unsafe { pg_sys::LockAcquire(&self.tag(), pg_sys::ShareLock as i32, true, false) };
        }
    }

    pub fn lower(self) {
        if self.is_mine() {
            // SAFETY: we hold it.
            unsafe { pg_sys::LockRelease(&self.tag(), pg_sys::ShareLock as i32, true) };
        }
    }

    /// Whether another connection has raised it.
    pub fn is_up(self) -> bool {
        let mode = pg_sys::ExclusiveLock as i32;
        // SAFETY: the lock is given back if we got it.
        unsafe {
            pg_sys::LockAcquire(&self.tag(), mode, false, true) == pg_sys::LockAcquireResult::LOCKACQUIRE_NOT_AVAIL
                || !pg_sys::LockRelease(&self.tag(), mode, false)
        }
    }
}
