//! Binds a space to the table of its tags' names, and follows that through a migration.
//!
//! The binding follows a rename. If the same transaction then gives an old name to another table or column, as an online
//! migration does with its copy, the space moves there.

use super::reach::spaces_reading;
use crate::pg::{Oid, backend_local, catalog, lock, transaction};
use crate::space::{Naming, Space, SpaceId};
use crate::storage::{access, layout};

struct Renamed {
    /// When the transaction started.
    started_at: i64,
    space: SpaceId,
    /// With the names from before.
    naming: Naming,
}

backend_local! {
    static RENAMED: Vec<Renamed> = Vec::new();
}

pub fn set_names(space: &Space, naming: Option<&Naming>) {
    RENAMED.with(|all| all.retain(|renamed| renamed.space != space.id));
    Naming::drop_view(space.id);
    if let Some(naming) = naming {
        naming.create_view(space.id);
        layout::read_as_invoker(&space.id.get(Naming::VIEW));
        access::hand_over(space);
    }
}

pub(super) fn before_rename(relation: Oid) {
    for space in spaces_reading(relation) {
        let naming = Naming::of(space).filter(|naming| naming.table.oid() == relation);
        let renamed = naming.map(|naming| Renamed { started_at: transaction::started_at(), space, naming });
        RENAMED.with(|all| all.extend(renamed));
    }
}

/// What the old names mean now, unless the space reads that. Names are read as the caller, so the owner must be the same.
fn successor(Renamed { space, naming: old, .. }: &Renamed) -> Option<Naming> {
    let (now, table) = (Naming::of(*space)?, catalog::find_relation(old.table.schema(), &old.table.name())?);
    let is_new = table.oid() != now.table.oid() || (&old.key, &old.name) != (&now.key, &now.name);
    let has_columns = table.column(&old.key).and(table.column(&old.name)).is_some();
    (is_new && has_columns && table.kind() == old.table.kind() && table.owner() == old.table.owner())
        .then(|| Naming { table, ..old.clone() })
}

pub(super) fn after_command() {
    let moves: Vec<_> = RENAMED.with(|all| {
        all.retain(|renamed| renamed.started_at == transaction::started_at());
        all.iter().filter_map(|renamed| Space::by_id(renamed.space).zip(successor(renamed))).collect()
    });
    for (space, naming) in moves {
        drop(transaction::attempt(|| lock::briefly(|| set_names(&space, Some(&naming)))));
    }
}
