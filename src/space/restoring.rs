//! Tells the worker that a dump is being loaded into a space.
//!
//! A dump has no last statement that we could count on. So a connection that loads one raises a flag for each space
//! that it touches. The flag falls when the connection ends or gives up the settings of a dump.

use super::SpaceId;
use crate::pg::lock::Flag;
use crate::pg::{Cell, Oid, backend_local, process, role, sql, transaction};

/// Spaces share this many flags, so that a restore takes a bounded part of the server's lock table.
const FLAGS: u32 = u64::BITS;

backend_local! {
    /// A bit for each flag of this connection.
    static RAISED: u64 = 0;
}

/// The role that is loading a dump in this connection. Ask before any change of role, which changes settings too.
#[inline]
pub fn restorer() -> Option<Oid> {
    process::is_loading_dump().then(role::current)
}

/// Only a role that could manage the space may hold it up.
pub fn announce(id: SpaceId, restorer: Oid) {
    let flag = id.0 % FLAGS;
    let may_manage = || id.find("state").is_some_and(|state| role::has_privileges_of(restorer, state.owner()));
    if RAISED.get() & (1 << flag) == 0 && may_manage() {
        Flag(flag).raise();
        RAISED.with(|raised| *raised |= 1 << flag);
        transaction::before_each_commit(lower_flags_if_done);
    }
}

fn lower_flags_if_done() {
    if !process::is_loading_dump() && RAISED.take() != 0 {
        (0..FLAGS).for_each(|flag| Flag(flag).lower());
    }
}

/// A connection that has been idle for a while is done, although it stays open.
pub fn is_under_way(id: SpaceId) -> bool {
    let (flag, query) = (id.0 % FLAGS, include_str!("../../sql/queries/restorers.sql"));
    let parameters = [Cell::of(i64::from(flag)), Cell::of(i32::from(Flag::OBJSUBID))];
    Flag(flag).is_up() && role::run_as(role::SUPERUSER, || !sql::catalog(query, &parameters, |_| ()).is_empty())
}
