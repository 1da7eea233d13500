//! Makes a background worker give way to those who wait for its locks, whatever it is doing at the time.
//!
//! PostgreSQL has no hook that runs in the middle of any query, so a thread does the looking:
//!
//! 1. The worker calls `arm` before a batch.
//! 2. Every 50 ms, the thread goes through the processes that wait for a lock. It looks for one that waits for us, and
//!    that the application's writes could queue behind.
//! 3. If it finds one, it cancels the worker as `pg_cancel_backend` would. The abort releases our locks.
//! 4. The worker calls `disarm`, which tells it that the batch gave way and did not fail.
//!
//! The thread calls nothing of PostgreSQL's and takes none of its locks. So what it reads may be stale, which at worst
//! costs one needless or one late cancel.

use std::mem::offset_of;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use pgrx::pg_sys::{self, LOCK, LOCKTAG, LockTagType, PGPROC, PROCLOCK};

use super::{lock, process, threads};

const PERIOD: Duration = Duration::from_millis(50);

/// What the thread needs to know of this process.
struct Watch {
    process: usize,
    /// For each mode, the bits of the modes that it conflicts with.
    conflicts: [pg_sys::LOCKMASK; pg_sys::MAX_LOCKMODES as usize],
    fired: bool,
}

/// The thread reads shared memory only while it holds this and finds a watch in it.
static WATCH: Mutex<Option<Watch>> = Mutex::new(None);

fn watch() -> MutexGuard<'static, Option<Watch>> {
    WATCH.lock().expect("no holder panics")
}

/// Starts the thread.
pub fn start() -> std::io::Result<()> {
    process::on_exit(|| {
        // Shared memory is unmapped on the way out.
        *watch() = None;
        // SAFETY: gives up the lock of `database_is_wanted`, which PostgreSQL itself would leave behind.
        unsafe { pg_sys::LockReleaseSession(pg_sys::DEFAULT_LOCKMETHOD as _) }
    });
    let postmaster = std::os::unix::process::parent_id();
    let look = move || {
        loop {
            std::thread::sleep(PERIOD);
            if let Some(watch) = watch().as_mut().filter(|watch| !watch.fired) {
                let is_orphan = std::os::unix::process::parent_id() != postmaster;
                watch.fired = is_orphan || watch.is_in_the_way();
                if is_orphan {
                    // SAFETY: a signal to this process, which only its first thread takes.
                    unsafe { libc::kill(libc::getpid(), libc::SIGTERM) };
                } else if watch.fired {
                    process::cancel();
                }
            }
        }
    };
    threads::spawn(look).map(drop)
}

/// From now on, cancels the running transaction if it is in the way.
pub fn arm() {
    let armed = Watch::new();
    *watch() = Some(armed);
}

/// Ends that, and returns whether it sent a cancel.
pub fn disarm() -> bool {
    let fired = watch().take().is_some_and(|watch| watch.fired);
    if fired {
        process::forget_cancel();
    }
    fired
}

/// Whether someone is dropping, renaming or copying our database, and so needs us to leave it.
///
/// If not, it leaves the database locked, so that whoever comes next waits for us and is seen waiting. An abort
/// releases that lock, so call this before each transaction.
pub fn database_is_wanted() -> bool {
    // SAFETY: a session lock needs no transaction, and `start` has seen to its release.
    let result = unsafe { pg_sys::LockAcquire(&lock::database_tag(), pg_sys::RowExclusiveLock as i32, true, true) };
    result == pg_sys::LockAcquireResult::LOCKACQUIRE_NOT_AVAIL
        || Watch::new().waiters_for(this_process()).any(|waiter| waiter.wants_database())
}

fn this_process() -> usize {
    // SAFETY: reads the backend's state.
    unsafe { pg_sys::MyProc as usize }
}

/// A process that waits for a lock.
struct Waiter {
    process: usize,
    lock: LOCKTAG,
    has_written: bool,
}

