//! Follows a source's name when another relation takes it, as the copy in an online migration does.
//!
//! A space follows its table through a rename, and remembers the old name. If another relation then takes that name,
//! the application's writes go there, so the space moves there too. The name is forgotten once the application writes
//! to the table under its new name, since that shows a rename for good.

use super::rebinding::rebind;
use crate::capture::schedule_rebuild;
use crate::maintain::Applier;
use crate::pg::lock::Mode;
use crate::pg::{Class, Code, Problem, backend_local, lineage, role, transaction};
use crate::space::{Binding, Space, SpaceId};
use crate::storage::{FormerName, Queue};

backend_local! {
    /// The names that the running command may be changing, each with that of the cosine table.
    static BEFORE_RENAME: Vec<(FormerName, String)> = Vec::new();
}

pub(super) fn before_rename(spaces: impl Iterator<Item = Space>) {
    let names = |space: Space| Some((FormerName::new(space.id, &space.source()?.0), space.name()));
    BEFORE_RENAME.set(spaces.filter_map(names).collect());
}

pub(super) fn after_rename() {
    for (mut name, table) in BEFORE_RENAME.take() {
        // A cosine table that moves too, with a schema, leaves its name to the new source's own space.
        let space = Space::by_id(name.space).filter(|space| space.name() == table);
        let Some((source, _)) = space.and_then(|space| space.source()) else { continue };
        if name.holder().is_none_or(|holder| holder.oid() != source.oid()) {
            name.renamed_at = transaction::now();
            name.store();
        }
    }
}

/// A former name of the source that another relation has taken.
pub fn taken_name(space: &Space) -> Option<FormerName> {
    FormerName::of(space.id).find(|name| {
        name.holder().zip(space.source()).is_some_and(|(holder, (source, _))| is_successor(&holder, &source))
    })
}

/// A view that only keeps a table's old name working is none. It will be dropped once the application has moved on.
fn is_successor(holder: &Class, source: &Class) -> bool {
    let is_alias = || {
        let view = lineage::outline(holder.oid()).filter(|_| holder.kind() == b'v' && source.kind() != b'v');
        view.is_some_and(|view| view.sources == [(source.oid(), true)])
    };
    holder.oid() != source.oid() && b"rpvmf".contains(&holder.kind()) && !is_alias()
}

pub(super) fn spaces_with_former_names() -> Vec<SpaceId> {
    FormerName::all().iter().map(|name| name.space).collect()
}

/// Moves the space to its source's successor, if there is one, and returns whether it did. The caller then mends the
/// triggers. If the space cannot move, the cause is recorded and returned.
pub fn follow(applier: &mut Applier) -> Result<bool, Problem> {
    forget_abandoned_names(applier.space.id);
    let Some(mut name) = taken_name(&applier.space) else { return Ok(false) };
    let Some((successor, (source, columns))) = name.holder().zip(applier.space.source()) else { return Ok(false) };
    let moved = transaction::attempt(|| {
        if !role::has_privileges_of(applier.space.owner, successor.owner()) {
            let message = format!("role {} does not own it", role::name(applier.space.owner));
            Problem::new(Code::ERRCODE_INSUFFICIENT_PRIVILEGE, message).raise();
        }
        rebind(applier, &Binding::new(successor.oid(), columns));
        schedule_rebuild(&applier.space);
    });
    moved.map(|()| true).map_err(|cause| {
        if cause.code == Code::ERRCODE_LOCK_NOT_AVAILABLE {
            return cause;
        }
        let (space, taken) = (applier.space.name(), successor.quoted());
        let problem = Problem::new(cause.code, format!("space {space} cannot follow {taken}: {}", cause.message))
            .detail(format!(
                "That relation has taken the name of the space's source, which is now {}.",
                source.quoted()
            ))
            .hint("Remove the cause, or name the source with tagsim.alter_space().");
        if name.failure.replace(problem.to_string()) != name.failure {
            name.store();
        }
        problem
    })
}

fn forget_abandoned_names(id: SpaceId) {
    let is_open = |name: &FormerName| name.failure.is_none() && name.renamed_at < transaction::started_at();
    for name in FormerName::of(id).filter(is_open) {
        let backlog = transaction::with_latest_snapshot(|| Queue::open(id, Mode::Read).backlog());
        if backlog.newest_key > Some(name.renamed_at) {
            name.delete();
        }
    }
}
