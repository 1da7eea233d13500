//! The background worker: one or two for each database that has work, and none for the others.
//!
//! A worker picks its database when it starts, and the postmaster restarts one that exits with 1. So a worker that is
//! terminated comes back, and one that gives way hands its slot to a database that found none free.

mod failures;
mod roles;
mod serve;

use std::time::{Duration, Instant};

use self::roles::Role;
use self::serve::Outcome;
use crate::pg::background::{self, Exit};
use crate::pg::{Oid, OrRaise, Problem, allocator, backend_local, process, transaction, watchdog};
use crate::wakeup::{DatabaseEntry, Registry};
use crate::{maintain, settings};

/// How long a busy worker keeps its slot while another database waits for one.
const TURN: Duration = Duration::from_secs(5);
/// How often a sleeping worker looks whether its database is wanted.
const NAP: Duration = Duration::from_millis(100);
/// An idle worker stays for this many refresh intervals, or this many times as long as its cache took to fill.
const IDLE_INTERVALS: u32 = 10;
const IDLE_RELOADS: u32 = 200;
/// A round that takes more than this part of the interval is a busy one.
const BUSY_DIVISOR: u32 = 8;
const SHORTEST_IDLE: Duration = Duration::from_secs(2);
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
    static CLAIM: Option<(&'static DatabaseEntry, bool)> = None;
}

/// With preloading, one worker starts with the server and wakes every database.
pub fn register_launcher() {
    background::register_worker(0);
}

pub fn main(epoch: u64) {
    background::handle_signals();
    let Some(registry) = Registry::attach() else { return };
    if registry.needs_sweep(epoch) {
        background::connect(Oid::INVALID, SETTINGS);
        transaction::standalone(background::databases)
            .or_raise()
            .into_iter()
            .for_each(|database| registry.wake(database));
        background::exit(if registry.ask_for_all() { Exit::ComingBack } else { Exit::ForGood });
    }
    let second = || Some((Registry::for_big_spaces()?.claim()?, Role::Second));
    let Some((entry, role)) = registry.claim().map(|entry| (entry, Role::First)).or_else(second) else { return };
    CLAIM.set(Some((entry, false)));
    // A database that refuses the connection is not tried again until someone wakes it.
    process::on_exit(|| {
        if let Some((entry, connected)) = CLAIM.take() {
            entry.release(connected);
        }
    });
    background::connect(entry.database(), SETTINGS);
    CLAIM.set(Some((entry, true)));
    watchdog::start().map_err(Problem::no_thread).or_raise();

    let has_work = work(registry, entry, role);
    CLAIM.set(None);
    if role == Role::Second && has_work {
        // Only a first worker asks for a second.
        registry.wake(entry.database());
    }
    let comes_back = entry.release(has_work) || registry.ask_for_all();
    background::exit(if comes_back { Exit::ComingBack } else { Exit::ForGood });
}

/// Serves the database until it is time to leave, and returns whether work is left.
fn work(registry: &Registry, entry: &DatabaseEntry, role: Role) -> bool {
    let started = Instant::now();
    let mut last_work = None;
    loop {
        let round = Instant::now();
        entry.take_wanted();
        let outcome = serve::database(role);
        background::report_activity(None);
        if outcome > Outcome::Resting {
            last_work = Some(Instant::now());
        }
        let is_long_idle = last_work.is_none_or(|last: Instant| last.elapsed() > idle_limit());
        if is_long_idle {
            maintain::forget_all();
        }
        // The next batch would need that memory again.
        if round.elapsed() < settings::refresh_interval() / BUSY_DIVISOR {
            allocator::hand_back();
        }
        // Lists that wait are no reason to take another database's turn.
        let others_wait = registry.ask_for_all();
        if (others_wait && (outcome <= Outcome::Resting || started.elapsed() > TURN))
            || (is_long_idle && outcome == Outcome::Idle)
        {
            return outcome == Outcome::Waiting;
        }
        let mut may_prepare = true;
        loop {
            if watchdog::database_is_wanted() {
                return outcome != Outcome::Idle;
            }
            let left = settings::refresh_interval().saturating_sub(round.elapsed());
            // Only with time to spare, since a piece of this work may run into the next round.
            may_prepare = may_prepare
                && left > settings::refresh_interval() / 2
                && transaction::standalone(maintain::use_idle_time).unwrap_or(false);
            if may_prepare {
                continue;
            }
            background::sleep(left.min(NAP));
            if left <= NAP {
                break;
            }
        }
    }
}

/// A worker stays longer if its cache would be slow to fill again.
fn idle_limit() -> Duration {
    (IDLE_INTERVALS * settings::refresh_interval())
        .max(IDLE_RELOADS * maintain::reload_time())
        .clamp(SHORTEST_IDLE, LONGEST_IDLE)
}
