//! The rows of the views `spaces` and `progress`.
//!
//! Monitoring must work when the database is in trouble. So this locks no source, waits for nothing, and holds a
//! space's state and queue only while it reads them.

use std::cell::LazyCell;

use itertools::Itertools;

use crate::capture::Inspection;
use crate::lifecycle::succession;
use crate::maintain::{Pending, upstream};
use crate::pg::{Call, Cell, Class, Oid, OrRaise, Problem, Scratch, role, sql_functions, transaction};
use crate::progress;
use crate::space::{Maintenance, Naming, Space, SpaceId, restoring};
use crate::storage::{Queue, StateTable};
use crate::wakeup::{self, Work};

sql_functions!(space_rows, progress_rows);

#[derive(Default)]
struct Status {
    /// `None` while a command such as VACUUM FULL has them locked.
    stored: Option<Pending>,
    unwatched: Vec<Oid>,
    needs_rebuild: bool,
    is_remote: bool,
    error: Option<String>,
}

impl Status {
    /// One broken space must not hide the others.
    fn of(space: &Space) -> Self {
        let status = transaction::attempt(|| Self::read(space))
            .unwrap_or_else(|problem| Self { error: Some(problem.to_string()), ..Self::default() });
        if space.options.maintenance == Maintenance::Worker {
            let has_work = status.name(space) != "current" || status.is_remote;
            wakeup::ensure_worker(if has_work { Work::Waiting } else { Work::Unknown });
        }
        status
    }

    fn read(space: &Space) -> Self {
        let (capture, taken_name) = (Inspection::new(space), succession::taken_name(space));
        let mut status = Self {
            stored: None,
            is_remote: upstream::of(&capture).is_remote(),
            unwatched: capture.unwatched(),
            needs_rebuild: !(space.ready || space.id.is_mirror()) || !capture.is_sound() || taken_name.is_some(),
            error: space.unreadable.as_ref().map(Problem::to_string).or(taken_name.and_then(|name| name.failure)),
        };
        if let Some((state, queue)) = StateTable::glance(space.id).zip(Queue::glance(space.id)) {
            let mut pending = Pending { state: state.read().or_raise(), backlog: queue.backlog() };
            status.needs_rebuild |= pending.needs_rebuild(space, upstream::of(&capture));
            let Pending { state, backlog } = &mut pending;
            backlog.keys += state.shards.iter().map(|shard| shard.pending).sum::<u64>();
            let unchecked_since = state.last_rebuild.filter(|_| backlog.comparisons > 0);
            let oldest = state.shards.iter().filter_map(|shard| shard.oldest).chain(unchecked_since);
            backlog.oldest = oldest.chain(backlog.oldest).min();
            let errors = state.failure.iter().map(|failure| &failure.message).chain(state.shard_troubles()).join("\n");
            status.error = status.error.or(Some(errors).filter(|errors| !errors.is_empty()));
            status.stored = Some(pending);
        }
        status.error = status.error.or(capture.refusal.as_ref().map(Problem::to_string));
        status
    }

