//! Starts, runs and ends a background worker.

use std::ffi::{CStr, c_char, c_int};
use std::ptr::null_mut;
use std::time::Duration;

use pgrx::pg_sys::{self, Oid};

use super::process::check_for_interrupts;
use super::text;

/// Exports the two functions that PostgreSQL calls by name: one when it loads the library, and a worker's main function.
macro_rules! entry_points {
    (load: $load:path, worker: $worker:path) => {
        #[allow(unsafe_code)]
        const _: () = {
            #[unsafe(no_mangle)]
            unsafe extern "C-unwind" fn _PG_init() {
                // SAFETY: this frame holds nothing.
                unsafe { $crate::pg::boundary($load) }
            }

            #[unsafe(no_mangle)]
            unsafe extern "C-unwind" fn tagsim_worker(argument: pgrx::pg_sys::Datum) {
                // SAFETY: this frame holds nothing.
                unsafe { $crate::pg::boundary(|| $worker(argument.value() as u64)) }
            }
        };
    };
}
pub(crate) use entry_points;

/// A worker calls this first.
pub fn handle_signals() {
    unsafe extern "C-unwind" {
        fn die(signal: c_int);
        fn SignalHandlerForConfigReload(signal: c_int);
    }
    #[cfg(not(feature = "pg18"))]
    use pg_sys::pqsignal;
    #[cfg(feature = "pg18")]
    use pg_sys::pqsignal_be as pqsignal;
    // SAFETY: PostgreSQL's own handlers, installed while signals are still blocked.
    unsafe {
        pqsignal(libc::SIGTERM, Some(die));
        pqsignal(libc::SIGHUP, Some(SignalHandlerForConfigReload));
        pg_sys::BackgroundWorkerUnblockSignals();
    }
}

#[derive(Clone, Copy)]
pub enum Exit {
    ForGood = 0,
    /// The postmaster starts the worker again, in the same slot.
    ComingBack = 1,
}

pub fn exit(how: Exit) -> ! {
    unsafe extern "C-unwind" {
        /// Declared again, because only some versions' bindings know that it never returns.
        fn proc_exit(code: c_int) -> !;
    }
    // SAFETY: PostgreSQL's own way out, during which an error ends the process instead of jumping.
    unsafe { proc_exit(how as c_int) }
}

fn worker(argument: u64) -> pg_sys::BackgroundWorker {
    fn fill(field: &mut [c_char], text: &CStr) {
        field.iter_mut().zip(text.to_bytes()).for_each(|(slot, &byte)| *slot = byte as c_char);
    }
    let mut worker = pg_sys::BackgroundWorker {
        bgw_flags: (pg_sys::BGWORKER_SHMEM_ACCESS | pg_sys::BGWORKER_BACKEND_DATABASE_CONNECTION) as i32,
        bgw_start_time: pg_sys::BgWorkerStartTime::BgWorkerStart_RecoveryFinished,
        bgw_restart_time: 1,
        bgw_main_arg: argument.into(),
        ..Default::default()
    };
    fill(&mut worker.bgw_name, c"tagsim worker");
    fill(&mut worker.bgw_type, c"tagsim worker");
    fill(&mut worker.bgw_library_name, c"$libdir/tagsim");
    fill(&mut worker.bgw_function_name, c"tagsim_worker");
    worker
}

/// Asks for a worker at each start of the server.
pub fn register_worker(argument: u64) {
    // SAFETY: the entry is copied.
    unsafe { pg_sys::RegisterBackgroundWorker(&mut worker(argument)) }
}

/// Asks for a worker now. False if no slot is free.
pub fn start_worker(argument: u64) -> bool {
    // SAFETY: the entry is copied, and no handle is asked for.
    unsafe { pg_sys::RegisterDynamicBackgroundWorker(&mut worker(argument), null_mut()) }
}

/// Connects a worker as the superuser, with settings that no default of the database or the role overrides.
pub fn connect(database: Oid, settings: &[(&CStr, &CStr)]) {
    // SAFETY: a worker connects once.
    unsafe {
        pg_sys::BackgroundWorkerInitializeConnectionByOid(database, Oid::INVALID, 0);
        for (name, value) in settings {
            pg_sys::SetConfigOption(
                name.as_ptr(),
                value.as_ptr(),
                pg_sys::GucContext::PGC_SUSET,
                pg_sys::GucSource::PGC_S_OVERRIDE,
            );
        }
    }
}

/// The databases that take connections, templates aside. It needs no connection to any of them.
pub fn databases() -> Vec<Oid> {
    const BEING_DROPPED: i32 = -2;
    let mut databases = Vec::new();
    // SAFETY: the rows are those of pg_database, and each is read before the scan moves on.
    unsafe {
        let catalog = pg_sys::table_open(pg_sys::DatabaseRelationId, pg_sys::AccessShareLock as i32);
        let scan = pg_sys::table_beginscan_catalog(catalog, 0, null_mut());
        while let Some(row) = pg_sys::heap_getnext(scan, pg_sys::ScanDirection::ForwardScanDirection).as_mut() {
            let row = &*pg_sys::heap_tuple_get_struct::<pg_sys::FormData_pg_database>(row);
            if row.datallowconn && !row.datistemplate && row.datconnlimit != BEING_DROPPED {
                databases.push(row.oid);
            }
        }
        pg_sys::heap_endscan(scan);
        pg_sys::table_close(catalog, pg_sys::AccessShareLock as i32);
    }
    databases
}

/// Sleeps, but wakes for a signal, and then does what that asks.
pub fn sleep(time: Duration) {
    let events = pg_sys::WL_LATCH_SET | pg_sys::WL_TIMEOUT | pg_sys::WL_EXIT_ON_PM_DEATH;
    // SAFETY: the usual wait of a background worker.
    unsafe {
        pg_sys::WaitLatch(pg_sys::MyLatch, events as i32, time.as_millis() as _, pg_sys::PG_WAIT_EXTENSION);
        pg_sys::ResetLatch(pg_sys::MyLatch);
        check_for_interrupts();
        if (&raw const pg_sys::ConfigReloadPending).read_volatile() != 0 {
            pg_sys::ConfigReloadPending = 0;
            pg_sys::ProcessConfigFile(pg_sys::GucContext::PGC_SIGHUP);
        }
    }
}

/// Shows in pg_stat_activity what a worker is doing, or that it is idle.
pub fn report_activity(activity: Option<&str>) {
    // SAFETY: the text is copied.
    unsafe {
        match activity {
            Some(activity) => {
                pg_sys::pgstat_report_activity(pg_sys::BackendState::STATE_RUNNING, text::to_server(activity).as_ptr())
            }
            None => {
                pg_sys::pgstat_report_activity(pg_sys::BackendState::STATE_IDLE, std::ptr::null());
            }
        }
    }
}
