//! Builds, refreshes and verifies a space.

mod batch;
mod build;
mod cache;
mod changing;
mod compare;
mod counter;
mod entering;
mod follow;
mod pending;
mod reading;
mod refresh;
mod settling;
mod small_scopes;
mod update;
pub mod upstream;
mod users;
mod verify;
mod whereabouts;

pub use cache::{forget, forget_all, new_model, read_model, reload_time, use_idle_time};
pub use pending::Pending;
pub use refresh::Refreshed;
pub use verify::verify;

use crate::capture::Inspection;
use crate::compute::Compute;
use crate::pg::lock::{self, Mode};
use crate::pg::{Class, Code, Problem, catalog, transaction};
use crate::shards::{self, Caller, Links};
use crate::space::{Space, SpaceId};
use crate::storage::{Standing, StateTable};
use upstream::Upstream;

/// The right to change a space's storage, which one transaction has at a time.
pub struct Applier {
    pub space: Space,
    pub capture: Inspection,
    caller: Caller,
}

impl Applier {
    /// Does `work` under the space's locks and as its owner. This and `for_worker` are the only ways to get an applier.
    pub fn with<T>(space: &Space, work: impl FnOnce(&mut Self) -> T) -> T {
        Self::lock(space, Inspection::new(space), Caller::User).run(work)
    }

    /// The worker has inspected the space already. It gives up on any lock after a moment, also during `work`.
    pub fn for_worker<T>(space: &Space, capture: Inspection, work: impl FnOnce(&mut Self) -> T) -> T {
        lock::briefly(|| Self::lock(space, capture, Caller::Worker).run(work))
    }

    fn run<T>(mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.space.clone().as_owner(|| work(&mut self))
    }

    /// Locks the source and then the space. Snapshots are taken after that.
    ///
    /// The source comes first so that no applier holds the space while it waits for a transaction that has truncated
    /// the source and may refresh next.
    fn lock(space: &Space, mut capture: Inspection, caller: Caller) -> Self {
        if space.id.is_mirror() {
            let message = format!("space {} is written by a subscription", space.name());
            Problem::new(Code::ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, message)
                .hint("Manage it on the publisher, or drop the subscription first.")
                .raise();
        }
        // Writers may be queueing behind the locks of the transaction's earlier statements.
        if transaction::is_block() {
            transaction::claim_priority();
        }
        let lock_source =
            |capture: &Inspection| capture.relations.iter().for_each(|&it| lock::relation(it, Mode::Read));
        lock_source(&capture);
        let tables = space.id.parts("").into_iter().filter(|part| part.kind() == b'r');
        tables.map(|table| table.oid()).chain([space.table]).for_each(|table| lock::relation(table, Mode::Read));
        lock::exclusive(space.id.get("state").oid());

        // The last holder may have changed the options or the triggers.
        let space = Space::by_id(space.id).unwrap_or_else(|| {
            Problem::new(Code::ERRCODE_UNDEFINED_TABLE, "the space was dropped by another transaction").raise()
        });
        if capture.generation != catalog::generation() {
            capture = Inspection::new(&space);
            lock_source(&capture);
        }
        if transaction::keeps_one_snapshot() {
            let state = StateTable::open(space.id, Mode::Read);
            if state.version() != transaction::with_latest_snapshot(|| state.version()) {
                Problem::new(
                    Code::ERRCODE_T_R_SERIALIZATION_FAILURE,
                    "could not serialize access due to concurrent update",
                )
                .detail(format!("Space {} has changed since this transaction took its snapshot.", space.name()))
                .hint("Run the transaction again, or use READ COMMITTED.")
                .raise();
            }
        }
        Self { space, capture, caller }
    }

    pub fn upstream(&self) -> &dyn Upstream {
        upstream::of(&self.capture)
    }

    /// Whether the stored counts also hold the pairs of tags outside the vocabulary.
    ///
    /// A tag that is rare on each shard may be in their coordinator's vocabulary, which has no items to count it from.
    fn keeps_rare_pairs(&self) -> bool {
        self.space.is_feed || self.upstream().is_remote()
    }

    /// The worker has read all that it needs of the source. Commands on that can now go ahead, and do not end its work.
    ///
    /// It must not read again under the same snapshot, to which a table that was rewritten meanwhile looks empty.
    fn leave_source(&self) {
        if self.caller == Caller::Worker {
            let relations = self.capture.relations.iter().filter_map(|&it| Class::find(it));
            for relation in relations.filter(|it| SpaceId::of_part(it).is_none()) {
                relation.indexes().into_iter().chain([relation.oid()]).for_each(lock::stop_reading);
            }
        }
    }

    fn with_links<T>(&self, work: impl FnOnce(&mut Links) -> T) -> T {
        Links::with(self.space.owner, self.caller, work)
    }

    /// Drops any feeds of a space that is no longer tracked. Its state still shows that the counts came from shards.
    pub fn release_feeds(&self) {
        StateTable::change(self.space.id, |state| {
            shards::close_feeds(self.space.owner, self.caller, state.shards.iter().map(|standing| &standing.address));
            state.shards.iter_mut().for_each(|standing| *standing = Standing::new(standing.address.clone()));
        });
    }

    pub fn compute(&self) -> Compute {
        Compute::new().shown_as(&self.space.name())
    }
}
