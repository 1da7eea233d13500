//! A space's life: creating, changing and dropping it, and following the DDL and the restores around it.

mod altering;
mod cosine_table;
mod creating;
mod dropping;
mod events;
mod loading;
mod names_table;
mod reach;
mod rebinding;
mod retyping;
pub mod succession;
mod tracking;
mod views;

pub use altering::alter;
pub use creating::{create, create_feed};
pub use dropping::drop_space;
pub use names_table::set_names;
pub use tracking::{Build, adopt, build_or_schedule, rebuild, refresh, start};

use crate::space::Space;
use crate::storage::{access, layout};
use crate::wakeup;

/// Gives a space the layout of this version and the right grants. What has to wait is left to the worker.
pub fn keep_up(space: &Space) {
    layout::update(space.id);
    if !access::align_if_due(space) {
        wakeup::wake_at_commit();
    }
}
