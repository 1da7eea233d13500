//! One round of a worker: a transaction for each space of its database.

use std::time::Duration;

use crate::capture::{Inspection, schedule_rebuild};
use crate::lifecycle::{self, succession};
use crate::maintain::upstream::{self, Rebuilds, Turn};
use crate::maintain::{self, Applier, Pending};
use crate::pg::lock::{self, briefly};
use crate::pg::{Code, Problem, background, sql, transaction, watchdog};
use crate::settings;
use crate::shards::{self, Reply};
use crate::space::{Maintenance, Space, SpaceId, restoring};
use crate::storage::{Failure, State, StateTable, layout};

/// Scheduled rebuilds are spaced by this multiple of their duration, so that they take a bounded share of the time.
const REBUILD_SPACING: i64 = 4;
const LONGEST_RETRY: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    #[default]
    Idle,
    Worked,
    /// Work is left that could not be done now.
    Waiting,
}

pub fn database() -> Outcome {
    let look = || {
        // COMMIT PREPARED wakes no one, so the worker stays while a transaction is prepared.
        let prepared = "SELECT FROM pg_prepared_xacts WHERE database = current_database() LIMIT 1";
        let ids = SpaceId::all();
        (!ids.is_empty() && !sql::catalog(prepared, &[], |_| ()).is_empty(), ids)
    };
    let Ok((any_prepared, ids)) = transaction::standalone(|| briefly(look)) else { return Outcome::Waiting };
    let least = if any_prepared { Outcome::Waiting } else { Outcome::Idle };
    let outcome = ids.into_iter().map(space).fold(least, Outcome::max);
    shards::close_unused_links();
    shards::close_put_off_feeds();
    outcome
}

fn space(id: SpaceId) -> Outcome {
    if watchdog::database_is_wanted() {
        return Outcome::Waiting;
    }
    // Repairs take locks that keep writers out, so they commit before the batch starts.
    let outcome = match on_space(id, repair) {
        Ok(Some(outcome)) => Ok(outcome),
        Ok(None) => on_space(id, apply),
        Err(problem) => Err(problem),
    };
    let gave_way = watchdog::disarm();
    outcome.unwrap_or_else(|problem| {
        if !gave_way && problem.code != Code::ERRCODE_LOCK_NOT_AVAILABLE {
            // If this fails as well, the next round meets the problem again.
            drop(on_space(id, |space| briefly(|| record(space, problem))));
        }
        Outcome::Waiting
    })
}

/// Runs `work` in a transaction of its own, as the space's owner. All of the worker's work on a space passes through here.
fn on_space<T: Default>(id: SpaceId, work: impl FnOnce(&Space) -> T) -> Result<T, Problem> {
    transaction::standalone(|| Space::by_id(id).map(|space| space.as_owner(|| work(&space))).unwrap_or_default())
}

fn is_ours(space: &Space) -> bool {
    space.options.maintenance == Maintenance::Worker && space.unreadable.is_none() && !space.id.is_mirror()
}

/// Does what must come before a batch. Returns an outcome if no batch can follow.
fn repair(space: &Space) -> Option<Outcome> {
    if restoring::is_under_way(space.id) {
        return Some(Outcome::Waiting);
    }
    if space.ready {
        briefly(|| lifecycle::keep_up(space));
    }
    if !is_ours(space) {
        maintain::forget(space.id);
        return Some(Outcome::Idle);
    }
    if !space.ready {
        // A restore has yet to make the rest of the space, or is taking it apart.
        let capture = Inspection::new(space);
        if !layout::is_complete(space.id) || capture.has_lost_watch() {
            return Some(Outcome::Idle);
        }
        // A restore would fail on a trigger that we had made before it. But the dump may also lack the trigger for good.
        if capture.has_missing_trigger() && restoring::may_be_under_way() {
            return Some(Outcome::Waiting);
        }
        // Nobody is loading, so the dump had no data for us or was loaded in parts.
        Applier::for_worker(space, capture, lifecycle::adopt);
    }
    None
}

fn apply(space: &Space) -> Outcome {
    let capture = Inspection::new(space);
    let replies = upstream::of(&capture).poll(space);
    Applier::for_worker(space, capture, |applier| {
        // Its options may have changed while we waited for the lock.
        if !is_ours(&applier.space) || !applier.space.ready {
            return Outcome::Idle;
        }
        match succession::follow(applier) {
            Ok(true) => mend(applier),
            Ok(false) => transaction::with_latest_snapshot(|| batch(applier, replies)),
            Err(_) => Outcome::Waiting,
        }
    })
}

/// This commits before the rebuild starts, because it keeps writers out.
fn mend(applier: &mut Applier) -> Outcome {
    applier.capture.mend(&applier.space);
    schedule_rebuild(&applier.space);
    Outcome::Waiting
}

fn batch(applier: &mut Applier, replies: Vec<Reply>) -> Outcome {
    let pending = Pending::read(applier.space.id);
    let Pending { state, backlog } = &pending;
    if state.failure.as_ref().is_some_and(|failure| transaction::now() < retry_at(failure)) {
        return Outcome::Waiting;
    }
    if !applier.capture.is_sound() {
        return mend(applier);
    }

    let (upstream, rebuilds) = (applier.upstream(), when_to_rebuild(state));
    let needs_rebuild = pending.needs_rebuild(&applier.space, upstream);
    let rebuild_waits = needs_rebuild && rebuilds == Rebuilds::Deferred;
    let has_changes = upstream.is_remote() || backlog.keys + backlog.comparisons > 0;
    let has_work = has_changes || (needs_rebuild && !rebuild_waits) || state.failure.is_some();
    if has_work {
        if !upstream.is_remote() {
            // Reading a source can run its owner's functions.
            shards::close_links_hidden_from(applier.space.owner);
        }
        background::report_activity(Some(&format!("refreshing {}", applier.space.name())));
        // The application's writes could queue up behind anyone who waits for our locks, so the batch gives way.
        watchdog::arm();
        lock::patiently(|| upstream.advance(applier, Turn { pending, replies, rebuilds }, &applier.compute()));
    }
    if upstream.is_remote() || rebuild_waits {
        Outcome::Waiting
    } else if has_work {
        Outcome::Worked
    } else {
        Outcome::Idle
    }
}

fn when_to_rebuild(state: &State) -> Rebuilds {
    let now = transaction::now();
    let is_spaced = state.last_rebuild.is_none_or(|last| now - last >= REBUILD_SPACING * state.rebuild_took);
    let may_retry = state.rebuild_failure.as_ref().is_none_or(|failure| now >= retry_at(failure));
    if is_spaced && may_retry { Rebuilds::Allowed } else { Rebuilds::Deferred }
}

/// Each failure in a row doubles the wait.
fn retry_at(failure: &Failure) -> i64 {
    let wait = settings::refresh_interval().saturating_mul(2_u32.saturating_pow(failure.times)).min(LONGEST_RETRY);
    failure.last + wait.as_micros() as i64
}

fn record(space: &Space, problem: Problem) {
    lock::exclusive(space.id.get("state").oid());
    StateTable::change(space.id, |state| {
        let message = problem.to_string();
        if state.failure.as_ref().is_none_or(|failure| failure.message != message) {
            Problem::notice(format!("tagsim could not refresh {}: {message}", space.name())).log();
        }
        state.failure = Some(Failure::after(&state.failure, message));
    });
}
