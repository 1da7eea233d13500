//! Follows a source's name when something else takes it, as the copy of a table or a column does in an online migration.
//!
//! 1. A space follows its table and columns through a rename, and remembers their old names.
//! 2. If the application then writes to the table, the rename was for good, and the old names are forgotten.
//! 3. If instead another relation or column takes an old name, the application's writes go there. So the space moves to
//!    that **successor**, or fails until it can.

use itertools::Itertools;

use super::rebinding::rebind;
use crate::capture::schedule_rebuild;
use crate::maintain::Applier;
use crate::pg::ddl::Command;
use crate::pg::{Class, Code, Object, Problem, backend_local, lineage, role, transaction};
use crate::space::{Binding, Columns, Space, SpaceId};
use crate::storage::{FormerName, Names, Queue};

backend_local! {
    /// The names that the running command may be changing, each with that of the cosine table.
    static BEFORE_RENAME: Vec<(SpaceId, Names, String)> = Vec::new();
}

pub(super) fn before_rename(spaces: impl Iterator<Item = Space>) {
    BEFORE_RENAME.set(spaces.filter_map(|space| Some((space.id, Names::of_source(&space)?, space.name()))).collect());
}

pub(super) fn after_rename() {
    for (id, old, table) in BEFORE_RENAME.take() {
        // A cosine table that moves too, with a schema, leaves its name to the new source's own space.
        let space = Space::by_id(id).filter(|space| space.name() == table);
        if space.and_then(|space| Names::of_source(&space)).is_some_and(|new| new != old) {
            FormerName::new(id, old, Some(transaction::now())).store();
        }
    }
}

/// The relation and the columns that these names mean now, unless those are what the space reads.
fn successor(space: &Space, names: &Names) -> Option<(Class, Columns<String>)> {
    let (holder, (source, bound)) = (names.holder()?, space.source()?);
    let is_source = holder.oid() == source.oid();
    let column = |role: &str| {
        let [own, former] = [&bound, &names.columns].map(|all| all.iter().find(|it| it.0 == role).map(|it| it.1));
        let is_taken = |former: &&String| {
            holder.column(former).is_some() && !(is_source && bound.iter().any(|it| it.1 == *former))
        };
        own.map(|own| former.filter(is_taken).unwrap_or(own).clone())
    };
    let columns = Columns::by_role(column)?;
    let is_new =
        if is_source { columns != bound } else { b"rpvmf".contains(&holder.kind()) && !is_alias(&holder, &source) };
    is_new.then_some((holder, columns))
}

/// Whether a view only keeps a table's old name working. It will be dropped once the application has moved on.
fn is_alias(view: &Class, table: &Class) -> bool {
    view.kind() == b'v'
        && table.kind() != b'v'
        && lineage::outline(view.oid()).is_some_and(|view| view.sources == [(table.oid(), true)])
}

/// A former name that has a successor.
pub fn taken_name(space: &Space) -> Option<FormerName> {
    FormerName::of(space.id).filter(|name| !is_abandoned(name)).find(|name| successor(space, &name.names).is_some())
}

/// Notes the names that these commands have taken, so that no later write makes them look abandoned.
pub(super) fn spaces_with_name_taken_by(commands: &[Command]) -> Vec<Space> {
    let is_touched = |holder: Class| {
        let objects = [Object::relation(holder.oid()), Object { catalog: Object::SCHEMAS, oid: holder.schema() }];
        commands.iter().any(|command| objects.contains(&command.object))
    };
    let touched = FormerName::all().into_iter().filter(|name| name.names.holder().is_some_and(is_touched));
    let mut spaces = Vec::new();
    for space in touched.map(|name| name.space).unique().filter_map(Space::by_id) {
        if let Some(name) = taken_name(&space) {
            if FormerName::of(space.id).all(|other| other.renamed_at.is_some() || other.names != name.names) {
                FormerName::new(space.id, name.names, None).store();
            }
            spaces.push(space);
        }
    }
    spaces
}

/// Moves the space to its source's successor, if there is one, and returns whether it did. The caller then mends the
/// triggers. If the space cannot move, the cause is recorded and returned.
pub fn follow(applier: &mut Applier) -> Result<bool, Problem> {
    FormerName::of(applier.space.id).filter(is_abandoned).for_each(FormerName::delete);
    let Some(taken) = taken_name(&applier.space) else { return Ok(false) };
    let Some((successor, columns)) = successor(&applier.space, &taken.names) else { return Ok(false) };
    let moved = transaction::attempt(|| {
        require_trusted(&applier.space, &successor);
        rebind(applier, &Binding::new(successor.oid(), columns));
        schedule_rebuild(&applier.space);
    });
    let cause = match moved {
        Ok(()) => return Ok(true),
        Err(cause) if cause.code == Code::ERRCODE_LOCK_NOT_AVAILABLE => return Err(cause),
        Err(cause) => cause,
    };
    let message = format!("space {} cannot follow {}: {}", applier.space.name(), successor.quoted(), cause.message);
    let problem = Problem::new(cause.code, message)
        .detail("That relation, or a column of it, has taken a name that the space's source had.")
        .hint("Remove the cause, or name the source with tagsim.alter_space().");
    for mut name in FormerName::of(applier.space.id).filter(|name| name.names == taken.names) {
        if name.failure.replace(problem.to_string()) != name.failure {
            name.store();
        }
    }
    Err(problem)
}

/// A view's functions would run as the space's owner, so it is not enough that the owner has the other role's privileges.
fn require_trusted(space: &Space, successor: &Class) {
    let is_as_before = space.source().is_some_and(|(source, _)| source.owner() == successor.owner());
    if !(successor.owner() == space.owner || (is_as_before && role::has_privileges_of(space.owner, successor.owner())))
    {
        let message = format!("role {} does not own it", role::name(space.owner));
        Problem::new(Code::ERRCODE_INSUFFICIENT_PRIVILEGE, message).raise();
    }
}

/// Whether a later transaction has written to the table under its new names.
fn is_abandoned(name: &FormerName) -> bool {
    let newest_key = || transaction::with_latest_snapshot(|| Queue::glance(name.space)?.backlog().newest_key);
    name.renamed_at.is_some_and(|renamed_at| renamed_at < transaction::started_at() && newest_key() > Some(renamed_at))
}

/// A rebuild shows a rename for good too. It is the only sign for a space without triggers.
pub(super) fn forget_free_names(space: &Space) {
    let is_earlier = |name: &FormerName| name.renamed_at.is_none_or(|time| time < transaction::started_at());
    FormerName::of(space.id).filter(is_earlier).for_each(FormerName::delete);
}
