//! One round of a worker: a transaction for each space of its database.

use super::failures::{self, retry_at};
use super::roles::{self, Role};
use crate::capture::{Inspection, schedule_rebuild};
use crate::lifecycle::{self, succession};
use crate::maintain::upstream::{self, Rebuilds, Turn};
use crate::maintain::{self, Applier, Pending};
use crate::pg::lock::{self, briefly};
use crate::pg::{Code, Problem, background, sql, transaction, watchdog};
use crate::shards::{self, Reply};
use crate::space::{Maintenance, Space, SpaceId, restoring};
use crate::storage::{State, layout};

/// Scheduled rebuilds are spaced by this multiple of their duration, so that they take a bounded share of the time.
const REBUILD_SPACING: i64 = 4;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    #[default]
    Idle,
    /// Lists wait for the budget, and nothing else is to be done.
    Resting,
    Worked,
    /// Work is left that could not be done now.
    Waiting,
}

pub fn database(role: Role) -> Outcome {
    let look = || {
        // COMMIT PREPARED wakes no one, so the worker stays while a transaction is prepared.
        let prepared = "SELECT FROM pg_prepared_xacts WHERE database = current_database() LIMIT 1";
        let ids = SpaceId::all();
        (!ids.is_empty() && !sql::catalog(prepared, &[], |_| ()).is_empty(), ids)
    };
    let Ok((any_prepared, ids)) = transaction::standalone(|| briefly(look)) else { return Outcome::Waiting };
    let least = if any_prepared && role == Role::First { Outcome::Waiting } else { Outcome::Idle };
    let outcome = ids.into_iter().map(|id| space(id, role)).fold(least, Outcome::max);
    shards::close_unused_links();
    shards::close_put_off_feeds();
    outcome
}

fn space(id: SpaceId, role: Role) -> Outcome {
    if watchdog::database_is_wanted() {
        return Outcome::Waiting;
    }
    // Repairs take locks that keep writers out, so they commit before the batch starts.
    let started = transaction::now();
    let outcome = match on_space(id, |space| leave_to_other(space, role).or_else(|| repair(space))) {
        Ok(Some(outcome)) => Ok(outcome),
        Ok(None) => on_space(id, |space| apply(space, role)),
        Err(problem) => Err(problem),
    };
    let gave_way = watchdog::disarm();
    outcome.unwrap_or_else(|problem| {
        let is_lock_timeout = problem.code == Code::ERRCODE_LOCK_NOT_AVAILABLE;
        if let Some(problem) =
            if gave_way { failures::note_giving_way(id) } else { (!is_lock_timeout).then_some(problem) }
        {
            // If this fails as well, the next round meets the problem again.
            drop(on_space(id, |space| briefly(|| failures::record(space, &problem, started))));
        }
        Outcome::Waiting
    })
}

/// Returns an outcome if the space is the other worker's.
fn leave_to_other(space: &Space, role: Role) -> Option<Outcome> {
    if role == Role::First && !roles::second_is_running() {
        return None;
    }
    let pending =
        (space.ready && is_ours(space)).then(|| transaction::attempt(|| briefly(|| Pending::read(space.id))).ok());
    let big = pending.flatten().filter(|pending| roles::is_big(space, pending, &Inspection::new(space)));
    let outcome = match (role, big) {
        (Role::First, None) | (Role::Second, Some(_)) => return None,
        (Role::Second, None) => Outcome::Idle,
        // The second worker may be just about to leave.
        (Role::First, Some(pending)) if pending.backlog.rows() > 0 => roles::hand_over().then_some(Outcome::Waiting)?,
        (Role::First, Some(_)) => Outcome::Idle,
    };
    maintain::forget(space.id);
    Some(outcome)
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

fn apply(space: &Space, role: Role) -> Outcome {
    let capture = Inspection::new(space);
    let replies = upstream::of(&capture).poll(space);
    Applier::for_worker(space, capture, |applier| {
        // Its options may have changed while we waited for the lock.
        if !is_ours(&applier.space) || !applier.space.ready {
            return Outcome::Idle;
        }
        match succession::follow(applier) {
            Ok(true) => mend(applier),
            Ok(false) => transaction::with_latest_snapshot(|| batch(applier, replies, role)),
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

fn batch(applier: &mut Applier, replies: Vec<Reply>, role: Role) -> Outcome {
    let pending = Pending::read(applier.space.id);
    let Pending { state, backlog } = &pending;
    if state.failure.as_ref().is_some_and(|failure| transaction::now() < retry_at(failure)) {
        return Outcome::Waiting;
    }
    if !applier.capture.is_sound() {
        return mend(applier);
    }

    let (upstream, rebuilds, is_unsettled) =
        (applier.upstream(), when_to_rebuild(state), state.contents.unsettled.is_some());
    let needs_rebuild = pending.needs_rebuild(&applier.space, upstream);
    let rebuild_waits = needs_rebuild && rebuilds == Rebuilds::Deferred;
    let has_changes = upstream.is_remote() || backlog.keys + backlog.comparisons > 0;
    let has_work =
        has_changes || (needs_rebuild && !rebuild_waits) || state.failure.is_some() || applier.would_settle(state);
    if has_work {
        if role == Role::First && roles::is_big(&applier.space, &pending, &applier.capture) && roles::hand_over() {
            maintain::forget(applier.space.id);
            return Outcome::Waiting;
        }
        if !upstream.is_remote() {
            // Reading a source can run its owner's functions.
            shards::close_links_hidden_from(applier.space.owner);
        }
        background::report_activity(Some(&format!("refreshing {}", applier.space.name())));
        // The application's writes could queue up behind anyone who waits for our locks, so the batch gives way.
        watchdog::arm();
        lock::patiently(|| upstream.advance(applier, Turn { pending, replies, rebuilds }, &applier.compute()));
        failures::note_success(applier.space.id);
    }
    if upstream.is_remote() || rebuild_waits {
        Outcome::Waiting
    } else if has_work {
        Outcome::Worked
    } else if is_unsettled {
        Outcome::Resting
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
