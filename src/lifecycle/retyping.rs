//! Lets `ALTER COLUMN ... TYPE` run on a column that a space reads.
//!
//! PostgreSQL refuses that while a view uses the column. So our views let go of the table before the command, and are bound
//! to it again afterwards. All of that is in the command's transaction, and a failure takes it back.

use std::collections::BTreeSet;

use super::rebinding::{bind, rename_tags};
use super::{cosine_table, keep_up, reach};
use crate::capture::{Watch, schedule_rebuild};
use crate::maintain::Applier;
use crate::pg::ddl::Command;
use crate::pg::lock::{self, Mode};
use crate::pg::{Class, Code, Object, Oid, Problem, backend_local, role, transaction};
use crate::space::{self, Binding, Columns, Naming, Space, SpaceId};
use crate::storage::StateTable;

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
    // The command is about to take this lock, and the source's come before the space's.
    lock::relation(table.oid(), Mode::Exclusive);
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

fn refuse_if_read(view: &Class) {
    if let Some(space) = reach::spaces_reading(view.oid()).into_iter().find_map(Space::by_id) {
        let (space, view) = (space.name(), view.quoted());
        let message = format!("cannot alter the type of a column that space {space} reads through view {view}");
        Problem::new(Code::ERRCODE_FEATURE_NOT_SUPPORTED, message)
            .detail("PostgreSQL keeps the type of a column that a view uses, and the space keeps that view from being dropped.")
            .hint(format!(
                "In one transaction: point the space at a table with tagsim.alter_space() and \"build\": false, or drop it with \
                 tagsim.drop_space(). Drop {view}, change the type, and create the view again. Then point the space back, or \
                 create it again."
            ))
            .raise();
    }
}

fn unbind_names(space: &Space) -> Option<Unbound> {
    let naming = Naming::of(space.id)?;
    Naming::drop_view(space.id);
    Some(Unbound::Names(naming))
}

/// `None` if it is unbound already.
fn unbind_source(space: &Space) -> Option<Unbound> {
    space.source()?;
    Applier::with(space, |applier| {
        let id = applier.space.id;
        // Binding it again stores the options anew.
        applier.space.require_readable();
        let ((source, columns), watches) = (applier.space.source()?, Watch::all(id));
        watches.iter().for_each(|&(number, _)| Watch::remove(id, number));
        cosine_table::unbind(&id.get("source"));
        Some(Unbound::Source { source: source.oid(), columns, watches })
    })
}

pub(super) fn after(commands: &[Command]) {
    let has_ended = |table: Oid| commands.iter().any(|command| command.object == Object::relation(table));
    for (_, id, unbound) in UNBOUND.with(|all| all.extract_if(.., |entry| has_ended(entry.0)).collect::<Vec<_>>()) {
        let Some(space) = Space::by_id(id) else { continue };
        for_space(&space, || match unbound {
            Unbound::Names(naming) if id.find(Naming::VIEW).is_none() => rename_tags(&space, Some(&naming)),
            Unbound::Source { source, columns, watches } if space.source().is_none() => {
                Applier::with(&space, |applier| bind_again(applier, &Binding::new(source, columns), &watches));
            }
            _ => {}
        });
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
