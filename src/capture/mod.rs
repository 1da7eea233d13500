//! Notices writes to a source's base tables.

mod declaring;
mod inspection;
mod install;
mod trackable;
mod trigger;
mod watch;

pub use declaring::has_index;
pub use inspection::{Inspection, Origin};
pub use install::{drop_triggers, triggers_of};
pub use watch::Watch;

use crate::pg::lock::Mode;
use crate::pg::{Object, Oid};
use crate::space::{Maintenance, Space, schema};
use crate::storage::Queue;

pub fn trigger_function() -> Oid {
    Object::function(schema(), "capture").unwrap_or(Oid::INVALID)
}

/// Whether any table of this database has a trigger of ours.
pub fn has_triggers() -> bool {
    Object { catalog: Object::FUNCTIONS, oid: trigger_function() }.has_dependent(|_| true)
}

/// Asks for a rebuild, for a change that no item key describes. A mirror gets its publisher's.
pub fn schedule_rebuild(space: &Space) {
    if space.is_tracked() && !space.id.is_mirror() {
        Queue::open(space.id, Mode::Write).push(None);
        wake_worker(space);
    }
}

pub fn wake_worker(space: &Space) {
    if space.options.maintenance == Maintenance::Worker {
        crate::wakeup::wake_at_commit();
    }
}
