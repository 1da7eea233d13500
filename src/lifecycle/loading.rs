//! The trigger on storage tables, for loading a data-only dump into a database that has the space already.
//!
//! We write storage straight to the heap, so only rows from elsewhere fire it. They replace what the table holds,
//! whose keys they would otherwise clash with. A tracked space is then rebuilt, once the load is over.

use crate::capture::schedule_rebuild;
use crate::pg::{Call, Cell, Oid, TriggerCall, backend_local, lock, sql_functions, transaction};
use crate::space::{Space, SpaceId, ddl, restoring};

sql_functions!(before_load);

backend_local! {
    /// A dump with INSERT statements has many in a row for one table.
    static LAST_LOADED: Oid = Oid::INVALID;
}

fn before_load(call: &Call) -> Cell<'_> {
    let table = TriggerCall::new(call).table();
    let Some(space) = SpaceId::of_part(&table).and_then(Space::by_id) else { return Cell::NULL };
    if let Some(restorer) = restoring::restorer() {
        restoring::announce(space.id, restorer);
    }
    transaction::claim_priority();
    lock::exclusive(space.id.get("state").oid());
    if LAST_LOADED.replace(table.oid()) != table.oid() {
        ddl::run_as(space.owner, &format!("DELETE FROM ONLY {}", table.quoted()));
        schedule_rebuild(&space);
    }
    Cell::NULL
}
