//! Builds and refreshes for a user's statement, with any work on the triggers done last.
//!
//! Making a trigger keeps the table's writers out until the commit, so it must come after the build. A write that
//! commits between the two is in neither. If there may have been one, the space compares its items with the source.

use std::time::Duration;

use tagsim_core::Strategy;

use super::{keep_up, succession};
use crate::capture::{schedule_rebuild, wake_worker};
use crate::compute::Compute;
use crate::maintain::upstream::Recount;
use crate::maintain::{Applier, Refreshed};
use crate::pg::lock::Mode;
use crate::pg::{OrRaise, Problem, transaction};
use crate::progress::Phase;
use crate::space::ddl;
use crate::storage::Queue;

/// A source that was read in this time is compared at once, although writers are waiting.
const MOMENT: Duration = Duration::from_millis(30);

#[derive(Clone, Copy, PartialEq)]
pub enum Build {
    Now,
    /// By the worker or the next refresh.
    Later,
}

/// Gets a new space going.
pub fn start(applier: &mut Applier, when: Build) {
    if let Err(problem) = transaction::subtransaction(|| build_or_schedule(applier, when)) {
        applier.upstream().close(applier);
        problem.raise();
    }
    applier.capture.tell_unwatched(&applier.space);
}

pub fn build_or_schedule(applier: &mut Applier, when: Build) {
    applier.capture.require_trackable();
    if when == Build::Now {
        return build(applier, Recount::Backlog);
    }
    applier.upstream().open(applier);
    applier.capture.mend(&applier.space);
    schedule_rebuild(&applier.space);
}

pub fn rebuild(applier: &mut Applier) {
    make_ready(applier);
    succession::forget_free_names(&applier.space);
    build(applier, Recount::Everything);
}

pub fn refresh(applier: &mut Applier, strategy: Strategy, compute: &Compute) -> Refreshed {
    make_ready(applier);
    let was_sound = applier.capture.is_sound();
    if !was_sound {
        Queue::open(applier.space.id, Mode::Write).push(None);
    }
    let report = then_track(applier, compute, |applier| applier.upstream().refresh(applier, strategy, compute));
    if !was_sound {
        Problem::notice(format!("mended the triggers of {}", applier.space.name())).tell();
    }
    report
}

/// Takes up a space that a restore has left unready, with or without data.
pub fn adopt(applier: &mut Applier) {
    if !applier.space.ready {
        applier.space.mark_ready();
        schedule_rebuild(&applier.space);
    }
}

fn make_ready(applier: &mut Applier) {
    adopt(applier);
    succession::follow(applier).or_raise();
    applier.capture.require_trackable();
}

fn build(applier: &mut Applier, recount: Recount) {
    let compute = applier.compute();
    let notice = then_track(applier, &compute, |applier| {
        let notice = applier.build(recount, &compute).into_notice(&applier.space, &compute);
        // Without statistics the planner takes a tag's list for thousands of rows.
        ddl::run_as(applier.space.owner, &format!("ANALYZE (SKIP_LOCKED) tagsim.{}_tags (tag)", applier.space.id));
        if applier.space.is_scoped {
            let id = applier.space.id;
            ddl::run_as(
                applier.space.owner,
                &format!("ANALYZE (SKIP_LOCKED) tagsim.{id}_tags (scope), tagsim.{id}_scopes"),
            );
        }
        notice
    });
    match applier.capture.without_item_index().first() {
        Some(column) => {
            notice.hint(format!("Each refresh will scan the source until you CREATE INDEX ON {column}.")).tell()
        }
        None => notice.tell(),
    }
}

/// Does `work`, which must read the whole source unless capture is sound, and then puts capture in place.
fn then_track<T>(applier: &mut Applier, compute: &Compute, work: impl FnOnce(&Applier) -> T) -> T {
    let commits_before =
        (!applier.capture.is_sound() || applier.capture.has_spare_watch()).then(transaction::commits_so_far);
    let result = work(applier);
    keep_up(&applier.space);
    if let Some(commits_before) = commits_before {
        applier.capture.mend(&applier.space);
        if transaction::commits_so_far() != commits_before
            && applier.space.is_tracked()
            && !applier.upstream().is_remote()
        {
            Queue::open(applier.space.id, Mode::Write).request_comparison();
            if compute.time_in(Phase::Reading) < MOMENT {
                applier.compare_now(compute);
            }
            wake_worker(&applier.space);
        }
    }
    result
}
