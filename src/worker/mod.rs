//! The background worker: one for each database that has work, and none for the others.
//!
//! A worker picks its database when it starts, and the postmaster restarts one that exits with 1. So a worker that is
//! terminated comes back, and one that gives way hands its slot to a database that found none free.

mod registry;
mod serve;

use std::time::{Duration, Instant};

use registry::{Entry, Registry};

use crate::pg::{Oid, OrRaise, Problem, backend_local, process, transaction, watchdog};
use crate::{maintain, settings};

/// How long a busy worker keeps its slot while another database waits for one.
const TURN: Duration = Duration::from_secs(5);
/// How often a sleeping worker looks whether its database is wanted.
const NAP: Duration = Duration::from_millis(100);
const LONGEST_IDLE: Duration = Duration::from_secs(600);

const SETTINGS: &[(&std::ffi::CStr, &std::ffi::CStr)] = &[
    (c"default_transaction_isolation", c"read committed"),
    (c"default_transaction_read_only", c"off"),
    (c"lock_timeout", c"0"),
    #[cfg(any(feature = "pg17", feature = "pg18"))]
    (c"transaction_timeout", c"0"),
    // A batch that a crash loses gets its queue rows back with it.
    (c"synchronous_commit", c"off"),
];

backend_local! {
    /// The entry that this worker holds, and whether it got as far as connecting.
    static CLAIM: Option<(&'static Entry, bool)> = None;
}

/// With preloading, one worker starts with the server and wakes every database.
pub fn register_launcher() {
    process::register_worker(0);
}

fn wake() {
    Registry::attach().into_iter().for_each(|registry| registry.wake(process::database()));
}

#[inline]
pub fn wake_at_commit() {
    // Attaching can fail, which must not happen in the middle of a commit.
    if Registry::attach().is_some() {
        transaction::after_commit(wake);
    }
}

/// For readers: wakes the worker if there `is_work`, or if none has looked since the server started.
pub fn ensure(is_work: bool) {
    let Some(registry) = Registry::attach().filter(|_| !process::is_standby()) else { return };
    if is_work || registry.find(process::database()).is_none_or(Entry::is_waiting) {
        wake();
    }
}

pub fn pid() -> Option<i32> {
    Registry::attach()?.find(process::database())?.pid()
}

/// Why this database has no worker although it needs one.
pub fn trouble() -> Option<&'static str> {
    let Some(registry) = Registry::attach() else { return Some("no shared memory is left for tagsim's workers") };
    let is_starved = registry.find(process::database())?.is_starved();
    is_starved.then_some("no background worker slot is free; raise max_worker_processes")
}

pub fn main(epoch: u64) {
    let Some(registry) = Registry::attach() else { return };
    if registry.needs_sweep(epoch) {
        process::connect(Oid::INVALID, SETTINGS);
        transaction::standalone(process::databases).or_raise().into_iter().for_each(|database| registry.wake(database));
        process::exit(registry.ask_for_all().into());
    }
    let Some(entry) = registry.claim() else { return };
    CLAIM.set(Some((entry, false)));
    // A database that refuses the connection is not tried again until someone wakes it.
    process::on_exit(|| {
        if let Some((entry, connected)) = CLAIM.take() {
            entry.release(connected);
        }
    });
    process::connect(entry.database(), SETTINGS);
    CLAIM.set(Some((entry, true)));
    watchdog::start().map_err(Problem::no_thread).or_raise();

    let has_work = work(registry, entry);
    CLAIM.set(None);
    let comes_back = entry.release(has_work) || registry.ask_for_all();
    process::exit(comes_back.into());
}

/// Serves the database until it is time to leave, and returns whether work is left.
fn work(registry: &Registry, entry: &Entry) -> bool {
    let started = Instant::now();
    let mut last_work = None;
    loop {
        let round = Instant::now();
        entry.take_wanted();
        let outcome = serve::database();
        process::report_activity(None);
        if outcome != serve::Outcome::Idle {
            last_work = Some(Instant::now());
        }
        let has_work = outcome == serve::Outcome::Waiting;
        let others_wait = registry.ask_for_all();
        if (others_wait && (outcome == serve::Outcome::Idle || started.elapsed() > TURN))
            || last_work.is_none_or(|last: Instant| last.elapsed() > idle_limit())
        {
            return has_work;
        }
        let mut may_prepare = true;
        loop {
            if watchdog::database_is_wanted() {
                return has_work;
            }
            let left = settings::refresh_interval().saturating_sub(round.elapsed());
            // Only with time to spare, since a piece of this work may run into the next round.
            may_prepare = may_prepare
                && left > settings::refresh_interval() / 2
                && transaction::standalone(maintain::use_idle_time).unwrap_or(false);
            if may_prepare {
                continue;
            }
            process::sleep(left.min(NAP));
            if left <= NAP {
                break;
            }
        }
    }
}

/// A worker stays longer if its cache would be slow to fill again.
fn idle_limit() -> Duration {
    (10 * settings::refresh_interval()).max(200 * maintain::reload_time()).clamp(Duration::from_secs(2), LONGEST_IDLE)
}
