//! The event trigger, for changes to a source that fire no row trigger, and for cleaning up after a drop.
//!
//! It runs after every DDL command, so it leaves at once where there is no space. Our own trouble must not fail or hold
//! up the user's command: it schedules a rebuild, which meets the trouble again and shows it.

use std::collections::{BTreeMap, BTreeSet};

use super::dropping::drop_remains;
use super::reach::{all_spaces, spaces_on, spaces_using};
use super::{keep_up, names_table, retyping, succession};
use crate::capture::{self, Inspection, wake_worker};
use crate::maintain::{Applier, upstream};
use crate::pg::catalog::TriggerInfo;
use crate::pg::ddl::{self, Command, DdlEvent, Dropped, Intent, Verb};
use crate::pg::{Call, Cell, Class, Code, Object, Oid, Problem, lock, process, role, sql_functions, transaction};
use crate::space::{self, Naming, Space, SpaceId, restoring};
use crate::storage::{Queue, StateTable, access, layout};
use crate::wakeup;

sql_functions!(follow_ddl);

/// Each space takes some locks until the commit. The worker updates the rest.
const MOST_UPDATED_AT_ONCE: usize = 100;

fn follow_ddl(call: &Call) -> Cell<'_> {
    let (event, restorer, user) = (call.ddl_event(), restoring::restorer(), role::current());
    // A cascade may have taken all of a space but its triggers.
    let has_spaces = || SpaceId::any() || (matches!(event, DdlEvent::Drop) && capture::has_triggers());
    if space::ddl::is_running() || process::is_being_upgraded() || !has_spaces() {
        return Cell::NULL;
    }
    role::run_as(role::SUPERUSER, || match event {
        DdlEvent::Start(intent) => before_command(intent, user),
        DdlEvent::End => after_commands(&ddl::commands(), restorer, user),
        DdlEvent::Drop => after_drop(&ddl::dropped(), restorer),
        DdlEvent::Rewrite => ddl::recomputed_table().into_iter().for_each(rebuild_spaces_on),
    });
    Cell::NULL
}

fn quietly<T>(work: impl FnOnce() -> T) -> Option<T> {
    transaction::attempt(|| lock::briefly(work)).ok()
}

fn schedule_rebuild(space: &Space) {
    if space.ready {
        drop(transaction::attempt(|| capture::schedule_rebuild(space)));
    }
}

fn rebuild_spaces_on(table: Oid) {
    spaces_on(table).into_iter().filter_map(Space::by_id).for_each(|space| schedule_rebuild(&space));
}

fn before_command(intent: Option<Intent>, user: Oid) {
    succession::before_rename(std::iter::empty());
    match intent {
        Some(Intent::RenameRelation(relation)) => {
            names_table::before_rename(relation);
            succession::before_rename(spaces_on(relation).into_iter().filter_map(Space::by_id));
        }
        Some(Intent::RenameSchema) => succession::before_rename(all_spaces()),
        // The request commits with the first step, which hides the partition.
        Some(Intent::DetachConcurrently { parent }) => rebuild_spaces_on(parent),
        Some(Intent::Retype { table, columns }) => retyping::before(table, &columns, user),
        None => {}
    }
}

fn after_commands(commands: &[Command], restorer: Option<Oid>, user: Oid) {
    if commands.iter().any(|command| command.verb == Verb::Update && ddl::is_extension(command.object, "tagsim")) {
        return after_our_update();
    }
    retyping::after(commands, user);
    names_table::after_command();
    succession::after_rename();
    // First, since a space that moves is then reached through its new source.
    for space in succession::spaces_with_name_taken_by(commands) {
        // A restore that is under way still has triggers to make on the old source.
        if space.ready || restorer.is_none() {
            follow_name(&space);
        }
    }
    // Each space that was reached, with the relations that were altered.
    let mut reached = BTreeMap::<SpaceId, Vec<Oid>>::new();
    for &Command { verb, object } in commands {
        let spaces = match object.relation_of() {
            Some(relation) => spaces_on(relation),
            None if object.catalog == Object::SCHEMAS => spaces_guarded_in(object.oid),
            None => continue,
        };
        if object.catalog == Object::TRIGGERS {
            spaces.into_iter().filter_map(Space::by_id).for_each(after_trigger_change);
            continue;
        }
        let is_altered = verb == Verb::Define && object.catalog == Object::RELATIONS;
        spaces.into_iter().for_each(|id| reached.entry(id).or_default().extend(is_altered.then_some(object.oid)));
    }
    for (id, altered) in reached {
        after_change(id, &altered, restorer);
    }
    after_redefinitions(commands);
}

