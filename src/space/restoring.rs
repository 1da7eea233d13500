//! Tells the worker that a dump is being loaded into a space.
//!
//! A dump has no last statement that we could count on. So a connection that loads one raises a flag for each space
//! that it touches. The flags fall when the connection ends, gives up the settings of a dump, or has done nothing that
//! looks like one for a minute.

use std::time::{Duration, Instant};

use super::SpaceId;
use crate::pg::lock::Flag;
use crate::pg::{Cell, Oid, backend_local, process, role, sql, transaction};

/// Spaces share this many flags, so that a restore takes a bounded part of the server's lock table.
const FLAGS: u32 = u64::BITS;
const LIFETIME: Duration = Duration::from_secs(60);

backend_local! {
    /// A bit for each flag of this connection.
    static RAISED: u64 = 0;
    static LAST_SIGN: Option<Instant> = None;
}

/// The role that is loading a dump in this connection. Ask before any change of role, which changes settings too.
#[inline]
pub fn restorer() -> Option<Oid> {
    process::is_loading_dump().then(role::current)
}

/// For a write to the source. An application may have inherited a dump's settings with a pooled connection, so a plain
/// write counts only as the first sign, and only for a space that is not ready.
pub fn announce_write(id: SpaceId, restorer: Oid) {
    let is_first_sign = || LAST_SIGN.get().is_none() && id.find("definition").is_none_or(|it| !it.is_populated());
    if process::is_running_copy() || is_first_sign() {
        announce(id, restorer);
    }
}

/// Only a role that could manage the space may hold it up.
pub fn announce(id: SpaceId, restorer: Oid) {
    LAST_SIGN.set(Some(Instant::now()));
    let flag = id.0 % FLAGS;
    let may_manage = || id.find("state").is_some_and(|state| role::has_privileges_of(restorer, state.owner()));
    if RAISED.get() & (1 << flag) == 0 && may_manage() {
        Flag(flag).raise();
        RAISED.with(|raised| *raised |= 1 << flag);
        transaction::before_each_commit(lower_flags_if_done);
    }
}

fn lower_flags_if_done() {
    let is_recent = LAST_SIGN.get().is_some_and(|sign| sign.elapsed() < LIFETIME);
    if !(is_recent && process::is_loading_dump()) && RAISED.take() != 0 {
        (0..FLAGS).for_each(|flag| Flag(flag).lower());
    }
}

/// A connection that has been idle for a while is done, although it stays open.
pub fn is_under_way(id: SpaceId) -> bool {
    let (flag, query) = (id.0 % FLAGS, include_str!("../../sql/queries/restorers.sql"));
    let parameters = [Cell::of(i64::from(flag)), Cell::of(i32::from(Flag::OBJSUBID))];
    Flag(flag).is_up() && role::run_as(role::SUPERUSER, || !sql::catalog(query, &parameters, |_| ()).is_empty())
}

/// A weaker sign than a flag: a program that could be loading a dump is at work, perhaps on a long index of another table.
pub fn may_be_under_way() -> bool {
    let query = include_str!("../../sql/queries/loaders.sql");
    role::run_as(role::SUPERUSER, || !sql::catalog(query, &[], |_| ()).is_empty())
}
