//! Transactions, snapshots and time.

use std::ffi::c_void;

use pgrx::pg_sys;

use super::{Problem, backend_local, sql};

/// Microseconds since PostgreSQL's epoch.
pub fn now() -> i64 {
    // SAFETY: reads the clock.
    unsafe { pg_sys::GetCurrentTimestamp() }
}

pub fn started_at() -> i64 {
    // SAFETY: reads the backend's state.
    unsafe { pg_sys::GetCurrentTransactionStartTimestamp() }
}

/// A value that changes whenever a transaction which wrote anything ends, in any database.
pub fn commits_so_far() -> Option<String> {
    sql::catalog("SELECT pg_catalog.pg_current_snapshot()", &[], |row| row.cell(0).string()).pop().flatten()
}

/// The bytes of WAL that this process has written.
pub fn wal_so_far() -> u64 {
    // SAFETY: reads the backend's state.
    unsafe { pg_sys::pgWalUsage.wal_bytes }
}

/// Whether statements that came before this one may hold locks.
pub fn is_block() -> bool {
    // SAFETY: reads the backend's state.
    unsafe { pg_sys::IsTransactionBlock() }
}

/// Makes the worker give way when we wait for it, which it does for any transaction that has an id.
pub fn claim_priority() {
    // SAFETY: our callers are about to write anyway.
    unsafe { pg_sys::GetTopTransactionId() };
}

/// Runs `work` under a snapshot that sees all that has committed by now, at every isolation level.
pub fn with_latest_snapshot<T>(work: impl FnOnce() -> T) -> T {
    let _snapshot = LatestSnapshot::push();
    work()
}

/// The same for as long as it lives. It must be dropped before any that was pushed earlier.
pub struct LatestSnapshot(());

impl LatestSnapshot {
    pub fn push() -> Self {
        // SAFETY: the copy is popped by `drop`, or by the abort that follows an error.
        unsafe {
            pg_sys::CommandCounterIncrement();
            pg_sys::PushCopiedSnapshot(pg_sys::GetLatestSnapshot());
        }
        Self(())
    }
}

impl Drop for LatestSnapshot {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            // SAFETY: we pushed it, once.
            unsafe { pg_sys::PopActiveSnapshot() }
        }
    }
}

/// Lets the snapshot of `with_latest_snapshot` see our own writes so far, and no one else's.
pub fn see_own_writes() {
    // SAFETY: that snapshot is a copy of our own, on top of the stack.
    unsafe {
        pg_sys::CommandCounterIncrement();
        pg_sys::UpdateActiveSnapshotCommandId();
    }
}

/// Whether the transaction keeps one snapshot for all its statements.
pub fn keeps_one_snapshot() -> bool {
    // SAFETY: reads the backend's state.
    unsafe { pg_sys::XactIsoLevel >= pg_sys::XACT_REPEATABLE_READ as i32 }
}

pub fn is_serializable() -> bool {
    // SAFETY: reads the backend's state.
    unsafe { pg_sys::XactIsoLevel == pg_sys::XACT_SERIALIZABLE as i32 }
}

/// Raises the usual error on a standby or in a read-only transaction.
pub fn require_writable(function: &std::ffi::CStr) {
    // SAFETY: the name ends with a zero.
    unsafe { pg_sys::PreventCommandIfReadOnly(function.as_ptr()) }
}

/// Changes with each command that writes, and with each transaction and subtransaction.
#[inline]
pub fn current_command() -> (u32, u32) {
    // SAFETY: reads the backend's state.
    unsafe { (pg_sys::GetCurrentCommandId(false), pg_sys::GetCurrentTransactionIdIfAny().into_inner()) }
}

/// Runs `work` in a subtransaction, which an error rolls back. A cancel is passed on.
pub fn attempt<T>(work: impl FnOnce() -> T) -> Result<T, Problem> {
    subtransaction(work)
        .map_err(|problem| if problem.code == super::Code::ERRCODE_QUERY_CANCELED { problem.raise() } else { problem })
}

/// The same, but a cancel is returned too. The caller must raise it again.
pub fn subtransaction<T>(work: impl FnOnce() -> T) -> Result<T, Problem> {
    // SAFETY: the same steps as PL/pgSQL takes for a block with an EXCEPTION clause.
    unsafe {
        let (context, owner) = (pg_sys::CurrentMemoryContext, pg_sys::CurrentResourceOwner);
        pg_sys::BeginInternalSubTransaction(std::ptr::null());
        pg_sys::MemoryContextSwitchTo(context);
        let result = Problem::catch(work);
        if result.is_ok() {
            pg_sys::ReleaseCurrentSubTransaction()
        } else {
            pg_sys::RollbackAndReleaseCurrentSubTransaction()
        }
        pg_sys::MemoryContextSwitchTo(context);
        pg_sys::CurrentResourceOwner = owner;
        result
    }
}

/// Makes this transaction's commit wait for the disk, whatever `synchronous_commit` says.
pub fn commit_synchronously() {
    // SAFETY: sets a flag of the transaction.
    unsafe { pg_sys::ForceSyncCommit() }
}

/// Runs `work` in a transaction of its own. Only a background worker, between transactions, may call this.
pub fn standalone<T>(work: impl FnOnce() -> T) -> Result<T, Problem> {
    // SAFETY: each transaction that starts here is committed or aborted here.
    unsafe {
        let result = Problem::catch(|| {
            pg_sys::SetCurrentStatementStartTimestamp();
            pg_sys::StartTransactionCommand();
            pg_sys::PushActiveSnapshot(pg_sys::GetTransactionSnapshot());
            let result = work();
            pg_sys::PopActiveSnapshot();
            pg_sys::CommitTransactionCommand();
            result
        });
        if result.is_err() {
            pg_sys::AbortOutOfAnyTransaction();
        }
        // Autovacuum goes by these counts.
        pg_sys::pgstat_report_stat(false);
        result
    }
}

/// Work for the end of a transaction. An abort drops what was asked for `after_commit`.
#[derive(Clone, Copy)]
struct Hooks {
    after_commit: Option<fn()>,
    before_each_commit: Option<fn()>,
}

backend_local! {
    static HOOKS: Option<Hooks> = None;
}

#[inline]
fn hooks<T>(change: impl FnOnce(&mut Hooks) -> T) -> T {
    unsafe extern "C-unwind" fn on_end(event: pg_sys::XactEvent::Type, _: *mut c_void) {
        let action = hooks(|hooks| match event {
            pg_sys::XactEvent::XACT_EVENT_PRE_COMMIT => hooks.before_each_commit,
            pg_sys::XactEvent::XACT_EVENT_COMMIT | pg_sys::XactEvent::XACT_EVENT_PREPARE => hooks.after_commit.take(),
            pg_sys::XactEvent::XACT_EVENT_ABORT => hooks.after_commit.take().and(None),
            _ => None,
        });
        drop(action.map(Problem::catch));
    }
    HOOKS.with(|hooks| {
        change(hooks.get_or_insert_with(|| {
            // SAFETY: the library is never unloaded.
            unsafe { pg_sys::RegisterXactCallback(Some(on_end), std::ptr::null_mut()) };
            Hooks { after_commit: None, before_each_commit: None }
        }))
    })
}

/// Calls `action` once this transaction has committed or been prepared. It is too late by then to raise an error.
#[inline]
pub fn after_commit(action: fn()) {
    hooks(|hooks| hooks.after_commit = Some(action));
}

/// Calls `action` before this commit and all later ones. It must not raise an error.
pub fn before_each_commit(action: fn()) {
    hooks(|hooks| hooks.before_each_commit = Some(action));
}