/// It mends nothing, since a tool that copies triggers may go on to name the one that it has just made.
fn after_trigger_change(space: Space) {
    if quietly(|| Inspection::new(&space).is_sound()) != Some(true) {
        schedule_rebuild(&space);
    }
}

fn spaces_guarded_in(schema: Oid) -> BTreeSet<SpaceId> {
    let is_guarded = |space: &Space| access::guarding_relations(space).iter().any(|table| table.schema() == schema);
    all_spaces().filter(is_guarded).map(|space| space.id).collect()
}

/// If this fails, the worker or the next refresh tries again.
fn follow_name(space: &Space) {
    quietly(|| {
        Applier::with(space, |applier| {
            if succession::follow(applier).unwrap_or(false) {
                applier.capture.mend(&applier.space);
            }
        })
    });
    wake_worker(space);
}

/// Something that is a part of the space or behind its source was created, altered or granted.
fn after_change(id: SpaceId, altered: &[Oid], restorer: Option<Oid>) {
    let space = Space::by_id(id);
    if let Some(restorer) = restorer {
        restoring::announce(id, restorer);
    }
    if space.as_ref().is_none_or(|space| !space.ready) {
        // A dump of version 0.1.0 needs this before its rows come.
        quietly(|| layout::free_names_of_constraints(id));
    }
    // A restore makes all the rest itself, perhaps in several connections at once.
    let Some(space) = space.filter(|space| space.ready || restorer.is_none()) else { return };
    if !access::align(&space) {
        wakeup::wake_at_commit();
    }
    if !space.ready {
        return;
    }
    if quietly(|| layout::update(id)).is_none() {
        wakeup::wake_at_commit();
    }
    if space.is_tracked() && quietly(|| space.as_owner(|| mend_capture(&space, altered))).unwrap_or(true) {
        schedule_rebuild(&space);
    }
    let lacks_partition = || quietly(|| StateTable::latest(id).is_ok_and(|state| state.lacks_partition));
    if space.is_tracked() && restorer.is_some() && lacks_partition() == Some(true) {
        schedule_rebuild(&space);
    }
    // The trigger drops writes while the queue is not as we made it.
    if space.is_tracked() && !Queue::takes_rows(id) {
        quietly(|| Applier::with(&space, |_| StateTable::change(id, |state| state.must_rebuild = true)));
    }
    // The last step of a restore comes through here, and may bring a backlog.
    wake_worker(&space);
}

/// Returns whether the source's rows may have changed unnoticed.
fn mend_capture(space: &Space, altered: &[Oid]) -> bool {
    let mut capture = Inspection::new(space);
    // The worker finds changes among the shards by itself, but only once it knows of any.
    let was_local = || StateTable::latest(space.id).is_ok_and(|state| state.shards.is_empty());
    let has_first_shard = upstream::of(&capture).is_remote() && was_local();
    // A trigger that someone has just disabled stays so, until the rebuild.
    capture.has_disabled_trigger()
        || capture.mend(space)
        || has_first_shard
        || altered.iter().any(|&table| capture.reads_all_of(table))
}

