//! Where a space's counts and their changes come from. The rest of tagsim does not ask which kind it has.

mod local;
mod sharded;

use tagsim_core::Strategy;

use super::build::Build;
use super::verify::Check;
use super::{Applier, Pending, Refreshed};
use crate::capture::{Inspection, Origin};
use crate::compute::Compute;
use crate::shards::Reply;
use crate::space::Space;
use crate::storage::{Standing, State};

pub(super) use local::Local;

/// How far a build goes behind counts that are kept elsewhere.
#[derive(Clone, Copy)]
pub enum Recount {
    /// It takes them as they are.
    Nothing,
    /// It first has them take in their backlog.
    Backlog,
    /// It has all items counted anew.
    Everything,
}

/// Whether a batch that finds a rebuild requested may do it now.
#[derive(Clone, Copy, PartialEq)]
pub enum Rebuilds {
    Allowed,
    Deferred,
}

/// The arguments of one of the worker's batches.
pub struct Turn {
    pub pending: Pending,
    /// What `poll` gave.
    pub replies: Vec<Reply>,
    pub rebuilds: Rebuilds,
}

pub trait Upstream {
    /// Whether the writes happen on other servers. No trigger here then wakes the worker, or can miss a write.
    fn is_remote(&self) -> bool;

    /// Whether the stored counts came from here, so that changes alone can bring them up to date.
    fn continues(&self, state: &State) -> bool;

    /// Starts to collect changes elsewhere, ahead of a build that the worker will do.
    fn open(&self, _: &Applier) {}

    /// Takes back what `open` or `build` has set up elsewhere, which no rollback would.
    fn close(&self, _: &Applier) {}

    /// Counts all items under new tag ids, and passes each scope on. Returns where each shard stands.
    fn build(&self, build: &mut Build, recount: Recount) -> Vec<Standing>;

    /// Applies all that has committed, for a user who waits for it.
    fn refresh(&self, applier: &Applier, strategy: Strategy, compute: &Compute) -> Refreshed;

    /// What the worker fetches before it takes any lock, since other servers may be slow.
    fn poll(&self, _: &Space) -> Vec<Reply> {
        Vec::new()
    }

    /// Applies what is at hand, for the worker. It runs under the snapshot that read `turn.pending`.
    fn advance(&self, applier: &Applier, turn: Turn, compute: &Compute);

    /// Reports what is wrong on this side, and has each scope checked against what its counts should be.
    fn verify(&self, check: &mut Check);
}

pub fn of(capture: &Inspection) -> &dyn Upstream {
    match &capture.origin {
        Origin::Local => &Local,
        Origin::Shards(shards) => shards,
    }
}
