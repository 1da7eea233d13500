//! Removes a space.

use itertools::Itertools;

use crate::capture::{drop_triggers, triggers_of};
use crate::pg::lock::{self, Mode};
use crate::pg::{Class, Oid, role, transaction};
use crate::shards::Caller;
use crate::space::{Space, SpaceId, ddl};
use crate::storage::{FormerName, StateTable};
use crate::{maintain, shards};

/// Drops the cosine table and then all the rest. A view of the user's own on the table stops this.
pub fn drop_space(space: &Space) {
    remove(space.id, Some(space.table));
}

/// Drops whatever a cascade has left of a space.
pub fn drop_remains(id: SpaceId) {
    remove(id, None);
}

fn remove(id: SpaceId, table: Option<Oid>) {
    // All at once, so that writers never wait while we wait for a reader.
    let (parts, triggers) = (id.parts(""), triggers_of(id));
    let all = parts.iter().map(Class::oid).chain(table).chain(triggers.iter().map(|(table, _)| *table));
    lock::politely(&all.unique().map(|oid| (oid, Mode::Exclusive)).collect_vec());
    if let Some(table) = table.and_then(Class::find) {
        ddl::run(&format!("DROP MATERIALIZED VIEW tagsim.{id}_definition; DROP VIEW {}", table.quoted()));
    }

    let owner = id.find("state").map(|state| state.owner());
    let state = transaction::attempt(|| StateTable::latest(id)).flatten().unwrap_or_default();
    drop_triggers(&triggers_of(id));
    for part in id.parts("") {
        let kind = match part.kind() {
            b'r' => "TABLE",
            b'v' => "VIEW",
            _ => "MATERIALIZED VIEW",
        };
        ddl::run(&format!("DROP {kind} IF EXISTS {} CASCADE", part.quoted()));
    }
    FormerName::of(id).for_each(FormerName::delete);
    maintain::forget(id);
    if let Some(owner) = owner {
        role::run_as(owner, || {
            shards::close_feeds(owner, Caller::User, state.shards.iter().map(|standing| &standing.address))
        });
    }
}
