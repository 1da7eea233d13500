//! Changes a space's options, and perhaps its source.

use super::rebinding::rebind;
use super::{Build, build_or_schedule, keep_up, succession};
use crate::capture::{self, Inspection};
use crate::maintain::Applier;
use crate::pg::lock::Mode;
use crate::pg::{OrRaise, transaction};
use crate::space::{Binding, Options};
use crate::storage::{Queue, StateTable, access};

pub fn alter(applier: &mut Applier, options: Options, binding: Option<Binding>, build: Build) {
    let old = applier.space.clone();
    applier.space.options = options;
    applier.space.define();
    access::hand_over(&applier.space);
    applier.capture = Inspection::new(&applier.space);

    let is_tracked = applier.space.is_tracked();
    let mut is_outdated =
        !old.ready || old.unreadable.is_some() || !old.options.give_same_table(&applier.space.options);
    if let Some(binding) = &binding {
        rebind(applier, binding);
        is_outdated = true;
    } else {
        is_outdated |= succession::follow(applier).or_raise();
    }
    let missed_writes = is_tracked && !(old.is_tracked() && applier.capture.is_sound());
    if is_outdated || missed_writes {
        // Under the new options, the worker need not wait before it tries again.
        StateTable::change(old.id, |state| (state.failure, state.rebuild_failure) = (None, None));
        build_or_schedule(applier, build);
    } else if build == Build::Now && (!is_tracked || applier.space.options.tolerance < old.options.tolerance) {
        applier.settle(&applier.compute());
    }
    if !is_tracked {
        applier.capture.mend(&applier.space);
        transaction::with_latest_snapshot(|| Queue::open(old.id, Mode::Write).clear(|| ()));
        if old.is_tracked() {
            applier.release_feeds();
        }
    }
    keep_up(&applier.space);
    capture::wake_worker(&applier.space);
}
