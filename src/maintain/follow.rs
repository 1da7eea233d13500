//! Takes the shards' replies into a sharded space.
//!
//! The state has a **standing** for each shard. Its mark says how much of that shard's log the stored counts hold.
//!
//! 1. Shards that are new get a standing without a mark.
//! 2. Each reply to the stored mark brings the steps that follow it, and moves the mark. Any other reply is stale.
//! 3. A shard without a mark, or one that has left, cannot be followed by steps. All counts are then read again, if every
//!    shard can be read.
//! 4. Otherwise the steps go into the counts and the lists, in the transaction that stores the new marks. So each step
//!    counts exactly once.

use tagsim_core::{ChangeSum, Strategy, TagId};

use super::changing::Changing;
use super::update::Update;
use super::upstream::{Rebuilds, Turn};
use super::{Applier, Refreshed};
use crate::compute::Compute;
use crate::pg::lock::Mode;
use crate::pg::{OrRaise, Value, transaction};
use crate::progress::Phase;
use crate::shards::{Reply, Shard};
use crate::storage::{Failure, Standing, State, Step, Storage};

/// The most memory that a byte of a step takes while it is added to the others.
const BYTES_PER_PACKED_BYTE: usize = 32;

/// Runs under the snapshot that read `turn.pending`, and returns the new state.
pub(super) fn follow(
    applier: &Applier,
    shards: &[Shard],
    Turn { mut pending, replies, rebuilds }: Turn,
    strategy: Strategy,
    report: &mut Refreshed,
    compute: &Compute,
) -> State {
    let (space, old) = (&applier.space, pending.state.clone());
    let storage = Storage::open(space, Mode::Write);
    pending.state.failure = None;
    enlist(shards, &mut pending.state.shards);
    let steps: Vec<_> = replies.into_iter().flat_map(|reply| note(reply, applier, &mut pending.state)).collect();

    let (needs_rebuild, mut state) = (pending.needs_rebuild(space, applier.upstream()), pending.state);
    let is_readable = |shard: &Shard| shard.standing(&state.shards).is_some_and(|standing| standing.is_readable);
    if needs_rebuild && rebuilds == Rebuilds::Allowed && shards.iter().all(is_readable) {
        // A shard that fails only now must not hold back the steps of the others.
        let started = transaction::now();
        match transaction::attempt(|| rebuild(applier, compute)) {
            Ok((rebuilt, state)) => {
                *report = rebuilt;
                return state;
            }
            Err(problem) => state.rebuild_failure = Some(Failure::after(&state.rebuild_failure, &problem, started)),
        }
    }

    if !steps.is_empty() || applier.would_settle(&state) {
        let scope = storage.scopes.find(None, &state);
        let mut changing = Changing::begin(applier, &storage, state, strategy, report, compute);
        changing.update(scope, |update| apply_steps(steps, update));
        return changing.finish();
    }
    if state != old {
        storage.state.write(&state);
    }
    state
}

/// Adds the new shards. Those that have left stay, without a mark, until a rebuild has taken their counts out.
pub(super) fn enlist(shards: &[Shard], standings: &mut Vec<Standing>) {
    for standing in standings.iter_mut() {
        if !shards.iter().any(|shard| shard.address == standing.address) {
            *standing = Standing::new(standing.address.clone());
        }
    }
    for shard in shards {
        if shard.standing(standings).is_none() {
            standings.push(Standing::new(shard.address.clone()));
        }
    }
}

fn rebuild(applier: &Applier, compute: &Compute) -> (Refreshed, State) {
    transaction::with_latest_snapshot(|| {
        let storage = Storage::open(&applier.space, Mode::Write);
        let report = applier.refresh_by_rebuilding(&storage, compute);
        transaction::see_own_writes();
        (report, storage.state.read().or_raise())
    })
}

/// Updates a shard's standing, and returns the steps that must now be applied with it.
fn note(reply: Reply, applier: &Applier, state: &mut State) -> Vec<Step<Value>> {
    let (Reply { address, asked, changes }, takes_steps) = (reply, state.was_built_for(&applier.space.options));
    let standing = state.shards.iter_mut().find(|standing| standing.address == address && standing.mark == asked);
    let Some(standing) = standing else { return Vec::new() };
    let changes = match changes {
        Ok(changes) => changes,
        Err(problem) => {
            (standing.error, standing.is_readable) = (Some(problem.to_string()), false);
            return Vec::new();
        }
    };
    let mark = changes.reached(asked).filter(|_| takes_steps);
    *standing = Standing {
        mark,
        was_opened: true,
        is_readable: changes.head.is_some(),
        pending: changes.pending + u64::from(mark.is_some() && mark != changes.head),
        oldest: changes.oldest,
        error: changes.trouble.map(|trouble| format!("{address}: {trouble}")),
        address,
    };
    if takes_steps { changes.steps } else { Vec::new() }
}

fn apply_steps(steps: Vec<Step<Value>>, update: &mut Update) {
    let (mut seen, mut new_tags): (Vec<TagId>, Vec<TagId>) = Default::default();
    let (mut sum, mut steps, compute) = (ChangeSum::default(), steps.into_iter().peekable(), update.compute);
    while let Some(step) = steps.next() {
        compute.enter(Phase::Counting, 0);
        let ids = update.loaded.dictionary.intern_all(&step.tags);
        new_tags.extend(ids.iter().filter(|&&tag| update.loaded.model.items(tag) == 0));
        compute.reserve(BYTES_PER_PACKED_BYTE * step.packed.len());
        sum.add(&step.packed, &ids, 1).or_raise();
        seen.extend(ids);
        update.add_totals(step.totals);
        if steps.peek().is_none() || !update.fits(sum.pairs()) {
            let sum = std::mem::take(&mut sum);
            update.apply(&compute.run(|_| Ok(sum.finish())));
        }
    }
    update.store_names(new_tags, seen);
}
