//! One round of a worker: a transaction for each space of its database.

use std::time::Duration;

use tagsim_core::Strategy;

use crate::capture::{Inspection, schedule_rebuild};
use crate::compute::Compute;
use crate::lifecycle::{self, succession};
use crate::maintain::{self, Applier, Refreshed};
use crate::pg::lock::{self, Mode, briefly};
use crate::pg::{Code, OrRaise, Problem, process, sql, transaction, watchdog};
use crate::settings;
use crate::shards::{self, Answer, Shard};
use crate::space::{Maintenance, Space, SpaceId, restoring};
use crate::storage::{Failure, Queue, State, StateTable, TagTable, layout};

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
        // All of a dump's schema is there and nobody is loading, so the dump had no data for us or was loaded in parts.
        if !(layout::is_complete(space.id) && Inspection::new(space).is_sound()) {
            return Some(Outcome::Idle);
        }
        briefly(|| Applier::with(space, lifecycle::adopt));
    }
    None
}

fn apply(space: &Space) -> Outcome {
    // Before any lock on the source, since a shard may be slow to connect.
    let answers = poll_shards(space);
    briefly(|| Applier::with(space, |applier| batch(applier, answers)))
}

fn batch(applier: &mut Applier, answers: Vec<Answer>) -> Outcome {
    let id = applier.space.id;
    if !is_ours(&applier.space) || !applier.space.ready {
        return Outcome::Idle;
    }
    let Ok(has_moved) = succession::follow(applier) else { return Outcome::Waiting };
    let (state, backlog) = transaction::with_latest_snapshot(|| {
        (StateTable::open(id, Mode::Read).read(), Queue::open(id, Mode::Read).backlog())
    });
    let state = state.or_raise();
    if !has_moved && state.failure.as_ref().is_some_and(|failure| transaction::now() < retry_at(failure)) {
        return Outcome::Waiting;
    }
    if has_moved || !applier.capture.is_sound() {
        // This commits before the rebuild starts, because it keeps writers out.
        applier.capture.mend(&applier.space);
        schedule_rebuild(&applier.space);
        return Outcome::Waiting;
    }

    let needs_rebuild = Applier::needs_rebuild(&applier.space, &applier.capture.shards, &state, &backlog);
    let may_rebuild =
        state.last_rebuild.is_none_or(|last| transaction::now() - last >= REBUILD_SPACING * state.rebuild_took);
    if !applier.capture.shards.is_empty() || !state.shards.is_empty() {
        let may_rebuild = may_rebuild && state.rebuild_failure.is_none_or(|it| transaction::now() >= retry_at(&it));
        let report = &mut Refreshed::default();
        work_on(applier, |compute| applier.follow(answers, Strategy::Auto, may_rebuild, report, compute));
        // No write on a shard wakes us.
        return Outcome::Waiting;
    }
    if backlog.keys + backlog.comparisons > 0 || (needs_rebuild && may_rebuild) || state.failure.is_some() {
        work_on(applier, |compute| applier.refresh(Strategy::Auto, may_rebuild, compute));
    } else if !needs_rebuild {
        return Outcome::Idle;
    }
    if needs_rebuild && !may_rebuild { Outcome::Waiting } else { Outcome::Worked }
}

fn poll_shards(space: &Space) -> Vec<Answer> {
    let known = briefly(|| {
        let state = StateTable::latest(space.id).ok()?;
        let shards = (!state.shards.is_empty()).then(|| Shard::all(space))?.ok()?;
        Some((shards, state.shards, TagTable::open(space.id, Mode::Read).tag_type))
    });
    known.map(|(shards, standings, tag_type)| shards::poll(space, &shards, &standings, tag_type)).unwrap_or_default()
}

fn work_on<T>(applier: &Applier, work: impl FnOnce(&Compute) -> T) {
    if applier.capture.shards.is_empty() {
        // Reading a source can run its owner's functions.
        shards::close_links_hidden_from(applier.space.owner);
    }
    process::report_activity(Some(&format!("refreshing {}", applier.space.name())));
    // The application's writes would queue up behind anyone who waits for our locks, so the batch gives way.
    watchdog::arm();
    lock::patiently(|| work(&applier.compute()));
}

/// Each failure in a row doubles the wait.
fn retry_at(failure: &Failure) -> i64 {
    let wait = settings::refresh_interval().saturating_mul(2_u32.saturating_pow(failure.times)).min(LONGEST_RETRY);
    failure.last + wait.as_micros() as i64
}

fn record(space: &Space, problem: Problem) {
    let id = space.id;
    lock::exclusive(id.get("state").oid());
    transaction::with_latest_snapshot(|| {
        let table = StateTable::open(id, Mode::Write);
        // A state that we cannot read is not ours to overwrite, and `spaces` shows that problem by itself.
        let Ok(state) = table.read() else { return };
        let message = problem.to_string();
        if state.failure.as_ref().is_none_or(|failure| failure.message != message) {
            Problem::notice(format!("tagsim could not refresh {}: {message}", space.name())).log();
        }
        table.write(&State { failure: Some(Failure::after(&state.failure, message)), ..state });
    });
}
