//! This process and its server.

use std::ffi::c_int;

use pgrx::pg_sys::{self, Datum, Oid};

use super::Problem;

pub fn pid() -> i32 {
    // SAFETY: reads the backend's state.
    unsafe { pg_sys::MyProcPid }
}

pub fn database() -> Oid {
    // SAFETY: reads the backend's state.
    unsafe { pg_sys::MyDatabaseId }
}

pub fn is_standby() -> bool {
    // SAFETY: reads shared state.
    unsafe { pg_sys::RecoveryInProgress() }
}

/// Whether the postmaster is loading us, for any run but pg_upgrade's.
pub fn is_preloading() -> bool {
    // SAFETY: reads the process's state.
    !is_being_upgraded() && unsafe { pg_sys::process_shared_preload_libraries_in_progress }
}

/// Whether this server is the one that pg_upgrade fills.
pub fn is_being_upgraded() -> bool {
    // SAFETY: reads the process's state.
    unsafe { pg_sys::IsBinaryUpgrade }
}

/// Whether this connection has the two settings that every dump starts with, and that hardly anything else combines.
pub fn is_loading_dump() -> bool {
    // SAFETY: reads two settings.
    unsafe { !pg_sys::check_function_bodies && !pg_sys::row_security }
}

pub fn is_running_copy() -> bool {
    // SAFETY: reads the backend's state.
    unsafe { pg_sys::ActivePortal.as_ref() }.is_some_and(|portal| portal.commandTag == pg_sys::CommandTag::CMDTAG_COPY)
}

pub fn maintenance_workers() -> usize {
    // SAFETY: reads a setting.
    unsafe { pg_sys::max_parallel_maintenance_workers as usize }
}

/// A number that no other process draws, forked or not.
pub fn random() -> u64 {
    let mut number = 0_u64;
    // SAFETY: it fills that many bytes.
    let filled = unsafe { pg_sys::pg_strong_random((&raw mut number).cast(), size_of::<u64>()) };
    assert!(filled, "the system gives random numbers");
    number
}

#[inline]
pub fn check_for_interrupts() {
    pgrx::check_for_interrupts!();
}

/// Cancels this process's statement, as `pg_cancel_backend` would. Any thread may call it.
pub fn cancel() {
    // SAFETY: a signal to this process, which only its first thread takes.
    unsafe { libc::kill(libc::getpid(), libc::SIGINT) };
}

/// Forgets a cancel that came too late to be noticed.
pub fn forget_cancel() {
    // SAFETY: a flag that only this thread and its signal handlers use.
    unsafe { (&raw mut pg_sys::QueryCancelPending).write_volatile(0) };
}

/// Calls `action` when the process ends by any way but a crash.
pub fn on_exit(action: fn()) {
    unsafe extern "C-unwind" fn call(_: c_int, action: Datum) {
        // SAFETY: the argument is the function that was passed below.
        let action = unsafe { std::mem::transmute::<*mut (), fn()>(action.cast_mut_ptr()) };
        drop(Problem::catch(action));
    }
    // SAFETY: the library is never unloaded.
    unsafe { pg_sys::before_shmem_exit(Some(call), (action as *mut ()).into()) }
}

/// Makes a misspelt `tagsim.` setting an error.
pub fn reserve_settings() {
    // SAFETY: the name is copied.
    #[cfg(not(feature = "pg14"))]
    unsafe {
        pg_sys::MarkGUCPrefixReserved(c"tagsim".as_ptr());
    }
}

pgrx::pg_module_magic!();
