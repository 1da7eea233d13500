//! Notices writes to a source's base tables, and changes to their structure.

mod events;
mod inspection;
mod install;
mod trigger;
mod watch;

pub use inspection::Inspection;
pub use install::drop_triggers;

use crate::pg::lock::Mode;
use crate::space::{Maintenance, Space};
use crate::storage::Queue;

/// Asks for a rebuild, for a change that no item key describes.
pub fn schedule_rebuild(space: &Space) {
    Queue::open(space.id, Mode::Write).push(None);
    wake_worker(space);
}

pub fn wake_worker(space: &Space) {
    if space.options.maintenance == Maintenance::Worker {
        crate::worker::wake_at_commit();
    }
}
