//! Lets `ALTER COLUMN ... TYPE` run on a column that a space reads.
//!
//! PostgreSQL refuses that while a view uses the column. So our views let go of the table before the command, and are bound
//! to it again afterwards. All of that is in the command's transaction, and a failure takes it back.

use std::collections::BTreeSet;

use super::rebinding::bind;
use super::{keep_up, reach, set_names, views};
use crate::capture::{Watch, schedule_rebuild};
use crate::maintain::Applier;
use crate::pg::ddl::Command;
use crate::pg::{Class, Code, Object, Oid, Problem, Type, backend_local, role, transaction};
use crate::space::{self, Binding, Columns, Naming, Space, SpaceId};
use crate::storage::{StateTable, refit};

/// What a space's views said before they let go.
enum Unbound {
    Source { source: Oid, columns: Columns<String>, watches: Vec<(usize, Watch)> },
    Names(Naming),
}

backend_local! {
    /// Each with the table that is being altered. A command that fails leaves its entries, but no unbound view.
    static UNBOUND: Vec<(Oid, SpaceId, Unbound)> = Vec::new();
}

/// The views that use these columns, of the table or of any that inherits from it.
fn views_on(table: &Class, columns: &[String]) -> Vec<Class> {
    let mut views = BTreeSet::new();
    for member in table.with_descendants() {
        let columns = columns.iter().filter_map(|name| member.column(name));
        let dependents = columns.flat_map(|it| Object::relation(member.oid()).dependents_of_column(it.number));
        views.extend(
            dependents.filter(|it| it.catalog == Object::RULES).filter_map(Object::relation_of).map(Oid::to_u32),
        );
    }
    views.into_iter().filter_map(|view| Class::find(view.into())).collect()
}

/// Runs `work`, and names the space in any error.
fn for_space(space: &Space, work: impl FnOnce()) {
    let name = space.name();
    if let Err(mut problem) = transaction::attempt(work) {
        problem.message = format!("space {name} cannot follow this change of type: {}", problem.message);
        problem.or_hint("Drop the space with tagsim.drop_space(), change the type, and create it again.").raise();
    }
}

/// `user` is the role that gave the command.
pub(super) fn before(table: Oid, columns: &[String], user: Oid) {
    // PostgreSQL refuses anyone else's command itself.
    let is_theirs = |table: &Class| role::has_privileges_of(user, table.owner()) && table.schema() != space::schema();
    let Some(table) = Class::find(table).filter(is_theirs) else { return };
    let is_ours = |view: &Class| SpaceId::of_part(view).is_some() || !reach::spaces_reading(view.oid()).is_empty();
    if !views_on(&table, columns).iter().any(is_ours) {
        return;
    }
    // All at once. If we held the table and waited for a reader of the space, that reader's next write would deadlock.
    let read_by = views_on(&table, columns).into_iter().filter(|view| !reach::is_naming(view));
    let spaces = read_by.filter_map(|view| Space::by_id(SpaceId::of_part(&view)?));
    let changed = spaces.flat_map(|space| relations_to_change(&space, columns));
    refit::lock_exclusively(table.with_descendants().into_iter().chain(changed).collect());
    let views = views_on(&table, columns);
    views.iter().filter(|view| SpaceId::of_part(view).is_none()).for_each(refuse_if_read);

    UNBOUND.with(|all| all.retain(|(altered, ..)| *altered != table.oid()));
    for view in views {
        let Some(space) = SpaceId::of_part(&view).and_then(Space::by_id) else { continue };
        for_space(&space, || {
            let unbound = if reach::is_naming(&view) { unbind_names(&space) } else { unbind_source(&space) };
            UNBOUND.with(|all| all.extend(unbound.map(|unbound| (table.oid(), space.id, unbound))));
        });
    }
}

fn relations_to_change(space: &Space, retyped: &[String]) -> Vec<Class> {
    let shown = space.source().into_iter().flat_map(|(_, columns)| [Some(columns.tag), columns.scope]);
    let changes_matrix = shown.flatten().any(|column| retyped.contains(&column));
    [if changes_matrix { refit::matrix(space) } else { Vec::new() }, refit::key_tables(space)].concat()
}

