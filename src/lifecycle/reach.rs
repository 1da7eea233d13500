//! Finds the spaces that a changed object matters to. It locks nothing, so an unrelated command never waits for us.

use std::collections::BTreeSet;

use foldhash::HashSet;

use crate::capture;
use crate::pg::lineage::{self, Ingredients};
use crate::pg::{Class, Object, Oid};
use crate::space::{self, Naming, Space, SpaceId};

/// The spaces that this relation is a part of, the cosine table of, or behind the source of.
pub fn spaces_on(relation: Oid) -> BTreeSet<SpaceId> {
    reached(relation, |view| !is_naming(view))
}

/// The same, and those that take their tags' names from it.
pub fn spaces_reading(relation: Oid) -> BTreeSet<SpaceId> {
    reached(relation, |_| true)
}

pub fn is_naming(view: &Class) -> bool {
    SpaceId::of_part(view).is_some_and(|id| view.name() == format!("{id}_{}", Naming::VIEW))
}

fn reached(relation: Oid, passes: impl Fn(&Class) -> bool) -> BTreeSet<SpaceId> {
    let Some(relation) = Class::find(relation) else { return BTreeSet::new() };
    if relation.kind() == b'i' && relation.schema() == space::schema() {
        let indexed = Object::relation(relation.oid()).dependencies().into_iter().map(|step| step.referenced);
        return indexed.filter_map(|table| SpaceId::of_part(&Class::find(table.relation_of()?)?)).collect();
    }
    // A table that has just left its parent is reached by our triggers alone.
    let triggers = relation.triggers(capture::trigger_function());
    let mut spaces: BTreeSet<_> = triggers.iter().filter_map(|it| SpaceId::parse(it.arguments.first()?)).collect();
    let (mut open, mut seen) = (vec![relation], HashSet::default());
    while let Some(relation) = open.pop() {
        spaces.extend(SpaceId::of_part(&relation));
        let rules = Object::relation(relation.oid()).dependents().filter(|it| it.catalog == Object::RULES);
        let next = rules.filter_map(Object::relation_of).chain(relation.parents());
        open.extend(next.filter(|&next| seen.insert(next)).filter_map(Class::find).filter(&passes));
    }
    spaces
}

pub fn all_spaces() -> impl Iterator<Item = Space> {
    SpaceId::all().into_iter().filter_map(Space::by_id)
}

/// The tracked spaces whose ingredients pass this test.
pub fn spaces_using(test: impl Fn(&Ingredients) -> bool) -> impl Iterator<Item = Space> {
    all_spaces().filter(move |space| {
        let source = space.id.find("source").filter(|_| space.ready && space.is_tracked());
        source.is_some_and(|source| test(&Ingredients::of(lineage::reads(source.oid()))))
    })
}
