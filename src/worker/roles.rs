//! Which of a database's workers serves a space.
//!
//! The first worker serves all spaces. But a long rebuild or batch would hold up the others, so where there are several,
//! it hands the big ones to a second worker. If no slot is free for that, it does their work itself.

use crate::capture::Inspection;
use crate::maintain::Pending;
use crate::pg::process;
use crate::space::{Space, SpaceId};
use crate::wakeup::{DatabaseEntry, Registry};

/// A space is big if its last build took this many microseconds, or if it has so much that the next one would.
const LONG_BUILD: i64 = 1_000_000;
const MANY_ITEMS: u64 = 500_000;
const MANY_TAGS: u64 = 20_000;
const MANY_ROWS: u64 = 1_000_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    First,
    Second,
}

pub fn is_big(space: &Space, Pending { state, backlog }: &Pending, capture: &Inspection) -> bool {
    let may_rebuild = backlog.rebuilds > 0 || !state.was_built_for(&space.options);
    state.rebuild_took > LONG_BUILD
        || state.contents.items + backlog.keys > MANY_ITEMS
        || state.contents.vocabulary > MANY_TAGS
        || (may_rebuild && capture.estimated_rows() > MANY_ROWS)
}

fn second_worker() -> Option<&'static DatabaseEntry> {
    Registry::for_big_spaces()?.find(process::database())
}

pub fn second_is_running() -> bool {
    second_worker().is_some_and(|entry| entry.pid().is_some())
}

/// Tells the second worker of work, and returns whether it runs or is on its way.
pub fn hand_over() -> bool {
    let Some(registry) = Registry::for_big_spaces().filter(|_| second_is_running() || SpaceId::all().len() > 1) else {
        return false;
    };
    registry.wake(process::database());
    second_worker().is_some_and(|entry| !entry.is_starved())
}