/// Rebuilds the spaces whose source has got another meaning. `Ingredients` says what that depends on.
fn after_redefinitions(commands: &[Command]) {
    let may_redefine = |command: &&Command| match (command.verb, command.object.catalog) {
        (Verb::Grant | Verb::Refresh, _) | (_, Object::TRIGGERS) => false,
        // Of the changes to relations, `after_change` has seen to all but those of views' queries and composite types.
        (Verb::Define | Verb::Rename, Object::RELATIONS) => {
            Class::find(command.object.oid).is_some_and(|relation| relation.kind() == b'c')
        }
        _ => true,
    };
    let commands: Vec<_> = commands.iter().filter(may_redefine).collect();
    if !commands.is_empty() {
        let spaces = spaces_using(|ingredients| {
            commands.iter().any(|command| match command.verb {
                Verb::Rename => ingredients.finds_by_name(command.object),
                _ => ingredients.contains(command.object),
            })
        });
        // A replaced function may read other tables than before.
        for space in spaces {
            after_change(space.id, &[], None);
            schedule_rebuild(&space);
        }
    }
}

/// The library that the worker has loaded is out of date, and so may be the spaces.
fn after_our_update() {
    drop(lock::dismiss_worker());
    for space in all_spaces().filter(|space| space.ready).take(MOST_UPDATED_AT_ONCE) {
        drop(transaction::attempt(|| keep_up(&space)));
        after_change(space.id, &[], None);
    }
    wakeup::wake_at_commit();
}

/// What a drop has taken from one space.
#[derive(Default)]
struct Loss {
    objects: usize,
    /// Whether the definition went, and if so whether the command named it.
    definition: Option<bool>,
    named_watch: bool,
}

fn after_drop(dropped: &[Dropped], restorer: Option<Oid>) {
    for (id, loss) in losses(dropped) {
        if let Some(restorer) = restorer {
            restoring::announce(id, restorer);
        }
        // Dropping only a definition takes nothing else along, since `pg_restore --clean` goes on to name each part.
        if loss.definition.is_some_and(|was_named| loss.objects > 1 || !was_named) {
            drop_remains(id);
        } else if let Some(space) = Space::by_id(id).filter(|space| space.ready && space.is_tracked()) {
            schedule_rebuild(&space);
            // `pg_restore --clean` is taking the space apart. A watch that the worker put back would stop it.
            if loss.named_watch {
                space.mark_unready();
            }
        }
    }
    let lost_names = dropped.iter().filter(|it| !it.was_named && it.names[0] == "tagsim");
    for name in lost_names.filter_map(|it| it.names[1].strip_suffix(Naming::VIEW)) {
        if let Some(space) = SpaceId::parse(name).and_then(Space::by_id) {
            Problem::new(Code::ERRCODE_WARNING, format!("space {} has lost the names of its tags", space.name()))
                .detail("The text forms of its readers now take and return ids.")
                .hint("Set names, names_key and names_column again with tagsim.alter_space().")
                .warn();
        }
    }
    // PostgreSQL protects what it knows to be in use, which leaves what a function's body finds by name.
    let named: Vec<_> = dropped.iter().filter(|it| Object::FOUND_BY_NAME.contains(&it.object.catalog)).collect();
    if named.iter().any(|dropped| dropped.was_named) {
        spaces_using(|ingredients| named.iter().any(|dropped| ingredients.mentions(&dropped.names)))
            .for_each(|space| schedule_rebuild(&space));
    }
}

fn losses(dropped: &[Dropped]) -> BTreeMap<SpaceId, Loss> {
    let mut losses = BTreeMap::<SpaceId, Loss>::new();
    for Dropped { object, was_named, names: [schema, name] } in dropped {
        if object.catalog == Object::TRIGGERS {
            // Anyone can give a trigger one of our names, but only we can give it our function.
            let trigger = TriggerInfo::last_known(object.oid).filter(|it| it.function == capture::trigger_function());
            if let Some(id) = trigger.and_then(|trigger| SpaceId::parse(trigger.arguments.first()?)) {
                losses.entry(id).or_default().objects += 1;
            }
        } else if object.catalog == Object::RELATIONS
            && schema == "tagsim"
            && let Some((id, (_, part))) = SpaceId::parse(name).zip(name.split_once('_'))
            && (["definition", "source", "feed"].contains(&part) || part.starts_with("watch"))
        {
            let loss = losses.entry(id).or_default();
            loss.objects += 1;
            loss.definition = loss.definition.or((part == "definition").then_some(*was_named));
            loss.named_watch |= *was_named && part.starts_with("watch");
        }
    }
    losses
}
