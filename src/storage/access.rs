//! Who owns and who may read a space's parts.
//!
//! `pg_dump` needs SELECT on every table, and the storage holds the source's items and tags. So exactly those roles
//! may read it who can read all the tables behind the source. Row security on one of those is mirrored, without
//! policies, so that only roles which bypass it see any rows.

use foldhash::HashMap;
use itertools::Itertools;

use super::StateTable;
use crate::pg::lock::{self, Mode};
use crate::pg::text::quote_name;
use crate::pg::{Cell, Class, Oid, Scratch, backend_local, lineage, role, sql, transaction};
use crate::space::{Space, SpaceId, ddl};

backend_local! {
    /// For each space, what its grants last depended on that can change without an event trigger firing.
    static CHECKED: HashMap<SpaceId, (u64, Vec<Oid>)> = HashMap::default();
}

/// The relations that a role must be able to read.
pub fn guarding_relations(space: &Space) -> Vec<Class> {
    let Some(((source, _), view)) = space.source().zip(space.id.find("source")) else { return Vec::new() };
    let reads = lineage::reads(view.oid());
    let mut relations = reads.tables.keys().filter_map(|&table| Class::find(table.into())).collect_vec();
    // The tables alone do not give such a view's rows.
    if reads.changes_by_itself.is_some() || relations.is_empty() {
        relations.push(source);
    }
    relations
}

/// Gives all parts to the space's owner. Call `align_if_due` before the transaction ends.
pub fn hand_over(space: &Space) {
    CHECKED.with(|checked| checked.remove(&space.id));
    let strangers = space.id.parts("").into_iter().filter(|part| part.owner() != space.owner).collect_vec();
    alter_each(&strangers, &format!("OWNER TO {}", quote_name(&role::name(space.owner))));
}

/// Brings the owner, the row security and the grants in line. False if a reader's lock has left some of that for later.
pub fn align(space: &Space) -> bool {
    hand_over(space);
    align_if_due(space)
}

/// The same, but it looks at the grants only if a role or an owner has changed since this backend last did.
pub fn align_if_due(space: &Space) -> bool {
    let (parts, guards) = (space.id.parts(""), guarding_relations(space));
    if guards.is_empty() {
        return true;
    }
    let hides_rows = guards.iter().any(Class::has_row_security);
    let action = if hides_rows { "ENABLE ROW LEVEL SECURITY" } else { "DISABLE ROW LEVEL SECURITY" };
    let mut is_mirrored = true;
    for part in parts.iter().filter(|part| part.kind() == b'r' && part.has_row_security() != hides_rows) {
        is_mirrored &= transaction::attempt(|| lock::briefly(|| alter_each(&[*part], action))).is_ok();
    }

    let basis = (role::generation(), guards.iter().map(Class::owner).collect());
    if CHECKED.with(|checked| checked.get(&space.id) != Some(&basis)) {
        let commands = || grants(space, &parts, &guards, is_mirrored);
        if commands().is_empty() {
            CHECKED.with(|checked| is_mirrored.then(|| checked.insert(space.id, basis)));
        } else {
            // Two transactions that changed one table's grants at once would fail each other.
            lock::exclusive(space.id.get("queue").oid());
            change_grants(space, commands());
        }
    }
    is_mirrored
}

fn alter_each(parts: &[Class], action: &str) {
    if !parts.is_empty() {
        lock::politely(&parts.iter().map(|part| (part.oid(), Mode::Exclusive)).collect_vec());
        ddl::run(&parts.iter().map(|part| format!("ALTER TABLE {} {action};", part.quoted())).join(""));
    }
}

fn grants(space: &Space, parts: &[Class], guards: &[Class], is_mirrored: bool) -> Vec<String> {
    let memory = Scratch::new();
    let oids = |relations: &[Class]| memory.array(relations.iter().map(Class::oid).collect_vec());
    let parameters = [oids(parts), oids(guards), Cell::of(space.owner), Cell::of(is_mirrored)];
    let query = include_str!("../../sql/queries/grants.sql");
    let commands = role::run_as(role::SUPERUSER, || sql::catalog(query, &parameters, |row| row.cell(0).string()));
    commands.into_iter().flatten().collect()
}

fn change_grants(space: &Space, mut commands: Vec<String>) {
    // Until its rebuild, a space with a new source still holds the old one's tags.
    let state = transaction::with_latest_snapshot(|| StateTable::glance(space.id).map(|table| table.read()));
    if state.is_some_and(|state| state.is_ok_and(|state| state.must_rebuild)) {
        commands.retain(|command| command.starts_with("REVOKE"));
    }
    role::run_as(role::SUPERUSER, || sql::change_grants(&commands.concat()));
}
