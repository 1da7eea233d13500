//! Asks for a database's worker, and tells whether it has one. `worker` is what then runs.

mod registry;

pub use registry::{DatabaseEntry, Registry};

use crate::pg::{process, transaction};

/// Whether the caller has seen work for the worker.
#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    Waiting,
    Unknown,
}

fn wake() {
    if let Some(registry) = Registry::attach() {
        registry.wake(process::database());
    }
}

#[inline]
pub fn wake_at_commit() {
    // Attaching can fail, which must not happen in the middle of a commit.
    if Registry::attach().is_some() {
        transaction::after_commit(wake);
    }
}

/// For readers. It wakes the worker if work is waiting, or if no worker has looked since the server started.
pub fn ensure_worker(work: Work) {
    let Some(registry) = Registry::attach().filter(|_| !process::is_standby()) else { return };
    if work == Work::Waiting || registry.find(process::database()).is_none_or(DatabaseEntry::is_waiting) {
        wake();
    }
}

pub fn worker_pid() -> Option<i32> {
    [Registry::attach, Registry::for_big_spaces]
        .iter()
        .find_map(|registry| registry()?.find(process::database())?.pid())
}

/// Why this database has no worker although it needs one.
pub fn trouble() -> Option<&'static str> {
    let Some(registry) = Registry::attach() else { return Some("no shared memory is left for tagsim's workers") };
    let is_starved = registry.find(process::database())?.is_starved();
    is_starved.then_some("no background worker slot is free; raise max_worker_processes")
}