fn refuse_if_read(view: &Class) {
    if let Some(space) = reach::spaces_reading(view.oid()).into_iter().find_map(Space::by_id) {
        let release = if reach::spaces_on(view.oid()).contains(&space.id) {
            "point the space at a table with tagsim.alter_space() and \"build\": false"
        } else {
            "set the space's names to null with tagsim.alter_space()"
        };
        let (space, view) = (space.name(), view.quoted());
        let message = format!("cannot alter the type of a column that space {space} reads through view {view}");
        Problem::new(Code::ERRCODE_FEATURE_NOT_SUPPORTED, message)
            .detail("PostgreSQL keeps the type of a column that a view uses, and the space keeps that view from being dropped.")
            .hint(format!(
                "In one transaction: {release}, drop {view}, change the type, create the view again, and point the space \
                 back at it."
            ))
            .raise();
    }
}

fn unbind_names(space: &Space) -> Option<Unbound> {
    let naming = Naming::of(space.id)?;
    views::unbind(&space.id.get(Naming::VIEW));
    Some(Unbound::Names(naming))
}

/// `None` if it is unbound already.
fn unbind_source(space: &Space) -> Option<Unbound> {
    space.source()?;
    if space.id.is_mirror() {
        Problem::new(Code::ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, "it is written by a subscription")
            .hint("Drop the subscription, change the type on the publisher, and subscribe again from a new copy of the schema.")
            .raise();
    }
    Applier::with(space, |applier| {
        let id = applier.space.id;
        // Binding it again stores the options anew.
        applier.space.require_readable();
        let ((source, columns), watches) = (applier.space.source()?, Watch::all(id));
        watches.iter().for_each(|&(number, _)| Watch::remove(id, number));
        views::unbind(&id.get("source"));
        Some(Unbound::Source { source: source.oid(), columns, watches })
    })
}

pub(super) fn after(commands: &[Command], user: Oid) {
    let has_ended = |table: Oid| commands.iter().any(|command| command.object == Object::relation(table));
    for (_, id, unbound) in UNBOUND.with(|all| all.extract_if(.., |entry| has_ended(entry.0)).collect::<Vec<_>>()) {
        let Some(space) = Space::by_id(id) else { continue };
        for_space(&space, || match unbound {
            Unbound::Names(naming) if id.find(Naming::VIEW).is_some() && Naming::of(id).is_none() => {
                naming.require_text();
                set_names(&space, Some(&naming));
            }
            Unbound::Source { source, columns, watches } if space.source().is_none() => {
                Applier::with(&space, |applier| {
                    let binding = Binding::new(source, columns);
                    require_trusted(&space, &binding, user);
                    bind_again(applier, &binding, &watches);
                })
            }
            _ => {}
        });
    }
}

/// Converting the storage runs the checks and casts of the old and the new types, as the space's owner.
fn require_trusted(space: &Space, binding: &Binding, user: Oid) {
    let view = space.id.get("source");
    let mut types = view.columns().map(|column| Type::of(&column)).zip(binding.types.iter());
    let runs_code = types.any(|(old, (_, new))| !(old.is_same(new) || (old.is_built_in() && new.is_built_in())));
    if runs_code && !role::has_privileges_of(user, space.owner) {
        Problem::new(
            Code::ERRCODE_INSUFFICIENT_PRIVILEGE,
            "only its owner may change to or from a type that is not built in",
        )
        .hint(format!("Run this as role {}.", role::name(space.owner)))
        .raise();
    }
}

/// A command that computes the column anew has asked for a rebuild already.
fn bind_again(applier: &mut Applier, binding: &Binding, watches: &[(usize, Watch)]) {
    let (id, was_ready) = (applier.space.id, applier.space.ready);
    watches.iter().for_each(|(number, watch)| watch.store(id, *number));
    let mut counts_hold = bind(applier, binding) && was_ready;
    if applier.capture.refusal.is_none() {
        counts_hold &= !applier.capture.mend(&applier.space);
    }
    if !counts_hold {
        StateTable::change(id, |state| state.must_rebuild = true);
        schedule_rebuild(&applier.space);
    }
    keep_up(&applier.space);
}