impl Waiter {
    fn wants_database(&self) -> bool {
        u32::from(self.lock.locktag_type) == LockTagType::LOCKTAG_OBJECT
            && self.lock.locktag_field2 == pg_sys::DatabaseRelationId.to_u32()
    }

    fn may_hold_up_writers(&self) -> bool {
        match u32::from(self.lock.locktag_type) {
            LockTagType::LOCKTAG_RELATION => true,
            // One who has written nothing, such as a lone `refresh` or CREATE INDEX CONCURRENTLY, holds up no one.
            LockTagType::LOCKTAG_OBJECT
            | LockTagType::LOCKTAG_TRANSACTION
            | LockTagType::LOCKTAG_VIRTUALTRANSACTION
            | LockTagType::LOCKTAG_ADVISORY => self.has_written || self.wants_database(),
            // The other kinds are held for a moment only.
            _ => false,
        }
    }
}

impl Watch {
    fn new() -> Self {
        let modes = 1..=pg_sys::AccessExclusiveLock as i32;
        let mut conflicts = [0; _];
        for (wanted, held) in itertools::iproduct!(modes.clone(), modes) {
            // SAFETY: a look into a constant table.
            conflicts[wanted as usize] |= i32::from(unsafe { pg_sys::DoLockModesConflict(wanted, held) }) << held;
        }
        Self { process: this_process(), conflicts, fired: false }
    }

    /// A harmless waiter stops being so once another waits for it in turn.
    fn is_in_the_way(&self) -> bool {
        self.waiters_for(self.process).any(|waiter| {
            waiter.may_hold_up_writers() || self.waiters_for(waiter.process).any(|next| next.may_hold_up_writers())
        })
    }

    fn waiters_for(&self, holder: usize) -> impl Iterator<Item = Waiter> {
        // SAFETY: the array's place and size are fixed when the server starts.
        let (all, count) = unsafe { ((*pg_sys::ProcGlobal).allProcs, (*pg_sys::ProcGlobal).allProcCount as usize) };
        // SAFETY: processes and locks stay in shared memory for good, so even a stale pointer can be read.
        (0..count).filter_map(move |index| unsafe {
            let other: *const PGPROC = all.add(index);
            let lock = (&raw const (*other).waitLock).read_volatile();
            let in_the_way = self.conflicts.get((&raw const (*other).waitLockMode).read_volatile() as usize)?;
            let waits = !lock.is_null() && other as usize != holder;
            (waits && Self::modes_held(holder, lock, count) & in_the_way != 0).then(|| Waiter {
                process: other as usize,
                lock: (&raw const (*lock).tag).read_volatile(),
                has_written: (&raw const (*other).xid).read_volatile().into_inner() != 0,
            })
        })
    }

    /// The bits of the modes in which a process and its parallel workers hold a lock.
    ///
    /// # Safety
    /// The lock must be in shared memory.
    unsafe fn modes_held(process: usize, lock: *const LOCK, most_holders: usize) -> pg_sys::LOCKMASK {
        let mut modes = 0;
        // SAFETY: a link is null, or points to the list's head in some lock, or to a holder. All of those stay in shared
        // memory, with more of it around them. A list that changes under us may have no end, hence the bound.
        unsafe {
            let head = &raw const (*lock).procLocks;
            let mut link = head.cast::<Link>();
            for _ in 0..most_holders {
                link = (&raw const (*link).next).read_volatile();
                if link.is_null() || link == head.cast() {
                    break;
                }
                let holder = link.byte_sub(offset_of!(PROCLOCK, lockLink)).cast::<PROCLOCK>();
                if (&raw const (*holder).groupLeader).read_volatile() as usize == process {
                    modes |= (&raw const (*holder).holdMask).read_volatile();
                }
            }
        }
        modes
    }
}

/// PostgreSQL's list link, whose name differs between versions.
#[repr(C)]
struct Link {
    previous: *const Link,
    next: *const Link,
}
