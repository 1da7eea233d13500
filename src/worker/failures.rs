//! What the worker does about a batch that has failed, and when it tries again.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crate::pg::{Code, Problem, backend_local, lock};
use crate::settings;
use crate::space::{Space, SpaceId};
use crate::storage::{Failure, StateTable};

const LONGEST_RETRY: Duration = Duration::from_secs(60);
/// Work that ran out of memory would do so again, unless the source has shrunk. Under the same limit, the next try
/// waits this many times as long as the last one took, up to the longest wait.
const HOPELESS_SPACING: u32 = 100;
const LONGEST_HOPELESS_WAIT: Duration = Duration::from_secs(6 * 3600);
/// Giving way counts as a failure once it has happened this many times in a row, and over this long.
const MOST_GIVING_WAY: (u32, Duration) = (3, Duration::from_secs(10));

backend_local! {
    static GAVE_WAY: BTreeMap<SpaceId, (u32, Instant)> = BTreeMap::new();
}

/// Each failure in a row doubles the wait.
pub fn retry_at(failure: &Failure) -> i64 {
    let wait = settings::refresh_interval().saturating_mul(2_u32.saturating_pow(failure.times)).min(LONGEST_RETRY);
    let in_vain = failure.out_of_memory.filter(|&(limit, _)| limit >= settings::max_memory());
    let in_vain = Duration::from_micros(in_vain.map_or(0, |(_, took)| took.max(0) as u64));
    let wait = wait.max(in_vain.saturating_mul(HOPELESS_SPACING).min(LONGEST_HOPELESS_WAIT));
    failure.last.saturating_add(wait.as_micros() as i64)
}

pub fn note_success(id: SpaceId) {
    GAVE_WAY.with(|counts| counts.remove(&id));
}

/// Returns a problem to record if this keeps happening.
pub fn note_giving_way(id: SpaceId) -> Option<Problem> {
    let (times, since) =
        GAVE_WAY.with(|counts| *counts.entry(id).and_modify(|it| it.0 += 1).or_insert((1, Instant::now())));
    (times >= MOST_GIVING_WAY.0 && since.elapsed() >= MOST_GIVING_WAY.1).then(|| {
        Problem::new(
            Code::ERRCODE_LOCK_NOT_AVAILABLE,
            "the worker keeps giving way to commands that wait for its locks",
        )
        .hint("Pause the commands that lock the source or the space, or run tagsim.refresh(), which does not give way.")
    })
}

/// Puts the problem into the space's status, and into the log if it is new. The work had `started` at that time.
pub fn record(space: &Space, problem: &Problem, started: i64) {
    lock::exclusive(space.id.get("state").oid());
    StateTable::change(space.id, |state| {
        let failure = Failure::after(&state.failure, problem, started);
        if state.failure.as_ref().is_none_or(|old| old.message != failure.message) {
            Problem::notice(format!("tagsim could not refresh {}: {problem}", space.name())).log();
        }
        state.failure = Some(failure);
    });
}
