//! The id that the names of a space's parts start with.

use std::fmt;

use itertools::Itertools;

use crate::pg::lock::Mode;
use crate::pg::{Class, Code, Object, Oid, Problem, Relation, catalog};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SpaceId(pub(super) u32);

impl fmt::Display for SpaceId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "s{:08x}", self.0)
    }
}

/// `Oid::INVALID` once the extension is dropped.
pub fn schema() -> Oid {
    catalog::find_schema("tagsim").unwrap_or(Oid::INVALID)
}

fn our_schema() -> Object {
    Object { catalog: Object::SCHEMAS, oid: schema() }
}

fn as_relation(object: Object) -> Option<Class> {
    (object.catalog == Object::RELATIONS).then(|| Class::find(object.oid))?
}

/// Through pg_depend, because pg_class has no index by schema.
fn our_relations() -> impl Iterator<Item = Class> {
    our_schema().dependents().filter_map(as_relation)
}

impl SpaceId {
    /// The first free id from a hash (FNV-1a) of the cosine table's name. So one migration gives the same schema in
    /// every database.
    pub fn for_table(name: &str) -> Self {
        let hash = name.bytes().fold(0x811c_9dc5, |hash: u32, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
        (0..).map(|step| Self(hash.wrapping_add(step))).find(|id| id.parts("").is_empty()).expect("an id is free")
    }

    /// The id that a part's name starts with.
    pub fn parse(name: &str) -> Option<Self> {
        let digits = name.split('_').next()?.strip_prefix('s').filter(|digits| digits.len() == 8)?;
        u32::from_str_radix(digits, 16).ok().map(Self)
    }

    /// The space that this relation is a part of. No user can put a relation into our schema.
    pub fn of_part(relation: &Class) -> Option<Self> {
        Self::parse(&relation.name()).filter(|_| relation.schema() == schema())
    }

    /// All spaces of this database, the oldest first.
    pub fn all() -> Vec<Self> {
        let states = our_relations().filter(|table| table.kind() == b'r' && table.name().ends_with("_state"));
        states.sorted_by_key(|state| state.oid().to_u32()).filter_map(|state| Self::parse(&state.name())).collect()
    }

    /// Whether this database has any part of any space.
    pub fn any() -> bool {
        our_schema().has_dependent(|object| as_relation(object).is_some_and(|it| Self::parse(&it.name()).is_some()))
    }

    /// The tables and views whose names go on with `start` after the id.
    pub fn parts(self, start: &str) -> Vec<Class> {
        let mut parts = catalog::relations_named(schema(), &format!("{self}_{start}"));
        parts.retain(|part| b"rvm".contains(&part.kind()));
        parts
    }

    pub fn find(self, part: &str) -> Option<Class> {
        catalog::find_relation(schema(), &format!("{self}_{part}"))
    }

    pub fn get(self, part: &str) -> Class {
        self.find(part).unwrap_or_else(|| self.missing(part))
    }

    pub fn open(self, part: &str, mode: Mode) -> Relation {
        Relation::try_open(self.get(part).oid(), mode).unwrap_or_else(|| self.missing(part))
    }

    fn missing(self, part: &str) -> ! {
        Problem::new(Code::ERRCODE_UNDEFINED_TABLE, format!("relation tagsim.{self}_{part} does not exist"))
            .hint("The space was dropped, wholly or in part. Create it again.")
            .raise()
    }

    /// Whether a subscription copies the storage from a publisher. A change of our own would then stop the replication.
    pub fn is_mirror(self) -> bool {
        self.find("state").is_some_and(|state| catalog::is_subscribed(state.oid()))
    }
}
