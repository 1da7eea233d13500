//! A space's life: creating, changing and dropping it, and following the DDL and the restores around it.

mod altering;
mod creating;
mod dropping;
mod events;
mod loading;
mod reach;
mod rebinding;
pub mod succession;
mod tracking;

pub use altering::alter;
pub use creating::{create, create_feed};
pub use dropping::drop_space;
pub use tracking::{Build, adopt, build_or_schedule, rebuild, refresh, start};

use crate::space::Space;
use crate::storage::{access, layout};

/// Gives a space the layout of this version and the right grants. Returns whether that changed anything.
pub fn keep_up(space: &Space) -> bool {
    layout::update(space.id) | access::align_if_due(space)
}
