//! Makes the objects of a new, empty space, which belongs to the current user.

use super::cosine_table;
use crate::pg::text::{quote_name, quote_qualified};
use crate::pg::{Class, Oid, Problem, catalog, role, sql};
use crate::space::{self, Binding, Options, Space, SpaceId, ddl};
use crate::storage::{FormerName, access, layout};

pub fn create(namespace: Oid, name: &str, binding: &Binding, options: &Options) -> Space {
    let table = role::with_settings(&[], || quote_qualified(namespace, name));
    let id = SpaceId::for_table(&table);
    layout::create(id, binding);
    // The user makes this one, so that it gets their default privileges.
    ddl::run_as(role::current(), &format!("CREATE VIEW {table} AS {}", cosine_table::query(id, binding, false)));
    finish(id, catalog::find_relation(namespace, name).expect("made above"), options)
}

/// A feed's cosine table stays empty, and is in our schema.
pub fn create_feed(id: SpaceId, binding: &Binding, options: &Options) -> Space {
    layout::create(id, binding);
    layout::create_log(id, binding);
    ddl::run(&format!("CREATE VIEW tagsim.{id}_feed AS {}", cosine_table::query(id, binding, true)));
    finish(id, id.get("feed"), options)
}

fn finish(id: SpaceId, table: Class, options: &Options) -> Space {
    space::define(id, &table, options);
    // A feed's table is still the superuser's.
    let space = Space { owner: role::current(), ..Space::by_id(id).expect("defined above") };
    layout::update(id);
    access::align(&space);
    FormerName::of(id).for_each(FormerName::delete);
    tell_publications();
    space
}

/// PostgreSQL has no way to keep a logged table out of a publication of all tables.
fn tell_publications() {
    let query = "SELECT pubname FROM pg_publication WHERE puballtables";
    for name in role::with_settings(&[], || sql::catalog(query, &[], |row| row.cell(0).string())).into_iter().flatten()
    {
        Problem::notice(format!("publication {} includes the storage of this space", quote_name(&name)))
            .detail("A subscriber that lacks those tables stops at their first change.")
            .hint("Copy the space's schema to each subscriber with pg_dump, or publish a list of tables.")
            .tell();
    }
}