    fn name(&self, space: &Space) -> &'static str {
        match self {
            Self { error: Some(_), .. } => "failing",
            _ if !space.is_tracked() => "untracked",
            Self { needs_rebuild: true, .. } => "needs_rebuild",
            Self { stored: None, .. } => "locked",
            Self { stored: Some(pending), .. } if pending.backlog.rows() > 0 => "pending",
            Self { stored: Some(pending), .. } if pending.state.contents.unsettled.is_some() => "settling",
            _ => "current",
        }
    }

    fn last_error(&self, space: &Space) -> Option<&str> {
        let lacks_worker = space.options.maintenance == Maintenance::Worker && self.name(space) != "current";
        // An error can quote the source's rows.
        let error = self.error.as_deref().filter(|_| role::may_monitor(space.owner));
        let is_paused = || restoring::is_under_way(space.id).then_some("the worker waits for a restore of this space");
        error.or_else(|| lacks_worker.then(|| is_paused().or(wakeup::trouble()))?)
    }

    fn stored_column(&self, column: &str) -> Cell<'static> {
        let Some(Pending { state, backlog }) = &self.stored else { return Cell::NULL };
        let count = |count: u64| Cell::of(count as i64);
        let time = |time: Option<i64>| time.map_or(Cell::NULL, Cell::timestamp);
        match column {
            "tags" => count(state.contents.vocabulary),
            "items" => count(state.contents.items),
            "skipped_items" => count(state.contents.skipped_items),
            "skipped_tags" => count(state.contents.skipped_tags),
            "pending" => count(backlog.rows()),
            "oldest" => time(backlog.oldest),
            "last_refresh" => time(state.last_refresh),
            "last_rebuild" => time(state.last_rebuild),
            _ => Cell::NULL,
        }
    }
}

/// Several SQL functions share this. Each gets the columns that it declares, and pays only for those. One that takes an
/// id gets that space alone.
fn space_rows(call: &Call) -> Cell<'_> {
    let (mut rows, mut scratch) = (call.rows(), Scratch::new());
    let ids = if call.has_arguments() {
        Vec::from_iter(call.argument("id").string().and_then(|id| SpaceId::parse(&id)))
    } else {
        SpaceId::all()
    };
    let may_see = |space: &Space| {
        role::may_monitor(space.owner) || Class::find(space.table).is_some_and(|table| role::may_select(&table))
    };
    for id in ids {
        scratch.run(|memory| {
            let Some(space) = Space::by_id(id).filter(may_see) else { return };
            let (status, source) = (LazyCell::new(|| Status::of(&space)), LazyCell::new(|| space.source()));
            let (naming, columns) = (LazyCell::new(|| Naming::of(id)), || source.as_ref().map(|(_, columns)| columns));
            let name = |name: Option<&String>| name.map_or(Cell::NULL, |name| memory.text(name));
            rows.push_named(|column| match column {
                "id" => memory.text(&id.to_string()),
                "space" => Cell::of(space.table),
                "source" => Cell::of(source.as_ref().map(|(source, _)| source.oid())),
                "item_column" => name(columns().map(|it| &it.item)),
                "tag_column" => name(columns().map(|it| &it.tag)),
                "scope_column" => name(columns().and_then(|it| it.scope.as_ref())),
                "user_column" => name(columns().and_then(|it| it.user.as_ref())),
                "names" => Cell::of(naming.as_ref().map(|it| it.table.oid())),
                "names_key" => name(naming.as_ref().map(|it| &it.key)),
                "names_column" => name(naming.as_ref().map(|it| &it.name)),
                "options" => memory.text(&space.options.to_json().to_string()),
                "state" => memory.text(status.name(&space)),
                "unwatched" => memory.array(status.unwatched.clone()),
                "last_error" => status.last_error(&space).map_or(Cell::NULL, |error| memory.text(error)),
                "worker_pid" => {
                    Cell::of(wakeup::worker_pid().filter(|_| space.options.maintenance == Maintenance::Worker))
                }
                "total_bytes" => {
                    let tables = id.parts("").into_iter().filter(|part| part.kind() == b'r');
                    Cell::of(tables.map(|table| table.total_bytes()).sum::<u64>() as i64)
                }
                _ => status.stored_column(column),
            });
        });
    }
    rows.finish()
}

fn progress_rows(call: &Call) -> Cell<'_> {
    let mut rows = call.rows();
    for running in progress::running() {
        rows.push_named(|column| match column {
            "pid" => Cell::of(running.pid),
            "space" => call.memory().text(&running.space),
            "phase" => call.memory().text(running.phase.name()),
            "percent" => Cell::of(i32::from(running.percent)),
            _ => Cell::NULL,
        });
    }
    rows.finish()
}
