//! The id that the names of a space's parts start with.

use std::fmt;

use crate::pg::lock::Mode;
use crate::pg::{Class, Code, Oid, Problem, Relation, catalog};

/// The names of all parts of all spaces lie between these.
const ALL_NAMES: [&str; 2] = ["s0", "sg"];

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
        let mut found = Vec::new();
        catalog::relations_named(schema(), ALL_NAMES, |part| {
            if part.kind() == b'r' && part.name().ends_with("_state") {
                found.extend(Self::parse(&part.name()).map(|id| (part.oid().to_u32(), id)));
            }
            true
        });
        found.sort_unstable();
        found.into_iter().map(|(_, id)| id).collect()
    }

    /// Whether this database has any part of any space.
    pub fn any() -> bool {
        let mut found = false;
        catalog::relations_named(schema(), ALL_NAMES, |_| {
            found = true;
            false
        });
        found
    }

    /// The tables and views whose names go on with `start` after the id.
    pub fn parts(self, start: &str) -> Vec<Class> {
        let mut parts = Vec::new();
        catalog::relations_named(schema(), [&format!("{self}_{start}"), &format!("{self}_{start}~")], |part| {
            parts.extend(Some(part).filter(|part| b"rvm".contains(&part.kind())));
            true
        });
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
