//! One round of a worker: a transaction for each space of its database.

use std::time::Duration;

use tagsim_core::Strategy;

use crate::capture::schedule_rebuild;
use crate::maintain::Applier;
use crate::pg::lock::{self, Mode, briefly};
use crate::pg::{Code, OrRaise, Problem, process, role, sql, transaction, watchdog};
use crate::settings;
use crate::space::{Maintenance, Space, SpaceId};
use crate::storage::{Failure, Queue, State, StateTable};

/// Scheduled rebuilds are spaced by this multiple of their duration, so that they take a bounded share of the time.
const REBUILD_SPACING: i64 = 4;
const LONGEST_RETRY: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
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
    ids.into_iter().map(space).fold(least, Outcome::max)
}

fn space(id: SpaceId) -> Outcome {
    if watchdog::database_is_wanted() {
        return Outcome::Waiting;
    }
    let (outcome, gave_way) = (transaction::standalone(|| apply(id)), watchdog::disarm());
    outcome.unwrap_or_else(|problem| {
        if !gave_way && problem.code != Code::ERRCODE_LOCK_NOT_AVAILABLE {
            // If this fails as well, the next round meets the problem again.
            drop(transaction::standalone(|| briefly(|| record(id, problem))));
        }
        Outcome::Waiting
    })
}

fn apply(id: SpaceId) -> Outcome {
    let is_ours = |space: &Space| space.ready && !id.is_mirror() && space.options.maintenance == Maintenance::Worker;
    let applier = briefly(|| Space::by_id(id).filter(is_ours).map(|space| Applier::lock(&space)));
    let Some(mut applier) = applier.filter(|applier| is_ours(&applier.space)) else {
        crate::maintain::forget(id);
        return Outcome::Idle;
    };
    let (state, backlog) = transaction::with_latest_snapshot(|| {
        (StateTable::open(id, Mode::Read).read(), Queue::open(id, Mode::Read).backlog())
    });
    let state = state.or_raise();
    if state.failure.as_ref().is_some_and(|failure| transaction::now() < retry_at(failure)) {
        return Outcome::Waiting;
    }
    if !applier.capture.is_sound() {
        // This commits before the rebuild starts, because it keeps writers out.
        briefly(|| applier.capture.mend(&applier.space));
        schedule_rebuild(&applier.space);
        return Outcome::Waiting;
    }

    let needs_rebuild = Applier::needs_rebuild(&applier.space, &state, &backlog);
    let may_rebuild =
        state.last_rebuild.is_none_or(|last| transaction::now() - last >= REBUILD_SPACING * state.rebuild_took);
    if backlog.keys > 0 || (needs_rebuild && may_rebuild) || state.failure.is_some() {
        process::report_activity(Some(&format!("refreshing {}", applier.space.name())));
        // The application's writes would queue up behind anyone who waits for our locks, so the batch gives way.
        watchdog::arm(applier.locked.clone());
        role::run_as(applier.space.owner, || applier.refresh(Strategy::Auto, may_rebuild, &applier.compute()));
    } else if !needs_rebuild {
        return Outcome::Idle;
    }
    if needs_rebuild && !may_rebuild { Outcome::Waiting } else { Outcome::Worked }
}

/// Each failure in a row doubles the wait.
fn retry_at(failure: &Failure) -> i64 {
    let wait = settings::refresh_interval().saturating_mul(2_u32.saturating_pow(failure.times)).min(LONGEST_RETRY);
    failure.last + wait.as_micros() as i64
}

fn record(id: SpaceId, problem: Problem) {
    let Some(space) = Space::by_id(id) else { return };
    lock::exclusive(id.find("state"));
    transaction::with_latest_snapshot(|| {
        let table = StateTable::open(id, Mode::Write);
        // A state that we cannot read is not ours to overwrite, and `spaces` shows that problem by itself.
        let Ok(state) = table.read() else { return };
        let message = problem.to_string();
        if state.failure.as_ref().is_none_or(|failure| failure.message != message) {
            Problem::notice(format!("tagsim could not refresh {}: {message}", space.name())).log();
        }
        let times = state.failure.as_ref().map_or(0, |failure| failure.times).saturating_add(1);
        table.write(&State { failure: Some(Failure { message, times, last: transaction::now() }), ..state });
    });
}
