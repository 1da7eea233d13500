//! What a space holds, and what waits to be applied to it.

use super::upstream::{Local, Upstream};
use crate::pg::OrRaise;
use crate::pg::lock::Mode;
use crate::space::{Space, SpaceId};
use crate::storage::{Backlog, Queue, State, StateTable};

pub struct Pending {
    pub state: State,
    pub backlog: Backlog,
}

impl Pending {
    /// Under the active snapshot.
    pub fn read(id: SpaceId) -> Self {
        let state = StateTable::open(id, Mode::Read).read().or_raise();
        Self { state, backlog: Queue::open(id, Mode::Read).backlog() }
    }

    /// Whether changes alone cannot bring the space up to date.
    pub fn needs_rebuild(&self, space: &Space, upstream: &dyn Upstream) -> bool {
        self.backlog.rebuilds > 0 || !self.state.was_built_for(&space.options) || !upstream.continues(&self.state)
    }

    /// Whether the item store holds all of the source's items as they are, but for those whose keys are queued.
    pub fn has_all_items(&self, space: &Space) -> bool {
        space.is_tracked() && space.ready && self.backlog.comparisons == 0 && !self.needs_rebuild(space, &Local)
    }
}
